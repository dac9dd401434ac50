//! `partial-unroll`: puts a loop that does four rounds for each test in front of a small counted loop.
//!
//! ```text
//! do { sum += a[i]; } while (++i < n);   =>   while (i < n - 4) { sum += a[i]; … sum += a[i + 3]; i += 4; }
//!                                             do { sum += a[i]; } while (++i < n);
//! ```
//!
//! In so small a loop, counting and branching is half the work. The new loop stops while a round is left,
//! so the old one stays the only way out, and nothing after it changes. It is skipped if `n - 4` wraps.
//! It takes loops of one block, as after `loop-rotate`.

use std::collections::HashMap;

use irtool::analysis::{Evolution, ExitTest};
use irtool::prelude::*;

const ROUNDS: i64 = 4;
/// The step and its multiples must fit the counter's type.
const MAX_STEP: u64 = 1 << 16;

struct PartialUnroll {
    limit: usize,
}

register_pass!(
    function "partial-unroll",
    "Does four rounds of a small counted loop for each test; `limit` is the most instructions in a round",
    |params| Ok(PartialUnroll { limit: params.get("limit", 10)? })
);

/// A loop that goes on while `counter + step` compares with `end` as `cond` says.
struct Counted {
    body: Block,
    entry: Block,
    counter: Value,
    /// The instruction that steps the counter.
    next: Inst,
    step: i64,
    cond: IntCond,
    end: Value,
}

impl FunctionPass for PartialUnroll {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let is_small = |&block: &Block| {
            func.successors(block).contains(&block)
                && transform::duplication_cost(func, block, self.limit).is_some()
                && !func.block_insts(block).any(|inst| func.op(inst).is_call())
        };
        let bodies: Vec<_> = func.blocks().filter(is_small).collect();
        let found: Vec<_> = bodies.into_iter().filter_map(|it| Counted::find(func, it)).collect();
        cx.count("loops unrolled", found.len());
        found.into_iter().for_each(|counted| Unrolled::new(func, counted).build());
        Ok(())
    }
}

impl Counted {
    fn find(func: &Function, body: Block) -> Option<Self> {
        let loops = func.loops();
        let id = loops.innermost(body).filter(|&id| loops.blocks(id) == [body])?;
        let evolution = Evolution::new(func, &loops, id);
        let ExitTest { counter: tested, cond, limit: end, .. } = evolution.exit_test(body)?;
        let phi = func.phis(body).find(|&phi| func.phi_input(phi, body) == Some(tested))?;
        let counter = func.result(phi);
        let step = evolution.induction(counter).and(evolution.affine(counter))?.step.as_int()?;
        let cond = match (cond, step > 0) {
            // What is short of the end has not reached it.
            (IntCond::Ne, true) => IntCond::Ult,
            (IntCond::Ne, false) => IntCond::Ugt,
            (IntCond::Slt | IntCond::Sle | IntCond::Ult | IntCond::Ule, true) => cond,
            (IntCond::Sgt | IntCond::Sge | IntCond::Ugt | IntCond::Uge, false) => cond,
            _ => return None,
        };
        let entry = match *func.block_operands(phi) {
            [entry, latch] | [latch, entry] if latch == body => entry,
            _ => return None,
        };
        let fits = (1..MAX_STEP).contains(&step.unsigned_abs()) && func.ty(counter).bits() >= 32;
        let next = func.def(tested).filter(|_| fits)?;
        Some(Self { body, entry, counter, next, step, cond, end })
    }

    fn stepped(&self, mut build: Builder, from: Value, steps: i64) -> Value {
        match build.func().ty(from) {
            Type::Ptr => build.ptradd(from, steps * self.step),
            _ => build.binary(Op::Add, from, steps * self.step),
        }
    }
}

/// The new loop, while it is built.
struct Unrolled<'f> {
    func: &'f mut Function,
    old: Counted,
    /// The block that chooses between the two loops.
    before: Block,
    body: Block,
    /// What the registers of the old loop stand for in the round at hand.
    now: HashMap<Value, Value>,
}

impl<'f> Unrolled<'f> {
    fn new(func: &'f mut Function, old: Counted) -> Self {
        let before = func.split_edge(old.entry, old.body);
        let body = func.add_block_after(before);
        if let Some(name) = func.block_name(old.body) {
            func.set_block_name(body, &format!("{name}.unrolled"));
        }
        Self { func, old, before, body, now: HashMap::new() }
    }

    fn build(mut self) {
        let phis: Vec<_> = self.func.phis(self.old.body).collect();
        self.follow_edge(&phis, self.before);
        let end = self.old.stepped(self.func.before_terminator(self.before), self.old.end, -ROUNDS);
        self.guard(end);
        let new_phis: Vec<_> = phis.iter().map(|&phi| self.start_phi(phi)).collect();

        let mut insts: Vec<_> = self.func.block_insts(self.old.body).skip(phis.len()).collect();
        insts.pop();
        let first = self.now[&self.old.counter];
        for round in 0..ROUNDS {
            insts.iter().for_each(|&inst| self.copy(inst, round, first));
            self.follow_edge(&phis, self.old.body);
        }
        for (&old, new) in phis.iter().zip(new_phis) {
            let value = self.now[&self.func.result(old)];
            [old, new].into_iter().for_each(|phi| self.func.set_phi_input(phi, self.body, value));
        }
        let mut build = self.func.append(self.body);
        let has_room = build.icmp(self.old.cond, self.now[&self.old.counter], end);
        build.br(has_room, self.body, self.old.body);
    }

    /// Gives the phis their inputs from that block, all at once.
    fn follow_edge(&mut self, phis: &[Inst], from: Block) {
        let input = |&phi: &Inst| {
            Some((self.func.result(phi), self.value(self.func.phi_input(phi, from)?)))
        };
        let inputs: Vec<_> = phis.iter().filter_map(input).collect();
        self.now.extend(inputs);
    }

    fn guard(&mut self, end: Value) {
        let mut build = self.func.before_terminator(self.before);
        let does_not_wrap = build.icmp(self.old.cond, end, self.old.end);
        let has_room = build.icmp(self.old.cond, self.now[&self.old.counter], end);
        let both = build.binary(Op::And, does_not_wrap, has_room);
        self.func.set_terminator(self.before, Op::Br, &[both], &[self.body, self.old.body]);
    }

    fn start_phi(&mut self, old: Inst) -> Inst {
        let old = self.func.result(old);
        let phi = self.func.add_phi(self.body, self.func.ty(old));
        self.func.set_phi_input(phi, self.before, self.now[&old]);
        self.func.name_after(self.func.result(phi), old);
        self.now.insert(old, self.func.result(phi));
        phi
    }

    /// No round waits for the counter of the one before, and none but the first multiplies it.
    fn copy(&mut self, inst: Inst, round: i64, first: Value) {
        let old = self.func.results(inst).first().copied();
        let new = if inst == self.old.next {
            Some(self.old.stepped(self.func.append(self.body), first, round + 1))
        } else if let Some(factor) = self.factor(inst).filter(|_| round > 0) {
            let mut before = self.func.before_terminator(self.before);
            let stride = before.binary(Op::Mul, factor, self.old.step);
            old.map(|old| self.func.append(self.body).binary(Op::Add, self.now[&old], stride))
        } else {
            let operands: Vec<_> =
                self.func.operands(inst).iter().map(|&it| self.value(it)).collect();
            let new = old.map(|old| self.func.add_register(self.func.ty(old)));
            let (op, position) = (self.func.op(inst), self.func.position(inst));
            let mut build = self.func.append(self.body);
            let copy = build.with_position(position).inst(op, &operands, &[], new.as_slice());
            self.func.set_hints(copy, self.func.hints(inst));
            new
        };
        self.now.extend(old.zip(new));
    }

    /// What `inst` multiplies the counter by, if that is the same in every round.
    fn factor(&self, inst: Inst) -> Option<Value> {
        let (Op::Mul, &[x, y]) = self.func.view(inst) else { return None };
        let factor = [(x, y), (y, x)].into_iter().find(|it| it.0 == self.old.counter)?.1;
        (!is_made_in(self.func, self.old.body, factor)).then_some(factor)
    }

    fn value(&self, old: Value) -> Value {
        self.now.get(&old).copied().unwrap_or(old)
    }
}

fn is_made_in(func: &Function, block: Block, value: Value) -> bool {
    func.def(value).is_some_and(|def| func.block_of(def) == block)
}
