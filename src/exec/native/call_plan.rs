//! Where the values of a call go. The target decides; the backend and the interpreters both follow.

use smallvec::SmallVec;

use crate::ir::{Param, Passing, Signature};

#[derive(Clone, Debug, Default)]
pub(crate) struct CallPlan {
    pub params: SmallVec<[(Param, Location); 6]>,
    pub results: SmallVec<[(Param, Location); 2]>,
    /// How many argument registers of each kind are taken.
    pub ints: u8,
    pub floats: u8,
    /// Where the last argument on the stack ends, and the aligned size of them all.
    pub stack_end: u32,
    pub stack_size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    /// The argument or result register of this number.
    Int(u8),
    Float(u8),
    /// This many bytes above the caller's stack pointer.
    Stack(u32),
}

impl CallPlan {
    /// Whether a call passes nothing but values: no `...`, and no memory by value.
    pub fn is_plain(signature: &Signature) -> bool {
        let by_value = |param: &Param| matches!(param.passing, Passing::ByVal { .. });
        signature.variadic_from().is_none() && !signature.params().iter().any(by_value)
    }

    pub(super) fn take_stack(&mut self, size: u32, align: u32) -> Location {
        let offset = self.stack_end.next_multiple_of(align);
        self.stack_end = (offset + size).next_multiple_of(8);
        Location::Stack(offset)
    }
}
