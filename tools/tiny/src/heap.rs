//! A copying collector: Cheney, "A Nonrecursive List Compacting Algorithm".
//!
//! When the heap is full, all that the roots lead to moves to a new one, and the roots are rewritten.

use irtool::exec::EngineRef;

use crate::value::{Pair, Word, as_pair, from_pair};

/// In pairs.
const LEAST_SIZE: usize = 4096;
/// The tail of a pair that has moved to where its head says. It is a number, but not the empty list.
const MOVED: Word = 2;

#[derive(Default)]
pub struct Heap {
    /// It never outgrows its capacity, so pairs move only in a collection.
    pairs: Vec<Pair>,
    /// At so many, it is full.
    limit: usize,
    /// The addresses of the global variables.
    pub globals: Vec<usize>,
    /// Whether to collect at every allocation, which shows a missing root at once.
    pub is_stressed: bool,
}

impl Heap {
    /// # Safety
    /// Each value that the program will use again must be in `pair`, in a root or in a global.
    pub unsafe fn allocate(&mut self, mut pair: Pair, engine: &EngineRef) -> Word {
        if self.is_stressed || self.pairs.len() == self.limit {
            let mut roots = engine.roots();
            roots.extend(self.globals.iter().map(|&it| std::ptr::with_exposed_provenance_mut(it)));
            roots.extend([&raw mut pair.head, &raw mut pair.tail]);
            // SAFETY: these are all the roots, and the program waits for us.
            unsafe { self.collect(&roots) };
        }
        self.push(pair)
    }

    unsafe fn collect(&mut self, roots: &[*mut Word]) {
        let room = Vec::with_capacity(limit_for(self.pairs.len()));
        let mut old = std::mem::replace(&mut self.pairs, room);
        // SAFETY: each root holds a value, and each pair that has moved still leads into the old heap.
        unsafe {
            roots.iter().for_each(|&root| *root = self.evacuate(*root));
            let mut scanned = 0;
            while scanned < self.pairs.len() {
                let pair = self.pairs.as_mut_ptr().add(scanned);
                *pair =
                    Pair { head: self.evacuate((*pair).head), tail: self.evacuate((*pair).tail) };
                scanned += 1;
            }
        }
        self.limit = limit_for(self.pairs.len());
        if self.is_stressed {
            // A value that was missed must not go on working by luck.
            old.fill(Pair { head: MOVED, tail: MOVED });
            std::hint::black_box(&old);
        }
    }

    /// The same value in the new heap.
    unsafe fn evacuate(&mut self, value: Word) -> Word {
        // SAFETY: the caller gives a value of the old heap.
        let Some(old) = as_pair(value).map(|pair| unsafe { &mut *pair }) else { return value };
        if old.tail != MOVED {
            *old = Pair { head: self.push(*old), tail: MOVED };
        }
        old.head
    }

    fn push(&mut self, pair: Pair) -> Word {
        self.pairs.push(pair);
        from_pair(self.pairs.as_mut_ptr().wrapping_add(self.pairs.len() - 1))
    }
}

/// Leaves as much room as so many `live` pairs take, which spreads the cost of copying them.
fn limit_for(live: usize) -> usize {
    LEAST_SIZE.max(2 * live)
}
