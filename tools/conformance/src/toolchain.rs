//! Finds LLVM, the cache and the `irtool` under test.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::process;

const DEFAULT_LLVM: &str = "22";

#[derive(Clone)]
pub struct Toolchain {
    llvm: PathBuf,
    pub(crate) version: String,
    pub cache: PathBuf,
    /// The triple that programs are built for, as Debian spells it, if it is not the host's.
    pub target: Option<String>,
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        let major = env::var("IRTOOL_LLVM").unwrap_or(DEFAULT_LLVM.into());
        let config = format!("llvm-config-{major}");
        let ask = |question| process::output(Command::new(&config).arg(question));
        let llvm = ask("--bindir").context(format!(
            "LLVM {major} is needed: \
             install clang-{major}, llvm-{major}, llvm-{major}-tools and llvm-{major}-runtime"
        ))?;
        let cache = match (env::var_os("IRTOOL_PROGRAMS"), env::var_os("CARGO_TARGET_DIR")) {
            (Some(cache), _) => cache.into(),
            (None, Some(target)) => Path::new(&target).join("programs"),
            (None, None) => repository().join("target/programs"),
        };
        let cache = std::path::absolute::<PathBuf>(cache)?;
        Ok(Self { llvm: llvm.trim().into(), version: ask("--version")?, cache, target: None })
    }

    /// The same, for the target `triple`. `None` means the host.
    pub fn for_target(&self, triple: Option<&str>) -> Self {
        let is_foreign = |triple: &&str| machine(triple) != env::consts::ARCH;
        Self { target: triple.filter(is_foreign).map(String::from), ..self.clone() }
    }

    /// Where the programs for the target are. Their sources serve all targets.
    pub fn programs(&self) -> PathBuf {
        self.target.as_ref().map_or(self.cache.clone(), |triple| self.cache.join(triple))
    }

    /// The target's architecture, such as `x86_64`.
    pub fn machine(&self) -> &str {
        self.target.as_deref().map_or(env::consts::ARCH, machine)
    }

    /// clang, set to the target.
    pub fn clang(&self) -> Command {
        let mut clang = self.llvm("clang");
        clang.args(self.target.iter().map(|triple| format!("--target={triple}")));
        clang
    }

    /// The command that runs a program built for the target, under qemu if need be.
    pub fn start(&self, program: &Path) -> Command {
        let Some(triple) = &self.target else { return Command::new(program) };
        let mut qemu = Command::new(format!("qemu-{}", machine(triple)));
        qemu.arg("-L").arg(format!("/usr/{triple}")).arg(program);
        // An irtool under qemu takes this machine's `as` for its own.
        qemu.env("IRTOOL_AS", format!("{triple}-as"));
        qemu
    }

    /// One of LLVM's programs, such as `clang` or `lli`.
    pub fn llvm(&self, name: &str) -> Command {
        Command::new(self.llvm.join(name))
    }
}

fn machine(triple: &str) -> &str {
    triple.split('-').next().unwrap_or(triple)
}

/// The options that say which `irtool` to run.
#[derive(clap::Args)]
pub struct IrtoolOptions {
    /// The binary to run [default: a release build of this repository]
    #[arg(long, value_name = "PATH")]
    irtool: Option<PathBuf>,
    /// Load a plugin into irtool
    #[arg(long, value_name = "LIBRARY")]
    load_pass_plugin: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct Irtool {
    path: PathBuf,
    toolchain: Toolchain,
    plugins: Vec<PathBuf>,
    /// The triple that it makes code for, if it is told one.
    target: Option<String>,
}

impl Irtool {
    pub fn find(options: &IrtoolOptions, toolchain: &Toolchain) -> Result<Self> {
        ensure!(
            toolchain.target.is_none() || options.irtool.is_some(),
            "`-target` needs `-irtool`, with a binary for that target"
        );
        let resolve = |path: &PathBuf| path.canonicalize().context(path.display().to_string());
        Ok(Self {
            path: options.irtool.as_ref().map_or_else(build_irtool, resolve)?,
            toolchain: toolchain.clone(),
            plugins: options.load_pass_plugin.iter().map(resolve).collect::<Result<_>>()?,
            target: None,
        })
    }

    /// The same binary, making code for `triple`.
    pub fn for_target(&self, triple: &str) -> Self {
        Self { target: Some(triple.into()), ..self.clone() }
    }

    /// What to add to a command that writes an object or assembly text.
    pub fn target_option(&self) -> Option<String> {
        self.target.as_ref().map(|triple| format!("-target={triple}"))
    }

    /// The command with no arguments.
    pub fn start(&self) -> Command {
        self.toolchain.start(&self.path)
    }

    /// Runs `pipeline` on `input`. It is `none`, a level such as `O2`, or a value for `-passes`.
    pub fn command(&self, input: &Path, pipeline: &str) -> Command {
        let mut command = self.start();
        command.arg(input);
        for plugin in &self.plugins {
            command.arg("-load-pass-plugin").arg(plugin);
        }
        command.args(match pipeline {
            "none" => None,
            "O0" | "O1" | "O2" => Some(format!("-{pipeline}")),
            _ => Some(format!("-passes={pipeline}")),
        });
        command
    }
}

fn build_irtool() -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--release", "--bin=irtool", "--message-format=json-render-diagnostics"]);
    let built = build.current_dir(repository()).stderr(Stdio::inherit()).output()?;
    ensure!(built.status.success(), "cannot build irtool");
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>();
    let executable = |message: Value| Some(message["executable"].as_str()?.into());
    messages.flatten().find_map(executable).context("cargo named no executable")
}

/// Builds one of `tools/plugins` by itself, and so with the least of the library.
pub fn example_plugin(toolchain: &Toolchain, name: &str) -> Result<PathBuf> {
    let target = toolchain.cache.join("plugins");
    let mut build = cargo();
    build.args(["build", "--package", name, "--target-dir"]).arg(&target);
    process::succeed(build.current_dir(repository()))?;
    Ok(target.join(format!("debug/lib{}.so", name.replace('-', "_"))))
}

pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

pub fn repository() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.ancestors().nth(2).unwrap_or(package)
}
