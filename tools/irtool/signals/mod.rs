//! Sudden ends of the process: says whose fault a crash was, and leaves no half-written file.
//!
//! This belongs to the command, since a library must leave the signal handlers to its program. What a
//! handler calls here takes no lock and allocates nothing.

#[cfg_attr(not(backend), path = "no_frames.rs")]
mod frames;
mod plugin;
mod program;
mod temporary;

use std::ffi::{c_int, c_void};
use std::fmt::{self, Write};
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};

pub use plugin::PluginReporter;
pub use program::prepare_for_program;
pub use temporary::TemporaryFile;

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Installs `handler`, and gives the action that it replaces.
fn handle(signal: c_int, handler: Handler, flags: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and our handlers do only what a signal handler may.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = (zeroed(), zeroed());
        new.sa_sigaction = handler as usize;
        // Rust gives each thread a second stack, which still has room after an overflow.
        new.sa_flags = (libc::SA_ONSTACK | libc::SA_SIGINFO | flags) as _;
        libc::sigaction(signal, &new, &mut old);
        old
    }
}

fn current_action(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, for the call to fill in.
    unsafe {
        let mut action = zeroed();
        libc::sigaction(signal, null(), &mut action);
        action
    }
}

/// Puts back the actions that `handle` has replaced.
fn restore(actions: &[(c_int, libc::sigaction)]) {
    for (signal, old) in actions {
        // SAFETY: this action is one that the system gave us.
        unsafe { libc::sigaction(*signal, old, null_mut()) };
    }
}

/// Ends the process with an error and status 1.
pub fn fail(message: fmt::Arguments) -> ! {
    take_last_word();
    temporary::remove();
    say(format_args!("error: {message}\n"));
    // SAFETY: this may be called at any time.
    unsafe { libc::_exit(1) }
}

/// Ends the process as `signal` would have.
fn die(signal: c_int) -> ! {
    temporary::remove();
    // SAFETY: zeros are a valid set, and a handler may make all of these calls.
    unsafe {
        let mut set = zeroed();
        libc::sigaddset(&mut set, signal);
        libc::signal(signal, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, null_mut());
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}

/// Returns on one thread only. Several may crash at once, and one message is enough.
fn take_last_word() {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    while IS_TAKEN.swap(true, Ordering::Relaxed) {
        std::hint::spin_loop();
    }
}

/// Prints on standard error.
fn say(text: fmt::Arguments) {
    struct Unbuffered;
    impl Write for Unbuffered {
        fn write_str(&mut self, part: &str) -> fmt::Result {
            // SAFETY: the pointer and length are those of one string.
            unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
            Ok(())
        }
    }
    _ = Unbuffered.write_fmt(text);
}
