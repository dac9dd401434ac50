//! What a module does before the passes, and whether that can be relied on.

use std::fmt;
use std::time::Duration;

use irtool::exec::EngineKind;
use irtool::ir::Module;

use super::cases::Case;
use super::child::Time;
use super::disturb::FILLS;
use super::program::{Ending, Outcome, Program, Setting, World};
use crate::failure::Failure;

/// A case, and what it must do.
#[derive(Clone)]
pub struct Trial {
    pub case: Case,
    pub expected: Outcome,
    /// Why nothing can be learnt from it.
    pub doubt: Option<Doubt>,
}

#[derive(Clone, PartialEq)]
pub enum Doubt {
    Ends(Ending),
    Unrepeatable,
    Addresses,
    Unwritten,
    Unspecified,
}

/// How much longer than before a run may take.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    /// For searching. What it finds is confirmed with the other.
    Short,
    Long,
}

impl Patience {
    pub fn limit(self, usual: Time) -> Time {
        match self {
            Self::Short => usual.scaled(3, Duration::from_millis(20)),
            Self::Long => usual.scaled(10, Duration::from_secs(1)),
        }
    }
}

impl Trial {
    pub fn record(program: &mut Program, case: &Case, limit: Time) -> Result<Self, Failure> {
        let expected = program.run(case, limit)?;
        let is_unsound = matches!(
            expected.ending,
            Ending::Overflowed | Ending::Crashed(_) | Ending::TimedOut | Ending::Refused(_)
        );
        let doubt = is_unsound.then(|| Doubt::Ends(expected.ending.clone()));
        Ok(Self { case: case.clone(), expected, doubt })
    }

    /// Runs the case on `program`, and gives the outcome if it is not the one expected.
    pub fn surprise(
        &self,
        program: &mut Program,
        patience: Patience,
    ) -> Result<Option<Outcome>, Failure> {
        if let (Case::Probe(probe), Some(script)) = (&self.case, &self.expected.script) {
            return Ok(program.replay(probe, script));
        }
        let actual = program.run(&self.case, patience.limit(self.expected.time))?;
        Ok((!self.is_met_by(&actual)).then_some(actual))
    }

    pub fn is_met_by(&self, actual: &Outcome) -> bool {
        self.expected.looks_like(actual) && self.expected.changed_global(actual).is_none()
    }
}

/// Runs the trials again on the module that they came from, disturbed, and doubts those that change.
pub fn vet(
    world: &World,
    module: &Module,
    engine: EngineKind,
    trials: &mut [Trial],
    patience: Patience,
) -> Result<(), Failure> {
    let load = |fill| world.load(module, Setting { engine, fill });
    // The model sees for itself what a probe depends on.
    let is_open = |trial: &Trial| trial.doubt.is_none() && trial.expected.script.is_none();
    for fill in FILLS {
        if !trials.iter().any(is_open) {
            break;
        }
        let mut disturbed = load(Some(fill));
        for trial in trials.iter_mut().filter(|trial| is_open(trial)) {
            let limit = patience.limit(trial.expected.time);
            let first = disturbed.run(&trial.case, limit)?;
            if trial.expected.looks_like(&first) {
                // A global may hold an address, or a copy of padding, and the rest still counts.
                trial.expected.globals.retain(|global| first.globals.contains(global));
            } else if first.ending != Ending::Overflowed {
                trial.doubt = Some(diagnose(trial, load, limit)?);
            }
        }
    }
    Ok(())
}

/// Tells why a disturbance changed the outcome.
fn diagnose<'a>(
    trial: &Trial,
    load: impl Fn(Option<u8>) -> Program<'a>,
    limit: Time,
) -> Result<Doubt, Failure> {
    let is_steady = |fill| {
        let mut program = load(fill);
        let first = program.run(&trial.case, limit)?;
        let is_steady = first.looks_like(&program.run(&trial.case, limit)?);
        Ok::<_, Failure>((is_steady, first))
    };
    let (steady, zeroed) = is_steady(Some(0))?;
    Ok(match steady {
        false => Doubt::Unrepeatable,
        // The interpreter's stack holds zeros anyway, so then only the addresses are new.
        true if !trial.expected.looks_like(&zeroed) => Doubt::Addresses,
        true => Doubt::Unwritten,
    })
}

impl fmt::Display for Doubt {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ends(ending) => ending.fmt(out),
            Self::Unrepeatable => out.write_str("differs from itself from run to run"),
            Self::Addresses => out.write_str(
                "changes when it is moved in memory: it depends on addresses, on the time, or on \
                 memory that it has not written",
            ),
            Self::Unspecified => out.write_str("depends on what is undefined or unspecified"),
            Self::Unwritten => out.write_str("reads memory that it has not written"),
        }
    }
}
