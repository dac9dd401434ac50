//! The instructions on 128 bits of integers.

use super::super::super::emit::{Emitter, Operand};
use super::super::super::types::Ty;
use super::super::{
    Lowered, immediate, pairs, rounding_shift, unbounded_shift, wide_product, widened_pairs,
};
use super::{signs, stem};
use crate::Result;
use crate::ir::{IntCond, Op};

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], _: &Ty) -> Lowered {
    match (stem(name), args) {
        ("pavg", [x, y]) => emit.binary(Op::Uavg, x, y),
        ("pmulh", [x, y]) => emit.binary(Op::Smulh, x, y),
        ("pmulhu", [x, y]) => emit.binary(Op::Umulh, x, y),
        ("psad", [x, y]) => Ok(emit.on_registers(Op::Sad, &[x, y], &Ty::vector(Ty::I64, 2))),
        (_, [x, y]) if matches!(name, "pmadd.wd" | "pmaddw.d") => {
            Ok(emit.on_registers(Op::Dot, &[x, y], &Ty::vector(Ty::Int(32), 4)))
        }
        (_, [x, y]) if matches!(name, "pmadd.ub.sw" | "pmaddubs.w") => {
            let [x_even, x_odd] = widened_pairs(emit, x, false)?;
            let [y_even, y_odd] = widened_pairs(emit, y, true)?;
            let even = emit.binary(Op::Mul, &x_even, &y_even)?;
            let odd = emit.binary(Op::Mul, &x_odd, &y_odd)?;
            emit.binary(Op::SaddSat, &even, &odd)
        }
        ("pmul", [x, y]) if name == "pmul.hr.sw" => {
            let product = wide_product(emit, true, x, y)?;
            let scaled = rounding_shift(emit, true, &product, 15)?;
            emit.resized(&scaled, 16, true)
        }
        ("packsswb" | "packssdw" | "packuswb" | "packusdw", [x, y]) => {
            let both = emit.concatenate(&[x.clone(), y.clone()])?;
            emit.saturated(&both, x.lane_bits() / 2, [true, name.starts_with("packss")])
        }
        (stem @ ("phadd" | "phsub"), [x, y]) => {
            let ops = if stem == "phadd" { [Op::Add, Op::SaddSat] } else { [Op::Sub, Op::SsubSat] };
            let [even, odd] = pairs(emit, x, y)?;
            emit.binary(ops[usize::from(name.ends_with(".sw"))], &even, &odd)
        }
        ("psll" | "pslli", [x, count]) => shift_all(emit, Op::Shl, x, count),
        ("psrl" | "psrli", [x, count]) => shift_all(emit, Op::Lshr, x, count),
        ("psra" | "psrai", [x, count]) => shift_all(emit, Op::Ashr, x, count),
        ("psllv", [x, counts]) => unbounded_shift(emit, Op::Shl, x, counts),
        ("psrlv", [x, counts]) => unbounded_shift(emit, Op::Lshr, x, counts),
        ("psrav", [x, counts]) => unbounded_shift(emit, Op::Ashr, x, counts),
        ("pshuf", [x, indices]) if name == "pshuf.b" => {
            let indices = emit.binary_int(Op::And, indices, 0x8f)?;
            emit.look_up(x, &indices)
        }
        ("pblendvb" | "blendvps" | "blendvpd" | "blendv", [x, y, mask]) => {
            let mask = signs(emit, mask)?;
            emit.choose(&mask, y, x)
        }
        ("psign", [x, y]) => {
            let (negated, zero) = (emit.negate(x)?, emit.splat(&x.ty, 0));
            let is_negative = signs(emit, y)?;
            let is_zero = emit.test_int(IntCond::Eq, y, 0)?;
            let signed = emit.choose(&is_negative, &negated, x)?;
            emit.choose(&is_zero, &zero, &signed)
        }
        ("phminposuw", [x]) => least_and_place(emit, x),
        ("mpsadbw", [x, y, control]) => sliding_distances(emit, x, y, immediate(emit, control)?),
        _ => return Ok(None),
    }
    .map(Some)
}

/// Shifts by one `count`: a scalar, or the low half of a vector. From the width on, no bit is left.
fn shift_all(emit: &mut Emitter, op: Op, x: &Operand, count: &Operand) -> Result<Operand> {
    let count = emit.pack(count);
    let count = emit.resize(&count, count.bits().min(64), false);
    let most = i64::from(x.lane_bits() - 1);
    let limited = emit.binary_int(Op::Umin, &count, most)?;
    let limited = emit.resize(&limited, x.lane_bits(), false);
    let counts = emit.broadcast(&limited, &x.ty);
    let shifted = emit.binary(op, x, &counts)?;
    if op == Op::Ashr {
        return Ok(shifted);
    }
    let is_beyond = emit.test_int(IntCond::Ugt, &count, most)?;
    let zero = emit.splat(&x.ty, 0);
    Ok(emit.select(is_beyond.value(), &zero, &shifted))
}

/// The least lane, the number of the first that has it, and then zeros.
fn least_and_place(emit: &mut Emitter, x: &Operand) -> Result<Operand> {
    let places = emit.numbers(16, 0..8);
    let keys = emit.interleave(&[places, x.clone()])?;
    let keys = emit.regrouped(&keys, 32)?;
    let least = emit.reduce(Op::Umin, &keys)?;
    let swapped = emit.binary_int(Op::Rotl, &least, 16)?;
    let whole = emit.resize(&swapped, 128, false);
    emit.regrouped(&whole, 16)
}

/// The sums of the distances between four bytes of `y` and each of eight overlapping groups of `x`.
fn sliding_distances(
    emit: &mut Emitter,
    x: &Operand,
    y: &Operand,
    control: usize,
) -> Result<Operand> {
    let mut sums = emit.numbers(16, [0; 8]);
    for byte in 0..4 {
        let window = emit.slice(x, (control & 4) + byte, 1, 8)?;
        let fixed = emit.slice(y, (control & 3) * 4 + byte, 0, 8)?;
        let distances = emit.distance(false, &window, &fixed)?;
        let distances = emit.resized(&distances, 16, false)?;
        sums = emit.binary(Op::Add, &sums, &distances)?;
    }
    Ok(sums)
}
