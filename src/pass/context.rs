//! What a running pass can reach beside its function or module.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::panic::RefUnwindSafe;

use super::plugin::host::{Declared, Stay};
use crate::ir::{Function, Inst, Position, Symbols};

/// What one run of a pass has to say.
#[derive(Debug, Default)]
pub(super) struct Output {
    pub counters: Vec<(Cow<'static, str>, u64)>,
    /// Whether nobody will look at the counters.
    pub drops_counters: bool,
    pub text: String,
    /// `None` if nobody wants any.
    pub remarks: Option<Vec<Remark>>,
    /// A new function took the place of the old, so their revisions cannot be compared.
    pub replaced_function: bool,
    /// The function has been verified as the pass left it.
    pub is_verified: bool,
}

/// What a pass says about one instruction.
#[derive(Debug)]
pub(super) struct Remark {
    pub function: String,
    pub position: Option<Position>,
    pub message: String,
}

impl Remark {
    /// Its line, as a compiler's warning would read.
    pub fn describe(&self, pass: &str, symbols: &Symbols) -> String {
        let Self { function, position, message } = self;
        let declared = || symbols[symbols.find(function)?].position();
        let place = position.or_else(declared).and_then(|it| symbols.file_table().location(it));
        let place = place.map(|(file, line, column)| format!("{file}:{line}:{column}: "));
        format!("{}remark: in @{function}: {message} [{pass}]\n", place.unwrap_or_default())
    }
}

impl Output {
    pub fn new(wants_remarks: bool) -> Self {
        Self { remarks: wants_remarks.then(Vec::new), ..Self::default() }
    }

    fn remark(&mut self, func: &Function, inst: Inst, message: impl Display) {
        if let Some(remarks) = &mut self.remarks {
            let (function, position) = (func.name().to_owned(), func.position(inst));
            remarks.push(Remark { function, position, message: message.to_string() });
        }
    }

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
    symbols: SymbolSource<'a>,
    pub(super) declared: &'a Declared,
    pub(super) stay: Stay,
    pub(super) output: Output,
}

#[derive(Clone, Copy)]
enum SymbolSource<'a> {
    Module(&'a Symbols),
    Host(&'a dyn FetchSymbols),
}

/// How a plugin comes by the symbols. Its bounds are those that a [`Context`] has always had.
pub(super) trait FetchSymbols: Sync + RefUnwindSafe {
    fn fetch(&self) -> &Symbols;
}

impl<'a> Context<'a> {
    pub(super) fn new(symbols: &'a Symbols, declared: &'a Declared, output: Output) -> Self {
        Self { symbols: SymbolSource::Module(symbols), declared, stay: Stay::default(), output }
    }

    pub(super) fn in_plugin(
        symbols: &'a dyn FetchSymbols,
        declared: &'a Declared,
        output: Output,
    ) -> Self {
        Self { symbols: SymbolSource::Host(symbols), declared, stay: Stay::default(), output }
    }

    /// The module's declarations and globals.
    #[inline]
    pub fn symbols(&self) -> &'a Symbols {
        match self.symbols {
            SymbolSource::Module(symbols) => symbols,
            SymbolSource::Host(symbols) => symbols.fetch(),
        }
    }

    /// Adds to one of the pass's counters, which `-stats` shows.
    #[inline]
    pub fn count(&mut self, name: &'static str, amount: usize) {
        if !self.output.drops_counters {
            self.output.count(name.into(), amount as u64);
        }
    }

    /// Says what the pass did about `inst`, or why it did not, for `-pass-remarks`. The message is only
    /// formatted if it is wanted.
    pub fn remark(&mut self, func: &Function, inst: Inst, message: impl Display) {
        self.output.remark(func, inst, message);
    }

    /// Whether remarks are shown, and so worth some work.
    pub fn wants_remarks(&self) -> bool {
        self.output.remarks.is_some()
    }

    /// Prints a line. Lines come out in the order of the functions, however many threads run.
    pub fn print(&mut self, line: impl Display) {
        self.output.line(line);
    }
}

/// The surroundings of a [`ModulePass`](super::ModulePass).
pub struct ModuleContext {
    pub(super) output: Output,
    declared: Declared,
}

impl ModuleContext {
    pub(super) fn new(output: Output) -> Self {
        Self { output, declared: Declared::default() }
    }

    /// The surroundings in which to run a function pass of your own as part of this one. What it counts and
    /// prints is dropped.
    pub fn for_function<'a>(&'a self, symbols: &'a Symbols) -> Context<'a> {
        Context::new(symbols, &self.declared, Output { drops_counters: true, ..Output::default() })
    }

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
    #[inline]
    pub fn count(&mut self, name: &'static str, amount: usize) {
        if !self.output.drops_counters {
            self.output.count(name.into(), amount as u64);
        }
    }

    /// As [`Context::remark`].
    pub fn remark(&mut self, func: &Function, inst: Inst, message: impl Display) {
        self.output.remark(func, inst, message);
    }

    /// Whether remarks are shown, and so worth some work.
    pub fn wants_remarks(&self) -> bool {
        self.output.remarks.is_some()
    }

    /// Prints a line.
    pub fn print(&mut self, line: impl Display) {
        self.output.line(line);
    }
}
