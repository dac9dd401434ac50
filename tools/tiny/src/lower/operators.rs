//! The operations on [values](crate::value), each with the checks that keep a program defined.

use irtool::prelude::*;

use super::{Lowering, NO_ITEMS, NO_LIST, NO_NUMBER, OVERFLOW};
use crate::lexer::Token;
use crate::value::PAIR_TAG;

impl Lowering<'_> {
    pub fn binary(&mut self, at: Token, x: Value, y: Value) -> Value {
        if !matches!(at.text, "==" | "!=") {
            let both = self.build().binary(Op::Or, x, y);
            let has_list = self.test_tag(IntCond::Ne, both);
            self.trap_if(has_list, NO_NUMBER, at);
        }
        match at.text {
            "+" => self.checked(Op::Add, Op::SaddOverflow, x, y, at),
            "-" => self.checked(Op::Sub, Op::SsubOverflow, x, y, at),
            "*" => {
                let factor = self.build().binary(Op::Ashr, x, 1);
                self.checked(Op::Mul, Op::SmulOverflow, factor, y, at)
            }
            // These trap by themselves on a zero.
            "/" => {
                let quotient = self.build_at(at).binary(Op::Sdiv, x, y);
                self.checked(Op::Add, Op::SaddOverflow, quotient, quotient, at)
            }
            "%" => self.build_at(at).binary(Op::Srem, x, y),
            "==" => self.compare(IntCond::Eq, x, y),
            "!=" => self.compare(IntCond::Ne, x, y),
            "<" => self.compare(IntCond::Slt, x, y),
            "<=" => self.compare(IntCond::Sle, x, y),
            ">" => self.compare(IntCond::Sgt, x, y),
            ">=" => self.compare(IntCond::Sge, x, y),
            other => unreachable!("the parser knows no `{other}`"),
        }
    }

    /// The word at `offset` in the first pair of `list`.
    pub fn field(&mut self, list: Value, offset: usize, at: Token) -> Value {
        let is_number = self.test_tag(IntCond::Eq, list);
        self.trap_if(is_number, NO_ITEMS, at);
        let mut build = self.build();
        let tagged = build.cast(Op::Inttoptr, list, Type::Ptr);
        let address = build.ptradd(tagged, offset as i64 - PAIR_TAG as i64);
        build.load(Type::I64, address)
    }

    pub fn require_list(&mut self, value: Value, at: Token) {
        let is_number = self.test_tag(IntCond::Eq, value);
        let mut build = self.build();
        let is_nonzero = build.icmp(IntCond::Ne, value, 0);
        let is_wrong = build.binary(Op::And, is_number, is_nonzero);
        self.trap_if(is_wrong, NO_LIST, at);
    }

    /// Compares the tag of `value` with that of a number.
    fn test_tag(&mut self, cond: IntCond, value: Value) -> Value {
        let tag = self.build().binary(Op::And, value, PAIR_TAG as i64);
        self.build().icmp(cond, tag, 0)
    }

    fn checked(&mut self, op: Op, test: Op, x: Value, y: Value, at: Token) -> Value {
        let overflows = self.build().binary(test, x, y);
        self.trap_if(overflows, OVERFLOW, at);
        self.build_at(at).binary(op, x, y)
    }

    fn compare(&mut self, cond: IntCond, x: Value, y: Value) -> Value {
        let mut build = self.build();
        let holds = build.icmp(cond, x, y);
        let number = build.cast(Op::Zext, holds, Type::I64);
        build.binary(Op::Shl, number, 1)
    }

    fn trap_if(&mut self, condition: Value, code: u32, at: Token) {
        let [failed, passed] = ["failed", "passed"].map(|name| self.new_block(name));
        self.build_at(at).br(condition, failed, passed);
        self.block = failed;
        self.build_at(at).trap(code);
        self.block = passed;
    }
}
