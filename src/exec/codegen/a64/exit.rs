//! The code for returns and tail calls.

use dynasmrt::DynasmApi;

use super::Emitter;
use super::emit::arithmetic;
use super::inst::{Arithmetic, Inst};
use super::operand::{Addend, Condition, Flags, Transfer, Width};
use super::registers::{SCRATCH, SECOND_SCRATCH, ZR};
use crate::exec::codegen::assembler::Label;
use crate::exec::codegen::inst::{Area, Size};
use crate::exec::codegen::target::*;
use crate::exec::codegen::{Convention, Reference, room};

/// These take no argument, and no caller expects them to be kept.
const WORD: u8 = 10;
const FOUND: u8 = 11;
const WANTED: u8 = 12;

impl EmitExit for Emitter<'_> {
    fn ret(&mut self) {
        self.put(Inst::Return);
    }

    fn jump_through_slot(&mut self, slot: Reference) {
        if self.standalone {
            return self.linked(Inst::Jump { distance: 0 }, slot, 0);
        }
        self.load_slot(slot);
        self.put(Inst::JumpRegister { rn: SCRATCH });
    }

    /// A function that guards its branch targets accepts a jump only by `x16` or `x17`.
    fn jump_to_register(&mut self, callee: u8) {
        self.add(SECOND_SCRATCH, callee, 0);
        self.put(Inst::JumpRegister { rn: SECOND_SCRATCH });
    }

    fn branch_unless_room(&mut self, bytes: u32, target: Label) {
        let [tag, least] = room::marker(Convention::Aapcs64, room::for_arguments(bytes));
        self.transfer_word(Transfer::Load, Area::Record, 8);
        for (offset, wanted, fails) in [(0, tag, Flags::Ne), (4, least, Flags::Lo)] {
            self.transfer(Transfer::Load(Width::Int(Size::Dword)), FOUND, (WORD, offset));
            self.constant(WANTED, wanted.into());
            self.put(arithmetic(Arithmetic::Subs, ZR, FOUND, Addend::register(WANTED)));
            self.asm.reach(Condition::Flags(fails), target);
        }
    }

    fn offer_room(&mut self, bytes: u32) {
        for word in room::marker(Convention::Aapcs64, bytes) {
            self.asm.bytes.push_u32(word);
        }
    }

    fn move_argument_up(&mut self, offset: i32) {
        self.transfer_word(Transfer::Load, Area::Outgoing, offset);
        self.transfer_word(Transfer::Store, Area::Incoming, offset);
    }
}

impl Emitter<'_> {
    fn transfer_word(&mut self, direction: fn(Width) -> Transfer, area: Area, offset: i32) {
        let (base, start) = self.frame.start(area);
        self.transfer(direction(Width::Int(Size::Qword)), WORD, (base, start + offset));
    }
}
