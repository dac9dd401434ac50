//! Spreading work over threads, when there is enough of it.

use std::cmp::Reverse;
use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};

/// Work on fewer instructions than this is done before threads would have started, or have woken up.
const SMALL: usize = 500;
const TINY: usize = 80;

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// Maps `items` in order. `size` estimates how many instructions an item stands for.
pub fn map<T: Send, R: Send>(
    items: Vec<T>,
    size: impl Fn(&T) -> usize,
    work: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    let least = if HAS_STARTED.load(Ordering::Relaxed) { TINY } else { SMALL };
    if items.len() < 2 || items.iter().map(&size).sum::<usize>() < least || threads() < 2 {
        return items.into_iter().map(work).collect();
    }
    HAS_STARTED.store(true, Ordering::Relaxed);
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let mut jobs: Vec<_> = items.into_iter().zip(&mut results).collect();
    // The largest go first, or one of them could keep a thread busy long after the others are done.
    jobs.sort_by_cached_key(|(item, _)| Reverse((size(item) / SMALL).checked_ilog2()));
    share(jobs, |(item, result)| *result = Some(work(item)));
    results.into_iter().map(|it| it.expect("every job is done")).collect()
}

/// Starts the jobs in their order. The calling thread takes part, as it need not be woken.
fn share<T: Send>(jobs: Vec<T>, work: impl Fn(T) + Sync) {
    let helpers = rayon::current_num_threads().min(jobs.len()) - 1;
    let batch = (jobs.len() / 1024).max(1);
    let queue = Mutex::new(jobs.into_iter());
    let serve = || {
        let mut taken = Vec::new();
        loop {
            taken.extend(queue.lock().unwrap_or_else(PoisonError::into_inner).by_ref().take(batch));
            if taken.is_empty() {
                break;
            }
            taken.drain(..).for_each(&work);
        }
    };
    rayon::in_place_scope(|scope| {
        (0..helpers).for_each(|_| scope.spawn(|_| serve()));
        serve();
    });
}

/// Starts the pool unless it runs already, and gives its size. It takes none of a program's signals.
pub(crate) fn threads() -> usize {
    crate::signals::without_signals(pool_size)
}

/// Is 1 where no thread can be started, for which rayon would panic.
fn pool_size() -> usize {
    // An error without a source only says that the pool runs already.
    static HAS_FAILED: LazyLock<bool> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new().build_global().is_err_and(|error| error.source().is_some())
    });
    let is_in_pool = rayon::current_thread_index().is_some();
    if !is_in_pool && *HAS_FAILED { 1 } else { rayon::current_num_threads() }
}
