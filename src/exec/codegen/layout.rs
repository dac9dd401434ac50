//! The order of blocks in the machine code.

use smallvec::SmallVec;

use crate::analysis::{Cfg, Loop};
use crate::ir::{Attrs, Block, Function, IdMap, IdSet, Inst, Op};

/// A function with more blocks than this gets the linear allocator.
const HUGE: usize = 10_000;

pub(crate) struct Layout {
    /// Each block after all that lead to it, other than by a back edge, and each loop in one piece.
    /// The register allocator reads the depth of loops from this order.
    pub order: Vec<Block>,
    /// The blocks that rarely run. They are emitted last, out of the way.
    pub cold: IdSet<Block>,
    /// The headers of the innermost loops, which are worth aligning.
    pub aligned: IdSet<Block>,
}

impl Layout {
    pub fn new(func: &Function) -> Self {
        let (cfg, loops) = (func.cfg(), func.loops());
        let cold = cold_blocks(func, &cfg);
        let headers: IdSet<Block> = loops.iter().map(|id| loops.header(id)).collect();
        let outer: IdSet<Loop> = loops.iter().filter_map(|id| loops.parent(id)).collect();
        let innermost = loops.iter().filter(|&id| !outer.contains(id));
        let aligned =
            innermost.map(|id| loops.header(id)).filter(|&it| !cold.contains(it)).collect();
        let is_forward = |from: Block, to: Block| !cfg.closes_cycle(from, to);

        let mut waiting_for = IdMap::<Block, usize>::new();
        for &block in cfg.reverse_postorder() {
            waiting_for[block] =
                cfg.predecessors(block).iter().filter(|&&from| is_forward(from, block)).count();
        }
        // The blocks that can be placed, by their loop. The last to become ready goes first, so that
        // control falls through to it.
        let (mut ready, mut ready_outside) = (IdMap::<Loop, Vec<Block>>::new(), vec![func.entry()]);
        let mut order = Vec::with_capacity(cfg.reverse_postorder().len());
        let mut current = None;
        loop {
            let Some(block) = current.map_or(&mut ready_outside, |id| &mut ready[id]).pop() else {
                match current {
                    Some(finished) => current = loops.parent(finished),
                    None => return Self { order, cold, aligned },
                }
                continue;
            };
            order.push(block);
            current = loops.innermost(block);
            let mut successors = SmallVec::<[Block; 4]>::from_slice(cfg.successors(block));
            // A block that only jumps on will most likely vanish, so it waits. But the linear
            // allocator would take what it passes on as live in all blocks until then.
            let only_jumps = |to| func.first_inst(to).is_some_and(|it| func.op(it) == Op::Jump);
            successors.sort_by_key(|&to| only_jumps(to) != (cfg.reverse_postorder().len() > HUGE));
            for to in successors.into_iter().rev().filter(|&to| is_forward(block, to)) {
                waiting_for[to] -= 1;
                if waiting_for[to] == 0 {
                    let inner = loops.innermost(to);
                    let home = if headers.contains(to) {
                        inner.and_then(|id| loops.parent(id))
                    } else {
                        inner
                    };
                    home.map_or(&mut ready_outside, |id| &mut ready[id]).push(to);
                }
            }
        }
    }
}

/// The blocks that end the program or call something cold, those that can only lead to them, and those
/// that only they lead to.
fn cold_blocks(func: &Function, cfg: &Cfg) -> IdSet<Block> {
    let is_cold = |inst: Inst| match func.op(inst) {
        Op::Trap(_) | Op::Unreachable => true,
        op => op.attrs().contains(Attrs::COLD) || op.attrs().contains(Attrs::NORETURN),
    };
    let all_in = |set: &IdSet<Block>, blocks: &[Block]| {
        !blocks.is_empty() && blocks.iter().all(|&block| set.contains(block))
    };
    let mut cold = IdSet::new();
    for &block in cfg.reverse_postorder().iter().rev() {
        if all_in(&cold, cfg.successors(block)) || func.block_insts(block).any(is_cold) {
            cold.insert(block);
        }
    }
    // What runs whenever the function does is not rare, whatever follows it.
    let mut certain = Some(func.entry());
    while let Some(block) = certain.filter(|&block| cold.remove(block)) {
        certain = Some(cfg.successors(block)).filter(|next| next.len() == 1).map(|next| next[0]);
    }
    for &block in cfg.reverse_postorder() {
        if all_in(&cold, cfg.predecessors(block)) {
            cold.insert(block);
        }
    }
    cold
}
