//! mimalloc, since much of compiling is allocating. A program that runs still gets the C library's `malloc`.
//!
//! A pass frees its tables, and the next one asks for the same sizes. So a thread keeps a few small blocks of
//! each size, and hands out the latest first, which is still in the cache.

#[path = "paging.rs"]
mod paging;

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::null_mut;

use libmimalloc_sys as mi;

pub use paging::{end_fetching, expect_input};

/// Every block has this alignment. The functions that take one are slower, and ask for spare room.
const NATURAL: usize = 8;
/// A block of up to so many bytes is small. Its size is rounded up to that of a class.
const SMALL: usize = 4 << 10;
const CLASSES: usize = class_of_size(SMALL) + 1;
/// The most blocks that are kept of one class, and the most bytes.
const KEPT: usize = 32;
const KEPT_BYTES: usize = 2 * SMALL;
/// What a thread keeps is lost when it ends, so it starts only once it has freed this many.
const WARM_UP: u32 = 5_000;

struct Spares {
    lists: [List; CLASSES],
    warm_up: Cell<u32>,
}

/// The first word of each block leads to the next.
struct List {
    first: Cell<*mut u8>,
    /// How many more it takes.
    room: Cell<usize>,
}

thread_local! {
    static SPARES: Spares = const {
        let lists = [const { List { first: Cell::new(null_mut()), room: Cell::new(0) } }; CLASSES];
        Spares { lists, warm_up: Cell::new(WARM_UP) }
    };
}

#[inline]
fn class_of(layout: Layout) -> Option<usize> {
    const BY_STEPS: [u8; SMALL / 16] = {
        let (mut classes, mut index) = ([0; _], 0);
        while index < SMALL / 16 {
            classes[index] = class_of_size(16 * index + 1) as u8;
            index += 1;
        }
        classes
    };
    let class = BY_STEPS.get(layout.size().wrapping_sub(1) / 16)?;
    (layout.align() <= NATURAL).then_some(usize::from(*class))
}

/// As mimalloc's own, the classes go in steps of 16 bytes at first, and then in four steps to twice the size.
const fn class_of_size(size: usize) -> usize {
    let step = ((size - 1) | 64).ilog2() as usize - 2;
    4 * (step - 4) + ((size - 1) >> step)
}

#[inline]
const fn size_of_class(class: usize) -> usize {
    if class < 4 { 16 * (class + 1) } else { (class % 4 + 5) << (class / 4 + 3) }
}

impl Spares {
    #[inline]
    fn take(&self, class: usize) -> *mut u8 {
        let List { first, room } = &self.lists[class];
        if first.get().is_null() {
            return allocate(size_of_class(class));
        }
        room.update(|it| it + 1);
        // SAFETY: the list holds a block, whose first word `give` has written.
        first.replace(unsafe { first.get().cast::<*mut u8>().read() })
    }

    /// # Safety
    /// `block` is mimalloc's, has the size of `class`, and is not used any more.
    #[inline]
    unsafe fn give(&self, class: usize, block: *mut u8) {
        let List { first, room } = &self.lists[class];
        if room.get() == 0 {
            self.count_release();
            // SAFETY: as the caller says.
            return unsafe { mi::mi_free(block.cast()) };
        }
        room.update(|it| it - 1);
        // SAFETY: the smallest block has room for a word, and is aligned for one.
        unsafe { block.cast::<*mut u8>().write(first.replace(block)) };
    }

    #[inline]
    fn count_release(&self) {
        if self.warm_up.replace(self.warm_up.get().saturating_sub(1)) == 1 {
            self.make_room();
        }
    }

    #[cold]
    fn make_room(&self) {
        for (class, list) in self.lists.iter().enumerate() {
            list.room.set(KEPT.min(KEPT_BYTES / size_of_class(class)));
        }
    }
}

#[inline(never)]
fn allocate(size: usize) -> *mut u8 {
    // SAFETY: any size will do.
    paging::follow(unsafe { mi::mi_malloc(size).cast() }, size)
}

pub struct Inner;

// SAFETY: each block has the alignment that was asked for and at least the size, which for a small one is that of its class.
unsafe impl GlobalAlloc for Inner {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: any size will do, and an alignment is a power of two.
        unsafe {
            match (class_of(layout), layout.align()) {
                (Some(class), _) => SPARES.with(|spares| spares.take(class)),
                (None, ..=NATURAL) => allocate(layout.size()),
                (None, align) => mi::mi_malloc_aligned(layout.size(), align).cast(),
            }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above, and the block has so many bytes.
        unsafe {
            if class_of(layout).is_none() {
                return mi::mi_zalloc_aligned(layout.size(), layout.align()).cast();
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the block is mimalloc's, and the caller promises that `size` makes a layout.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            match (class_of(old), class_of(new)) {
                (None, None) if old.align() <= NATURAL => {
                    paging::follow(mi::mi_realloc(block.cast(), size).cast(), size)
                }
                (None, None) => mi::mi_realloc_aligned(block.cast(), size, old.align()).cast(),
                (from, to) if from == to => block,
                _ => {
                    let moved = self.alloc(new);
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, old.size().min(size));
                        self.dealloc(block, old);
                    }
                    moved
                }
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block is mimalloc's, and was made for this layout.
        unsafe {
            match class_of(layout) {
                Some(class) => SPARES.with(|spares| spares.give(class, block)),
                None => mi::mi_free(block.cast()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_in_the_least_class_that_holds_it() {
        for size in 1..=SMALL {
            let least = (0..CLASSES).find(|&class| size_of_class(class) >= size);
            assert_eq!(class_of(Layout::array::<u8>(size).unwrap()), least, "{size}");
        }
    }
}
