//! What all engines share: the loaded program, calls into and out of it, and how it ends.
//!
//! All that needs a backend or the operating system is in `system`. On any other host, `portable`
//! stands in for it.

#[cfg_attr(target_arch = "aarch64", path = "abi/a64.rs")]
#[cfg_attr(not(target_arch = "aarch64"), path = "abi/x64.rs")]
pub(super) mod abi;
mod ahead;
mod c_call;
mod c_names;
mod exit;
pub(crate) mod fault;
mod load;
pub(super) mod memory;
pub(super) mod stack;
#[cfg_attr(not(backend), path = "portable/mod.rs")]
mod system;
mod unwind;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

pub(super) use ahead::Work;
pub(super) use c_call::{Incoming, Results};
pub use system::without_signals;
pub(super) use system::*;
pub(super) use unwind::Unwind;

use super::codegen::{self, CallPlan};
use super::{EngineKind, EngineOptions, Profile, Stats, TraceLog, interp, vm};
use crate::ir::{
    Constant, Function, Id, Module, Param, Position, Signature, Symbol, Symbols, Trap,
};
use crate::{Error, ErrorKind, Result};
use abi::Registers;
use fault::Whereabouts;
use stack::DataStack;
use unwind::Activity;

type HostCall = Box<dyn Fn(&[Constant]) -> Result<Vec<Constant>> + Send + Sync>;

/// The state behind an [`Engine`](super::Engine).
///
/// Machine code on any thread may call into it, so all that is on that path is behind a lock. The
/// rest belongs to the interpreters, which only run on the thread that called the engine.
pub(super) struct Runtime {
    pub options: EngineOptions,
    /// The kind in `options`, unless the host or the program needs another.
    pub kind: EngineKind,
    module: Module,
    entries: Vec<Entry>,
    pub image: Image,
    libraries: Libraries,
    machine_stack: MachineStack,
    code: Mutex<Vec<Installed>>,
    stats: Mutex<Stats>,
    constructors: Mutex<VecDeque<Symbol>>,
    destructors: Mutex<VecDeque<Symbol>>,
    exit_handlers: Mutex<Vec<exit::Handler>>,
    threads: AtomicUsize,
    ahead: ahead::Ahead,
    /// Whether the next call gets a helper: the first after a large module was loaded.
    wants_helper: Cell<bool>,
    /// The child of a fork would wait for ever for what a helper had begun.
    may_fork: bool,
    /// Whether the program may be called where nothing can be compiled.
    is_called_anywhere: bool,

    pub data_stack: DataStack,
    pub whereabouts: Whereabouts,
    pub interp_counts: interp::Counts,
    pub vm_counts: vm::Counts,
    pub tiers: vm::Tiers,
    pub traces: RefCell<Vec<TraceLog>>,
}

/// What the runtime knows about a symbol.
#[derive(Default)]
struct Entry {
    /// `None` for a declaration that nothing uses.
    address: Option<usize>,
    host: Option<HostCall>,
    plan: OnceLock<CallPlan>,
    /// The body as it was loaded, until it is first needed. The module keeps only an empty one.
    source: Mutex<Option<Function>>,
    /// How many values that body has, if there is one.
    size: Option<usize>,
    /// The body after [`EngineOptions::passes`].
    optimized: OnceLock<Result<Function>>,
    machine_code: OnceLock<Result<usize>>,
}

impl Runtime {
    pub fn new(options: EngineOptions) -> Result<Box<Self>> {
        if options.profile && !matches!(options.kind, EngineKind::Interp | EngineKind::Vm) {
            return Err(Error::new(format!("the engine `{}` cannot profile", options.kind))
                .with_help("use `-engine=interp` or `-engine=vm`"));
        }
        options.passes.require_local()?;
        options.trace_passes.require_local()?;
        let runtime = Box::new(Self {
            kind: available_kind(options.kind)?,
            module: Module::new(),
            entries: Vec::new(),
            image: Image::new()?,
            libraries: Libraries::default(),
            machine_stack: MachineStack::new()?,
            code: Mutex::default(),
            stats: Mutex::default(),
            constructors: Mutex::default(),
            destructors: Mutex::default(),
            exit_handlers: Mutex::default(),
            threads: AtomicUsize::new(0),
            ahead: ahead::Ahead::default(),
            wants_helper: Cell::new(false),
            is_called_anywhere: false,
            may_fork: false,
            data_stack: DataStack::new()?,
            whereabouts: Whereabouts::default(),
            interp_counts: interp::Counts::default(),
            vm_counts: vm::Counts::default(),
            tiers: vm::Tiers::default(),
            traces: RefCell::default(),
            options,
        });
        runtime.connect().map(|()| runtime)
    }

    #[inline]
    pub fn symbols(&self) -> &Symbols {
        self.module.symbols()
    }

    pub fn is_resolved(&self, symbol: Symbol) -> bool {
        self.entries.get(symbol.index()).is_some_and(|entry| entry.address.is_some())
    }

    pub fn is_host(&self, symbol: Symbol) -> bool {
        self.entries[symbol.index()].host.is_some()
    }

    /// The one address of a function or global.
    #[inline]
    pub fn address(&self, symbol: Symbol) -> usize {
        self.entries[symbol.index()].address.unwrap_or(0)
    }

    /// The function at `address`, if its body is ours and an interpreter may enter it directly for a
    /// call with `signature`. Any other call takes the C ABI, and so behaves as in machine code.
    pub fn direct_callee(&self, address: usize, signature: &Signature) -> Option<Symbol> {
        let symbol = self.image.symbol_at(address)?;
        self.entries[symbol.index()].size?;
        (self.symbols()[symbol].signature() == Some(signature) && CallPlan::is_plain(signature))
            .then_some(symbol)
    }

    /// The body of a function that is defined here, as it is to run.
    #[inline]
    pub fn body(&self, symbol: Symbol) -> Result<&Function> {
        match self.entries[symbol.index()].optimized.get() {
            Some(Ok(func)) => Ok(func),
            _ if self.options.passes.is_empty() => keeping_errno(|| self.optimize(symbol, |_| {})),
            _ => self.timed(|| {
                self.optimize(symbol, |func| self.wish_for_callees(Work::Optimize, func))
            }),
        }
    }

    /// The same, untimed. `before` sees the body as it was loaded, if nobody else has taken it.
    fn optimize(&self, symbol: Symbol, before: impl FnOnce(&Function)) -> Result<&Function> {
        let entry = &self.entries[symbol.index()];
        let optimize = || {
            let source = lock(&entry.source).take();
            let mut func = source.ok_or_else(|| Error::new("a pass panicked on this function"))?;
            before(&func);
            self.options.passes.run_on_function(&mut func, self.symbols())?;
            func.compact();
            Ok(func)
        };
        entry.optimized.get_or_init(optimize).as_ref().map_err(Error::clone)
    }

    /// Runs `work`, and counts its time as compiling.
    pub fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = keeping_errno(|| fault::compiling(work));
        self.stats().compile_time += start.elapsed();
        result
    }

    pub fn code_options(&self) -> codegen::Options {
        codegen::Options::for_engine(self.options.baseline_cpu)
    }

    pub fn stats(&self) -> MutexGuard<'_, Stats> {
        lock(&self.stats)
    }

    pub fn profile(&self) -> Profile {
        if self.kind == EngineKind::Vm {
            self.vm_counts.profile(self)
        } else {
            self.interp_counts.profile(self)
        }
    }

    pub fn has_machine_code(&self, symbol: Symbol) -> bool {
        self.entries[symbol.index()].machine_code.get().is_some()
    }

    pub fn has_threads(&self) -> bool {
        self.threads.load(Ordering::SeqCst) > 0
    }

    /// The functions that have a body in IR.
    fn functions(&self) -> impl Iterator<Item = Symbol> {
        let symbols = self.module.functions().map(|(symbol, _)| symbol);
        symbols.filter(|symbol| self.entries[symbol.index()].size.is_some())
    }

    pub fn compile_all(&self) -> Result<()> {
        self.functions().try_for_each(|symbol| match self.kind {
            EngineKind::Interp => self.body(symbol).map(|_| ()),
            EngineKind::Vm | EngineKind::Trace => self.tiers.bytecode(self, symbol).map(|_| ()),
            EngineKind::Native | EngineKind::Auto => self.machine_code(symbol).map(|_| ()),
        })
    }

    /// The error for a trap in `function`.
    #[cold]
    pub fn trap(&self, trap: Trap, function: Symbol, position: Option<Position>) -> Unwind {
        let declared = &self.symbols()[function];
        let error = Error::new(format!("trap: {trap} in `@{}`", declared.name()));
        let position = position.or(declared.position());
        self.symbols().locate(error.with_kind(ErrorKind::Trap(trap)), position).into()
    }

    /// Calls a function for the host. The arguments fit its signature.
    pub fn call(&self, symbol: Symbol, args: &[Constant]) -> Result<Vec<Constant>> {
        let results = self.enter(|| {
            // As C promises at the start of a program. Loading it and starting a helper have set it.
            set_errno(0);
            while let Some(constructor) = pop(&self.constructors) {
                self.call_symbol(constructor, &[])?;
            }
            self.call_symbol(symbol, args)
        })?;
        let types = self.plan(symbol).results.iter().map(|(result, _)| result.ty);
        Ok(types.zip(results).map(|(ty, bits)| Constant::from_bits(ty, bits)).collect())
    }

    pub fn finish(&self, status: i32) -> Result<()> {
        self.enter(|| self.run_exit_handlers(status))
    }

    fn enter<T>(&self, work: impl FnOnce() -> Result<T, Unwind>) -> Result<T> {
        let (start, compiling) = (Instant::now(), self.stats().compile_time);
        let activity = Activity {
            runtime: self,
            stack: self.machine_stack.bounds(),
            is_caller: true,
            depth: 0,
        };
        let program = || system::enter(activity, work).map_err(Unwind::into_error);
        let outcome = if self.wants_helper.take() { self.with_helper(program) } else { program() };
        let mut stats = self.stats();
        let elapsed = start.elapsed().saturating_sub(stats.compile_time - compiling);
        stats.run_time += elapsed;
        // What the program printed comes before any report of its end.
        outcome.inspect_err(|_| flush_c_streams())
    }

    fn call_symbol(&self, symbol: Symbol, args: &[Constant]) -> Result<Results, Unwind> {
        // SAFETY: the plan is that of the symbol's signature. What the program then does is its own.
        unsafe { self.plan(symbol).call(self.address(symbol), args.iter().map(|arg| arg.bits())) }
    }

    fn plan(&self, symbol: Symbol) -> &CallPlan {
        let signature = || self.symbols()[symbol].signature().expect("only a function is called");
        self.entries[symbol.index()].plan.get_or_init(|| CallPlan::new(signature()))
    }

    /// Answers a call that reached the stub of `symbol`, which has no machine code yet. Gives the
    /// address at which to go on with the same arguments, or zero if the results are in `registers`.
    fn dispatch(&self, symbol: Symbol, registers: &mut Registers) -> Result<usize, Unwind> {
        let activity = system::activity().filter(|activity| std::ptr::eq(activity.runtime, self));
        if activity.is_some_and(|activity| !activity.stack.has_room(0)) {
            return Err(self.trap(Trap::StackOverflow, symbol, None));
        }
        let mut call = Incoming { plan: self.plan(symbol), registers };
        let (may_interpret, depth) = activity.map_or((false, 0), |it| (it.is_caller, it.depth));
        let results = match (&self.entries[symbol.index()].host, self.kind) {
            (Some(host), _) => self.call_host(symbol, host, &mut call)?,
            (None, EngineKind::Interp) if may_interpret => {
                self.whereabouts
                    .interpret(symbol, depth, || interp::run(self, symbol, &mut call))?
            }
            (None, EngineKind::Vm | EngineKind::Trace | EngineKind::Auto) if may_interpret => {
                match self.tiers.enter(self, symbol)? {
                    Some(code) => self
                        .whereabouts
                        .interpret(symbol, depth, || vm::run(self, code, &mut call))?,
                    None => return Ok(self.machine_code(symbol)?),
                }
            }
            (None, EngineKind::Native | EngineKind::Auto) => return Ok(self.machine_code(symbol)?),
            (None, kind) => {
                let name = self.symbols()[symbol].name();
                let fault =
                    format!("`@{name}` was called from another thread, which `{kind}` cannot run");
                return Err(Error::new(fault)
                    .with_help("run it with `-jit` or `-engine=native`")
                    .into());
            }
        };
        call.finish(&results);
        Ok(0)
    }

    fn call_host(&self, symbol: Symbol, host: &HostCall, call: &mut Incoming) -> Result<Results> {
        let plan = call.plan;
        let typed = |(bits, (param, _)): (u64, &(Param, _))| Constant::from_bits(param.ty, bits);
        let args: Vec<_> = call.args().zip(&plan.params).map(typed).collect();
        let blame = |what: &str, error: Error| {
            let name = self.symbols()[symbol].name();
            error.context(format!("the host function `@{name}` {what}")).with_kind(ErrorKind::Host)
        };
        let values = catch_unwind(AssertUnwindSafe(|| host(&args)))
            .map_err(|payload| blame("panicked", Error::from_panic(&*payload)))?
            .map_err(|error| blame("failed", error))?;
        if !values
            .iter()
            .map(|value| value.ty())
            .eq(plan.results.iter().map(|(result, _)| result.ty))
        {
            return Err(blame(
                "failed",
                Error::new(format!("{values:?} does not fit its signature")),
            ));
        }
        Ok(std::array::from_fn(|index| values.get(index).map_or(0, |value| value.bits())))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    keeping_errno(|| mutex.lock()).unwrap_or_else(PoisonError::into_inner)
}

/// Takes the first item, and lets go of the lock before it is used.
fn pop<T>(queue: &Mutex<VecDeque<T>>) -> Option<T> {
    lock(queue).pop_front()
}
