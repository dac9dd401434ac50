//! The program's threads.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::landing::{self, running};
use super::stack::MachineStack;
use super::visit;
use crate::Error;
use crate::exec::system::{Process, Unwind};

thread_local! {
    static WAS_STARTED_BY_PROGRAM: Cell<bool> = const { Cell::new(false) };
}

struct ThreadStart {
    /// Alive for as long as its owner.
    process: &'static Process,
    _owner: Option<Arc<dyn Send + Sync>>,
    stack: MachineStack,
    routine: extern "C" fn(usize) -> usize,
    argument: usize,
}

/// Starts the thread on a stack of ours, so that traps and overflow work there too.
pub(super) unsafe extern "C" fn pthread_create(
    thread: *mut libc::pthread_t,
    attributes: *const libc::pthread_attr_t,
    routine: extern "C" fn(usize) -> usize,
    argument: usize,
) -> c_int {
    let (Some(process), Ok(stack)) = (running(), MachineStack::new()) else { return libc::EAGAIN };
    let start = ThreadStart { process, _owner: process.owner.upgrade(), stack, routine, argument };
    let start = Box::into_raw(Box::new(start));
    process.threads.fetch_add(1, Ordering::SeqCst);
    // SAFETY: the first two arguments are the program's own, and `run_thread` takes over the box.
    let status = unsafe { libc::pthread_create(thread, attributes, run_thread, start.cast()) };
    if status != 0 {
        process.threads.fetch_sub(1, Ordering::SeqCst);
        // SAFETY: no thread took it over.
        drop(unsafe { Box::from_raw(start) });
    }
    status
}

extern "C" fn run_thread(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` made this box for us.
    let start = *unsafe { Box::from_raw(start.cast::<ThreadStart>()) };
    WAS_STARTED_BY_PROGRAM.set(true);
    visit::equip(start.stack);
    let result = match landing::enter(start.process, || Ok((start.routine)(start.argument))) {
        Ok(result) | Err(Unwind::ThreadExit(result)) => result,
        Err(other) => landing::fatal(&other.into_error()),
    };
    start.process.threads.fetch_sub(1, Ordering::SeqCst);
    result as *mut c_void
}

pub(super) extern "C" fn pthread_exit(result: usize) {
    landing::from_c(|| {
        // When the first thread leaves this way, the program lasts until the others have ended.
        if let Some(process) = running().filter(|_| !WAS_STARTED_BY_PROGRAM.get()) {
            while process.has_threads() {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            process.finish(0)?;
        }
        Err(Unwind::ThreadExit(result))
    })
}

/// C11's threads are POSIX's, with other numbers for the outcome.
pub(super) unsafe extern "C" fn thrd_create(
    thread: *mut libc::pthread_t,
    routine: extern "C" fn(usize) -> usize,
    argument: usize,
) -> c_int {
    const THRD_ERROR: c_int = 2;
    // SAFETY: the arguments are the program's own.
    if unsafe { pthread_create(thread, ptr::null(), routine, argument) } == 0 {
        0
    } else {
        THRD_ERROR
    }
}

/// The C library would unwind a thread through frames and jump buffers that are not in its format.
pub(super) extern "C" fn refuse_cancellation() {
    let error = Error::new("`pthread_cancel` and `pthread_cleanup_push` cannot run in an engine");
    landing::from_c(|| Err(error.with_help("compile the program with `-emit=obj`").into()))
}
