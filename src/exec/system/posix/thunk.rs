//! The short way from machine code into a Rust closure: the arguments stay in their registers.

use std::mem::MaybeUninit;

use super::words::{Arguments, Returned, fits_in_registers};
use super::{Code, Stub, glue, landing};
use crate::Result;
use crate::exec::system::Process;
use crate::ir::{Signature, Type};

/// A Rust function that can take its arguments from registers.
pub(crate) trait InRegisters: Sync {
    const PARAMS: &[Type];
    const RESULTS: &[Type];

    /// It must not panic.
    ///
    /// # Safety
    /// `args` must hold its arguments.
    unsafe fn call(&self, args: Arguments) -> Result<Returned>;
}

/// The words in a thunk.
#[repr(C)]
struct ThunkWords<F> {
    trampoline: usize,
    function: *const F,
    process: usize,
    fallback: usize,
}

/// Two registers of one kind, as C returns them.
#[repr(C)]
struct Pair<T>(MaybeUninit<T>, MaybeUninit<T>);

type Int = MaybeUninit<u64>;
type Float = MaybeUninit<f64>;

/// Code that calls `function` on a thread that is inside `process`, and asks the owner of `stub` on any
/// other. There is none for too many arguments, for results of both kinds, or if memory has run out.
///
/// # Safety
/// `function` must outlive each visit that runs the code, and `stub` every run of it.
pub(crate) unsafe fn thunk<F: InRegisters>(
    function: &F,
    process: &Process,
    stub: &Stub,
) -> Option<Code> {
    let trampoline = match F::RESULTS.iter().filter(|ty| ty.is_float()).count() {
        _ if !fits_in_registers(&Signature::new(F::PARAMS, F::RESULTS)) => return None,
        0 => trampoline::<F, u64> as *const (),
        floats if floats == F::RESULTS.len() => trampoline::<F, f64> as *const (),
        _ => return None,
    };
    let function = std::ptr::from_ref(function).expose_provenance();
    Code::of_bytes(glue::thunk(&[trampoline as usize, function, process.id(), stub.fallback()]))
        .ok()
}

trait Register: Sized {
    fn results(returned: Returned) -> Pair<Self>;
}

impl Register for u64 {
    #[inline(always)]
    fn results(returned: Returned) -> Pair<Self> {
        Pair(returned.ints[0], returned.ints[1])
    }
}

impl Register for f64 {
    #[inline(always)]
    fn results(returned: Returned) -> Pair<Self> {
        Pair(returned.floats[0], returned.floats[1])
    }
}

#[rustfmt::skip]
unsafe extern "C" fn trampoline<F: InRegisters, R: Register>(
    i0: Int, i1: Int, i2: Int, i3: Int, i4: Int, i5: Int,
    f0: Float, f1: Float, f2: Float, f3: Float, f4: Float, f5: Float, f6: Float,
    link: f64,
) -> Pair<R> {
    type Fallback<R> = unsafe extern "C" fn(
        Int, Int, Int, Int, Int, Int, Float, Float, Float, Float, Float, Float, Float,
    ) -> Pair<R>;
    // SAFETY: only a thunk calls this, with the address of its words and the function's arguments.
    unsafe {
        let link = &*std::ptr::with_exposed_provenance::<ThunkWords<F>>(link.to_bits() as usize);
        if !landing::is_inside_id(link.process) {
            let fallback = std::mem::transmute::<usize, Fallback<R>>(link.fallback);
            return fallback(i0, i1, i2, i3, i4, i5, f0, f1, f2, f3, f4, f5, f6);
        }
        let args = Arguments::new([i0, i1, i2, i3, i4, i5], [f0, f1, f2, f3, f4, f5, f6]);
        match (*link.function).call(args) {
            Ok(returned) => R::results(returned),
            Err(error) => landing::raise(error.into()),
        }
    }
}
