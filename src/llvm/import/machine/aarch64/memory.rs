//! Loads and stores of several vectors, and tables that lie in several.

use super::super::super::emit::{Emitter, Operand};
use super::super::super::types::Ty;
use super::super::{Lowered, immediate};
use crate::Result;
use crate::ir::{Access, IntCond, Value};

pub(super) fn table(emit: &mut Emitter, name: &str, args: &[Operand], result: &Ty) -> Lowered {
    // `ld3lane` is `ld` and `lane`: the operands or the result tell the number.
    let Some((kind, form)) = name.split_once(['1', '2', '3', '4']) else { return Ok(None) };
    let is_whole = form.starts_with('x');
    match (kind, form, args) {
        ("tbl", "", [tables @ .., indices]) if !tables.is_empty() => {
            let table = emit.concatenate(tables)?;
            emit.look_up(&table, indices)
        }
        ("tbx", "", [otherwise, tables @ .., indices]) if !tables.is_empty() => {
            let table = emit.concatenate(tables)?;
            let found = emit.look_up(&table, indices)?;
            let is_within = emit.test_int(IntCond::Ult, indices, table.count() as i64)?;
            emit.choose(&is_within, &found, otherwise)
        }
        ("ld", "" | "r" | "x2" | "x3" | "x4", [from]) => load(emit, form, from.value(), result),
        ("ld", "lane", [vectors @ .., index, from]) => {
            let index = immediate(emit, index)?;
            let mut loaded = Vec::new();
            for (vector, at) in vectors.iter().zip(addresses(emit, from, vectors)) {
                let lane = emit.load(vector.ty.lane(), at, Access::Plain)?;
                loaded.push(emit.with_lane(vector, index % vector.count(), &lane));
            }
            emit.record(&loaded)
        }
        ("st", "" | "x2" | "x3" | "x4", [vectors @ .., to]) if !vectors.is_empty() => {
            let all = if is_whole { emit.concatenate(vectors)? } else { emit.interleave(vectors)? };
            emit.store(&all, to.value(), Access::Plain).map(|()| Operand::void())
        }
        ("st", "lane", [vectors @ .., index, to]) => {
            let index = immediate(emit, index)?;
            for (vector, at) in vectors.iter().zip(addresses(emit, to, vectors)) {
                let lane = emit.lane(vector, index % vector.count());
                emit.store(&lane, at, Access::Plain)?;
            }
            Ok(Operand::void())
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// Loads vectors that lie interleaved; one after the other (`x`); or as one lane each, for all (`r`).
fn load(emit: &mut Emitter, form: &str, from: Value, result: &Ty) -> Result<Operand> {
    let (_, ty) = result.member(0)?;
    let factor = result.leaves()?.len().clamp(1, 4);
    let count = ty.lane_count().unwrap_or(1) as usize;
    let (total, apart, step) = match form {
        "" => (factor * count, 1, factor),
        "r" => (factor, 1, 0),
        _ => (factor * count, count, 1),
    };
    let lane = if ty.bits() > 0 { ty.lane().clone() } else { Ty::Int(8) };
    let all = emit.load(&Ty::vector(lane, total as u64), from, Access::Plain)?;
    let vectors = (0..factor).map(|index| emit.slice(&all, index * apart, step, count));
    let vectors = vectors.collect::<Result<Vec<_>>>()?;
    emit.record(&vectors)
}

/// The address of one lane for each of `vectors`, side by side.
fn addresses(emit: &mut Emitter, start: &Operand, vectors: &[Operand]) -> Vec<Value> {
    let offsets = vectors.iter().zip(0..).map(|(it, index)| index * i64::from(it.lane_bits() / 8));
    offsets.map(|offset| emit.offset(start.value(), offset)).collect()
}
