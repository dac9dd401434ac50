//! The operations on memory and on the stack, as far as every target selects them alike.

use regalloc2::{Operand, RegClass, VReg};

use super::Lower;
use crate::exec::codegen::Helper;
use crate::exec::codegen::inst::{Inst, Size};
use crate::exec::codegen::target::{self, Address, CHECKED_SIZE};
use crate::ir::{self, Op, Type, Value};

/// Up to this many bytes are copied or filled in line.
const MAX_INLINE: u32 = 128;

impl Lower<'_> {
    pub(super) fn memory_value(&mut self, inst: ir::Inst, ty: Type) -> VReg {
        match self.func.view(inst) {
            (Op::Load(access), &[pointer]) => self.load_value(access, ty, pointer),
            (Op::AtomicRmw(rmw), &[pointer, value]) => {
                self.read_modify_write(rmw, ty, pointer, value)
            }
            (Op::Cmpxchg, &[pointer, expected, new]) => {
                self.compare_exchange(ty, pointer, expected, new)
            }
            (Op::Alloca(..), &[size]) => {
                let (size, result) = (self.reg(size), self.selector.temp(RegClass::Int));
                if self.checks_stack {
                    let size = Operand::reg_fixed_use(size, CHECKED_SIZE);
                    self.selector.emit(Inst::CheckStack, [size]);
                }
                self.selector
                    .emit(Inst::Alloca, [Operand::reg_use(size), Operand::reg_def(result)]);
                result
            }
            (Op::StackSave, _) => {
                let mark = self.selector.temp(RegClass::Int);
                self.selector.emit(target::Inst::StackSave, [Operand::reg_def(mark)]);
                mark
            }
            (op, _) => unreachable!("`{}` does not reach instruction selection", op.name()),
        }
    }

    /// Selects an instruction that has no result.
    pub(super) fn effect(&mut self, inst: ir::Inst) {
        match self.func.view(inst) {
            (Op::Store(access), &[value, pointer]) => self.store_value(access, value, pointer),
            (Op::Memcpy, &[to, from, count]) => match self.inline_size(count) {
                Some(count) => {
                    let [to, from] = [to, from].map(|pointer| self.address(pointer));
                    self.copy_block(to, from, count);
                }
                None => self.call_helper_on(Helper::Memmove, [to, from, count]),
            },
            (Op::Memset, &[to, byte, count]) => {
                match (self.func.as_constant(byte), self.inline_size(count)) {
                    (Some(byte), Some(count)) => self.fill(to, byte.bits() as u8, count),
                    _ => self.call_helper_on(Helper::Memset, [to, byte, count]),
                }
            }
            (Op::StackRestore, &[mark]) => {
                let mark = Operand::reg_use(self.reg(mark));
                self.selector.emit(target::Inst::StackRestore, [mark]);
            }
            (Op::VaStart, &[list]) => self.va_start(list),
            (Op::Fence, _) => self.selector.emit(target::Inst::Fence, []),
            (Op::Barrier, _) => {}
            (op, _) => unreachable!("`{}` does not reach instruction selection", op.name()),
        }
    }

    fn inline_size(&self, count: Value) -> Option<u32> {
        u32::try_from(self.func.as_int(count)?).ok().filter(|&count| count <= MAX_INLINE)
    }

    /// Copies a known number of bytes. All are loaded before any is stored, as the ranges may overlap.
    pub(super) fn copy_block(&mut self, to: Address, from: Address, count: u32) {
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
