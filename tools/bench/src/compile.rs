//! irtool as an optimizer and an ahead-of-time compiler, against `opt`, `llc` and clang.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use conformance::catalog::{self, APPLICATIONS};
use conformance::process;
use conformance::program::Flavour;
use conformance::toolchain::repository;

use crate::Bench;
use crate::programs::{Kind, REAL, Ratios, groups};
use crate::race::Entrant;
use crate::table::{Table, Tally, summarize};

pub fn text(bench: &Bench, tally: &mut Tally) {
    let title = "-passes=mem2reg,cse from text to text, against opt -S -passes=mem2reg,early-cse";
    let mut table = Table::of_ratios(bench, tally, title, ["irtool", "opt"]);
    let mut large = Vec::new();
    for name in APPLICATIONS {
        let from_llvm = table.versus(&format!("{name}.ll"), || {
            let raw = bench.subject(name)?.raw;
            Ok(optimizers(bench, &raw, &raw))
        });
        let from_ours = table.versus(&format!("{name}.ir"), || {
            let (subject, converted) =
                (bench.subject(name)?, bench.scratch.path().join("input.ir"));
            subject.program.convert(&bench.toolchain, &bench.irtool, Flavour::Raw, &converted)?;
            Ok(optimizers(bench, &converted, &subject.raw))
        });
        large.extend([from_llvm, from_ours].into_iter().flatten().filter(|_| name == "sqlite"));
    }
    let small = table.versus("small.ll", || {
        let raw = bench.scratch.path().join("small.ll");
        let mut clang = bench.toolchain.llvm("clang");
        clang.args(Flavour::Raw.flags()).args(["-S", "-emit-llvm", "-o"]).arg(&raw);
        process::succeed(clang.arg(repository().join("tools/bench/model/small.c")))?;
        Ok(optimizers(bench, &raw, &raw))
    });
    summarize("SQLite", &large, Some("at most 1/8, in no more memory"));
    summarize("The small file", small.as_slice(), None);
    for (group, label) in groups(bench) {
        let title = format!("{title}, from LLVM IR: {label}");
        let mut table = Table::of_ratios(bench, tally, &title, ["irtool", "opt"]);
        let row = |name: &str| {
            table.versus(name, || {
                let raw = catalog::program(&bench.toolchain, name)?
                    .llvm_ir(&bench.toolchain, Flavour::Raw)?;
                Ok(optimizers(bench, &raw, &raw))
            })
        };
        Ratios::measure(group, &REAL, row).summarize_all(Some("at most 1/8"));
    }
}

fn optimizers(bench: &Bench, our_input: &Path, their_input: &Path) -> [Entrant; 2] {
    let output = |name| bench.scratch.path().join(name);
    let mut ours = bench.irtool.command(our_input, "mem2reg,cse");
    ours.arg("-o").arg(output("optimized.ir"));
    let mut opt = bench.toolchain.llvm("opt");
    opt.args(["-S", "-passes=mem2reg,early-cse", "-o"])
        .arg(output("optimized.ll"))
        .arg(their_input);
    [ours, opt].map(|command| Entrant::new(command, ""))
}

pub fn compile_time(bench: &Bench, tally: &mut Tally) {
    against_compiler(bench, tally, "O2", ["clang", "-O2", "-c"], "at most 1/45");
}

pub fn unoptimized_compile_time(bench: &Bench, tally: &mut Tally) {
    against_compiler(bench, tally, "O0", ["llc", "-O0", "-filetype=obj"], "at most 1/6");
}

/// `peer` is one of LLVM's tools, with the options by which it makes an object.
fn against_compiler(bench: &Bench, tally: &mut Tally, level: &str, peer: [&str; 3], goal: &str) {
    let measure = format!("The time of -{level} -emit=obj, against {}", peer.join(" "));
    for (group, label) in groups(bench) {
        let title = format!("{measure} on the same IR: {label}");
        let mut table = Table::of_ratios(bench, tally, &title, ["irtool", peer[0]]);
        let row = |name: &str| table.versus(name, || compilers(bench, name, level, peer));
        Ratios::measure(group, &REAL, row).summarize_all(Some(goal));
    }
}

fn compilers(bench: &Bench, name: &str, level: &str, peer: [&str; 3]) -> Result<[Entrant; 2]> {
    let raw = catalog::program(&bench.toolchain, name)?.llvm_ir(&bench.toolchain, Flavour::Raw)?;
    let object = bench.scratch.path().join("compiled.o");
    let mut theirs = bench.toolchain.llvm(peer[0]);
    theirs.args(&peer[1..]).arg("-o").arg(&object).arg(&raw);
    Ok([emit_object(bench, &raw, level, &object), theirs].map(|command| Entrant::new(command, "")))
}

pub fn object_run_time(bench: &Bench, tally: &mut Tally) {
    let kinds = [Kind::C, Kind::CxxAndRust, Kind::Kernels, Kind::ArrayLoops, Kind::Choices];
    for (group, label) in groups(bench) {
        let title = format!(
            "The run time of the -O2 -emit=obj object, against the clang -O2 binary: {label}"
        );
        let mut table = Table::of_ratios(bench, tally, &title, ["irtool", "clang"]);
        let row = |name: &str| table.versus(name, || binaries(bench, name));
        Ratios::measure(group, &kinds, row).summarize_each(|kind| Some(object_goal(kind)));
    }
}

fn object_goal(kind: Kind) -> &'static str {
    match kind {
        Kind::C => "at most 1.05x, and none above 1.2x",
        Kind::CxxAndRust => "at most 1.2x",
        Kind::Kernels => "at most 1.2x, and none above 1.6x",
        Kind::ArrayLoops => "at most 1.0x, and none above 1.5x",
        Kind::Choices => "at most 1.1x",
    }
}

fn binaries(bench: &Bench, name: &str) -> Result<[Entrant; 2]> {
    let subject = bench.subject(name)?;
    let [object, binary] = ["linked.o", "linked"].map(|name| bench.scratch.path().join(name));
    process::succeed(&mut emit_object(bench, &subject.raw, "O2", &object))?;
    process::succeed(&mut subject.program.link(&bench.toolchain, &object, &binary)?)?;
    Ok([subject.run_by(Command::new(binary)), subject.reference()?])
}

pub fn emit_object(bench: &Bench, input: &Path, pipeline: &str, object: &Path) -> Command {
    let mut command = bench.irtool.command(input, pipeline);
    command.args(["-emit=obj", "-o"]).arg(object);
    command
}
