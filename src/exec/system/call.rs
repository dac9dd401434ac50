//! Calls between Rust and anything that follows the C ABI, with signatures known only at run time.

use std::any::Any;

use smallvec::SmallVec;

use super::{Registers, Unwind, VaList, host, stack_overflow};
use crate::exec::codegen::{CallPlan, Location};
use crate::ir::{Constant, Param, Passing};

/// The words of a call's results: a scalar zero-extended, and a vector as its halves. The rest are zero.
pub(crate) type Results = [u64; MAX_RESULT_WORDS];

pub(crate) const MAX_RESULT_WORDS: usize = 2 * crate::ir::Signature::MAX_RESULTS;

/// Calls `address` with the words of its arguments.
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
    let mut stack = argument_memory(plan.stack_size + host::SPARE_ROOM);
    let mut registers = Registers::new(stack.as_mut_ptr().cast(), plan);
    // SAFETY: `stack` has the plan's size, and a by-value argument points to its bytes.
    unsafe { put_all(&mut registers, &plan.params, args) };
    call(&mut registers)?;
    let mut results = Results::default();
    // SAFETY: results are in registers.
    let words = unsafe { get_all(&mut registers, &plan.results) };
    words.zip(&mut results).for_each(|(word, result)| *result = word);
    Ok(results)
}

/// Each argument is written as a whole word, in rising order, even where they are packed closer.
#[inline]
fn argument_memory(size: u32) -> SmallVec<[u64; 8]> {
    SmallVec::from_elem(0, size as usize / 8 + usize::from(size > 0))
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
    /// The function that is to answer instead, after a tail call.
    pub passed_on: Option<usize>,
}

impl Incoming<'_> {
    /// The words of the arguments.
    #[inline]
    pub fn args(&mut self) -> impl Iterator<Item = u64> {
        // SAFETY: the caller followed the plan, so its stack arguments are where that says.
        unsafe { get_all(self.registers, &self.plan.params) }
    }

    /// The contents for a `va_list`. They hold until this call returns.
    pub fn va_list(&self) -> VaList {
        VaList::new(self.registers, self.plan)
    }

    /// Makes this a call of `address`, if its caller has room for the arguments. The registers that the
    /// plan does not use stay as they came, and so do any further arguments on the stack.
    ///
    /// # Safety
    /// As for [`call_by_plan`]. Nothing may use the old arguments' memory afterwards.
    pub unsafe fn pass_on(
        &mut self,
        plan: &CallPlan,
        address: usize,
        args: impl Iterator<Item = u64>,
    ) -> bool {
        let size = plan.stack_end;
        // SAFETY: these are the registers of a call that is being answered.
        if size > self.plan.stack_end && !unsafe { host::has_argument_room(self.registers, size) } {
            return false;
        }
        // An argument may be read from where another one goes.
        let mut staged = argument_memory(size);
        let stack = std::mem::replace(&mut self.registers.stack, staged.as_mut_ptr().cast());
        // SAFETY: both areas have the plan's size, and the caller vouches for the arguments.
        unsafe {
            put_all(self.registers, &plan.params, args);
            stack.copy_from(staged.as_ptr().cast(), size as usize);
        }
        self.registers.stack = stack;
        self.registers.use_all_floats();
        self.passed_on = Some(address);
        true
    }

    #[inline]
    pub fn finish(self, results: &[u64]) {
        #[cfg(not(target_arch = "aarch64"))]
        {
            self.registers.x87_results = self.plan.x87_results;
        }
        // With no results, the first argument stays in place: on x86-64, `sret` needs it back.
        // SAFETY: results are in registers.
        unsafe { put_all(self.registers, &self.plan.results, results.iter().copied()) };
    }
}

#[inline]
unsafe fn put_all(
    registers: &mut Registers,
    places: &[(Param, Location)],
    mut words: impl Iterator<Item = u64>,
) {
    for &(param, location) in places {
        let Some(bits) = words.next() else { return };
        // SAFETY: the caller vouches for the location, which for a vector has two words.
        unsafe {
            put(registers, param, location, bits);
            if param.ty.is_vector() {
                registers.place(location).add(1).write_unaligned(words.next().unwrap_or(0));
            }
        }
    }
}

#[inline]
unsafe fn get_all(
    registers: &mut Registers,
    places: &[(Param, Location)],
) -> impl Iterator<Item = u64> {
    let mut places = places.iter();
    let mut high_half = None;
    std::iter::from_fn(move || {
        high_half.take().or_else(|| {
            let &(param, location) = places.next()?;
            // SAFETY: as in `put_all`.
            unsafe {
                high_half =
                    param.ty.is_vector().then(|| registers.place(location).add(1).read_unaligned());
                Some(get(registers, param, location))
            }
        })
    })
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
