//! Whole Rust programs, into which link-time optimization has brought `core` and `alloc`.
//!
//! Those libraries come compiled for every use. They unwind, though a `panic=abort` program has no way
//! to raise an exception, and without `-O` they keep what nothing calls, such as the printing of `f16`.

use crate::ir::{Function, Global, IdSet, Linkage, Module, Symbol};
use crate::{Error, Result};

/// Whether this is Rust that lacks none of its libraries, and cannot raise an exception.
pub(super) fn is_whole_and_aborts(module: &Module, has_body: &IdSet<Symbol>) -> bool {
    let symbols = module.symbols();
    let is_missing_rust = |(symbol, declared): (Symbol, &crate::ir::Declaration)| {
        let is_mangled = ["_R", "_ZN"].iter().any(|start| declared.name().starts_with(start));
        is_mangled && declared.signature().is_some() && !has_body.contains(symbol)
    };
    symbols.find("rust_eh_personality").is_some()
        && symbols.find("_Unwind_RaiseException").is_none()
        && !symbols.iter().any(is_missing_rust)
}

/// Removes all that cannot run. It is an error if any of the `refused` functions can.
pub(super) fn remove_unused(module: &mut Module, refused: Vec<(Symbol, Error)>) -> Result<()> {
    let symbols = module.symbols();
    let all = || symbols.iter().map(|(symbol, _)| symbol);
    let mut pending: Vec<_> =
        all().filter(|&symbol| symbols[symbol].linkage() != Linkage::Internal).collect();
    pending.extend(module.pinned_symbols());
    let mut used = IdSet::new();
    while let Some(symbol) = pending.pop() {
        if used.insert(symbol) {
            let body = module.function(symbol).into_iter();
            pending.extend(body.flat_map(Function::referenced_symbols));
            pending
                .extend(symbols[symbol].global().into_iter().flat_map(Global::referenced_symbols));
        }
    }
    if let Some((_, error)) = refused.into_iter().find(|&(symbol, _)| used.contains(symbol)) {
        return Err(error);
    }
    let unused: Vec<_> = all().filter(|&symbol| !used.contains(symbol)).collect();
    unused.into_iter().for_each(|symbol| module.remove(symbol));
    Ok(())
}
