//! The one non-local exit, which serves traps, `exit`, `longjmp` and a host function's error.
//!
//! Rust calls machine code and C only through [`catch`]. [`raise`] jumps straight back to the
//! innermost one, which returns an `Err`. That travels through Rust frames as any error does, until it
//! reaches a frame that C called, and is raised again. So only frames that own nothing are skipped.

use std::cell::Cell;
use std::ffi::c_void;
use std::io::Write;
use std::ptr;

use super::glue;
use crate::exec::runtime::Runtime;
use crate::exec::runtime::abi::Registers;
use crate::exec::runtime::unwind::{Activity, Unwind, without_panic};
use crate::{Error, ErrorKind};

/// One active [`catch`].
struct Landing {
    stack_pointer: Cell<usize>,
    cause: Cell<Option<Unwind>>,
    activity: Activity,
}

thread_local! {
    static INNERMOST: Cell<*const Landing> = const { Cell::new(ptr::null()) };
}

fn innermost<'a>() -> Option<&'a Landing> {
    // SAFETY: a landing is listed only while the `catch` that owns it is running.
    unsafe { INNERMOST.get().as_ref() }
}

/// What this thread is running, if it came here through [`enter`].
#[inline]
pub(crate) fn activity() -> Option<Activity> {
    innermost().map(|landing| landing.activity)
}

/// The engine that this thread is running.
pub(super) fn running() -> Option<&'static Runtime> {
    // SAFETY: an engine outlives every call into it and every thread that it started.
    activity().map(|activity| unsafe { &*activity.runtime })
}

/// Identifies the innermost [`catch`].
pub(super) fn landing_id() -> usize {
    INNERMOST.get().addr()
}

/// Moves to the activity's stack, and runs Rust code there.
pub(crate) fn enter<T>(
    activity: Activity,
    work: impl FnOnce() -> Result<T, Unwind>,
) -> Result<T, Unwind> {
    let mut outcome = None;
    land(activity, activity.stack.start(), || outcome = Some(without_panic(work)))?;
    outcome.expect("the work ran to its end")
}

/// Runs `work`, which calls machine code or C, and must own nothing that needs dropping.
#[inline]
pub(crate) fn catch(work: impl FnOnce()) -> Result<(), Unwind> {
    match activity() {
        Some(activity) => land(Activity { depth: activity.depth + 1, ..activity }, 0, work),
        None => fatal(&Error::new("the program was called from a thread that it did not start")),
    }
}

/// Calls `address` with the arguments in `registers`, and leaves the results there.
///
/// # Safety
/// A function that takes those arguments must be there.
#[inline]
pub(crate) unsafe fn call(address: usize, registers: &mut Registers) -> Result<(), Unwind> {
    // SAFETY: the caller vouches for the function.
    catch(|| unsafe { glue::call_with_registers(address, registers) })
}

/// Whether a function that will return to `address` was entered by [`call`].
pub(crate) fn returns_from_call(address: usize) -> bool {
    /// The glue makes its call within so many bytes, and nothing after it could.
    const REACH: usize = 256;
    address.wrapping_sub(glue::call_with_registers as *const () as usize) < REACH
}

#[inline]
fn land<F: FnOnce()>(activity: Activity, new_stack: usize, work: F) -> Result<(), Unwind> {
    extern "C" fn run<F: FnOnce()>(work: *mut c_void) {
        // SAFETY: `work` is the option below, which outlives this call.
        if let Some(work) = unsafe { (*work.cast::<Option<F>>()).take() } {
            work();
        }
    }
    let mut work = Some(work);
    let landing = Landing { stack_pointer: Cell::new(0), cause: Cell::new(None), activity };
    let outer = INNERMOST.replace(&landing);
    // SAFETY: `new_stack` is zero or the top of a stack that nothing else uses.
    unsafe {
        glue::call_guarded(
            (&raw mut work).cast(),
            run::<F>,
            landing.stack_pointer.as_ptr(),
            new_stack,
        );
    }
    INNERMOST.set(outer);
    landing.cause.take().map_or(Ok(()), Err)
}

/// Runs Rust code for a caller that is machine code or C, and raises its error.
#[inline]
pub(crate) fn from_c<T>(work: impl FnOnce() -> Result<T, Unwind>) -> T {
    match without_panic(work) {
        Ok(value) => value,
        Err(cause) => raise(cause),
    }
}

fn raise(cause: Unwind) -> ! {
    if let Unwind::LongJump(buffer, value) = cause {
        // SAFETY: the program promises that `setjmp` filled the buffer, in a frame that still lives.
        unsafe { (*buffer).resume_if_native(value) };
    }
    let Some(landing) = innermost() else { fatal(&cause.into_error()) };
    landing.cause.set(Some(cause));
    // SAFETY: the landing's frame is live, and those above it own nothing.
    unsafe { glue::return_from_guarded(landing.stack_pointer.get()) }
}

/// Ends the process for an error on a thread that has no caller to hand it to.
pub(super) fn fatal(error: &Error) -> ! {
    let status = match error.kind() {
        ErrorKind::Exit(status) => status,
        _ => 134,
    };
    super::flush_c_streams();
    if !matches!(error.kind(), ErrorKind::Exit(_)) {
        _ = writeln!(std::io::stderr(), "{error}");
    }
    // SAFETY: this may be called at any time, also from within `exit`.
    unsafe { libc::_exit(status) }
}
