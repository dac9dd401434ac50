//! Arithmetic that C spells in wide integers, and that vectors have in narrow ones.

use irtool::prelude::*;

use super::graph::{Graph, Id};
use super::range::Range;

impl Graph {
    /// A sum or a difference of bytes or of words, clamped to their range.
    pub fn saturated(&mut self, clamped: Id) -> Option<Id> {
        let range = self[clamped].range;
        let mut inner = clamped;
        while let Some((Op::Smin | Op::Smax | Op::Umin, &[x, bound])) = self.view(inner) {
            let is_end =
                self.as_int(bound).is_some_and(|it| [range.least, range.most].contains(&it.into()));
            let keeps_order = self.pair(Op::Umin, inner).is_none() || self[x].range.least >= 0;
            (is_end && keeps_order).then_some(())?;
            inner = x;
        }
        let (op @ (Op::Add | Op::Sub), &[a, b]) = self.view(inner)? else { return None };
        let (ty, whole) = (self[inner].ty, self[inner].range);
        for narrow in [Type::I8, Type::I16].into_iter().filter(|it| it.bits() + 1 < ty.bits()) {
            let signed = (Range::signed(narrow.bits()), Op::Sext, [Op::SaddSat, Op::SsubSat]);
            let unsigned = (Range::unsigned(narrow.bits()), Op::Zext, [Op::UaddSat, Op::UsubSat]);
            for (limits, extend, ops) in [signed, unsigned] {
                let cut = Range {
                    least: whole.least.max(limits.least),
                    most: whole.most.min(limits.most),
                };
                if cut == range && [a, b].iter().all(|&it| self[it].range.is_in(limits)) {
                    let [a, b] = [a, b].map(|it| self.resize(extend, it, narrow));
                    let result = self.binary(ops[usize::from(op == Op::Sub)], a, b);
                    return Some(self.resize(extend, result, ty));
                }
            }
        }
        None
    }

    /// The nearest number to `x` that a `ty` has.
    pub fn clamp_to(&mut self, x: Id, ty: Type, is_signed: bool) -> Id {
        let range = if is_signed { Range::signed(ty.bits()) } else { Range::unsigned(ty.bits()) };
        if self[x].range.is_in(range) {
            return self.resize(Op::Sext, x, ty);
        }
        let [least, most] = [range.least, range.most].map(|it| self.int(self[x].ty, it as i64));
        let raised = self.binary(Op::Smax, x, least);
        let clamped = self.binary(Op::Smin, raised, most);
        self.resize(Op::Sext, clamped, ty)
    }

    /// `(a + b + 1) >> 1`, of bytes or of words.
    fn average(&mut self, sum: Id, count: Id) -> Option<Id> {
        let [first, last] = self.pair(Op::Add, sum).filter(|_| self.as_int(count) == Some(1))?;
        let [a, b] = self.pair(Op::Add, first).filter(|_| self.as_int(last) == Some(1))?;
        let fits = |ty: &Type| [a, b].iter().all(|&it| self[it].range.is_unsigned_in(ty.bits()));
        let narrow = [Type::I8, Type::I16].into_iter().find(fits);
        let narrow = narrow.filter(|it| it.bits() + 1 < self[sum].ty.bits())?;
        let [a, b] = [a, b].map(|it| self.resize(Op::Zext, it, narrow));
        let average = self.binary(Op::Uavg, a, b);
        Some(self.resize(Op::Zext, average, self[sum].ty))
    }

    pub fn shift_right(&mut self, op: Op, x: Id, count: Id) -> Id {
        let special = self.average(x, count).or_else(|| self.quotient(x, count));
        let special = special.or_else(|| self.high_product(op, x, count));
        special.unwrap_or_else(|| self.binary(op, x, count))
    }

    /// `x * factor >> count`, which `fold` has made of a division. It did not know how small `x` is, so a
    /// smaller factor may do, in narrower lanes.
    fn quotient(&mut self, product: Id, count: Id) -> Option<Id> {
        let ([x, factor], ty) = (self.pair(Op::Mul, product)?, self[product].ty);
        let factor = u32::try_from(self.as_int(factor)?).ok().map(u128::from)?;
        let count =
            u32::try_from(self.as_int(count)?).ok().filter(|it| (16..ty.bits()).contains(it))?;
        let most = u32::try_from(self[x].range.most).ok().filter(|_| self[x].range.least >= 0)?;
        (u128::from(most) * factor < 1 << (ty.bits() - 1)).then_some(())?;
        let scaled = |shift: u32| ((factor << shift).div_ceil(1 << count), shift);
        let is_same = |&(other, shift): &(u128, u32)| {
            (0..=u128::from(most)).all(|it| (it * other) >> shift == (it * factor) >> count)
        };
        let in_words = (16..32).rev().map(scaled).find(|it| it.0 < 1 << 16);
        let (half, (factor, shift)) = match in_words.filter(|it| most < 1 << 16 && is_same(it)) {
            Some(found) => (Type::I16, found),
            None if ty == Type::I64 => {
                (Type::I32, Some(scaled(count.max(32))).filter(|it| it.0 < 1 << 32)?)
            }
            None => return None,
        };
        let x = self.resize(Op::Trunc, x, half);
        let [factor, rest] =
            [factor as i64, (shift - half.bits()).into()].map(|it| self.int(half, it));
        let high = self.binary(Op::Umulh, x, factor);
        let quotient = self.binary(Op::Lshr, high, rest);
        Some(self.resize(Op::Zext, quotient, ty))
    }

    /// The upper half of a product, as in a division by a constant.
    fn high_product(&mut self, op: Op, product: Id, count: Id) -> Option<Id> {
        let ([x, y], ty) = (self.pair(Op::Mul, product)?, self[product].ty);
        let count = u32::try_from(self.as_int(count)?).ok().filter(|&it| it < ty.bits())?;
        let [first, second] = [x, y].map(|it| self[it].range);
        let fits = |half: &Type| {
            let bits = half.bits();
            2 * bits <= ty.bits()
                && (bits..2 * bits).contains(&count)
                && first.lane().max(second.lane()) <= bits
        };
        let half = [Type::I16, Type::I32].into_iter().find(fits)?;
        let is_signed = first.union(second).least < 0;
        let is_whole = Range::of(Op::Mul, ty.bits(), &[first, second])?.is_signed_in(ty.bits());
        let is_right = match op {
            Op::Ashr => is_whole && (!is_signed || first.is_signed_in(half.bits())),
            _ => !is_signed,
        };
        (is_right && (second.least >= 0 || second.is_signed_in(half.bits()))).then_some(())?;
        // A factor with its top bit set is read as less than it is.
        let lacks_x = is_signed && !second.is_signed_in(half.bits());
        (!lacks_x || self.as_int(y).is_some()).then_some(())?;
        let [x, y] = [x, y].map(|it| self.resize(Op::Trunc, it, half));
        let high = self.binary(if is_signed { Op::Smulh } else { Op::Umulh }, x, y);
        let high = if lacks_x { self.binary(Op::Add, high, x) } else { high };
        let rest = self.int(half, (count - half.bits()).into());
        let shifted = self.binary(if is_signed { Op::Ashr } else { Op::Lshr }, high, rest);
        Some(self.resize(if is_signed { Op::Sext } else { Op::Zext }, shifted, ty))
    }
}
