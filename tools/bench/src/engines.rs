//! The engines, each as a whole process: against clang's binary, LuaJIT and one another.

use std::process::Command;

use anyhow::Result;
use conformance::catalog::{self, APPLICATIONS, KERNELS};
use conformance::program::{Program, Workload};
use conformance::toolchain::repository;

use crate::programs::{REAL, Ratios, groups};
use crate::race::{Entrant, Timing, race, race_by};
use crate::table::{Table, Tally, ratio_text, summarize};
use crate::{Bench, Subject};

const MODEL_BOUND: u64 = 4999;
/// How long clang's binary is to run in the table of the JIT.
const JIT_SECONDS: f64 = 0.5;

pub fn jit(bench: &Bench, tally: &mut Tally) {
    for (group, label) in groups(bench) {
        let title = format!("{}: {label}", whole_process("-O2 -jit"));
        let mut table = Table::of_ratios(bench, tally, &title, ["-O2 -jit", "clang"]);
        let row = |name: &str| table.versus(name, || jit_and_clang(bench, name));
        Ratios::measure(group, &REAL, row).summarize_all(Some("at most 1.3x, and none above 1.7x"));
    }
}

fn jit_and_clang(bench: &Bench, name: &str) -> Result<[Entrant; 2]> {
    let program = scaled_to_time(bench, catalog::program(&bench.toolchain, name)?)?;
    let subject = bench.subject_of(program)?;
    Ok([subject.in_engine("O2", "auto"), subject.reference()?])
}

/// Compiling takes the same time whatever the workload, so a ratio only means something for a stated one.
fn scaled_to_time(bench: &Bench, mut program: Program) -> Result<Program> {
    // This step leaves a third of the error, whether the time goes with the size or with its square.
    const DAMPING: f64 = 2.0 / 3.0;
    let binary = program.reference(&bench.toolchain)?;
    for _ in 0..4 {
        let entrant =
            Entrant::agreeing(program.with_workload(Command::new(&binary), Workload::Full));
        let timings = race_by(|finished| finished.time, 2, [entrant], &bench.options)?;
        program = program.scaled((JIT_SECONDS / timings[0].best()).powf(DAMPING));
    }
    Ok(program)
}

pub fn vm(bench: &Bench, tally: &mut Tally) {
    let goal = Some("at most 15x");
    against_clang(bench, tally, "-O2 -engine=vm", goal, |subject| subject.in_engine("O2", "vm"));
}

pub fn lli(bench: &Bench, tally: &mut Tally) {
    against_clang(bench, tally, "lli", None, |subject| {
        let mut lli = bench.toolchain.llvm("lli");
        lli.arg(&subject.raw);
        subject.run_by(lli)
    });
}

fn against_clang(
    bench: &Bench,
    tally: &mut Tally,
    label: &str,
    goal: Option<&str>,
    entrant: impl Fn(&Subject) -> Entrant,
) {
    let mut table = Table::of_ratios(bench, tally, &whole_process(label), [label, "clang"]);
    let row = |name| {
        table.versus(name, || {
            let subject = bench.subject(name)?;
            Ok([entrant(&subject), subject.reference()?])
        })
    };
    let ratios: Vec<_> = APPLICATIONS.into_iter().filter_map(row).collect();
    summarize(label, &ratios, goal);
}

fn whole_process(label: &str) -> String {
    format!("The whole process of {label}, against the run of the clang -O2 binary")
}

pub fn each_engine(bench: &Bench, tally: &mut Tally) {
    let columns = ["clang", "vm", "trace", "native", "auto", "auto / best", "vm / trace"];
    let mut table = Table::new(bench, tally, "Each engine at -O2", &columns);
    let (mut auto_over_best, mut loop_speedups, mut speedups) =
        (Vec::new(), Vec::new(), Vec::new());
    let kernels = KERNELS.iter().map(|kernel| (kernel.name, kernel.is_loop));
    for (name, is_loop) in kernels.chain([("zlib", false)]) {
        let figures = table.row(name, || {
            let subject = bench.subject(name)?;
            let engines = columns[1..5].iter().map(|engine| subject.in_engine("O2", engine));
            let timings = race([subject.reference()?].into_iter().chain(engines), &bench.options)?;
            let [vm, trace, native, auto] = [1, 2, 3, 4].map(|index| timings[index].best());
            let ratios = [auto / vm.min(trace).min(native), vm / trace];
            Ok((timings.iter().map(Timing::text).chain(ratios.map(ratio_text)).collect(), ratios))
        });
        if let Some([auto, speedup]) = figures {
            auto_over_best.push(auto);
            speedups.push(speedup);
            loop_speedups.extend(is_loop.then_some(speedup));
        }
    }
    summarize("auto / best", &auto_over_best, Some("none above 1.1x"));
    summarize("vm / trace on loops", &loop_speedups, Some("at least 4x"));
    summarize("vm / trace on all", &speedups, Some("none below 0.91x"));
}

pub fn model(bench: &Bench, tally: &mut Tally) {
    let columns = ["unfused", "fused", "LuaJIT", "fused / LuaJIT"];
    let title = "The sum of i * j in two nested loops, against LuaJIT with its compiler off and on";
    let mut table = Table::new(bench, tally, title, &columns);
    let mut row = |engine, luajit_mode| {
        table.row(&format!("model/{engine}"), || model_row(bench, engine, luajit_mode))
    };
    let (vm, trace) = (row("vm", "-joff"), row("trace", "-jon"));
    summarize("vm", vm.as_slice(), Some("at most 0.6x"));
    summarize("trace", trace.as_slice(), Some("at most 0.5x"));
}

fn model_row(bench: &Bench, engine: &str, luajit_mode: &str) -> Result<(Vec<String>, f64)> {
    let folder = repository().join("tools/bench/model");
    let [unfused, fused] = [Some("-no-superinst"), None].map(|flag| {
        let mut irtool = bench.irtool.command(&folder.join("products.ir"), "O2");
        irtool.args(flag).args(["-run", "-entry=products", &format!("-engine={engine}"), "--"]);
        irtool
    });
    let mut luajit = Command::new("luajit");
    luajit.arg(luajit_mode).arg(folder.join("products.lua"));
    let expected = format!("{}\n", (MODEL_BOUND * (MODEL_BOUND + 1) / 2).pow(2));
    let entrants = [unfused, fused, luajit].map(|mut command| {
        command.arg(MODEL_BOUND.to_string());
        Entrant::new(command, &expected)
    });
    let timings = race(entrants, &bench.options)?;
    let ratio = timings[1].best() / timings[2].best();
    Ok((timings.iter().map(Timing::text).chain([ratio_text(ratio)]).collect(), ratio))
}
