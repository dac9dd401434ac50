//! What crossing the plugin boundary costs: the same pass, built in and from a plugin.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use conformance::catalog::APPLICATIONS;
use conformance::process;
use conformance::program::Flavour;
use conformance::toolchain::repository;

use crate::Bench;
use crate::race::Entrant;
use crate::table::{Table, Tally, summarize};

pub fn against_built_in(bench: &Bench, tally: &mut Tally) {
    let title = "-passes=mem2reg,cse from text to text, with cse from a plugin and built in";
    let mut table = Table::of_ratios(bench, tally, title, ["plugin", "built in"]);
    let row = |name| table.versus(name, || entrants(bench, name));
    let ratios: Vec<_> = APPLICATIONS.into_iter().filter_map(row).collect();
    summarize("The plugin", &ratios, Some("at most 1.2x"));
}

/// Both must print what the built-in pass does.
fn entrants(bench: &Bench, name: &str) -> Result<[Entrant; 2]> {
    let input = bench.scratch.path().join("input.ir");
    bench.subject(name)?.program.convert(&bench.toolchain, &bench.irtool, Flavour::Raw, &input)?;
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
