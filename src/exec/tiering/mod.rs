//! Deciding how each function runs: in which interpreter, or as machine code, and when to compile it.

mod ahead;
mod optimizer;
mod tiers;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use super::feedback::Observed;
use super::profile::FunctionProfile;
use super::program::{Body, Definition, Dispatch, Entry, Ir, Loaded, Program, Scale};
use super::system::{self, Incoming, Owner, Results, Unwind};
use super::{EngineKind, EngineOptions, Profile, interp, meta, vm};
use crate::ir::Module;
use crate::{Error, Result};
use ahead::{Ahead, Work};
use tiers::ThreadTiers;

/// A program and the means to run it: what an engine, its handles and its threads share.
pub(super) struct Runtime {
    pub program: Program,
    this: Weak<Self>,
    ahead: Ahead,
    tracers: meta::Tracers,
    /// Whether the next call gets a helper: the first after a large module was loaded.
    wants_helper: AtomicBool,
    has_large_module: AtomicBool,
    /// Set once the program may be called where nothing can be compiled.
    is_called_anywhere: AtomicBool,
    compile_all_once: Once,
    interp_counts: interp::Counts,
    vm_counts: vm::Counts,
}

impl Runtime {
    pub fn new(mut options: EngineOptions) -> Result<Arc<Self>> {
        if options.profile && options.kind == EngineKind::Trace {
            return Err(Error::new(format!("the engine `{}` cannot profile", options.kind))
                .with_help("use `-engine=interp`, `-engine=vm` or `-engine=native`"));
        }
        options.passes.require_local()?;
        options.trace_passes.require_local()?;
        options.kind = match available_kind(options.kind)? {
            EngineKind::Auto if options.debug || options.profile => EngineKind::Native,
            kind => kind,
        };
        if options.debug {
            system::enable_unwinding();
        }
        Ok(Arc::new_cyclic(|this: &Weak<Self>| Self {
            program: Program::new(options, this.clone()),
            this: this.clone(),
            ahead: Ahead::default(),
            tracers: meta::Tracers::new(this.clone()),
            wants_helper: AtomicBool::new(false),
            has_large_module: AtomicBool::new(false),
            is_called_anywhere: AtomicBool::new(false),
            compile_all_once: Once::new(),
            interp_counts: interp::Counts::default(),
            vm_counts: vm::Counts::default(),
        }))
    }

    /// # Safety
    /// As for [`Engine::add`](super::Engine::add).
    pub unsafe fn load(&self, module: Module) -> Result<()> {
        // SAFETY: the caller vouches for the module.
        self.after_loading(unsafe { self.program.load(module) }?)
    }

    pub fn after_loading(&self, loaded: Loaded) -> Result<()> {
        // New code may replace a page with a copy, which would miss a breakpoint that is set just then.
        let may_help = !loaded.may_fork_unseen && !self.program.options.debug;
        let is_large = loaded.unit.scale == Scale::Large;
        self.wants_helper.store(is_large && may_help, Ordering::Relaxed);
        self.has_large_module.fetch_or(is_large, Ordering::Relaxed);
        if self.is_called_anywhere.load(Ordering::SeqCst) {
            self.compile_in_parallel(loaded.unit.bodies().collect());
        } else if loaded.is_called_anywhere {
            self.expect_calls_anywhere();
        }
        if loaded.constructors.is_empty() {
            return Ok(());
        }
        // SAFETY: these are the module's.
        let construct = |&address: &usize| unsafe { self.program.startup.call(address) };
        self.enter(|| loaded.constructors.iter().try_for_each(construct))
    }

    /// Whether a call needs nothing of [`visit`](Self::visit) but to begin and end.
    #[inline]
    pub fn is_ready(&self) -> bool {
        !self.program.startup.is_pending() && !self.wants_helper.load(Ordering::Relaxed)
    }

    /// Runs `work` as a call from the host, after any constructors that have not run yet.
    pub fn visit<T>(&self, work: impl FnOnce() -> Result<T, Unwind>) -> Result<T> {
        let is_nested = system::is_inside(&self.program.process);
        self.enter(|| {
            // As C promises at the start of a program. Loading it and starting a helper have set it.
            system::set_errno(0);
            self.program.startup.run(is_nested)?;
            work()
        })
    }

    pub fn finish(&self, status: i32) -> Result<()> {
        self.enter(|| self.program.process.finish(status))
    }

    fn enter<T>(&self, work: impl FnOnce() -> Result<T, Unwind>) -> Result<T> {
        let program = || system::enter(&self.program.process, work).map_err(Unwind::into_error);
        let wants_helper = self.wants_helper.load(Ordering::Relaxed)
            && self.wants_helper.swap(false, Ordering::Relaxed);
        let roots = self.program.root_mark();
        let outcome = if wants_helper { self.with_helper(program) } else { program() };
        self.program.release_roots(roots);
        outcome
    }

    /// Runs `call`, and counts its time as running, but for what is spent compiling.
    pub fn timed_as_running<T>(&self, call: impl FnOnce() -> T) -> (T, Duration) {
        let compiled_before = self.program.stats().compile_time;
        let start = Instant::now();
        let outcome = call();
        let elapsed = start.elapsed();
        let mut stats = self.program.stats();
        let running = elapsed.saturating_sub(stats.compile_time - compiled_before);
        stats.run_time += running;
        (outcome, elapsed)
    }

    /// The same at a fraction of the cost, and right only on average for calls of under a few milliseconds.
    #[inline]
    pub fn timed_roughly<T>(&self, call: impl FnOnce() -> T) -> T {
        let start = system::rough_time();
        let outcome = call();
        let end = system::rough_time();
        if end != start {
            self.program.stats().run_time += Duration::from_nanos(end - start);
        }
        outcome
    }

    pub fn compile_all(&self) -> Result<()> {
        let program = &self.program;
        let bodies = program.bodies();
        if matches!(program.kind(), EngineKind::Native | EngineKind::Auto) {
            // Their code is then published together.
            program
                .timed(|| bodies.iter().try_for_each(|it| program.compile(it, |_| {}).map(drop)))?;
        }
        bodies.iter().try_for_each(|body| match program.kind() {
            EngineKind::Interp => program.optimized(body, |_| {}).map(drop),
            EngineKind::Vm | EngineKind::Trace => {
                ThreadTiers::of(self)?.bytecode(self, body).map(drop)
            }
            EngineKind::Native | EngineKind::Auto => program.use_machine_code(body, |_| {}),
        })
    }

    pub fn profile(&self) -> Profile {
        match self.program.kind() {
            EngineKind::Vm => self.vm_counts.profile(),
            EngineKind::Interp | EngineKind::Trace => self.interp_counts.profile(),
            EngineKind::Native | EngineKind::Auto => {
                let functions =
                    self.program.bodies().into_iter().filter_map(|it| self.counted(&it));
                Profile { functions: functions.collect(), ..Profile::default() }
            }
        }
    }

    /// What the machine code of `body` has counted, if it has run.
    fn counted(&self, body: &Body) -> Option<(String, FunctionProfile)> {
        let mut seen = Observed::default();
        body.counters
            .get()?
            .add_to(&mut seen, |address| self.program.symbol_at(address, &body.unit));
        let ir = self.program.optimized(body, |_| {}).ok()??;
        let profile = seen.to_profile(&ir.func, &ir.origin.symbols);
        (!profile.blocks.is_empty()).then(|| (ir.func.name().to_owned(), profile))
    }

    /// Runs `body` in an interpreter, unless it is to run as machine code.
    fn interpret(&self, body: &Arc<Body>, call: &mut Incoming) -> Result<Option<Results>, Unwind> {
        let program = &self.program;
        // Machine code checks the stack by itself.
        if let Some(origin) = (!system::has_room(0)).then(|| body.origin()).flatten() {
            return Err(origin.overflow());
        }
        match program.kind() {
            EngineKind::Native => Ok(None),
            // A thread of C's or of the host's has called an address, and may be one of very many.
            EngineKind::Auto if body.is_compiled() || !system::is_inside(&program.process) => {
                Ok(None)
            }
            // With its IR and its module's symbols, bytecode takes four times the memory of machine code.
            EngineKind::Auto if body.unit.scale == Scale::OneOfMany => Ok(None),
            // Machine code takes hardly longer to make than bytecode, and the helper can make it ahead.
            EngineKind::Auto if self.has_large_module.load(Ordering::Relaxed) => Ok(None),
            EngineKind::Interp => self.within_visit(|| {
                let counts = program.options.profile.then_some(&self.interp_counts);
                interp::run(program, &ThreadTiers::of(self)?.stack, counts, body, call).map(Some)
            }),
            EngineKind::Vm | EngineKind::Trace | EngineKind::Auto => {
                self.within_visit(|| ThreadTiers::of(self)?.run(self, body, call))
            }
        }
    }

    /// Runs `work` within a visit, which begins now for a caller that has used a raw address.
    fn within_visit<T>(&self, work: impl FnOnce() -> Result<T, Unwind>) -> Result<T, Unwind> {
        let process = &self.program.process;
        if system::is_inside(process) { work() } else { system::enter_by_address(process, work) }
    }
}

impl Owner for Runtime {
    fn expect_calls_anywhere(&self) {
        if self.program.kind() == EngineKind::Native {
            self.is_called_anywhere.store(true, Ordering::SeqCst);
            let compile = || self.compile_in_parallel(self.program.bodies());
            system::aside(|| self.compile_all_once.call_once(compile));
        }
    }
}

impl Dispatch for Runtime {
    fn dispatch(&self, entry: &Entry, mut call: Incoming) -> Result<usize, Unwind> {
        let results = match entry.definition() {
            None if entry.address() == 0 => return Err(undefined(entry, "has no definition")),
            None => return Err(undefined(entry, "has been removed")),
            Some(Definition::Address(address)) => return Ok(address),
            Some(Definition::Ir(body)) => match self.interpret(&body, &mut call)? {
                Some(results) => results,
                None => {
                    self.compile_for_call(&body)?;
                    // The stub now leads to that code, or to whatever has replaced it meanwhile.
                    return Ok(entry.stub.start());
                }
            },
            Some(Definition::Host(_)) if !system::has_room(0) => {
                return Err(system::stack_overflow(&format!("`@{}`", entry.name)));
            }
            Some(Definition::Host(host)) => host.call(entry, &self.program.process, &mut call)?,
        };
        if let Some(address) = call.passed_on {
            return Ok(address);
        }
        call.finish(&results);
        Ok(0)
    }

    fn lower_hints(&self, body: &Body, ir: Ir) -> Result<Ir> {
        self.tracers.lower_hints(&self.program, body, ir)
    }
}

impl AsRef<Program> for Runtime {
    fn as_ref(&self) -> &Program {
        &self.program
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        ThreadTiers::forget(self);
        system::release_stack();
    }
}

fn undefined(entry: &Entry, why: &str) -> Unwind {
    Error::new(format!("`@{}` was called, but {why}", entry.name)).into()
}

/// The kind of engine to use when `wanted` is asked for.
#[cfg(backend)]
fn available_kind(wanted: EngineKind) -> Result<EngineKind> {
    Ok(wanted)
}

#[cfg(not(backend))]
fn available_kind(wanted: EngineKind) -> Result<EngineKind> {
    if !cfg!(all(target_pointer_width = "64", target_endian = "little")) {
        return Err(Error::new("programs run only on a 64-bit, little-endian host"));
    }
    match wanted {
        EngineKind::Interp | EngineKind::Vm => Ok(wanted),
        EngineKind::Auto => Ok(EngineKind::Vm),
        EngineKind::Trace | EngineKind::Native => {
            Err(system::no_backend(format!("the engine `{wanted}`")).with_help("use `-engine=vm`"))
        }
    }
}
