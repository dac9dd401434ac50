//! What it costs a program that it can be interrupted.

use std::process::Command;

use anyhow::{Context, Result};
use conformance::process;
use conformance::program::Workload;

use crate::plugin::build_release;
use crate::programs::{Kind, Ratios, groups};
use crate::table::{Table, Tally, ratio_text};
use crate::{Bench, Subject};

pub fn cost(bench: &Bench, tally: &mut Tally) {
    for (group, label) in groups(bench) {
        let title = format!("The run at -O2 under native, with and without interrupts: {label}");
        let mut table = Table::new(bench, tally, &title, &["with", "without", "ratio"]);
        let kinds = [Kind::C, Kind::Kernels, Kind::ArrayLoops];
        let ratios =
            Ratios::measure(group, &kinds, |name| table.row(name, || measure(bench, name)));
        ratios.summarize_all(Some("at most 1.03x"));
    }
}

fn measure(bench: &Bench, name: &str) -> Result<(Vec<String>, f64)> {
    let Subject { program, raw, expected, .. } = bench.subject(name)?;
    let embedder = build_release("embedder")?.join("embedder");
    let input = bench.scratch.path().join("optimized.ir");
    process::output(bench.irtool.command(&raw, "O2").arg("-o").arg(&input))?;
    let mut best = [f64::INFINITY; 2];
    for _ in 0..bench.options.runs {
        for (mode, best) in ["polled", "plain"].into_iter().zip(&mut best) {
            let mut command = Command::new(&embedder);
            command.arg(mode).arg(&input);
            let output = process::output(&mut program.with_workload(command, Workload::Full))?;
            let seconds = output.strip_prefix(&expected).context("wrong output")?;
            *best = best.min(seconds.trim().parse()?);
        }
    }
    let [with, without] = best.map(|seconds| format!("{:.1} ms", seconds * 1000.0));
    let ratio = best[0] / best[1];
    Ok((vec![with, without, ratio_text(ratio)], ratio))
}
