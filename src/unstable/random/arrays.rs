//! Loops over arrays, of the shapes that the loop passes rewrite. The arrays often overlap.

use super::{Generator, REACH};
use crate::ir::{FloatCond, IntCond, Op, Type, Value};

const ELEMENTS: [Type; 7] =
    [Type::I8, Type::I8, Type::I16, Type::I16, Type::I32, Type::I64, Type::F32];

/// What one iteration has to work with.
struct Round {
    counter: Value,
    /// Of the elements, and of what is computed from them.
    stored: Type,
    computed: Type,
    arrays: [Value; 3],
    /// How many numbers an element has.
    fields: i64,
    /// A number and a condition that are the same in every iteration.
    factor: Value,
    flag: Value,
}

impl Generator<'_> {
    pub fn array_loop(&mut self) {
        let stored = self.rng.pick(&ELEMENTS);
        let is_widened = stored.is_int() && stored.bits() < 32 && !self.rng.one_in(3);
        let computed = if is_widened { Type::I32 } else { stored };
        let fields = if stored.bytes() <= 2 { self.rng.pick(&[1, 1, 1, 2, 3, 4]) } else { 1 };
        let most = 1 << (REACH / i64::from(stored.bytes()) / fields).ilog2();
        let Some(left) = self.budget.checked_sub(self.repeats * most as u64 / 4) else { return };
        self.budget = left;
        let ty = self.rng.pick(&[Type::I32, Type::I32, Type::I64]);
        let arrays = [self.base(), self.base(), self.base()];
        let [factor, flag] = [computed, Type::I1].map(|ty| self.operand(ty));
        let [total, counter] = [computed, ty].map(|ty| self.func.add_register(ty));
        let (first, end) = (self.index(ty, 3), self.index(ty, most - 1));
        self.build().assign(total, factor);
        self.build().assign(counter, first);

        let [header, body, done] = self.blocks();
        self.jump_and_enter(header);
        let cond = self.rng.pick(&[IntCond::Slt, IntCond::Slt, IntCond::Ult, IntCond::Sle]);
        let more = self.build().icmp(cond, counter, end);
        self.build().br(more, body, done);
        self.enter(body);
        self.array_statement(
            &Round { counter, stored, computed, arrays, fields, factor, flag },
            total,
        );
        let next = self.build().binary(Op::Add, counter, 1);
        self.build().assign(counter, next);
        self.build().jump(header);
        self.enter(done);
        self.observe(total);
    }

    fn array_statement(&mut self, round: &Round, total: Value) {
        let join = match round.computed.is_float() {
            true => Op::Fadd,
            false => self.rng.pick(&[Op::Add, Op::Add, Op::Xor, Op::Or]),
        };
        match self.rng.below(8) {
            _ if round.fields > 1 => self.map_element(round),
            0 => self.store_field(round, round.factor, 0),
            1 => {
                let element = self.lane_value(round, 0);
                self.store_field(round, element, 0);
            }
            2 => self.when(round.flag, |this| this.map_element(round)),
            3 | 4 => self.map_element(round),
            5 => {
                // A sum in memory, which an array may or may not reach.
                let (place, term) = (self.rng.pick(&self.regions), self.lane_value(round, 1));
                let old = self.build().load(round.computed, place);
                let new = self.build().binary(join, old, term);
                let new = self.without_nan(new);
                self.build().store(new, place);
            }
            choice => {
                let term = self.lane_value(round, 2);
                let next = match choice {
                    6 => self.build().binary(join, total, term),
                    _ => self.extreme(total, term),
                };
                self.build().assign(total, next);
            }
        }
    }

    fn map_element(&mut self, round: &Round) {
        let first = self.rng.below(round.fields);
        for field in first..first + round.fields {
            let value = self.lane_value(round, if round.fields > 1 { 2 } else { 3 });
            self.store_field(round, value, field % round.fields);
        }
    }

    fn store_field(&mut self, round: &Round, value: Value, field: i64) {
        let value = self.without_nan(value);
        let value = self.resize(value, round.stored);
        let address = self.field(round, round.arrays[0], field);
        self.build().store(value, address);
    }

    fn field(&mut self, round: &Round, array: Value, field: i64) -> Value {
        let (index, size) =
            (self.resize(round.counter, Type::I64), i64::from(round.stored.bytes()));
        let mut build = self.build();
        let offset = build.binary(Op::Mul, index, size * round.fields);
        let element = build.ptradd(array, offset);
        build.ptradd(element, size * field)
    }

    /// A tree over the elements of this iteration, at most `depth` deep.
    fn lane_value(&mut self, round: &Round, depth: u32) -> Value {
        use Op::*;
        if depth == 0 || self.rng.one_in(4) {
            let (array, field) = (self.rng.pick(&round.arrays), self.rng.below(round.fields));
            let address = self.field(round, array, field);
            let element = self.build().load(round.stored, address);
            return self.resize(element, round.computed);
        }
        let x = self.lane_value(round, depth - 1);
        let y = match self.rng.below(6) {
            0 => round.factor,
            1 => self.constant(round.computed),
            2 if round.computed.is_int() => self.resize(round.counter, round.computed),
            _ => self.lane_value(round, depth - 1),
        };
        let (op, y) = match self.rng.below(5) {
            0 => return self.extreme(x, y),
            _ if round.computed.is_float() => (self.rng.pick(&[Fadd, Fsub, Fmul]), y),
            1 => (
                self.rng.pick(&[Shl, Lshr, Ashr]),
                self.func.int(round.computed, self.rng.below(9)),
            ),
            _ => (self.rng.pick(&[Add, Add, Sub, Mul, And, Xor]), y),
        };
        self.build().binary(op, x, y)
    }

    fn extreme(&mut self, x: Value, y: Value) -> Value {
        let test = match self.func.ty(x).is_float() {
            true => Op::Fcmp(self.rng.pick(&[FloatCond::Olt, FloatCond::Ogt, FloatCond::Ole])),
            false => Op::Icmp(self.rng.pick(IntCond::ALL)),
        };
        let holds = self.build().binary(test, x, y);
        self.build().select(holds, x, y)
    }
}
