//! The registers, and their roles in the ABI.
//!
//! Never allocated are `x16` and `x17`, which the emitter uses within one instruction's code, `x18`,
//! which Apple reserves, and `x29` and `x30`, which hold the frame record.

use regalloc2::{PReg, RegClass, VReg};

use crate::exec::codegen::cfi::{Dwarf, Row};
use crate::exec::codegen::target::Registers;
use crate::exec::codegen::vcode::set_of;

const fn x(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

const fn v(number: usize) -> PReg {
    PReg::new(number, RegClass::Float)
}

pub(super) const SCRATCH: u8 = 16;
pub(super) const SECOND_SCRATCH: u8 = 17;
pub(super) const FRAME_POINTER: u8 = 29;
pub(super) const LINK: u8 = 30;
/// These share a number. It is the stack pointer as a base or beside an immediate or an extension, and
/// zero in most other places.
pub(super) const SP: u8 = 31;
pub(super) const ZR: u8 = 31;
/// Stands for [`ZR`] among virtual registers.
pub(super) const ZERO: VReg = VReg::invalid();

#[rustfmt::skip]
pub(super) const REGISTERS: Registers = Registers {
    stack_pointer: x(SP as usize),
    // Not `x29`, from which the slots would be at negative offsets, and those have a short range.
    frame_base: x(28),
    frame_pointer: None,
    checked_size: x(9),
    // The last takes the `sret` pointer.
    int_args: &[x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7), x(8)],
    int_results: &[x(0), x(1)],
    callee_saved: &[
        x(19), x(20), x(21), x(22), x(23), x(24), x(25), x(26), x(27), x(28),
        v(8), v(9), v(10), v(11), v(12), v(13), v(14), v(15),
    ],
    // `x0` to `x15`, `v0` to `v7` and `v16` to `v31`.
    caller_saved: set_of(0xffff, 0xffff_00ff),
    // Of `v8` to `v15`, only the low 64 bits are kept.
    half_saved: set_of(0, 0xff00),
};

pub(super) const FRAME_RECORD: [PReg; 2] = [x(FRAME_POINTER as usize), x(LINK as usize)];

pub(super) const DWARF: Dwarf = Dwarf {
    number: |register| register.hw_enc() as u8 + 64 * u8::from(register.class() == RegClass::Float),
    return_address: LINK,
    entry: Row { base: SP, offset: 0, saves: (0, 0) },
};
