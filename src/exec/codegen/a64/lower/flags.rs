//! Conditions: setting the flags, turning them into values, and the branches that need none.

use regalloc2::VReg;

use super::build::ZERO;
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::lower::Lower;
use crate::exec::codegen::target::encode::{Flags, precise, sized, word};
use crate::exec::codegen::target::inst::Condition;
use crate::ir::{FloatCond, Inst, IntCond, Op, Type, Value};

/// How many comparisons, joined by `and` and `or`, may follow the first in one chain.
const MAX_CHAIN: u32 = 4;

type Comparison = (IntCond, Value, Value);

impl Lower<'_> {
    /// What a branch on an `i1` tests, and the register that it reads itself.
    pub fn branch_condition(&mut self, value: Value) -> (Condition, Option<VReg>) {
        let (value, negates) = self.without_negation(value);
        let (condition, register) = match self
            .comparison_of(value)
            .and_then(|it| self.direct_test(it))
        {
            Some((condition, register)) => (condition, Some(register)),
            None if self.selector.test_of(value).is_some() || self.chain_of(value).is_some() => {
                (self.flags(value, MAX_CHAIN).into(), None)
            }
            None => (Condition::is_clear(0).negated(), Some(self.low(value))),
        };
        (if negates { condition.negated() } else { condition }, register)
    }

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

    /// The result of a comparison or an overflow test, as zero or one.
    pub fn truth_value(&mut self, inst: Inst) -> VReg {
        let holds = self.test(inst);
        self.op(holds.negated().on(word!(csinc w0, wzr, wzr, eq)), &[])
    }

    pub fn select_value(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        let (ty, holds) = (self.func.ty(if_true), self.flags(condition, MAX_CHAIN));
        if ty.is_float() {
            let choices = [if_true, if_false].map(|value| self.reg(value));
            return self
                .float_op(holds.on(precise(word!(fcsel s0, s0, s0, eq), Size::of(ty))), &choices);
        }
        let is_one = |value| self.func.as_constant(value).is_some_and(|it| it.bits() == 1);
        let (holds, x, y) = match is_one(if_true) {
            true => (holds.negated(), if_false, if_true),
            false => (holds, if_true, if_false),
        };
        let adds_one = is_one(y);
        let mut operand =
            |value| if ty.bits() < 32 { self.reg(value) } else { self.low_or_zero(value) };
        let (word, choices) = match adds_one {
            true => (word!(csinc w0, w0, w0, eq), [operand(x), ZERO]),
            false => (word!(csel w0, w0, w0, eq), [operand(x), operand(y)]),
        };
        self.op(holds.on(sized(word, Size::full(ty))), &choices)
    }

    /// Sets the flags from an `i1`, and says which test of them holds if it is true.
    fn flags(&mut self, value: Value, chain: u32) -> Flags {
        let (value, negates) = self.without_negation(value);
        let holds = match (self.selector.test_of(value), self.chain_of(value).filter(|_| chain > 0))
        {
            (Some(def), _) => self.test(def),
            (_, Some((op, first, last))) => {
                let first = self.flags(first, chain - 1);
                self.compare_unless_settled(op, first, last)
            }
            _ => {
                let register = self.low(value);
                self.compare(word!(tst w0, 1), &[register]);
                Flags::NE
            }
        };
        if negates { holds.negated() } else { holds }
    }

    fn without_negation(&self, value: Value) -> (Value, bool) {
        self.selector.complemented(value).map_or((value, false), |inner| (inner, true))
    }

    fn comparison_of(&self, value: Value) -> Option<Comparison> {
        self.comparison(self.selector.test_of(value)?)
    }

    /// What `inst` compares, in the order that saves an instruction.
    fn comparison(&self, inst: Inst) -> Option<Comparison> {
        let (Op::Icmp(cond), &[x, y]) = self.func.view(inst) else { return None };
        Some(if self.commuted(x, y).0 == x { (cond, x, y) } else { (cond.swapped(), y, x) })
    }

    /// `value` as the `and` or `or` of any condition and a comparison of integers.
    fn chain_of(&self, value: Value) -> Option<(Op, Value, Comparison)> {
        let (op @ (Op::And | Op::Or), &[x, y]) = self.selector.sole_use(value)? else {
            return None;
        };
        let ending_in = |first, last| Some((op, first, self.comparison_of(last)?));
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

    fn test(&mut self, inst: Inst) -> Flags {
        match (self.comparison(inst), self.func.view(inst)) {
            (Some(comparison), _) => self.compare_ints(comparison),
            (_, (Op::Fcmp(cond), &[x, y])) => self.compare_floats(cond, x, y),
            (_, (op, operands)) => self.test_overflow(op, operands[0], operands[1]),
        }
    }

    fn compare_ints(&mut self, (cond, x, y): Comparison) -> Flags {
        let (ty, signed) = (self.func.ty(x), cond.is_signed());
        let [word, test] =
            [word!(cmp w0, w0), word!(tst w0, w0)].map(|it| sized(it, Size::full(ty)));
        let masked = self.masked(x).filter(|_| matches!(cond, IntCond::Eq | IntCond::Ne));
        let (x, form) = match (self.comparable_number(y, signed), masked) {
            (Some(0), Some((x, mask))) => (self.low(x), self.logical(test, mask)),
            _ if ty.bits() >= 32 => (self.low(x), self.arithmetic(word, y)),
            (Some(number), _) => (self.comparable(x, signed), self.with_number(word, number)),
            _ => (self.comparable(x, signed), (word, Some(self.comparable(y, signed)))),
        };
        self.compare_with(x, form);
        int_flags(cond)
    }

    /// Goes on from the `first` operand of an `and` or `or`, whose outcome is in the flags.
    fn compare_unless_settled(&mut self, op: Op, first: Flags, (cond, x, y): Comparison) -> Flags {
        let (size, signed, holds) =
            (Size::full(self.func.ty(x)), cond.is_signed(), int_flags(cond));
        let x = self.comparable(x, signed);
        let (word, y) = match self.comparable_number(y, signed) {
            Some(number @ 0..32) => (word!(ccmp w0, 0, 0, eq) | (number as u32) << 16, None),
            Some(number @ -31..0) => (word!(ccmn w0, 0, 0, eq) | (-number as u32) << 16, None),
            _ => (word!(ccmp w0, w0, 0, eq), Some(self.comparable(y, signed))),
        };
        let word = match op {
            Op::And => first.or_else(word, holds.negated()),
            _ => first.negated().or_else(word, holds),
        };
        self.compare_with(x, (sized(word, size), y));
        holds
    }

    /// A NaN sets the flags for carry and overflow.
    fn compare_floats(&mut self, cond: FloatCond, x: Value, y: Value) -> Flags {
        let (size, needs_two) = (self.size(x), matches!(cond, FloatCond::One | FloatCond::Ueq));
        let x = self.reg(x);
        if self.func.as_constant(y).is_some_and(|it| it.bits() == 0) && !needs_two {
            self.compare(precise(word!(fcmp s0, 0.0), size), &[x]);
        } else {
            let y = self.reg(y);
            self.compare(precise(word!(fcmp s0, s0), size), &[x, y]);
            if needs_two {
                let again = Flags::VC.or_else(word!(fccmp s0, s0, 0, eq), Flags::EQ);
                self.compare(precise(again, size), &[x, y]);
            }
        }
        match cond {
            FloatCond::Oeq | FloatCond::Ueq => Flags::EQ,
            FloatCond::One | FloatCond::Une => Flags::NE,
            FloatCond::Ogt => Flags::GT,
            FloatCond::Oge => Flags::GE,
            FloatCond::Olt => Flags::MI,
            FloatCond::Ole => Flags::LS,
            FloatCond::Ugt => Flags::HI,
            FloatCond::Uge => Flags::PL,
            FloatCond::Ult => Flags::LT,
            FloatCond::Ule => Flags::LE,
            FloatCond::Ord => Flags::VC,
            FloatCond::Uno => Flags::VS,
        }
    }

    fn test_overflow(&mut self, op: Op, x: Value, y: Value) -> Flags {
        let ty = self.func.ty(x);
        let (word, holds) = match op {
            Op::SaddOverflow => (word!(cmn w0, w0), Flags::VS),
            Op::UaddOverflow => (word!(cmn w0, w0), Flags::HS),
            Op::SsubOverflow => (word!(cmp w0, w0), Flags::VS),
            Op::UsubOverflow => (word!(cmp w0, w0), Flags::LO),
            _ => return self.test_product(op == Op::SmulOverflow, ty, x, y),
        };
        let (word, x) = (sized(word, Size::full(ty)), self.low(x));
        let form = match ty.bits() {
            bits @ ..32 => (word | (32 - bits) << 10, Some(self.low(y))),
            _ => self.arithmetic(word, y),
        };
        let x = self.at_top(ty, x);
        self.compare_with(x, form);
        holds
    }

    /// Compares what does not fit with what it would be if the product did.
    fn test_product(&mut self, signed: bool, ty: Type, x: Value, y: Value) -> Flags {
        let factors = [x, y].map(|it| self.extend(it, signed, Size::Qword));
        if ty == Type::I64 && !signed {
            let high = self.op(word!(umulh x0, x0, x0), &factors);
            self.compare(word!(cmp x0, 0), &[high]);
            return Flags::NE;
        }
        let low = self.op(word!(mul x0, x0, x0), &factors);
        let (word, other) = match ty {
            Type::I64 => (word!(cmp x0, x0, asr 63), self.op(word!(smulh x0, x0, x0), &factors)),
            _ if signed => {
                (word!(cmp x0, x0), self.extract_signed(Size::Qword, low, 0, ty.bits() - 1))
            }
            _ => (word!(cmp x0, x0), self.zero_extend(ty, low)),
        };
        self.compare(word, &[other, low]);
        Flags::NE
    }
}

fn int_flags(cond: IntCond) -> Flags {
    match cond {
        IntCond::Eq => Flags::EQ,
        IntCond::Ne => Flags::NE,
        IntCond::Slt => Flags::LT,
        IntCond::Sle => Flags::LE,
        IntCond::Sgt => Flags::GT,
        IntCond::Sge => Flags::GE,
        IntCond::Ult => Flags::LO,
        IntCond::Ule => Flags::LS,
        IntCond::Ugt => Flags::HI,
        IntCond::Uge => Flags::HS,
    }
}
