//! Floating-point arithmetic and conversions. The fused multiply-add rounds once, so it is not used.

use regalloc2::VReg;

use crate::exec::codegen::inst::Size;
use crate::exec::codegen::lower::Lower;
use crate::exec::codegen::target::encode::{Flags, precise, sized, word};
use crate::ir::{Op, Type, Value};

impl Lower<'_> {
    pub fn float_binary(&mut self, op: Op, x: Value, y: Value) -> VReg {
        let word = match op {
            Op::Fadd => word!(fadd s0, s0, s0),
            Op::Fsub => word!(fsub s0, s0, s0),
            Op::Fmul => word!(fmul s0, s0, s0),
            _ => word!(fdiv s0, s0, s0),
        };
        let operands = [x, y].map(|value| self.reg(value));
        self.float_op(precise(word, self.size(x)), &operands)
    }

    pub fn float_unary(&mut self, op: Op, x: Value) -> VReg {
        let word = match op {
            Op::Sqrt => word!(fsqrt s0, s0),
            Op::Fneg => word!(fneg s0, s0),
            _ => word!(fabs s0, s0),
        };
        let operand = self.reg(x);
        self.float_op(precise(word, self.size(x)), &[operand])
    }

    pub fn float_cast(&mut self, op: Op, value: Value, to: Type) -> VReg {
        let from = self.func.ty(value);
        let (int, float) = if from.is_float() { (to, from) } else { (from, to) };
        let between = |word: u32| precise(sized(word, Size::full(int)), Size::of(float));
        let x = self.extend(value, op == Op::Sitofp, Size::full(from));
        match op {
            Op::Bitcast if from.is_float() => self.op(between(word!(fmov w0, s0)), &[x]),
            Op::Bitcast => self.float_op(between(word!(fmov s0, w0)), &[x]),
            Op::Fptrunc => self.float_op(word!(fcvt s0, d0), &[x]),
            Op::Fpext => self.float_op(word!(fcvt d0, s0), &[x]),
            Op::Sitofp => self.float_op(between(word!(scvtf s0, w0)), &[x]),
            Op::Uitofp => self.float_op(between(word!(ucvtf s0, w0)), &[x]),
            _ => {
                let signed = op == Op::Fptosi;
                let word = if signed { word!(fcvtzs w0, s0) } else { word!(fcvtzu w0, s0) };
                let whole = self.op(between(word), &[x]);
                self.saturate(whole, signed, to)
            }
        }
    }

    /// The hardware saturates just as the IR does, but only to 32 or 64 bits.
    fn saturate(&mut self, x: VReg, signed: bool, to: Type) -> VReg {
        let greatest = to.mask() >> u32::from(signed);
        if to.bits() >= 32 {
            x
        } else if signed {
            let x = self.limit(x, Flags::LE, greatest);
            let x = self.limit(x, Flags::GE, !greatest);
            self.zero_extend(to, x)
        } else {
            self.limit(x, Flags::LS, greatest)
        }
    }

    /// `x` if it compares with `bound` as `within` says, and else `bound`.
    fn limit(&mut self, x: VReg, within: Flags, bound: u64) -> VReg {
        let operands = [x, self.constant(bound)];
        self.compare(word!(cmp w0, w0), &operands);
        self.op(within.on(word!(csel w0, w0, w0, eq)), &operands)
    }
}
