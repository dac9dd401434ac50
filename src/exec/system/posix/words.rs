//! The values of a call that needs nothing but registers, and so no [`CallPlan`] at run time.
//!
//! With the types known to the Rust compiler, all of this folds away to a choice of registers.
//!
//! [`CallPlan`]: crate::exec::codegen::CallPlan

use std::mem::MaybeUninit;

use crate::ir::{Constant, Passing, Signature, Type};

/// The first registers for arguments, of which both targets have so many. A thunk takes one more.
pub(crate) type Arguments = Words<6, 7>;
pub(crate) type Returned = Words<2, 2>;

/// Values in integer and float registers, which are filled or read in order.
#[derive(Clone, Copy)]
pub(crate) struct Words<const INTS: usize, const FLOATS: usize> {
    pub(super) ints: [MaybeUninit<u64>; INTS],
    pub(super) floats: [MaybeUninit<f64>; FLOATS],
    next_int: usize,
    next_float: usize,
}

impl<const INTS: usize, const FLOATS: usize> Default for Words<INTS, FLOATS> {
    #[inline(always)]
    fn default() -> Self {
        Self::new([MaybeUninit::uninit(); INTS], [MaybeUninit::uninit(); FLOATS])
    }
}

impl<const INTS: usize, const FLOATS: usize> Words<INTS, FLOATS> {
    #[inline(always)]
    pub(super) fn new(ints: [MaybeUninit<u64>; INTS], floats: [MaybeUninit<f64>; FLOATS]) -> Self {
        Self { ints, floats, next_int: 0, next_float: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, value: Constant) {
        if value.ty().is_float() {
            self.floats[self.next_float].write(f64::from_bits(value.bits()));
            self.next_float += 1;
        } else {
            self.ints[self.next_int].write(value.bits());
            self.next_int += 1;
        }
    }

    /// The next value.
    ///
    /// # Safety
    /// The other side of the call must have put one of this type there.
    #[inline(always)]
    pub unsafe fn pop(&mut self, ty: Type) -> Constant {
        // SAFETY: the caller vouches for the register.
        let bits = unsafe {
            if ty.is_float() {
                self.next_float += 1;
                self.floats[self.next_float - 1].assume_init().to_bits()
            } else {
                self.next_int += 1;
                self.ints[self.next_int - 1].assume_init()
            }
        };
        Constant::from_bits(ty, bits)
    }

    fn holds(types: impl Iterator<Item = Type> + Clone) -> bool {
        let floats = types.clone().filter(|ty| ty.is_float()).count();
        floats <= FLOATS && types.count() - floats <= INTS
    }
}

/// Whether [`Arguments`] and [`Returned`] are all that a call with `signature` needs.
pub(crate) fn fits_in_registers(signature: &Signature) -> bool {
    let is_plain = |passing| matches!(passing, Passing::Direct | Passing::ZeroExt);
    signature.variadic_from().is_none()
        && signature.x87_results() == 0
        && signature.params().iter().all(|param| is_plain(param.passing))
        && Arguments::holds(signature.params().iter().map(|param| param.ty))
        && Returned::holds(signature.results().iter().map(|result| result.ty))
}
