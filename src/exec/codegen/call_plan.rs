//! Where the values of a call go. The backend and the interpreters both follow this.
//!
//! Only scalars and vectors are placed. How C takes a struct apart is a front end's affair.

use smallvec::SmallVec;

use super::inst::Bank;
use crate::ir::{Attrs, Param, Passing, Signature};

/// A C calling convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// That of x86-64 outside Windows.
    SystemV,
    /// That of AArch64.
    Aapcs64,
    /// Apple's variant: it packs the arguments on the stack, and puts all variadic ones there.
    Apple,
}

/// The places of one signature's values.
#[derive(Clone, Debug, Default)]
pub(crate) struct CallPlan {
    pub params: SmallVec<[(Param, Location); 6]>,
    pub results: SmallVec<[(Param, Location); 2]>,
    /// How many argument registers of each kind are taken.
    pub ints: u8,
    pub floats: u8,
    /// How many results are on the x87's stack. Their parts are placed as if in integer registers.
    pub x87_results: u8,
    /// Where a further, variadic argument on the stack would start, and the aligned size of them all.
    pub stack_end: u32,
    pub stack_size: u32,
    /// The greatest alignment of an argument on the stack.
    pub stack_align: u32,
}

/// Where an argument or a result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The integer register of this number, among those for arguments or for results.
    Int(u8),
    /// The float register of this number.
    Float(u8),
    /// This many bytes above the caller's stack pointer. The second number is how many it may fill.
    Stack(u32, u32),
}

impl Convention {
    /// That of this machine. Where there is no backend, any will do.
    pub const HOST: Self = match (cfg!(target_arch = "aarch64"), cfg!(target_vendor = "apple")) {
        (false, _) => Self::SystemV,
        (true, false) => Self::Aapcs64,
        (true, true) => Self::Apple,
    };

    /// How many registers take float arguments.
    pub(crate) const FLOAT_ARGS: u8 = 8;

    /// How many take integers. On AArch64, the one after them takes the `sret` pointer.
    pub(crate) const fn int_args(self) -> u8 {
        match self {
            Self::SystemV => 6,
            Self::Aapcs64 | Self::Apple => 8,
        }
    }

    /// The attribute of a function that suits only this convention.
    pub(crate) fn attribute(self) -> Attrs {
        match self {
            Self::SystemV => Attrs::ABI_X86_64,
            Self::Aapcs64 => Attrs::ABI_AARCH64,
            Self::Apple => Attrs::ABI_APPLE,
        }
    }

    /// Where each argument of `signature` goes, and each result.
    pub fn locations(self, signature: &Signature) -> [Vec<Location>; 2] {
        let plan = self.plan(signature);
        [&plan.params[..], &plan.results[..]].map(|list| list.iter().map(|it| it.1).collect())
    }

    pub(crate) fn plan(self, signature: &Signature) -> CallPlan {
        let mut plan = CallPlan::default();
        for (index, &param) in signature.params().iter().enumerate() {
            let is_variadic = signature.variadic_from().is_some_and(|from| index >= from);
            let location = self.place(&mut plan, param, is_variadic);
            plan.params.push((param, location));
        }
        plan.stack_end = plan.stack_end.next_multiple_of(8);
        plan.stack_size = plan.stack_end.next_multiple_of(16);
        plan.stack_align = plan.stack_align.max(16);
        let (mut ints, mut floats) = (0, 0);
        let place = |&result: &Param| match Bank::of(result.ty) {
            Bank::Float => (result, Location::Float(take(&mut floats))),
            Bank::Int => (result, Location::Int(take(&mut ints))),
        };
        plan.x87_results = signature.x87_results() as u8;
        plan.results = signature.results().iter().map(place).collect();
        plan
    }

    fn place(self, plan: &mut CallPlan, param: Param, is_variadic: bool) -> Location {
        match param.passing {
            Passing::ByVal { size, align } => {
                return plan.take_stack(size.next_multiple_of(8), align.max(8));
            }
            Passing::Sret if self != Self::SystemV => return Location::Int(self.int_args()),
            Passing::Sret
            | Passing::Direct
            | Passing::SignExt
            | Passing::ZeroExt
            | Passing::X87 => {}
        }
        let padded = param.ty.bytes().max(8);
        if self == Self::Apple && is_variadic {
            return plan.take_stack(padded, padded);
        }
        match Bank::of(param.ty) {
            Bank::Int if plan.ints < self.int_args() => Location::Int(take(&mut plan.ints)),
            Bank::Float if plan.floats < Self::FLOAT_ARGS => {
                Location::Float(take(&mut plan.floats))
            }
            Bank::Int | Bank::Float => {
                let size = if self == Self::Apple { param.ty.bytes() } else { padded };
                plan.take_stack(size, size)
            }
        }
    }
}

impl CallPlan {
    /// The plan on this machine.
    pub fn new(signature: &Signature) -> Self {
        Convention::HOST.plan(signature)
    }

    /// Whether an interpreter can make the call by itself: it has no `...`, no memory by value, and at
    /// most two words of results.
    pub fn is_plain(signature: &Signature) -> bool {
        let by_value = |param: &Param| matches!(param.passing, Passing::ByVal { .. });
        signature.variadic_from().is_none()
            && !signature.params().iter().any(by_value)
            && signature.result_words() <= 2
    }

    fn take_stack(&mut self, size: u32, align: u32) -> Location {
        let offset = self.stack_end.next_multiple_of(align);
        self.stack_end = offset + size;
        self.stack_align = self.stack_align.max(align);
        Location::Stack(offset, size)
    }
}

fn take(counter: &mut u8) -> u8 {
    *counter += 1;
    *counter - 1
}
