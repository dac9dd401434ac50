//! The instructions of x86-64.

use regalloc2::Allocation;

use super::X64;
use super::encode::{Immediate, Opcode};
use crate::exec::codegen::Reference;
use crate::exec::codegen::inst::{self, Area, Size};
use crate::exec::codegen::operation::X87Operation;
use crate::exec::codegen::target::BranchCondition;

pub(crate) enum Inst {
    /// Most instructions: an opcode, a register or an opcode extension, and a register or memory.
    ///
    /// The list holds `implicit` operands first, then the register, then those of the last part. With
    /// a VEX opcode, the first implicit operand is the third that it encodes.
    Plain {
        opcode: Opcode,
        implicit: u8,
        extension: Option<u8>,
        memory: Option<Memory>,
        immediate: Immediate,
    },
    /// `[result]`. Zero is made with `xor`, so no flags may be live across this.
    Constant(u64),
    /// `[rax, rax, rdx]`: `cdq` or `cqo`.
    SpreadSign(Size),
    /// `[x, result]`, in one register.
    Bswap(Size),
    /// `[address, value, old, scratch]`: repeats `cmpxchg` until the operation went undisturbed.
    AtomicLoop(Opcode, Size),
    /// `[x, result]`: a float of this size to an integer, saturated. The common case takes one branch.
    Saturate(Size, Saturation),
    X87(X87Operation),
}

/// The range of the integer.
#[derive(Clone, Copy)]
pub(crate) enum Saturation {
    /// Of 32 or 64 bits.
    Signed(Size),
    /// Of at most 32 bits, with this greatest number.
    Unsigned(u32),
}

impl From<Inst> for inst::Inst<X64> {
    fn from(inst: Inst) -> Self {
        Self::Machine(inst)
    }
}

/// A memory operand without its registers.
#[derive(Clone, Copy)]
pub(crate) struct Memory {
    pub base: Base,
    /// Zero if there is no index.
    pub scale: u8,
    pub offset: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Base {
    Register,
    Frame(Area),
    /// Outside the function. Takes no index.
    Outside(Reference),
    /// These bits, kept after the code. Takes no index.
    Constant(u64),
    /// The same for the vector constant of this number.
    Vector(u32),
}

/// A test of the flags, by its number in the opcodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Condition(pub u8);

impl Condition {
    pub const OVERFLOW: Self = Self(0x0);
    pub const BELOW: Self = Self(0x2);
    pub const ABOVE_EQUAL: Self = Self(0x3);
    pub const EQUAL: Self = Self(0x4);
    pub const NOT_EQUAL: Self = Self(0x5);
    pub const BELOW_EQUAL: Self = Self(0x6);
    pub const ABOVE: Self = Self(0x7);
    pub const PARITY: Self = Self(0xa);
    pub const LESS: Self = Self(0xc);
    pub const GREATER_EQUAL: Self = Self(0xd);
    pub const LESS_EQUAL: Self = Self(0xe);
    pub const GREATER: Self = Self(0xf);
}

impl BranchCondition for Condition {
    fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }

    fn on(self, _: &[Allocation]) -> Self {
        self
    }
}
