//! Builds a Rust program with cargo. Link-time optimization gives all of it as one file of LLVM IR.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::process;
use crate::program::{Cpu, Flavour, Program};
use crate::toolchain::{Toolchain, cargo};

pub fn version() -> Result<String> {
    process::output(Command::new("rustc").arg("--version"))
}

/// Writes what `--emit` calls `kind` to `output`, which is somewhere in the program's folder.
pub fn build(
    toolchain: &Toolchain,
    program: &Program,
    flavour: Flavour,
    cpu: Cpu,
    kind: &str,
    output: &Path,
) -> Result<()> {
    let (level, flags) = match flavour {
        Flavour::O0 => ("0", ""),
        Flavour::Raw => ("1", "-C no-prepopulate-passes"),
        Flavour::O2 => ("3", ""),
        Flavour::Debug => ("3", "-g"),
    };
    let (folder, flags) = match cpu {
        Cpu::Default => (flavour.name(), flags.into()),
        Cpu::Native => ("native", format!("{flags} -C target-cpu=native")),
    };
    let mut cargo = cargo();
    cargo.current_dir(&program.folder).args(["rustc", "--release", "--locked", "--bin"]);
    cargo.arg(program.sources[0].with_extension(""));
    cargo.arg("--target-dir").arg(toolchain.programs().join("rust").join(folder));
    cargo.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", level).env("RUSTFLAGS", flags);
    if let Some(triple) = &toolchain.target {
        let target = format!("{}-unknown-linux-gnu", toolchain.machine());
        cargo.args(["--target", &target, "--config"]);
        cargo.arg(format!("target.{target}.linker='{triple}-gcc'"));
    }
    // `--emit` splits at commas, which the path to the folder may have.
    let output = output.strip_prefix(&program.folder)?;
    process::output(cargo.args(["--", &format!("--emit={kind}={}", output.display())])).map(drop)
}
