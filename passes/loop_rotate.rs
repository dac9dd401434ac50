//! `loop-rotate`: turns a loop that tests at the top into one that tests at the bottom.
//!
//! ```text
//! while (test) body      =>      if (test) do body while (test)
//! ```
//!
//! The way in gets its own copy of the header, which leaves the original as the end of the loop. Each
//! round then takes one branch in place of two, and the body is sure to run once the loop is entered,
//! so `licm` may hoist its loads.

use irtool::analysis::{Loop, Loops};
use irtool::prelude::*;

struct LoopRotate {
    limit: usize,
}

register_pass!(
    function "loop-rotate",
    "Moves a loop's test to its bottom; `limit` is the most instructions to copy",
    |params| Ok(LoopRotate { limit: params.get("limit", 16)? })
);

impl FunctionPass for LoopRotate {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let loops = func.loops();
        if !loops.iter().any(|id| self.should_rotate(func, &loops, id)) {
            return Ok(());
        }
        // With preheaders, the block that becomes a header is not an inner loop's header already.
        transform::remove_unreachable_blocks(func);
        transform::insert_preheaders(func);
        let loops = func.loops();
        let chosen = loops.iter().filter(|&id| self.should_rotate(func, &loops, id));
        let entries = chosen
            .filter_map(|id| Some((transform::preheader(func, &loops, id)?, loops.header(id))));
        let (mut variables, mut tests) = (IdSet::new(), Vec::new());
        for (preheader, header) in entries.collect::<Vec<_>>() {
            tests.push(transform::duplicate_block(func, header, &[preheader], &mut variables));
            tests.push(header);
            cx.count("loops rotated", 1);
        }
        transform::repair_ssa(func, &variables);
        for test in tests {
            if let Some(above) = func.single_predecessor(test)
                && func.successors(above).len() == 1
            {
                func.merge_blocks(above, test);
            }
        }
        Ok(())
    }
}

impl LoopRotate {
    fn should_rotate(&self, func: &Function, loops: &Loops, id: Loop) -> bool {
        let header = loops.header(id);
        let exits = |block| func.successors(block).iter().any(|&to| !loops.contains(id, to));
        func.successors(header).len() == 2
            && exits(header)
            && !loops.latches(id).iter().all(|&latch| exits(latch))
            && transform::duplication_cost(func, header, self.limit).is_some()
    }
}
