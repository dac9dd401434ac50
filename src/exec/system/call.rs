//! Calls between Rust and anything that follows the C ABI, with signatures known only at run time.

use std::any::Any;

use smallvec::SmallVec;

use super::{Registers, Unwind, VaList, host, stack_overflow};
use crate::exec::codegen::{CallPlan, Location};
use crate::ir::{Constant, Param, Passing};

/// The results of a call, each zero-extended. Those that the signature lacks are zero.
pub(crate) type Results = [u64; crate::ir::Signature::MAX_RESULTS];

/// Calls `address` with one argument for each parameter.
///
/// # Safety
/// A function with the plan's signature must be at `address`, and the arguments must suit it.
#[inline]
pub(crate) unsafe fn call_by_plan(
    plan: &CallPlan,
    address: usize,
    args: impl Iterator<Item = u64>,
) -> Result<Results, Unwind> {
    // SAFETY: the caller vouches for the function and the arguments.
    unsafe { with_registers(plan, args, |registers| host::call(address, registers)) }
}

/// The same by way of `catcher`. Also gives the exception and the selector. After an exception, the
/// results are zero.
///
/// # Safety
/// As for [`call_by_plan`] and [`host::call_catching`].
pub(crate) unsafe fn invoke_by_plan(
    catcher: usize,
    plan: &CallPlan,
    address: usize,
    args: impl Iterator<Item = u64>,
) -> Result<(Results, [u64; 2]), Unwind> {
    let mut caught = [0; 2];
    // SAFETY: the caller vouches for the functions and the arguments.
    let results = unsafe {
        with_registers(plan, args, |registers| {
            host::call_catching(catcher, address, registers).map(|words| caught = words)
        })
    }?;
    let [exception, selector] = caught;
    let results = if exception == 0 { results } else { Results::default() };
    Ok((results, [exception, (selector as u32).into()]))
}

#[inline]
unsafe fn with_registers(
    plan: &CallPlan,
    args: impl Iterator<Item = u64>,
    call: impl FnOnce(&mut Registers) -> Result<(), Unwind>,
) -> Result<Results, Unwind> {
    let size = u64::from(plan.stack_size);
    if size > 0 && !host::has_room(size + u64::from(plan.stack_align)) {
        return Err(stack_overflow("passing arguments"));
    }
    // Each argument is written as a whole word, in rising order, even where they are packed closer.
    let words = plan.stack_size as usize / 8 + usize::from(size > 0);
    let mut stack = SmallVec::<[u64; 8]>::from_elem(0, words);
    let mut registers = Registers::new(stack.as_mut_ptr().cast(), plan);
    for (&(param, location), bits) in plan.params.iter().zip(args) {
        // SAFETY: `stack` has the plan's size, and a by-value argument points to its bytes.
        unsafe { put(&mut registers, param, location, bits) };
    }
    call(&mut registers)?;
    let mut results = Results::default();
    for (result, &(param, location)) in results.iter_mut().zip(&plan.results) {
        // SAFETY: results are in registers.
        *result = unsafe { get(&mut registers, param, location) };
    }
    Ok(results)
}

/// What a [`Stub`](super::Stub) asks while it leads nowhere else.
pub(crate) trait Answer: Any + Send + Sync {
    /// Gives the address at which to go on with the same arguments, or zero if the results are in
    /// `registers`.
    fn answer(&self, registers: &mut Registers) -> Result<usize, Unwind>;
}

/// A call that machine code or C has made, and that Rust answers.
pub(crate) struct Incoming<'a> {
    pub plan: &'a CallPlan,
    pub registers: &'a mut Registers,
}

impl Incoming<'_> {
    /// The arguments, each zero-extended.
    #[inline]
    pub fn args(&mut self) -> impl Iterator<Item = u64> {
        // SAFETY: the caller followed the plan, so its stack arguments are where that says.
        self.plan
            .params
            .iter()
            .map(|&(param, location)| unsafe { get(self.registers, param, location) })
    }

    /// The contents for a `va_list`. They hold until this call returns.
    pub fn va_list(&self) -> VaList {
        VaList::new(self.registers, self.plan)
    }

    #[inline]
    pub fn finish(self, results: &[u64]) {
        #[cfg(not(target_arch = "aarch64"))]
        {
            self.registers.x87_results = self.plan.x87_results;
        }
        // With no results, the first argument stays in place: on x86-64, `sret` needs it back.
        for (&(param, location), &bits) in self.plan.results.iter().zip(results) {
            // SAFETY: results are in registers.
            unsafe { put(self.registers, param, location, bits) };
        }
    }
}

#[inline]
unsafe fn put(registers: &mut Registers, param: Param, location: Location, bits: u64) {
    let place = registers.place(location);
    // SAFETY: the caller vouches for the location, and for what a by-value argument points to.
    unsafe {
        match param.passing {
            Passing::ByVal { size, .. } => {
                place.cast::<u8>().copy_from(bits as *const u8, size as usize)
            }
            Passing::SignExt => {
                place.write_unaligned(Constant::from_bits(param.ty, bits).signed() as u64)
            }
            _ => place.write_unaligned(bits),
        }
    }
}

#[inline]
unsafe fn get(registers: &mut Registers, param: Param, location: Location) -> u64 {
    let place = registers.place(location);
    match param.passing {
        Passing::ByVal { .. } => place.expose_provenance() as u64,
        // SAFETY: the caller vouches for the location.
        _ => (unsafe { place.read_unaligned() }) & param.ty.mask(),
    }
}
