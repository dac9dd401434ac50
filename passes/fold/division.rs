//! Division by a constant, as shifts or as a multiplication by a scaled reciprocal: Granlund and
//! Montgomery, "Division by Invariant Integers using Multiplication".

use irtool::prelude::*;

use super::Folder;
use Op::*;

impl Folder<'_> {
    pub(super) fn division(&mut self, op: Op, x: Value, y: Value) -> Option<Value> {
        let is_signed = matches!(op, Sdiv | Srem);
        if is_signed && [y, x].iter().all(|&v| self.known_bits(v).is_non_negative()) {
            return Some(self.binary(if op == Sdiv { Udiv } else { Urem }, x, y));
        }
        let divisor = self.func.as_constant(y)?;
        if !self.func.effects(self.current).is_pure() {
            return None;
        }
        let quotient = match op {
            Urem if divisor.bits().is_power_of_two() => {
                return Some(self.binary(And, x, divisor.signed().wrapping_sub(1)));
            }
            Srem if divisor.bits().is_power_of_two() && self.is_only_tested_for_zero() => {
                return Some(self.binary(Urem, x, y));
            }
            Udiv | Urem => self.unsigned_quotient(x, divisor.bits()),
            _ if divisor.signed() > 0 => self.signed_quotient(x, divisor.bits()),
            _ => {
                let opposite = self.signed_quotient(x, divisor.signed().unsigned_abs());
                self.constant_minus(0, opposite)
            }
        };
        if matches!(op, Sdiv | Udiv) {
            return Some(quotient);
        }
        let multiple = self.binary(Mul, quotient, y);
        Some(self.binary(Sub, x, multiple))
    }

    fn is_only_tested_for_zero(&self) -> bool {
        self.func.users(self.func.result(self.current)).all(|user| {
            matches!(self.func.view(user), (Icmp(IntCond::Eq | IntCond::Ne), &[_, other])
                if self.func.as_int(other) == Some(0))
        })
    }

    fn unsigned_quotient(&mut self, x: Value, divisor: u64) -> Value {
        let ty = self.func.ty(x);
        let greatest = self.known_bits(x).greatest();
        if divisor.is_power_of_two() {
            return self.binary(Lshr, x, i64::from(divisor.ilog2()));
        }
        if divisor > greatest >> 1 {
            let fits = self.binary(Icmp(IntCond::Uge), x, divisor as i64);
            return self.resize(Zext, fits, ty);
        }
        let wide = self.resize(Zext, x, Type::I64);
        let (factor, shift) = reciprocal(divisor, greatest, 0);
        let quotient = if factor.saturating_mul(greatest.into()) >> 64 == 0 && shift < 64 {
            let product = self.binary(Mul, wide, factor as i64);
            self.binary(Lshr, product, shift)
        } else {
            let (factor, shift) = reciprocal(divisor, greatest, 64);
            let high = self.binary(Umulh, wide, factor as i64);
            if factor >> 64 == 0 {
                self.binary(Lshr, high, shift - 64)
            } else {
                // The factor has a 65th bit, which adds `x`. Halve first, so that the sum fits.
                let rest = self.binary(Sub, wide, high);
                let half = self.binary(Lshr, rest, 1);
                let sum = self.binary(Add, half, high);
                self.binary(Lshr, sum, shift - 65)
            }
        };
        self.resize(Zext, quotient, ty)
    }

    /// Shifting rounds down, so a negative dividend needs a correction to round to zero.
    fn signed_quotient(&mut self, x: Value, divisor: u64) -> Value {
        let ty = self.func.ty(x);
        let width = i64::from(ty.bits());
        if divisor == 1 {
            return x;
        }
        if divisor.is_power_of_two() {
            let shift = i64::from(divisor.ilog2());
            let sign = if shift == 1 { x } else { self.binary(Ashr, x, width - 1) };
            let bias = self.binary(Lshr, sign, width - shift);
            let biased = self.binary(Add, x, bias);
            return self.binary(Ashr, biased, shift);
        }
        let greatest = 1 << (width - 1);
        let floor = if ty == Type::I64 {
            let (factor, shift) = reciprocal(divisor, greatest, 64);
            let high = self.binary(Smulh, x, factor as i64);
            // A factor with its top bit set was read as 2^64 less.
            let high = if factor >> 63 == 0 { high } else { self.binary(Add, high, x) };
            self.binary(Ashr, high, shift - 64)
        } else {
            let (factor, shift) = reciprocal(divisor, greatest, 0);
            let wide = self.cast(Sext, x, Type::I64);
            let product = self.binary(Mul, wide, factor as i64);
            let floor = self.binary(Ashr, product, shift);
            self.cast(Trunc, floor, ty)
        };
        let is_negative = self.binary(Lshr, x, width - 1);
        self.binary(Add, floor, is_negative)
    }
}

/// The least shift from `least` up, with its factor, such that `x * factor >> shift` is `x / divisor`
/// for each `x` up to `greatest`. That holds if rounding the factor up never adds a whole `1 / divisor`.
fn reciprocal(divisor: u64, greatest: u64, least: i64) -> (u128, i64) {
    let (divisor, greatest) = (u128::from(divisor), u128::from(greatest));
    let candidate = |shift: i64| ((1u128 << shift).div_ceil(divisor), shift);
    let is_exact =
        |&(factor, shift): &(u128, i64)| (factor * divisor - (1 << shift)) * greatest < 1 << shift;
    (least..128).map(candidate).find(is_exact).expect("the divisor is below 2^63")
}
