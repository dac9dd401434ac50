//! The prover.

use std::time::Duration;

use irtool::pass::Pipeline;
use irtool::prove::{Change, Counterexample, Prover, ProverOptions, Verdict};

use super::*;

fn prover(options: ProverOptions) {
    _ = (shared::<Prover>, data::<ProverOptions>, defaulted::<ProverOptions>);
    let _: (Vec<String>, Duration) = (options.solver, options.timeout);
    let _: fn(ProverOptions) -> Result<Prover> = Prover::new;
    let _: fn(&Prover, &Change) -> Verdict = Prover::prove;
}

fn changes(change: Change) {
    _ = (shared::<Change>, change.clone());
    let _: fn(&Pipeline, &mut Module) -> Result<Vec<Change>> = Change::of_pipeline;
    let _: fn(&Module, &Module) -> Result<Vec<Change>> = Change::between;
    let _: (Option<&str>, Option<usize>) = (change.pass(), change.step());
    let _: (&str, [String; 2]) = (change.function(), change.texts());
}

fn verdicts(counterexample: Counterexample) {
    _ = (data::<Verdict>, shown::<Verdict>, data::<Counterexample>, shown::<Counterexample>);
    let _: &Module = counterexample.program();
    _ = [Verdict::Proved, Verdict::Bounded(0usize), Verdict::Undecided(String::new())];
    _ = Verdict::Wrong(Box::new(counterexample));
}
