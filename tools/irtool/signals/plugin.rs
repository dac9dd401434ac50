//! Names the plugin that ends the process, by a signal or by calling `exit`.

use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;

use irtool::unstable::with_running_plugin;

use super::{fail, handle, restore};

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
pub struct PluginReporter(Vec<(c_int, libc::sigaction)>);

impl PluginReporter {
    pub fn start(plugins: &[PathBuf]) -> Self {
        if plugins.is_empty() {
            return Self(Vec::new());
        }
        let names: Vec<_> = plugins.iter().map(|path| format!("`{}`", path.display())).collect();
        SUSPECTS.get_or_init(|| format!("irtool, with {} loaded,", names.join(" and ")));
        // SAFETY: `on_exit` may run at any time.
        unsafe { libc::atexit(on_exit) };
        Self(SIGNALS.iter().map(|&(signal, _)| (signal, handle(signal, on_signal, 0))).collect())
    }
}

impl Drop for PluginReporter {
    fn drop(&mut self) {
        restore(&self.0);
    }
}

extern "C" fn on_signal(signal: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
    let cause = SIGNALS.iter().find(|&&(known, _)| known == signal).map_or("", |(_, cause)| cause);
    with_running_plugin(|running| {
        let culprit = running.or(SUSPECTS.get().map(String::as_str)).unwrap_or("irtool");
        fail(format_args!("{culprit} crashed: {cause}"))
    });
}

extern "C" fn on_exit() {
    with_running_plugin(|running| {
        if let Some(culprit) = running {
            fail(format_args!("{culprit} ended the process"))
        }
    });
}
