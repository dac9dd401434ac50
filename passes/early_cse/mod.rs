//! `early-cse`: `cse`, which also simplifies as it goes and knows which way the branches above went.
//!
//! ```text
//!       br %small, yes, no                      br %small, yes, no
//! yes:  %again = icmp ult i32 %x, 10    =>    yes:
//!       %y = select i32 %again, %x, 0           ret i32 %x
//!       ret i32 %y
//! ```
//!
//! Before `cse` looks an instruction up, the operands that a branch has settled become constants, and the
//! rules of `fold` may find that it equals a value which is there already. So one walk follows a chain in
//! which each step allows the next. No instruction is added, and no edge changes.

mod facts;

use irtool::prelude::*;

use super::fold::Simplifier;
use super::{cse, dse};
use facts::Facts;

struct EarlyCse;

register_pass!(function "early-cse", "As `cse`, and simplifies with what the branches above have settled", |params| {
    // LLVM's switch for following memory across blocks, which `cse` always does.
    params.get("memssa", true).map(|_| EarlyCse)
});

impl FunctionPass for EarlyCse {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
        let mut facts = Facts::new(func);
        let (mut simplifier, mut simplified) = (Simplifier::new(cx.symbols()), 0);
        cse::eliminate(func, cx, |func, inst| {
            facts.move_to(func, func.block_of(inst));
            facts.substitute(func, inst);
            let value = simplifier.simplify(func, inst).or_else(|| facts.equal_to(func, inst));
            let is_needless = value.is_some() || rewrites_what_it_read(func, inst);
            match value {
                Some(value) => func.replace_with_value(inst, value),
                None if is_needless => func.remove(inst),
                None => {}
            }
            simplified += usize::from(is_needless);
            is_needless
        });
        cx.count("instructions simplified", simplified);
        dse::eliminate(func, cx);
        let removed = func.inst_list().into_iter().map(|inst| func.remove_if_dead(inst)).sum();
        cx.count("dead instructions removed", removed);
        Ok(())
    }
}

/// Whether `inst` stores what was just loaded from the same address.
fn rewrites_what_it_read(func: &Function, inst: Inst) -> bool {
    const REACH: usize = 16;
    let (Op::Store(Access::Plain), &[value, address]) = func.view(inst) else { return false };
    let earlier = std::iter::successors(func.prev_inst(inst), |&it| func.prev_inst(it));
    let mut quiet = earlier.take(REACH).take_while(|&it| !func.effects(it).writes_memory());
    // A load of an `i1` does not see the other bits of its byte.
    func.ty(value) != Type::I1
        && func.def_view(value) == Some((Op::Load(Access::Plain), &[address]))
        && quiet.any(|it| Some(it) == func.def(value))
}
