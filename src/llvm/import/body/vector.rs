//! `shufflevector`, and the intrinsics that take whole vectors rather than one lane at a time.

use super::super::emit::{Emitter, Operand};
use super::super::lexer::Token;
use super::super::types::Ty;
use super::{Body, literal};
use crate::ir::{IntCond, Op};
use crate::{Error, Result};

impl Body<'_> {
    /// Reads the last operand of `shufflevector`. A lane that is `poison` has no number.
    pub(super) fn shuffle_picks(&mut self) -> Result<Vec<Option<usize>>> {
        let invalid = || Error::new("the mask must be a vector of constant lane numbers");
        let number = |emit: &Emitter, lane: &Operand| {
            let constant = emit.func.as_constant(lane.value()).ok_or_else(invalid)?;
            Ok(Some(constant.bits() as usize))
        };
        self.cursor.expect(Token::Comma)?;
        let ty = self.ty()?;
        let count = ty.lane_count().ok_or_else(invalid)?;
        if self.cursor.token != Token::OpenAngle {
            let mask = self.value(ty)?;
            return self.emit.lanes(&mask).iter().map(|lane| number(&self.emit, lane)).collect();
        }
        let mut members = literal::Members::open(&mut self.cursor, &ty)?;
        let mut picks = Vec::new();
        for _ in 0..count {
            let (_, member) = members.next(&mut self.cursor, &self.unit.types)?;
            let is_open = matches!(self.cursor.word(), "poison" | "undef");
            let lane = self.value(member.clone())?;
            picks.push(if is_open { None } else { number(&self.emit, &lane)? });
        }
        members.close(&mut self.cursor).map(|()| picks)
    }
}

/// The intrinsic `name` by vector instructions, if there are some for it. Otherwise it is left to the
/// scalar code for each lane, which gives the same.
pub(super) fn in_each_lane(
    emit: &mut Emitter,
    name: &str,
    args: &[Operand],
    result: &Ty,
) -> Result<Option<Operand>> {
    if args[0].ty.register().is_none() || args[0].ty.is_mask() {
        return Ok(None);
    }
    let same = |op, emit: &mut Emitter| emit.apply(op, &args.iter().collect::<Vec<_>>());
    match (name, args) {
        ("ctpop" | "bswap" | "fabs" | "sqrt" | "floor" | "ceil" | "rint", [_])
        | ("smin" | "smax" | "umin" | "umax", [_, _])
        | ("fma", [_, _, _]) => same(named(name), emit),
        ("sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat", [_, _]) => {
            same(named(&name.replace('.', "_")), emit)
        }
        ("ctlz" | "cttz", [x, _]) => emit.unary(named(name), x),
        ("abs", [x, _]) => emit.absolute(x),
        ("fshl", [high, low, count]) => funnel_shift(emit, Op::Shl, [high, low, count]),
        ("fshr", [high, low, count]) => funnel_shift(emit, Op::Lshr, [low, high, count]),
        ("trunc", [x]) => emit.unary(Op::Ftrunc, x),
        ("nearbyint", [x]) => emit.unary(Op::Rint, x),
        ("roundeven", [x]) => emit.round_ties_even(x),
        ("round", [x]) => emit.round_ties_away(x),
        ("minnum" | "minimumnum", [x, y]) => emit.binary(Op::Fmin, x, y),
        ("maxnum" | "maximumnum", [x, y]) => emit.binary(Op::Fmax, x, y),
        ("minimum", [x, y]) => emit.extreme_or_nan(Op::Fmin, x, y),
        ("maximum", [x, y]) => emit.extreme_or_nan(Op::Fmax, x, y),
        ("copysign", [x, y]) => emit.copy_sign(x, y),
        ("fmuladd", [x, y, z]) => {
            let product = emit.binary(Op::Fmul, x, y)?;
            emit.binary(Op::Fadd, &product, z)
        }
        ("fptosi.sat" | "fptoui.sat", [x]) if result.register().is_some() => {
            emit.cast(named(&name[..6]), x, result)
        }
        _ => return Ok(None),
    }
    .map(Some)
}

fn named(name: &str) -> Op {
    Op::from_name(name).expect("these intrinsics are named as our opcodes are")
}

/// Shifts `kept` by `op`, and fills it up from `other`.
fn funnel_shift(
    emit: &mut Emitter,
    op: Op,
    [kept, other, count]: [&Operand; 3],
) -> Result<Operand> {
    other.expect(&kept.ty)?;
    let (rotate, back) = if op == Op::Shl { (Op::Rotl, Op::Lshr) } else { (Op::Rotr, Op::Shl) };
    if kept.parts == other.parts {
        return emit.binary(rotate, kept, count);
    }
    // Two steps, since a shift by the whole width would be none.
    let first = emit.binary_int(back, other, 1)?;
    let count = emit.binary_int(Op::And, count, i64::from(kept.lane_bits() - 1))?;
    let rest = emit.binary_int(Op::Xor, &count, i64::from(kept.lane_bits() - 1))?;
    let gained = emit.binary(back, &first, &rest)?;
    let kept = emit.binary(op, kept, &count)?;
    emit.binary(Op::Or, &kept, &gained)
}

/// The intrinsics that move or combine lanes. `None` if there is no such one for these operands.
pub(super) fn across_lanes(
    emit: &mut Emitter,
    name: &str,
    args: &[Operand],
    result: &Ty,
) -> Result<Option<Operand>> {
    let name = name.trim_start_matches("experimental.").trim_start_matches("vector.");
    let count = result.lane_count().unwrap_or(0) as usize;
    let last = args.last().and_then(|it| emit.func.as_int(*it.parts.first()?));
    // No vector is this long, and sums of such numbers cannot overflow.
    let index = last.map(|last| last.unsigned_abs().min(1 << 20) as usize);
    match (name, args, index) {
        ("stepvector", [], _) if count > 0 => {
            Ok(emit.numbers(result.lane().bits(), 0..count as i64))
        }
        (_, [first, ..], _) if first.bits() == 0 => return Ok(None),
        ("get.active.lane.mask", [base, limit], _) if count > 0 => {
            active_lanes(emit, base, limit, result)
        }
        ("reverse", [x], _) => emit.permute(x, x, count, |at| count - 1 - at),
        ("extract", [x, _], Some(start)) => emit.slice(x, start, 1, count),
        ("insert", [x, piece, _], Some(start)) => {
            let placed = emit.permute(piece, piece, count, |at| at % piece.count())?;
            let is_new = |at| (start..start + piece.count()).contains(&at);
            emit.permute(x, &placed, count, |at| if is_new(at) { count + at - start } else { at })
        }
        ("splice" | "splice.left" | "splice.right", [x, y, _], Some(distance)) => {
            let is_from_end = name == "splice.right" || last < Some(0);
            let start = if is_from_end { count.saturating_sub(distance) } else { distance };
            emit.permute(x, y, count, |at| start + at)
        }
        (_, [_, _, ..], _) if name.starts_with("interleave") => emit.interleave(args),
        (_, [x], _) if name.starts_with("deinterleave") => {
            let pieces = emit.deinterleave(x, result.leaves()?.len())?;
            emit.record(&pieces)
        }
        ("partial.reduce.add", [sums, more], _) => add_partly(emit, Op::Add, sums, more),
        ("partial.reduce.fadd", [sums, more], _) => add_partly(emit, Op::Fadd, sums, more),
        ("cttz.elts", [mask, _], _) if *mask.ty.lane() == Ty::BOOL && result.bits() > 0 => {
            let bits = emit.pack(mask);
            let zeros = emit.count_bits(Op::Cttz, &bits);
            Ok(emit.resize(&zeros, result.bits(), false))
        }
        ("extract.last.active", [x, mask, otherwise], _) => {
            mask.expect(&x.ty.with_lane(Ty::BOOL)).and(otherwise.expect(x.ty.lane()))?;
            let lanes = emit.lanes(x).into_iter().zip(emit.lanes(mask));
            Ok(lanes.fold(otherwise.clone(), |old, (new, on)| emit.select(on.value(), &new, &old)))
        }
        ("compress", [x, mask, rest], _) => emit.compress(x, mask, rest),
        ("masked.load" | "masked.gather", [from, .., mask, otherwise], _) => {
            emit.load_masked(from, mask, otherwise)
        }
        ("masked.store" | "masked.scatter", [x, to, .., mask], _) => {
            emit.store_masked(x, to, mask).map(|()| Operand::void())
        }
        ("masked.expandload", [from, mask, otherwise], _) => {
            let addresses = emit.dense_addresses(from, mask, otherwise)?;
            emit.load_masked(&addresses, mask, otherwise)
        }
        ("masked.compressstore", [x, to, mask], _) => {
            let addresses = emit.dense_addresses(to, mask, x)?;
            emit.store_masked(x, &addresses, mask).map(|()| Operand::void())
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// Whether `base` plus a lane's number is less than `limit`.
fn active_lanes(emit: &mut Emitter, base: &Operand, limit: &Operand, ty: &Ty) -> Result<Operand> {
    let left = emit.binary(Op::UsubSat, limit, base)?;
    let left = emit.lane(&left, 0);
    let left = emit.broadcast(&left, ty);
    let numbers = emit.numbers(left.lane_bits(), 0..left.count() as i64);
    emit.test(Op::Icmp(IntCond::Ult), &numbers, &left)
}

/// Adds each lane of `more` to some lane of `sums`. LLVM leaves open which.
fn add_partly(emit: &mut Emitter, op: Op, sums: &Operand, more: &Operand) -> Result<Operand> {
    let count = sums.count();
    more.expect(&Ty::vector(sums.ty.lane().clone(), more.count().next_multiple_of(count) as u64))?;
    (0..more.count()).step_by(count).try_fold(sums.clone(), |sums, start| {
        let piece = emit.slice(more, start, 1, count)?;
        emit.binary(op, &sums, &piece)
    })
}
