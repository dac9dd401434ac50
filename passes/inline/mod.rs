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
mod uses;

use irtool::prelude::*;
use irtool::transform::isolate_invokes;

use super::{cse, fold, simplifycfg, sroa};
use plan::{Choice, Planner};
use schedule::{Schedule, Shared};
use study::{Outline, Summary};
use uses::Uses;

/// How often a function's calls are looked at, since a copy brings calls of its own. Rust needs the second
/// round outside loops too. A third would add 2% to the time of `-O2`, for no faster code.
const MAX_ROUNDS: usize = 2;

/// Nothing is computed twice in a function of so few instructions, as a rule.
const TINY: usize = 6;

struct Inline {
    threshold: usize,
    drops_unused: bool,
}

register_pass!(
    module "inline",
    "Inlines small functions; `threshold` is half of what an ordinary call may add, and `drop-unused` removes those left without a use",
    |params| Ok(Inline {
        threshold: params.get("threshold", 10)?,
        drops_unused: params.get("drop-unused", false)?,
    })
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
        let mentions = study::mentions(module.symbols(), &defined, &outlines);
        let uses = self.drops_unused.then(|| Uses::new(module, &defined, &outlines, &mentions));
        let (symbols, functions) = module.functions_mut();
        let planner = Planner::new(
            self.threshold,
            cx.wants_remarks(),
            symbols,
            &defined,
            &outlines,
            &mentions,
        );
        let (levels, wanted) = order::levels(&defined, &outlines, |it| planner.may_inline(it));
        let schedule = Schedule::new(levels, functions);
        let inliner = Inliner { planner, wanted, schedule, uses: uses.as_ref(), cx };
        cx.in_parallel(defined, |_| inliner.visit(inliner.schedule.next()));

        let logs: Vec<_> = inliner.schedule.into_results().map(|it| it.log).collect();
        uses.iter().flat_map(Uses::unused).for_each(|symbol| module.remove(symbol));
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
    schedule: Schedule<'a, Finished>,
    uses: Option<&'a Uses<'a>>,
    cx: &'a ModuleContext,
}

struct Finished {
    /// It may be out of date if no call of the function can be inlined.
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
    fn visit(&self, symbol: Symbol) {
        let has_changed = self.finished(symbol).log.inlined > 0;
        let Some(uses) = self.uses else { return };
        let named =
            || study::named_functions(&self.schedule.function(symbol), self.planner.symbols);
        uses.finish(symbol, has_changed.then(named), |unused| self.schedule.free(unused));
    }

    fn finished(&self, symbol: Symbol) -> &Finished {
        self.schedule.result(symbol, |func| self.inline_into(symbol, func))
    }

    fn inline_into(&self, symbol: Symbol, func: &mut Function) -> Finished {
        let (planner, symbols) = (&self.planner, self.planner.symbols);
        let (mut summary, mut log) = (planner.outline(symbol).own, Log::default());
        let mut settled = IdSet::new();
        let rounds = if planner.has_choice(symbol) { MAX_ROUNDS } else { 0 };
        for round in 0..rounds {
            let body_of = |callee| self.body_for(symbol, callee);
            let choice = planner.choose(symbol, (func, summary), body_of, round, &settled);
            if self.cx.wants_remarks() {
                log.remarks.push((func.clone(), choice.explain(symbols, round)));
            }
            if choice.calls().next().is_none() {
                break;
            }
            log.inlined += choice.calls().count();
            self.expand(func, &choice);
            settled.extend(choice.refused());
            if self.is_worth_simplifying(&choice) {
                simplify(func, &mut self.cx.for_function(symbols));
                // More arguments may be constants now.
                settled = IdSet::new();
            }
            let goes_on = choice.brings_calls && round + 1 < MAX_ROUNDS;
            if goes_on || planner.may_inline(symbol) {
                isolate_invokes(func);
                summary = Summary::of(func, symbol, symbols);
            }
            if !goes_on {
                break;
            }
        }
        Finished { summary, log }
    }

    fn body_for(&self, caller: Symbol, callee: Symbol) -> Option<(Shared<'_, 'a>, Summary)> {
        let summary =
            self.schedule.precedes(callee, caller).then(|| self.finished(callee).summary)?;
        Some((self.schedule.function(callee), summary))
    }

    fn expand(&self, func: &mut Function, choice: &Choice) {
        let symbols = self.planner.symbols;
        let own = choice.calls().any(|(_, callee)| callee == choice.caller).then(|| func.clone());
        // Last first, so that splitting a block never moves an instruction twice.
        for (call, callee) in choice.calls().rev() {
            match own.as_ref().filter(|_| callee == choice.caller) {
                Some(own) => splice::splice(func, call, own, symbols),
                None => splice::splice(func, call, &self.schedule.function(callee), symbols),
            }
        }
    }

    /// The passes that follow see to the others.
    fn is_worth_simplifying(&self, choice: &Choice) -> bool {
        let is_candidate = self.wanted.contains(choice.caller) && self.planner.is_in_reach(choice);
        is_candidate || choice.total.calls_through_pointer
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
