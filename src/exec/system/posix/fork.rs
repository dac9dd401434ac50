//! Holding `fork` back while a thread is in the middle of the engine's own work.
//!
//! This is a readers-writer lock in which readers never wait for a writer that only waits itself. So a
//! reader may take it again, and may wait for another thread that takes it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

/// How many threads hold a [`NoFork`], or else [`FORKING`].
static WORKERS: AtomicUsize = AtomicUsize::new(0);
const FORKING: usize = usize::MAX;
/// How many threads wait to fork.
static WAITING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// How many this thread holds. A fork under way counts as one.
    static HELD: Cell<u32> = const { Cell::new(0) };
}

/// No other thread forks while this exists.
pub(crate) struct NoFork(PhantomData<*const ()>);

impl NoFork {
    #[inline]
    pub fn new() -> Self {
        if HELD.replace(HELD.get() + 1) == 0 {
            wait_until(|| WORKERS.fetch_update(Acquire, Relaxed, |it| it.checked_add(1)).is_ok());
        }
        Self(PhantomData)
    }
}

impl Drop for NoFork {
    #[inline]
    fn drop(&mut self) {
        if HELD.replace(HELD.get() - 1) == 1 {
            WORKERS.fetch_sub(1, Release);
        }
    }
}

/// For a thread that holds no [`NoFork`], and would otherwise take one after another and so keep a fork waiting.
pub(crate) fn give_way_to_fork() {
    wait_until(|| WAITING.load(Relaxed) == 0);
}

pub(super) fn watch_for_fork() {
    // A pass that forks by itself cannot be made to wait for its own end.
    extern "C" fn before() {
        if HELD.replace(HELD.get() + 1) == 0 {
            WAITING.fetch_add(1, Relaxed);
            wait_until(|| WORKERS.compare_exchange(0, FORKING, Acquire, Relaxed).is_ok());
            WAITING.fetch_sub(1, Relaxed);
        }
    }
    extern "C" fn after() {
        if HELD.replace(HELD.get() - 1) == 1 {
            WORKERS.store(0, Release);
        }
    }
    extern "C" fn in_child() {
        after();
        crate::parallel::forget_threads();
        super::threads::note_fork_in_child();
    }
    // SAFETY: the handlers may run at any time.
    unsafe { libc::pthread_atfork(Some(before), Some(after), Some(in_child)) };
}

#[inline]
fn wait_until(succeeds: impl Fn() -> bool) {
    while !succeeds() {
        std::thread::sleep(Duration::from_micros(50));
    }
}
