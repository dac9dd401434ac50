//! The example plugins on real programs, under `-check-each`.

use anyhow::Result;
use conformance::program::{Flavour, Workload};
use conformance::toolchain::{Irtool, Toolchain, example_plugin};
use conformance::{catalog, process};

use super::{Finding, Verdict};

/// Each with the passes that prepare for it.
const PLUGINS: [(&str, &str); 4] = [
    ("dead-args", "sroa,dce"),
    ("unswitch", "sroa,fold,loop-rotate,licm"),
    ("bounds-check", "sroa"),
    ("taint", "sroa"),
];

pub struct Checked {
    program: &'static str,
    plugin: (&'static str, &'static str),
}

pub fn cases(is_quick: bool) -> Vec<(String, Checked)> {
    let programs = if is_quick { &["zlib"][..] } else { &["zlib", "lua"] };
    let case = |program, plugin: (_, _)| {
        (format!("plugins/{}/{program}", plugin.0), Checked { program, plugin })
    };
    programs.iter().flat_map(|&program| PLUGINS.map(|plugin| case(program, plugin))).collect()
}

impl Checked {
    pub fn judge(&self, toolchain: &Toolchain, irtool: &Irtool) -> Result<Finding> {
        let (program, (name, before)) = (catalog::program(toolchain, self.program)?, self.plugin);
        let mut command =
            irtool.command(&program.llvm_ir(toolchain, Flavour::Raw)?, &format!("{before},{name}"));
        command.arg("-load-pass-plugin").arg(example_plugin(toolchain, name)?);
        command.args(["-check-each", "-timeout=300", "-stats", "-disable-output", "--"]);
        let finished =
            process::run(&mut program.with_workload(command, Workload::Small), process::PATIENCE)?;
        if !finished.status.success() {
            return Ok((Verdict::Wrong, finished.errors));
        }
        let own =
            finished.errors.lines().filter(|line| line.contains("::") || line.starts_with("check"));
        Ok((Verdict::Passed, Vec::from_iter(own.map(str::trim)).join("; ")))
    }
}
