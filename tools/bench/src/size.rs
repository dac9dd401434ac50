//! How time and memory grow with the input, for programs of awkward shapes.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use conformance::process;

use crate::Bench;
use crate::race::{Entrant, race};
use crate::table::{Table, Tally, summarize};

/// Its name, its largest size, and its text for a size. Each defines `@f(%x: i64) -> i64`.
type Shape = (&'static str, usize, fn(usize) -> String);

const LINEAR: [Shape; 5] = [
    ("functions", 20_000, functions),
    ("blocks", 50_000, blocks),
    ("switch", 50_000, switch),
    ("slots", 10_000, |count| slots(count, 3)),
    ("chain", 100_000, chain),
];

const QUADRATIC: [Shape; 2] = [("nest", 1_000, nest), ("live", 1_000, |count| slots(count, 1_500))];

const PASSES: &str = "none mem2reg sroa copy-prop fold cse dce sccp simplifycfg inline globaldce \
    loop-rotate licm load-elim dse pre out-of-ssa superinst O2";
const ENGINES: [&str; 5] = ["interp", "vm", "trace", "native", "auto"];

pub fn growth(bench: &Bench, tally: &mut Tally) {
    let title = "Ten times the input, against the input";
    let mut table = Table::of_ratios(bench, tally, title, ["10x", "1x"]);
    let mut ratios = Vec::new();
    for shape @ (name, size, _) in LINEAR {
        for stage in stages() {
            ratios.extend(table.versus(&format!("{name}/{stage}"), || {
                Ok([
                    entrant(bench, shape, size, &stage)?,
                    entrant(bench, shape, size / 10, &stage)?,
                ])
            }));
        }
    }
    summarize("Growth", &ratios, Some("none above 20x"));

    let mut table = Table::new(bench, tally, "Shapes that are quadratic by nature", &["time"]);
    for shape @ (name, size, _) in QUADRATIC {
        for stage in ["O2", "O2/vm", "O2/native"] {
            table.row(&format!("{name}/{stage}"), || {
                let timings = race([entrant(bench, shape, size, stage)?], &bench.options)?;
                Ok((vec![timings[0].text()], ()))
            });
        }
    }
}

/// Each is `PIPELINE` or `PIPELINE/ENGINE`.
fn stages() -> impl Iterator<Item = String> {
    let runs = ENGINES.iter().flat_map(|engine| [format!("none/{engine}"), format!("O2/{engine}")]);
    PASSES.split(' ').map(String::from).chain(runs)
}

fn entrant(bench: &Bench, shape: Shape, size: usize, stage: &str) -> Result<Entrant> {
    let input = input(bench, shape, size)?;
    let run = |pipeline, engine| {
        let mut command = bench.irtool.command(&input, pipeline);
        command.args(["-entry=f", &format!("-engine={engine}"), "--", "7"]);
        command
    };
    if let Some((pipeline, engine)) = stage.split_once('/') {
        return Ok(Entrant::new(
            run(pipeline, engine),
            &process::output(&mut run("none", "interp"))?,
        ));
    }
    // Most passes find little to do until the slots are registers.
    let is_alone = ["none", "O2", "mem2reg", "sroa", "load-elim", "dse"].contains(&stage);
    let pipeline = if is_alone { stage.into() } else { format!("mem2reg,{stage}") };
    let mut command = bench.irtool.command(&input, &pipeline);
    command.args(["-o", "/dev/null"]);
    Ok(Entrant::new(command, ""))
}

fn input(bench: &Bench, (name, _, text): Shape, size: usize) -> Result<PathBuf> {
    let path = bench.scratch.path().join(format!("{name}-{size}.ir"));
    if !path.exists() {
        fs::write(&path, text(size))?;
    }
    Ok(path)
}

/// `text` for each number below `count`, with that number for `#` and the next for `$`.
fn each(count: usize, text: &str) -> String {
    let fill = |n: usize| text.replace('#', &n.to_string()).replace('$', &(n + 1).to_string());
    (0..count).map(|n| fill(n) + "\n").collect()
}

fn function(body: &str) -> String {
    format!("func @f(%x: i64) -> i64 nonssa {{\nentry:\n{body}\n}}\n")
}

fn functions(count: usize) -> String {
    let link = "func @g#(%x: i64) -> i64 {\n%y = mul i64 %x, 3\n%z = call i64 @g$(i64 %y)
        %sum = add i64 %z, #\nret i64 %sum\n}";
    let last = format!("func @g{count}(%x: i64) -> i64 {{\nret i64 %x\n}}\n");
    each(count, link) + &last + &function("%x = call i64 @g0(i64 %x)\nret i64 %x")
}

/// Twice as many blocks as `count`.
fn blocks(count: usize) -> String {
    let step = "b#: %v = load i64 %p\n%c = icmp slt i64 %v, #\nbr %c, t#, b$
        t#: %v = add i64 %v, 3\n%v = udiv i64 %v, %x\nstore i64 %v, %p\njump b$";
    let (start, steps) = ("%p = alloca i64\nstore i64 %x, %p\njump b0", each(count, step));
    function(&format!("{start}\n{steps}b{count}: %v = load i64 %p\nret i64 %v"))
}

fn switch(count: usize) -> String {
    let (cases, arms) =
        (each(count, ", [#, c#]"), each(count, "c#: %x = mul i64 %x, $\njump done"));
    function(&format!("switch i64 %x, done{}\n{arms}done: ret i64 %x", cases.replace('\n', "")))
}

/// Slots that are all live across `branches` branches, each of two blocks.
fn slots(count: usize, branches: usize) -> String {
    let fill = each(count, "%p# = alloca i64\n%v = mul i64 %x, $\nstore i64 %v, %p#");
    let branch = "b#: %c = icmp slt i64 %x, #\nbr %c, t#, b$\nt#: %x = udiv i64 #, %x
        %x = add i64 %x, 1\njump b$";
    let (way, sum) =
        (each(branches, branch), each(count, "%v = load i64 %p#\n%x = xor i64 %x, %v"));
    function(&format!("{fill}jump b0\n{way}b{branches}:\n{sum}ret i64 %x"))
}

fn chain(count: usize) -> String {
    function(&(each(count, "%y = mul i64 %x, %x\n%x = add i64 %y, #") + "ret i64 %x"))
}

/// Loops within loops, which each run once.
fn nest(depth: usize) -> String {
    let enter =
        each(depth, "in#: %i# = copy i64 6\njump top#\ntop#: %s = add i64 %s, %i#\njump in$");
    let leave =
        each(depth, "out$: %i# = add i64 %i#, 1\n%c = icmp slt i64 %i#, %x\nbr %c, top#, out#");
    function(&format!("jump in0\n{enter}in{depth}: jump out{depth}\n{leave}out0: ret i64 %s"))
}
