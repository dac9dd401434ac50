//! Makes Ctrl-C stop the program that is running.

use irtool::exec::Interrupter;

#[cfg(unix)]
pub fn forward_to(interrupter: Interrupter) {
    static TARGET: std::sync::OnceLock<Interrupter> = std::sync::OnceLock::new();
    extern "C" fn on_signal(_: i32) {
        TARGET.get().inspect(|target| target.interrupt());
    }
    _ = TARGET.set(interrupter);
    // SAFETY: the handler only reads and writes atomic words.
    unsafe { libc::signal(libc::SIGINT, on_signal as *const () as libc::sighandler_t) };
}

/// Here it ends the process, as it does by default.
#[cfg(not(unix))]
pub fn forward_to(_: Interrupter) {}
