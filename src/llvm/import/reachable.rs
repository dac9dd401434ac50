//! Which bodies are worth reading. A whole Rust program has much of `std` in it, and few programs use all of a library.
//!
//! A body tells what it leads to once it is lowered, so the search and the lowering go hand in hand.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Unit;
use super::body::Lowered;
use super::cursor::Cursor;
use super::draft::{LOOKUPS, Purpose, is_pinned};
use super::header::{FunctionHeader, GlobalHeader, GlobalKind};
use super::lexer::Token;
use super::stand_in::named_symbols;
use crate::ir::{Declaration, Global, Id, IdMap, Linkage, Module, Symbol, Symbols};
use crate::{Result, parallel};

/// A smaller input is read whole, so that all its errors are found.
const LEAST_SIZE: usize = 1 << 20;

/// Not with an `ifunc`, whose lowering makes calls after all bodies are read.
pub(super) fn is_worthwhile(text: &str, globals: &[GlobalHeader]) -> bool {
    text.len() >= LEAST_SIZE && globals.iter().all(|it| it.kind != GlobalKind::Ifunc)
}

/// Finds the symbols that a purpose may lead to, and perhaps some more.
pub(super) struct Search<'a> {
    purpose: Purpose<'a>,
    unit: &'a Unit<'a>,
    /// The offsets at which assembly may stand.
    assembly: &'a [usize],
    /// What counts whatever the purpose, unless it has been handed out.
    named: Vec<Symbol>,
    is_reached: Vec<AtomicBool>,
}

impl<'a> Search<'a> {
    pub fn new(
        purpose: Purpose<'a>,
        text: &str,
        assembly: &'a [usize],
        globals: &[GlobalHeader],
        unit: &'a Unit<'a>,
    ) -> Self {
        // Those without a symbol of their own, such as `llvm.used`, and those without contents.
        let is_list = |it: &&GlobalHeader| {
            it.kind == GlobalKind::Alias || it.name.name().starts_with("llvm.")
        };
        let lists = globals
            .iter()
            .filter(is_list)
            .map(|it| it.name)
            .chain(unit.refused.iter().map(|it| it.name));
        let mut named = named_in_assembly(text, assembly, unit);
        named.extend(lists.flat_map(|name| named_symbols(name, unit)));
        // What is declared later has no body.
        let bound = unit.addresses.values().map(|(symbol, _)| symbol.index() + 1).max();
        let is_reached = (0..bound.unwrap_or(0)).map(|_| AtomicBool::new(false)).collect();
        Self { purpose, unit, assembly, named, is_reached }
    }

    pub fn has_reached(&self, symbol: Symbol) -> bool {
        self.is_reached.get(symbol.index()).is_some_and(|it| it.load(Ordering::Relaxed))
    }

    /// Gives those that are new.
    pub fn add_roots(&self, symbols: impl Iterator<Item = Symbol>) -> Vec<Symbol> {
        let flag = |symbol: &Symbol| self.is_reached.get(symbol.index());
        let claim =
            |it: &AtomicBool| !it.load(Ordering::Relaxed) && !it.swap(true, Ordering::Relaxed);
        symbols.filter(|it| flag(it).is_some_and(claim)).collect()
    }

    /// The symbols that count as a start, in view of what has been reached, and are new.
    pub fn more_roots(&mut self, module: &Module) -> Vec<Symbol> {
        let (symbols, named) = (module.symbols(), std::mem::take(&mut self.named));
        let entry = self.purpose.entry.and_then(|name| symbols.find(name));
        let is_reached = |name: &&str| symbols.find(name).is_some_and(|it| self.has_reached(it));
        let is_open =
            self.purpose.has_libraries || entry.is_some() && LOOKUPS.iter().any(is_reached);
        let is_kept = self.purpose.is_kept || entry.is_none();
        let is_root = |it: &Declaration| {
            is_open && it.linkage() != Linkage::Internal
                || is_kept && !it.is_discardable()
                || is_pinned(it)
        };
        let roots = symbols.iter().filter(|&(symbol, it)| !self.has_reached(symbol) && is_root(it));
        self.add_roots(
            roots
                .map(|(symbol, _)| symbol)
                .chain(named)
                .chain(module.pinned_symbols())
                .chain(entry),
        )
    }

    /// Lowers each function that `starts` lead to, and gives them in the order of the text.
    pub fn explore(
        &self,
        mut starts: Vec<Symbol>,
        headers: &IdMap<Symbol, Option<&FunctionHeader>>,
        symbols: &Symbols,
        lower: impl Fn(Symbol) -> Result<Lowered> + Sync,
    ) -> Vec<(Symbol, Result<Lowered>)> {
        starts.sort_by_key(|&it| Reverse(headers[it].map(FunctionHeader::estimated_size)));
        let visit = |symbol: Symbol| match headers[symbol] {
            Some(header) => {
                let lowered = lower(symbol);
                (self.successors(header, &lowered), Some((symbol, lowered)))
            }
            None => {
                let global = symbols[symbol].global().into_iter();
                (self.add_roots(global.flat_map(Global::referenced_symbols)), None)
            }
        };
        let mut all: Vec<_> = parallel::explore(starts, visit).into_iter().flatten().collect();
        all.sort_unstable_by_key(|&(symbol, _)| symbol);
        all
    }

    fn successors(&self, header: &FunctionHeader, lowered: &Result<Lowered>) -> Vec<Symbol> {
        let name = header.name;
        let next = self.assembly.get(self.assembly.partition_point(|&at| at < name.offset()));
        let has_assembly = next.is_some_and(|&at| at < name.offset() + name.rest().len());
        let named = || named_symbols(name, self.unit).into_iter();
        match lowered {
            Ok(Lowered::Done(func, _)) if has_assembly => {
                self.add_roots(func.referenced_symbols().chain(named()))
            }
            Ok(Lowered::Done(func, _)) => self.add_roots(func.referenced_symbols()),
            Ok(Lowered::Needs(_)) => Vec::new(),
            Ok(Lowered::Refused(_)) | Err(_) => self.add_roots(named()),
        }
    }
}

fn named_in_assembly(text: &str, offsets: &[usize], unit: &Unit) -> Vec<Symbol> {
    let mut named = Vec::new();
    for &at in offsets {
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
