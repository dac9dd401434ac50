//! A small SSA IR with an optimizer, pass plugins and a JIT.
//!
//! ```
//! let source = "
//!     func @twice(%x: i64) -> i64 {
//!     entry:
//!       %slot = alloca i64
//!       store i64 %x, %slot
//!       %y = load i64 %slot
//!       %sum = add i64 %x, %y
//!       ret i64 %sum
//!     }";
//! let mut module = irtool::text::parse(source, "twice.ir")?;
//! irtool::pass::Pipeline::parse("mem2reg,cse")?.run(&mut module)?;
//! assert!(module.to_string().contains("%sum = add i64 %x, %x"));
//! # Ok::<(), irtool::Error>(())
//! ```
//!
//! | To | Start at | Feature |
//! |---|---|---|
//! | Build or edit IR | [`ir::Function`], [`ir::Builder`], [`ir::Module`] | |
//! | Read or write it | [`text`] | |
//! | Write a pass | [`prelude`], [`pass::FunctionPass`], [`analysis`], [`transform`] | |
//! | Run passes | [`pass::Pipeline`] | `passes` for the built-in ones |
//! | Run a program | `exec::Engine` | `exec` |
//! | Exchange IR with LLVM | `llvm` | `llvm` |
//! | Prove a pass right | `prove::Prover` | `prove` |
//!
//! The guides are `docs/write-a-pass.md` and `docs/embed.md`. All that this documentation shows is kept
//! in every later release, as `docs/compatibility.md` says.

#![warn(missing_docs, unnameable_types)]
#![deny(unsafe_code, clippy::undocumented_unsafe_blocks)]

// The parser that pest generates names this crate.
extern crate alloc;
// The built-in passes name this crate just as a plugin does.
extern crate self as irtool;

pub mod analysis;
mod call_stack;
mod error;
#[cfg(feature = "exec")]
#[expect(unsafe_code, reason = "the engines run programs with real pointers")]
pub mod exec;
pub mod ir;
#[cfg(feature = "llvm")]
pub mod llvm;
mod parallel;
pub mod pass;
#[cfg(feature = "passes")]
#[path = "../passes/mod.rs"]
#[forbid(unsafe_code)]
mod passes;
#[cfg(feature = "prove")]
pub mod prove;
mod signals;
pub mod text;
pub mod transform;
#[doc(hidden)]
pub mod unstable;

pub use error::{Error, ErrorKind, Result};

/// Compiles and runs the code of the guides.
#[cfg(doctest)]
#[doc = include_str!("../docs/write-a-pass.md")]
struct WriteAPass;

#[cfg(doctest)]
#[doc = include_str!("../docs/analyses.md")]
struct Analyses;

#[cfg(all(doctest, feature = "exec"))]
#[doc = include_str!("../docs/embed.md")]
struct Embed;

#[cfg(doctest)]
#[doc = include_str!("../docs/prove.md")]
struct Prove;

/// All that a pass or a front end usually needs.
pub mod prelude {
    pub use crate::ir::{
        Access, Attrs, Block, Builder, Constant, Datum, FloatCond, Form, Function, Global, Id,
        IdMap, IdSet, Inst, IntCond, Linkage, Module, Op, Signature, Symbol, Symbols, Type, Value,
        ValueKind,
    };
    pub use crate::pass::{Context, FunctionPass, ModuleContext, ModulePass, Needs, Params};
    pub use crate::{Error, Result, register_pass, transform};
}
