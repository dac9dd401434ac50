//! `half`, `bfloat` and `fp128`, and small vectors of them, are in the low bits of a float register.

use super::super::types::Ty;
use super::{Abi, FLOAT_REGISTERS, takes_float_register};
use crate::ir::Param;

/// The narrowest type of ours that is in such a register too, and has room for `leaf`.
pub(super) fn carrier(leaf: &Ty) -> Option<Ty> {
    match leaf.bits() {
        _ if leaf.lane().is_x87() => None,
        ..=32 => Some(Ty::F32),
        33..=64 => Some(Ty::F64),
        65..=128 => Some(Ty::vector(Ty::I64, 2)),
        _ => None,
    }
}

/// Whether an argument of type `ty`, which ends `params`, is on the stack in less room than its carriers.
pub(super) fn is_packed_on_stack(abi: Abi, ty: &Ty, params: &[Param]) -> bool {
    let has_short = || ty.leaves().is_ok_and(|all| all.iter().any(|it| it.1.is_short_float()));
    (abi == Abi::Apple || abi == Abi::Aapcs64 && matches!(ty, Ty::Array(_)))
        && has_short()
        && params.iter().filter(|it| takes_float_register(it.ty)).count() > FLOAT_REGISTERS
}
