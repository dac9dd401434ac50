//! What C believes belongs to the process, and each engine has for itself.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, Weak};

use super::frozen::Frozen;
use super::host::{flush_c_streams, forget_thread_destructors, run_thread_destructors, unregister};
use super::{Unwind, call_by_plan, lock};
use crate::exec::codegen::CallPlan;
use crate::ir::{Signature, Type};

pub(crate) struct Process {
    /// What a thread of the program must keep alive, and what holds this.
    pub(super) owner: Weak<dyn Owner>,
    /// How many of those threads are running.
    pub(super) threads: AtomicUsize,
    pub(super) handlers: Mutex<Handlers>,
    /// Whether an exception that the program does not catch is an error for the host. If not, the
    /// program's runtime ends the process, as `std::terminate` does.
    pub host_catches: AtomicBool,
    pub frozen: Frozen,
}

/// What holds a [`Process`], and runs its program.
pub(crate) trait Owner: Send + Sync {
    /// From now on, the program may be called where nothing can be compiled.
    fn expect_calls_anywhere(&self);
}

/// What the program has asked to be called at certain moments, by address.
#[derive(Default)]
pub(super) struct Handlers {
    pub exit: Vec<ExitHandler>,
    destructors: VecDeque<usize>,
    #[cfg(target_os = "linux")]
    pub quick_exit: Vec<usize>,
    /// For before a fork, for the parent and for the child. Each may be null.
    pub fork: Vec<[usize; 3]>,
    /// Each key of a thread-specific value that has a destructor, with that.
    pub keys: Vec<(usize, usize)>,
    pub first_thread: Option<FirstThread>,
    /// Whether this is the child of a fork by another thread.
    pub has_lost_first_thread: bool,
}

/// Where this thread's calls of a program are.
pub(crate) enum OwnFrames {
    /// It has none under way.
    None,
    Within(std::ops::Range<usize>),
    /// It is on a stack that is not ours.
    Unknown,
}

/// The host's thread, once another could join it.
#[derive(Clone, Copy)]
pub(super) struct FirstThread {
    pub id: usize,
    /// Once it has called `pthread_exit`.
    pub result: Option<usize>,
}

pub(super) struct ExitHandler {
    pub address: usize,
    pub argument: u64,
    /// Whether the exit status comes before the argument.
    pub takes_status: bool,
}

impl Process {
    pub fn new(owner: Weak<dyn Owner>) -> Self {
        Self {
            owner,
            threads: AtomicUsize::new(0),
            handlers: Mutex::default(),
            host_catches: AtomicBool::new(true),
            frozen: Frozen::default(),
        }
    }

    /// Tells it from the others that exist.
    #[inline]
    pub(super) fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub fn has_threads(&self) -> bool {
        self.threads.load(Ordering::SeqCst) > 0
    }

    /// # Safety
    /// A function without parameters must stay at each address for as long as the process exists.
    pub unsafe fn add_destructors(&self, addresses: impl IntoIterator<Item = usize>) {
        lock(&self.handlers).destructors.extend(addresses);
    }

    /// Runs this thread's destructors, the exit handlers and the program's destructors, and flushes C's streams.
    pub fn finish(&self, status: i32) -> Result<(), Unwind> {
        run_thread_destructors(self)?;
        // A handler may add handlers, or call `exit` itself.
        while let Some(ExitHandler { address, argument, takes_status }) = self.next_handler() {
            let first = if takes_status { status as u64 } else { argument };
            // SAFETY: the program registered a function that takes these arguments, or fewer.
            unsafe { call_handler(address, [first, argument]) }?;
        }
        forget_thread_destructors(self);
        flush_c_streams();
        Ok(())
    }

    fn next_handler(&self) -> Option<ExitHandler> {
        let mut handlers = lock(&self.handlers);
        handlers.exit.pop().or_else(|| {
            let address = handlers.destructors.pop_front()?;
            Some(ExitHandler { address, argument: 0, takes_status: false })
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        unregister(self);
    }
}

/// # Safety
/// The function at `address` must take these integers or pointers, or only the first of them.
pub(crate) unsafe fn call_handler<const N: usize>(
    address: usize,
    args: [u64; N],
) -> Result<(), Unwind> {
    let plan = CallPlan::new(&Signature::new(&[Type::I64; N], &[]));
    // SAFETY: the caller vouches for the function.
    unsafe { call_by_plan(&plan, address, args.into_iter()) }.map(drop)
}
