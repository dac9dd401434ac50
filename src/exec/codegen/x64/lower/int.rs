//! Integer arithmetic.

use regalloc2::{Operand, RegClass, VReg};

use super::build::{Address, Field, Rm, Source};
use crate::exec::codegen::inst::Inst::TrapIf;
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::{self, IntBinary, IntUnary, Logic, Rotation};
use crate::exec::codegen::target::*;
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::{Alu, Immediate, Opcode, Shift, extension};
use crate::exec::codegen::x64::inst::{Condition, Inst};
use crate::exec::codegen::x64::registers::{RAX, RCX, RDX};
use crate::ir::{Op, Trap, Type, Value};

impl SelectInt for Lower<'_> {
    fn int_binary(&mut self, op: IntBinary, ty: Type, x: Value, y: Value) -> VReg {
        let result = match op {
            IntBinary::Logic(op) => return self.logic(op, ty, x, y),
            IntBinary::Shift(operation::Shift::Lshr) => return self.shift(Shift::Shr, ty, x, y),
            IntBinary::Rotate(Rotation::Left) => return self.rotate(Shift::Rol, ty, x, y),
            IntBinary::Rotate(Rotation::Right) => return self.rotate(Shift::Ror, ty, x, y),
            IntBinary::HighProduct { signed } => return self.high_product(signed, ty, x, y),
            IntBinary::Add => self.add(ty, x, y),
            IntBinary::Sub => self.subtract(ty, x, y),
            IntBinary::Mul => self.multiply(ty, x, y),
            IntBinary::Shift(operation::Shift::Shl) => self.shift(Shift::Shl, ty, x, y),
            IntBinary::Shift(operation::Shift::Ashr) => self.shift(Shift::Sar, ty, x, y),
            IntBinary::Quotient { signed } => self.divide(signed, ty, x, y)[0],
            IntBinary::Remainder { signed } => self.divide(signed, ty, x, y)[1],
        };
        self.wrap(ty, result)
    }

    fn int_unary(&mut self, op: IntUnary, ty: Type, x: Value) -> VReg {
        let size = Size::full(ty);
        let bits = ty.bits();
        let x = self.reg(x);
        match op {
            IntUnary::Bswap if bits <= 8 => x,
            IntUnary::Bswap if bits == 16 => self.shift_by(Shift::Rol, Size::Word, x, 8),
            IntUnary::Bswap => {
                let result = self.selector.temp(RegClass::Int);
                self.selector.emit(
                    Inst::Bswap(size),
                    [Operand::reg_use(x), Operand::reg_reuse_def(result, 0)],
                );
                result
            }
            IntUnary::Ctpop if self.target.popcnt => self.unary(Opcode::POPCNT.sized(size), x),
            IntUnary::Ctpop => self.count_ones(x),
            IntUnary::Ctlz if self.target.bmi && bits >= 32 => {
                self.unary(Opcode::LZCNT.sized(size), x)
            }
            IntUnary::Cttz if self.target.bmi && bits >= 32 => {
                self.unary(Opcode::TZCNT.sized(size), x)
            }
            IntUnary::Ctlz => {
                let highest = self.scan(Opcode::BSR, x, u64::MAX);
                let top = self.constant((bits - 1).into());
                self.alu(Alu::Sub, Size::Dword, top, highest)
            }
            IntUnary::Cttz => self.scan(Opcode::BSF, x, bits.into()),
        }
    }
}

impl Lower<'_> {
    /// Uses `lea` where it can, which overwrites neither operand and can shift one.
    fn add(&mut self, ty: Type, x: Value, y: Value) -> VReg {
        let size = Size::full(ty);
        let (x, y) = self.commuted(x, y);
        if self.selector.load_of(y).is_some() {
            return self.alu_on_values(Alu::Add, size, x, y);
        }
        let small =
            |this: &Self, value| this.immediate(value).filter(|it| it.unsigned_abs() < 1 << 30);
        if let (Some(offset), Some((Op::Mul, &[a, b]))) =
            (small(self, y), self.selector.sole_use(x))
            && let Some(factor @ (3 | 5 | 9)) = self.immediate(b)
        {
            let a = self.low(a);
            return self.unary(
                Opcode::LEA.sized(size),
                Address::at(a).indexed(a, factor as u8 - 1).plus(offset),
            );
        }
        let (offset, terms) = match (small(self, y), self.selector.sole_use(x)) {
            (Some(offset), Some((Op::Add, &[a, b])))
                if !self.is_foldable(a) && !self.is_foldable(b) =>
            {
                (offset, (a, Some(b)))
            }
            (Some(offset), _) => (offset, (x, None)),
            _ => (0, (x, Some(y))),
        };
        let address = match terms {
            (base, None) => Address::at(self.low(base)),
            (a, Some(b)) => {
                let scaled =
                    |base, index| self.scaled(index).map(|(index, scale)| (base, index, scale));
                let (base, index, scale) = scaled(a, b).or(scaled(b, a)).unwrap_or((a, b, 1));
                Address::at(self.low(base)).indexed(self.low(index), scale)
            }
        };
        self.unary(Opcode::LEA.sized(size), address.plus(offset))
    }

    fn scaled(&self, value: Value) -> Option<(Value, u8)> {
        let Some((Op::Shl, &[x, count])) = self.selector.sole_use(value) else { return None };
        self.immediate(count).filter(|count| (1..4).contains(count)).map(|count| (x, 1 << count))
    }

    fn subtract(&mut self, ty: Type, x: Value, y: Value) -> VReg {
        let size = Size::full(ty);
        match (self.immediate(x), self.immediate(y).and_then(i32::checked_neg)) {
            (_, Some(negated)) => {
                let address = Address::at(self.low(x)).plus(negated);
                self.unary(Opcode::LEA.sized(size), address)
            }
            (Some(0), _) => {
                let y = self.low(y);
                self.negate(size, y)
            }
            _ => self.alu_on_values(Alu::Sub, size, x, y),
        }
    }

    pub fn negate(&mut self, size: Size, x: VReg) -> VReg {
        self.in_place(Opcode::UNARY.sized(size), extension::NEG, x, Immediate::NONE)
    }

    fn alu_on_values(&mut self, op: Alu, size: Size, x: Value, y: Value) -> VReg {
        let (x, y) = (self.low(x), self.source(y, size));
        self.alu(op, size, x, y)
    }

    fn logic(&mut self, op: Logic, ty: Type, x: Value, y: Value) -> VReg {
        let mut size = Size::full(ty);
        let (x, y) = self.commuted(x, y);
        let alu = match op {
            Logic::And => Alu::And,
            Logic::Or => Alu::Or,
            Logic::Xor => Alu::Xor,
        };
        let mask = self.func.as_constant(y).map(|constant| constant.bits());
        let low_part =
            [Type::I8, Type::I16, Type::I32].into_iter().find(|part| mask == Some(part.mask()));
        if let (Alu::And, Some(part)) = (alu, low_part) {
            let rm = self.rm(x, Size::of(part));
            return self.read_unsigned(part, rm);
        }
        if ty.bits() < 32 {
            // Zero-extended operands give a zero-extended result.
            let y = mask.map_or_else(|| self.reg(y).into(), |mask| Source::Immediate(mask as i32));
            let x = self.reg(x);
            return self.alu(alu, size, x, y);
        }
        match (alu, mask) {
            (Alu::Xor, Some(mask)) if mask == ty.mask() => {
                let x = self.low(x);
                return self.in_place(
                    Opcode::UNARY.sized(size),
                    extension::NOT,
                    x,
                    Immediate::NONE,
                );
            }
            (Alu::And, Some(mask)) if mask <= u32::MAX.into() => {
                size = Size::Dword;
                let x = self.low(x);
                return self.alu(alu, size, x, Source::Immediate(mask as i32));
            }
            (Alu::And, None) if self.target.bmi => {
                let low_bits = |mask, other| Some((self.count_of_ones(mask)?, other));
                if let Some((count, other)) = low_bits(x, y).or(low_bits(y, x)) {
                    let count = self.count(ty, count);
                    let count = self.alu(
                        Alu::And,
                        Size::Dword,
                        count,
                        Source::Immediate(ty.bits() as i32 - 1),
                    );
                    let other = self.rm(other, size);
                    return self.binary(Opcode::BZHI.sized(size), count, other);
                }
                let negated = |value, other| Some((self.selector.complemented(value)?, other));
                if let Some((inverse, other)) = negated(x, y).or(negated(y, x)) {
                    let (inverse, other) = (self.low(inverse), self.rm(other, size));
                    return self.binary(Opcode::ANDN.sized(size), inverse, other);
                }
            }
            _ => {}
        }
        self.alu_on_values(alu, size, x, y)
    }

    /// The `n` of a `mask` that is `(1 << n) - 1` or `!(-1 << n)`, and that nothing else needs.
    fn count_of_ones(&self, mask: Value) -> Option<Value> {
        let (op, &[shifted, last]) = self.selector.sole_use(mask)? else { return None };
        let (Op::Shl, &[first, count]) = self.selector.sole_use(shifted)? else { return None };
        let form = (op, self.immediate(first)?, self.immediate(last)?);
        matches!(form, (Op::Add, 1, -1) | (Op::Xor, -1, -1)).then_some(count)
    }

    fn multiply(&mut self, ty: Type, x: Value, y: Value) -> VReg {
        let size = Size::full(ty);
        let (x, y) = self.commuted(x, y);
        match self.immediate(y) {
            Some(factor @ (2 | 3 | 5 | 9)) => {
                let x = self.low(x);
                self.unary(Opcode::LEA.sized(size), Address::at(x).indexed(x, factor as u8 - 1))
            }
            Some(factor @ 1..) if factor.count_ones() == 1 => {
                let x = self.low(x);
                self.shift_by(Shift::Shl, size, x, factor.ilog2())
            }
            // Two steps of one cycle are quicker than a product.
            Some(factor @ 1..) if matches!(factor >> factor.trailing_zeros(), 3 | 5 | 9) => {
                let (x, zeros) = (self.low(x), factor.trailing_zeros());
                let odd = Address::at(x).indexed(x, (factor >> zeros) as u8 - 1);
                let odd = self.unary(Opcode::LEA.sized(size), odd);
                self.shift_by(Shift::Shl, size, odd, zeros)
            }
            Some(factor @ (7 | 15 | 17 | 31 | 33 | 63 | 65 | 127 | 129)) => {
                let (x, power) = (self.low(x), (factor + 1).ilog2());
                let shifted = self.shift_by(Shift::Shl, size, x, power);
                self.alu(if factor > 1 << power { Alu::Add } else { Alu::Sub }, size, shifted, x)
            }
            _ => self.imul(size, x, y),
        }
    }

    /// The one way to multiply that tells of a signed overflow.
    pub fn imul(&mut self, size: Size, x: Value, y: Value) -> VReg {
        match self.immediate(y) {
            Some(factor) => {
                let (opcode, immediate) = match i8::try_from(factor) {
                    Ok(_) => (Opcode::IMUL_SHORT, Immediate::byte(factor)),
                    Err(_) => (Opcode::IMUL_IMMEDIATE, Immediate::sized(factor, size)),
                };
                let rm = self.rm(x, size);
                self.produce(RegClass::Int, opcode.sized(size), rm, immediate)
            }
            None => {
                let (x, y) = (self.low(x), self.rm(y, size));
                self.binary(Opcode::IMUL.sized(size), x, y)
            }
        }
    }

    fn high_product(&mut self, signed: bool, ty: Type, x: Value, y: Value) -> VReg {
        let [x, y] = [x, y].map(|it| self.extend(it, signed, Size::Qword));
        if ty == Type::I64 {
            let kind = if signed { extension::IMUL } else { extension::MUL };
            return self.double_width(kind, Size::Qword, y, None, x.into())[1];
        }
        let product = self.binary(Opcode::IMUL.sized(Size::Qword), x, y);
        let high = self.shift_by(Shift::Shr, Size::Qword, product, ty.bits());
        if signed && ty != Type::I32 { self.zero_extend(ty, high) } else { high }
    }

    /// A multiplication or division on `rdx:rax`. Gives those two afterwards.
    pub fn double_width(
        &mut self,
        kind: u8,
        size: Size,
        low: VReg,
        high: Option<VReg>,
        rm: Rm,
    ) -> [VReg; 2] {
        let results = [(); 2].map(|()| self.selector.temp(RegClass::Int));
        let mut implicit = vec![
            Operand::reg_fixed_use(low, RAX),
            Operand::reg_fixed_def(results[0], RAX),
            Operand::reg_fixed_def(results[1], RDX),
        ];
        implicit.extend(high.map(|high| Operand::reg_fixed_use(high, RDX)));
        self.plain(
            Opcode::UNARY.sized(size),
            &implicit,
            Field::Extension(kind),
            rm,
            Immediate::NONE,
        );
        results
    }

    /// Gives the quotient and the remainder.
    fn divide(&mut self, signed: bool, ty: Type, x: Value, y: Value) -> [VReg; 2] {
        let size = Size::full(ty);
        let [dividend, divisor] = [x, y].map(|it| self.extend(it, signed, size));
        if self.may_be(y, 0) {
            self.no_result(Opcode::TEST.sized(size), divisor, divisor);
            self.selector.emit(TrapIf(Condition::EQUAL, Trap::DivisionByZero), []);
        }
        if signed && self.may_be(y, -1) {
            // Zero just if the dividend is the least integer and the divisor is -1.
            let least = self.constant(u64::MAX << (ty.bits() - 1));
            let differs = self.alu(Alu::Xor, size, least, dividend);
            let next = self.unary(Opcode::LEA.sized(size), Address::at(divisor).plus(1));
            self.alu(Alu::Or, size, differs, next);
            self.selector.emit(TrapIf(Condition::EQUAL, Trap::DivisionOverflow), []);
        }
        let (kind, [low, high]) = if signed {
            // With the low half as a result, it is sure to be found in place.
            let [low, high] = [(); 2].map(|()| self.selector.temp(RegClass::Int));
            let results = [Operand::reg_fixed_def(low, RAX), Operand::reg_fixed_def(high, RDX)];
            let operands = [Operand::reg_fixed_use(dividend, RAX), results[0], results[1]];
            self.selector.emit(Inst::SpreadSign(size), operands);
            (extension::IDIV, [low, high])
        } else {
            (extension::DIV, [dividend, self.constant(0)])
        };
        self.double_width(kind, size, low, Some(high), divisor.into())
    }

    fn shift(&mut self, shift: Shift, ty: Type, x: Value, count: Value) -> VReg {
        let size = Size::full(ty);
        let is_narrow = ty.bits() < 32;
        let x = match shift {
            Shift::Sar if is_narrow => self.sign_extend(x, size),
            Shift::Shr if is_narrow => self.reg(x),
            Shift::Sar | Shift::Shr | Shift::Shl | Shift::Rol | Shift::Ror => self.low(x),
        };
        if let Some(count) = self.func.as_int(count) {
            return match (shift, count as u32 & (ty.bits() - 1)) {
                (Shift::Shl, 1) => {
                    self.unary(Opcode::LEA.sized(size), Address::at(x).indexed(x, 1))
                }
                (_, count) => self.shift_by(shift, size, x, count),
            };
        }
        let mut count = self.count(ty, count);
        if is_narrow {
            count = self.alu(Alu::And, size, count, Source::Immediate(ty.bits() as i32 - 1));
        }
        match Opcode::shift_by_register(shift).filter(|_| self.target.bmi) {
            Some(opcode) => self.binary(opcode.sized(size), count, x),
            None => self.shift_by_cl(shift, size, x, count),
        }
    }

    fn rotate(&mut self, shift: Shift, ty: Type, x: Value, count: Value) -> VReg {
        let size = Size::of(ty);
        let x = self.reg(x);
        match self.func.as_int(count).map(|count| count as u32 & (ty.bits() - 1)) {
            _ if ty == Type::I1 => x,
            Some(count) if self.target.bmi && size >= Size::Dword => {
                let right =
                    if shift == Shift::Ror { count } else { (ty.bits() - count) % ty.bits() };
                self.produce(
                    RegClass::Int,
                    Opcode::RORX.sized(size),
                    x.into(),
                    Immediate::byte(right as i32),
                )
            }
            Some(count) => self.shift_by(shift, size, x, count),
            None => {
                let count = self.count(ty, count);
                self.shift_by_cl(shift, size, x, count)
            }
        }
    }

    fn shift_by_cl(&mut self, shift: Shift, size: Size, x: VReg, count: VReg) -> VReg {
        let result = self.selector.temp(RegClass::Int);
        let implicit = [Operand::reg_use(x), Operand::reg_fixed_use(count, RCX)];
        let def = Rm::Reg(Operand::reg_reuse_def(result, 0));
        self.plain(
            Opcode::SHIFT_CL.sized(size),
            &implicit,
            Field::Extension(shift as u8),
            def,
            Immediate::NONE,
        );
        result
    }

    /// The number of the highest or lowest set bit, or `none`.
    fn scan(&mut self, opcode: Opcode, x: VReg, none: u64) -> VReg {
        let none = self.constant(none);
        let found = self.unary(opcode.sized(Size::Qword), x);
        self.cmov(Condition::EQUAL, none, found)
    }

    /// Adds neighbouring fields of 1, 2, 4, … bits.
    fn count_ones(&mut self, mut x: VReg) -> VReg {
        for width in [1, 2, 4, 8, 16, 32] {
            let mask = self.constant(u64::MAX / ((1 << width) + 1));
            let shifted = self.shift_by(Shift::Shr, Size::Qword, x, width);
            let [odd, even] = [shifted, x].map(|part| self.alu(Alu::And, Size::Qword, part, mask));
            x = self.alu(Alu::Add, Size::Qword, odd, even);
        }
        x
    }
}
