//! LLVM bitcode, which `llvm-dis` turns into text for us.

use std::cmp::Reverse;
use std::env::consts::EXE_SUFFIX;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use irtool::Error;

use crate::quote::quote;

/// Whether a file starts as bitcode does, bare or in Apple's wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    matches!(bytes, [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..])
}

/// The text of the bitcode in `file`, from the first disassembler that can read it.
pub fn disassemble(bitcode: &[u8], file: &str) -> Result<Vec<u8>, Error> {
    let mut first_failure = None;
    for program in disassemblers() {
        let why = match run(&program, bitcode) {
            Ok(output) if output.status.success() => return Ok(output.stdout),
            Ok(output) => complaint(&output),
            Err(error) => error.to_string(),
        };
        first_failure.get_or_insert_with(|| {
            Error::new(format!("`{}` cannot read this LLVM bitcode: {why}", program.display()))
                .with_help("install the `llvm-dis` of the LLVM that wrote it, or compile with `-S`")
        });
    }
    Err(first_failure.unwrap_or_else(|| {
        Error::new("this file is LLVM bitcode")
            .with_help(format!("turn it into text: `llvm-dis {} -o - | irtool`", quote(file)))
    }))
}

/// Each `llvm-dis-N` on the path, the newest first, and then each `llvm-dis`, whose age is not known.
fn disassemblers() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let entries = std::env::split_paths(&path).flat_map(|folder| folder.read_dir()).flatten();
    let mut found: Vec<_> = entries
        .flatten()
        .filter_map(|entry| Some((version(entry.file_name().to_str()?)?, entry.path())))
        .collect();
    found.sort_by_key(|&(version, _)| Reverse(version));
    found.into_iter().map(|(_, program)| program).collect()
}

/// The number in the name of a disassembler, or zero if it has none. `None` for any other name.
fn version(name: &str) -> Option<u32> {
    match name.strip_suffix(EXE_SUFFIX)?.strip_prefix("llvm-dis")? {
        "" => Some(0),
        suffix => suffix.strip_prefix('-')?.parse().ok(),
    }
}

fn run(program: &Path, bitcode: &[u8]) -> io::Result<Output> {
    let mut input = tempfile::tempfile()?;
    input.write_all(bitcode)?;
    input.rewind()?;
    Command::new(program).args(["-o", "-"]).stdin(input).output()
}

/// The first line that a disassembler has printed, without its own name.
fn complaint(output: &Output) -> String {
    let errors = String::from_utf8_lossy(&output.stderr);
    let Some(line) = errors.lines().next() else { return output.status.to_string() };
    let message = line.split_once("error: ").map_or(line, |(_, message)| message);
    message.replace(char::is_control, " ")
}
