//! The structures of the AArch64 procedure call standard, and of Apple's variant.

use std::mem::offset_of;

use crate::exec::codegen::va_list::aapcs64;
use crate::exec::codegen::{CallPlan, Location};

/// The registers of a call, as the glue saves and loads them: first the arguments, then in the same
/// places the results. It starts like the ABI's register save area, so a `va_list` can point here.
#[repr(C, align(16))]
pub(crate) struct Registers {
    floats: [[u64; 2]; 8],
    ints: [u64; 9],
    /// The arguments on the stack.
    pub stack: *mut u8,
    stack_size: u64,
    /// Aligns the stack pointer for them.
    pub stack_mask: i64,
}

const _: () = assert!(offset_of!(Registers, ints) == aapcs64::SAVED_INTS as usize);

impl Registers {
    #[inline]
    pub fn new(stack: *mut u8, plan: &CallPlan) -> Self {
        let stack_size = plan.stack_size.into();
        let stack_mask = -i64::from(plan.stack_align);
        Self { floats: Default::default(), ints: Default::default(), stack, stack_size, stack_mask }
    }

    /// A variadic callee is not told how many are in use.
    pub fn use_all_floats(&mut self) {}

    #[inline]
    pub fn place(&mut self, location: Location) -> *mut u64 {
        match location {
            Location::Int(index) => &raw mut self.ints[usize::from(index)],
            Location::Float(index) => self.floats[usize::from(index)].as_mut_ptr(),
            Location::Stack(offset, _) => self.stack.wrapping_add(offset as usize).cast(),
        }
    }
}

/// C's `va_list`. Apple passes variadic arguments only on the stack, and has just the first field.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct VaList {
    stack: *const u8,
    /// Where the saved integer registers and the saved float registers end.
    #[cfg(not(target_vendor = "apple"))]
    ends: [*const u8; 2],
    /// How far from there the next of each is.
    #[cfg(not(target_vendor = "apple"))]
    offsets: [i32; 2],
}

impl VaList {
    pub fn new(registers: &Registers, plan: &CallPlan) -> Self {
        Self {
            stack: registers.stack.wrapping_add(plan.stack_end as usize),
            #[cfg(not(target_vendor = "apple"))]
            ends: aapcs64::ENDS
                .map(|end| std::ptr::from_ref(registers).cast::<u8>().wrapping_add(end as usize)),
            #[cfg(not(target_vendor = "apple"))]
            offsets: aapcs64::offsets(plan),
        }
    }
}
