//! What `-threads=N` asks of rayon.

use std::num::NonZeroUsize;
use std::thread::available_parallelism;

use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};

use crate::failure::Failure;

/// More threads than this, or than there are cores, only use up what the system allows.
const MANY: usize = 256;

/// A pool of one is the current thread, so it works where no thread can be started.
pub fn pool(count: NonZeroUsize) -> ThreadPoolBuilder {
    let cores = available_parallelism().map_or(1, NonZeroUsize::get);
    let pool = ThreadPoolBuilder::new().num_threads(count.get().min(cores.max(MANY)));
    if count.get() == 1 { pool.use_current_thread() } else { pool }
}

pub fn failure(error: ThreadPoolBuildError) -> Failure {
    Failure::error(format!("cannot start the threads: {error}\nhelp: `-threads=1` starts none"))
}
