//! Operands, and the few patterns of instruction from which all else is built.

use regalloc2::{Operand, VReg};
use smallvec::SmallVec;

use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::inst::{Arithmetic, Binary, Conversion, Inst, Logical, Role, Unary};
use crate::exec::codegen::a64::operand::{Addend, Bits, Extension, Shifted, Transfer};
use crate::exec::codegen::a64::registers::ZERO;
use crate::exec::codegen::a64::selected::Selected;
use crate::exec::codegen::inst::{Bank, Inst::Machine, Size};
use crate::exec::codegen::operation::Shift;
use crate::exec::codegen::target::*;
use crate::ir::{Op, Type, Value};

/// Operands from IR values.
impl Lower<'_> {
    /// Like [`low`](Self::low), and [`ZERO`] for an integer that is. Beside an immediate or an extension,
    /// there is no such register.
    pub(super) fn low_or_zero(&mut self, value: Value) -> VReg {
        let is_zero = self.func.as_constant(value).is_some_and(|it| it.bits() == 0);
        if is_zero { ZERO } else { self.low(value) }
    }

    /// The low bits of `y`, for an addition, a subtraction or a comparison.
    pub(super) fn addend(&mut self, y: Value) -> Addend<VReg> {
        if let Some(immediate) =
            self.func.as_constant(y).and_then(|it| Addend::immediate(it.signed()))
        {
            return immediate;
        }
        match self.extended(y) {
            Some((narrow, extension, count)) => {
                Addend::Extended { rm: self.low(narrow), extension, count }
            }
            None => Addend::Shifted(self.shifted(y)),
        }
    }

    /// The same for a logical operation of `size`.
    pub(super) fn bits(&mut self, size: Size, y: Value) -> Bits<VReg> {
        let mask = self.func.as_constant(y).and_then(|mask| Bits::mask(size, mask.bits()));
        mask.unwrap_or_else(|| Bits::Shifted(self.shifted(y)))
    }

    pub(super) fn shifted(&mut self, y: Value) -> Shifted<VReg> {
        match self.shift_of(y) {
            Some((_, x, 0)) => Shifted::left(self.low(x), 0),
            Some((shift, x, count)) => Shifted { rm: self.low(x), shift, count: count as u8 },
            None => Shifted::left(self.low(y), 0),
        }
    }

    /// `value` as a shift by a constant, if it fills a register and nothing else needs it.
    pub(super) fn shift_of(&self, value: Value) -> Option<(Shift, Value, u32)> {
        let bits = Some(self.func.ty(value).bits()).filter(|&bits| bits >= 32)?;
        let (shift, x, count) = match self.selector.sole_use(value)? {
            (Op::Shl, &[x, count]) => (Shift::Shl, x, count),
            (Op::Lshr, &[x, count]) => (Shift::Lshr, x, count),
            (Op::Ashr, &[x, count]) => (Shift::Ashr, x, count),
            _ => return None,
        };
        Some((shift, x, self.func.as_int(count)? as u32 & (bits - 1)))
    }

    /// `value` as the low bits of another, extended and then shifted left a little.
    fn extended(&self, value: Value) -> Option<(Value, Extension, u8)> {
        let (value, count) = match self.shift_of(value) {
            Some((Shift::Shl, x, count @ ..=4)) => (x, count as u8),
            _ => (value, 0),
        };
        let (narrow, from, signed) = self.extension_of(value)?;
        Some((narrow, Extension { from, signed }, count))
    }

    /// What `value` extends, from which size, and whether by its sign. Only if that takes an instruction.
    pub(super) fn extension_of(&self, value: Value) -> Option<(Value, Size, bool)> {
        let func = self.func;
        match self.selector.sole_use(value)? {
            (_, &[x]) if func.ty(x) == Type::I1 => None,
            (Op::Sext, &[x]) => Some((x, self.size(x), true)),
            (Op::Zext, &[x]) => {
                matches!(func.def_view(x), Some((Op::Trunc, _))).then(|| (x, self.size(x), false))
            }
            (Op::And, &[x, mask]) => {
                let mask = func.as_constant(mask)?.bits();
                let part =
                    [Type::I8, Type::I16, Type::I32].into_iter().find(|it| it.mask() == mask);
                Some((x, Size::of(part?), false)).filter(|_| self.shift_of(x).is_none())
            }
            _ => None,
        }
    }

    /// The operands of a commutative operation, with second the one that can be part of the instruction.
    pub(super) fn commuted(&self, x: Value, y: Value) -> (Value, Value) {
        let gain = |value: Value| match self.func.as_constant(value) {
            Some(_) => 2,
            None => u8::from(self.shift_of(value).is_some() || self.extension_of(value).is_some()),
        };
        if gain(x) > gain(y) { (y, x) } else { (x, y) }
    }
}

/// Instructions on registers.
impl Lower<'_> {
    pub(super) fn emit(&mut self, inst: impl Into<Selected<VReg>>) {
        let mut operands = SmallVec::<[Operand; 4]>::new();
        let inst = inst.into().map(|register, role| {
            operands.extend((register != ZERO).then(|| match role {
                Role::Use => Operand::reg_use(register),
                Role::Def => Operand::reg_def(register),
                Role::Overwrite => Operand::reg_reuse_def(register, 1),
                Role::LateUse => Operand::reg_use_at_end(register),
                Role::EarlyDef => Operand::reg_def_at_start(register),
            }));
            register
        });
        self.selector.emit(Machine(inst), operands);
    }

    /// Emits what `build` makes of a new register, and gives that register.
    pub(super) fn define<I: Into<Selected<VReg>>>(
        &mut self,
        bank: Bank,
        build: impl FnOnce(VReg) -> I,
    ) -> VReg {
        let result = self.selector.temp(bank.class());
        self.emit(build(result));
        result
    }

    pub(super) fn arithmetic(
        &mut self,
        op: Arithmetic,
        size: Size,
        rn: VReg,
        addend: Addend<VReg>,
    ) -> VReg {
        self.define(Bank::Int, |rd| Inst::Arithmetic { op, size, rd, rn, addend })
    }

    /// Sets the flags as a subtraction would.
    pub(super) fn compare(&mut self, size: Size, rn: VReg, addend: Addend<VReg>) {
        self.emit(Inst::Arithmetic { op: Arithmetic::Subs, size, rd: ZERO, rn, addend });
    }

    pub(super) fn logical(&mut self, op: Logical, size: Size, rn: VReg, bits: Bits<VReg>) -> VReg {
        self.define(Bank::Int, |rd| Inst::Logical { op, size, rd, rn, bits })
    }

    pub(super) fn unary(&mut self, op: Unary, size: Size, rn: VReg) -> VReg {
        self.define(Bank::Int, |rd| Inst::Unary { op, size, rd, rn })
    }

    pub(super) fn binary(&mut self, op: Binary, size: Size, [rn, rm]: [VReg; 2]) -> VReg {
        self.define(Bank::Int, |rd| Inst::Binary { op, size, rd, rn, rm })
    }

    /// The low 64 bits of a product.
    pub(super) fn product(&mut self, [rn, rm]: [VReg; 2]) -> VReg {
        let size = Size::Qword;
        self.define(Bank::Int, |rd| Inst::MultiplyAdd {
            subtracts: false,
            is_long: false,
            size,
            rd,
            rn,
            rm,
            ra: ZERO,
        })
    }

    pub(super) fn convert(&mut self, op: Conversion, int: Size, float: Size, rn: VReg) -> VReg {
        let bank = match op {
            Conversion::ToBits | Conversion::Fcvtzs | Conversion::Fcvtzu => Bank::Int,
            Conversion::FromBits | Conversion::Scvtf | Conversion::Ucvtf => Bank::Float,
        };
        self.define(bank, |rd| Inst::Convert { op, int, float, rd, rn })
    }

    pub(super) fn number(&mut self, number: i64) -> Addend<VReg> {
        Addend::immediate(number).unwrap_or_else(|| Addend::register(self.constant(number as u64)))
    }

    pub(super) fn offset(&mut self, base: VReg, offset: i32) -> VReg {
        if offset == 0 {
            return base;
        }
        let offset = self.number(offset.into());
        self.arithmetic(Arithmetic::Add, Size::Qword, base, offset)
    }

    /// Rotates right, and extends from what was the bit `top`.
    pub(super) fn bitfield(
        &mut self,
        signed: bool,
        size: Size,
        rn: VReg,
        rotation: u32,
        top: u32,
    ) -> VReg {
        let [rotation, top] = [rotation, top].map(|bit| bit as u8);
        self.define(Bank::Int, |rd| Inst::Bitfield { signed, size, rd, rn, rotation, top })
    }

    /// The bits of `x` from `first` to `last`, zero-extended.
    pub(super) fn extract(&mut self, x: VReg, first: u32, last: u32) -> VReg {
        match (first, last) {
            (0, 31) => self.logical(Logical::Orr, Size::Dword, ZERO, Bits::register(x)),
            (_, ..32) => self.bitfield(false, Size::Dword, x, first, last),
            (_, 32..) => self.bitfield(false, Size::Qword, x, first, last),
        }
    }

    /// The same, sign-extended to `size`.
    pub(super) fn extract_signed(&mut self, size: Size, x: VReg, first: u32, last: u32) -> VReg {
        self.bitfield(true, size, x, first, last)
    }

    pub(super) fn low_bits(&mut self, value: Value, width: u32) -> VReg {
        let (x, first) = match self.shift_of(value) {
            Some((Shift::Lshr, x, count)) => (x, count),
            _ => (value, 0),
        };
        let x = self.low(x);
        let end = self.func.ty(value).bits().min(first + width);
        self.extract(x, first, end - 1)
    }
}

impl SelectResize for Lower<'_> {
    fn zero_extend(&mut self, ty: Type, x: VReg) -> VReg {
        if ty.bits() == 64 { x } else { self.extract(x, 0, ty.bits() - 1) }
    }

    fn truncated(&mut self, value: Value, to: Type) -> VReg {
        self.low_bits(value, to.bits())
    }

    fn widen_signed(&mut self, value: Value, to: Size) -> VReg {
        if let Some(pointer) = self.selector.load_of(value) {
            let from = self.size(value);
            let address = self.address_for(pointer, from.bytes().into());
            return self.load_by(Transfer::LoadSigned { from, to }, Bank::Int, address);
        }
        let x = self.low(value);
        self.extract_signed(to, x, 0, self.func.ty(value).bits() - 1)
    }
}
