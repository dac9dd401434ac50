//! The layout of the stack frame. The target writes the code that makes and leaves it.
//!
//! ```text
//! | incoming arguments | return address, saved registers | slots | spills | outgoing arguments |
//!                                                                             stack pointer ↑
//! ```
//!
//! A function that moves the stack pointer keeps this first one in the target's `frame_base`.

use regalloc2::{Allocation, Edit, Output, PReg, PRegSet};

use super::inst::Area;
use super::prepare::STACK_ALIGN;
use super::target::Target;
use super::vcode::{SPILL_SLOT, number};

/// What the selected instructions need of the frame.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    pub slots: u32,
    pub outgoing: u32,
    /// The greatest alignment of an outgoing argument.
    pub align: u32,
    pub calls: bool,
    pub moves_stack: bool,
    /// The slot in which a variadic function keeps its argument registers.
    pub save_area: Option<u32>,
}

pub(crate) struct Frame {
    pub needs: Needs,
    pub saved: Vec<PReg>,
    /// The register from which all but the outgoing arguments are addressed.
    base: PReg,
    stack_pointer: PReg,
    slots_start: u32,
    /// How far above the slots the frame record is.
    record: i32,
    /// The bytes that the return address and the saved registers take, and those of the rest.
    pushed: u32,
    pub size: u32,
}

impl Frame {
    pub fn new<T: Target>(needs: Needs, allocation: &Output) -> Self {
        let registers = T::REGISTERS;
        let stack_pointer = registers.stack_pointer;
        let moved_to = allocation.edits.iter().map(|&(_, Edit::Move { to, .. })| to);
        let allocations = allocation.allocs.iter().copied().chain(moved_to);
        let base = if needs.moves_stack { registers.frame_base } else { stack_pointer };
        let used: PRegSet = allocations.filter_map(Allocation::as_reg).chain([base]).collect();
        let saved: Vec<_> = registers
            .callee_saved
            .iter()
            .copied()
            .filter(|&register| used.contains(register))
            .collect();

        let spills = allocation.num_spillslots as u32 * SPILL_SLOT;
        let slots_start = (needs.outgoing + spills).next_multiple_of(STACK_ALIGN);
        let pushed = T::pushed_bytes(&saved, &needs);
        let size = match slots_start + needs.slots {
            0 if !needs.calls && !needs.moves_stack => 0,
            size => (size + pushed).next_multiple_of(STACK_ALIGN) - pushed,
        };
        Self {
            needs,
            saved,
            base,
            stack_pointer,
            slots_start,
            record: T::record_offset(pushed),
            pushed,
            size,
        }
    }

    /// The bytes between the base and the caller's stack pointer.
    pub fn total(&self) -> u32 {
        self.pushed + self.size
    }

    /// The alignment of the stack pointer at a call.
    pub fn align(&self) -> u32 {
        self.needs.align.max(STACK_ALIGN)
    }

    /// The base register and the offset of an area.
    pub fn start(&self, area: Area) -> (u8, i32) {
        match area {
            Area::Slots => (number(self.base), self.slots_start as i32),
            Area::Incoming => (number(self.base), self.total() as i32),
            Area::Record => (number(self.base), self.size as i32 + self.record),
            Area::Outgoing => (number(self.stack_pointer), 0),
        }
    }

    /// The same for a spill slot.
    pub fn spill_slot(&self, slot: Allocation) -> (u8, i32) {
        (number(self.base), (self.needs.outgoing + slot.index() as u32 * SPILL_SLOT) as i32)
    }
}
