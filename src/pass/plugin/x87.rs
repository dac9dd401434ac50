//! A plugin that does not know the x87 can still work on all that does not use it. To such a plugin, a
//! function whose results are on the x87's stack has none.

use super::wire;
use crate::Result;
use crate::ir::{Module, Signature, Symbols, x87};
use crate::text::assemble_signature;

/// For a plugin that is sent no function which calls one of these.
pub(super) fn hide_results(sent: &mut wire::Symbols, symbols: &Symbols) {
    for (entry, (_, declared)) in sent.entries.iter_mut().flatten().zip(symbols.iter()) {
        if let wire::SymbolKind::Function { signature, .. } = &mut entry.kind
            && declared.signature().is_some_and(|it| it.x87_results() > 0)
        {
            signature.results.clear();
        }
    }
}

/// Runs a module `pass`, which can read the module if that has only the addresses of such functions.
pub(super) fn without_results(
    module: &mut Module,
    pass: impl FnOnce(&mut Module) -> Result<()>,
) -> Result<()> {
    let signatures =
        module.symbols().iter().filter_map(|(_, it)| Some((it.name(), it.signature()?)));
    let hidden = signatures.filter(|(_, signature)| signature.x87_results() > 0);
    let hidden: Vec<_> = hidden.map(|(name, it)| (name.to_owned(), it.clone())).collect();
    if hidden.is_empty() || module.functions().any(|(_, it)| x87::is_used(it, module.symbols())) {
        return pass(module);
    }
    for (name, signature) in &hidden {
        let bare = assemble_signature(signature.params(), &[], signature.variadic_from())?;
        redeclare(module, name, bare);
    }
    let outcome = pass(module);
    hidden.into_iter().for_each(|(name, signature)| redeclare(module, &name, signature));
    outcome
}

fn redeclare(module: &mut Module, name: &str, signature: Signature) {
    let symbols = module.symbols();
    if let Some(symbol) = symbols.find(name).filter(|&it| !symbols[it].is_defined()) {
        module.redeclare(symbol, signature, symbols[symbol].attrs());
    }
}
