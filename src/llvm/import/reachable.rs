//! Which bodies are worth reading. A whole Rust program has much of `std` in it, and few programs use all of a library.
//!
//! It goes by the `@` names in the text, which is far quicker than reading the instructions.

use memchr::memmem;

use super::Unit;
use super::cursor::Cursor;
use super::draft::{LOOKUPS, Purpose};
use super::header::{FunctionHeader, GlobalHeader, GlobalKind};
use super::lexer::Token;
use crate::ir::whole_program::is_standard;
use crate::ir::{Declaration, Extension, IdMap, IdSet, Linkage, Module, Symbol};
use crate::parallel;

/// A smaller input is read whole, so that all its errors are found.
const LEAST_SIZE: usize = 1 << 20;
/// In sharing out the work, so many bytes count as one instruction.
const BYTES_PER_INSTRUCTION: usize = 1000;

/// Not with an `ifunc`, whose lowering makes calls after all bodies are read.
pub(super) fn is_worthwhile(text: &str, globals: &[GlobalHeader]) -> bool {
    text.len() >= LEAST_SIZE && globals.iter().all(|it| it.kind != GlobalKind::Ifunc)
}

/// The symbols that `purpose` may lead to, and perhaps some more.
pub(super) fn find<'t>(
    text: &'t str,
    functions: &[(Symbol, Box<FunctionHeader<'t>>)],
    globals: &[GlobalHeader<'t>],
    unit: &Unit<'t>,
    module: &Module,
    purpose: Purpose,
) -> IdSet<Symbol> {
    let variable =
        |it: &GlobalHeader| unit.symbol(&it.name.name()).filter(|_| it.kind != GlobalKind::Alias);
    // One without a symbol of its own, such as `llvm.used`, always counts.
    let definitions = (functions.iter().map(|(symbol, header)| (Some(*symbol), header.name)))
        .chain(globals.iter().map(|it| (variable(it), it.name)))
        .chain(unit.refused.iter().map(|it| (None, it.name)));
    let size = |(_, name): &(_, Cursor)| name.rest().len() / BYTES_PER_INSTRUCTION;
    let scan = |(symbol, name): (Option<Symbol>, Cursor)| (symbol, named_in(name.rest(), unit));
    let (mut named, mut roots) = (IdMap::new(), named_in_assembly(text, unit));
    for (symbol, others) in parallel::map(definitions.collect(), size, scan) {
        match symbol {
            Some(symbol) => named[symbol] = others,
            None => roots.extend(others),
        }
    }

    let symbols = module.symbols();
    let select = |is_root: fn(&Declaration) -> bool| {
        let defined = symbols.iter().filter(|&(symbol, _)| !named[symbol].is_empty());
        defined.filter(move |(_, it)| is_root(it)).map(|(symbol, _)| symbol)
    };
    let entry = purpose.entry.and_then(|name| symbols.find(name));
    let mut reached = IdSet::new();
    spread(roots.into_iter().chain(entry).chain(select(is_pinned)), &named, &mut reached);
    let is_reached = |name: &&str| symbols.find(name).is_some_and(|it| reached.contains(it));
    if purpose.has_libraries || LOOKUPS.iter().any(is_reached) && entry.is_some() {
        spread(select(|it| it.linkage() != Linkage::Internal), &named, &mut reached);
    } else if purpose.is_kept || entry.is_none() {
        spread(select(|it| !it.is_discardable()), &named, &mut reached);
    }
    reached
}

/// Libraries and passes make calls of the standard functions.
fn is_pinned(declared: &Declaration) -> bool {
    let is_marked = declared.has(&Extension::Used) || declared.has(&Extension::Retain);
    is_marked || declared.section().is_some() || is_standard(declared.name())
}

fn spread(
    starts: impl Iterator<Item = Symbol>,
    named: &IdMap<Symbol, Vec<Symbol>>,
    reached: &mut IdSet<Symbol>,
) {
    let mut pending: Vec<_> = starts.collect();
    while let Some(symbol) = pending.pop() {
        if reached.insert(symbol) {
            pending.extend(&named[symbol]);
        }
    }
}

/// The text of a definition starts with its own name, so this is never empty.
fn named_in(definition: &str, unit: &Unit) -> Vec<Symbol> {
    let name = |at| Cursor::new(&definition[at..], "");
    let names = memchr::memchr_iter(b'@', definition.as_bytes()).map(name);
    names.filter(|it| it.token == Token::Global).filter_map(|it| unit.symbol(&it.name())).collect()
}

fn named_in_assembly(text: &str, unit: &Unit) -> Vec<Symbol> {
    let mut named = Vec::new();
    for at in memmem::find_iter(text.as_bytes(), "asm ") {
        let tokens =
            std::iter::successors(Some(Cursor::new(&text[at..], "")), |it| Some(it.next()));
        // Up to four flags come before the template.
        let template = tokens.take(6).find(|it| it.token == Token::String);
        let bytes = template.map(|it| it.bytes()).unwrap_or_default();
        let template = String::from_utf8_lossy(&bytes);
        // Inline assembly doubles a `$`, and the module's does not.
        for spelling in [&*template, &template.replace("$$", "$")] {
            named.extend(words(spelling).filter_map(|word| unit.symbol(word)));
        }
    }
    named
}

/// With and without the `$` of an immediate, and what stands between quotes.
fn words(template: &str) -> impl Iterator<Item = &str> {
    let words = template.split(|c: char| !c.is_alphanumeric() && !"_.$".contains(c));
    words.flat_map(|word| [word, word.trim_start_matches('$')]).chain(template.split('"'))
}
