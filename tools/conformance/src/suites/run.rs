//! Runs one program one way, and compares what it prints with what its judge printed.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use conformance::process::{self, Finished};
use conformance::program::{Flavour, Language, Program, Workload};
use conformance::toolchain::{Irtool, Toolchain};

use super::{Finding, Verdict};
use crate::Options;

/// This program divides by zero and expects SIGFPE. In irtool that is a trap, by definition.
const EXPECTS_SIGFPE: &str = "torture/20101011-1";
/// These check themselves like the others, but also print memory that they never wrote, or addresses.
const PRINT_GARBAGE: [&str; 2] = ["torture/941014-2", "eh/old-ptr1"];
const TRAP_STATUS: i32 = 134;
const PANIC_STATUS: i32 = 101;
/// How the message ends when the importer refuses a construct, and when an engine does.
const REFUSALS: [&str; 2] = [" is not supported", "` cannot"];

pub struct Run {
    pub program: Arc<Program>,
    pub setting: Setting,
}

#[derive(Clone)]
pub struct Setting {
    pub flavour: Flavour,
    pub pipeline: String,
    pub engine: String,
}

impl Setting {
    pub fn name(&self, program: &str) -> String {
        format!("{program}/{}/{}/{}", self.flavour.name(), self.pipeline, self.engine)
    }
}

impl Run {
    pub fn judge(
        &self,
        toolchain: &Toolchain,
        irtool: &Irtool,
        options: &Options,
    ) -> Result<Finding> {
        let Self { program, setting: Setting { flavour, pipeline, engine } } = self;
        let workload = if engine == "interp" { Workload::Small } else { options.workload() };
        let is_long = matches!(workload, Workload::Full) && !program.arguments(workload).is_empty();
        let limit = Duration::from_secs(options.timeout.unwrap_or(if is_long { 600 } else { 60 }));
        let input = program.llvm_ir(toolchain, *flavour)?;
        let attempt = |mut command: Command, expected: &str| {
            let finished = process::run(&mut command, limit)?;
            let (verdict, detail) = compare(&finished, expected);
            if verdict == Verdict::Passed
                || PRINT_GARBAGE.contains(&&*program.name) && finished.status.success()
            {
                return anyhow::Ok((Verdict::Passed, String::new()));
            }
            Ok(match self.refusal(&finished, &input) {
                Some(reason) => (Verdict::Refused, reason),
                None => (verdict, format!("{detail}\n$ {}", process::show(&command))),
            })
        };

        let expected = program.output(toolchain, workload)?;
        let mut command = irtool.command(&input, pipeline);
        let peer = program.peer(toolchain)?.map(|peer| format!("-dlopen={}", peer.display()));
        let file = match engine.as_str() {
            "lli" => "program.ll",
            "obj" | "baseline" => "program.o",
            "asm" => "program.s",
            _ => {
                command.args(peer);
                return attempt(program.in_engine(command, engine, workload), &expected);
            }
        };

        let scratch = tempfile::tempdir()?;
        let (code, binary) = (scratch.path().join(file), scratch.path().join("program"));
        command.args((engine == "baseline").then_some("-baseline-cpu"));
        command.args(irtool.target_option()).arg("-o").arg(&code);
        let mut steps = vec![(command, "")];
        if engine == "lli" && toolchain.target.is_none() && !self.needs_linker(&input)? {
            let mut lli = toolchain.llvm("lli");
            lli.args(peer).arg(&code);
            steps.push((program.with_workload(lli, workload), &expected));
        } else {
            steps.push((program.link(toolchain, &code, &binary)?, ""));
            steps.push((program.with_workload(toolchain.start(&binary), workload), &expected));
        }
        let mut done = String::new();
        for (command, expected) in steps {
            let shown = process::show(&command);
            match attempt(command, expected)? {
                (Verdict::Passed, _) => done += &format!("\nafter {shown}"),
                (verdict, detail) => return Ok((verdict, detail + &done)),
            }
        }
        Ok((Verdict::Passed, String::new()))
    }

    /// `lli` passes constructors no arguments, runs destructors in the wrong order of priorities, and is
    /// no full host for thread-local storage, module assembly, libgcc's model of the processor or C++. The
    /// export of such a program is linked by clang.
    fn needs_linker(&self, input: &Path) -> Result<bool> {
        let has_any = |text: String| {
            ["@llvm.global_dtors", "thread_local", "module asm", "@__cpu_"]
                .iter()
                .any(|it| text.contains(it))
        };
        Ok(self.program.language != Language::C || has_any(std::fs::read_to_string(input)?))
    }

    /// The reasons, if the run failed because irtool or the engine does not take the program at all.
    fn refusal(&self, finished: &Finished, input: &Path) -> Option<String> {
        let mut lines = finished.errors.lines();
        match finished.status.code()? {
            TRAP_STATUS if self.program.name == EXPECTS_SIGFPE => {
                lines.next().filter(|line| line.contains("zero")).map(String::from)
            }
            1 => {
                let place = format!("{}:", input.display());
                let is_refusal = |line: &&str| REFUSALS.iter().any(|end| line.ends_with(end));
                let reasons = lines.filter_map(|line| line.strip_prefix(&place)).filter(is_refusal);
                let reasons: Vec<_> = reasons.map(|reason| format!("line {reason}")).collect();
                (!reasons.is_empty()).then(|| reasons.join("\n"))
            }
            _ => None,
        }
    }
}

fn compare(finished: &Finished, expected: &str) -> Finding {
    let Finished { status, output, errors, .. } = finished;
    let ending = || {
        let lines = errors.lines().take(6).map(|line| format!("\n{line:.300}"));
        format!("{status}{}", lines.collect::<String>())
    };
    match status.code() {
        _ if finished.timed_out => (Verdict::TimedOut, format!("after {:.0?}", finished.time)),
        None | Some(PANIC_STATUS) => (Verdict::Crashed, ending()),
        Some(0) if output == expected => (Verdict::Passed, String::new()),
        Some(0) => (Verdict::Wrong, first_difference(output, expected)),
        Some(_) => (Verdict::Wrong, ending()),
    }
}

fn first_difference(output: &str, expected: &str) -> String {
    let [output, expected] = [output, expected].map(|text| text.split_inclusive('\n'));
    let same = output.clone().zip(expected.clone()).take_while(|(a, b)| a == b).count();
    let [got, wanted] = [output, expected].map(|mut lines| {
        lines.nth(same).map_or("nothing".into(), |line| format!("{:?}", format!("{line:.200}")))
    });
    format!("line {} is {got}, not {wanted}", same + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_tell_endings_apart() {
        let judge = |script, limit| {
            let finished = process::run(Command::new("sh").args(["-c", script]), limit).unwrap();
            compare(&finished, "a\nb\n")
        };
        let patient = |script| judge(script, process::PATIENCE);
        assert_eq!(patient("echo a; echo b").0, Verdict::Passed);
        assert_eq!(patient("echo a"), (Verdict::Wrong, r#"line 2 is nothing, not "b\n""#.into()));
        assert_eq!(patient("echo a; echo b; exit 134").0, Verdict::Wrong);
        assert_eq!(patient("exit 101").0, Verdict::Crashed);
        assert_eq!(patient("kill -9 $$").0, Verdict::Crashed);
        assert_eq!(judge("exec sleep 1000", Duration::from_millis(10)).0, Verdict::TimedOut);
    }
}
