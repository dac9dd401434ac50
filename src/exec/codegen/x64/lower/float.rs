//! Floating-point arithmetic and conversions.

use regalloc2::{Operand, RegClass, VReg};

use super::build::{Address, Field, Rm, Source};
use crate::exec::codegen::Helper;
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::{FloatBinary, FloatCast, FloatUnary, Test};
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known;
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::{Alu, FmaOrder, Immediate, Opcode, Shift, Sse};
use crate::exec::codegen::x64::inst::{Base, Condition, Inst, Saturation};
use crate::ir::{Constant, FloatCond, Op, Type, Value};

impl SelectFloat for Lower<'_> {
    fn float_binary(&mut self, op: FloatBinary, x: Value, y: Value) -> VReg {
        let (sse, (x, y)) = match op {
            FloatBinary::Add => (Sse::Add, self.commuted(x, y)),
            FloatBinary::Mul => (Sse::Mul, self.commuted(x, y)),
            FloatBinary::Sub => (Sse::Sub, (x, y)),
            FloatBinary::Div => (Sse::Div, (x, y)),
            FloatBinary::Min => return self.float_extreme(Sse::Min, x, y),
            FloatBinary::Max => return self.float_extreme(Sse::Max, x, y),
        };
        self.sse_on_values(sse, x, y)
    }

    fn float_unary(&mut self, op: FloatUnary, x: Value) -> VReg {
        let ty = self.func.ty(x);
        let x = self.reg(x);
        let sign = 1 << (ty.lane().bits() - 1);
        let (opcode, mask) = match op {
            FloatUnary::Sqrt => {
                return self.sse_unary(Opcode::float(Sse::Sqrt, ty), ty, x, Immediate::NONE);
            }
            FloatUnary::Round(rounding) => return self.round(rounding, ty, x),
            FloatUnary::Neg => (Opcode::XORPS, sign),
            FloatUnary::Abs => (Opcode::ANDPS, !sign),
        };
        let mask: Rm = match ty.is_vector() {
            true => self.pooled(known::splat(Size::of_lane(ty), mask)).into(),
            false => self.float_constant(Constant::from_bits(ty, mask)).into(),
        };
        self.sse(opcode, x, mask)
    }

    fn fused_multiply_add(&mut self, x: Value, y: Value, z: Value) -> VReg {
        let ty = self.func.ty(x);
        if !self.target.fma {
            let helper = if ty == Type::F64 { Helper::Fma } else { Helper::Fmaf };
            return self.call_float_helper(helper, [x, y, z]);
        }
        let (x, y) = self.commuted(x, y);
        let (order, [overwritten, factor, last]) = match self.is_foldable(z) {
            true => (FmaOrder::OverFactor, [x, y, z]),
            false => (FmaOrder::OverAddend, [z, x, y]),
        };
        let inputs = [factor, overwritten].map(|value| Operand::reg_use(self.reg(value)));
        let last = self.float_rm(last);
        let result = self.selector.temp(RegClass::Float);
        let def = Field::Reg(Operand::reg_reuse_def(result, 1));
        self.plain(Opcode::multiply_add(order, ty), &inputs, def, last, Immediate::NONE);
        result
    }

    fn float_cast(&mut self, cast: FloatCast, value: Value, to: Type) -> VReg {
        let from = self.func.ty(value);
        if (cast, from) == (FloatCast::FromSigned, Type::I32) {
            let (x, zero) = (self.rm(value, Size::Dword), self.float_zero());
            return self.binary(Opcode::scalar(Sse::FromInt, Size::of(to)), zero, x);
        }
        let x = self.extend(value, cast == FloatCast::FromSigned, Size::Qword);
        match cast {
            FloatCast::ToBits => self.float_bits(x, Size::of(to)),
            FloatCast::FromBits => self.produce(
                RegClass::Float,
                Opcode::MOVD.sized(Size::of(to)),
                x.into(),
                Immediate::NONE,
            ),
            FloatCast::Resize => self.sse(Opcode::scalar(Sse::Convert, Size::of(from)), x, x),
            FloatCast::FromUnsigned if from == Type::I64 => self.unsigned_to_float(x, to),
            FloatCast::FromSigned | FloatCast::FromUnsigned => self.signed_to_float(x, to),
            FloatCast::ToSigned => self.float_to_signed(x, from, to),
            FloatCast::ToUnsigned => self.float_to_unsigned(x, from, to),
        }
    }
}

impl Lower<'_> {
    pub fn float_zero(&mut self) -> VReg {
        let zero = self.selector.temp(RegClass::Float);
        self.selector.emit(Inst::Constant(0), [Operand::reg_def(zero)]);
        zero
    }

    fn float_rm(&mut self, value: Value) -> Rm {
        match self.func.ty(value) {
            ty if ty.is_vector() => self.vector_rm(value),
            ty => self.rm(value, Size::of(ty)),
        }
    }

    pub fn sse_on_values(&mut self, op: Sse, x: Value, y: Value) -> VReg {
        let opcode = Opcode::float(op, self.func.ty(x));
        let (x, y) = (self.reg(x), self.float_rm(y));
        self.sse(opcode, x, y)
    }

    /// A scalar instruction keeps the rest of a register, so that had better be the operand's.
    pub fn sse_unary(&mut self, opcode: Opcode, ty: Type, x: VReg, immediate: Immediate) -> VReg {
        match ty.is_vector() {
            true => self.packed_unary(opcode, x, immediate),
            false => self.sse_with(opcode, x, x, immediate),
        }
    }

    /// What a constant `value` is, or has in every lane.
    fn constant_lane(&self, value: Value) -> Option<Constant> {
        self.func.as_constant(value)?.as_splat()
    }

    pub fn sse(&mut self, opcode: Opcode, x: VReg, y: impl Into<Rm>) -> VReg {
        self.sse_with(opcode, x, y, Immediate::NONE)
    }

    pub fn sse_with(
        &mut self,
        opcode: Opcode,
        x: VReg,
        y: impl Into<Rm>,
        immediate: Immediate,
    ) -> VReg {
        self.binary_with(
            if self.target.avx { opcode.vex() } else { opcode },
            x,
            y.into(),
            immediate,
        )
    }

    /// `mins` and `maxs` give their second operand for a NaN, and for two zeros.
    fn float_extreme(&mut self, op: Sse, x: Value, y: Value) -> VReg {
        let ty = self.func.ty(x);
        let losing_zero = float(ty.lane(), if op == Sse::Min { 0.0 } else { -0.0 });
        let may_be_second = |value| {
            self.constant_lane(value).is_some_and(|it| !it.float().is_nan() && it != losing_zero)
        };
        match (may_be_second(x), may_be_second(y)) {
            (_, true) => return self.sse_on_values(op, x, y),
            (true, false) => return self.sse_on_values(op, y, x),
            (false, false) => {}
        }
        let [x, y] = [x, y].map(|value| self.reg(value));
        let y_is_nan = self.float_mask(ty, FloatCond::Uno, y, y);
        let y = self.blend_bits(y_is_nan, x, y);
        // With a number second, this is the result, unless `x` is the zero that should win.
        let first = self.sse(Opcode::float(op, ty), x, y);
        let are_equal = self.float_mask(ty, FloatCond::Oeq, x, y);
        if op == Sse::Min {
            let signs = self.sse(Opcode::ANDPS, are_equal, x);
            return self.sse(Opcode::ORPS, first, signs);
        }
        let cleared = self.sse(Opcode::ANDNPS, x, are_equal);
        self.sse(Opcode::ANDNPS, cleared, first)
    }

    /// Ones in each lane, or in the scalar, where `cond` holds.
    pub fn float_mask(&mut self, ty: Type, cond: FloatCond, x: VReg, y: VReg) -> VReg {
        use FloatCond::*;
        let (predicate, x, y) = match cond {
            Oeq => (0, x, y),
            Olt => (1, x, y),
            Ogt => (1, y, x),
            Ole => (2, x, y),
            Oge => (2, y, x),
            Uno => (3, x, y),
            Une => (4, x, y),
            Uge => (5, x, y),
            Ule => (5, y, x),
            Ugt => (6, x, y),
            Ult => (6, y, x),
            Ord => (7, x, y),
            One | Ueq => {
                let parts = if cond == One { [Olt, Ogt] } else { [Uno, Oeq] };
                let [first, second] = parts.map(|part| self.float_mask(ty, part, x, y));
                return self.sse(Opcode::ORPS, first, second);
            }
        };
        self.sse_with(Opcode::float(Sse::Cmp, ty), x, y, Immediate::byte(predicate))
    }

    /// The bits of `x` where `mask` has ones, and else those of `y`.
    pub fn blend_bits(&mut self, mask: VReg, x: VReg, y: VReg) -> VReg {
        let from_x = self.sse(Opcode::ANDPS, x, mask);
        let from_y = self.sse(Opcode::ANDNPS, mask, y);
        self.sse(Opcode::ORPS, from_x, from_y)
    }

    /// The `mins` or `maxs` that does the work of a choice, and its operands. They are exactly
    /// `x < y ? x : y` and `x > y ? x : y`, zeros and NaNs included.
    pub fn extreme_of(&self, condition: Value, [x, y]: [Value; 2]) -> Option<(Sse, Value, Value)> {
        let (Op::Fcmp(cond), compared) = self.func.def_view(condition)? else { return None };
        let cond = if compared == [x, y] { cond } else { cond.swapped() };
        if compared != [x, y] && compared != [y, x] {
            return None;
        }
        // Unless they are zeros, it does not matter which of two equal numbers is chosen.
        let is_not_zero = |value| self.constant_lane(value).is_some_and(|it| it.float() != 0.0);
        let ignores_ties = is_not_zero(x) || is_not_zero(y);
        match (cond, ignores_ties) {
            (FloatCond::Olt, _) | (FloatCond::Ole, true) => Some((Sse::Min, x, y)),
            (FloatCond::Ogt, _) | (FloatCond::Oge, true) => Some((Sse::Max, x, y)),
            (FloatCond::Ule, _) | (FloatCond::Ult, true) => Some((Sse::Min, y, x)),
            (FloatCond::Uge, _) | (FloatCond::Ugt, true) => Some((Sse::Max, y, x)),
            _ => None,
        }
    }

    pub fn select_float(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        if let Some((op, x, y)) = self.extreme_of(condition, [if_true, if_false]) {
            return self.sse_on_values(op, x, y);
        }
        let [x, y] = [if_true, if_false].map(|value| self.reg(value));
        // A comparison of floats as wide as these gives a mask for them.
        if let Some(Test::Float(cond, a, b)) = self.selector.test_of(condition)
            && self.size(a) >= self.size(if_true)
        {
            let ty = self.func.ty(a);
            let [a, b] = [a, b].map(|value| self.reg(value));
            let mask = self.float_mask(ty, cond, a, b);
            return self.blend_bits(mask, x, y);
        }
        let holds = self.flags(condition);
        self.cmov_float(holds, x, y)
    }

    /// There is no conditional move for floats, so they take a detour that needs no branch.
    fn cmov_float(&mut self, condition: Condition, x: VReg, y: VReg) -> VReg {
        let [x, y] = [x, y].map(|float| self.float_bits(float, Size::Qword));
        let chosen = self.cmov(condition, x, y);
        self.produce(
            RegClass::Float,
            Opcode::MOVD.sized(Size::Qword),
            chosen.into(),
            Immediate::NONE,
        )
    }

    /// The conversion keeps the rest of its register, so it starts from one that waits for nothing.
    fn signed_to_float(&mut self, x: VReg, to: Type) -> VReg {
        let zero = self.float_zero();
        self.binary(Opcode::scalar(Sse::FromInt, Size::of(to)).sized(Size::Qword), zero, x)
    }

    /// With the top bit set, converts half and doubles it. The lowest bit is kept for the rounding.
    fn unsigned_to_float(&mut self, x: VReg, to: Type) -> VReg {
        let half = self.shift_by(Shift::Shr, Size::Qword, x, 1);
        let lowest = self.alu(Alu::And, Size::Dword, x, Source::Immediate(1));
        let half = self.alu(Alu::Or, Size::Qword, half, lowest);
        let [small, half] = [x, half].map(|int| self.signed_to_float(int, to));
        let large = self.sse(Opcode::scalar(Sse::Add, Size::of(to)), half, half);
        self.no_result(Opcode::TEST.sized(Size::Qword), x, x);
        self.cmov_float(Condition::LESS, large, small)
    }

    /// The hardware gives the least `i64` for a NaN and for whatever does not fit.
    fn truncate(&mut self, x: VReg, from: Type) -> VReg {
        self.unary(Opcode::scalar(Sse::ToInt, Size::of(from)).sized(Size::Qword), x)
    }

    fn saturate(&mut self, x: VReg, from: Type, range: Saturation) -> VReg {
        let result = self.selector.temp(RegClass::Int);
        let operands = [Operand::reg_use(x), Operand::reg_def(result)];
        self.selector.emit(Inst::Saturate(Size::of(from), range), operands);
        result
    }

    fn float_to_signed(&mut self, x: VReg, from: Type, to: Type) -> VReg {
        let mut result = self.saturate(x, from, Saturation::Signed(Size::full(to)));
        if to.bits() >= 32 {
            return result;
        }
        let greatest = to.mask() >> 1;
        for (bound, is_beyond) in
            [(greatest, Condition::GREATER), (u64::from(!greatest as u32), Condition::LESS)]
        {
            let bound = self.constant(bound);
            self.no_result(Opcode::alu(Alu::Cmp), result, bound);
            result = self.cmov(is_beyond, bound, result);
        }
        self.zero_extend(to, result)
    }

    fn float_to_unsigned(&mut self, x: VReg, from: Type, to: Type) -> VReg {
        if let Ok(most) = u32::try_from(to.mask()) {
            return self.saturate(x, from, Saturation::Unsigned(most));
        }
        // From 2^63 on, the conversion gives just the top bit, and what is left of `x` gives the others.
        let low = self.truncate(x, from);
        let top = Address::fixed(Base::Constant(float(from, 2f64.powi(63)).bits()), 0);
        let rest = self.sse(Opcode::scalar(Sse::Sub, Size::of(from)), x, top);
        let rest = self.truncate(rest, from);
        let is_large = self.shift_by(Shift::Sar, Size::Qword, low, 63);
        let rest = self.alu(Alu::And, Size::Qword, rest, is_large);
        let whole = self.alu(Alu::Or, Size::Qword, low, rest);
        let result =
            self.replace_if(whole, x, Condition::ABOVE_EQUAL, float(from, 2f64.powi(64)), u64::MAX);
        // A NaN compares as below.
        self.replace_if(result, x, Condition::BELOW, float(from, 1.0), 0)
    }

    /// `bits` if `x` compares with `bound` as `condition` says, or else `result`.
    fn replace_if(
        &mut self,
        result: VReg,
        x: VReg,
        condition: Condition,
        bound: Constant,
        bits: u64,
    ) -> VReg {
        let [bound_at, bits] =
            [bound.bits(), bits].map(|bits| Address::fixed(Base::Constant(bits), 0));
        self.no_result(Opcode::scalar(Sse::Ucomi, Size::of(bound.ty())), x, bound_at);
        self.cmov(condition, bits, result)
    }
}

fn float(ty: Type, value: f64) -> Constant {
    if Size::of(ty).is_wide() { value.into() } else { (value as f32).into() }
}
