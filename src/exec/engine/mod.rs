//! The public face of the engines.

mod frame;
mod handle;
mod host;
mod interrupter;
mod reference;
mod scalar;

use std::ffi::{OsStr, OsString};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

pub use frame::Frame;
pub use handle::Handle;
pub use host::HostFunction;
pub use interrupter::Interrupter;
pub use reference::EngineRef;
pub use scalar::{Scalar, Scalars};

use super::system::{self, lock};
use super::tiering::Runtime;
use super::{EngineKind, EngineOptions, Profile, Stats, TraceLog};
use crate::ir::{Constant, Module, Signature, Type};
use crate::{Error, ErrorKind, Result};
use handle::Callee;
use host::DynamicHost;

/// A loaded program. Its code, globals and host functions are freed when it and its [`Handle`]s have
/// been dropped.
pub struct Engine {
    runtime: Arc<Runtime>,
    /// What [`invoke`](Self::invoke) has found by name, in this generation of the program.
    callees: FxHashMap<Arc<str>, Callee>,
    generation: u64,
    /// How many more of those calls are timed only roughly.
    rough_timings: u8,
}

impl Engine {
    /// An engine of the given kind, with `module` loaded.
    ///
    /// # Safety
    ///
    /// As for [`add`](Self::add).
    pub unsafe fn new(module: Module, kind: EngineKind) -> Result<Self> {
        let mut engine = Self::with_options(kind.into())?;
        // SAFETY: the caller vouches for the module.
        unsafe { engine.add(module) }.map(|()| engine)
    }

    /// An engine with nothing loaded yet.
    pub fn with_options(options: EngineOptions) -> Result<Self> {
        Ok(Self {
            runtime: Runtime::new(options)?,
            callees: FxHashMap::default(),
            generation: 0,
            rough_timings: 0,
        })
    }

    /// Verifies and loads a module. If that fails, the engine stays as it was.
    ///
    /// A declaration is resolved by name: among the modules loaded before, the host functions and the
    /// [bound](Self::bind) addresses, then in the [libraries](Self::load_library), then in the C and maths libraries. A function
    /// that is defined already is replaced, also for its callers; it must keep its signature, and
    /// any `noreturn`, `readonly` or `readnone`. Other threads may be running the program meanwhile.
    ///
    /// # Safety
    ///
    /// The module's code will run in this process, unchecked. This is the one step that vouches for
    /// it, so the calls that run it are safe functions. For as long as the engine lives:
    ///
    /// - No run may do what `docs/ir.md` calls undefined, such as touching memory that is not live,
    ///   nor misuse a C function or write to what Rust holds borrowed. A trap is defined.
    /// - That must hold for the module as the engine's passes leave it, with whatever functions later
    ///   replace its own, and for all that it is given: the arguments of each call and the results of
    ///   each host function. A pointer among those is only a number until the program uses it. So if
    ///   some arguments would be wrong, keep the engine from code that could pass them.
    /// - No address of the program's code or data may be used once the engine is dropped, by C either.
    pub unsafe fn add(&mut self, module: Module) -> Result<()> {
        // SAFETY: the caller vouches for the module.
        unsafe { self.runtime.load(module) }
    }

    /// Opens a shared library, in which modules added from now on find what they only declare. It
    /// stays loaded until the process ends.
    ///
    /// # Safety
    ///
    /// The library's constructors run now, and its destructors when the process ends. Both must be sound.
    pub unsafe fn load_library(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.runtime.program.load_library(path.as_ref())
    }

    /// Makes a Rust closure callable as `@name`, in place of any function of that name. Its error or
    /// panic stops the program, and comes back from [`call`](Self::call).
    ///
    /// ```
    /// # use irtool::{Error, ErrorKind, exec::{Engine, EngineOptions}};
    /// let mut engine = Engine::with_options(EngineOptions::default())?;
    /// engine.define_host("log2", |x: u64| x.checked_ilog2().ok_or_else(|| Error::new("zero")))?;
    /// assert_eq!(engine.invoke::<u32>("log2", 1024u64)?, 10);
    /// assert_eq!(engine.invoke::<u32>("log2", 0u64).unwrap_err().kind(), ErrorKind::Host);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn define_host<Args>(
        &mut self,
        name: &str,
        function: impl HostFunction<Args>,
    ) -> Result<()> {
        self.runtime.program.define_host(name, function.signature(), function.into_host(name).0)
    }

    /// Like [`define_host`](Self::define_host), for a signature that is known only at run time.
    pub fn define_dynamic_host(
        &mut self,
        name: &str,
        signature: Signature,
        function: impl Fn(&[Constant]) -> Result<Vec<Constant>> + Send + Sync + 'static,
    ) -> Result<()> {
        let host = DynamicHost { name: name.into(), function };
        self.runtime.program.define_host(name, signature, Box::new(host))
    }

    /// Makes `@name` stand for a C function or a variable at `address`, in the modules that declare it.
    /// That comes before the libraries, and replaces any function of that name.
    ///
    /// ```
    /// # use irtool::exec::{Engine, EngineOptions};
    /// static LIMIT: i64 = 7;
    /// let source = "extern @limit\nfunc @get() -> i64 {\n %x = load i64 @limit\n ret i64 %x\n}";
    /// let mut engine = Engine::with_options(EngineOptions::default())?;
    /// // SAFETY: the module only reads the variable, which lives for ever.
    /// unsafe {
    ///     engine.bind("limit", (&raw const LIMIT).cast())?;
    ///     engine.add(irtool::text::parse(source, "limit.ir")?)?;
    /// }
    /// assert_eq!(engine.invoke::<i64>("get", ())?, 7);
    /// # Ok::<(), irtool::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// For as long as the engine lives, what is at `address` must fit each declaration of `@name`, and
    /// keep the promise made at [`add`](Self::add). A function must not panic, though one of C++ may
    /// throw. It may be left as by `longjmp` if it calls the program.
    pub unsafe fn bind(&mut self, name: &str, address: *const u8) -> Result<()> {
        // SAFETY: the caller vouches for the address.
        unsafe { self.runtime.program.bind(name, address.expose_provenance()) }
    }

    /// Removes the function `name`, and frees it once no thread is running it. The name is then free for
    /// any new function. A call from the handles and modules that knew the old one is an error.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.callees.remove(name);
        self.runtime.program.remove(name)
    }

    /// Compiles every function now. Otherwise each waits until it is needed.
    pub fn compile(&mut self) -> Result<()> {
        self.runtime.compile_all()
    }

    /// The signature of the function `name`.
    pub fn signature(&self, name: &str) -> Result<&Signature> {
        let entry = self.runtime.program.function(name)?;
        // SAFETY: an entry that has had a name is dropped only after `remove`, or with the program.
        // Neither can happen while the engine is borrowed.
        Ok(unsafe { &*std::ptr::from_ref(entry.function_signature()) })
    }

    /// A handle to the function `name`, which takes the tuple `Args` and gives `R`. It is the quickest
    /// way to call, and the way to call from several threads.
    ///
    /// ```
    /// # use irtool::exec::{Engine, EngineKind};
    /// let source = "func @ratio(%x: i64, %y: i64) -> i64 {\n %z = sdiv i64 %x, %y\n ret i64 %z\n}";
    /// // SAFETY: the module only computes.
    /// let engine = unsafe { Engine::new(irtool::text::parse(source, "ratio.ir")?, EngineKind::Auto)? };
    /// let ratio = engine.function::<(i64, i64), i64>("ratio")?;
    /// assert_eq!(ratio.call((12, 4))?, 3);
    /// assert!(ratio.call((12, 0)).is_err());
    /// # Ok::<(), irtool::Error>(())
    /// ```
    pub fn function<Args: Scalars, R: Scalars>(&self, name: &str) -> Result<Handle<Args, R>> {
        Handle::new(self.runtime.clone(), name)
    }

    /// The one address of a function or a global, which is also what the program sees. It is null for a
    /// weak symbol without a definition. Of a thread-local global, it is that of this thread's copy.
    ///
    /// C or Rust may call a function there, from any thread. A trap in such a call ends the process,
    /// unless the call is made within [`enter`](Self::enter). Since nobody can tell when such a call is
    /// over, the machine code that it could reach is freed only with the engine.
    pub fn address(&self, name: &str) -> Result<*const u8> {
        self.runtime.program.address(name).map(std::ptr::with_exposed_provenance)
    }

    /// Runs `work` as a call into the engine, so that a function that it calls by its
    /// [address](Self::address) fails just as under [`invoke`](Self::invoke). Only an exception that it
    /// does not catch still ends the process.
    ///
    /// # Safety
    ///
    /// When that function fails, the frames of `work` are left as by `longjmp`. So they must own nothing
    /// that needs dropping while they call it.
    pub unsafe fn enter<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let mut outcome = None;
        let guarded = || outcome = Some(catch_unwind(AssertUnwindSafe(work)));
        self.runtime.visit(|| system::catch(guarded))?;
        Ok(outcome.expect("the work ran to its end").unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// A reference that a host function can keep, to add to the engine that calls it.
    pub fn reference(&self) -> EngineRef {
        EngineRef(Arc::downgrade(&self.runtime))
    }

    /// The means to stop its calls from another thread. This needs [`EngineOptions::interruptible`].
    pub fn interrupter(&self) -> Result<Interrupter> {
        self.runtime.program.interrupt_flag().map(Interrupter)
    }

    /// Calls a function, after any constructors that have not run yet.
    ///
    /// A trap, a call of `exit` and a host function's failure come back as errors, each of its own
    /// [`ErrorKind`]. The engine can be used again after any of them.
    ///
    /// Only the types of the arguments are checked. Whoever [added](Self::add) the module has promised
    /// that it can take their values: that a pointer is valid for what the function does with it.
    ///
    /// ```
    /// # use irtool::{exec::{Engine, EngineKind}, prelude::*};
    /// let source = "func @negate(%x: i8) -> i8 {\n %y = sub i8 0, %x\n ret i8 %y\n}";
    /// let module = irtool::text::parse(source, "negate.ir")?;
    /// // SAFETY: the module only computes.
    /// let mut engine = unsafe { Engine::new(module, EngineKind::Auto)? };
    /// let ty = engine.signature("negate")?.params()[0].ty;
    /// assert_eq!(engine.call("negate", &[Constant::int(ty, 5)])?, [Constant::int(ty, -5)]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn call(&mut self, name: &str, args: &[Constant]) -> Result<Vec<Constant>> {
        let callee = Callee::find(&self.runtime, name)?;
        callee.check_arguments(args.iter().map(|arg| arg.ty()))?;
        let bits = args.iter().map(|arg| arg.bits());
        let results =
            self.runtime.timed_as_running(|| callee.call_by_plan(&self.runtime, bits)).0?;
        let types = callee.signature().results().iter().map(|result| result.ty);
        Ok(types.zip(results).map(|(ty, bits)| Constant::from_bits(ty, bits)).collect())
    }

    /// Like [`call`](Self::call), with Rust values: a tuple of arguments, and a result of type `R`.
    pub fn invoke<R: Scalars>(&mut self, name: &str, args: impl Scalars) -> Result<R> {
        /// Reading the clock would be much of a call that is shorter than this.
        const SHORT: Duration = Duration::from_micros(1);
        let runtime = &*self.runtime;
        let generation = runtime.program.generation();
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.callees = FxHashMap::default();
        }
        let callee = match self.callees.get(name) {
            Some(callee) => callee,
            None => {
                let callee = Callee::find(runtime, name)?;
                self.rough_timings = 0;
                self.callees.entry(callee.name().clone()).or_insert(callee)
            }
        };
        callee.check_types::<R>(types_of(&args))?;
        if self.rough_timings > 0 {
            self.rough_timings -= 1;
            return runtime.timed_roughly(|| callee.call(runtime, args));
        }
        let (outcome, elapsed) = runtime.timed_as_running(|| callee.call(runtime, args));
        self.rough_timings = if elapsed < SHORT { u8::MAX } else { 0 };
        outcome
    }

    /// Runs `@main` as a C program, with `args` as its `argv`, and gives its exit status.
    pub fn run_main(&mut self, args: &[impl AsRef<OsStr>]) -> Result<i32> {
        let program = &self.runtime.program;
        let argv = program.make_argv(args)?;
        let environment =
            system::environment().map_or_else(|| program.make_argv(&variables()), Ok)?;
        program.startup.set_arguments([args.len() as u64, argv, environment]);
        let signature = self.signature("main")?;
        let value = |(index, ty): (usize, Type)| match index {
            0 if ty.is_int() => Some(Constant::int(ty, args.len() as i64)),
            1 if ty == Type::Ptr => Some(Constant::from_bits(ty, argv)),
            2 if ty == Type::Ptr => Some(Constant::from_bits(ty, environment)),
            _ => None,
        };
        let values: Option<Vec<_>> =
            signature.params().iter().map(|param| param.ty).enumerate().map(value).collect();
        let values = values.ok_or_else(|| {
            Error::new(format!("`@main` is `{signature}`, but must take `()` or `(i32, ptr)`"))
        })?;
        // The program may end with another rounding mode, or with exceptions unmasked.
        let outcome = system::keeping_float_environment(|| {
            let results = self.call("main", &values)?;
            let status =
                results.first().filter(|it| it.ty().is_int()).map_or(0, |it| it.bits() as i32);
            self.finish_with(status).map(|()| status)
        });
        outcome.or_else(|error| match error.kind() {
            ErrorKind::Exit(status) => Ok(status),
            _ => Err(error),
        })
    }

    /// Ends the program as `exit` would: runs its `atexit` handlers and destructors, and flushes C's
    /// streams. [`run_main`](Self::run_main) does this by itself.
    pub fn finish(&mut self) -> Result<()> {
        self.finish_with(0)
    }

    fn finish_with(&self, status: i32) -> Result<()> {
        self.runtime.timed_as_running(|| self.runtime.finish(status)).0
    }

    /// What the engine has done so far.
    pub fn stats(&self) -> Stats {
        let mut stats = self.runtime.program.stats().clone();
        for exit in lock(&self.runtime.program.traces).iter().flat_map(|trace| &trace.exits) {
            *stats.exits_taken.entry(exit.kind).or_default() += exit.taken();
        }
        stats
    }

    /// Every trace compiled so far. Their text is empty unless [`EngineOptions::log_traces`] is set.
    pub fn traces(&self) -> Vec<TraceLog> {
        lock(&self.runtime.program.traces).clone()
    }

    /// The counts that [`EngineOptions::profile`] asked for.
    pub fn profile(&self) -> Profile {
        self.runtime.profile()
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // A thread of the program may use its code to the very end, after all that the engine can see.
        if self.runtime.program.process.has_threads() {
            std::mem::forget(self.runtime.clone());
            system::forget_thread_destructors(&self.runtime.program.process);
        }
    }
}

/// Adds a program with the libraries of its link line, which may use what it defines and one another.
/// After an error, the engine must not be used.
///
/// # Safety
///
/// As for [`Engine::add`] and [`Engine::load_library`].
pub unsafe fn add_with_libraries(
    engine: &mut Engine,
    module: Module,
    libraries: &[PathBuf],
) -> Result<()> {
    // SAFETY: the caller vouches for all of them.
    unsafe {
        #[cfg(all(backend, target_env = "gnu"))]
        if !libraries.is_empty()
            || super::program::replaces_operator_new(module.symbols()).is_some()
        {
            let runtime = &engine.runtime;
            return runtime.after_loading(runtime.program.load_with_libraries(module, libraries)?);
        }
        libraries.iter().try_for_each(|path| engine.load_library(path))?;
        engine.add(module)
    }
}

/// Has the program's runtime end the process if an exception is not caught, as `std::terminate` does.
pub fn leave_exceptions_uncaught(engine: &Engine) {
    engine.runtime.program.process.host_catches.store(false, std::sync::atomic::Ordering::Relaxed);
}

/// Makes exceptions quicker with the unwinder of GCC 12 and before, and leaks a few words for each function that
/// is compiled. No other thread may be using an engine.
pub fn group_unwind_tables() {
    super::system::group_unwind_tables();
}

/// Has `auto` compile hot functions again with what it has seen of them, from the `delay` on. It must have no
/// module yet. No function may be replaced or removed afterwards, and the engine is never freed.
pub fn optimize_as_it_runs(engine: &Engine, delay: std::time::Duration) {
    engine.runtime.start_optimizer(delay);
}

fn types_of<T: Scalars>(_: &T) -> &'static [Type] {
    T::TYPES
}

/// A copy of the environment, as C's `environ` would list it.
fn variables() -> Vec<OsString> {
    std::env::vars_os()
        .map(|(name, value)| OsString::from_iter([name, "=".into(), value]))
        .collect()
}
