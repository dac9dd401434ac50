//! The instructions on floats. The reciprocals, which processors only estimate, are exact.

use super::super::super::emit::{Emitter, Operand};
use super::super::super::float_format::HALF;
use super::super::super::types::Ty;
use super::super::{Lowered, immediate, pairs};
use super::{keep_lanes, permute_by, stem};
use crate::Result;
use crate::ir::{FloatCond, Op, Type};

/// The instructions on 128 bits.
pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], _: &Ty) -> Lowered {
    if name.ends_with(".ss") || name.ends_with(".sd") {
        return in_first_lane(emit, stem(name), args);
    }
    match (stem(name), args) {
        (stem @ ("hadd" | "hsub"), [x, y]) => {
            let [even, odd] = pairs(emit, x, y)?;
            emit.binary(if stem == "hadd" { Op::Fadd } else { Op::Fsub }, &even, &odd)
        }
        ("addsub", [x, y]) => {
            let y = negate_even(emit, y)?;
            emit.binary(Op::Fadd, x, &y)
        }
        ("vfmaddsub", [x, y, z]) => {
            let z = negate_even(emit, z)?;
            emit.apply(Op::Fma, &[x, y, &z])
        }
        ("dpps" | "dppd" | "dp", [x, y, control]) => dot(emit, x, y, immediate(emit, control)?),
        ("insertps", [x, y, control]) => {
            let control = immediate(emit, control)?;
            let pick = |at| if at == control >> 4 & 3 { 4 + (control >> 6) } else { at };
            let inserted = emit.permute(x, y, 4, pick)?;
            keep_lanes(emit, &inserted, !control)
        }
        ("vpermilvar", [x, indices]) if x.lane_bits() == 32 => permute_by(emit, x, indices),
        // The second bit picks, so it is also the number of the first of two words.
        ("vpermilvar", [x, indices]) => {
            let words = emit.regrouped(indices, 32)?;
            let words = emit.permute(&words, &words, 4, |at| at & 2)?;
            let firsts = emit.binary_int(Op::And, &words, 2)?;
            let steps = emit.numbers(32, [0, 1, 0, 1]);
            let words = emit.binary(Op::Or, &firsts, &steps)?;
            permute_by(emit, x, &words)
        }
        (stem, _) => return in_each_lane(emit, stem, args),
    }
    .map(Some)
}

/// The forms that compute one lane, and keep the others of the first operand.
fn in_first_lane(emit: &mut Emitter, stem: &str, args: &[Operand]) -> Lowered {
    let lanes: Vec<_> = args.iter().map(|arg| emit.lane(arg, 0)).collect();
    if let (Some(test), [x, y]) = (stem.trim_start_matches('u').strip_prefix("comi"), &lanes[..]) {
        let name = if test == "neq" { "une".into() } else { format!("o{test}") };
        let Some(cond) = FloatCond::from_name(&name) else { return Ok(None) };
        let holds = emit.test(Op::Fcmp(cond), x, y)?;
        return emit.resized(&holds, 32, false).map(Some);
    }
    let operands = lanes.get(usize::from(stem == "round")..).unwrap_or_default();
    let Some(lane) = in_each_lane(emit, stem, operands)? else { return Ok(None) };
    lane.expect(&lanes[0].ty)?;
    Ok(Some(emit.with_lane(&args[0], 0, &lane)))
}

pub(super) fn in_each_lane(emit: &mut Emitter, stem: &str, args: &[Operand]) -> Lowered {
    match (stem, args) {
        // For a NaN, and for two zeros, these give the second operand.
        ("min" | "max", [x, y]) => {
            let (less, greater) = if stem == "min" { (x, y) } else { (y, x) };
            let first_wins = emit.test(Op::Fcmp(FloatCond::Olt), less, greater)?;
            emit.choose(&first_wins, x, y)
        }
        ("rcp" | "rsqrt", [x]) => {
            let divisor = if stem == "rcp" { x.clone() } else { emit.unary(Op::Sqrt, x)? };
            let one = emit.splat_float(&x.ty, 1.0);
            emit.binary(Op::Fdiv, &one, &divisor)
        }
        ("round", [x, control]) => match immediate(emit, control)? & 7 {
            1 => emit.unary(Op::Floor, x),
            2 => emit.unary(Op::Ceil, x),
            3 => emit.unary(Op::Ftrunc, x),
            _ => emit.unary(Op::Rint, x),
        },
        ("cmp", [x, y, control]) => {
            let holds = compare(emit, x, y, immediate(emit, control)?)?;
            let ints = emit.resized(&holds, x.lane_bits(), true)?;
            emit.cast(Op::Bitcast, &ints, &x.ty)
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// Conversions, which change the number of lanes in a register.
pub(super) fn conversions(
    emit: &mut Emitter,
    name: &str,
    args: &[Operand],
    result: &Ty,
) -> Lowered {
    let single = Ty::Float(Type::F32);
    let name = name.replace('.', "");
    let converted = match (name.trim_end_matches("64"), args) {
        ("cvtps2dq" | "cvtpd2dq", [x]) => to_integer(emit, x, 32, true)?,
        ("cvttps2dq" | "cvttpd2dq", [x]) => to_integer(emit, x, 32, false)?,
        (name @ ("cvtss2si" | "cvtsd2si" | "cvttss2si" | "cvttsd2si"), [x]) => {
            let lane = emit.lane(x, 0);
            to_integer(emit, &lane, result.bits().clamp(32, 64), !name.starts_with("cvtt"))?
        }
        ("cvtpd2ps", [x]) => emit.cast(Op::Fptrunc, x, &x.ty.with_lane(single))?,
        // Only to the nearest, or by the rounding mode, which is taken for that.
        ("vcvtps2ph", [x, control]) if !matches!(immediate(emit, control)? & 7, 1..=3) => {
            let halves = emit.cast(Op::Fptrunc, x, &x.ty.with_lane(Ty::OtherFloat(HALF)))?;
            emit.as_ints(&halves)?
        }
        ("cvtsd2ss", [x, y]) if *x.ty.lane() == single => {
            let lane = emit.lane(y, 0);
            let lane = emit.cast(Op::Fptrunc, &lane, &single)?;
            emit.with_lane(x, 0, &lane)
        }
        _ => return Ok(None),
    };
    if converted.count() == 1 || converted.bits() != 64 {
        return Ok(Some(converted));
    }
    let zero = emit.splat(&converted.ty, 0);
    emit.concatenate(&[converted, zero]).map(Some)
}

/// A NaN, and all that is out of range, gives the least integer.
pub(super) fn to_integer(
    emit: &mut Emitter,
    x: &Operand,
    bits: u32,
    rounds: bool,
) -> Result<Operand> {
    let x = if rounds { emit.unary(Op::Rint, x)? } else { x.clone() };
    let saturated = emit.cast(Op::Fptosi, &x, &x.ty.with_lane(Ty::Int(bits)))?;
    let limit = emit.splat_float(&x.ty, 2f64.powi(bits as i32 - 1));
    let is_below = emit.test(Op::Fcmp(FloatCond::Olt), &x, &limit)?;
    let least = emit.splat(&saturated.ty, -1 << (bits - 1));
    emit.choose(&is_below, &saturated, &least)
}

/// The fifth bit of `control` only says whether a NaN raises a flag.
pub(super) fn compare(
    emit: &mut Emitter,
    x: &Operand,
    y: &Operand,
    control: usize,
) -> Result<Operand> {
    use FloatCond::*;
    let conditions =
        [[Oeq, Olt, Ole, Uno], [Une, Uge, Ugt, Ord], [Ueq, Ult, Ule, Uno], [One, Oge, Ogt, Ord]];
    match control & 15 {
        11 => Ok(emit.splat(&x.ty.with_lane(Ty::BOOL), 0)),
        15 => Ok(emit.splat(&x.ty.with_lane(Ty::BOOL), 1)),
        number => emit.test(Op::Fcmp(conditions.as_flattened()[number]), x, y),
    }
}

pub(super) fn negate_even(emit: &mut Emitter, x: &Operand) -> Result<Operand> {
    let sign = -1 << (x.lane_bits() - 1);
    let signs = emit.numbers(x.lane_bits(), [sign, 0].into_iter().cycle().take(x.count()));
    let ints = emit.as_ints(x)?;
    let flipped = emit.binary(Op::Xor, &ints, &signs)?;
    emit.cast(Op::Bitcast, &flipped, &x.ty)
}

/// The high bits of `control` pick the products to add, and the low ones the lanes that get the sum.
fn dot(emit: &mut Emitter, x: &Operand, y: &Operand, control: usize) -> Result<Operand> {
    let products = emit.binary(Op::Fmul, x, y)?;
    let mut sums = keep_lanes(emit, &products, control >> 4)?;
    for distance in (0..x.count().ilog2()).map(|power| 1 << power) {
        let neighbours = emit.permute(&sums, &sums, x.count(), |at| at ^ distance)?;
        sums = emit.binary(Op::Fadd, &sums, &neighbours)?;
    }
    keep_lanes(emit, &sums, control)
}
