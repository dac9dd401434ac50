//! The kinds of engine, and their settings.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use crate::Error;
use crate::pass::Pipeline;

/// How a program is run. Every kind gives the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum EngineKind {
    /// The IR itself, as plainly as possible: the judge of the passes and of the other engines.
    Interp,
    /// Register bytecode, with fused instructions.
    Vm,
    /// The VM, with the paths through hot loops recorded and compiled.
    Trace,
    /// Each function compiled to machine code at its first call.
    Native,
    /// Whichever mix of the others reaches the result soonest. On a host with no backend, the VM.
    #[default]
    Auto,
}

impl EngineKind {
    /// Every kind.
    pub const ALL: &[Self] = &[Self::Interp, Self::Vm, Self::Trace, Self::Native, Self::Auto];

    /// The name after `-engine=`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Interp => "interp",
            Self::Vm => "vm",
            Self::Trace => "trace",
            Self::Native => "native",
            Self::Auto => "auto",
        }
    }

    pub(super) fn traces(self) -> bool {
        matches!(self, Self::Trace | Self::Auto)
    }

    pub(super) fn compiles_functions(self) -> bool {
        matches!(self, Self::Native | Self::Auto)
    }
}

impl fmt::Display for EngineKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl FromStr for EngineKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|kind| kind.name()).collect();
            Error::new(format!("unknown engine `{name}`"))
                .with_help(format!("the engines are: {}", names.join(", ")))
        })
    }
}

/// The settings of an [`Engine`](super::Engine).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EngineOptions {
    /// How programs are run.
    pub kind: EngineKind,
    /// Function passes to run on each function just before its first call.
    pub passes: Pipeline,
    /// Count what is executed, for [`Engine::profile`](super::Engine::profile). `Trace` cannot,
    /// and `Auto` then stands for `Native`.
    pub profile: bool,
    /// Use only the instructions that every CPU of the host's architecture has.
    pub baseline_cpu: bool,
    /// Whether the VM fuses instructions.
    pub superinst: bool,
    /// After how many rounds a loop is hot, and under `auto` after how many calls a function is.
    pub trace_threshold: u32,
    /// The function passes that optimize each trace.
    pub trace_passes: Pipeline,
    /// Keep the text of each trace, for [`Engine::traces`](super::Engine::traces).
    pub log_traces: bool,
    /// List all machine code in `/tmp/perf-PID.map`, where Linux's `perf` looks for its names.
    pub perf_map: bool,
    /// Show all machine code to gdb, with its source lines, and let unwinders and profilers pass through
    /// its frames. `Auto` then stands for `Native`, so that every frame is one that they can see.
    pub debug: bool,
    /// Have all code look out for an [`Interrupter`](super::Interrupter), which slows it a little.
    pub interruptible: bool,
}

impl EngineOptions {
    /// Whether the hints for meta-tracing are heeded.
    pub(super) fn traces_guests(&self) -> bool {
        self.kind.traces()
    }
}

impl Default for EngineOptions {
    fn default() -> Self {
        // Parsing would take longer than all the rest of making an engine.
        static TRACE_PASSES: LazyLock<Pipeline> = LazyLock::new(|| {
            let text = "copy-prop,fold,cse,dce,simplifycfg<no-thread;no-select>";
            Pipeline::parse(text).expect("these are built in")
        });
        Self {
            kind: EngineKind::default(),
            passes: Pipeline::default(),
            profile: false,
            baseline_cpu: false,
            superinst: true,
            trace_threshold: 1000,
            trace_passes: TRACE_PASSES.clone(),
            log_traces: false,
            perf_map: false,
            debug: false,
            interruptible: false,
        }
    }
}

impl From<EngineKind> for EngineOptions {
    fn from(kind: EngineKind) -> Self {
        Self { kind, ..Self::default() }
    }
}
