//! `dce`: removes unreachable blocks, and instructions that nothing observable depends on.
//!
//! ```text
//! %unused = mul i64 %x, %x
//! %q = sdiv i64 %x, %y         =>    %q = sdiv i64 %x, %y     ; It may trap.
//! ret i64 %x                         ret i64 %x
//! ```
//!
//! It marks from the effects backwards and sweeps the rest, so a cycle of phis that only feed each
//! other goes too. Branches always count as effects: a loop that may never end stays.

use irtool::prelude::*;

struct Dce;

register_pass!(function "dce", "Removes dead instructions, dead phi cycles and unreachable blocks", Dce);

impl FunctionPass for Dce {
    fn needs(&self) -> Needs {
        Needs::Ssa
    }

    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        cx.count("blocks removed", transform::remove_unreachable_blocks(func));

        let (removable, mut pending): (Vec<_>, Vec<_>) = func.insts().partition(|&inst| {
            func.effects(inst).is_removable() || marked_slot(func, inst).is_some()
        });
        let mut needed: IdSet<Inst> = pending.iter().copied().collect();
        while let Some(inst) = pending.pop() {
            let sources = func.operands(inst).iter().filter_map(|&operand| func.def(operand));
            pending.extend(sources.filter(|&source| needed.insert(source)));
        }

        let is_dead = |&inst: &Inst| !needed.contains(marked_slot(func, inst).unwrap_or(inst));
        for inst in Vec::from_iter(removable.into_iter().filter(is_dead)) {
            func.remove(inst);
            cx.count("instructions removed", 1);
        }
        Ok(())
    }
}

/// The `alloca` of a lifetime marker, which stays or goes with it.
fn marked_slot(func: &Function, inst: Inst) -> Option<Inst> {
    match func.view(inst) {
        (Op::LifetimeStart | Op::LifetimeEnd, &[slot]) => {
            func.def(slot).filter(|&def| matches!(func.op(def), Op::Alloca(..)))
        }
        _ => None,
    }
}
