//! Builds a plan's programs without running them: into the cache, or into a folder for other tools.

use std::fs;
use std::path::Path;

use anyhow::Result;
use conformance::program::{Flavour, Program, Workload};
use conformance::say;
use conformance::toolchain::{Irtool, Toolchain};

use crate::report::with_progress;
use crate::suites::{Case, Plan};

pub fn prepare(plan: &Plan, toolchain: &Toolchain) -> Result<()> {
    let build = |&(program, flavour): &(&Program, Flavour)| program.llvm_ir(toolchain, flavour);
    with_progress("building", &inputs(plan), |input, _| build(input))
        .into_iter()
        .try_for_each(|built| built.map(drop))?;
    say(format!("the programs are in {}", toolchain.programs().display()));
    Ok(())
}

/// Gives each program a folder with `FLAVOUR.ir`, `arguments`, `expected` and the files it reads.
pub fn export(
    plan: &Plan,
    toolchain: &Toolchain,
    irtool: &Irtool,
    workload: Workload,
    root: &Path,
) -> Result<bool> {
    let write = |program: &Program, flavour: Flavour| {
        let folder = root.join(&program.name);
        fs::create_dir_all(&folder)?;
        program.convert(
            toolchain,
            irtool,
            flavour,
            &folder.join(format!("{}.ir", flavour.name())),
        )?;
        fs::write(folder.join("arguments"), program.arguments(workload).join(" ") + "\n")?;
        fs::write(folder.join("expected"), program.output(toolchain, workload)?)?;
        for script in program.scripts.iter().filter(|_| !program.name.starts_with("try/")) {
            fs::write(folder.join(script), fs::read(program.folder.join(script))?)?;
        }
        anyhow::Ok(())
    };
    let written = with_progress("exporting", &inputs(plan), |&(program, flavour), bar| {
        let complain = |error: &_| bar.suspend(|| say(format!("{}: {error:#}", program.name)));
        write(program, flavour).inspect_err(complain).is_ok()
    });
    let failed = written.iter().filter(|&&written| !written).count();
    say(format!("{} written to {}, {failed} failed", written.len() - failed, root.display()));
    Ok(failed == 0)
}

fn inputs(plan: &Plan) -> Vec<(&Program, Flavour)> {
    let runs = plan.cases.iter().filter_map(|(_, case)| match case {
        Case::Run(run) => Some((&*run.program, run.setting.flavour)),
        _ => None,
    });
    let mut inputs: Vec<_> = runs.collect();
    inputs.dedup_by_key(|(program, flavour)| (program.name.clone(), *flavour));
    inputs
}
