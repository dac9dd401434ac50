//! `unroll`: replaces a loop of a few rounds, known beforehand, by so many copies of its body.
//!
//! ```text
//! for (i = 0; i < 3; i++) sum += a[i];      =>      sum += a[0]; sum += a[1]; sum += a[2];
//! ```
//!
//! The gain is less the branch than what follows: the counter is a constant in each copy, so indices
//! fold and small arrays become registers. It takes loops that test at the bottom, as after `loop-rotate`.

use irtool::analysis::{Evolution, Loop, Loops};
use irtool::prelude::*;

use super::{fold, sroa};

const MAX_ROUNDS: usize = 16;
/// A loop may be unrolled once those inside it are, up to this depth.
const MAX_DEPTH: usize = 3;

struct Unroll {
    limit: usize,
}

register_pass!(
    function "unroll",
    "Unrolls loops of a few known iterations; `limit` is the most instructions that one may become",
    |params| Ok(Unroll { limit: params.get("limit", 150)? })
);

struct Plan {
    /// The header comes first.
    blocks: Vec<Block>,
    latch: Block,
    /// Which of the latch's targets it takes after the last round.
    exit: usize,
    rounds: usize,
}

impl FunctionPass for Unroll {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        for _ in 0..MAX_DEPTH {
            let loops = func.loops();
            let plans: Vec<_> = loops.iter().filter_map(|id| self.plan(func, &loops, id)).collect();
            if plans.is_empty() {
                break;
            }
            cx.count("loops unrolled", plans.len());
            let mut variables = IdSet::new();
            plans.iter().for_each(|plan| unroll(func, plan, &mut variables));
            transform::remove_unreachable_blocks(func);
            transform::repair_ssa(func, &variables);
            fold::fold(func, cx);
            sroa::split_and_promote(func, cx);
        }
        Ok(())
    }
}

impl Unroll {
    fn plan(&self, func: &Function, loops: &Loops, id: Loop) -> Option<Plan> {
        let (header, blocks) = (loops.header(id), loops.blocks(id));
        let (&[latch], true) = (loops.latches(id), blocks.len() <= self.limit) else { return None };
        let exit = func.successors(latch).iter().position(|&to| !loops.contains(id, to))?;
        let count = Evolution::new(func, loops, id).trip_count_at(latch)?.as_constant()?;
        let rounds = usize::try_from(count).ok().filter(|&rounds| rounds <= MAX_ROUNDS)?;
        let (mut room, cfg) = (self.limit / rounds, func.cfg());
        for &block in blocks {
            let calls = func.block_insts(block).any(|inst| func.op(inst).is_call());
            let closes_cycle = |&from: &Block| cfg.closes_cycle(from, block);
            if calls || block != header && cfg.predecessors(block).iter().any(closes_cycle) {
                return None;
            }
            room -= transform::duplication_cost(func, block, room)?;
        }
        Some(Plan { blocks: blocks.to_vec(), latch, exit, rounds })
    }
}

/// Peels all rounds but the last off the front. The copies write the same registers as the original.
fn unroll(func: &mut Function, plan: &Plan, variables: &mut IdSet<Value>) {
    let header = plan.blocks[0];
    // An earlier loop may have been unrolled into several ways here.
    let mut entries: Vec<_> = func.predecessors(header).filter(|&it| it != plan.latch).collect();
    entries.sort_unstable();
    entries.dedup();
    for _ in 1..plan.rounds {
        let mut copies = Vec::with_capacity(plan.blocks.len());
        // Each copy starts out branching to the originals, which then hand that edge to their own copy.
        for &block in &plan.blocks {
            let sources = if block == header { &entries } else { &copies };
            let leads_here = |from: &Block| func.successors(*from).contains(&block);
            let sources: Vec<_> = sources.iter().copied().filter(leads_here).collect();
            let copy = transform::duplicate_block(func, block, &sources, variables);
            copies.push(copy);
        }
        entries = vec![copies[plan.blocks.iter().take_while(|&&it| it != plan.latch).count()]];
        func.set_terminator(entries[0], Op::Jump, &[], &[header]);
    }
    func.set_terminator(plan.latch, Op::Jump, &[], &[func.successors(plan.latch)[plan.exit]]);
}
