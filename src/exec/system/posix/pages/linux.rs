//! Pages of code on Linux.

use std::ffi::c_int;
use std::sync::atomic::{Ordering, compiler_fence};

use dynasmrt::cache_control::synchronize_icache;

use super::{PRIVATE, Pages, check, page_size};
use crate::Result;

impl Pages {
    /// Reserves `len` bytes, of which the first `code_len` are for [`publish`](Self::publish).
    pub fn reserve_with_code(len: usize, code_len: usize) -> Result<Self> {
        let pages = Self::reserve(len)?;
        // `perf` is not told of pages that move here, so this is its only news that the range holds code.
        pages.protect(pages.start, code_len, libc::PROT_READ | libc::PROT_EXEC).map(|()| pages)
    }

    /// Puts `code` at `address`, between any code that shares its first and last page.
    ///
    /// Those pages may be running on another thread, so they are never made writable. A copy with the
    /// new code is prepared elsewhere, and then takes their place in one step. The pages stay private,
    /// so a forked child adds to its own.
    pub fn publish(&self, address: usize, code: &[u8]) -> Result<()> {
        let before = address % page_size();
        let first_page = address - before;
        let end = before + code.len();
        let len = end.next_multiple_of(page_size());
        assert!(self.holds(first_page, len));
        let staging =
            Self::map(0, len, libc::PROT_READ | libc::PROT_WRITE, PRIVATE | libc::MAP_POPULATE)?;
        let staged = staging.start as *mut u8;
        // SAFETY: `staging` has room for all three parts, and every page for code can be read.
        unsafe {
            staged.copy_from_nonoverlapping(first_page as *const u8, before);
            staged.add(before).copy_from_nonoverlapping(code.as_ptr(), code.len());
            staged.add(end).copy_from_nonoverlapping((first_page + end) as *const u8, len - end);
            // The neighbours may run the moment that they have moved.
            synchronize_icache(std::slice::from_raw_parts(staged, len));
        }
        staging.protect(staging.start, len, libc::PROT_READ | libc::PROT_EXEC)?;
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: the target is within this reservation, and what it held is in the copy.
        let moved = unsafe { libc::mremap(staged.cast(), len, len, flags, first_page) };
        check(moved != libc::MAP_FAILED)?;
        std::mem::forget(staging);
        // An instruction cache may go by the address, and not by the memory behind it.
        // SAFETY: the code is there now.
        synchronize_icache(unsafe { std::slice::from_raw_parts(address as *const u8, code.len()) });
        Ok(())
    }
}

/// Makes the cores that run our other threads drop the instructions that they have fetched ahead.
pub fn interrupt_other_threads() {
    // Before Linux 4.16 this fails, and nothing else would work.
    if cfg!(target_arch = "aarch64") {
        membarrier(
            libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
            libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE,
        );
    }
}

/// Costs nothing, and counts as a full fence against each [`heavy_fence`].
#[inline]
pub fn light_fence() {
    compiler_fence(Ordering::SeqCst);
}

/// Has every thread of the process pass a fence, and says whether that worked.
pub fn heavy_fence() -> bool {
    membarrier(
        libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED,
        libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED,
    )
}

/// A process must register for a command before its first use.
fn membarrier(command: c_int, register: c_int) -> bool {
    // SAFETY: these commands touch no memory.
    let run = |command: c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } == 0;
    run(command) || run(register) && run(command)
}
