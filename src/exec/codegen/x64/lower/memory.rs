//! Loads, stores and atomics.

use regalloc2::{Operand, RegClass, VReg};

use super::build::{Address, Field};
use crate::exec::codegen::inst::{Area, Bank, Inst::Fence, Size};
use crate::exec::codegen::lower::chunks;
use crate::exec::codegen::target::*;
use crate::exec::codegen::va_list::system_v::{SAVE_AREA, offsets};
use crate::exec::codegen::x64::encode::{Alu, Immediate, Opcode, Sse, alu_immediate};
use crate::exec::codegen::x64::inst::{Inst, Memory};
use crate::exec::codegen::x64::registers::RAX;
use crate::exec::codegen::x64::{Lower, X64};
use crate::ir::{Access, Op, Rmw, Type, Value};

impl SelectMemory<X64> for Lower<'_> {
    fn address(&mut self, pointer: Value) -> Address {
        self.place_of(self.selector.address(pointer, true))
    }

    fn address_in_register(&mut self, address: Address) -> VReg {
        match address {
            Address { base: Some(base), index: None, memory: Memory { offset: 0, .. } } => base,
            _ => self.unary(Opcode::LEA.sized(Size::Qword), address),
        }
    }

    fn load_value(&mut self, access: Access, ty: Type, pointer: Value) -> VReg {
        let address = self.address(pointer);
        match access {
            // Every load is atomic here, if it is aligned.
            Access::Plain | Access::Volatile | Access::Atomic => self.load(ty, address),
        }
    }

    fn store_value(&mut self, access: Access, value: Value, pointer: Value) {
        match access {
            Access::Plain if self.update_in_memory(value, pointer) => {}
            Access::Plain | Access::Volatile => self.store_operand(value, pointer),
            Access::Atomic => {
                self.store_operand(value, pointer);
                self.selector.emit(Fence, []);
            }
        }
    }

    fn load(&mut self, ty: Type, address: Address) -> VReg {
        match Bank::of(ty) {
            Bank::Float if ty.is_vector() => self.load_16_bytes(address),
            Bank::Float => self.produce(
                RegClass::Float,
                Opcode::scalar(Sse::Load, Size::of(ty)),
                address.into(),
                Immediate::NONE,
            ),
            Bank::Int => self.read_unsigned(ty, address),
        }
    }

    fn store(&mut self, size: Size, value: VReg, address: Address) {
        match Bank::of_class(value.class()) {
            Bank::Int => self.no_result(Opcode::MOV_TO.sized(size), value, address),
            Bank::Float => self.no_result(Opcode::scalar(Sse::Store, size), value, address),
        }
    }

    fn load_16_bytes(&mut self, address: Address) -> VReg {
        self.produce(RegClass::Float, Opcode::MOVUPS, address.into(), Immediate::NONE)
    }

    fn store_16_bytes(&mut self, value: VReg, address: Address) {
        self.no_result(Opcode::MOVUPS_TO, value, address);
    }

    fn fill(&mut self, pointer: Value, byte: u8, count: u32) {
        let to = self.address(pointer);
        let pattern = u64::from_le_bytes([byte; 8]);
        let zeros = (byte == 0 && count >= 16).then(|| self.float_zero());
        let word = i32::try_from(pattern as i64).map_err(|_| self.constant(pattern));
        let store = |this: &mut Self, size: Size, offset: i32| match word {
            Ok(immediate) => this.store_immediate(size, immediate, to.plus(offset)),
            Err(register) => this.store(size, register, to.plus(offset)),
        };
        for (offset, ty) in chunks(count) {
            match (ty, zeros) {
                (Some(ty), _) => store(self, Size::of(ty), offset),
                (None, Some(zeros)) => self.store_16_bytes(zeros, to.plus(offset)),
                (None, None) => {
                    [offset, offset + 8].into_iter().for_each(|at| store(self, Size::Qword, at))
                }
            }
        }
    }

    fn read_modify_write(&mut self, rmw: Rmw, ty: Type, pointer: Value, value: Value) -> VReg {
        let size = Size::of(ty);
        let [pointer, value] = [pointer, value].map(|it| self.reg(it));
        let exchange = |this: &mut Self, opcode: Opcode, value: VReg| {
            this.binary(opcode.sized(size), value, Address::at(pointer))
        };
        let alu = match rmw {
            Rmw::And => Alu::And,
            Rmw::Or => Alu::Or,
            Rmw::Xor => Alu::Xor,
            Rmw::Xchg => return exchange(self, Opcode::XCHG, value),
            Rmw::Add => return exchange(self, Opcode::XADD_TO, value),
            Rmw::Sub => {
                let negated = self.negate(size, value);
                return exchange(self, Opcode::XADD_TO, negated);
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

    fn compare_exchange(&mut self, ty: Type, pointer: Value, expected: Value, new: Value) -> VReg {
        let address = self.address(pointer);
        let [expected, new] = [expected, new].map(|it| self.reg(it));
        let old = self.selector.temp(RegClass::Int);
        let implicit = [Operand::reg_fixed_use(expected, RAX), Operand::reg_fixed_def(old, RAX)];
        let opcode = Opcode::CMPXCHG_TO.sized(Size::of(ty));
        self.plain(opcode, &implicit, new.into(), address.into(), Immediate::NONE);
        old
    }

    fn va_start(&mut self, list: Value) {
        let plan = self.target.convention().plan(self.func.signature());
        let save_area =
            *self.needs.save_area.get_or_insert_with(|| self.selector.add_slot(SAVE_AREA, 16));
        let list = self.address(list);
        for (at, offset) in [0, 4].into_iter().zip(offsets(&plan)) {
            self.store_immediate(Size::Dword, offset as i32, list.plus(at));
        }
        for (at, area, offset) in
            [(8, Area::Incoming, plan.stack_end), (16, Area::Slots, save_area)]
        {
            let pointer = self.address_in_register(Address::in_frame(area, offset as i32));
            self.store(Size::Qword, pointer, list.plus(at));
        }
    }
}

impl Lower<'_> {
    pub fn store_immediate(&mut self, size: Size, value: i32, address: Address) {
        let opcode = Opcode::MOV_IMMEDIATE.sized(size);
        self.plain(opcode, &[], Field::Extension(0), address.into(), Immediate::sized(value, size));
    }

    fn store_operand(&mut self, value: Value, pointer: Value) {
        let address = self.address(pointer);
        let size = self.size(value);
        let is_bit = self.func.ty(value) == Type::I1;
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
        let (alu, x, y) = match self.selector.sole_use(value) {
            Some((Op::Add | Op::Ptradd, &[x, y])) => (Alu::Add, x, y),
            Some((Op::Sub, &[x, y])) => (Alu::Sub, x, y),
            Some((Op::And, &[x, y])) => (Alu::And, x, y),
            Some((Op::Or, &[x, y])) => (Alu::Or, x, y),
            Some((Op::Xor, &[x, y])) => (Alu::Xor, x, y),
            _ => return false,
        };
        let is_old = |value: Value| self.selector.load_of(value) == Some(pointer);
        let change = match (is_old(x), is_old(y)) {
            (true, _) => y,
            (_, true) if alu != Alu::Sub => x,
            _ => return false,
        };
        let size = self.size(value);
        let address = self.address(pointer);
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
}
