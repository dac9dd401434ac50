//! The main command: read, run the passes, write, and run the program.

#[cfg(unix)]
mod crash;
mod input;
mod mistaken;
mod options;
mod output;
mod tables;
mod watch;

use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Instant;

use irtool::ir::Module;
use irtool::pass::{PassInfo, Pipeline, Registry};

use crate::failure::Failure;
use options::Options;
use output::Output;

/// A language in which a module is read or written.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Ir,
    Json,
    Llvm,
    Dot,
    Asm,
    Obj,
}

pub fn run(options: Options) -> Result<ExitCode, Failure> {
    match optimize(&options)? {
        Some((module, deferred)) => {
            let name = input::first_name(&options.inputs);
            crate::run::run(module, deferred, &options.run, &name, options.watch.stats)
        }
        None => Ok(ExitCode::SUCCESS),
    }
}

/// Does all but run the program. If that is wanted, gives it with the passes that have yet to run.
fn optimize(options: &Options) -> Result<Option<(Module, Pipeline)>, Failure> {
    let (format, passes) = (options.format()?, options.pipeline()?);
    #[cfg(unix)]
    let _reporter = crash::Reporter::start(&options.load_pass_plugin);
    let mut registry = Registry::new();
    for path in &options.load_pass_plugin {
        // SAFETY: the user has asked for this library's code to run.
        unsafe { registry.load_plugin(path) }?;
    }
    if options.print_passes {
        return print(&tables::passes(&registry)).map(|()| None);
    }
    let mut pipeline = registry.parse(&passes)?;
    pipeline.notes().iter().for_each(|note| remark(&format!("note: {note}\n")));
    if options.print_pipeline_passes {
        return print(&format!("{pipeline}\n")).map(|()| None);
    }
    if std::env::args_os().len() == 1 && io::stdin().is_terminal() {
        return Err(Failure::usage("no input\nhelp: name a file, or see `irtool -help`"));
    }
    start_threads(options.threads)?;
    // Opened first, so that a path that cannot be written is reported before the work is done.
    let output = options.writes().then(|| Output::open(options.output.as_deref())).transpose()?;

    let start = Instant::now();
    let (module, language) = input::read(&options.inputs)?;
    // The process is about to end, which frees a large module far sooner than dropping it does.
    let mut module = ManuallyDrop::new(module);
    let mut phases = vec![("reading", start.elapsed())];
    for warning in options.watch.warnings(&pipeline, &module) {
        remark(&format!("warning: {warning}\n"));
    }

    let deferred = match output.is_none() && options.run.wanted() && options.watch.is_off() {
        true => defer(&mut pipeline),
        false => Pipeline::default(),
    };
    let start = Instant::now();
    let report = pipeline
        .run_with(&mut module, &options.watch.run_options(), &mut output::Remarks)
        .map_err(|error| input::show_line(error, &options.inputs))?;
    phases.push(("passes", start.elapsed()));

    if let Some(output) = output {
        let start = Instant::now();
        output.write_module(&module, format.unwrap_or(language), &options.run.code_options())?;
        phases.push(("writing", start.elapsed()));
    }
    if options.watch.stats {
        remark(&tables::counters(&report));
    }
    if options.watch.time_passes {
        remark(&tables::times(&report, &phases));
    }
    Ok(options.run.wanted().then(|| (ManuallyDrop::into_inner(module), deferred)))
}

/// Without `-threads`, the pool starts by itself once there is enough work for it.
fn start_threads(count: Option<NonZeroUsize>) -> Result<(), Failure> {
    let Some(count) = count else { return Ok(()) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count.get());
    pool.build_global()
        .map_err(|error| Failure::error(format!("cannot start {count} threads: {error}")))
}

/// Takes the passes that can wait until a function is first called, if nobody could tell.
fn defer(pipeline: &mut Pipeline) -> Pipeline {
    let mut head = pipeline.clone();
    let tail = head.split_off_function_passes();
    let is_silent =
        |pass: &PassInfo| pass.plugin().is_none() && !matches!(pass.name(), "print" | "verify");
    if !tail.passes().all(is_silent) {
        return Pipeline::default();
    }
    *pipeline = head;
    tail
}

fn print(text: &str) -> Result<(), Failure> {
    Output::open(None)?.write(|out| out.write_all(text.as_bytes()))
}

fn remark(text: &str) {
    _ = output::Remarks.write_all(text.as_bytes());
}
