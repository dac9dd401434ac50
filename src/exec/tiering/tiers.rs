//! What one thread has made to interpret one program: its bytecode and traces, and what has outgrown
//! them. None of it is `Send`, so no other thread can touch it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Runtime, Work};
use crate::Result;
use crate::exec::program::{Body, DataStack};
use crate::exec::system::{Incoming, Results, Unwind};
use crate::exec::trace::Traces;
use crate::exec::vm::{self, Bytecode, LoopSite, Machine};
use crate::ir::{Function, Op};

/// Searching so many words of the stack costs less than making one function's bytecode did.
const WORDS_PER_BYTECODE: usize = 2048;

thread_local! {
    static ALL: RefCell<AllTiers> = RefCell::default();
}

/// This thread's tiers for each engine that it has run.
#[derive(Default)]
struct AllTiers {
    /// By the address of the runtime, which the weak reference keeps from being used again.
    by_runtime: FxHashMap<usize, (Weak<Runtime>, Rc<ThreadTiers>)>,
    /// At this many, those of the engines that other threads have dropped are freed.
    sweep_at: usize,
}

pub(super) struct ThreadTiers {
    pub stack: Rc<DataStack>,
    /// By a function's address. `None` where a call must leave the VM.
    by_address: RefCell<FxHashMap<usize, Option<Rc<Bytecode>>>>,
    /// Bytecode of earlier generations, which may still have frames.
    outdated: RefCell<Vec<Rc<Bytecode>>>,
    traces: RefCell<Rc<Traces>>,
}

/// The two together are what the VM calls out to.
struct Bound<'a>(&'a Runtime, &'a ThreadTiers);

impl ThreadTiers {
    pub fn of(runtime: &Runtime) -> Result<Rc<Self>> {
        let key = runtime.this.as_ptr().addr();
        let known = ALL.try_with(|all| Some(all.borrow().by_runtime.get(&key)?.1.clone()));
        if let Ok(Some(tiers)) = known {
            return Ok(tiers);
        }
        let tiers = Rc::new(Self {
            stack: DataStack::of_this_thread()?,
            by_address: RefCell::default(),
            outdated: RefCell::default(),
            traces: RefCell::new(Rc::new(Traces::new(runtime.program.generation()))),
        });
        // A thread whose destructors have run already starts afresh each time.
        let _swept = ALL.try_with(|all| all.borrow_mut().add(key, &runtime.this, &tiers));
        Ok(tiers)
    }

    /// Frees this thread's tiers for a runtime that is being dropped.
    pub fn forget(runtime: &Runtime) {
        let key = runtime.this.as_ptr().addr();
        let _removed = ALL.try_with(|all| all.borrow_mut().by_runtime.remove(&key));
    }

    /// Counts a call that came by the C ABI, and answers it unless it is to run as machine code.
    pub fn run(
        &self,
        runtime: &Runtime,
        body: &Arc<Body>,
        call: &mut Incoming,
    ) -> Result<Option<Results>, Unwind> {
        let Some(code) = self.bytecode(runtime, body)?.filter(|code| stays(runtime, code)) else {
            return Ok(None);
        };
        let program = &runtime.program;
        let counts = program.options.profile.then_some(&runtime.vm_counts);
        let tiers = &Bound(runtime, self);
        vm::run(vm::Context { program, stack: &self.stack, tiers, counts }, &code, call).map(Some)
    }

    /// The bytecode of `body`, made now if need be, unless it is to run as machine code.
    pub fn bytecode(&self, runtime: &Runtime, body: &Arc<Body>) -> Result<Option<Rc<Bytecode>>> {
        self.catch_up(runtime);
        let address = body.entry().stub.start();
        let known = self.by_address.borrow().get(&address).cloned().flatten();
        if let Some(code) = known.filter(|code| Arc::ptr_eq(&code.body, body)) {
            return Ok(Some(code));
        }
        let made = make(runtime, body)?;
        // Another thread may have replaced the body just now. It is then good for this call only.
        let replaced = match body.is_current() {
            true => self.by_address.borrow_mut().insert(address, made.clone()).flatten(),
            false => made.clone(),
        };
        self.outdated.borrow_mut().extend(replaced);
        Ok(made)
    }

    #[inline]
    fn catch_up(&self, runtime: &Runtime) {
        if self.traces.borrow().is_outdated(&runtime.program) {
            self.start_generation(runtime);
        }
    }

    /// Drops all bytecode and traces, since call sites and traces may depend on any function's old body.
    #[cold]
    fn start_generation(&self, runtime: &Runtime) {
        self.traces.replace(Rc::new(Traces::new(runtime.program.generation())));
        let mut outdated = self.outdated.take();
        outdated.extend(self.by_address.take().into_values().flatten());
        if self.stack.words().len() <= outdated.len() * WORDS_PER_BYTECODE {
            // A frame starts with the address of its bytecode, and a running trace counts its own.
            let words: FxHashSet<_> = self.stack.words().collect();
            let is_used = |it: &Rc<Bytecode>| {
                Rc::strong_count(it) > 1 || words.contains(&Rc::as_ptr(it).addr())
            };
            outdated.retain(is_used);
        }
        let countdown = runtime.program.options.trace_threshold.max(1);
        outdated.iter().for_each(|code| code.forget_others(countdown));
        self.outdated.borrow_mut().append(&mut outdated);
    }
}

impl AllTiers {
    /// Gives what is to be dropped, once nothing is borrowed.
    fn add(
        &mut self,
        key: usize,
        runtime: &Weak<Runtime>,
        tiers: &Rc<ThreadTiers>,
    ) -> Vec<Rc<ThreadTiers>> {
        self.by_runtime.insert(key, (runtime.clone(), tiers.clone()));
        if self.by_runtime.len() < self.sweep_at {
            return Vec::new();
        }
        let dropped = self.by_runtime.extract_if(|_, (runtime, _)| runtime.strong_count() == 0);
        let swept = dropped.map(|(_, (_, tiers))| tiers).collect();
        self.sweep_at = 2 * self.by_runtime.len();
        swept
    }
}

impl vm::Tiers for Bound<'_> {
    #[inline]
    fn callee(&self, address: usize) -> Result<Option<Rc<Bytecode>>> {
        let Self(runtime, tiers) = *self;
        tiers.catch_up(runtime);
        let known = tiers.by_address.borrow().get(&address).cloned();
        let code = match known {
            Some(known) => known,
            None => match runtime.program.body_at(address) {
                Some(body) => tiers.bytecode(runtime, &body)?,
                None => tiers.by_address.borrow_mut().entry(address).or_default().clone(),
            },
        };
        Ok(code.filter(|code| stays(runtime, code)))
    }

    #[inline]
    fn catch_up(&self) {
        self.1.catch_up(self.0);
    }

    fn on_loop(&self, machine: &mut Machine, site: &LoopSite) -> Result<(), Unwind> {
        self.catch_up();
        let traces = self.1.traces.borrow().clone();
        traces.on_loop(machine, site).inspect(|()| self.catch_up())
    }
}

/// Counts a call, and says whether it is to run in the VM.
#[inline]
fn stays(runtime: &Runtime, code: &Bytecode) -> bool {
    let options = &runtime.program.options;
    if options.kind.compiles_functions() && !code.is_outgrown.get() {
        code.calls_so_far.update(|calls| calls.saturating_add(1));
        code.is_outgrown
            .set(code.calls_so_far.get() > options.trace_threshold || code.body.is_compiled());
    }
    !code.is_outgrown.get()
}

#[inline(never)]
fn make(runtime: &Runtime, body: &Arc<Body>) -> Result<Option<Rc<Bytecode>>> {
    let program = &runtime.program;
    let wish = |func: &Function| runtime.ahead.wish_for_callees(Work::Optimize, body, func);
    let Some(ir) = program.optimized(body, wish)? else { return Ok(None) };
    // The VM, and so a trace, would take vectors apart.
    let has_vectors = || ir.func.has_vectors();
    // A dispatch loop would end as one large trace, which nothing could replace while it runs.
    let dispatches = || program.handover(body, &ir.func).is_some();
    let needs_machine_code = || cannot_leave_the_vm(&ir.func) || has_vectors() || dispatches();
    if program.options.kind.compiles_functions() && needs_machine_code()
        || runtime.tracers.watches(body)
    {
        return Ok(None);
    }
    program.timed(|| {
        wish(&ir.func);
        program.stats().functions_translated += 1;
        vm::translate(&program.options, body, &ir).map(Some)
    })
}

/// Whether a hot loop here might be stuck in the VM, since no trace can hold what the function does.
fn cannot_leave_the_vm(func: &Function) -> bool {
    let moves_stack = |inst| match func.op(inst) {
        Op::Alloca(..) | Op::VaStart => func.block_of(inst) != func.entry(),
        op => matches!(op, Op::StackSave | Op::StackRestore),
    };
    func.calls_returns_twice() || func.personality().is_some() || func.insts().any(moves_stack)
}
