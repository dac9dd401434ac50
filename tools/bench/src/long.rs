//! The JIT on workloads that are long enough for the speed of its code to outweigh compiling it.

use std::process::Command;

use anyhow::Result;
use conformance::catalog;
use conformance::program::{Flavour, Workload};

use crate::Bench;
use crate::programs::{REAL, Ratios, groups};
use crate::race::{Entrant, race_by};
use crate::table::{Table, Tally, ratio_text, summarize};

/// A round takes nearly twenty seconds.
const RUNS: u32 = 2;

pub fn against_clang(bench: &Bench, tally: &mut Tally) {
    let columns = ["-O2 -jit", "clang", "ratio", "-march=native", "ratio to that", "runs"];
    for (group, label) in groups(bench) {
        let title =
            format!("The whole process of -O2 -jit on a long workload, against clang -O2: {label}");
        let mut table = Table::new(bench, tally, &title, &columns);
        let mut to_native = Vec::new();
        let ratios = Ratios::measure(group, &REAL, |name| {
            let [ratio, native_ratio] = table.row(name, || measure(bench, name))?;
            to_native.push(native_ratio);
            Some(ratio)
        });
        ratios.summarize_all(Some("at most 1.0x"));
        summarize("All, against -march=native", &to_native, None);
    }
}

fn measure(bench: &Bench, name: &str) -> Result<(Vec<String>, [f64; 2])> {
    let Bench { toolchain, irtool, options, .. } = bench;
    let program = catalog::program(toolchain, name)?;
    let jit = irtool.command(&program.llvm_ir(toolchain, Flavour::Raw)?, "O2");
    let run = |binary| program.with_workload(Command::new(binary), Workload::Long);
    // The reference goes first, so that its output is the one to match.
    let commands = [
        run(program.reference(toolchain)?),
        program.in_engine(jit, "auto", Workload::Long),
        run(program.native_reference(toolchain)?),
    ];
    let timings =
        race_by(|finished| finished.time, RUNS, commands.map(Entrant::agreeing), options)?;
    let [clang, ours, native] = [0, 1, 2].map(|index| &timings[index]);
    let ratios = [clang, native].map(|peer| ours.best() / peer.best());
    let [ratio, to_native] = ratios.map(ratio_text);
    let runs = ours.runs().to_string();
    Ok((vec![ours.text(), clang.text(), ratio, native.text(), to_native, runs], ratios))
}
