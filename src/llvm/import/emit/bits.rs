//! What the integer intrinsics compute, at any width.

use super::super::types::{Ty, limb_type};
use super::integer::spare;
use super::{Emitter, Operand};
use crate::Result;
use crate::ir::{IntCond, Op, Value};

impl Emitter<'_> {
    /// `x` if `cond` holds of `x` and `y`, or else `y`: a minimum or a maximum.
    pub fn extreme(&mut self, cond: IntCond, x: &Operand, y: &Operand) -> Operand {
        let holds = self.compare(cond, x, y);
        self.select(holds, x, y)
    }

    /// -1, 0 or 1 in `bits` bits, as `x` is less than, equal to or greater than `y`.
    pub fn three_way(&mut self, less: IntCond, x: &Operand, y: &Operand, bits: u32) -> Operand {
        let [above, below] = [less.swapped(), less].map(|cond| {
            let holds = Operand::bool(self.compare(cond, x, y));
            self.resize(&holds, bits, false)
        });
        self.add(Op::Sub, &above, &below)
    }

    /// `op` is `ctpop`, `ctlz` or `cttz`.
    pub fn count_bits(&mut self, op: Op, x: &Operand) -> Operand {
        let (bits, ty) = (x.bits(), limb_type(x.bits()));
        let (mut limbs, spare) = (x.parts.clone(), spare(bits));
        if op == Op::Cttz {
            limbs.reverse();
            // The count must stop at the width.
            limbs[0] = self.op(Op::Or, limbs[0], !(ty.mask() >> spare) as i64);
        }
        let mut count = self.folded(op, ty, &limbs[..1]);
        for &limb in &limbs[1..] {
            let here = self.folded(op, ty, &[limb]);
            count = self.op(Op::Add, count, here);
            if op != Op::Ctpop {
                let is_zero = self.op(Op::Icmp(IntCond::Eq), limb, 0);
                count = self.pick(is_zero, count, here);
            }
        }
        if op == Op::Ctlz {
            count = self.op(Op::Sub, count, i64::from(spare));
        }
        self.resize(&Operand::new(Ty::Int(bits.min(64)), count), bits, false)
    }

    /// Reverses the bytes of `x`, and with `bits_too` the bits in each.
    pub fn reverse(&mut self, x: &Operand, bits_too: bool) -> Operand {
        let (bits, ty) = (x.bits(), limb_type(x.bits()));
        let swaps =
            [(4, 0x0f0f_0f0f_0f0f_0f0f), (2, 0x3333_3333_3333_3333), (1, 0x5555_5555_5555_5555)];
        let reverse_limb = |&limb: &Value| {
            let mut limb = if bits > 8 { self.folded(Op::Bswap, ty, &[limb]) } else { limb };
            for (distance, mask) in swaps.into_iter().filter(|_| bits_too && bits > 1) {
                let (low, high) = (self.op(Op::And, limb, mask), self.op(Op::Lshr, limb, distance));
                let (raised, lowered) =
                    (self.op(Op::Shl, low, distance), self.op(Op::And, high, mask));
                limb = self.op(Op::Or, raised, lowered);
            }
            limb
        };
        let parts = x.parts.iter().rev().map(reverse_limb).collect();
        let whole = Operand { ty: Ty::Int(bits + spare(bits)), parts };
        Operand { ty: x.ty.clone(), ..self.shift_by(Op::Lshr, &whole, spare(bits)) }
    }

    /// Shifts `high` and `low` as one number. `op` is `shl`, for the high half, or `lshr`.
    pub fn funnel_shift(&mut self, op: Op, [high, low, count]: [&Operand; 3]) -> Result<Operand> {
        let bits = high.bits();
        if let Some(ty) = high.ty.native().filter(|_| high.parts == low.parts) {
            let rotate = if op == Op::Shl { Op::Rotl } else { Op::Rotr };
            let rotated = self.folded(rotate, ty, &[high.value(), count.value()]);
            return Ok(Operand::new(high.ty.clone(), rotated));
        }
        let count = if bits.is_power_of_two() {
            self.op(Op::And, count.value(), i64::from(bits - 1))
        } else {
            let width = self.int(bits, bits.into());
            self.arithmetic(Op::Urem, count, &width)?.value()
        };
        let (kept, other, back) =
            if op == Op::Shl { (high, low, Op::Lshr) } else { (low, high, Op::Shl) };
        let kept = self.shift(op, kept, count);
        let gained = match self.func.as_constant(count) {
            Some(known) => self.shift_by(back, other, bits - known.bits() as u32),
            None => {
                let most = self.func.int(limb_type(bits), i64::from(bits - 1));
                let (first, rest) = (self.shift_by(back, other, 1), self.op(Op::Sub, most, count));
                self.shift(back, &first, rest)
            }
        };
        Ok(self.bitwise(Op::Or, &kept, &gained))
    }

    /// The wrapped result of `add`, `sub` or `mul`, and whether it differs from the exact one.
    pub fn with_overflow(
        &mut self,
        op: Op,
        signed: bool,
        x: &Operand,
        y: &Operand,
    ) -> Result<(Operand, Value)> {
        if x.ty.native().is_some() {
            let tests = match op {
                Op::Add => [Op::UaddOverflow, Op::SaddOverflow],
                Op::Sub => [Op::UsubOverflow, Op::SsubOverflow],
                _ => [Op::UmulOverflow, Op::SmulOverflow],
            };
            let result = self.arithmetic(op, x, y)?;
            return Ok((result, self.op(tests[usize::from(signed)], x.value(), y.value())));
        }
        let needed = if op == Op::Mul { 2 * x.bits() } else { x.bits() + 1 };
        let wide = needed + spare(needed);
        let [wide_x, wide_y] = [x, y].map(|operand| self.resize(operand, wide, signed));
        let exact = self.arithmetic(op, &wide_x, &wide_y)?;
        let result = self.resize(&exact, x.bits(), false);
        let restored = self.resize(&result, wide, signed);
        Ok((result, self.compare(IntCond::Ne, &restored, &exact)))
    }

    /// `add`, `sub` or `shl`, with the nearest limit in place of a result that overflows.
    pub fn saturating(
        &mut self,
        op: Op,
        signed: bool,
        x: &Operand,
        y: &Operand,
    ) -> Result<Operand> {
        let (result, overflows) = if op == Op::Shl {
            let result = self.shift(op, x, y.value());
            let back = self.shift(if signed { Op::Ashr } else { Op::Lshr }, &result, y.value());
            (result, self.compare(IntCond::Ne, &back, x))
        } else {
            self.with_overflow(op, signed, x, y)?
        };
        let [least, greatest] = self.limits(x.bits(), signed);
        let goes_down =
            if signed { self.is_negative(x) } else { self.func.constant(op == Op::Sub) };
        let limit = self.select(goes_down, &least, &greatest);
        Ok(self.select(overflows, &limit, &result))
    }
}
