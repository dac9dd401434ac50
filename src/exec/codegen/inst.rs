//! Machine instructions before register allocation. Their registers are in a list beside them.

use regalloc2::{Block, PReg, PRegSet, RegClass};

use super::Reference;
use super::target::Target;
use crate::ir::{Signature, Symbol, Trap, Type};

/// What the allocator and the emitter have to know about, and all the rest as [`Inst::Machine`].
pub(crate) enum Inst<T: Target> {
    Machine(T::Inst),
    /// `[size, result]`: moves the stack pointer down.
    Alloca,
    /// `[result]`
    StackSave,
    /// `[mark]`
    StackRestore,
    Fence,
    /// `[size]`: traps unless the stack has room for so many bytes.
    CheckStack,
    /// Defines the registers in which the arguments arrive.
    Arguments,
    /// The results' registers are listed, since the allocator does not count them as clobbered.
    Call(Callee, [Option<PReg>; Signature::MAX_RESULTS]),
    TrapIf(T::Condition, Trap),

    Jump(Block),
    Branch(T::Condition, Block, Block),
    Invoke(Box<Invoke>),
    /// `[index, scratch, scratch]`
    Table(Box<[Block]>),
    Return,
    /// Holds the size of the arguments on the stack, if they are more than the function got. They are
    /// then in the outgoing area, and else in their places.
    TailCall(Callee, Option<u32>),
    Trap(Trap),
}

/// A call that ends its block, since no move may stand between it and its pad.
pub(crate) struct Invoke {
    pub callee: Callee,
    /// The registers that it defines, on either edge.
    pub results: PRegSet,
    pub pad: Block,
    pub next: Block,
}

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    /// Through a slot.
    Through(Reference),
    /// The first operand.
    Register,
    /// The function being compiled.
    Itself,
    /// What gives the address of this thread's copy of a global, in standalone code.
    ThreadLocal(Symbol),
}

/// The parts of the frame that an address can start from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Area {
    /// The fixed stack slots.
    Slots,
    /// The stack arguments that this function got, and those that it passes.
    Incoming,
    Outgoing,
    /// The frame record, of which x86-64 has only the second word: the return address.
    Record,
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
    pub const ALL: [Self; 4] = [Size::Byte, Size::Word, Size::Dword, Size::Qword];

    pub fn from_bytes(bytes: u32) -> Self {
        Self::ALL[bytes.ilog2() as usize]
    }

    /// The size of the scalar `ty` in memory.
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::I1 | Type::I8 => Size::Byte,
            Type::I16 => Size::Word,
            Type::I32 | Type::F32 => Size::Dword,
            Type::I64 | Type::F64 | Type::Ptr => Size::Qword,
            Type::I8x16 | Type::I16x8 | Type::I32x4 | Type::I64x2 | Type::F32x4 | Type::F64x2 => {
                unreachable!("`{ty}` is no scalar")
            }
        }
    }

    /// The size of a vector's lanes, or of a scalar.
    pub fn of_lane(ty: Type) -> Self {
        Self::of(ty.lane())
    }

    /// The size in which to compute with `ty`. Narrower operations are slow, where they exist.
    pub fn full(ty: Type) -> Self {
        Self::of(ty).max(Size::Dword)
    }

    pub fn bits(self) -> u32 {
        8 << self as u32
    }

    pub fn bytes(self) -> u8 {
        1 << self as u8
    }

    /// How many lanes of this size a vector has.
    pub fn lanes(self) -> u8 {
        16 / self.bytes()
    }

    pub fn half(self) -> Self {
        Self::ALL[self as usize - 1]
    }

    /// Whether it takes the 64-bit form of an instruction that has two.
    pub const fn is_wide(self) -> bool {
        match self {
            Size::Byte | Size::Word | Size::Dword => false,
            Size::Qword => true,
        }
    }
}

/// The kind of register that holds a value. Vectors share those of floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bank {
    Int,
    Float,
}

impl Bank {
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::Ptr => Bank::Int,
            Type::F32 | Type::F64 => Bank::Float,
            Type::I8x16 | Type::I16x8 | Type::I32x4 | Type::I64x2 | Type::F32x4 | Type::F64x2 => {
                Bank::Float
            }
        }
    }

    pub fn of_class(class: RegClass) -> Self {
        match class {
            RegClass::Int => Bank::Int,
            RegClass::Float => Bank::Float,
            RegClass::Vector => unreachable!("no value is given this class"),
        }
    }

    /// The allocator's name for it.
    pub fn class(self) -> RegClass {
        match self {
            Bank::Int => RegClass::Int,
            Bank::Float => RegClass::Float,
        }
    }
}

impl<T: Target> Inst<T> {
    /// Whether it ends a block and has successors.
    pub fn is_branch(&self) -> bool {
        matches!(self, Inst::Jump(_) | Inst::Branch(..) | Inst::Invoke(_) | Inst::Table(_))
    }

    /// Whether it ends a block and has none.
    pub fn is_exit(&self) -> bool {
        matches!(self, Inst::Return | Inst::TailCall(..) | Inst::Trap(_))
    }

    /// Whether it overwrites the registers that the caller saves.
    pub fn is_call(&self) -> bool {
        matches!(self, Inst::Call(..) | Inst::Invoke(_) | Inst::CheckStack)
    }

    /// Whether it can run only between the prologue and the epilogue.
    pub fn needs_frame(&self) -> bool {
        match self {
            Inst::Machine(inst) => T::addresses_frame(inst),
            Inst::Fence | Inst::Arguments | Inst::Return | Inst::TailCall(_, None) => false,
            Inst::Jump(_) | Inst::Branch(..) | Inst::Table(_) => false,
            Inst::Alloca | Inst::StackSave | Inst::StackRestore | Inst::CheckStack => true,
            Inst::Call(..) | Inst::Invoke(_) | Inst::TailCall(_, Some(_)) => true,
            Inst::TrapIf(..) | Inst::Trap(_) => true,
        }
    }

    pub fn clobbers(&self, also: PRegSet) -> PRegSet {
        let mut clobbers = T::REGISTERS.caller_saved | also;
        if let Inst::Call(_, results) = self {
            results.iter().flatten().for_each(|&result| clobbers.remove(result));
            return clobbers;
        }
        if let Inst::Invoke(invoke) = self {
            return clobbers & invoke.results.invert();
        }
        if matches!(self, Inst::CheckStack) { clobbers } else { PRegSet::empty() }
    }
}
