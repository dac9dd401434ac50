//! Writing, registering and running passes.
//!
//! ```
//! use irtool::prelude::*;
//!
//! struct SubSelf;
//!
//! register_pass!(function "sub-self", "Turns x - x into 0", SubSelf);
//!
//! impl FunctionPass for SubSelf {
//!     fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()> {
//!         for inst in func.inst_list() {
//!             if let (Op::Sub, &[x, y]) = func.view(inst) && x == y {
//!                 let zero = func.int(func.ty(x), 0);
//!                 func.replace_with_value(inst, zero);
//!                 cx.count("folded", 1);
//!             }
//!         }
//!         Ok(())
//!     }
//! }
//! # assert!(irtool::pass::Pipeline::parse("sub-self").is_ok());
//! ```

#[cfg(feature = "passes")]
mod command;
mod context;
mod instruments;
mod jobs;
mod lookalikes;
pub(crate) mod observer;
mod params;
mod pipeline;
#[expect(unsafe_code, reason = "the boundary is a C ABI")]
pub(crate) mod plugin;
mod presets;
mod promises;
mod registry;
mod report;
mod restore;
pub(crate) mod runner;
mod segment;

pub use context::{Context, ModuleContext};
pub use instruments::RunOptions;
pub use params::Params;
pub use pipeline::Pipeline;
pub use presets::Point;
#[doc(hidden)]
pub use registry::{Pass, Registration};
pub use registry::{PassInfo, Registry};
pub use report::{PassReport, Report};

#[doc(hidden)]
pub use inventory::submit as __submit;
#[doc(hidden)]
pub use plugin::exported as __plugin;

use crate::Result;
use crate::ir::{Function, Module};

/// A pass over one function at a time. The runner calls it on several functions at once.
pub trait FunctionPass: Send + Sync {
    /// The form that the function must be in. The runner converts it first if it is not.
    fn needs(&self) -> Needs {
        Needs::PlainSsa
    }

    /// Whether the pass is right on vector instructions. If not, the runner
    /// [scalarizes](crate::transform::scalarize) the function first.
    fn knows_vectors(&self) -> bool {
        false
    }

    /// Transforms `func`, and leaves it valid. The runner notices by itself whether it changed.
    fn run(&self, func: &mut Function, cx: &mut Context) -> Result<()>;
}

/// A pass over a whole module. Only such a pass can add or remove symbols.
pub trait ModulePass: Send + Sync {
    /// The form that every function must be in. The runner converts those that are not.
    fn needs(&self) -> Needs {
        Needs::PlainSsa
    }

    /// Whether the pass is right on vector instructions. If not, the runner
    /// [scalarizes](crate::transform::scalarize) every function first.
    fn knows_vectors(&self) -> bool {
        false
    }

    /// Transforms `module`, and leaves it valid.
    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()>;
}

/// The forms of function that a pass can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Needs {
    /// SSA without fused instructions.
    PlainSsa,
    /// SSA, with or without fused instructions.
    Ssa,
    /// SSA or `nonssa`, without fused instructions.
    Plain,
    /// Whatever comes.
    Any,
}

impl Needs {
    fn new(ssa: bool, plain: bool) -> Self {
        match (ssa, plain) {
            (true, true) => Self::PlainSsa,
            (true, false) => Self::Ssa,
            (false, true) => Self::Plain,
            (false, false) => Self::Any,
        }
    }

    fn ssa(self) -> bool {
        matches!(self, Self::PlainSsa | Self::Ssa)
    }

    fn plain(self) -> bool {
        matches!(self, Self::PlainSsa | Self::Plain)
    }
}

/// Registers a pass under a name, with a description for `-print-passes`.
///
/// The last argument is the pass, or a closure that makes it from its [`Params`]:
///
/// ```
/// # use irtool::prelude::*;
/// struct Unroll { limit: u32 }
///
/// register_pass!(function "unroll", "Unrolls small loops; `limit` is their size", |params| {
///     Ok(Unroll { limit: params.get("limit", 8)? })
/// });
/// # impl FunctionPass for Unroll {
/// #     fn run(&self, _: &mut Function, _: &mut Context) -> Result<()> { Ok(()) }
/// # }
/// ```
///
/// Write `module` in place of `function` for a [`ModulePass`].
#[macro_export]
macro_rules! register_pass {
    ($kind:ident $name:literal, $description:expr, |$params:pat_param| $make:expr $(,)?) => {
        $crate::pass::__submit! {
            $crate::pass::Registration::$kind($name, $description, module_path!(), |params| {
                let make = |$params: &mut $crate::pass::Params| -> $crate::Result<_> { $make };
                make(params).map($crate::pass::Pass::$kind)
            })
        }
    };
    ($kind:ident $name:literal, $description:expr, $pass:expr $(,)?) => {
        $crate::register_pass!($kind $name, $description, |_| Ok($pass));
    };
}
