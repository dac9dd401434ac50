//! What must stay while a module shrinks.

use std::path::PathBuf;
use std::time::Duration;

use irtool::exec::EngineKind;
use irtool::ir::Module;

use super::refuted::Refuted;
use crate::check::bench::{Bench, Difference};
use crate::check::bisect::Search;
use crate::check::child::{self, Exit, Time};
use crate::check::passes::{self, BreakageKind, Plan};
use crate::check::program::{Ending, Setting, has_main};
use crate::check::trial::{self, Doubt, Patience, Trial};
use crate::failure::Failure;
use crate::quote::quote;

/// In a hurry, a pass that spends this long on one function counts as endless.
const STEP_BUDGET: Duration = Duration::from_millis(100);

pub struct Fault<'a> {
    pub bench: &'a Bench<'a>,
    pub kind: Kind,
    pub patience: Patience,
}

pub enum Kind {
    /// This pass breaks in this way.
    Breakage(String, BreakageKind),
    /// A run differs, and this pass is to blame unless an engine is.
    Difference(Box<Difference>, Option<String>),
    Refuted(Refuted),
    Test(Box<Test>),
}

/// A command that succeeds on a file with the fault.
pub struct Test {
    script: String,
    file: PathBuf,
    _folder: tempfile::TempDir,
    /// How the program ran, if it read no unwritten memory to begin with.
    clean_run: Option<(EngineKind, Trial)>,
}

impl Fault<'_> {
    pub fn is_in(&mut self, module: &Module) -> Result<bool, Failure> {
        let (bench, patience) = (self.bench, self.patience);
        match &mut self.kind {
            Kind::Breakage(pass, kind) => breaks(bench, module, pass, *kind, patience),
            Kind::Difference(known, pass) => {
                let found = differs(bench, module, known, pass.as_deref(), patience)?;
                Ok(found.map(|trial| known.trial = trial).is_some())
            }
            Kind::Refuted(known) => Ok(known.proofs(bench, module)?.first_wrong().is_some()),
            Kind::Test(test) => Ok(test.succeeds(bench, module)? && test.is_clean(bench, module)?),
        }
    }

    /// The function that is run, if the fault needs no other for its own sake.
    pub fn root(&self) -> Option<&str> {
        match &self.kind {
            Kind::Difference(known, _) => Some(known.trial.case.function()),
            Kind::Refuted(known) => Some(&known.function),
            _ => None,
        }
    }

    /// Hands over to the interpreter once the module has become quick enough for it.
    pub fn calibrate(&mut self, module: &Module) -> Result<(), Failure> {
        let Kind::Difference(known, pass) = &mut self.kind else { return Ok(()) };
        if known.judge == EngineKind::Interp {
            return Ok(());
        }
        let (judge, mut trials) = self.bench.record(module)?;
        let Some(trial) = trials.pop().filter(|_| judge == EngineKind::Interp) else {
            return Ok(());
        };
        let (setting, actual) = (Setting { engine: judge, ..known.setting }, known.actual.clone());
        let interpreted = Difference { steps: Vec::new(), trial, judge, setting, actual };
        if differs(self.bench, module, &interpreted, pass.as_deref(), self.patience)?.is_some() {
            **known = interpreted;
        }
        Ok(())
    }
}

fn breaks(
    bench: &Bench,
    module: &Module,
    pass: &str,
    kind: BreakageKind,
    patience: Patience,
) -> Result<bool, Failure> {
    let mut plan = Plan { verify_each: kind == BreakageKind::Invalid, ..bench.plan() };
    if kind == BreakageKind::Hung && patience == Patience::Short {
        plan.limit = Time::by_processor(STEP_BUDGET);
        plan.limit.clock = plan.limit.clock.min(bench.timeout);
    }
    let run = passes::run(bench.pipeline, module, plan)?;
    Ok(run.result.is_err_and(|breakage| breakage.kind == kind)
        && run.steps.last().is_some_and(|step| step.pass == pass))
}

/// Gives the module's trial if that fails as `known` did. The likeliest objections come first.
fn differs(
    bench: &Bench,
    module: &Module,
    known: &Difference,
    pass: Option<&str>,
    patience: Patience,
) -> Result<Option<Trial>, Failure> {
    let (world, setting) = (bench.world, known.setting);
    let mut original = world.load(module, Setting { engine: known.judge, fill: None });
    let limit = patience.limit(known.trial.expected.time);
    let mut trial = Trial::record(&mut original, &known.trial.case, limit)?;
    if trial.doubt.is_some() {
        return Ok(None);
    }
    let run = passes::run(bench.pipeline, module, bench.plan())?;
    let Ok(after) = run.result else { return Ok(None) };
    let mut program = world.load(&after, setting);
    let is_wrong = |ending: &Ending| match ending {
        Ending::Overflowed | Ending::TimedOut => *ending == known.actual.ending,
        _ => true,
    };
    let Some(actual) = trial.surprise(&mut program, patience)?.filter(|it| is_wrong(&it.ending))
    else {
        return Ok(None);
    };
    trial::vet(world, module, known.judge, std::slice::from_mut(&mut trial), patience)?;
    if trial.doubt.is_some() || trial.is_met_by(&actual) {
        return Ok(None);
    }
    // Otherwise the search could slip to a program that is undefined, for which any pass will do.
    let search = Search { bench, module, trial: &trial, setting, patience };
    let is_same_fault = pass.map_or(Ok(true), |pass| search.blames(&run.steps, pass))?;
    Ok(is_same_fault.then_some(trial))
}

impl Test {
    /// The file takes the place of `%s` in `command`, or else follows it.
    pub fn new(command: &str, bench: &Bench, module: &Module) -> Result<Self, Failure> {
        let folder =
            tempfile::tempdir().map_err(|error| Failure::io(&std::env::temp_dir(), error))?;
        let file = folder.path().join("reduced.ir");
        let script = match command.contains("%s") {
            true => command.replace("%s", &quote(&file)),
            false => format!("{command} {}", quote(&file)),
        };
        let mut clean_run = None;
        if bench.entry.is_some() || has_main(module) {
            let (engine, mut trials) = bench.record(module)?;
            trial::vet(bench.world, module, engine, &mut trials, Patience::Long)?;
            clean_run = trials.pop().filter(|it| it.doubt.is_none()).map(|trial| (engine, trial));
        }
        Ok(Self { script, file, _folder: folder, clean_run })
    }

    /// Gives what the command printed if it fails.
    pub fn complaint(&self, bench: &Bench, module: &Module) -> Result<Option<String>, Failure> {
        std::fs::write(&self.file, module.to_string()).map_err(|it| Failure::io(&self.file, it))?;
        let remains = child::isolate::<()>(Time::by_clock(bench.timeout), None, |_| {
            child::become_shell(&self.script)
        })?;
        let printed = String::from_utf8_lossy(&[remains.output, remains.errors].concat()).into();
        Ok(match remains.exit {
            Exit::Status(0) => None,
            Exit::TimedOut => Some("it did not end in time; `-timeout` sets the limit\n".into()),
            _ => Some(printed),
        })
    }

    fn succeeds(&self, bench: &Bench, module: &Module) -> Result<bool, Failure> {
        Ok(self.complaint(bench, module)?.is_none())
    }

    fn is_clean(&self, bench: &Bench, module: &Module) -> Result<bool, Failure> {
        let Some((engine, model)) = &self.clean_run else { return Ok(true) };
        let mut program = bench.world.load(module, Setting { engine: *engine, fill: None });
        let limit = Patience::Short.limit(model.expected.time);
        let mut trials = [Trial::record(&mut program, &model.case, limit)?];
        trial::vet(bench.world, module, *engine, &mut trials, Patience::Short)?;
        Ok(matches!(trials[0].doubt, None | Some(Doubt::Ends(_))))
    }
}
