//! The stack that machine code runs on.

use super::pages::Pages;
use crate::Result;
use crate::exec::codegen::stack::{RESERVE, SIZE};

/// The stack for machine code, and for the engine's own frames in between.
///
/// It is aligned to its size, so code can tell from the bits of the stack pointer alone that it is
/// near the end. That check needs no memory and works on every thread. On a stack that is not ours it
/// can be a false alarm, so it only leads to the exact check, [`StackBounds::has_room`].
pub(crate) struct MachineStack {
    _pages: Pages,
    bounds: StackBounds,
}

/// Where a [`MachineStack`] is.
#[derive(Clone, Copy)]
pub(crate) struct StackBounds {
    low: usize,
}

impl MachineStack {
    pub fn new() -> Result<Self> {
        let pages = Pages::reserve(2 * SIZE)?;
        // At least one page below stays out of reach, as a guard for C's recursion.
        let low = (pages.start() + 1).next_multiple_of(SIZE);
        pages.make_writable(low, SIZE)?;
        Ok(Self { _pages: pages, bounds: StackBounds { low } })
    }

    pub fn bounds(&self) -> StackBounds {
        self.bounds
    }
}

impl StackBounds {
    /// The first stack pointer. It is just short of the top, whose low bits look like the end's.
    pub fn start(self) -> usize {
        self.low + SIZE - 64
    }

    /// Whether the caller may take `bytes` more. Only our own stack is known to end.
    pub fn has_room(self, bytes: u64) -> bool {
        let marker = 0u8;
        let left = (&raw const marker).addr().wrapping_sub(self.low);
        left > SIZE || left.saturating_sub(RESERVE) as u64 > bytes
    }
}
