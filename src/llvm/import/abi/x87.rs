//! An `x86_fp80` argument is a copy on the stack. One result or two, as for a complex number, are on the
//! x87's stack.

use super::super::attributes::Manner;
use super::super::types::Ty;
use super::Params;
use crate::ir::{Passing, X87};

/// The parameter that stands for one of type `ty`.
#[inline]
pub(super) fn parameter(ty: &Ty, manner: Manner) -> (&Ty, Manner) {
    let passing = Passing::ByVal { size: X87::STRIDE, align: X87::STRIDE };
    if ty.is_x87() { (&Ty::Ptr, Manner { passing, ..manner }) } else { (ty, manner) }
}

/// `None` unless a result of type `ty` is on the x87's stack.
#[inline]
pub(super) fn results(ty: &Ty) -> Option<Params> {
    if ty.native().is_some() || !matches!(ty.part_count(), 2 | 4) {
        return None;
    }
    let leaves = ty.leaves().ok().filter(|all| all.iter().all(|(_, leaf)| leaf.is_x87()))?;
    Some(leaves.iter().flat_map(|_| X87::RESULT).collect())
}

/// Whether `ty` has an `x86_fp80` inside, which then travels as integers.
pub(super) fn is_inside(ty: &Ty) -> bool {
    let has_one = |all: Vec<(u64, &Ty)>| all.iter().any(|(_, leaf)| leaf.lane().is_x87());
    ty.compound().is_some() && ty.leaves().is_ok_and(has_one)
}
