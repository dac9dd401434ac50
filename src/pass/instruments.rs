//! What the runner does around each pass: bisecting, dumping, timing, verifying, catching panics.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::context::Output;
use crate::ir::{Function, Module, Symbols};
use crate::text::print_function;
use crate::{Error, Result};

/// How to watch a pipeline run. Each field is the command-line option of the same name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Verify after every pass, not only at the end.
    pub verify_each: bool,
    /// Number each run of a pass on a function, and skip those above this number.
    pub opt_bisect_limit: Option<u64>,
    /// Print the IR before the passes of these names.
    pub print_before: Vec<String>,
    /// Print the IR after the passes of these names.
    pub print_after: Vec<String>,
    /// Print the IR before every pass.
    pub print_before_all: bool,
    /// Print the IR after every pass.
    pub print_after_all: bool,
    /// Print the IR after each pass that changed it.
    pub print_changed: bool,
    /// Print only the functions of these names; all if empty.
    pub filter_print_funcs: Vec<String>,
}

/// What each pass of a run did, in the order in which they first ran.
#[derive(Clone, Debug, Default)]
pub struct Report {
    passes: Vec<PassReport>,
}

/// The totals for all runs of one pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PassReport {
    /// The pass, with its parameters.
    pub name: String,
    /// The time spent in it, added over all threads.
    pub time: Duration,
    /// Its counters, by name.
    pub counters: Vec<(String, u64)>,
}

impl Report {
    /// The totals for each pass.
    pub fn passes(&self) -> &[PassReport] {
        &self.passes
    }

    fn add<S: AsRef<str>>(&mut self, name: &str, time: Duration, counters: &[(S, u64)]) {
        let at = self.passes.iter().position(|pass| pass.name == name).unwrap_or_else(|| {
            let (name, time) = (name.to_owned(), Duration::ZERO);
            self.passes.push(PassReport { name, time, counters: Vec::new() });
            self.passes.len() - 1
        });
        let pass = &mut self.passes[at];
        pass.time += time;
        for (name, amount) in counters {
            match pass.counters.binary_search_by(|(known, _)| known.as_str().cmp(name.as_ref())) {
                Ok(at) => pass.counters[at].1 += amount,
                Err(at) => pass.counters.insert(at, (name.as_ref().to_owned(), *amount)),
            }
        }
    }

    pub(super) fn merge(&mut self, other: &Report) {
        other.passes.iter().for_each(|pass| self.add(&pass.name, pass.time, &pass.counters));
    }
}

/// What one thread has to report, held back so that it comes out in a fixed order.
#[derive(Default)]
pub(super) struct Journal {
    pub text: String,
    pub report: Report,
    /// How often a pass has replaced the function.
    pub replacements: usize,
}

/// What a pass runs on.
pub(super) trait Unit {
    fn describe(&self) -> String;
    fn verify(&self) -> Result<()>;
    /// The text of the functions named in `filter`, or of everything if it is empty.
    fn print(&self, filter: &[String]) -> String;
}

impl Unit for (&mut Function, &Symbols) {
    fn describe(&self) -> String {
        format!("@{}", self.0.name())
    }

    fn verify(&self) -> Result<()> {
        self.0.verify(self.1)
    }

    fn print(&self, filter: &[String]) -> String {
        print_if_named(self.0, self.1, filter)
    }
}

impl Unit for Module {
    fn describe(&self) -> String {
        "the module".to_owned()
    }

    fn verify(&self) -> Result<()> {
        Module::verify(self)
    }

    fn print(&self, filter: &[String]) -> String {
        let each = self.functions().map(|(_, func)| print_if_named(func, self.symbols(), filter));
        if filter.is_empty() { self.to_string() } else { each.collect() }
    }
}

fn print_if_named(func: &Function, symbols: &Symbols, filter: &[String]) -> String {
    let wanted = filter.is_empty() || filter.iter().any(|name| name == func.name());
    if wanted { print_function(func, symbols) } else { String::new() }
}

/// A pass, or one of the runner's own conversions.
#[derive(Clone, Copy)]
pub(super) struct Stage<'a> {
    pub name: &'a str,
    pub label: &'a str,
}

impl Stage<'_> {
    /// Whether `name` is this pass's, with or without its plugin and parameters.
    fn is_named(&self, name: &str) -> bool {
        name == self.name || name == self.label || self.label.split('<').next() == Some(name)
    }
}

pub(super) struct Instruments<'a> {
    pub options: &'a RunOptions,
    runs: AtomicU64,
}

impl<'a> Instruments<'a> {
    pub fn new(options: &'a RunOptions) -> Self {
        Self { options, runs: AtomicU64::new(0) }
    }

    /// Runs `action` on `unit` under all instruments, unless bisection skips it.
    pub fn run<U: Unit>(
        &self,
        stage: Stage,
        unit: &mut U,
        journal: &mut Journal,
        action: impl FnOnce(&mut U) -> Result<Output>,
    ) -> Result<()> {
        let options = self.options;
        if !self.bisect(stage, unit, journal) {
            return Ok(());
        }
        let named = |names: &[String]| names.iter().any(|name| stage.is_named(name));
        let print = |unit: &U| unit.print(&options.filter_print_funcs);
        if options.print_before_all || named(&options.print_before) {
            dump(journal, "Before", stage, unit, &print(unit));
        }
        let before = options.print_changed.then(|| print(unit));

        let start = Instant::now();
        let outcome = catch_unwind(AssertUnwindSafe(|| action(unit)));
        let blame = |what: &str, error: Error| {
            error.context(format!("pass `{}` {what} on {}", stage.label, unit.describe()))
        };
        let output = outcome.map_err(|payload| blame("panicked", Error::from_panic(&*payload)))?;
        let output = output.map_err(|error| blame("failed", error))?;
        journal.report.add(stage.label, start.elapsed(), &output.counters);
        journal.text.push_str(&output.text);
        journal.replacements += usize::from(output.replaced_function);

        let always = options.print_after_all || named(&options.print_after);
        if always || before.is_some() {
            let after = print(unit);
            if always || before.as_ref() != Some(&after) {
                dump(journal, "After", stage, unit, &after);
            }
        }
        if options.verify_each {
            unit.verify().map_err(|error| blame("left invalid IR", error))?;
        }
        Ok(())
    }

    fn bisect(&self, stage: Stage, unit: &dyn Unit, journal: &mut Journal) -> bool {
        let Some(limit) = self.options.opt_bisect_limit else { return true };
        let number = self.runs.fetch_add(1, Ordering::Relaxed) + 1;
        let verb = if number <= limit { "running" } else { "NOT running" };
        journal.text +=
            &format!("BISECT: {verb} pass ({number}) {} on {}\n", stage.label, unit.describe());
        number <= limit
    }
}

fn dump(journal: &mut Journal, when: &str, stage: Stage, unit: &dyn Unit, text: &str) {
    if !text.is_empty() {
        journal.text +=
            &format!("; *** IR Dump {when} {} on {} ***\n{text}", stage.label, unit.describe());
    }
}
