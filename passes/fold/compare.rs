//! Comparisons.

use irtool::prelude::*;

use super::Folder;
use IntCond::*;

impl Folder<'_> {
    pub(super) fn icmp(&mut self, cond: IntCond, x: Value, y: Value) -> Option<Value> {
        if x == y {
            let any = Constant::zero(self.func.ty(x));
            return Some(self.func.constant(cond.holds(any, any)));
        }
        if self.func.ty(x) == Type::Ptr {
            return self.compare_pointers(cond, x, y);
        }
        if let Some(c) = self.func.as_constant(y) {
            return self.compare_with_constant(cond, x, c);
        }
        let ((extend, a), (other, b)) = (self.extension(x)?, self.extension(y)?);
        let alike = extend == other && self.func.ty(a) == self.func.ty(b);
        alike.then(|| self.binary(Op::Icmp(before_extension(cond, extend)), a, b))
    }

    fn compare_with_constant(&mut self, cond: IntCond, x: Value, c: Constant) -> Option<Value> {
        if let Some(outcome) = self.outcome(cond, x, c) {
            return Some(self.func.constant(outcome));
        }
        // From here on the outcome is open, so `c` is not at the end of the range where it could wrap.
        let n = c.signed();
        let (cond, x, n) = match (cond, n) {
            (Eq | Ne, _) if c.ty() == Type::I1 => {
                return Some(if (cond == Eq) == (n != 0) { x } else { self.not(x) });
            }
            (Sle, _) => (Slt, x, n.wrapping_add(1)),
            (Ule, _) => (Ult, x, n.wrapping_add(1)),
            (Sge, _) => (Sgt, x, n.wrapping_sub(1)),
            (Uge, _) => (Ugt, x, n.wrapping_sub(1)),
            (Ult, _) if c.bits() == 1 => (Eq, x, 0),
            (Ugt, 0) => (Ne, x, 0),
            _ => return self.compare_operands_of(cond, x, c),
        };
        Some(self.binary(Op::Icmp(cond), x, n))
    }

    /// The result of the comparison, if the known bits of `x` settle it.
    fn outcome(&self, cond: IntCond, x: Value, c: Constant) -> Option<bool> {
        let known = self.known_bits(x);
        if matches!(cond, Eq | Ne) {
            let differs = c.bits() & known.zeros != 0 || !c.bits() & known.ones != 0;
            return differs.then_some(cond == Ne);
        }
        let [low, high] = known.bounds(cond.is_signed()).map(|bound| cond.holds(bound, c));
        (low == high).then_some(low)
    }

    /// Undoes on the constant what was done to `x`.
    fn compare_operands_of(&mut self, cond: IntCond, x: Value, c: Constant) -> Option<Value> {
        let (compare, n) = (Op::Icmp(cond), c.signed());
        if let Some((extend, a)) = self.extension(x) {
            let narrow = Constant::from_bits(self.func.ty(a), c.bits());
            let fits = extend.eval(c.ty(), &[narrow]) == Some(Ok(c));
            return fits.then(|| self.binary(Op::Icmp(before_extension(cond, extend)), a, narrow));
        }
        if let (Op::Select, &[condition, a, b]) = self.func.def_view(x)? {
            let [a, b] = [a, b].map(|arm| Some(cond.holds(self.func.as_constant(arm)?, c)));
            let [a, b] = [a?, b?].map(|outcome| self.func.constant(outcome));
            return Some(self.emit(|build| build.select(condition, a, b)));
        }
        if !matches!(cond, Eq | Ne) || !self.is_used_once(x) {
            return None;
        }
        let (op, a, b) = self.binary_def(x)?;
        match (op, self.func.as_constant(b)) {
            (Op::Add, Some(d)) => Some(self.binary(compare, a, n.wrapping_sub(d.signed()))),
            (Op::Xor, Some(d)) => Some(self.binary(compare, a, n ^ d.signed())),
            (Op::Sub | Op::Xor, None) if n == 0 => Some(self.binary(compare, a, b)),
            (Op::And, Some(bit)) if bit == c && bit.bits().is_power_of_two() => {
                Some(self.binary(Op::Icmp(cond.negated()), x, 0))
            }
            _ => None,
        }
    }

    /// A slot is never at null, and nor is a symbol unless it is weak.
    fn compare_pointers(&mut self, cond: IntCond, x: Value, y: Value) -> Option<Value> {
        let is_real = match self.func.as_symbol(x) {
            Some(symbol) => self.symbols[symbol].linkage() != Linkage::Weak,
            None => matches!(self.func.def_view(x), Some((Op::Alloca(..), _))),
        };
        let tests_null = matches!(cond, Eq | Ne) && self.func.as_int(y) == Some(0);
        (is_real && tests_null).then(|| self.func.constant(cond == Ne))
    }

    pub(super) fn not(&mut self, x: Value) -> Value {
        self.binary(Op::Xor, x, -1)
    }

    /// What `x` is the negation of.
    pub(super) fn negation(&self, x: Value) -> Option<Value> {
        self.constant_def(x).and_then(|(op, a, c)| (op == Op::Xor && c == -1).then_some(a))
    }

    pub(super) fn negated_comparison(&mut self, x: Value) -> Option<Value> {
        match self.binary_def(x).filter(|_| self.is_used_once(x))? {
            (Op::Icmp(cond), a, b) => Some(self.binary(Op::Icmp(cond.negated()), a, b)),
            (Op::Fcmp(cond), a, b) => Some(self.binary(Op::Fcmp(cond.negated()), a, b)),
            _ => None,
        }
    }

    /// `a > low && a < high` is one unsigned comparison, and so is its negation.
    pub(super) fn range_test(&mut self, op: Op, x: Value, y: Value) -> Option<Value> {
        let (Op::Icmp(first), a, c) = self.constant_def(x)? else { return None };
        let (Op::Icmp(second), b, d) = self.constant_def(y)? else { return None };
        let ty = self.func.ty(a);
        let (above, below) = match (first, second) {
            _ if a != b || !ty.is_int() || !self.is_used_once(x) || !self.is_used_once(y) => {
                return None;
            }
            (Sgt, Slt) | (Ugt, Ult) => (c, d),
            (Slt, Sgt) | (Ult, Ugt) => (d, c),
            _ => return None,
        };
        let less = if first.is_signed() { Slt } else { Ult };
        let is_less = |p, q| less.holds(Constant::int(ty, p), Constant::int(ty, q));
        let (cond, first_inside, last_inside) = match op {
            Op::And if is_less(above, below) => (Ult, above.wrapping_add(1), below),
            Op::Or if !is_less(above, below) => (Ugt, below, above),
            _ => return None,
        };
        let distance = self.binary(Op::Add, a, first_inside.wrapping_neg());
        Some(self.binary(Op::Icmp(cond), distance, last_inside.wrapping_sub(first_inside)))
    }
}

/// The condition on narrow values that gives what `cond` gives on the extended ones.
fn before_extension(cond: IntCond, extend: Op) -> IntCond {
    match (extend, cond) {
        (Op::Zext, Slt) => Ult,
        (Op::Zext, Sle) => Ule,
        (Op::Zext, Sgt) => Ugt,
        (Op::Zext, Sge) => Uge,
        _ => cond,
    }
}
