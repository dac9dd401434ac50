//! The order of blocks in the machine code.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::analysis::{Cfg, Frequencies, Loop, Loops};
use crate::ir::{Block, Function, IdMap, IdSet, Op};

/// An edge is rare if its branch takes it less often than this. `__builtin_expect` says one in 2,001.
const RARE: f64 = 0.001;

/// The side of a branch that is taken less often than this gets out of the other's way.
const UNLIKELY: f64 = 0.15;

/// How many unlikely edges it takes to reach a block. The code of each tier follows that of the last.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tier(u8);

impl Tier {
    pub const COLD: Self = Self(3);
}

pub(crate) struct Layout {
    /// Each block after all that lead to it, other than by a back edge, and each loop in one piece.
    pub order: Vec<Block>,
    pub tiers: IdMap<Block, Tier>,
    /// The headers of the innermost loops, which are worth aligning.
    pub aligned: IdSet<Block>,
    /// `None` if the entry is the only block.
    frequencies: Option<Arc<Frequencies>>,
}

impl Layout {
    pub fn new(func: &Function) -> Self {
        if func.next_block(func.entry()).is_none() {
            let (tiers, aligned) = Default::default();
            return Self { order: vec![func.entry()], tiers, aligned, frequencies: None };
        }
        let (cfg, loops) = (func.cfg(), func.loops());
        let frequencies = func.frequencies();
        let tiers = tiers(&cfg, &loops, &frequencies);
        let headers: IdSet<Block> = loops.iter().map(|id| loops.header(id)).collect();
        let outer: IdSet<Loop> = loops.iter().filter_map(|id| loops.parent(id)).collect();
        let innermost = loops.iter().filter(|&id| !outer.contains(id));
        let aligned =
            innermost.map(|id| loops.header(id)).filter(|&it| tiers[it] < Tier::COLD).collect();
        let is_forward = |from: Block, to: Block| !cfg.closes_cycle(from, to);

        let mut waiting_for = IdMap::<Block, usize>::new();
        waiting_for.reserve(func.block_bound());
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
                    None => break,
                }
                continue;
            };
            order.push(block);
            current = loops.innermost(block);
            let successors = by_preference(func, &frequencies, block, cfg.successors(block));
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
        assert_eq!(order.len(), func.blocks().count(), "every block is reachable, and has a place");
        Self { order, tiers, aligned, frequencies: Some(frequencies) }
    }

    pub fn is_cold(&self, block: Block) -> bool {
        self.tiers[block] == Tier::COLD
    }

    /// In a range in which any sum or quotient of them is a number.
    pub(super) fn frequency(&self, block: Block) -> f32 {
        self.frequencies.as_ref().map_or(1.0, |all| all.of(block).clamp(1e-12, 1e15) as f32)
    }
}

/// The `successors` of `block`, from the one that had best follow it.
fn by_preference(
    func: &Function,
    frequencies: &Frequencies,
    block: Block,
    successors: &[Block],
) -> SmallVec<[Block; 4]> {
    let mut successors = SmallVec::from_slice(successors);
    // A block that only jumps on will most likely vanish, so it waits.
    let only_jumps = |to| func.first_inst(to).is_some_and(|it| matches!(func.op(it), Op::Jump));
    let chance = |to| frequencies.probability(block, to);
    successors.sort_by(|&a, &b| {
        only_jumps(a).cmp(&only_jumps(b)).then_with(|| chance(b).total_cmp(&chance(a)))
    });
    successors
}

fn tiers(cfg: &Cfg, loops: &Loops, frequencies: &Frequencies) -> IdMap<Block, Tier> {
    let mut tiers = IdMap::<Block, Tier>::new();
    tiers.reserve(cfg.reverse_postorder().len());
    for &to in &cfg.reverse_postorder()[1..] {
        let by_edge = |&from: &Block| {
            let (source, chance) = match loops.innermost(from).filter(|&id| !loops.contains(id, to))
            {
                // However seldom a loop is left, what follows runs once for each time that it is entered.
                Some(id) => {
                    let header = loops.header(id);
                    let entries =
                        cfg.predecessors(header).iter().filter(|&&it| !loops.contains(id, it));
                    let flow = |from, to| frequencies.of(from) * frequencies.probability(from, to);
                    (header, flow(from, to) / entries.map(|&it| flow(it, header)).sum::<f64>())
                }
                None => (from, frequencies.probability(from, to)),
            };
            match tiers[source] {
                _ if chance < RARE => Tier::COLD,
                Tier(tier @ 0..2) if chance < UNLIKELY && cfg.successors(from).len() == 2 => {
                    Tier(tier + 1)
                }
                tier => tier,
            }
        };
        let forward = cfg.predecessors(to).iter().filter(|&&from| !cfg.closes_cycle(from, to));
        tiers[to] = forward.map(by_edge).min().unwrap_or_default();
    }
    tiers
}
