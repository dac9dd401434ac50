//! The ways out of a function.

use regalloc2::Allocation;

use super::Emitter;
use crate::exec::codegen::assembler::Mark;
use crate::exec::codegen::inst::Callee;
use crate::exec::codegen::room;
use crate::exec::codegen::target::*;
use crate::exec::codegen::vcode::register;
use crate::ir::Position;

impl<T: Target> Emitter<'_, T>
where
    Self: Emit<T>,
{
    pub(super) fn leave_by(&mut self, jump: impl FnOnce(&mut Self)) {
        self.keeping_frame(|this| {
            if this.row != T::DWARF.entry {
                this.leave_frame();
            }
            jump(this);
        });
    }

    pub(super) fn leave_for(&mut self, callee: Callee, operands: &[Allocation]) {
        self.leave_by(|this| match callee {
            Callee::Through(slot) => this.jump_through_slot(slot),
            Callee::Register => this.jump_to_register(register(operands[0])),
            Callee::Itself => this.asm.reach(T::Reach::JUMP, this.start),
            Callee::ThreadLocal(_) => unreachable!("that is no function of the program"),
        });
    }

    /// Uses the caller's [`room`] for so many `bytes` of arguments, or else offers its own.
    pub(super) fn grow_and_leave_for(
        &mut self,
        callee: Callee,
        bytes: u32,
        operands: &[Allocation],
        position: Option<Position>,
    ) {
        let no_room = self.asm.new_label();
        self.branch_unless_room(bytes, no_room);
        (0..bytes as i32).step_by(8).for_each(|offset| self.move_argument_up(offset));
        self.leave_for(callee, operands);

        self.asm.mark(Mark::Label(no_room));
        self.call(callee, operands, position);
        self.offer_room(room::for_arguments(bytes));
        self.leave_by(Self::ret);
    }
}
