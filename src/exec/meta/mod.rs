//! Meta-tracing: compiling the *guest* program of an interpreter that has [hints](TraceHint).
//!
//! ```text
//!                 a hot position              specializing
//! machine code ──────────────────▶ record ───────────────────▶ trace
//!      ▲                             ▲  │                      │   │
//!      │                             │  ▼ an exit within a step│   │
//!      │                             └──┼──────────────────────┘   │
//!      └────────────────────────────────┴──── at a position ───────┘
//! ```
//!
//! A *step* is what the interpreter does from one position hint to the next. [`lower`] has its machine code count
//! the steps that may go backwards. At a hot position, [`record`] interprets some steps, and notes in a [`profile`] what
//! each did. From that, [`specialize`] makes one function of all the steps that lead back to the position. When
//! its exits have cost about as much as that did, [`policy`] has it made again, as far as the [`budget`] allows.

mod budget;
mod forward;
mod guest;
mod lower;
mod policy;
mod profile;
mod record;
mod specialize;
mod subject;
mod trace;

use std::sync::{Arc, Mutex, Weak};

use super::program::{Body, Ir, Program};
use super::system::{Stub, lock};
use crate::ir::{Function, TraceHint};
use crate::{Result, transform};
use guest::Guest;
use policy::Tracer;

type Host = Weak<dyn AsRef<Program> + Send + Sync>;

/// The tracer of each function that has position hints. Its machine code refers to it, so it stays.
pub(super) struct Tracers {
    host: Host,
    all: Mutex<Vec<Arc<Tracer>>>,
}

impl Tracers {
    pub fn new(host: Host) -> Self {
        Self { host, all: Mutex::default() }
    }

    /// Whether `body` must run as machine code, so that its guest is traced.
    pub fn watches(&self, body: &Arc<Body>) -> bool {
        lock(&self.all).iter().any(|it| Arc::ptr_eq(&it.guest.root.body, body))
    }

    /// Gives the form of `ir` that is to run.
    pub fn lower_hints(&self, program: &Program, body: &Body, mut ir: Ir) -> Result<Ir> {
        let symbols = ir.origin.symbols.clone();
        let is_hint = |func: &Function, inst| TraceHint::called_by(func, inst, &symbols).is_some();
        if TraceHint::declared_in(&symbols).next().is_none()
            || !ir.func.insts().any(|inst| is_hint(&ir.func, inst))
        {
            return Ok(ir);
        }
        let traces = program.options.traces_guests();
        if let Some(body) = body.entry().body().filter(|it| traces && std::ptr::eq(&**it, body)) {
            let hinted = plain_copy(&ir);
            match Guest::new(body, hinted.clone()) {
                Ok(Some(guest)) => ir.func = self.watch(program, guest)?,
                Ok(None) => {}
                Err(reason) => {
                    note(program, format!("@{} is not traced: {reason}", ir.func.name()))
                }
            }
            ir.hinted = Some(hinted);
        }
        let is_spent = |hint| !traces || matches!(hint, TraceHint::Position | TraceHint::Promote);
        TraceHint::remove(&mut ir.func, &symbols, is_spent);
        Ok(ir)
    }

    fn watch(&self, program: &Program, guest: Guest) -> Result<Function> {
        let stub = Stub::reserve(1)?.remove(0);
        let tracer = Tracer::new(guest, self.host.clone(), stub, program.options.trace_threshold);
        let func = lower::with_counters(&tracer.guest, &tracer.countdowns, tracer.address());
        debug_assert_eq!(func.verify(&tracer.guest.root.ir.origin.symbols), Ok(()));
        lock(&self.all).push(tracer);
        Ok(func)
    }
}

/// In SSA form, with nothing fused, and with no vector that is not needed for a call.
fn plain_copy(ir: &Ir) -> Arc<Ir> {
    let mut func = ir.func.clone();
    transform::expand_fused(&mut func);
    transform::to_ssa(&mut func);
    if func.has_vectors() {
        transform::scalarize(&mut func);
    }
    transform::remove_unreachable_blocks(&mut func);
    func.remove_lifetime_markers();
    Arc::new(Ir { func, origin: ir.origin.clone(), hinted: None })
}

/// Counts an event for `-stats`.
fn note(program: &Program, mut event: String) {
    /// A guest that makes code without end must not fill the memory with these.
    const MAX_KINDS: usize = 1000;
    let events = &mut program.stats().guest_events;
    if events.len() >= MAX_KINDS && !events.contains_key(&event) {
        event = "other events of the guest".into();
    }
    *events.entry(event).or_default() += 1;
}
