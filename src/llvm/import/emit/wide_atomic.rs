//! Atomic access to 128 bits, and to the narrower values that are not one of our scalars.
//!
//! The former is all made of one compare-and-exchange in assembly, so it needs no library.

use super::super::abi::Abi;
use super::super::assembly::{Constraints, Statement};
use super::super::attributes::Manner;
use super::super::refuse;
use super::super::types::Ty;
use super::{Emitter, Operand, Update};
use crate::Result;
use crate::ir::{Access, IntCond, Rmw, Value};

/// Each is a text with its constraints. They take the address and the halves of the expected and of the
/// new value, and give the halves of the old one.
const X64: (&str, &str) = ("lock cmpxchg16b ($2)", "={ax},={dx},r,0,1,{bx},{cx},~{memory}");
/// Only a store that succeeds shows that both halves were read at once, so a mismatch stores too.
const A64: (&str, &str) = (
    "1: ldaxp $0, $1, [$2]
     cmp $0, $3; ccmp $1, $4, 0, eq
     csel x0, $5, $0, eq; csel x1, $6, $1, eq
     stlxp w2, x0, x1, [$2]; cbnz w2, 1b",
    "=&r,=&r,r,r,r,r,r,~{x0},~{x1},~{x2},~{memory}",
);

impl Emitter<'_> {
    pub(super) fn atomic_load(&mut self, ty: &Ty, address: Value) -> Result<Operand> {
        let bits = match atomic_bits(ty)? {
            128 => {
                let zero = self.int(128, 0);
                self.wide_compare_exchange(address, &zero, &zero)?.0
            }
            bits => self.load(&Ty::Int(bits), address, Access::Atomic)?,
        };
        self.unpack(&bits, ty)
    }

    pub(super) fn atomic_store(&mut self, x: &Operand, address: Value) -> Result<()> {
        atomic_bits(&x.ty)?;
        let bits = self.pack(x);
        self.update(Update::Native(Rmw::Xchg), address, &bits).map(drop)
    }

    pub(super) fn wide_compare_exchange(
        &mut self,
        address: Value,
        expected: &Operand,
        new: &Operand,
    ) -> Result<(Operand, Value)> {
        if new.ty != Ty::Int(128) {
            return Err(refusal(&new.ty));
        }
        let (template, constraints) =
            if self.unit.target.abi() == Abi::SystemV { X64 } else { A64 };
        let statement = Statement {
            template,
            constraints: Constraints::parse(constraints),
            is_intel: false,
            is_volatile: true,
            may_unwind: false,
            offset: 0,
        };
        let halves = expected.parts.iter().chain(&new.parts).map(|&it| Operand::new(Ty::I64, it));
        let args = [Operand::new(Ty::Ptr, address)].into_iter().chain(halves);
        let args: Vec<_> = args.map(|x| (x, Manner::PLAIN)).collect();
        let pair = self.unit.types.record(vec![Ty::I64; 2], false)?;
        let old = Operand { ty: Ty::Int(128), ..self.assembly(&statement, &args, &pair)? };
        let is_stored = self.compare(IntCond::Eq, &old, expected);
        Ok((old, is_stored))
    }
}

/// The width of `ty`, if so many bits can be accessed at once.
pub(super) fn atomic_bits(ty: &Ty) -> Result<u32> {
    Some(ty.bits()).filter(|bits| matches!(bits, 8 | 16 | 32 | 64 | 128)).ok_or_else(|| refusal(ty))
}

fn refusal(ty: &Ty) -> crate::Error {
    refuse::unsupported(format!("atomic access to `{ty}`"))
}
