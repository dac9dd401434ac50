//! The stack frame, and the code that makes and leaves it.
//!
//! ```text
//! | incoming arguments | return address | saved registers | slots | spills | outgoing arguments |
//!                                                                              stack pointer ↑
//! ```
//!
//! A function that moves the stack pointer keeps this first one in `rbp`.

use dynasmrt::{DynasmApi, dynasm};
use regalloc2::{Allocation, Edit, Output, PReg, PRegSet};

use super::abi::SAVED_FLOATS;
use super::assembler::Assembler;
use super::encode::{Alu, Immediate, Opcode, Place, alu_immediate, encode};
use super::inst::Size;
use super::registers::{CALLEE_SAVED, INT_ARGS, RBP, RSP};
use crate::exec::native::prepare::STACK_ALIGN;
use crate::exec::native::vcode::SPILL_SLOT;

/// What the selected instructions need of the frame.
#[derive(Default)]
pub(super) struct Needs {
    pub slots: u32,
    pub outgoing: u32,
    /// The greatest alignment of an outgoing argument.
    pub align: u32,
    pub calls: bool,
    pub moves_stack: bool,
    /// The slot in which a variadic function keeps its argument registers.
    pub save_area: Option<u32>,
}

pub(super) struct Frame {
    saved: Vec<PReg>,
    /// The register from which all but the outgoing arguments are addressed.
    base: PReg,
    outgoing: u32,
    /// The alignment of the stack pointer at a call.
    align: u32,
    slots_start: u32,
    /// Without the saved registers.
    pub size: u32,
    save_area: Option<u32>,
}

impl Frame {
    pub fn new(needs: &Needs, allocation: &Output) -> Self {
        let moved_to = allocation.edits.iter().map(|&(_, Edit::Move { to, .. })| to);
        let allocations = allocation.allocs.iter().copied().chain(moved_to);
        let base = if needs.moves_stack { RBP } else { RSP };
        let used: PRegSet = allocations.filter_map(Allocation::as_reg).chain([base]).collect();
        let saved: Vec<_> =
            CALLEE_SAVED.into_iter().filter(|&register| used.contains(register)).collect();

        let spills = allocation.num_spillslots as u32 * SPILL_SLOT;
        let slots_start = (needs.outgoing + spills).next_multiple_of(STACK_ALIGN);
        let pushed = 8 * (saved.len() as u32 + 1);
        let size = match slots_start + needs.slots {
            0 if !needs.calls && !needs.moves_stack => 0,
            size => (size + pushed).next_multiple_of(STACK_ALIGN) - pushed,
        };
        Self {
            saved,
            base,
            outgoing: needs.outgoing,
            align: needs.align.max(STACK_ALIGN),
            slots_start,
            size,
            save_area: needs.save_area,
        }
    }

    /// The base register and offset of the fixed stack slots.
    pub fn slots(&self) -> (u8, i32) {
        (number(self.base), self.slots_start as i32)
    }

    /// The same for the arguments on the stack.
    pub fn incoming(&self) -> (u8, i32) {
        (number(self.base), self.size as i32 + 8 * (self.saved.len() as i32 + 1))
    }

    /// Where memory from a dynamic `alloca` starts: above the outgoing arguments.
    pub fn above_outgoing(&self) -> Place {
        Place::at(number(RSP), self.outgoing as i32)
    }

    /// Where the allocator put an operand.
    pub fn place(&self, allocation: Allocation) -> Place {
        match allocation.as_reg() {
            Some(register) => Place::Register(number(register)),
            None => {
                let offset = self.outgoing + allocation.index() as u32 * SPILL_SLOT;
                Place::at(number(self.base), offset as i32)
            }
        }
    }

    pub fn enter(&self, asm: &mut Assembler) {
        const PUSH: u8 = 0x50;
        self.saved.iter().for_each(|&register| push_or_pop(asm, PUSH, register));
        self.adjust(asm, Alu::Sub);
        if self.base == RBP {
            dynasm!(asm.bytes ; .arch x64 ; mov rbp, rsp);
            self.align_stack(asm);
        }
        if let Some(area) = self.save_area {
            let (base, start) = self.slots();
            let mut save = |opcode, register, offset: u32| {
                let place = Place::at(base, start + (area + offset) as i32);
                encode(&mut asm.bytes, opcode, register, 0, place, Immediate::NONE);
            };
            for (index, register) in (0..).zip(INT_ARGS) {
                save(Opcode::MOV_TO.sized(Size::Qword), number(register), 8 * index);
            }
            (0..8).for_each(|index| {
                save(Opcode::MOVUPS_TO, index, SAVED_FLOATS + 16 * u32::from(index))
            });
        }
    }

    pub fn align_stack(&self, asm: &mut Assembler) {
        let (opcode, mask) = alu_immediate(-(self.align as i32), Size::Qword);
        encode(&mut asm.bytes, opcode, Alu::And as u8, 0, Place::Register(number(RSP)), mask);
    }

    pub fn leave(&self, asm: &mut Assembler) {
        const POP: u8 = 0x58;
        if self.base == RBP {
            dynasm!(asm.bytes ; .arch x64 ; mov rsp, rbp);
        }
        self.adjust(asm, Alu::Add);
        self.saved.iter().rev().for_each(|&register| push_or_pop(asm, POP, register));
        dynasm!(asm.bytes ; .arch x64 ; ret);
    }

    fn adjust(&self, asm: &mut Assembler, op: Alu) {
        if self.size > 0 {
            let (opcode, size) = alu_immediate(self.size as i32, Size::Qword);
            encode(&mut asm.bytes, opcode, op as u8, 0, Place::Register(number(RSP)), size);
        }
    }
}

fn push_or_pop(asm: &mut Assembler, opcode: u8, register: PReg) {
    if number(register) >= 8 {
        asm.bytes.push(0x41);
    }
    asm.bytes.push(opcode + (number(register) & 7));
}

pub(super) fn number(register: PReg) -> u8 {
    register.hw_enc() as u8
}
