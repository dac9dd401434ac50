//! What crossing the plugin boundary costs: the same pass, built in and from a plugin.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use conformance::catalog;
use conformance::process;
use conformance::program::Flavour;
use conformance::toolchain::repository;

use crate::Bench;
use crate::programs::{REAL, Ratios, groups};
use crate::race::Entrant;
use crate::table::{Table, Tally};

pub fn against_built_in(bench: &Bench, tally: &mut Tally) {
    let title = "-passes=mem2reg,cse from text to text, with cse from a plugin and built in";
    for (language, converted) in [(".ir", true), (".ll", false)] {
        for (group, label) in groups(bench) {
            let title = format!("{title}, from {language}: {label}");
            let mut table = Table::of_ratios(bench, tally, &title, ["plugin", "built in"]);
            let row = |name: &str| table.versus(name, || entrants(bench, name, converted));
            Ratios::measure(group, &REAL, row).summarize_all(Some("at most 1.2x"));
        }
    }
}

/// Both must print what the built-in pass does. They read LLVM IR, unless it is first to be `converted` to ours.
fn entrants(bench: &Bench, name: &str, converted: bool) -> Result<[Entrant; 2]> {
    let program = catalog::program(&bench.toolchain, name)?;
    let mut input = program.llvm_ir(&bench.toolchain, Flavour::Raw)?;
    if converted {
        input = bench.scratch.path().join("input.ir");
        program.convert(&bench.toolchain, &bench.irtool, Flavour::Raw, &input)?;
    }
    let mut built_in = bench.irtool.command(&input, "mem2reg,cse");
    let mut from_plugin = bench.irtool.command(&input, "mem2reg,builtin-passes::cse");
    from_plugin.arg("-load-pass-plugin").arg(build_plugin("builtin-passes")?);
    let expected = process::output(&mut built_in)?;
    Ok([from_plugin, built_in].map(|command| Entrant::new(command, &expected)))
}

/// The library of a crate in `tools/plugins`.
pub fn build_plugin(name: &str) -> Result<PathBuf> {
    Ok(build_release(name)?.join(format!("{DLL_PREFIX}{}{DLL_SUFFIX}", name.replace('-', "_"))))
}

/// Builds a crate of this workspace, and gives the folder that it is in.
pub fn build_release(name: &str) -> Result<PathBuf> {
    let target = repository().join("target");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--package", name, "--target-dir"]).arg(&target);
    let status = cargo.arg("--quiet").current_dir(repository()).status()?;
    ensure!(status.success(), "cannot build `{name}`");
    Ok(target.join("release"))
}
