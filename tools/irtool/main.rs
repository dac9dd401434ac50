//! The `irtool` command: picks a subcommand, and turns its outcome into an exit status.

mod arguments;
mod failure;
mod filecheck;
mod source;
mod test_runner;

use std::ffi::OsString;
use std::process::ExitCode;

use failure::Failure;

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().skip(1).collect();
    let outcome = match words.first().and_then(|word| word.to_str()) {
        Some("filecheck") => arguments::parse(&words[1..]).and_then(filecheck::run),
        Some("test") => arguments::parse(&words[1..]).and_then(test_runner::run),
        _ => Err(Failure::usage("expected a subcommand: `test` or `filecheck`")),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
