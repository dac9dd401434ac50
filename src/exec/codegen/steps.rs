//! What each block does once registers are allocated, without the moves that change nothing.
//!
//! The allocator splits a value's life into pieces and joins them up one by one. So it often reloads
//! what a register still holds, or stores what a spill slot still holds.

use std::ops::Range;

use regalloc2::{
    Allocation, Block, Edit, Function as _, Inst, InstOrEdit, OperandKind, Output, PReg, RegClass,
};

use super::inst::Inst::Jump;
use super::target::Target;
use super::vcode::VCode;

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Move { from: Allocation, to: Allocation },
    Inst(Inst),
}

pub(crate) struct Steps {
    steps: Vec<Step>,
    blocks: Vec<Range<usize>>,
    /// Where a jump to each block really leads. Most blocks on split edges hold nothing but a jump.
    destinations: Vec<Block>,
}

impl Steps {
    pub fn new(code: &VCode<impl Target>, allocation: &Output) -> Self {
        let mut this = Self { steps: Vec::new(), blocks: Vec::new(), destinations: Vec::new() };
        let mut at_end: Vec<Mirrors> = Vec::with_capacity(code.blocks.len());
        for block in (0..code.blocks.len()).map(Block::new) {
            // Nothing is known about a predecessor that comes later, as at the top of a loop.
            let known =
                |from: &Block| at_end.get(from.index()).copied().unwrap_or_else(Mirrors::none);
            let mirrors = code.block_preds(block).iter().map(known).reduce(Mirrors::meet);
            let mut mirrors = mirrors.unwrap_or_else(Mirrors::none);
            let start = this.steps.len();
            for step in allocation.block_insts_and_edits(code, block) {
                match step {
                    InstOrEdit::Edit(&Edit::Move { from, to }) => {
                        this.steps.extend(mirrors.copy(from, to).then_some(Step::Move { from, to }))
                    }
                    InstOrEdit::Inst(inst) => {
                        mirrors.run(code, allocation, inst);
                        this.steps.push(Step::Inst(inst));
                    }
                }
            }
            this.blocks.push(start..this.steps.len());
            at_end.push(mirrors);
        }
        Self { destinations: this.find_destinations(code), ..this }
    }

    pub fn of(&self, block: Block) -> &[Step] {
        &self.steps[self.blocks[block.index()].clone()]
    }

    pub fn destination(&self, block: Block) -> Block {
        self.destinations[block.index()]
    }

    fn find_destinations(&self, code: &VCode<impl Target>) -> Vec<Block> {
        let onward = |block: Block| match *self.of(block) {
            [Step::Inst(only)] => {
                let Jump(target) = code.insts[only.index()].inst else { return None };
                Some(target)
            }
            _ => None,
        };
        let mut destinations: Vec<Option<Block>> = vec![None; self.blocks.len()];
        let mut path = Vec::new();
        for start in (0..self.blocks.len()).map(Block::new) {
            // A block on the path counts as its own destination, which ends an empty, endless loop.
            let mut block = start;
            while destinations[block.index()].is_none() {
                destinations[block.index()] = Some(block);
                path.push(block);
                block = onward(block).unwrap_or(block);
            }
            let end = destinations[block.index()];
            path.drain(..).for_each(|block| destinations[block.index()] = end);
        }
        destinations.into_iter().flatten().collect()
    }
}

/// For each integer register, the spill slot that holds the same bits.
#[derive(Clone, Copy)]
struct Mirrors([Allocation; 32]);

impl Mirrors {
    fn none() -> Self {
        Self([Allocation::none(); 32])
    }

    fn meet(self, other: Self) -> Self {
        let agreed =
            |at: usize| if self.0[at] == other.0[at] { self.0[at] } else { Allocation::none() };
        Self(std::array::from_fn(agreed))
    }

    fn get(&self, register: PReg) -> Allocation {
        if register.class() == RegClass::Int {
            self.0[register.hw_enc()]
        } else {
            Allocation::none()
        }
    }

    fn set(&mut self, register: PReg, slot: Allocation) {
        if register.class() == RegClass::Int {
            self.0[register.hw_enc()] = slot;
        }
    }

    /// Notes that `place` gets new bits.
    fn overwrite(&mut self, place: Allocation) {
        match place.as_reg() {
            Some(register) => self.set(register, Allocation::none()),
            None => {
                self.0 = self.0.map(|slot| if slot == place { Allocation::none() } else { slot })
            }
        }
    }

    /// Notes a move, and says whether it changes anything.
    fn copy(&mut self, from: Allocation, to: Allocation) -> bool {
        let slot_of =
            |place: Allocation| place.as_reg().map_or(place, |register| self.get(register));
        let slot = slot_of(from);
        if from == to || slot.is_some() && slot == slot_of(to) {
            return false;
        }
        self.overwrite(to);
        match (from.as_reg(), to.as_reg()) {
            (_, Some(register)) => self.set(register, slot),
            (Some(register), None) => self.set(register, to),
            (None, None) => {}
        }
        true
    }

    fn run(&mut self, code: &VCode<impl Target>, allocation: &Output, inst: Inst) {
        for (operand, &place) in code.inst_operands(inst).iter().zip(allocation.inst_allocs(inst)) {
            if operand.kind() == OperandKind::Def {
                self.overwrite(place);
            }
        }
        code.inst_clobbers(inst).into_iter().for_each(|it| self.set(it, Allocation::none()));
    }
}
