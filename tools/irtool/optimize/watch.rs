//! The options that watch the passes as they run.

use irtool::ir::Module;
use irtool::pass::{Pipeline, RunOptions};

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
    /// Print how long each pass took
    #[arg(long)]
    pub time_passes: bool,
    /// Print each pass's counters
    #[arg(long)]
    pub stats: bool,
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

    pub fn run_options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.verify_each = self.verify_each;
        options.opt_bisect_limit = self.opt_bisect_limit.map(|n| n.try_into().unwrap_or(u64::MAX));
        options.print_before = self.print_before.clone();
        options.print_after = self.print_after.clone();
        options.print_before_all = self.print_before_all;
        options.print_after_all = self.print_after_all;
        options.print_changed = self.print_changed;
        options.filter_print_funcs = self.functions().map(str::to_owned).collect();
        options
    }
}
