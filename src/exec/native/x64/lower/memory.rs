//! Loads, stores, atomics, block operations and the stack.

use regalloc2::{Operand, RegClass, VReg};

use super::Lower;
use super::build::{Address, Field};
use super::int::alu_for;
use crate::exec::native::Helper;
use crate::exec::native::select::{Target, class_of};
use crate::exec::native::target::encode::{Alu, Immediate, Opcode, Sse, alu_immediate};
use crate::exec::native::target::inst::{Inst, Size};
use crate::exec::native::target::registers::{R11, RAX};
use crate::ir::{self, Access, Op, Rmw, Type, Value};

/// Up to this many bytes are copied or filled in line.
const MAX_INLINE: u32 = 128;

impl Lower<'_> {
    pub fn memory_value(&mut self, inst: ir::Inst, ty: Type) -> VReg {
        match self.func.view(inst) {
            (Op::Load(_), &[pointer]) => {
                let address = self.address(pointer);
                self.load(ty, address)
            }
            (Op::AtomicRmw(rmw), &[pointer, value]) => {
                self.read_modify_write(rmw, ty, pointer, value)
            }
            (Op::Cmpxchg, &[pointer, expected, new]) => {
                let (address, [expected, new]) =
                    (self.address(pointer), [expected, new].map(|it| self.reg(it)));
                let old = self.selector.temp(RegClass::Int);
                let implicit =
                    [Operand::reg_fixed_use(expected, RAX), Operand::reg_fixed_def(old, RAX)];
                let opcode = Opcode::CMPXCHG_TO.sized(Size::of(ty));
                self.plain(opcode, &implicit, new.into(), address.into(), Immediate::NONE);
                old
            }
            (Op::Alloca(..), &[size]) => {
                let (size, result) = (self.reg(size), self.selector.temp(RegClass::Int));
                if self.checks_stack {
                    self.selector.emit(Inst::CheckStack, [Operand::reg_fixed_use(size, R11)]);
                }
                self.selector
                    .emit(Inst::Alloca, [Operand::reg_use(size), Operand::reg_def(result)]);
                result
            }
            (Op::StackSave, _) => {
                let mark = self.selector.temp(RegClass::Int);
                self.selector.emit(Inst::StackSave, [Operand::reg_def(mark)]);
                mark
            }
            (op, _) => unreachable!("`{}` does not reach instruction selection", op.name()),
        }
    }

    /// Selects an instruction that has no result.
    pub fn effect(&mut self, inst: ir::Inst) {
        match self.func.view(inst) {
            (Op::Store(access), &[value, pointer]) => {
                if access != Access::Plain || !self.update_in_memory(value, pointer) {
                    let address = self.address(pointer);
                    self.store_value(value, address);
                }
                if access == Access::Atomic {
                    self.selector.emit(Inst::Fence, []);
                }
            }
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
                self.selector.emit(Inst::StackRestore, [mark]);
            }
            (Op::VaStart, &[list]) => self.va_start(list),
            (Op::Fence, _) => self.selector.emit(Inst::Fence, []),
            (Op::Barrier, _) => {}
            (op, _) => unreachable!("`{}` does not reach instruction selection", op.name()),
        }
    }

    pub fn load(&mut self, ty: Type, address: Address) -> VReg {
        match ty.is_float() {
            true => self.produce(
                class_of(ty),
                Opcode::scalar(Sse::Load, Size::of(ty)),
                address.into(),
                Immediate::NONE,
            ),
            false => self.zero_extend(ty, address),
        }
    }

    pub fn store(&mut self, size: Size, value: VReg, address: Address) {
        match value.class() {
            RegClass::Int => self.no_result(Opcode::MOV_TO.sized(size), value, address),
            _ => self.no_result(Opcode::scalar(Sse::Store, size), value, address),
        }
    }

    pub fn store_immediate(&mut self, size: Size, value: i32, address: Address) {
        let opcode = Opcode::MOV_IMMEDIATE.sized(size);
        self.plain(opcode, &[], Field::Extension(0), address.into(), Immediate::sized(value, size));
    }

    fn store_value(&mut self, value: Value, address: Address) {
        let (size, is_bit) = (self.size(value), self.func.ty(value) == Type::I1);
        match self
            .func
            .as_constant(value)
            .and_then(|constant| i32::try_from(constant.signed()).ok())
        {
            Some(immediate) => {
                self.store_immediate(size, if is_bit { immediate & 1 } else { immediate }, address)
            }
            None => {
                let register = if is_bit { self.reg(value) } else { self.low(value) };
                self.store(size, register, address);
            }
        }
    }

    /// Selects `op [pointer], x` if `value` is that operation on what `pointer` holds.
    fn update_in_memory(&mut self, value: Value, pointer: Value) -> bool {
        let Some((op, &[x, y])) = self.selector.sole_use(value) else { return false };
        let Some(alu) = alu_for(op) else { return false };
        let is_old = |value: Value| self.selector.load_of(value) == Some(pointer);
        let change = match (is_old(x), is_old(y)) {
            (true, _) => y,
            (_, true) if alu != Alu::Sub => x,
            _ => return false,
        };
        let (size, address) = (self.size(value), self.address(pointer));
        match self.immediate(change) {
            Some(change) => {
                let (opcode, immediate) = alu_immediate(change, size);
                self.plain(opcode, &[], Field::Extension(alu as u8), address.into(), immediate);
            }
            None => {
                let change = self.low(change);
                self.no_result(Opcode::alu_to(alu).sized(size), change, address);
            }
        }
        true
    }

    fn read_modify_write(&mut self, rmw: Rmw, ty: Type, pointer: Value, value: Value) -> VReg {
        let (size, pointer, mut value) = (Size::of(ty), self.reg(pointer), self.reg(value));
        let alu = match rmw {
            Rmw::And => Alu::And,
            Rmw::Or => Alu::Or,
            Rmw::Xor => Alu::Xor,
            Rmw::Xchg | Rmw::Add | Rmw::Sub => {
                if rmw == Rmw::Sub {
                    value = self.negate(size, value);
                }
                let opcode = if rmw == Rmw::Xchg { Opcode::XCHG } else { Opcode::XADD_TO };
                return self.binary(opcode.sized(size), value, Address::at(pointer));
            }
        };
        let [old, scratch] = [(); 2].map(|()| self.selector.temp(RegClass::Int));
        let operands = [
            Operand::reg_use_at_end(pointer),
            Operand::reg_use_at_end(value),
            Operand::reg_fixed_def_at_start(old, RAX),
            Operand::reg_temp(scratch),
        ];
        self.selector.emit(Inst::AtomicLoop(Opcode::alu(alu).sized(Size::Qword), size), operands);
        old
    }

    fn inline_size(&self, count: Value) -> Option<u32> {
        u32::try_from(self.func.as_int(count)?).ok().filter(|&count| count <= MAX_INLINE)
    }

    /// Copies a known number of bytes. All are loaded before any is stored, as the ranges may overlap.
    pub fn copy_block(&mut self, to: Address, from: Address, count: u32) {
        if count > MAX_INLINE {
            let [to, from] = [to, from].map(|address| self.address_in_register(address));
            let count = self.constant(count.into());
            return self.call_helper(Helper::Memmove, [to, from, count]);
        }
        let load = |(offset, ty): (i32, Option<Type>)| match ty {
            Some(ty) => (offset, ty.into(), self.load(ty, from.plus(offset))),
            None => (
                offset,
                None,
                self.produce(
                    RegClass::Float,
                    Opcode::MOVUPS,
                    from.plus(offset).into(),
                    Immediate::NONE,
                ),
            ),
        };
        for (offset, ty, register) in chunks(count).map(load).collect::<Vec<_>>() {
            match ty {
                Some(ty) => self.store(Size::of(ty), register, to.plus(offset)),
                None => self.no_result(Opcode::MOVUPS_TO, register, to.plus(offset)),
            }
        }
    }

    fn fill(&mut self, pointer: Value, byte: u8, count: u32) {
        let (to, pattern) = (self.address(pointer), u64::from_le_bytes([byte; 8]));
        let zeros = (byte == 0 && count >= 16).then(|| self.float_zero());
        let word = i32::try_from(pattern as i64).map_err(|_| self.constant(pattern));
        let store = |this: &mut Self, size: Size, offset: i32| match word {
            Ok(immediate) => this.store_immediate(size, immediate, to.plus(offset)),
            Err(register) => this.store(size, register, to.plus(offset)),
        };
        for (offset, ty) in chunks(count) {
            match (ty, zeros) {
                (Some(ty), _) => store(self, Size::of(ty), offset),
                (None, Some(zeros)) => self.no_result(Opcode::MOVUPS_TO, zeros, to.plus(offset)),
                (None, None) => {
                    [offset, offset + 8].into_iter().for_each(|at| store(self, Size::Qword, at))
                }
            }
        }
    }
}

/// Splits `count` bytes into offsets and integer types, with `None` for 16 bytes.
fn chunks(count: u32) -> impl Iterator<Item = (i32, Option<Type>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let size = 1 << (count - done).min(16).checked_ilog2()?;
        done += size;
        Some(((done - size) as i32, Type::int(8 * size)))
    })
}
