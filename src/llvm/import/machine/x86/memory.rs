//! The instructions that access or order memory.

use super::super::super::emit::{Emitter, Operand};
use super::super::super::types::Ty;
use super::super::{Lowered, immediate};
use super::{signs, stem};
use crate::Result;
use crate::ir::{Access, Op};

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    match (stem(name), args) {
        ("ldu", [from]) => emit.load(result, from.value(), Access::Plain),
        ("maskload", [from, mask]) => {
            let (mask, zero) = (signs(emit, mask)?, emit.zero(result)?);
            emit.load_masked(from, &mask, &zero)
        }
        ("maskstore", [to, mask, x]) | ("maskmov", [x, mask, to]) => {
            let mask = signs(emit, mask)?;
            emit.store_masked(x, to, &mask).map(|()| Operand::void())
        }
        ("gather", [otherwise, base, indices, mask, scale]) if mask.ty == otherwise.ty => {
            let mask = signs(emit, mask)?;
            gather(emit, [otherwise, base, indices, &mask], immediate(emit, scale)?)
        }
        // A program sees no more of a flushed cache line than that.
        ("lfence" | "sfence" | "mfence" | "clflush" | "clflushopt" | "clwb", _) => {
            emit.build().effect(Op::Fence, &[]);
            Ok(Operand::void())
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// There may be more indices than lanes, or fewer. A lane without one is zero.
pub(super) fn gather(emit: &mut Emitter, operands: [&Operand; 4], scale: usize) -> Result<Operand> {
    let [some, addresses, mask] = indexed(emit, operands, scale)?;
    let loaded = emit.load_masked(&addresses, &mask, &some)?;
    let zero = emit.splat(&loaded.ty, 0);
    emit.permute(&loaded, &zero, operands[0].count(), |at| at)
}

pub(super) fn scatter(
    emit: &mut Emitter,
    operands: [&Operand; 4],
    scale: usize,
) -> Result<Operand> {
    let [some, addresses, mask] = indexed(emit, operands, scale)?;
    emit.store_masked(&some, &addresses, &mask).map(|()| Operand::void())
}

/// The lanes of `x` that have an index, with their addresses and their part of the mask.
fn indexed(emit: &mut Emitter, operands: [&Operand; 4], scale: usize) -> Result<[Operand; 3]> {
    let [x, base, indices, mask] = operands;
    base.expect(&Ty::Ptr)?;
    let count = x.count().min(indices.count());
    let [some, indices, mask] = [x, indices, mask].map(|it| emit.slice(it, 0, 1, count));
    let addresses = emit.lanewise([&indices?], |emit, [index]| {
        let index = emit.resized(index, 64, true)?;
        let offset = emit.binary_int(Op::Mul, &index, scale as i64)?;
        Ok(Operand::new(Ty::Ptr, emit.op(Op::Ptradd, base.value(), offset.value())))
    })?;
    Ok([some?, addresses, mask?])
}
