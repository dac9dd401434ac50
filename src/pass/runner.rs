//! Runs a pipeline.
//!
//! Function passes in a row form a segment. Each function goes through a whole segment on one thread,
//! while it is in that core's cache, and the threads share only the symbol table.

use std::io::Write;

use super::context::Output;
use super::instruments::{Instruments, Journal, Stage, Unit};
use super::pipeline::{Instance, Step};
use super::{Context, ModuleContext, Needs, Pass, Pipeline, Report, RunOptions};
use crate::ir::{Form, Function, Module, Symbol, Symbols};
use crate::{Error, Result, parallel, transform};

/// Passes may undo each other, so `fixpoint` stops after this many rounds.
const MAX_ROUNDS: usize = 32;

impl Pipeline {
    /// Runs the passes on a valid module, and verifies the result. What they print goes to standard
    /// error.
    pub fn run(&self, module: &mut Module) -> Result<Report> {
        self.run_with(module, &RunOptions::default(), &mut std::io::stderr())
    }

    /// Like [`run`](Self::run), watched as `options` say, and printing to `log`.
    pub fn run_with(
        &self,
        module: &mut Module,
        options: &RunOptions,
        log: &mut dyn Write,
    ) -> Result<Report> {
        let mut runner =
            Runner { instruments: Instruments::new(options), report: Report::default(), log };
        runner.steps(&self.steps, module)?;
        if !self.is_empty() && !options.verify_each {
            module.verify().map_err(|error| {
                error
                    .context("the passes left invalid IR")
                    .with_help("`-verify-each` names the pass")
            })?;
        }
        module.functions().for_each(|(_, func)| func.forget_analyses());
        Ok(runner.report)
    }

    /// Runs a pipeline of function passes on one function, whose module has these `symbols`. What
    /// they print is dropped, and the result is not verified.
    pub fn run_on_function(&self, func: &mut Function, symbols: &Symbols) -> Result<()> {
        if !self.steps.iter().all(Step::is_local) {
            return Err(Error::new(format!(
                "`{self}` holds a module pass, but runs on one function"
            )));
        }
        let options = RunOptions::default();
        local_steps(
            &Instruments::new(&options),
            &self.steps,
            func,
            symbols,
            &mut Journal::default(),
        )
    }
}

struct Runner<'a> {
    instruments: Instruments<'a>,
    report: Report,
    log: &'a mut dyn Write,
}

impl Runner<'_> {
    fn steps(&mut self, steps: &[Step], module: &mut Module) -> Result<()> {
        for segment in steps.chunk_by(|a, b| a.is_local() && b.is_local()) {
            match segment {
                [step @ Step::Pass(instance)] if !step.is_local() => {
                    self.module_pass(instance, module)?
                }
                [step @ Step::Fixpoint(inner)] if !step.is_local() => {
                    self.fixpoint(inner, module)?
                }
                _ => self.each_function(module, |instruments, func, symbols, journal| {
                    local_steps(instruments, segment, func, symbols, journal)
                })?,
            }
        }
        Ok(())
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

    fn module_pass(&mut self, instance: &Instance, module: &mut Module) -> Result<()> {
        let needs = instance.pass.needs();
        if module.functions().any(|(_, func)| !conversions(func, needs).is_empty()) {
            self.each_function(module, |instruments, func, symbols, journal| {
                convert(instruments, needs, func, symbols, journal)
            })?;
        }
        let mut journal = Journal::default();
        let outcome =
            run_pass(&self.instruments, instance, &mut Unit::Module(module), &mut journal);
        self.record(&journal)?;
        outcome
    }

    fn each_function(
        &mut self,
        module: &mut Module,
        work: impl Fn(&Instruments, &mut Function, &Symbols, &mut Journal) -> Result<()> + Sync,
    ) -> Result<()> {
        let (symbols, functions) = module.functions_mut();
        let functions: Vec<_> = functions.collect();
        let instruments = &self.instruments;
        let run = |(_, func): (Symbol, &mut Function)| {
            let mut journal = Journal::default();
            let outcome = work(instruments, func, symbols, &mut journal);
            (journal, outcome)
        };
        // Bisection numbers the runs, so they must come in a fixed order.
        let outcomes = match instruments.options.opt_bisect_limit {
            Some(_) => functions.into_iter().map(run).collect(),
            None => parallel::map(functions, |(_, func)| func.value_bound(), run),
        };
        outcomes.into_iter().try_for_each(|(journal, outcome)| self.record(&journal).and(outcome))
    }

    fn record(&mut self, journal: &Journal) -> Result<()> {
        self.report.merge(&journal.report);
        let written = self.log.write_all(journal.text.as_bytes());
        written.map_err(|error| Error::new(format!("cannot print: {error}")))
    }
}

fn local_steps(
    instruments: &Instruments,
    steps: &[Step],
    func: &mut Function,
    symbols: &Symbols,
    journal: &mut Journal,
) -> Result<()> {
    for step in steps {
        match step {
            Step::Pass(instance) => {
                convert(instruments, instance.pass.needs(), func, symbols, journal)?;
                run_pass(instruments, instance, &mut Unit::Function(func, symbols), journal)?;
            }
            Step::Fixpoint(inner) => {
                for _ in 0..MAX_ROUNDS {
                    let revision = func.revision();
                    local_steps(instruments, inner, func, symbols, journal)?;
                    if func.revision() == revision {
                        break;
                    }
                }
            }
        }
    }
    Ok(())
}

fn run_pass(
    instruments: &Instruments,
    instance: &Instance,
    unit: &mut Unit,
    journal: &mut Journal,
) -> Result<()> {
    let stage = Stage { name: instance.info.name(), label: &instance.label };
    let action = |unit: &mut Unit| match (&instance.pass, unit) {
        (Pass::Function(pass), Unit::Function(func, symbols)) => {
            let mut cx = Context { symbols, output: Output::default() };
            pass.run(func, &mut cx).map(|()| cx.output)
        }
        (Pass::Module(pass), Unit::Module(module)) => {
            let mut cx = ModuleContext { output: Output::default() };
            pass.run(module, &mut cx).map(|()| cx.output)
        }
        _ => unreachable!("each kind of pass is given its kind of unit"),
    };
    instruments.run(stage, unit, journal, action)
}

type Conversion = (&'static str, fn(&mut Function));

/// What it takes to bring `func` into the form that a pass needs.
fn conversions(func: &Function, needs: Needs) -> Vec<Conversion> {
    let mut list: Vec<Conversion> = Vec::new();
    if func.has_fused() && matches!(needs, Needs::Plain | Needs::PlainSsa) {
        list.push(("expand-fused", transform::expand_fused));
    }
    if func.form() != Form::Ssa && matches!(needs, Needs::Ssa | Needs::PlainSsa) {
        list.push(("to-ssa", transform::to_ssa));
    }
    list
}

/// Once bisection skips a conversion, it skips all that follows, so no pass sees the wrong form.
fn convert(
    instruments: &Instruments,
    needs: Needs,
    func: &mut Function,
    symbols: &Symbols,
    journal: &mut Journal,
) -> Result<()> {
    conversions(func, needs).into_iter().try_for_each(|(name, conversion)| {
        instruments.run(
            Stage { name, label: name },
            &mut Unit::Function(func, symbols),
            journal,
            |unit| {
                if let Unit::Function(func, _) = unit {
                    conversion(func);
                }
                Ok(Output::default())
            },
        )
    })
}
