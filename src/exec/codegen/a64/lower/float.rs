//! Floating-point arithmetic and conversions. The fused multiply-add rounds once, so it is not used.

use regalloc2::VReg;

use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::inst::{Choice, Conversion, Inst};
use crate::exec::codegen::a64::operand::{Addend, Flags};
use crate::exec::codegen::inst::{Bank, Size};
use crate::exec::codegen::operation::{FloatBinary, FloatCast, FloatUnary};
use crate::exec::codegen::target::*;
use crate::ir::{Type, Value};

impl SelectFloat for Lower<'_> {
    fn float_binary(&mut self, op: FloatBinary, x: Value, y: Value) -> VReg {
        let size = self.size(x);
        let [rn, rm] = [x, y].map(|value| self.reg(value));
        self.define(Bank::Float, |rd| Inst::FloatBinary { op, size, rd, rn, rm })
    }

    fn float_unary(&mut self, op: FloatUnary, x: Value) -> VReg {
        let size = self.size(x);
        let rn = self.reg(x);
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
