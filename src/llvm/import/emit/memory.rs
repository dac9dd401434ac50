//! Addresses, and access to values of any type in memory.

use smallvec::SmallVec;

use super::super::types::{Ty, limb_type};
use super::wide_atomic::atomic_bits;
use super::{Emitter, Operand, Parts};
use crate::ir::{Access, IntCond, Op, Rmw, Type, Value};
use crate::{Error, Result};

/// What an `atomicrmw` does.
#[derive(Clone, Copy)]
pub(in super::super) enum Update {
    Native(Rmw),
    Nand,
    Extreme(IntCond),
    Float(Op),
}

impl Emitter<'_> {
    /// `getelementptr` on scalars. Its constant indices become one offset, which is added last.
    pub fn element_address(
        &mut self,
        mut ty: &Ty,
        base: Value,
        indices: &[Operand],
    ) -> Result<Value> {
        let (mut address, mut offset) = (base, 0i64);
        for (depth, index) in indices.iter().enumerate() {
            if !matches!(index.ty, Ty::Int(_)) {
                return Err(Error::new(format!("an index must be an integer, not `{}`", index.ty)));
            }
            let known = self.func.as_int(index.value()).filter(|_| index.ty.native().is_some());
            let stride = match (ty, ty.compound()) {
                _ if depth == 0 => self.unit.types.layout(ty)?.0,
                (Ty::Struct(_), _) => {
                    let field =
                        known.ok_or_else(|| Error::new("a field's number must be a constant"))?;
                    let (within, member) = ty.member(field as u64)?;
                    (offset, ty) = (offset.wrapping_add(within as i64), member);
                    continue;
                }
                (_, Some(sequence)) => {
                    ty = &sequence.fields[0].1;
                    sequence.fields[0].0
                }
                _ => return Err(Error::new(format!("`{ty}` has no members to index"))),
            };
            if let Some(known) = known {
                offset = offset.wrapping_add(known.wrapping_mul(stride as i64));
                continue;
            }
            let index = self.resize(index, 64, true).value();
            let scaled = match stride.is_power_of_two() {
                true => self.op(Op::Shl, index, i64::from(stride.ilog2())),
                false => self.op(Op::Mul, index, stride as i64),
            };
            address = self.op(Op::Ptradd, address, scaled);
        }
        Ok(self.offset(address, offset))
    }

    #[inline]
    pub fn offset(&mut self, address: Value, offset: i64) -> Value {
        if offset == 0 { address } else { self.build().ptradd(address, offset) }
    }

    pub fn load(&mut self, ty: &Ty, address: Value, access: Access) -> Result<Operand> {
        if let Some(native) = ty.native() {
            return Ok(Operand::new(
                ty.clone(),
                self.build().value(Op::Load(access), native, &[address]),
            ));
        }
        if access == Access::Atomic {
            return self.atomic_load(ty, address);
        }
        let mut parts = Parts::new();
        for (offset, unit) in units(ty)? {
            if unit.native().is_some() {
                let at = self.offset(address, offset);
                parts.extend(self.load(unit, at, access)?.parts);
                continue;
            }
            if let Some(register) = self.unmasked(unit) {
                let at = self.offset(address, offset);
                parts.extend(self.load_registers((register, unit.bits()), at, access)?);
                continue;
            }
            let (bits, ty) = (unit.bits(), limb_type(unit.bits()));
            let mut limbs = self.int(bits, 0).parts;
            for (start, piece) in pieces(bits) {
                let at = self.offset(address, offset + start);
                let loaded = self.build().value(Op::Load(access), piece, &[at]);
                let widened =
                    if piece == ty { loaded } else { self.folded(Op::Zext, ty, &[loaded]) };
                let placed = self.op(Op::Shl, widened, start % 8 * 8);
                let limb = &mut limbs[start as usize / 8];
                *limb = self.op(Op::Or, *limb, placed);
            }
            let whole = if bits % 8 == 0 {
                Operand { ty: Ty::Int(bits), parts: limbs }
            } else {
                self.wrap(bits, limbs)
            };
            parts.extend(self.unpack(&whole, unit)?.parts);
        }
        Ok(Operand { ty: ty.clone(), parts })
    }

    pub fn store(&mut self, x: &Operand, address: Value, access: Access) -> Result<()> {
        if x.ty.native().is_some() {
            self.build().effect(Op::Store(access), &[x.value(), address]);
            return Ok(());
        }
        if access == Access::Atomic {
            return self.atomic_store(x, address);
        }
        let mut rest = &x.parts[..];
        for (offset, unit) in units(&x.ty)? {
            let parts;
            (parts, rest) = rest.split_at(unit.part_count() as usize);
            let value = Operand { ty: unit.clone(), parts: parts.into() };
            if unit.native().is_some() {
                let at = self.offset(address, offset);
                self.store(&value, at, access)?;
                continue;
            }
            if self.unmasked(unit).is_some() {
                let at = self.offset(address, offset);
                self.store_registers(&value, at, access)?;
                continue;
            }
            let limbs = self.pack(&value).parts;
            for (start, piece) in pieces(unit.bits()) {
                let lowered = self.op(Op::Lshr, limbs[start as usize / 8], start % 8 * 8);
                let fits = self.func.ty(lowered) == piece;
                let narrowed =
                    if fits { lowered } else { self.folded(Op::Trunc, piece, &[lowered]) };
                let at = self.offset(address, offset + start);
                self.build().effect(Op::Store(access), &[narrowed, at]);
            }
        }
        Ok(())
    }

    /// Gives what was in memory, and whether that was `expected`.
    pub fn compare_exchange(
        &mut self,
        address: Value,
        expected: &Operand,
        new: &Operand,
    ) -> Result<(Operand, Value)> {
        let Some(ty) = new.ty.native() else {
            return self.wide_compare_exchange(address, expected, new);
        };
        let old = self.build().value(Op::Cmpxchg, ty, &[address, expected.value(), new.value()]);
        Ok((
            Operand::new(new.ty.clone(), old),
            self.op(Op::Icmp(IntCond::Eq), old, expected.value()),
        ))
    }

    /// `atomicrmw`. What our own cannot do is tried until no other thread comes between.
    pub fn update(&mut self, update: Update, address: Value, x: &Operand) -> Result<Operand> {
        if let (Update::Native(rmw), Some(ty)) = (update, x.ty.native().filter(|it| !it.is_float()))
        {
            let old = self.build().value(Op::AtomicRmw(rmw), ty, &[address, x.value()]);
            return Ok(Operand::new(x.ty.clone(), old));
        }
        let first = self.load(&Ty::Int(atomic_bits(&x.ty)?), address, Access::Atomic)?;
        let [old] = self.repeat([first], |this, [expected]| {
            let old = this.unpack(&expected, &x.ty)?;
            let new = match update {
                Update::Native(Rmw::Xchg) => x.clone(),
                Update::Native(rmw) => {
                    let op = Op::from_name(rmw.name()).expect("the others are named as opcodes");
                    this.arithmetic(op, &old, x)?
                }
                Update::Nand => {
                    let both = this.bitwise(Op::And, &old, x);
                    let ones = this.int(x.bits(), -1);
                    this.bitwise(Op::Xor, &both, &ones)
                }
                Update::Extreme(cond) => this.extreme(cond, &old, x),
                Update::Float(op) => {
                    this.lanewise([&old, x], |this, [old, x]| this.float_arithmetic(op, old, x))?
                }
            };
            let new = this.pack(&new);
            let (found, stored) = this.compare_exchange(address, &expected, &new)?;
            Ok(([found], this.op(Op::Xor, stored, 1)))
        })?;
        self.unpack(&old, &x.ty)
    }

    /// A `memcpy` or `memset` that no pass can drop, split or move: its addresses come from volatile
    /// loads, so nothing is known of the bytes, and barriers stand around it.
    pub fn volatile_block(&mut self, op: Op, operands: [Value; 3]) {
        let slot = self.scratch(8);
        let operands = operands.map(|operand| {
            if self.func.ty(operand) != Type::Ptr {
                return operand;
            }
            self.build().effect(Op::Store(Access::Volatile), &[operand, slot]);
            self.build().value(Op::Load(Access::Volatile), Type::Ptr, &[slot])
        });
        self.build().effect(Op::Barrier, &[]);
        self.build().effect(op, &operands);
        self.build().effect(Op::Barrier, &[]);
    }

    /// Stores `count` copies of `pattern`, one after the other.
    pub fn store_many(
        &mut self,
        address: Value,
        pattern: &Operand,
        count: Value,
        access: Access,
    ) -> Result<()> {
        let stride = self.unit.types.layout(&pattern.ty)?.0 as i64;
        // The loop runs at least once, so with nothing to fill it writes to a scratch slot.
        let (scratch, is_empty) =
            (self.scratch(stride as u64), self.op(Op::Icmp(IntCond::Eq), count, 0));
        let start = Operand::new(Ty::Ptr, self.pick(is_empty, scratch, address));
        self.repeat([start, Operand::new(Ty::I64, count)], |this, [at, left]| {
            this.store(pattern, at.value(), access)?;
            let next = Operand::new(Ty::Ptr, this.offset(at.value(), stride));
            let fewer = Operand::new(Ty::I64, this.op(Op::Sub, left.value(), 1));
            Ok(([next, fewer], this.op(Op::Icmp(IntCond::Ugt), left.value(), 1)))
        })
        .map(drop)
    }
}

/// The members of `ty` that are accessed on their own, each with its offset: scalars, vectors that lie
/// in vector registers, and those whose lanes do not start on a byte.
fn units(ty: &Ty) -> Result<SmallVec<[(i64, &Ty); 4]>> {
    let mut units = SmallVec::new();
    for (offset, leaf) in ty.leaves()? {
        let stride = u64::from(leaf.lane().bits() / 8);
        let has_bytes = leaf.lane().bits() % 8 == 0 && leaf.register().is_none();
        match leaf.lane_count().filter(|&count| count == 1 || has_bytes) {
            Some(count) => {
                units.extend((0..count).map(|at| ((offset + at * stride) as i64, leaf.lane())))
            }
            None => units.push((offset as i64, leaf)),
        }
    }
    Ok(units)
}

/// The accesses that cover the bytes of an integer and no others, each with its offset.
fn pieces(bits: u32) -> impl Iterator<Item = (i64, Type)> {
    let (size, mut start) = (bits.div_ceil(8), 0);
    std::iter::from_fn(move || {
        let piece = limb_type(8 << (size - start).checked_ilog2()?.min(3));
        start += piece.bytes();
        Some(((start - piece.bytes()).into(), piece))
    })
}
