//! The options that try the passes on a copy of the module, before they run in earnest.

use std::path::PathBuf;

use irtool::ir::Module;
use irtool::pass::Pipeline;
use irtool::prove::Change;

use super::options::Options;
use super::{input, remark};
use crate::check::bench::Bench;
use crate::check::program::World;
use crate::check::{self, Timeout, Verdict};
use crate::failure::Failure;
use crate::prove::{Proofs, Solver};
use crate::report::Report;

#[derive(clap::Args)]
#[command(next_help_heading = "Finding a miscompile")]
pub struct Inspect {
    /// Run the program before and after the passes, and name the pass that changes what it does
    #[arg(long)]
    check_each: bool,
    /// Prove each step right with an SMT solver, or find inputs on which it is wrong
    #[arg(long)]
    prove: bool,
    #[command(flatten)]
    solver: Solver,
    /// Write a web page that shows what each pass did; with -run, also counts, traces and machine code
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    limit: Timeout,
}

impl Inspect {
    /// Whether the program is run to check the passes.
    pub fn checks(&self) -> bool {
        self.check_each
    }

    pub fn is_off(&self) -> bool {
        !self.check_each && !self.prove && !self.reports()
    }

    pub fn reports(&self) -> bool {
        self.report.is_some()
    }
}

/// Reports on the steps, if `-prove` asks for that. The totals are left for the last line.
pub fn prove(
    options: &Options,
    pipeline: &Pipeline,
    module: &Module,
) -> Result<Option<Proofs>, Failure> {
    let Inspect { prove: true, solver, limit, .. } = &options.inspect else { return Ok(None) };
    solver.spare(&options.inputs)?;
    let changes = || {
        let changes = Change::of_pipeline(pipeline, &mut module.clone());
        changes.map_err(|error| input::show_line(error, &options.inputs).into())
    };
    solver.prove_steps(limit.timeout, &options.watch, changes).map(Some)
}

/// Gives the report if the program is to be run for it, with the module whose names it shows.
pub fn run(
    options: &Options,
    pipeline: &Pipeline,
    module: &Module,
    proofs: Option<&Proofs>,
) -> Result<Option<(Report, Module)>, Failure> {
    let Options { inspect, run, inputs, watch, .. } = options;
    if !inspect.check_each && inspect.report.is_none() {
        return Ok(None);
    }
    let world = World::new(&input::first_name(inputs), &run.args, &run.dlopen, run.trace_threshold);
    let bench = Bench {
        world: &world,
        pipeline,
        last_step: watch.last_step(),
        timeout: inspect.limit.timeout,
        entry: check::entry(module, run.entry.as_deref(), &run.args)?,
        judge: run.engine,
        suspect: None,
    };
    let mut fault = None;
    if inspect.check_each {
        match check::run(&bench, module, &options.passes.words(inputs))? {
            Verdict::Passed(summary) => remark(&summary),
            Verdict::Failed(explanation) => fault = Some(explanation),
        }
    }
    let mut unfinished = None;
    if let Some(path) = &inspect.report {
        let wanted = watch.functions().map(str::to_owned).collect();
        let (mut report, result) = Report::record(path, &bench, module, wanted, fault.clone());
        proofs.into_iter().for_each(|proofs| report.add_proofs(proofs));
        let is_right = fault.is_none() && proofs.and_then(Proofs::first_wrong).is_none();
        let result = result.filter(|_| run.wanted() && is_right);
        if let Some(module) = &result {
            report.add_run(&bench, module, &options.code_options())?;
        }
        // Written now, since the program may take this process down with it.
        report.write()?;
        unfinished = result.map(|module| (report, module));
    }
    if let Some(fault) = fault {
        return Err(fault.into());
    }
    let kept = world.input.give_back();
    kept.map(|()| unfinished).map_err(|it| Failure::error(format!("cannot keep the input: {it}")))
}
