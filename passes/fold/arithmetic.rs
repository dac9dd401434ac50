//! Sums, differences and products, of integers and of floats.

use irtool::prelude::*;

use super::Folder;

impl Folder<'_> {
    pub(super) fn add(&mut self, x: Value, y: Value) -> Option<Value> {
        if let Some(c) = self.func.as_int(y) {
            return self.add_constant(x, c);
        }
        [(x, y), (y, x)].into_iter().find_map(|(x, y)| match self.binary_def(y)? {
            // x + (a - x)
            (Op::Sub, a, b) if b == x => Some(a),
            // x + (0 - b)
            (Op::Sub, a, b) if self.func.as_int(a) == Some(0) => Some(self.binary(Op::Sub, x, b)),
            _ => None,
        })
    }

    fn add_constant(&mut self, x: Value, c: i64) -> Option<Value> {
        if c == 0 {
            return Some(x);
        }
        let (op, a, b) = self.binary_def(x)?;
        match (op, self.func.as_int(a), self.func.as_int(b)) {
            (Op::Add, _, Some(d)) => Some(self.binary(Op::Add, a, c.wrapping_add(d))),
            (Op::Sub, Some(d), _) => Some(self.constant_minus(c.wrapping_add(d), b)),
            // !a is -1 - a.
            (Op::Xor, _, Some(-1)) => Some(self.constant_minus(c.wrapping_sub(1), a)),
            _ => None,
        }
    }

    pub(super) fn sub(&mut self, x: Value, y: Value) -> Option<Value> {
        if x == y {
            return Some(self.int_like(x, 0));
        }
        if let Some(c) = self.func.as_int(y) {
            return Some(self.binary(Op::Add, x, c.wrapping_neg()));
        }
        let int = |value| self.func.as_int(value);
        Some(match (self.binary_def(x), self.binary_def(y)) {
            (Some((Op::Add, a, b) | (Op::Add, b, a)), _) if b == y => a,
            (_, Some((Op::Add, a, b) | (Op::Add, b, a))) if b == x => self.constant_minus(0, a),
            (_, Some((Op::Sub, a, b))) if a == x => b,
            (_, Some((Op::Sub, a, b))) if int(a) == Some(0) => self.binary(Op::Add, x, b),
            (_, Some((Op::Add, a, b))) if int(x).and(int(b)).is_some() => {
                self.constant_minus(int(x)?.wrapping_sub(int(b)?), a)
            }
            (Some((Op::Add, a, b)), Some((Op::Add, c, d))) if a == c => self.binary(Op::Sub, b, d),
            _ => self.pointer_distance(x, y)?,
        })
    }

    pub(super) fn constant_minus(&mut self, c: i64, x: Value) -> Value {
        let c = self.int_like(x, c);
        self.binary(Op::Sub, c, x)
    }

    pub(super) fn mul(&mut self, x: Value, y: Value) -> Option<Value> {
        let factor = self.func.as_constant(y)?;
        let c = factor.signed();
        Some(match (c, self.constant_def(x)) {
            (0, _) => y,
            (-1, _) => self.constant_minus(0, x),
            _ if factor.bits().is_power_of_two() => {
                self.binary(Op::Shl, x, i64::from(factor.bits().ilog2()))
            }
            (_, Some((Op::Mul, a, d))) => self.binary(Op::Mul, a, c.wrapping_mul(d)),
            _ => self.distribute(Op::Mul, x, c)?,
        })
    }

    /// `(a + d) * c` is `a * c + d * c`, and likewise for a shift. In an index, this frees a constant
    /// offset.
    pub(super) fn distribute(&mut self, op: Op, x: Value, c: i64) -> Option<Value> {
        let (Op::Add, a, d) = self.constant_def(x)? else { return None };
        let mut users = self.func.users(self.func.result(self.current));
        if !self.is_used_once(x) || self.func.op(users.next()?) != Op::Ptradd {
            return None;
        }
        drop(users);
        let scaled = self.binary(op, a, c);
        let offset = if op == Op::Shl { d << c } else { d.wrapping_mul(c) };
        Some(self.binary(Op::Add, scaled, offset))
    }

    /// Few identities hold for floats: `x + 0.0` is not `x` at `-0.0`, nor `x * 0.0` zero at infinity.
    pub(super) fn float(&mut self, op: Op, x: Value, y: Value) -> Option<Value> {
        if let (Op::Fadd | Op::Fsub, Some((Op::Fneg, a))) = (op, self.unary_def(y)) {
            return Some(self.binary(if op == Op::Fadd { Op::Fsub } else { Op::Fadd }, x, a));
        }
        // Clang spells `y - a * b` as `-a * b + y`.
        if let (Op::Fadd, Some((Op::Fmul, negated, b))) = (op, self.binary_def(x))
            && let Some((Op::Fneg, a)) = self.unary_def(negated).filter(|_| self.is_used_once(x))
        {
            let product = self.binary(Op::Fmul, a, b);
            return Some(self.binary(Op::Fsub, y, product));
        }
        let constant = self.func.as_constant(y)?;
        let c = constant.float();
        match op {
            Op::Fadd if c == 0.0 && c.is_sign_negative() => Some(x),
            Op::Fsub if c == 0.0 && c.is_sign_positive() => Some(x),
            Op::Fmul | Op::Fdiv if c == 1.0 => Some(x),
            Op::Fmul if c == 2.0 => Some(self.binary(Op::Fadd, x, x)),
            // The reciprocal of a power of two is exact, in this range for both widths.
            Op::Fdiv if c.to_bits() << 12 == 0 && (1e-30..1e30).contains(&c.abs()) => {
                let one = Constant::int(constant.ty(), 1);
                let reciprocal = Op::Fdiv.eval(constant.ty(), &[one, constant])?.ok()?;
                Some(self.binary(Op::Fmul, x, reciprocal))
            }
            _ => None,
        }
    }

    pub(super) fn unary(&mut self, op: Op, x: Value) -> Option<Value> {
        match (op, self.unary_def(x)?) {
            (Op::Fneg, (Op::Fneg, a)) | (Op::Bswap, (Op::Bswap, a)) => Some(a),
            (Op::Fabs, (Op::Fneg | Op::Fabs, a)) => Some(self.emit(|build| build.unary(op, a))),
            _ => None,
        }
    }
}
