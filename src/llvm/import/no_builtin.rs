//! Which declared functions may be taken for the C library's.
//!
//! In LLVM all may, unless a call or a caller says otherwise. We say that one may on the callee, where it
//! survives inlining and holds for a call through a pointer that later turns out to be direct.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashSet;

use crate::ir::{Attrs, Module, Signature};

/// The names that were ruled out anywhere in one input.
#[derive(Default)]
pub(super) struct NoBuiltins(Mutex<FxHashSet<String>>);

/// Stands for every name.
const ALL: &str = "";

impl NoBuiltins {
    pub fn add(&self, name: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
    }

    /// Takes note of `"no-builtins"` and `"no-builtin-NAME"`.
    pub fn read_attribute(&self, key: &str) {
        match key.strip_prefix("no-builtin-") {
            Some(name) => self.add(name),
            None if key == "no-builtins" => self.add(ALL),
            None => {}
        }
    }

    pub fn mark(self, module: &mut Module) {
        let names = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let is_named = |name| names.contains(ALL) || names.contains(name);
        let marked = module.symbols().iter().filter(|(_, declared)| {
            !declared.is_defined_or_alias()
                && declared
                    .signature()
                    .is_some_and(|it| is_maths(it) || ON_STRINGS.contains(&declared.name()))
                && declared.attrs().abi() == Attrs::NONE
                && !is_named(declared.name())
        });
        let marked: Vec<_> = marked.map(|(symbol, _)| symbol).collect();
        marked.into_iter().for_each(|symbol| module.set_builtin(symbol, true));
    }
}

/// No pass knows a function of another kind, so the mark would only be clutter there.
fn is_maths(signature: &Signature) -> bool {
    let mut values = signature.params().iter().chain(signature.results());
    !signature.params().is_empty()
        && signature.results().len() == 1
        && values.all(|it| it.ty.is_float())
}

/// Those that `libcalls` knows beside the functions of floats.
const ON_STRINGS: [&str; 3] = ["strlen", "memcmp", "bcmp"];
