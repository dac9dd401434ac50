//! Branches whose outcome is known, and the blocks that they cut off.

use std::sync::Arc;

use irtool::analysis::{Cfg, DomTree};
use irtool::prelude::*;

use super::Folder;

pub struct Flow {
    cfg: Arc<Cfg>,
    tree: Arc<DomTree>,
}

impl Flow {
    pub fn new(func: &Function) -> Self {
        Self { cfg: func.cfg(), tree: func.dom_tree() }
    }

    pub fn dominates(&self, first: Block, second: Block) -> bool {
        self.tree.dominates(first, second)
    }

    pub fn is_before(&self, first: Block, second: Block) -> bool {
        self.cfg.rank(first) < self.cfg.rank(second)
    }
}

impl Folder<'_> {
    pub(super) fn branch(&mut self, inst: Inst) -> Option<()> {
        let (op, &[x, ref cases @ ..]) = self.func.view(inst) else { return None };
        let targets = self.func.block_operands(inst);
        match (op, self.func.as_int(x)) {
            _ if targets.is_empty() => return None,
            _ if targets.iter().all(|&target| target == targets[0]) => self.jump(targets[0]),
            (Op::Br, Some(known)) => self.jump(targets[usize::from(known == 0)]),
            (Op::Br, None) => {
                let (opposite, targets) = (self.negation(x)?, [targets[1], targets[0]]);
                self.end_with(Op::Br, &[opposite], &targets);
            }
            (_, Some(_)) => {
                let taken = cases.iter().position(|&case| case == x);
                self.jump(targets[taken.map_or(0, |index| index + 1)]);
            }
            (_, None) => self.thin_switch(inst)?,
        }
        self.sweep();
        Some(())
    }

    /// Drops the cases that go where the default goes. A switch with one case is a `br`.
    fn thin_switch(&mut self, inst: Inst) -> Option<()> {
        let (operands, targets) = (self.func.operands(inst), self.func.block_operands(inst));
        if let (&[x, case], &[default, target]) = (operands, targets) {
            let is_case = self.binary(Op::Icmp(IntCond::Eq), x, case);
            self.end_with(Op::Br, &[is_case], &[target, default]);
            return Some(());
        }
        targets[1..].contains(&targets[0]).then_some(())?;
        let kept = (0..targets.len()).filter(|&at| at == 0 || targets[at] != targets[0]);
        let (operands, targets): (Vec<_>, Vec<_>) =
            kept.map(|at| (operands[at], targets[at])).unzip();
        self.end_with(Op::Switch, &operands, &targets);
        Some(())
    }

    fn end_with(&mut self, op: Op, operands: &[Value], targets: &[Block]) {
        self.note_operands(self.current);
        let block = self.func.block_of(self.current);
        let new = self.func.set_terminator(block, op, operands, targets);
        self.revisit(new);
    }

    /// Ends the block with a jump, and at once removes what only the other targets led to. So a chain
    /// of branches that each depend on the last takes one sweep.
    fn jump(&mut self, target: Block) {
        let mut bereft = self.func.block_operands(self.current).to_vec();
        self.end_with(Op::Jump, &[], &[target]);
        while let Some(block) = bereft.pop() {
            if !self.func.has_block(block) {
                continue;
            }
            if self.func.predecessors(block).all(|from| self.flow.tree.dominates(block, from)) {
                bereft.extend(self.func.successors(block));
                for inst in self.func.block_inst_list(block) {
                    self.note_operands(inst);
                }
                self.func.remove_block(block);
            } else {
                self.pending
                    .extend(self.func.phis(block).filter(|&phi| self.is_pending.insert(phi)));
            }
        }
    }
}
