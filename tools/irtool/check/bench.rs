//! Finds out whether a pipeline harms a module. `-check-each`, `reduce` and `stress` all start here.

use std::time::Duration;

use irtool::exec::EngineKind;
use irtool::ir::Module;
use irtool::pass::Pipeline;

use super::cases::{self, Case};
use super::child::Time;
use super::disturb::FILLS;
use super::passes::{self, Breakage, Plan, Step};
use super::program::{Ending, Outcome, Setting, World, has_main};
use super::survey;
use super::trial::{self, Doubt, Patience, Trial};
use crate::failure::Failure;

/// The interpreter is the judge of any program that it finishes in this time.
const INTERPRETER_BUDGET: Duration = Duration::from_millis(250);
/// A loop up to a boundary value never ends, so made-up calls get little time, and few may use it up.
const CALL_BUDGET: Duration = Duration::from_millis(50);
const MAX_ENDLESS_CALLS: usize = 8;

pub struct Bench<'a> {
    pub world: &'a World,
    pub pipeline: &'a Pipeline,
    pub last_step: usize,
    /// For the program before the passes, and for each step.
    pub timeout: Duration,
    /// What to run in place of `main`.
    pub entry: Option<Case>,
    /// The engine before the passes. By default it depends on how long the program runs.
    pub judge: Option<EngineKind>,
    /// The engine after the passes, if it is not the judge.
    pub suspect: Option<EngineKind>,
}

pub enum Finding {
    /// The last of the steps broke.
    Broken(Vec<Step>, Breakage),
    Differs(Box<Difference>),
    Same(Box<Agreement>),
}

/// Nothing differs among the trials that are beyond doubt, if there are any.
pub struct Agreement {
    pub trials: Vec<Trial>,
    pub steps: Vec<Step>,
    /// What the passes left.
    pub after: Module,
    pub coverage: survey::Coverage,
}

impl Agreement {
    /// What the engine said, if the module calls something that only a stand-in can supply.
    pub fn missing_externals(&self) -> Option<&str> {
        match &self.trials.first()?.expected.ending {
            Ending::Refused(why) if why.starts_with("undefined symbol") => Some(why),
            _ => None,
        }
    }
}

pub struct Difference {
    pub steps: Vec<Step>,
    pub trial: Trial,
    pub judge: EngineKind,
    /// That of the run that differs.
    pub setting: Setting,
    pub actual: Outcome,
}

impl Bench<'_> {
    /// Also probes the functions that [`examine`](Self::examine) does not reach.
    pub fn examine_all(&self, module: &Module) -> Result<Finding, Failure> {
        match self.examine(module)? {
            Finding::Same(agreement) if self.entry.is_none() => {
                survey::run(self, module, agreement)
            }
            finding => Ok(finding),
        }
    }

    /// Runs the program, or the functions of numbers, in an engine.
    pub fn examine(&self, module: &Module) -> Result<Finding, Failure> {
        let run = passes::run(self.pipeline, module, Plan { verify_each: true, ..self.plan() })?;
        let after = match run.result {
            Ok(after) => after,
            Err(breakage) => return Ok(Finding::Broken(run.steps, breakage)),
        };
        let (judge, mut trials) = self.record(module)?;
        trial::vet(self.world, module, judge, &mut trials, Patience::Long)?;
        let load_original = |_| self.world.load(module, Setting { engine: judge, fill: None });
        let mut original = self.suspect.map(load_original);
        // A dropped store of zero shows only where unwritten memory holds something else.
        let settings = |engine| [None, Some(FILLS[2])].map(|fill| Setting { engine, fill });
        // The judge comes first, so that no engine is blamed for what a pass did.
        let engines =
            [(!run.steps.is_empty() || self.suspect.is_none()).then_some(judge), self.suspect];
        for setting in engines.into_iter().flatten().flat_map(settings) {
            let mut program = self.world.load(&after, setting);
            for trial in trials.iter_mut().filter(|trial| trial.doubt.is_none()) {
                let Some(actual) = trial.surprise(&mut program, Patience::Long)? else { continue };
                // For a pass, the bisection tries both sides again.
                if let Some(original) = &mut original
                    && trial.surprise(original, Patience::Long)?.is_some()
                {
                    trial.doubt = Some(Doubt::Unrepeatable);
                } else if self.entry.is_none()
                    && self.suspect.is_none()
                    && survey::excuses(module, &after, &trial.case)
                {
                    trial.doubt = Some(Doubt::Unspecified);
                } else if setting.fill.is_none() || actual.ending != Ending::Overflowed {
                    let (steps, trial) = (run.steps, trial.clone());
                    let difference = Difference { steps, trial, judge, setting, actual };
                    return Ok(Finding::Differs(Box::new(difference)));
                }
            }
        }
        let coverage = survey::Coverage::default();
        Ok(Finding::Same(Box::new(Agreement { trials, steps: run.steps, after, coverage })))
    }

    /// The whole pipeline, with no closer look.
    pub fn plan(&self) -> Plan {
        let limit = Time::by_clock(self.timeout);
        Plan { last_step: self.last_step, limit, verify_each: false, keep_before: false }
    }

    /// Runs the module as it is. Also gives the engine that did so.
    pub fn record(&self, module: &Module) -> Result<(EngineKind, Vec<Trial>), Failure> {
        let Some(case) = self.entry.as_ref().or(has_main(module).then_some(&Case::Main)) else {
            let engine = self.judge.unwrap_or(EngineKind::Interp);
            return Ok((engine, self.record_calls(module, engine)?));
        };
        let record = |engine, limit| {
            let mut program = self.world.load(module, Setting { engine, fill: None });
            Trial::record(&mut program, case, limit).map(|trial| (engine, vec![trial]))
        };
        if self.judge.is_none() {
            let limit = Time::by_processor(INTERPRETER_BUDGET.min(self.timeout));
            let (engine, trials) = record(EngineKind::Interp, limit)?;
            if !matches!(trials[0].expected.ending, Ending::TimedOut | Ending::Refused(_)) {
                return Ok((engine, trials));
            }
        }
        record(self.judge.unwrap_or(EngineKind::Auto), Time::by_clock(self.timeout))
    }

    fn record_calls(&self, module: &Module, engine: EngineKind) -> Result<Vec<Trial>, Failure> {
        let mut program = self.world.load(module, Setting { engine, fill: None });
        let mut trials = Vec::new();
        for (_, func) in module.functions() {
            let mut endless = 0;
            for case in cases::calls(func, module.symbols()) {
                let trial = Trial::record(&mut program, &case, Time::by_processor(CALL_BUDGET))?;
                endless += usize::from(trial.expected.ending == Ending::TimedOut);
                trials.push(trial);
                if endless == MAX_ENDLESS_CALLS {
                    break;
                }
            }
        }
        Ok(trials)
    }
}
