//! The instructions of AArch64.

use regalloc2::Allocation;

use super::encode::{Extension, Flags, Transfer, sized};
use crate::exec::codegen::Reference;
use crate::exec::codegen::inst::{Area, Size};
use crate::exec::codegen::vcode::register;

pub(crate) enum Inst {
    /// Most instructions: a word, and one bit for each of its `FIELDS` that an operand fills.
    Plain(u32, u8),
    /// The same, with a part of an address for the linker to fill in.
    Linked(u32, u8, Reference, i32),
    /// `[register, base, index]`, without those that the memory lacks. A store of zero has no register.
    Transfer {
        transfer: Transfer,
        memory: Memory,
        is_zero: bool,
    },
    /// Keeps the transfers on its two sides from becoming one instruction.
    Divider,
    /// `[result]`
    FrameAddress(Area, i32),
    /// `[result]`, an integer.
    Constant(u64),
    /// `[result]`, a float whose bits are kept after the code.
    Pooled(u64, Size),
    /// `[old, address, value]`: repeats an operation on memory until it went undisturbed.
    AtomicLoop(u32, Size),
    /// `[old, address, expected, new]`
    CompareExchange(Size),
    /// `[result]`
    StackSave,
    /// `[mark]`
    StackRestore,
    Fence,
}

/// A memory operand without its registers.
#[derive(Clone, Copy)]
pub(crate) enum Memory {
    /// From a base. The emitter copes with any offset.
    Offset(i32),
    Frame(Area, i32),
    /// From a base, by an index that may be scaled by the size.
    Indexed(Extension, bool),
    /// From a base that holds the page of this address.
    InPage(Reference, i32),
}

/// A conditional branch, as its word without the distance.
#[derive(Clone, Copy)]
pub(crate) struct Condition(pub(super) u32);

impl From<Flags> for Condition {
    fn from(flags: Flags) -> Self {
        Self(Self::ON_FLAGS | flags.0)
    }
}

impl Condition {
    /// `b.eq`, `cbz` and `tbz`. `dynasm!` gives no branch without a label.
    const ON_FLAGS: u32 = 0x5400_0000;
    const ON_ZERO: u32 = 0x3400_0000;
    const ON_BIT: u32 = 0x3600_0000;

    pub(super) fn is_zero(size: Size) -> Self {
        Self(sized(Self::ON_ZERO, size))
    }

    pub(super) fn is_clear(bit: u32) -> Self {
        Self(Self::ON_BIT | (bit >> 5) << 31 | (bit & 31) << 19)
    }

    /// How many bits the distance has, in words.
    pub(super) fn distance_bits(self) -> u32 {
        if self.0 & 0x7e00_0000 == Self::ON_BIT { 14 } else { 19 }
    }

    pub fn negated(self) -> Self {
        Self(self.0 ^ if self.0 & 0xff00_0000 == Self::ON_FLAGS { 1 } else { 1 << 24 })
    }

    /// The test with its register filled in, if it has one.
    pub fn on(self, operands: &[Allocation]) -> Self {
        Self(self.0 | operands.first().map_or(0, |&it| register(it).into()))
    }
}
