//! The order of blocks in the machine code.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::{Cfg, Loop, Loops};
use crate::ir::{Attrs, Block, Function, IdMap, IdSet, Inst, Op};

/// An edge is rare if its branch takes it less than once in so many times. `__builtin_expect` says
/// one in 2,001.
const RARE: u64 = 1000;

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
        let cold = cold_blocks(func, &cfg, &loops);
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
            if let Some(weights) = edge_weights(func, block) {
                successors.sort_by_key(|to| std::cmp::Reverse(weights[to]));
            }
            // A block that only jumps on will most likely vanish, so it waits.
            let only_jumps = |to| func.first_inst(to).is_some_and(|it| func.op(it) == Op::Jump);
            successors.sort_by_key(|&to| only_jumps(to));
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
/// that only they and rare edges lead to.
fn cold_blocks(func: &Function, cfg: &Cfg, loops: &Loops) -> IdSet<Block> {
    let is_cold = |inst: Inst| match func.op(inst) {
        Op::Trap(_) | Op::Unreachable | Op::Resume => true,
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
    let rare = rare_edges(func, loops);
    for &block in &cfg.reverse_postorder()[1..] {
        let is_rare = |&from: &Block| cold.contains(from) || rare.contains(&(from, block));
        if cfg.predecessors(block).iter().all(is_rare) {
            cold.insert(block);
        }
    }
    cold
}

/// The edges to landing pads, and those of little weight. A loop's exit is not one of the latter, since however seldom it is taken, what follows runs once for each entry.
fn rare_edges(func: &Function, loops: &Loops) -> FxHashSet<(Block, Block)> {
    let mut rare = FxHashSet::default();
    rare.extend(
        func.invokes()
            .map(|invoke| func.block_of(invoke))
            .filter_map(|from| func.successors(from).first().map(|&pad| (from, pad))),
    );
    for from in func.blocks().take_while(|_| func.may_have_hints()) {
        let Some(weights) = edge_weights(func, from) else { continue };
        let total: u64 = weights.values().sum();
        for (to, weight) in weights {
            let stays = loops.innermost(from).is_none_or(|id| loops.contains(id, to));
            if stays && weight.saturating_mul(RARE) < total {
                rare.insert((from, to));
            }
        }
    }
    rare
}

/// The weight of each successor of `block`, if its branch has weights.
fn edge_weights(func: &Function, block: Block) -> Option<FxHashMap<Block, u64>> {
    let weights = func.weights(func.terminator(block)?)?;
    let mut sums = FxHashMap::default();
    for (&to, &weight) in func.successors(block).iter().zip(weights) {
        *sums.entry(to).or_default() += u64::from(weight);
    }
    Some(sums)
}
