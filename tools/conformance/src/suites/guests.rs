//! The cases of the suite `guests`: interpreters with hints for meta-tracing.

use std::ops::Range;

use anyhow::Result;
use conformance::catalog::{self, GUESTS, Guest, Interpreter, LUA_TOUR, SAMPLE_GUESTS};
use conformance::program::Flavour;
use conformance::toolchain::Toolchain;

use super::{Case, Matrix};
use crate::Options;

/// The guests of one process, each of which takes over the memory of the one before.
const SEEDS_IN_A_RUN: usize = 10;

/// A low threshold traces paths that are seldom taken, and so leaves traces through every kind of exit.
const TRACING: [&str; 6] = ["auto", "auto@1", "auto@2", "trace", "trace@1", "trace@2"];
/// Where the hints must do nothing.
const NOT_TRACING: [&str; 5] = ["interp", "vm", "native", "lli", "obj"];

pub fn cases(toolchain: &Toolchain, options: &Options) -> Result<Vec<(String, Case)>> {
    let flavours = if options.quick { &[Flavour::Raw][..] } else { &[Flavour::Raw, Flavour::O2] };
    let matrix = |pipelines: &[&str], quick_engines: &[&str], engines: &[&str]| {
        let engines = if options.quick { quick_engines } else { engines };
        Matrix::new(toolchain, options, flavours, pipelines, engines)
    };
    let is_lua = |guest: &Guest| guest.interpreter == Interpreter::Lua;

    let engines = [&NOT_TRACING[..], &TRACING].concat();
    let small = matrix(&["O2"], &["auto", "auto@2", "obj"], &engines);
    let mut cases = guest_cases(&small, |guest| !is_lua(guest))?;

    let samples = matrix(&["O2"], &["auto", "auto@2"], &["auto", "auto@1", "auto@2", "obj"]);
    let names = Vec::from_iter(SAMPLE_GUESTS.into_iter().filter(|name| samples.wants(name)));
    let programs = samples.judged(&names, |name| catalog::sample_guest(toolchain, name))?;
    cases.extend(samples.cases(programs));

    // A debug build takes ten seconds to interpret one of these.
    let engines = [&["interp"][..], &TRACING].concat();
    let random = matrix(&["none", "O2"], &["auto", "auto@1"], &engines);
    cases.extend(random_cases(&random)?);

    // A debug build takes seconds to optimize Lua, for each case.
    let lua = matrix(&["O2"], &["auto"], &["auto", "auto@1", "auto@2", "trace", "obj"]);
    let fits = |guest: &Guest| !options.quick || guest.name == LUA_TOUR;
    cases.extend(guest_cases(&lua, |guest| is_lua(guest) && fits(guest))?);
    Ok(cases)
}

fn guest_cases(matrix: &Matrix, fits: impl Fn(&Guest) -> bool) -> Result<Vec<(String, Case)>> {
    let guests: Vec<_> =
        GUESTS.iter().filter(|guest| fits(guest) && matrix.wants(&guest.full_name())).collect();
    Ok(matrix.cases(matrix.judged(&guests, |guest| guest.program(matrix.toolchain))?).collect())
}

fn random_cases(matrix: &Matrix) -> Result<Vec<(String, Case)>> {
    let chosen = matrix.options.seeds_or(300, 4);
    let seeds: Vec<_> = chosen.candidates().take(chosen.limit()).collect();
    let runs = seeds.chunks(SEEDS_IN_A_RUN).map(|run| run[0]..run[0] + run.len() as u32);
    let runs: Vec<Range<u32>> =
        runs.filter(|seeds| matrix.wants(&catalog::random_guests_name(seeds))).collect();
    let programs = matrix.judged(&runs, |seeds| catalog::random_guests(matrix.toolchain, seeds))?;
    Ok(matrix.cases(programs).collect())
}
