//! The words of each instruction, and of the moves between them.

use dynasmrt::DynasmApi;
use regalloc2::{Allocation, RegClass};

use super::encode::{
    Extension, FIELDS, Flags, R31, SCRATCH, Transfer, constant, moving, pair, with_immediate,
    with_registers, word,
};
use super::inst::{Condition, Inst, Memory};
use super::jump::{ADRP, BL, Reach};
use crate::exec::codegen::Reference;
use crate::exec::codegen::assembler::{Label, Mark};
use crate::exec::codegen::emit::Emitter;
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::vcode::{number, register};

impl Emitter<'_> {
    /// A move between registers and spill slots. It keeps the flags.
    pub fn copy(&mut self, from: Allocation, to: Allocation) {
        let held = to.as_reg().or(from.as_reg()).expect("no move is from memory to memory");
        let (is_float, held) = (held.class() != RegClass::Int, number(held));
        let store =
            if is_float { Transfer::store_16_bytes() } else { Transfer::store(Size::Qword, false) };
        match (from.as_reg().map(number), to.is_reg()) {
            (Some(from), true) if is_float => {
                self.put(word!(orr v0.b16, v0.b16, v0.b16), &[held, from, from])
            }
            (Some(from), true) => self.put(word!(orr x0, x0, x0), &[held, R31, from]),
            (Some(_), false) => self.transfer(store, held, self.frame.spill_slot(to)),
            (None, _) => self.transfer(store.reversed(), held, self.frame.spill_slot(from)),
        }
    }

    pub fn machine_inst(&mut self, inst: &Inst, operands: &[Allocation]) {
        let reg = |index: usize| register(operands[index]);
        match *inst {
            Inst::Plain(word, fields) => self.put(filled(word, fields, operands), &[]),
            Inst::Linked(word, fields, reference, addend) => {
                self.linked(filled(word, fields, operands), reference, addend)
            }
            Inst::Transfer { transfer, memory, is_zero: true } => {
                self.access(transfer, R31, memory, operands)
            }
            Inst::Transfer { transfer, memory, .. } => {
                self.access(transfer, reg(0), memory, &operands[1..])
            }
            Inst::Divider => _ = self.here(),
            Inst::FrameAddress(area, offset) => {
                let (base, start) = self.frame.start(area);
                self.add(reg(0), base, start + offset);
            }
            Inst::Constant(bits) => self.constant(reg(0), bits),
            Inst::Pooled(bits, size) => {
                let label = self.pooled(bits);
                self.asm.reach(Reach::Literal(reg(0), size), label);
            }
            Inst::AtomicLoop(operation, size) => {
                let again = self.load_exclusive(size, reg(0), reg(1));
                self.put(operation, &[SCRATCH, reg(0), reg(2)]);
                self.store_exclusive(size, SCRATCH, reg(1), again);
            }
            Inst::CompareExchange(size) => {
                let (again, done) =
                    (self.load_exclusive(size, reg(0), reg(1)), self.asm.new_label());
                self.put(word!(subs x0, x0, x0), &[R31, reg(0), reg(2)]);
                self.asm.reach(Condition::from(Flags::NE), done);
                self.store_exclusive(size, reg(3), reg(1), again);
                self.asm.mark(Mark::Label(done));
            }
            Inst::StackSave => self.add(reg(0), R31, 0),
            Inst::StackRestore => self.add(R31, reg(0), 0),
            Inst::Fence => self.put(word!(dmb ish), &[]),
        }
    }

    /// A linker makes every `bl` reach. An engine's code may be further than that from a stub.
    pub fn call_through(&mut self, slot: Reference) {
        if self.standalone {
            return self.linked(BL, slot, 0);
        }
        self.linked(ADRP | u32::from(SCRATCH), slot, 0);
        self.linked(word!(ldr x16, [x16]), slot, 0);
        self.call_register(SCRATCH);
    }

    pub fn call_register(&mut self, callee: u8) {
        self.put(word!(blr x0), &[0, callee]);
    }

    pub fn jump_through(&mut self, table: Label, [index, base, entry]: [u8; 3]) {
        self.asm.reach(Reach::Address(base), table);
        self.put(word!(ldrsw x0, [x0, x0, lsl 2]), &[entry, base, index]);
        self.put(word!(add x0, x0, x0), &[entry, entry, base]);
        self.put(word!(br x0), &[0, entry]);
    }

    pub fn illegal_instruction(&mut self) {
        self.put(word!(udf 0), &[]);
    }

    pub(super) fn put(&mut self, word: u32, registers: &[u8]) {
        self.asm.bytes.push_u32(with_registers(word, registers));
    }

    fn linked(&mut self, word: u32, reference: Reference, addend: i32) {
        self.put(word, &[]);
        self.asm.mark(Mark::Outside(4, reference, addend));
    }

    fn here(&mut self) -> Label {
        let label = self.asm.new_label();
        self.asm.mark(Mark::Label(label));
        label
    }

    pub(super) fn constant(&mut self, to: u8, bits: u64) {
        constant(bits).for_each(|word| self.put(word, &[to]));
    }

    /// `to = from + offset`. Either may be the stack pointer.
    pub(super) fn add(&mut self, to: u8, from: u8, offset: i32) {
        let add = word!(add x0, x0, x0);
        let immediate = with_immediate(add, offset.into());
        if immediate.is_none() {
            self.constant(SCRATCH, i64::from(offset) as u64);
        }
        let by_register = Extension::NONE.on(add, 0) | u32::from(SCRATCH) << 16;
        self.put(immediate.unwrap_or(by_register), &[to, from]);
    }

    fn access(&mut self, transfer: Transfer, held: u8, memory: Memory, address: &[Allocation]) {
        let reg = |index: usize| register(address[index]);
        match memory {
            Memory::Offset(offset) => self.transfer(transfer, held, (reg(0), offset)),
            Memory::Frame(area, offset) => {
                let (base, start) = self.frame.start(area);
                self.transfer(transfer, held, (base, start + offset));
            }
            Memory::Indexed(extension, is_scaled) => {
                self.put(transfer.indexed(extension, is_scaled), &[held, reg(0), reg(1)])
            }
            Memory::InPage(reference, addend) => {
                self.linked(with_registers(transfer.0, &[held, reg(0)]), reference, addend);
            }
        }
    }

    /// Joins the transfer to the one before it, if they are neighbours in memory.
    pub(super) fn transfer(&mut self, transfer: Transfer, held: u8, (base, offset): (u8, i32)) {
        let Some(word) = transfer.at(offset) else {
            self.constant(SCRATCH, i64::from(offset) as u64);
            return self.put(transfer.indexed(Extension::NONE, false), &[held, base, SCRATCH]);
        };
        let word = with_registers(word, &[held, base]);
        let join = |last: &mut [u8; 4]| {
            pair(u32::from_le_bytes(*last), word).map(|both| *last = both.to_le_bytes())
        };
        if self.asm.last_word().and_then(join).is_none() {
            self.put(word, &[]);
        }
    }

    /// Gives the label from which to try again.
    fn load_exclusive(&mut self, size: Size, to: u8, address: u8) -> Label {
        let again = self.here();
        self.put(moving(word!(ldaxrb w0, [x0]), size), &[to, address]);
        again
    }

    fn store_exclusive(&mut self, size: Size, value: u8, address: u8, again: Label) {
        self.put(moving(word!(stlxrb w17, w0, [x0]), size), &[value, address]);
        let has_failed = Condition::is_zero(Size::Dword).negated().0 | u32::from(SCRATCH + 1);
        self.asm.reach(Condition(has_failed), again);
    }
}

fn filled(word: u32, fields: u8, operands: &[Allocation]) -> u32 {
    let places = (0..).zip(FIELDS).filter(|(index, _)| fields >> index & 1 == 1);
    places.zip(operands).fold(word, |word, ((_, at), &it)| word | u32::from(register(it)) << at)
}
