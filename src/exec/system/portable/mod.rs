//! The system layer on a host with no backend, with nothing but Rust's own library.
//!
//! The interpreters run, and there is neither machine code nor C. So a call that leaves an interpreter
//! can only lead back into an engine, and an error comes back from it as from any Rust function.

mod call;
mod memory;
mod stub;

use std::mem::MaybeUninit;
use std::ops::Range;
use std::path::Path;

pub(super) use call::{SPARE_ROOM, call, has_argument_room};
pub(crate) use call::{
    catch, depth, enter, enter as enter_by_address, has_room, is_inside, returns_from_call,
};
pub(crate) use memory::Pages;
pub(crate) use stub::{Stub, Unowned};

use super::thread_storage::Table;
use super::{CodeInfo, OwnFrames, Process, Publishing, Registers, Unwind};
use crate::call_stack::CallStack;
use crate::exec::codegen::{self, Reference};
use crate::{Error, Result};

pub(crate) fn prepare() {}

pub(crate) fn has_signal_handlers() -> bool {
    false
}

pub(crate) fn holding_signals<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub(crate) use holding_signals as releasing_signals;

/// The nanoseconds since some moment.
pub(crate) fn rough_time() -> u64 {
    static START: std::sync::LazyLock<std::time::Instant> =
        std::sync::LazyLock::new(std::time::Instant::now);
    START.elapsed().as_nanos() as u64
}

/// No thread of C's will look for a process.
pub(crate) unsafe fn register(_: &Process) {}

pub(crate) fn unregister(_: &Process) {}

/// Only a C function could register one.
pub(super) fn run_thread_destructors(_: &Process) -> Result<(), Unwind> {
    Ok(())
}

pub(crate) fn forget_thread_destructors(_: &Process) {}

pub(super) fn release_table_at_thread_end() {
    struct AtEnd;
    impl Drop for AtEnd {
        fn drop(&mut self) {
            Table::release();
        }
    }
    thread_local!(static AT_END: AtEnd = const { AtEnd });
    _ = AT_END.try_with(|_| ());
}

/// The error for `what`, which cannot be had here.
pub(crate) fn no_backend(what: impl std::fmt::Display) -> Error {
    Error::new(format!("{what} needs a backend, and irtool has none for this host"))
        .with_help("there is one for Linux on x86-64 and AArch64, and for Apple silicon")
}

/// Machine code that has been placed.
pub(crate) enum Code {}

impl Code {
    pub fn install(
        _: codegen::Code,
        _: CodeInfo,
        _: Publishing,
        _resolve: impl Fn(Reference) -> usize,
    ) -> Result<Option<Self>> {
        Err(no_backend("machine code"))
    }

    pub fn addresses(&self) -> Range<usize> {
        match *self {}
    }

    pub fn publish(&self) -> Result<()> {
        match *self {}
    }

    pub fn show_to_debugger(&self, _image: impl FnOnce(&[u8]) -> Vec<u8>) {
        match *self {}
    }

    pub fn list_for_perf(&self, _name: &str) -> Result<()> {
        match *self {}
    }
}

pub(crate) unsafe fn call_with_words<const N: usize>(
    _address: usize,
    _args: [usize; N],
) -> Result<[MaybeUninit<u64>; 2], Unwind> {
    Err(no_backend("machine code").into())
}

/// Nothing can throw here.
pub(super) unsafe fn call_catching(
    _catcher: usize,
    address: usize,
    registers: &mut Registers,
) -> Result<[u64; 2], Unwind> {
    // SAFETY: the caller vouches for the function.
    unsafe { call(address, registers) }.map(|()| [0; 2])
}

/// There is no machine code to have frames.
pub(super) fn add_all_frames(_: &mut CallStack, _: impl FnMut(usize, &mut CallStack)) {}

pub(crate) fn enable_unwinding() {}

pub(crate) fn group_unwind_tables() {}

pub(crate) fn with_code_at<T>(_address: usize, _look: impl FnOnce(&CodeInfo) -> T) -> Option<T> {
    None
}

/// Whatever runs here is counted as a reference, so nothing waits for a visit to end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Epoch;

impl Epoch {
    pub fn next() -> Self {
        Self
    }
}

pub(crate) fn oldest_other_visit(_: &Process) -> Option<Epoch> {
    None
}

pub(crate) fn own_frames(_: &Process) -> OwnFrames {
    OwnFrames::None
}

pub(crate) fn release_stack() {}

/// There is no `environ`.
pub(crate) fn environment() -> Option<u64> {
    None
}

#[derive(Clone, Default)]
pub(crate) struct Libraries(());

impl Libraries {
    pub const ADVICE: &str =
        "irtool has no backend for this host, so a program cannot call C: define it in IR";

    pub fn add(&mut self, path: &Path) -> Result<()> {
        Err(no_backend(format!("the library `{}`", path.display())))
    }

    pub fn add_cpp(&mut self, _: super::CppLibrary) {}

    pub fn expects_link_line(&self) -> bool {
        false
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

/// No program here can fork.
pub(crate) struct NoFork;

impl NoFork {
    pub fn new() -> Self {
        Self
    }
}

pub(crate) fn give_way_to_fork() {}

/// Nor can it change the floating-point environment.
pub(crate) struct ProgramState;

impl ProgramState {
    pub fn set_aside() -> Self {
        Self
    }
}

pub(crate) fn keeping_float_environment<T>(program: impl FnOnce() -> T) -> T {
    program()
}

/// `setjmp` is a C function like any other, so these types have no values.
pub(crate) mod long_jump {
    use crate::exec::system::Unwind;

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
