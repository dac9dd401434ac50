//! The registers, and their roles in the ABI.

use regalloc2::{PReg, PRegSet, RegClass};

use crate::exec::codegen::vcode::set_of;

const fn int(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

pub(super) const RAX: PReg = int(0);
pub(super) const RCX: PReg = int(1);
pub(super) const RDX: PReg = int(2);

pub(crate) const STACK_POINTER: PReg = int(4);
/// `rbp`
pub(crate) const FRAME_BASE: PReg = int(5);
/// `r11`, in which the check of the stack takes its size.
pub(crate) const CHECKED_SIZE: PReg = int(11);

pub(crate) const INT_ARGS: [PReg; 6] = [int(7), int(6), RDX, RCX, int(8), int(9)];
pub(crate) const INT_RESULTS: [PReg; 2] = [RAX, RDX];
pub(crate) const CALLEE_SAVED: [PReg; 6] = [int(3), FRAME_BASE, int(12), int(13), int(14), int(15)];

/// `rax`, `rcx`, `rdx`, `rsi`, `rdi` and `r8` to `r11`.
const SCRATCH_INTS: PRegSet = set_of(RegClass::Int, 0b1111_1100_0111);
const FLOATS: PRegSet = set_of(RegClass::Float, 0xffff);

/// What a call may overwrite.
pub(crate) fn caller_saved() -> PRegSet {
    SCRATCH_INTS | FLOATS
}
