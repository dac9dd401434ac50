//! The control-flow graph.

use smallvec::smallvec;

use super::{Lists, Scratch};
use crate::ir::{Block, Function, Id};

/// The edges between blocks, each once, and an order in which to visit the reachable ones.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Lists<Block, Block>,
    predecessors: Lists<Block, Block>,
    order: Vec<Block>,
    /// Each reachable block's place in `order`.
    ranks: Vec<Option<u32>>,
}

impl Cfg {
    pub(super) fn new(func: &Function) -> Self {
        let bound = func.block_bound();
        let mut edges = Scratch::with_capacity(2 * bound);
        let mut last_source: Scratch<_> = smallvec![None; bound];
        for from in func.blocks() {
            for &to in func.successors(from) {
                if last_source[to.index()].replace(from) != Some(from) {
                    edges.push((from, to));
                }
            }
        }
        let successors = Lists::group(bound, edges.iter().copied());
        let predecessors = Lists::group(bound, edges.iter().map(|&(from, to)| (to, from)));
        let order = reverse_postorder(func.entry(), &successors, bound);
        let mut ranks = vec![None; bound];
        (0..).zip(&order).for_each(|(rank, block)| ranks[block.index()] = Some(rank));
        Self { successors, predecessors, order, ranks }
    }

    /// The blocks that `block` branches to, in the order of its terminator.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.successors.get(block)
    }

    /// The blocks that branch to `block`, reachable or not, in the order of the function.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.get(block)
    }

    /// The reachable blocks, each before its successors unless the edge closes a cycle.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The place of `block` in [`reverse_postorder`](Self::reverse_postorder).
    #[inline]
    pub fn rank(&self, block: Block) -> Option<usize> {
        self.ranks.get(block.index())?.map(|rank| rank as usize)
    }

    /// Whether a path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank(block).is_some()
    }

    /// Whether the edge goes back in [`reverse_postorder`](Self::reverse_postorder). Every reachable
    /// cycle has such an edge, a natural loop or not; no edge from an unreachable block is one.
    #[inline]
    pub fn closes_cycle(&self, from: Block, to: Block) -> bool {
        self.rank(from).is_some_and(|from| Some(from) >= self.rank(to))
    }

    /// Whether the edge leaves a fork and enters a join, so that code for it alone has no home.
    pub fn is_critical_edge(&self, from: Block, to: Block) -> bool {
        self.successors(from).len() > 1 && self.predecessors(to).len() > 1
    }
}

fn reverse_postorder(entry: Block, successors: &Lists<Block, Block>, bound: usize) -> Vec<Block> {
    let mut order = Vec::with_capacity(bound);
    let mut seen: Scratch<_> = smallvec![false; bound];
    seen[entry.index()] = true;
    let mut stack = Vec::with_capacity(bound);
    stack.push((entry, successors.get(entry).iter()));
    while let Some((block, rest)) = stack.last_mut() {
        // Last successor first, so that the first comes first in the end.
        match rest.next_back() {
            Some(&next) if !std::mem::replace(&mut seen[next.index()], true) => {
                stack.push((next, successors.get(next).iter()));
            }
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
