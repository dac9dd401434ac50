//! The layout of the stack frame. The target writes the code that makes and leaves it.
//!
//! ```text
//! | incoming arguments | return address, saved registers | slots | spills | outgoing arguments |
//!                                                                             stack pointer ↑
//! ```
//!
//! A function that moves the stack pointer keeps this first one in the target's `frame_base`. If that
//! is the frame pointer too, it holds the address of the frame record.

use regalloc2::{Allocation, PReg, PRegSet};

use super::inst::Area;
use super::prepare::STACK_ALIGN;
use super::regalloc::Output;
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
    /// The register that is to point to the frame record, where it otherwise would not.
    pub frame_pointer: Option<PReg>,
    /// The slot in which a variadic function keeps its argument registers.
    pub save_area: Option<u32>,
}

pub(crate) struct Frame {
    pub needs: Needs,
    pub saved: Vec<PReg>,
    /// The register from which all but the outgoing arguments are addressed.
    base: PReg,
    /// How far above the first stack pointer it points.
    pub base_offset: i32,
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
        let moved_to = allocation.edits.iter().map(|edit| edit.to);
        let allocations = allocation.places.iter().copied().chain(moved_to);
        let base = if needs.moves_stack { registers.frame_base } else { stack_pointer };
        let used: PRegSet = allocations.filter_map(Allocation::as_reg).chain([base]).collect();
        let is_saved =
            |&register: &PReg| used.contains(register) && Some(register) != needs.frame_pointer;
        let others = registers.callee_saved.iter().copied().filter(is_saved);
        let saved: Vec<_> = needs.frame_pointer.into_iter().chain(others).collect();

        let spills = allocation.spill_words * SPILL_SLOT;
        let slots_start = (needs.outgoing + spills).next_multiple_of(STACK_ALIGN);
        let pushed = T::pushed_bytes(&saved, &needs);
        let size = match slots_start + needs.slots {
            0 if !needs.calls && !needs.moves_stack => 0,
            size => (size + pushed).next_multiple_of(STACK_ALIGN) - pushed,
        };
        let record = T::record_offset(pushed);
        let base_offset = if Some(base) == needs.frame_pointer { size as i32 + record } else { 0 };
        Self { needs, base_offset, saved, base, stack_pointer, slots_start, record, pushed, size }
    }

    /// The bytes between the first stack pointer and the caller's.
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
            Area::Slots => self.place(self.slots_start as i32),
            Area::Incoming => self.place(self.total() as i32),
            Area::Record => self.place(self.size as i32 + self.record),
            Area::Outgoing => (number(self.stack_pointer), 0),
        }
    }

    /// The same for a spill slot.
    pub fn spill_slot(&self, slot: Allocation) -> (u8, i32) {
        self.place((self.needs.outgoing + slot.index() as u32 * SPILL_SLOT) as i32)
    }

    fn place(&self, offset: i32) -> (u8, i32) {
        (number(self.base), offset - self.base_offset)
    }
}
