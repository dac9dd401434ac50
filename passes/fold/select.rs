//! Selects and phis.

use irtool::prelude::*;

use super::Folder;

impl Folder<'_> {
    pub(super) fn select(&mut self, condition: Value, x: Value, y: Value) -> Option<Value> {
        if let Some(known) = self.func.as_int(condition) {
            return Some(if known != 0 { x } else { y });
        }
        if let Some(opposite) = self.negation(condition) {
            return Some(self.emit(|build| build.select(opposite, y, x)));
        }
        // Floats are left alone: two that compare equal may be zeros of different signs.
        match self.binary_def(condition) {
            _ if x == y => return Some(x),
            Some((Op::Icmp(cond), a, b)) if (a, b) == (x, y) || (a, b) == (y, x) => match cond {
                IntCond::Eq if self.func.ty(x).is_int() => return Some(y),
                IntCond::Ne if self.func.ty(x).is_int() => return Some(x),
                _ => {}
            },
            _ => {}
        }
        if self.func.ty(x).is_float() {
            return self.float_clamp(condition, x, y);
        }
        let ty = Some(self.func.ty(x)).filter(|ty| ty.is_int())?;
        let bits = |arm| self.func.as_constant(arm).map(Constant::bits);
        let (op, negate, other) = match (bits(x), bits(y)) {
            (Some(1), Some(0)) => return Some(self.resize(Op::Zext, condition, ty)),
            (Some(0), Some(1)) => {
                let opposite = self.not(condition);
                return Some(self.resize(Op::Zext, opposite, ty));
            }
            _ if ty != Type::I1 => return None,
            (Some(1), _) => (Op::Or, false, y),
            (Some(_), _) => (Op::And, true, y),
            (_, Some(0)) => (Op::And, false, x),
            (_, Some(_)) => (Op::Or, true, x),
            _ => return None,
        };
        let condition = if negate { self.not(condition) } else { condition };
        Some(self.binary(op, condition, other))
    }

    /// `a > high ? high : (a < low ? low : a)` may test the inner result in place of `a`. Then each select is
    /// a machine's minimum or maximum.
    fn float_clamp(&mut self, condition: Value, bound: Value, inner: Value) -> Option<Value> {
        let (Op::Fcmp(cond @ (FloatCond::Ogt | FloatCond::Olt)), a, tested) =
            self.binary_def(condition)?
        else {
            return None;
        };
        let (Op::Select, &[opposite, other, b]) = self.func.def_view(inner)? else { return None };
        let is_clamp = (tested, b) == (bound, a)
            && self.binary_def(opposite)? == (Op::Fcmp(cond.swapped()), a, other);
        let bounds = [self.func.as_constant(bound)?, self.func.as_constant(other)?];
        let are_in_order = Op::Fcmp(cond).eval(Type::I1, &bounds)?.ok()?.bits() != 0;
        let beyond =
            (is_clamp && are_in_order).then(|| self.binary(Op::Fcmp(cond), inner, bound))?;
        Some(self.emit(|build| build.select(beyond, bound, inner)))
    }

    /// A phi with one input beside itself.
    pub(super) fn phi(&mut self, phi: Inst) -> Option<Value> {
        let result = self.func.result(phi);
        let mut inputs = self.func.operands(phi).iter().copied().filter(|&input| input != result);
        let only = inputs.next().filter(|&first| inputs.all(|other| other == first))?;
        // In a cycle that has just been cut off, the input may depend on the phi.
        let is_earlier = match self.func.def(only) {
            Some(def) => self.flow.is_before(self.func.block_of(def), self.func.block_of(phi)),
            None => !self.func.is_register(only) || self.func.is_param(only),
        };
        is_earlier.then_some(only)
    }
}
