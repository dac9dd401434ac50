//! The `irtool` command: picks a subcommand, and turns its outcome into an exit status.

#![deny(unsafe_code, clippy::undocumented_unsafe_blocks)]

#[cfg(unix)]
#[expect(unsafe_code, reason = "an allocator deals in raw memory")]
mod allocator;
mod arguments;
mod cc;
mod check;
mod failure;
mod filecheck;
mod new_plugin;
mod optimize;
mod programs;
mod prove;
mod quote;
mod reduce;
mod report;
mod run;
#[cfg_attr(not(unix), path = "signals/none.rs")]
#[allow(unsafe_code, reason = "the standard library handles no signals")]
mod signals;
mod source;
mod stress;
mod test_runner;
mod threads;

use std::ffi::OsString;
use std::process::ExitCode;

use failure::Failure;

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().skip(1).collect();
    let succeed = |()| ExitCode::SUCCESS;
    let outcome = match words.first().and_then(|word| word.to_str()) {
        Some("cc") => cc::run(&[], &words[1..]),
        Some("c++") => cc::run(&["--driver-mode=g++"], &words[1..]),
        Some("filecheck") => start(filecheck::run, &words[1..]).map(succeed),
        Some("new-plugin") => start(new_plugin::run, &words[1..]).map(succeed),
        Some("prove") => start(prove::run, &words[1..]).map(succeed),
        Some("reduce") => start(reduce::run, &words[1..]).map(succeed),
        Some("stress") => start(stress::run, &words[1..]).map(succeed),
        Some("test") => start(test_runner::run, &words[1..]).map(succeed),
        _ => start(optimize::run, &words).map_err(optimize::suggest_passes),
    };
    outcome.unwrap_or_else(Failure::report)
}

/// Runs a command with the options in `words`.
fn start<T: clap::Parser, R>(
    run: fn(T) -> Result<R, Failure>,
    words: &[OsString],
) -> Result<R, Failure> {
    run(arguments::parse(words).map_err(Failure::Usage)?)
}
