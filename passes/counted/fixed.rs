//! What a loop computes alike in every iteration, and when it ends.
//!
//! Without types in memory, any store may change the `n` or the `data` that a loop reads from a struct. Such
//! a load is made once, in front of the loop, and the stores are tested against its address. It must be one
//! that the first iteration is sure to make.

use rustc_hash::FxHashSet;

use irtool::analysis::{Evolution, Location, Loop, Loops};
use irtool::prelude::*;

use super::{Counted, Counter, Exit, Refusal};

/// How far the first iteration can be foreseen.
#[derive(Default)]
struct Foresight {
    has_stored: bool,
    /// What comes from a load after a store, and so may be wrong until the overlaps are tested.
    doubtful: FxHashSet<Value>,
    is_lost: bool,
}

impl Counted {
    pub(super) fn find_fixed_and_exits(
        &mut self,
        func: &Function,
        loops: &Loops,
        id: Loop,
        fixes_loads: bool,
    ) -> Result<(), Refusal> {
        let is_invariant = |value| transform::is_loop_invariant(func, loops, id, value);
        let mut sight = Foresight { is_lost: !fixes_loads, ..Foresight::default() };
        for block in self.blocks.clone() {
            for inst in func.block_insts(block) {
                let (op, operands) = func.view(inst);
                let is_given = operands.iter().all(|&it| is_invariant(it) || self.is_fixed(it));
                let is_doubtful = operands.iter().any(|it| sight.doubtful.contains(it));
                let is_fixed = match op {
                    Op::Phi => {
                        fixes_loads
                            && block == self.header()
                            && self.reloads(func, inst, is_invariant)
                    }
                    Op::Load(_) => {
                        is_given && !is_doubtful && !sight.is_lost && self.certain.contains(&block)
                    }
                    _ => is_given && func.is_speculatable(inst),
                };
                if is_fixed {
                    self.fix(func, inst);
                    let is_stale = sight.has_stored && matches!(op, Op::Load(_));
                    sight.doubtful.extend((is_doubtful || is_stale).then(|| func.result(inst)));
                }
                sight.has_stored |= matches!(op, Op::Store(_));
                sight.is_lost |= func.effects(inst).may_trap();
            }
            if func.successors(block).iter().any(|&to| !loops.contains(id, to)) {
                let exit = self.exit(func, loops, id, block);
                self.exits
                    .push(exit.ok_or("its number of iterations is not known before it starts")?);
                sight.is_lost |= !sight.doubtful.is_empty();
            }
        }
        let mut phis = self.fixed.iter().filter(|&&inst| func.op(inst) == Op::Phi);
        match phis.all(|&phi| self.is_fixed(self.next(func, phi))) {
            true => Ok(()),
            false => Err("it carries a value that it loads"),
        }
    }

    /// Whether `phi` only hands on what the last iteration loaded from an invariant address, as after `load-elim`.
    fn reloads(&self, func: &Function, phi: Inst, is_invariant: impl Fn(Value) -> bool) -> bool {
        let next = self.next(func, phi);
        let location = func.def(next).and_then(|load| Location::read_by(func, load));
        let is_number = func.ty(next).is_int() || func.ty(next) == Type::Ptr;
        is_number && !is_invariant(next) && location.is_some_and(|it| is_invariant(it.base()))
    }

    fn fix(&mut self, func: &Function, inst: Inst) {
        self.fixed.push(inst);
        self.fixed_values.insert(func.result(inst));
        self.assumptions.fix(func.result(inst));
    }

    fn exit(&mut self, func: &Function, loops: &Loops, id: Loop, block: Block) -> Option<Exit> {
        let stays = func.successors(block).iter().position(|&to| loops.contains(id, to))?;
        let condition = func.operands(func.terminator(block)?)[0];
        if self.is_fixed(condition) || transform::is_loop_invariant(func, loops, id, condition) {
            let is_early = block != self.latch() && self.certain.contains(&block);
            return is_early.then_some(Exit { block, stays, counter: None });
        }
        let evolution = Evolution::new(func, loops, id);
        let (test, count) = evolution.least_trip_count_at(block, &mut self.assumptions)?;
        let affine = evolution.affine_assuming(test.counter, &mut self.assumptions)?;
        let counter = Counter {
            first: affine.start,
            step: affine.step,
            cond: test.cond,
            limit: test.limit,
            count,
            assumptions: self.assumptions.clone(),
        };
        Some(Exit { block, stays, counter: Some(counter) })
    }
}
