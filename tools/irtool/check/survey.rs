//! Probes the functions that no run in an engine vouches for, and finds out which stay unchecked.

use std::collections::BTreeSet;
use std::rc::Rc;

use irtool::exec::EngineKind;
use irtool::prelude::*;
use irtool::text::print_function;

use super::bench::{Agreement, Bench, Difference, Finding};
use super::cases::Case;
use super::counts::count_blocks;
use super::model::{Interface, Mismatch, Model, Probe, Replay, Script};
use super::passes::Step;
use super::program::{Setting, has_main};
use super::trial::{self, Patience, Trial};
use super::values::{Values, number};
use crate::failure::Failure;

/// How many instructions one probe may execute, and all those of a function.
const PROBE_FUEL: u64 = 5_000;
const FUNCTION_FUEL: u64 = 200_000;
/// How many probes have small numbers.
const SMALL: usize = 4;
/// Each round tries one of the constants, and one random input.
const ROUNDS: usize = 128;

/// The built-in module passes that assume nothing about the callers of an internal function.
const LOCAL_PASSES: [&str; 3] = ["inline", "prune-eh", "globaldce"];

const INTERPRETER: Setting = Setting { engine: EngineKind::Interp, fill: None };

#[derive(Default)]
pub struct Coverage {
    /// The functions that were executed in a run that counts.
    pub executed: BTreeSet<Symbol>,
    /// How many changed functions `main` did not execute.
    pub missed: usize,
    /// How many probes counted.
    pub probes: usize,
    /// The changed functions that were never executed, each with the reason.
    pub unchecked: Vec<(String, String)>,
    /// Those that differ in a probe for which the passes cannot be blamed.
    pub suspects: Vec<(String, String)>,
}

struct Survey<'a> {
    before: Model<'a>,
    after: Model<'a>,
    interface: Rc<Interface>,
    coverage: Coverage,
}

/// What the probes of one function showed.
enum Probed {
    Agree,
    /// None counts, and this says why for the first.
    Nothing(String),
    Differ(Box<(Probe, Script, Mismatch)>),
}

pub fn run(
    bench: &Bench,
    module: &Module,
    mut agreement: Box<Agreement>,
) -> Result<Finding, Failure> {
    let Agreement { trials, steps, after, .. } = &*agreement;
    let is_program = has_main(module) && agreement.missing_externals().is_none();
    if is_program && trials[0].doubt.is_some() {
        return Ok(Finding::Same(agreement));
    }
    let is_changed = |(old, new): (&Function, &Function)| {
        print_function(old, module.symbols()) != print_function(new, after.symbols())
    };
    let kept = module
        .functions()
        .filter_map(|(it, old)| Some((it, old, after.find_function(old.name())?)));
    let mut wanted: Vec<_> =
        kept.map(|(it, old, new)| (it, old, new, is_changed((old, new)))).collect();
    let is_local = steps.iter().all(is_local);
    let mut survey = Survey::new(module, after, is_local);
    if is_program {
        wanted.retain(|&(.., is_changed)| is_changed);
        if !wanted.is_empty() {
            survey.coverage.executed = executed_by_main(bench, module)?;
        }
        wanted.retain(|(symbol, ..)| !survey.coverage.executed.contains(symbol));
        survey.coverage.missed = wanted.len();
    } else {
        let sound = trials.iter().filter(|trial| trial.doubt.is_none());
        survey
            .coverage
            .executed
            .extend(sound.filter_map(|it| module.symbols().find(it.case.function())));
    }
    let mut doubts = Vec::new();
    for (symbol, old, new, is_changed) in wanted {
        let name = old.name().to_owned();
        let is_open = is_local || [module, after].iter().all(|it| is_exported(it, &name));
        if !is_open && !is_changed {
            continue;
        }
        match survey.probe(old, new) {
            Probed::Agree => {}
            Probed::Nothing(reason) => doubts.extend(is_changed.then_some((symbol, name, reason))),
            Probed::Differ(found) => {
                let (probe, script, mismatch) = *found;
                let excuse = if !is_open {
                    "a module pass may know how it is called"
                } else if is_program && mismatch.involves_calls {
                    "a program is judged by what it prints, not by what it calls"
                } else {
                    let difference =
                        difference(bench, module, &agreement, probe, script, mismatch)?;
                    return Ok(Finding::Differs(Box::new(difference)));
                };
                let Mismatch { before, after, .. } = mismatch;
                let note =
                    format!("{probe} {after}, and before the passes it {before}; but {excuse}");
                survey.coverage.suspects.push((name, note));
            }
        }
    }
    let mut coverage = survey.coverage;
    doubts.retain(|(symbol, ..)| !coverage.executed.contains(symbol));
    coverage.unchecked = doubts.into_iter().map(|(_, name, reason)| (name, reason)).collect();
    agreement.coverage = coverage;
    Ok(Finding::Same(agreement))
}

/// Whether a call that differs in an engine does so only in what the IR leaves open.
pub fn excuses(before: &Module, after: &Module, case: &Case) -> bool {
    let Case::Call { function, args } = case else { return false };
    let Some(func) = before.find_function(function) else { return false };
    let survey = Survey::new(before, after, false);
    let world = (Rc::new(Values::of(func, func)), survey.interface);
    let probe = Probe::new(func, 0, FUNCTION_FUEL, world, |index, _| args[index]);
    survey.before.excuses(&probe, &survey.after)
}

/// Whether a step must keep what each function does, whoever calls it.
fn is_local(step: &Step) -> bool {
    let name = step.pass.split('<').next().unwrap_or_default();
    step.function.is_some() || LOCAL_PASSES.contains(&name)
}

fn is_exported(module: &Module, name: &str) -> bool {
    let symbols = module.symbols();
    symbols.find(name).is_some_and(|it| symbols[it].linkage() != Linkage::Internal)
}

/// A program that does not live to give its counts is taken to have executed only `main`.
fn executed_by_main(bench: &Bench, module: &Module) -> Result<BTreeSet<Symbol>, Failure> {
    let counts = count_blocks(bench, module)?.unwrap_or_default();
    let entered = counts.iter().filter(|(_, blocks)| blocks[0] > 0).map(|(name, _)| name.as_str());
    Ok(entered.chain(["main"]).filter_map(|name| module.symbols().find(name)).collect())
}

/// Prefers a plain call to the probe, since `-entry` can repeat that.
fn difference(
    bench: &Bench,
    module: &Module,
    Agreement { steps, after, .. }: &Agreement,
    probe: Probe,
    script: Script,
    mismatch: Mismatch,
) -> Result<Difference, Failure> {
    let (world, judge, setting) = (bench.world, INTERPRETER.engine, INTERPRETER);
    let found = |trial, actual| Difference { steps: steps.clone(), trial, judge, setting, actual };
    let is_plain =
        !script.has_world && !mismatch.involves_calls && is_exported(module, &probe.function);
    if let Some(args) = probe.numbers().filter(|_| is_plain) {
        let case = Case::Call { function: probe.function.clone(), args };
        let mut trials =
            [Trial::record(&mut world.load(module, setting), &case, bench.plan().limit)?];
        trial::vet(world, module, judge, &mut trials, Patience::Long)?;
        let [trial] = trials;
        if trial.doubt.is_none()
            && let Some(actual) = trial.surprise(&mut world.load(after, setting), Patience::Long)?
        {
            return Ok(found(trial, actual));
        }
    }
    let trial = Trial { case: Case::Probe(probe), expected: Ok(script).into(), doubt: None };
    Ok(found(trial, mismatch.into()))
}

impl<'a> Survey<'a> {
    fn new(before: &'a Module, after: &'a Module, is_local: bool) -> Self {
        let symbols = before.symbols().iter().map(|(_, declared)| declared);
        let shared = symbols.filter(|it| is_local || it.linkage() != Linkage::Internal);
        // A pass that has made a symbol internal has been told that nobody else uses it.
        let is_hidden = |name| after.symbols().find(name).is_some() && !is_exported(after, name);
        let names = shared.map(|it| it.name()).filter(|name| is_local || !is_hidden(name));
        let mut shared: Vec<_> = names.map(str::to_owned).collect();
        shared.sort();
        let has_constructors = [before, after].iter().any(|it| !it.constructors().is_empty());
        let interface =
            Rc::new(Interface { shared, runs_constructors: has_constructors && !is_local });
        Self {
            before: Model::new(before),
            after: Model::new(after),
            interface,
            coverage: Coverage::default(),
        }
    }

    fn probe(&mut self, old: &Function, new: &Function) -> Probed {
        let (mut fuel, mut counted, mut first_doubt) = (0, 0, None);
        let mut probes = probes(old, new, &self.interface);
        // If no probe ends in time, one gets far longer.
        let mut last_resort = probes[0].clone();
        last_resort.fuel = 5 * FUNCTION_FUEL;
        probes.push(last_resort);
        for probe in probes {
            let is_due = if probe.fuel == PROBE_FUEL { fuel < FUNCTION_FUEL } else { counted == 0 };
            if !is_due {
                continue;
            }
            let (recording, used) = self.before.record(&probe);
            fuel += used;
            let script = match recording {
                Ok(script) => script,
                Err(reason) => {
                    first_doubt.get_or_insert_with(|| format!("{probe} {reason}"));
                    continue;
                }
            };
            match self.after.replay(&probe, &script) {
                Replay::Agrees => {}
                Replay::Differs(mismatch) => {
                    return Probed::Differ(Box::new((probe, script, mismatch)));
                }
                Replay::Unknown(reason) => {
                    first_doubt
                        .get_or_insert_with(|| format!("after the passes, {probe} {reason}"));
                    continue;
                }
            }
            counted += 1;
            self.coverage.probes += 1;
            self.coverage.executed.extend(&script.entered);
            // All further probes would be the same, once the globals have been varied too.
            if old.params().is_empty()
                && !script.has_world
                && counted % 2 == 0
                && first_doubt.is_none()
            {
                break;
            }
        }
        first_doubt.filter(|_| counted == 0).map_or(Probed::Agree, Probed::Nothing)
    }
}

/// The plainest come first: small numbers, then each constant in all parameters and in each alone.
fn probes(old: &Function, new: &Function, interface: &Rc<Interface>) -> Vec<Probe> {
    let values = Rc::new(Values::of(old, new));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut probes = Vec::new();
    let mut add = |pick: &mut dyn FnMut(usize, Type) -> Constant| {
        let world = (values.clone(), interface.clone());
        probes.push(Probe::new(old, probes.len() as u64, PROBE_FUEL, world, pick));
    };
    (0..SMALL).for_each(|_| add(&mut |_, ty| number(ty, rng.i64(1..8))));
    let params = old.signature().params().iter().enumerate();
    let numbers: Vec<_> =
        params.filter(|(_, it)| it.ty != Type::Ptr).map(|(index, _)| index).collect();
    for round in 0..ROUNDS {
        if round < values.count() {
            add(&mut |_, ty| values.constant(ty, round));
            for &chosen in numbers.iter().filter(|_| numbers.len() > 1).take(8) {
                add(&mut |index, ty| match index == chosen {
                    true => values.constant(ty, round),
                    false => values.pick(ty, &mut rng),
                });
            }
        }
        add(&mut |_, ty| values.pick(ty, &mut rng));
    }
    probes
}
