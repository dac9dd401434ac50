//! The options of `irtool filecheck`, spelt as for LLVM's FileCheck.

use std::path::PathBuf;
use std::sync::LazyLock;

use clap::{Arg, ArgAction, Parser, ValueEnum};

use super::directive;

/// Match standard input against the CHECK lines of a file
#[derive(Parser)]
#[command(name = "irtool filecheck", args_override_self = true, after_help = EXAMPLES)]
#[command(version, mut_args = with_optional_value)]
pub struct Options {
    /// The file that holds the CHECK lines
    pub check_file: PathBuf,
    /// Match this file instead of standard input
    #[arg(long, value_name = "FILE")]
    pub input_file: Option<PathBuf>,
    /// The words that start a directive [default: CHECK]
    #[arg(long, alias = "check-prefix", value_name = "A,B", value_delimiter = ',')]
    #[arg(value_parser = directive::parse_prefix)]
    pub(super) check_prefixes: Vec<String>,
    /// The words that hide the rest of their line
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "COM,RUN")]
    #[arg(value_parser = directive::parse_prefix)]
    pub(super) comment_prefixes: Vec<String>,
    /// Forbid a pattern everywhere that no directive matches
    #[arg(long, value_name = "PATTERN")]
    pub(super) implicit_check_not: Vec<String>,
    /// Define a string variable, or with #NAME=EXPRESSION a numeric one
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub(super) definitions: Vec<String>,
    /// Make each positive pattern match a whole line
    #[arg(long)]
    pub match_full_lines: bool,
    /// Do not treat a run of spaces and tabs as one space
    #[arg(long)]
    pub strict_whitespace: bool,
    /// Match letters in either case
    #[arg(long)]
    pub(super) ignore_case: bool,
    /// Forget variables at each CHECK-LABEL, unless their names start with $
    #[arg(long)]
    pub(super) enable_var_scope: bool,
    /// Accept empty input
    #[arg(long)]
    pub(super) allow_empty: bool,
    /// Accept a prefix that no directive uses
    #[arg(long)]
    pub(super) allow_unused_prefixes: bool,
    /// Let the matches of neighbouring CHECK-DAG lines overlap
    #[arg(long)]
    pub(super) allow_deprecated_dag_overlap: bool,
    /// Say where each directive matches
    #[arg(short = 'v', long = "v")]
    pub(super) verbose: bool,
    /// Like -v, and also name each excluded pattern that is absent
    #[arg(long = "vv")]
    pub(super) very_verbose: bool,
    /// Accepted for LLVM's sake; the output has no colours
    #[arg(long)]
    color: bool,
    /// How much input a failure shows: the part around it, all, or none
    #[arg(long, value_name = "WHEN", default_value = "fail")]
    pub(super) dump_input: Dump,
    /// Which lines of input those are [default: all with -dump-input=always, else error]
    #[arg(long, value_name = "LINES")]
    pub(super) dump_input_filter: Option<DumpFilter>,
    /// How many lines of input a failure shows to either side
    #[arg(long, value_name = "LINES", default_value = "4")]
    pub(super) dump_input_context: usize,
}

const EXAMPLES: &str = "\
Examples:
  irtool -passes=cse test.ir | irtool filecheck test.ir
  irtool filecheck test.ir -check-prefix=O2 -input-file=out.ir -DTYPE=i64";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Dump {
    Fail,
    Always,
    Never,
}

/// Every line that a failure marks is part of the error, so the last three are the same here.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DumpFilter {
    All,
    AnnotationFull,
    Annotation,
    Error,
}

impl Options {
    /// The words that start a directive.
    pub fn prefixes(&self) -> &[String] {
        static DEFAULT: LazyLock<[String; 1]> = LazyLock::new(|| ["CHECK".to_owned()]);
        if self.check_prefixes.is_empty() { &*DEFAULT } else { &self.check_prefixes }
    }
}

/// Lets a switch be written `-name=true` or `-name=0` too.
fn with_optional_value(arg: Arg) -> Arg {
    if !matches!(arg.get_action(), ArgAction::SetTrue) {
        return arg;
    }
    arg.action(ArgAction::Set)
        .num_args(0..=1)
        .require_equals(true)
        .value_name("BOOL")
        .value_parser(parse_switch)
        .default_missing_value("true")
        .default_value("false")
        .hide_default_value(true)
}

fn parse_switch(text: &str) -> Result<bool, &'static str> {
    match text {
        "" | "1" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("write `true` or `false`"),
    }
}
