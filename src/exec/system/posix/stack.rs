//! The stack that machine code runs on.

use super::pages::{LARGEST_PAGE, Pages};
use crate::Result;
use crate::exec::codegen::stack::{RESERVE, SIZE};

/// The stack for machine code, and for the engine's own frames in between. Each thread has one, for all
/// engines.
///
/// It is aligned to its size, so code can tell from the bits of the stack pointer alone that it is
/// near the end. That check needs no memory and works on every thread. On a stack that is not ours it
/// can be a false alarm, so it only leads to the exact check, [`StackBounds::has_room`].
pub(crate) struct MachineStack {
    pages: Pages,
    bounds: StackBounds,
}

/// Where a [`MachineStack`] is.
#[derive(Clone, Copy)]
pub(super) struct StackBounds {
    low: usize,
}

impl MachineStack {
    pub fn new() -> Result<Self> {
        /// Stays out of reach below the stack, for C's recursion to run into.
        const GUARD: usize = 16 * LARGEST_PAGE;
        let pages = Pages::reserve(2 * SIZE + GUARD)?;
        let low = (pages.start() + GUARD).next_multiple_of(SIZE);
        let pages = pages.trim(low - GUARD..low + SIZE);
        pages.make_writable(low, SIZE)?;
        Ok(Self { pages, bounds: StackBounds { low } })
    }

    pub(super) fn bounds(&self) -> StackBounds {
        self.bounds
    }

    /// Gives back the memory of a stack that holds no frame, but for what any call will need again.
    pub fn release(&self) {
        self.pages.release(self.bounds.low..self.bounds.start());
    }
}

impl StackBounds {
    /// Those of a thread that has no stack of ours. No frame is at these addresses.
    pub const NONE: Self = Self { low: 0usize.wrapping_sub(2 * SIZE) };

    /// The first stack pointer. It is just short of the top, whose low bits look like the end's.
    #[inline]
    pub fn start(self) -> usize {
        self.low + SIZE - 64
    }

    /// How much is left below the caller's frame, if that is on this stack.
    #[inline]
    fn left(self) -> Option<usize> {
        let marker = 0u8;
        Some((&raw const marker).expose_provenance().wrapping_sub(self.low))
            .filter(|&it| it <= SIZE)
    }

    /// Whether the caller may take `bytes` more. Only our own stack is known to end.
    #[inline]
    pub fn has_room(self, bytes: u64) -> bool {
        self.left().is_none_or(|left| left.saturating_sub(RESERVE) as u64 > bytes)
    }

    /// The frames from the caller's up, if that is on this stack.
    pub fn in_use(self) -> Option<std::ops::Range<usize>> {
        self.left().map(|left| (self.low + left).next_multiple_of(8)..self.start())
    }
}
