//! The function that the command calls. To the passes, an internal one would look unused.

use irtool::ir::{Linkage, Module};

/// Holds the function's name if it was internal.
pub struct Entry<'a>(Option<&'a str>);

impl<'a> Entry<'a> {
    /// Makes the function that `-entry` names, or else `main`, visible from outside the module.
    pub fn expose(module: &mut Module, name: Option<&'a str>) -> Self {
        let name = name.unwrap_or("main");
        let symbols = module.symbols();
        let internal = symbols.find(name).filter(|&it| symbols[it].linkage() == Linkage::Internal);
        if let Some(symbol) = internal {
            module.set_linkage(symbol, Linkage::External);
        }
        Self(internal.map(|_| name))
    }

    /// Gives it its linkage back, once the passes have run.
    pub fn restore(self, module: &mut Module) {
        if let Some(symbol) = self.0.and_then(|name| module.symbols().find(name)) {
            module.set_linkage(symbol, Linkage::Internal);
        }
    }
}
