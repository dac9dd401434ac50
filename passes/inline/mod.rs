//! `inline`: replaces calls by the body of the callee.
//!
//! ```text
//! %y = call i64 @twice(i64 %x)    =>    %y = add i64 %x, %x
//! ```
//!
//! Functions are visited callees first, and each is simplified before its size is judged. So the layers of
//! C++ and Rust melt away one by one, and a call through a pointer that turns out constant is inlined too. A
//! small recursive function gets one copy of itself, which saves the calls that return at once.
//!
//! Every instruction that is copied must also be compiled, so the limit on a callee's size is low, and
//! rises only where the call is likely to be hot or the copy likely to shrink.

mod order;
mod plan;
mod size;
mod splice;
mod study;
mod unwind;

use irtool::prelude::*;
use irtool::transform::isolate_invokes;

use super::{cse, fold, simplifycfg, sroa};
use plan::Planner;
use study::{Outline, Summary};

/// How often a function's calls are looked at, since a copy brings calls of its own.
const MAX_ROUNDS: usize = 3;

/// Nothing is computed twice in a function of so few instructions, as a rule.
const TINY: usize = 6;

struct Inline {
    threshold: usize,
}

register_pass!(
    module "inline",
    "Inlines small functions; `threshold` is their size at an ordinary call",
    |params| Ok(Inline { threshold: params.get("threshold", 12)? })
);

impl ModulePass for Inline {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        cx.in_parallel(module.functions_mut().1.collect(), |(_, func)| isolate_invokes(func));
        let mut outlines = IdMap::<Symbol, Outline>::new();
        let outline = |(symbol, func)| (symbol, study::outline(func, symbol, module.symbols()));
        for (symbol, found) in cx.in_parallel(module.functions().collect(), outline) {
            outlines[symbol] = found;
        }
        let functions: Vec<_> = module.functions().map(|(symbol, _)| symbol).collect();
        let mut planner = Planner::new(self.threshold, module, &outlines);
        let (levels, wanted) = order::levels(&functions, &outlines, |it| planner.may_inline(it));
        for level in levels {
            let mut pending = level.clone();
            pending.retain(|&it| !outlines[it].callees.is_empty() || cx.wants_remarks());
            for round in 0..MAX_ROUNDS {
                pending = inline_round(module, cx, &mut planner, &wanted, pending, round)?;
            }
            level.into_iter().for_each(|symbol| planner.finish(symbol));
        }
        Ok(())
    }
}

/// Inlines into each of the `callers`, and gives those that have got new calls.
fn inline_round(
    module: &mut Module,
    cx: &mut ModuleContext,
    planner: &mut Planner,
    wanted: &IdSet<Symbol>,
    callers: Vec<Symbol>,
    round: usize,
) -> Result<Vec<Symbol>> {
    let choices = cx.in_parallel(callers, |caller| planner.choose(module, caller, round));
    if cx.wants_remarks() {
        choices.iter().for_each(|choice| choice.explain(module, round, cx));
    }
    let choices = choices.into_iter().filter(|it| it.calls().next().is_some());
    let take = |choice: plan::Choice| Some((module.take_function(choice.caller)?, choice));
    let work: Vec<_> = choices.filter_map(take).collect();
    cx.count("calls inlined", work.iter().map(|(_, it)| it.calls().count()).sum());
    let expand = |(mut func, choice): (Function, plan::Choice)| {
        let own = choice.calls().any(|(_, callee)| callee == choice.caller).then(|| func.clone());
        // Last first, so that splitting a block never moves an instruction twice.
        for (call, callee) in choice.calls().rev() {
            let body = module.function(callee).or(own.as_ref()).expect("no other is of this level");
            splice::splice(&mut func, call, body, module.symbols());
        }
        // The passes that follow see to the others.
        let is_candidate = wanted.contains(choice.caller) && planner.is_in_reach(&choice);
        if is_candidate || choice.total.calls_through_pointer {
            simplify(&mut func, &mut cx.for_function(module.symbols()));
        }
        isolate_invokes(&mut func);
        (Summary::of(&func, choice.caller, module.symbols()), func, choice.brings_calls)
    };
    let mut again = Vec::new();
    for (summary, func, has_new_calls) in cx.in_parallel(work, expand) {
        let symbol = module.define_function(func)?;
        planner.update(symbol, summary);
        again.extend(has_new_calls.then_some(symbol));
    }
    Ok(again)
}

fn simplify(func: &mut Function, cx: &mut Context) {
    // What is live across a `setjmp` is the runner's to guard.
    if func.calls_returns_twice() {
        return;
    }
    sroa::split_and_promote(func, cx);
    simplifycfg::simplify(func, cx, false, false);
    if func.insts().nth(TINY).is_some() {
        cse::eliminate(func, cx, |_, _| false);
    }
    fold::fold(func, cx);
}
