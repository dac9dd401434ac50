//! Edits that many passes share.

mod cfg;
mod expand;
mod ssa;

pub use cfg::{remove_unreachable_blocks, split_critical_edges};
pub use expand::expand_fused;
pub use ssa::{repair_ssa, to_ssa};
