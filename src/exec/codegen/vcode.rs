//! Machine instructions over virtual registers, as the register allocator takes them.

use std::ops::Range;

use regalloc2::checker::Checker;
use regalloc2::{
    Allocation, Block, Inst, InstRange, MachineEnv, Operand, PReg, PRegSet, ProgPoint, RegClass,
    VReg,
};

use super::frame::Needs;
use super::layout::Tier;
use super::regalloc::{self, Edit, Input, Output, Pool};
use super::target::Target;
use crate::ir;

pub(crate) struct VCode<T: Target> {
    pub insts: Vec<VInst<T>>,
    pub blocks: Vec<VBlock>,
    pub operands: Vec<Operand>,
    /// The lists that blocks refer to.
    pub block_lists: Vec<Block>,
    pub vreg_lists: Vec<VReg>,
    pub vreg_count: usize,
    /// The vector constants that instructions refer to.
    pub vectors: Vec<u128>,
    /// What a call changes beside the registers that the caller always saves.
    pub also_clobbered: PRegSet,
}

pub(crate) struct VInst<T: Target> {
    pub inst: super::inst::Inst<T>,
    pub operands: Range<u32>,
    /// What it was selected for. `None` for those that receive the arguments.
    pub origin: Option<ir::Inst>,
}

pub(crate) struct VBlock {
    pub insts: Range<u32>,
    pub successors: Range<u32>,
    pub predecessors: Range<u32>,
    /// What phis become: the block's own parameters, and the arguments for its one successor's.
    pub params: Range<u32>,
    pub args: Range<u32>,
    /// How often it runs in one call of the function. Never zero.
    pub frequency: f32,
    /// The header of the smallest loop that holds it, and how many do.
    pub header: Option<Block>,
    pub depth: u32,
    /// Whether it is meant to run [before the prologue](super::shrink_wrap).
    pub is_frameless: bool,
    pub tier: Tier,
    pub is_aligned: bool,
}

/// A spill slot is this many bytes. A float register takes two, as it may hold a vector or part of a block copy.
pub(super) const SPILL_SLOT: u32 = 8;

/// A build with assertions checks the allocation of functions up to this many instructions.
const MAX_CHECKED: usize = 2_000;

pub(super) fn part<'a, T>(list: &'a [T], range: &Range<u32>) -> &'a [T] {
    &list[range.start as usize..range.end as usize]
}

/// Appends `items` to `list`, and says where they are.
pub(super) fn append<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Range<u32> {
    let start = list.len() as u32;
    list.extend(items);
    start..list.len() as u32
}

/// A register's number in the machine code.
pub(super) fn number(register: PReg) -> u8 {
    register.hw_enc() as u8
}

/// The same for an operand that must be in a register.
pub(super) fn register(allocation: Allocation) -> u8 {
    number(allocation.as_reg().expect("the operand was constrained to a register"))
}

/// The integer and the float registers whose numbers are set in these masks.
pub(super) const fn set_of(ints: u32, floats: u32) -> PRegSet {
    let mut set = PRegSet::empty();
    let mut number = 0;
    while number < 32 {
        if ints >> number & 1 == 1 {
            set.add(PReg::new(number, RegClass::Int));
        }
        if floats >> number & 1 == 1 {
            set.add(PReg::new(number, RegClass::Float));
        }
        number += 1;
    }
    set
}

impl<T: Target> VCode<T> {
    pub fn new() -> Self {
        Self {
            insts: Vec::new(),
            blocks: Vec::new(),
            operands: Vec::new(),
            block_lists: Vec::new(),
            vreg_lists: Vec::new(),
            vreg_count: 0,
            vectors: Vec::new(),
            also_clobbered: PRegSet::empty(),
        }
    }

    /// Makes room for the code of about so many instructions and blocks, to save growing in steps.
    pub fn reserve(&mut self, insts: usize, blocks: usize) {
        self.insts.reserve(insts + insts / 4 + 4);
        self.operands.reserve(2 * insts + 8);
        self.blocks.reserve(blocks);
        self.block_lists.reserve(3 * (blocks - 1));
    }

    /// Where the allocator has put the operands of `inst`.
    pub fn places<'a>(&self, allocation: &'a Output, inst: Inst) -> &'a [Allocation] {
        part(&allocation.places, &self.insts[inst.index()].operands)
    }

    pub fn allocate(&self, needs: &Needs) -> Output {
        let registers = T::REGISTERS;
        let base = needs.moves_stack.then_some(registers.frame_base);
        let is_free = |&register: &PReg| ![base, needs.frame_pointer].contains(&Some(register));
        let callee_saved = registers.callee_saved.iter().copied().filter(is_free).collect();
        let framed = self.blocks.iter().find(|block| !block.is_frameless);
        let output = regalloc::allocate(&Input {
            blocks: &self.blocks,
            insts: self.insts.iter().map(|it| (it.operands.clone(), it.inst.is_call())).collect(),
            operands: &self.operands,
            block_lists: &self.block_lists,
            vreg_lists: &self.vreg_lists,
            vreg_count: self.vreg_count,
            registers: Pool::new(registers.caller_saved, callee_saved, self.also_clobbered),
            prologue: framed.map_or(1.0, |block| block.frequency.min(1.0)),
        });
        if cfg!(debug_assertions) && self.insts.len() <= MAX_CHECKED {
            self.check(&output);
        }
        output
    }

    /// Follows every value through the moves, to see that each operand gets the right one.
    fn check(&self, output: &Output) {
        let environment = MachineEnv {
            preferred_regs_by_class: [PRegSet::empty(); 3],
            non_preferred_regs_by_class: [PRegSet::empty(); 3],
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        };
        let mut checker = Checker::new(self, &environment);
        checker.prepare(&self.for_checker(output));
        checker.run().expect("the registers are allocated correctly");
    }

    fn for_checker(&self, output: &Output) -> regalloc2::Output {
        let edit = |&Edit { before, from, to }| {
            (ProgPoint::before(Inst(before)), regalloc2::Edit::Move { from, to })
        };
        let mut same = regalloc2::Output {
            num_spillslots: output.spill_words as usize,
            edits: output.edits.iter().map(edit).collect(),
            ..Default::default()
        };
        for inst in &self.insts {
            same.inst_alloc_offsets.push(same.allocs.len() as u32);
            same.allocs.extend(part(&output.places, &inst.operands));
        }
        same
    }
}

impl<T: Target> regalloc2::Function for VCode<T> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let range = &self.blocks[block.index()].insts;
        InstRange::new(Inst(range.start), Inst(range.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        part(&self.block_lists, &self.blocks[block.index()].successors)
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        part(&self.block_lists, &self.blocks[block.index()].predecessors)
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        part(&self.vreg_lists, &self.blocks[block.index()].params)
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.insts[inst.index()].inst.is_exit()
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.insts[inst.index()].inst.is_branch()
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        part(&self.vreg_lists, &self.blocks[block.index()].args)
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        part(&self.operands, &self.insts[inst.index()].operands)
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.insts[inst.index()].inst.clobbers(self.also_clobbered)
    }

    fn num_vregs(&self) -> usize {
        self.vreg_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        match class {
            RegClass::Int => 1,
            RegClass::Float | RegClass::Vector => 2,
        }
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].tier == Tier::COLD
    }
}
