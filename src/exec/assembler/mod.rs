//! Runs the system's assembler over the text that a module's `assembly` facts hold.

mod object;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::process::Command;

pub(super) use object::{Object, Relocation, Section, Symbol};

use super::codegen::Machine;
use crate::ir::{self, Declaration, Module, Symbols};
use crate::{Error, Result};

/// Names the assembler, and any options for it.
const VARIABLE: &str = "IRTOOL_AS";

/// The assembly of one module.
pub(super) struct Source<'a> {
    symbols: &'a Symbols,
    text: String,
    /// Each with the number of its first line in the text.
    pieces: Vec<(usize, &'a Declaration)>,
    /// What each `.symver` says: a name, and the name with a version that it stands for. The symbol is
    /// mostly the module's, so the assembler could do nothing with these.
    pub versions: Vec<(String, String)>,
}

impl<'a> Source<'a> {
    pub fn of(module: &'a Module) -> Self {
        Self::new(module.symbols(), &module.assembly_in_use())
    }

    /// `pieces` are what [`Module::assembly_in_use`] gives.
    pub fn new(symbols: &'a Symbols, pieces: &[ir::Symbol]) -> Self {
        let mut this = Self { symbols, text: String::new(), pieces: vec![], versions: vec![] };
        let mut lines = 0;
        for declared in pieces.iter().map(|&it| &symbols[it]) {
            this.pieces.push((lines + 1, declared));
            for line in declared.assembly_source().lines() {
                match version(line) {
                    Some(version) => this.versions.push(version),
                    None => this.text += line,
                }
                this.text.push('\n');
                lines += 1;
            }
        }
        this
    }

    /// Whether no line is more than one of these directives.
    pub fn has_only(&self, directives: &[&str]) -> bool {
        let is_idle = |line: &str| {
            let word = line.split_ascii_whitespace().next();
            !line.contains(';') && word.is_none_or(|it| it == ".text" || directives.contains(&it))
        };
        self.text.lines().all(is_idle)
    }

    pub fn assemble(&self, machine: Machine) -> Result<Object> {
        let mut command = command(machine);
        let name = command.get_program().display().to_string();
        let outcome = self.run(&mut command).map_err(|error| {
            Error::new(format!("cannot run the assembler `{name}`: {error}"))
                .with_help(format!("install GNU binutils, or name an assembler in `{VARIABLE}`"))
        });
        let bytes = outcome.map_err(|error| self.locate(error, ""))?;
        let bytes = bytes.map_err(|messages| self.rejection(&name, &messages))?;
        Object::read(&bytes, machine.elf().machine).ok_or_else(|| {
            let error = Error::new(format!("`{name}` has made no ELF object for this target"));
            self.locate(error.with_help(format!("name another assembler in `{VARIABLE}`")), "")
        })
    }

    /// Of the first piece.
    pub fn position(&self) -> Option<ir::Position> {
        self.pieces.first()?.1.position()
    }

    /// Puts `error` at the first piece that has `word` in it, or else at the very first.
    pub fn locate(&self, error: Error, word: &str) -> Error {
        let has_word =
            |it: &&(_, &Declaration)| it.1.assembly().is_some_and(|it| it.contains(word));
        let piece = self.pieces.iter().find(has_word).or(self.pieces.first());
        self.symbols.locate(error, piece.and_then(|(_, declared)| declared.position()))
    }

    /// Gives the object, or else what the assembler has to say.
    fn run(&self, command: &mut Command) -> io::Result<Result<Vec<u8>, String>> {
        let folder = tempfile::tempdir()?;
        let [input, object] = ["in.s", "out.o"].map(|name| folder.path().join(name));
        fs::write(&input, &self.text)?;
        let output = command.arg("-o").arg(&object).stdin(File::open(input)?).output()?;
        Ok(match output.status.success() {
            true => Ok(fs::read(object).unwrap_or_default()),
            false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
        })
    }

    /// The first error among `messages`, at the declaration whose text it is about.
    fn rejection(&self, name: &str, messages: &str) -> Error {
        let Some((line, message)) = messages.lines().find_map(line_and_message) else {
            let error = Error::new(format!("the assembler `{name}` has failed"));
            let said = messages.lines().take(10).map(|line| line.escape_debug().to_string());
            return self.locate(said.fold(error, Error::with_help), "");
        };
        let mut error = Error::new(format!("the assembler says: {message}"));
        if let Some(statement) = self.text.lines().nth(line.saturating_sub(1)) {
            error = error.with_help(format!("it was reading `{}`", statement.trim()));
        }
        let piece = self.pieces.iter().rfind(|&&(first, _)| first <= line);
        self.symbols.locate(error, piece.and_then(|(_, declared)| declared.position()))
    }
}

fn command(machine: Machine) -> Command {
    let stated = std::env::var_os(VARIABLE).unwrap_or_default();
    let words: Vec<OsString> = match stated.to_str() {
        // A path may have spaces in it.
        Some(text) if !std::path::Path::new(text).is_file() => {
            text.split_ascii_whitespace().map(OsString::from).collect()
        }
        _ => vec![stated],
    };
    let default = match machine {
        Machine::X64(_) if !cfg!(target_arch = "x86_64") => "x86_64-linux-gnu-as",
        Machine::A64(_) if !cfg!(target_arch = "aarch64") => "aarch64-linux-gnu-as",
        _ => "as",
    };
    let mut command = Command::new(words.first().map_or(default.as_ref(), OsString::as_os_str));
    command.args(words.iter().skip(1)).env("LC_ALL", "C");
    command
}

/// Reads `.symver name, other@VERSION`.
fn version(line: &str) -> Option<(String, String)> {
    let mut names = line.trim().strip_prefix(".symver")?.split(',').map(|it| it.trim().to_owned());
    names.next().zip(names.next())
}

/// Reads GNU's `{standard input}:3: Error: …`, or LLVM's `<stdin>:3:1: error: …`.
fn line_and_message(text: &str) -> Option<(usize, &str)> {
    let (place, message) = text.split_once(": Error: ").or_else(|| text.split_once(": error: "))?;
    Some((place.split(':').nth(1)?.parse().ok()?, message))
}
