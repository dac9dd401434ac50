//! Standing in for the C functions that install a signal handler, since nothing can be compiled within one.

use std::ffi::c_int;
use std::sync::atomic::Ordering;

use libc::sighandler_t;

use super::held_signals::HAS_HANDLERS;
use super::processes;

pub(super) unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the arguments are the program's own.
    unsafe {
        new.as_ref().inspect(|new| announce(new.sa_sigaction));
        libc::sigaction(signal, new, old)
    }
}

pub(super) unsafe extern "C" fn signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    announce(handler);
    // SAFETY: the arguments are the program's own.
    unsafe { libc::signal(signal, handler) }
}

fn announce(handler: sighandler_t) {
    if ![libc::SIG_DFL, libc::SIG_IGN].contains(&handler) {
        HAS_HANDLERS.store(true, Ordering::Relaxed);
        let owner = processes::current().and_then(|process| process.owner.upgrade());
        owner.inspect(|owner| owner.expect_calls_anywhere());
    }
}
