//! Random control flow.

use super::{Generator, INTS};
use crate::ir::{Block, Constant, IntCond, Op, Type, Value};

impl Generator<'_> {
    /// Up to `most` statements, nested at most `depth` deep.
    pub fn statements(&mut self, most: i64, depth: u32) {
        for _ in 0..=self.rng.below(most) {
            let Some(left) = self.budget.checked_sub(self.repeats) else { return };
            self.budget = left;
            match self.rng.below(if depth == 0 { 12 } else { 33 }) {
                0..11 => self.plain_statement(),
                11 => self.leave_early(),
                12..17 => self.conditional(depth - 1),
                17..22 => self.counted_loop(8, |this| this.statements(5, depth - 1)),
                22..24 => self.switch(depth - 1),
                24 => self.tangle(),
                25..27 => self.loop_of_calls(),
                27 => self.unreachable_code(),
                28 => self.switch_of_constants(),
                _ => self.array_loop(),
            }
        }
    }

    pub fn enter(&mut self, block: Block) {
        self.block = block;
        self.at_hand = self.loops.iter().map(|&(counter, _)| counter).collect();
    }

    pub fn jump_and_enter(&mut self, block: Block) {
        self.build().jump(block);
        self.enter(block);
    }

    /// New blocks, printed right after the current one.
    pub fn blocks<const N: usize>(&mut self) -> [Block; N] {
        let mut blocks = [(); N].map(|()| self.func.add_block_after(self.block));
        blocks.reverse();
        blocks
    }

    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let [then, join] = self.blocks();
        self.build().br(condition, then, join);
        self.enter(then);
        body(self);
        self.jump_and_enter(join);
    }

    /// Ends the block with a branch on some condition.
    fn branch(&mut self, targets: [Block; 2]) {
        let (op, operands) = match self.rng.below(6) {
            0 => (Op::Br, vec![self.now_and_then()]),
            1 => (Op::Br, vec![self.expression(Type::I1, 2)]),
            _ => match self.test(1) {
                (Op::Icmp(cond), pair) if self.fuses => (Op::BrIcmp(cond), pair.to_vec()),
                (Op::Fcmp(cond), pair) if self.fuses => (Op::BrFcmp(cond), pair.to_vec()),
                (op, [x, y]) => (Op::Br, vec![self.build().binary(op, x, y)]),
            },
        };
        self.build().inst(op, &operands, &targets, &[]);
    }

    /// A condition that holds by chance, or only once a loop has warmed up.
    fn now_and_then(&mut self) -> Value {
        match self.loops.last() {
            Some(&(counter, _)) if self.rng.one_in(2) => {
                let cond = self.rng.pick(&[IntCond::Eq, IntCond::Sgt, IntCond::Slt]);
                let round = self.rng.below(80);
                self.build().icmp(cond, counter, round)
            }
            _ => {
                let (hash, mask) = (self.hash, self.rng.pick(&[1, 3, 15, 63]));
                let bits = self.build().binary(Op::And, hash, mask);
                self.build().icmp(IntCond::Eq, bits, 0)
            }
        }
    }

    fn conditional(&mut self, depth: u32) {
        let [second_test, then, otherwise, join] = self.blocks();
        match self.rng.below(8) {
            0 => self.branch([second_test, otherwise]),
            1 => self.branch([then, second_test]),
            2 => self.branch([second_test, second_test]),
            _ => _ = self.build().jump(second_test),
        }
        self.enter(second_test);
        let has_else = self.rng.one_in(2);
        self.branch([then, if has_else { otherwise } else { join }]);
        for arm in [then, otherwise] {
            self.enter(arm);
            self.statements(2, depth);
            self.build().jump(join);
        }
        self.enter(join);
    }

    /// A `continue`, a `break`, a `return` or a trap.
    fn leave_early(&mut self) {
        let condition = self.now_and_then();
        let [rest] = self.blocks();
        let target = if self.program.may_trap && self.rng.one_in(2) {
            let op = Op::Trap(self.rng.below(100) as u32);
            let ([stop], op) = (self.blocks(), self.rng.pick(&[op, Op::Unreachable]));
            self.func.append(stop).effect(op, &[]);
            stop
        } else if !self.loops.is_empty() {
            let (_, targets) = self.rng.pick(&self.loops);
            self.rng.pick(&targets)
        } else if self.func.params().is_empty() {
            rest
        } else {
            self.exit
        };
        self.build().br(condition, target, rest);
        self.enter(rest);
    }

    /// Calls through a pointer that changes now and then, which a trace must notice.
    fn loop_of_calls(&mut self) {
        let Some(callees) = self.affordable_callees(4) else { return };
        self.counted_loop(callees.cost + 1, |this| {
            this.budget = this.budget.saturating_sub(callees.cost * this.repeats);
            let [first, second] = callees.functions.map(|symbol| this.func.address(symbol));
            let (condition, depth) = (this.now_and_then(), this.index(Type::I32, 3));
            let pointer = this.build().select(condition, first, second);
            this.call(callees.functions[0], Some(pointer), depth);
        });
    }

    /// Counts up or down, with its test at the top or the bottom. A round costs about `cost`.
    fn counted_loop(&mut self, cost: u64, round: impl FnOnce(&mut Self)) {
        let most = self.rng.pick(&[3, 7, 31, 127, 255]).min(self.budget / self.repeats / cost + 1);
        let ty = self.rng.pick(&[Type::I16, Type::I32, Type::I32, Type::I64]);
        let rounds = match self.rng.one_in(2) {
            true => self.func.int(ty, most as i64),
            false => self.index(ty, most as i64),
        };
        let (zero, counter) = (self.func.int(ty, 0), self.func.add_register(ty));
        let (start, step, cond, limit) = match self.rng.one_in(4) {
            true => (rounds, -1, IntCond::Sgt, zero),
            false => (zero, 1, self.rng.pick(&[IntCond::Slt, IntCond::Ult, IntCond::Sle]), rounds),
        };
        let step = self.func.int(ty, step);
        self.build().assign(counter, start);

        let [header, body, latch, done] = self.blocks();
        let tests_first = self.rng.one_in(2);
        self.jump_and_enter(header);
        if tests_first {
            let more = self.build().icmp(cond, counter, limit);
            self.build().br(more, body, done);
        } else {
            self.build().jump(body);
        }
        self.loops.push((counter, [latch, done]));
        self.enter(body);
        if self.rng.one_in(4) {
            let (wide, factor) = (self.resize(counter, Type::I64), self.constant(Type::I64));
            let product = self.build().binary(Op::Mul, wide, factor);
            self.observe(product);
        }
        self.repeated(most, round);
        self.loops.pop();

        self.jump_and_enter(latch);
        let (fuses, tests_old_value) = (self.fuses, self.rng.one_in(3));
        let mut build = self.build();
        if fuses && !tests_first {
            build.inst(Op::BrStep(cond), &[counter, step, limit], &[header, done], &[counter]);
        } else {
            let old = build.unary(Op::Copy, counter);
            build.inst(Op::Add, &[counter, step], &[], &[counter]);
            if tests_first {
                build.jump(header);
            } else {
                let more = build.icmp(cond, if tests_old_value { old } else { counter }, limit);
                build.br(more, header, done);
            }
        }
        self.enter(done);
        self.at_hand.push(counter);
    }

    fn repeated(&mut self, rounds: u64, body: impl FnOnce(&mut Self)) {
        let outer = self.repeats;
        self.repeats *= rounds;
        body(self);
        self.repeats = outer;
    }

    /// Dense or sparse, with shared targets and arms that fall through.
    fn switch(&mut self, depth: u32) {
        let ty = self.rng.pick(&[Type::I8, Type::I32, Type::I32, Type::I64]);
        let first = if self.rng.one_in(2) { 0 } else { self.rng.constant(ty).signed() };
        let stride = self.rng.pick(&[1, 1, 1, 3, 1001, 0x1_0000_0001]);
        let index = self.index(ty, 15);
        let spread = self.build().binary(Op::Mul, index, stride);
        let selector = self.build().binary(Op::Add, spread, first);

        let all: [Block; 5] = self.blocks();
        let mut cases = Vec::new();
        let density = self.rng.pick(&[1, 2, 8]);
        for index in 0..14 {
            if self.rng.one_in(density) {
                let case = Constant::int(ty, first.wrapping_add(index * stride));
                cases.push((case.signed(), self.rng.pick(&all)));
            }
        }
        let (default, join) = (self.rng.pick(&all), all[4]);
        self.build().switch(selector, default, &cases);
        for pair in all.windows(2) {
            self.enter(pair[0]);
            self.statements(1, depth.min(1));
            let next = self.rng.pick(&[pair[1], join, join]);
            self.build().jump(next);
        }
        self.enter(join);
    }

    fn switch_of_constants(&mut self) {
        // With the smaller mask, the cases leave nothing for the default.
        let (mask, first, count) = self.rng.pick(&[(7, 0, 5), (7, 2, 5), (3, 0, 4)]);
        let (ty, index) = (self.rng.pick(&INTS), self.index(Type::I32, mask));
        let chosen = self.func.add_register(ty);
        let [arms @ .., join] = self.blocks::<7>();
        let cases: Vec<_> = (first..).zip(arms).take(count).collect();
        self.build().switch(index, arms[5], &cases);
        for arm in arms {
            let constant = self.constant(ty);
            self.func.append(arm).assign(chosen, constant);
            self.func.append(arm).jump(join);
        }
        self.enter(join);
        self.observe(chosen);
    }

    /// Blocks that branch to each other at random until the fuel is gone: seldom reducible.
    fn tangle(&mut self) {
        let rounds = self.rng.pick(&[5, 20, 150]).min(self.budget / self.repeats / 8 + 1);
        let fuel = self.func.add_register(Type::I32);
        self.build().assign(fuel, rounds as i64);
        let [a, b, c, d, done] = self.blocks();
        let nodes = &[a, b, c, d][..2 + self.rng.below(3) as usize];
        self.branch([a, b]);
        for node in [a, b, c, d] {
            self.enter(node);
            self.repeated(rounds.div_ceil(2), |this| this.statements(2, 0));
            let [fork] = self.blocks();
            let mut build = self.build();
            let less = build.binary(Op::Sub, fuel, 1);
            build.assign(fuel, less);
            let more = build.icmp(IntCond::Sgt, fuel, 0);
            build.br(more, fork, done);
            self.enter(fork);
            let targets = [self.rng.pick(nodes), self.rng.pick(nodes)];
            self.branch(targets);
        }
        self.enter(done);
    }

    /// A loop that nothing enters, and that leads into live code.
    fn unreachable_code(&mut self) {
        let [stray, join] = self.blocks();
        self.build().jump(join);
        self.enter(stray);
        self.plain_statement();
        self.branch([stray, join]);
        self.enter(join);
    }
}
