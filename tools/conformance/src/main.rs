//! Checks irtool against outside judges: clang, `lli`, `opt` and FileCheck.

mod export;
mod report;
mod seeds;
mod suites;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::{Parser, ValueEnum};
use conformance::process;
use conformance::program::{Flavour, Workload};
use conformance::toolchain::{Irtool, IrtoolOptions, Toolchain};
use regex::Regex;

use seeds::Seeds;
use suites::{Plan, Suite};

const ENGINES: [&str; 13] = [
    "interp", "vm", "trace", "native", "auto", "lli", "obj", "asm", "baseline", "auto@1", "auto@2",
    "trace@1", "trace@2",
];

/// Check irtool against clang, lli, opt and FileCheck
#[derive(Parser)]
#[command(name = "conformance", after_help = EXAMPLES)]
struct Options {
    /// The suites to run [default: all]; with -try, source files
    #[arg(value_name = "SUITE", long_help = suites::help())]
    words: Vec<String>,
    /// Check the program that the named C or C++ files make, as the suite `libraries` would
    #[arg(long = "try", requires = "words")]
    tries: bool,
    /// What else clang needs for them, split as a shell would
    #[arg(long, value_name = "FLAGS", requires = "tries", allow_hyphen_values = true)]
    cflags: Option<String>,
    /// That program's arguments
    #[arg(last = true, requires = "tries")]
    arguments: Vec<String>,
    /// Run only the cases whose name, PROGRAM/FLAVOUR/PIPELINE/ENGINE, matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// The engines to run, in place of each suite's; lli, obj and asm run what irtool writes,
    /// baseline is obj with -baseline-cpu, and @N is -trace-threshold=N
    #[arg(long, value_delimiter = ',', value_parser = ENGINES)]
    engine: Vec<String>,
    /// A pipeline to run, in place of each suite's: passes, O0, O1, O2 or none; may be repeated
    #[arg(long, value_name = "PIPELINE")]
    passes: Vec<String>,
    /// The kinds of LLVM IR to start from, in place of each suite's
    #[arg(long, value_delimiter = ',')]
    flavour: Vec<Flavour>,
    /// Build for another machine, such as aarch64-linux-gnu, and run everything under qemu
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    #[command(flatten)]
    irtool: IrtoolOptions,
    /// Run a slice that takes a few minutes
    #[arg(long)]
    quick: bool,
    /// Use the interpreter's small workloads in every engine
    #[arg(long)]
    small: bool,
    /// How many programs csmith, loops and guests generate, or the seeds from A up to but not
    /// including B [default: 1000, 150 and 300, or 20, 2 and 4 with -quick]
    #[arg(long, value_name = "N|A..B")]
    seeds: Option<Seeds>,
    /// The time limit of a case [default: 600 for a full workload, else 60]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// How many cases run at once [default: one for each core]
    #[arg(long, short = 'j', value_name = "N")]
    threads: Option<usize>,
    /// Write each program's .ir, arguments and expected output here, and run nothing
    #[arg(long, value_name = "FOLDER")]
    export: Option<PathBuf>,
    /// Only fill the cache with what clang builds
    #[arg(long, conflicts_with = "export")]
    prepare: bool,
    /// Also name the cases that pass
    #[arg(long, short)]
    verbose: bool,
}

const EXAMPLES: &str = "\
Examples:
  conformance -quick
  conformance programs -filter=zlib/raw -engine=native
  conformance csmith -seeds=100 -load-pass-plugin=libmine.so -passes='default<O2>,mine'
  conformance csmith loops -seeds=5000..5100
  conformance programs -flavour=raw -export=corpus
  conformance -try driver.c lib/*.c -cflags='-Ilib -DFAST' -- input.txt

What clang builds is cached in target/programs, or in $IRTOOL_PROGRAMS.
IRTOOL_LLVM=16 picks another LLVM than 22.";

impl Options {
    fn suites(&self) -> Result<Vec<Suite>> {
        let parse = |word: &String| {
            Suite::from_str(word, false)
                .map_err(|_| anyhow!("`{word}` is no suite\n{}", suites::help()))
        };
        match &self.words[..] {
            _ if self.tries => Ok(vec![Suite::Libraries]),
            [] => Ok(Suite::value_variants().into()),
            words => words.iter().map(parse).collect(),
        }
    }

    fn selects(&self, name: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.is_match(name))
    }

    /// The seeds that were given, or else a suite's default count.
    fn seeds_or(&self, full: u32, quick: u32) -> Seeds {
        self.seeds.clone().unwrap_or(Seeds::Count(if self.quick { quick } else { full }))
    }

    fn workload(&self) -> Workload {
        if self.small || self.quick { Workload::Small } else { Workload::Full }
    }
}

fn main() -> ExitCode {
    conformance::start(run)
}

fn run(options: Options) -> Result<bool> {
    rayon::ThreadPoolBuilder::new().num_threads(options.threads.unwrap_or(0)).build_global()?;
    let toolchain = Toolchain::find()?.for_target(options.target.as_deref());
    let suites = options.suites()?;
    let plan = || Plan::new(&suites, &toolchain, &options);
    if options.prepare {
        return export::prepare(&plan()?, &toolchain).map(|()| true);
    }
    let irtool = Irtool::find(&options.irtool, &toolchain)?;
    // A misspelt pass is reported once, and before minutes of building.
    for pipeline in options.passes.iter().map(String::as_str).chain(["none"]) {
        process::output(irtool.command("-".as_ref(), pipeline).arg("-print-pipeline-passes"))?;
    }
    let plan = plan()?;
    match &options.export {
        Some(folder) => export::export(&plan, &toolchain, &irtool, options.workload(), folder),
        None => report::run(&plan, &toolchain, &irtool, &options),
    }
}
