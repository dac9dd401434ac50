//! The constructors that wait for the next call.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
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
    is_running: bool,
    /// Those of `main`, once it has been started.
    arguments: Option<[u64; 3]>,
}

impl Startup {
    #[inline]
    pub fn is_pending(&self) -> bool {
        self.is_pending.load(Ordering::Acquire)
    }

    /// # Safety
    /// A constructor must stay at each address for as long as the program exists.
    pub(super) unsafe fn add(&self, addresses: Vec<usize>) {
        if !addresses.is_empty() {
            let mut queue = lock(&self.queue);
            queue.addresses.extend(addresses);
            self.is_pending.store(true, Ordering::Release);
        }
    }

    /// Has the constructors get `argc`, `argv` and the environment, as the C library passes them.
    pub fn set_arguments(&self, arguments: [u64; 3]) {
        lock(&self.queue).arguments = Some(arguments);
    }

    /// Runs the constructors, within a visit. If that has begun already, a call from outside waits for
    /// the end, and a nested one, which may be a constructor's own, goes ahead.
    pub fn run(&self, is_nested: bool) -> Result<(), Unwind> {
        static EMPTY_LIST: usize = 0;
        while self.is_pending() {
            let mut queue = lock(&self.queue);
            if queue.is_running {
                drop(queue);
                if is_nested {
                    break;
                }
                std::thread::sleep(Duration::from_micros(100));
            } else if let Some(address) = queue.addresses.pop_front() {
                let empty = std::ptr::from_ref(&EMPTY_LIST).expose_provenance() as u64;
                let arguments = queue.arguments.unwrap_or([0, empty, empty]);
                queue.is_running = true;
                drop(queue);
                // SAFETY: a constructor takes these, or fewer.
                let outcome = unsafe { call_handler(address, arguments) };
                lock(&self.queue).is_running = false;
                outcome?;
            } else {
                self.is_pending.store(false, Ordering::Release);
            }
        }
        Ok(())
    }
}
