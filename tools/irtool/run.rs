//! Running the program: `-run`, `-jit` and their options.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use irtool::ir::Module;
use irtool::pass::Pipeline;

use crate::failure::Failure;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Running")]
pub struct Options {
    /// Run the program after the passes; no IR is printed unless -o is given
    #[arg(long)]
    run: bool,
    /// The same as -run -engine=auto
    #[arg(long)]
    jit: bool,
    /// What runs the program
    #[arg(long)]
    engine: Option<String>,
    /// Call this function in place of `main`, and print its result
    #[arg(long, value_name = "FUNCTION")]
    entry: Option<String>,
    /// Open this shared library for the program to call (repeatable)
    #[arg(long, value_name = "LIBRARY")]
    dlopen: Vec<PathBuf>,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
}

impl Options {
    /// Whether the program is to be run.
    pub fn wanted(&self) -> bool {
        self.run || self.jit || self.engine.is_some() || self.entry.is_some()
    }
}

/// Runs the program. `deferred` holds the function passes that have yet to run on it.
pub fn run(
    _module: Module,
    _deferred: Pipeline,
    _options: &Options,
    program_name: &str,
    _stats: bool,
) -> Result<ExitCode, Failure> {
    Err(Failure::error(format!("this build has no engine to run `{program_name}` with")))
}
