//! The operations on memory and on the stack, as far as every target selects them alike.

use regalloc2::{Operand, RegClass, VReg};

use super::Lower;
use crate::exec::codegen::Helper;
use crate::exec::codegen::inst::{Area, Inst, Size};
use crate::exec::codegen::target::*;
use crate::ir::{Type, Value};

/// Up to this many bytes are copied or filled in line.
const MAX_INLINE: u32 = 192;

impl<T: Target> Lower<'_, T>
where
    Self: Select<T>,
{
    pub(super) fn alloca(&mut self, size: Value) -> VReg {
        let size = self.reg(size);
        if !self.standalone {
            let size = Operand::reg_fixed_use(size, T::REGISTERS.checked_size);
            self.selector.emit(Inst::CheckStack, [size]);
        }
        let result = self.selector.temp(RegClass::Int);
        self.selector.emit(Inst::Alloca, [Operand::reg_use(size), Operand::reg_def(result)]);
        result
    }

    pub(super) fn save_stack(&mut self) -> VReg {
        let mark = self.selector.temp(RegClass::Int);
        self.selector.emit(Inst::StackSave, [Operand::reg_def(mark)]);
        mark
    }

    pub(super) fn restore_stack(&mut self, mark: Value) {
        let mark = Operand::reg_use(self.reg(mark));
        self.selector.emit(Inst::StackRestore, [mark]);
    }

    pub(super) fn frame_record(&mut self) -> VReg {
        let record = self.record();
        self.address_in_register(record)
    }

    pub(super) fn return_address(&mut self) -> VReg {
        let record = self.record();
        self.load(Type::Ptr, record.plus(8))
    }

    fn record(&mut self) -> T::Address {
        // A function that calls nothing need not have one.
        self.needs.calls = true;
        T::Address::in_frame(Area::Record, 0)
    }

    pub(super) fn memcpy(&mut self, to: Value, from: Value, count: Value) {
        match self.inline_size(count) {
            Some(count) => {
                let [to, from] = [to, from].map(|pointer| self.address(pointer));
                self.copy_block(to, from, count);
            }
            None => self.call_helper_on(Helper::Memmove, [to, from, count]),
        }
    }

    pub(super) fn memset(&mut self, to: Value, byte: Value, count: Value) {
        match self.func.as_constant(byte).zip(self.inline_size(count)) {
            Some((byte, count)) => self.fill(to, byte.bits() as u8, count),
            None => self.call_helper_on(Helper::Memset, [to, byte, count]),
        }
    }

    fn inline_size(&self, count: Value) -> Option<u32> {
        u32::try_from(self.func.as_int(count)?).ok().filter(|&count| count <= MAX_INLINE)
    }

    /// Copies a known number of bytes. All are loaded before any is stored, as the ranges may overlap.
    pub(super) fn copy_block(&mut self, to: T::Address, from: T::Address, count: u32) {
        if count > MAX_INLINE {
            let [to, from] = [to, from].map(|address| self.address_in_register(address));
            let count = self.constant(count.into());
            return self.call_helper(Helper::Memmove, [to, from, count]);
        }
        let load = |(offset, ty): (i32, Option<Type>)| match ty {
            Some(ty) => self.load(ty, from.plus(offset)),
            None => self.load_16_bytes(from.plus(offset)),
        };
        let registers: Vec<_> = chunks(count).map(load).collect();
        for ((offset, ty), register) in chunks(count).zip(registers) {
            match ty {
                Some(ty) => self.store(Size::of(ty), register, to.plus(offset)),
                None => self.store_16_bytes(register, to.plus(offset)),
            }
        }
    }
}

/// Splits `count` bytes into offsets and integer types, with `None` for 16 bytes.
pub(crate) fn chunks(count: u32) -> impl Iterator<Item = (i32, Option<Type>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let size = 1 << (count - done).min(16).checked_ilog2()?;
        done += size;
        Some(((done - size) as i32, Type::int(8 * size)))
    })
}
