//! The intrinsics that compute: on integers, on floats, and across the lanes of a vector.

use super::super::emit::{Emitter, Operand};
use super::super::machine::carryless_product;
use super::super::types::Ty;
use super::{Body, fixed_point, vector};
use crate::Result;
use crate::ir::{IntCond, Op, Reduction};

/// The intrinsics that are functions of C's maths library, by how many operands they take.
pub(super) const LIBRARY: [&[&str]; 2] = [
    &[
        "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp", "exp2",
        "exp10", "log", "log2", "log10",
    ],
    &["pow", "atan2"],
];

impl Body<'_> {
    /// `None` if there is no such intrinsic for these operands.
    pub(super) fn compute(
        &mut self,
        name: &str,
        args: &[Operand],
        result: &Ty,
    ) -> Result<Option<Operand>> {
        result.leaves()?;
        if let Some(done) = vector::across_lanes(&mut self.emit, name, args, result)? {
            return Ok(Some(done));
        }
        let Some(first) = args.first() else { return Ok(None) };
        if let Some(done) = fixed_point::compute(&mut self.emit, name, args)? {
            return Ok(Some(done));
        }
        if let Some(name) = name.strip_prefix("convert.") {
            return super::other_float::convert(&mut self.emit, name, first, result);
        }
        if let Some(name) = name.strip_prefix("vector.reduce.") {
            return self.reduce(name, args);
        }
        let Some(count) = first.ty.lane_count() else {
            return scalar(&mut self.emit, name, args, result);
        };
        if args.iter().any(|arg| arg.ty.lane_count().is_some_and(|other| other != count)) {
            return Ok(None);
        }
        if let Some(done) = vector::in_each_lane(&mut self.emit, name, args, result)? {
            return Ok(Some(done));
        }
        // The result is a vector or, with a second result, a struct of two.
        let fields: Vec<_> =
            result.leaves()?.into_iter().map(|(_, field)| field.lane().clone()).collect();
        let lane_type = match &fields[..] {
            [only] => only.clone(),
            _ => self.unit.types.record(fields.clone(), false)?,
        };
        let mut columns = vec![Vec::new(); fields.len()];
        for index in 0..count as usize {
            let args: Vec<_> = args.iter().map(|arg| self.emit.lane(arg, index)).collect();
            let lane = scalar(&mut self.emit, name, &args, &lane_type)?;
            let Some(lane) = lane.filter(|lane| lane.ty == lane_type) else { return Ok(None) };
            let mut parts = lane.parts.into_iter();
            for (column, ty) in columns.iter_mut().zip(&fields) {
                column.push(Operand {
                    ty: ty.clone(),
                    parts: parts.by_ref().take(ty.part_count() as usize).collect(),
                });
            }
        }
        let vectors: Vec<_> = columns.iter().map(|lanes| self.emit.vector(lanes)).collect();
        Ok(Some(if let [only] = &vectors[..] {
            only.clone()
        } else {
            self.emit.record(&vectors)?
        }))
    }

    /// Combines the lanes in order. A float sum or product starts from a given value.
    fn reduce(&mut self, name: &str, args: &[Operand]) -> Result<Option<Operand>> {
        if let (Some(reduction), [x]) = (Reduction::from_name(name), args) {
            return self.emit.reduce(reduction.op(), x).map(Some);
        }
        let name = match name {
            "fmax" => "maxnum",
            "fmin" => "minnum",
            "fmaximum" | "fminimum" => &name[1..],
            _ => name,
        };
        let lanes: Vec<_> = args.iter().flat_map(|arg| self.emit.lanes(arg)).collect();
        let mut lanes = lanes.into_iter();
        let mut total = lanes.next();
        for lane in lanes {
            let Some(so_far) = total.filter(|so_far| so_far.ty == lane.ty) else { return Ok(None) };
            total = match (Op::from_name(name), &lane.ty) {
                (Some(Op::Mul), Ty::Int(_)) => Some(self.emit.multiply(&so_far, &lane)),
                (Some(op @ (Op::Fadd | Op::Fmul)), Ty::Float(_)) => Some(Operand::new(
                    so_far.ty.clone(),
                    self.emit.op(op, so_far.value(), lane.value()),
                )),
                _ => scalar(&mut self.emit, name, &[so_far, lane.clone()], &lane.ty)?,
            };
        }
        Ok(total)
    }
}

pub(super) fn scalar(
    emit: &mut Emitter,
    name: &str,
    args: &[Operand],
    result: &Ty,
) -> Result<Option<Operand>> {
    let alike = args.iter().all(|arg| arg.ty == args[0].ty);
    match args[0].ty {
        // These take a flag that only says when LLVM's result is poison.
        Ty::Int(_) if matches!(name, "abs" | "ctlz" | "cttz") => {
            integer(emit, name, &args[..1], result)
        }
        Ty::Int(_) if alike => integer(emit, name, args, result),
        Ty::Float(_) if alike => float(emit, name, args, result),
        Ty::Float(_) => float_and_integer(emit, name, args),
        Ty::OtherFloat(_) => super::other_float::compute(emit, name, args, result),
        _ => Ok(None),
    }
}

fn integer(
    emit: &mut Emitter,
    name: &str,
    args: &[Operand],
    result: &Ty,
) -> Result<Option<Operand>> {
    let signed = name.starts_with('s');
    let less = if signed { IntCond::Slt } else { IntCond::Ult };
    let inner = || Op::from_name(&name[1..4]).unwrap_or(Op::Add);
    Ok(Some(match (name, args) {
        ("abs", [x]) => {
            let is_negative = emit.is_negative(x);
            emit.negate_if(is_negative, x)
        }
        ("ctpop", [x]) => emit.count_bits(Op::Ctpop, x),
        ("ctlz", [x]) => emit.count_bits(Op::Ctlz, x),
        ("cttz", [x]) => emit.count_bits(Op::Cttz, x),
        ("bswap", [x]) => emit.reverse(x, false),
        ("bitreverse", [x]) => emit.reverse(x, true),
        ("smin" | "umin", [x, y]) => emit.extreme(less, x, y),
        ("smax" | "umax", [x, y]) => emit.extreme(less.swapped(), x, y),
        ("scmp" | "ucmp", [x, y]) if matches!(result, Ty::Int(_)) => {
            emit.three_way(less, x, y, result.bits())
        }
        ("clmul", [x, y]) => carryless_product(emit, x, y, x.bits())?,
        ("fshl", [high, low, count]) => emit.funnel_shift(Op::Shl, [high, low, count])?,
        ("fshr", [high, low, count]) => emit.funnel_shift(Op::Lshr, [high, low, count])?,
        ("sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat" | "sshl.sat" | "ushl.sat", [x, y]) => {
            emit.saturating(inner(), signed, x, y)?
        }
        (_, [x, y])
            if matches!(
                name.strip_suffix(".with.overflow"),
                Some("sadd" | "uadd" | "ssub" | "usub" | "smul" | "umul")
            ) =>
        {
            let (wrapped, overflows) = emit.with_overflow(inner(), signed, x, y)?;
            emit.record(&[wrapped, Operand::bool(overflows)])?
        }
        _ => return Ok(None),
    }))
}

fn float(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Result<Option<Operand>> {
    let ty = &args[0].ty;
    let same = |value| Operand::new(ty.clone(), value);
    Ok(Some(match (name, args) {
        ("fabs", [x]) => same(emit.build().unary(Op::Fabs, x.value())),
        ("sqrt", [x]) => same(emit.build().unary(Op::Sqrt, x.value())),
        ("floor", [x]) => same(emit.build().unary(Op::Floor, x.value())),
        ("ceil", [x]) => same(emit.build().unary(Op::Ceil, x.value())),
        ("trunc", [x]) => same(emit.build().unary(Op::Ftrunc, x.value())),
        ("rint" | "nearbyint", [x]) => same(emit.build().unary(Op::Rint, x.value())),
        ("round", [x]) => emit.round_ties_away(x)?,
        ("roundeven", [x]) => emit.round_ties_even(x)?,
        ("fma", [x, y, z]) => {
            let ty = emit.func.ty(x.value());
            same(emit.build().value(Op::Fma, ty, &[x.value(), y.value(), z.value()]))
        }
        // LLVM may round once or twice. Twice is what `-ffp-contract=off` gives on any target.
        ("fmuladd", [x, y, z]) => {
            let product = emit.build().binary(Op::Fmul, x.value(), y.value());
            same(emit.build().binary(Op::Fadd, product, z.value()))
        }
        ("canonicalize", [x]) => emit.quieted(x)?,
        ("copysign", [x, y]) => emit.copy_sign(x, y)?,
        ("minnum" | "minimumnum", [x, y]) => same(emit.op(Op::Fmin, x.value(), y.value())),
        ("maxnum" | "maximumnum", [x, y]) => same(emit.op(Op::Fmax, x.value(), y.value())),
        ("minimum", [x, y]) => emit.extreme_or_nan(Op::Fmin, x, y)?,
        ("maximum", [x, y]) => emit.extreme_or_nan(Op::Fmax, x, y)?,
        ("fptosi.sat", [x]) => emit.saturating_cast(Op::Fptosi, x, result)?,
        ("fptoui.sat", [x]) => emit.saturating_cast(Op::Fptoui, x, result)?,
        ("lrint" | "llrint", [x]) if emit.is_maths(name, ty) => {
            let rounded = same(emit.build().unary(Op::Rint, x.value()));
            emit.cast(Op::Fptosi, &rounded, result)?
        }
        ("lround" | "llround" | "lrint" | "llrint", [_]) if matches!(result, Ty::Int(_)) => {
            let rounded = emit.call_maths(name, args, &Ty::I64)?;
            emit.resize(&rounded, result.bits(), true)
        }
        ("frexp" | "modf", [x]) => {
            let pair =
                emit.call_maths_pair(name, x, if name == "modf" { ty } else { &Ty::Int(32) })?;
            emit.record(&pair)?
        }
        ("sincos", [_]) => {
            let pair = [emit.call_maths("sin", args, ty)?, emit.call_maths("cos", args, ty)?];
            emit.record(&pair)?
        }
        _ if LIBRARY.get(args.len() - 1).is_some_and(|names| names.contains(&name)) => {
            emit.call_maths(name, args, ty)?
        }
        _ => return Ok(None),
    }))
}

fn float_and_integer(emit: &mut Emitter, name: &str, args: &[Operand]) -> Result<Option<Operand>> {
    let [x, n @ Operand { ty: Ty::Int(..=32), .. }] = args else { return Ok(None) };
    let operands = [x.clone(), emit.resize(n, 32, true)];
    Ok(Some(match (name, emit.func.as_int(n.value())) {
        ("is.fpclass", Some(mask)) => Operand::bool(emit.is_in_class(x, mask)),
        ("ldexp", _) => emit.call_maths(name, &operands, &x.ty)?,
        ("powi", _) => emit.call_library(
            if x.bits() == 32 { "__powisf2" } else { "__powidf2" },
            &operands,
            &x.ty,
        )?,
        _ => return Ok(None),
    }))
}
