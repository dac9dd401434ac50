//! A symbol of the running program, and what it is defined as.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::{Body, Ir};
use crate::Result;
use crate::exec::codegen::CallPlan;
use crate::exec::system::{
    Answer, Code, Incoming, Owner, Process, Registers, Results, Stub, Unowned, Unwind, aside, lock,
};
use crate::ir::{Attrs, Declaration, Signature};

/// Decides how to run a function that has been called and has no machine code.
pub(crate) trait Dispatch: Owner {
    /// Gives the address at which to go on with the same arguments, or zero if `call` is finished.
    fn dispatch(&self, entry: &Entry, call: Incoming) -> Result<usize, Unwind>;

    /// Puts code that serves the tracer, or nothing, in the place of the hints for meta-tracing.
    fn lower_hints(&self, body: &Body, ir: Ir) -> Result<Ir>;
}

/// A function, or a global that other modules can name. It outlasts each of its definitions.
pub(crate) struct Entry {
    pub name: Arc<str>,
    /// `None` for a global.
    pub signature: Option<Signature>,
    pub(super) is_thread_local: bool,
    /// What its first declaration and all its definitions have promised.
    promises: Mutex<Attrs>,
    pub stub: Stub,
    plan: OnceLock<Box<CallPlan>>,
    /// `None` for a weak declaration, and once the function has been removed.
    definition: Mutex<Option<Definition>>,
    /// Whether a thread may run it that came in by a raw address, and so without a visit.
    pub(super) is_exposed: AtomicBool,
    dispatcher: Weak<dyn Dispatch>,
}

#[derive(Clone)]
pub(crate) enum Definition {
    Ir(Arc<Body>),
    Host(Arc<Host>),
    /// A global, or a function from outside.
    Address(usize),
}

/// A Rust function of the embedder's.
pub(crate) trait HostCall: Send + Sync {
    /// A panic comes back as an error too.
    fn call(&self, call: &mut Incoming) -> Result<Results>;

    /// Machine code that calls it directly, if its signature allows that.
    ///
    /// # Safety
    /// `self` must outlive each visit to `process` that runs the code, and `stub` every run of it.
    unsafe fn thunk(&self, _process: &Process, _stub: &Stub) -> Option<Code> {
        None
    }
}

pub(crate) struct Host {
    function: Box<dyn HostCall>,
    thunk: OnceLock<Option<Arc<Code>>>,
}

impl Entry {
    pub(super) fn new(
        declared: &Declaration,
        stub: Unowned,
        dispatcher: &Weak<dyn Dispatch>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| Self {
            name: declared.name().into(),
            signature: declared.signature().cloned(),
            is_thread_local: declared.is_thread_local(),
            promises: Mutex::new(declared.attrs()),
            stub: stub.give_to(this.clone()),
            plan: OnceLock::new(),
            definition: Mutex::new(None),
            is_exposed: AtomicBool::new(false),
            dispatcher: dispatcher.clone(),
        })
    }

    /// The signature of an entry that is known to be a function.
    #[inline]
    pub fn function_signature(&self) -> &Signature {
        self.signature.as_ref().expect("only a function is called")
    }

    pub(super) fn promises(&self) -> Attrs {
        *lock(&self.promises)
    }

    pub(super) fn add_promises(&self, attrs: Attrs) {
        let mut promises = lock(&self.promises);
        *promises = *promises | attrs;
    }

    pub fn plan(&self) -> &CallPlan {
        let make = || Box::new(CallPlan::new(self.function_signature()));
        self.plan.get().unwrap_or_else(|| aside(|| self.plan.get_or_init(make)))
    }

    /// What the program gets when it takes the address. Zero until there is a definition.
    #[inline]
    pub fn address(&self) -> usize {
        self.stub.address().load(Ordering::Acquire)
    }

    /// Where to call it. For a C function that is its own address, which an interpreter may know.
    #[inline]
    pub fn callee(&self) -> usize {
        match self.address() {
            0 => self.stub.start(),
            address => address,
        }
    }

    /// The word that holds the [`address`](Self::address).
    pub fn address_word(&self) -> usize {
        AtomicUsize::as_ptr(self.stub.address()).expose_provenance()
    }

    pub fn definition(&self) -> Option<Definition> {
        lock(&self.definition).clone()
    }

    pub fn body(&self) -> Option<Arc<Body>> {
        match &*lock(&self.definition) {
            Some(Definition::Ir(body)) => Some(body.clone()),
            _ => None,
        }
    }

    pub(super) fn is_exposed(&self) -> bool {
        self.is_exposed.load(Ordering::Relaxed)
    }

    pub(super) fn belongs_to(&self, dispatcher: &Weak<dyn Dispatch>) -> bool {
        self.dispatcher.ptr_eq(dispatcher)
    }

    pub(super) fn use_stub_as_address(&self) {
        self.stub.address().store(self.stub.start(), Ordering::Release);
    }

    /// Sends all later calls to `new`, and gives the old definition. Once a function has had its stub for
    /// an address, it keeps that.
    #[must_use = "a thread may still be running it"]
    pub(super) fn replace(&self, new: Option<Definition>) -> Option<Definition> {
        let mut definition = lock(&self.definition);
        let (address, target) = match new {
            // A call by name must not get past the stub to a function from outside.
            None if self.signature.is_some() && self.address() != 0 => (self.stub.start(), None),
            None => (self.address(), None),
            Some(Definition::Address(raw)) if self.address() != self.stub.start() => {
                (raw, Some(raw))
            }
            Some(Definition::Address(raw)) => (self.stub.start(), Some(raw)),
            Some(Definition::Ir(_) | Definition::Host(_)) => (self.stub.start(), None),
        };
        self.stub.lead_to(target);
        self.stub.address().store(address, Ordering::Release);
        std::mem::replace(&mut *definition, new)
    }

    /// Sends all later calls straight to the machine code of `definition`, unless that has been replaced.
    pub(super) fn lead_to_code_of(&self, definition: &Definition) {
        let current = lock(&self.definition);
        let is_current = match (&*current, definition) {
            (Some(Definition::Ir(a)), Definition::Ir(b)) => Arc::ptr_eq(a, b),
            (Some(Definition::Host(a)), Definition::Host(b)) => Arc::ptr_eq(a, b),
            _ => false,
        };
        if is_current {
            self.stub.lead_to(definition.code().map(|code| code.addresses().start));
        }
    }
}

impl Answer for Entry {
    fn answer(&self, registers: &mut Registers) -> Result<usize, Unwind> {
        let gone = || crate::Error::new(format!("the engine of `@{}` has been dropped", self.name));
        let dispatcher = self.dispatcher.upgrade().ok_or_else(gone)?;
        dispatcher.dispatch(self, Incoming { plan: self.plan(), registers, passed_on: None })
    }
}

impl Definition {
    /// The machine code that it owns.
    pub(super) fn code(&self) -> Option<&Arc<Code>> {
        match self {
            Definition::Ir(body) => body.code.get()?.as_ref().ok(),
            Definition::Host(host) => host.thunk.get()?.as_ref(),
            Definition::Address(_) => None,
        }
    }
}

impl Host {
    pub(super) fn new(function: Box<dyn HostCall>) -> Arc<Self> {
        Arc::new(Self { function, thunk: OnceLock::new() })
    }

    /// Answers a call of `entry`, and has later ones come the short way if there is one.
    pub fn call(
        self: &Arc<Self>,
        entry: &Entry,
        process: &Process,
        call: &mut Incoming,
    ) -> Result<Results> {
        if entry.promises().contains(Attrs::NORETURN) {
            // The callers have no code to go on with.
            self.function.call(call)?;
            let fault = format!("the host function `@{}` is `noreturn`, but returned", entry.name);
            return Err(crate::Error::new(fault).with_kind(crate::ErrorKind::Host));
        }
        if self.thunk.get().is_none() {
            // SAFETY: a replaced definition waits for the visits to end, and keeps its entry meanwhile.
            // Its code outlasts that only if the entry is exposed, which then stays too.
            let make = || unsafe { self.function.thunk(process, &entry.stub) }.map(Arc::new);
            aside(|| _ = self.thunk.get_or_init(make));
            entry.lead_to_code_of(&Definition::Host(self.clone()));
        }
        self.function.call(call)
    }
}
