//! The intrinsics on floats that we have no type for.

use super::super::emit::{Emitter, Operand, Parts};
use super::super::float_format::HALF;
use super::super::refuse;
use super::super::types::Ty;
use super::maths::{LIBRARY, scalar};
use crate::Result;
use crate::ir::{Op, X87};

/// `None` if there is no such intrinsic for these operands.
pub(super) fn compute(
    emit: &mut Emitter,
    name: &str,
    args: &[Operand],
    result: &Ty,
) -> Result<Option<Operand>> {
    let ty = &args[0].ty;
    let alike = args.iter().all(|arg| arg.ty == *ty);
    Ok(Some(match (name, args) {
        ("is.fpclass", [x, mask @ Operand { ty: Ty::Int(32), .. }]) => {
            let Some(mask) = emit.func.as_int(mask.value()) else { return Ok(None) };
            Operand::bool(emit.is_in_class(x, mask))
        }
        ("fabs", [x]) => emit.change_sign(Op::Fabs, x),
        ("canonicalize", [x]) => emit.quieted(x)?,
        ("copysign", [x, y]) if alike => {
            let [sign_bit, _] = emit.limits(x.bits(), true);
            let sign = emit.bitwise(Op::And, y, &sign_bit);
            let magnitude = emit.change_sign(Op::Fabs, x);
            emit.bitwise(Op::Or, &magnitude, &sign)
        }
        // These two are steps of a reduction.
        ("fadd", [x, y]) if alike => emit.float_arithmetic(Op::Fadd, x, y)?,
        ("fmul", [x, y]) if alike => emit.float_arithmetic(Op::Fmul, x, y)?,
        ("fmuladd", [x, y, z]) if alike => {
            let product = emit.float_arithmetic(Op::Fmul, x, y)?;
            emit.float_arithmetic(Op::Fadd, &product, z)?
        }
        _ if ty.is_short_float() => return promoted(emit, name, args, result),
        ("ldexp" | "powi", [x, n @ Operand { ty: Ty::Int(..=32), .. }]) => {
            let operands = [x.clone(), emit.resize(n, 32, true)];
            match name {
                "ldexp" => emit.call_maths(name, &operands, ty)?,
                _ if ty.is_x87() => emit.call_library("__powixf2", &operands, ty)?,
                _ => emit.call_library("__powitf2", &operands, ty)?,
            }
        }
        _ if alike => return wide(emit, name, args, result),
        _ => return Ok(None),
    }))
}

/// `llvm.convert.<name>`, with which older versions of clang reach a `half` that is held as an `i16`.
pub(super) fn convert(
    emit: &mut Emitter,
    name: &str,
    x: &Operand,
    result: &Ty,
) -> Result<Option<Operand>> {
    let half = Ty::OtherFloat(HALF);
    Ok(Some(match (name, &x.ty, result) {
        ("from.fp16", Ty::Int(16), Ty::Float(_)) => {
            let float = emit.unpack(x, &half)?;
            emit.resize_float(&float, result)?
        }
        ("to.fp16", Ty::Float(_), _) => {
            let float = emit.resize_float(x, &half)?;
            emit.pack(&float)
        }
        _ => return Ok(None),
    }))
}

/// Computes in one of our own types, and rounds the result.
fn promoted(
    emit: &mut Emitter,
    name: &str,
    args: &[Operand],
    result: &Ty,
) -> Result<Option<Operand>> {
    // A `float` would round this sum too early.
    let wide = if name == "fma" { Ty::F64 } else { Ty::F32 };
    let widen = |arg: &Operand| match arg.ty.is_short_float() {
        true => emit.resize_float(arg, &wide),
        false => Ok(arg.clone()),
    };
    let wide_args = args.iter().map(widen).collect::<Result<Vec<_>>>()?;
    let Some(whole) = scalar(emit, name, &wide_args, result)? else { return Ok(None) };
    let mut narrow = |x: Operand| match x.ty == wide {
        true => emit.resize_float(&x, &args[0].ty),
        false => Ok(x),
    };
    let Some(pair) = whole.ty.compound() else { return narrow(whole).map(Some) };
    let field = |((_, ty), &part): (&(u64, Ty), _)| {
        narrow(Operand { ty: ty.clone(), parts: Parts::from_slice(&[part]) })
    };
    let fields = pair.fields.iter().zip(&whole.parts).map(field).collect::<Result<Vec<_>>>()?;
    emit.record(&fields).map(Some)
}

/// Those on `x86_fp80` or `fp128` whose operands all have one type.
fn wide(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Result<Option<Operand>> {
    let ty = &args[0].ty;
    let is_in_library = LIBRARY.get(args.len() - 1).is_some_and(|names| names.contains(&name));
    Ok(Some(match (name, args) {
        ("minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum", [x, y]) => {
            emit.soft_extreme(name.starts_with("max"), name.ends_with("num"), [x, y])
        }
        // The conversions of these types always saturate.
        ("fptosi.sat", [x]) => emit.cast(Op::Fptosi, x, result)?,
        ("fptoui.sat", [x]) => emit.cast(Op::Fptoui, x, result)?,
        ("sqrt", [x]) if ty.is_x87() => emit.x87(X87::Sqrt, &[x], ty)?,
        _ if emit.is_maths(name, ty) => {
            return Err(refuse::unsupported(format!(
                "`llvm.{name}` of `{ty}` in the function that it would call"
            )));
        }
        ("lround" | "llround" | "lrint" | "llrint", [_]) if matches!(result, Ty::Int(_)) => {
            let rounded = emit.call_maths(name, args, &Ty::I64)?;
            emit.resize(&rounded, result.bits(), true)
        }
        ("frexp" | "modf", [x]) => {
            let second = if name == "modf" { ty } else { &Ty::Int(32) };
            let pair = emit.call_maths_pair(name, x, second)?;
            emit.record(&pair)?
        }
        ("sincos", [_]) => {
            let pair = [emit.call_maths("sin", args, ty)?, emit.call_maths("cos", args, ty)?];
            emit.record(&pair)?
        }
        (
            "floor" | "ceil" | "trunc" | "round" | "roundeven" | "rint" | "nearbyint" | "sqrt",
            [_],
        )
        | ("fma", [_, _, _]) => emit.call_maths(name, args, ty)?,
        _ if is_in_library => emit.call_maths(name, args, ty)?,
        _ => return Ok(None),
    }))
}
