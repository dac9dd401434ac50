//! The kinds of engine, and their settings.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use crate::Error;
use crate::pass::Pipeline;

/// How a program is run. Every kind gives the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum EngineKind {
    /// The IR itself, as plainly as possible: the judge of the passes and of the other engines.
    Interp,
    /// Each function compiled to machine code at its first call.
    Native,
    /// Whichever mix of the others reaches the result soonest.
    #[default]
    Auto,
}

impl EngineKind {
    /// Every kind.
    pub const ALL: &[Self] = &[Self::Interp, Self::Native, Self::Auto];

    /// The name after `-engine=`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Interp => "interp",
            Self::Native => "native",
            Self::Auto => "auto",
        }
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
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EngineOptions {
    /// How programs are run.
    pub kind: EngineKind,
    /// Shared libraries in which to look for what a module only declares.
    pub libraries: Vec<PathBuf>,
    /// Function passes to run on each function just before its first call.
    pub passes: Pipeline,
    /// Count what is executed, for [`Engine::profile`](super::Engine::profile). Only engines that
    /// make no machine code can.
    pub profile: bool,
    /// Use only the instructions that every CPU of the host's architecture has.
    pub baseline_cpu: bool,
}

impl From<EngineKind> for EngineOptions {
    fn from(kind: EngineKind) -> Self {
        Self { kind, ..Self::default() }
    }
}
