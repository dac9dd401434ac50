//! The engine's own work on a thread of the program, which must not notice it.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::host::{NoFork, ProgramState, keeping_errno};

thread_local! {
    static IS_ASIDE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` with the default floating-point environment, and gives the program back its own and its
/// `errno`. No thread forks meanwhile, since the child would wait for ever for what was begun.
pub(crate) fn aside<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_ASIDE.set(self.0);
        }
    }
    let _state = ProgramState::set_aside();
    let _no_fork = NoFork::new();
    let _restore = Restore(IS_ASIDE.replace(true));
    work()
}

/// Whether this thread is within [`aside`], so that a crash is not the program's.
pub(crate) fn is_aside() -> bool {
    IS_ASIDE.get()
}

/// Locks on a thread of the program. A forked child never finds the lock taken.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> Locked<'_, T> {
    keeping_errno(|| {
        let _no_fork = NoFork::new();
        Locked { guard: mutex.lock().unwrap_or_else(PoisonError::into_inner), _no_fork }
    })
}

pub(crate) struct Locked<'a, T> {
    guard: MutexGuard<'a, T>,
    _no_fork: NoFork,
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}
