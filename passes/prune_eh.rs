//! `prune-eh`: finds the functions that no exception can leave, and takes the handlers off their calls.
//!
//! ```text
//! %exception, %selector = invoke void @f() personality @p, cleanup    =>    call void @f()
//! ```
//!
//! Each function is first taken to be `nounwind`, so that those which only call each other are found
//! too. Then it spreads from the calls that may unwind to their callers, but not past a `catch null`.
//! A module without an `invoke` is left as it is.

use irtool::prelude::*;
use irtool::transform::{may_unwind, remove_handlers};

use super::{fold, simplifycfg};

struct PruneEh;

register_pass!(module "prune-eh", "Infers `nounwind`, and removes handlers that cannot be reached", PruneEh);

impl ModulePass for PruneEh {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        if module.functions().all(|(_, func)| func.personality().is_none()) {
            return Ok(());
        }
        let unwinding = unwinding(module, cx);
        let functions: Vec<_> = module.functions().map(|(symbol, _)| symbol).collect();
        for symbol in functions.into_iter().filter(|&symbol| !unwinding.contains(symbol)) {
            module.add_attrs(symbol, Attrs::NOUNWIND);
        }
        let (symbols, functions) = module.functions_mut();
        let prune = |(_, func): (_, &mut Function)| {
            let spare: Vec<_> =
                func.invokes().filter(|&it| !may_unwind(func, it, symbols)).collect();
            spare.iter().for_each(|&invoke| _ = remove_handlers(func, invoke, symbols));
            // The handlers would count towards its size. What is live across a `setjmp` is the runner's to guard.
            if !spare.is_empty() && !func.calls_returns_twice() {
                let cx = &mut cx.for_function(symbols);
                fold::fold(func, cx);
                simplifycfg::simplify(func, cx, false, false);
            }
            spare.len()
        };
        let removed = cx.in_parallel(functions.collect(), prune);
        cx.count("handlers removed", removed.into_iter().sum());
        Ok(())
    }
}

/// The functions of the module that an exception may leave.
fn unwinding(module: &Module, cx: &ModuleContext) -> IdSet<Symbol> {
    let symbols = module.symbols();
    let mut callers = IdMap::<Symbol, Vec<Symbol>>::new();
    let mut pending = Vec::new();
    let callees = |(symbol, func): (_, &Function)| {
        let calls = func.insts().filter(|&inst| lets_through(func, inst, symbols));
        (symbol, Vec::from_iter(calls.map(|call| func.callee(call, symbols))))
    };
    for (symbol, callees) in cx.in_parallel(module.functions().collect(), callees) {
        if symbols[symbol].is_interposable() {
            pending.push(symbol);
        }
        for callee in callees {
            match callee.filter(|&callee| symbols[callee].is_defined()) {
                Some(callee) => callers[callee].push(symbol),
                None => pending.push(symbol),
            }
        }
    }
    let mut unwinding = IdSet::new();
    while let Some(symbol) = pending.pop() {
        if symbols[symbol].attrs().may_unwind() && unwinding.insert(symbol) {
            pending.extend(&callers[symbol]);
        }
    }
    unwinding
}

/// Whether an exception from this call may leave the function, at once or by a later `resume`.
fn lets_through(func: &Function, inst: Inst, symbols: &Symbols) -> bool {
    let catches_all = || func.handlers(inst).is_some_and(|it| it.catches_all(func));
    func.op(inst) != Op::Resume && may_unwind(func, inst, symbols) && !catches_all()
}
