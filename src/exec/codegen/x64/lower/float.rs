//! Floating-point arithmetic and conversions.

use regalloc2::{Operand, RegClass, VReg};

use super::build::{Address, Rm, Source};
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::{FloatBinary, FloatCast, FloatUnary};
use crate::exec::codegen::target::*;
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::{Alu, Immediate, Opcode, Shift, Sse};
use crate::exec::codegen::x64::inst::{Base, Condition, Inst};
use crate::ir::{Constant, FloatCond, Op, Type, Value};

impl SelectFloat for Lower<'_> {
    fn float_binary(&mut self, op: FloatBinary, x: Value, y: Value) -> VReg {
        let (sse, (x, y)) = match op {
            FloatBinary::Add => (Sse::Add, self.commuted(x, y)),
            FloatBinary::Mul => (Sse::Mul, self.commuted(x, y)),
            FloatBinary::Sub => (Sse::Sub, (x, y)),
            FloatBinary::Div => (Sse::Div, (x, y)),
        };
        self.sse_on_values(sse, x, y)
    }

    fn float_unary(&mut self, op: FloatUnary, x: Value) -> VReg {
        let ty = self.func.ty(x);
        let x = self.reg(x);
        let sign = 1 << (ty.bits() - 1);
        let (opcode, mask) = match op {
            FloatUnary::Sqrt => return self.sse(Opcode::scalar(Sse::Sqrt, Size::of(ty)), x, x),
            FloatUnary::Neg => (Opcode::XORPS, sign),
            FloatUnary::Abs => (Opcode::ANDPS, !sign),
        };
        let mask = self.float_constant(Constant::from_bits(ty, mask));
        self.sse(opcode, x, mask)
    }

    fn float_cast(&mut self, cast: FloatCast, value: Value, to: Type) -> VReg {
        let from = self.func.ty(value);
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

    fn sse_on_values(&mut self, op: Sse, x: Value, y: Value) -> VReg {
        let size = self.size(x);
        let (x, y) = (self.reg(x), self.rm(y, size));
        self.sse(Opcode::scalar(op, size), x, y)
    }

    fn sse(&mut self, opcode: Opcode, x: VReg, y: impl Into<Rm>) -> VReg {
        self.binary(if self.target.avx { opcode.vex() } else { opcode }, x, y)
    }

    pub fn select_float(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        // `mins` is exactly `x < y ? x : y`, zeros and NaNs included, and `maxs` likewise.
        if let Some((Op::Fcmp(cond), &[a, b])) = self.func.def_view(condition) {
            let cond = if (a, b) == (if_true, if_false) {
                Some(cond)
            } else {
                ((b, a) == (if_true, if_false)).then(|| cond.swapped())
            };
            match cond {
                Some(FloatCond::Olt) => return self.sse_on_values(Sse::Min, if_true, if_false),
                Some(FloatCond::Ogt) => return self.sse_on_values(Sse::Max, if_true, if_false),
                _ => {}
            }
        }
        let [x, y] = [if_true, if_false].map(|value| self.reg(value));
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

    fn float_to_signed(&mut self, x: VReg, from: Type, to: Type) -> VReg {
        let greatest = to.mask() >> 1;
        let limit = 2f64.powi(to.bits() as i32 - 1);
        let mut result = self.truncate(x, from);
        if to != Type::I64 {
            result =
                self.replace_if(result, x, Condition::BELOW, float(from, -limit), greatest + 1);
        }
        result = self.replace_if(result, x, Condition::ABOVE_EQUAL, float(from, limit), greatest);
        // The flags of that comparison also tell a NaN. Zero is made without touching them.
        let zero = Address::fixed(Base::Constant(0), 0);
        result = self.cmov(Condition::PARITY, zero, result);
        self.zero_extend(to, result)
    }

    fn float_to_unsigned(&mut self, x: VReg, from: Type, to: Type) -> VReg {
        let mut result = self.truncate(x, from);
        if to == Type::I64 {
            // From 2^63 on, that gave just the top bit, and what is left of `x` gives the others.
            let top = Address::fixed(Base::Constant(float(from, 2f64.powi(63)).bits()), 0);
            let rest = self.sse(Opcode::scalar(Sse::Sub, Size::of(from)), x, top);
            let rest = self.truncate(rest, from);
            let is_large = self.shift_by(Shift::Sar, Size::Qword, result, 63);
            let rest = self.alu(Alu::And, Size::Qword, rest, is_large);
            result = self.alu(Alu::Or, Size::Qword, result, rest);
        }
        let limit = float(from, 2f64.powi(to.bits() as i32));
        result = self.replace_if(result, x, Condition::ABOVE_EQUAL, limit, to.mask());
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
