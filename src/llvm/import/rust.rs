//! Whole Rust programs, into which link-time optimization has brought `core` and `alloc`.
//!
//! Those libraries come compiled for every use. They unwind, though a `panic=abort` program has no way
//! to raise an exception.

use crate::ir::{IdSet, Module, Symbol};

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
