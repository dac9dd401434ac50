//! `@irtool_root`, the function with which a front end marks a slot for its collector.
//!
//! To a pass it is an unknown function, so the slot escapes, and any call may read or rewrite it. Only a
//! pass that merges slots must know more: see `move-elim`.

use std::borrow::Cow;

use crate::ir::{Attrs, Function, Linkage, Module, Signature, Symbol, Symbols, Type};
use crate::{Error, Result};

pub(crate) const NAME: &str = "irtool_root";

/// The marker, if the module has it.
pub(crate) fn find(symbols: &Symbols) -> Result<Option<Symbol>> {
    let Some(marker) = symbols.find(NAME) else { return Ok(None) };
    let declared = &symbols[marker];
    // With any of these, a pass would drop the mark or what follows it.
    let is_droppable = [Attrs::READNONE, Attrs::READONLY, Attrs::NORETURN]
        .into_iter()
        .any(|it| declared.attrs().contains(it));
    if declared.signature() != Some(&signature()) || is_droppable {
        let error = Error::new(format!("`@{NAME}` must be declared as `extern @{NAME}(ptr)`"));
        return Err(symbols.locate(error, declared.position()));
    }
    Ok(Some(marker))
}

/// Gives the marker an empty body, so that it needs no library. Being weak, that tells a pass nothing.
pub(crate) fn define(module: &mut Module, marker: Symbol) -> Result<()> {
    if !module.symbols()[marker].is_defined_or_alias() {
        let mut func = Function::new(NAME, signature());
        func.append(func.entry()).ret(&[]);
        module.define_function(func)?;
        module.set_linkage(marker, Linkage::Weak);
    }
    Ok(())
}

/// The module as an object or an export is to have it.
pub(crate) fn defined_in(mut module: Cow<'_, Module>) -> Result<Cow<'_, Module>> {
    if let Some(marker) = find(module.symbols())? {
        define(module.to_mut(), marker)?;
        keep_slots_apart(module.to_mut(), marker);
    }
    Ok(module)
}

/// Without lifetimes no slots are shared, so the marks still hold for whoever reads them later.
fn keep_slots_apart(module: &mut Module, marker: Symbol) {
    for (_, func) in module.functions_mut().1 {
        if func.referenced_symbols().any(|it| it == marker) {
            func.remove_lifetime_markers();
        }
    }
}

fn signature() -> Signature {
    Signature::new(&[Type::Ptr], &[])
}
