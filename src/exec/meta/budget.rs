//! How much time tracing may take, so that a guest which it does not suit is hardly slowed down.
//!
//! Costs are in nanoseconds, and mostly estimated from counts. Tracing may spend what its traces have saved, and a share of
//! the time that has passed. That share falls from all of the first 20 ms to a tenth of the first two seconds.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::exec::system::has_signal_handlers;

/// What a step saves by running in a trace.
pub(super) const STEP: u64 = 1;
/// To start the recorder, and for each instruction that it runs.
pub(super) const RECORDING: u64 = 800;
pub(super) const RECORDED: u64 = 100;
/// To compile an instruction of a trace, and a step, which has some tens of them.
pub(super) const COMPILED: u64 = 2_000;
pub(super) const COMPILED_STEP: u64 = 30 * COMPILED;

const FREE: u128 = 20_000_000;
/// A lower threshold than this makes all work look cheaper.
const USUAL_THRESHOLD: u64 = 1000;

/// To enter a trace and leave it, which takes four system calls if signals must be held.
pub(super) fn exit() -> u64 {
    if has_signal_handlers() { 700 } else { 100 }
}

pub(super) struct Budget {
    start: Instant,
    threshold: u64,
    pub spent: Counter,
    pub saved: Counter,
}

impl Budget {
    pub fn new(threshold: u32) -> Self {
        let (spent, saved) = Default::default();
        Self { start: Instant::now(), threshold: threshold.into(), spent, saved }
    }

    /// What work of this `cost` counts as.
    pub fn price(&self, cost: u64) -> u64 {
        cost.saturating_mul(self.threshold.min(USUAL_THRESHOLD)) / USUAL_THRESHOLD
    }

    /// Whether there is anything left. The work that is then begun may overdraw it.
    pub fn is_solvent(&self) -> bool {
        self.affords(self.spent.get())
    }

    /// Whether one piece of work is within all that may have been spent so far.
    pub fn affords(&self, cost: u64) -> bool {
        // Floats would raise flags that the program can see.
        let share = (FREE * FREE.max(self.start.elapsed().as_nanos())).isqrt();
        self.price(cost) <= self.saved.get() + share as u64
    }
}

/// Threads that race may lose a count, which costs less than to lock.
#[derive(Default)]
pub(super) struct Counter(AtomicU64);

impl Counter {
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, count: u64) {
        self.0.store(count, Relaxed);
    }

    pub fn add(&self, amount: u64) -> u64 {
        let sum = self.get().saturating_add(amount);
        self.set(sum);
        sum
    }
}
