//! What a proof takes to be the same in two modules: each symbol that a function reaches by its name.

use std::collections::BTreeSet;

use crate::ir::{Datum, Declaration, Extension, Function, IdSet, Linkage, Module, Symbol, Symbols};

/// What has changed about the symbol `name` or around it, other than a function's body.
pub(super) fn changed_around(name: &str, modules: [&Module; 2]) -> Option<String> {
    let hooks = modules.map(hook_names);
    if hooks[0] != hooks[1] && hooks.iter().flatten().flatten().any(|&hook| hook == name) {
        return Some("the constructors or destructors have changed".into());
    }
    let [before, after] = modules.map(Module::symbols);
    let start = after.find(name)?;
    let mut pending = Vec::from_iter(
        modules[1].function(start).into_iter().flat_map(Function::referenced_symbols),
    );
    // A function's own header is taken on trust.
    pending.extend(modules[1].function(start).is_none().then_some(start));
    let mut seen = IdSet::new();
    while let Some(symbol) = pending.pop() {
        let new = &after[symbol];
        if !seen.insert(symbol) {
            continue;
        }
        let old = before.find(new.name()).map(|old| &before[old]);
        if old.is_some_and(|old| Meaning::of(old, before) != Meaning::of(new, after)) {
            return Some(format!("`@{}` is defined differently", new.name()));
        }
        pending.extend(new.global().into_iter().flat_map(|global| global.referenced_symbols()));
        pending.extend(new.alias().and_then(|(target, _)| after.find(target)));
    }
    None
}

/// The constructors and the destructors, in order.
pub(super) fn hook_names(module: &Module) -> [Vec<&str>; 2] {
    let names = |list: &[Symbol]| list.iter().map(|&it| module.symbols()[it].name()).collect();
    [names(module.constructors()), names(module.destructors())]
}

/// An internal global that only one version of the function names. It may have been renamed, merged, or
/// found to have no reader.
pub(super) fn private_data_of_one<'m>(function: &str, modules: [&'m Module; 2]) -> Option<&'m str> {
    let [before, after] = modules.map(|module| {
        let named =
            module.find_function(function).into_iter().flat_map(Function::referenced_symbols);
        let globals =
            named.map(|symbol| &module.symbols()[symbol]).filter(|it| it.global().is_some());
        BTreeSet::from_iter(
            globals.filter(|it| it.linkage() == Linkage::Internal).map(Declaration::name),
        )
    });
    before.symmetric_difference(&after).next().copied()
}

/// All of a declaration that bears on what a use of it does.
#[derive(PartialEq)]
struct Meaning<'a> {
    is_function: bool,
    is_defined: bool,
    is_interposable: bool,
    facts: Vec<&'a Extension>,
    /// Whether it is constant, its alignment, and its pieces with names for their symbols.
    data: Option<(bool, u32, Vec<Piece<'a>>)>,
}

#[derive(PartialEq)]
enum Piece<'a> {
    Address(&'a str, i64),
    Other(&'a Datum),
}

impl<'a> Meaning<'a> {
    fn of(declared: &'a Declaration, symbols: &'a Symbols) -> Self {
        let piece = |(_, datum): (u64, &'a Datum)| match *datum {
            Datum::Address(symbol, offset) => Piece::Address(symbols[symbol].name(), offset),
            _ => Piece::Other(datum),
        };
        let matters = |fact: &&Extension| {
            use Extension::*;
            matches!(fact, Alias(..) | Align(_) | Assembly(_) | Section(_) | ThreadLocal)
        };
        Self {
            is_function: declared.signature().is_some(),
            is_defined: declared.is_defined(),
            is_interposable: declared.is_interposable(),
            facts: declared.extensions().iter().filter(matters).collect(),
            data: declared
                .global()
                .map(|it| (it.is_constant(), it.align(), it.pieces().map(piece).collect())),
        }
    }
}
