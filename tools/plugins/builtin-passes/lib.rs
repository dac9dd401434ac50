//! The built-in passes, unchanged, as a plugin: `builtin-passes::cse`.
//!
//! It shows that they use nothing that a plugin cannot, and measures what crossing the boundary costs.

use std::alloc::{GlobalAlloc, Layout, System};

#[path = "../../../passes/mod.rs"]
mod passes;

irtool::export_plugin!();

/// Gives out addresses that the system's allocator would refuse to free, and the reverse, so memory
/// that changed sides would crash the tests.
struct Shifted;

#[global_allocator]
static ALLOCATOR: Shifted = Shifted;

/// The layout to ask the system for, with one more unit of alignment in front.
fn padded(layout: Layout) -> Option<Layout> {
    Layout::from_size_align(layout.size() + layout.align(), layout.align()).ok()
}

// SAFETY: each block is the aligned tail of one from the system, and is freed as that one.
unsafe impl GlobalAlloc for Shifted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the padded size is not zero.
        let whole = padded(layout).map(|whole| unsafe { System.alloc(whole) });
        let whole = whole.filter(|start| !start.is_null());
        whole.map_or(std::ptr::null_mut(), |start| start.wrapping_add(layout.align()))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(whole) = padded(layout) {
            // SAFETY: `alloc` had this address from the system, for this layout.
            unsafe { System.dealloc(block.wrapping_sub(layout.align()), whole) }
        }
    }
}
