//! Lets several threads work through the functions in one order, while each reads what came of the earlier ones.
//!
//! A thread only ever waits for a function of a lower level, which some thread has begun. So all make progress, and
//! the results do not depend on who did what.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, RwLock, RwLockReadGuard};

use irtool::prelude::*;

const SOUND: &str = "the work on it has not panicked";

pub type Shared<'s, 'a> = RwLockReadGuard<'s, &'a mut Function>;

pub struct Schedule<'a, R> {
    order: Vec<Symbol>,
    taken: AtomicUsize,
    indices: IdMap<Symbol, Option<usize>>,
    jobs: Vec<Job<'a, R>>,
}

struct Job<'a, R> {
    level: usize,
    func: RwLock<&'a mut Function>,
    result: OnceLock<R>,
}

impl<'a, R> Schedule<'a, R> {
    /// Each of the `functions` is in one level. A symbol that is only there is passed over.
    pub fn new(
        levels: Vec<Vec<Symbol>>,
        functions: impl Iterator<Item = (Symbol, &'a mut Function)>,
    ) -> Self {
        let (mut indices, mut jobs) = (IdMap::new(), Vec::new());
        for (symbol, func) in functions {
            indices[symbol] = Some(jobs.len());
            jobs.push(Job { level: 0, func: RwLock::new(func), result: OnceLock::new() });
        }
        let mut order = Vec::new();
        for (level, symbols) in levels.into_iter().enumerate() {
            for (symbol, index) in symbols.into_iter().filter_map(|it| Some((it, indices[it]?))) {
                jobs[index].level = level;
                order.push(symbol);
            }
        }
        Self { order, taken: AtomicUsize::new(0), indices, jobs }
    }

    fn job(&self, symbol: Symbol) -> Option<&Job<'a, R>> {
        Some(&self.jobs[self.indices[symbol]?])
    }

    /// Ask once for each function.
    pub fn next(&self) -> Symbol {
        self.order[self.taken.fetch_add(1, Ordering::Relaxed)]
    }

    /// Whether the work on `later` may ask for the result of `earlier`.
    pub fn precedes(&self, earlier: Symbol, later: Symbol) -> bool {
        self.job(earlier)
            .zip(self.job(later))
            .is_some_and(|(earlier, later)| earlier.level < later.level)
    }

    /// What `work` makes of the function, in this thread or in the one that came first.
    pub fn result(&self, symbol: Symbol, work: impl FnOnce(&mut Function) -> R) -> &R {
        let job = self.job(symbol).expect("it has a body");
        job.result.get_or_init(|| work(&mut job.func.write().expect(SOUND)))
    }

    /// A function that has its result.
    pub fn function(&self, symbol: Symbol) -> Shared<'_, 'a> {
        self.job(symbol).expect("it has a body").func.read().expect(SOUND)
    }

    /// Frees the body of a function that has its result, and that nobody will ask for again.
    pub fn free(&self, symbol: Symbol) {
        let func = &self.job(symbol).expect("it has a body").func;
        **func.write().expect(SOUND) = Function::new("", Signature::default());
    }

    pub fn into_results(self) -> impl Iterator<Item = R> {
        self.jobs.into_iter().filter_map(|job| job.result.into_inner())
    }
}
