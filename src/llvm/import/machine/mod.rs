//! The intrinsics of one machine, `llvm.x86.*` and `llvm.aarch64.*`, in terms of our own operations.
//! So they run on every target and in every engine.
//!
//! Each file is a table: a `match` on the name and the operands, which gives `None` for what it does
//! not know. The operations check their operands' types.

mod aarch64;
mod aes;
mod polynomial;
mod sha;
mod x86;

use super::emit::{Emitter, Operand};
use super::types::Ty;
use crate::ir::{IntCond, Op};
use crate::{Error, Result};

pub(super) use polynomial::carryless_product;

type Lowered = Result<Option<Operand>>;
type Table = fn(&mut Emitter, &str, &[Operand], &Ty) -> Lowered;

/// Lowers `llvm.<name>`, which has no types in its name.
pub(super) fn intrinsic(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    let (table, name): (Table, _) = match name.split_once('.') {
        Some(("x86", name)) => (x86::intrinsic, name),
        Some(("aarch64", name)) => (aarch64::intrinsic, name),
        _ => return Ok(None),
    };
    let results = result.leaves()?;
    let mut types = args.iter().map(|arg| &arg.ty).chain(results.iter().map(|&(_, ty)| ty));
    let has_masks = name.starts_with("avx512.");
    match types.all(|ty| fits_a_register(ty) || has_masks && ty.is_mask() && ty.bits() <= 64) {
        true => table(emit, name, args, result),
        false => Ok(None),
    }
}

/// Whether one of the machine's registers could hold this type. The tables rely on it.
fn fits_a_register(ty: &Ty) -> bool {
    let is_number = ty.lane().native().is_some_and(|it| it.is_float() || it.is_int());
    *ty == Ty::Ptr || is_number && ty.lane().bits() >= 8 && is_register_size(ty)
}

fn is_register_size(ty: &Ty) -> bool {
    ty.lane_count().is_none() || matches!(ty.bits(), 64 | 128 | 256 | 512)
}

/// What the first of `tables` that knows the intrinsic makes of it.
fn look_in(
    tables: &[Table],
    emit: &mut Emitter,
    name: &str,
    args: &[Operand],
    result: &Ty,
) -> Lowered {
    tables.iter().find_map(|table| table(emit, name, args, result).transpose()).transpose()
}

/// The byte that an instruction has in its encoding.
fn immediate(emit: &Emitter, x: &Operand) -> Result<usize> {
    let known = emit.func.as_int(x.value()).filter(|_| matches!(x.ty, Ty::Int(_)));
    known.map(|it| usize::from(it as u8)).ok_or_else(|| Error::new("expected a constant operand"))
}

fn shift_right(signed: bool) -> Op {
    if signed { Op::Ashr } else { Op::Lshr }
}

/// The even and the odd lanes of `x` and then `y`.
fn pairs(emit: &mut Emitter, x: &Operand, y: &Operand) -> Result<[Operand; 2]> {
    let even = emit.permute(x, y, x.count(), |at| 2 * at)?;
    Ok([even, emit.permute(x, y, x.count(), |at| 2 * at + 1)?])
}

/// The even and the odd lanes of `x`, at twice the width.
fn widened_pairs(emit: &mut Emitter, x: &Operand, signed: bool) -> Result<[Operand; 2]> {
    let bits = i64::from(x.lane_bits());
    let both = emit.regrouped(x, 2 * x.lane_bits())?;
    let even = if signed {
        let raised = emit.binary_int(Op::Shl, &both, bits)?;
        emit.binary_int(Op::Ashr, &raised, bits)?
    } else {
        emit.binary_int(Op::And, &both, (u64::MAX >> (64 - bits)) as i64)?
    };
    Ok([even, emit.binary_int(shift_right(signed), &both, bits)?])
}

/// The exact products, at twice the width.
fn wide_product(emit: &mut Emitter, signed: bool, x: &Operand, y: &Operand) -> Result<Operand> {
    let wide_x = emit.resized(x, 2 * x.lane_bits(), signed)?;
    let wide_y = emit.resized(y, 2 * x.lane_bits(), signed)?;
    emit.binary(Op::Mul, &wide_x, &wide_y)
}

/// Shifts each lane by its own count. From the width on, no bit is left.
fn unbounded_shift(emit: &mut Emitter, op: Op, x: &Operand, counts: &Operand) -> Result<Operand> {
    let most = i64::from(x.lane_bits() - 1);
    if op == Op::Ashr {
        let limited = emit.binary_int(Op::Umin, counts, most)?;
        return emit.binary(op, x, &limited);
    }
    let shifted = emit.binary(op, x, counts)?;
    let is_within = emit.test_int(IntCond::Ule, counts, most)?;
    let zero = emit.splat(&x.ty, 0);
    emit.choose(&is_within, &shifted, &zero)
}

/// Shifts right by `count`, which is at least one, to the nearest integer. A tie goes up.
fn rounding_shift(emit: &mut Emitter, signed: bool, x: &Operand, count: i64) -> Result<Operand> {
    let twice = emit.binary_int(shift_right(signed), x, count - 1)?;
    half_rounded_up(emit, signed, &twice)
}

fn half_rounded_up(emit: &mut Emitter, signed: bool, x: &Operand) -> Result<Operand> {
    let half = emit.binary_int(shift_right(signed), x, 1)?;
    emit.binary(Op::Sub, x, &half)
}
