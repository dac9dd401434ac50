//! `__attribute__((annotate))`. Clang keeps the name and the arguments of each in globals of their own.
//!
//! What does not have the shape that clang gives it is dropped, as a hint may be.

use std::collections::BTreeMap;

use super::header::{GlobalHeader, GlobalKind};
use super::{Unit, initializer};
use crate::ir::{
    Annotation, Datum, Function, Global, IdSet, Linkage, Module, Symbol, Symbols, Type,
};

/// Reads the `{ symbol, name, file, line, arguments }` entries of `llvm.global.annotations`.
pub(super) fn annotate_symbols(globals: &[GlobalHeader], unit: &Unit, module: &mut Module) {
    const NAME: u64 = 8;
    const ARGUMENTS: u64 = 32;
    let is_list = |header: &&GlobalHeader| {
        header.kind == GlobalKind::Variable && header.name.name() == "llvm.global.annotations"
    };
    let Some(header) = globals.iter().find(is_list) else { return };
    let Ok((list, ..)) = initializer::read(header, unit, module.symbols()) else { return };
    let stride = header.ty.member(1).map_or(list.size(), |(offset, _)| offset);
    let field = |offset| match list.read(offset, Type::Ptr) {
        Some(Datum::Address(symbol, 0)) => Some(symbol),
        _ => None,
    };
    let mut found = BTreeMap::<Symbol, Vec<Annotation>>::new();
    for (start, _) in list.pieces().filter(|(offset, _)| offset.checked_rem(stride) == Some(0)) {
        let (Some(symbol), Some(name)) = (field(start), field(start + NAME)) else { continue };
        // Old versions of clang write no arguments.
        let arguments = field(start + ARGUMENTS).filter(|_| stride > ARGUMENTS);
        found.entry(symbol).or_default().extend(read(name, arguments, unit, module.symbols()));
    }
    found.into_iter().for_each(|(symbol, annotations)| module.set_annotations(symbol, annotations));
}

/// The annotation whose name and arguments these globals hold.
pub(super) fn read(
    name: Symbol,
    arguments: Option<Symbol>,
    unit: &Unit,
    symbols: &Symbols,
) -> Option<Annotation> {
    let bare = Annotation::new(&string(name, symbols)?);
    let args = arguments.and_then(|symbol| argument_list(symbol, unit, symbols));
    Some(args.into_iter().flatten().fold(bare, Annotation::with_arg))
}

/// Each member of a struct as text. One that is no scalar becomes `?`.
fn argument_list(symbol: Symbol, unit: &Unit, symbols: &Symbols) -> Option<Vec<String>> {
    let global = symbols[symbol].global()?;
    let members = &unit.metadata_globals.get(&symbol)?.compound()?.fields;
    let text = |ty: Option<Type>, offset| match global.read(offset, ty?)? {
        Datum::Scalar(constant) => Some(constant.to_string()),
        Datum::Address(to, _) => string(to, symbols).or(Some(symbols[to].name().to_owned())),
        _ => None,
    };
    let member = |(offset, ty): &(u64, super::types::Ty)| {
        text(ty.native(), *offset).unwrap_or_else(|| "?".to_owned())
    };
    Some(members.iter().map(member).collect())
}

/// The text of a string literal.
fn string(symbol: Symbol, symbols: &Symbols) -> Option<String> {
    let declared = &symbols[symbol];
    let is_literal = |it: &&Global| it.is_constant() && declared.linkage() == Linkage::Internal;
    let mut pieces = declared.global().filter(is_literal)?.pieces();
    match (pieces.next()?.1, pieces.next()) {
        (Datum::Zero(1), None) => Some(String::new()),
        (Datum::Bytes(bytes), None) => {
            Some(String::from_utf8_lossy(bytes.strip_suffix(&[0])?).into_owned())
        }
        _ => None,
    }
}

/// Removes the globals that only served annotations.
pub(super) fn remove_spent_globals(unit: &Unit, module: &mut Module) {
    if unit.metadata_globals.is_empty() {
        return;
    }
    let symbols = module.symbols();
    let is_metadata = |symbol: &Symbol| {
        unit.metadata_globals.contains_key(symbol)
            && symbols[*symbol].linkage() == Linkage::Internal
    };
    let (metadata, mut pending): (Vec<_>, Vec<_>) =
        symbols.iter().map(|(symbol, _)| symbol).partition(is_metadata);
    pending.extend(module.functions().flat_map(|(_, func)| Function::referenced_symbols(func)));
    let mut used = IdSet::new();
    while let Some(symbol) = pending.pop() {
        if used.insert(symbol) {
            let global = symbols.get(symbol).and_then(|declared| declared.global());
            pending.extend(global.into_iter().flat_map(Global::referenced_symbols));
        }
    }
    metadata.into_iter().filter(|&it| !used.contains(it)).for_each(|it| module.remove(it));
}
