//! Stopping a program from outside.

use std::fmt;
use std::sync::Arc;

use crate::exec::program::Flag;

/// Stops the calls of one engine. It comes from [`Engine::interrupter`](super::Engine::interrupter), and
/// any thread or signal handler may use it at any time.
///
/// ```
/// # use irtool::{ErrorKind, exec::{Engine, EngineOptions}};
/// let mut options = EngineOptions::default();
/// options.interruptible = true;
/// let mut engine = Engine::with_options(options)?;
/// let module = irtool::text::parse("func @spin() {\n jump loop\nloop:\n jump loop\n}", "spin.ir")?;
/// // SAFETY: the module touches nothing.
/// unsafe { engine.add(module)? };
///
/// let interrupter = engine.interrupter()?;
/// std::thread::spawn(move || interrupter.interrupt());
/// assert_eq!(engine.invoke::<()>("spin", ()).unwrap_err().kind(), ErrorKind::Interrupted);
/// # Ok::<(), irtool::Error>(())
/// ```
#[derive(Clone)]
pub struct Interrupter(pub(super) Arc<Flag>);

impl Interrupter {
    /// Makes every call, on every thread, end soon: by itself, or with
    /// [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted). That also holds for later calls, until
    /// [`clear`](Self::clear). This does not wait for them.
    pub fn interrupt(&self) {
        self.0.set(true);
    }

    /// Lets calls run again.
    pub fn clear(&self) {
        self.0.set(false);
    }
}

impl fmt::Debug for Interrupter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Interrupter").finish_non_exhaustive()
    }
}
