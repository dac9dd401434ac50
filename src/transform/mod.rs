//! Edits that many passes share.

mod cfg;
mod duplicate;
mod expand;
mod induction;
mod preheader;
mod ssa;

pub use cfg::{remove_unreachable_blocks, split_critical_edges};
pub use duplicate::{duplicate_block, duplication_cost};
pub use expand::expand_fused;
pub use induction::{Induction, add_induction_variable, induction_variables, is_loop_invariant};
pub use preheader::{insert_preheaders, preheader};
pub use ssa::{repair_ssa, to_ssa};
