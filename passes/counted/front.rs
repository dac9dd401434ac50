//! Writes the code in front of a counted loop.
//!
//! It assigns registers many times, those of the old loop too, and leaves the phis to `repair_ssa`.

use rustc_hash::FxHashMap;

use irtool::ir::Position;
use irtool::prelude::*;

use super::{Counted, Exit, Overlap, Transfer};

/// The weights of a test that is likely to hold, and of the back edge of a loop that is soon over.
const LIKELY: [u32; 2] = [31, 1];
const SHORT: [u32; 2] = [1, 1];

pub struct Front<'a> {
    pub func: &'a mut Function,
    pub counted: &'a Counted,
    variables: &'a mut IdSet<Value>,
    /// The block being written, and the one that enters the old loop.
    pub block: Block,
    fallback: Block,
    position: Option<Position>,
    /// How many iterations may be done here, and how many are by now.
    pub count: Value,
    pub done: Value,
    least: i64,
    leaves_one: bool,
    /// Where each stream starts, and its step.
    bases: Vec<Value>,
    steps: Vec<Value>,
    /// For the result of each phi of the header, the variable with which the old loop will start.
    resumed: FxHashMap<Value, Value>,
}

/// A loop that does a fixed number of the old one's iterations in each of its own.
pub struct Stage {
    /// The block before it, for what it needs throughout.
    pub setup: Block,
    top: Block,
    after: Option<Block>,
    width: i64,
    end: Value,
    /// The number of the first iteration at hand.
    index: Value,
    /// For each stream that an addressing mode cannot scale, its address.
    pointers: Vec<Option<Value>>,
}

impl<'a> Front<'a> {
    /// Writes the tests. What follows them has at least `least` iterations to do, and may read ahead into
    /// one more if it says that it `leaves_one`.
    pub fn open(
        func: &'a mut Function,
        counted: &'a Counted,
        variables: &'a mut IdSet<Value>,
        overlaps: &[Overlap],
        least: i64,
        leaves_one: bool,
    ) -> Self {
        let fallback = func.split_edge(counted.entry, counted.header());
        let block = func.split_edge(counted.entry, fallback);
        func.remove(func.terminator(block).expect("it jumps"));
        let position = func.terminator(counted.latch()).and_then(|branch| func.position(branch));
        let zero = func.int(Type::I64, 0);
        let mut this = Self {
            func,
            counted,
            variables,
            block,
            fallback,
            position,
            count: zero,
            done: zero,
            least,
            leaves_one,
            bases: Vec::new(),
            steps: Vec::new(),
            resumed: FxHashMap::default(),
        };
        this.take_over_phis();
        this.copy_fixed();
        this.count_iterations();
        this.test(overlaps);
        this
    }

    fn take_over_phis(&mut self) {
        for phi in Vec::from_iter(self.func.phis(self.counted.header())) {
            let start = self.func.phi_input(phi, self.fallback).expect("it enters the loop");
            let variable = self.variable(start);
            self.func.set_phi_input(phi, self.fallback, variable);
            self.func.name_after(variable, self.func.result(phi));
            self.resumed.insert(self.func.result(phi), variable);
        }
    }

    /// No load comes before an exit that the first iteration would have taken.
    fn copy_fixed(&mut self) {
        let counted = self.counted;
        let rank = |block| counted.blocks.iter().position(|&it| it == block);
        let mut exits = counted.exits.iter().peekable();
        for &inst in &counted.fixed {
            let (op, result) = (self.func.op(inst), self.func.result(inst));
            let here = rank(self.func.block_of(inst)).filter(|_| matches!(op, Op::Load(_)));
            while let Some(exit) = exits.next_if(|exit| rank(exit.block) < here) {
                self.require_first_passes(exit);
            }
            match op {
                Op::Phi => self.assign(result, self.resumed[&result]),
                _ => _ = self.copy(inst, |block| block),
            }
        }
        exits
            .filter(|exit| exit.counter.is_none())
            .for_each(|exit| self.require_first_passes(exit));
    }

    fn require_first_passes(&mut self, exit: &Exit) {
        let Some(counter) = &exit.counter else {
            let branch = self.func.terminator(exit.block).expect("it branches");
            let condition = self.func.operands(branch)[0];
            let passes = self.build().binary(Op::Xor, condition, exit.stays as i64);
            return self.require(passes);
        };
        let mut build = self.build();
        let (one, first) = (build.int(Type::I64, 1), counter.first.build(&mut build));
        let passes = build.icmp(counter.cond, first, counter.limit);
        let holds = counter.assumptions.build(&mut build, one);
        holds.into_iter().chain([passes]).for_each(|it| self.require(it));
    }

    fn count_iterations(&mut self) {
        let (counted, least) = (self.counted, self.least);
        let leaves_one = i64::from(self.leaves_one);
        let mut build = self.build();
        let mut fewest = None;
        for Exit { block, counter, .. } in &counted.exits {
            let Some(counter) = counter else { continue };
            // The last iteration is a whole one only if it ends at the latch.
            let spare = match *block == counted.latch() {
                true => leaves_one.max((!counted.can_skip_rest).into()),
                false => leaves_one + 1,
            };
            let count = counter.count.build(&mut build);
            let count = build.binary(Op::Sub, count, spare);
            fewest = Some(fewest.map_or(count, |other| {
                let is_less = build.icmp(IntCond::Slt, count, other);
                build.select(is_less, count, other)
            }));
        }
        let count = fewest.expect("the latch has a counter");
        let is_enough = build.icmp(IntCond::Sge, count, least);
        self.count = count;
        self.require(is_enough);
    }

    fn test(&mut self, overlaps: &[Overlap]) {
        let (counted, count) = (self.counted, self.count);
        for &phi in &counted.fixed {
            if self.func.op(phi) == Op::Phi {
                let (first, next) = (self.func.result(phi), counted.next(self.func, phi));
                let is_same = self.build().icmp(IntCond::Eq, first, next);
                self.require(is_same);
            }
        }
        // What is read ahead is only there if the iteration that is left over does not wrap either.
        let covered = match self.leaves_one {
            true => self.build().binary(Op::Add, count, 1),
            false => count,
        };
        if let Some(holds) = counted.assumptions.build(&mut self.build(), covered) {
            self.require(holds);
        }
        if overlaps.iter().any(Overlap::depends_on_count) {
            let is_sane = self.build().icmp(IntCond::Ult, count, 1 << 32);
            self.require(is_sane);
        }
        for stream in &counted.streams {
            let [base, step] = [&stream.start, &stream.step].map(|it| it.build(&mut self.build()));
            self.bases.push(base);
            self.steps.push(step);
        }
        let bases = self.bases.clone();
        for overlap in overlaps {
            let is_apart = overlap.build(&mut self.build(), counted, &bases, count);
            self.require(is_apart);
        }
    }

    /// Leaves all to the old loop, unless `condition` holds.
    pub fn require(&mut self, condition: Value) {
        let next = self.func.add_block_after(self.block);
        self.branch(condition, [next, self.fallback], Some(LIKELY));
        self.block = next;
    }

    fn branch(&mut self, condition: Value, [yes, no]: [Block; 2], weights: Option<[u32; 2]>) {
        let branch = self.build().br(condition, yes, no);
        self.func.set_weights(branch, weights.as_ref().map(|it| &it[..]));
    }

    /// Begins a loop for as many times `width` iterations as are left. It is a power of two, and less than
    /// that of any stage before.
    pub fn start_stage(&mut self, width: i64, name: &str) -> Stage {
        let (count, done) = (self.count, self.done);
        let end = self.build().binary(Op::And, count, -width);
        let setup = self.func.add_block_after(self.block);
        let top = self.func.add_block_after(setup);
        let is_sure = self.func.as_int(done) == Some(0) && self.least >= width;
        let after = (!is_sure).then(|| self.func.add_block_after(top));
        if let Some(after) = after {
            let has_any = self.build().icmp(IntCond::Ne, done, end);
            self.branch(has_any, [setup, after], Some([3, 1]));
        } else {
            self.build().jump(setup);
        }
        self.block = setup;
        let index = self.variable(done);
        let pointers = (0..self.bases.len()).map(|stream| {
            let is_scaled = matches!(self.counted.streams[stream].stride, Some(0 | 1 | 2 | 4 | 8));
            (!is_scaled).then(|| self.stream_at(stream, done)).map(|start| self.variable(start))
        });
        let pointers = pointers.collect();
        self.build().jump(top);
        self.block = top;
        if let Some(old) = self.func.block_name(self.counted.header()) {
            self.func.set_block_name(top, &format!("{old}.{name}"));
        }
        Stage { setup, top, after, width, end, index, pointers }
    }

    /// Closes the loop of `stage`, and lets `finish` write what follows it.
    pub fn end_stage(&mut self, stage: &Stage, finish: impl FnOnce(&mut Self)) {
        for (stream, pointer) in stage.pointers.iter().enumerate() {
            if let Some(pointer) = *pointer {
                let next = self.step_on(stage, stream, pointer, stage.width);
                self.assign(pointer, next);
            }
        }
        let next = self.build().binary(Op::Add, stage.index, stage.width);
        self.assign(stage.index, next);
        let has_more = self.build().icmp(IntCond::Ne, next, stage.end);
        let below = self.func.add_block_after(self.block);
        let is_first = self.func.as_int(self.done) == Some(0);
        self.branch(has_more, [stage.top, below], (!is_first).then_some(SHORT));
        self.block = below;
        self.done = stage.end;
        finish(self);
        if let Some(after) = stage.after {
            self.build().jump(after);
            self.block = after;
        }
    }

    /// The address of `access`, so many iterations `ahead` of the first at hand, plus some `bytes`.
    pub fn address(&mut self, stage: &Stage, access: &Transfer, ahead: i64, bytes: i64) -> Value {
        let (stream, offset) = access.place.expect("the address is affine");
        let first = stage.pointers[stream].unwrap_or_else(|| self.stream_at(stream, stage.index));
        let moved = self.step_on(stage, stream, first, ahead);
        self.offset(moved, offset + bytes)
    }

    /// The address of `access` in the iteration of this number.
    pub fn address_at(&mut self, access: &Transfer, iteration: Value) -> Value {
        let (stream, offset) = access.place.expect("the address is affine");
        let first = self.stream_at(stream, iteration);
        self.offset(first, offset)
    }

    fn stream_at(&mut self, stream: usize, iteration: Value) -> Value {
        let (base, step) = (self.bases[stream], self.steps[stream]);
        let offset = match self.counted.streams[stream].stride {
            Some(0) => return base,
            Some(1) => iteration,
            Some(stride) if stride > 0 && stride.count_ones() == 1 => {
                self.build().binary(Op::Shl, iteration, i64::from(stride.ilog2()))
            }
            _ => self.build().binary(Op::Mul, iteration, step),
        };
        self.build().ptradd(base, offset)
    }

    fn step_on(&mut self, stage: &Stage, stream: usize, from: Value, steps: i64) -> Value {
        if let Some(stride) = self.counted.streams[stream].stride {
            return self.offset(from, stride * steps);
        }
        let step = self.steps[stream];
        let bytes = self.func.before_terminator(stage.setup).binary(Op::Mul, step, steps);
        self.build().ptradd(from, bytes)
    }

    /// Most offsets are zero, and `fold` would have to take each out again.
    fn offset(&mut self, address: Value, bytes: i64) -> Value {
        if bytes == 0 { address } else { self.build().ptradd(address, bytes) }
    }

    /// The variable that holds what the phi with this result would be after the iterations so far. That of
    /// a counter keeps its start until the end.
    pub fn resumed(&self, phi: Value) -> Value {
        self.resumed[&phi]
    }

    /// What the phi with this result is after the stages so far.
    pub fn now(&mut self, phi: Value) -> Value {
        let (resumed, done) = (self.resumed(phi), self.done);
        match self.counted.counters.iter().find(|it| it.value == phi) {
            Some(counter) => advance(&mut self.build(), resumed, counter.op, counter.step, done),
            None => resumed,
        }
    }

    /// The same, for the [`setup`](Stage::setup) of the stage at hand.
    pub fn at_start_of(&mut self, stage: &Stage, phi: Value) -> Value {
        let counter =
            self.counted.counters.iter().find(|it| it.value == phi).expect("it is a counter");
        let start = self.resumed(phi);
        advance(
            &mut self.func.before_terminator(stage.setup),
            start,
            counter.op,
            counter.step,
            self.done,
        )
    }

    /// Goes on with the old loop, or past it if no iteration is left.
    pub fn close(mut self) {
        let (counted, done) = (self.counted, self.done);
        for counter in &counted.counters {
            let now = self.now(counter.value);
            self.assign(self.resumed(counter.value), now);
        }
        let exit = counted.exits.last().expect("the latch has one");
        let branch = self.func.terminator(exit.block).expect("it branches");
        self.func.set_weights(branch, Some(&SHORT));
        let may_skip = counted.can_skip_rest && !self.leaves_one;
        let (Some(counter), true) = (&exit.counter, may_skip) else {
            let fallback = self.fallback;
            self.build().jump(fallback);
            return;
        };
        let mut build = self.build();
        let [first, step] = [&counter.first, &counter.step].map(|it| it.build(&mut build));
        let op = if build.func().ty(first) == Type::Ptr { Op::Ptradd } else { Op::Add };
        let steps = build.binary(Op::Sub, done, 1);
        let last = advance(&mut build, first, op, step, steps);
        let goes_on = build.icmp(counter.cond, last, counter.limit);
        let skip = self.func.add_block_after(self.block);
        self.branch(goes_on, [self.fallback, skip], None);
        self.block = skip;
        self.leave_for(self.func.successors(exit.block)[1 - exit.stays]);
    }

    /// Does as the latch would have done.
    fn leave_for(&mut self, target: Block) {
        let counted = self.counted;
        for phi in Vec::from_iter(self.func.phis(counted.header())) {
            let next = counted.next(self.func, phi);
            if counted.defines(next) {
                self.assign(next, self.resumed(self.func.result(phi)));
            }
        }
        for phi in Vec::from_iter(self.func.phis(target)) {
            let input = self.func.phi_input(phi, counted.latch()).expect("the latch leads there");
            self.func.set_phi_input(phi, self.block, input);
        }
        self.build().jump(target);
    }

    pub fn build(&mut self) -> Builder<'_> {
        let mut build = self.func.append(self.block);
        build.with_position(self.position);
        build
    }

    /// A new register that may be assigned again.
    pub fn variable(&mut self, first: Value) -> Value {
        let variable = self.func.add_register(self.func.ty(first));
        self.assign(variable, first);
        variable
    }

    /// The same, with its first value from before the loop of `stage`.
    pub fn variable_of(&mut self, stage: &Stage, first: Value) -> Value {
        let variable = self.func.add_register(self.func.ty(first));
        self.variables.insert(variable);
        self.func.before_terminator(stage.setup).assign(variable, first);
        variable
    }

    pub fn assign(&mut self, variable: Value, value: Value) {
        self.variables.insert(variable);
        self.build().assign(variable, value);
    }

    /// Repeats an instruction of the old loop, with the same registers.
    pub fn copy(&mut self, inst: Inst, new_block: impl Fn(Block) -> Block) -> Inst {
        let (op, position) = (self.func.op(inst), self.func.position(inst));
        let [operands, results] =
            [self.func.operands(inst), self.func.results(inst)].map(<[_]>::to_vec);
        let targets =
            Vec::from_iter(self.func.block_operands(inst).iter().map(|&it| new_block(it)));
        let copy = self.build().with_position(position).inst(op, &operands, &targets, &results);
        self.func.set_hints(copy, self.func.hints(inst));
        self.variables.extend(results);
        copy
    }
}

/// `start` after so many `steps`, which is an `i64`.
fn advance(build: &mut Builder, start: Value, op: Op, step: Value, steps: Value) -> Value {
    let ty = build.func().ty(step);
    let steps = if ty == Type::I64 { steps } else { build.cast(Op::Trunc, steps, ty) };
    let distance = build.binary(Op::Mul, steps, step);
    build.binary(op, start, distance)
}
