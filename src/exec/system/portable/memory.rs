//! Memory from the allocator.

use std::alloc::{self, Layout};

use crate::{Error, Result};

/// Memory that is ours until it is dropped.
pub(crate) struct Pages {
    start: usize,
    layout: Layout,
}

impl Pages {
    pub const GRANULE: usize = 16;

    pub fn zeroed(len: usize) -> Result<Self> {
        let fail = || Error::new(format!("cannot allocate {len} bytes"));
        // With more alignment than `calloc` gives, every page would be touched.
        let layout = Layout::from_size_align(len.max(1), 16).map_err(|_| fail())?;
        // SAFETY: the size is not zero.
        match unsafe { alloc::alloc_zeroed(layout) }.expose_provenance() {
            0 => Err(fail()),
            start => Ok(Self { start, layout }),
        }
    }

    pub fn make_executable(&self, _code: std::ops::Range<usize>) -> Result<()> {
        Err(super::no_backend("assembly"))
    }

    pub fn start(&self) -> usize {
        self.start
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this block was allocated so, and its owner is done with it.
        unsafe { alloc::dealloc(self.start as *mut u8, self.layout) };
    }
}
