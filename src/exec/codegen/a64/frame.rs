//! The code that makes the stack frame, moves it and leaves it.
//!
//! A function that calls keeps a frame record below its saved registers, as Apple requires and as
//! profilers expect.

use regalloc2::PReg;

use super::emit::{arithmetic, logical};
use super::inst::{Arithmetic, Inst, Logical};
use super::operand::{Addend, Bits, Condition, Flags, Indexing, Offset, Transfer, Width};
use super::registers::{
    FRAME_POINTER, FRAME_RECORD, LINK, REGISTERS, SCRATCH, SECOND_SCRATCH, SP, ZR,
};
use super::{A64, Emitter};
use crate::exec::codegen::frame::Needs;
use crate::exec::codegen::inst::{Area, Bank, Size};
use crate::exec::codegen::prepare::STACK_ALIGN;
use crate::exec::codegen::stack::PAGE;
use crate::exec::codegen::target::*;
use crate::exec::codegen::va_list::aapcs64::SAVED_INTS;
use crate::exec::codegen::vcode::number;
use crate::exec::codegen::{Helper, Reference};

const WHOLE_INT: Width = Width::Int(Size::Qword);

/// How many bytes the frame record and the saved registers take.
pub(super) fn pushed_bytes(saved: &[PReg], needs: &Needs) -> u32 {
    (record_bytes(needs) + 8 * saved.len() as u32).next_multiple_of(16)
}

fn record_bytes(needs: &Needs) -> u32 {
    if needs.calls || needs.moves_stack { 16 } else { 0 }
}

impl EmitFrame<A64> for Emitter<'_> {
    /// What GCC and LLVM take a caller to leave, when they probe.
    const MAX_UNPROBED: u32 = 1024;

    fn enter_frame(&mut self) {
        let needs = self.frame.needs;
        if record_bytes(&needs) > 0 {
            self.push_record(self.pushed());
        } else {
            self.move_stack(-self.pushed());
            self.describe_pushed(&[]);
        }
        self.transfer_saved(Transfer::Store);
        let depths = (1..=self.pushed() as u32 - record_bytes(&needs)).rev().step_by(8);
        self.describe_pushed(&Vec::from_iter(self.frame.saved.iter().copied().zip(depths)));
        self.allocate_frame();
        self.describe_frame(REGISTERS.stack_pointer, self.frame.total(), &[]);
        if needs.moves_stack {
            self.save_stack(number(REGISTERS.frame_base));
            self.describe_frame(REGISTERS.frame_base, self.frame.total(), &[]);
            self.align_frame();
        }
        if let Some(area) = needs.save_area {
            let (base, start) = self.frame.start(Area::Slots);
            for (width, offset) in [(Width::Vector, 0), (WHOLE_INT, SAVED_INTS)] {
                let store = Transfer::Store(width);
                let first = start + (area + offset) as i32;
                for index in 0..8 {
                    self.transfer(store, index, (base, first + store.bytes() * i32::from(index)));
                }
            }
        }
    }

    fn leave_frame(&mut self) {
        match self.frame.needs.moves_stack {
            true => self.add(SP, number(REGISTERS.frame_base), self.frame.size as i32),
            false => self.move_stack(self.frame.size as i32),
        }
        self.describe_pushed(&[]);
        self.transfer_saved(Transfer::Load);
        if record_bytes(&self.frame.needs) > 0 {
            self.pop_record(self.pushed());
        } else {
            self.move_stack(self.pushed());
            self.describe_no_frame();
        }
    }

    fn has_short_epilogue(&self) -> bool {
        self.frame.saved.is_empty()
    }

    fn alloca(&mut self, size: u8, result: u8) {
        self.add(result, size, 0);
        self.touch_stack();
        self.probe_whole_pages(result);
        self.put(arithmetic(Arithmetic::Sub, SCRATCH, SP, Addend::beside_stack_pointer(result)));
        self.set_stack_rounded(STACK_ALIGN);
        self.touch_stack();
        self.align_frame();
        self.add(result, SP, self.frame.needs.outgoing as i32);
    }

    fn lower_stack(&mut self, bytes: u32) {
        self.move_stack(-(bytes as i32));
    }

    fn round_stack(&mut self, align: u32) {
        self.save_stack(SCRATCH);
        self.set_stack_rounded(align);
    }

    fn touch_stack(&mut self) {
        let transfer = Transfer::Load(WHOLE_INT);
        self.put(Inst::Transfer { transfer, rt: ZR, base: SP, offset: Offset::Scaled(0) });
    }

    fn load_counter(&mut self, bytes: u32) -> u8 {
        self.constant(SECOND_SCRATCH, bytes.into());
        SECOND_SCRATCH
    }

    fn compare_with_page(&mut self, counter: u8) -> Condition {
        self.put(arithmetic(Arithmetic::Subs, ZR, counter, Addend::Immediate(PAGE as i32)));
        Condition::Flags(Flags::Lo)
    }

    fn subtract_page(&mut self, counter: u8) {
        self.add(counter, counter, -(PAGE as i32));
    }

    fn save_stack(&mut self, result: u8) {
        self.add(result, SP, 0);
    }

    fn restore_stack(&mut self, mark: u8) {
        self.add(SP, mark, 0);
    }

    fn test_stack_pointer(&mut self, mask: u32) -> Condition {
        self.save_stack(SCRATCH);
        self.put(logical(Logical::Ands, ZR, SCRATCH, run_of_ones(mask.into())));
        Condition::Flags(Flags::Eq)
    }

    fn check_stack_exactly(&mut self) {
        self.push_record(16);
        self.constant(number(REGISTERS.checked_size), self.frame.size.into());
        self.call_through(Reference::Helper(Helper::CheckStack));
        self.pop_record(16);
    }
}

impl Emitter<'_> {
    fn pushed(&self) -> i32 {
        pushed_bytes(&self.frame.saved, &self.frame.needs) as i32
    }

    fn push_record(&mut self, bytes: i32) {
        self.put(record(Transfer::Store(WHOLE_INT), -bytes, Indexing::Before));
        let ([frame_pointer, link], depth) = (FRAME_RECORD, bytes as u32);
        let saved = [(frame_pointer, depth), (link, depth - 8)];
        self.describe_frame(REGISTERS.stack_pointer, depth, &saved);
        self.save_stack(FRAME_POINTER);
    }

    fn pop_record(&mut self, bytes: i32) {
        self.put(record(Transfer::Load(WHOLE_INT), bytes, Indexing::After));
        self.describe_no_frame();
    }

    fn describe_pushed(&mut self, saved: &[(PReg, u32)]) {
        self.describe_frame(REGISTERS.stack_pointer, self.pushed() as u32, saved);
    }

    fn transfer_saved(&mut self, direction: fn(Width) -> Transfer) {
        let offsets = (record_bytes(&self.frame.needs) as i32..).step_by(8);
        for (index, offset) in (0..self.frame.saved.len()).zip(offsets) {
            let register = self.frame.saved[index];
            let width = Width::new(Bank::of_class(register.class()), Size::Qword);
            self.transfer(direction(width), number(register), (SP, offset));
        }
    }

    fn move_stack(&mut self, bytes: i32) {
        if bytes != 0 {
            self.add(SP, SP, bytes);
        }
    }

    /// Rounds the scratch register down to make the stack pointer.
    fn set_stack_rounded(&mut self, align: u32) {
        self.put(logical(Logical::And, SP, SCRATCH, run_of_ones(!u64::from(align - 1))));
    }
}

fn record(transfer: Transfer, offset: i32, indexing: Indexing) -> Inst<u8> {
    Inst::Pair { transfer, rt: FRAME_POINTER, rt2: LINK, base: SP, offset: offset as i16, indexing }
}

fn run_of_ones(mask: u64) -> Bits<u8> {
    Bits::mask(Size::Qword, mask).expect("the mask is one run of ones")
}
