//! The engines that run programs.
//!
//! ```
//! use irtool::exec::{Engine, EngineKind};
//!
//! let source = "
//!     extern @report(i64)
//!     func @half(%x: i64) -> i64 {
//!     entry:
//!       call void @report(i64 %x)
//!       %half = sdiv i64 %x, 2
//!       ret i64 %half
//!     }";
//! let mut engine = Engine::with_options(EngineKind::Auto.into())?;
//! engine.define_host("report", |x: i64| Ok(println!("halving {x}")))?;
//! let module = irtool::text::parse(source, "half.ir")?;
//! // SAFETY: the module touches no memory, and calls only our closure.
//! unsafe { engine.add(module)? };
//! assert_eq!(engine.invoke::<i64>("half", (84i64,))?, 42);
//! # Ok::<(), irtool::Error>(())
//! ```
//!
//! A program uses real pointers and calls the host's C library. Running one is running native code:
//! an engine is no sandbox, and [`Engine::add`] is `unsafe`.
//!
//! There is a backend for Linux on x86-64 and AArch64, and for Apple silicon. On other hosts, only the
//! interpreter and the VM run, and a program cannot call C.

#![cfg_attr(not(backend), allow(dead_code, reason = "it serves machine code and C"))]

// The layers, from the top. Each imports only from those after it, which a test checks.
pub(crate) mod engine;
mod tiering;

mod meta;

mod interp;
mod trace;
mod vm;

pub(crate) mod program;
mod system;

#[forbid(unsafe_code)]
pub(crate) mod aot;
#[forbid(unsafe_code)]
mod assembler;
#[forbid(unsafe_code)]
pub(crate) mod codegen;
#[forbid(unsafe_code)]
pub(crate) mod feedback;
mod options;
mod profile;
mod stats;
mod trace_log;

#[cfg(all(test, backend))]
mod tests;

pub use aot::{Architecture, CodeOptions, Cpu, assembly, object};
pub use engine::{Engine, EngineRef, Frame, Handle, HostFunction, Interrupter, Scalar, Scalars};
pub use options::{EngineKind, EngineOptions};
pub use profile::Profile;
pub use stats::Stats;
pub use trace_log::{ExitLog, TraceLog};
