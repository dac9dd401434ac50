//! Addresses, loads, stores and atomics.

use regalloc2::VReg;

use crate::exec::codegen::a64::inst::{Conversion, Inst};
use crate::exec::codegen::a64::operand::{Extension, Transfer, Width};
use crate::exec::codegen::a64::registers::ZERO;
use crate::exec::codegen::a64::selected::{self, Selected};
use crate::exec::codegen::a64::{A64, Lower};
use crate::exec::codegen::inst::{Area, Bank, Size};
use crate::exec::codegen::lower::Invariant;
use crate::exec::codegen::lower::chunks;
use crate::exec::codegen::select::{self, Base};
use crate::exec::codegen::target::*;
use crate::exec::codegen::va_list::aapcs64::{ENDS, SAVE_AREA, offsets};
use crate::exec::codegen::{Convention, Reference};
use crate::ir::{Access, Op, Rmw, Type, Value};

type Address = selected::Address<VReg>;

impl SelectX87<A64> for Lower<'_> {}

impl SelectMemory<A64> for Lower<'_> {
    fn address(&mut self, pointer: Value) -> Address {
        let parts = self.selector.address(pointer, false);
        let offset = parts.offset;
        match parts.base {
            Base::Value(base) => Address::Offset { base: self.reg(base), offset },
            Base::Slot(start) => Address::in_frame(Area::Slots, start as i32 + offset),
            Base::Symbol(_) => {
                let base = self.fixed_address(select::Address { offset: 0, ..parts });
                Address::Offset { base, offset }
            }
        }
    }

    fn address_in_register(&mut self, address: Address) -> VReg {
        match address {
            Address::Frame { area, offset } => self.frame_address(area, offset),
            Address::Offset { base, offset } => self.offset(base, offset),
            Address::Indexed { .. } | Address::InPage { .. } => {
                unreachable!("the address was made for one access")
            }
        }
    }

    fn load_value(&mut self, access: Access, ty: Type, pointer: Value) -> VReg {
        match access {
            Access::Plain | Access::Volatile => {
                let address = self.address_for(pointer, ty.bytes());
                self.apart(access, |this| this.load(ty, address))
            }
            Access::Atomic => self.load_atomic(ty, pointer),
        }
    }

    fn store_value(&mut self, access: Access, value: Value, pointer: Value) {
        let ty = self.func.ty(value);
        match access {
            Access::Plain | Access::Volatile => {
                let value = if ty == Type::I1 { self.reg(value) } else { self.low_or_zero(value) };
                let address = self.address_for(pointer, ty.bytes());
                self.apart(access, |this| this.store(Size::of(ty), value, address));
            }
            Access::Atomic => self.store_atomic(value, pointer),
        }
    }

    fn load(&mut self, ty: Type, address: Address) -> VReg {
        if ty.is_vector() {
            return self.load_16_bytes(address);
        }
        let bank = Bank::of(ty);
        let loaded = self.load_by(Transfer::Load(Width::new(bank, Size::of(ty))), bank, address);
        if ty == Type::I1 { self.zero_extend(ty, loaded) } else { loaded }
    }

    fn store(&mut self, size: Size, rt: VReg, address: Address) {
        let bank = if rt == ZERO { Bank::Int } else { Bank::of_class(rt.class()) };
        self.emit(Selected::Access {
            transfer: Transfer::Store(Width::new(bank, size)),
            rt,
            address,
        });
    }

    fn load_16_bytes(&mut self, address: Address) -> VReg {
        self.load_by(Transfer::Load(Width::Vector), Bank::Float, address)
    }

    fn store_16_bytes(&mut self, rt: VReg, address: Address) {
        self.emit(Selected::Access { transfer: Transfer::Store(Width::Vector), rt, address });
    }

    fn fill(&mut self, pointer: Value, byte: u8, count: u32) {
        let to = self.address(pointer);
        let pattern = if byte == 0 { ZERO } else { self.constant(u64::from_le_bytes([byte; 8])) };
        for (offset, ty) in chunks(count) {
            self.store(ty.map_or(Size::Qword, Size::of), pattern, to.plus(offset));
            if ty.is_none() {
                self.store(Size::Qword, pattern, to.plus(offset + 8));
            }
        }
    }

    fn read_modify_write(&mut self, rmw: Rmw, ty: Type, pointer: Value, value: Value) -> VReg {
        let size = Size::of(ty);
        let [address, value] = [pointer, value].map(|it| self.reg(it));
        self.define(Bank::Int, |old| Selected::AtomicLoop { rmw, size, old, address, value })
    }

    fn compare_exchange(&mut self, ty: Type, pointer: Value, expected: Value, new: Value) -> VReg {
        let size = Size::of(ty);
        let [address, expected, new] = [pointer, expected, new].map(|it| self.reg(it));
        self.define(Bank::Int, |old| Selected::CompareExchange {
            size,
            old,
            address,
            expected,
            new,
        })
    }

    fn va_start(&mut self, list: Value) {
        let convention = self.target.convention();
        let plan = convention.plan(self.func.signature());
        let list = self.address(list);
        let mut fields = vec![self.frame_address(Area::Incoming, plan.stack_end as i32)];
        if convention != Convention::Apple {
            let area =
                *self.needs.save_area.get_or_insert_with(|| self.selector.add_slot(SAVE_AREA, 16));
            fields.extend(ENDS.map(|end| self.frame_address(Area::Slots, (area + end) as i32)));
            let [ints, floats] = offsets(&plan).map(|offset| u64::from(offset as u32));
            fields.push(self.constant(ints | floats << 32));
        }
        for (field, offset) in fields.into_iter().zip((0..).step_by(8)) {
            self.store(Size::Qword, field, list.plus(offset));
        }
    }
}

impl Lower<'_> {
    /// `pointer` in the best form for one access. None has both an index and an offset.
    pub(super) fn address_for(&mut self, pointer: Value, bytes: u32) -> Address {
        let parts = self.selector.address(pointer, true);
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
                        (narrow, Extension { from: Size::Dword, signed })
                    }
                    _ => (index, Extension::NONE),
                };
                let base = self.fixed_address(parts);
                Address::Indexed { base, index: self.low(index), extension, is_scaled: scale > 1 }
            }
            // The place within the page is scaled like any offset. Linking knows the sizes of scalars.
            (Base::Symbol(symbol), None)
                if self.is_at_fixed_distance(symbol)
                    && self.symbols[symbol].global().is_some_and(|it| it.align() >= bytes)
                    && bytes <= 8
                    && parts.offset % bytes as i32 == 0 =>
            {
                let page = self.invariant(Invariant::Page(symbol, parts.offset));
                Address::InPage {
                    page,
                    reference: Reference::Address(symbol),
                    addend: parts.offset,
                }
            }
            _ => self.address(pointer),
        }
    }

    fn load_atomic(&mut self, ty: Type, pointer: Value) -> VReg {
        let size = Size::of(ty);
        let base = self.reg(pointer);
        let bits = self.define(Bank::Int, |rt| Inst::LoadAcquire { size, rt, base });
        match Bank::of(ty) {
            Bank::Int if ty == Type::I1 => self.zero_extend(ty, bits),
            Bank::Int => bits,
            Bank::Float => self.convert(Conversion::FromBits, size, size, bits),
        }
    }

    fn store_atomic(&mut self, value: Value, pointer: Value) {
        let ty = self.func.ty(value);
        let [value, base] = [value, pointer].map(|it| self.reg(it));
        let rt = match Bank::of(ty) {
            Bank::Int => value,
            Bank::Float => self.convert(Conversion::ToBits, Size::Qword, Size::Qword, value),
        };
        self.emit(Inst::StoreRelease { size: Size::of(ty), rt, base });
    }

    /// Keeps a volatile access an instruction of its own.
    pub(super) fn apart<T>(&mut self, access: Access, transfer: impl FnOnce(&mut Self) -> T) -> T {
        let divide = |this: &mut Self| {
            if access != Access::Plain {
                this.emit(Selected::Divider);
            }
        };
        divide(self);
        let result = transfer(self);
        divide(self);
        result
    }

    pub(super) fn load_by(&mut self, transfer: Transfer, bank: Bank, address: Address) -> VReg {
        self.define(bank, |rt| Selected::Access { transfer, rt, address })
    }
}
