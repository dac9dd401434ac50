//! Moves the stack pointer down a page at a time, and touches each page on the way.
//!
//! Below a thread's stack lies a guard, which may be a single page. A frame that leapt over it would
//! overwrite whatever comes next, where it should fault.

use super::Emitter;
use crate::exec::codegen::assembler::{Label, Mark};
use crate::exec::codegen::prepare::STACK_ALIGN;
use crate::exec::codegen::stack::PAGE;
use crate::exec::codegen::target::*;

/// Up to so many pages take no loop.
const MAX_UNROLLED: u32 = 3;

impl<T: Target> Emitter<'_, T>
where
    Self: Emit<T>,
{
    /// Makes room for the frame, below the registers that were just saved.
    pub fn allocate_frame(&mut self) {
        let size = self.frame.size;
        if size <= Self::MAX_UNPROBED {
            return self.lower_stack(size);
        }
        self.touch_stack();
        if size / PAGE <= MAX_UNROLLED {
            (0..size / PAGE).for_each(|_| self.probe_next_page());
        } else {
            let counter = self.load_counter(size);
            self.probe_whole_pages(counter);
        }
        self.lower_stack(size % PAGE);
        if size % PAGE > Self::MAX_UNPROBED {
            self.touch_stack();
        }
    }

    /// Moves down by the whole pages in `counter`, and leaves there the bytes that remain.
    pub fn probe_whole_pages(&mut self, counter: u8) {
        let (again, done) = self.start_loop();
        let is_less = self.compare_with_page(counter);
        self.asm.reach(is_less, done);
        self.subtract_page(counter);
        self.finish_loop(again, done);
    }

    /// Aligns the stack pointer for outgoing arguments that need more than the usual.
    pub fn align_frame(&mut self) {
        let align = self.frame.align();
        if align == STACK_ALIGN {
            return;
        }
        self.touch_stack();
        self.round_stack(align.min(PAGE));
        self.touch_stack();
        if align > PAGE {
            let (again, done) = self.start_loop();
            let is_aligned = self.test_stack_pointer(align - 1);
            self.asm.reach(is_aligned, done);
            self.finish_loop(again, done);
        }
    }

    fn start_loop(&mut self) -> (Label, Label) {
        let again = self.asm.new_label();
        self.asm.mark(Mark::Label(again));
        (again, self.asm.new_label())
    }

    fn finish_loop(&mut self, again: Label, done: Label) {
        self.probe_next_page();
        self.asm.reach(T::Reach::JUMP, again);
        self.asm.mark(Mark::Label(done));
    }

    fn probe_next_page(&mut self) {
        self.lower_stack(PAGE);
        self.touch_stack();
    }
}
