//! NEON's shifts. In a name, `q` saturates, `r` rounds, `n` narrows, and a last `u` makes it unsigned.

use super::super::super::emit::{Emitter, Operand};
use super::super::super::types::Ty;
use super::super::{
    Lowered, half_rounded_up, immediate, rounding_shift, shift_right, unbounded_shift,
};
use super::split_sign;
use crate::Result;
use crate::ir::{IntCond, Op};

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], _: &Ty) -> Lowered {
    let (signed, name) = split_sign(name).unwrap_or((false, name));
    match (name, args) {
        ("shl" | "rshl" | "qshl" | "qrshl", [x, counts]) => {
            either_way(emit, name, signed, x, counts)
        }
        ("qshlu", [x, counts]) => {
            let positive = emit.binary_int(Op::Smax, x, 0)?;
            either_way(emit, "qshl", false, &positive, counts)
        }
        ("rshrn" | "qshrn" | "qrshrn" | "qshrun" | "qrshrun", [x, count]) => {
            let count = immediate(emit, count)? as i64;
            let shifted = match name.contains("rsh") {
                true => rounding_shift(emit, signed, x, count)?,
                false => emit.binary_int(shift_right(signed), x, count)?,
            };
            let bits = x.lane_bits() / 2;
            match name {
                "rshrn" => emit.resized(&shifted, bits, false),
                _ => emit.saturated(&shifted, bits, [signed, signed && !name.ends_with("un")]),
            }
        }
        // The bits that the shift leaves empty are those of `x`.
        ("vsli" | "vsri", [x, y, count]) => {
            let op = if name == "vsli" { Op::Shl } else { Op::Lshr };
            let count = immediate(emit, count)? as i64;
            if count >= x.lane_bits().into() {
                return Ok(Some(x.clone()));
            }
            let ones = emit.splat(&x.ty, -1);
            let filled = emit.binary_int(op, &ones, count)?;
            let shifted = emit.binary_int(op, y, count)?;
            emit.merge_bits(&filled, &shifted, x)
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// Shifts left by the low byte of each count, and right if that is negative. For constant counts, only
/// the code for one way remains.
fn either_way(
    emit: &mut Emitter,
    name: &str,
    signed: bool,
    x: &Operand,
    counts: &Operand,
) -> Result<Operand> {
    let spare = i64::from(x.lane_bits() - 8);
    let raised = emit.binary_int(Op::Shl, counts, spare)?;
    let counts = emit.binary_int(Op::Ashr, &raised, spare)?;

    let mut left = unbounded_shift(emit, Op::Shl, x, &counts)?;
    if name.starts_with('q') {
        let back = unbounded_shift(emit, shift_right(signed), &left, &counts)?;
        let is_exact = emit.test(Op::Icmp(IntCond::Eq), &back, x)?;
        let limit = nearest_limit(emit, signed, x)?;
        left = emit.choose(&is_exact, &left, &limit)?;
    }
    let right = if name.ends_with("rshl") {
        let one_less = emit.binary_int(Op::Xor, &counts, -1)?;
        let twice = unbounded_shift(emit, shift_right(signed), x, &one_less)?;
        half_rounded_up(emit, signed, &twice)?
    } else {
        let negated = emit.negate(&counts)?;
        unbounded_shift(emit, shift_right(signed), x, &negated)?
    };
    let goes_right = emit.test_int(IntCond::Slt, &counts, 0)?;
    emit.choose(&goes_right, &right, &left)
}

/// The end of the range that lies beyond `x`, seen from zero.
fn nearest_limit(emit: &mut Emitter, signed: bool, x: &Operand) -> Result<Operand> {
    if !signed {
        return Ok(emit.splat(&x.ty, -1));
    }
    let top = x.lane_bits() - 1;
    let signs = emit.binary_int(Op::Ashr, x, top.into())?;
    emit.binary_int(Op::Xor, &signs, !(-1 << top))
}
