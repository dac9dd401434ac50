//! Operands, and the few patterns of instruction from which all else is built.

use regalloc2::{Operand, RegClass, VReg};

use crate::exec::codegen::Reference;
use crate::exec::codegen::inst::{Area, Bank, Size};
use crate::exec::codegen::lower::Invariant;
use crate::exec::codegen::select;
use crate::exec::codegen::target::*;
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::{Alu, Immediate, Opcode, Shift, alu_immediate};
use crate::exec::codegen::x64::inst::{Base, Condition, Inst, Memory};
use crate::ir::{Constant, Op, Type, Value};

#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub memory: Memory,
    pub base: Option<VReg>,
    pub index: Option<VReg>,
}

impl Address {
    pub fn fixed(base: Base, offset: i32) -> Self {
        Self { memory: Memory { base, scale: 0, offset }, base: None, index: None }
    }

    pub fn at(base: VReg) -> Self {
        Self { base: Some(base), ..Self::fixed(Base::Register, 0) }
    }

    pub fn indexed(self, index: VReg, scale: u8) -> Self {
        Self { index: Some(index), memory: Memory { scale, ..self.memory }, ..self }
    }
}

impl MemoryOperand for Address {
    fn in_frame(area: Area, offset: i32) -> Self {
        Self::fixed(Base::Frame(area), offset)
    }

    fn plus(self, offset: i32) -> Self {
        Self { memory: Memory { offset: self.memory.offset + offset, ..self.memory }, ..self }
    }
}

/// What ModRM's `rm` field names.
#[derive(Clone, Copy)]
pub(crate) enum Rm {
    Reg(Operand),
    Mem(Address),
}

impl From<VReg> for Rm {
    fn from(register: VReg) -> Self {
        Rm::Reg(Operand::reg_use(register))
    }
}

impl From<Address> for Rm {
    fn from(address: Address) -> Self {
        Rm::Mem(address)
    }
}

/// What ModRM's `reg` field names.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    Reg(Operand),
    Extension(u8),
}

impl From<VReg> for Field {
    fn from(register: VReg) -> Self {
        Field::Reg(Operand::reg_use(register))
    }
}

/// The second operand of an [`Alu`] operation.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Immediate(i32),
    Rm(Rm),
}

impl<T: Into<Rm>> From<T> for Source {
    fn from(rm: T) -> Self {
        Source::Rm(rm.into())
    }
}

/// Operands from IR values.
impl Lower<'_> {
    /// Where an operation of `size` can read the low bits of `value`: memory, if it is loaded just for this.
    pub fn rm(&mut self, value: Value, size: Size) -> Rm {
        match (self.selector.load_of(value), self.func.as_constant(value)) {
            (Some(address), _) if self.size(value) >= size => self.address(address).into(),
            (_, Some(constant))
                if Bank::of(constant.ty()) == Bank::Float && constant.bits() != 0 =>
            {
                Address::fixed(Base::Constant(constant.bits()), 0).into()
            }
            (_, Some(_)) => self.reg(value).into(),
            // If the allocator has spilled it, the instruction reads the spill slot.
            _ => Rm::Reg(Operand::any_use(self.low(value))),
        }
    }

    pub fn immediate(&self, value: Value) -> Option<i32> {
        self.func.as_int(value)?.try_into().ok()
    }

    /// Like [`rm`](Self::rm), or a sign-extended immediate.
    pub fn source(&mut self, value: Value, size: Size) -> Source {
        self.immediate(value).map_or_else(|| self.rm(value, size).into(), Source::Immediate)
    }

    /// Whether `value` needs no register as a second operand.
    pub fn is_foldable(&self, value: Value) -> bool {
        self.func.as_constant(value).is_some() || self.selector.load_of(value).is_some()
    }

    /// The operands of a commutative operation, in the order that saves a register.
    pub fn commuted(&self, x: Value, y: Value) -> (Value, Value) {
        let is_constant = |value| self.func.as_constant(value).is_some();
        let swaps = match (self.is_foldable(x), self.is_foldable(y)) {
            (true, true) => is_constant(x),
            // The first operand is overwritten, so it had better be one that dies here.
            (false, false) => {
                self.selector.use_count(x) > 1
                    && self.selector.use_count(y) == 1
                    && !self.is_carried(x)
            }
            (first, _) => first,
        };
        if swaps { (y, x) } else { (x, y) }
    }

    /// Whether `value` is a phi, whose next value wants the same register.
    pub fn is_carried(&self, value: Value) -> bool {
        matches!(self.func.def_view(value), Some((Op::Phi, _)))
    }

    pub fn place_of(
        &mut self,
        select::Address { base, index, offset }: select::Address,
    ) -> Address {
        let base = match base {
            select::Base::Value(value) => Address::at(self.reg(value)),
            select::Base::Slot(start) => Address::in_frame(Area::Slots, start as i32),
            select::Base::Symbol(symbol) => {
                let direct = Address::fixed(Base::Outside(Reference::Address(symbol)), 0);
                if index.is_some() {
                    Address::at(self.invariant(Invariant::Address(symbol, 0)))
                } else if !self.is_at_fixed_distance(symbol) {
                    let slot = Address::fixed(Base::Outside(Reference::Slot(symbol)), 0);
                    Address::at(self.unary(Opcode::MOV.sized(Size::Qword), slot))
                } else {
                    direct
                }
            }
        };
        match index {
            Some((index, scale)) => base.indexed(self.reg(index), scale).plus(offset),
            None => base.plus(offset),
        }
    }
}

/// Instructions on registers.
impl Lower<'_> {
    pub fn plain(
        &mut self,
        opcode: Opcode,
        implicit: &[Operand],
        field: Field,
        rm: Rm,
        immediate: Immediate,
    ) {
        let (opcode, reg, extension) = match field {
            Field::Reg(operand) => (opcode, Some(operand), None),
            Field::Extension(extension) => (opcode.extended(), None, Some(extension)),
        };
        let (memory, last) = match rm {
            Rm::Reg(operand) => (None, [Some(operand), None]),
            Rm::Mem(Address { memory, base, index }) => {
                (Some(memory), [base, index].map(|it| it.map(Operand::reg_use)))
            }
        };
        let inst =
            Inst::Plain { opcode, implicit: implicit.len() as u8, extension, memory, immediate };
        self.selector
            .emit(inst, implicit.iter().copied().chain(reg).chain(last.into_iter().flatten()));
    }

    /// An instruction that only writes memory or the flags.
    pub fn no_result(&mut self, opcode: Opcode, field: impl Into<Field>, rm: impl Into<Rm>) {
        self.plain(opcode, &[], field.into(), rm.into(), Immediate::NONE);
    }

    /// `result = op rm`, an integer.
    pub fn unary(&mut self, opcode: Opcode, rm: impl Into<Rm>) -> VReg {
        self.produce(RegClass::Int, opcode, rm.into(), Immediate::NONE)
    }

    pub fn produce(
        &mut self,
        class: RegClass,
        opcode: Opcode,
        rm: Rm,
        immediate: Immediate,
    ) -> VReg {
        let result = self.selector.temp(class);
        self.plain(opcode, &[], Field::Reg(Operand::reg_def(result)), rm, immediate);
        result
    }

    /// `result = x op rm`. Unless the opcode is VEX, the result overwrites `x`.
    pub fn binary(&mut self, opcode: Opcode, x: VReg, rm: impl Into<Rm>) -> VReg {
        self.binary_with(opcode, x, rm.into(), Immediate::NONE)
    }

    pub fn binary_with(&mut self, opcode: Opcode, x: VReg, rm: Rm, immediate: Immediate) -> VReg {
        let result = self.selector.temp(x.class());
        let def = if opcode.is_vex() {
            Operand::reg_def(result)
        } else {
            Operand::reg_reuse_def(result, 0)
        };
        self.plain(opcode, &[Operand::reg_use(x)], Field::Reg(def), rm, immediate);
        result
    }

    /// `result = op x` for an opcode with an extension. The result overwrites `x`.
    pub fn in_place(
        &mut self,
        opcode: Opcode,
        extension: u8,
        x: VReg,
        immediate: Immediate,
    ) -> VReg {
        let result = self.selector.temp(x.class());
        let def = Rm::Reg(Operand::reg_reuse_def(result, 0));
        self.plain(opcode, &[Operand::reg_use(x)], Field::Extension(extension), def, immediate);
        result
    }

    pub fn alu(&mut self, op: Alu, size: Size, x: VReg, y: impl Into<Source>) -> VReg {
        match y.into() {
            Source::Rm(rm) => self.binary(Opcode::alu(op).sized(size), x, rm),
            Source::Immediate(value) => {
                let (opcode, immediate) = alu_immediate(value, size);
                self.in_place(opcode, op as u8, x, immediate)
            }
        }
    }

    pub fn shift_by(&mut self, shift: Shift, size: Size, x: VReg, count: u32) -> VReg {
        self.in_place(
            Opcode::SHIFT_IMMEDIATE.sized(size),
            shift as u8,
            x,
            Immediate::byte(count as i32),
        )
    }

    /// `if condition { x } else { y }`, by the flags as they are.
    pub fn cmov(&mut self, condition: Condition, x: impl Into<Rm>, y: VReg) -> VReg {
        self.binary(Opcode::cmov(condition).sized(Size::Qword), y, x)
    }

    /// The low bits of `rm` as a `ty`, zero-extended.
    pub fn read_unsigned(&mut self, ty: Type, rm: impl Into<Rm>) -> VReg {
        match (ty, rm.into()) {
            (Type::I64 | Type::Ptr, Rm::Reg(operand)) => operand.vreg(),
            (Type::I1, rm) => {
                let byte = self.read_unsigned(Type::I8, rm);
                self.alu(Alu::And, Size::Dword, byte, Source::Immediate(1))
            }
            (Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::Ptr, rm) => {
                self.unary(Opcode::zero_extend(Size::of(ty)), rm)
            }
            _ => unreachable!("`{ty}` is not extended by zeros"),
        }
    }
}

impl SelectConstant for Lower<'_> {
    /// An instruction can hold most constants and addresses, so few are made ahead of a loop.
    fn constant(&mut self, bits: u64) -> VReg {
        let is_long = u32::try_from(bits).is_err() && i32::try_from(bits as i64).is_err();
        if is_long { self.invariant(Invariant::Int(bits)) } else { self.make(Invariant::Int(bits)) }
    }

    fn float_constant(&mut self, constant: Constant) -> VReg {
        match constant.bits() {
            0 => self.float_zero(),
            _ => self.invariant(Invariant::Float(constant)),
        }
    }

    fn fixed_address(&mut self, address: select::Address) -> VReg {
        let address = self.place_of(address);
        self.address_in_register(address)
    }

    fn make(&mut self, invariant: Invariant) -> VReg {
        match invariant {
            Invariant::Int(bits) => {
                let result = self.selector.temp(RegClass::Int);
                self.selector.emit(Inst::Constant(bits), [Operand::reg_def(result)]);
                result
            }
            Invariant::Float(it) => {
                self.load(it.ty(), Address::fixed(Base::Constant(it.bits()), 0))
            }
            Invariant::Vector(bits) => {
                let address = self.pooled(bits);
                self.load_16_bytes(address)
            }
            Invariant::Slot(offset) => {
                self.address_in_register(Address::in_frame(Area::Slots, offset))
            }
            Invariant::Address(symbol, offset) | Invariant::Page(symbol, offset) => self
                .fixed_address(select::Address {
                    base: select::Base::Symbol(symbol),
                    index: None,
                    offset,
                }),
        }
    }
}

impl SelectResize for Lower<'_> {
    fn zero_extend(&mut self, ty: Type, x: VReg) -> VReg {
        self.read_unsigned(ty, x)
    }

    fn truncated(&mut self, value: Value, to: Type) -> VReg {
        let rm = self.rm(value, Size::of(to));
        self.read_unsigned(to, rm)
    }

    fn widen_signed(&mut self, value: Value, to: Size) -> VReg {
        if self.func.ty(value) == Type::I1 {
            let bit = self.reg(value);
            return self.negate(to, bit);
        }
        let from = self.size(value);
        let rm = self.rm(value, from);
        self.unary(Opcode::sign_extend(from, to), rm)
    }
}
