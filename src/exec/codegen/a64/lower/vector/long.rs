//! Instructions that also change the width of lanes, or round, and so cover what made their operands.

use regalloc2::VReg;

use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::simd::{Binary, Half, Narrow, RightShift, Simd, Unary};
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known::{self, Count};
use crate::ir::{Constant, Op, Value};

impl Lower<'_> {
    /// The vector of which the integers `value` extend one half.
    pub(super) fn widened(&self, value: Value) -> Option<(Half, Value)> {
        let (Op::Widen(how), &[narrow]) = self.func.def_view(value)? else { return None };
        Some((Half { signed: how.cast() == Op::Sext, is_high: how.is_high() }, narrow))
    }

    /// `x + y` or `x - y`, if `y` is widened.
    pub(super) fn add_widened(&mut self, subtracts: bool, x: Value, y: Value) -> Option<VReg> {
        let (half, y) = self.widened(y)?;
        let (op, x) = match self.widened(x).filter(|it| it.0 == half) {
            Some((_, x)) => (Binary::AddLong { half, subtracts }, x),
            None => (Binary::AddWide { half, subtracts }, x),
        };
        let operands = [x, y].map(|value| self.reg(value));
        Some(self.simd_binary(op, self.lane_size(y), operands))
    }

    /// `x << count`, if `x` is widened and loses no bit.
    pub(super) fn shift_widened(&mut self, x: Value, count: u32) -> Option<VReg> {
        let (half, narrow) = self.widened(x)?;
        let op = Unary::Extend { half, count: count as u8 };
        (count < self.lane_size(narrow).bits()).then(|| self.on_lanes(op, narrow))
    }

    /// `x - y`, if that is a right shift to the nearest integer.
    pub(super) fn rounding_shift(&mut self, x: Value, y: Value) -> Option<VReg> {
        let (source, shift) = self.rounding_shift_of(x, y)?;
        let lane = self.lane_size(source);
        let rn = self.reg(source);
        Some(self.simd(|rd| Simd::ShiftRight { shift, lane, rd, rn }))
    }

    /// Half of `twice`, rounded up, is `twice - (twice >> 1)`.
    fn rounding_shift_of(&self, twice: Value, half: Value) -> Option<(Value, RightShift)> {
        let (_, last) = self.plain_shift_of(half).filter(|it| it.0 == twice && it.1.count == 1)?;
        let first = self.plain_shift_of(twice).filter(|it| it.1.signed == last.signed);
        let (source, count) = first.map_or((twice, 1), |(source, it)| (source, it.count + 1));
        Some((source, RightShift { count, rounds: true, ..last }))
    }

    fn plain_shift_of(&self, value: Value) -> Option<(Value, RightShift)> {
        let (op @ (Op::Lshr | Op::Ashr), &[x, count]) = self.func.def_view(value)? else {
            return None;
        };
        let Count::Constant(count @ 1..) = Count::of(self.func, count) else { return None };
        Some((x, RightShift { signed: op == Op::Ashr, count: count as u8, rounds: false }))
    }

    /// What `op` can narrow in place of `value`, and the shift that it must then do too.
    pub(super) fn narrowed_shift(&self, op: Narrow, value: Value) -> Option<(Value, RightShift)> {
        let (source, shift) = match self.func.def_view(value)? {
            (Op::Sub, &[x, y]) => self.rounding_shift_of(x, y)?,
            _ => self.plain_shift_of(value)?,
        };
        let is_short = u32::from(shift.count) <= self.lane_size(value).bits() / 2;
        (is_short && (shift.signed || op == Narrow::Xtn)).then_some((source, shift))
    }

    /// The narrow operands of a long product that is `x * y`, if `x` is widened.
    pub(super) fn widened_factors(&mut self, x: Value, y: Value) -> Option<(Half, [VReg; 2])> {
        let func = self.func;
        let (half, x) = self.widened(x)?;
        let lane = self.lane_size(x);
        let y = match (self.widened(y), func.as_constant(y).and_then(Constant::as_splat)) {
            (Some((other, y)), _) if other == half => self.reg(y),
            (_, Some(factor)) if known::fits(func, y, lane.bits(), half.signed) => {
                self.vector_constant(known::splat(lane, factor.bits()))
            }
            _ => return None,
        };
        Some((half, [self.reg(x), y]))
    }
}
