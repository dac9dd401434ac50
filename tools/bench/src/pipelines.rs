//! Compares pipelines under the native engine: how fast their code runs, and how large it is.

use anyhow::{Context, Result};
use conformance::catalog::Group;
use conformance::{catalog, process, say};

use crate::compile::emit_object;
use crate::race::race;
use crate::table::{Table, Tally, ratio_text, summarize};
use crate::{Bench, Subject};

pub fn compare(bench: &Bench, tally: &mut Tally) {
    let pipelines = &bench.options.passes;
    let baseline = &pipelines[0];
    for pipeline in &pipelines[1..] {
        let title = format!("Under the native engine, A is {baseline} and B is {pipeline}");
        let columns = ["A", "B", "B / A", "A's code", "B's code", "B / A"];
        let mut table = Table::new(bench, tally, &title, &columns);
        let row = |name| table.row(name, || measure(&bench.subject(name)?, [baseline, pipeline]));
        // Comparing pipelines is tuning, so what is set aside has to be asked for.
        let group = bench.options.group.unwrap_or(Group::Tuned);
        let names = catalog::names().filter(|name| catalog::group(name) == group);
        let (times, sizes): (Vec<_>, Vec<_>) = names.filter_map(row).unzip();
        summarize("Time", &times, None);
        summarize("Code size", &sizes, None);
    }
    say("\nA difference within the spread (+n%) is noise.");
}

fn measure(subject: &Subject, pipelines: [&str; 2]) -> Result<(Vec<String>, (f64, f64))> {
    let sizes = [code_size(subject, pipelines[0])?, code_size(subject, pipelines[1])?];
    let entrants = pipelines.map(|pipeline| subject.in_engine(pipeline, "native"));
    let timings = race(entrants, &subject.bench.options)?;
    let (time, size) = (timings[1].best() / timings[0].best(), sizes[1] as f64 / sizes[0] as f64);
    let mut cells = vec![timings[0].text(), timings[1].text(), ratio_text(time)];
    cells.extend(sizes.map(|bytes| format!("{bytes} B")).into_iter().chain([ratio_text(size)]));
    Ok((cells, (time, size)))
}

/// The bytes of machine code in the object that `pipeline` gives.
fn code_size(Subject { bench, raw, .. }: &Subject, pipeline: &str) -> Result<u64> {
    let object = bench.scratch.path().join("sized.o");
    process::succeed(&mut emit_object(bench, raw, pipeline, &object))?;
    let sections = process::output(bench.toolchain.llvm("llvm-size").arg("-A").arg(object))?;
    let code = sections.lines().filter(|line| line.starts_with(".text"));
    let size = |line: &str| line.split_whitespace().nth(1)?.parse::<u64>().ok();
    code.map(size).sum::<Option<u64>>().context("cannot read the output of llvm-size")
}
