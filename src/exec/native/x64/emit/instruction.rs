//! The bytes of each instruction, and of the moves between them.

use dynasmrt::{DynasmApi, dynasm};
use regalloc2::{Allocation, RegClass};

use super::Emitter;
use crate::exec::native::target::assembler::{Destination, Mark};
use crate::exec::native::target::encode::{
    Alu, Immediate, Opcode, Place, alu_immediate, encode, extension,
};
use crate::exec::native::target::frame::number;
use crate::exec::native::target::inst::{Base, Callee, Condition, Inst, Memory, Size};
use crate::exec::native::target::registers::RSP;
use crate::exec::native::{Helper, Reference};
use crate::ir::{self, Trap};

impl<'a> Emitter<'a> {
    /// A move between registers and spill slots. It keeps the flags.
    pub(super) fn copy(&mut self, from: Allocation, to: Allocation) {
        let (register, other, stores) = match (to.as_reg(), from.as_reg()) {
            (Some(register), _) => (register, from, false),
            (None, register) => (register.expect("no move is from memory to memory"), to, true),
        };
        let opcode = match (register.class(), stores) {
            (RegClass::Int, false) => Opcode::MOV.sized(Size::Qword),
            (RegClass::Int, true) => Opcode::MOV_TO.sized(Size::Qword),
            (_, false) if other.is_reg() => Opcode::MOVAPS,
            (_, false) => Opcode::MOVUPS,
            (_, true) => Opcode::MOVUPS_TO,
        };
        self.simple(opcode, number(register), self.frame.place(other));
    }

    pub(super) fn inst(
        &mut self,
        inst: &'a Inst,
        operands: &[Allocation],
        origin: Option<ir::Inst>,
    ) {
        let func = self.func;
        let position = || func.position(origin?);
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
                    None => encode(
                        &mut self.asm.bytes,
                        opcode,
                        field,
                        third,
                        self.frame.place(rest[0]),
                        immediate,
                    ),
                }
            }
            Inst::Constant(bits) => self.constant(operands[0], bits),
            Inst::SpreadSign(Size::Qword) => dynasm!(self.asm.bytes ; .arch x64 ; cqo),
            Inst::SpreadSign(_) => dynasm!(self.asm.bytes ; .arch x64 ; cdq),
            Inst::Bswap(Size::Qword) => dynasm!(self.asm.bytes ; .arch x64 ; bswap Rq(reg(1))),
            Inst::Bswap(_) => dynasm!(self.asm.bytes ; .arch x64 ; bswap Rd(reg(1))),
            Inst::AtomicLoop(opcode, size) => self.atomic_loop(opcode, size, [0, 1, 2, 3].map(reg)),
            Inst::Alloca => {
                dynasm!(self.asm.bytes ; .arch x64 ; sub rsp, Rq(reg(0)));
                self.frame.align_stack(&mut self.asm);
                self.simple(Opcode::LEA.sized(Size::Qword), reg(1), self.frame.above_outgoing());
            }
            Inst::StackSave => dynasm!(self.asm.bytes ; .arch x64 ; mov Rq(reg(0)), rsp),
            Inst::StackRestore => dynasm!(self.asm.bytes ; .arch x64 ; mov rsp, Rq(reg(0))),
            Inst::CheckStack => {
                self.call_through(Reference::Helper(Helper::CheckStack));
                self.asm.mark(Mark::Trap(Trap::StackOverflow, position()));
            }
            Inst::Fence => dynasm!(self.asm.bytes ; .arch x64 ; mfence),
            Inst::Arguments => {}
            Inst::Call(Callee::Through(slot), _) => self.call_through(slot),
            Inst::Call(Callee::Register, _) => {
                self.simple(Opcode::INDIRECT, extension::CALL, Place::Register(reg(0)))
            }
            Inst::Call(Callee::Itself, _) => {
                dynasm!(self.asm.bytes ; .arch x64 ; call DWORD 0);
                self.asm.mark(Mark::Distance {
                    to: Destination::Inside(self.start),
                    offset: 0,
                    back: 4,
                });
            }
            Inst::TrapIf(condition, trap) => {
                let label = self.asm.new_label();
                self.asm.jump(Some(condition), label);
                self.traps.push((label, trap, position()));
            }
            Inst::Jump(target) => self.jump(target),
            Inst::Branch(condition, if_true, if_false) => self.branch(condition, if_true, if_false),
            Inst::Table(ref targets) => self.table(targets, [0, 1, 2].map(reg)),
            Inst::Return => self.frame.leave(&mut self.asm),
            Inst::Trap(trap) => self.trap(trap, position()),
        }
    }

    fn with_memory(
        &mut self,
        opcode: Opcode,
        (field, third): (u8, u8),
        Memory { base, scale, offset }: Memory,
        registers: &[Allocation],
        immediate: Immediate,
    ) {
        let (base, start) = match base {
            Base::Register => (register(registers[0]), 0),
            Base::Slots => self.frame.slots(),
            Base::Incoming => self.frame.incoming(),
            Base::Outgoing => (number(RSP), 0),
            Base::Outside(_) | Base::Constant(_) => {
                let to = self.destination(base);
                encode(&mut self.asm.bytes, opcode, field, third, Place::Relative, immediate);
                return self.asm.mark(Mark::Distance { to, offset, back: 4 + immediate.len });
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

    fn destination(&mut self, base: Base) -> Destination {
        match base {
            Base::Outside(reference) => Destination::Outside(reference),
            Base::Constant(bits) => Destination::Inside(
                *self.constants.entry(bits).or_insert_with(|| self.asm.new_label()),
            ),
            _ => unreachable!("the other bases are registers"),
        }
    }

    fn constant(&mut self, result: Allocation, bits: u64) {
        let (to, is_float) =
            (register(result), result.as_reg().is_some_and(|it| it.class() != RegClass::Int));
        if bits == 0 {
            let xor = if is_float { Opcode::XORPS } else { Opcode::alu(Alu::Xor) };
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
        let (again, memory) = (self.asm.new_label(), Place::at(address, 0));
        self.simple(Opcode::zero_extend(size), old, memory);
        self.asm.mark(Mark::Label(again));
        dynasm!(self.asm.bytes ; .arch x64 ; mov Rq(scratch), Rq(old));
        self.simple(opcode, scratch, Place::Register(value));
        self.simple(Opcode::CMPXCHG_TO.sized(size), scratch, memory);
        self.asm.jump(Some(Condition::NOT_EQUAL), again);
    }
}

fn register(allocation: Allocation) -> u8 {
    number(allocation.as_reg().expect("the operand was constrained to a register"))
}
