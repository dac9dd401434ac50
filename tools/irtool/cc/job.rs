//! One command of clang's driver: the front end (`-cc1`), the assembler or the linker.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::File;
use std::io::Seek;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use irtool::exec::Architecture;

use crate::failure::Failure;
use crate::quote::quote;

/// The starts of the options and target features that only LLVM's passes or its code generator carry out.
const NEEDS_LLVM: &[&str] = &[
    // Instrumentation.
    "-fsanitize=",
    "-fsanitize-coverage",
    "-fprofile-instrument=",
    "-coverage-data-file",
    "-coverage-notes-file",
    "-fxray-instrument",
    "-fpass-plugin=",
    "-pg",
    // Other outputs.
    "-fembed-bitcode",
    "-split-dwarf-output",
    "-stack-usage-file",
    // Another ABI, or limits on the code.
    "-fsplit-stack",
    "-femulated-tls",
    "-fsemantic-interposition",
    "-mcmodel=",
    "-disable-red-zone",
    "+soft-float",
    "+reserve-",
    "+retpoline",
    "+lvi-",
    "+harden-sls",
];
/// Whole words: the features without which there are no registers for floats.
const NO_FLOATS: [&str; 4] = ["-sse", "-sse2", "-fp-armv8", "-neon"];

/// A program and its arguments.
pub struct Job(Vec<OsString>);

impl Job {
    pub fn new(words: Vec<OsString>) -> Self {
        Self(words)
    }

    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|own| own == word)
    }

    fn values<'a>(&'a self, option: &'a str) -> impl DoubleEndedIterator<Item = &'a OsStr> {
        self.0.windows(2).filter(move |pair| pair[0] == option).map(|pair| &*pair[1])
    }

    fn texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|word| word.to_str())
    }

    /// Whether it is the front end, and ends in an object or in assembly text. An older clang says `-S`
    /// beside `-emit-llvm`.
    pub fn generates_code(&self) -> bool {
        let is_front_end = self.0.get(1).is_some_and(|word| word == "-cc1");
        let writes_code = self.has("-emit-obj") || self.has("-S") && !self.has("-emit-llvm");
        is_front_end && writes_code && self.output().is_some()
    }

    /// The front end's source file.
    pub fn input(&self) -> &Path {
        self.0.last().map_or(Path::new(""), Path::new)
    }

    pub fn output(&self) -> Option<&Path> {
        self.values("-o").next_back().map(Path::new)
    }

    pub fn reads_output_of(&self, other: &Self) -> bool {
        other.output().is_some_and(|output| self.0.iter().any(|word| word == output))
    }

    pub fn writes_into(&self, folder: &Path) -> bool {
        self.output().is_some_and(|output| output.starts_with(folder))
    }

    pub fn remove_output(&self) {
        _ = self.output().filter(|path| path.is_file()).map(std::fs::remove_file);
    }

    /// What follows `-O`.
    pub fn level(&self) -> &str {
        match self.texts().rev().find_map(|word| word.strip_prefix("-O")) {
            None | Some("0") => "0",
            Some("" | "1" | "g") => "1",
            Some(_) => "2",
        }
    }

    pub fn wants_debug_info(&self) -> bool {
        self.texts().any(|word| word.starts_with("-debug-info-kind="))
    }

    /// The machine, or else why this job is not for us.
    pub fn architecture(&self) -> Result<Architecture, String> {
        let needs_llvm = |word: &&str| {
            let asks_for_syntax = word.ends_with("x86-asm-syntax=intel") && self.has("-S");
            let is_listed = NEEDS_LLVM.iter().any(|start| word.starts_with(start));
            is_listed && *word != "-mcmodel=small" || NO_FLOATS.contains(word) || asks_for_syntax
        };
        if let Some(option) = self.texts().find(needs_llvm) {
            return Err(format!(
                "only LLVM carries out `{}`",
                option.split(',').next().unwrap_or(option)
            ));
        }
        let triple = self.values("-triple").next().unwrap_or_default().to_string_lossy();
        let known = triple.split('-').next().and_then(|name| name.parse().ok());
        let known = known.filter(|_| triple.contains("-linux"));
        known.ok_or_else(|| format!("the target `{triple}` is not supported"))
    }

    /// The same job, but it prints LLVM IR as it is before LLVM's optimizer. With `is_for_people`, that has
    /// the names and the lines of the source.
    pub fn stopping_at_ir(&self, is_for_people: bool) -> Self {
        let mut words = self.0.clone();
        if let Some(option) = words.iter().rposition(|word| word == "-o") {
            words[option + 1] = "-".into();
        }
        let is_dropped = |word: &OsString| {
            word == "-emit-obj" || word == "-S" || is_for_people && word == "-discard-value-names"
        };
        words.retain(|word| !is_dropped(word));
        let mut added = vec!["-emit-llvm"];
        // At `-O0`, LLVM's passes only do what the language demands, such as splitting coroutines.
        added.extend((self.level() != "0").then_some("-disable-llvm-passes"));
        let adds_lines = is_for_people && !self.wants_debug_info();
        added.extend(adds_lines.then_some("-debug-info-kind=line-tables-only"));
        words.splice(2..2, added.into_iter().map(OsString::from));
        Self(words)
    }

    /// The same job, for when its warnings have been shown.
    pub fn without_warnings(&self) -> Self {
        Self([&self.0[..2], &["-w".into()], &self.0[2..]].concat())
    }

    /// `input` stands in for standard input.
    pub fn run(&self, input: Option<&File>) -> Result<(), Failure> {
        let status = self.command(input).and_then(|mut command| command.status());
        self.check(status.map_err(|error| self.cannot_run(error))?)
    }

    /// Runs it, and gives what it prints.
    pub fn capture(&self, input: Option<&File>) -> Result<Vec<u8>, Failure> {
        let output = self.command(input).and_then(|mut it| it.stderr(Stdio::inherit()).output());
        let output = output.map_err(|error| self.cannot_run(error))?;
        self.check(output.status).map(|()| output.stdout)
    }

    fn command(&self, input: Option<&File>) -> std::io::Result<Command> {
        let mut command = Command::new(&self.0[0]);
        if let Some(mut file) = input {
            file.rewind()?;
            command.stdin(file.try_clone()?);
        }
        command.args(&self.0[1..]);
        Ok(command)
    }

    fn cannot_run(&self, error: std::io::Error) -> Failure {
        Failure::error(format!("cannot run `{}`: {error}", self.0[0].display()))
    }

    /// clang's own parts explain their failures.
    fn check(&self, status: ExitStatus) -> Result<(), Failure> {
        match (self.has("-cc1") || self.has("-cc1as"), status.code()) {
            (_, Some(0)) => Ok(()),
            (true, Some(_)) => Err(Failure::Failed(String::new())),
            _ => Err(Failure::error(format!("`{}` has failed: {status}", self.0[0].display()))),
        }
    }
}

/// As `clang -v` shows it, in which CMake looks for the linker's libraries.
impl fmt::Display for Job {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|word| write!(out, " {}", quote(word)))
    }
}
