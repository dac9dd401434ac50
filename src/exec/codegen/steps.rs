//! What each block does once registers are allocated, and which blocks that leaves empty.

use std::ops::Range;

use regalloc2::{Allocation, Block, Inst};

use super::frame::Needs;
use super::inst::Inst::Jump;
use super::regalloc::{Edit, Output};
use super::shrink_wrap;
use super::target::Target;
use super::vcode::VCode;

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Move { from: Allocation, to: Allocation },
    Inst(Inst),
}

#[derive(Default)]
pub(crate) struct Steps {
    steps: Vec<Step>,
    blocks: Vec<Range<usize>>,
    /// Where a jump to each block really leads. Most blocks on split edges hold nothing but a jump.
    destinations: Vec<Block>,
    /// Whether each block runs before the prologue.
    frameless: Vec<bool>,
}

impl Steps {
    pub fn new(code: &VCode<impl Target>, allocation: &Output, needs: &Needs) -> Self {
        let mut this = Self::default();
        this.steps.reserve(code.insts.len() + allocation.edits.len());
        this.blocks.reserve(code.blocks.len());
        let mut edits = allocation.edits.iter().peekable();
        for block in &code.blocks {
            let start = this.steps.len();
            for inst in block.insts.clone() {
                while let Some(&Edit { from, to, .. }) = edits.next_if(|it| it.before == inst) {
                    this.steps.push(Step::Move { from, to });
                }
                this.steps.push(Step::Inst(Inst(inst)));
            }
            this.blocks.push(start..this.steps.len());
        }
        this.frameless = shrink_wrap::frameless_blocks(code, needs, allocation, &this);
        this.destinations = this.find_destinations(code);
        this
    }

    pub fn is_frameless(&self, block: Block) -> bool {
        self.frameless[block.index()]
    }

    pub fn starts_frame(&self, code: &VCode<impl Target>, block: Block) -> bool {
        shrink_wrap::starts_frame(code, &self.frameless, block)
    }

    pub fn of(&self, block: Block) -> &[Step] {
        &self.steps[self.blocks[block.index()].clone()]
    }

    pub fn destination(&self, block: Block) -> Block {
        self.destinations[block.index()]
    }

    fn find_destinations(&self, code: &VCode<impl Target>) -> Vec<Block> {
        let onward = |block: Block| match *self.of(block) {
            [Step::Inst(only)] if !self.starts_frame(code, block) => {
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
        destinations.into_iter().map(|it| it.expect("each block has been a start")).collect()
    }
}
