//! The main command: read, run the passes, write, and run the program.

mod bitcode;
mod entry;
pub mod input;
mod inspect;
mod machine;
mod mistaken;
mod options;
mod output;
mod passes;
mod profile;
mod shortcuts;
pub mod tables;
mod watch;

use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use irtool::pass::{PassInfo, Pipeline, Report};
use irtool::unstable::ObjectFile;

use crate::failure::Failure;
use crate::run::Job;
pub use entry::Entry;
use options::Options;
pub use output::{Output, Remarks, replace};
pub use passes::{Passes, suggest_passes};
use profile::Profile;
pub use watch::Watch;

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
        Some(job) => crate::run::run(job, &options.run),
        None => Ok(ExitCode::SUCCESS),
    }
}

/// Does all but run the program. If that is wanted, gives what it takes.
fn optimize(options: &Options) -> Result<Option<Job>, Failure> {
    let format = options.format()?;
    let _reporter = crate::signals::PluginReporter::start(&options.passes.load_pass_plugin);
    let registry = options.passes.registry()?;
    if options.print_passes {
        return print(&tables::passes(&registry)).map(|()| None);
    }
    if options.print_c_header {
        return print(include_str!("../irtool.h")).map(|()| None);
    }
    let mut pipeline = options.passes.parse(&registry)?;
    if options.print_pipeline_passes {
        return print(&format!("{pipeline}\n")).map(|()| None);
    }
    if std::env::args_os().len() == 1 && io::stdin().is_terminal() {
        return Err(Failure::usage("no input\nhelp: name a file, or see `irtool -help`"));
    }
    options.check_words()?;
    options.check_machine(format)?;
    irtool::unstable::join_pool();
    options.threads.map(start_threads).transpose()?;
    // Opened first, so that a path that cannot be written is reported before the work is done.
    let output = options.writes().then(|| Output::open(options.output.as_deref())).transpose()?;
    options.check_side_files()?;
    let profile = options.profile_use.as_deref().map(Profile::read).transpose()?;

    let start = Instant::now();
    let (module, language) = shortcuts::read(options, &mut pipeline)?;
    options.check_forgotten_input(&module)?;
    // The process is about to end, which frees a large module far sooner than dropping it does.
    let mut module = ManuallyDrop::new(module);
    if options.debug {
        module.add_debug_info();
    }
    let mut phases = vec![("reading", start.elapsed())];
    for warning in options.watch.warnings(&pipeline, &module) {
        remark(&format!("warning: {warning}\n"));
    }
    let runs = options.run.wanted() || options.inspect.checks();
    let entry = runs.then(|| Entry::expose(&mut module, options.run.entry.as_deref()));
    let proofs = inspect::prove(options, &pipeline, &module)?;
    let (page, recorded) = inspect::run(options, &pipeline, &module, proofs.as_ref())?.unzip();
    let conclude = || proofs.as_ref().map_or(Ok(()), |proofs| proofs.totals().conclude());
    if proofs.as_ref().is_some_and(|proofs| proofs.first_wrong().is_some()) {
        conclude()?;
    }

    let is_watched = !options.watch.is_off() || page.is_some() || profile.is_some();
    let deferred = match output.is_none() && options.run.wanted() && !is_watched {
        true => defer(&mut pipeline),
        false => Pipeline::default(),
    };
    let start = Instant::now();
    let report = match options.watch.is_off() {
        true => irtool::unstable::run_quietly(&pipeline, &mut module, &mut Remarks)
            .map(|()| Report::default()),
        false => {
            pipeline.run_with(&mut module, &options.watch.run_options(&pipeline), &mut Remarks)
        }
    };
    let report = report.map_err(|error| input::show_line(error, &options.inputs))?;
    profile.map(|it| it.apply(&mut module)).transpose()?;
    phases.push(("passes", start.elapsed()));
    if let Some(entry) = entry {
        entry.restore(&mut module);
    }

    if let Some(output) = output {
        let start = Instant::now();
        let code = &options.code_options();
        match format.unwrap_or(language) {
            Format::Obj if !options.run.wanted() => {
                output.write_object(code, || ObjectFile::using_up(&mut module, code))?
            }
            format => output.write_module(&module, format, code)?,
        }
        phases.push(("writing", start.elapsed()));
    }
    if options.watch.stats {
        remark(&tables::counters(&report));
    }
    if options.watch.time_passes {
        remark(&tables::times(&report, &phases));
    }
    conclude()?;
    // Each thread of an engine would get pages for its own heap that it never fills.
    #[cfg(unix)]
    crate::allocator::end_fetching();
    Ok(options.run.wanted().then(|| Job {
        module: recorded.unwrap_or_else(|| ManuallyDrop::into_inner(module)),
        deferred,
        registry,
        name: input::first_name(&options.inputs).into_owned(),
        stats: options.watch.stats,
        debug: options.debug,
        page,
        has_spare_thread: options.threads != Some(NonZeroUsize::MIN),
    }))
}

/// Without `-threads`, the library starts the pool once it has enough work.
pub fn start_threads(count: NonZeroUsize) -> Result<(), Failure> {
    irtool::unstable::without_signals(|| crate::threads::pool(count).build_global())
        .map_err(crate::threads::failure)
}

/// Takes the passes that can wait until a function is first called, if nobody could tell.
fn defer(pipeline: &mut Pipeline) -> Pipeline {
    let mut head = pipeline.clone();
    let tail = head.split_off_function_passes();
    if !tail.passes().all(is_silent) {
        return Pipeline::default();
    }
    *pipeline = head;
    tail
}

fn is_silent(pass: &PassInfo) -> bool {
    let name = pass.name();
    pass.plugin().is_none() && !matches!(name, "print" | "verify") && !name.starts_with("exec")
}

/// Whether two paths name one file, which need not exist.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let resolve = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    resolve(first) == resolve(second)
}

fn print(text: &str) -> Result<(), Failure> {
    Output::open(None)?.write(|out| out.write_all(text.as_bytes()))
}

/// Prints on standard error.
pub fn remark(text: &str) {
    _ = Remarks.write_all(text.as_bytes());
}
