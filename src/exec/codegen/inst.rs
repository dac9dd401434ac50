//! Machine instructions before register allocation. Their registers are in a list beside them.

use regalloc2::{Block, PReg, PRegSet};

use super::Reference;
use super::target::{self, Condition};
use crate::ir::{Signature, Trap, Type};

/// What the allocator and the emitter have to know about, and all the rest as [`Inst::Machine`].
pub(crate) enum Inst {
    Machine(target::Inst),
    /// `[result, value]`
    Copy,
    /// `[size, result]`: moves the stack pointer down.
    Alloca,
    /// `[size]`: traps unless the stack has room for so many bytes.
    CheckStack,
    /// Defines the registers in which the arguments arrive.
    Arguments,
    /// The results' registers are listed, since the allocator does not count them as clobbered.
    Call(Callee, [Option<PReg>; Signature::MAX_RESULTS]),
    TrapIf(Condition, Trap),

    Jump(Block),
    Branch(Condition, Block, Block),
    /// `[index, scratch, scratch]`
    Table(Box<[Block]>),
    Return,
    Trap(Trap),
}

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    /// Through a slot.
    Through(Reference),
    /// The first operand.
    Register,
    /// The function being compiled.
    Itself,
}

/// The parts of the frame that an address can start from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Area {
    /// The fixed stack slots.
    Slots,
    /// The stack arguments that this function got, and those that it passes.
    Incoming,
    Outgoing,
}

/// The width of an operation: 1, 2, 4 or 8 bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Size {
    Byte,
    Word,
    Dword,
    Qword,
}

impl Size {
    pub fn from_bytes(bytes: u32) -> Self {
        [Size::Byte, Size::Word, Size::Dword, Size::Qword][bytes.ilog2() as usize]
    }

    /// The size of `ty` in memory.
    pub fn of(ty: Type) -> Self {
        Self::from_bytes(ty.bytes())
    }

    /// The size in which to compute with `ty`. Narrower operations are slow, where they exist.
    pub fn full(ty: Type) -> Self {
        Self::of(ty).max(Size::Dword)
    }
}

impl From<target::Inst> for Inst {
    fn from(inst: target::Inst) -> Self {
        Inst::Machine(inst)
    }
}

impl Inst {
    /// Whether it ends a block and has successors.
    pub fn is_branch(&self) -> bool {
        matches!(self, Inst::Jump(_) | Inst::Branch(..) | Inst::Table(_))
    }

    /// Whether it ends a block and has none.
    pub fn is_exit(&self) -> bool {
        matches!(self, Inst::Return | Inst::Trap(_))
    }

    pub fn clobbers(&self) -> PRegSet {
        match self {
            Inst::Call(_, results) => {
                let mut clobbers = target::caller_saved();
                results.iter().flatten().for_each(|&result| clobbers.remove(result));
                clobbers
            }
            Inst::CheckStack => target::caller_saved(),
            _ => PRegSet::empty(),
        }
    }
}
