//! AVX-512's instructions on vectors of floats, unless they bring a rounding mode of their own.

use super::super::super::super::emit::{Emitter, Operand};
use super::super::super::super::float_format::HALF;
use super::super::super::super::types::Ty;
use super::super::super::{Lowered, immediate};
use super::super::float::{compare, in_each_lane, negate_even, to_integer};
use super::super::stem;
use super::merged;
use crate::Result;
use crate::ir::{FloatCond, Op};

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    let is_scalar = name.split('.').any(|word| matches!(word, "ss" | "sd"));
    if is_scalar || result.lane_count().is_none() {
        return Ok(None);
    }
    let name = stem(name);
    let count = match name {
        "sqrt" | "sitofp" | "uitofp" => 1,
        "add" | "sub" | "mul" | "div" | "min" | "max" => 2,
        "cmp" | "rndscale" | "vcvtps2ph" => 4,
        _ => 3,
    };
    let Some(args) = without_rounding(emit, args, count) else { return Ok(None) };
    match (name, args) {
        ("add", [x, y]) => emit.binary(Op::Fadd, x, y),
        ("sub", [x, y]) => emit.binary(Op::Fsub, x, y),
        ("mul", [x, y]) => emit.binary(Op::Fmul, x, y),
        ("div", [x, y]) => emit.binary(Op::Fdiv, x, y),
        ("sqrt", [x]) => emit.unary(Op::Sqrt, x),
        ("sitofp", [x]) => emit.cast(Op::Sitofp, x, result),
        ("uitofp", [x]) => emit.cast(Op::Uitofp, x, result),
        ("min" | "max", _) => return in_each_lane(emit, name, args),
        ("vfmadd", [x, y, z]) => emit.apply(Op::Fma, &[x, y, z]),
        ("vfmaddsub", [x, y, z]) => {
            let z = negate_even(emit, z)?;
            emit.apply(Op::Fma, &[x, y, &z])
        }
        ("cmp", [x, y, control, mask]) => {
            let holds = compare(emit, x, y, immediate(emit, control)?)?;
            emit.binary(Op::And, &holds, mask)
        }
        (_, [operands @ .., otherwise, bits]) => {
            let Some(x) = before_masking(emit, name, operands, result)? else { return Ok(None) };
            merged(emit, &x, otherwise, bits)
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// The first `count` of `args`, if at most a word follows that leaves the rounding as it is.
fn without_rounding<'a>(
    emit: &Emitter,
    args: &'a [Operand],
    count: usize,
) -> Option<&'a [Operand]> {
    const CURRENT_MODE: usize = 4;
    const NO_EXCEPTIONS: usize = 8;
    match args.split_at_checked(count)? {
        (operands, []) => Some(operands),
        (operands, [word]) => {
            matches!(immediate(emit, word), Ok(CURRENT_MODE | NO_EXCEPTIONS)).then_some(operands)
        }
        _ => None,
    }
}

/// The instructions whose intrinsics also take a mask, and the lanes for where that is off.
fn before_masking(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    match (name, args) {
        ("rcp14" | "rsqrt14", [_]) => return in_each_lane(emit, name.trim_end_matches("14"), args),
        // The high bits ask for binary places after the point.
        ("rndscale", [_, control]) if immediate(emit, control)? < 16 => {
            return in_each_lane(emit, "round", args);
        }
        ("vcvtps2ph", [x, control]) if !matches!(immediate(emit, control)? & 7, 1..=3) => {
            let halves = emit.cast(Op::Fptrunc, x, &x.ty.with_lane(Ty::OtherFloat(HALF)))?;
            emit.as_ints(&halves)
        }
        ("vcvtph2ps", [x]) => {
            let halves = emit.cast(Op::Bitcast, x, &x.ty.with_lane(Ty::OtherFloat(HALF)))?;
            convert(emit, Op::Fpext, &halves, result)
        }
        ("cvtps2pd", [x]) => convert(emit, Op::Fpext, x, result),
        ("cvtpd2ps", [x]) => convert(emit, Op::Fptrunc, x, result),
        ("cvtqq2ps", [x]) => convert(emit, Op::Sitofp, x, result),
        ("cvtuqq2ps", [x]) => convert(emit, Op::Uitofp, x, result),
        (_, [x]) if name.starts_with("cvt") && name.ends_with('q') => {
            let (x, bits) = (lanes_for(emit, x, result)?, result.lane().bits());
            let x = emit.unary(if name.starts_with("cvtt") { Op::Ftrunc } else { Op::Rint }, &x)?;
            match name.contains("2u") {
                true => to_unsigned(emit, &x, bits),
                false => to_integer(emit, &x, bits, false),
            }
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// No more lanes of `x` than `result` has.
fn lanes_for(emit: &mut Emitter, x: &Operand, result: &Ty) -> Result<Operand> {
    emit.slice(x, 0, 1, x.count().min(result.lane_count().unwrap_or(1) as usize))
}

fn convert(emit: &mut Emitter, op: Op, x: &Operand, result: &Ty) -> Result<Operand> {
    let x = lanes_for(emit, x, result)?;
    emit.cast(op, &x, &x.ty.with_lane(result.lane().clone()))
}

/// `x` is whole. A NaN, and all that is out of range, gives the greatest integer.
fn to_unsigned(emit: &mut Emitter, x: &Operand, bits: u32) -> Result<Operand> {
    let saturated = emit.cast(Op::Fptoui, x, &x.ty.with_lane(Ty::Int(bits)))?;
    let zero = emit.splat_float(&x.ty, 0.0);
    let is_natural = emit.test(Op::Fcmp(FloatCond::Oge), x, &zero)?;
    let greatest = emit.splat(&saturated.ty, -1);
    emit.choose(&is_natural, &saturated, &greatest)
}
