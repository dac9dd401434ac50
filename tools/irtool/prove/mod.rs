//! `-prove` and `irtool prove`: asks a solver about each change, and reports.

mod proofs;

use std::path::PathBuf;
use std::time::Duration;

use irtool::prove::{Change, Counterexample, Prover, ProverOptions};
use irtool::unstable::Purpose;

use crate::check::Timeout;
use crate::failure::Failure;
use crate::optimize::{Output, input};
use crate::quote::quote;
pub use proofs::{Proofs, Totals, explain};

/// Proves that the functions of two files do the same, or finds inputs on which they differ.
#[derive(clap::Parser)]
#[command(name = "irtool prove", args_override_self = true)]
pub struct Options {
    /// IR, JSON, LLVM IR or bitcode
    before: PathBuf,
    /// The same, after a change
    after: PathBuf,
    #[command(flatten)]
    solver: Solver,
    #[command(flatten)]
    limit: Timeout,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Solver {
    /// The SMT solver, with its arguments; `z3` and `cvc5` need none
    #[arg(long, value_name = "COMMAND", default_value = "z3")]
    solver: String,
    /// Write the first counterexample here [default: a new file in the temporary folder]
    #[arg(long, value_name = "FILE")]
    counterexample: Option<PathBuf>,
}

pub fn run(Options { before, after, solver, limit }: Options) -> Result<(), Failure> {
    let read = |path: PathBuf| {
        solver.spare(std::slice::from_ref(&path))?;
        let purpose = Purpose { entry: None, is_kept: true, has_libraries: false };
        input::read(&[path], None, purpose).map(|(module, _)| module)
    };
    let changes = Change::between(&read(before)?, &read(after)?)?;
    let proofs = Proofs::with_progress(&solver.start(limit.timeout)?, changes);
    proofs.report(&solver)?;
    proofs.totals().conclude()
}

impl Solver {
    pub fn start(&self, timeout: Duration) -> Result<Prover, Failure> {
        let words = shlex::split(&self.solver);
        let mut options = ProverOptions::default();
        options.solver =
            words.ok_or_else(|| Failure::usage("a quote in `-solver` is not closed"))?;
        options.timeout = timeout;
        Ok(Prover::new(options)?)
    }

    /// Proves those of the `changes` that `watch` selects, and reports on them. The totals are left for
    /// the last line.
    pub fn prove_steps(
        &self,
        timeout: Duration,
        watch: &crate::optimize::Watch,
        changes: impl FnOnce() -> Result<Vec<Change>, Failure>,
    ) -> Result<Proofs, Failure> {
        let (prover, mut changes) = (self.start(timeout)?, changes()?);
        changes.retain(|change| change.step() <= Some(watch.last_step()));
        let wanted: Vec<_> = watch.functions().collect();
        changes.retain(|change| wanted.is_empty() || wanted.contains(&change.function()));
        let proofs = Proofs::with_progress(&prover, changes);
        proofs.report(self).map(|()| proofs)
    }

    /// Refuses to write a counterexample over one of the `inputs`.
    pub fn spare(&self, inputs: &[PathBuf]) -> Result<(), Failure> {
        let is_input =
            |path: &PathBuf| inputs.iter().any(|input| crate::optimize::is_same_file(input, path));
        match self.counterexample.as_ref().is_some_and(is_input) {
            true => Err(Failure::usage("`-counterexample` names an input, which would be lost")),
            false => Ok(()),
        }
    }

    /// Writes the program, and gives the lines that say how to run it.
    pub fn save(&self, counterexample: &Counterexample, is_first: bool) -> Result<String, Failure> {
        let named = self.counterexample.as_deref().filter(|_| is_first);
        let path = match named {
            Some(path) => {
                Output::open(Some(path))?
                    .write(|out| write!(out, "{}", counterexample.program()))?;
                path.to_owned()
            }
            None => Output::keep_in_temporary_file("counterexample-", counterexample.program())?,
        };
        Ok(format!(
            "to run both, or one with `-entry=before` or `-entry=after`:\n  irtool -run {}\n",
            quote(&path)
        ))
    }
}
