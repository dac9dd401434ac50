//! Natural loops.

use std::ops::Range;

use super::Lists;
use crate::ir::{Block, Function, Id, IdMap, define_id};

define_id! {
    /// A loop in [`Loops`].
    pub Loop
}

/// The natural loops of a function, and how they nest.
///
/// A loop is a header with all the blocks that it dominates and that lead back to it. A cycle with
/// several ways in has no such header, and is no loop here.
#[derive(Clone, Debug)]
pub struct Loops {
    /// Inner loops come before the loops around them.
    loops: Vec<LoopData>,
    innermost: IdMap<Block, Option<Loop>>,
    /// Ordered so that each loop's blocks are in a row.
    blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
struct LoopData {
    header: Block,
    latches: Vec<Block>,
    parent: Option<Loop>,
    depth: u32,
    blocks: Range<usize>,
}

impl Loops {
    pub(super) fn new(func: &Function) -> Self {
        let mut this = Self { loops: Vec::new(), innermost: IdMap::new(), blocks: Vec::new() };
        let cfg = func.cfg();
        // Most functions have no cycle, and need no dominators to show it.
        if !cfg.closing_edges().is_empty() {
            this.innermost.reserve(func.block_bound());
            this.discover(func);
            this.arrange(cfg.reverse_postorder());
        }
        this
    }

    /// Walks back from each header's latches, inner headers first. A block that is in a loop already
    /// stands for that whole loop, so each block is visited once.
    fn discover(&mut self, func: &Function) {
        let (cfg, tree) = (func.cfg(), func.dom_tree());
        // A union-find forest: each loop leads to the outermost known loop around it.
        let mut outer: Vec<Loop> = Vec::new();
        let mut headers: Vec<_> = cfg.closing_edges().iter().map(|&(_, to)| to).collect();
        headers.sort_unstable_by_key(|&header| cfg.rank(header));
        headers.dedup();
        for &header in headers.iter().rev() {
            let back_edges =
                cfg.predecessors(header).iter().filter(|&&b| tree.dominates(header, b));
            let mut pending: Vec<Block> = back_edges.copied().collect();
            if pending.is_empty() {
                continue;
            }
            let new = Loop::from_index(self.loops.len());
            let latches = pending.clone();
            self.loops.push(LoopData { header, latches, parent: None, depth: 1, blocks: 0..0 });
            outer.push(new);
            self.innermost[header] = Some(new);
            while let Some(mut block) = pending.pop() {
                match self.innermost[block].map(|known| outermost(&mut outer, known)) {
                    None => self.innermost[block] = Some(new),
                    Some(inner) if inner == new => continue,
                    Some(inner) => {
                        outer[inner.index()] = new;
                        self.loops[inner.index()].parent = Some(new);
                        block = self.header(inner);
                    }
                }
                pending.extend(cfg.predecessors(block).iter().filter(|&&b| cfg.is_reachable(b)));
            }
        }
    }

    /// Lays out each loop's own blocks, followed by those of the loops inside it.
    fn arrange(&mut self, order: &[Block]) {
        let pairs = order.iter().filter_map(|&block| Some((self.innermost[block]?, block)));
        let own = Lists::group(self.loops.len(), pairs);
        let mut sizes: Vec<usize> = self.iter().map(|id| own.get(id).len()).collect();
        for (index, data) in self.loops.iter().enumerate() {
            if let Some(parent) = data.parent {
                sizes[parent.index()] += sizes[index];
            }
        }
        // Where the next loop inside each loop starts.
        let mut cursors = vec![0; self.loops.len()];
        for id in self.iter().rev() {
            let (size, blocks) = (sizes[id.index()], own.get(id));
            let (start, depth) = match self.parent(id) {
                Some(parent) => {
                    cursors[parent.index()] += size;
                    (cursors[parent.index()] - size, self.loops[parent.index()].depth + 1)
                }
                None => {
                    self.blocks.resize(self.blocks.len() + size, blocks[0]);
                    (self.blocks.len() - size, 1)
                }
            };
            cursors[id.index()] = start + blocks.len();
            self.blocks[start..][..blocks.len()].copy_from_slice(blocks);
            let data = &mut self.loops[id.index()];
            (data.blocks, data.depth) = (start..start + size, depth);
        }
    }

    /// Every loop, each before the loops around it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + use<> {
        (0..self.loops.len()).map(Loop::from_index)
    }

    /// The smallest loop that holds `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// How many loops hold `block`.
    pub fn depth(&self, block: Block) -> usize {
        self.innermost(block).map_or(0, |id| self.loops[id.index()].depth as usize)
    }

    /// The one block through which the loop is entered.
    #[inline]
    pub fn header(&self, id: Loop) -> Block {
        self.loops[id.index()].header
    }

    /// The blocks of the loop that branch back to its header.
    pub fn latches(&self, id: Loop) -> &[Block] {
        &self.loops[id.index()].latches
    }

    /// The smallest loop around this one.
    #[inline]
    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id.index()].parent
    }

    /// The loop's own blocks in reverse postorder, header first, and then those of inner loops.
    pub fn blocks(&self, id: Loop) -> &[Block] {
        &self.blocks[self.loops[id.index()].blocks.clone()]
    }

    /// Whether `block` is in the loop or one inside it, in constant time.
    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        let span = |id: Loop| &self.loops[id.index()].blocks;
        self.innermost(block).is_some_and(|inner| span(id).contains(&span(inner).start))
    }
}

fn outermost(outer: &mut [Loop], mut id: Loop) -> Loop {
    while outer[id.index()] != id {
        outer[id.index()] = outer[outer[id.index()].index()];
        id = outer[id.index()];
    }
    id
}
