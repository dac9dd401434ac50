//! What a running program needs of the machine: memory, stacks, calls by the C ABI, the non-local exit
//! and the C library. It knows no module and no engine.
//!
//! All that needs a backend or the operating system is in `posix`. On any other host, `portable` stands
//! in for it, under the same names.

mod aside;
mod call;
mod cpp_library;
mod frozen;
#[cfg_attr(backend, path = "posix/mod.rs")]
#[cfg_attr(not(backend), path = "portable/mod.rs")]
mod host;
mod place;
mod process;
/// With no backend, the calling convention still says what a `va_list` is.
#[cfg_attr(target_arch = "aarch64", path = "registers/a64.rs")]
#[cfg_attr(not(target_arch = "aarch64"), path = "registers/x64.rs")]
mod registers;
mod thread_storage;
mod unwind;
mod walk;

pub(super) use aside::{aside, is_aside, lock};
pub(super) use call::{Answer, Incoming, MAX_RESULT_WORDS, Results, call_by_plan, invoke_by_plan};
pub(super) use cpp_library::CppLibrary;
pub(super) use host::*;
pub(super) use place::{CodeInfo, CodeKind, Places, trap_error};
pub(super) use process::{OwnFrames, Owner, Process, call_handler};
pub(super) use registers::{Registers, VaList};
pub(super) use thread_storage::{Storage, ThreadVariable, thread_address};
pub(super) use unwind::{Unwind, stack_overflow};
pub(super) use walk::{calling_out, current_stack};

/// When new machine code becomes ready to run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Publishing {
    AtOnce,
    /// At [`Code::publish`]. That takes less time, above all for many functions at once, and up to a page more.
    WhenNeeded,
}
