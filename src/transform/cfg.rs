//! Edits to the shape of the control-flow graph.

use crate::ir::Function;

/// Removes the blocks that no path from the entry reaches, and says how many there were.
pub fn remove_unreachable_blocks(func: &mut Function) -> usize {
    let cfg = func.cfg();
    if !cfg.has_unreachable() {
        return 0;
    }
    let unreachable: Vec<_> = func.blocks().filter(|&block| !cfg.is_reachable(block)).collect();
    for &block in &unreachable {
        func.remove_block(block);
    }
    unreachable.len()
}

/// Puts a block on each edge from a fork to a join, and says how many there were.
pub fn split_critical_edges(func: &mut Function) -> usize {
    let cfg = func.cfg();
    let mut count = 0;
    for from in func.block_list() {
        for &to in cfg.successors(from).iter().filter(|&&to| cfg.is_critical_edge(from, to)) {
            func.split_edge(from, to);
            count += 1;
        }
    }
    count
}
