//! Loads, stores and atomics.

use regalloc2::{Operand, RegClass, VReg};

use super::build::{Address, Field};
use super::int::alu_for;
use crate::exec::codegen::CallPlan;
use crate::exec::codegen::inst::{Area, Size};
use crate::exec::codegen::lower::{Lower, chunks};
use crate::exec::codegen::select::class_of;
use crate::exec::codegen::target::abi::{SAVE_AREA, VaList};
use crate::exec::codegen::target::encode::{Alu, Immediate, Opcode, Sse, alu_immediate};
use crate::exec::codegen::target::inst::Inst;
use crate::exec::codegen::target::registers::RAX;
use crate::ir::{Access, Rmw, Type, Value};

impl Lower<'_> {
    /// Every load is atomic here, if it is aligned.
    pub fn load_value(&mut self, _: Access, ty: Type, pointer: Value) -> VReg {
        let address = self.address(pointer);
        self.load(ty, address)
    }

    pub fn store_value(&mut self, access: Access, value: Value, pointer: Value) {
        if access != Access::Plain || !self.update_in_memory(value, pointer) {
            let address = self.address(pointer);
            self.store_operand(value, address);
        }
        if access == Access::Atomic {
            self.selector.emit(Inst::Fence, []);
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

    fn store_operand(&mut self, value: Value, address: Address) {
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

    pub fn read_modify_write(&mut self, rmw: Rmw, ty: Type, pointer: Value, value: Value) -> VReg {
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

    pub fn compare_exchange(
        &mut self,
        ty: Type,
        pointer: Value,
        expected: Value,
        new: Value,
    ) -> VReg {
        let (address, [expected, new]) =
            (self.address(pointer), [expected, new].map(|it| self.reg(it)));
        let old = self.selector.temp(RegClass::Int);
        let implicit = [Operand::reg_fixed_use(expected, RAX), Operand::reg_fixed_def(old, RAX)];
        let opcode = Opcode::CMPXCHG_TO.sized(Size::of(ty));
        self.plain(opcode, &implicit, new.into(), address.into(), Immediate::NONE);
        old
    }

    pub fn load_16_bytes(&mut self, address: Address) -> VReg {
        self.produce(RegClass::Float, Opcode::MOVUPS, address.into(), Immediate::NONE)
    }

    pub fn store_16_bytes(&mut self, value: VReg, address: Address) {
        self.no_result(Opcode::MOVUPS_TO, value, address);
    }

    pub fn fill(&mut self, pointer: Value, byte: u8, count: u32) {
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
                (None, Some(zeros)) => self.store_16_bytes(zeros, to.plus(offset)),
                (None, None) => {
                    [offset, offset + 8].into_iter().for_each(|at| store(self, Size::Qword, at))
                }
            }
        }
    }

    pub fn va_start(&mut self, list: Value) {
        let plan = CallPlan::new(self.func.signature());
        let save_area =
            *self.needs.save_area.get_or_insert_with(|| self.selector.add_slot(SAVE_AREA, 16));
        let list = self.address(list);
        for (at, offset) in [0, 4].into_iter().zip(VaList::offsets(&plan)) {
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
