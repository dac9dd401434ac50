//! The options of the main command.

use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use irtool::exec::CodeOptions;
use irtool::ir::Module;
use irtool::unstable::Purpose;

use super::inspect::Inspect;
use super::machine::Machine;
use super::passes::Passes;
use super::watch::Watch;
use super::{Format, Output, is_same_file, mistaken};
use crate::failure::Failure;

const EPILOGUE: &str = "\
Other commands:
  irtool cc, irtool c++     Compile as clang does, with the passes of $IRTOOL_FLAGS and our backend
  irtool test PATH...       Run the tests in files with `; RUN:` lines
  irtool filecheck FILE     Check standard input against the `CHECK:` lines of FILE
  irtool prove BEFORE AFTER Prove that the functions of two files do the same
  irtool reduce FILE        Shrink a module while a fault stays in it
  irtool stress             Try passes or an engine on random programs
  irtool new-plugin DIR     Make a crate for a pass of your own

Examples:
  irtool -passes=mem2reg,cse file.ir                 Print the optimized IR
  irtool -O2 -jit file.ir -- one two                 Optimize and run, with arguments
  irtool -O2 main.ll lib.ll -o program.ir            Link LLVM IR, optimize and convert it
  irtool -O2 -target=aarch64 file.ir -o file.o       Compile an object for another machine
  irtool -entry=squares file.ir -- 10                Call one function
  irtool -O2 -print-changed -disable-output file.ir  See what each pass does
  irtool -load-pass-plugin=libmy.so -p my file.ir    Run a plugin's pass
  irtool -O2 -check-each -disable-output file.ir     Find the pass that miscompiles it
  irtool -p my-pass -prove -disable-output file.ir   Prove each step right, or show why it is not
  irtool -O2 -report=out.html -run file.ir           Step through the passes in a browser
  irtool -emit=dot file.ir | dot -Tsvg > cfg.svg     Draw the control flow

An option takes one dash or two, and its value follows `=` or a space.";

/// Optimizes, converts and runs programs in a small SSA IR.
#[derive(clap::Parser)]
#[command(name = "irtool", version, after_help = EPILOGUE, args_override_self = true)]
pub struct Options {
    /// IR, JSON, LLVM IR or bitcode, told by its content; several are linked; `-` or none is standard input
    #[arg(value_name = "FILE")]
    pub inputs: Vec<PathBuf>,

    #[command(flatten)]
    pub passes: Passes,
    /// After the passes, optimize by the counts that -profile-json wrote for the same input and passes
    #[arg(long, value_name = "FILE", help_heading = "Passes")]
    pub profile_use: Option<PathBuf>,
    /// List the passes, and stop
    #[arg(long, help_heading = "Passes")]
    pub print_passes: bool,
    /// Print irtool.h, with the hints for meta-tracing, and stop
    #[arg(long, help_heading = "Running")]
    pub print_c_header: bool,
    /// Print the pipeline with its presets spelt out, and stop
    #[arg(long, help_heading = "Passes")]
    pub print_pipeline_passes: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Passes")]
    pub threads: Option<NonZeroUsize>,

    /// Write to this file, which only a complete one replaces
    #[arg(short, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// What to write [default: by the extension of -o, else ir]
    #[arg(long, value_name = "FORMAT", help_heading = "Output")]
    emit: Option<Format>,
    /// Write the language of the input
    #[arg(short = 'S', help_heading = "Output")]
    same_language: bool,
    /// Write nothing
    #[arg(long, help_heading = "Output")]
    disable_output: bool,
    /// Give input without debug information the lines of its own file; show running code to gdb
    #[arg(short = 'g', help_heading = "Output")]
    pub debug: bool,
    #[command(flatten)]
    pub machine: Machine,

    #[command(flatten)]
    pub run: crate::run::Options,
    #[command(flatten)]
    pub watch: Watch,
    #[command(flatten)]
    pub inspect: Inspect,
}

impl Options {
    /// Whether the module is to be written.
    pub fn writes(&self) -> bool {
        let asked = self.output.is_some() || self.emit.is_some();
        !self.disable_output && (asked || !self.run.wanted())
    }

    /// What the module is read for.
    pub fn purpose(&self) -> Purpose<'_> {
        let runs = self.run.wanted() || self.inspect.checks();
        Purpose {
            entry: runs.then(|| self.run.entry.as_deref().unwrap_or("main")),
            is_kept: self.writes(),
            has_libraries: !self.run.dlopen.is_empty(),
        }
    }

    /// The settings for `-emit=asm` and `-emit=obj`.
    pub fn code_options(&self) -> CodeOptions {
        let mut options = self.machine.code_options(self.run.baseline_cpu);
        options.sibling_calls = self.passes.has_full_preset();
        options
    }

    /// Refuses a `-target` or `-mcpu` that does not suit the rest. A report shows machine code too.
    pub fn check_machine(&self, format: Option<Format>) -> Result<(), Failure> {
        let is_code = matches!(format, Some(Format::Asm | Format::Obj));
        let writes_code = is_code || self.inspect.reports();
        self.machine.check(self.run.baseline_cpu, writes_code, self.run.wanted())
    }

    /// Refuses a word that was not meant as an input, and arguments that no program would get.
    pub fn check_words(&self) -> Result<(), Failure> {
        let runs = self.run.wanted() || self.inspect.checks();
        if !runs && !self.run.args.is_empty() {
            return Err(Failure::usage(
                "what follows `--` is for the program, which is not run\nhelp: add `-run`",
            ));
        }
        if let Some(option) = self.run.idle_option(self.inspect.checks()) {
            return Err(Failure::usage(format!(
                "`{option}` is for the program, which is not run\nhelp: add `-run`"
            )));
        }
        let is_missing =
            |path: &Path| path != Path::new("-") && matches!(path.try_exists(), Ok(false));
        let Some(at) = self.inputs.iter().position(|path| is_missing(path)) else { return Ok(()) };
        let path = &self.inputs[at];
        match mistaken::by_name(&path.to_string_lossy(), runs && at > 0) {
            Some(help) => Err(Failure::io(path, format!("there is no such file\nhelp: {help}"))),
            None => Ok(()),
        }
    }

    /// Refuses a path for the report or the profile that cannot be written, or that would cost a file.
    pub fn check_side_files(&self) -> Result<(), Failure> {
        let mut taken: Vec<_> = self.inputs.iter().chain(&self.output).collect();
        taken.retain(|&path| path != Path::new("-"));
        let side_files = [
            ("report", &self.inspect.report, "html"),
            ("profile-json", &self.run.profile_json, "json"),
        ];
        for (option, path, extension) in side_files {
            let Some(path) = path else { continue };
            // In `-report file.ir`, the input has become the option's value.
            let is_module = Format::by_extension(Some(path))?.is_some()
                && path.extension() != Some(OsStr::new(extension));
            if is_module || taken.iter().any(|other| is_same_file(path, other)) {
                return Err(Failure::usage(format!(
                    "`-{option}` names an input or an output\nhelp: write `-{option}=out.{extension}`"
                )));
            }
            Output::open(Some(path))?;
            taken.push(path);
        }
        Ok(())
    }

    /// Refuses to empty a file where `-o file.ir` was most likely meant to read it.
    pub fn check_forgotten_input(&self, module: &Module) -> Result<(), Failure> {
        let has_contents =
            |path: &&PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
        let is_forgotten = self.inputs.is_empty() && module.symbols().iter().next().is_none();
        match self
            .output
            .as_ref()
            .filter(|path| is_forgotten && self.writes() && has_contents(path))
        {
            Some(path) => Err(Failure::usage(format!(
                "there is no input, and `{}` would be emptied\nhelp: name the input, or `-` for standard input",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    /// The format to write, or `None` for that of the input.
    pub fn format(&self) -> Result<Option<Format>, Failure> {
        let by_extension = Format::by_extension(self.output.as_deref())?;
        Ok(self.emit.or(by_extension).or((!self.same_language).then_some(Format::Ir)))
    }
}

impl Format {
    /// The format that the name of an output file asks for.
    pub fn by_extension(path: Option<&Path>) -> Result<Option<Self>, Failure> {
        Ok(match path.and_then(Path::extension).and_then(OsStr::to_str) {
            Some("bc") => {
                return Err(Failure::usage(
                    "irtool does not write LLVM bitcode\n\
                     help: write a `.ll` file, and give that to `llvm-as`",
                ));
            }
            Some("ir") => Some(Self::Ir),
            Some("ll") => Some(Self::Llvm),
            Some("json") => Some(Self::Json),
            Some("dot" | "gv") => Some(Self::Dot),
            Some("s") => Some(Self::Asm),
            Some("o") => Some(Self::Obj),
            _ => None,
        })
    }
}
