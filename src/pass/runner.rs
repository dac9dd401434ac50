//! Runs a pipeline.
//!
//! Function passes in a row form a segment, for which the threads share only the symbol table.

use std::io::Write;
use std::time::Duration;

use super::instruments::{Instruments, Journal};
use super::jobs::{self, Job};
use super::observer::Observer;
use super::pipeline::{Instance, Step};
use super::promises::Promises;
use super::segment::{MAX_ROUNDS, Segment, conversions};
use super::{ModuleContext, ModulePass, Pass, Pipeline, Report, RunOptions};
use crate::ir::{Function, IdSet, Module, Symbol, Symbols};
use crate::transform::scalarize::without_vectors;
use crate::{Error, Result};

impl Pipeline {
    /// Runs the passes on a valid module, and verifies the result. What they print goes to standard
    /// error.
    pub fn run(&self, module: &mut Module) -> Result<Report> {
        self.run_with(module, &RunOptions::default(), &mut std::io::stderr())
    }

    /// Like [`run`](Self::run), watched as `options` say, and printing to `log`.
    ///
    /// ```
    /// use irtool::pass::{Pipeline, RunOptions};
    ///
    /// let mut module = irtool::text::parse("func @f() {\n %x = add i8 1, 2\n ret\n}", "f.ir")?;
    /// let (mut options, mut log) = (RunOptions::default(), Vec::new());
    /// options.print_changed = true;
    /// let report = Pipeline::parse("dce")?.run_with(&mut module, &options, &mut log)?;
    /// assert!(log.starts_with(b"; *** IR Dump After dce on @f ***"));
    /// assert_eq!(report.passes()[0].counters, [("instructions removed".to_owned(), 1)]);
    /// # Ok::<(), irtool::Error>(())
    /// ```
    pub fn run_with(
        &self,
        module: &mut Module,
        options: &RunOptions,
        log: &mut dyn Write,
    ) -> Result<Report> {
        self.run_under(Instruments::new(options), module, log)
    }

    /// Without instruments. An optimized build trusts the built-in passes to leave valid bodies, and what
    /// a plugin's function pass sends is verified as it arrives.
    pub(crate) fn run_quietly(&self, module: &mut Module, log: &mut dyn Write) -> Result<()> {
        let is_trusted = |step: &Step| {
            step.foreign_pass().is_none_or(|it| step.is_local() && it.info.plugin().is_some())
        };
        if cfg!(debug_assertions) || !self.steps.iter().all(is_trusted) {
            return self.run_under(Instruments::off(), module, log).map(drop);
        }
        Runner::new(Instruments::off(), log).steps(&self.steps, module)?;
        let forget = |symbol, func: &Function| {
            func.forget_analyses();
            Some(symbol)
        };
        module.verify_except(&module.search(forget).collect())
    }

    fn run_under(
        &self,
        instruments: Instruments,
        module: &mut Module,
        log: &mut dyn Write,
    ) -> Result<Report> {
        let options = instruments.options;
        let mut runner = Runner::new(instruments, log);
        runner.steps(&self.steps, module)?;
        if !self.is_empty() && !options.verify_each {
            module.verify_except(&runner.verified).map_err(|error| {
                error
                    .context("the passes left invalid IR")
                    .with_help("`-verify-each` names the pass")
            })?;
        }
        module.functions().for_each(|(_, func)| func.forget_analyses());
        Ok(runner.report)
    }

    /// For built-in passes on a module that has only some of its bodies.
    #[cfg(feature = "exec")]
    pub(crate) fn run_unverified(&self, module: &mut Module) -> Result<()> {
        let (instruments, log) = (Instruments::off(), &mut std::io::sink());
        Runner::new(instruments, log).steps(&self.steps, module)
    }

    /// Runs a pipeline of function passes on one function, whose module has these `symbols`. What
    /// they print goes to standard error, and the result is not verified.
    pub fn run_on_function(&self, func: &mut Function, symbols: &Symbols) -> Result<()> {
        self.require_local()?;
        let mut journal = Journal::default();
        let outcome =
            Segment::new(&Instruments::off(), symbols).run(&self.steps, func, &mut journal);
        _ = std::io::stderr().write_all(journal.text.as_bytes());
        outcome
    }
}

/// Runs the steps up to number `last_step` one at a time, and shows each to `observer`. What they
/// print is dropped.
pub fn run_observed(
    pipeline: &Pipeline,
    module: &mut Module,
    last_step: usize,
    observer: &dyn Observer,
) -> Result<()> {
    let options = RunOptions { opt_bisect_limit: Some(last_step as u64), ..RunOptions::default() };
    let mut instruments = Instruments::new(&options);
    instruments.observer = Some(observer);
    let log = &mut std::io::sink();
    Runner::new(instruments, log).steps(&pipeline.steps, module).and_then(|()| module.verify())
}

/// How many steps to run together. The symbols cannot change meanwhile, so if a user's pass could break a
/// promise, it is the last.
fn row_length(steps: &[Step], module: &Module) -> usize {
    let local = steps.iter().take_while(|step| step.is_local()).count();
    let foreign = steps[..local].iter().position(|step| step.foreign_pass().is_some());
    foreign.filter(|_| Promises::are_made_in(module)).map_or(local.max(1), |at| at + 1)
}

struct Runner<'a> {
    instruments: Instruments<'a>,
    report: Report,
    log: &'a mut dyn Write,
    /// The functions that were verified as they came from a plugin, if nothing has run since.
    verified: IdSet<Symbol>,
}

impl<'a> Runner<'a> {
    fn new(instruments: Instruments<'a>, log: &'a mut dyn Write) -> Self {
        Self { instruments, report: Report::default(), log, verified: IdSet::new() }
    }

    fn steps(&mut self, steps: &[Step], module: &mut Module) -> Result<()> {
        let mut rest = steps;
        while !rest.is_empty() {
            let row = rest.split_off(..row_length(rest, module)).expect("it is no longer than all");
            let foreign = row.last().and_then(Step::foreign_pass);
            let foreign = foreign.filter(|_| Promises::are_made_in(module));
            let promises = foreign.map(|instance| (instance, Promises::of(module)));
            self.row(row, module, rest.is_empty())?;
            if let Some((instance, promises)) = promises
                && let dropped @ 1.. = promises.drop_broken(module)
            {
                let counter = ("functions that are no longer readnone or readonly", dropped as u64);
                self.report.add(&instance.label, Duration::ZERO, &[counter]);
            }
        }
        Ok(())
    }

    fn row(&mut self, row: &[Step], module: &mut Module, is_last: bool) -> Result<()> {
        self.verified = IdSet::new();
        match row {
            [Step::Pass(instance @ Instance { pass: Pass::Module(pass), .. })] => {
                self.module_pass(instance, &**pass, module)
            }
            [step @ Step::Fixpoint(inner)] if !step.is_local() => self.fixpoint(inner, module),
            _ if row.iter().any(Step::is_older_than_vectors) => {
                without_vectors(module, |module| self.segment(row, module, is_last))?;
                self.verified = IdSet::new();
                Ok(())
            }
            _ => self.segment(row, module, is_last),
        }
    }

    fn segment(&mut self, steps: &[Step], module: &mut Module, is_last: bool) -> Result<()> {
        self.with_jobs(module, |segment, all| jobs::run(segment, all, steps, is_last))
    }

    fn fixpoint(&mut self, steps: &[Step], module: &mut Module) -> Result<()> {
        // A module pass may swap whole functions, so only the text tells whether anything changed.
        let mut text = module.to_string();
        for _ in 0..MAX_ROUNDS {
            self.steps(steps, module)?;
            if std::mem::replace(&mut text, module.to_string()) == text {
                break;
            }
        }
        Ok(())
    }

    fn module_pass(
        &mut self,
        instance: &Instance,
        pass: &dyn ModulePass,
        module: &mut Module,
    ) -> Result<()> {
        if module.functions().any(|(_, func)| conversions(func, &instance.pass).next().is_some()) {
            self.with_jobs(module, |segment, all| {
                jobs::each_batch(segment, all, |batch| {
                    for job in batch {
                        job.run(|func, journal| segment.convert(&instance.pass, func, journal));
                    }
                })
            })?;
        }
        let mut journal = Journal::default();
        let outcome = self.instruments.run(instance.stage(), module, &mut journal, |module| {
            let mut cx = ModuleContext::new(self.instruments.output(instance.stage()));
            pass.run(module, &mut cx).map(|()| cx.output)
        });
        self.record(&journal)?;
        outcome
    }

    /// Lets `work` have a job for each function, and then takes down what came of them.
    fn with_jobs(
        &mut self,
        module: &mut Module,
        work: impl FnOnce(&Segment, &mut [Job]),
    ) -> Result<()> {
        let (symbols, functions) = module.functions_mut();
        let mut jobs: Vec<_> = functions.map(|(symbol, func)| Job::new(symbol, func)).collect();
        work(&Segment::new(&self.instruments, symbols), &mut jobs);
        jobs.into_iter().try_for_each(|Job { symbol, journal, outcome, .. }| {
            self.verified.extend(journal.is_verified.then_some(symbol));
            self.record(&journal).and(outcome)
        })
    }

    fn record(&mut self, journal: &Journal) -> Result<()> {
        self.report.merge(&journal.report);
        let written = self.log.write_all(journal.text.as_bytes());
        written.map_err(|error| Error::new(format!("cannot print: {error}")))
    }
}
