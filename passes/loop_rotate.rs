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
        let chosen =
            Vec::from_iter(loops.iter().filter(|&id| self.should_rotate(func, &loops, id)));
        chosen.iter().for_each(|&id| _ = recompute_in_body(func, &loops, id));
        let entries = chosen
            .into_iter()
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

/// Gives the body its own copy of what the test derives from a counter, as in `i + 2 < n`. That would
/// otherwise come round in a phi of its own, which hides that it is a counter too.
fn recompute_in_body(func: &mut Function, loops: &Loops, id: Loop) -> Option<()> {
    let header = loops.header(id);
    let body = *func.successors(header).iter().find(|&&it| loops.contains(id, it))?;
    (func.single_predecessor(body).is_some() && func.phis(body).next().is_none()).then_some(())?;
    for inst in func.block_inst_list(header).into_iter().rev() {
        let (op, operands) = match func.view(inst) {
            (op @ (Op::Sext | Op::Zext), &[x]) => (op, vec![x]),
            (op @ (Op::Add | Op::Ptradd), &[x, y]) if !func.is_register(y) => (op, vec![x, y]),
            _ => continue,
        };
        let value = func.result(inst);
        let source = func.def(operands[0]).filter(|&def| func.block_of(def) == header);
        let is_derived = source.is_some_and(|def| matches!(func.op(def), Op::Phi | Op::Add));
        let is_step =
            func.users(value).any(|it| func.op(it) == Op::Phi && func.block_of(it) == header);
        let is_in_body =
            |&it: &Inst| func.block_of(it) != header && loops.contains(id, func.block_of(it));
        let users: Vec<_> = func.users(value).filter(is_in_body).collect();
        if is_derived && !is_step && !users.is_empty() {
            let ty = func.ty(value);
            let copy = func.prepend(body).value(op, ty, &operands);
            for user in users {
                func.map_operands(user, |_, it| if it == value { copy } else { it });
            }
        }
    }
    Some(())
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
