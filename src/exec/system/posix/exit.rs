//! Standing in for `exit`, and for the functions that register its handlers.

use std::ffi::c_int;

use super::landing::{self, running};
use crate::exec::system::lock;
use crate::exec::system::process::ExitHandler;
use crate::{Error, ErrorKind};

/// Has the handlers run also when C ends the process by itself, as `errx` does.
pub(super) fn watch_for_exit() {
    extern "C" fn at_real_exit() {
        // The status matters only after `on_exit`, whose own watch comes before this one.
        finish_at_real_exit(libc::EXIT_FAILURE, 0);
    }
    // SAFETY: the handler may run at any time.
    unsafe { libc::atexit(at_real_exit) };
}

extern "C" fn finish_at_real_exit(status: c_int, _: usize) {
    // The process is ending already, and nobody is left to tell of a failure.
    _ = running().map(|process| process.finish(status));
}

/// The handlers run first, while the frames that they may point into still live.
pub(super) extern "C" fn exit(status: c_int) {
    landing::from_c(|| {
        running().map_or(Ok(()), |process| process.finish(status))?;
        let error = Error::new(format!("the program exited with status {status}"));
        Err(error.with_kind(ErrorKind::Exit(status)).into())
    })
}

pub(super) extern "C" fn atexit(address: usize) -> c_int {
    atexit_with(address, 0)
}

pub(super) extern "C" fn atexit_with(address: usize, argument: u64) -> c_int {
    add(ExitHandler { address, argument, takes_status: false })
}

#[cfg(target_env = "gnu")]
pub(super) extern "C" fn on_exit(address: usize, argument: u64) -> c_int {
    unsafe extern "C" {
        #[link_name = "on_exit"]
        fn real_on_exit(handler: extern "C" fn(c_int, usize), argument: usize) -> c_int;
    }
    // Only on demand: unlike `atexit`, this would outlive a shared library that holds irtool.
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: the handler may run at any time.
    ONCE.call_once(|| _ = unsafe { real_on_exit(finish_at_real_exit, 0) });
    add(ExitHandler { address, argument, takes_status: true })
}

fn add(handler: ExitHandler) -> c_int {
    let Some(process) = running() else { return -1 };
    lock(&process.exit_handlers).push(handler);
    0
}
