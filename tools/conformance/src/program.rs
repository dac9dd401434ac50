//! A program, and all that its compiler makes of it: IR, a reference binary and the expected output.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::toolchain::{Irtool, Toolchain};
use crate::{cache, process, rust};

/// How far clang has taken the IR.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Flavour {
    #[value(name = "O0")]
    O0,
    /// What LLVM's own optimizer starts from.
    Raw,
    #[value(name = "O2")]
    O2,
    /// `-O2` with debug information.
    #[value(name = "g")]
    Debug,
}

impl Flavour {
    pub fn name(self) -> &'static str {
        match self {
            Self::O0 => "O0",
            Self::Raw => "raw",
            Self::O2 => "O2",
            Self::Debug => "g",
        }
    }

    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::O0 => &["-O0"],
            Self::Raw => &["-O1", "-Xclang", "-disable-llvm-passes"],
            Self::O2 => &["-O2"],
            Self::Debug => &["-O2", "-g"],
        }
    }
}

#[derive(Clone, Copy)]
pub enum Workload {
    /// Takes clang's binary 0.2 to 1.2 seconds.
    Full,
    /// Small enough for the interpreter.
    Small,
    /// Takes clang's binary several seconds. Only the applications and the libraries have it.
    Long,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Language {
    #[default]
    C,
    Cxx,
    Rust,
}

impl Language {
    /// C++ if clang takes any of the `sources` for that, and else C.
    pub(crate) fn of(sources: &[PathBuf]) -> Self {
        let is_cxx = |source: &PathBuf| {
            source
                .extension()
                .is_some_and(|it| ["cpp", "cc", "cxx", "C"].map(OsStr::new).contains(&it))
        };
        if sources.iter().any(is_cxx) { Self::Cxx } else { Self::C }
    }

    /// What a binary is linked with, beyond clang's choice for C.
    fn libraries(self) -> &'static [&'static str] {
        if self == Self::Cxx { &["-lstdc++", "-lm"] } else { &["-lm"] }
    }
}

/// The processor that a reference binary is built for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cpu {
    Default,
    Native,
}

/// Where a program's right output comes from.
#[derive(Clone, Copy, Default)]
pub enum Judge {
    /// Its binary from `clang -O2` or `cargo build --release`.
    #[default]
    Clang,
    /// Its binary from `clang -O0`, which is quick to build.
    UnoptimizedClang,
    /// The binary from `clang -O2`, if it ends within a second of processor time.
    PromptClang,
    /// `lli`, if the program compiles at `-O0` and passes there. For another target, the binary
    /// from that IR.
    Lli,
    /// The binary that clang makes with no flags but the program's own, if it compiles and passes.
    ClangAsWritten,
}

/// How to build and run a program. All that is made of it goes into `folder`.
#[derive(Clone, Default)]
pub struct Program {
    pub name: String,
    pub folder: PathBuf,
    /// Where its commands run, if not in `folder`.
    pub(crate) home: Option<PathBuf>,
    pub language: Language,
    pub sources: Vec<PathBuf>,
    pub(crate) flags: Vec<String>,
    /// The first argument, by workload.
    pub(crate) sizes: Vec<u32>,
    /// Its other arguments. Unless it has a `home`, they are files in `folder`.
    pub scripts: Vec<String>,
    /// Its last arguments, which name no files.
    pub(crate) words: Vec<String>,
    /// Tells apart the outputs of programs that share a folder, as only their arguments differ.
    pub(crate) variant: String,
    /// The same program with hints for meta-tracing. The IR is made from that one.
    pub(crate) hinted: Option<Box<Program>>,
    pub(crate) judge: Judge,
    /// With `-DPEER`, its source is that of a library which it calls, and which only clang builds.
    pub(crate) has_peer: bool,
}

impl Program {
    pub fn arguments(&self, workload: Workload) -> Vec<String> {
        let size = self.size(workload).map(|size| size.to_string());
        size.into_iter().chain(self.scripts.iter().chain(&self.words).cloned()).collect()
    }

    /// The same program, whose full workload has `factor` times the size.
    pub fn scaled(&self, factor: f64) -> Self {
        let mut scaled = self.clone();
        let size = &mut scaled.sizes[Workload::Full as usize];
        *size = (f64::from(*size) * factor).round() as u32;
        scaled
    }

    pub fn without_hints(&self) -> Self {
        Self { hinted: None, ..self.clone() }
    }

    /// Makes `command` run the workload, by adding its arguments.
    pub fn with_workload(&self, mut command: Command, workload: Workload) -> Command {
        command.args(self.arguments(workload)).current_dir(self.home());
        command
    }

    /// Makes an `irtool` command run the workload in `engine`. A suffix `@N` sets the trace threshold.
    pub fn in_engine(&self, mut irtool: Command, engine: &str, workload: Workload) -> Command {
        if let Some((name, threshold)) = engine.split_once('@') {
            irtool.arg(format!("-trace-threshold={threshold}"));
            return self.in_engine(irtool, name, workload);
        }
        irtool.args(["-run", &format!("-engine={engine}"), "--"]);
        self.with_workload(irtool, workload)
    }

    /// The whole program as one file of LLVM IR.
    pub fn llvm_ir(&self, toolchain: &Toolchain, flavour: Flavour) -> Result<PathBuf> {
        if let Some(hinted) = &self.hinted {
            return hinted.llvm_ir(toolchain, flavour);
        }
        cache::file(&self.folder, &format!("{}.ll", flavour.name()), |path| {
            if self.language == Language::Rust {
                return rust::build(toolchain, self, flavour, Cpu::Default, "llvm-ir", path);
            }
            let compile = |source: &Path, output: &Path| {
                let mut clang = self.clang_at(toolchain, flavour.flags());
                clang.args(["-S", "-emit-llvm"]).arg(source);
                process::output(clang.arg("-o").arg(output)).map(drop)
            };
            if let [source] = &self.sources[..] {
                return compile(source, path);
            }
            let mut link = toolchain.llvm("llvm-link");
            for (index, source) in self.sources.iter().enumerate() {
                let unit = path.with_file_name(format!("{index}.ll"));
                compile(source, &unit)?;
                link.arg(unit);
            }
            process::output(link.args(["-S", "-o"]).arg(path)).map(drop)
        })
    }

    /// Writes the program in irtool's own syntax. Not cached, since it depends on the binary.
    pub fn convert(
        &self,
        toolchain: &Toolchain,
        irtool: &Irtool,
        flavour: Flavour,
        to: &Path,
    ) -> Result<()> {
        let mut command = irtool.command(&self.llvm_ir(toolchain, flavour)?, "none");
        process::output(command.arg("-emit=ir").arg("-o").arg(to)).map(drop)
    }

    /// The binary from `clang -O2` or `cargo build --release`.
    pub fn reference(&self, toolchain: &Toolchain) -> Result<PathBuf> {
        cache::file(&self.folder, "reference", |path| self.build(toolchain, Cpu::Default, path))
    }

    /// The same with `-march=native` or `-C target-cpu=native`.
    pub fn native_reference(&self, toolchain: &Toolchain) -> Result<PathBuf> {
        cache::file(&self.folder, "reference-native", |path| {
            self.build(toolchain, Cpu::Native, path)
        })
    }

    fn build(&self, toolchain: &Toolchain, cpu: Cpu, binary: &Path) -> Result<()> {
        if self.language == Language::Rust {
            return rust::build(toolchain, self, Flavour::O2, cpu, "link", binary);
        }
        let is_plain = matches!(self.judge, Judge::ClangAsWritten | Judge::UnoptimizedClang);
        let mut clang = self.clang_at(toolchain, &[if is_plain { "-O0" } else { "-O2" }]);
        clang.args((cpu == Cpu::Native).then_some("-march=native"));
        // irtool never contracts, so on a host with fused multiply-add clang must not either.
        clang.arg("-ffp-contract=off").args(&self.sources);
        // Nor does it drop an endless loop, as C allows, and some random programs have one.
        if matches!(self.judge, Judge::PromptClang) {
            clang.arg("-fno-finite-loops");
        }
        clang.args(self.peer(toolchain)?).args(self.language.libraries());
        process::output(clang.arg("-o").arg(binary)).map(drop)
    }

    /// The shared library that it needs, if any.
    pub fn peer(&self, toolchain: &Toolchain) -> Result<Option<PathBuf>> {
        let build = |path: &Path| {
            let mut clang = self.clang(toolchain);
            clang.args(["-O1", "-DPEER", "-shared", "-fPIC"]).args(&self.sources);
            process::output(clang.args(self.language.libraries()).arg("-o").arg(path)).map(drop)
        };
        self.has_peer.then(|| cache::file(&self.folder, "libpeer.so", build)).transpose()
    }

    /// The command that makes a binary of `code`: the program as an object, assembly or LLVM IR.
    pub fn link(&self, toolchain: &Toolchain, code: &Path, binary: &Path) -> Result<Command> {
        let mut clang = toolchain.clang();
        clang.args(["-Wno-override-module", "-ffp-contract=off"]).arg(code);
        clang.args(self.peer(toolchain)?).args(self.language.libraries()).arg("-o").arg(binary);
        Ok(clang)
    }

    /// What it should print, or `None` if its judge rules it out.
    pub fn expected(&self, toolchain: &Toolchain, workload: Workload) -> Result<Option<String>> {
        let path = cache::file(&self.folder, &self.expected_name(workload), |path| {
            Ok(fs::write(path, serde_json::to_string(&self.ask_judge(toolchain, workload)?)?)?)
        })?;
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    }

    /// What it should print, for a program that no judge rules out.
    pub fn output(&self, toolchain: &Toolchain, workload: Workload) -> Result<String> {
        self.expected(toolchain, workload)?.context("the program has no expected output")
    }

    /// Makes the judge be asked again.
    pub(crate) fn forget_expected(&self) {
        _ = fs::remove_file(self.folder.join(self.expected_name(Workload::Full)));
    }

    fn size(&self, workload: Workload) -> Option<u32> {
        self.sizes.get(workload as usize).copied()
    }

    fn expected_name(&self, workload: Workload) -> String {
        let size = self.size(workload).map(|size| format!("-{size}"));
        format!("expected{}{}.json", self.variant, size.unwrap_or_default())
    }

    fn ask_judge(&self, toolchain: &Toolchain, workload: Workload) -> Result<Option<String>> {
        let scratch = tempfile::tempdir()?;
        let mut command = match self.judge {
            Judge::Clang | Judge::UnoptimizedClang => {
                let binary = toolchain.start(&self.reference(toolchain)?);
                return process::output(&mut self.with_workload(binary, workload)).map(Some);
            }
            // By the clock, a busy machine would rule out other programs than an idle one.
            Judge::PromptClang => {
                let mut shell = Command::new("sh");
                shell.args(["-c", r#"ulimit -t 1 && exec "$0" "$@""#]);
                let binary = toolchain.start(&self.reference(toolchain)?);
                shell.arg(binary.get_program()).args(binary.get_args());
                self.with_workload(shell, workload)
            }
            Judge::ClangAsWritten => {
                process::output(toolchain.llvm("clang").arg("--version"))?;
                let Ok(binary) = self.reference(toolchain) else { return Ok(None) };
                self.with_workload(toolchain.start(&binary), workload)
            }
            Judge::Lli => {
                process::output(toolchain.llvm("clang").arg("--version"))?;
                let Ok(ir) = self.llvm_ir(toolchain, Flavour::O0) else { return Ok(None) };
                let mut judge = toolchain.llvm("lli");
                judge.arg(&ir);
                if toolchain.target.is_some() {
                    let binary = scratch.path().join("judge");
                    if process::output(&mut self.link(toolchain, &ir, &binary)?).is_err() {
                        return Ok(None);
                    }
                    judge = toolchain.start(&binary);
                }
                self.with_workload(judge, workload)
            }
        };
        let finished = process::run(&mut command, Duration::from_secs(120))?;
        Ok(finished.status.success().then_some(finished.output))
    }

    pub(crate) fn clang(&self, toolchain: &Toolchain) -> Command {
        self.clang_at(toolchain, &[])
    }

    /// The program's own flags come after the `level`, which they may override.
    fn clang_at(&self, toolchain: &Toolchain, level: &[&str]) -> Command {
        let mut clang = toolchain.clang();
        clang.args(level).args(&self.flags).current_dir(self.home());
        clang
    }

    fn home(&self) -> &Path {
        self.home.as_ref().unwrap_or(&self.folder)
    }
}
