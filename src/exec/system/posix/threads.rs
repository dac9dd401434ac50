//! The program's threads.
//!
//! The program takes the host's thread for its first. If it ends that one with `pthread_exit`, the thread
//! only seems to end: it waits for the others, and then returns to the host.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::processes::{self, Held};
use super::stack::MachineStack;
use super::{exception, keys, landing, thread_end, unwind_table, visit};
use crate::Error;
use crate::exec::system::process::FirstThread;
use crate::exec::system::{Process, Unwind, lock};

const POLL: Duration = Duration::from_millis(1);

/// How many threads all programs have running.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// How a thread came into a program.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// By a call of the engine, if at all.
    Host,
    /// The program started it.
    Own,
    /// By a function's address.
    Guest,
}

thread_local! {
    static ROLE: Cell<Role> = const { Cell::new(Role::Host) };
}

pub(super) fn are_any_running() -> bool {
    RUNNING.load(Ordering::Relaxed) > 0
}

/// Visits `process` for a caller that has used a function's address.
pub(crate) fn enter_by_address<T>(
    process: &Process,
    work: impl FnOnce() -> Result<T, Unwind>,
) -> Result<T, Unwind> {
    let outer = ROLE.get();
    if outer == Role::Host && landing::running().is_none() {
        ROLE.set(Role::Guest);
    }
    let outcome = landing::enter_for(exception::caller(), process, work);
    ROLE.set(outer);
    outcome
}

struct ThreadStart {
    process: Held,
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
    let start = processes::current().zip(MachineStack::new().ok());
    let Some((process, stack)) = start else { return libc::EAGAIN };
    if landing::running().is_some() && ROLE.get() == Role::Host {
        lock(&process.handlers).first_thread = Some(FirstThread { id: own_thread(), result: None });
    }
    RUNNING.fetch_add(1, Ordering::Relaxed);
    process.threads.fetch_add(1, Ordering::SeqCst);
    let start = Box::into_raw(Box::new(ThreadStart { process, stack, routine, argument }));
    // SAFETY: the first two arguments are the program's own, and `run_thread` takes over the box.
    let status = unsafe { libc::pthread_create(thread, attributes, run_thread, start.cast()) };
    if status != 0 {
        RUNNING.fetch_sub(1, Ordering::Relaxed);
        // SAFETY: no thread took it over.
        unsafe { Box::from_raw(start) }.process.threads.fetch_sub(1, Ordering::SeqCst);
    }
    status
}

extern "C" fn run_thread(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` made this box for us.
    let ThreadStart { process, stack, routine, argument } = *unsafe { Box::from_raw(start.cast()) };
    ROLE.set(Role::Own);
    // The host's thread may have ended, and left its id to this one.
    lock(&process.handlers).first_thread.take_if(|first| first.id == own_thread());
    visit::equip(stack, true);
    // SAFETY: the program promises a function that takes a word and gives one.
    let start = || unsafe {
        let [result, _] = landing::call_with_words(routine as usize, [argument])?;
        Ok(result.assume_init() as usize)
    };
    let outcome = match landing::enter_for(&exception::NOBODY, &process, start) {
        Ok(result) | Err(Unwind::ThreadExit(result)) => destroy_values(&process).map(|()| result),
        Err(other) => Err(other),
    };
    let result = outcome.unwrap_or_else(|unwind| landing::fatal(&unwind.into_error()));
    RUNNING.fetch_sub(1, Ordering::Relaxed);
    let was_last = process.threads.fetch_sub(1, Ordering::SeqCst) == 1;
    // In the child of a fork, there may be no first thread to end the program.
    if was_last && lock(&process.handlers).has_lost_first_thread {
        _ = landing::enter(&process, || process.finish(0));
    }
    result as *mut c_void
}

/// Runs the destructors of a thread of the program, while the program still counts it.
fn destroy_values(process: &Process) -> Result<(), Unwind> {
    landing::enter(process, || thread_end::run_thread_destructors(process))?;
    keys::run_destructors(process)?;
    thread_end::forget_thread_destructors(process);
    Ok(())
}

/// Runs the destructors and other cleanups of the thread's frames first, as the C library does.
pub(super) extern "C-unwind" fn pthread_exit(result: usize) {
    if unwind_table::are_wanted() {
        // SAFETY: only the program calls this, and `end_thread` never returns.
        unsafe { exception::unwind_thread(end_thread, result) };
    }
    end_thread(result);
}

extern "C" fn end_thread(result: usize) {
    landing::from_c(|| {
        if let Some(process) = landing::running().filter(|_| ROLE.get() == Role::Host) {
            keys::run_destructors(process)?;
            lock(&process.handlers).first_thread =
                Some(FirstThread { id: own_thread(), result: Some(result) });
            while process.has_threads() {
                std::thread::sleep(POLL);
            }
            process.finish(0)?;
        }
        Err(Unwind::ThreadExit(result))
    })
}

pub(super) unsafe extern "C" fn pthread_join(thread: libc::pthread_t, result: *mut usize) -> c_int {
    let process = processes::current().filter(|_| thread as usize != own_thread());
    let first =
        || lock(&process.as_ref()?.handlers).first_thread.filter(|it| it.id == thread as usize);
    while let Some(FirstThread { result: outcome, .. }) = first() {
        let Some(value) = outcome else {
            std::thread::sleep(POLL);
            continue;
        };
        // SAFETY: the program passed a place for the result, or null.
        unsafe { result.as_mut() }.into_iter().for_each(|result| *result = value);
        return 0;
    }
    // SAFETY: the arguments are the program's own.
    unsafe { libc::pthread_join(thread, result.cast()) }
}

/// Only the thread that forked lives on in the child.
pub(super) fn note_fork_in_child() {
    if let Some(process) = landing::running() {
        let is_own = ROLE.get() == Role::Own;
        RUNNING.store(is_own.into(), Ordering::Relaxed);
        process.threads.store(is_own.into(), Ordering::SeqCst);
        lock(&process.handlers).has_lost_first_thread = is_own;
    }
}

fn own_thread() -> usize {
    // SAFETY: this cannot fail.
    unsafe { libc::pthread_self() as usize }
}

/// C11's threads are POSIX's, with other numbers for the outcome.
pub(super) fn c11_status(status: c_int) -> c_int {
    const THRD_ERROR: c_int = 2;
    if status == 0 { 0 } else { THRD_ERROR }
}

pub(super) unsafe extern "C" fn thrd_create(
    thread: *mut libc::pthread_t,
    routine: extern "C" fn(usize) -> usize,
    argument: usize,
) -> c_int {
    // SAFETY: the arguments are the program's own.
    c11_status(unsafe { pthread_create(thread, ptr::null(), routine, argument) })
}

pub(super) unsafe extern "C" fn thrd_join(thread: libc::pthread_t, result: *mut c_int) -> c_int {
    let mut value = 0;
    // SAFETY: the thread is the program's own, and it passed a place for the result, or null.
    unsafe {
        let status = pthread_join(thread, &raw mut value);
        result.as_mut().into_iter().for_each(|result| *result = value as c_int);
        c11_status(status)
    }
}

/// The C library would unwind a thread through frames and jump buffers that are not in its format.
pub(super) extern "C" fn refuse_cancellation() {
    let error = Error::new("`pthread_cancel` and `pthread_cleanup_push` cannot run in an engine");
    landing::from_c(|| Err(error.with_help("compile the program with `-emit=obj`").into()))
}
