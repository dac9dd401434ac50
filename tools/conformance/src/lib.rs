//! What the conformance and benchmark tools share: outside programs, built by clang and cached,
//! and a way to run commands under a time limit.

#[path = "../../irtool/arguments.rs"]
mod arguments;
mod cache;
pub mod catalog;
pub mod process;
pub mod program;
mod rust;
pub mod toolchain;

use std::io::Write;
use std::process::ExitCode;

/// Runs a tool with the process's options. It returns whether all went well.
pub fn start<T: clap::Parser>(tool: fn(T) -> anyhow::Result<bool>) -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    match tool(arguments::parse(&words).unwrap_or_else(|error| error.exit())) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Prints a line. A closed pipe is no error: the exit status still gives the result.
pub fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
