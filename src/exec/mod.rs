//! The engines that run programs.
//!
//! ```
//! use irtool::exec::{Engine, EngineKind};
//!
//! let source = "
//!     extern @report(i64)
//!     func @half(%x: i64) -> i64 {
//!     entry:
//!       call void @report(i64 %x)
//!       %half = sdiv i64 %x, 2
//!       ret i64 %half
//!     }";
//! let mut engine = Engine::with_options(EngineKind::Auto.into())?;
//! engine.define_host("report", |x: i64| Ok(println!("halving {x}")))?;
//! let module = irtool::text::parse(source, "half.ir")?;
//! // SAFETY: the module touches no memory, and calls only our closure.
//! unsafe { engine.add(module)? };
//! assert_eq!(engine.invoke::<i64>("half", (84i64,))?, 42);
//! # Ok::<(), irtool::Error>(())
//! ```
//!
//! A program uses real pointers and calls the host's C library. Running one is running native code:
//! an engine is no sandbox, and [`Engine::add`] is `unsafe`.
//!
//! There is a backend for Linux on x86-64 and AArch64, and for Apple silicon. On other hosts, only the
//! interpreter and the VM run, and a program cannot call C.

#![cfg_attr(not(backend), allow(dead_code, reason = "it serves machine code and C"))]

#[forbid(unsafe_code)]
pub(crate) mod aot;
#[forbid(unsafe_code)]
pub(crate) mod codegen;
mod foreign;
mod host;
mod interp;
mod options;
mod profile;
pub(crate) mod runtime;
mod stats;
#[cfg(all(test, backend))]
mod tests;
mod trace;
mod vm;

use std::ffi::OsStr;
use std::mem::ManuallyDrop;
use std::path::Path;

pub use aot::{Architecture, CodeOptions, Cpu, assembly, object};
pub use host::{HostFunction, Scalar, Scalars};
pub use options::{EngineKind, EngineOptions};
pub use profile::Profile;
pub use stats::Stats;
pub use trace::{ExitLog, TraceLog};

use crate::ir::{Constant, Module, Passing, Signature, Symbol, Type};
use crate::{Error, ErrorKind, Result};
use runtime::Runtime;

/// A loaded program. Dropping it frees its code, globals and stacks.
pub struct Engine {
    /// Boxed, since machine code holds its address.
    runtime: ManuallyDrop<Box<Runtime>>,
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
        Ok(Self { runtime: ManuallyDrop::new(Runtime::new(options)?) })
    }

    /// Verifies and loads a module. If that fails, the engine stays as it was.
    ///
    /// A declaration is resolved by name: among the modules loaded before and the host functions,
    /// then in the [libraries](Self::load_library), then in the C and maths libraries. A function
    /// that is defined already is replaced, also for its callers; it must keep its signature, and
    /// any `noreturn`, `readonly` or `readnone`.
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
        module.verify()?;
        self.runtime.load(module)
    }

    /// Opens a shared library, in which modules added from now on find what they only declare. It
    /// stays loaded until the process ends.
    ///
    /// # Safety
    ///
    /// The library's constructors run now, and its destructors when the process ends. Both must be sound.
    pub unsafe fn load_library(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.runtime.load_library(path.as_ref())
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
        let signature = function.signature();
        self.define_dynamic_host(name, signature, move |args| function.call(args))
    }

    /// Like [`define_host`](Self::define_host), for a signature that is known only at run time.
    pub fn define_dynamic_host(
        &mut self,
        name: &str,
        signature: Signature,
        function: impl Fn(&[Constant]) -> Result<Vec<Constant>> + Send + Sync + 'static,
    ) -> Result<()> {
        self.runtime.define_host(name, signature, Box::new(function))
    }

    /// Compiles every function now. Otherwise each waits until it is needed.
    pub fn compile(&mut self) -> Result<()> {
        self.runtime.compile_all()
    }

    /// The signature of the function `name`.
    pub fn signature(&self, name: &str) -> Result<&Signature> {
        self.function(name).map(|(_, signature)| signature)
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
        let (symbol, signature) = self.function(name)?;
        if !args.iter().map(|arg| arg.ty()).eq(signature.params().iter().map(|param| param.ty)) {
            let given = Signature::new(&args.iter().map(|arg| arg.ty()).collect::<Vec<_>>(), &[]);
            return Err(Error::new(format!("`@{name}` is `{signature}`, but was given `{given}`")));
        }
        // Nobody has vouched for this pointer, and the call itself would read through it.
        let copies =
            signature.params().iter().any(|it| matches!(it.passing, Passing::ByVal { .. }));
        if copies && self.runtime.is_host(symbol) {
            return Err(Error::new(format!(
                "only IR can pass `byval` to the host function `@{name}`"
            )));
        }
        self.runtime.call(symbol, args)
    }

    /// Like [`call`](Self::call), with Rust values: a tuple of arguments, and a result of type `R`.
    pub fn invoke<R: Scalars>(&mut self, name: &str, args: impl Scalars) -> Result<R> {
        let signature = self.signature(name)?;
        if !signature.results().iter().map(|result| result.ty).eq(R::types()) {
            let wanted = std::any::type_name::<R>();
            return Err(Error::new(format!("`@{name}` is `{signature}`, and gives no `{wanted}`")));
        }
        self.call(name, &args.into_constants()).map(|results| R::from_constants(&results))
    }

    /// Runs `@main` as a C program, with `args` as its `argv`, and gives its exit status.
    pub fn run_main(&mut self, args: &[impl AsRef<OsStr>]) -> Result<i32> {
        let (argv, environment) = (self.runtime.make_argv(args)?, self.runtime.environment()?);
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
        let outcome = self.call("main", &values).and_then(|results| {
            let status =
                results.first().filter(|it| it.ty().is_int()).map_or(0, |it| it.bits() as i32);
            self.runtime.finish(status).map(|()| status)
        });
        outcome.or_else(|error| match error.kind() {
            ErrorKind::Exit(status) => Ok(status),
            _ => Err(error),
        })
    }

    /// Ends the program as `exit` would: runs its `atexit` handlers and destructors, and flushes C's
    /// streams. [`run_main`](Self::run_main) does this by itself.
    pub fn finish(&mut self) -> Result<()> {
        self.runtime.finish(0)
    }

    /// What the engine has done so far.
    pub fn stats(&self) -> Stats {
        let mut stats = self.runtime.stats().clone();
        for exit in self.runtime.traces.borrow().iter().flat_map(|trace| &trace.exits) {
            *stats.exits_taken.entry(exit.kind).or_default() += exit.taken();
        }
        stats
    }

    /// Every trace compiled so far. Their text is empty unless [`EngineOptions::log_traces`] is set.
    pub fn traces(&self) -> Vec<TraceLog> {
        self.runtime.traces.borrow().clone()
    }

    /// The counts that [`EngineOptions::profile`] asked for.
    pub fn profile(&self) -> Profile {
        self.runtime.profile()
    }

    fn function(&self, name: &str) -> Result<(Symbol, &Signature)> {
        let symbols = self.runtime.symbols();
        let symbol = symbols.find(name).filter(|&symbol| self.runtime.is_resolved(symbol));
        symbol.and_then(|symbol| Some((symbol, symbols[symbol].signature()?))).ok_or_else(|| {
            let functions =
                symbols.iter().filter(|(_, it)| it.is_defined() && it.signature().is_some());
            Error::new(format!("there is no function `@{name}`"))
                .with_suggestion(name, functions.map(|(_, declared)| declared.name()))
        })
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // A thread of the program that still runs needs its code until the process ends.
        if !self.runtime.has_threads() {
            // SAFETY: this is the last use of the field.
            unsafe { ManuallyDrop::drop(&mut self.runtime) }
        }
    }
}
