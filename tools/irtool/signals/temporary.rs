//! Removes the file that is being written if the process is ended meanwhile.

use std::ffi::{CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{current_action, die, handle, restore};

const SIGNALS: [c_int; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGXCPU, libc::SIGXFSZ];

/// A `CString` or null. Whoever swaps it out owns it.
static PATH: AtomicPtr<c_char> = AtomicPtr::new(null_mut());
/// There is one `PATH`, so threads take turns.
static TURN: Mutex<()> = Mutex::new(());

/// Watches over one file while it lives.
pub struct TemporaryFile {
    replaced: Vec<(c_int, libc::sigaction)>,
    _turn: MutexGuard<'static, ()>,
}

impl TemporaryFile {
    pub fn watch() -> Self {
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        // One that is ignored, as under `nohup`, or that the program handles, ends nothing.
        let is_fatal = |&signal: &c_int| current_action(signal).sa_sigaction == libc::SIG_DFL;
        let fatal = SIGNALS.into_iter().filter(is_fatal);
        let replaced = fatal.map(|signal| (signal, handle(signal, on_signal, 0))).collect();
        Self { replaced, _turn: turn }
    }

    /// Names the file. Call it before the file is created, so that no signal can come between.
    pub fn set_path(&self, path: &Path) {
        store(CString::new(path.as_os_str().as_bytes()).ok());
    }
}

impl Drop for TemporaryFile {
    fn drop(&mut self) {
        store(None);
        restore(&self.replaced);
    }
}

fn store(path: Option<CString>) {
    let old = PATH.swap(path.map_or(null_mut(), CString::into_raw), Ordering::AcqRel);
    if !old.is_null() {
        // SAFETY: it came from `into_raw`, and the swap has made it ours.
        drop(unsafe { CString::from_raw(old) });
    }
}

/// Removes the file, if there is one.
pub(super) fn remove() {
    let path = PATH.swap(null_mut(), Ordering::AcqRel);
    if !path.is_null() {
        // SAFETY: the swap has made the string ours, and a handler may make this call.
        unsafe { libc::unlink(path) };
    }
}

extern "C" fn on_signal(signal: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
    die(signal)
}
