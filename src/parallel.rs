//! Spreading work over threads, when there is enough of it.

use std::error::Error;
use std::sync::LazyLock;

use rayon::prelude::*;

/// Work on fewer instructions than this is done before threads would have started.
const SMALL: usize = 500;

/// Maps `items` in order. `size` estimates how many instructions an item stands for.
pub fn map<T: Send, R: Send>(
    items: Vec<T>,
    size: impl Fn(&T) -> usize,
    work: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    if items.len() < 2 || items.iter().map(size).sum::<usize>() < SMALL || threads() < 2 {
        return items.into_iter().map(work).collect();
    }
    // Functions differ too much in size to be dealt out in large batches.
    let batch = (items.len() / 1024).max(1);
    items.into_par_iter().with_max_len(batch).map(work).collect()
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
