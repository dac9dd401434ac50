//! Immediate dominators in O(E log V): Lengauer and Tarjan, "A Fast Algorithm for Finding Dominators
//! in a Flowgraph", the version with path compression alone.
//!
//! The graph hangs from a virtual root, so that one routine serves a function's single entry and
//! its many exits. Nodes are numbered in depth-first order, and the root is number zero.

use crate::ir::{Block, Id, IdSet};

const ROOT: u32 = 0;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Node {
    block: Block,
    parent: u32,
    /// The least node from which a path leads here through greater nodes only.
    semi: u32,
    idom: u32,
    /// The parent in the forest of finished nodes, and the node of least `semi` on the way there.
    ancestor: u32,
    best: u32,
    /// A list of the nodes whose `semi` this is.
    bucket: u32,
    next_in_bucket: u32,
}

/// Each block reachable from `roots` with its immediate dominator, dominators first.
pub(super) fn immediate_dominators<'g>(
    bound: usize,
    roots: &[Block],
    successors: impl Fn(Block) -> &'g [Block],
    predecessors: impl Fn(Block) -> &'g [Block],
) -> Vec<(Block, Option<Block>)> {
    let (mut nodes, numbers) = number(bound, roots, successors);
    let roots: IdSet<Block> = roots.iter().copied().collect();
    let mut path = Vec::new();
    for at in (1..nodes.len()).rev() {
        if roots.contains(nodes[at].block) {
            nodes[at].semi = ROOT;
        }
        for from in predecessors(nodes[at].block).iter().map(|block| numbers[block.index()]) {
            if from != NONE {
                let least = least_on_path(&mut nodes, from, &mut path);
                nodes[at].semi = nodes[at].semi.min(nodes[least].semi);
            }
        }
        let Node { semi, parent, .. } = nodes[at];
        nodes[at].next_in_bucket = std::mem::replace(&mut nodes[semi as usize].bucket, at as u32);
        nodes[at].ancestor = parent;

        let mut waiting = std::mem::replace(&mut nodes[parent as usize].bucket, NONE);
        while waiting != NONE {
            let least = least_on_path(&mut nodes, waiting, &mut path);
            let deferred = nodes[least].semi < nodes[waiting as usize].semi;
            nodes[waiting as usize].idom = if deferred { least as u32 } else { parent };
            waiting = nodes[waiting as usize].next_in_bucket;
        }
    }
    for at in 1..nodes.len() {
        if nodes[at].idom != nodes[at].semi {
            nodes[at].idom = nodes[nodes[at].idom as usize].idom;
        }
    }
    let block = |number: u32| (number != ROOT).then(|| nodes[number as usize].block);
    nodes[1..].iter().map(|node| (node.block, block(node.idom))).collect()
}

/// The nodes in depth-first order, and each block's number.
fn number<'g>(
    bound: usize,
    roots: &[Block],
    successors: impl Fn(Block) -> &'g [Block],
) -> (Vec<Node>, Vec<u32>) {
    let node = |block, parent, number| Node {
        block,
        parent,
        semi: number,
        idom: ROOT,
        ancestor: NONE,
        best: number,
        bucket: NONE,
        next_in_bucket: NONE,
    };
    let mut nodes = Vec::with_capacity(bound + 1);
    nodes.push(node(Block::from_index(0), NONE, ROOT));
    let mut numbers = vec![NONE; bound];
    let mut stack = Vec::with_capacity(bound);
    stack.extend(roots.iter().map(|&root| (root, ROOT)));
    while let Some((block, parent)) = stack.pop() {
        if numbers[block.index()] == NONE {
            let number = nodes.len() as u32;
            numbers[block.index()] = number;
            nodes.push(node(block, parent, number));
            stack.extend(successors(block).iter().map(|&next| (next, number)));
        }
    }
    (nodes, numbers)
}

/// The node of least `semi` on the way up from `start` through finished nodes. Shortens that way.
fn least_on_path(nodes: &mut [Node], start: u32, path: &mut Vec<usize>) -> usize {
    let mut at = start as usize;
    while nodes.get(nodes[at].ancestor as usize).is_some_and(|above| above.ancestor != NONE) {
        path.push(at);
        at = nodes[at].ancestor as usize;
    }
    while let Some(at) = path.pop() {
        let above = nodes[nodes[at].ancestor as usize];
        if nodes[above.best as usize].semi < nodes[nodes[at].best as usize].semi {
            nodes[at].best = above.best;
        }
        nodes[at].ancestor = above.ancestor;
    }
    nodes[start as usize].best as usize
}
