//! Shrink-wrapping: a path that needs no frame returns without making one.
//!
//! ```text
//! f:  push rbx                    f:  test rdi, rdi
//!     test rdi, rdi                   jz done
//!     jz done            =>           push rbx
//!     …                               …
//! ```
//!
//! The blocks without a frame are a region at the top of the function, and each edge that leaves it gets a
//! copy of the prologue. The allocator is told the region, and keeps out of saved registers there if it
//! can. What it really did then decides.

use regalloc2::{Allocation, Block, Function as _};

use super::frame::Needs;
use super::regalloc::Output;
use super::stack::PAGE;
use super::steps::{Step, Steps};
use super::target::Target;
use super::vcode::{SPILL_SLOT, VCode};
use crate::ir::{self, Function, IdSet, Op};

/// The most copies of the prologue, and of a return.
const MAX_COPIES: usize = 6;

/// The paths without a frame must have this share of all calls.
const LEAST_SHARE: f32 = 0.1;

/// Gives the paths without a call their own copy of a block that only returns.
pub(super) fn separate_returns(func: &mut Function) {
    let cfg = func.cfg();
    let mut after_call = IdSet::new();
    for &block in cfg.reverse_postorder() {
        let sources = cfg.predecessors(block);
        let early = sources.iter().copied().filter(|&from| !after_call.contains(from));
        let count = early.clone().count();
        let is_parted = count < sources.len() && count <= MAX_COPIES;
        if is_parted && only_returns(func, block) {
            early.for_each(|from| _ = return_from(func, from, block));
        }
        if count < sources.len() || func.block_insts(block).any(|it| func.op(it).is_call()) {
            after_call.insert(block);
        }
    }
}

pub(super) fn only_returns(func: &Function, block: ir::Block) -> bool {
    let is_idle = |op: Op| matches!(op, Op::Phi | Op::Ret) || op.is_lifetime_marker();
    func.block_insts(block).all(|inst| is_idle(func.op(inst)))
}

/// Gives `from` its own copy of `block`, which [only returns](only_returns).
pub(super) fn return_from(func: &mut Function, from: ir::Block, block: ir::Block) -> ir::Block {
    let ret = func.terminator(block).expect("it returns");
    let on_edge = |&value: &ir::Value| {
        let phi = func.def(value).filter(|&def| func.block_of(def) == block);
        phi.and_then(|phi| func.phi_input(phi, from)).unwrap_or(value)
    };
    let (values, position) =
        (Vec::from_iter(func.operands(ret).iter().map(on_edge)), func.position(ret));
    let copy = func.add_block_after(from);
    func.append(copy).with_position(position).ret(&values);
    func.redirect_edge(from, block, copy);
    copy
}

/// Marks the blocks that can do without a frame, as far as can be told before allocation.
pub(super) fn plan<T: Target>(code: &mut VCode<T>, needs: &Needs) {
    let has_no_need = |block: Block| {
        code.block_insns(block).iter().all(|inst| !code.insts[inst.index()].inst.needs_frame())
    };
    let frameless = region(code, needs, has_no_need);
    code.blocks.iter_mut().zip(frameless).for_each(|(block, it)| block.is_frameless = it);
}

/// For each block, whether it runs without a frame.
pub(super) fn frameless_blocks<T: Target>(
    code: &VCode<T>,
    needs: &Needs,
    allocation: &Output,
    steps: &Steps,
) -> Vec<bool> {
    let is_free = |place: &Allocation| {
        place.as_reg().is_some_and(|it| T::REGISTERS.caller_saved.contains(it))
    };
    let has_no_need = |step: &Step| match *step {
        Step::Move { from, to } => is_free(&from) && is_free(&to),
        Step::Inst(inst) => code.places(allocation, inst).iter().all(is_free),
    };
    // To probe a large frame takes a register.
    let is_small = needs.slots + needs.outgoing + allocation.spill_words * SPILL_SLOT < PAGE;
    region(code, needs, |block| {
        is_small
            && code.blocks[block.index()].is_frameless
            && steps.of(block).iter().all(has_no_need)
    })
}

/// The largest region of `allowed` blocks in which each has all its predecessors, and leads to a return.
fn region<T: Target>(code: &VCode<T>, needs: &Needs, allowed: impl Fn(Block) -> bool) -> Vec<bool> {
    let blocks = (0..code.blocks.len()).map(Block::new);
    let none = || vec![false; code.blocks.len()];
    // The prologue saves the variadic arguments, and a profiler wants to see every call.
    if needs.save_area.is_some() || needs.frame_pointer.is_some() || !allowed(Block::new(0)) {
        return none();
    }
    let mut inside: Vec<_> = blocks.clone().map(allowed).collect();
    let mut pending: Vec<_> = blocks.clone().filter(|it| !inside[it.index()]).collect();
    while let Some(block) = pending.pop() {
        let has_no_way_out = |from: &&Block| code.block_succs(**from).len() == 1;
        let above = code.block_preds(block).iter().filter(has_no_way_out);
        for &next in code.block_succs(block).iter().chain(above) {
            if std::mem::take(&mut inside[next.index()]) {
                pending.push(next);
            }
        }
    }
    // A prologue goes as early as it can without being on a path that needs none.
    for block in blocks.clone().rev() {
        let next = code.block_succs(block);
        inside[block.index()] &= next.is_empty() || next.iter().any(|to| inside[to.index()]);
    }
    let returns =
        blocks.clone().filter(|&it| inside[it.index()] && code.block_succs(it).is_empty());
    let share: f32 = returns.map(|it| code.blocks[it.index()].frequency).sum();
    let prologues = blocks.filter(|&block| starts_frame(code, &inside, block));
    if share < LEAST_SHARE || prologues.count() > MAX_COPIES { none() } else { inside }
}

/// Whether the prologue is at the top of `block`.
pub(super) fn starts_frame<T: Target>(code: &VCode<T>, frameless: &[bool], block: Block) -> bool {
    !frameless[block.index()] && code.block_preds(block).iter().all(|from| frameless[from.index()])
}
