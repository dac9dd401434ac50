//! What the runner does around each pass: bisecting, dumping, timing, verifying, catching panics.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::Report;
use super::context::Output;
use super::observer::{Observer, Subject};
use crate::ir::{Function, Module, Symbols};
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
    /// Print the remarks of the passes of these names.
    pub pass_remarks: Vec<String>,
}

/// What one thread has to report, held back so that it comes out in a fixed order.
#[derive(Default)]
pub(super) struct Journal {
    pub text: String,
    pub report: Report,
    /// How often a pass has replaced the function.
    pub replacements: usize,
    /// Whether the latest pass has verified the function.
    pub is_verified: bool,
}

/// What a pass runs on.
pub(super) trait Unit {
    fn subject(&mut self) -> Subject<'_>;
}

impl Unit for (&mut Function, &Symbols) {
    fn subject(&mut self) -> Subject<'_> {
        Subject::Function(self.0, self.1)
    }
}

impl Unit for Module {
    fn subject(&mut self) -> Subject<'_> {
        Subject::Module(self)
    }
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

    fn blame(&self, what: &str, subject: Subject, error: Error) -> Error {
        let error =
            error.context(format!("pass `{}` {what} on {}", self.label, subject.describe()));
        match subject {
            Subject::Function(func, symbols) => symbols.locate_function(error, func.name()),
            Subject::Module(_) => error,
        }
    }
}

pub(super) struct Instruments<'a> {
    pub options: &'a RunOptions,
    pub observer: Option<&'a dyn Observer>,
    /// Whether passes are timed, and their counters kept. On small functions that takes as long as they do.
    reports: bool,
    runs: AtomicU64,
}

impl<'a> Instruments<'a> {
    pub fn new(options: &'a RunOptions) -> Self {
        Self { options, observer: None, reports: true, runs: AtomicU64::new(0) }
    }

    pub fn off() -> Self {
        static NONE: LazyLock<RunOptions> = LazyLock::new(RunOptions::default);
        Self { reports: false, ..Self::new(&NONE) }
    }

    /// An empty place for what `stage` has to say.
    pub fn output(&self, stage: Stage) -> Output {
        let wants_remarks = self.options.pass_remarks.iter().any(|name| stage.is_named(name));
        Output { drops_counters: !self.reports, ..Output::new(wants_remarks) }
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
        if !self.bisect(stage, unit.subject(), journal) {
            return Ok(());
        }
        let named = |names: &[String]| names.iter().any(|name| stage.is_named(name));
        let print = |unit: &mut U| unit.subject().print(&options.filter_print_funcs);
        if options.print_before_all || named(&options.print_before) {
            dump(journal, "Before", stage, &print(unit), unit.subject());
        }
        let before = options.print_changed.then(|| print(unit));

        let always = options.print_after_all || named(&options.print_after);
        let is_shown = always || before.is_some();
        let outcome = self.observe(stage, unit, action);
        let (output, time) = outcome.map_err(|it| show_rejected(it, stage, is_shown, journal))?;
        if self.reports {
            journal.report.add(stage.label, time, &output.counters);
        }
        journal.text.push_str(&output.text);
        journal.replacements += usize::from(output.replaced_function);
        journal.is_verified = output.is_verified;
        for remark in output.remarks.iter().flatten() {
            let filter = &options.filter_print_funcs;
            if filter.is_empty() || filter.contains(&remark.function) {
                journal.text += &remark.describe(stage.name, unit.subject().symbols());
            }
        }

        if is_shown {
            let after = print(unit);
            if always || before.as_ref() != Some(&after) {
                dump(journal, "After", stage, &after, unit.subject());
            }
        }
        if options.verify_each {
            let subject = unit.subject();
            subject.verify().map_err(|error| stage.blame("left invalid IR", subject, error))?;
        }
        Ok(())
    }

    /// Times `action`, and turns its panic into an error.
    fn observe<U: Unit>(
        &self,
        stage: Stage,
        unit: &mut U,
        action: impl FnOnce(&mut U) -> Result<Output>,
    ) -> Result<(Output, Duration)> {
        if let Some(observer) = self.observer {
            observer.before(stage.label, unit.subject());
        }
        let start = self.reports.then(Instant::now);
        let (what, outcome) = match catch_unwind(AssertUnwindSafe(|| action(unit))) {
            Ok(outcome) => ("failed", outcome),
            Err(payload) => ("panicked", Err(Error::from_panic(&*payload))),
        };
        let time = start.map(|it| it.elapsed()).unwrap_or_default();
        if let Some(observer) = self.observer {
            observer.after(stage.label, unit.subject(), outcome.as_ref().map(|_| time));
        }
        let output = outcome.map_err(|error| stage.blame(what, unit.subject(), error))?;
        Ok((output, time))
    }

    fn bisect(&self, stage: Stage, subject: Subject, journal: &mut Journal) -> bool {
        let Some(limit) = self.options.opt_bisect_limit else { return true };
        let number = self.runs.fetch_add(1, Ordering::Relaxed) + 1;
        let verb = if number <= limit { "running" } else { "NOT running" };
        journal.text +=
            &format!("BISECT: {verb} pass ({number}) {} on {}\n", stage.label, subject.describe());
        number <= limit
    }
}

/// What a plugin has sent back never enters the module if it is invalid, so only the error has it.
fn show_rejected(error: Error, stage: Stage, is_shown: bool, journal: &mut Journal) -> Error {
    match error.rejected() {
        Some((name, text)) if is_shown => {
            journal.text += &format!("; *** IR Dump After {} on @{name} ***\n{text}", stage.label);
            error
        }
        Some(_) => error.with_help(format!("`-print-after={}` shows it", stage.name)),
        None => error,
    }
}

fn dump(journal: &mut Journal, when: &str, stage: Stage, text: &str, subject: Subject) {
    if !text.is_empty() {
        journal.text +=
            &format!("; *** IR Dump {when} {} on {} ***\n{text}", stage.label, subject.describe());
    }
}
