//! How each stack slot is modelled. Encoding finds that out as it goes, and starts again if it has changed.
//!
//! This is independent of the alias analysis, which is among the things to be proved.

use std::collections::BTreeSet;

use crate::ir::{IdSet, Op, Type};
use crate::prove::term::{Kind, Object, Term, Terms};

/// A larger slot is never split into cells.
const MAX_CELLS_SIZE: u64 = 256;

#[derive(Clone, PartialEq)]
pub(in crate::prove) enum Model {
    /// It is accessed only at constant offsets, so it is a few variables. A cell starts at each of these.
    Cells(BTreeSet<u64>),
    /// It has a memory of its own.
    Array,
    /// Its address escapes, or it is no slot.
    Shared,
}

/// By object.
#[derive(Clone, PartialEq)]
pub(in crate::prove) struct Models(pub Vec<Model>);

impl Models {
    pub fn new(objects: &[Object]) -> Self {
        let first_guess = |object: &Object| match object.size {
            _ if !object.is_slot => Model::Shared,
            0..=MAX_CELLS_SIZE => Model::Cells(BTreeSet::from([0, object.size])),
            _ => Model::Array,
        };
        Self(objects.iter().map(first_guess).collect())
    }

    /// The offset and the type of each cell.
    pub(super) fn cells(starts: &BTreeSet<u64>) -> Vec<(u64, Type)> {
        let mut cells = Vec::new();
        for (&start, &end) in starts.iter().zip(starts.iter().skip(1)) {
            cells.extend(pieces(end - start).map(|(offset, ty)| (start + offset, ty)));
        }
        cells
    }

    pub(super) fn note_access(&mut self, object: u32, bytes: Option<[u64; 2]>) {
        let model = &mut self.0[object as usize];
        match (&mut *model, bytes) {
            (Model::Cells(starts), Some(bytes)) => starts.extend(bytes),
            (Model::Cells(_), None) => *model = Model::Array,
            _ => {}
        }
    }

    /// Shares each slot whose address these terms may hold, or may be computed from.
    pub(in crate::prove) fn note_escapes(&mut self, terms: &Terms, mut pending: Vec<Term>) {
        let mut seen = IdSet::new();
        while let Some(term) = pending.pop() {
            match terms.view(term) {
                _ if !seen.insert(term) => {}
                (Kind::Address(object), _) => self.0[object as usize] = Model::Shared,
                (Kind::Op(Op::Icmp(_)), _) => {}
                (Kind::Op(_), operands) | (Kind::Merge, [_, operands @ ..]) => {
                    pending.extend(operands)
                }
                _ => {}
            }
        }
    }
}

/// Integers that together have so many bytes, each with its offset.
pub(super) fn pieces(size: u64) -> impl Iterator<Item = (u64, Type)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let bytes = 1 << (size - offset).min(8).checked_ilog2()?;
        offset += bytes;
        Some((offset - bytes, Type::int(8 * bytes as u32)?))
    })
}
