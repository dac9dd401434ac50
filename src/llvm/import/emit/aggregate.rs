//! Structs and arrays: taking them apart and putting them together costs no instruction.

use std::ops::Range;

use super::super::types::Ty;
use super::{Emitter, Operand};
use crate::{Error, Result};

impl Operand {
    /// The value of type `ty` whose parts are those of `members`, end to end.
    pub fn joined(ty: Ty, members: &[Operand]) -> Operand {
        let parts = members.iter().flat_map(|member| member.parts.iter().copied());
        Operand { ty, parts: parts.collect() }
    }

    /// The type of the member at `path`, and which parts are its.
    pub fn locate(&self, path: &[u64]) -> Result<(Ty, Range<usize>)> {
        let (mut ty, mut start) = (&self.ty, 0);
        for &index in path {
            let (_, member) = ty.member(index)?;
            start += match ty {
                Ty::Struct(record) => {
                    record.fields[..index as usize].iter().map(|(_, ty)| ty.part_count()).sum()
                }
                Ty::Array(_) => member.part_count() * index,
                _ => return Err(Error::new(format!("`{ty}` has lanes, not members"))),
            };
            ty = member;
        }
        Ok((ty.clone(), start as usize..(start + ty.part_count()) as usize))
    }
}

impl Emitter<'_> {
    /// The struct of `fields`.
    pub fn record(&self, fields: &[Operand]) -> Result<Operand> {
        let types = fields.iter().map(|field| field.ty.clone()).collect();
        Ok(Operand::joined(self.unit.types.record(types, false)?, fields))
    }
}
