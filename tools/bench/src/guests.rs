//! Interpreters with hints: what meta-tracing gains, and what the hints cost outside traces.

use std::process::Command;

use anyhow::Result;
use conformance::catalog::{GUESTS, Guest, Interpreter, LUA_TOUR};
use conformance::program::Workload;

use crate::race::{Entrant, race};
use crate::table::{Table, Tally, ratio_text, summarize};
use crate::{Bench, Subject};

/// The engine of `-jit`, with a threshold that no loop reaches.
const NEVER_TRACING: &str = "auto@4000000000";

pub fn with_hints(bench: &Bench, tally: &mut Tally) {
    let (lua, small): (Vec<_>, Vec<_>) = GUESTS
        .iter()
        .filter(|guest| guest.name != LUA_TOUR)
        .partition(|guest| guest.interpreter == Interpreter::Lua);
    against_clang(bench, tally, &small);
    against_lua(bench, tally, &lua);
    cost_of_hints(bench, tally, [("The two small interpreters", &small), ("Lua", &lua)]);
}

fn against_clang(bench: &Bench, tally: &mut Tally, guests: &[&Guest]) {
    let title = "The whole process of -O2 -jit on an interpreter with hints, against clang -O2";
    let mut table = Table::of_ratios(bench, tally, title, ["-O2 -jit", "clang"]);
    let row = |guest: &&Guest| {
        table.versus(&guest.full_name(), || {
            let subject = subject(bench, guest)?;
            Ok([subject.in_engine("O2", "auto"), subject.reference()?])
        })
    };
    let ratios: Vec<_> = guests.iter().filter_map(row).collect();
    summarize("-O2 -jit / clang", &ratios, Some("at most 1/4, and none above 1.1x"));
}

fn against_lua(bench: &Bench, tally: &mut Tally, guests: &[&Guest]) {
    let title =
        "The whole process of -O2 -jit on Lua with hints, against clang -O2's Lua and LuaJIT";
    let columns = ["-O2 -jit", "clang", "speedup", "LuaJIT", "its speedup", "runs"];
    let mut table = Table::new(bench, tally, title, &columns);
    let row = |guest: &&Guest| table.row(&guest.full_name(), || lua_row(bench, guest));
    let (ours, luajit): (Vec<_>, Vec<_>) = guests.iter().filter_map(row).unzip();
    summarize("The speedup of -O2 -jit", &ours, Some("at least 1.5x, and none below 0.85x"));
    summarize("The speedup of LuaJIT", &luajit, None);
}

fn lua_row(bench: &Bench, guest: &Guest) -> Result<(Vec<String>, (f64, f64))> {
    let subject = subject(bench, guest)?;
    let mut luajit = Command::new("luajit");
    // It takes the script before the size.
    luajit.args(subject.program.arguments(Workload::Full).iter().rev());
    luajit.current_dir(&subject.program.folder);
    let luajit = Entrant::new(luajit, &subject.expected);
    let timings =
        race([subject.in_engine("O2", "auto"), subject.reference()?, luajit], &bench.options)?;
    let [ours, clang, luajit] = [0, 1, 2].map(|index| &timings[index]);
    let speedups = [ours, luajit].map(|timing| clang.best() / timing.best());
    let [our_speedup, its_speedup] = speedups.map(ratio_text);
    let runs = ours.runs().to_string();
    let cells = vec![ours.text(), clang.text(), our_speedup, luajit.text(), its_speedup, runs];
    Ok((cells, speedups.into()))
}

fn cost_of_hints(bench: &Bench, tally: &mut Tally, groups: [(&str, &[&Guest]); 2]) {
    let title = "-O2 -jit with hints but no trace, against -O2 -jit without hints";
    let mut table = Table::of_ratios(bench, tally, title, ["hints", "no hints"]);
    let mut row = |guest: &&Guest| {
        table.versus(&guest.full_name(), || {
            let hinted = subject(bench, guest)?;
            let plain = bench.subject_of(hinted.program.without_hints())?;
            Ok([hinted.in_engine("O2", NEVER_TRACING), plain.in_engine("O2", "auto")])
        })
    };
    let ratios: [Vec<_>; 2] = groups.map(|group| group.1.iter().filter_map(&mut row).collect());
    for ((label, _), ratios) in groups.into_iter().zip(ratios) {
        summarize(label, &ratios, Some("at most 1.10x"));
    }
}

fn subject<'a>(bench: &'a Bench, guest: &Guest) -> Result<Subject<'a>> {
    bench.subject_of(guest.program(&bench.toolchain)?)
}
