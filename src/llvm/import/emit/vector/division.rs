//! Dividing all lanes by one constant, which loops often do. No target divides vectors, so this
//! multiplies: Granlund and Montgomery, "Division by Invariant Integers using Multiplication".

use super::super::{Emitter, Operand};
use crate::Result;
use crate::ir::Op;

impl Emitter<'_> {
    /// `op` is a division or a remainder. `None` unless `y` has one number above 1 in all its lanes.
    pub(super) fn divide_by_constant(
        &mut self,
        op: Op,
        x: &Operand,
        y: &Operand,
    ) -> Result<Option<Operand>> {
        let lanes = self.lanes(y);
        let is_splat = lanes.iter().all(|lane| lane.parts == lanes[0].parts);
        let divisor = self.func.as_int(lanes[0].value()).filter(|&it| is_splat && it > 1);
        // Nor does any give the high half of a product of 64 bits.
        let Some(divisor) = divisor.filter(|_| x.lane_bits() <= 32) else { return Ok(None) };
        let quotient = match op {
            Op::Sdiv | Op::Srem => self.signed_quotient(x, divisor)?,
            _ => self.unsigned_quotient(x, divisor)?,
        };
        if matches!(op, Op::Sdiv | Op::Udiv) {
            return Ok(Some(quotient));
        }
        let multiple = self.binary(Op::Mul, &quotient, y)?;
        self.binary(Op::Sub, x, &multiple).map(Some)
    }

    fn unsigned_quotient(&mut self, x: &Operand, divisor: i64) -> Result<Operand> {
        let shift = i64::from((divisor - 1).ilog2());
        // The factor has one bit too many, which adds `x`. Halve first, so that the sum fits.
        let high = self.binary_int(Op::Umulh, x, reciprocal(divisor, x.lane_bits() + 1))?;
        let rest = self.binary(Op::Sub, x, &high)?;
        let half = self.binary_int(Op::Lshr, &rest, 1)?;
        let sum = self.binary(Op::Add, &half, &high)?;
        self.binary_int(Op::Lshr, &sum, shift)
    }

    /// Shifting rounds down, so a negative dividend needs a correction to round to zero.
    fn signed_quotient(&mut self, x: &Operand, divisor: i64) -> Result<Operand> {
        let shift = i64::from((divisor - 1).ilog2());
        let signs = self.binary_int(Op::Ashr, x, (x.lane_bits() - 1).into())?;
        if divisor.count_ones() == 1 {
            let bias = self.binary_int(Op::And, &signs, divisor - 1)?;
            let biased = self.binary(Op::Add, x, &bias)?;
            return self.binary_int(Op::Ashr, &biased, shift + 1);
        }
        // The factor has its top bit set, so it is read as less than it is. Adding `x` makes up for that.
        let high = self.binary_int(Op::Smulh, x, reciprocal(divisor, x.lane_bits()))?;
        let sum = self.binary(Op::Add, &high, x)?;
        let floor = self.binary_int(Op::Ashr, &sum, shift)?;
        self.binary(Op::Sub, &floor, &signs)
    }
}

/// The first `bits` significant bits of the reciprocal, plus one.
fn reciprocal(divisor: i64, bits: u32) -> i64 {
    ((1u128 << (bits + (divisor - 1).ilog2())) / divisor as u128 + 1) as i64
}
