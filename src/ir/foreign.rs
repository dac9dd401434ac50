//! Functions that were made for another machine's C ABI, or for a convention that no C ABI has.
//!
//! Among themselves they agree, so a module with some may run. It may not once such a function meets
//! code from outside. Nor may one for another machine meet the target's `va_list`.

use std::cell::LazyCell;
use std::sync::LazyLock;

use super::whole_program::is_whole_program;
use super::{Attrs, Declaration, Function, Linkage, Module, Position, Symbol};
use crate::{Error, Result};

/// Checks a module that is about to run. A library other than C's may hand out or call any function.
#[cfg(feature = "exec")]
pub(crate) fn check_loaded(
    module: &Module,
    is_imported: impl Fn(Symbol) -> bool,
    has_libraries: bool,
) -> Result<()> {
    let ours = Attrs::HOST_ABI;
    check_lists(module, ours)?;
    check_functions(module, ours, |symbol, declared| {
        let is_outside = !declared.is_defined_or_alias() && is_imported(symbol);
        (is_outside && is_foreign(declared.attrs(), ours)).then(|| outside(declared))
    })?;
    if has_libraries {
        check_pointers(module, ours, |attrs| is_foreign(attrs, ours) && !is_private(attrs))?;
    }
    if has_libraries || module.symbols().find("dlsym").is_some() {
        check_exposed(module, ours, "is visible to libraries", is_private)?;
    }
    Ok(())
}

/// Checks a module that is about to become an object for the ABI `ours`, which may be linked with anything.
#[cfg(feature = "exec")]
pub(crate) fn check_object(module: &Module, ours: Attrs) -> Result<()> {
    check_lists(module, ours)?;
    check_linked(module, ours, "is visible from the object", |attrs| is_foreign(attrs, ours))
}

/// Checks a module that LLVM is about to compile, for whichever machine the module was made for.
#[cfg(feature = "llvm")]
pub(crate) fn check_export(module: &Module) -> Result<()> {
    check_linked(module, Attrs::HOST_ABI, "is visible from the module", is_private)
}

fn outside(declared: &Declaration) -> &'static str {
    if declared.assembly().is_some() { "is in assembly" } else { "is defined outside the module" }
}

/// No function that `differs` may meet what a linker adds. `visible` words that fault of a definition.
fn check_linked(
    module: &Module,
    ours: Attrs,
    visible: &'static str,
    differs: impl Fn(Attrs) -> bool + Sync,
) -> Result<()> {
    let used = LazyCell::new(|| module.referenced_by_code());
    check_functions(module, ours, |symbol, declared| {
        let is_outside = !declared.is_defined_or_alias();
        (is_outside && differs(declared.attrs()) && used.contains(symbol))
            .then(|| outside(declared))
    })?;
    check_exposed(module, ours, visible, differs)
}

/// Other code must not be able to call a function that `differs`, nor to supply one.
fn check_exposed(
    module: &Module,
    ours: Attrs,
    visible: &'static str,
    differs: impl Fn(Attrs) -> bool + Sync,
) -> Result<()> {
    let is_whole = LazyLock::new(|| is_whole_program(module));
    let matters = |attrs| differs(attrs) && !(is_private(attrs) && *is_whole);
    check_functions(module, ours, |_, declared| {
        let is_visible = declared.is_defined_or_alias() && declared.linkage() != Linkage::Internal;
        (is_visible && matters(declared.attrs())).then_some(visible)
    })?;
    check_pointers(module, ours, matters)
}

#[cfg(feature = "exec")]
fn check_lists(module: &Module, ours: Attrs) -> Result<()> {
    check_functions(module, ours, |symbol, declared| {
        let attrs = declared.attrs();
        let func =
            module.function(symbol).filter(|_| is_foreign(attrs, ours) && !is_private(attrs))?;
        func.insts().any(|inst| func.op(inst) == super::Op::VaStart).then_some("uses `va_start`")
    })
}

/// Fails at the first function that has a `fault`.
fn check_functions(
    module: &Module,
    ours: Attrs,
    fault: impl Fn(Symbol, &Declaration) -> Option<&'static str>,
) -> Result<()> {
    for (symbol, declared) in module.symbols().iter() {
        if let Some(fault) = fault(symbol, declared) {
            let what = format!("`@{}` {fault}", declared.name());
            let error = mismatch(module, ours, &what, declared.attrs(), declared.position());
            return Err(match is_private(declared.attrs()) && declared.is_defined_or_alias() {
                true => error.with_help("or make it `static`, if only this module calls it"),
                false => error,
            });
        }
    }
    Ok(())
}

/// No function that `differs` may have its address taken, and no such call may go through an address.
fn check_pointers(
    module: &Module,
    ours: Attrs,
    differs: impl Fn(Attrs) -> bool + Sync,
) -> Result<()> {
    let check_address = |symbol: Symbol| match &module.symbols()[symbol] {
        declared if differs(declared.attrs()) => {
            let what = format!("`@{}` may be called from outside by its address", declared.name());
            Err(mismatch(module, ours, &what, declared.attrs(), declared.position()))
        }
        _ => Ok(()),
    };
    let check_body = |func: &Function| {
        let is_suspect = |(_, symbol): (_, Symbol)| differs(module.symbols()[symbol].attrs());
        if !func.has_bound_calls() && !func.symbol_operands().any(is_suspect) {
            return Ok(());
        }
        for inst in func.insts() {
            let (op, operands) = func.view(inst);
            let is_indirect = op.signature().is_some();
            if is_indirect && differs(op.attrs()) && func.as_symbol(operands[0]).is_none() {
                let what = "this call may lead outside the module";
                return Err(mismatch(module, ours, what, op.attrs(), func.position(inst)));
            }
            let values = &operands[usize::from(is_indirect)..];
            values.iter().filter_map(|&it| func.as_symbol(it)).try_for_each(check_address)?;
        }
        Ok(())
    };
    module.search(|_, func| check_body(func).err()).next().map_or(Ok(()), Err)?;
    module.symbols().referenced_by_data().try_for_each(check_address)
}

fn is_private(attrs: Attrs) -> bool {
    attrs.contains(Attrs::ABI_PRIVATE)
}

#[cfg(feature = "exec")]
fn is_foreign(attrs: Attrs, ours: Attrs) -> bool {
    attrs.abi().without(ours) != Attrs::NONE
}

fn mismatch(
    module: &Module,
    ours: Attrs,
    what: &str,
    attrs: Attrs,
    position: Option<Position>,
) -> Error {
    if is_private(attrs) {
        let error = Error::new(format!(
            "{what}, but has a convention that irtool follows only among its own functions"
        ))
        .with_help(
            "use C's calling convention, and pass a vector or a large result through a pointer",
        );
        return module.symbols().locate(error, position);
    }
    let describe = |abi| match abi {
        Attrs::ABI_X86_64 => ("x86-64", "x86_64-linux-gnu"),
        Attrs::ABI_AARCH64 => ("AArch64", "aarch64-linux-gnu"),
        _ => ("Apple silicon", "arm64-apple-macos"),
    };
    let (theirs, _) = describe(attrs.abi().without(ours));
    let (ours, triple) = describe(ours);
    let error = Error::new(format!("{what}, but was made for the C ABI of {theirs}, not {ours}"))
        .with_help(format!("compile it again, with `--target={triple}`"));
    module.symbols().locate(error, position)
}
