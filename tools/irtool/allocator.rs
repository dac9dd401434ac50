//! The command's allocator. When memory runs out, Rust would abort, with the status of a trap.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
use std::alloc::System as Inner;
use std::alloc::{GlobalAlloc, Layout};

// Much of compiling is allocating. A program that runs still gets the C library's `malloc`.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
use mimalloc::Inner;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod mimalloc {
    use std::alloc::{GlobalAlloc, Layout};

    use libmimalloc_sys as mi;

    /// Every block has this alignment. The functions that take one are slower, and ask for spare room.
    const NATURAL: usize = 8;

    pub struct Inner;

    // SAFETY: each block has the size and the alignment that were asked for, and `mi_free` takes any of them.
    unsafe impl GlobalAlloc for Inner {
        #[inline]
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            // SAFETY: any size will do, and an alignment is a power of two.
            unsafe {
                match layout.align() {
                    ..=NATURAL => mi::mi_malloc(layout.size()).cast(),
                    align => mi::mi_malloc_aligned(layout.size(), align).cast(),
                }
            }
        }

        #[inline]
        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            // SAFETY: as above.
            unsafe { mi::mi_zalloc_aligned(layout.size(), layout.align()).cast() }
        }

        #[inline]
        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            // SAFETY: the block is mimalloc's.
            unsafe {
                match layout.align() {
                    ..=NATURAL => mi::mi_realloc(block.cast(), size).cast(),
                    align => mi::mi_realloc_aligned(block.cast(), size, align).cast(),
                }
            }
        }

        #[inline]
        unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
            // SAFETY: as above.
            unsafe { mi::mi_free(block.cast()) }
        }
    }
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each call goes to `Inner` as it came, and its result comes back unless it is null.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `Inner` needs.
        or_fail(unsafe { Inner.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_fail(unsafe { Inner.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        or_fail(unsafe { Inner.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { Inner.dealloc(block, layout) }
    }
}

#[inline]
fn or_fail(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() { out_of_memory(size) } else { block }
}

#[cold]
fn out_of_memory(size: usize) -> ! {
    crate::signals::fail(format_args!("out of memory: cannot allocate {size} bytes"))
}
