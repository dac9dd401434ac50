//! The code that a target writes. Registers are given by their numbers.

use regalloc2::Allocation;

use super::Target;
use crate::exec::codegen::Reference;
use crate::exec::codegen::assembler::Label;
use crate::ir::Symbol;

pub(crate) trait Emit<T: Target>: EmitInst<T> + EmitFrame<T> + EmitExit {}

impl<T: Target, E: EmitInst<T> + EmitFrame<T> + EmitExit> Emit<T> for E {}

pub(crate) trait EmitInst<T: Target> {
    fn machine_inst(&mut self, inst: &T::Inst, operands: &[Allocation]);

    /// A move between registers and spill slots. It keeps the flags.
    fn copy(&mut self, from: Allocation, to: Allocation);

    fn call_through(&mut self, slot: Reference);

    fn call_register(&mut self, callee: u8);

    /// Leaves the address of this thread's copy of `symbol` in the first register for results. The
    /// sequence suits a shared library, and the linker shortens it in an executable.
    fn find_thread_local(&mut self, symbol: Symbol);

    /// Jumps by a table of 32-bit distances from its own start. Takes the index and two scratch registers.
    fn jump_through(&mut self, table: Label, registers: [u8; 3]);

    fn fence(&mut self);

    fn illegal_instruction(&mut self);
}

pub(crate) trait EmitFrame<T: Target> {
    /// The most bytes that may lie between the last touch of the stack and the stack pointer at a call.
    const MAX_UNPROBED: u32;

    fn enter_frame(&mut self);

    /// Keeps the registers of arguments and results, and `checked_size`.
    fn leave_frame(&mut self);

    /// Whether a copy of the epilogue is better than a jump to it.
    fn has_short_epilogue(&self) -> bool;

    /// The new memory starts above the outgoing arguments.
    fn alloca(&mut self, size: u8, result: u8);

    fn lower_stack(&mut self, bytes: u32);

    /// Rounds the stack pointer down.
    fn round_stack(&mut self, align: u32);

    /// Reads what the stack pointer points to. A write would make the system back each page with memory.
    fn touch_stack(&mut self);

    /// Puts `bytes` in a register that is free in the prologue, and gives that.
    fn load_counter(&mut self, bytes: u32) -> u8;

    /// Gives the test for `counter` being less than a page.
    fn compare_with_page(&mut self, counter: u8) -> T::Condition;

    fn subtract_page(&mut self, counter: u8);

    fn save_stack(&mut self, result: u8);

    fn restore_stack(&mut self, mark: u8);

    /// Gives the test for these bits of the stack pointer being zero.
    fn test_stack_pointer(&mut self, mask: u32) -> T::Condition;

    /// Checks that the frame fits, before it is made.
    fn check_stack_exactly(&mut self);
}

/// Returns and tail calls. Each keeps the same registers as [`EmitFrame::leave_frame`].
pub(crate) trait EmitExit {
    fn ret(&mut self);

    fn jump_through_slot(&mut self, slot: Reference);

    fn jump_to_register(&mut self, callee: u8);

    /// Tests for a marker of at least so many `bytes` at the function's return address.
    fn branch_unless_room(&mut self, bytes: u32, target: Label);

    /// Writes that marker.
    fn offer_room(&mut self, bytes: u32);

    /// Copies a word from the outgoing arguments to the incoming ones.
    fn move_argument_up(&mut self, offset: i32);
}
