//! Counts the uses of each function while calls are inlined, so that a body is freed after its last.
//!
//! Most functions of C++ and Rust only pass on their callees' code. Kept until `globaldce`, they would take as much
//! memory as all the others. Functions that name each other are left to that pass.
//!
//! A caller's old uses count until it is finished. They hold the callees that it copies, and those hold all that
//! the copies name. So no count rises again from zero, in whatever order the threads come.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use irtool::ir::Id;
use irtool::prelude::*;

use super::study::Outline;

pub struct Uses<'a> {
    outlines: &'a IdMap<Symbol, Outline>,
    /// By the index of the symbol. `None` for all that must stay even without a use.
    entries: Vec<Option<Entry>>,
}

struct Entry {
    /// One more than the uses, until the function itself is finished. A use by data never goes.
    count: AtomicUsize,
    /// The functions that it names, if its outline no longer tells.
    named: OnceLock<Vec<Symbol>>,
}

impl<'a> Uses<'a> {
    pub fn new(
        module: &Module,
        functions: &[Symbol],
        outlines: &'a IdMap<Symbol, Outline>,
        mentions: &IdMap<Symbol, usize>,
    ) -> Self {
        let symbols = module.symbols();
        let kept: IdSet<_> = module.pinned_symbols().collect();
        let mut entries = Vec::new();
        for &it in
            functions.iter().filter(|&&it| symbols[it].is_discardable() && !kept.contains(it))
        {
            entries.resize_with(it.index(), || None);
            entries.push(Some(Entry { count: (mentions[it] + 1).into(), named: OnceLock::new() }));
        }
        Self { outlines, entries }
    }

    fn entry(&self, symbol: Symbol) -> Option<&Entry> {
        self.entries.get(symbol.index())?.as_ref()
    }

    /// Takes note that nothing more is inlined into `symbol`, and of what it has `named` since, if it has changed. Calls
    /// `free` on each function that is thereby left without a use.
    pub fn finish(&self, symbol: Symbol, named: Option<Vec<Symbol>>, free: impl Fn(Symbol)) {
        let mut lost = vec![symbol];
        if let Some(named) = named {
            for entry in named.iter().filter_map(|&it| self.entry(it)) {
                entry.count.fetch_add(1, Ordering::Relaxed);
            }
            lost.extend(&self.outlines[symbol].callees);
            self.entry(symbol).map(|entry| entry.named.set(named));
        }
        while let Some(symbol) = lost.pop() {
            let is_last = |entry: &&Entry| entry.count.fetch_sub(1, Ordering::AcqRel) == 1;
            if let Some(entry) = self.entry(symbol).filter(is_last) {
                free(symbol);
                lost.extend(entry.named.get().unwrap_or(&self.outlines[symbol].callees));
            }
        }
    }

    pub fn unused(&self) -> impl Iterator<Item = Symbol> {
        let is_unused = |entry: &Entry| entry.count.load(Ordering::Relaxed) == 0;
        let symbols = (0..self.entries.len()).map(Symbol::from_index);
        symbols.filter(move |&it| self.entry(it).is_some_and(is_unused))
    }
}
