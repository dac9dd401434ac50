//! Machine instructions over virtual registers, in the shape that `regalloc2` asks for.

use std::cell::Cell;
use std::ops::Range;

use regalloc2::{
    Algorithm, Allocation, Block, Inst, InstRange, MachineEnv, Operand, Output, PReg, PRegSet,
    RegClass, VReg,
};

use super::frame::Needs;
use super::target;
use crate::ir;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct VCode {
    pub insts: Vec<VInst>,
    pub blocks: Vec<VBlock>,
    pub operands: Vec<Operand>,
    /// The lists that blocks refer to.
    pub block_lists: Vec<Block>,
    pub vreg_lists: Vec<VReg>,
    pub vreg_count: usize,
}

pub(crate) struct VInst {
    pub inst: super::inst::Inst,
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

/// A spill slot is this many bytes. A float register takes two, as it may hold part of a block copy.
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

/// The registers whose numbers are set in `mask`.
pub(super) const fn set_of(class: RegClass, mask: u32) -> PRegSet {
    let (mut set, mut number) = (PRegSet::empty(), 0);
    while number < 32 {
        if mask >> number & 1 == 1 {
            set.add(PReg::new(number, class));
        }
        number += 1;
    }
    set
}

/// The registers to allocate: first those that cost no saving.
fn machine(needs: &Needs) -> MachineEnv {
    let is_free = |&register: &PReg| register != target::FRAME_BASE || !needs.moves_stack;
    let saved = target::CALLEE_SAVED.into_iter().filter(is_free).collect();
    let by_class = |all: PRegSet| {
        [RegClass::Int, RegClass::Float, RegClass::Vector].map(|it| all & set_of(it, u32::MAX))
    };
    MachineEnv {
        preferred_regs_by_class: by_class(target::caller_saved()),
        non_preferred_regs_by_class: by_class(saved),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

impl VCode {
    /// Allocates registers, and hands the result to `emit`.
    pub fn allocate<T>(&self, needs: &Needs, emit: impl FnOnce(&Output) -> T) -> Result<T> {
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
        let outcome =
            regalloc2::run_with_ctx(self, &machine(needs), &options, &mut buffers).map(emit);
        _ = BUFFERS.try_with(|kept| kept.set(Some(buffers)));
        outcome.map_err(|error| Error::new(format!("register allocation failed: {error}")))
    }
}

impl regalloc2::Function for VCode {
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
        self.insts[inst.index()].inst.clobbers()
    }

    fn num_vregs(&self) -> usize {
        self.vreg_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Int { 1 } else { 2 }
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].is_cold
    }
}

#[cfg(test)]
mod tests {
    use crate::exec::{Engine, EngineKind};
    use crate::pass::Pipeline;

    #[test]
    fn the_allocator_for_huge_functions_is_right_on_small_ones() {
        for seed in 0..40 {
            let mut module = crate::unstable::random_module(seed);
            Pipeline::parse("mem2reg").unwrap().run(&mut module).unwrap();
            let [expected, found] = [EngineKind::Interp, EngineKind::Native].map(|kind| {
                // SAFETY: a random program does nothing undefined.
                let mut engine = unsafe { Engine::new(module.clone(), kind) }.unwrap();
                engine.call("main", &[]).map_err(|it| it.kind())
            });
            assert_eq!(found, expected, "seed {seed}");
        }
    }
}
