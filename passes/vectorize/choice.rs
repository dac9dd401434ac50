//! Selects, and the single instructions that some of them are.

use irtool::prelude::*;

use super::graph::{Graph, Id};
use super::range::Range;

/// A comparison that holds if `low` is less than `high`, or also if they are equal.
#[derive(Clone, Copy)]
struct Order {
    low: Id,
    high: Id,
    is_strict: bool,
    is_signed: bool,
}

impl Graph {
    pub fn select(&mut self, condition: Id, x: Id, y: Id) -> Id {
        if x == y {
            return x;
        }
        let order = self.order(condition).filter(|_| self[x].ty.is_int());
        let special = order.and_then(|order| {
            let extreme = self.variants(order).into_iter().find_map(|it| self.extreme(it, x, y));
            extreme.or_else(|| self.distance(order, x, y))
        });
        special.unwrap_or_else(|| self.op(Op::Select, self[x].ty, &[condition, x, y]))
    }

    fn order(&self, condition: Id) -> Option<Order> {
        use IntCond::*;
        let (Op::Icmp(cond), &[x, y]) = self.view(condition)? else { return None };
        let [low, high] = match cond {
            Slt | Sle | Ult | Ule => [x, y],
            Sgt | Sge | Ugt | Uge => [y, x],
            _ => return None,
        };
        let is_strict = matches!(cond, Slt | Sgt | Ult | Ugt);
        Some(Order { low, high, is_strict, is_signed: cond.is_signed() })
    }

    /// `x < 256` is also `x <= 255`.
    fn variants(&mut self, order: Order) -> Vec<Order> {
        let ty = self[order.low].ty;
        let last = if order.is_signed { (ty.mask() >> 1) as i64 } else { -1 };
        let other = match (self.as_int(order.low), self.as_int(order.high)) {
            _ if !order.is_strict => None,
            (Some(low), _) if low != last => {
                Some(Order { low: self.int(ty, low.wrapping_add(1)), ..order })
            }
            (_, Some(high)) if high != !last => {
                Some(Order { high: self.int(ty, high.wrapping_sub(1)), ..order })
            }
            _ => None,
        };
        [order].into_iter().chain(other).collect()
    }

    /// A choice between the two that are compared, which may have been cast alike.
    fn extreme(&mut self, order: Order, x: Id, y: Id) -> Option<Id> {
        let [least, most] =
            if order.is_signed { [Op::Smin, Op::Smax] } else { [Op::Umin, Op::Umax] };
        let ty = self[x].ty;
        for (op, opposite, [of_low, of_high]) in [(least, most, [x, y]), (most, least, [y, x])] {
            let low = self.bounded(order.low, of_low, order.high, opposite);
            let high = self.bounded(order.high, of_high, order.low, opposite);
            for extend in [Op::Sext, Op::Zext] {
                if self.resize(extend, low, ty) == of_low
                    && self.resize(extend, high, ty) == of_high
                {
                    let extreme = self.binary(op, low, high);
                    let extreme = self.saturated(extreme).unwrap_or(extreme);
                    return Some(self.resize(extend, extreme, ty));
                }
            }
        }
        None
    }

    /// `compared`, or the `arm` if that is the other half of a clamp: `x < 0 ? 0 : min(x, 255)`.
    fn bounded(&self, compared: Id, arm: Id, limit: Id, op: Op) -> Id {
        let inner = match self.view(arm) {
            Some((Op::Trunc | Op::Sext | Op::Zext, &[inner])) => inner,
            _ => arm,
        };
        let is_beyond = |bound| match (op, self.as_int(bound), self.as_int(limit)) {
            (Op::Smin, Some(bound), Some(limit)) => bound >= limit,
            (Op::Smax, Some(bound), Some(limit)) => bound <= limit,
            _ => false,
        };
        let is_half =
            self.pair(op, inner).is_some_and(|[x, bound]| x == compared && is_beyond(bound));
        if is_half { inner } else { compared }
    }

    /// `a < b ? b - a : a - b`, and the absolute value.
    fn distance(&mut self, order: Order, x: Id, y: Id) -> Option<Id> {
        let ty = self[x].ty;
        if let Some(number) = self.absolute(order, x, y) {
            let cannot_wrap = |&[a, b]: &[Id; 2]| {
                Range::of(Op::Sub, ty.bits(), &[self[a].range, self[b].range])
                    == Some(self[number].range)
            };
            let operands = self.pair(Op::Sub, number).filter(cannot_wrap);
            let [a, b] = operands.unwrap_or([number, self.int(ty, 0)]);
            return Some(self.spread(a, b, true));
        }
        (self[order.low].ty.bits() <= ty.bits()).then_some(())?;
        let extend = if order.is_signed { Op::Sext } else { Op::Zext };
        let [low, high] = [order.low, order.high].map(|it| self.resize(extend, it, ty));
        let is_distance =
            [x, y].map(|it| self.pair(Op::Sub, it)) == [Some([high, low]), Some([low, high])];
        let is_signed = order.is_signed || self[order.low].ty != ty;
        is_distance.then(|| self.spread(low, high, is_signed))
    }

    /// The `n` of `n < 0 ? -n : n`, however it is written.
    fn absolute(&self, order: Order, x: Id, y: Id) -> Option<Id> {
        let (number, kept, negated) = match (self.as_int(order.low), self.as_int(order.high)) {
            (_, Some(0)) => (order.low, y, x),
            (Some(0), _) => (order.high, x, y),
            (Some(-1), _) if order.is_strict => (order.high, x, y),
            _ => return None,
        };
        let [zero, subtracted] = self.pair(Op::Sub, negated)?;
        // Where the number is kept it is not negative, so either extension gives it.
        let is_kept =
            subtracted == kept || self.view(kept) == Some((Op::Zext, &[self.uncast(number)][..]));
        let is_absolute = self.as_int(zero) == Some(0)
            && is_kept
            && self.uncast(subtracted) == self.uncast(number);
        (is_absolute && order.is_signed).then_some(subtracted)
    }

    /// The greater less the lesser, which needs no wider lanes than they do.
    fn spread(&mut self, a: Id, b: Id, is_signed: bool) -> Id {
        let ops = if is_signed { [Op::Smax, Op::Smin] } else { [Op::Umax, Op::Umin] };
        let [most, least] = ops.map(|op| self.binary(op, a, b));
        let spread = self.binary(Op::Sub, most, least);
        let widest = self[most].range.most - self[least].range.least;
        if is_signed && widest <= Range::signed(self[a].ty.bits()).most {
            self.nodes[spread].range = Range { least: 0, most: widest };
        }
        spread
    }
}
