//! The one non-local exit, which serves traps, `exit`, `longjmp` and a host function's error.
//!
//! Rust calls machine code and C only by way of a *landing*. [`raise`] jumps straight back to the
//! innermost one, which returns an `Err`. That travels through Rust frames as any error does, until it
//! reaches a frame that C called, and is raised again. So only frames that own nothing are skipped.

use std::cell::{Cell, UnsafeCell};
use std::io::Write;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::exception::{self, Caller, HOST, NOBODY};
use super::exit::IS_EXITING;
use super::visit::Visit;
use super::words::{Arguments, Returned};
use super::{backtrace, glue};
use crate::exec::codegen::{Convention, room};
use crate::exec::system::unwind::without_panic;
use crate::exec::system::{Process, Registers, Unwind};
use crate::ir::{Constant, Type};
use crate::{Error, ErrorKind};

/// The glue knows where the first two fields are.
#[repr(C)]
struct Landing {
    /// Set as the call begins.
    stack_pointer: UnsafeCell<MaybeUninit<usize>>,
    /// Where an [exception](super::exception) goes on.
    caller: *const Caller,
    cause: UnsafeCell<MaybeUninit<Unwind>>,
    process: *const Process,
    outer: *const Landing,
}

thread_local! {
    static INNERMOST: Cell<*const Landing> = const { Cell::new(ptr::null()) };
}

#[inline]
fn innermost<'a>() -> Option<&'a Landing> {
    // SAFETY: a landing is listed only while the call that owns it is running.
    unsafe { INNERMOST.get().as_ref() }
}

/// The program that this thread is running, if it came here by a visit.
pub(super) fn running() -> Option<&'static Process> {
    // SAFETY: a process outlives every visit to it.
    innermost().map(|landing| unsafe { &*landing.process })
}

/// Whether this thread's innermost visit is to `process`.
#[inline]
pub(crate) fn is_inside(process: &Process) -> bool {
    is_inside_id(process.id())
}

#[inline]
pub(super) fn is_inside_id(process: usize) -> bool {
    innermost().is_some_and(|landing| landing.process.addr() == process)
}

/// Identifies the innermost landing.
pub(super) fn landing_id() -> usize {
    INNERMOST.get().addr()
}

/// Identifies how deep this thread is in calls out of Rust: now, and before the innermost of them.
#[inline]
pub(crate) fn depth() -> [usize; 2] {
    [landing_id(), innermost().map_or(0, |landing| landing.outer.addr())]
}

/// Of each landing from the innermost on: the stack pointer that it has saved, and the depth outside it.
pub(super) fn all() -> impl Iterator<Item = (usize, usize)> {
    // SAFETY: a landing is listed only while its call is running, which has set the stack pointer.
    unsafe {
        std::iter::successors(innermost(), |landing| landing.outer.as_ref())
            .map(|landing| ((*landing.stack_pointer.get()).assume_init(), landing.outer.addr()))
    }
}

/// The caller of the landing at `address`, and whether the host catches its program's exceptions.
///
/// # Safety
/// The landing must be listed.
pub(super) unsafe fn describe(address: usize) -> (*const Caller, bool) {
    // SAFETY: the caller vouches for the landing, which its process outlives.
    unsafe {
        let landing = &*ptr::with_exposed_provenance::<Landing>(address);
        (landing.caller, (*landing.process).host_catches.load(Ordering::Relaxed))
    }
}

/// Visits `process` for the host, and runs Rust code on the thread's machine stack.
pub(crate) fn enter<T>(
    process: &Process,
    work: impl FnOnce() -> Result<T, Unwind>,
) -> Result<T, Unwind> {
    enter_for(&HOST, process, work)
}

pub(super) fn enter_for<T>(
    caller: *const Caller,
    process: &Process,
    work: impl FnOnce() -> Result<T, Unwind>,
) -> Result<T, Unwind> {
    let visit = Visit::begin(process)?;
    let mut outcome = None;
    let work = || outcome = Some(exception::on_behalf_of(caller, || without_panic(work)));
    let landed = run(process, visit.new_stack, work);
    visit.end();
    landed.and_then(|()| outcome.expect("the work ran to its end"))
}

/// Spends `visit` on one call through the word `target`, with `errno` at zero.
///
/// # Safety
/// The visit must be to `process`, and the word must lead to a function that takes these arguments.
#[inline(always)]
pub(crate) unsafe fn call_in_registers(
    visit: Visit,
    process: &Process,
    target: &AtomicUsize,
    args: Arguments,
) -> Result<Returned, Unwind> {
    visit.clear_errno();
    let address = target.load(Ordering::Acquire);
    // SAFETY: the caller vouches for the function, which is not freed during the visit.
    let outcome = unsafe { land(process, &HOST, address, args, visit.new_stack) };
    visit.end();
    outcome
}

/// Within a visit, runs `work`, which calls machine code or C and must own nothing that needs dropping.
pub(crate) fn catch(work: impl FnOnce()) -> Result<(), Unwind> {
    run(running().expect("only a visit calls the program"), 0, work)
}

/// Within a visit, calls `address` with integers or pointers. Gives its first two results of that kind.
///
/// # Safety
/// A function that takes those arguments must be there.
#[inline]
pub(crate) unsafe fn call_with_words<const N: usize>(
    address: usize,
    args: [usize; N],
) -> Result<[MaybeUninit<u64>; 2], Unwind> {
    let process = running().expect("only a visit calls the program");
    // SAFETY: the caller vouches for the function.
    unsafe { land(process, exception::caller(), address, words(args), 0) }.map(|it| it.ints)
}

/// Calls `address` with the arguments in `registers`, and leaves the results there.
///
/// # Safety
/// A function that takes those arguments must be there.
#[inline]
pub(crate) unsafe fn call(address: usize, registers: &mut Registers) -> Result<(), Unwind> {
    let args = [address, ptr::from_mut(registers).expose_provenance()];
    // SAFETY: the glue takes these two, and the caller vouches for the function.
    unsafe { call_with_words(calling_glue(), args) }.map(drop)
}

/// The same by way of `catcher`. Gives the exception and the selector.
///
/// # Safety
/// As for [`call`]. `catcher` must invoke the [`calling_glue`] with its arguments, and return those two.
pub(crate) unsafe fn call_catching(
    catcher: usize,
    address: usize,
    registers: &mut Registers,
) -> Result<[u64; 2], Unwind> {
    let args = [address, ptr::from_mut(registers).expose_provenance()];
    // SAFETY: the caller vouches for both functions.
    unsafe { Ok(call_with_words(catcher, args)?.map(|word| word.assume_init())) }
}

/// A function that takes an address and a [`Registers`], and does the work of [`call`].
#[inline]
pub(crate) fn calling_glue() -> usize {
    glue::call_with_registers as *const () as usize
}

/// How much more than its arguments the stack of a [`Registers`] must hold. The glue has its own room.
pub(crate) const SPARE_ROOM: u32 = 0;

/// Whether the caller has offered [`room`] for so many `bytes` of arguments.
///
/// # Safety
/// A stub must have saved the `registers`, for a call that is being answered.
pub(crate) unsafe fn has_argument_room(registers: &Registers, bytes: u32) -> bool {
    let [tag, least] = room::marker(Convention::HOST, bytes);
    // SAFETY: the return address is there, and leads to code. A marker has both its words.
    unsafe {
        let code = registers.stack.sub(glue::RETURN_ADDRESS_DEPTH).cast::<*const u32>().read();
        code.read_unaligned() == tag && code.add(1).read_unaligned() >= least
    }
}

/// Whether a function that will return to `address` was entered by [`call`].
pub(crate) fn returns_from_call(address: usize) -> bool {
    /// The glue makes its call within so many bytes, and nothing after it could.
    const REACH: usize = 256;
    address.wrapping_sub(calling_glue()) < REACH
}

#[inline]
fn run<F: FnOnce()>(process: &Process, new_stack: usize, work: F) -> Result<(), Unwind> {
    extern "C" fn start<F: FnOnce()>(work: &mut Option<F>) {
        if let Some(work) = work.take() {
            work();
        }
    }
    let mut work = Some(work);
    let args = words([(&raw mut work).expose_provenance()]);
    // SAFETY: `start` takes that argument.
    unsafe { land(process, &NOBODY, start::<F> as *const () as usize, args, new_stack) }.map(drop)
}

#[inline(always)]
fn words<const N: usize>(addresses: [usize; N]) -> Arguments {
    let mut args = Arguments::default();
    addresses.into_iter().for_each(|it| args.push(Constant::from_bits(Type::Ptr, it as u64)));
    args
}

/// # Safety
/// As for [`glue::call_guarded`].
#[inline(always)]
unsafe fn land(
    process: &Process,
    caller: *const Caller,
    address: usize,
    args: Arguments,
    new_stack: usize,
) -> Result<Returned, Unwind> {
    let outer = INNERMOST.get();
    let cause = UnsafeCell::new(MaybeUninit::uninit());
    let stack_pointer = UnsafeCell::new(MaybeUninit::uninit());
    let landing = Landing { stack_pointer, caller, cause, process, outer };
    INNERMOST.set(&landing);
    // SAFETY: the caller vouches for the call.
    let returned =
        unsafe { glue::call_guarded(address, args, (&raw const landing).cast(), new_stack) };
    INNERMOST.set(outer);
    // SAFETY: only `raise` ends the call early, and it has set the cause.
    returned.ok_or_else(|| unsafe { (*landing.cause.get()).assume_init_read() })
}

/// Runs Rust code for a caller that is machine code or C, and raises its error.
#[inline]
pub(super) fn from_c<T>(work: impl FnOnce() -> Result<T, Unwind>) -> T {
    from_caller(&NOBODY, work)
}

/// The same, where the exceptions of what `work` calls go on to `caller`.
#[inline]
pub(super) fn from_caller<T>(caller: *const Caller, work: impl FnOnce() -> Result<T, Unwind>) -> T {
    match exception::on_behalf_of(caller, || without_panic(work)) {
        Ok(value) => value,
        // SAFETY: this frame owns nothing else, and its caller is no Rust.
        Err(cause) => unsafe { raise(cause) },
    }
}

/// # Safety
/// The frames up to the innermost landing must own nothing.
#[cold]
pub(super) unsafe fn raise(cause: Unwind) -> ! {
    let cause = cause.with_frames(backtrace::add_frames);
    if let Unwind::LongJump(buffer, value) = cause {
        // SAFETY: the program promises that `setjmp` filled the buffer, in a frame that still lives.
        unsafe { (*buffer).resume_if_native(value) };
    }
    let Some(landing) = innermost() else {
        if let Unwind::ThreadExit(result) = cause {
            let exit = libc::pthread_exit as *const () as usize;
            // SAFETY: the thread is C's own. The glue ends its unwinding before any frame of Rust's.
            unsafe { glue::call_at_end_of_stack(result, exit) };
        }
        fatal(&cause.into_error())
    };
    // SAFETY: the landing's frame is live, and waits for its call to return.
    unsafe {
        (*landing.cause.get()).write(cause);
        glue::return_from_guarded((*landing.stack_pointer.get()).assume_init())
    }
}

/// Ends the process for an error on a thread that has no caller to hand it to.
pub(super) fn fatal(error: &Error) -> ! {
    super::flush_c_streams();
    // SAFETY: `exit` is not called from within itself, and `_exit` may be called at any time.
    unsafe {
        match error.kind() {
            // The libraries have their own handlers.
            ErrorKind::Exit(status) if !IS_EXITING.swap(true, Ordering::Relaxed) => {
                libc::exit(status)
            }
            ErrorKind::Exit(status) => libc::_exit(status),
            _ => {
                _ = writeln!(std::io::stderr(), "{error}");
                libc::_exit(134)
            }
        }
    }
}
