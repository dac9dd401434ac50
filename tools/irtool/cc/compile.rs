//! One source file, from clang's LLVM IR through the passes to machine code.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use irtool::exec::{self, Architecture, CodeOptions};
use irtool::ir::Module;
use irtool::pass::Registry;
use irtool::prove::Change;
use irtool::unstable::{self, ObjectFile, Purpose};

use super::job::Job;
use super::remains::Remains;
use super::totals::Totals;
use crate::arguments;
use crate::check::Timeout;
use crate::failure::Failure;
use crate::optimize::{Output, Passes, Remarks, Watch, remark, start_threads, tables};
use crate::prove::Solver;
use crate::signals::PluginReporter;

const NO_SIZES: &str = "the sizes of objects are not worked out, so `_FORTIFY_SOURCE` checks less";

/// What `IRTOOL_FLAGS` may hold.
#[derive(clap::Parser)]
#[command(name = "IRTOOL_FLAGS", args_override_self = true)]
pub struct Flags {
    #[command(flatten)]
    passes: Passes,
    /// How many threads to use for each file [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Prove each step right with an SMT solver, and fail if one is wrong
    #[arg(long)]
    prove: bool,
    #[command(flatten)]
    solver: Solver,
    #[command(flatten)]
    limit: Timeout,
    /// Add the counts of -stats and -prove to this file, and print none
    #[arg(long, value_name = "FILE")]
    totals: Option<PathBuf>,
    #[command(flatten)]
    watch: Watch,
    #[arg(skip)]
    are_given: bool,
}

pub struct Compiler {
    flags: Flags,
    registry: Registry,
}

/// Why a file has no code of ours.
enum Stop {
    /// clang is to compile it, for this reason.
    Refused(String),
    Failed(Failure),
}

impl Flags {
    pub fn from_environment() -> Result<Self, Failure> {
        let text = std::env::var_os("IRTOOL_FLAGS").unwrap_or_default();
        let words = text.to_str().and_then(shlex::split);
        let words = words
            .ok_or_else(|| Failure::usage("`IRTOOL_FLAGS` has an open quote, or is not UTF-8"))?;
        let words: Vec<_> = words.into_iter().map(OsString::from).collect();
        Ok(Self {
            are_given: !words.is_empty(),
            ..arguments::parse(&words).map_err(Failure::Usage)?
        })
    }
}

impl Compiler {
    pub fn new(flags: Flags) -> Result<Self, Failure> {
        flags.threads.map(start_threads).transpose()?;
        Ok(Self { registry: flags.passes.registry()?, flags })
    }

    /// While this lives, a crash in a plugin is told as such.
    pub fn report_crashes(&self) -> impl Sized {
        PluginReporter::start(&self.flags.passes.load_pass_plugin)
    }

    pub fn compile(&self, job: &Job) -> Result<(), Failure> {
        // clang may have to read the source twice.
        let input = (job.input() == Path::new("-")).then(keep_standard_input).transpose();
        let input = input.map_err(|error| Failure::io(Path::new("<stdin>"), error))?;
        let mut totals = Totals::default();
        let outcome = match job.architecture() {
            Err(reason) => leave_to_clang(job, input.as_ref(), &reason, &mut totals),
            Ok(target) => match self.generate(job, input.as_ref(), target, &mut totals) {
                Ok(()) => Ok(()),
                Err(Stop::Failed(failure)) => Err(failure),
                Err(Stop::Refused(reason)) => {
                    leave_to_clang(&job.without_warnings(), input.as_ref(), &reason, &mut totals)
                }
            },
        };
        self.flags.totals.iter().try_for_each(|path| totals.add_to(path))?;
        outcome
    }

    fn generate(
        &self,
        job: &Job,
        input: Option<&File>,
        target: Architecture,
        totals: &mut Totals,
    ) -> Result<(), Stop> {
        let text = job.stopping_at_ir(self.flags.are_given).capture(input)?;
        let text = irtool::text::decode(text).map_err(Stop::refused)?;
        let remains = Remains::of(&text);
        let (mut module, mut warnings) =
            import(text, job.input(), target).map_err(Stop::refused)?;
        self.optimize(&mut module, job, totals)?;
        if let Some(name) = remains.forbidden_call(&module) {
            return Err(Stop::Refused(format!(
                "a call of `{name}`, which must not be called, is left"
            )));
        }
        warnings.extend(remains.asks_for_sizes.then(|| NO_SIZES.to_owned()));
        if !job.wants_debug_info() {
            unstable::remove_debug_info(&mut module);
        }
        let mut options = CodeOptions::default();
        options.target = Some(target);
        options.cpu = (target == Architecture::X86_64).then_some(remains.cpu);
        options.sibling_calls = job.level() == "2";
        let output = Output::open(job.output())?;
        if job.has("-emit-obj") {
            let object = ObjectFile::using_up(&mut module, &options).map_err(Stop::refused)?;
            output.write(|out| object.write(out))?;
        } else {
            output.write_bytes(
                exec::assembly(&module, &options).map_err(Stop::refused)?.as_bytes(),
            )?;
        }
        for warning in warnings.iter().filter(|_| !job.has("-w")) {
            remark(&format!("{}: warning: {warning}\n", job.input().display()));
        }
        totals.count("cc - files compiled", 1);
        Ok(())
    }

    fn optimize(&self, module: &mut Module, job: &Job, totals: &mut Totals) -> Result<(), Failure> {
        let Flags { passes, prove, solver, limit, watch, totals: path, .. } = &self.flags;
        let pipeline = passes.parse_before_preset(&self.registry, job.level());
        let pipeline = pipeline.map_err(|it| {
            Failure::Failed(format!("{}note: in `IRTOOL_FLAGS`\n", it.into_text()))
        })?;
        let heading = |text: &str| remark(&format!("{}: {text}", job.input().display()));
        if *prove {
            let changes = || Ok(Change::of_pipeline(&pipeline, &mut module.clone())?);
            let proofs = solver.prove_steps(limit.timeout, watch, changes)?;
            totals.proofs = Some(proofs.totals());
            if path.is_none() || proofs.first_wrong().is_some() {
                proofs.totals().conclude()?;
            }
        }
        let start = Instant::now();
        let report = pipeline.run_with(module, &watch.run_options(&pipeline), &mut Remarks)?;
        if watch.time_passes {
            heading(&tables::times(&report, &[("passes", start.elapsed())]));
        }
        match path {
            Some(_) if watch.stats => totals.count_all(&report),
            None if watch.stats => heading(&tables::counters(&report)),
            _ => {}
        }
        Ok(())
    }
}

/// Also gives the warnings.
fn import(
    text: String,
    source: &Path,
    target: Architecture,
) -> irtool::Result<(Module, Vec<String>)> {
    let name = format!("{}.ll", source.display());
    let (draft, warnings) = unstable::import_draft(&text, &name, Some(target), Default::default())?;
    let (module, _) = draft.finish(Purpose { entry: None, is_kept: true, has_libraries: false })?;
    Ok((module, warnings.iter().map(|warning| warning.message().to_owned()).collect()))
}

fn leave_to_clang(
    job: &Job,
    input: Option<&File>,
    reason: &str,
    totals: &mut Totals,
) -> Result<(), Failure> {
    let source = job.input().display();
    remark(&format!(
        "{source}: warning: clang compiles this file, without irtool's passes: {reason}\n"
    ));
    totals.count("cc - files left to clang", 1);
    job.run(input)
}

fn keep_standard_input() -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut io::stdin(), &mut file).map(|_| file)
}

impl Stop {
    fn refused(error: irtool::Error) -> Self {
        Self::Refused(error.message().to_owned())
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}
