//! Jumps, branches and jump tables.

use regalloc2::{Block, Function as _};

use super::Emitter;
use crate::exec::codegen::assembler::Label;
use crate::exec::codegen::inst::Inst;
use crate::exec::codegen::target::*;

/// The most steps on the path to a jump table, and in an epilogue, that are copied to save a jump.
const MAX_DISPATCH: usize = 20;
const MAX_EPILOGUE: usize = 2;

impl<'a, T: Target> Emitter<'a, T>
where
    Self: Emit<T>,
{
    /// Copies a short path out of the function, or on to a jump table. Each case of an interpreter's
    /// loop then ends in an indirect jump of its own, which the CPU predicts far better.
    pub(super) fn jump(&mut self, target: Block) {
        let target = self.steps.destination(target);
        if Some(target) == self.next {
            return;
        }
        let may_copy = !self.in_cold_block && !self.steps.starts_frame(self.code, target);
        let returns = matches!(self.terminator(target), Inst::Return)
            && self.steps.of(target).len() <= MAX_EPILOGUE
            && self.has_short_epilogue();
        match self.steps_to_table(target, MAX_DISPATCH).is_some() || returns {
            true if may_copy => self.block(target),
            _ => self.asm.reach(T::Reach::JUMP, self.label(target)),
        }
    }

    /// The length of the shortest path from `block` through a jump table, unless it exceeds `limit`.
    fn steps_to_table(&self, block: Block, limit: usize) -> Option<usize> {
        /// What a branch counts as, so that the search stays shallow.
        const BRANCH: usize = 3;
        let block = self.steps.destination(block);
        let terminator = self.terminator(block);
        let own =
            self.steps.of(block).len() + if let Inst::Branch(..) = terminator { BRANCH } else { 0 };
        let left = limit.checked_sub(own).filter(|_| self.has_table)?;
        if let Inst::Table(_) = terminator {
            return Some(own);
        }
        let onward = self.code.block_succs(block).iter();
        Some(own + onward.filter_map(|&to| self.steps_to_table(to, left)).min()?)
    }

    fn terminator(&self, block: Block) -> &'a Inst<T> {
        &self.code.insts[self.code.block_insns(block).last().index()].inst
    }

    pub(super) fn branch(&mut self, condition: T::Condition, if_true: Block, if_false: Block) {
        let [first, second] = [if_true, if_false].map(|block| self.steps.destination(block));
        // The path that is not branched off to: best the next block, then the nearer to a jump table.
        let rank = |block: Block| {
            let distance = || self.steps_to_table(block, MAX_DISPATCH).unwrap_or(usize::MAX);
            (Some(block) != self.next).then(|| (distance(), self.code.is_block_cold(block)))
        };
        let (condition, taken, other) = match rank(first) < rank(second) {
            true => (condition.negated(), second, first),
            false => (condition, first, second),
        };
        self.asm.reach(condition, self.label(taken));
        self.jump(other);
    }

    /// Copies of a jump share its table.
    pub(super) fn table(&mut self, targets: &'a [Block]) -> Label {
        *self.table_labels.entry(targets.as_ptr()).or_insert_with(|| {
            self.tables.push((self.asm.new_label(), targets));
            self.tables[self.tables.len() - 1].0
        })
    }
}
