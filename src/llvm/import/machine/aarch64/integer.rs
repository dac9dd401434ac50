//! NEON's arithmetic on integers.

use super::super::super::emit::{Emitter, Operand};
use super::super::super::types::Ty;
use super::super::{
    Lowered, carryless_product, immediate, pairs, rounding_shift, shift_right, wide_product,
    widened_pairs,
};
use super::{lane_bits, split_sign};
use crate::Result;
use crate::ir::Op;

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    if let Some((signed, name)) = split_sign(name) {
        return with_sign(emit, (signed, name), args, lane_bits(result));
    }
    match (name, args) {
        ("abs", [x]) => emit.absolute(x),
        ("addp", [x, y]) => {
            let [even, odd] = pairs(emit, x, y)?;
            emit.binary(if x.ty.lane().is_float() { Op::Fadd } else { Op::Add }, &even, &odd)
        }
        ("cls" | "cls64", [x]) => {
            let shifted = emit.binary_int(Op::Ashr, x, 1)?;
            let changes = emit.binary(Op::Xor, x, &shifted)?;
            let zeros = emit.unary(Op::Ctlz, &changes)?;
            let count = emit.binary_int(Op::Sub, &zeros, 1)?;
            emit.resized(&count, lane_bits(result), false)
        }
        ("raddhn" | "rsubhn", [x, y]) => {
            let bits = x.lane_bits() / 2;
            let sum = emit.binary(if name == "raddhn" { Op::Add } else { Op::Sub }, x, y)?;
            let high = rounding_shift(emit, false, &sum, bits.into())?;
            emit.resized(&high, bits, false)
        }
        ("pmul" | "pmull", [x, y]) => carryless_product(emit, x, y, lane_bits(result)),
        ("pmull64", [x, y]) => {
            let product = carryless_product(emit, x, y, 128)?;
            emit.regrouped(&product, 8)
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// The instructions whose names start with `s` or `u`. The lanes of the result have `bits` bits.
fn with_sign(
    emit: &mut Emitter,
    (signed, name): (bool, &str),
    args: &[Operand],
    bits: u32,
) -> Lowered {
    let by_sign = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
    let op = match name {
        "min" | "minp" | "minv" => by_sign(Op::Smin, Op::Umin),
        "max" | "maxp" | "maxv" => by_sign(Op::Smax, Op::Umax),
        "qadd" => by_sign(Op::SaddSat, Op::UaddSat),
        "qsub" => by_sign(Op::SsubSat, Op::UsubSat),
        _ => Op::Add,
    };
    match (name, args) {
        ("min" | "max" | "qadd" | "qsub", [x, y]) => emit.binary(op, x, y),
        ("minp" | "maxp", [x, y]) => {
            let [even, odd] = pairs(emit, x, y)?;
            emit.binary(op, &even, &odd)
        }
        ("minv" | "maxv" | "addv" | "addlv", [x]) => {
            let wide = emit.resized(x, x.lane_bits() << u32::from(name == "addlv"), signed)?;
            let total = emit.reduce(op, &wide)?;
            emit.resized(&total, bits, signed)
        }
        ("addlp", [x]) => {
            let [even, odd] = widened_pairs(emit, x, signed)?;
            emit.binary(Op::Add, &even, &odd)
        }
        ("abd", [x, y]) => emit.distance(signed, x, y),
        ("rhadd", [x, y]) if !signed => emit.binary(Op::Uavg, x, y),
        ("hadd" | "rhadd", [x, y]) => emit.average(shift_right(signed), name == "rhadd", x, y),
        ("hsub", [x, y]) => {
            let middle = emit.average(shift_right(signed), false, x, y)?;
            emit.binary(Op::Sub, &middle, y)
        }
        ("qneg" | "qabs", [x]) => {
            let zero = emit.splat(&x.ty, 0);
            let negated = emit.binary(Op::SsubSat, &zero, x)?;
            if name == "qneg" { Ok(negated) } else { emit.binary(Op::Smax, x, &negated) }
        }
        // `y` has the other signedness. Flipping the top bit gives `x` that too, and keeps its order.
        ("uqadd" | "sqadd", [x, y]) => {
            let top = -1 << (x.lane_bits() - 1);
            let flipped = emit.binary_int(Op::Xor, x, top)?;
            let sum = emit.binary(by_sign(Op::UaddSat, Op::SaddSat), &flipped, y)?;
            emit.binary_int(Op::Xor, &sum, top)
        }
        ("qxtn" | "qxtun", [x]) => {
            emit.saturated(x, x.lane_bits() / 2, [signed, signed && name == "qxtn"])
        }
        ("mull", [x, y]) => wide_product(emit, signed, x, y),
        ("qdmull" | "qdmulls.scalar", [x, y]) => {
            let product = wide_product(emit, true, x, y)?;
            emit.binary(Op::SaddSat, &product, &product)
        }
        ("qdmulh" | "qrdmulh", [x, y]) => fraction_product(emit, name, None, [x, y]),
        ("qrdmlah" | "qrdmlsh", [sum, x, y]) => fraction_product(emit, name, Some(sum), [x, y]),
        ("qdmulh.lane" | "qdmulh.laneq" | "qrdmulh.lane" | "qrdmulh.laneq", [x, y, index]) => {
            let copies = emit.slice(y, immediate(emit, index)?, 0, x.count())?;
            fraction_product(emit, name, None, [x, &copies])
        }
        ("dot" | "sdot", [sums, x, y]) => {
            let (x, y) =
                (emit.resized(x, 16, signed)?, emit.resized(y, 16, signed || name == "sdot")?);
            let products = emit.binary(Op::Mul, &x, &y)?;
            let [even, odd] = widened_pairs(emit, &products, signed || name == "sdot")?;
            let halves = emit.binary(Op::Add, &even, &odd)?;
            let quarters = emit.deinterleave(&halves, 2)?;
            quarters.iter().try_fold(sums.clone(), |sums, more| emit.binary(Op::Add, &sums, more))
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// The saturated product of numbers whose bits are all fraction but for the sign, plus or minus a `sum`.
fn fraction_product(
    emit: &mut Emitter,
    name: &str,
    sum: Option<&Operand>,
    [x, y]: [&Operand; 2],
) -> Result<Operand> {
    let bits = x.lane_bits();
    let mut product = wide_product(emit, true, x, y)?;
    if name == "qrdmlsh" {
        product = emit.negate(&product)?;
    }
    let mut scaled = match name.starts_with("qr") {
        true => rounding_shift(emit, true, &product, i64::from(bits - 1))?,
        false => emit.binary_int(Op::Ashr, &product, i64::from(bits - 1))?,
    };
    if let Some(sum) = sum {
        let sum = emit.resized(sum, 2 * bits, true)?;
        scaled = emit.binary(Op::Add, &sum, &scaled)?;
    }
    emit.saturated(&scaled, bits, [true, true])
}
