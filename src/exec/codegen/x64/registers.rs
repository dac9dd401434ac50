//! The registers, and their roles in the ABI.

use regalloc2::{PReg, RegClass};

use crate::exec::codegen::cfi::{Dwarf, Row};
use crate::exec::codegen::target::Registers;
use crate::exec::codegen::vcode::set_of;

const fn int(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

pub(super) const RAX: PReg = int(0);
pub(super) const RCX: PReg = int(1);
pub(super) const RDX: PReg = int(2);
const RBP: PReg = int(5);

pub(super) const REGISTERS: Registers = Registers {
    stack_pointer: int(4),
    frame_base: RBP,
    frame_pointer: Some(RBP),
    checked_size: int(11),
    int_args: &[int(7), int(6), RDX, RCX, int(8), int(9)],
    int_results: &[RAX, RDX],
    callee_saved: &[int(3), RBP, int(12), int(13), int(14), int(15)],
    // `rax`, `rcx`, `rdx`, `rsi`, `rdi`, `r8` to `r11`, and every float register.
    caller_saved: set_of(0b1111_1100_0111, 0xffff),
    half_saved: set_of(0, 0),
};

pub(super) const DWARF: Dwarf = Dwarf {
    // Only integer registers are saved. The first eight are in another order than in machine code.
    number: |register| [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15][register.hw_enc()],
    return_address: 16,
    entry: Row { base: 7, offset: 8, saves: (0, 0) },
};
