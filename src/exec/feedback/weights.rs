//! From the counts of blocks to the weights of branches.

use rustc_hash::FxHashMap;

use super::Observed;
use crate::ir::weights::narrowed;
use crate::ir::{Block, Function};

/// A branch that was seen less often than this keeps what is guessed about it.
const LEAST_COUNT: u64 = 16;

/// A target that was never seen is taken to have a fraction of one run.
const UNSEEN: u64 = 8;

const SWEEPS: usize = 3;

type Flows = FxHashMap<(Block, Block), u64>;

pub(super) fn set_weights(func: &mut Function, seen: &Observed) {
    let flows = flows(func, seen);
    for block in func.block_list() {
        let targets = func.successors(block);
        if targets.len() < 2 || seen.blocks[block] < LEAST_COUNT {
            continue;
        }
        let mut edges = FxHashMap::<Block, u64>::default();
        targets.iter().for_each(|&to| *edges.entry(to).or_default() += 1);
        // Where the counts leave it open, a target has at most what both ends had.
        let flow = |to| {
            flows.get(&(block, to)).copied().unwrap_or(seen.blocks[to].min(seen.blocks[block]) / 2)
        };
        let weights: Vec<_> =
            targets.iter().map(|to| flow(*to).saturating_mul(UNSEEN) / edges[to] + 1).collect();
        let branch = func.terminator(block).expect("it has targets");
        func.set_weights(branch, Some(&narrowed(&weights)));
    }
}

/// A block's count is that of its edges in, and that of its edges out. So the last unknown one of either follows.
fn flows(func: &Function, seen: &Observed) -> Flows {
    let (cfg, mut flows) = (func.cfg(), Flows::default());
    for _ in 0..SWEEPS {
        for &block in cfg.reverse_postorder() {
            let count = seen.blocks[block];
            settle(&mut flows, count, cfg.predecessors(block).iter().map(|&from| (from, block)));
            settle(&mut flows, count, cfg.successors(block).iter().map(|&to| (block, to)));
        }
    }
    flows
}

fn settle(flows: &mut Flows, count: u64, edges: impl Iterator<Item = (Block, Block)> + Clone) {
    let known = edges.clone().filter_map(|edge| flows.get(&edge).copied());
    let rest = known.fold(count, u64::saturating_sub);
    let open: Vec<_> = edges.filter(|edge| !flows.contains_key(edge)).collect();
    if open.len() == 1 || rest == 0 {
        flows.extend(open.into_iter().map(|edge| (edge, rest)));
    }
}
