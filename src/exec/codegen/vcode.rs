//! Machine instructions over virtual registers, in the shape that `regalloc2` asks for.

use std::cell::Cell;
use std::ops::Range;

use regalloc2::{
    Algorithm, Allocation, Block, Inst, InstRange, MachineEnv, Operand, Output, PReg, PRegSet,
    RegClass, VReg,
};

use super::frame::Needs;
use super::target::{Registers, Target};
use crate::ir;
use crate::{Error, Result};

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
    pub is_cold: bool,
    pub is_aligned: bool,
}

/// A spill slot is this many bytes. A float register takes two, as it may hold a vector or part of a block copy.
pub(super) const SPILL_SLOT: u32 = 8;

/// Ion's time is quadratic in the uses of a value. Past this many instructions, several times the largest
/// function of SQLite, the allocator is the linear one, which keeps nothing in registers between blocks.
const HUGE: usize = if cfg!(test) { 0 } else { 40_000 };

fn part<'a, T>(list: &'a [T], range: &Range<u32>) -> &'a [T] {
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

/// The registers to allocate: first those that cost no saving.
fn environment(registers: &Registers, needs: &Needs) -> MachineEnv {
    let base = needs.moves_stack.then_some(registers.frame_base);
    let is_free = |&register: &PReg| ![base, needs.frame_pointer].contains(&Some(register));
    let saved = registers.callee_saved.iter().copied().filter(is_free).collect();
    let by_class = |all: PRegSet| {
        [set_of(u32::MAX, 0), set_of(0, u32::MAX), PRegSet::empty()].map(|class| all & class)
    };
    MachineEnv {
        preferred_regs_by_class: by_class(registers.caller_saved),
        non_preferred_regs_by_class: by_class(saved),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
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

    /// Allocates registers, and hands the result to `emit`.
    pub fn allocate<R>(&self, needs: &Needs, emit: impl FnOnce(&Output) -> R) -> Result<R> {
        thread_local! {
            /// The allocator's buffers, which serve one function after another.
            static BUFFERS: Cell<Option<Box<regalloc2::Ctx>>> = const { Cell::new(None) };
        }
        let options = regalloc2::RegallocOptions {
            verbose_log: false,
            validate_ssa: cfg!(debug_assertions),
            algorithm: if self.insts.len() > HUGE { Algorithm::Fastalloc } else { Algorithm::Ion },
        };
        // An exit handler may need code after the thread's own are gone.
        let mut buffers = BUFFERS.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let environment = environment(&T::REGISTERS, needs);
        let outcome = regalloc2::run_with_ctx(self, &environment, &options, &mut buffers).map(emit);
        _ = BUFFERS.try_with(|kept| kept.set(Some(buffers)));
        outcome.map_err(|error| Error::new(format!("register allocation failed: {error}")))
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
        self.blocks[block.index()].is_cold
    }
}
