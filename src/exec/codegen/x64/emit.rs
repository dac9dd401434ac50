//! The bytes of each instruction, and of the moves between them.

#![expect(clippy::useless_conversion, reason = "`dynasm!` converts every register number")]

use dynasmrt::{DynasmApi, dynasm};
use regalloc2::Allocation;

use super::encode::{Alu, Immediate, Opcode, Place, alu_immediate, encode, extension};
use super::inst::{Base, Condition, Inst, Memory};
use super::jump::Reach;
use super::{Emitter, X64};
use crate::exec::codegen::assembler::{Label, Mark};
use crate::exec::codegen::inst::{Bank, Size};
use crate::exec::codegen::operation::X87Operation;
use crate::exec::codegen::target::*;
use crate::exec::codegen::vcode::{number, register};
use crate::exec::codegen::{Helper, Reference};
use crate::ir::Symbol;

impl EmitInst<X64> for Emitter<'_> {
    fn machine_inst(&mut self, inst: &Inst, operands: &[Allocation]) {
        let reg = |index: usize| register(operands[index]);
        match *inst {
            Inst::Plain { opcode, implicit, extension, memory, immediate } => {
                let third = if opcode.is_vex() && implicit > 0 { reg(0) } else { 0 };
                let (field, rest) = match extension {
                    Some(extension) => (extension, &operands[implicit.into()..]),
                    None => (reg(implicit.into()), &operands[usize::from(implicit) + 1..]),
                };
                match memory {
                    Some(memory) => {
                        self.with_memory(opcode, (field, third), memory, rest, immediate)
                    }
                    None => {
                        let place = self.place(rest[0]);
                        encode(&mut self.asm.bytes, opcode, field, third, place, immediate);
                    }
                }
            }
            Inst::Constant(bits) => self.constant(operands[0], bits),
            Inst::SpreadSign(size) if size.is_wide() => dynasm!(self.asm.bytes ; .arch x64 ; cqo),
            Inst::SpreadSign(_) => dynasm!(self.asm.bytes ; .arch x64 ; cdq),
            Inst::Bswap(size) if size.is_wide() => {
                dynasm!(self.asm.bytes ; .arch x64 ; bswap Rq(reg(1)))
            }
            Inst::Bswap(_) => dynasm!(self.asm.bytes ; .arch x64 ; bswap Rd(reg(1))),
            Inst::AtomicLoop(opcode, size) => self.atomic_loop(opcode, size, [0, 1, 2, 3].map(reg)),
            Inst::Saturate(size, range) => self.saturate(size, range, [0, 1].map(reg)),
            Inst::X87(operation) => match operation {
                X87Operation::Add => dynasm!(self.asm.bytes ; .arch x64 ; faddp st1, st0),
                X87Operation::Sub => dynasm!(self.asm.bytes ; .arch x64 ; fsubp st1, st0),
                X87Operation::Mul => dynasm!(self.asm.bytes ; .arch x64 ; fmulp st1, st0),
                X87Operation::Div => dynasm!(self.asm.bytes ; .arch x64 ; fdivp st1, st0),
                X87Operation::Sqrt => dynasm!(self.asm.bytes ; .arch x64 ; fsqrt),
            },
        }
    }

    fn copy(&mut self, from: Allocation, to: Allocation) {
        let (register, other, stores) = match (to.as_reg(), from.as_reg()) {
            (Some(register), _) => (register, from, false),
            (None, register) => (register.expect("no move is from memory to memory"), to, true),
        };
        let opcode = match (Bank::of_class(register.class()), stores) {
            (Bank::Int, false) => Opcode::MOV.sized(Size::Qword),
            (Bank::Int, true) => Opcode::MOV_TO.sized(Size::Qword),
            (Bank::Float, false) if other.is_reg() => Opcode::MOVAPS,
            (Bank::Float, false) => Opcode::MOVUPS,
            (Bank::Float, true) => Opcode::MOVUPS_TO,
        };
        self.simple(opcode, number(register), self.place(other));
    }

    fn call_through(&mut self, slot: Reference) {
        dynasm!(self.asm.bytes ; .arch x64 ; call QWORD [rip]);
        self.asm.mark(Mark::Outside(4, slot, -4));
    }

    fn call_register(&mut self, callee: u8) {
        self.simple(Opcode::INDIRECT, extension::CALL, Place::Register(callee))
    }

    /// The general dynamic model. The prefixes make room for what the linker puts in its place.
    fn find_thread_local(&mut self, symbol: Symbol) {
        const DATA16: u8 = 0x66;
        const REX_W: u8 = 0x48;
        self.asm.bytes.push(DATA16);
        dynasm!(self.asm.bytes ; .arch x64 ; lea rdi, [rip]);
        self.asm.mark(Mark::Outside(4, Reference::ThreadLocal(symbol), -4));
        self.asm.bytes.extend([DATA16, REX_W]);
        self.call_through(Reference::Helper(Helper::ThreadAddress));
    }

    fn jump_through(&mut self, table: Label, [index, base, entry]: [u8; 3]) {
        self.simple(Opcode::LEA.sized(Size::Qword), base, Place::Relative);
        self.asm.reach(Reach::Operand { offset: 0, back: 4 }, table);
        let place = Place::Memory { base, index: Some((index, 4)), offset: 0 };
        self.simple(Opcode::sign_extend(Size::Dword, Size::Qword), entry, place);
        dynasm!(self.asm.bytes ; .arch x64 ; add Rq(entry), Rq(base));
        self.simple(Opcode::INDIRECT, extension::JMP, Place::Register(entry));
    }

    fn fence(&mut self) {
        dynasm!(self.asm.bytes ; .arch x64 ; mfence);
    }

    fn illegal_instruction(&mut self) {
        dynasm!(self.asm.bytes ; .arch x64 ; ud2);
    }
}

impl Emitter<'_> {
    pub(super) fn simple(&mut self, opcode: Opcode, field: u8, place: Place) {
        encode(&mut self.asm.bytes, opcode, field, 0, place, Immediate::NONE);
    }

    /// Where the allocator put an operand.
    fn place(&self, allocation: Allocation) -> Place {
        if let Some(register) = allocation.as_reg() {
            return Place::Register(number(register));
        }
        let (base, offset) = self.frame.spill_slot(allocation);
        Place::at(base, offset)
    }

    pub(super) fn with_memory(
        &mut self,
        opcode: Opcode,
        (field, third): (u8, u8),
        Memory { base, scale, offset }: Memory,
        registers: &[Allocation],
        immediate: Immediate,
    ) {
        let back = 4 + immediate.len;
        let (base, start) = match base {
            Base::Register => (register(registers[0]), 0),
            Base::Frame(area) => self.frame.start(area),
            Base::Outside(reference) => {
                encode(&mut self.asm.bytes, opcode, field, third, Place::Relative, immediate);
                return self.asm.mark(Mark::Outside(back, reference, offset - i32::from(back)));
            }
            Base::Constant(bits) => {
                encode(&mut self.asm.bytes, opcode, field, third, Place::Relative, immediate);
                let label = self.pooled(bits);
                return self.asm.reach(Reach::Operand { offset, back }, label);
            }
            Base::Vector(number) => {
                encode(&mut self.asm.bytes, opcode, field, third, Place::Relative, immediate);
                return self
                    .asm
                    .reach(Reach::Operand { offset, back }, self.vectors[number as usize]);
            }
        };
        let index = registers.last().filter(|_| scale != 0).map(|&index| (register(index), scale));
        let offset = start + offset;
        // Where `lea` adds to its own result, `add` is shorter, and runs on more units.
        let size =
            [Size::Dword, Size::Qword].into_iter().find(|&size| opcode == Opcode::LEA.sized(size));
        match (size, index) {
            (Some(size), None) if base == field => {
                let (opcode, offset) = alu_immediate(offset, size);
                encode(
                    &mut self.asm.bytes,
                    opcode,
                    Alu::Add as u8,
                    0,
                    Place::Register(field),
                    offset,
                );
            }
            (Some(size), Some((index, 1))) if offset == 0 && (base == field || index == field) => {
                self.simple(
                    Opcode::alu(Alu::Add).sized(size),
                    field,
                    Place::Register(base ^ index ^ field),
                );
            }
            _ => encode(
                &mut self.asm.bytes,
                opcode,
                field,
                third,
                Place::Memory { base, index, offset },
                immediate,
            ),
        }
    }

    fn constant(&mut self, result: Allocation, bits: u64) {
        let result = result.as_reg().expect("the operand was constrained to a register");
        let to = number(result);
        if bits == 0 {
            let xor = match Bank::of_class(result.class()) {
                Bank::Int => Opcode::alu(Alu::Xor),
                Bank::Float => Opcode::XORPS,
            };
            self.simple(xor, to, Place::Register(to));
        } else if let Ok(short) = u32::try_from(bits) {
            self.asm.bytes.extend((to >= 8).then_some(0x41).into_iter().chain([0xb8 + (to & 7)]));
            self.asm.bytes.push_u32(short);
        } else if let Ok(negative) = i32::try_from(bits as i64) {
            dynasm!(self.asm.bytes ; .arch x64 ; mov Rq(to), negative);
        } else {
            dynasm!(self.asm.bytes ; .arch x64 ; mov Rq(to), QWORD bits as i64);
        }
    }

    fn atomic_loop(&mut self, opcode: Opcode, size: Size, [address, value, old, scratch]: [u8; 4]) {
        let again = self.asm.new_label();
        let memory = Place::at(address, 0);
        self.simple(Opcode::zero_extend(size), old, memory);
        self.asm.mark(Mark::Label(again));
        dynasm!(self.asm.bytes ; .arch x64 ; mov Rq(scratch), Rq(old));
        self.simple(opcode, scratch, Place::Register(value));
        self.simple(Opcode::CMPXCHG_TO.sized(size), scratch, memory);
        self.asm.reach(Condition::NOT_EQUAL, again);
    }
}
