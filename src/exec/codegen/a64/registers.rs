//! The registers, and their roles in the ABI.
//!
//! Never allocated are `x16` and `x17`, which the emitter uses within one instruction's code, `x18`,
//! which Apple reserves, and `x29` and `x30`, which hold the frame record.

use regalloc2::{PReg, PRegSet, RegClass};

use crate::exec::codegen::vcode::set_of;

const fn x(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

const fn v(number: usize) -> PReg {
    PReg::new(number, RegClass::Float)
}

pub(crate) const STACK_POINTER: PReg = x(31);
/// Not `x29`, from which the slots would be at negative offsets, and those have a short range.
pub(crate) const FRAME_BASE: PReg = x(28);
/// Where the check of the stack takes its size.
pub(crate) const CHECKED_SIZE: PReg = x(9);

/// The last takes the `sret` pointer.
pub(crate) const INT_ARGS: [PReg; 9] = [x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7), x(8)];
pub(crate) const INT_RESULTS: [PReg; 2] = [x(0), x(1)];

/// Of a float register, only the low 64 bits are kept. Nothing wider lives across a call.
#[rustfmt::skip]
pub(crate) const CALLEE_SAVED: [PReg; 18] = [
    x(19), x(20), x(21), x(22), x(23), x(24), x(25), x(26), x(27), x(28),
    v(8), v(9), v(10), v(11), v(12), v(13), v(14), v(15),
];

/// What a call may overwrite: `x0` to `x15`, `v0` to `v7` and `v16` to `v31`.
pub(crate) fn caller_saved() -> PRegSet {
    const INTS: PRegSet = set_of(RegClass::Int, 0xffff);
    const FLOATS: PRegSet = set_of(RegClass::Float, 0xffff_00ff);
    INTS | FLOATS
}
