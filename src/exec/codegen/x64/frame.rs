//! The code that makes the stack frame, moves it and leaves it.

#![expect(clippy::useless_conversion, reason = "`dynasm!` converts every register number")]

use dynasmrt::{DynasmApi, dynasm};
use regalloc2::PReg;

use super::encode::{Alu, Opcode, Place, alu_immediate, encode};
use super::inst::Condition;
use super::registers::REGISTERS;
use super::{Emitter, X64};
use crate::exec::codegen::inst::{Area, Size};
use crate::exec::codegen::prepare::STACK_ALIGN;
use crate::exec::codegen::stack::PAGE;
use crate::exec::codegen::target::*;
use crate::exec::codegen::va_list::system_v::SAVED_FLOATS;
use crate::exec::codegen::vcode::number;
use crate::exec::codegen::{Helper, Reference};

impl EmitFrame<X64> for Emitter<'_> {
    /// The call itself touches the word below.
    const MAX_UNPROBED: u32 = PAGE - 8;

    fn enter_frame(&mut self) {
        const PUSH: u8 = 0x50;
        for index in 0..self.frame.saved.len() {
            let (register, depth) = (self.frame.saved[index], 8 * (index as u32 + 2));
            self.asm.bytes.extend(push_or_pop(PUSH, register));
            self.describe_frame(REGISTERS.stack_pointer, depth, &[(register, depth)]);
            if Some(register) == self.frame.needs.frame_pointer {
                dynasm!(self.asm.bytes ; .arch x64 ; mov rbp, rsp);
            }
        }
        self.allocate_frame();
        self.describe_frame(REGISTERS.stack_pointer, self.frame.total(), &[]);
        if self.frame.needs.moves_stack {
            if self.frame.needs.frame_pointer.is_none() {
                dynasm!(self.asm.bytes ; .arch x64 ; mov rbp, rsp);
            }
            self.describe_frame(
                REGISTERS.frame_base,
                self.frame.total() - self.frame.base_offset as u32,
                &[],
            );
            self.align_frame();
        }
        if let Some(area) = self.frame.needs.save_area {
            let (base, start) = self.frame.start(Area::Slots);
            let place = |offset: u32| Place::at(base, start + (area + offset) as i32);
            for (index, &register) in (0..).zip(REGISTERS.int_args) {
                self.simple(Opcode::MOV_TO.sized(Size::Qword), number(register), place(8 * index));
            }
            for index in 0..8 {
                self.simple(Opcode::MOVUPS_TO, index, place(SAVED_FLOATS + 16 * u32::from(index)));
            }
        }
    }

    fn leave_frame(&mut self) {
        const POP: u8 = 0x58;
        if self.frame.needs.moves_stack {
            match self.frame.base_offset {
                0 => dynasm!(self.asm.bytes ; .arch x64 ; mov rsp, rbp),
                offset => dynasm!(self.asm.bytes ; .arch x64 ; lea rsp, [rbp - offset]),
            }
        }
        self.adjust(Alu::Add, self.frame.size as i32);
        // What has been popped is still there, in the red zone.
        for index in (0..self.frame.saved.len()).rev() {
            self.describe_frame(REGISTERS.stack_pointer, 8 * (index as u32 + 2), &[]);
            self.asm.bytes.extend(push_or_pop(POP, self.frame.saved[index]));
        }
        self.describe_frame(REGISTERS.stack_pointer, 8, &[]);
    }

    /// A `pop` takes a byte or two.
    fn has_short_epilogue(&self) -> bool {
        true
    }

    fn alloca(&mut self, size: u8, result: u8) {
        dynasm!(self.asm.bytes ; .arch x64 ; mov Rq(result), Rq(size));
        self.touch_stack();
        self.probe_whole_pages(result);
        dynasm!(self.asm.bytes ; .arch x64 ; sub rsp, Rq(result));
        self.round_stack(STACK_ALIGN);
        self.touch_stack();
        self.align_frame();
        let start = Place::at(number(REGISTERS.stack_pointer), self.frame.needs.outgoing as i32);
        self.simple(Opcode::LEA.sized(Size::Qword), result, start);
    }

    fn lower_stack(&mut self, bytes: u32) {
        self.adjust(Alu::Sub, bytes as i32);
    }

    fn round_stack(&mut self, align: u32) {
        self.adjust(Alu::And, -(align as i32));
    }

    fn touch_stack(&mut self) {
        dynasm!(self.asm.bytes ; .arch x64 ; test [rsp], esp);
    }

    fn load_counter(&mut self, bytes: u32) -> u8 {
        dynasm!(self.asm.bytes ; .arch x64 ; mov r11d, bytes as i32);
        number(REGISTERS.checked_size)
    }

    fn compare_with_page(&mut self, counter: u8) -> Condition {
        dynasm!(self.asm.bytes ; .arch x64 ; cmp Rq(counter), PAGE as i32);
        Condition::BELOW
    }

    fn subtract_page(&mut self, counter: u8) {
        dynasm!(self.asm.bytes ; .arch x64 ; sub Rq(counter), PAGE as i32);
    }

    fn save_stack(&mut self, result: u8) {
        dynasm!(self.asm.bytes ; .arch x64 ; mov Rq(result), rsp);
    }

    fn restore_stack(&mut self, mark: u8) {
        dynasm!(self.asm.bytes ; .arch x64 ; mov rsp, Rq(mark));
    }

    fn test_stack_pointer(&mut self, mask: u32) -> Condition {
        dynasm!(self.asm.bytes ; .arch x64 ; test esp, mask as i32);
        Condition::EQUAL
    }

    fn check_stack_exactly(&mut self) {
        self.load_counter(self.frame.size);
        self.call_through(Reference::Helper(Helper::CheckStack));
    }
}

impl Emitter<'_> {
    fn adjust(&mut self, op: Alu, value: i32) {
        if value != 0 {
            let (opcode, value) = alu_immediate(value, Size::Qword);
            let stack = Place::Register(number(REGISTERS.stack_pointer));
            encode(&mut self.asm.bytes, opcode, op as u8, 0, stack, value);
        }
    }
}

fn push_or_pop(opcode: u8, register: PReg) -> impl Iterator<Item = u8> {
    (number(register) >= 8).then_some(0x41).into_iter().chain([opcode + (number(register) & 7)])
}
