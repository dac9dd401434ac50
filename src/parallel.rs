//! Spreading work over threads, when there is enough of it.

use std::cmp::Reverse;
use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};

/// Work on fewer instructions than this is done before threads would have started, or have woken up.
const SMALL: usize = 500;
const TINY: usize = 80;

/// An item of this size takes long enough to be waited for.
const LARGE: usize = 1_000;

static HAS_STARTED: AtomicBool = AtomicBool::new(false);
static MEMBER: OnceLock<ThreadId> = OnceLock::new();
static HAS_LOST_THREADS: AtomicBool = AtomicBool::new(false);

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
    // The largest go first, or one of them could keep a thread busy long after the others are done.
    let jobs = items.into_iter().zip(&mut results);
    let (mut large, others): (Vec<_>, Vec<_>) = jobs.partition(|(item, _)| size(item) >= LARGE);
    large.sort_by_key(|(item, _)| Reverse(size(item)));
    share(large, others, |(item, result)| *result = Some(work(item)));
    results.into_iter().map(|it| it.expect("every job is done")).collect()
}

/// Does `here` on this thread, and `there` on another meanwhile if it stands for enough instructions.
pub fn both<A, B: Send>(
    size: usize,
    here: impl FnOnce() -> A,
    there: impl FnOnce() -> B + Send,
) -> (A, B) {
    if size < LARGE || threads() < 2 {
        return (here(), there());
    }
    let mut second = None;
    let first = rayon::in_place_scope(|scope| {
        scope.spawn(|_| second = Some(there()));
        here()
    });
    (first, second.expect("the scope waits for it"))
}

/// Calls `work` on runs of neighbours. If it takes all of one through a step before the next step, that
/// step's code stays in the cache, and so do the items.
pub fn each_batch<T: Send>(
    items: &mut [T],
    size: impl Fn(&T) -> usize,
    work: impl Fn(&mut [T]) + Sync + Send,
) {
    let (mut batches, mut rest) = (Vec::new(), items);
    while let Some((first, others)) = rest.split_first() {
        let mut total = size(first);
        let fits = |item: &&T| {
            total + size(item) < LARGE && {
                total += size(item);
                true
            }
        };
        let length = 1 + others.iter().take_while(fits).count();
        batches.push((total, rest.split_off_mut(..length).expect("so many are left")));
    }
    map(batches, |&(total, _)| total, |(_, batch)| work(batch));
}

/// Visits the `starts`, and the items that each visit gives first. What they give second comes in any order.
#[cfg(feature = "llvm")]
pub fn explore<T: Send, R: Send>(
    mut starts: Vec<T>,
    visit: impl Fn(T) -> (Vec<T>, R) + Sync,
) -> Vec<R> {
    fn spawn<'s, T: Send + 's>(
        scope: &rayon::Scope<'s>,
        items: Vec<T>,
        visit: &'s (impl Fn(T) -> Vec<T> + Sync),
    ) {
        for item in items {
            scope.spawn(move |scope| spawn(scope, visit(item), visit));
        }
    }
    let results = Mutex::new(Vec::new());
    let visit = |item| {
        let (more, result) = visit(item);
        results.lock().unwrap_or_else(PoisonError::into_inner).push(result);
        more
    };
    if threads() > 1 {
        rayon::scope(|scope| spawn(scope, std::mem::take(&mut starts), &visit));
    }
    while let Some(item) = starts.pop() {
        starts.extend(visit(item));
    }
    results.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Starts the `first` jobs in their order, and then the others. The calling thread takes part, as it need not
/// be woken. It takes the others from the front, and its helpers from the back, so that from one call to the
/// next a function mostly stays with the thread that has its memory.
fn share<T: Send>(first: Vec<T>, others: Vec<T>, work: impl Fn(T) + Sync) {
    let helpers = rayon::current_num_threads().min(first.len() + others.len()) - 1;
    let batch = (others.len() / 1024).max(1);
    let queues = Mutex::new((first.into_iter(), others.into_iter()));
    let serve = |is_helper: bool| {
        let mut taken = Vec::new();
        loop {
            let mut guard = queues.lock().unwrap_or_else(PoisonError::into_inner);
            match guard.0.next() {
                Some(job) => taken.push(job),
                None if is_helper => taken.extend(guard.1.by_ref().rev().take(batch)),
                None => taken.extend(guard.1.by_ref().take(batch)),
            }
            drop(guard);
            if taken.is_empty() {
                break;
            }
            taken.drain(..).for_each(&work);
        }
    };
    rayon::in_place_scope(|scope| {
        (0..helpers).for_each(|_| scope.spawn(|_| serve(true)));
        serve(false);
    });
}

/// Starts the pool unless it runs already, and gives its size. It takes none of a program's signals.
pub(crate) fn threads() -> usize {
    match has_lost_threads() {
        true => 1,
        false => crate::signals::without_signals(pool_size),
    }
}

/// Makes this thread one of the pool's, if it comes to start that. With a thread fewer, the allocator keeps a heap fewer.
pub fn join_pool() {
    _ = MEMBER.set(thread::current().id());
}

/// For the child of a fork, in which the pool has no threads.
#[cfg(all(backend, feature = "exec"))]
pub(crate) fn forget_threads() {
    HAS_LOST_THREADS.store(true, Ordering::Relaxed);
}

/// Whether this is such a child.
pub(crate) fn has_lost_threads() -> bool {
    HAS_LOST_THREADS.load(Ordering::Relaxed)
}

/// Is 1 where no thread can be started, for which rayon would panic.
fn pool_size() -> usize {
    // An error without a source only says that the pool runs already.
    static HAS_FAILED: LazyLock<bool> = LazyLock::new(|| {
        let pool = rayon::ThreadPoolBuilder::new();
        let is_member = MEMBER.get() == Some(&thread::current().id());
        let pool = if is_member { pool.use_current_thread() } else { pool };
        pool.build_global().is_err_and(|error| error.source().is_some())
    });
    let is_in_pool = rayon::current_thread_index().is_some();
    if !is_in_pool && *HAS_FAILED { 1 } else { rayon::current_num_threads() }
}
