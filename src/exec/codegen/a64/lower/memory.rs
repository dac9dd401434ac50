//! Addresses, loads, stores and atomics.

use regalloc2::{Operand, RegClass, VReg};

use super::build::ZERO;
use super::invariant::Invariant;
use crate::exec::codegen::inst::{Area, Size};
use crate::exec::codegen::lower::{Lower, chunks};
use crate::exec::codegen::select::{self, Base, class_of};
use crate::exec::codegen::target::abi::{SAVE_AREA, VaList};
use crate::exec::codegen::target::encode::{Extension, Transfer, moving, precise, sized, word};
use crate::exec::codegen::target::inst::{Inst, Memory};
use crate::exec::codegen::{CallPlan, Convention, Reference};
use crate::ir::{Access, Op, Rmw, Type, Value};

#[derive(Clone, Copy)]
pub(crate) struct Address {
    memory: Memory,
    base: Option<VReg>,
    index: Option<VReg>,
}

impl Address {
    pub fn in_frame(area: Area, offset: i32) -> Self {
        Self { memory: Memory::Frame(area, offset), base: None, index: None }
    }

    fn new(base: VReg, memory: Memory) -> Self {
        Self { memory, base: Some(base), index: None }
    }

    /// Only for an address in the frame, or one from [`Lower::address`].
    pub fn plus(mut self, more: i32) -> Self {
        match &mut self.memory {
            Memory::Offset(offset) | Memory::Frame(_, offset) => *offset += more,
            _ => unreachable!("the address was made for one access"),
        }
        self
    }

    fn operands(self) -> impl Iterator<Item = Operand> {
        self.base.into_iter().chain(self.index).map(Operand::reg_use)
    }
}

impl Lower<'_> {
    /// `pointer` as a base and an offset.
    pub fn address(&mut self, pointer: Value) -> Address {
        let parts = self.selector.address(pointer, false);
        match parts.base {
            Base::Value(base) => Address::new(self.reg(base), Memory::Offset(parts.offset)),
            Base::Slot(start) => Address::in_frame(Area::Slots, start as i32 + parts.offset),
            Base::Symbol(_) => {
                let base = self.fixed_address(select::Address { offset: 0, ..parts });
                Address::new(base, Memory::Offset(parts.offset))
            }
        }
    }

    /// `pointer` in the best form for one access. None has both an index and an offset.
    pub(super) fn address_for(&mut self, pointer: Value, size: Size) -> Address {
        let (parts, bytes) = (self.selector.address(pointer, true), size.bits() / 8);
        // Where the sum is needed anyway, or a shift would be left over, an `add` does more.
        let has_fields =
            self.func.users(pointer).take(4).any(|user| self.func.op(user) == Op::Ptradd);
        let suits = |index: Value, scale: u32| {
            (parts.offset == 0 || !matches!(parts.base, Base::Value(_)))
                && (scale == bytes || scale == 1)
                && self.shift_of(index).is_none_or(|_| scale > 1)
                && !has_fields
        };
        match (parts.base, parts.index) {
            (_, Some((index, scale))) if suits(index, scale.into()) => {
                let (index, extension) = match self.extension_of(index) {
                    Some((narrow, Size::Dword, signed)) => {
                        (narrow, Extension::new(Size::Dword, signed))
                    }
                    _ => (index, Extension::NONE),
                };
                let address =
                    Address::new(self.fixed_address(parts), Memory::Indexed(extension, scale > 1));
                Address { index: Some(self.low(index)), ..address }
            }
            // The place within the page is scaled like any offset.
            (Base::Symbol(symbol), None)
                if self.symbols[symbol].global().is_some_and(|it| it.align() >= bytes)
                    && parts.offset % bytes as i32 == 0 =>
            {
                let page = self.invariant(Invariant::Page(symbol, parts.offset));
                Address::new(page, Memory::InPage(Reference::Address(symbol), parts.offset))
            }
            _ => self.address(pointer),
        }
    }

    /// Only for an address in the frame, or one from [`address`](Self::address).
    pub fn address_in_register(&mut self, address: Address) -> VReg {
        match (address.memory, address.base) {
            (Memory::Frame(area, offset), _) => self.frame_address(area, offset),
            (Memory::Offset(offset), Some(base)) => self.offset(base, offset),
            _ => unreachable!("the address was made for one access"),
        }
    }

    pub fn load_value(&mut self, access: Access, ty: Type, pointer: Value) -> VReg {
        if access != Access::Atomic {
            let address = self.address_for(pointer, Size::of(ty));
            return self.apart(access, |this| this.load(ty, address));
        }
        let (size, pointer) = (Size::of(ty), self.reg(pointer));
        let bits = self.op(moving(word!(ldarb w0, [x0]), size), &[pointer]);
        match ty {
            Type::F32 | Type::F64 => {
                self.float_op(precise(sized(word!(fmov s0, w0), size), size), &[bits])
            }
            Type::I1 => self.zero_extend(ty, bits),
            _ => bits,
        }
    }

    pub fn store_value(&mut self, access: Access, value: Value, pointer: Value) {
        let (ty, size) = (self.func.ty(value), self.size(value));
        if access != Access::Atomic {
            let value = if ty == Type::I1 { self.reg(value) } else { self.low_or_zero(value) };
            let address = self.address_for(pointer, size);
            return self.apart(access, |this| this.store(size, value, address));
        }
        let (mut bits, pointer) = (self.reg(value), self.reg(pointer));
        if ty.is_float() {
            bits = self.op(word!(fmov x0, d0), &[bits]);
        }
        let store = Inst::Plain(moving(word!(stlrb w0, [x0]), size), 0b11);
        self.selector.emit(store, [bits, pointer].map(Operand::reg_use));
    }

    /// Keeps a volatile access an instruction of its own.
    fn apart<T>(&mut self, access: Access, transfer: impl FnOnce(&mut Self) -> T) -> T {
        let divide = |this: &mut Self| {
            if access != Access::Plain {
                this.selector.emit(Inst::Divider, []);
            }
        };
        divide(self);
        let result = transfer(self);
        divide(self);
        result
    }

    pub fn load(&mut self, ty: Type, address: Address) -> VReg {
        let transfer = Transfer::store(Size::of(ty), ty.is_float()).reversed();
        let loaded = self.load_by(transfer, class_of(ty), address);
        if ty == Type::I1 { self.zero_extend(ty, loaded) } else { loaded }
    }

    pub fn store(&mut self, size: Size, value: VReg, address: Address) {
        let is_float = value != ZERO && value.class() != RegClass::Int;
        self.store_by(Transfer::store(size, is_float), value, address);
    }

    pub fn load_16_bytes(&mut self, address: Address) -> VReg {
        self.load_by(Transfer::store_16_bytes().reversed(), RegClass::Float, address)
    }

    pub fn store_16_bytes(&mut self, value: VReg, address: Address) {
        self.store_by(Transfer::store_16_bytes(), value, address);
    }

    pub(super) fn load_by(
        &mut self,
        transfer: Transfer,
        class: RegClass,
        address: Address,
    ) -> VReg {
        let result = self.selector.temp(class);
        let inst = Inst::Transfer { transfer, memory: address.memory, is_zero: false };
        self.selector.emit(inst, [Operand::reg_def(result)].into_iter().chain(address.operands()));
        result
    }

    fn store_by(&mut self, transfer: Transfer, value: VReg, address: Address) {
        let inst = Inst::Transfer { transfer, memory: address.memory, is_zero: value == ZERO };
        let value = (value != ZERO).then(|| Operand::reg_use(value));
        self.selector.emit(inst, value.into_iter().chain(address.operands()));
    }

    pub fn fill(&mut self, pointer: Value, byte: u8, count: u32) {
        let to = self.address(pointer);
        let pattern = if byte == 0 { ZERO } else { self.constant(u64::from_le_bytes([byte; 8])) };
        for (offset, ty) in chunks(count) {
            self.store(ty.map_or(Size::Qword, Size::of), pattern, to.plus(offset));
            if ty.is_none() {
                self.store(Size::Qword, pattern, to.plus(offset + 8));
            }
        }
    }

    pub fn read_modify_write(&mut self, rmw: Rmw, ty: Type, pointer: Value, value: Value) -> VReg {
        let operation = match rmw {
            Rmw::Add => word!(add x0, x0, x0),
            Rmw::Sub => word!(sub x0, x0, x0),
            Rmw::And => word!(and x0, x0, x0),
            Rmw::Or => word!(orr x0, x0, x0),
            Rmw::Xor => word!(eor x0, x0, x0),
            Rmw::Xchg => word!(orr x0, xzr, x0),
        };
        self.exclusively(Inst::AtomicLoop(operation, Size::of(ty)), [pointer, value])
    }

    pub fn compare_exchange(
        &mut self,
        ty: Type,
        pointer: Value,
        expected: Value,
        new: Value,
    ) -> VReg {
        self.exclusively(Inst::CompareExchange(Size::of(ty)), [pointer, expected, new])
    }

    /// The loop reads its inputs again after it has written its result.
    fn exclusively<const N: usize>(&mut self, inst: Inst, inputs: [Value; N]) -> VReg {
        let inputs = inputs.map(|input| Operand::reg_use_at_end(self.reg(input)));
        let old = self.selector.temp(RegClass::Int);
        self.selector.emit(inst, [Operand::reg_def_at_start(old)].into_iter().chain(inputs));
        old
    }

    pub fn va_start(&mut self, list: Value) {
        let (plan, list) = (CallPlan::new(self.func.signature()), self.address(list));
        let mut fields = vec![self.frame_address(Area::Incoming, plan.stack_end as i32)];
        if Convention::HOST != Convention::Apple {
            let area =
                *self.needs.save_area.get_or_insert_with(|| self.selector.add_slot(SAVE_AREA, 16));
            fields.extend(
                VaList::ENDS.map(|end| self.frame_address(Area::Slots, (area + end) as i32)),
            );
            let [ints, floats] = VaList::offsets(&plan).map(|offset| u64::from(offset as u32));
            fields.push(self.constant(ints | floats << 32));
        }
        for (field, offset) in fields.into_iter().zip((0..).step_by(8)) {
            self.store(Size::Qword, field, list.plus(offset));
        }
    }
}
