//! The constructors that wait for the next call.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::exec::system::{Unwind, call_handler, lock};

#[derive(Default)]
pub(crate) struct Startup {
    /// Set until the last of them has returned.
    is_pending: AtomicBool,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    addresses: VecDeque<usize>,
    /// The thread that is in one of them.
    runner: Option<ThreadId>,
    /// Those of `main`, once it has been started.
    arguments: Option<[u64; 3]>,
}

impl Startup {
    #[inline]
    pub fn is_pending(&self) -> bool {
        self.is_pending.load(Ordering::Acquire)
    }

    /// Queues constructors, of which none starts before `publish` has returned.
    ///
    /// # Safety
    /// A constructor must stay at each address for as long as the program exists.
    pub(super) unsafe fn add(&self, addresses: Vec<usize>, publish: impl FnOnce()) {
        let mut queue = lock(&self.queue);
        self.is_pending.fetch_or(!addresses.is_empty(), Ordering::AcqRel);
        queue.addresses.extend(addresses);
        publish();
    }

    /// Has the constructors get `argc`, `argv` and the environment, as the C library passes them.
    pub fn set_arguments(&self, arguments: [u64; 3]) {
        lock(&self.queue).arguments = Some(arguments);
    }

    /// Runs the queue, within a visit. If that has begun already, a call from outside waits for the end,
    /// and a nested one, which may be a constructor's own, goes ahead.
    pub fn run(&self, is_nested: bool) -> Result<(), Unwind> {
        while self.is_pending() {
            let this_thread = thread::current().id();
            let mut queue = lock(&self.queue);
            if let Some(runner) = queue.runner {
                drop(queue);
                if is_nested || runner == this_thread {
                    break;
                }
                thread::sleep(Duration::from_micros(100));
            } else if let Some(address) = queue.addresses.pop_front() {
                queue.runner = Some(this_thread);
                drop(queue);
                // SAFETY: whoever queued it has vouched for it.
                let outcome = unsafe { self.call(address) };
                lock(&self.queue).runner = None;
                outcome?;
            } else {
                self.is_pending.store(false, Ordering::Release);
            }
        }
        Ok(())
    }

    /// Runs one constructor, within a visit.
    ///
    /// # Safety
    /// It must be at `address`.
    pub unsafe fn call(&self, address: usize) -> Result<(), Unwind> {
        static EMPTY_LIST: usize = 0;
        let empty = std::ptr::from_ref(&EMPTY_LIST).expose_provenance() as u64;
        let arguments = lock(&self.queue).arguments.unwrap_or([0, empty, empty]);
        // SAFETY: a constructor takes these, or fewer.
        unsafe { call_handler(address, arguments) }
    }
}
