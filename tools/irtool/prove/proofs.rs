//! The verdicts on some changes, and how they are told.

use std::fmt;

use indicatif::{ProgressBar, ProgressStyle};
use irtool::prove::{Change, Counterexample, Prover, Verdict};
use irtool::unstable::map_in_parallel;

use super::Solver;
use crate::check::diff;
use crate::failure::Failure;
use crate::optimize::remark;

/// How many wrong steps are shown in full.
const MAX_SHOWN: usize = 3;

/// Each change with its verdict, in the order of the steps.
pub struct Proofs(pub Vec<(Change, Verdict)>);

/// How many changes got each verdict.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    proved: usize,
    bounded: usize,
    undecided: usize,
    wrong: usize,
}

impl Proofs {
    pub fn new(prover: &Prover, changes: Vec<Change>, progress: &ProgressBar) -> Self {
        let prove = |change: Change| {
            let verdict = prover.prove(&change);
            progress.inc(1);
            (change, verdict)
        };
        // Even the smallest change is worth a thread.
        Self(map_in_parallel(changes, |_| 1_000, prove))
    }

    pub fn with_progress(prover: &Prover, changes: Vec<Change>) -> Self {
        let style = ProgressStyle::with_template("{bar:40} {pos} of {len} steps, {eta} to go");
        let progress = ProgressBar::new(changes.len() as u64)
            .with_style(style.expect("the template is valid"));
        let proofs = Self::new(prover, changes, &progress);
        progress.finish_and_clear();
        proofs
    }

    pub fn first_wrong(&self) -> Option<(&Change, &Counterexample)> {
        self.0.iter().find_map(|(change, verdict)| match verdict {
            Verdict::Wrong(counterexample) => Some((change, &**counterexample)),
            _ => None,
        })
    }

    /// Says what is wrong, and what was not proved.
    pub fn report(&self, solver: &Solver) -> Result<(), Failure> {
        let mut shown = 0;
        for (change, verdict) in &self.0 {
            match verdict {
                Verdict::Proved => {}
                Verdict::Wrong(_) if shown == MAX_SHOWN => {
                    remark(&format!("error: {}\n", headline(change)))
                }
                Verdict::Wrong(counterexample) => {
                    remark(&format!("error: {}", explain(change, counterexample)));
                    remark(&solver.save(counterexample, shown == 0)?);
                    shown += 1;
                }
                _ => remark(&format!("note: {} is {verdict}\n", describe(change))),
            }
        }
        Ok(())
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        totals.count(self);
        totals
    }
}

impl Totals {
    pub fn count(&mut self, proofs: &Proofs) {
        for (_, verdict) in &proofs.0 {
            *match verdict {
                Verdict::Proved => &mut self.proved,
                Verdict::Bounded(_) => &mut self.bounded,
                Verdict::Wrong(_) => &mut self.wrong,
                _ => &mut self.undecided,
            } += 1;
        }
    }

    /// The inverse of how they are displayed.
    pub fn parse(line: &str) -> Option<Self> {
        let parts = line.strip_prefix("prove: ")?.split(", ");
        let numbers = parts.map(|part| part.split(' ').next()?.parse().ok());
        let [proved, bounded, undecided, wrong] = numbers.collect::<Option<Vec<_>>>()?[..] else {
            return None;
        };
        Some(Self { proved, bounded, undecided, wrong })
    }

    /// Prints the totals, and fails if a step is wrong.
    pub fn conclude(self) -> Result<(), Failure> {
        remark(&format!("{self}\n"));
        if self.wrong == 0 { Ok(()) } else { Err(Failure::Failed(String::new())) }
    }
}

impl std::ops::Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            proved: self.proved + other.proved,
            bounded: self.bounded + other.bounded,
            undecided: self.undecided + other.undecided,
            wrong: self.wrong + other.wrong,
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { proved, bounded, undecided, wrong } = self;
        write!(
            out,
            "prove: {proved} proved, {bounded} bounded, {undecided} undecided, {wrong} wrong"
        )
    }
}

fn describe(change: &Change) -> String {
    match change.pass().zip(change.step()) {
        Some((pass, step)) => format!("`{pass}` on @{} (step {step})", change.function()),
        None => format!("the change of @{}", change.function()),
    }
}

fn headline(change: &Change) -> String {
    match change.pass().zip(change.step()) {
        Some((pass, step)) => {
            format!("pass `{pass}` miscompiles @{} (step {step})", change.function())
        }
        None => format!("the two versions of @{} differ", change.function()),
    }
}

/// The headline, the inputs, both results and the diff.
pub fn explain(change: &Change, counterexample: &Counterexample) -> String {
    let [before, after] = change.texts();
    let diff = diff::unified(&before, &after, change.pass().unwrap_or("the change"));
    let indented = counterexample.to_string();
    let indented: String = indented.lines().map(|line| format!("  {line}\n")).collect();
    format!("{}\n{indented}\n{diff}\n", headline(change))
}
