//! `unswitch`: moves a branch that goes the same way in every iteration out of its loop.
//!
//! ```text
//! for (…) { if (c) a; else b; }      =>      if (c) for (…) a; else for (…) b;
//! ```
//!
//! The test then also runs where the loop would never have reached it. That is harmless, as the IR has no
//! poison. Each one doubles a loop, so the hottest go first, until the function has grown by the limit.

use irtool::analysis::{Loop, Loops};
use irtool::pass::Point;
use irtool::prelude::*;

irtool::export_plugin!(Point::AfterLoops => "unswitch");

struct Unswitch {
    limit: usize,
}

register_pass!(
    function "unswitch",
    "Moves invariant branches out of loops; a function grows by at most <limit=N> instructions",
    |params| Ok(Unswitch { limit: params.get("limit", 200)? })
);

impl FunctionPass for Unswitch {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let mut room = self.limit;
        loop {
            transform::insert_preheaders(func);
            let (loops, frequencies) = (func.loops(), func.frequencies());
            let found = func.blocks().filter_map(|block| {
                let id = loops.innermost(block).filter(|&id| is_fixed(func, &loops, id, block))?;
                Some((block, id, size(func, &loops, id, room)?))
            });
            let hottest = found.max_by(|a, b| frequencies.of(a.0).total_cmp(&frequencies.of(b.0)));
            let Some((block, id, size)) = hottest else { return Ok(()) };
            cx.remark(
                func,
                branch(func, block),
                format_args!("unswitched a loop of {size} instructions"),
            );
            cx.count("loops unswitched", 1);
            unswitch(func, &loops, id, block);
            room -= size;
        }
    }
}

fn branch(func: &Function, block: Block) -> Inst {
    func.terminator(block).expect("every block has one")
}

/// Whether `block` ends with a branch on an invariant, or on a comparison of two.
fn is_fixed(func: &Function, loops: &Loops, id: Loop, block: Block) -> bool {
    let is_invariant = |&value: &Value| transform::is_loop_invariant(func, loops, id, value);
    let (Op::Br, &[condition]) = func.view(branch(func, block)) else { return false };
    match func.def_view(condition) {
        Some((Op::Icmp(_) | Op::Fcmp(_), operands)) => operands.iter().all(is_invariant),
        _ => func.is_register(condition) && is_invariant(&condition),
    }
}

fn size(func: &Function, loops: &Loops, id: Loop, limit: usize) -> Option<usize> {
    let add =
        |sum: usize, &block| Some(sum + transform::duplication_cost(func, block, limit - sum)?);
    loops.blocks(id).iter().try_fold(0, add)
}

fn unswitch(func: &mut Function, loops: &Loops, id: Loop, block: Block) {
    let preheader = transform::preheader(func, loops, id).expect("every loop has one");
    let condition = func.operands(branch(func, block))[0];
    if let Some(test) = func.def(condition).filter(|&it| loops.contains(id, func.block_of(it))) {
        func.move_before(test, branch(func, preheader));
    }
    let twin = transform::clone_loop(func, loops, id, condition).expect("it may be copied");
    for (taken, block) in [block, twin[&block]].into_iter().enumerate() {
        func.set_terminator(block, Op::Jump, &[], &[func.successors(block)[taken]]);
    }
    transform::remove_unreachable_blocks(func);
}
