//! `irtool stress`: tries a pipeline on random programs, and reduces the first that it harms.

use indicatif::{ProgressBar, ProgressStyle};
use irtool::unstable::random_module;

use crate::check::bench::Finding;
use crate::check::program::World;
use crate::failure::Failure;
use crate::optimize::{Output, remark};
use crate::prove::{Proofs, Totals};
use crate::reduce::{self, Hunt, Refuted};

/// Tries a pipeline or an engine on random programs, and reduces the first failure.
#[derive(clap::Parser)]
#[command(name = "irtool stress", args_override_self = true)]
pub struct Options {
    /// How many programs to try
    #[arg(long, value_name = "N", default_value_t = 500)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    count: u64,
    /// The seed of the first program; the others follow it
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    hunt: Hunt,
}

/// What the programs without a fault have shown.
#[derive(Default)]
struct Tally {
    checked: u64,
    changed: u64,
    proofs: Totals,
}

pub fn run(Options { count, seed, hunt }: Options) -> Result<(), Failure> {
    let pipeline = hunt.pipeline()?;
    let world = World::new("random", &[], &[], hunt.trace_threshold);
    let (bench, prover) = (hunt.bench(&world, &pipeline), hunt.prover()?);
    let style = ProgressStyle::with_template("{bar:40} {pos} of {len} programs, {eta} to go");
    let progress = ProgressBar::new(count).with_style(style.expect("the template is valid"));
    let announce = |seed| {
        progress.finish_and_clear();
        remark(&format!("error: the program of seed {seed} shows a fault\n"));
    };
    let mut tally = Tally::default();
    for seed in (0..count).map(|index| seed.wrapping_add(index)) {
        // The reducer works on text, so the fault must be in the text too.
        let module = irtool::text::parse(&random_module(seed).to_string(), "<random>")?;
        if let Some(prover) = &prover
            && let Some(changes) = reduce::changes(&bench, &module)?
        {
            let proofs = Proofs::new(prover, changes, &ProgressBar::hidden());
            tally.proofs.count(&proofs);
            if let Some((change, _)) = proofs.first_wrong() {
                announce(seed);
                hunt.reduce_refuted(&bench, &module, Refuted::new(prover, change))?;
                return tally.proofs.conclude();
            }
        }
        match bench.examine(&module)? {
            Finding::Same(agreement) => {
                tally.checked += u64::from(agreement.trials[0].doubt.is_none());
                tally.changed += u64::from(agreement.after.to_string() != module.to_string());
            }
            finding => {
                announce(seed);
                // If it cannot be reduced, the commands that repeat the fault name this file.
                let whole = [Output::keep_in_temporary_file("random-", &module)?];
                hunt.reduce(&bench, &module, finding, &whole)?;
                _ = std::fs::remove_file(&whole[0]);
                return Err(Failure::Failed(String::new()));
            }
        }
        progress.inc(1);
    }
    progress.finish_and_clear();
    tally.tell(count, !pipeline.is_empty())?;
    if prover.is_some() { tally.proofs.conclude() } else { Ok(()) }
}

impl Tally {
    fn tell(&self, count: u64, has_passes: bool) -> Result<(), Failure> {
        let Self { checked, changed, .. } = *self;
        match count - checked {
            0 => remark(&format!("no fault in {count} programs\n")),
            _ if checked == 0 => return Err(Failure::error("nothing was checked: no program ran")),
            rest => remark(&format!("no fault in {checked} programs; {rest} were inconclusive\n")),
        }
        match changed {
            _ if !has_passes => {}
            0 => remark(
                "warning: the passes changed none of the programs, so this says nothing about them\n",
            ),
            _ => remark(&format!("the passes changed {changed} of the {count} programs\n")),
        }
        Ok(())
    }
}
