//! `<N x i1>`, as integers that are each all ones or zero.
//!
//! The type alone decides their width, so that phis agree: `<4 x i1>` is an `i32x4`. A comparison of
//! `<4 x i64>` is narrowed to that, but its own result is remembered. A `select` of `<4 x i64>` takes
//! that result, and the narrowing is left unused.

use super::super::super::types::Ty;
use super::super::{Emitter, Operand};
use crate::Result;
use crate::ir::{IntCond, Narrowing, Op, Type, Value};

impl Emitter<'_> {
    /// `icmp` or `fcmp`, which gives an `i1` for each lane.
    pub fn test(&mut self, op: Op, x: &Operand, y: &Operand) -> Result<Operand> {
        self.check_operands(op, &[x, y])?;
        if !self.suits_registers(&[x, y]) {
            return self.lanewise([x, y], |this, [x, y]| {
                Ok(Operand::bool(match op {
                    Op::Icmp(cond) => this.compare(cond, x, y),
                    _ => this.op(op, x.value(), y.value()),
                }))
            });
        }
        let ints = self.on_registers(op, &[x, y], &x.ty.with_lane(Ty::Int(x.lane_bits())));
        Ok(self.mask(&ints))
    }

    /// Compares each lane with a number.
    pub fn test_int(&mut self, cond: IntCond, x: &Operand, number: i64) -> Result<Operand> {
        let y = self.splat(&x.ty, number);
        self.test(Op::Icmp(cond), x, &y)
    }

    /// Each lane from `x` where `mask` is set, and else from `y`.
    pub fn choose(&mut self, mask: &Operand, x: &Operand, y: &Operand) -> Result<Operand> {
        y.expect(&x.ty)?;
        mask.expect(&x.ty.with_lane(Ty::BOOL))?;
        let Some(ty) = self.packed(&x.ty) else {
            return self.lanewise([mask, x, y], |this, [c, x, y]| Ok(this.select(c.value(), x, y)));
        };
        if x.ty.is_mask() {
            let bits = self.common_width(&[mask, x, y]);
            let [x, y] = [x, y].map(|it| self.mask_ints(it, bits));
            let ints = self.choose(mask, &x, &y)?;
            return Ok(self.mask(&ints));
        }
        let mask = self.mask_ints(mask, x.lane_bits());
        let blend = |at: usize| self.blend(ty, [mask.parts[at], x.parts[at], y.parts[at]]);
        Ok(Operand { ty: x.ty.clone(), parts: (0..x.parts.len()).map(blend).collect() })
    }

    fn blend(&mut self, ty: Type, operands @ [mask, x, y]: [Value; 3]) -> Value {
        match operands.map(|it| self.known_bits(it)) {
            [Some(u128::MAX), ..] => x,
            [Some(0), ..] => y,
            [_, _, Some(0)] if ty.lane().is_int() => self.tentative(Op::And, ty, &[mask, x]),
            [_, Some(u128::MAX), _] if ty.lane().is_int() => self.tentative(Op::Or, ty, &[mask, y]),
            _ => self.tentative(Op::Blend, ty, &operands),
        }
    }

    /// The mask that `ints` stand for, of which each is all ones or zero.
    pub(super) fn mask(&mut self, ints: &Operand) -> Operand {
        let ty = ints.ty.with_lane(Ty::BOOL);
        let parts = self.resize_mask(ints, held_bits(&ty)).parts;
        if parts != ints.parts && !self.is_known(ints) {
            self.vectors.mask_sources.insert(parts.clone(), ints.clone());
        }
        Operand { ty, parts }
    }

    /// The reverse of [`mask`](Self::mask), at whatever width takes no instruction.
    pub(super) fn mask_source(&self, mask: &Operand) -> Operand {
        let source = self.vectors.mask_sources.get(&mask.parts);
        source.filter(|it| it.count() == mask.count()).cloned().unwrap_or_else(|| held_ints(mask))
    }

    /// `mask` as integers of `bits` bits.
    pub(super) fn mask_ints(&mut self, mask: &Operand, bits: u32) -> Operand {
        if bits == held_bits(&mask.ty) {
            return held_ints(mask);
        }
        self.resize_mask(&self.mask_source(mask), bits)
    }

    /// The width at which `masks` are best combined. A constant can have any.
    pub(super) fn common_width(&self, masks: &[&Operand]) -> u32 {
        let computed = masks.iter().filter(|mask| !self.is_known(mask));
        computed.map(|mask| self.mask_source(mask).lane_bits()).min().unwrap_or(8)
    }

    fn resize_mask(&mut self, ints: &Operand, bits: u32) -> Operand {
        if self.is_known(ints) {
            let mut lanes = self.lanes(ints);
            lanes.iter_mut().for_each(|lane| *lane = self.resize(lane, bits, true));
            return self.vector(&lanes);
        }
        // Either mode gives the same. These are the ones that take x86-64 one instruction.
        let ints = self.narrowed(Narrowing::Wrap, ints, bits.max(32));
        let ints = self.narrowed(Narrowing::Ssat, &ints, bits);
        self.extended(&ints, bits, true)
    }

    pub(super) fn mask_lane(&mut self, mask: &Operand, index: usize) -> Value {
        let lane = self.lane(&self.mask_source(mask), index).value();
        match self.func.def_view(lane) {
            Some((Op::Sext, &[bit])) if self.func.ty(bit) == Type::I1 => bit,
            _ => self.op(Op::Icmp(IntCond::Ne), lane, 0),
        }
    }

    /// The `i1` `bit` in every bit of a `lane`.
    pub(super) fn spread_bit(&mut self, bit: Value, lane: Type) -> Value {
        match self.func.as_int(bit) {
            Some(known) => self.func.int(lane, -i64::from(known != 0)),
            None => self.tentative(Op::Sext, lane, &[bit]),
        }
    }

    /// The integer with a bit for each of the `ints`, which lie in vector registers: its highest.
    pub fn top_bits(&mut self, ints: &Operand) -> Operand {
        let count = ints.count() as u32;
        let mut all = self.int(count.max(32), 0);
        for (&part, start) in ints.parts.iter().zip((0..).step_by(128 / ints.lane_bits() as usize))
        {
            let bits = Operand::new(Ty::Int(32), self.tentative(Op::Bitmask, Type::I32, &[part]));
            let bits = self.resize(&bits, all.bits(), false);
            let placed = self.shift_by(Op::Shl, &bits, start);
            all = self.bitwise(Op::Or, &all, &placed);
        }
        self.resize(&all, count, false)
    }
}

/// The width of the lanes that hold a mask of type `ty`.
fn held_bits(ty: &Ty) -> u32 {
    ty.register().map_or(1, |register| register.lane().bits())
}

fn held_ints(mask: &Operand) -> Operand {
    mask.relabelled(Ty::Int(held_bits(&mask.ty)))
}
