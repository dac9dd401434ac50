//! Pages of code on Apple silicon. There, each thread sees `MAP_JIT` pages as either writable or
//! executable, and can change which.

use std::mem::ManuallyDrop;
use std::sync::atomic::{Ordering, fence};

use dynasmrt::cache_control::synchronize_icache;

use super::{PRIVATE, Pages};
use crate::{Error, Result};

impl Pages {
    /// Reserves `len` bytes, of which the first `code_len` are for [`publish`](Self::publish).
    ///
    /// `MAP_JIT` goes with neither `MAP_FIXED` nor `mprotect`. So this opens a gap and asks for that
    /// address, which another thread may take first.
    pub fn reserve_with_code(len: usize, code_len: usize) -> Result<Self> {
        const ATTEMPTS: usize = 16;
        let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        for _ in 0..ATTEMPTS {
            let start = ManuallyDrop::new(Self::reserve(len)?).start;
            let data = Self { start: start + code_len, len: len - code_len };
            drop(Self { start, len: code_len });
            let code =
                Self::map(start, code_len, access, PRIVATE | libc::MAP_JIT).map_err(|error| {
                    error.with_help("a signed program needs `com.apple.security.cs.allow-jit`")
                })?;
            if code.start == start {
                std::mem::forget((code, data));
                return Ok(Self { start, len });
            }
        }
        Err(Error::new("cannot map memory for machine code next to its data"))
    }

    /// Puts `code` at `address`. Other threads go on running what shares its pages.
    pub fn publish(&self, address: usize, code: &[u8]) -> Result<()> {
        assert!(self.holds(address, code.len()));
        // SAFETY: no code in that range is in use, and this thread runs none while it may write.
        unsafe {
            libc::pthread_jit_write_protect_np(0);
            (address as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
            libc::pthread_jit_write_protect_np(1);
            synchronize_icache(std::slice::from_raw_parts(address as *const u8, code.len()));
        }
        Ok(())
    }
}

/// macOS has no call for this, and asks only for the `sys_icache_invalidate` that publishing does.
pub fn interrupt_other_threads() {}

/// With nothing like Linux's `membarrier`, both sides pay for a fence.
#[inline]
pub fn light_fence() {
    fence(Ordering::SeqCst);
}

pub fn heavy_fence() -> bool {
    fence(Ordering::SeqCst);
    true
}
