//! NEON's instructions on floats. Its estimates are the same on every processor, and here too.

use super::super::super::emit::{Emitter, Operand};
use super::super::super::float_format::HALF;
use super::super::super::types::Ty;
use super::super::{Lowered, immediate, pairs};
use crate::Result;
use crate::ir::{FloatCond, Op, Type};

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    if let Some(done) = conversions(emit, name, args, result)? {
        return Ok(Some(done));
    }
    match (name, args) {
        ("fmin" | "fmax" | "fminnm" | "fmaxnm", [x, y]) => combine(emit, name, x, y),
        ("faddp" | "fminp" | "fmaxp" | "fminnmp" | "fmaxnmp", [x, y]) => {
            let [even, odd] = pairs(emit, x, y)?;
            combine(emit, name, &even, &odd)
        }
        ("faddv" | "fminv" | "fmaxv" | "fminnmv" | "fmaxnmv", [x]) => {
            let mut x = x.clone();
            while x.count() > 1 {
                let halves = emit.deinterleave(&x, 2)?;
                x = combine(emit, name, &halves[0], &halves[1])?;
            }
            Ok(emit.lane(&x, 0))
        }
        ("fabd", [x, y]) => {
            let difference = emit.binary(Op::Fsub, x, y)?;
            emit.unary(Op::Fabs, &difference)
        }
        ("facge" | "facgt", [x, y]) => {
            let cond = if name == "facge" { FloatCond::Oge } else { FloatCond::Ogt };
            let holds = compare_sizes(emit, cond, x, y)?;
            emit.resized(&holds, x.lane_bits(), true)
        }
        ("frintn", [x]) => emit.unary(Op::Rint, x),
        ("fmulx", [x, y]) => {
            let (one, two) = (emit.splat_float(&x.ty, 1.0), emit.splat_float(&x.ty, 2.0));
            let (of_x, of_y) = (emit.copy_sign(&one, x)?, emit.copy_sign(&two, y)?);
            let signed_two = emit.binary(Op::Fmul, &of_x, &of_y)?;
            let product = emit.binary(Op::Fmul, x, y)?;
            unless_undefined(emit, [x, y], &product, &signed_two)
        }
        ("frecps", [x, y]) => newton_step(emit, [x, y], 2.0, 1.0),
        ("frsqrts", [x, y]) => newton_step(emit, [x, y], 1.5, 0.5),
        ("frecpe" | "frsqrte", [x]) if x.ty.lane().is_float() => {
            estimate(emit, x, name == "frsqrte")
        }
        ("urecpe" | "ursqrte", [x]) if x.lane_bits() == 32 => {
            estimate_fraction(emit, x, name == "ursqrte")
        }
        _ => return Ok(None),
    }
    .map(Some)
}

fn conversions(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    let to_integer = if name.ends_with('s') { Op::Fptosi } else { Op::Fptoui };
    let rounded = match (name, args) {
        ("fcvtzs" | "fcvtzu", [x]) => x.clone(),
        ("fcvtns" | "fcvtnu", [x]) => emit.unary(Op::Rint, x)?,
        ("fcvtms" | "fcvtmu", [x]) => emit.unary(Op::Floor, x)?,
        ("fcvtps" | "fcvtpu", [x]) => emit.unary(Op::Ceil, x)?,
        ("fcvtas" | "fcvtau", [x]) => emit.round_ties_away(x)?,
        ("vcvtfp2hf", [x]) => {
            let halves = emit.cast(Op::Fptrunc, x, &x.ty.with_lane(Ty::OtherFloat(HALF)))?;
            return emit.as_ints(&halves).map(Some);
        }
        ("vcvthf2fp", [x]) => {
            let halves = emit.cast(Op::Bitcast, x, &x.ty.with_lane(Ty::OtherFloat(HALF)))?;
            return emit.cast(Op::Fpext, &halves, result).map(Some);
        }
        ("vcvtfp2fxs" | "vcvtfp2fxu", [x, bits]) => {
            scaled(emit, x, 2f64.powi(immediate(emit, bits)? as i32))?
        }
        ("vcvtfxs2fp" | "vcvtfxu2fp", [x, bits]) => {
            let whole =
                emit.cast(if name == "vcvtfxs2fp" { Op::Sitofp } else { Op::Uitofp }, x, result)?;
            return scaled(emit, &whole, 0.5f64.powi(immediate(emit, bits)? as i32)).map(Some);
        }
        _ => return Ok(None),
    };
    emit.cast(to_integer, &rounded, result).map(Some)
}

/// The sum, the minimum or the maximum. With `nm` in the name, a NaN loses to a number.
fn combine(emit: &mut Emitter, name: &str, x: &Operand, y: &Operand) -> Result<Operand> {
    let extreme = if name.starts_with("fmin") { Op::Fmin } else { Op::Fmax };
    match name {
        "faddp" | "faddv" => emit.binary(Op::Fadd, x, y),
        _ if name.contains("nm") => emit.binary(extreme, x, y),
        _ => emit.extreme_or_nan(extreme, x, y),
    }
}

fn scaled(emit: &mut Emitter, x: &Operand, factor: f64) -> Result<Operand> {
    let factor = emit.splat_float(&x.ty, factor);
    emit.binary(Op::Fmul, x, &factor)
}

fn compare_sizes(emit: &mut Emitter, cond: FloatCond, x: &Operand, y: &Operand) -> Result<Operand> {
    let (x, y) = (emit.unary(Op::Fabs, x)?, emit.unary(Op::Fabs, y)?);
    emit.test(Op::Fcmp(cond), &x, &y)
}

/// `result`, but `instead` where it is a NaN although `x` and `y` are not: for zero times infinity.
fn unless_undefined(
    emit: &mut Emitter,
    [x, y]: [&Operand; 2],
    result: &Operand,
    instead: &Operand,
) -> Result<Operand> {
    let is_nan = emit.test(Op::Fcmp(FloatCond::Uno), result, result)?;
    let were_numbers = emit.test(Op::Fcmp(FloatCond::Ord), x, y)?;
    let is_undefined = emit.binary(Op::And, &is_nan, &were_numbers)?;
    emit.choose(&is_undefined, instead, result)
}

/// `start - factor * x * y`, rounded once.
fn newton_step(
    emit: &mut Emitter,
    [x, y]: [&Operand; 2],
    start: f64,
    factor: f64,
) -> Result<Operand> {
    // To halve the smaller operand might lose a bit.
    let is_greater = compare_sizes(emit, FloatCond::Ogt, x, y)?;
    let (greater, less) = (emit.choose(&is_greater, x, y)?, emit.choose(&is_greater, y, x)?);
    let greater = scaled(emit, &greater, -factor)?;
    let start = emit.splat_float(&x.ty, start);
    let result = emit.apply(Op::Fma, &[&greater, &less, &start])?;
    unless_undefined(emit, [x, y], &result, &start)
}

/// The reciprocal of `x` or of its root. The first bits of `x` name an interval, and the estimate is
/// the exact result for the middle of it, rounded to eight bits of fraction.
fn estimate(emit: &mut Emitter, x: &Operand, of_root: bool) -> Result<Operand> {
    let one = emit.splat_float(&x.ty, 1.0);
    let reciprocal = |emit: &mut Emitter, x: &Operand| {
        let divisor = if of_root { emit.unary(Op::Sqrt, x)? } else { x.clone() };
        emit.binary(Op::Fdiv, &one, &divisor)
    };
    // Moving towards one keeps subnormal numbers out of what follows.
    let is_small = compare_sizes(emit, FloatCond::Olt, x, &one)?;
    let [up, down] = [64, -64].map(|power| emit.splat_float(&x.ty, 2f64.powi(power)));
    let scale = emit.choose(&is_small, &up, &down)?;
    let normal = emit.binary(Op::Fmul, x, &scale)?;

    let fraction = if x.lane_bits() == 32 { 23 } else { 52 };
    let interval = 1 << (fraction - if of_root { 7 } else { 8 });
    let middle = on_bits(emit, &normal, [(Op::And, -interval), (Op::Or, interval / 2)])?;
    let exact = reciprocal(emit, &middle)?;
    let unit = 1 << (fraction - 8);
    let rounded = on_bits(emit, &exact, [(Op::Add, unit / 2), (Op::And, -unit)])?;
    let scale = if of_root { emit.unary(Op::Sqrt, &scale)? } else { scale };
    let estimate = emit.binary(Op::Fmul, &rounded, &scale)?;

    // Zero, infinity and a NaN are the values that halving does not make smaller.
    let half = scaled(emit, &normal, 0.5)?;
    let is_ordinary = compare_sizes(emit, FloatCond::Olt, &half, &normal)?;
    let special = reciprocal(emit, x)?;
    emit.choose(&is_ordinary, &estimate, &special)
}

/// The same for a number whose 32 bits are all fraction. The result has one bit before the point.
fn estimate_fraction(emit: &mut Emitter, x: &Operand, of_root: bool) -> Result<Operand> {
    let first_bits = emit.binary_int(Op::Lshr, x, 23)?;
    let whole = emit.cast(Op::Sitofp, &first_bits, &x.ty.with_lane(Ty::Float(Type::F32)))?;
    let fraction = scaled(emit, &whole, 0.5f64.powi(9))?;
    let estimate = estimate(emit, &fraction, of_root)?;
    let estimate = scaled(emit, &estimate, 2f64.powi(31))?;
    // An estimate of two or more saturates.
    emit.cast(Op::Fptoui, &estimate, &x.ty)
}

fn on_bits(emit: &mut Emitter, x: &Operand, steps: [(Op, i64); 2]) -> Result<Operand> {
    let bits = emit.as_ints(x)?;
    let bits = steps.into_iter().try_fold(bits, |bits, (op, y)| emit.binary_int(op, &bits, y))?;
    emit.cast(Op::Bitcast, &bits, &x.ty)
}
