//! Pages for mimalloc's heap, fetched many at a time. A fault for each would take a tenth of a compilation.
//!
//! Huge pages are the cheapest, and take some megabytes more. But they are the dearest where the kernel must first
//! compact its memory, or get it back from a hypervisor, and that may start at any page. So each is fetched just
//! before it is needed, and a slow one is the last.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// So much is fetched at a time in small pages. It is what mimalloc sets aside for small blocks of one size.
const RUN: usize = 32 << 10;
/// mimalloc reserves a gigabyte at its start. It fills that from the front, in a few places at a time.
const HEAP: usize = 768 << 20;
const TOO_SLOW: Duration = Duration::from_millis(1);
/// No block is near this address.
const NOWHERE: usize = usize::MAX / 2;

static START: AtomicUsize = AtomicUsize::new(NOWHERE);
/// How far beyond a block the heap is to be there. It is zero unless pages are huge.
static LEAD: AtomicUsize = AtomicUsize::new(0);
static IS_FETCHED: [AtomicBool; HEAP / RUN] = [const { AtomicBool::new(false) }; _];

/// Prepares the heap for an input of so many bytes. Only the first that is not small counts.
pub fn expect_input(bytes: usize) {
    const SMALL: usize = 1 << 20;
    /// From here on, huge pages add little to the memory that is needed anyway.
    const LARGE: usize = 3 << 20;
    if bytes <= SMALL || START.load(Relaxed) != NOWHERE {
        return;
    }
    let start = std::ptr::from_ref(&*Box::new(0u8)).addr().next_multiple_of(HUGE_PAGE);
    START.store(start, Relaxed);
    if bytes >= LARGE {
        LEAD.store(HUGE_PAGE / 8, Relaxed);
        advise(start..start + HEAP, libc::MADV_HUGEPAGE);
    }
}

/// Leaves the heap to grow by faults again.
pub fn end_fetching() {
    end_huge_pages();
    START.store(NOWHERE, Relaxed);
}

fn end_huge_pages() {
    if LEAD.swap(0, Relaxed) > 0 {
        let start = START.load(Relaxed);
        advise(start..start + HEAP, libc::MADV_NOHUGEPAGE);
    }
}

/// Takes note of a new block of this size, and gives it back.
#[inline]
pub fn follow(block: *mut u8, size: usize) -> *mut u8 {
    let last = (block.addr() + size - 1 + LEAD.load(Relaxed)).wrapping_sub(START.load(Relaxed));
    if IS_FETCHED.get(last / RUN).is_some_and(|it| !it.load(Relaxed)) {
        fetch(block.addr(), last / RUN);
    }
    block
}

#[cold]
fn fetch(block: usize, run: usize) {
    let start = START.load(Relaxed);
    let address = |run: usize| start + run * RUN;
    if LEAD.load(Relaxed) == 0 {
        IS_FETCHED[run].store(true, Relaxed);
        // Much of a large block may never be written.
        if address(run + 1).wrapping_sub(block) <= 2 * RUN {
            advise(block - block % PAGE..address(run + 1), libc::MADV_POPULATE_WRITE);
        }
        return;
    }
    let first = run - run % (HUGE_PAGE / RUN);
    IS_FETCHED[first..][..HUGE_PAGE / RUN].iter().for_each(|it| it.store(true, Relaxed));
    let before = Instant::now();
    advise(address(first)..address(first + 1), libc::MADV_POPULATE_WRITE);
    if before.elapsed() >= TOO_SLOW {
        end_huge_pages();
    }
}

fn advise(addresses: Range<usize>, advice: libc::c_int) {
    // SAFETY: none of this advice changes any contents, wherever it applies.
    unsafe { libc::madvise(addresses.start as *mut _, addresses.len(), advice) };
}
