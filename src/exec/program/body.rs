//! One definition of a function in IR, on its way to machine code.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::services::instrument;
use super::{Entry, Origin, Program, Unit};
use crate::exec::EngineKind;
use crate::exec::codegen::CallPlan;
use crate::exec::feedback::{Counters, Handover};
use crate::exec::system::{Code, aside, lock};
use crate::ir::{Function, Id, Linkage, Signature, Symbol, Symbols};
use crate::{Error, Result};

pub(crate) struct Body {
    pub unit: Arc<Unit>,
    pub symbol: Symbol,
    /// How many values it had when it was loaded.
    pub size: usize,
    stage: Mutex<Stage>,
    is_optimized: AtomicBool,
    has_tail_calls: AtomicBool,
    pub(super) code: OnceLock<Result<Arc<Code>>>,
    /// What that code counts in, if the engine profiles.
    pub counters: OnceLock<Box<Counters>>,
    /// Where that code can leave its dispatch loop, if the engine compiles hot code again.
    pub handover: OnceLock<Option<Box<Handover>>>,
    /// Held by the bodies that can be called from outside the unit.
    internals: Option<Arc<Internals>>,
}

/// A body as it is to run.
pub(crate) struct Ir {
    pub func: Function,
    pub origin: Origin,
    /// The same with its hints for meta-tracing, if it had any and they are heeded.
    pub hinted: Option<Arc<Ir>>,
}

enum Stage {
    Loaded(Box<Function>, Origin),
    /// After [`EngineOptions::passes`](crate::exec::EngineOptions::passes).
    Optimized(Result<Arc<Ir>>),
    /// Nothing needs the IR any more.
    Compiled,
}

/// The `internal` functions of a unit. They and the unit refer to each other, so this frees them when the
/// last function that could call them goes.
pub(super) struct Internals(pub Vec<Arc<Entry>>);

impl Internals {
    pub fn of(unit: &Unit, symbols: &Symbols) -> Option<Arc<Self>> {
        let own = symbols.iter().filter(|(_, declared)| declared.linkage() == Linkage::Internal);
        let entries: Vec<_> =
            own.filter_map(|(it, _)| unit.links()[it.index()].entry().cloned()).collect();
        (!entries.is_empty()).then(|| Arc::new(Self(entries)))
    }
}

impl Drop for Internals {
    fn drop(&mut self) {
        self.0.iter().filter(|entry| !entry.is_exposed()).for_each(|entry| _ = entry.replace(None));
    }
}

impl Body {
    pub(super) fn new(
        unit: &Arc<Unit>,
        origin: Origin,
        func: Box<Function>,
        internals: Option<Arc<Internals>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            unit: unit.clone(),
            symbol: origin.symbol,
            size: func.value_bound(),
            stage: Mutex::new(Stage::Loaded(func, origin)),
            is_optimized: AtomicBool::new(false),
            has_tail_calls: AtomicBool::new(false),
            code: OnceLock::new(),
            counters: OnceLock::new(),
            handover: OnceLock::new(),
            internals,
        })
    }

    #[inline]
    pub fn entry(&self) -> &Arc<Entry> {
        self.unit.entry(self.symbol)
    }

    /// Whether it has been neither replaced nor removed.
    pub fn is_current(&self) -> bool {
        self.entry().body().is_some_and(|body| std::ptr::eq(&*body, self))
    }

    /// Whether an interpreter may enter it by itself, for a call with `signature`. Any other call takes
    /// the C ABI, and so behaves as in machine code.
    #[inline]
    pub fn can_enter_directly(&self, signature: &Signature) -> bool {
        self.entry().function_signature() == signature && CallPlan::is_plain(signature)
    }

    pub fn is_optimized(&self) -> bool {
        self.is_optimized.load(Ordering::Acquire)
    }

    /// Whether the internal functions that it keeps alive may run when its own frame is gone.
    pub(super) fn may_leave_for_internals(&self) -> bool {
        self.internals.is_some() && self.has_tail_calls.load(Ordering::Relaxed)
    }

    /// Whether it has machine code, or has failed to get any.
    pub fn is_compiled(&self) -> bool {
        self.code.get().is_some()
    }

    /// Where its machine code starts, if it has any. That may not be published yet.
    pub fn start(&self) -> Option<usize> {
        Some(self.code.get()?.as_ref().ok()?.addresses().start)
    }

    /// Unless it has machine code, or its passes have failed.
    pub fn origin(&self) -> Option<Origin> {
        match &*lock(&self.stage) {
            Stage::Loaded(_, origin) => Some(origin.clone()),
            Stage::Optimized(Ok(ir)) => Some(ir.origin.clone()),
            Stage::Optimized(Err(_)) | Stage::Compiled => None,
        }
    }

    pub(super) fn forget_ir(&self) {
        *lock(&self.stage) = Stage::Compiled;
    }
}

impl Program {
    /// The IR of `body` as it is to run, unless it has machine code by now. `before` sees it as it was
    /// loaded, if this is the call that optimizes it.
    pub fn optimized(
        &self,
        body: &Body,
        before: impl FnOnce(&Function),
    ) -> Result<Option<Arc<Ir>>> {
        match body.is_optimized() {
            true => self.optimize(body, before),
            false if self.options.passes.is_empty() => aside(|| self.optimize(body, before)),
            false => self.timed(|| self.optimize(body, before)),
        }
    }

    /// The same, for a caller that is [`aside`] already.
    pub fn optimize(&self, body: &Body, before: impl FnOnce(&Function)) -> Result<Option<Arc<Ir>>> {
        let mut stage = lock(&body.stage);
        if let Stage::Loaded(..) = *stage {
            let panicked = Stage::Optimized(Err(Error::new("a pass panicked on this function")));
            if let Stage::Loaded(mut func, origin) = std::mem::replace(&mut *stage, panicked) {
                before(&func);
                let outcome =
                    self.run_passes(&self.options.passes, &mut func, &body.unit, &origin.symbols);
                let outcome = outcome.and_then(|()| instrument(&mut func, body, &origin.symbols));
                let finish = |()| {
                    crate::transform::share_slots(&mut func);
                    if self.kind() == EngineKind::Interp {
                        crate::transform::scalarize::to_words(&mut func);
                    }
                    body.has_tail_calls
                        .store(func.tail_calls().next().is_some(), Ordering::Relaxed);
                    let ir = Ir { func: func.into_smallest(), origin, hinted: None };
                    match self.dispatcher.upgrade() {
                        Some(dispatcher) => dispatcher.lower_hints(body, ir).map(Arc::new),
                        None => Ok(Arc::new(ir)),
                    }
                };
                *stage = Stage::Optimized(outcome.and_then(finish));
            }
            body.is_optimized.store(true, Ordering::Release);
        }
        match &*stage {
            Stage::Optimized(outcome) => outcome.clone().map(Some),
            Stage::Loaded(..) | Stage::Compiled => Ok(None),
        }
    }
}
