//! What a running pass can reach beside its function or module.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use super::plugin::host::Declared;
use crate::ir::Symbols;

/// What one run of a pass has to say.
#[derive(Debug, Default)]
pub(super) struct Output {
    pub counters: Vec<(Cow<'static, str>, u64)>,
    pub text: String,
    /// A new function took the place of the old, so their revisions cannot be compared.
    pub replaced_function: bool,
}

impl Output {
    pub fn count(&mut self, name: Cow<'static, str>, amount: u64) {
        match self.counters.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += amount,
            None if amount > 0 => self.counters.push((name, amount)),
            None => {}
        }
    }

    pub fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{line}");
    }
}

/// The surroundings of a [`FunctionPass`](super::FunctionPass).
pub struct Context<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) declared: &'a Declared,
    pub(super) output: Output,
}

impl<'a> Context<'a> {
    pub(super) fn new(symbols: &'a Symbols, declared: &'a Declared) -> Self {
        Self { symbols, declared, output: Output::default() }
    }

    /// The module's declarations and globals.
    pub fn symbols(&self) -> &'a Symbols {
        self.symbols
    }

    /// Adds to one of the pass's counters, which `-stats` shows.
    pub fn count(&mut self, name: &'static str, amount: usize) {
        self.output.count(name.into(), amount as u64);
    }

    /// Prints a line. Lines come out in the order of the functions, however many threads run.
    pub fn print(&mut self, line: impl Display) {
        self.output.line(line);
    }
}

/// The surroundings of a [`ModulePass`](super::ModulePass).
pub struct ModuleContext {
    pub(super) output: Output,
}

impl ModuleContext {
    /// Maps `items`, each about a function's worth of work, on all cores. The results keep their order.
    pub fn in_parallel<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> R + Sync + Send,
    ) -> Vec<R> {
        const TYPICAL_SIZE: usize = 40;
        crate::parallel::map(items, |_| TYPICAL_SIZE, work)
    }

    /// Adds to one of the pass's counters, which `-stats` shows.
    pub fn count(&mut self, name: &'static str, amount: usize) {
        self.output.count(name.into(), amount as u64);
    }

    /// Prints a line.
    pub fn print(&mut self, line: impl Display) {
        self.output.line(line);
    }
}
