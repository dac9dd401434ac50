//! Keeping the program's signal handlers out of the meta-tracer, which takes locks. A handler may never come back,
//! or may run the guest itself.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use super::catch;
use crate::exec::system::Unwind;
use crate::signals::{Blocked, block_signals};

/// Until it is set, no system call is made.
pub(super) static HAS_HANDLERS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static HELD: Cell<Option<Blocked>> = const { Cell::new(None) };
}

pub(crate) fn has_signal_handlers() -> bool {
    HAS_HANDLERS.load(Ordering::Relaxed)
}

/// Runs `work`, during which signals wait, but for its calls of [`releasing_signals`].
#[inline]
pub(crate) fn holding_signals<T>(work: impl FnOnce() -> T) -> T {
    if !has_signal_handlers() {
        return work();
    }
    HELD.set(Some(block_signals()));
    let outcome = work();
    drop(HELD.take());
    outcome
}

/// Runs `call`, which must leave nothing amiss if a handler's `longjmp` cuts it short.
#[inline]
pub(crate) fn releasing_signals<T>(call: impl FnOnce() -> Result<T, Unwind>) -> Result<T, Unwind> {
    let Some(blocked) = has_signal_handlers().then(|| HELD.take()).flatten() else { return call() };
    let mut outcome = None;
    let landed = catch(|| {
        drop(blocked);
        let result = call();
        HELD.set(Some(block_signals()));
        outcome = Some(result);
    });
    landed.inspect_err(|_| HELD.set(Some(block_signals())))?;
    outcome.expect("the call ran to its end")
}
