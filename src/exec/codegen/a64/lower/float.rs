//! Floating-point arithmetic and conversions. A product and a sum are each rounded, so they are not fused.

use regalloc2::VReg;

use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::inst::{Choice, Conversion, Inst};
use crate::exec::codegen::a64::operand::{Addend, Flags};
use crate::exec::codegen::a64::simd;
use crate::exec::codegen::inst::{Bank, Size};
use crate::exec::codegen::operation::{FloatBinary, FloatCast, FloatUnary};
use crate::exec::codegen::target::*;
use crate::ir::{Constant, Op, Type, Value};

impl SelectFloat for Lower<'_> {
    fn float_binary(&mut self, op: FloatBinary, x: Value, y: Value) -> VReg {
        let operands = [x, y].map(|value| match op {
            FloatBinary::Min | FloatBinary::Max => self.quieted(value),
            FloatBinary::Add | FloatBinary::Sub | FloatBinary::Mul | FloatBinary::Div => {
                self.reg(value)
            }
        });
        self.combine_floats(op, self.func.ty(x), operands)
    }

    fn fused_multiply_add(&mut self, x: Value, y: Value, z: Value) -> VReg {
        let size = self.lane_size(x);
        let [rn, rm, ra] = [x, y, z].map(|value| self.reg(value));
        if self.func.ty(x).is_vector() {
            return self.simd_update(simd::Update::Fmla, size, [ra, rn, rm]);
        }
        self.define(Bank::Float, |rd| Inst::FloatMultiplyAdd { size, rd, rn, rm, ra })
    }

    fn float_unary(&mut self, op: FloatUnary, x: Value) -> VReg {
        let size = self.lane_size(x);
        let rn = self.reg(x);
        if self.func.ty(x).is_vector() {
            return self.simd_unary(simd::Unary::Float(op), size, rn);
        }
        self.define(Bank::Float, |rd| Inst::FloatUnary { op, size, rd, rn })
    }

    fn float_cast(&mut self, cast: FloatCast, value: Value, to: Type) -> VReg {
        let from = self.func.ty(value);
        let x = self.extend(value, cast == FloatCast::FromSigned, Size::full(from));
        let to_int = |this: &mut Self, op| this.convert(op, Size::full(to), Size::of(from), x);
        let to_float = |this: &mut Self, op| this.convert(op, Size::full(from), Size::of(to), x);
        match cast {
            FloatCast::Resize => {
                self.define(Bank::Float, |rd| Inst::FloatResize { to: Size::of(to), rd, rn: x })
            }
            FloatCast::ToBits => to_int(self, Conversion::ToBits),
            FloatCast::FromBits => to_float(self, Conversion::FromBits),
            FloatCast::FromSigned => to_float(self, Conversion::Scvtf),
            FloatCast::FromUnsigned => to_float(self, Conversion::Ucvtf),
            FloatCast::ToSigned => {
                let whole = to_int(self, Conversion::Fcvtzs);
                self.saturate(whole, true, to)
            }
            FloatCast::ToUnsigned => {
                let whole = to_int(self, Conversion::Fcvtzu);
                self.saturate(whole, false, to)
            }
        }
    }
}

impl Lower<'_> {
    fn combine_floats(&mut self, op: FloatBinary, ty: Type, [rn, rm]: [VReg; 2]) -> VReg {
        let size = Size::of_lane(ty);
        if ty.is_vector() {
            return self.simd_binary(simd::Binary::Float(op), size, [rn, rm]);
        }
        self.define(Bank::Float, |rd| Inst::FloatBinary { op, size, rd, rn, rm })
    }

    /// `value`, but never a signalling NaN, which `fminnm` and `fmaxnm` would prefer to a number.
    fn quieted(&mut self, value: Value) -> VReg {
        use Op::*;
        let x = self.reg(value);
        let is_quiet = match self.func.def_view(value) {
            Some((op, _)) => matches!(op, Fadd | Fsub | Fmul | Fdiv | Fma | Fmin | Fmax | Sqrt),
            None => self
                .func
                .as_constant(value)
                .and_then(Constant::as_splat)
                .is_some_and(|it| !it.float().is_nan()),
        };
        if is_quiet {
            x
        } else {
            self.combine_floats(FloatBinary::Min, self.func.ty(value), [x, x])
        }
    }

    /// The hardware saturates just as the IR does, but only to 32 or 64 bits.
    fn saturate(&mut self, x: VReg, signed: bool, to: Type) -> VReg {
        let greatest = to.mask() >> u32::from(signed);
        if to.bits() >= 32 {
            x
        } else if signed {
            let x = self.limit(x, Flags::Le, greatest);
            let x = self.limit(x, Flags::Ge, !greatest);
            self.zero_extend(to, x)
        } else {
            self.limit(x, Flags::Ls, greatest)
        }
    }

    /// `x` if it compares with `bound` as `within` says, and else `bound`.
    fn limit(&mut self, x: VReg, within: Flags, bound: u64) -> VReg {
        let bound = self.constant(bound);
        self.compare(Size::Dword, x, Addend::register(bound));
        self.choose(Choice::Csel, Size::Dword, within, [x, bound])
    }
}
