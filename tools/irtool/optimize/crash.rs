//! Names the plugin that ends the process, by a signal or by calling `exit`.
//!
//! This belongs to the command, since a library must leave the signal handlers to its program.

use std::ffi::c_int;
use std::mem::zeroed;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use irtool::unstable::with_running_plugin;

const SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "a bad address or a stack overflow"),
    (libc::SIGBUS, "a bad address"),
    (libc::SIGABRT, "an abort"),
    (libc::SIGILL, "an illegal instruction"),
    (libc::SIGTRAP, "a breakpoint"),
    (libc::SIGFPE, "an arithmetic fault"),
];

/// Whom to suspect of a crash outside any call to a plugin, as on a thread of the plugin's own.
static SUSPECTS: OnceLock<String> = OnceLock::new();

/// Reports crashes while it lives. Holds the handlers to restore.
pub struct Reporter(Vec<(c_int, libc::sigaction)>);

impl Reporter {
    pub fn start(plugins: &[PathBuf]) -> Self {
        if plugins.is_empty() {
            return Self(Vec::new());
        }
        let names: Vec<_> = plugins.iter().map(|path| format!("`{}`", path.display())).collect();
        SUSPECTS.get_or_init(|| format!("irtool, with {} loaded,", names.join(" and ")));
        // SAFETY: `on_exit` may run at any time.
        unsafe { libc::atexit(on_exit) };
        Self(SIGNALS.iter().map(|&(signal, _)| (signal, handle(signal))).collect())
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        for (signal, old) in &self.0 {
            // SAFETY: this action is one that the system gave us.
            unsafe { libc::sigaction(*signal, old, null_mut()) };
        }
    }
}

/// Installs `on_signal`, and gives the action that it replaces.
fn handle(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and `on_signal` does only what a signal handler may.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = (zeroed(), zeroed());
        new.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
        // Rust gives each thread a second stack, which still has room after an overflow.
        new.sa_flags = libc::SA_ONSTACK;
        libc::sigaction(signal, &new, &mut old);
        old
    }
}

extern "C" fn on_signal(signal: c_int) {
    let cause = SIGNALS.iter().find(|&&(known, _)| known == signal).map_or("", |(_, cause)| cause);
    with_running_plugin(|running| {
        let culprit = running.or(SUSPECTS.get().map(String::as_str)).unwrap_or("irtool");
        die(&[culprit, " crashed: ", cause])
    });
}

extern "C" fn on_exit() {
    with_running_plugin(|running| {
        if let Some(culprit) = running {
            die(&[culprit, " ended the process"])
        }
    });
}

/// Takes no lock and allocates nothing.
fn die(message: &[&str]) -> ! {
    static IS_DYING: AtomicBool = AtomicBool::new(false);
    // Several threads may crash at once, and one message is enough.
    while IS_DYING.swap(true, Ordering::Relaxed) {
        std::hint::spin_loop();
    }
    for part in ["error: "].iter().chain(message).chain(&["\n"]) {
        // SAFETY: the pointer and length are those of one string.
        unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
    }
    // SAFETY: this may be called at any time.
    unsafe { libc::_exit(1) }
}
