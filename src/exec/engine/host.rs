//! Rust closures as the IR's functions.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::scalar::sealed::Values;
use super::scalar::{Scalar, Scalars, for_each_tuple};
use crate::exec::program::HostCall;
#[cfg(backend)]
use crate::exec::system;
use crate::exec::system::{Incoming, Results};
use crate::ir::{Constant, Signature};
use crate::{Error, ErrorKind, Result};

/// Only this crate can name this trait, so nobody else implements or calls it, and it can change.
#[expect(unnameable_types, reason = "that is the seal")]
pub(super) mod sealed {
    pub struct Boxed(pub(in super::super) Box<dyn super::HostCall>);

    pub trait Closure<Args> {
        /// The signature under which the program declares it.
        fn signature(&self) -> crate::ir::Signature;

        fn into_host(self, name: &str) -> Boxed;
    }
}

/// A closure that a program can call: it takes up to eight [`Scalar`]s, and gives a `Result` of
/// [`Scalars`].
pub trait HostFunction<Args>: Send + Sync + 'static + sealed::Closure<Args> {}

macro_rules! closure {
    ($($name:ident $index:tt),*) => {
        impl<Function, R: Scalars, $($name: Scalar),*> HostFunction<($($name,)*)> for Function where
            Function: Fn($($name),*) -> Result<R> + Send + Sync + 'static
        {
        }

        impl<Function, R: Scalars, $($name: Scalar),*> sealed::Closure<($($name,)*)> for Function
        where
            Function: Fn($($name),*) -> Result<R> + Send + Sync + 'static,
        {
            fn signature(&self) -> Signature {
                Signature::new(<($($name,)*)>::TYPES, R::TYPES)
            }

            fn into_host(self, name: &str) -> sealed::Boxed {
                TypedHost::boxed(name, move |_args: ($($name,)*)| self($(_args.$index),*))
            }
        }
    };
}

for_each_tuple!(closure);

struct TypedHost<F, Args, R> {
    name: Box<str>,
    function: F,
    types: PhantomData<fn(Args) -> R>,
}

impl<F: Fn(Args) -> Result<R> + Send + Sync, Args: Scalars, R: Scalars> TypedHost<F, Args, R> {
    fn boxed(name: &str, function: F) -> sealed::Boxed
    where
        F: 'static,
    {
        let host: Box<dyn HostCall + '_> =
            Box::new(Self { name: name.into(), function, types: PhantomData });
        // SAFETY: only the pointer types among the scalars can have a lifetime, and no value of them is kept.
        sealed::Boxed(unsafe {
            std::mem::transmute::<Box<dyn HostCall + '_>, Box<dyn HostCall>>(host)
        })
    }
}

impl<F, Args: Scalars, R: Scalars> HostCall for TypedHost<F, Args, R>
where
    F: Fn(Args) -> Result<R> + Send + Sync,
{
    fn call(&self, call: &mut Incoming) -> Result<Results> {
        let mut bits = call.args();
        let args = Args::take(|ty| Constant::from_bits(ty, bits.next().unwrap_or(0)));
        let mut results = Results::default();
        let mut places = results.iter_mut();
        let values = guarded(&self.name, || (self.function)(args))?;
        values.give(|value| _ = places.next().map(|place| *place = value.bits()));
        Ok(results)
    }

    #[cfg(backend)]
    unsafe fn thunk(&self, process: &system::Process, stub: &system::Stub) -> Option<system::Code> {
        // SAFETY: the caller vouches for the lifetimes, and the types are those of `call`.
        unsafe { system::thunk(self, process, stub) }
    }
}

#[cfg(backend)]
impl<F, Args: Scalars, R: Scalars> system::InRegisters for TypedHost<F, Args, R>
where
    F: Fn(Args) -> Result<R> + Sync,
{
    const PARAMS: &[crate::ir::Type] = Args::TYPES;
    const RESULTS: &[crate::ir::Type] = R::TYPES;

    #[inline(always)]
    unsafe fn call(&self, mut args: system::Arguments) -> Result<system::Returned> {
        // SAFETY: the caller vouches for the registers.
        let args = Args::take(|ty| unsafe { args.pop(ty) });
        let mut returned = system::Returned::default();
        guarded(&self.name, || (self.function)(args))?.give(|value| returned.push(value));
        Ok(returned)
    }
}

/// A host function whose signature is known only at run time.
pub(super) struct DynamicHost<F> {
    pub name: Box<str>,
    pub function: F,
}

impl<F: Fn(&[Constant]) -> Result<Vec<Constant>> + Send + Sync> HostCall for DynamicHost<F> {
    fn call(&self, call: &mut Incoming) -> Result<Results> {
        let plan = call.plan;
        let types = plan.params.iter().map(|(param, _)| param.ty);
        let args: Vec<_> =
            types.zip(call.args()).map(|(ty, bits)| Constant::from_bits(ty, bits)).collect();
        let values = guarded(&self.name, || (self.function)(&args))?;
        if !values.iter().map(|value| value.ty()).eq(plan.results.iter().map(|(it, _)| it.ty)) {
            let fault = Error::new(format!("{values:?} does not fit its signature"));
            return Err(blame(&self.name, "failed", fault));
        }
        Ok(std::array::from_fn(|index| values.get(index).map_or(0, |value| value.bits())))
    }
}

/// Runs the host function `name`, and names it in its error or panic.
#[inline(always)]
fn guarded<T>(name: &str, function: impl FnOnce() -> Result<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(function)) {
        Ok(Ok(values)) => Ok(values),
        Ok(Err(error)) => Err(blame(name, "failed", error)),
        Err(payload) => Err(blame(name, "panicked", Error::from_panic(&*payload))),
    }
}

#[cold]
fn blame(name: &str, what: &str, error: Error) -> Error {
    match error.kind() {
        // It has only passed on what ended a call of its own.
        ErrorKind::Interrupted => error,
        _ => {
            error.context(format!("the host function `@{name}` {what}")).with_kind(ErrorKind::Host)
        }
    }
}
