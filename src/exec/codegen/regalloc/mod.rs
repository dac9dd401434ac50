//! Register allocation, in one scan of the blocks that is guided by how often each runs.
//!
//! | Step | Does |
//! |---|---|
//! | [`live`] | Finds the values that are live into each block. |
//! | [`demand`] | Says how soon each is likely to be used, and which register would save a move. |
//! | [`scan`] | Walks the blocks with a model of the registers. When they run out, the value that is needed last goes to memory: Belady's rule, as in Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs". |
//! | [`join`] | Lets the hot predecessors of a block decide what it finds in registers, so the cold ones pay for the moves. |
//! | [`slots`] | Gives spilled values their places, and a phi that of its inputs. |
//! | [`edits`] | Stores each spilled value where that is cheapest, and puts the moves in order. |
//!
//! A loop's header is decided before its body is seen. If the body turns out to reload a value on the
//! back edge in vain, the scan runs once more without it.
//!
//! Operands and places are described with the types of `regalloc2`, whose checker is the judge.

mod choose;
mod demand;
mod edges;
mod edits;
mod file;
mod instruction;
mod join;
mod live;
mod scan;
mod slots;

use std::ops::Range;

use regalloc2::{Allocation, Block, Operand, PRegSet, VReg};

use super::vcode::{VBlock, part};
use demand::Demand;
use file::Mask;
use live::Live;
use scan::Scan;

/// A function in SSA form without critical edges. Each block comes after all that lead to it, other than
/// by a back edge, and each loop is in one piece.
pub(super) struct Input<'a> {
    pub blocks: &'a [VBlock],
    /// Each instruction's operands, and whether it is a call.
    pub insts: Vec<(Range<u32>, bool)>,
    pub operands: &'a [Operand],
    pub block_lists: &'a [Block],
    pub vreg_lists: &'a [VReg],
    pub vreg_count: usize,
    pub registers: Pool,
    /// How often the prologue is likely to run.
    pub prologue: f32,
}

/// Where the values are, and how they get there.
pub(crate) struct Output {
    /// The place of each of the input's operands.
    pub places: Vec<Allocation>,
    /// In the order of the code.
    pub edits: Vec<Edit>,
    /// How many words the spill slots take.
    pub spill_words: u32,
}

/// A move, which is never from memory to memory.
#[derive(Clone, Copy)]
pub(crate) struct Edit {
    /// The instruction that it precedes.
    pub before: u32,
    pub from: Allocation,
    pub to: Allocation,
}

/// The registers to allocate.
#[derive(Clone, Copy)]
pub(super) struct Pool {
    all: Mask,
    /// Those that the prologue must save, if they are used.
    callee_saved: Mask,
    /// Those that a call overwrites.
    clobbered: Mask,
}

impl Pool {
    pub fn new(caller_saved: PRegSet, callee_saved: PRegSet, also_clobbered: PRegSet) -> Self {
        let (caller_saved, callee_saved) = (Mask::from(caller_saved), Mask::from(callee_saved));
        Self {
            all: caller_saved | callee_saved,
            callee_saved,
            clobbered: caller_saved | also_clobbered,
        }
    }
}

pub(super) fn allocate(input: &Input) -> Output {
    let mut live = Live::new(input);
    let demand = Demand::new(input, &mut live);
    let mut scan = Scan::run(input, &live, &demand, None);
    if let Some(unwanted) = scan.reloaded_in_vain() {
        scan = Scan::run(input, &live, &demand, Some(unwanted));
    }
    edits::finish(input, &live, scan.into_plan())
}

impl Input<'_> {
    fn operands_of(&self, inst: u32) -> &[Operand] {
        part(self.operands, &self.insts[inst as usize].0)
    }

    fn successors(&self, block: usize) -> impl Iterator<Item = usize> + Clone {
        part(self.block_lists, &self.blocks[block].successors).iter().map(|it| it.index())
    }

    fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> + Clone {
        part(self.block_lists, &self.blocks[block].predecessors).iter().map(|it| it.index())
    }

    fn params(&self, block: usize) -> &[VReg] {
        part(self.vreg_lists, &self.blocks[block].params)
    }

    /// Each value that `block` passes on, with the parameter that takes it.
    #[inline]
    fn passed(&self, block: usize) -> impl Iterator<Item = (VReg, VReg)> {
        let args = part(self.vreg_lists, &self.blocks[block].args);
        let target = if args.is_empty() { None } else { self.successors(block).next() };
        args.iter().copied().zip(target.map_or(&[][..], |to| self.params(to)).iter().copied())
    }

    fn frequency(&self, block: usize) -> f32 {
        self.blocks[block].frequency
    }
}
