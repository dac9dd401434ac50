//! `inline`: replaces calls by the body of the callee.
//!
//! ```text
//! %y = call i64 @twice(i64 %x)    =>    %y = add i64 %x, %x
//! ```
//!
//! Functions are visited callees first, so a body has had its own calls inlined before it is copied.
//! Functions that call each other in a cycle are not inlined into each other, but a small one gets a copy
//! of itself, which saves the calls that return at once.
//!
//! Every instruction that is copied must also be compiled, so the limit on a callee's size is low, and
//! rises only where the call is likely to be hot or the copy likely to shrink.

mod plan;
mod splice;
mod study;
mod unwind;

use irtool::prelude::*;
use irtool::transform::isolate_invokes;

use plan::Planner;
use study::{Call, Facts, study};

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
        let functions: Vec<_> = module.functions().map(|(symbol, _)| symbol).collect();
        module.functions_mut().1.for_each(|(_, func)| isolate_invokes(func));
        let mut facts = IdMap::<Symbol, Facts>::new();
        let study = |(symbol, func)| (symbol, study(func, symbol, module.symbols()));
        for (symbol, found) in cx.in_parallel(module.functions().collect(), study) {
            facts[symbol] = found;
        }
        for round in Planner::new(self.threshold, module, &facts).plan(&functions, cx) {
            cx.count("calls inlined", round.iter().map(|(_, calls)| calls.len()).sum());
            let take = |(symbol, calls)| Some((symbol, module.take_function(symbol)?, calls));
            let callers = round.into_iter().filter_map(take).collect();
            let expand = |(symbol, mut caller, calls): (Symbol, Function, Vec<Call>)| {
                let own = calls.iter().any(|call| call.callee == symbol).then(|| caller.clone());
                // Last first, so that splitting a block never moves an instruction twice.
                for call in calls.into_iter().rev() {
                    let body = module.function(call.callee).or(own.as_ref());
                    let body = body.expect("no other is of this round");
                    splice::splice(&mut caller, call.inst, body, module.symbols());
                }
                caller
            };
            for caller in cx.in_parallel(callers, expand) {
                module.define_function(caller)?;
            }
        }
        Ok(())
    }
}
