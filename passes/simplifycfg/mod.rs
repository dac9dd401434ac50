//! `simplifycfg`: fewer blocks, and fewer branches on the way through them.
//!
//! ```text
//! a:  br %c, b, c                         a:  %z = select i64 %c, %x, %y
//! b:  jump c                        =>        ret i64 %z
//! c:  %z = phi i64 [%x, b], [%y, a]
//!     ret i64 %z
//! ```
//!
//! It merges blocks that always run in a row, bypasses empty ones, turns short branches into
//! [selects](if_convert), joins the two tests of a [range], lets a switch skip a [table], and
//! [threads](thread) jumps past tests whose outcome they settle.

mod if_convert;
mod range;
mod table;
mod thread;

use irtool::analysis::Cfg;
use irtool::prelude::*;

/// Threading one jump can expose another, but seldom for long.
const ROUNDS: usize = 3;

struct SimplifyCfg {
    threads: bool,
    selects: bool,
}

register_pass!(
    function "simplifycfg",
    "Merges blocks, threads jumps (unless `no-thread`) and makes selects (unless `no-select`)",
    |params| Ok(SimplifyCfg { threads: params.get("thread", true)?, selects: params.get("select", true)? })
);

impl FunctionPass for SimplifyCfg {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        simplify(func, cx, self.threads, self.selects);
        Ok(())
    }
}

pub(super) fn simplify(func: &mut Function, cx: &mut Context, threads: bool, selects: bool) {
    cx.count("blocks removed", transform::remove_unreachable_blocks(func));
    tidy(func, cx, selects && !threads);
    if !threads {
        return;
    }
    for _ in 0..ROUNDS {
        let threaded = thread::thread_jumps(func);
        if threaded == 0 {
            break;
        }
        cx.count("jumps threaded", threaded);
        tidy(func, cx, false);
    }
    // Last, since a select hides a jump that could have been threaded.
    if selects {
        tidy(func, cx, true);
    }
}

/// The edits that need no analysis. All blocks must be reachable, and they stay so.
fn tidy(func: &mut Function, cx: &mut Context, selects: bool) {
    let cfg = func.cfg();
    let mut pending = cfg.reverse_postorder().to_vec();
    pending.reverse();
    while let Some(block) = pending.pop() {
        if !func.has_block(block) {
            continue;
        }
        while merge_successor(func, block) {
            cx.count("blocks merged", 1);
        }
        if selects && table::switch_on_index(func, block, cx.symbols()).is_some() {
            cx.count("tables skipped", 1);
        }
        if selects && range::join_tests(func, block).is_some() {
            cx.count("tests joined", 1);
            pending.push(block);
        } else if selects && if_convert::if_convert(func, block) {
            cx.count("branches made selects", 1);
            // This block may now be a short arm of the branch above it.
            pending.extend(func.single_predecessor(block));
            pending.push(block);
        } else if bypass(func, &cfg, block, &mut pending) {
            cx.count("blocks bypassed", 1);
        }
    }
}

/// Appends the block's only successor, if nothing else leads there.
fn merge_successor(func: &mut Function, block: Block) -> bool {
    let next = match *func.successors(block) {
        [first, second] if first == second => {
            func.set_terminator(block, Op::Jump, &[], &[first]);
            first
        }
        [only] => only,
        _ => return false,
    };
    let is_private = func.predecessors(next).all(|from| from == block);
    if is_private {
        func.merge_blocks(block, next);
    }
    is_private
}

/// Sends the predecessors of a block that only jumps on straight to its target. The block may have
/// phis, if they only feed those of the target.
fn bypass(func: &mut Function, cfg: &Cfg, block: Block, pending: &mut Vec<Block>) -> bool {
    /// Moving more edges than this, block after block down a chain, would be quadratic.
    const MAX_EDGES: usize = 64;
    let &[target] = func.successors(block) else { return false };
    let only_feeds_target = |inst| match func.op(inst) {
        Op::Phi => func.users(func.result(inst)).all(|user| {
            func.op(user) == Op::Phi
                && func.block_of(user) == target
                && func.phi_input(user, block) == Some(func.result(inst))
                && func.use_count(func.result(inst)) == 1
        }),
        op => matches!(op, Op::Jump),
    };
    if block == func.entry() || block == target || !func.block_insts(block).all(only_feeds_target) {
        return false;
    }
    let mut sources: Vec<Block> = func.predecessors(block).take(MAX_EDGES + 1).collect();
    sources.sort_by_key(|&source| cfg.rank(source));
    sources.dedup();
    let phis: Vec<Inst> = func.phis(target).collect();
    let input_via = |func: &Function, phi: Inst, source: Block| {
        let input = func.phi_input(phi, block)?;
        let own_phi = func.def(input).filter(|&def| func.block_of(def) == block);
        own_phi.map_or(Some(input), |own| func.phi_input(own, source))
    };
    // A phi has one input for a predecessor, however many ways lead from it.
    let clashes = |source| {
        let differs = |phi, known| input_via(func, phi, source) != Some(known);
        phis.iter().any(|&phi| func.phi_input(phi, source).is_some_and(|known| differs(phi, known)))
    };
    if func.predecessors(block).nth(MAX_EDGES).is_some() || sources.iter().copied().any(clashes) {
        return false;
    }
    for &source in &sources {
        for &phi in &phis {
            if let Some(input) = input_via(func, phi, source) {
                func.set_phi_input(phi, source, input);
            }
        }
        func.redirect_edge(source, block, target);
    }
    func.remove_block(block);
    pending.extend(sources);
    true
}
