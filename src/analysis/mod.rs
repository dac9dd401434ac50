//! Facts about a function, computed on demand.
//!
//! Most are a method of [`Function`] that hands out a shared snapshot. A pass may hold one while it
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
mod call_graph;
mod cfg;
mod components;
mod dataflow;
mod dom_tree;
mod ebb;
mod evolution;
mod frequencies;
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
pub use call_graph::CallGraph;
pub use cfg::Cfg;
pub use components::strongly_connected;
pub use dataflow::{Dataflow, Solution};
pub use dom_tree::{DomTree, Visit};
pub use ebb::ExtendedBlocks;
pub use evolution::{Affine, Assumptions, Evolution, ExitTest, Induction, Polynomial, TripCount};
pub use frequencies::Frequencies;
pub use frontier::DomFrontiers;
pub use liveness::Liveness;
pub use loops::{Loop, Loops};
pub use scoped_map::ScopedMap;

use crate::ir::{DependsOn, Function};
pub(crate) use evolution::{Count, Factor};
#[cfg(any(feature = "exec", feature = "llvm"))]
pub(crate) use lifetimes::disjoint_slots;
pub(crate) use lists::Lists;
pub(crate) use liveness::{Accesses, LiveSearch};

/// An analysis of your own, which [`Function::analysis`] caches as it does the built-in ones.
///
/// ```
/// use irtool::analysis::Analysis;
/// use irtool::prelude::*;
///
/// struct Size(usize);
///
/// impl Analysis for Size {
///     fn compute(func: &Function) -> Self {
///         Self(func.insts().count())
///     }
/// }
///
/// let mut func = Function::new("f", Signature::default());
/// assert_eq!(func.analysis::<Size>().0, 0);
/// func.append(func.entry()).ret(&[]);
/// assert_eq!(func.analysis::<Size>().0, 1);
/// ```
pub trait Analysis: Send + Sync + 'static {
    /// Whether it looks only at blocks and edges, and so outlasts edits to other instructions.
    const IS_ABOUT_EDGES: bool = false;

    /// Computes it, and may ask for other analyses. A change of a name or a position is no edit.
    fn compute(func: &Function) -> Self;
}

impl Function {
    /// The analysis of type `A`, computed now unless the one from before still holds.
    pub fn analysis<A: Analysis>(&self) -> Arc<A> {
        let depends_on = if A::IS_ABOUT_EDGES { DependsOn::Edges } else { DependsOn::Everything };
        self.cached(depends_on, || A::compute(self))
    }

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

    /// How often each block is likely to run.
    pub fn frequencies(&self) -> Arc<Frequencies> {
        self.cached(DependsOn::Everything, || Frequencies::new(self))
    }

    /// The registers that are live at the ends of each block.
    pub fn liveness(&self) -> Arc<Liveness> {
        self.cached(DependsOn::Everything, || Liveness::new(self))
    }
}
