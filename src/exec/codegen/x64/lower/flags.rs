//! Conditions: setting the flags, and turning them into values.

use regalloc2::{Operand, RegClass, VReg};

use super::build::{Field, Rm, Source};
use crate::exec::codegen::inst::{Bank, Size};
use crate::exec::codegen::operation::{Overflow, Test};
use crate::exec::codegen::target::*;
use crate::exec::codegen::x64::encode::{
    Alu, Immediate, Opcode, Shift, Sse, alu_immediate, extension,
};
use crate::exec::codegen::x64::inst::Condition;
use crate::exec::codegen::x64::{Lower, X64};
use crate::ir::{FloatCond, IntCond, Op, Type, Value};

impl SelectFlags<X64> for Lower<'_> {
    fn branch_condition(&mut self, value: Value) -> (Condition, Option<VReg>) {
        (self.flags(value), None)
    }

    fn truth_value(&mut self, test: Test) -> VReg {
        let zero = self.constant(0);
        let condition = self.test(test);
        self.in_place(Opcode::set(condition), 0, zero, Immediate::NONE)
    }

    fn select_value(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        match Bank::of(self.func.ty(if_true)) {
            Bank::Int => self.select_int(condition, if_true, if_false),
            Bank::Float => self.select_float(condition, if_true, if_false),
        }
    }
}

impl Lower<'_> {
    /// Sets the flags from an `i1`, and says which test of them holds if it is true.
    pub fn flags(&mut self, value: Value) -> Condition {
        let complemented = self.selector.complemented(value);
        let value = complemented.unwrap_or(value);
        let condition = match self.selector.test_of(value) {
            Some(test) => self.test(test),
            None => {
                let register = self.low(value);
                self.test_bits(Size::Byte, register.into(), 1);
                Condition::NOT_EQUAL
            }
        };
        if complemented.is_some() { condition.negated() } else { condition }
    }

    fn select_int(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        let [x, y] = [if_true, if_false].map(|value| self.reg(value));
        let holds = self.flags(condition);
        // The operand that is overwritten had better be one that dies here.
        let is_spent =
            |value: Value| !self.func.is_register(value) || self.func.use_count(value) == 1;
        match is_spent(if_true) && !is_spent(if_false) && !self.is_carried(if_false) {
            true => self.cmov(holds.negated(), y, x),
            false => self.cmov(holds, x, y),
        }
    }

    fn test(&mut self, test: Test) -> Condition {
        match test {
            Test::Int(cond, x, y) if self.commuted(x, y).0 != x => {
                self.compare_ints(cond.swapped(), y, x)
            }
            Test::Int(cond, x, y) => self.compare_ints(cond, x, y),
            Test::Float(cond, x, y) => self.compare_floats(cond, x, y),
            Test::Overflow(op, x, y) => self.test_overflow(op, x, y),
        }
    }

    fn compare_ints(&mut self, cond: IntCond, x: Value, y: Value) -> Condition {
        let size = self.size(x);
        let masked =
            self.selector.sole_use(x).filter(|_| matches!(cond, IntCond::Eq | IntCond::Ne));
        match (self.immediate(y), masked) {
            _ if self.func.ty(x) == Type::I1 => {
                let [x, y] = [x, y].map(|bit| self.sign_extend(bit, Size::Dword));
                self.no_result(Opcode::alu(Alu::Cmp), x, y);
            }
            (Some(0), Some((Op::And, &[a, b]))) => {
                let (a, b) = self.commuted(a, b);
                match self.immediate(b) {
                    Some(mask) => {
                        let size = if (0..128).contains(&mask) { Size::Byte } else { size };
                        let rm = self.rm(a, size);
                        self.test_bits(size, rm, mask);
                    }
                    None => {
                        let (a, b) = (self.low(a), self.rm(b, size));
                        self.no_result(Opcode::TEST.sized(size), a, b);
                    }
                }
            }
            (Some(0), _) if !self.is_foldable(x) => {
                let x = self.low(x);
                self.no_result(Opcode::TEST.sized(size), x, x);
            }
            (Some(value), _) => {
                let (opcode, immediate) = alu_immediate(value, size);
                let rm = self.rm(x, size);
                self.plain(opcode, &[], Field::Extension(Alu::Cmp as u8), rm, immediate);
            }
            (None, _) => {
                let (x, y) = (self.low(x), self.rm(y, size));
                self.no_result(Opcode::alu(Alu::Cmp).sized(size), x, y);
            }
        }
        match cond {
            IntCond::Eq => Condition::EQUAL,
            IntCond::Ne => Condition::NOT_EQUAL,
            IntCond::Slt => Condition::LESS,
            IntCond::Sle => Condition::LESS_EQUAL,
            IntCond::Sgt => Condition::GREATER,
            IntCond::Sge => Condition::GREATER_EQUAL,
            IntCond::Ult => Condition::BELOW,
            IntCond::Ule => Condition::BELOW_EQUAL,
            IntCond::Ugt => Condition::ABOVE,
            IntCond::Uge => Condition::ABOVE_EQUAL,
        }
    }

    fn test_bits(&mut self, size: Size, rm: Rm, mask: i32) {
        let immediate = Immediate::sized(mask, size);
        self.plain(
            Opcode::UNARY.sized(size),
            &[],
            Field::Extension(extension::TEST),
            rm,
            immediate,
        );
    }

    /// `ucomis` reports a NaN as "below and equal", with the parity flag.
    fn compare_floats(&mut self, cond: FloatCond, x: Value, y: Value) -> Condition {
        let size = self.size(x);
        let (x, y, condition) = match cond {
            FloatCond::Ogt => (x, y, Condition::ABOVE),
            FloatCond::Oge => (x, y, Condition::ABOVE_EQUAL),
            FloatCond::Olt => (y, x, Condition::ABOVE),
            FloatCond::Ole => (y, x, Condition::ABOVE_EQUAL),
            FloatCond::Ult => (x, y, Condition::BELOW),
            FloatCond::Ule => (x, y, Condition::BELOW_EQUAL),
            FloatCond::Ugt => (y, x, Condition::BELOW),
            FloatCond::Uge => (y, x, Condition::BELOW_EQUAL),
            FloatCond::One | FloatCond::Une => (x, y, Condition::NOT_EQUAL),
            FloatCond::Ueq | FloatCond::Oeq => (x, y, Condition::EQUAL),
            FloatCond::Uno => (x, y, Condition::PARITY),
            FloatCond::Ord => (x, y, Condition::PARITY.negated()),
        };
        let (x, y) = (self.reg(x), self.rm(y, size));
        if matches!(cond, FloatCond::Oeq | FloatCond::Une) {
            // These would take two tests of the flags. `cmpeqs` gives a mask in one step.
            let mask = self.binary_with(Opcode::scalar(Sse::Cmp, size), x, y, Immediate::byte(0));
            let bits = self.float_bits(mask, Size::Dword);
            self.no_result(Opcode::TEST, bits, bits);
            return condition.negated();
        }
        self.no_result(Opcode::scalar(Sse::Ucomi, size), x, y);
        condition
    }

    fn test_overflow(&mut self, op: Overflow, x: Value, y: Value) -> Condition {
        let size = Size::full(self.func.ty(x));
        let (x, y) = match op {
            Overflow::SignedSub | Overflow::UnsignedSub => (x, y),
            Overflow::SignedAdd
            | Overflow::UnsignedAdd
            | Overflow::SignedMul
            | Overflow::UnsignedMul => self.commuted(x, y),
        };
        let is_narrow = self.func.ty(x).bits() < 32;
        let combine = |this: &mut Self, alu: Alu| {
            let x = this.at_top(x);
            let y: Source = if is_narrow { this.at_top(y).into() } else { this.source(y, size) };
            this.alu(alu, size, x, y)
        };
        // A product leaves all flags undefined but those for overflow and carry.
        let (result, condition) = match op {
            Overflow::SignedAdd => (combine(self, Alu::Add), Condition::OVERFLOW),
            Overflow::UnsignedAdd => (combine(self, Alu::Add), Condition::BELOW),
            Overflow::SignedSub => (combine(self, Alu::Sub), Condition::OVERFLOW),
            Overflow::UnsignedSub => (combine(self, Alu::Sub), Condition::BELOW),
            Overflow::SignedMul if is_narrow => {
                let (x, y) = (self.at_top(x), self.sign_extend(y, size));
                (self.binary(Opcode::IMUL.sized(size), x, y), Condition::OVERFLOW)
            }
            Overflow::SignedMul => (self.imul(size, x, y), Condition::OVERFLOW),
            Overflow::UnsignedMul => {
                let (x, y) = (self.at_top(x), self.reg(y));
                (self.double_width(extension::MUL, size, x, None, y.into())[0], Condition::OVERFLOW)
            }
        };
        self.selector.define_checked_result(result);
        condition
    }

    /// A narrow integer overflows just where it does at the top of 32 bits.
    fn at_top(&mut self, value: Value) -> VReg {
        let register = self.low(value);
        match 32u32.saturating_sub(self.func.ty(value).bits()) {
            0 => register,
            spare => self.shift_by(Shift::Shl, Size::Dword, register, spare),
        }
    }

    /// The low bits of a float register, as an integer.
    pub fn float_bits(&mut self, x: VReg, size: Size) -> VReg {
        let bits = self.selector.temp(RegClass::Int);
        self.no_result(Opcode::MOVD_TO.sized(size), x, Rm::Reg(Operand::reg_def(bits)));
        bits
    }
}
