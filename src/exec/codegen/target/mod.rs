//! What a target supplies.
//!
//! [`Target`] describes the machine. A target also implements [`Select`] for its
//! [`Lower`](super::lower::Lower), to choose instructions, and [`Emit`] for its
//! [`Emitter`](super::emit::Emitter), to write them.

mod emit;
mod select;
mod vector;

pub(crate) use emit::*;
use regalloc2::{Allocation, PReg, PRegSet};
pub(crate) use select::*;
pub(crate) use vector::*;

use super::cfi::Dwarf;
use super::frame::Needs;
use super::inst::Area;
use super::listing::Labels;
use super::{Convention, Reference, Relocation};
use crate::ir::{self, Function, Symbols};

/// An instruction set. A value of it holds the calling convention and the extensions to use.
pub(crate) trait Target: Copy + 'static {
    /// Its own instructions, before register allocation.
    type Inst;
    type Condition: BranchCondition;
    type Reach: LabelUse + From<Self::Condition>;
    type Address: MemoryOperand;
    /// What it remembers while it writes one function's instructions.
    type EmitState: Default;

    const REGISTERS: Registers;
    const ELF: Elf;
    const DWARF: Dwarf;
    /// The alignment of each function: the size of the pieces in which code is fetched.
    const CODE_ALIGN: usize;
    /// The most bytes that are spent on aligning a loop.
    const LOOP_PADDING: u32;
    /// How many integers, and how many floats, may be made ahead of a loop. It needs the other registers.
    const MAX_AHEAD: [usize; 2];
    /// A jump reaches across a function of this many bytes.
    const MAX_CODE: usize;
    /// What starts a comment in assembly text.
    const COMMENT: &str;

    fn convention(self) -> Convention;

    /// Whether it selects `inst`. If not, that is expanded, or scalarized if it is on vectors.
    fn supports(self, func: &Function, inst: ir::Inst, symbols: &Symbols) -> bool;

    /// Whether `inst` takes an address in the frame.
    fn addresses_frame(inst: &Self::Inst) -> bool;

    /// How many bytes the return address and the saved registers take.
    fn pushed_bytes(saved: &[PReg], needs: &Needs) -> u32;

    /// Where among so many of those bytes the frame record starts.
    fn record_offset(pushed: u32) -> i32;

    /// Appends `len` bytes of instructions that do nothing.
    fn pad(bytes: &mut Vec<u8>, len: usize);

    /// Makes `relocation` refer to `address`, in code that will stand at `start`, if it can reach it.
    fn relocate(bytes: &mut [u8], start: u64, relocation: &Relocation, address: u64) -> bool;

    /// The offset and the text of each instruction.
    fn disassemble(
        bytes: &[u8],
        relocations: &[Relocation],
        labels: &mut Labels,
        name: impl Fn(Reference) -> String,
    ) -> Vec<(u64, String)>;
}

/// The registers, by their roles in the ABI.
pub(crate) struct Registers {
    pub stack_pointer: PReg,
    /// Where a function that moves the stack pointer keeps the first one.
    pub frame_base: PReg,
    /// What a chain of frames takes from the registers to allocate, if the target does not always keep one.
    pub frame_pointer: Option<PReg>,
    /// Where [`Helper::CheckStack`](super::Helper::CheckStack) takes its size.
    pub checked_size: PReg,
    pub int_args: &'static [PReg],
    pub int_results: &'static [PReg],
    /// These two are all that is allocated.
    pub callee_saved: &'static [PReg],
    pub caller_saved: PRegSet,
    /// Those of `callee_saved` that keep a float across a call, but not a vector.
    pub half_saved: PRegSet,
}

/// What an ELF object says about a target.
#[derive(Clone, Copy)]
pub(crate) struct Elf {
    /// One of `EM_…`.
    pub machine: u16,
    /// Whether the symbols `$x` and `$d` mark where instructions and data start.
    pub has_mapping_symbols: bool,
    /// The relocation for an address in data.
    pub absolute: u32,
    /// The same in 32 bits, for an offset into a section that is not loaded.
    pub absolute_32: u32,
    /// That for a distance of 32 bits in data.
    pub relative: u32,
    /// The relocation for a reference in this code. A slot is an entry of the global offset table.
    pub in_code: fn(&[u8], &Relocation) -> u32,
}

/// What a conditional branch tests.
pub(crate) trait BranchCondition: Copy {
    fn negated(self) -> Self;

    /// The test with its register filled in, if it reads one.
    fn on(self, operands: &[Allocation]) -> Self;
}

/// An instruction that refers to a label, and so may have a short and a long form.
pub(crate) trait LabelUse: Copy {
    const JUMP: Self;
    const CALL: Self;

    /// Whether the short form covers this distance from its end.
    fn is_near(self, distance: i64) -> bool;

    fn size(self, is_short: bool) -> u32;

    /// `distance` is from the end of what is written.
    fn write(self, bytes: &mut Vec<u8>, is_short: bool, distance: i32);
}

/// A place in memory, with the virtual registers that lead to it.
pub(crate) trait MemoryOperand: Copy {
    fn in_frame(area: Area, offset: i32) -> Self;

    /// Only for an address in the frame, or one from [`SelectMemory::address`].
    fn plus(self, offset: i32) -> Self;
}
