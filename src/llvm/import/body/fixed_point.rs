//! `llvm.smul.fix` and its kin, for C's `_Accum`. Zig's saturating multiplication is one with no fraction.

use super::super::emit::{Emitter, Operand};
use crate::Result;
use crate::ir::{IntCond, Op};

/// `None` if `name` is none of them. The result is rounded down.
pub(super) fn compute(emit: &mut Emitter, name: &str, args: &[Operand]) -> Result<Option<Operand>> {
    let (Some((kind, "" | ".sat")), [x, y, scale]) = (name.split_once(".fix"), args) else {
        return Ok(None);
    };
    let Some(scale) = scale.parts.first().and_then(|&it| emit.func.as_int(it)) else {
        return Ok(None);
    };
    let signed = kind.starts_with('s');
    let bits = x.lane_bits();
    let wide_x = emit.resized(x, 2 * bits, signed)?;
    let wide_y = emit.resized(y, 2 * bits, signed)?;
    let exact = match kind {
        "smul" | "umul" => {
            let product = emit.binary(Op::Mul, &wide_x, &wide_y)?;
            emit.binary_int(if signed { Op::Ashr } else { Op::Lshr }, &product, scale)?
        }
        "sdiv" | "udiv" => {
            let dividend = emit.binary_int(Op::Shl, &wide_x, scale)?;
            match signed {
                true => floor_quotient(emit, &dividend, &wide_y)?,
                false => emit.binary(Op::Udiv, &dividend, &wide_y)?,
            }
        }
        _ => return Ok(None),
    };
    match name.ends_with(".sat") {
        true => emit.saturated(&exact, bits, [signed, signed]).map(Some),
        false => emit.resized(&exact, bits, signed).map(Some),
    }
}

fn floor_quotient(emit: &mut Emitter, x: &Operand, y: &Operand) -> Result<Operand> {
    let quotient = emit.binary(Op::Sdiv, x, y)?;
    let product = emit.binary(Op::Mul, &quotient, y)?;
    let is_inexact = emit.test(Op::Icmp(IntCond::Ne), &product, x)?;
    let signs = emit.binary(Op::Xor, x, y)?;
    let is_negative = emit.test_int(IntCond::Slt, &signs, 0)?;
    let was_rounded_up = emit.binary(Op::And, &is_inexact, &is_negative)?;
    let excess = emit.resized(&was_rounded_up, x.lane_bits(), false)?;
    emit.binary(Op::Sub, &quotient, &excess)
}
