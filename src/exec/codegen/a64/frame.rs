//! The code that makes the stack frame, moves it and leaves it.
//!
//! A function that calls keeps a frame record below its saved registers, as Apple requires and as
//! profilers expect.

use regalloc2::{PReg, RegClass};

use super::abi::SAVED_INTS;
use super::encode::{Extension, Flags, R31, SCRATCH, Transfer, with_mask, word};
use super::inst::Condition;
use super::registers::{CHECKED_SIZE, FRAME_BASE};
use crate::exec::codegen::emit::Emitter;
use crate::exec::codegen::frame::Needs;
use crate::exec::codegen::inst::{Area, Size};
use crate::exec::codegen::vcode::number;
use crate::exec::codegen::{Helper, Reference};

/// How many bytes the frame record and the saved registers take.
pub(crate) fn pushed_bytes(saved: &[PReg], needs: &Needs) -> u32 {
    (record_bytes(needs) + 8 * saved.len() as u32).next_multiple_of(16)
}

fn record_bytes(needs: &Needs) -> u32 {
    if needs.calls || needs.moves_stack { 16 } else { 0 }
}

impl Emitter<'_> {
    pub fn enter_frame(&mut self) {
        let (needs, pushed) = (self.frame.needs, self.pushed());
        if record_bytes(&needs) > 0 {
            self.push_record(pushed);
        } else {
            self.move_stack(-pushed);
        }
        self.transfer_saved(|store| store);
        self.move_stack(-(self.frame.size as i32));
        if needs.moves_stack {
            self.add(number(FRAME_BASE), R31, 0);
            self.align_stack(number(FRAME_BASE));
        }
        if let Some(area) = needs.save_area {
            let (base, start) = self.frame.start(Area::Slots);
            let place = |offset: u32| (base, start + (area + offset) as i32);
            for index in 0..8 {
                self.transfer(Transfer::store_16_bytes(), index, place(16 * u32::from(index)));
            }
            for index in 0..8 {
                let store = Transfer::store(Size::Qword, false);
                self.transfer(store, index, place(SAVED_INTS + 8 * u32::from(index)));
            }
        }
    }

    pub fn leave_frame(&mut self) {
        match self.frame.needs.moves_stack {
            true => self.add(R31, number(FRAME_BASE), self.frame.size as i32),
            false => self.move_stack(self.frame.size as i32),
        }
        self.transfer_saved(Transfer::reversed);
        if record_bytes(&self.frame.needs) > 0 {
            self.pop_record(self.pushed());
        } else {
            self.move_stack(self.pushed());
        }
        self.put(word!(ret), &[]);
    }

    /// Whether a copy of it is better than a jump to it.
    pub fn has_short_epilogue(&self) -> bool {
        self.frame.saved.is_empty()
    }

    /// The new memory starts above the outgoing arguments.
    pub fn alloca(&mut self, size: u8, result: u8) {
        self.put(Extension::NONE.on(word!(sub x0, x0, x0), 0), &[SCRATCH, R31, size]);
        self.align_stack(SCRATCH);
        self.add(result, R31, self.frame.needs.outgoing as i32);
    }

    /// Gives the test for these bits of the stack pointer being zero.
    pub fn test_stack_pointer(&mut self, mask: u32) -> Condition {
        self.add(SCRATCH, R31, 0);
        self.with_run(word!(ands x0, x0, x0), mask.into(), [R31, SCRATCH]);
        Flags::EQ.into()
    }

    /// Checks that the frame fits, before it is made.
    pub fn check_stack_exactly(&mut self) {
        self.push_record(16);
        self.constant(number(CHECKED_SIZE), self.frame.size.into());
        self.call_through(Reference::Helper(Helper::CheckStack));
        self.pop_record(16);
    }

    fn pushed(&self) -> i32 {
        pushed_bytes(&self.frame.saved, &self.frame.needs) as i32
    }

    fn push_record(&mut self, bytes: i32) {
        self.put(word!(stp x29, x30, [sp, 0]!) | ((-bytes / 8) as u32 & 0x7f) << 15, &[]);
        self.put(word!(mov x29, sp), &[]);
    }

    fn pop_record(&mut self, bytes: i32) {
        self.put(word!(ldp x29, x30, [sp], 0) | ((bytes / 8) as u32) << 15, &[]);
    }

    fn transfer_saved(&mut self, direction: fn(Transfer) -> Transfer) {
        let offsets = (record_bytes(&self.frame.needs) as i32..).step_by(8);
        for (index, offset) in (0..self.frame.saved.len()).zip(offsets) {
            let register = self.frame.saved[index];
            let store = Transfer::store(Size::Qword, register.class() != RegClass::Int);
            self.transfer(direction(store), number(register), (R31, offset));
        }
    }

    fn move_stack(&mut self, bytes: i32) {
        if bytes != 0 {
            self.add(R31, R31, bytes);
        }
    }

    /// Rounds `from` down to make the stack pointer.
    fn align_stack(&mut self, from: u8) {
        self.with_run(word!(and x0, x0, x0), !u64::from(self.frame.align() - 1), [R31, from]);
    }

    fn with_run(&mut self, word: u32, mask: u64, registers: [u8; 2]) {
        self.put(with_mask(word, mask).expect("the mask is one run of ones"), &registers);
    }
}
