//! Bitwise operations, shifts and rotations.

use irtool::prelude::*;

use super::Folder;

impl Folder<'_> {
    pub(super) fn bitwise(&mut self, op: Op, x: Value, y: Value) -> Option<Value> {
        if x == y {
            return Some(if op == Op::Xor { self.int_like(x, 0) } else { x });
        }
        if let Some(c) = self.func.as_constant(y) {
            return self.with_mask(op, x, c);
        }
        let either_way = [(x, y), (y, x)]
            .into_iter()
            .find_map(|(x, y)| self.absorption(op, x, y).or_else(|| self.rotation(op, x, y)));
        either_way.or_else(|| self.of_extensions(op, x, y)).or_else(|| self.range_test(op, x, y))
    }

    fn with_mask(&mut self, op: Op, x: Value, mask: Constant) -> Option<Value> {
        let (ty, bits, c) = (mask.ty(), mask.bits(), mask.signed());
        let known = self.known_bits(x);
        Some(match (op, self.constant_def(x)) {
            (Op::Xor, _) if c == 0 => x,
            (Op::And, _) if bits | known.zeros == ty.mask() => x,
            (Op::Or, _) if bits & !known.ones == 0 => x,
            (Op::And, _) if bits & known.unknown() == 0 => self.int_like(x, c & known.ones as i64),
            (Op::Or, _) if !bits & known.unknown() == 0 => self.int_like(x, c | known.ones as i64),
            (Op::And, Some((Op::And, a, d))) => self.binary(op, a, c & d),
            (Op::Or, Some((Op::Or, a, d))) => self.binary(op, a, c | d),
            (Op::Xor, Some((Op::Xor, a, d))) => self.binary(op, a, c ^ d),
            (Op::And, Some((Op::Or | Op::Xor, a, d))) if c & d == 0 => self.binary(op, a, c),
            (Op::Xor, _) if ty == Type::I1 => self.negated_comparison(x)?,
            // The mask hides how the value was extended.
            (Op::And, _) => match self.extension(x)? {
                (Op::Sext, a) if bits <= self.func.ty(a).mask() && self.is_used_once(x) => {
                    let wide = self.cast(Op::Zext, a, ty);
                    self.binary(op, wide, c)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// `x & (x | a)`, `x ^ (x ^ a)` and the like.
    fn absorption(&mut self, op: Op, x: Value, y: Value) -> Option<Value> {
        let (inner, other) = match self.binary_def(y)? {
            (inner, a, b) | (inner, b, a) if a == x => (inner, b),
            _ => return None,
        };
        match (op, inner) {
            (Op::And, Op::Or) | (Op::Or, Op::And) => Some(x),
            (Op::And, Op::And) | (Op::Or, Op::Or) => Some(y),
            (Op::Xor, Op::Xor) => Some(other),
            _ => None,
        }
    }

    /// `(a << n) | (a >> (width - n))`. At `n` = 0 both halves are `a`, so only `or` may join them then.
    fn rotation(&mut self, op: Op, x: Value, y: Value) -> Option<Value> {
        let ((Op::Shl, a, left), (Op::Lshr, b, right)) = (self.binary_def(x)?, self.binary_def(y)?)
        else {
            return None;
        };
        let width = i64::from(self.func.ty(a).bits());
        let is_rest_of = |rest: Value, count: Value| {
            matches!(self.binary_def(rest), Some((Op::Sub, whole, n))
                if n == count && self.func.as_int(whole).is_some_and(|whole| whole % width == 0))
        };
        let (turn, count) = match (op, self.func.as_int(left).zip(self.func.as_int(right))) {
            _ if a != b => return None,
            (Op::Or | Op::Xor, Some((l, r))) if (1..width).contains(&l) && r == width - l => {
                (Op::Rotl, left)
            }
            (Op::Or, None) if is_rest_of(right, left) => (Op::Rotl, left),
            (Op::Or, None) if is_rest_of(left, right) => (Op::Rotr, right),
            _ => return None,
        };
        Some(self.binary(turn, a, count))
    }

    /// Operates before extending, when both operands were extended alike.
    fn of_extensions(&mut self, op: Op, x: Value, y: Value) -> Option<Value> {
        let ((extend, a), (other, b)) = (self.extension(x)?, self.extension(y)?);
        let alike = extend == other && self.func.ty(a) == self.func.ty(b);
        (alike && self.is_used_once(x) && self.is_used_once(y)).then(|| {
            let narrow = self.binary(op, a, b);
            self.cast(extend, narrow, self.func.ty(x))
        })
    }

    pub(super) fn shift(&mut self, op: Op, x: Value, count: Value) -> Option<Value> {
        let ty = self.func.ty(x);
        let width = i64::from(ty.bits());
        if self.func.as_int(x) == Some(0) {
            return Some(x);
        }
        if op == Op::Ashr && self.known_bits(x).is_non_negative() {
            return Some(self.binary(Op::Lshr, x, count));
        }
        match self.func.as_int(count) {
            Some(0) => Some(x),
            Some(n) if (0..width).contains(&n) => self.shift_by(op, x, n),
            Some(n) => Some(self.binary(op, x, n & (width - 1))),
            // The shift masks its count by itself.
            None => match self.constant_def(count)? {
                (Op::And, n, mask) if !mask & (width - 1) == 0 => Some(self.binary(op, x, n)),
                _ => None,
            },
        }
    }

    fn shift_by(&mut self, op: Op, x: Value, n: i64) -> Option<Value> {
        use Op::*;
        let ty = self.func.ty(x);
        let width = i64::from(ty.bits());
        let inner = self.constant_def(x);
        Some(match (op, inner.filter(|&(_, _, m)| (0..width).contains(&m))) {
            (Rotr, _) => self.binary(Rotl, x, width - n),
            (Rotl, Some((Rotl, a, m))) => self.binary(Rotl, a, m + n),
            (Ashr, Some((Ashr, a, m))) => self.binary(Ashr, a, (m + n).min(width - 1)),
            (Shl, Some((Shl, a, m))) | (Lshr, Some((Lshr, a, m))) => match m + n < width {
                true => self.binary(op, a, m + n),
                false => self.int_like(x, 0),
            },
            (Lshr, Some((Shl, a, m))) if m == n => self.binary(And, a, (ty.mask() >> n) as i64),
            (Shl, Some((Lshr | Ashr, a, m))) if m == n => self.binary(And, a, -1 << n),
            (Ashr, Some((Shl, a, m))) if m == n && width - n > 1 => {
                let low = self.cast(Trunc, a, Type::int((width - n) as u32)?);
                self.cast(Sext, low, ty)
            }
            (Lshr, _) if self.known_bits(x).greatest() >> n == 0 => self.int_like(x, 0),
            (Shl, _) => match inner {
                Some((Mul, a, c)) if self.is_used_once(x) => self.binary(Mul, a, c << n),
                _ => self.distribute(Shl, x, n)?,
            },
            _ => return None,
        })
    }
}
