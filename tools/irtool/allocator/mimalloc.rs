//! mimalloc, since much of compiling is allocating. A program that runs still gets the C library's `malloc`.
//!
//! A pass frees its tables, and the next one asks for the same sizes. So a thread keeps a few small blocks of
//! each size, and hands out the latest first, which is still in the cache.

#[path = "huge_pages.rs"]
mod huge_pages;

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::null_mut;

use libmimalloc_sys as mi;

pub use huge_pages::use_huge_pages;

/// Every block has this alignment. The functions that take one are slower, and ask for spare room.
const NATURAL: usize = 8;
/// A small block's size is rounded up to a multiple of `STEP`, and there are so many such classes.
const STEP: usize = 16;
const CLASSES: usize = 64;
/// The most blocks that are kept of one class.
const KEPT: usize = 16;
/// What a thread keeps is lost when it ends, so it starts only once it has freed this many.
const WARM_UP: u32 = 5_000;

struct Spares {
    lists: [List; CLASSES],
    warm_up: Cell<u32>,
}

/// The first word of each block leads to the next.
struct List {
    first: Cell<*mut u8>,
    length: Cell<usize>,
}

thread_local! {
    static SPARES: Spares = const {
        let lists = [const { List { first: Cell::new(null_mut()), length: Cell::new(0) } }; CLASSES];
        Spares { lists, warm_up: Cell::new(WARM_UP) }
    };
}

#[inline]
fn class_of(layout: Layout) -> Option<usize> {
    Some(layout.size().wrapping_sub(1) / STEP)
        .filter(|&class| class < CLASSES && layout.align() <= NATURAL)
}

impl Spares {
    #[inline]
    fn take(&self, class: usize) -> *mut u8 {
        let List { first, length } = &self.lists[class];
        if length.get() == 0 {
            // SAFETY: any size will do.
            return unsafe { mi::mi_malloc((class + 1) * STEP).cast() };
        }
        length.update(|it| it - 1);
        // SAFETY: the list holds a block, whose first word `give` has written.
        first.replace(unsafe { first.get().cast::<*mut u8>().read() })
    }

    /// # Safety
    /// `block` is mimalloc's, has the size of `class`, and is not used any more.
    #[inline]
    unsafe fn give(&self, class: usize, block: *mut u8) {
        let List { first, length } = &self.lists[class];
        if length.get() == KEPT || self.warm_up.get() > 0 {
            self.warm_up.update(|it| it.saturating_sub(1));
            // SAFETY: as the caller says.
            return unsafe { mi::mi_free(block.cast()) };
        }
        length.update(|it| it + 1);
        // SAFETY: the smallest block has room for a word, and is aligned for one.
        unsafe { block.cast::<*mut u8>().write(first.replace(block)) };
    }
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
                (None, ..=NATURAL) => huge_pages::follow(mi::mi_malloc(layout.size()).cast()),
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
                (None, None) if old.align() <= NATURAL => mi::mi_realloc(block.cast(), size).cast(),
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
