//! The System V calling convention for x86-64.

use crate::exec::native::{CallPlan, Location};
use crate::ir::{Param, Passing, Signature};

const INT_ARGS: u8 = 6;
const FLOAT_ARGS: u8 = 8;

/// Decides where each argument and result of a call goes.
pub(crate) fn plan_call(signature: &Signature) -> CallPlan {
    let mut plan = CallPlan::default();
    for &param in signature.params() {
        let location = match param.passing {
            Passing::ByVal { size, align } => plan.take_stack(size, align.max(8)),
            _ if param.ty.is_float() && plan.floats < FLOAT_ARGS => {
                Location::Float(take(&mut plan.floats))
            }
            _ if !param.ty.is_float() && plan.ints < INT_ARGS => {
                Location::Int(take(&mut plan.ints))
            }
            _ => plan.take_stack(8, 8),
        };
        plan.params.push((param, location));
    }
    plan.stack_size = plan.stack_end.next_multiple_of(16);
    let (mut ints, mut floats) = (0, 0);
    let place = |&result: &Param| match result.ty.is_float() {
        true => (result, Location::Float(take(&mut floats))),
        false => (result, Location::Int(take(&mut ints))),
    };
    plan.results = signature.results().iter().map(place).collect();
    plan
}

fn take(counter: &mut u8) -> u8 {
    *counter += 1;
    *counter - 1
}

/// The registers of a call, as the glue saves and loads them: first the arguments, then in the same
/// places the results. It starts like the ABI's register save area, so a `va_list` can point here.
#[repr(C, align(16))]
pub(crate) struct Registers {
    ints: [u64; INT_ARGS as usize],
    floats: [[u64; 2]; FLOAT_ARGS as usize],
    /// The arguments on the stack.
    pub(super) stack: *mut u8,
    pub(super) stack_size: u64,
    /// For `al`, which tells a variadic callee how many float registers are in use.
    pub(super) float_count: u64,
}

/// The size of the register save area, and where in it the float registers start.
pub(super) const SAVE_AREA: u32 = 176;
pub(super) const SAVED_FLOATS: u32 = 48;

impl Registers {
    #[inline]
    pub fn new(stack: *mut u8, plan: &CallPlan) -> Self {
        let (stack_size, float_count) = (plan.stack_size.into(), plan.floats.into());
        Self {
            ints: Default::default(),
            floats: Default::default(),
            stack,
            stack_size,
            float_count,
        }
    }

    #[inline]
    pub fn place(&mut self, location: Location) -> *mut u64 {
        match location {
            Location::Int(index) => &raw mut self.ints[usize::from(index)],
            Location::Float(index) => &raw mut self.floats[usize::from(index)][0],
            Location::Stack(offset) => self.stack.wrapping_add(offset as usize).cast(),
        }
    }
}

/// C's `va_list`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct VaList {
    /// Where in the save area the next integer and the next float are.
    offsets: [u32; 2],
    stack: *const u8,
    save_area: *const Registers,
}

impl VaList {
    pub fn new(registers: &Registers, plan: &CallPlan) -> Self {
        let stack = registers.stack.wrapping_add(plan.stack_end as usize);
        Self { offsets: Self::offsets(plan), stack, save_area: registers }
    }

    pub(super) fn offsets(plan: &CallPlan) -> [u32; 2] {
        [8 * u32::from(plan.ints), SAVED_FLOATS + 16 * u32::from(plan.floats)]
    }
}
