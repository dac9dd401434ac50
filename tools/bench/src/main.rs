//! Times irtool in turn with its peers, and prints the ratios.

mod bisect;
mod compile;
mod embed;
mod engines;
mod guests;
mod interrupts;
mod long;
mod pipelines;
mod plugin;
mod programs;
mod race;
mod size;
mod table;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use conformance::catalog::Group;
use conformance::program::{Flavour, Program, Workload};
use conformance::toolchain::{Irtool, IrtoolOptions, Toolchain};
use conformance::{catalog, say};
use regex::Regex;

use race::Entrant;

/// Time irtool in turn with clang, opt, llc, lli and LuaJIT
#[derive(Parser)]
#[command(name = "bench", after_help = EXAMPLES)]
struct Options {
    /// The tables to print [default: all]
    tables: Vec<Measure>,
    /// Time only the programs whose name matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// Time only this group of programs [default: both, apart]
    #[arg(long)]
    group: Option<Group>,
    /// Compare pipelines under the native engine instead: passes, O0, O1, O2 or none; give two or more
    #[arg(long, value_name = "PIPELINE", conflicts_with = "tables")]
    passes: Vec<String>,
    /// How often each command runs; the best time counts
    #[arg(long, value_name = "N", default_value = "10", value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Cut a row short once it has had two runs and taken this long
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    budget: u64,
    #[command(flatten)]
    irtool: IrtoolOptions,
}

const EXAMPLES: &str = "\
Examples:
  bench jit -filter=zlib
  bench object -group=tuned -filter=arrays/
  bench engines model -runs=3
  bench -load-pass-plugin=libmine.so -passes=O2 -passes='default<O2>,mine'";

#[derive(Clone, Copy, ValueEnum)]
enum Measure {
    /// mem2reg and cse from text to text, against opt
    Text,
    /// The time to compile an object, against clang
    Compile,
    /// The same without optimizing, against llc
    Unoptimized,
    /// The run time of the optimized object, against clang's binary
    Object,
    /// The whole process of -O2 -jit, against the run of clang's binary
    Jit,
    /// The same on workloads of several seconds, and against -march=native
    Long,
    /// The same as jit for lli, for scale
    Lli,
    /// The same for the VM
    Vm,
    /// Each engine on the kernels and zlib
    Engines,
    /// Two nested loops against LuaJIT, with and without fusion and tracing
    Model,
    /// Interpreters with hints for meta-tracing, against clang's builds and LuaJIT
    Guests,
    /// The built-in cse from a plugin, against the same pass built in
    Plugin,
    /// Calls into and out of the library, and the memory of engines and functions
    Embed,
    /// The run of a program that can be interrupted, against one that cannot
    Interrupts,
    /// Huge inputs of awkward shapes, against a tenth of them
    Size,
    /// The time that -check-each takes to find a wrong pass in Lua
    Bisect,
    /// What reduce leaves of a Csmith program, for each wrong pass
    Reduce,
}

/// What every table needs.
struct Bench {
    options: Options,
    toolchain: Toolchain,
    irtool: Irtool,
    scratch: tempfile::TempDir,
}

fn main() -> ExitCode {
    conformance::start(run)
}

fn run(options: Options) -> Result<bool> {
    ensure!(options.passes.len() != 1, "give -passes twice, to name the pipelines to compare");
    let toolchain = Toolchain::find()?;
    let irtool = Irtool::find(&options.irtool, &toolchain)?;
    let bench = Bench { options, toolchain, irtool, scratch: tempfile::tempdir()? };
    let mut tally = table::Tally::default();
    let Options { tables, passes, .. } = &bench.options;
    if !passes.is_empty() {
        pipelines::compare(&bench, &mut tally);
    } else {
        for table in if tables.is_empty() { Measure::value_variants() } else { tables } {
            let print = match table {
                Measure::Text => compile::text,
                Measure::Compile => compile::compile_time,
                Measure::Unoptimized => compile::unoptimized_compile_time,
                Measure::Object => compile::object_run_time,
                Measure::Jit => engines::jit,
                Measure::Long => long::against_clang,
                Measure::Lli => engines::lli,
                Measure::Vm => engines::vm,
                Measure::Engines => engines::each_engine,
                Measure::Model => engines::model,
                Measure::Guests => guests::with_hints,
                Measure::Size => size::growth,
                Measure::Plugin => plugin::against_built_in,
                Measure::Embed => embed::costs,
                Measure::Interrupts => interrupts::cost,
                Measure::Bisect => bisect::check_each,
                Measure::Reduce => bisect::reduce,
            };
            print(&bench, &mut tally);
        }
    }
    ensure!(tally.measured + tally.failed > 0, "no program matches -filter and -group");
    say(format!("\n{} measured, {} failed", tally.measured, tally.failed));
    Ok(tally.failed == 0)
}

impl Bench {
    fn selects(&self, name: &str) -> bool {
        let Options { filter, group, .. } = &self.options;
        filter.as_ref().is_none_or(|filter| filter.is_match(name))
            && group.is_none_or(|group| group == catalog::group(name))
    }

    fn subject(&self, name: &str) -> Result<Subject<'_>> {
        self.subject_of(catalog::program(&self.toolchain, name)?)
    }

    fn subject_of(&self, program: Program) -> Result<Subject<'_>> {
        let raw = program.llvm_ir(&self.toolchain, Flavour::Raw)?;
        let expected = program.output(&self.toolchain, Workload::Full)?;
        Ok(Subject { bench: self, program, raw, expected })
    }
}

/// A program, ready to be timed on its full workload.
struct Subject<'a> {
    bench: &'a Bench,
    program: Program,
    raw: std::path::PathBuf,
    expected: String,
}

impl Subject<'_> {
    fn run_by(&self, command: std::process::Command) -> Entrant {
        Entrant::new(self.program.with_workload(command, Workload::Full), &self.expected)
    }

    fn reference(&self) -> Result<Entrant> {
        let binary = self.program.reference(&self.bench.toolchain)?;
        Ok(self.run_by(std::process::Command::new(binary)))
    }

    fn in_engine(&self, pipeline: &str, engine: &str) -> Entrant {
        let irtool = self.bench.irtool.command(&self.raw, pipeline);
        Entrant::new(self.program.in_engine(irtool, engine, Workload::Full), &self.expected)
    }
}
