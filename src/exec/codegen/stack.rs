//! What code expects of the stack that it runs on.
//!
//! An engine's own stack is aligned to its size, so code can tell from the bits of the stack pointer alone that it
//! is near the end. It then calls [`Helper::CheckStack`](super::Helper::CheckStack) for the exact answer.

/// The least that guards the end of any stack, and so the distance between two probes.
pub(super) const PAGE: u32 = 4096;

pub(crate) const SIZE: usize = 64 << 20;
/// Kept at the end for C functions, the compiler and frames that are not checked exactly.
pub(crate) const RESERVE: usize = 1 << 20;
/// These bits of the stack pointer are all zero just within the reserve.
pub(crate) const NEAR_END_MASK: u32 = (SIZE - RESERVE) as u32;
/// A larger frame could leap over much of the reserve, and needs the exact check.
pub(crate) const SMALL_FRAME: u32 = 32 << 10;
