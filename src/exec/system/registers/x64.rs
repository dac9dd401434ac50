//! The structures of the System V ABI for x86-64.

use crate::exec::codegen::va_list::system_v;
use crate::exec::codegen::{CallPlan, Convention, Location};

/// The registers of a call, as the glue saves and loads them: first the arguments, then in the same
/// places the results. It starts like the ABI's register save area, so a `va_list` can point here.
#[repr(C, align(16))]
pub(crate) struct Registers {
    ints: [u64; Convention::SystemV.int_args() as usize],
    floats: [[u64; 2]; Convention::FLOAT_ARGS as usize],
    /// The arguments on the stack.
    pub stack: *mut u8,
    pub stack_size: u64,
    /// Aligns the stack pointer for them.
    pub stack_mask: i64,
    /// For `al`, which tells a variadic callee how many float registers are in use.
    pub float_count: u64,
    /// How many results are on the x87's stack. Each takes the place of two integers.
    pub x87_results: u8,
}

impl Registers {
    #[inline]
    pub fn new(stack: *mut u8, plan: &CallPlan) -> Self {
        let (stack_size, float_count) = (plan.stack_size.into(), plan.floats.into());
        Self {
            ints: Default::default(),
            floats: Default::default(),
            stack,
            stack_size,
            stack_mask: -i64::from(plan.stack_align),
            float_count,
            x87_results: plan.x87_results,
        }
    }

    pub fn use_all_floats(&mut self) {
        self.float_count = Convention::FLOAT_ARGS.into();
    }

    #[inline]
    pub fn place(&mut self, location: Location) -> *mut u64 {
        match location {
            Location::Int(index) => &raw mut self.ints[usize::from(index)],
            Location::Float(index) => self.floats[usize::from(index)].as_mut_ptr(),
            Location::Stack(offset, _) => self.stack.wrapping_add(offset as usize).cast(),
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
        Self { offsets: system_v::offsets(plan), stack, save_area: registers }
    }
}
