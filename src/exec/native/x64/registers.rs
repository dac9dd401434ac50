//! The registers, and their roles in the ABI.

use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};

const fn int(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

pub(super) const fn xmm(number: usize) -> PReg {
    PReg::new(number, RegClass::Float)
}

pub(super) const RAX: PReg = int(0);
pub(super) const RCX: PReg = int(1);
pub(super) const RDX: PReg = int(2);
pub(super) const RSP: PReg = int(4);
pub(super) const RBP: PReg = int(5);
pub(super) const R11: PReg = int(11);

pub(super) const INT_ARGS: [PReg; 6] = [int(7), int(6), RDX, RCX, int(8), int(9)];
pub(super) const INT_RESULTS: [PReg; 2] = [RAX, RDX];
pub(super) const CALLEE_SAVED: [PReg; 6] = [int(3), RBP, int(12), int(13), int(14), int(15)];

const fn set_of(class: RegClass, mask: u16) -> PRegSet {
    let (mut set, mut number) = (PRegSet::empty(), 0);
    while number < 16 {
        if mask >> number & 1 == 1 {
            set.add(PReg::new(number, class));
        }
        number += 1;
    }
    set
}

/// `rax`, `rcx`, `rdx`, `rsi`, `rdi` and `r8` to `r11`.
const SCRATCH_INTS: PRegSet = set_of(RegClass::Int, 0b1111_1100_0111);
const FLOATS: PRegSet = set_of(RegClass::Float, u16::MAX);

/// What a call may overwrite.
pub(super) fn caller_saved() -> PRegSet {
    SCRATCH_INTS | FLOATS
}

/// The registers to allocate. `rbp` is one of them unless it has to keep hold of the frame.
pub(super) fn machine(has_frame_pointer: bool) -> MachineEnv {
    let saved = CALLEE_SAVED.into_iter().filter(|&register| register != RBP || !has_frame_pointer);
    MachineEnv {
        preferred_regs_by_class: [SCRATCH_INTS, FLOATS, PRegSet::empty()],
        non_preferred_regs_by_class: [saved.collect(), PRegSet::empty(), PRegSet::empty()],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}
