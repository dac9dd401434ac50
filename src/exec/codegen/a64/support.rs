//! What NEON has no good instructions for.

use crate::exec::codegen::vector::known::Count;
use crate::ir::{Function, Inst, Op, Reduction};

pub(super) fn supports(func: &Function, inst: Inst) -> bool {
    let (op, operands) = func.view(inst);
    let ty = operands.first().map(|&first| func.ty(first));
    let Some(ty) = ty.filter(|ty| ty.is_vector()) else { return true };
    match (op, ty.lane().bits()) {
        (Op::Rotl | Op::Rotr, _) => matches!(Count::of(func, operands[1]), Count::Constant(_)),
        (Op::Reduce(Reduction::And | Reduction::Or | Reduction::Xor), _) => false,
        (Op::Smulh | Op::Umulh | Op::Ctlz | Op::Cttz | Op::Uavg | Op::Reduce(_), 64) => false,
        _ => true,
    }
}
