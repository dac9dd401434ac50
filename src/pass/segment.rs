//! Runs function passes in a row on one function.

use super::context::Output;
use super::instruments::{Instruments, Journal, Stage};
use super::pipeline::{Instance, Step};
use super::plugin::host::{Declared, Stay};
use super::{Context, Pass};
use crate::ir::{Form, Function, Symbols};
use crate::{Result, transform};

/// Passes may undo each other, so `fixpoint` stops after this many rounds.
pub(super) const MAX_ROUNDS: usize = 32;

/// What the threads share while no module pass runs, and so the symbols stay as they are.
pub(super) struct Segment<'a> {
    instruments: &'a Instruments<'a>,
    symbols: &'a Symbols,
    declared: Declared,
}

impl<'a> Segment<'a> {
    pub fn new(instruments: &'a Instruments, symbols: &'a Symbols) -> Self {
        Self { instruments, symbols, declared: Declared::default() }
    }

    /// Bisection numbers the runs, so then they must come in a fixed order.
    pub fn may_reorder(&self) -> bool {
        self.instruments.options.opt_bisect_limit.is_none()
    }

    pub fn run(&self, steps: &[Step], func: &mut Function, journal: &mut Journal) -> Result<()> {
        let mut stay = Stay::default();
        steps.iter().enumerate().try_for_each(|(index, step)| match step {
            Step::Pass(instance) => {
                stay.goes_on = instance.shares_plugin_with(steps.get(index + 1));
                self.pass(instance, func, journal, &mut stay)
            }
            Step::Fixpoint(inner) => self.fixpoint(inner, func, journal),
        })
    }

    fn fixpoint(&self, steps: &[Step], func: &mut Function, journal: &mut Journal) -> Result<()> {
        for _ in 0..MAX_ROUNDS {
            let before = (func.revision(), journal.replacements);
            self.run(steps, func, journal)?;
            if (func.revision(), journal.replacements) == before {
                break;
            }
        }
        Ok(())
    }

    fn pass(
        &self,
        instance: &Instance,
        func: &mut Function,
        journal: &mut Journal,
        stay: &mut Stay,
    ) -> Result<()> {
        let Pass::Function(pass) = &instance.pass else { unreachable!("a segment is local") };
        let mut so_far = std::mem::take(stay);
        so_far.end_if(|| conversions(func, &instance.pass).next().is_some());
        self.convert(&instance.pass, func, journal)?;
        self.stage(instance.stage(), func, journal, |func| {
            let output = self.instruments.output(instance.stage());
            let mut cx = Context::new(self.symbols, &self.declared, output);
            cx.stay = so_far;
            pass.run(func, &mut cx)?;
            *stay = cx.stay;
            Ok(cx.output)
        })
    }

    /// Brings `func` into the form that a pass needs. Once bisection skips a conversion, it skips
    /// all that follows, so no pass sees the wrong form.
    pub fn convert(&self, pass: &Pass, func: &mut Function, journal: &mut Journal) -> Result<()> {
        conversions(func, pass).try_for_each(|(name, conversion)| {
            self.stage(Stage { name, label: name }, func, journal, |func| {
                conversion(func);
                Ok(Output::default())
            })
        })
    }

    fn stage(
        &self,
        stage: Stage,
        func: &mut Function,
        journal: &mut Journal,
        action: impl FnOnce(&mut Function) -> Result<Output>,
    ) -> Result<()> {
        let mut unit = (func, self.symbols);
        self.instruments.run(stage, &mut unit, journal, |(func, _)| action(func))
    }
}

type Conversion = (&'static str, fn(&mut Function));

/// What it takes to bring `func` into the form that a pass needs.
pub(super) fn conversions(
    func: &Function,
    pass: &Pass,
) -> impl Iterator<Item = Conversion> + use<> {
    let expand: Conversion = ("expand-fused", transform::expand_fused);
    let rebuild: Conversion = ("to-ssa", transform::to_ssa);
    let scalarize: Conversion = ("scalarize", transform::scalarize);
    let needs = pass.needs();
    let must_expand = needs.plain() && func.has_fused();
    let must_rebuild =
        needs.ssa() && (func.form() != Form::Ssa || transform::setjmp::has_changing(func));
    let must_scalarize = !pass.knows_vectors() && transform::scalarize::mentions_vectors(func);
    [
        must_expand.then_some(expand),
        must_rebuild.then_some(rebuild),
        must_scalarize.then_some(scalarize),
    ]
    .into_iter()
    .flatten()
}
