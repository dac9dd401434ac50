//! The command's allocator. When memory runs out, Rust would abort, with the status of a trap.

#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), path = "system.rs")]
mod mimalloc;

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::Inner;
pub use mimalloc::{end_fetching, expect_input};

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
