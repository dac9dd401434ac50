//! Conditions: setting the flags, turning them into values, and the branches that need none.

use regalloc2::VReg;

use crate::exec::codegen::a64::inst::{Arithmetic, Binary, Choice, Inst, Logical};
use crate::exec::codegen::a64::operand::{
    Addend, Bits, Compared, Condition, Extension, Flags, Shifted,
};
use crate::exec::codegen::a64::registers::ZERO;
use crate::exec::codegen::a64::{A64, Lower};
use crate::exec::codegen::inst::{Bank, Size};
use crate::exec::codegen::operation::{Overflow, Shift, Test};
use crate::exec::codegen::target::*;
use crate::ir::{FloatCond, IntCond, Op, Type, Value};

/// How many comparisons, joined by `and` and `or`, may follow the first in one chain.
const MAX_CHAIN: u32 = 4;

type Comparison = (IntCond, Value, Value);

impl SelectFlags<A64> for Lower<'_> {
    fn branch_condition(&mut self, value: Value) -> (Condition, Option<VReg>) {
        let (value, negates) = self.without_negation(value);
        let (condition, register) = match self
            .comparison_of(value)
            .and_then(|it| self.direct_test(it))
        {
            Some((condition, register)) => (condition, Some(register)),
            None if self.selector.test_of(value).is_some() || self.chain_of(value).is_some() => {
                (Condition::Flags(self.flags(value, MAX_CHAIN)), None)
            }
            None => (Condition::is_clear(0).negated(), Some(self.low(value))),
        };
        (if negates { condition.negated() } else { condition }, register)
    }

    fn truth_value(&mut self, test: Test) -> VReg {
        let holds = self.test(test);
        self.choose(Choice::Csinc, Size::Dword, holds.negated(), [ZERO, ZERO])
    }

    fn select_value(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        let ty = self.func.ty(if_true);
        let holds = self.flags(condition, MAX_CHAIN);
        match Bank::of(ty) {
            Bank::Int => self.select_int(ty, holds, if_true, if_false),
            Bank::Float => {
                let choices = [if_true, if_false].map(|value| self.reg(value));
                self.choose(Choice::Fcsel, Size::of(ty), holds, choices)
            }
        }
    }
}

impl Lower<'_> {
    /// The branch on a whole register or on one of its bits, if that is what is compared.
    fn direct_test(&mut self, (cond, x, y): Comparison) -> Option<(Condition, VReg)> {
        let ty = self.func.ty(x);
        let sign = Condition::is_clear(ty.bits() - 1);
        let (condition, register) = match (cond, self.func.as_constant(y)?.signed(), self.masked(x))
        {
            (IntCond::Sge | IntCond::Slt, 0, _) | (IntCond::Sgt | IntCond::Sle, -1, _) => {
                (sign, self.low(x))
            }
            (IntCond::Eq | IntCond::Ne, 0, Some((x, mask))) => {
                let bit = self.func.as_constant(mask).filter(|it| it.bits().is_power_of_two())?;
                (Condition::is_clear(bit.bits().ilog2()), self.low(x))
            }
            (IntCond::Eq | IntCond::Ne, 0, None) => {
                (Condition::is_zero(Size::full(ty)), self.comparable(x, false))
            }
            _ => return None,
        };
        let holds = matches!(cond, IntCond::Eq | IntCond::Sge | IntCond::Sgt);
        Some((if holds { condition } else { condition.negated() }, register))
    }

    fn select_int(&mut self, ty: Type, holds: Flags, if_true: Value, if_false: Value) -> VReg {
        let is_one = |value| self.func.as_constant(value).is_some_and(|it| it.bits() == 1);
        let (holds, x, y) = match is_one(if_true) {
            true => (holds.negated(), if_false, if_true),
            false => (holds, if_true, if_false),
        };
        let adds_one = is_one(y);
        let mut operand =
            |value| if ty.bits() < 32 { self.reg(value) } else { self.low_or_zero(value) };
        let (op, choices) = match adds_one {
            true => (Choice::Csinc, [operand(x), ZERO]),
            false => (Choice::Csel, [operand(x), operand(y)]),
        };
        self.choose(op, Size::full(ty), holds, choices)
    }

    pub(super) fn choose(
        &mut self,
        op: Choice,
        size: Size,
        condition: Flags,
        [rn, rm]: [VReg; 2],
    ) -> VReg {
        let bank = match op {
            Choice::Csel | Choice::Csinc => Bank::Int,
            Choice::Fcsel => Bank::Float,
        };
        self.define(bank, |rd| Inst::Select { op, size, rd, rn, rm, condition })
    }

    fn test_bits(&mut self, size: Size, rn: VReg, bits: Bits<VReg>) {
        self.emit(Inst::Logical { op: Logical::Ands, size, rd: ZERO, rn, bits });
    }

    /// Sets the flags from an `i1`, and says which test of them holds if it is true.
    fn flags(&mut self, value: Value, chain: u32) -> Flags {
        let (value, negates) = self.without_negation(value);
        let holds = match (self.selector.test_of(value), self.chain_of(value).filter(|_| chain > 0))
        {
            (Some(test), _) => self.test(test),
            (_, Some((is_and, first, last))) => {
                let first = self.flags(first, chain - 1);
                self.compare_unless_settled(is_and, first, last)
            }
            _ => {
                let register = self.low(value);
                let lowest = Bits::mask(Size::Dword, 1).expect("one bit is a run of ones");
                self.test_bits(Size::Dword, register, lowest);
                Flags::Ne
            }
        };
        if negates { holds.negated() } else { holds }
    }

    fn without_negation(&self, value: Value) -> (Value, bool) {
        self.selector.complemented(value).map_or((value, false), |inner| (inner, true))
    }

    fn comparison_of(&self, value: Value) -> Option<Comparison> {
        let Test::Int(cond, x, y) = self.selector.test_of(value)? else { return None };
        Some(self.ordered((cond, x, y)))
    }

    /// The same comparison, in the order that saves an instruction.
    fn ordered(&self, (cond, x, y): Comparison) -> Comparison {
        if self.commuted(x, y).0 == x { (cond, x, y) } else { (cond.swapped(), y, x) }
    }

    /// `value` as the `and` or `or` of any condition and a comparison of integers. First says if it is `and`.
    fn chain_of(&self, value: Value) -> Option<(bool, Value, Comparison)> {
        let (op @ (Op::And | Op::Or), &[x, y]) = self.selector.sole_use(value)? else {
            return None;
        };
        let ending_in = |first, last| Some((op == Op::And, first, self.comparison_of(last)?));
        ending_in(x, y).or_else(|| ending_in(y, x))
    }

    /// The operands of an `and` that nothing else needs.
    fn masked(&self, value: Value) -> Option<(Value, Value)> {
        let Some((Op::And, &[x, y])) = self.selector.sole_use(value) else { return None };
        let (x, y) = self.commuted(x, y);
        (self.func.ty(value).bits() >= 32 || !self.func.is_register(y)).then_some((x, y))
    }

    /// A register that compares as `value` does, in 32 or 64 bits.
    fn comparable(&mut self, value: Value, signed: bool) -> VReg {
        match self.func.ty(value).bits() {
            ..32 => self.extend(value, signed, Size::Dword),
            _ => self.low(value),
        }
    }

    /// The number that `value` then compares as, if it is a constant.
    fn comparable_number(&self, value: Value, signed: bool) -> Option<i64> {
        let constant = self.func.as_constant(value)?;
        Some(if signed || constant.ty().bits() >= 32 {
            constant.signed()
        } else {
            constant.bits() as i64
        })
    }

    fn test(&mut self, test: Test) -> Flags {
        match test {
            Test::Int(cond, x, y) => self.compare_ints(self.ordered((cond, x, y))),
            Test::Float(cond, x, y) => self.compare_floats(cond, x, y),
            Test::Overflow(op, x, y) => self.test_overflow(op, x, y),
        }
    }

    fn compare_ints(&mut self, (cond, x, y): Comparison) -> Flags {
        let ty = self.func.ty(x);
        let size = Size::full(ty);
        let signed = cond.is_signed();
        let number = self.comparable_number(y, signed);
        let tests_bits = number == Some(0) && matches!(cond, IntCond::Eq | IntCond::Ne);
        if let Some((x, mask)) = self.masked(x).filter(|_| tests_bits) {
            let x = self.low(x);
            let mask = self.bits(size, mask);
            self.test_bits(size, x, mask);
            return int_flags(cond);
        }
        let x = self.comparable(x, signed);
        let y = match number {
            _ if ty.bits() >= 32 => self.addend(y),
            Some(number) => self.number(number),
            None => Addend::register(self.comparable(y, signed)),
        };
        self.compare(size, x, y);
        int_flags(cond)
    }

    /// Goes on from the `first` operand of an `and` or `or`, whose outcome is in the flags.
    fn compare_unless_settled(
        &mut self,
        is_and: bool,
        first: Flags,
        (cond, x, y): Comparison,
    ) -> Flags {
        let size = Size::full(self.func.ty(x));
        let signed = cond.is_signed();
        let holds = int_flags(cond);
        let rn = self.comparable(x, signed);
        let immediate = self.comparable_number(y, signed).and_then(Compared::immediate);
        let with = immediate.unwrap_or_else(|| Compared::Register(self.comparable(y, signed)));
        let (condition, otherwise) =
            if is_and { (first, holds.negated()) } else { (first.negated(), holds) };
        self.emit(Inst::CompareIf { size, rn, with, condition, otherwise });
        holds
    }

    /// A NaN sets the flags for carry and overflow.
    fn compare_floats(&mut self, cond: FloatCond, x: Value, y: Value) -> Flags {
        let size = self.size(x);
        let needs_two = matches!(cond, FloatCond::One | FloatCond::Ueq);
        let is_zero = self.func.as_constant(y).is_some_and(|it| it.bits() == 0);
        let rn = self.reg(x);
        let rm = (needs_two || !is_zero).then(|| self.reg(y));
        self.emit(Inst::FloatCompare { size, rn, rm });
        if let Some(rm) = rm.filter(|_| needs_two) {
            self.emit(Inst::FloatCompareIf {
                size,
                rn,
                rm,
                condition: Flags::Vc,
                otherwise: Flags::Eq,
            });
        }
        match cond {
            FloatCond::Oeq | FloatCond::Ueq => Flags::Eq,
            FloatCond::One | FloatCond::Une => Flags::Ne,
            FloatCond::Ogt => Flags::Gt,
            FloatCond::Oge => Flags::Ge,
            FloatCond::Olt => Flags::Mi,
            FloatCond::Ole => Flags::Ls,
            FloatCond::Ugt => Flags::Hi,
            FloatCond::Uge => Flags::Pl,
            FloatCond::Ult => Flags::Lt,
            FloatCond::Ule => Flags::Le,
            FloatCond::Ord => Flags::Vc,
            FloatCond::Uno => Flags::Vs,
        }
    }

    fn test_overflow(&mut self, overflow: Overflow, x: Value, y: Value) -> Flags {
        let ty = self.func.ty(x);
        let (op, holds) = match overflow {
            Overflow::SignedAdd => (Arithmetic::Adds, Flags::Vs),
            Overflow::UnsignedAdd => (Arithmetic::Adds, Flags::Hs),
            Overflow::SignedSub => (Arithmetic::Subs, Flags::Vs),
            Overflow::UnsignedSub => (Arithmetic::Subs, Flags::Lo),
            Overflow::SignedMul => return self.test_product(true, ty, x, y),
            Overflow::UnsignedMul => return self.test_product(false, ty, x, y),
        };
        let (x, y) = if matches!(op, Arithmetic::Adds) { self.commuted(x, y) } else { (x, y) };
        let x = self.low(x);
        let addend = match ty.bits() {
            bits @ ..32 => Addend::Shifted(Shifted::left(self.low(y), 32 - bits)),
            32.. => self.addend(y),
        };
        let (size, rn) = (Size::full(ty), self.at_top(ty, x));
        if self.selector.wants_checked_result() {
            let result = self.arithmetic(op, size, rn, addend);
            self.selector.define_checked_result(result);
        } else {
            self.emit(Inst::Arithmetic { op, size, rd: ZERO, rn, addend });
        }
        holds
    }

    /// No multiplication sets the flags. This compares what does not fit with what it would be if the
    /// product did.
    fn test_product(&mut self, signed: bool, ty: Type, x: Value, y: Value) -> Flags {
        if signed && ty == Type::I32 {
            return self.test_long_product(x, y);
        }
        let size = Size::Qword;
        let factors = [x, y].map(|it| self.extend(it, signed, size));
        let (found, expected) = match (Size::of(ty).is_wide(), signed) {
            (true, false) => {
                if self.selector.wants_checked_result() {
                    let product = self.product(factors);
                    self.selector.define_checked_result(product);
                }
                (self.binary(Binary::Umulh, size, factors), Addend::Immediate(0))
            }
            (true, true) => {
                let product = self.product(factors);
                self.selector.define_checked_result(product);
                let sign = Shifted { rm: product, shift: Shift::Ashr, count: 63 };
                (self.binary(Binary::Smulh, size, factors), Addend::Shifted(sign))
            }
            (false, _) => {
                let product = self.product(factors);
                let wrapped = match signed {
                    true => self.extract_signed(size, product, 0, ty.bits() - 1),
                    false => self.zero_extend(ty, product),
                };
                self.selector.define_checked_result(wrapped);
                (wrapped, Addend::register(product))
            }
        };
        self.compare(size, found, expected);
        Flags::Ne
    }

    /// The same for signed factors of 32 bits, which `smull` extends by itself.
    fn test_long_product(&mut self, x: Value, y: Value) -> Flags {
        let size = Size::Qword;
        let [rn, rm] = [x, y].map(|factor| self.low(factor));
        let product = self.define(Bank::Int, |rd| Inst::MultiplyAdd {
            subtracts: false,
            is_long: true,
            size,
            rd,
            rn,
            rm,
            ra: ZERO,
        });
        let extension = Extension { from: Size::Dword, signed: true };
        self.compare(size, product, Addend::Extended { rm: product, extension, count: 0 });
        if self.selector.wants_checked_result() {
            let wrapped = self.zero_extend(Type::I32, product);
            self.selector.define_checked_result(wrapped);
        }
        Flags::Ne
    }
}

fn int_flags(cond: IntCond) -> Flags {
    match cond {
        IntCond::Eq => Flags::Eq,
        IntCond::Ne => Flags::Ne,
        IntCond::Slt => Flags::Lt,
        IntCond::Sle => Flags::Le,
        IntCond::Sgt => Flags::Gt,
        IntCond::Sge => Flags::Ge,
        IntCond::Ult => Flags::Lo,
        IntCond::Ule => Flags::Ls,
        IntCond::Ugt => Flags::Hi,
        IntCond::Uge => Flags::Hs,
    }
}
