//! Writes the machine code for a function whose registers have been allocated.

#![expect(clippy::useless_conversion, reason = "`dynasm!` converts every register number")]

use dynasmrt::{DynasmApi, dynasm};
use regalloc2::{Allocation, Block, Function as _, Output, RegClass};
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, Destination, Label, Mark};
use super::encode::{Alu, Immediate, Opcode, Place, alu_immediate, encode, extension};
use super::frame::{Frame, Needs, number};
use super::inst::{Base, Callee, Condition, Inst, Memory, Size};
use super::registers::RSP;
use crate::exec::native::source::Source;
use crate::exec::native::steps::{Step, Steps};
use crate::exec::native::vcode::VCode;
use crate::exec::native::{Code, Helper, Note, Options, Reference};
use crate::exec::runtime::stack::MachineStack;
use crate::ir::{self, Function, Position, Symbols, Trap};

/// The most steps on the way to a jump table, and in an epilogue, that are copied to save a jump.
const MAX_DISPATCH: usize = 20;
const MAX_EPILOGUE: usize = 2;

pub(super) fn emit(
    func: &Function,
    symbols: &Symbols,
    code: &VCode<Inst>,
    allocation: &Output,
    needs: &Needs,
    options: Options,
) -> Code {
    let (mut asm, steps) = (Assembler::new(), Steps::new(code, allocation));
    let mut emitter = Emitter {
        func,
        source: options.notes.then(|| Source::new(func, symbols)),
        standalone: options.standalone,
        code,
        allocation,
        frame: Frame::new(needs, allocation),
        start: asm.new_label(),
        labels: code.blocks.iter().map(|_| asm.new_label()).collect(),
        steps: &steps,
        next: None,
        in_cold_block: false,
        has_table: code.insts.iter().any(|it| matches!(it.inst, Inst::Table(_))),
        traps: Vec::new(),
        tables: Vec::new(),
        table_labels: FxHashMap::default(),
        constants: FxHashMap::default(),
        asm,
    };
    emitter.function(needs);
    emitter.asm.finish()
}

struct Emitter<'a> {
    func: &'a Function,
    /// Only there if notes are wanted.
    source: Option<Source<'a>>,
    standalone: bool,
    code: &'a VCode<Inst>,
    allocation: &'a Output,
    asm: Assembler,
    frame: Frame,
    start: Label,
    labels: Vec<Label>,
    steps: &'a Steps,
    /// The block that will follow the one being written.
    next: Option<Block>,
    in_cold_block: bool,
    has_table: bool,
    /// What goes after the blocks.
    traps: Vec<(Label, Trap, Option<Position>)>,
    tables: Vec<(Label, &'a [Block])>,
    table_labels: FxHashMap<*const Block, Label>,
    constants: FxHashMap<u64, Label>,
}

impl<'a> Emitter<'a> {
    fn function(&mut self, needs: &Needs) {
        self.asm.mark(Mark::Label(self.start));
        let alarm = if self.standalone { None } else { self.check_stack(needs) };
        self.frame.enter(&mut self.asm);

        let mut order: Vec<_> = (0..self.code.blocks.len()).map(Block::new).collect();
        order.retain(|&block| self.steps.destination(block) == block);
        order.sort_by_key(|block| self.code.blocks[block.index()].is_cold);
        let mut aligned = vec![false; self.code.blocks.len()];
        for (number, block) in self.code.blocks.iter().enumerate() {
            let destination = self.steps.destination(Block::new(number));
            aligned[destination.index()] |= block.is_aligned;
        }
        for (at, &block) in order.iter().enumerate() {
            self.next = order.get(at + 1).copied();
            self.in_cold_block = self.code.is_block_cold(block);
            let padding = aligned[block.index()].then(|| self.asm.align_loop());
            self.asm.mark(Mark::Label(self.labels[block.index()]));
            self.block(block);
            let repeats = |&to: &Block| self.steps.destination(to) == block;
            if let Some(padding) =
                padding.filter(|_| self.code.block_succs(block).iter().any(repeats))
            {
                self.asm.keep_together(padding);
            }
        }

        if let Some((alarm, resume)) = alarm {
            self.asm.mark(Mark::Label(alarm));
            self.check_stack_exactly();
            self.asm.jump(None, resume);
        }
        for (label, trap, position) in std::mem::take(&mut self.traps) {
            self.asm.mark(Mark::Label(label));
            self.trap(trap, position);
        }
        self.data();
    }

    /// Gives the labels for a check that goes on out of line: where it does, and where it comes back.
    fn check_stack(&mut self, needs: &Needs) -> Option<(Label, Label)> {
        if self.frame.size > MachineStack::SMALL_FRAME {
            self.check_stack_exactly();
            return None;
        }
        // A small frame that calls nothing fits in what the caller's check left.
        needs.calls.then(|| {
            let (alarm, resume) = (self.asm.new_label(), self.asm.new_label());
            dynasm!(self.asm.bytes ; .arch x64 ; test esp, MachineStack::NEAR_END_MASK as i32);
            self.asm.jump(Some(Condition::EQUAL), alarm);
            self.asm.mark(Mark::Label(resume));
            (alarm, resume)
        })
    }

    fn check_stack_exactly(&mut self) {
        dynasm!(self.asm.bytes ; .arch x64 ; mov r11d, self.frame.size as i32);
        self.call_through(Reference::Helper(Helper::CheckStack));
    }

    fn data(&mut self) {
        let mut constants: Vec<_> = self.constants.drain().collect();
        constants.sort_unstable_by_key(|&(bits, _)| bits);
        if !constants.is_empty() || !self.tables.is_empty() {
            self.asm.mark(Mark::Align(8, 7));
        }
        for (bits, label) in constants {
            self.asm.mark(Mark::Label(label));
            self.note(Note::Constant);
            self.asm.bytes.push_u64(bits);
        }
        for (table, targets) in std::mem::take(&mut self.tables) {
            self.asm.mark(Mark::Label(table));
            self.note(Note::Table);
            for &target in targets {
                self.asm.bytes.push_u32(0);
                self.asm.mark(Mark::Entry { table, target: self.label(target) });
            }
        }
    }

    fn note(&mut self, note: Note) {
        if self.source.is_some() {
            self.asm.note(note);
        }
    }

    fn block(&mut self, block: Block) {
        for &step in self.steps.of(block) {
            match step {
                Step::Move { from, to } => self.copy(from, to),
                Step::Inst(id) => {
                    let inst = &self.code.insts[id.index()];
                    if let Some(text) = self.source.as_mut().and_then(|it| it.up_to(inst.origin?)) {
                        self.asm.note(Note::Source(text));
                    }
                    self.inst(&inst.inst, self.allocation.inst_allocs(id), inst.origin);
                }
            }
        }
    }

    /// A move between registers and spill slots. It keeps the flags.
    fn copy(&mut self, from: Allocation, to: Allocation) {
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

    fn inst(&mut self, inst: &'a Inst, operands: &[Allocation], origin: Option<ir::Inst>) {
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
                dynasm!(self.asm.bytes ; .arch x64 ; sub rsp, Rq(reg(0)) ; and rsp, -16);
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

    /// Copies a short way out of the function, or on to a jump table. Each case of an interpreter's
    /// loop then ends in an indirect jump of its own, which the CPU predicts far better.
    fn jump(&mut self, target: Block) {
        let target = self.steps.destination(target);
        if Some(target) == self.next {
            return;
        }
        let returns = matches!(self.terminator(target), Inst::Return)
            && self.steps.of(target).len() <= MAX_EPILOGUE;
        match self.steps_to_table(target, MAX_DISPATCH).is_some() || returns {
            true if !self.in_cold_block => self.block(target),
            _ => self.asm.jump(None, self.label(target)),
        }
    }

    /// The length of the shortest way from `block` through a jump table, unless it exceeds `limit`.
    fn steps_to_table(&self, block: Block, limit: usize) -> Option<usize> {
        /// What a branch counts as, so that the search stays shallow.
        const BRANCH: usize = 3;
        let block = self.steps.destination(block);
        let terminator = self.terminator(block);
        let own =
            self.steps.of(block).len() + if let Inst::Branch(..) = terminator { BRANCH } else { 0 };
        let left = limit.checked_sub(own).filter(|_| self.has_table)?;
        let onward = self.code.block_succs(block).iter();
        match terminator {
            Inst::Table(_) => Some(own),
            _ => Some(own + onward.filter_map(|&to| self.steps_to_table(to, left)).min()?),
        }
    }

    fn terminator(&self, block: Block) -> &'a Inst {
        &self.code.insts[self.code.block_insns(block).last().index()].inst
    }

    fn branch(&mut self, condition: Condition, if_true: Block, if_false: Block) {
        let [first, second] = [if_true, if_false].map(|block| self.steps.destination(block));
        // The way that is not branched off to: best the next block, then the nearer to a jump table.
        let rank = |block: Block| {
            let distance = || self.steps_to_table(block, MAX_DISPATCH).unwrap_or(usize::MAX);
            (Some(block) != self.next).then(|| (distance(), self.code.is_block_cold(block)))
        };
        let (condition, taken, other) = match rank(first) < rank(second) {
            true => (condition.negated(), second, first),
            false => (condition, first, second),
        };
        self.asm.jump(Some(condition), self.label(taken));
        self.jump(other);
    }

    fn table(&mut self, targets: &'a [Block], [index, base, entry]: [u8; 3]) {
        // Copies of a jump share its table.
        let table = *self.table_labels.entry(targets.as_ptr()).or_insert_with(|| {
            self.tables.push((self.asm.new_label(), targets));
            self.tables[self.tables.len() - 1].0
        });
        self.simple(Opcode::LEA.sized(Size::Qword), base, Place::Relative);
        self.asm.mark(Mark::Distance { to: Destination::Inside(table), offset: 0, back: 4 });
        let place = Place::Memory { base, index: Some((index, 4)), offset: 0 };
        self.simple(Opcode::sign_extend(Size::Dword, Size::Qword), entry, place);
        dynasm!(self.asm.bytes ; .arch x64 ; add Rq(entry), Rq(base));
        self.simple(Opcode::INDIRECT, extension::JMP, Place::Register(entry));
    }

    fn trap(&mut self, trap: Trap, position: Option<Position>) {
        if self.standalone {
            return dynasm!(self.asm.bytes ; .arch x64 ; ud2);
        }
        self.call_through(Reference::Helper(Helper::Trap));
        self.asm.mark(Mark::Trap(trap, position));
    }

    fn call_through(&mut self, slot: Reference) {
        dynasm!(self.asm.bytes ; .arch x64 ; call QWORD [rip]);
        self.asm.mark(Mark::Distance { to: Destination::Outside(slot), offset: 0, back: 4 });
    }

    fn simple(&mut self, opcode: Opcode, field: u8, place: Place) {
        encode(&mut self.asm.bytes, opcode, field, 0, place, Immediate::NONE);
    }

    fn label(&self, block: Block) -> Label {
        self.labels[self.steps.destination(block).index()]
    }
}

fn register(allocation: Allocation) -> u8 {
    number(allocation.as_reg().expect("the operand was constrained to a register"))
}
