//! `irtool test`: runs the `RUN:` lines of test files, in parallel.

mod edits;
mod script;
mod session;
mod shell;
mod update;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Parser;
use rayon::prelude::*;
use regex::Regex;

use crate::failure::Failure;
use crate::optimize::Output;
use crate::source::Source;
use script::Script;
use session::{Session, Stop};

/// Run the RUN: lines of test files
#[derive(Parser)]
#[command(name = "irtool test", args_override_self = true, after_help = EXAMPLES)]
pub struct Options {
    /// Test files, or folders to search for .ir, .ll and .test files outside `inputs` folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run only the tests whose path matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// Fail a test that takes longer
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    timeout: Duration,
    /// How many tests run at once [default: one for each core]
    #[arg(long, short = 'j', value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Load a plugin into every irtool that a RUN line starts
    #[arg(long, value_name = "LIBRARY")]
    load_pass_plugin: Vec<PathBuf>,
    /// Write the CHECK lines from today's output
    #[arg(long)]
    update: bool,
    /// Also name the tests that pass
    #[arg(long, short)]
    verbose: bool,
}

const EXAMPLES: &str = "\
Examples:
  irtool test ir-tests -filter=cse
  irtool test tests -load-pass-plugin=target/debug/libmy_pass.so
  irtool test -update tests/new.ir";

enum Verdict {
    Passed,
    FailedAsExpected,
    /// It passes, and `-update` has this to say about it.
    Noted(String),
    Failed(String),
}

pub fn run(options: Options) -> Result<(), Failure> {
    let tests = discover(&options)?;
    let count = options.threads.and_then(|count| NonZeroUsize::new(count.get().min(tests.len())));
    let pool = count.map_or_else(rayon::ThreadPoolBuilder::new, crate::threads::pool);
    let pool = pool.build().map_err(crate::threads::failure)?;
    let judge_and_tell = |path: &PathBuf| {
        let verdict = judge(path, &options).unwrap_or_else(|f| Verdict::Failed(f.into_text()));
        tell(path, &verdict, options.verbose);
        verdict
    };
    let verdicts: Vec<_> = pool.install(|| tests.iter().par_bridge().map(judge_and_tell).collect());

    let failed = verdicts.iter().filter(|v| matches!(v, Verdict::Failed(_))).count();
    let expected = verdicts.iter().filter(|v| matches!(v, Verdict::FailedAsExpected)).count();
    let aside = if expected > 0 { format!(", {expected} failed as expected") } else { "".into() };
    let passed = tests.len() - failed - expected;
    Output::Standard.write(|out| writeln!(out, "{passed} passed, {failed} failed{aside}"))?;
    if failed == 0 { Ok(()) } else { Err(Failure::Failed(String::new())) }
}

fn judge(path: &Path, options: &Options) -> Result<Verdict, Failure> {
    let source = Source::read(path)?;
    let script = Script::parse(&source)?;
    if options.update && !script.expects_failure {
        return update::update(&source, &script, options);
    }
    Ok(match Session::new(&source, options)?.run(&script) {
        Ok(()) if script.expects_failure => {
            Verdict::Failed("it passes, but has an XFAIL line; remove that line\n".into())
        }
        Ok(()) => Verdict::Passed,
        Err(Stop::Failed(_)) if script.expects_failure => Verdict::FailedAsExpected,
        Err(Stop::Failed(text) | Stop::Broken(text)) => Verdict::Failed(text),
    })
}

fn tell(path: &Path, verdict: &Verdict, verbose: bool) {
    let path = path.display();
    match verdict {
        Verdict::Failed(text) => print(&format!("FAIL: {path}\n{text}\n")),
        Verdict::Noted(text) => print(&format!("{path}: {text}")),
        Verdict::Passed if verbose => print(&format!("PASS: {path}\n")),
        Verdict::FailedAsExpected if verbose => print(&format!("XFAIL: {path}\n")),
        Verdict::Passed | Verdict::FailedAsExpected => {}
    }
}

/// A closed pipe does not stop the tests: the exit status still tells how they went.
fn print(text: &str) {
    let _ = io::stdout().write_all(text.as_bytes());
}

fn discover(options: &Options) -> Result<Vec<PathBuf>, Failure> {
    let mut tests = Vec::new();
    let mut seen = std::collections::HashSet::new();
    let mut pending = options.paths.clone();
    while let Some(path) = pending.pop() {
        let unreadable = |error| Failure::io(&path, error);
        // Links can lead to one place twice, or in a circle.
        if !seen.insert(path.canonicalize().map_err(unreadable)?) {
            continue;
        }
        if path.is_dir() {
            for entry in path.read_dir().map_err(unreadable)? {
                pending.extend(Some(entry.map_err(unreadable)?.path()).filter(|p| holds_tests(p)));
            }
        } else if options.filter.as_ref().is_none_or(|f| f.is_match(&path.to_string_lossy())) {
            tests.push(path);
        }
    }
    if tests.is_empty() {
        let reason = if options.filter.is_some() { "matches -filter" } else { "was found" };
        return Err(Failure::error(format!("no .ir, .ll or .test file {reason}")));
    }
    tests.sort();
    Ok(tests)
}

fn holds_tests(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_test = [".ir", ".ll", ".test"].iter().any(|extension| name.ends_with(extension));
    !name.starts_with('.')
        && if path.is_dir() { !name.eq_ignore_ascii_case("inputs") } else { is_test }
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}
