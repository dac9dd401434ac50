//! Memory from the operating system.

use std::ptr;

use crate::{Error, Result};

/// A range of addresses that is ours until it is dropped. Pages cost nothing until they are touched.
pub(super) struct Pages {
    start: usize,
    len: usize,
}

impl Pages {
    /// Reserves addresses that cannot be read, written or run yet.
    pub fn reserve(len: usize) -> Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping at an address of the system's choice touches nothing that exists.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, libc::PROT_NONE, flags, -1, 0) };
        check(start != libc::MAP_FAILED).map(|()| Self { start: start.expose_provenance(), len })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    /// Lets the pages that hold `len` bytes at `address` be read and written.
    pub fn make_writable(&self, address: usize, len: usize) -> Result<()> {
        self.protect(address, len, libc::PROT_READ | libc::PROT_WRITE)
    }

    /// Puts `code` at `address`, right after any code that shares its first page.
    ///
    /// That page may be running on another thread, so it is never made writable. A copy with the new
    /// code is prepared elsewhere, and then takes its place in one step. The pages stay private, so a
    /// forked child adds to its own.
    pub fn publish(&self, address: usize, code: &[u8]) -> Result<()> {
        let kept = address % page_size();
        let (first_page, len) = (address - kept, (kept + code.len()).next_multiple_of(page_size()));
        assert!(self.holds(first_page, len));
        let staging = Self::reserve(len)?;
        staging.make_writable(staging.start, len)?;
        let staged = staging.start as *mut u8;
        // SAFETY: `staging` has room for both parts, and the `kept` bytes were published before.
        unsafe {
            staged.copy_from_nonoverlapping(first_page as *const u8, kept);
            staged.add(kept).copy_from_nonoverlapping(code.as_ptr(), code.len());
        }
        staging.protect(staging.start, len, libc::PROT_READ | libc::PROT_EXEC)?;
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: the target is within this reservation, and what it held is in the copy.
        let moved = unsafe { libc::mremap(staged.cast(), len, len, flags, first_page) };
        check(moved != libc::MAP_FAILED).map(|()| std::mem::forget(staging))
    }

    fn protect(&self, address: usize, len: usize, access: i32) -> Result<()> {
        let before = address % page_size();
        assert!(self.holds(address - before, before + len));
        // SAFETY: the pages are within this reservation.
        check(unsafe { libc::mprotect((address - before) as *mut _, before + len, access) } == 0)
    }

    fn holds(&self, address: usize, len: usize) -> bool {
        address >= self.start && address + len <= self.start + self.len
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the range is this reservation, and its owner is done with it.
        unsafe { libc::munmap(self.start as *mut _, self.len) };
    }
}

fn page_size() -> usize {
    // SAFETY: `sysconf` only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn check(succeeded: bool) -> Result<()> {
    let error = || Error::new(format!("cannot map memory: {}", std::io::Error::last_os_error()));
    if succeeded { Ok(()) } else { Err(error()) }
}
