//! The prover on real programs, on `fold`'s rules, and on passes with mistakes.

mod fold;
mod mutants;

use std::process::Command;

use anyhow::{Context, Result};
use conformance::program::Flavour;
use conformance::toolchain::{Irtool, Toolchain};
use conformance::{catalog, process};
use regex::Regex;

use super::{Finding, Verdict};

/// A name, the passes, the share of their steps that must be proved, and the limit for a query. Many steps
/// of `-O2` use up whatever time they get.
const PIPELINES: [(&str, &str, usize, &str); 2] = [
    ("simple", "mem2reg,copy-prop,fold,cse,dce", 90, "-timeout=10"),
    ("O2", "O2", 0, "-timeout=0.5"),
];

pub enum Proof {
    /// A program, and one of the [`PIPELINES`].
    Program(&'static str, usize),
    Fold(fold::Family),
    Mutant(&'static mutants::Mutant),
}

/// What `-prove` has counted.
struct Totals {
    proved: usize,
    /// Bounded or undecided.
    open: usize,
    wrong: usize,
    line: String,
}

pub fn cases(is_quick: bool) -> Vec<(String, Proof)> {
    let families = fold::families(is_quick).into_iter();
    let mut cases: Vec<_> =
        families.map(|it| (format!("fold/{}", it.name), Proof::Fold(it))).collect();
    if !is_quick {
        for (index, (name, ..)) in PIPELINES.iter().enumerate() {
            let case = |program| (format!("{program}/{name}"), Proof::Program(program, index));
            cases.extend(["zlib", "lua"].map(case));
        }
        let all = mutants::MUTANTS.iter();
        cases.extend(all.map(|it| (format!("mutants/{}", it.name), Proof::Mutant(it))));
    }
    cases
}

impl Proof {
    pub fn judge(&self, toolchain: &Toolchain, irtool: &Irtool) -> Result<Finding> {
        match self {
            Self::Program(name, index) => {
                let (_, pipeline, percent, limit) = PIPELINES[*index];
                let input = catalog::program(toolchain, name)?.llvm_ir(toolchain, Flavour::Raw)?;
                let mut command = irtool.command(&input, pipeline);
                command.arg(limit);
                let Totals { proved, open, wrong, line } = prove(command)?;
                Ok(finding(wrong == 0 && proved * 100 >= (proved + open) * percent, line))
            }
            Self::Fold(family) => family.judge(toolchain, irtool),
            Self::Mutant(mutant) => mutant.judge(toolchain, irtool),
        }
    }

    pub fn group(&self) -> &'static str {
        match self {
            Self::Program(..) => "proofs/programs",
            Self::Fold(_) => "proofs/fold",
            Self::Mutant(_) => "proofs/mutants",
        }
    }
}

fn finding(holds: bool, detail: String) -> Finding {
    (if holds { Verdict::Passed } else { Verdict::Wrong }, detail)
}

fn prove(mut command: Command) -> Result<Totals> {
    let counterexamples = tempfile::tempdir()?;
    command.args(["-prove", "-disable-output"]).env("TMPDIR", counterexamples.path());
    let finished = process::run(&mut command, process::PATIENCE)?;
    let last = finished.errors.lines().last().unwrap_or_default();
    let counts = Regex::new(r"^prove: (\d+) proved, (\d+) bounded, (\d+) undecided, (\d+) wrong$")?
        .captures(last)
        .with_context(|| {
            format!("no totals\n$ {}\n{}", process::show(&command), finished.errors)
        })?;
    let count = |index: usize| counts[index].parse::<usize>();
    let line = format!("{last}, in {:.0?}", finished.time);
    Ok(Totals { proved: count(1)?, open: count(2)? + count(3)?, wrong: count(4)?, line })
}
