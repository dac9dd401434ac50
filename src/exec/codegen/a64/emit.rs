//! The instructions for what was selected, and for the moves in between.

use dynasmrt::DynasmApi;
use regalloc2::{Allocation, VReg};

use super::inst::{Arithmetic, Inst, Logical, MoveWide, Vector};
use super::jump::Reach;
use super::operand::{
    Addend, Bits, Condition, Extension, Flags, Indexing, Offset, Transfer, Width,
};
use super::registers::{LINK, SCRATCH, SECOND_SCRATCH, ZERO, ZR};
use super::selected::{Address, Selected};
use super::{A64, Emitter};
use crate::exec::codegen::assembler::{Label, Mark};
use crate::exec::codegen::inst::{Bank, Size};
use crate::exec::codegen::target::*;
use crate::exec::codegen::vcode::{number, register};
use crate::exec::codegen::{Helper, Reference};
use crate::ir::{Rmw, Symbol};

impl EmitInst<A64> for Emitter<'_> {
    fn machine_inst(&mut self, inst: &Selected<VReg>, operands: &[Allocation]) {
        let mut operands = operands.iter();
        let mut next = || register(*operands.next().expect("each register was allocated"));
        match inst.map(|virtual_register, _| if virtual_register == ZERO { ZR } else { next() }) {
            Selected::Single(inst) => self.put(inst),
            Selected::Linked { inst, reference, addend } => self.linked(inst, reference, addend),
            Selected::Access { transfer, rt, address } => self.access(transfer, rt, address),
            Selected::Divider => _ = self.here(),
            Selected::FrameAddress { rd, area, offset } => {
                let (base, start) = self.frame.start(area);
                self.add(rd, base, start + offset);
            }
            Selected::Constant { rd, bits } => self.constant(rd, bits),
            Selected::Pooled { size, rd, bits } => {
                let label = self.pooled(bits);
                self.asm.reach(Reach::Literal { width: Width::Float(size), rt: rd }, label);
            }
            Selected::PooledVector { rd, number } => {
                let label = self.vectors[number as usize];
                self.asm.reach(Reach::Literal { width: Width::Vector, rt: rd }, label);
            }
            Selected::AtomicLoop { rmw, size, old, address, value } => {
                let again = self.load_exclusive(size, old, address);
                self.put(combination(rmw, SCRATCH, old, value));
                self.store_exclusive(size, SCRATCH, address, again);
            }
            Selected::CompareExchange { size, old, address, expected, new } => {
                let again = self.load_exclusive(size, old, address);
                let done = self.asm.new_label();
                self.put(arithmetic(Arithmetic::Subs, ZR, old, Addend::register(expected)));
                self.asm.reach(Condition::Flags(Flags::Ne), done);
                self.store_exclusive(size, new, address, again);
                self.asm.mark(Mark::Label(done));
            }
        }
    }

    fn copy(&mut self, from: Allocation, to: Allocation) {
        let held = to.as_reg().or(from.as_reg()).expect("no move is from memory to memory");
        let bank = Bank::of_class(held.class());
        let width = match bank {
            Bank::Int => Width::Int(Size::Qword),
            Bank::Float => Width::Vector,
        };
        let held = number(held);
        match (from.as_reg().map(number), to.is_reg()) {
            (Some(from), true) => self.put(match bank {
                Bank::Int => logical(Logical::Orr, held, ZR, Bits::register(from)),
                Bank::Float => Inst::Vector { op: Vector::Move, rd: held, rn: from },
            }),
            (Some(_), false) => {
                self.transfer(Transfer::Store(width), held, self.frame.spill_slot(to))
            }
            (None, _) => self.transfer(Transfer::Load(width), held, self.frame.spill_slot(from)),
        }
    }

    /// A linker makes every `bl` reach. An engine's code may be further than that from a stub.
    fn call_through(&mut self, slot: Reference) {
        if self.standalone {
            return self.linked(Inst::Call { distance: 0 }, slot, 0);
        }
        // A function that calls nothing has not saved its return address, which a trap's stack needs.
        if slot == Reference::Helper(Helper::Trap) && !self.frame.needs.calls {
            self.add(SECOND_SCRATCH, LINK, 0);
        }
        self.load_slot(slot);
        self.call_register(SCRATCH);
    }

    fn call_register(&mut self, callee: u8) {
        self.put(Inst::CallRegister { rn: callee });
    }

    /// Calls the symbol's descriptor, which gives its distance from the thread pointer.
    fn find_thread_local(&mut self, symbol: Symbol) {
        let reference = Reference::ThreadLocal(symbol);
        self.linked(Inst::Page { rd: 0 }, reference, 0);
        let function = Address::InPage { page: 0, reference, addend: 0 };
        self.access(Transfer::Load(Width::Int(Size::Qword)), 1, function);
        self.linked(arithmetic(Arithmetic::Add, 0, 0, Addend::Immediate(0)), reference, 0);
        self.linked(Inst::CallRegister { rn: 1 }, reference, 0);
        self.put(Inst::ThreadPointer { rd: 1 });
        self.put(arithmetic(Arithmetic::Add, 0, 0, Addend::register(1)));
    }

    fn jump_through(&mut self, table: Label, [index, base, entry]: [u8; 3]) {
        self.asm.reach(Reach::Address { rd: base }, table);
        let address = Address::Indexed { base, index, extension: Extension::NONE, is_scaled: true };
        self.access(Transfer::LoadSigned { from: Size::Dword, to: Size::Qword }, entry, address);
        self.put(arithmetic(Arithmetic::Add, entry, entry, Addend::register(base)));
        self.put(Inst::JumpRegister { rn: entry });
    }

    fn fence(&mut self) {
        self.put(Inst::Fence);
    }

    fn illegal_instruction(&mut self) {
        self.put(Inst::Undefined);
    }
}

impl Emitter<'_> {
    pub(super) fn put(&mut self, inst: Inst<u8>) {
        self.state = None;
        self.asm.bytes.push_u32(inst.encode());
    }

    /// Into the scratch register.
    pub(super) fn load_slot(&mut self, slot: Reference) {
        self.linked(Inst::Page { rd: SCRATCH }, slot, 0);
        let address = Address::InPage { page: SCRATCH, reference: slot, addend: 0 };
        self.access(Transfer::Load(Width::Int(Size::Qword)), SCRATCH, address);
    }

    pub(super) fn linked(&mut self, inst: Inst<u8>, reference: Reference, addend: i32) {
        self.put(inst);
        self.asm.mark(Mark::Outside(4, reference, addend));
    }

    fn here(&mut self) -> Label {
        let label = self.asm.new_label();
        self.asm.mark(Mark::Label(label));
        label
    }

    /// Puts `bits` in a register with the fewest instructions.
    pub(super) fn constant(&mut self, rd: u8, bits: u64) {
        let size = if bits >> 32 == 0 { Size::Dword } else { Size::Qword };
        let half = |index: u8| (bits >> (16 * index)) as u16;
        let halves = 0..size.bits() as u8 / 16;
        let other_than = |filler: u16| halves.clone().filter(move |&index| half(index) != filler);
        // `movz` starts from zeros and `movn` from ones, and each other half takes a `movk`.
        let (op, filler) = match other_than(0).count() <= other_than(0xffff).count() {
            true => (MoveWide::Movz, 0),
            false => (MoveWide::Movn, 0xffff),
        };
        if let Some(bits) = Bits::mask(size, bits).filter(|_| other_than(filler).count() > 1) {
            return self.put(Inst::Logical { op: Logical::Orr, size, rd, rn: ZR, bits });
        }
        let mut others = other_than(filler);
        let first = others.next().unwrap_or(0);
        self.put(Inst::MoveWide { op, size, rd, bits: half(first) ^ filler, half: first });
        for index in others {
            self.put(Inst::MoveWide {
                op: MoveWide::Movk,
                size,
                rd,
                bits: half(index),
                half: index,
            });
        }
    }

    /// `rd = rn + offset`. Either may be the stack pointer.
    pub(super) fn add(&mut self, rd: u8, rn: u8, offset: i32) {
        let addend = Addend::immediate(offset.into()).unwrap_or_else(|| {
            self.constant(SCRATCH, i64::from(offset) as u64);
            Addend::beside_stack_pointer(SCRATCH)
        });
        self.put(arithmetic(Arithmetic::Add, rd, rn, addend));
    }

    fn access(&mut self, transfer: Transfer, rt: u8, address: Address<u8>) {
        match address {
            Address::Offset { base, offset } => self.transfer(transfer, rt, (base, offset)),
            Address::Frame { area, offset } => {
                let (base, start) = self.frame.start(area);
                self.transfer(transfer, rt, (base, start + offset));
            }
            Address::Indexed { base, index, extension, is_scaled } => {
                let offset = Offset::Index { rm: index, extension, is_scaled };
                self.put(Inst::Transfer { transfer, rt, base, offset });
            }
            Address::InPage { page, reference, addend } => {
                let inst = Inst::Transfer { transfer, rt, base: page, offset: Offset::Scaled(0) };
                self.linked(inst, reference, addend);
            }
        }
    }

    /// Joins the transfer to the one before it, if they are neighbours in memory.
    pub(super) fn transfer(&mut self, transfer: Transfer, rt: u8, (base, bytes): (u8, i32)) {
        let Some(offset) = Offset::immediate(transfer, bytes) else {
            self.constant(SCRATCH, i64::from(bytes) as u64);
            let extension = Extension::NONE;
            let address = Address::Indexed { base, index: SCRATCH, extension, is_scaled: false };
            return self.access(transfer, rt, address);
        };
        let is_scaled = matches!(offset, Offset::Scaled(_));
        let this = is_scaled.then_some(LastTransfer { transfer, rt, base, offset: bytes });
        let pair = self.state.take().zip(this).and_then(|(last, this)| last.paired_with(this));
        if let Some(pair) = pair
            && let Some(last) = self.asm.last_word()
        {
            *last = pair.encode().to_le_bytes();
            return;
        }
        self.put(Inst::Transfer { transfer, rt, base, offset });
        self.state = this;
    }

    /// Gives the label from which to try again.
    fn load_exclusive(&mut self, size: Size, rt: u8, base: u8) -> Label {
        let again = self.here();
        self.put(Inst::LoadExclusive { size, rt, base });
        again
    }

    fn store_exclusive(&mut self, size: Size, rt: u8, base: u8, again: Label) {
        let status = SECOND_SCRATCH;
        self.put(Inst::StoreExclusive { size, status, rt, base });
        self.asm.reach(Condition::Zero { is_zero: false, size: Size::Dword, rt: status }, again);
    }
}

/// The instruction just written, if it is a load or a store at a scaled offset.
#[derive(Clone, Copy)]
pub(crate) struct LastTransfer {
    transfer: Transfer,
    rt: u8,
    base: u8,
    offset: i32,
}

impl LastTransfer {
    /// One `ldp` or `stp` that does the work of both, if there is one.
    fn paired_with(self, next: Self) -> Option<Inst<u8>> {
        let Self { transfer, base, .. } = self;
        let is_allowed = match transfer {
            Transfer::Store(_) => true,
            Transfer::Load(Width::Int(_)) => self.rt != next.rt && self.rt != base,
            Transfer::Load(Width::Float(_) | Width::Vector) => self.rt != next.rt,
            Transfer::LoadSigned { .. } => false,
        };
        let [low, high] = if self.offset < next.offset { [self, next] } else { [next, self] };
        let bytes = transfer.bytes();
        let are_neighbours =
            transfer == next.transfer && base == next.base && low.offset + bytes == high.offset;
        let fits = bytes >= 4 && low.offset < 64 * bytes;
        (is_allowed && are_neighbours && fits).then_some(Inst::Pair {
            transfer,
            rt: low.rt,
            rt2: high.rt,
            base,
            offset: low.offset as i16,
            indexing: Indexing::None,
        })
    }
}

/// What an `atomicrmw` stores.
fn combination(rmw: Rmw, rd: u8, old: u8, value: u8) -> Inst<u8> {
    match rmw {
        Rmw::Add => arithmetic(Arithmetic::Add, rd, old, Addend::register(value)),
        Rmw::Sub => arithmetic(Arithmetic::Sub, rd, old, Addend::register(value)),
        Rmw::And => logical(Logical::And, rd, old, Bits::register(value)),
        Rmw::Or => logical(Logical::Orr, rd, old, Bits::register(value)),
        Rmw::Xor => logical(Logical::Eor, rd, old, Bits::register(value)),
        Rmw::Xchg => logical(Logical::Orr, rd, ZR, Bits::register(value)),
    }
}

/// These two work on whole registers.
pub(super) fn arithmetic(op: Arithmetic, rd: u8, rn: u8, addend: Addend<u8>) -> Inst<u8> {
    Inst::Arithmetic { op, size: Size::Qword, rd, rn, addend }
}

pub(super) fn logical(op: Logical, rd: u8, rn: u8, bits: Bits<u8>) -> Inst<u8> {
    Inst::Logical { op, size: Size::Qword, rd, rn, bits }
}
