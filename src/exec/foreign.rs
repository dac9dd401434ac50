//! Functions that were made for another machine's C ABI.
//!
//! Among themselves they agree, so a module with some may run. It may not once such a function meets
//! code from outside, or the target's `va_list`.

use crate::ir::{Attrs, Declaration, Global, IdSet, Linkage, Module, Op, Position, Symbol};
use crate::{Error, Result};

/// Checks a module that is about to run. A library other than C's may hand out or call any function.
pub(super) fn check_loaded(
    module: &Module,
    is_imported: impl Fn(Symbol) -> bool,
    has_libraries: bool,
) -> Result<()> {
    check_functions(module, Attrs::HOST_ABI, |symbol, declared| {
        (!declared.is_defined_or_alias() && is_imported(symbol))
            .then_some("is defined outside the module")
    })?;
    if has_libraries { check_pointers(module, Attrs::HOST_ABI) } else { Ok(()) }
}

/// Checks a module that is about to become an object for the ABI `ours`, which may be linked with anything.
pub(super) fn check_object(module: &Module, ours: Attrs) -> Result<()> {
    let used = std::cell::LazyCell::new(|| {
        let references = module.functions().flat_map(|(_, func)| func.referenced_symbols());
        references.collect::<IdSet<_>>()
    });
    check_functions(module, ours, |symbol, declared| match declared.is_defined_or_alias() {
        true => (declared.linkage() != Linkage::Internal).then_some("is visible from the object"),
        false => used.contains(symbol).then_some("is defined outside the module"),
    })?;
    check_pointers(module, ours)
}

/// `exposure` tells how a function meets the outside, if it does.
fn check_functions(
    module: &Module,
    ours: Attrs,
    exposure: impl Fn(Symbol, &Declaration) -> Option<&'static str>,
) -> Result<()> {
    for (symbol, declared) in module.symbols().iter().filter(|(_, it)| is_foreign(it.attrs(), ours))
    {
        let starts_list =
            module.function(symbol).is_some_and(|it| it.insts().any(|at| it.op(at) == Op::VaStart));
        if let Some(fault) = starts_list.then_some("uses `va_start`").or(exposure(symbol, declared))
        {
            let what = format!("`@{}` {fault}", declared.name());
            return Err(mismatch(module, ours, &what, declared.attrs(), declared.position()));
        }
    }
    Ok(())
}

/// No foreign function may have its address taken, and no foreign call may go through an address.
fn check_pointers(module: &Module, ours: Attrs) -> Result<()> {
    let check_address = |symbol: Symbol| match &module.symbols()[symbol] {
        declared if is_foreign(declared.attrs(), ours) => {
            let what = format!("`@{}` may be called from outside by its address", declared.name());
            Err(mismatch(module, ours, &what, declared.attrs(), declared.position()))
        }
        _ => Ok(()),
    };
    for (_, func) in module.functions() {
        for inst in func.insts() {
            let (op, operands) = func.view(inst);
            let is_indirect = matches!(op, Op::CallIndirect(..));
            if is_indirect && is_foreign(op.attrs(), ours) && func.as_symbol(operands[0]).is_none()
            {
                let what = "this call may lead outside the module";
                return Err(mismatch(module, ours, what, op.attrs(), func.position(inst)));
            }
            let values = &operands[usize::from(is_indirect)..];
            values.iter().filter_map(|&it| func.as_symbol(it)).try_for_each(check_address)?;
        }
    }
    let globals = module.symbols().iter().filter_map(|(_, declared)| declared.global());
    globals.flat_map(Global::referenced_symbols).try_for_each(check_address)
}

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
