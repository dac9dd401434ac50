//! Edits that many passes share.
//!
//! ```
//! let source = "
//!     func @twice(%x: i64) -> i64 nonssa {
//!       %x = add i64 %x, %x
//!       ret i64 %x
//!     }";
//! let mut module = irtool::text::parse(source, "twice.ir")?;
//! for (_, func) in module.functions_mut().1 {
//!     irtool::transform::to_ssa(func);
//!     assert_eq!(func.form(), irtool::ir::Form::Ssa);
//! }
//! module.verify()?;
//! # Ok::<(), irtool::Error>(())
//! ```

#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) mod block_functions;
mod cfg;
mod duplicate;
mod expand;
pub(crate) mod floats;
mod handlers;
mod induction;
mod preheader;
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) mod root_marker;
pub(crate) mod scalarize;
pub(crate) mod setjmp;
mod signature;
#[cfg(any(feature = "exec", feature = "llvm"))]
mod slots;
mod ssa;
mod tail_calls;

pub use crate::analysis::Induction;
pub use cfg::{remove_unreachable_blocks, split_critical_edges};
pub use duplicate::{clone_loop, duplicate_block, duplication_cost};
pub use expand::expand_fused;
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) use handlers::add_landing_pads;
pub use handlers::{invoke_targets, isolate_invokes, may_unwind, remove_handlers, set_handlers};
pub use induction::{add_induction_variable, induction_variables, is_loop_invariant};
pub use preheader::{insert_preheaders, preheader};
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) use scalarize::scalarize_where;
pub use scalarize::{evaluate_lanes, scalarize};
pub use signature::{add_param, can_change_signature, remove_params, remove_results};
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) use slots::share_slots;
pub use ssa::{repair_ssa, to_ssa};
pub use tail_calls::demote_tail_call;
pub(crate) use tail_calls::promote_tail_call;
