//! Dominator and post-dominator trees.

use smallvec::smallvec;

use super::lengauer_tarjan::immediate_dominators;
use super::{Cfg, Lists, Scratch};
use crate::ir::{Block, Function, Id, IdSet};

/// A block dominates another if every path from the entry to the other passes through it. In a
/// post-dominator tree, read "every path from the other to an exit".
#[derive(Clone, Debug)]
pub struct DomTree {
    nodes: Vec<Option<Node>>,
    children: Lists<Block, Block>,
    preorder: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    idom: Option<Block>,
    depth: u32,
    /// The blocks that this one dominates are `size` in a row in the preorder, from `start`.
    start: u32,
    size: u32,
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
        let mut parents: Scratch<_> = smallvec![None; bound];
        let mut sizes: Scratch<_> = smallvec![1; bound];
        let (parents, sizes) = (&mut parents[..], &mut sizes[..]);
        for &(block, idom) in idoms.iter().rev() {
            parents[block.index()] = idom;
            if let Some(idom) = idom {
                sizes[idom.index()] += sizes[block.index()];
            }
        }
        let edges = order.iter().filter_map(|&block| Some((parents[block.index()]?, block)));
        let children = Lists::group(bound, edges);

        let mut nodes = vec![None; bound];
        let mut preorder = Vec::with_capacity(order.len());
        let roots = order.iter().rev().filter(|block| parents[block.index()].is_none());
        let mut stack = Vec::with_capacity(order.len());
        stack.extend(roots.map(|&root| (root, 0)));
        while let Some((block, depth)) = stack.pop() {
            let (idom, size) = (parents[block.index()], sizes[block.index()]);
            nodes[block.index()] = Some(Node { idom, depth, start: preorder.len() as u32, size });
            preorder.push(block);
            stack.extend(children.get(block).iter().rev().map(|&child| (child, depth + 1)));
        }
        Self { nodes, children, preorder }
    }

    #[inline]
    fn node(&self, block: Block) -> Option<&Node> {
        self.nodes.get(block.index())?.as_ref()
    }

    /// Whether `block` is in the tree, which is whether it is reachable.
    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        self.node(block).is_some()
    }

    /// The nearest other block that dominates `block`.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        self.node(block)?.idom
    }

    /// The blocks whose immediate dominator is `block`, in reverse postorder.
    pub fn children(&self, block: Block) -> &[Block] {
        self.children.get(block)
    }

    /// How many other blocks dominate `block`.
    pub fn depth(&self, block: Block) -> usize {
        self.node(block).map_or(0, |node| node.depth as usize)
    }

    /// Whether `above` dominates `below`, in constant time. A reachable block dominates itself; an
    /// unreachable one neither dominates nor is dominated.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let both = self.node(above).zip(self.node(below));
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
