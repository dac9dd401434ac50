//! Extended basic blocks.

use super::Lists;
use crate::ir::{Block, Function, IdMap};

/// The reachable blocks, split into trees in which only the root can have several predecessors.
#[derive(Clone, Debug)]
pub struct ExtendedBlocks {
    roots: Vec<Block>,
    root_of: IdMap<Block, Option<Block>>,
    members: Lists<Block, Block>,
}

impl ExtendedBlocks {
    pub(super) fn new(func: &Function) -> Self {
        let cfg = func.cfg();
        let order = cfg.reverse_postorder();
        let mut root_of = IdMap::new();
        for &block in order {
            let mut ways_in =
                cfg.predecessors(block).iter().filter(|&&from| cfg.is_reachable(from));
            root_of[block] = match (ways_in.next(), ways_in.next()) {
                (Some(&only), None) => root_of[only],
                _ => Some(block),
            };
        }
        let roots = order.iter().copied().filter(|&block| root_of[block] == Some(block)).collect();
        let pairs = order.iter().filter_map(|&block| Some((root_of[block]?, block)));
        Self { roots, members: Lists::group(func.block_bound(), pairs), root_of }
    }

    /// The first block of each tree, in reverse postorder.
    pub fn roots(&self) -> &[Block] {
        &self.roots
    }

    /// The root of the tree that holds `block`.
    pub fn root_of(&self, block: Block) -> Option<Block> {
        self.root_of[block]
    }

    /// The blocks of the tree at `root`, each after its predecessor.
    pub fn blocks(&self, root: Block) -> &[Block] {
        self.members.get(root)
    }
}
