//! Calling the program from Rust.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Scalars;
use crate::exec::program::{Definition, Entry};
use crate::exec::system::{self, Results};
use crate::exec::tiering::Runtime;
use crate::ir::{Constant, Passing, Signature, Type};
use crate::{Error, Result};

/// A function of an engine, with its types checked once. It comes from
/// [`Engine::function`](super::Engine::function).
///
/// It follows the function through redefinitions, and any number of threads may call it at once. It keeps
/// the engine alive, so a host function of that engine should hold an [`EngineRef`](super::EngineRef)
/// instead.
pub struct Handle<Args, R> {
    callee: Callee,
    runtime: Arc<Runtime>,
    types: PhantomData<fn(Args) -> R>,
}

impl<Args: Scalars, R: Scalars> Handle<Args, R> {
    pub(super) fn new(runtime: Arc<Runtime>, name: &str) -> Result<Self> {
        let callee = Callee::find(&runtime, name)?;
        callee.check_types::<R>(Args::TYPES)?;
        Ok(Self { callee, runtime, types: PhantomData })
    }

    /// Calls it, as [`Engine::call`](super::Engine::call) does. The time is not counted in
    /// [`Stats::run_time`](crate::exec::Stats::run_time).
    #[inline]
    pub fn call(&self, args: Args) -> Result<R> {
        self.callee.call(&self.runtime, args)
    }
}

impl<Args, R> Clone for Handle<Args, R> {
    fn clone(&self) -> Self {
        Self { callee: self.callee.clone(), runtime: self.runtime.clone(), types: PhantomData }
    }
}

impl<Args, R> fmt::Debug for Handle<Args, R> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "@{}{}", self.callee.name(), self.callee.signature())
    }
}

/// A function that the host may call.
#[derive(Clone)]
pub(super) struct Callee {
    entry: Arc<Entry>,
    #[cfg(backend)]
    fits_in_registers: bool,
}

impl Callee {
    pub fn find(runtime: &Runtime, name: &str) -> Result<Self> {
        let entry = runtime.program.function(name)?;
        let signature = entry.function_signature();
        signature.refuse_vectors(name)?;
        // Nobody has vouched for this pointer, and the call itself would read through it.
        let copies =
            signature.params().iter().any(|it| matches!(it.passing, Passing::ByVal { .. }));
        if copies && matches!(entry.definition(), Some(Definition::Host(_))) {
            return Err(Error::new(format!(
                "only IR can pass `byval` to the host function `@{name}`"
            )));
        }
        Ok(Self {
            #[cfg(backend)]
            fits_in_registers: system::fits_in_registers(signature),
            entry,
        })
    }

    pub fn name(&self) -> &Arc<str> {
        &self.entry.name
    }

    #[inline]
    pub fn signature(&self) -> &Signature {
        self.entry.function_signature()
    }

    #[inline]
    pub fn check_types<R: Scalars>(&self, args: &[Type]) -> Result<()> {
        if !self.signature().results().iter().map(|result| &result.ty).eq(R::TYPES) {
            return Err(self.mismatch(format!("and gives no `{}`", std::any::type_name::<R>())));
        }
        self.check_arguments(args.iter().copied())
    }

    #[inline]
    pub fn check_arguments(&self, types: impl Iterator<Item = Type> + Clone) -> Result<()> {
        if !self.signature().params().iter().map(|param| param.ty).eq(types.clone()) {
            let given = Signature::new(&types.collect::<Vec<_>>(), &[]);
            return Err(self.mismatch(format!("but was given `{given}`")));
        }
        Ok(())
    }

    #[cold]
    fn mismatch(&self, fault: String) -> Error {
        Error::new(format!("`@{}` is `{}`, {fault}", self.name(), self.signature()))
    }

    /// The types must have been checked.
    #[inline(always)]
    pub fn call<Args: Scalars, R: Scalars>(&self, runtime: &Runtime, args: Args) -> Result<R> {
        #[cfg(backend)]
        if self.is_direct(runtime)
            && let Some(visit) = system::Visit::begin_outermost(&runtime.program.process)
        {
            return self.call_in_registers(runtime, visit, args);
        }
        self.call_in_general(runtime, args)
    }

    #[cfg(backend)]
    #[inline(always)]
    fn is_direct(&self, runtime: &Runtime) -> bool {
        self.fits_in_registers && runtime.is_ready()
    }

    #[cfg(backend)]
    #[inline(always)]
    fn call_in_registers<R: Scalars>(
        &self,
        runtime: &Runtime,
        visit: system::Visit,
        args: impl Scalars,
    ) -> Result<R> {
        let mut registers = system::Arguments::default();
        args.give(|value| registers.push(value));
        let (target, program) = (self.entry.stub.target(), &runtime.program);
        let roots = program.root_mark();
        // SAFETY: the types are the function's. Whoever added it has vouched for their values.
        let outcome = unsafe {
            match system::call_in_registers(visit, &program.process, target, registers) {
                Ok(mut returned) => Ok(R::take(|ty| returned.pop(ty))),
                Err(unwind) => Err(unwind.into_error()),
            }
        };
        program.release_roots(roots);
        outcome
    }

    /// Out of line, so that the usual case keeps its values in registers.
    #[cold]
    #[inline(never)]
    fn call_in_general<R: Scalars>(&self, runtime: &Runtime, args: impl Scalars) -> Result<R> {
        #[cfg(backend)]
        if self.is_direct(runtime) {
            let visit = system::Visit::begin(&runtime.program.process);
            return self.call_in_registers(
                runtime,
                visit.map_err(system::Unwind::into_error)?,
                args,
            );
        }
        let mut bits = SmallVec::<[u64; 8]>::new();
        args.give(|value| bits.push(value.bits()));
        let mut results = self.call_by_plan(runtime, bits.into_iter())?.into_iter();
        Ok(R::take(|ty| Constant::from_bits(ty, results.next().unwrap_or(0))))
    }

    /// The types must have been checked.
    pub fn call_by_plan(
        &self,
        runtime: &Runtime,
        args: impl Iterator<Item = u64>,
    ) -> Result<Results> {
        // SAFETY: the plan is the function's. Whoever added it has vouched for the arguments' values.
        runtime
            .visit(|| unsafe { system::call_by_plan(self.entry.plan(), self.entry.callee(), args) })
    }
}
