//! Rounding floats to integers, for scalars and vectors alike.

use regalloc2::VReg;

use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::Rounding;
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known;
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::{Immediate, Opcode, Sse};
use crate::ir::{Constant, FloatCond, Type};

impl Lower<'_> {
    pub(super) fn round(&mut self, rounding: Rounding, ty: Type, x: VReg) -> VReg {
        /// Keeps the instruction from raising the flag "inexact".
        const QUIET: i32 = 8;
        if !self.target.sse4 {
            return self.round_by_adding(rounding, ty, x);
        }
        let mode = match rounding {
            Rounding::Down => 1,
            Rounding::Up => 2,
            Rounding::TowardsZero => 3,
            Rounding::Current => 4,
        };
        self.sse_unary(Opcode::round(ty), ty, x, Immediate::byte(QUIET | mode))
    }

    /// The sequence of [`transform::floats`](crate::transform::floats), with masks for its choices.
    fn round_by_adding(&mut self, rounding: Rounding, ty: Type, x: VReg) -> VReg {
        let lane = Size::of_lane(ty);
        let number_bits = |value| known::splat(lane, Constant::int(ty.lane(), value).bits());
        let limit =
            self.vector_constant(number_bits(if lane.is_wide() { 1 << 52 } else { 1 << 23 }));
        let sign = self.with_constant(Opcode::ANDPS, x, known::signs(lane));
        let size = self.sse(Opcode::XORPS, x, sign);
        let (number, shift) = match rounding {
            Rounding::TowardsZero => (size, limit),
            Rounding::Down | Rounding::Up | Rounding::Current => {
                (x, self.sse(Opcode::ORPS, limit, sign))
            }
        };
        let shifted = self.sse(Opcode::float(Sse::Add, ty), number, shift);
        let near = self.sse(Opcode::float(Sse::Sub, ty), shifted, shift);
        let mut step_back = |overshoots, step| {
            let is_past = self.float_mask(ty, overshoots, near, number);
            let step = self.with_constant(Opcode::ANDPS, is_past, number_bits(step));
            self.sse(Opcode::float(Sse::Add, ty), near, step)
        };
        let whole = match rounding {
            Rounding::Current => near,
            Rounding::Up => step_back(FloatCond::Olt, 1),
            Rounding::Down | Rounding::TowardsZero => step_back(FloatCond::Ogt, -1),
        };
        let whole = self.with_constant(Opcode::ANDPS, whole, !known::signs(lane));
        let whole = self.sse(Opcode::ORPS, whole, sign);
        let has_fraction = self.float_mask(ty, FloatCond::Olt, size, limit);
        self.blend_bits(has_fraction, whole, x)
    }
}
