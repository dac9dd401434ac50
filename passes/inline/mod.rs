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
mod schedule;
mod size;
mod splice;
mod study;
mod unwind;

use irtool::prelude::*;
use irtool::transform::isolate_invokes;

use super::{cse, fold, simplifycfg, sroa};
use plan::{Choice, Planner};
use schedule::Schedule;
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
    "Inlines small functions; `threshold` is half of what an ordinary call may add",
    |params| Ok(Inline { threshold: params.get("threshold", 12)? })
);

impl ModulePass for Inline {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let (symbols, functions) = module.functions_mut();
        let study = |(symbol, func): (Symbol, &mut Function)| {
            isolate_invokes(func);
            (symbol, study::outline(func, symbol, symbols))
        };
        let (mut outlines, mut defined) = (IdMap::<Symbol, Outline>::new(), Vec::new());
        for (symbol, outline) in cx.in_parallel(functions.collect(), study) {
            outlines[symbol] = outline;
            defined.push(symbol);
        }
        let (symbols, functions) = module.functions_mut();
        let planner = Planner::new(self.threshold, symbols, &defined, &outlines);
        let (levels, wanted) = order::levels(&defined, &outlines, |it| planner.may_inline(it));
        let inliner = Inliner { planner, wanted, schedule: Schedule::new(levels, functions), cx };
        cx.in_parallel(defined, |_| _ = inliner.finished(inliner.schedule.next()));

        let logs: Vec<_> = inliner.schedule.into_results().map(|it| it.log).collect();
        for Log { inlined, remarks } in logs {
            cx.count("calls inlined", inlined);
            for (func, remarks) in remarks {
                remarks.into_iter().for_each(|(call, text)| cx.remark(&func, call, text));
            }
        }
        Ok(())
    }
}

struct Inliner<'a> {
    planner: Planner<'a>,
    /// The functions that some caller may want a copy of.
    wanted: IdSet<Symbol>,
    schedule: Schedule<'a, Finished<'a>>,
    cx: &'a ModuleContext,
}

struct Finished<'a> {
    func: &'a Function,
    summary: Summary,
    log: Log,
}

#[derive(Default)]
struct Log {
    inlined: usize,
    /// Those of each round, with the function as it was then.
    remarks: Vec<(Function, Vec<(Inst, String)>)>,
}

impl<'a> Inliner<'a> {
    fn finished(&self, symbol: Symbol) -> &Finished<'a> {
        self.schedule.result(symbol, |func| {
            let (mut summary, mut log) = (self.planner.outline(symbol).own, Log::default());
            let has_callees = !self.planner.outline(symbol).callees.is_empty();
            for round in (0..MAX_ROUNDS).filter(|_| has_callees) {
                let body_of = |callee| {
                    let callee =
                        self.schedule.precedes(callee, symbol).then(|| self.finished(callee))?;
                    Some((callee.func, callee.summary))
                };
                let choice = self.planner.choose(symbol, (func, summary), body_of, round);
                if self.cx.wants_remarks() {
                    log.remarks.push((func.clone(), choice.explain(self.planner.symbols, round)));
                }
                if choice.calls().next().is_none() {
                    break;
                }
                log.inlined += choice.calls().count();
                self.expand(func, &choice);
                summary = Summary::of(func, symbol, self.planner.symbols);
                if !choice.brings_calls {
                    break;
                }
            }
            Finished { func, summary, log }
        })
    }

    fn expand(&self, func: &mut Function, choice: &Choice) {
        let symbols = self.planner.symbols;
        let own = choice.calls().any(|(_, callee)| callee == choice.caller).then(|| func.clone());
        // Last first, so that splitting a block never moves an instruction twice.
        for (call, callee) in choice.calls().rev() {
            let own = own.as_ref().filter(|_| callee == choice.caller);
            splice::splice(func, call, own.unwrap_or_else(|| self.finished(callee).func), symbols);
        }
        // The passes that follow see to the others.
        let is_candidate = self.wanted.contains(choice.caller) && self.planner.is_in_reach(choice);
        if is_candidate || choice.total.calls_through_pointer {
            simplify(func, &mut self.cx.for_function(symbols));
        }
        isolate_invokes(func);
    }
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
