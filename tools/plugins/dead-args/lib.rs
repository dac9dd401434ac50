//! `dead-args`: removes the parameters that a function never reads, and the results that no caller does.
//!
//! ```text
//! internal func @f(%unused: i32, %x: i32) -> i32      =>      internal func @f(%x: i32)
//! ```
//!
//! Results go callers first, since a function may use one only to return it. Parameters go callees first,
//! since a function may use one only to pass it on.

use irtool::analysis::CallGraph;
use irtool::pass::Point;
use irtool::prelude::*;

irtool::export_plugin!(Point::BeforeInlining => "dead-args");

struct DeadArgs;

register_pass!(module "dead-args", "Removes unused parameters and results", DeadArgs);

impl ModulePass for DeadArgs {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let graph = module.call_graph();
        let mut functions = graph.components().concat();
        functions.retain(|&symbol| transform::can_change_signature(module, &graph, symbol));
        for &symbol in functions.iter().rev() {
            if has_dead_results(module, &graph, symbol) {
                transform::remove_results(module, &graph, symbol)?;
                cx.count("results removed", 1);
            }
        }
        for &symbol in &functions {
            let func = module.function(symbol).expect("it has a body");
            let is_dead = |&index: &usize| func.use_count(func.params()[index]) == 0;
            let dead: Vec<_> = (0..func.params().len()).filter(is_dead).collect();
            if !dead.is_empty() {
                transform::remove_params(module, &graph, symbol, &dead)?;
                cx.count("parameters removed", dead.len());
            }
        }
        Ok(())
    }
}

fn has_dead_results(module: &Module, graph: &CallGraph, symbol: Symbol) -> bool {
    let count = module.symbols()[symbol].signature().map_or(0, |it| it.results().len());
    let ignores_them = |caller: &Function| {
        let calls =
            caller.insts().filter(|&it| caller.callee(it, module.symbols()) == Some(symbol));
        // An `invoke` has two more, for the exception.
        let mut results = calls.flat_map(|call| caller.results(call).iter().take(count));
        results.all(|&result| caller.use_count(result) == 0)
    };
    count > 0
        && graph.callers(symbol).iter().filter_map(|&it| module.function(it)).all(ignores_them)
}
