//! The system's allocator, for hosts where a C compiler may not be at hand to build mimalloc.

pub use std::alloc::System as Inner;

pub fn expect_input(_: usize) {}

pub fn end_fetching() {}
