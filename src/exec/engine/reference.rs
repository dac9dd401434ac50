//! Reaching an engine from its own host functions.

use std::sync::{Arc, Weak};

use super::{Frame, Handle, Scalars};
use crate::exec::system;
use crate::exec::tiering::Runtime;
use crate::ir::Module;
use crate::{Error, Result};

/// Refers to an engine without keeping it alive. It comes from
/// [`Engine::reference`](super::Engine::reference), and any thread may use it at any time.
///
/// With it, a host function can be a language's `eval`:
///
/// ```
/// # use irtool::exec::{Engine, EngineOptions};
/// let mut engine = Engine::with_options(EngineOptions::default())?;
/// let this = engine.reference();
/// engine.define_host("eval", move |x: i64| {
///     let source = format!("func @line() -> i64 {{\n %y = mul i64 {x}, 2\n ret i64 %y\n}}");
///     // SAFETY: the module only computes.
///     unsafe { this.add(irtool::text::parse(&source, "eval")?)? };
///     this.function::<(), i64>("line")?.call(())
/// })?;
/// assert_eq!(engine.invoke::<i64>("eval", 21i64)?, 42);
/// # Ok::<(), irtool::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EngineRef(pub(super) Weak<Runtime>);

impl EngineRef {
    /// As [`Engine::add`](super::Engine::add). Within a call of the engine, the module's constructors run
    /// at once, and their error is this one's.
    ///
    /// # Safety
    ///
    /// As for [`Engine::add`](super::Engine::add).
    pub unsafe fn add(&self, module: Module) -> Result<()> {
        // SAFETY: the caller vouches for the module.
        unsafe { self.runtime()?.load(module) }
    }

    /// As [`Engine::function`](super::Engine::function).
    pub fn function<Args: Scalars, R: Scalars>(&self, name: &str) -> Result<Handle<Args, R>> {
        Handle::new(self.runtime()?, name)
    }

    /// As [`Engine::address`](super::Engine::address).
    pub fn address(&self, name: &str) -> Result<*const u8> {
        self.runtime()?.program.address(name).map(std::ptr::with_exposed_provenance)
    }

    /// The calls that are under way on this thread, from the innermost on.
    ///
    /// Inlined calls count, and so do those of another engine. Functions of C or of the host do not. There
    /// are at most 10,000.
    pub fn stack(&self) -> Vec<Frame> {
        system::aside(system::current_stack).frames.into_iter().map(Frame).collect()
    }

    /// The roots of this engine's calls on this thread: the address of each word that is not zero, in the
    /// slots that were given to `@irtool_root`.
    ///
    /// The host function that asks may read and rewrite them until it returns.
    pub fn roots(&self) -> Vec<*mut u64> {
        self.0.upgrade().map_or_else(Vec::new, |runtime| runtime.program.roots())
    }

    fn runtime(&self) -> Result<Arc<Runtime>> {
        self.0.upgrade().ok_or_else(|| Error::new("the engine has been dropped"))
    }
}
