//! Keeping our own threads out of the way of a running program's signals.

/// Runs `start`, whose new threads will take no signal that is meant for the program.
#[cfg(backend)]
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    let _blocked = block_signals();
    start()
}

/// The mask that the thread gets back when this is dropped.
#[cfg(backend)]
pub struct Blocked(libc::sigset_t);

#[cfg(backend)]
#[expect(unsafe_code, reason = "the standard library has no signal masks")]
pub fn block_signals() -> Blocked {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    // SAFETY: an all-zero set is valid, and the calls touch nothing else.
    unsafe {
        let (mut blocked, mut old) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut blocked);
        for own_fault in [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP] {
            libc::sigdelset(&mut blocked, own_fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut old);
        Blocked(old)
    }
}

#[cfg(backend)]
impl Drop for Blocked {
    #[expect(unsafe_code, reason = "the standard library has no signal masks")]
    fn drop(&mut self) {
        // SAFETY: the system filled the set.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

/// Runs `start`. No program here waits for a signal.
#[cfg(not(backend))]
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    start()
}
