//! Conversions between types.

use irtool::prelude::*;

use super::Folder;

impl Folder<'_> {
    pub(super) fn conversion(&mut self, op: Op, x: Value, to: Type) -> Option<Value> {
        use Op::*;
        let inner = self.unary_def(x).map(|(inner, a)| (inner, a, self.func.ty(a)));
        Some(match (op, inner) {
            (Zext | Sext, Some((Zext, a, _))) => self.cast(Zext, a, to),
            (Sext, Some((Sext, a, _))) | (Trunc, Some((Trunc | Ptrtoint, a, _))) => {
                self.cast(inner?.0, a, to)
            }
            (Trunc, Some((extend @ (Zext | Sext), a, _))) => self.resize(extend, a, to),
            (Zext, Some((Trunc, a, from))) if from == to => {
                self.binary(And, a, self.func.ty(x).mask() as i64)
            }
            // The truncation lost nothing.
            (Zext, Some((Trunc, a, _)))
                if self.known_bits(a).greatest() <= self.func.ty(x).mask() =>
            {
                self.resize(Zext, a, to)
            }
            (Sext, _) if self.known_bits(x).is_non_negative() => self.cast(Zext, x, to),
            (Bitcast, Some((Bitcast, a, _))) | (Fptrunc, Some((Fpext, a, _))) => a,
            (Inttoptr, Some((Ptrtoint, a, _))) if self.func.ty(x) == Type::I64 => a,
            (Ptrtoint, Some((Inttoptr, a, _))) => self.resize(Zext, a, to),
            // Machines convert signed numbers more quickly.
            (Uitofp, _) if self.known_bits(x).is_non_negative() => self.cast(Sitofp, x, to),
            (Trunc, _) => self.narrow(x, to)?,
            _ => return None,
        })
    }

    /// Computes `x` in the narrower type `to`, if that removes the extensions of its operands. The low
    /// bits of these operations depend on the low bits of their operands alone.
    fn narrow(&mut self, x: Value, to: Type) -> Option<Value> {
        use Op::*;
        let (op @ (Add | Sub | Mul | And | Or | Xor), a, b) = self.binary_def(x)? else {
            return None;
        };
        if op == And && self.func.as_constant(b).is_some_and(|mask| !mask.bits() & to.mask() == 0) {
            return Some(self.cast(Trunc, a, to));
        }
        let is_free = |operand| {
            self.func.as_int(operand).is_some()
                || self.extension(operand).is_some_and(|(_, narrow)| self.func.ty(narrow) == to)
        };
        (self.is_used_once(x) && is_free(a) && is_free(b)).then(|| {
            let [a, b] = [a, b].map(|operand| self.cast(Trunc, operand, to));
            self.binary(op, a, b)
        })
    }
}
