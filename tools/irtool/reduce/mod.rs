//! `irtool reduce`: shrinks a module for as long as a fault stays in it.

mod edits;
mod fault;
mod refuted;
mod search;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use irtool::exec::{CodeOptions, EngineKind};
use irtool::ir::Module;
use irtool::pass::Pipeline;

use crate::check::bench::{Bench, Finding};
use crate::check::explain::Explainer;
use crate::check::passes::Plan;
use crate::check::program::{Ending, World};
use crate::check::trial::Patience;
use crate::check::{self, Timeout, Verdict};
use crate::failure::Failure;
use crate::optimize::{Entry, Format, Output, Passes, input, is_same_file, remark};
use crate::prove::{Proofs, Solver};
use fault::{Fault, Kind, Test};
pub use refuted::{Refuted, changes};
use search::{Search, instructions};

const EXAMPLES: &str = "\
Examples:
  irtool reduce big.ll -load-pass-plugin=libmy.so -passes=sroa,my -o small.ir
  irtool reduce big.ll -passes=sroa,fold -prove
  irtool reduce big.ir -engine=native -- one two
  irtool reduce big.ir -test='irtool -O2 %s | grep -q sdiv'";

/// Shrinks a module while a pipeline miscompiles it, crashes on it or leaves it invalid.
#[derive(clap::Parser)]
#[command(name = "irtool reduce", args_override_self = true, after_help = EXAMPLES)]
pub struct Options {
    /// IR, JSON, LLVM IR or bitcode; several are linked
    #[arg(value_name = "FILE", required = true)]
    inputs: Vec<PathBuf>,
    /// Keep whatever makes this shell command succeed; the file replaces `%s`, or comes last
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["passes", "level", "engine", "prove"])]
    test: Option<String>,
    /// Call this function in place of `main`
    #[arg(long, value_name = "FUNCTION", value_parser = crate::run::parse_function)]
    entry: Option<String>,
    /// Open this shared library for the program to call (repeatable)
    #[arg(long, value_name = "LIBRARY")]
    dlopen: Vec<PathBuf>,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
    #[command(flatten)]
    hunt: Hunt,
}

/// The options that `reduce` and `stress` share.
#[derive(clap::Args)]
pub struct Hunt {
    /// Look for a disagreement between this engine and the interpreter
    #[arg(long, value_parser = crate::run::parse_engine)]
    engine: Option<EngineKind>,
    /// Look for a step that an SMT solver refutes
    #[arg(long, conflicts_with = "engine")]
    prove: bool,
    #[command(flatten)]
    solver: Solver,
    /// After how many rounds a loop is hot; a low number makes more traces [default: 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub trace_threshold: Option<u32>,
    /// Write the result here, as it shrinks, and not to standard output
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    limit: Timeout,
    #[command(flatten)]
    passes: Passes,
}

pub fn run(options: Options) -> Result<(), Failure> {
    let hunt = &options.hunt;
    let pipeline = if options.test.is_some() { Pipeline::default() } else { hunt.pipeline()? };
    if hunt.output.iter().any(|out| options.inputs.iter().any(|input| is_same_file(input, out))) {
        return Err(Failure::usage("`-o` names the input, which would be lost"));
    }
    hunt.solver.spare(&options.inputs)?;
    let purpose = irtool::unstable::Purpose {
        entry: Some(options.entry.as_deref().unwrap_or("main")),
        is_kept: options.test.is_some() || hunt.prove,
        has_libraries: !options.dlopen.is_empty(),
    };
    let (mut module, _) = input::read(&options.inputs, None, purpose)?;
    if options.test.is_none() {
        Entry::expose(&mut module, options.entry.as_deref());
    }
    let world = World::new(
        &input::first_name(&options.inputs),
        &options.args,
        &options.dlopen,
        hunt.trace_threshold,
    );
    let entry = check::entry(&module, options.entry.as_deref(), &options.args)?;
    let bench = Bench { entry, ..hunt.bench(&world, &pipeline) };
    if let Some(prover) = hunt.prover()?
        && let Some(changes) = changes(&bench, &module)?
    {
        let proofs = Proofs::with_progress(&prover, changes);
        let nothing = || Failure::error(format!("nothing to reduce\n{}", proofs.totals()));
        let (change, _) = proofs.first_wrong().ok_or_else(nothing)?;
        return hunt.reduce_refuted(&bench, &module, Refuted::new(&prover, change));
    }
    let Some(command) = &options.test else {
        return hunt.reduce(&bench, &module, bench.examine_all(&module)?, &options.inputs);
    };
    let test = Test::new(command, &bench, &module)?;
    if let Some(complaint) = test.complaint(&bench, &module)? {
        return Err(Failure::Failed(format!(
            "error: nothing to reduce: the test fails on the input\n{complaint}\
             help: it must exit with status 0 on a file that has the fault\n"
        )));
    }
    hunt.shrink(&bench, &module, Kind::Test(Box::new(test))).map(drop)
}

impl Hunt {
    pub fn pipeline(&self) -> Result<Pipeline, Failure> {
        Output::open(self.output.as_deref())?;
        let pipeline = self.passes.parse(&self.passes.registry()?)?;
        match pipeline.is_empty() && self.engine.is_none() {
            true => Err(Failure::usage("say what to try: `-passes`, `-O2` or `-engine`")),
            false => Ok(pipeline),
        }
    }

    pub fn bench<'a>(&self, world: &'a World, pipeline: &'a Pipeline) -> Bench<'a> {
        let (suspect, timeout) = (self.engine, self.limit.timeout);
        let judge = suspect.map(|_| EngineKind::Interp);
        Bench { world, pipeline, last_step: usize::MAX, timeout, entry: None, judge, suspect }
    }

    /// Shrinks a module in which something was found, writes it, and explains what is left.
    pub fn reduce(
        &self,
        bench: &Bench,
        module: &Module,
        finding: Finding,
        inputs: &[PathBuf],
    ) -> Result<(), Failure> {
        let words = &self.passes.words(inputs);
        let kind = fault_kind(&Explainer { bench, module, words }, finding)?;
        let module = &self.shrink(bench, module, kind)?;
        let words = &self.passes.words(&[self.file_with(module)?]);
        let explainer = Explainer { bench, module, words };
        let explanation = match bench.examine_all(module)? {
            Finding::Broken(steps, breakage) => explainer.breakage(&steps, &breakage)?,
            Finding::Differs(difference) => explainer.difference(&difference)?,
            Finding::Same(_) => return Err(Failure::error("the fault does not show in every run")),
        };
        remark(&format!("what is left: {}", explanation.text));
        Ok(())
    }

    /// A file that holds the result, for the commands that repeat the fault.
    fn file_with(&self, module: &Module) -> Result<PathBuf, Failure> {
        match Output::open(self.output.as_deref())? {
            Output::File(path, _) => Ok(path),
            _ => Output::keep_in_temporary_file("reduced-", module),
        }
    }

    fn shrink(&self, bench: &Bench, module: &Module, kind: Kind) -> Result<Module, Failure> {
        let start = Instant::now();
        let output = || Output::open(self.output.as_deref());
        let format = Format::by_extension(self.output.as_deref())?.unwrap_or(Format::Ir);
        let code = CodeOptions::default();
        // An interrupted search leaves the best so far.
        let save = |module: &Module| match output()? {
            file @ Output::File(..) => file.write_module(module, format, &code),
            _ => Ok(()),
        };
        let mut fault = Fault { bench, kind, patience: Patience::Short };
        let plan = Plan { last_step: usize::MAX, ..bench.plan() };
        let (mut best, mut tries) = Search::new(module, &mut fault, plan, &save).run()?;
        fault.patience = Patience::Long;
        // In its hurry, the search may have taken something slow for something endless.
        if !fault.is_in(&best)? {
            (best, tries) = Search::new(module, &mut fault, plan, &save).run()?;
        }
        output()?.write_module(&best, format, &code)?;
        let (before, after, time) = (instructions(module), instructions(&best), start.elapsed());
        remark(&format!("reduced {before} instructions to {after} in {tries} tries, {time:.1?}\n"));
        Ok(best)
    }
}

fn fault_kind(explainer: &Explainer, finding: Finding) -> Result<Kind, Failure> {
    match finding {
        Finding::Broken(mut steps, breakage) => match steps.pop() {
            Some(step) => Ok(Kind::Breakage(step.pass, breakage.kind)),
            None => Err(Failure::error(breakage.details)),
        },
        Finding::Differs(difference) if difference.judge != difference.setting.engine => {
            Ok(Kind::Difference(difference, None))
        }
        Finding::Differs(difference) => {
            match explainer.search(&difference).culprit(&difference.steps)? {
                Some(culprit) if culprit.actual.ending != Ending::Overflowed => {
                    Ok(Kind::Difference(difference, Some(culprit.step.pass)))
                }
                _ => Err(explainer.difference(&difference)?.into()),
            }
        }
        Finding::Same(agreement) => Err(match explainer.sameness(&agreement) {
            Verdict::Passed(text) => Failure::Failed(format!("error: nothing to reduce: {text}")),
            Verdict::Failed(explanation) => explanation.into(),
        }),
    }
}
