//! What the library costs a language that embeds it: calls each way, engines, threads and memory.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use conformance::process;
use conformance::program::Workload;

use crate::Bench;
use crate::plugin::build_release;
use crate::table::{Table, Tally};

/// A row: what the program `embedder` measures, and how its two figures are judged.
struct Measure {
    name: &'static str,
    goal: &'static str,
    /// Gives the cell, and whether the goal is met.
    judge: fn([f64; 2]) -> (String, bool),
}

const MEASURES: [Measure; 7] = [
    Measure { name: "handle", goal: "5x a pointer", judge: |times| calls(times, 5.0) },
    Measure { name: "invoke", goal: "25x a pointer", judge: |times| calls(times, 25.0) },
    Measure { name: "host", goal: "5x a pointer", judge: |times| calls(times, 5.0) },
    Measure { name: "threads", goal: "2x one thread", judge: |times| calls(times, 2.0) },
    Measure {
        name: "engines",
        goal: "10000 alive",
        judge: |[count, bytes]| (format!("{count}, {:.1} KB each", bytes / 1e3), count >= 1e4),
    },
    Measure {
        name: "redefinitions",
        goal: "50 MB",
        judge: |[bytes, _]| (format!("{:.1} MB", bytes / 1e6), bytes <= 50e6),
    },
    Measure {
        name: "functions",
        goal: "2 KB each",
        judge: |[_, bytes]| (format!("{bytes:.0} B each"), bytes <= 2048.0),
    },
];

fn calls([ours, peer]: [f64; 2], most: f64) -> (String, bool) {
    (format!("{ours:.1} / {peer:.1} ns = {:.1}x", ours / peer), ours <= most * peer)
}

pub fn costs(bench: &Bench, tally: &mut Tally) {
    let mut table = Table::new(bench, tally, "The library, embedded", &["goal", "native", "auto"]);
    for measure in &MEASURES {
        table.row(measure.name, || {
            let embedder = build_release("embedder")?.join("embedder");
            let [native, auto] = ["native", "auto"].map(|kind| cell(&embedder, measure, kind));
            Ok((vec![measure.goal.into(), native?, auto?], ()))
        });
    }
    table.row("ulimit", || {
        let [native, auto] = ["native", "auto"].map(|kind| within_a_gigabyte(bench, kind));
        Ok((vec!["SQLite in 1 GB".into(), native?, auto?], ()))
    });
}

fn cell(embedder: &Path, measure: &Measure, kind: &str) -> Result<String> {
    let output = process::output(Command::new(embedder).args([measure.name, kind]))?;
    let (first, second) = output.trim().split_once(' ').context("expected two figures")?;
    let (cell, is_met) = (measure.judge)([first.parse()?, second.parse()?]);
    ensure!(is_met, "{cell} under `{kind}` misses the goal, {}", measure.goal);
    Ok(cell)
}

fn within_a_gigabyte(bench: &Bench, kind: &str) -> Result<String> {
    let subject = bench.subject("sqlite")?;
    let irtool = bench.irtool.command(&subject.raw, "O2");
    let run = subject.program.in_engine(irtool, kind, Workload::Full);
    let mut limited = Command::new("sh");
    limited.args(["-c", "ulimit -v 976562 && exec \"$@\"", "sh"]);
    limited.arg(run.get_program()).args(run.get_args());
    ensure!(process::output(&mut limited)? == subject.expected, "wrong output");
    Ok("runs".into())
}
