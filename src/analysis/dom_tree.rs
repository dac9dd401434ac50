//! Dominator and post-dominator trees.

use std::sync::OnceLock;

use super::lengauer_tarjan::immediate_dominators;
use super::{Cfg, Lists};
use crate::ir::{Block, Function, Id, IdSet};

/// A block dominates another if every path from the entry to the other passes through it. In a
/// post-dominator tree, read "every path from the other to an exit".
#[derive(Clone, Debug)]
pub struct DomTree {
    nodes: Vec<Node>,
    preorder: Vec<Block>,
    /// Few passes ask for them.
    children: OnceLock<Lists<Block, Block>>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    idom: Option<Block>,
    depth: u32,
    /// The blocks that this one dominates are `size` in a row in the preorder, from `start`.
    start: u32,
    size: u32,
}

impl Node {
    const ABSENT: Self = Self { idom: None, depth: 0, start: u32::MAX, size: 0 };
}

/// A step of [`DomTree::walk`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visit {
    /// Comes before all the blocks that this one dominates.
    Enter(Block),
    /// Comes after them.
    Leave(Block),
}

impl DomTree {
    pub(super) fn forward(func: &Function) -> Self {
        let (cfg, bound) = (func.cfg(), func.block_bound());
        // An edge to a dominator changes no dominator. Only an irreducible cycle is closed by another edge.
        let tree =
            without_cycles(&cfg).map(|idoms| Self::new(bound, &idoms, cfg.reverse_postorder()));
        let holds =
            |tree: &Self| cfg.closing_edges().iter().all(|&(from, to)| tree.dominates(to, from));
        if let Some(tree) = tree.filter(holds) {
            return tree;
        }
        let idoms = immediate_dominators(
            bound,
            &[func.entry()],
            |b| cfg.successors(b),
            |b| cfg.predecessors(b),
        );
        Self::new(bound, &idoms, cfg.reverse_postorder())
    }

    pub(super) fn backward(func: &Function) -> Self {
        let (cfg, bound) = (func.cfg(), func.block_bound());
        let mut idoms = immediate_dominators(
            bound,
            &exits(&cfg),
            |b| cfg.predecessors(b),
            |b| cfg.successors(b),
        );
        idoms.retain(|&(block, _)| cfg.is_reachable(block));
        Self::new(bound, &idoms, cfg.reverse_postorder())
    }

    /// `idoms` lists dominators first. Siblings come in the order of `order`.
    fn new(bound: usize, idoms: &[(Block, Option<Block>)], order: &[Block]) -> Self {
        let mut nodes = vec![Node::ABSENT; bound];
        for &(block, idom) in idoms.iter().rev() {
            let node = &mut nodes[block.index()];
            (node.idom, node.size) = (idom, node.size + 1);
            let size = node.size;
            idom.inspect(|idom| nodes[idom.index()].size += size);
        }
        // For now, `start` counts from the dominator's first child, and `depth` what the children take.
        let mut taken_by_roots = 0;
        for block in order {
            let Node { idom, size, .. } = nodes[block.index()];
            let taken = idom.map_or(&mut taken_by_roots, |idom| &mut nodes[idom.index()].depth);
            *taken += size;
            nodes[block.index()].start = *taken - size;
        }
        let mut preorder = order.to_vec();
        for &(block, idom) in idoms {
            let above = idom.map(|idom| nodes[idom.index()]);
            let node = &mut nodes[block.index()];
            node.start += above.map_or(0, |it| it.start + 1);
            node.depth = above.map_or(0, |it| it.depth + 1);
            preorder[node.start as usize] = block;
        }
        Self { nodes, preorder, children: OnceLock::new() }
    }

    #[inline]
    fn node(&self, block: Block) -> Option<&Node> {
        self.nodes.get(block.index()).filter(|node| node.size > 0)
    }

    /// Whether `block` is in the tree, which is whether it is reachable.
    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        self.node(block).is_some()
    }

    /// The nearest other block that dominates `block`.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes.get(block.index())?.idom
    }

    /// The blocks whose immediate dominator is `block`, in reverse postorder.
    pub fn children(&self, block: Block) -> &[Block] {
        let edges = self.preorder.iter().filter_map(|&child| Some((self.idom(child)?, child)));
        self.children.get_or_init(|| Lists::group(self.nodes.len(), edges)).get(block)
    }

    /// How many other blocks dominate `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> usize {
        self.node(block).map_or(0, |node| node.depth as usize)
    }

    /// Whether `above` dominates `below`, in constant time. A reachable block dominates itself; an
    /// unreachable one neither dominates nor is dominated.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let both = self.nodes.get(above.index()).zip(self.nodes.get(below.index()));
        both.is_some_and(|(above, below)| below.start.wrapping_sub(above.start) < above.size)
    }

    /// The nearest block that dominates both.
    pub fn common_dominator(&self, first: Block, second: Block) -> Option<Block> {
        std::iter::successors(Some(first), |&block| self.idom(block))
            .find(|&block| self.dominates(block, second))
    }

    /// The blocks, each directly followed by those that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The place of `block` in [`preorder`](Self::preorder).
    pub fn rank(&self, block: Block) -> Option<usize> {
        self.node(block).map(|node| node.start as usize)
    }

    /// A depth-first walk, for passes that keep a scope for each block.
    pub fn walk(&self) -> impl Iterator<Item = Visit> + '_ {
        let mut open = Vec::new();
        let mut rest = self.preorder.iter().copied().peekable();
        std::iter::from_fn(move || {
            match rest.next_if(|&next| self.idom(next) == open.last().copied()) {
                Some(block) => {
                    open.push(block);
                    Some(Visit::Enter(block))
                }
                None => open.pop().map(Visit::Leave),
            }
        })
    }
}

/// The immediate dominators if no edge closed a cycle, dominators first: one round of Cooper, Harvey and
/// Kennedy, "A Simple, Fast Dominance Algorithm". It gives up where that would be quadratic.
fn without_cycles(cfg: &Cfg) -> Option<Vec<(Block, Option<Block>)>> {
    const STEPS_PER_BLOCK: usize = 16;
    let order = cfg.reverse_postorder();
    let mut steps = STEPS_PER_BLOCK * order.len();
    let (mut ranks, mut idoms) =
        (Vec::<usize>::with_capacity(order.len()), Vec::with_capacity(order.len()));
    for (rank, &block) in order.iter().enumerate() {
        let sources = cfg.predecessors(block).iter().rev().filter_map(|&from| cfg.rank(from));
        let mut common = None;
        for mut other in sources.filter(|&from| from < rank) {
            let common = common.get_or_insert(other);
            while *common != other {
                (*common, other) = (other.min(*common), ranks[other.max(*common)]);
                steps = steps.checked_sub(1)?;
            }
        }
        ranks.push(common.unwrap_or(0));
        idoms.push((block, common.map(|rank| order[rank])));
    }
    Some(idoms)
}

/// The blocks without successors, and one block of each cycle that has no way out.
fn exits(cfg: &Cfg) -> Vec<Block> {
    let late_first = || cfg.reverse_postorder().iter().rev().copied();
    let mut exits = Vec::new();
    let mut reaches_exit = IdSet::new();
    for block in late_first().filter(|&block| cfg.successors(block).is_empty()).chain(late_first())
    {
        if reaches_exit.insert(block) {
            exits.push(block);
            let mut pending = vec![block];
            while let Some(block) = pending.pop() {
                pending.extend(cfg.predecessors(block).iter().filter(|&&b| reaches_exit.insert(b)));
            }
        }
    }
    exits
}
