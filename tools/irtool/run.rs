//! Running the program: `-run`, `-jit` and their options.

use std::ffi::OsString;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use irtool::exec::{Engine, EngineKind, EngineOptions};
use irtool::ir::{Constant, Module, Signature};
use irtool::pass::{Pipeline, Registry};
use irtool::{Error, ErrorKind};

use crate::failure::Failure;
use crate::optimize::{Output, remark};
use crate::report::Report;

/// The status of a process that `abort` ends, which is how C programs trap.
const TRAPPED: u8 = 134;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Running")]
pub struct Options {
    /// Run the program after the passes; no IR is printed unless -o or -emit is given
    #[arg(long)]
    run: bool,
    /// The same as -run -engine=auto
    #[arg(long, conflicts_with = "engine")]
    jit: bool,
    /// What runs the program: interp, vm, trace, native or auto (the default)
    #[arg(long, value_parser = parse_engine)]
    pub engine: Option<EngineKind>,
    /// Call this function in place of `main`, and print its result
    #[arg(long, value_name = "FUNCTION", value_parser = parse_function)]
    pub entry: Option<String>,
    /// Open this shared library for the program to call (repeatable)
    #[arg(long, value_name = "LIBRARY")]
    pub dlopen: Vec<PathBuf>,
    /// Print how often each function and opcode was executed
    #[arg(long)]
    profile: bool,
    /// Write those counts to a file, as JSON
    #[arg(long, value_name = "FILE")]
    pub profile_json: Option<PathBuf>,
    /// After how many milliseconds `auto` starts to profile, and so to compile hot functions again
    #[arg(long, value_name = "MS", default_value = "100", value_parser = clap::value_parser!(u64).range(1..1 << 32))]
    profile_delay: u64,
    /// Keep the VM from fusing instructions, for comparison
    #[arg(long)]
    no_superinst: bool,
    /// After how many iterations a loop is hot [default: 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub trace_threshold: Option<u32>,
    /// The function passes that optimize each trace
    #[arg(long, value_name = "PIPELINE")]
    trace_passes: Option<String>,
    /// Print each trace before and after its passes, with its exits
    #[arg(long)]
    print_traces: bool,
    /// Name the machine code for `perf`, in /tmp/perf-PID.map
    #[arg(long)]
    perf_map: bool,
    /// Use only the instructions that every CPU of this architecture has
    #[arg(long)]
    pub baseline_cpu: bool,
    /// The program's arguments
    #[arg(last = true)]
    pub args: Vec<OsString>,
}

/// The name of a function, with or without its `@`.
pub fn parse_function(word: &str) -> Result<String, std::convert::Infallible> {
    Ok(word.strip_prefix('@').unwrap_or(word).to_owned())
}

pub fn parse_engine(name: &str) -> Result<EngineKind, String> {
    name.parse().map_err(|error: Error| error.help().join("; "))
}

impl Options {
    /// Whether the program is to be run.
    pub fn wanted(&self) -> bool {
        self.run || self.jit || self.engine.is_some() || self.entry.is_some() || self.profiles()
    }

    /// An option that was given, but would do nothing. `checks`: `-check-each` runs the program.
    pub fn idle_option(&self, checks: bool) -> Option<&'static str> {
        let given = [
            ("-dlopen", !checks && !self.dlopen.is_empty()),
            ("-trace-threshold", !checks && self.trace_threshold.is_some()),
            ("-trace-passes", self.trace_passes.is_some()),
            ("-print-traces", self.print_traces),
            ("-no-superinst", self.no_superinst),
            ("-perf-map", self.perf_map),
        ];
        given.into_iter().find_map(|(name, is_given)| (is_given && !self.wanted()).then_some(name))
    }

    pub fn profiles(&self) -> bool {
        self.profile || self.profile_json.is_some()
    }

    /// Whether the run prints IR, or names its blocks.
    pub fn shows_code(&self) -> bool {
        self.profiles() || self.print_traces
    }

    fn engine_options(
        &self,
        passes: Pipeline,
        registry: &Registry,
    ) -> irtool::Result<EngineOptions> {
        let unstated =
            if self.profiles() && !self.jit { EngineKind::Interp } else { EngineKind::Auto };
        let mut options = EngineOptions::from(self.engine.unwrap_or(unstated));
        options.passes = passes;
        options.profile = self.profiles();
        options.baseline_cpu = self.baseline_cpu;
        options.superinst = !self.no_superinst;
        options.trace_threshold = self.trace_threshold.unwrap_or(options.trace_threshold);
        options.log_traces = self.print_traces;
        options.perf_map = self.perf_map;
        if let Some(text) = &self.trace_passes {
            options.trace_passes = registry.parse(text)?;
        }
        Ok(options)
    }
}

/// A program that is ready to run.
pub struct Job {
    pub module: Module,
    /// The function passes that have yet to run on it.
    pub deferred: Pipeline,
    /// Where `-trace-passes` finds its passes.
    pub registry: Registry,
    /// Its `argv[0]`.
    pub name: String,
    pub stats: bool,
    /// Whether `-g` was given.
    pub debug: bool,
    /// The `-report` that waits for its traces.
    pub page: Option<Report>,
    pub has_spare_thread: bool,
}

/// An engine with the user's program in it.
#[expect(unsafe_code, reason = "this loads the user's code")]
pub fn load(
    module: Module,
    libraries: &[PathBuf],
    options: EngineOptions,
    profile_delay: Option<Duration>,
) -> irtool::Result<Engine> {
    let mut engine = Engine::with_options(options)?;
    profile_delay.inspect(|&delay| irtool::unstable::optimize_as_it_runs(&engine, delay));
    // SAFETY: whoever asks the command to run a program vouches for it, and for its libraries.
    unsafe { irtool::unstable::add_with_libraries(&mut engine, module, libraries) }.map(|()| engine)
}

pub fn run(job: Job, options: &Options) -> Result<ExitCode, Failure> {
    let Job { module, deferred, registry, name, stats, debug, page, has_spare_thread } = job;
    if !cfg!(backend) && options.engine.map_or(options.jit, |kind| kind == EngineKind::Auto) {
        remark("note: irtool has no backend for this host, so the program runs in `vm`\n");
    }
    let mut settings = options.engine_options(deferred, &registry)?;
    settings.debug = debug;
    settings.log_traces |= page.is_some();
    let delay = has_spare_thread.then(|| Duration::from_millis(options.profile_delay));
    irtool::unstable::group_unwind_tables();
    // The process is about to end, and C's streams may still point into the program's memory.
    let mut engine = ManuallyDrop::new(load(module, &options.dlopen, settings, delay)?);
    crate::signals::prepare_for_program();
    let outcome = match &options.entry {
        Some(name) => {
            let args = parse_arguments(engine.signature(name)?, name, &options.args)?;
            call_entry(&mut engine, name, &args)
        }
        None => {
            let no_main = |error: Error| error.with_help("name the function to run with `-entry`");
            engine.signature("main").map_err(no_main)?;
            irtool::unstable::leave_exceptions_uncaught(&engine);
            engine.run_main(&[&[name.into()], options.args.as_slice()].concat())
        }
    };
    report(&engine, options, stats)?;
    page.map(|page| page.finish(engine.traces(), outcome.as_ref().err())).transpose()?;
    outcome.map(|status| ExitCode::from(status as u8)).or_else(|error| match error.kind() {
        ErrorKind::Exit(status) => Ok(ExitCode::from(status as u8)),
        ErrorKind::Trap(_) => {
            Failure::from(error).report();
            Ok(ExitCode::from(TRAPPED))
        }
        _ => Err(error.into()),
    })
}

/// The arguments of the function `name`, from the words after `--`.
pub fn parse_arguments(
    signature: &Signature,
    name: &str,
    words: &[OsString],
) -> Result<Vec<Constant>, Failure> {
    if signature.params().iter().any(|param| param.ty.is_vector()) {
        let fault =
            format!("`@{name}` is `{signature}`, but an argument after `--` cannot be a vector");
        return Err(Failure::usage(fault));
    }
    let count = signature.params().len();
    if words.len() != count {
        return Err(Failure::usage(format!(
            "`@{name}` is `{signature}`, so it needs {count} argument{} after `--`, not {}",
            if count == 1 { "" } else { "s" },
            words.len()
        )));
    }
    let parse = |(word, param): (&OsString, &irtool::ir::Param)| {
        let fault =
            || format!("the argument `{}` is not a value of type `{}`", word.display(), param.ty);
        word.to_str()
            .and_then(|word| Constant::parse(param.ty, word))
            .ok_or_else(|| Failure::usage(fault()))
    };
    words.iter().zip(signature.params()).map(parse).collect()
}

fn call_entry(engine: &mut Engine, name: &str, args: &[Constant]) -> irtool::Result<i32> {
    let results = engine.call(name, args)?;
    engine.finish()?;
    if !results.is_empty() {
        let results: Vec<_> = results.iter().map(Constant::to_string).collect();
        let printed = writeln!(io::stdout(), "{}", results.join(", "));
        printed.map_err(|error| Error::new(format!("cannot print the result: {error}")))?;
    }
    Ok(0)
}

fn report(engine: &Engine, options: &Options, stats: bool) -> Result<(), Failure> {
    // If standard error cannot be written, there is nobody left to tell.
    if options.print_traces {
        engine.traces().iter().for_each(|trace| _ = write!(io::stderr(), "{trace}"));
    }
    if stats {
        _ = write!(io::stderr(), "{}", engine.stats());
    }
    if options.profile {
        _ = write!(io::stderr(), "{}", engine.profile());
    }
    if let Some(path) = &options.profile_json {
        Output::open(Some(path))?.write_bytes(engine.profile().to_json().as_bytes())?;
    }
    Ok(())
}
