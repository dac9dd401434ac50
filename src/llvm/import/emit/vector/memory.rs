//! Vectors in memory. No byte beyond a vector's own is touched, nor any of a lane that is turned off.

use super::super::super::types::Ty;
use super::super::{Emitter, Operand, Parts};
use crate::ir::{Access, IntCond, Op, Type, Value};
use crate::{Error, Result};

impl Emitter<'_> {
    /// Loads `bits` bits into registers of type `ty`.
    pub(in super::super) fn load_registers(
        &mut self,
        (ty, bits): (Type, u32),
        address: Value,
        access: Access,
    ) -> Result<Parts> {
        let mut parts = Parts::new();
        for start in (0..bits).step_by(128) {
            let at = self.offset(address, (start / 8).into());
            if bits - start >= 128 {
                parts.push(self.build().value(Op::Load(access), ty, &[at]));
            } else {
                let rest = self.load(&Ty::Int(bits - start), at, access)?;
                parts.extend(self.registers_of(&rest, ty));
            }
        }
        Ok(parts)
    }

    pub(in super::super) fn store_registers(
        &mut self,
        x: &Operand,
        address: Value,
        access: Access,
    ) -> Result<()> {
        for (&part, start) in x.parts.iter().zip((0..x.bits()).step_by(128)) {
            let at = self.offset(address, (start / 8).into());
            if x.bits() - start >= 128 {
                self.build().effect(Op::Store(access), &[part, at]);
            } else {
                let rest = self.low_bits(&[part], x.bits() - start);
                self.store(&rest, at, access)?;
            }
        }
        Ok(())
    }

    /// `getelementptr` with one index, of which that or `base` is a vector with the lanes of `shape`.
    pub fn element_addresses(
        &mut self,
        element: &Ty,
        base: &Operand,
        index: &Operand,
        shape: &Ty,
    ) -> Result<Operand> {
        let (stride, _) = self.unit.types.layout(element)?;
        let index = self.resized(index, 64, true)?;
        let offset = match stride.is_power_of_two() {
            true => self.binary_int(Op::Shl, &index, stride.ilog2().into())?,
            false => self.binary_int(Op::Mul, &index, stride as i64)?,
        };
        let [base, offset] = [base, &offset].map(|it| match it.ty.lane_count() {
            Some(_) => it.clone(),
            None => self.broadcast(it, shape),
        });
        let sums = self.binary(Op::Add, &base.relabelled(Ty::I64), &offset)?;
        Ok(sums.relabelled(Ty::Ptr))
    }

    /// Loads the lanes that `mask` turns on. `from` is one address, or one for each lane.
    pub fn load_masked(
        &mut self,
        from: &Operand,
        mask: &Operand,
        otherwise: &Operand,
    ) -> Result<Operand> {
        let addresses = self.masked_addresses(from, mask, otherwise)?;
        let ty = otherwise.ty.lane();
        let load = |&at: &Value| self.load(ty, at, Access::Plain);
        let lanes = addresses.iter().map(load).collect::<Result<Vec<_>>>()?;
        let loaded = self.vector(&lanes);
        self.choose(mask, &loaded, otherwise)
    }

    pub fn store_masked(&mut self, x: &Operand, to: &Operand, mask: &Operand) -> Result<()> {
        let addresses = self.masked_addresses(to, mask, x)?;
        for (index, address) in addresses.into_iter().enumerate() {
            let lane = self.lane(x, index);
            self.store(&lane, address, Access::Plain)?;
        }
        Ok(())
    }

    /// The addresses from `start` on that the lanes of `vector` have, when only those lie there that
    /// `mask` turns on.
    pub fn dense_addresses(
        &mut self,
        start: &Operand,
        mask: &Operand,
        vector: &Operand,
    ) -> Result<Operand> {
        start.expect(&Ty::Ptr)?;
        let stride = masked_stride(mask, vector)?;
        let mut next = start.clone();
        self.lanewise([mask], |this, [is_on]| {
            let after = Operand::new(Ty::Ptr, this.offset(next.value(), stride));
            let after = this.select(is_on.value(), &after, &next);
            Ok(std::mem::replace(&mut next, after))
        })
    }

    /// The lanes of `x` that `mask` turns on, side by side, and after them the last lanes of `rest`.
    pub fn compress(&mut self, x: &Operand, mask: &Operand, rest: &Operand) -> Result<Operand> {
        let slot = Operand::new(Ty::Ptr, self.scratch(x.bits().div_ceil(8).into()));
        let addresses = self.dense_addresses(&slot, mask, x)?;
        rest.expect(&x.ty)?;
        self.store(rest, slot.value(), Access::Plain)?;
        self.store_masked(x, &addresses, mask)?;
        self.load(&x.ty, slot.value(), Access::Plain)
    }

    /// The address for each lane of `vector`. A lane that `mask` turns off gets a scratch slot.
    fn masked_addresses(
        &mut self,
        base: &Operand,
        mask: &Operand,
        vector: &Operand,
    ) -> Result<Vec<Value>> {
        let size = masked_stride(mask, vector)?;
        let stride = if base.ty == Ty::Ptr { size } else { 0 };
        if stride == 0 {
            base.expect(&vector.ty.with_lane(Ty::Ptr))?;
        }
        let scratch = self.scratch(size as u64);
        // To test a bit is cheaper than to extract a lane.
        let bits = self.pack(mask);
        let address = |index: usize| {
            let bit = self.op(Op::And, bits.parts[index / 64], 1 << (index % 64));
            let is_on = self.op(Op::Icmp(IntCond::Ne), bit, 0);
            let start = self.lane(base, index).value();
            let address = self.offset(start, stride * index as i64);
            self.pick(is_on, address, scratch)
        };
        Ok((0..vector.count()).map(address).collect())
    }
}

/// The size of a lane of `vector`, if `mask` suits it.
fn masked_stride(mask: &Operand, vector: &Operand) -> Result<i64> {
    if vector.ty.lane_count().is_none() || !vector.lane_bits().is_multiple_of(8) {
        return Err(Error::new(format!(
            "`call` needs a vector of whole bytes, not `{}`",
            vector.ty
        )));
    }
    mask.expect(&vector.ty.with_lane(Ty::BOOL))?;
    Ok((vector.lane_bits() / 8).into())
}
