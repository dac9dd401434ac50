//! Huge pages for mimalloc's heap. They save a tenth of the time for a large module, in page faults and misses of
//! the TLB, and take some megabytes more.
//!
//! But they cost more than that where the kernel must first compact its memory, or get it back from a hypervisor,
//! and that may start at any page. So each is fetched just before it is needed, and a slow one is the last.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const HUGE_PAGE: usize = 2 << 20;
/// mimalloc reserves a gigabyte at its start, and fills that from the front.
const HEAP: usize = 768 << 20;
const TOO_SLOW: Duration = Duration::from_millis(1);
/// The next page is fetched when the heap has come so near to it.
const LEAD: usize = 512 << 10;
/// No block has such an address.
const NEVER: usize = usize::MAX;

static START: OnceLock<usize> = OnceLock::new();
/// A block from here on calls for the next page.
static FRONT: AtomicUsize = AtomicUsize::new(NEVER);

/// Whether the heap is to grow in huge pages. Once that has ended, it does not start again.
pub fn use_huge_pages(are_wanted: bool) {
    let start = || {
        let start = std::ptr::from_ref(&*Box::new(0u8)).addr().next_multiple_of(HUGE_PAGE);
        advise(start, HEAP, libc::MADV_HUGEPAGE);
        FRONT.store(start - LEAD, Relaxed);
        start
    };
    if are_wanted {
        START.get_or_init(start);
    } else if let Some(&start) = START.get() {
        FRONT.store(NEVER, Relaxed);
        advise(start, HEAP, libc::MADV_NOHUGEPAGE);
    }
}

/// Takes note of a new block, and gives it back.
#[inline]
pub fn follow(block: *mut u8) -> *mut u8 {
    let front = FRONT.load(Relaxed);
    if block.addr() >= front {
        fetch_after(block.addr(), front);
    }
    block
}

#[cold]
fn fetch_after(address: usize, front: usize) {
    let next = address.next_multiple_of(HUGE_PAGE);
    let is_in_heap = START.get().is_some_and(|&start| next < start + HEAP);
    if is_in_heap
        && FRONT.compare_exchange(front, next + HUGE_PAGE - LEAD, Relaxed, Relaxed).is_ok()
    {
        let before = Instant::now();
        advise(next, HUGE_PAGE, libc::MADV_POPULATE_WRITE);
        if before.elapsed() >= TOO_SLOW {
            use_huge_pages(false);
        }
    }
}

fn advise(start: usize, length: usize, advice: libc::c_int) {
    // SAFETY: none of this advice changes any contents, wherever it applies.
    unsafe { libc::madvise(start as *mut _, length, advice) };
}
