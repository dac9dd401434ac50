//! Vectors and aggregates: taking them apart and putting them together costs no instruction.

use std::ops::Range;

use super::super::types::Ty;
use super::{Emitter, Operand, Parts};
use crate::ir::IntCond;
use crate::{Error, Result};

impl Operand {
    /// A lane of a vector. A scalar is the same in every lane.
    pub fn lane(&self, index: usize) -> Operand {
        let size = self.ty.lane().part_count() as usize;
        match self.ty {
            Ty::Vector(_) => Operand {
                ty: self.ty.lane().clone(),
                parts: self.parts[index * size..][..size].into(),
            },
            _ => self.clone(),
        }
    }

    pub fn lanes(&self) -> impl Iterator<Item = Operand> {
        (0..self.ty.lane_count().unwrap_or(1) as usize).map(|index| self.lane(index))
    }

    /// The vector of `lanes`, of which there is at least one.
    pub fn vector(lanes: &[Operand]) -> Operand {
        Self::joined(Ty::vector(lanes[0].ty.clone(), lanes.len() as u64), lanes)
    }

    /// The vector or aggregate of type `ty` that has these members.
    fn joined(ty: Ty, members: &[Operand]) -> Operand {
        Operand {
            ty,
            parts: members
                .iter()
                .flat_map(|member| member.parts.iter().copied())
                .collect::<Parts>(),
        }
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
                _ => member.part_count() * index,
            };
            ty = member;
        }
        Ok((ty.clone(), start as usize..(start + ty.part_count()) as usize))
    }
}

impl Emitter<'_> {
    /// Applies `scalar` to scalars, or to each lane of vectors.
    pub fn lanewise<const N: usize>(
        &mut self,
        operands: [&Operand; N],
        mut scalar: impl FnMut(&mut Self, [&Operand; N]) -> Result<Operand>,
    ) -> Result<Operand> {
        let mut counts = operands.iter().filter_map(|operand| operand.ty.lane_count());
        let Some(count) = counts.next() else { return scalar(self, operands) };
        if counts.any(|other| other != count) {
            return Err(Error::new("the vectors differ in length"));
        }
        let lane = |index| scalar(self, operands.map(|operand| operand.lane(index)).each_ref());
        Ok(Operand::vector(&(0..count as usize).map(lane).collect::<Result<Vec<_>>>()?))
    }

    /// The struct of `fields`.
    pub fn record(&self, fields: &[Operand]) -> Result<Operand> {
        let types = fields.iter().map(|field| field.ty.clone()).collect();
        Ok(Operand::joined(self.unit.types.record(types, false)?, fields))
    }

    pub fn extract_lane(&mut self, vector: &Operand, index: &Operand) -> Operand {
        let index = self.resize(index, 64, false);
        vector.lanes().zip(0..).skip(1).fold(vector.lane(0), |otherwise, (lane, number)| {
            let number = self.int(64, number);
            let is_here = self.compare(IntCond::Eq, &index, &number);
            self.select(is_here, &lane, &otherwise)
        })
    }

    pub fn insert_lane(&mut self, vector: &Operand, new: &Operand, index: &Operand) -> Operand {
        let index = self.resize(index, 64, false);
        let replace = |(old, number)| {
            let number = self.int(64, number);
            let is_here = self.compare(IntCond::Eq, &index, &number);
            self.select(is_here, new, &old)
        };
        Operand::vector(&vector.lanes().zip(0..).map(replace).collect::<Vec<_>>())
    }

    /// Picks from the lanes of `first` and then `second` by the constants in `mask`.
    pub fn shuffle(
        &mut self,
        first: &Operand,
        second: &Operand,
        mask: &Operand,
    ) -> Result<Operand> {
        let all: Vec<_> = first.lanes().chain(second.lanes()).collect();
        let pick = |&index| all.get(self.func.as_constant(index)?.bits() as usize).cloned();
        match mask.parts.iter().map(pick).collect::<Option<Vec<_>>>() {
            Some(lanes) if mask.ty.lane_count().is_some() => Ok(Operand::vector(&lanes)),
            _ => Err(Error::new("the mask must be a vector of constant lane numbers")),
        }
    }
}
