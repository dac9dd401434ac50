//! SIMD instructions, from SSE2 alone up to AVX2's on 128 bits.
//!
//! Before AVX, an operand in memory must be aligned. So there, only constants are read from memory.

mod arithmetic;
mod compare;
mod idioms;
mod moves;
mod multiply;
mod shift;
mod shuffle;

use regalloc2::{Operand, RegClass, VReg};

use super::build::{Address, Field, Rm};
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::lower::Invariant;
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known;
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::{Immediate, Opcode};
use crate::exec::codegen::x64::inst::Base;
use crate::exec::codegen::x64::packed::Family;
use crate::ir::Value;

impl Lower<'_> {
    /// Where an instruction can read the vector `value`.
    pub fn vector_rm(&mut self, value: Value) -> Rm {
        match (known::bits(self.func, value), self.vector_load_of(value)) {
            (Some(bits @ 1..), _) => self.constant_rm(bits),
            (_, Some(pointer)) => self.address(pointer).into(),
            _ if self.target.avx => Rm::Reg(Operand::any_use(self.reg(value))),
            _ => self.reg(value).into(),
        }
    }

    fn vector_load_of(&self, value: Value) -> Option<Value> {
        self.selector.load_of(self.uncast(value)).filter(|_| self.target.avx)
    }

    fn constant_rm(&mut self, bits: u128) -> Rm {
        self.ahead_of_loop(Invariant::Vector(bits))
            .map_or_else(|| self.pooled(bits).into(), Rm::from)
    }

    pub fn pooled(&mut self, bits: u128) -> Address {
        Address::fixed(Base::Vector(self.selector.pool_vector(bits)), 0)
    }

    /// The form of an instruction for `size`, if this CPU has one.
    fn available(&self, family: Family, size: Size) -> Option<Opcode> {
        family.get(size).filter(|opcode| opcode.is_sse2() || self.target.sse4)
    }

    fn packed(&mut self, opcode: Opcode, x: Value, y: Value) -> VReg {
        let x = self.reg(x);
        let y = self.vector_rm(y);
        self.sse(opcode, x, y)
    }

    /// The same, with the operands in the order that saves a register.
    fn packed_commuting(&mut self, opcode: Opcode, x: Value, y: Value) -> VReg {
        let is_in_memory =
            |value| known::bits(self.func, value).is_some() || self.vector_load_of(value).is_some();
        let dies = |value| self.func.use_count(value) == 1 || self.is_carried(value);
        match !is_in_memory(y) && (is_in_memory(x) || !dies(x) && dies(y)) {
            true => self.packed(opcode, y, x),
            false => self.packed(opcode, x, y),
        }
    }

    pub fn with_constant(&mut self, opcode: Opcode, x: VReg, bits: u128) -> VReg {
        let constant = self.constant_rm(bits);
        self.sse(opcode, x, constant)
    }

    /// An instruction that does not read the register that it writes.
    pub fn packed_unary(&mut self, opcode: Opcode, x: impl Into<Rm>, immediate: Immediate) -> VReg {
        let opcode = if self.target.avx { opcode.vex() } else { opcode };
        self.produce(RegClass::Float, opcode, x.into(), immediate)
    }

    /// With AVX, the result of a shift by an immediate is the operand that the prefix names.
    fn shift_immediate(&mut self, (opcode, extension): (Opcode, u8), x: VReg, count: u32) -> VReg {
        let count = Immediate::byte(count as i32);
        if !self.target.avx {
            return self.in_place(opcode, extension, x, count);
        }
        let result = self.selector.temp(RegClass::Float);
        let field = Field::Extension(extension);
        self.plain(opcode.vex(), &[Operand::reg_def(result)], field, x.into(), count);
        result
    }
}
