//! Shares out the functions of a module, for a [`Segment`] of function passes.
//!
//! A batch of functions goes through the whole segment on one thread, while it is in that core's cache.

use super::instruments::Journal;
use super::pipeline::Step;
use super::segment::Segment;
use crate::ir::{Function, Symbol};
use crate::{Result, parallel};

/// A function on its way through a segment.
pub(super) struct Job<'a> {
    pub symbol: Symbol,
    func: &'a mut Function,
    pub journal: Journal,
    pub outcome: Result<()>,
}

impl<'a> Job<'a> {
    pub fn new(symbol: Symbol, func: &'a mut Function) -> Self {
        Self { symbol, func, journal: Journal::default(), outcome: Ok(()) }
    }

    fn size(&self) -> usize {
        self.func.value_bound()
    }

    pub fn run(&mut self, step: impl FnOnce(&mut Function, &mut Journal) -> Result<()>) {
        if self.outcome.is_ok() {
            self.outcome = step(self.func, &mut self.journal);
        }
    }

    fn run_steps(&mut self, segment: &Segment, steps: &[Step]) {
        self.run(|func, journal| segment.run(steps, func, journal));
    }
}

/// Takes each job through the `steps`, which may be the last of their pipeline.
pub(super) fn run(segment: &Segment, jobs: &mut [Job], steps: &[Step], are_last: bool) {
    each_batch(segment, jobs, |batch| run_batch(segment, batch, steps, are_last));
}

fn run_batch(segment: &Segment, batch: &mut [Job], steps: &[Step], are_last: bool) {
    // A plugin keeps one function between its passes.
    let together = |step: &Step, next: &Step| match step {
        Step::Pass(instance) => instance.shares_plugin_with(Some(next)),
        Step::Fixpoint(_) => false,
    };
    for steps in steps.chunk_by(together) {
        batch.iter_mut().for_each(|job| job.run_steps(segment, steps));
    }
    // While they are in the cache, and so that the next functions can have the memory.
    for job in batch.iter_mut().filter(|job| job.outcome.is_ok()) {
        if are_last { job.func.forget_analyses() } else { job.func.compact() }
    }
}

pub(super) fn each_batch(
    segment: &Segment,
    jobs: &mut [Job],
    work: impl Fn(&mut [Job]) + Sync + Send,
) {
    match segment.may_reorder() {
        true => parallel::each_batch(jobs, Job::size, work),
        false => jobs.chunks_mut(1).for_each(work),
    }
}
