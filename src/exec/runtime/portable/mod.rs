//! What stands in for `system` on a host with no backend, with nothing but Rust's own library.
//!
//! The interpreters run, and there is neither machine code nor C. So a call that leaves an interpreter
//! can only lead back into the runtime, and an error comes back from it as from any Rust function.

mod call;
mod image;

use std::ffi::OsString;
use std::path::Path;

pub(crate) use call::{MachineStack, StackBounds, activity, call, catch, enter, returns_from_call};
pub(crate) use image::{Image, Pages};

use super::Runtime;
use crate::exec::EngineKind;
use crate::exec::codegen::Code;
use crate::ir::{Position, Symbol};
use crate::{Error, Result};

/// The kind of engine to use when `wanted` is asked for.
pub(super) fn available_kind(wanted: EngineKind) -> Result<EngineKind> {
    if !cfg!(all(target_pointer_width = "64", target_endian = "little")) {
        return Err(Error::new("programs run only on a 64-bit, little-endian host"));
    }
    match wanted {
        EngineKind::Interp | EngineKind::Vm => Ok(wanted),
        EngineKind::Auto => Ok(EngineKind::Vm),
        EngineKind::Trace | EngineKind::Native => {
            Err(no_backend(format!("the engine `{wanted}`")).with_help("use `-engine=vm`"))
        }
    }
}

/// The error for `what`, which cannot be had here.
fn no_backend(what: impl std::fmt::Display) -> Error {
    Error::new(format!("{what} needs a backend, and irtool has none for this host"))
        .with_help("there is one for Linux on x86-64 and AArch64, and for Apple silicon")
}

/// Machine code that has been placed.
pub(crate) enum Installed {}

impl Runtime {
    pub(super) fn connect(&self) -> Result<()> {
        Ok(())
    }

    /// A copy of the environment, in the form of C's `environ`.
    pub fn environment(&mut self) -> Result<u64> {
        let join = |(name, value)| OsString::from_iter([name, "=".into(), value]);
        self.make_argv(&std::env::vars_os().map(join).collect::<Vec<_>>())
    }

    pub fn machine_code(&self, symbol: Symbol) -> Result<usize> {
        self.compile(symbol)
    }

    pub fn compile(&self, _: Symbol) -> Result<usize> {
        Err(no_backend("machine code"))
    }

    pub fn install(
        &self,
        _code: Code,
        _name: &str,
        _function: Symbol,
        _origin: impl Fn(Option<Position>) -> (Symbol, Option<Position>),
    ) -> Result<usize> {
        Err(no_backend("machine code"))
    }

    pub fn code_at(&self, _address: usize) -> Option<(Symbol, bool)> {
        None
    }
}

#[derive(Default)]
pub(crate) struct Libraries(());

impl Libraries {
    pub const ADVICE: &str =
        "irtool has no backend for this host, so a program cannot call C: define it in IR";

    pub fn add(&mut self, path: &Path) -> Result<()> {
        Err(no_backend(format!("the library `{}`", path.display())))
    }

    pub fn is_empty(&self) -> bool {
        true
    }

    pub fn find(&self, _name: &str) -> Option<usize> {
        None
    }
}

pub(crate) fn flush_c_streams() {}

/// Runs `work`. No program here can see `errno`.
pub(crate) fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub(crate) fn set_errno(_: i32) {}

/// Runs `start`. No program here waits for a signal.
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    start()
}

/// `setjmp` is a C function like any other, so these types have no values.
pub(crate) mod long_jump {
    use crate::exec::runtime::Unwind;

    pub(crate) type Resume = [usize; 4];

    pub(crate) enum JumpBuffer {}

    impl JumpBuffer {
        pub unsafe fn set_by_interpreter(_args: [u64; 2], kind: Setjmp, _: Resume) {
            match kind {}
        }
    }

    pub(crate) enum Setjmp {}

    impl Setjmp {
        pub fn at(_address: usize) -> Option<Self> {
            None
        }
    }

    impl Unwind {
        pub fn resume_in(&self, _run: usize) -> Option<(Resume, i32)> {
            None
        }
    }
}
