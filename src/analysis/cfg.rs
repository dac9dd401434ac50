//! The control-flow graph.

use crate::ir::{Block, Function, Id};

/// The edges between blocks, each once, and an order in which to visit the reachable ones.
#[derive(Clone, Debug)]
pub struct Cfg {
    nodes: Vec<Node>,
    /// The successors of all blocks, and then their predecessors.
    neighbours: Vec<Block>,
    order: Vec<Block>,
    closing_edges: Vec<(Block, Block)>,
    has_unreachable: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    successors: Span,
    predecessors: Span,
    /// One more than its place in `order`, or zero if it has none.
    number: u32,
}

/// A range of `neighbours`.
#[derive(Clone, Copy, Debug, Default)]
struct Span {
    start: u32,
    end: u32,
}

impl Cfg {
    pub(super) fn new(func: &Function) -> Self {
        let bound = func.block_bound();
        let mut cfg = Self {
            nodes: vec![Node::default(); bound],
            neighbours: Vec::with_capacity(4 * (bound - 1)),
            order: Vec::with_capacity(bound),
            closing_edges: Vec::new(),
            has_unreachable: false,
        };
        cfg.list_successors(func);
        let blocks = cfg.order.len();
        if blocks > 1 || !cfg.neighbours.is_empty() {
            cfg.list_predecessors();
            cfg.search(func.entry());
        }
        (1..).zip(&cfg.order).for_each(|(number, block)| cfg.nodes[block.index()].number = number);
        cfg.has_unreachable = cfg.order.len() < blocks;
        cfg
    }

    /// Also counts the predecessors, and leaves all blocks in `order`.
    fn list_successors(&mut self, func: &Function) {
        for from in func.blocks() {
            let start = self.neighbours.len() as u32;
            for &to in func.successors(from) {
                // For now, `start` tells where the block was last listed.
                let listed = &mut self.nodes[to.index()].predecessors;
                if listed.start <= start {
                    self.neighbours.push(to);
                    *listed = Span { start: self.neighbours.len() as u32, end: listed.end + 1 };
                }
            }
            self.nodes[from.index()].successors = Span { start, end: self.neighbours.len() as u32 };
            self.order.push(from);
        }
    }

    /// A counting sort of the edges.
    fn list_predecessors(&mut self) {
        let mut start = self.neighbours.len() as u32;
        self.neighbours.extend_from_within(..);
        for node in &mut self.nodes {
            start += std::mem::replace(&mut node.predecessors, Span { start, end: start }).end;
        }
        for &from in &self.order {
            let Span { start, end } = self.nodes[from.index()].successors;
            for edge in start..end {
                let to = self.neighbours[edge as usize];
                let cursor = &mut self.nodes[to.index()].predecessors.end;
                self.neighbours[*cursor as usize] = from;
                *cursor += 1;
            }
        }
    }

    /// Finds the order, by a depth-first search.
    fn search(&mut self, entry: Block) {
        const OPEN: u32 = u32::MAX;
        const DONE: u32 = 1;
        let mut path = Vec::with_capacity(self.order.len());
        self.order.clear();
        self.nodes[entry.index()].number = OPEN;
        let (mut block, mut rest) = (entry, self.nodes[entry.index()].successors);
        loop {
            // Last successor first, so that the first comes first in the end.
            while rest.start < rest.end {
                rest.end -= 1;
                let next = self.neighbours[rest.end as usize];
                let node = &mut self.nodes[next.index()];
                if node.number == 0 {
                    node.number = OPEN;
                    path.push((block, rest));
                    (block, rest) = (next, node.successors);
                } else if node.number == OPEN {
                    self.closing_edges.push((block, next));
                }
            }
            self.nodes[block.index()].number = DONE;
            self.order.push(block);
            let Some(above) = path.pop() else { return self.order.reverse() };
            (block, rest) = above;
        }
    }

    #[inline]
    fn list(&self, block: Block, span: impl Fn(&Node) -> Span) -> &[Block] {
        let Span { start, end } = self.nodes.get(block.index()).map(span).unwrap_or_default();
        &self.neighbours[start as usize..end as usize]
    }

    /// The blocks that `block` branches to, in the order of its terminator.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.list(block, |node| node.successors)
    }

    /// The blocks that branch to `block`, reachable or not, in the order of the function.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.list(block, |node| node.predecessors)
    }

    /// The reachable blocks, each before its successors unless the edge closes a cycle.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The place of `block` in [`reverse_postorder`](Self::reverse_postorder).
    #[inline]
    pub fn rank(&self, block: Block) -> Option<usize> {
        (self.nodes.get(block.index())?.number as usize).checked_sub(1)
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
    #[inline]
    pub fn is_critical_edge(&self, from: Block, to: Block) -> bool {
        self.successors(from).len() > 1 && self.predecessors(to).len() > 1
    }

    /// All edges that [close a cycle](Self::closes_cycle).
    pub(crate) fn closing_edges(&self) -> &[(Block, Block)] {
        &self.closing_edges
    }

    pub(crate) fn has_unreachable(&self) -> bool {
        self.has_unreachable
    }
}
