//! Tells a module pass that knows no facts which symbols they pin, in a form that it does know.
//!
//! While it runs, a visible variable holds their addresses. So it keeps them, and expects uses that
//! it cannot see.

use crate::Result;
use crate::ir::{Datum, Global, Linkage, Module, Symbol};

pub(in crate::pass) struct Anchor {
    name: String,
}

impl Anchor {
    /// Runs a `pass` that is `shown` the extensions with these words.
    pub fn around(
        module: &mut Module,
        shown: &[String],
        pass: impl FnOnce(&mut Module) -> Result<()>,
    ) -> Result<()> {
        let knows = |word: &&str| shown.iter().any(|known| known == word);
        let is_needed = !["alias", "retain", "used"].iter().all(knows);
        let anchor = is_needed.then(|| Self::add(module)).flatten();
        let outcome = pass(module);
        anchor.into_iter().for_each(|anchor| anchor.remove(module));
        outcome
    }

    fn add(module: &mut Module) -> Option<Self> {
        // No variable can hold the address of a thread-local global.
        let shared = module.pinned_by_facts().filter(|&it| !module.symbols()[it].is_thread_local());
        let pinned: Vec<_> = shared.map(|it| Datum::Address(it, 0)).collect();
        if pinned.is_empty() {
            return None;
        }
        let name = module.unused_name("irtool.pinned");
        module.define_global(&name, Global::variable(pinned)).expect("the name is unused");
        Some(Self { name })
    }

    fn remove(self, module: &mut Module) {
        let Some(anchor) = module.symbols().find(&self.name) else { return };
        match is_named(module, anchor) {
            true => module.set_linkage(anchor, Linkage::Internal),
            false => module.remove(anchor),
        }
    }
}

/// A pass that makes a table of all globals, say, has added a use.
fn is_named(module: &Module, symbol: Symbol) -> bool {
    let in_code = module.functions().flat_map(|(_, func)| func.referenced_symbols());
    module.symbols().referenced_by_data().chain(in_code).any(|it| it == symbol)
}
