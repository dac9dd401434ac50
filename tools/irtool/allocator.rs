//! The command's allocator. When memory runs out, Rust would abort, with the status of a trap.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
use std::alloc::System as Inner;
use std::alloc::{GlobalAlloc, Layout};

// Much of compiling is allocating. A program that runs still gets the C library's `malloc`.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
use mimalloc::MiMalloc as Inner;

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

/// Asks for huge pages from now on. They save a tenth of the time to compile a large module, in page
/// faults, and take half as much memory again.
pub fn prefer_speed() {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    {
        const HUGE_PAGE: usize = 2 << 20;
        /// What mimalloc has reserved, from about the address of an early block on.
        const ARENA: usize = 1 << 30;
        let start = std::ptr::from_ref(&*Box::new(0u8)).addr().next_multiple_of(HUGE_PAGE);
        // SAFETY: this advice changes the contents of no page, whoever owns it.
        unsafe { libc::madvise(start as *mut _, ARENA - 2 * HUGE_PAGE, libc::MADV_HUGEPAGE) };
    }
}
