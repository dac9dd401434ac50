//! What AVX-512 has beyond wider forms of the older instructions.
//!
//! Libraries hold such code beside their baseline, and choose when they run. So it is reached without
//! any flag of the user's.

mod float;
mod integer;

use super::super::super::emit::{Emitter, Operand};
use super::super::super::types::Ty;
use super::super::{Lowered, immediate, look_in};
use super::memory::{gather, scatter};
use super::stem;
use crate::Result;
use crate::ir::{Access, IntCond, Op};

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    let name = name.trim_start_matches("mask.");
    look_in(&[masks, integer::table, float::table], emit, name, args, result)
}

/// The instructions on masks, and those that move the lanes which a mask turns on.
fn masks(emit: &mut Emitter, name: &str, args: &[Operand], _: &Ty) -> Lowered {
    match (stem(name), args) {
        ("kadd", [x, y]) => {
            let (x_bits, y_bits) = (emit.pack(x), emit.pack(y));
            let sum = emit.binary(Op::Add, &x_bits, &y_bits)?;
            emit.cast(Op::Bitcast, &sum, &x.ty)
        }
        (test @ ("ktestz" | "ktestc"), [x, y]) => {
            let (x, y) = (emit.pack(x), emit.pack(y));
            let x = if test == "ktestc" { emit.binary_int(Op::Xor, &x, -1)? } else { x };
            let both = emit.binary(Op::And, &x, &y)?;
            let is_empty = emit.test_int(IntCond::Eq, &both, 0)?;
            emit.resized(&is_empty, 32, false)
        }
        ("compress", [x, rest, mask]) => emit.compress(x, mask, rest),
        ("expand", [x, rest, mask]) => {
            rest.expect(&x.ty)?;
            let slot = Operand::new(Ty::Ptr, emit.scratch(x.bits().div_ceil(8).into()));
            emit.store(x, slot.value(), Access::Plain)?;
            let addresses = emit.dense_addresses(&slot, mask, x)?;
            emit.load_masked(&addresses, mask, rest)
        }
        (name, [otherwise, base, indices, mask, scale])
            if name.starts_with("gather") && mask.ty.is_mask() =>
        {
            gather(emit, [otherwise, base, indices, mask], immediate(emit, scale)?)
        }
        (name, [base, mask, indices, x, scale])
            if name.starts_with("scatter") && mask.ty.is_mask() =>
        {
            scatter(emit, [x, base, indices, mask], immediate(emit, scale)?)
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// The low bits of the integer `bits`, as a mask for the lanes of `x`.
fn mask_for(emit: &mut Emitter, x: &Operand, bits: &Operand) -> Result<Operand> {
    let bits = emit.resized(bits, x.count() as u32, false)?;
    emit.cast(Op::Bitcast, &bits, &x.ty.with_lane(Ty::BOOL))
}

/// The lanes of `x` whose bit is set, and else those of `otherwise`. If that has more, they are zero.
fn merged(emit: &mut Emitter, x: &Operand, otherwise: &Operand, bits: &Operand) -> Result<Operand> {
    let mask = mask_for(emit, x, bits)?;
    let kept = emit.slice(otherwise, 0, 1, x.count())?;
    let chosen = emit.choose(&mask, x, &kept)?;
    let zero = emit.splat(&x.ty, 0);
    emit.permute(&chosen, &zero, otherwise.count(), |at| at.min(x.count()))
}
