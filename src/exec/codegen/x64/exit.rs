//! The code for returns and tail calls.

use dynasmrt::{DynasmApi, dynasm};

use super::Emitter;
use super::encode::{Opcode, Place, extension};
use super::inst::Condition;
use crate::exec::codegen::assembler::{Label, Mark};
use crate::exec::codegen::inst::{Area, Size};
use crate::exec::codegen::target::*;
use crate::exec::codegen::{Convention, Reference, room};

/// It takes no argument, and no caller expects it to be kept.
const R10: u8 = 10;

impl EmitExit for Emitter<'_> {
    fn ret(&mut self) {
        dynasm!(self.asm.bytes ; .arch x64 ; ret);
    }

    fn jump_through_slot(&mut self, slot: Reference) {
        dynasm!(self.asm.bytes ; .arch x64 ; jmp QWORD [rip]);
        self.asm.mark(Mark::Outside(4, slot, -4));
    }

    fn jump_to_register(&mut self, callee: u8) {
        self.simple(Opcode::INDIRECT, extension::JMP, Place::Register(callee));
    }

    fn branch_unless_room(&mut self, bytes: u32, target: Label) {
        let [tag, least] = room::marker(Convention::SystemV, room::for_arguments(bytes));
        self.transfer_word(Opcode::MOV, Area::Record, 8);
        dynasm!(self.asm.bytes ; .arch x64 ; cmp DWORD [r10], tag as i32);
        self.asm.reach(Condition::NOT_EQUAL, target);
        dynasm!(self.asm.bytes ; .arch x64 ; cmp DWORD [r10 + 4], least as i32);
        self.asm.reach(Condition::BELOW, target);
    }

    fn offer_room(&mut self, bytes: u32) {
        for word in room::marker(Convention::SystemV, bytes) {
            self.asm.bytes.push_u32(word);
        }
    }

    fn move_argument_up(&mut self, offset: i32) {
        self.transfer_word(Opcode::MOV, Area::Outgoing, offset);
        self.transfer_word(Opcode::MOV_TO, Area::Incoming, offset);
    }
}

impl Emitter<'_> {
    fn transfer_word(&mut self, opcode: Opcode, area: Area, offset: i32) {
        let (base, start) = self.frame.start(area);
        self.simple(opcode.sized(Size::Qword), R10, Place::at(base, start + offset));
    }
}
