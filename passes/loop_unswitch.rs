//! `loop-unswitch`: makes a test that is the same in every iteration once, and has a loop for each outcome.
//!
//! ```text
//! do { if (wide) a(); else b(); } while (…)     =>     if (wide) do a(); while (…) else do b(); while (…)
//! ```
//!
//! It takes small innermost loops without calls, which the passes after it may then vectorize.

use irtool::analysis::{Loop, Loops};
use irtool::prelude::*;

/// Each takes a walk over the function.
const MAX_LOOPS: usize = 6;

struct LoopUnswitch {
    limit: usize,
}

register_pass!(
    function "loop-unswitch",
    "Moves an invariant branch out of its loop; `limit` is the most instructions to copy",
    |params| Ok(LoopUnswitch { limit: params.get("limit", 40)? })
);

impl FunctionPass for LoopUnswitch {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        for _ in 0..MAX_LOOPS {
            let loops = func.loops();
            let outer: IdSet<Loop> = loops.iter().filter_map(|id| loops.parent(id)).collect();
            let inner = loops.iter().filter(|&id| !outer.contains(id));
            let found = inner.filter_map(|id| self.find_branch(func, &loops, id));
            let Some(branch) = found.max_by_key(|&it| loops.depth(func.block_of(it))) else {
                break;
            };
            cx.count("loops unswitched", unswitch(func, branch).iter().len());
        }
        Ok(())
    }
}

impl LoopUnswitch {
    fn find_branch(&self, func: &Function, loops: &Loops, id: Loop) -> Option<Inst> {
        let blocks = loops.blocks(id);
        let size = |room, &block| Some(room - transform::duplication_cost(func, block, room)?);
        blocks.iter().try_fold(self.limit, size)?;
        let insts = || blocks.iter().flat_map(|&block| func.block_insts(block));
        insts().all(|inst| !func.op(inst).is_call()).then_some(())?;
        let is_invariant = |&value: &Value| transform::is_loop_invariant(func, loops, id, value);
        let is_settled = |condition| {
            let test = func.def(condition).filter(|&def| func.is_speculatable(def));
            is_invariant(&condition)
                || test.is_some_and(|def| func.operands(def).iter().all(is_invariant))
        };
        insts().find(|&inst| matches!(func.view(inst), (Op::Br, &[it]) if func.is_register(it) && is_settled(it)))
    }
}

fn unswitch(func: &mut Function, branch: Inst) -> Option<()> {
    transform::insert_preheaders(func);
    let (loops, block, condition) = (func.loops(), func.block_of(branch), func.operands(branch)[0]);
    let id = loops.innermost(block)?;
    if !transform::is_loop_invariant(func, &loops, id, condition) {
        let end = func.terminator(transform::preheader(func, &loops, id)?)?;
        func.move_before(func.def(condition)?, end);
    }
    let twin = transform::clone_loop(func, &loops, id, condition)?;
    for (taken, block) in [block, twin[&block]].into_iter().enumerate() {
        func.set_terminator(block, Op::Jump, &[], &[func.successors(block)[taken]]);
    }
    transform::remove_unreachable_blocks(func);
    Some(())
}
