//! Dominance frontiers, by Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".

use super::Lists;
use crate::ir::{Block, Function, Id};

/// A block's frontier is where its dominance ends: the blocks that have a predecessor which it
/// dominates, but that it does not strictly dominate. A definition there meets others.
#[derive(Clone, Debug)]
pub struct DomFrontiers(Lists<Block, Block>);

impl DomFrontiers {
    pub(super) fn new(func: &Function) -> Self {
        let (cfg, tree) = (func.cfg(), func.dom_tree());
        let mut pairs = Vec::new();
        let mut latest = vec![None; func.block_bound()];
        for &join in cfg.reverse_postorder() {
            for &predecessor in cfg.predecessors(join).iter().filter(|&&from| tree.contains(from)) {
                // Climb to the join's dominator, or to where an earlier predecessor has been.
                let mut runner = Some(predecessor);
                while let Some(block) = runner.filter(|_| runner != tree.idom(join)) {
                    if latest[block.index()].replace(join) == Some(join) {
                        break;
                    }
                    pairs.push((block, join));
                    runner = tree.idom(block);
                }
            }
        }
        Self(Lists::group(func.block_bound(), pairs.iter().copied()))
    }

    /// The frontier of `block`, in reverse postorder.
    #[inline]
    pub fn of(&self, block: Block) -> &[Block] {
        self.0.get(block)
    }
}
