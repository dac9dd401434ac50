//! What gdb shows of a program with `-g`: a breakpoint on a line, and the stack that leads there.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use conformance::process;
use conformance::toolchain::{Irtool, Toolchain, repository};
use regex::Regex;

use super::{Finding, Verdict};

/// From the innermost frame on.
const FILES: [&str; 2] = ["ratio.h", "stack.c"];

/// clang's level, and irtool's pipeline. So the calls are inlined by neither, by irtool, and by clang.
const SETTINGS: [(&str, &str); 3] = [("O0", "none"), ("O0", "O2"), ("O2", "O2")];

#[derive(Clone, Copy, Debug)]
enum Host {
    Object,
    Library,
    Export,
    Jit,
}

pub struct Debugged {
    level: &'static str,
    pipeline: &'static str,
    host: Host,
}

pub fn cases() -> impl Iterator<Item = (String, Debugged)> {
    SETTINGS.into_iter().flat_map(|(level, pipeline)| {
        [Host::Object, Host::Library, Host::Export, Host::Jit].map(|host| {
            let name = format!("debug/{level}/{pipeline}/{}", format!("{host:?}").to_lowercase());
            (name, Debugged { level, pipeline, host })
        })
    })
}

impl Debugged {
    pub fn judge(&self, toolchain: &Toolchain, irtool: &Irtool) -> Result<Finding> {
        let scratch = tempfile::tempdir()?;
        let program = self.build(toolchain, irtool, scratch.path())?;
        let expected = expected_frames()?;
        let (_, innermost) = expected.first().context("no line is marked")?;

        let mut gdb = Command::new("gdb");
        gdb.args(["-nx", "-batch", "-ex", "set breakpoint pending on"]);
        gdb.args(["-ex", &format!("break {innermost}"), "-ex", "run", "-ex", "bt", "--args"]);
        gdb.arg(program.get_program()).args(program.get_args());
        let session = process::run(&mut gdb, Duration::from_secs(120))?;
        let is_sound = !session.output.contains("corrupt stack");
        Ok(match frames(&session.output)? == expected && is_sound {
            true => (Verdict::Passed, String::new()),
            false => (
                Verdict::Wrong,
                format!("expected {expected:?}\n{}{}", session.output, session.errors),
            ),
        })
    }

    /// Gives the command that runs the program.
    fn build(&self, toolchain: &Toolchain, irtool: &Irtool, scratch: &Path) -> Result<Command> {
        let [input, export, object, library, program] =
            ["in.ll", "out.ll", "out.o", "out.so", "out"].map(|name| scratch.join(name));
        let mut compile = toolchain.clang();
        compile.args(["-g", "-S", "-emit-llvm", &format!("-{}", self.level)]);
        process::succeed(compile.arg(sources().join("stack.c")).arg("-o").arg(&input))?;

        let mut optimize = irtool.command(&input, self.pipeline);
        let mut written = match self.host {
            Host::Jit => {
                optimize.args(["-g", "-jit"]);
                return Ok(optimize);
            }
            Host::Object | Host::Library => &object,
            Host::Export => &export,
        };
        process::succeed(optimize.arg("-o").arg(written))?;
        if let Host::Library = self.host {
            let mut link = toolchain.clang();
            process::succeed(
                link.args(["-shared", "-Wl,-z,text"]).arg(written).arg("-o").arg(&library),
            )?;
            written = &library;
        }
        process::succeed(toolchain.clang().arg(written).arg("-o").arg(&program))?;
        Ok(Command::new(program))
    }
}

fn sources() -> PathBuf {
    repository().join("tools/conformance/programs/debug")
}

/// A function, and `FILE:LINE`.
type Frame = (String, String);

fn expected_frames() -> Result<Vec<Frame>> {
    let mut frames = Vec::new();
    for file in FILES {
        for (line, number) in fs::read_to_string(sources().join(file))?.lines().zip(1..) {
            let function = line.split_once("; // ").map(|(_, function)| function.to_owned());
            frames.extend(function.map(|function| (function, format!("{file}:{number}"))));
        }
    }
    Ok(frames)
}

/// Those of gdb's `bt` that are in the program's own files.
fn frames(output: &str) -> Result<Vec<Frame>> {
    let files = FILES.map(regex::escape).join("|");
    let frame = Regex::new(&format!(r"(?m)^#\d+ +(?:0x\w+ in )?(\w+) .*\b((?:{files}):\d+)$"))?;
    Ok(frame.captures_iter(output).map(|found| (found[1].into(), found[2].into())).collect())
}
