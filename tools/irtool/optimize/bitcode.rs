//! LLVM bitcode, which `llvm-dis` turns into text for us.

use std::io::{self, Seek, Write};
use std::path::Path;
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
    for (_, program) in crate::programs::versions("llvm-dis") {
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
