//! Memory from the operating system.

#[cfg_attr(target_os = "macos", path = "apple.rs")]
#[cfg_attr(target_os = "linux", path = "linux.rs")]
mod code;

use std::mem::ManuallyDrop;
use std::ops::Range;

pub(super) use code::{heavy_fence, interrupt_other_threads, light_fence};

use crate::{Error, Result};

/// A multiple of this is a page boundary on every host.
pub(super) const LARGEST_PAGE: usize = 64 << 10;

const PRIVATE: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

/// A range of addresses that is ours until it is dropped. Pages cost nothing until they are touched.
pub(crate) struct Pages {
    start: usize,
    len: usize,
}

impl Pages {
    /// Parts that start at multiples of this can have different rights.
    pub const GRANULE: usize = LARGEST_PAGE;

    /// Reserves addresses that cannot be read, written or run yet.
    pub fn reserve(len: usize) -> Result<Self> {
        Self::map(0, len, libc::PROT_NONE, PRIVATE)
    }

    /// Memory to read and write.
    pub fn zeroed(len: usize) -> Result<Self> {
        Self::map(0, len, libc::PROT_READ | libc::PROT_WRITE, PRIVATE)
    }

    fn map(near: usize, len: usize, access: i32, flags: i32) -> Result<Self> {
        // SAFETY: a new mapping at an address of the system's choice touches nothing that exists.
        let start = unsafe { libc::mmap(near as *mut _, len, access, flags, -1, 0) };
        check(start != libc::MAP_FAILED).map(|()| Self { start: start.expose_provenance(), len })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    /// Lets the pages that hold `len` bytes at `address` be read and written.
    pub fn make_writable(&self, address: usize, len: usize) -> Result<()> {
        self.protect(address, len, libc::PROT_READ | libc::PROT_WRITE)
    }

    /// Lets the pages that hold `code`, which nothing has run yet, be run and no longer written.
    pub fn make_executable(&self, code: Range<usize>) -> Result<()> {
        self.protect(code.start, code.len(), libc::PROT_READ | libc::PROT_EXEC)?;
        // SAFETY: these bytes can be read.
        let code = unsafe { std::slice::from_raw_parts(code.start as *const u8, code.len()) };
        dynasmrt::cache_control::synchronize_icache(code);
        Ok(())
    }

    /// Gives back the addresses outside `kept`, whose ends are page boundaries.
    pub fn trim(self, kept: Range<usize>) -> Self {
        let whole = ManuallyDrop::new(self);
        for rest in [whole.start..kept.start, kept.end..whole.start + whole.len] {
            if !rest.is_empty() {
                drop(Self { start: rest.start, len: rest.len() });
            }
        }
        Self { start: kept.start, len: kept.len() }
    }

    /// Gives back the memory behind the pages that lie wholly in `unused`. They stay mapped.
    pub fn release(&self, unused: Range<usize>) {
        let start = unused.start.next_multiple_of(LARGEST_PAGE);
        let len = (unused.end - unused.end % LARGEST_PAGE).saturating_sub(start);
        if len > 0 {
            assert!(self.holds(start, len));
            // SAFETY: the pages are within this reservation, and nothing in them is needed.
            unsafe { libc::madvise(start as *mut _, len, libc::MADV_DONTNEED) };
        }
    }

    fn protect(&self, address: usize, len: usize, access: i32) -> Result<()> {
        // Linux would do nothing, but qemu fails.
        if len == 0 {
            return Ok(());
        }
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

/// Makes this core drop the instructions that it has fetched ahead, from before code was published.
pub(super) fn refetch_instructions() {
    dynasmrt::cache_control::prepare_for_execution(&[]);
}

pub(super) fn page_size() -> usize {
    // SAFETY: `sysconf` only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn check(succeeded: bool) -> Result<()> {
    let error = || Error::new(format!("cannot map memory: {}", std::io::Error::last_os_error()));
    if succeeded { Ok(()) } else { Err(error()) }
}
