//! Keeping our own threads out of the way of a running program's signals.

/// Runs `start`, whose new threads will take no signal that is meant for the program.
#[cfg(backend)]
#[expect(unsafe_code, reason = "the standard library has no signal masks")]
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    // SAFETY: an all-zero set is valid, and the calls touch nothing else.
    unsafe {
        let (mut blocked, mut old) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut blocked);
        for own_fault in [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP] {
            libc::sigdelset(&mut blocked, own_fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut old);
        let result = start();
        libc::pthread_sigmask(libc::SIG_SETMASK, &old, std::ptr::null_mut());
        result
    }
}

/// Runs `start`. No program here waits for a signal.
#[cfg(not(backend))]
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    start()
}
