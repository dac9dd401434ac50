//! Facts about a function, computed on demand.
//!
//! Each is a method of [`Function`] that hands out a shared snapshot. A pass may hold one while it
//! edits; it then describes the function as it was. Asking again gives a current one.
//!
//! ```
//! let source = "
//!     func @spin(%again: i1) {
//!     entry:
//!       jump loop
//!     loop:
//!       br %again, loop, done
//!     done:
//!       ret
//!     }";
//! let module = irtool::text::parse(source, "spin.ir")?;
//! let (_, func) = module.functions().next().unwrap();
//! let [_, header, done] = func.block_list()[..] else { panic!() };
//! assert_eq!(func.dom_tree().idom(done), Some(header));
//! assert_eq!(func.loops().depth(header), 1);
//! assert!(func.liveness().is_live_out(header, func.params()[0]));
//! # Ok::<(), irtool::Error>(())
//! ```

mod alias;
mod cfg;
mod components;
mod dom_tree;
mod ebb;
mod frontier;
mod lengauer_tarjan;
#[cfg(any(feature = "exec", feature = "llvm"))]
mod lifetimes;
mod lists;
mod liveness;
mod loops;
mod scoped_map;

use std::sync::Arc;

pub use alias::{Aliases, Location};
pub use cfg::Cfg;
pub use components::strongly_connected;
pub use dom_tree::{DomTree, Visit};
pub use ebb::ExtendedBlocks;
pub use frontier::DomFrontiers;
pub use liveness::Liveness;
pub use loops::{Loop, Loops};
pub use scoped_map::ScopedMap;

use crate::ir::{DependsOn, Function};
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) use lifetimes::disjoint_slots;
pub(crate) use lists::Lists;
pub(crate) use liveness::{Accesses, LiveSearch};

impl Function {
    /// The control-flow graph.
    pub fn cfg(&self) -> Arc<Cfg> {
        self.cached(DependsOn::Edges, || Cfg::new(self))
    }

    /// The dominator tree of the reachable blocks.
    pub fn dom_tree(&self) -> Arc<DomTree> {
        self.cached(DependsOn::Edges, || DomTree::forward(self))
    }

    /// The post-dominator tree of the reachable blocks. Its roots are the blocks that leave the
    /// function, one block of each endless loop, and the blocks whose ways out have nothing in common.
    pub fn post_dom_tree(&self) -> Arc<DomTree> {
        struct Backward(Arc<DomTree>);
        self.cached(DependsOn::Edges, || Backward(Arc::new(DomTree::backward(self)))).0.clone()
    }

    /// The dominance frontier of each block.
    pub fn dom_frontiers(&self) -> Arc<DomFrontiers> {
        self.cached(DependsOn::Edges, || DomFrontiers::new(self))
    }

    /// The natural loops.
    pub fn loops(&self) -> Arc<Loops> {
        self.cached(DependsOn::Edges, || Loops::new(self))
    }

    /// The extended basic blocks.
    pub fn extended_blocks(&self) -> Arc<ExtendedBlocks> {
        self.cached(DependsOn::Edges, || ExtendedBlocks::new(self))
    }

    /// Which accesses to memory may touch the same bytes.
    pub fn aliases(&self) -> Arc<Aliases> {
        self.cached(DependsOn::Everything, || Aliases::new(self))
    }

    /// The registers that are live at the ends of each block.
    pub fn liveness(&self) -> Arc<Liveness> {
        self.cached(DependsOn::Everything, || Liveness::new(self))
    }
}
