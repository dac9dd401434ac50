//! How time and memory grow with the input, for programs of awkward shapes.

#[path = "../../../ir-tests/passes/shapes.rs"]
mod shapes;

use std::fs;
use std::iter::once;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use conformance::{process, say};

use crate::Bench;
use crate::race::{Entrant, Timing, race_by};
use crate::table::{Table, Tally};
use shapes::{LINEAR, QUADRATIC, Shape};

const RUNS: u32 = 5;
/// What ten times the input may cost, in time and in memory.
const MAX_GROWTH: f64 = 20.0;
/// What a shape that is quadratic by nature may take.
const MAX_SECONDS: f64 = 5.0;

const PASSES: &str = "none mem2reg sroa copy-prop fold cse dce sccp simplifycfg inline globaldce \
    loop-rotate unroll partial-unroll licm load-elim dse pre out-of-ssa superinst O2";
/// `-O2` with `-report`, which compares the text of a function after each pass.
const REPORT: &str = "report";
/// Each is `PIPELINE/ENGINE`.
const RUNNING: &str = "none/interp none/vm none/trace none/native none/auto O2/native";

/// One shape in one size.
struct Input {
    path: PathBuf,
    /// What `interp` prints for it.
    result: String,
}

pub fn growth(bench: &Bench, tally: &mut Tally) {
    let columns = ["10x", "1x", "time ratio", "peak MB", "memory ratio"];
    let mut table = Table::new(bench, tally, "Ten times the input, against the input", &columns);
    let mut worst = Vec::new();
    for shape in LINEAR {
        let (mut large, mut small) = (None, None);
        let measure = |stage: &str| {
            table.row(&format!("{}/{stage}", shape.name), || {
                let large = entrant(bench, input(bench, shape, shape.size, &mut large)?, stage);
                let small = input(bench, shape, shape.size / 10, &mut small)?;
                compare(bench, large, stages_like(stage).map(|it| entrant(bench, small, it)))
            })
        };
        let most = stages().filter_map(measure).reduce(|a, b| [a[0].max(b[0]), a[1].max(b[1])]);
        worst.extend(most.map(|most| (shape.name, most)));
    }
    for (name, [time, memory]) in worst {
        say(format!("\n{name}: at most {time:.1}x the time and {memory:.1}x the memory."));
    }

    let columns = ["time", "peak MB"];
    let mut table = Table::new(bench, tally, "Shapes that are quadratic by nature", &columns);
    for shape in QUADRATIC {
        let mut made = None;
        for stage in stages() {
            table.row(&format!("{}/{stage}", shape.name), || {
                let entrant = entrant(bench, input(bench, shape, shape.size, &mut made)?, stage);
                let timing = &race(bench, [entrant])?[0];
                ensure!(timing.best() <= MAX_SECONDS, "it takes {}", timing.text());
                Ok((vec![timing.text(), (timing.peak_bytes / 1_000_000).to_string()], ()))
            });
        }
    }
}

fn stages() -> impl Iterator<Item = &'static str> {
    PASSES.split(' ').chain([REPORT]).chain(RUNNING.split(' '))
}

/// What `stage` may come to on a larger input: `auto` skips the VM past a certain size.
fn stages_like(stage: &str) -> impl Iterator<Item = &str> {
    once(stage).chain((stage == "none/auto").then_some("none/native"))
}

/// In processor time, since the larger input would otherwise gain more from a second core.
fn race(bench: &Bench, entrants: impl IntoIterator<Item = Entrant>) -> Result<Vec<Timing>> {
    race_by(|finished| finished.processor_time, RUNS, entrants, &bench.options)
}

/// The cells of a row, and by how much time and memory have grown from the slowest of `small`.
fn compare(
    bench: &Bench,
    large: Entrant,
    small: impl Iterator<Item = Entrant>,
) -> Result<(Vec<String>, [f64; 2])> {
    let mut timings = race(bench, once(large).chain(small))?;
    timings[1..].sort_by(|a, b| b.best().total_cmp(&a.best()));
    let (large, small) = (&timings[0], &timings[1]);
    let time = large.best() / small.best();
    let memory = large.peak_bytes as f64 / small.peak_bytes as f64;
    let peaks = format!("{} / {}", large.peak_bytes / 1_000_000, small.peak_bytes / 1_000_000);
    let cells =
        vec![large.text(), small.text(), format!("{time:.1}x"), peaks, format!("{memory:.1}x")];
    ensure!(time.max(memory) <= MAX_GROWTH, "it grows too fast: {}", cells.join(", "));
    Ok((cells, [time, memory]))
}

/// Writes the file when a row first needs it.
fn input<'a>(
    bench: &Bench,
    shape: &Shape,
    size: usize,
    made: &'a mut Option<Input>,
) -> Result<&'a Input> {
    if let Some(input) = made {
        return Ok(input);
    }
    let path = bench.scratch.path().join(format!("{}-{size}.ir", shape.name));
    fs::write(&path, shape.text(size))?;
    let result = process::output(&mut running(bench.irtool.command(&path, "none"), "interp"))?;
    Ok(made.insert(Input { path, result }))
}

fn entrant(bench: &Bench, input: &Input, stage: &str) -> Entrant {
    if let Some((pipeline, engine)) = stage.split_once('/') {
        let command = bench.irtool.command(&input.path, pipeline);
        return Entrant::new(running(command, engine), &input.result);
    }
    if stage == REPORT {
        let mut command = bench.irtool.command(&input.path, "O2");
        command.args(["-report=/dev/null", "-disable-output"]);
        return Entrant::new(command, "");
    }
    // Most passes find little to do until the slots are registers.
    let is_alone = ["none", "O2", "mem2reg", "sroa", "load-elim", "dse"].contains(&stage);
    let pipeline = if is_alone { stage.into() } else { format!("mem2reg,{stage}") };
    let mut command = bench.irtool.command(&input.path, &pipeline);
    // Printing would only hide how the pass grows.
    command.args(if stage == "none" { &["-o", "/dev/null"][..] } else { &["-disable-output"] });
    Entrant::new(command, "")
}

fn running(mut command: Command, engine: &str) -> Command {
    command.args(["-entry=f", &format!("-engine={engine}"), "-trace-threshold=2", "--", "7"]);
    command
}
