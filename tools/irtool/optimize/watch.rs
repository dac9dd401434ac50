//! The options that watch the passes as they run.

use irtool::ir::Module;
use irtool::pass::{PassInfo, Pipeline, RunOptions};
use regex::Regex;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Watching the passes (on standard error)")]
pub struct Watch {
    /// Verify the IR after every pass
    #[arg(long)]
    verify_each: bool,
    /// Number each run of a pass on a function, and skip those above N; -1 skips none
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(-1..))]
    opt_bisect_limit: Option<i64>,
    /// Print the IR before these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    print_before: Vec<String>,
    /// Print the IR after these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Print the IR before every pass
    #[arg(long)]
    print_before_all: bool,
    /// Print the IR after every pass
    #[arg(long)]
    print_after_all: bool,
    /// Print the IR after each pass that changed it
    #[arg(long)]
    print_changed: bool,
    /// Print only these functions
    #[arg(long, value_name = "FUNCTIONS", value_delimiter = ',')]
    filter_print_funcs: Vec<String>,
    /// Print what the passes whose names match have done, and why not more
    #[arg(long, value_name = "REGEX", value_parser = parse_pattern)]
    #[arg(aliases = ["pass-remarks-missed", "pass-remarks-analysis"])]
    pass_remarks: Vec<String>,
    /// Print how long each pass took
    #[arg(long)]
    pub time_passes: bool,
    /// Print each pass's counters
    #[arg(long)]
    pub stats: bool,
}

fn parse_pattern(text: &str) -> Result<String, regex::Error> {
    Regex::new(text).map(|_| text.to_owned())
}

/// The names of the passes of `pipeline` in which `pattern` is found.
fn matching(pattern: &str, pipeline: &Pipeline) -> Vec<String> {
    let pattern = Regex::new(pattern).expect("it has been parsed before");
    let is_meant =
        |pass: &&PassInfo| pattern.is_match(pass.name()) || pattern.is_match(&pass.full_name());
    pipeline.passes().filter(is_meant).map(PassInfo::full_name).collect()
}

impl Watch {
    /// Whether nothing looks at the passes as they run.
    pub fn is_off(&self) -> bool {
        *self == Self::default()
    }

    /// Warnings about names for which nothing would ever be printed.
    pub fn warnings(&self, pipeline: &Pipeline, module: &Module) -> Vec<String> {
        let runs = |name: &&String| {
            let bare = name.split('<').next().and_then(|name| name.rsplit("::").next());
            matches!(bare, Some("to-ssa" | "expand-fused"))
                || pipeline.passes().any(|pass| bare == Some(pass.name()))
        };
        let passes = self.print_before.iter().chain(&self.print_after).filter(|name| !runs(name));
        let passes =
            passes.chain(self.pass_remarks.iter().filter(|it| matching(it, pipeline).is_empty()));
        let functions = self.functions().filter(|name| module.symbols().find(name).is_none());
        let passes = passes.map(|name| format!("`{name}` is not in the pipeline `{pipeline}`"));
        passes.chain(functions.map(|name| format!("there is no `@{name}` to print"))).collect()
    }

    /// The number of the last step to run.
    pub fn last_step(&self) -> usize {
        self.opt_bisect_limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
    }

    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.filter_print_funcs.iter().map(|name| name.trim_start_matches('@'))
    }

    pub fn run_options(&self, pipeline: &Pipeline) -> RunOptions {
        let mut options = RunOptions::default();
        options.verify_each = self.verify_each;
        options.opt_bisect_limit = self.opt_bisect_limit.map(|n| n.try_into().unwrap_or(u64::MAX));
        options.print_before = self.print_before.clone();
        options.print_after = self.print_after.clone();
        options.print_before_all = self.print_before_all;
        options.print_after_all = self.print_after_all;
        options.print_changed = self.print_changed;
        options.filter_print_funcs = self.functions().map(str::to_owned).collect();
        options.pass_remarks =
            self.pass_remarks.iter().flat_map(|it| matching(it, pipeline)).collect();
        options
    }
}
