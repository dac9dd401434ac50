//! `globaldce`: removes the internal and `linkonce` definitions, and the declarations, that nothing reaches.
//!
//! It marks from what other modules can see and from what the module pins, such as constructors, so
//! functions that only call each other go too.

use irtool::prelude::*;

struct GlobalDce;

register_pass!(module "globaldce", "Removes unused internal functions, globals and declarations", GlobalDce);

impl ModulePass for GlobalDce {
    fn needs(&self) -> Needs {
        Needs::Any
    }

    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let symbols = module.symbols();
        let visible = symbols.iter().filter(|(_, it)| it.is_defined() && !it.is_discardable());
        let mut pending: Vec<Symbol> = visible.map(|(symbol, _)| symbol).collect();
        pending.extend(module.pinned_symbols());
        let mut references = IdMap::<Symbol, Vec<Symbol>>::new();
        let list = |(symbol, func): (_, &Function)| (symbol, func.referenced_symbols().collect());
        for (symbol, found) in cx.in_parallel(module.functions().collect(), list) {
            references[symbol] = found;
        }
        let mut needed = IdSet::new();
        while let Some(symbol) = pending.pop() {
            if !needed.insert(symbol) {
                continue;
            }
            pending.extend(&references[symbol]);
            pending
                .extend(symbols[symbol].global().into_iter().flat_map(Global::referenced_symbols));
        }

        let all = symbols.iter().map(|(symbol, _)| symbol);
        let unused: Vec<_> = all.filter(|&symbol| !needed.contains(symbol)).collect();
        cx.count("symbols removed", unused.len());
        // After inlining, most of a C++ module is freed here.
        let bodies = module.functions_mut().1.filter(|&(symbol, _)| !needed.contains(symbol));
        cx.in_parallel(bodies.collect(), |(_, func)| {
            *func = Function::new("", Signature::default())
        });
        unused.into_iter().for_each(|symbol| module.remove(symbol));
        Ok(())
    }
}
