//! Integer arithmetic.

use regalloc2::{Operand, VReg};

use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::inst::{
    Arithmetic, Binary, Conversion, Inst, Logical, Unary, Vector,
};
use crate::exec::codegen::a64::operand::{Addend, Bits, Compared, Condition, Flags, Shifted};
use crate::exec::codegen::a64::registers::ZERO;
use crate::exec::codegen::inst::{Bank, Inst::TrapIf, Size};
use crate::exec::codegen::operation::{IntBinary, IntUnary, Logic, Rotation, Shift};
use crate::exec::codegen::target::*;
use crate::ir::{Op, Trap, Type, Value};

impl SelectInt for Lower<'_> {
    fn int_binary(&mut self, op: IntBinary, ty: Type, x: Value, y: Value) -> VReg {
        let result = match op {
            IntBinary::Logic(op) => return self.logic(op, ty, x, y),
            IntBinary::Shift(shift) => return self.shift(shift, ty, x, y),
            IntBinary::HighProduct { signed } => return self.high_product(signed, ty, x, y),
            IntBinary::Rotate(rotation) => self.rotate(rotation, ty, x, y),
            IntBinary::Add => self.add(ty, x, y),
            IntBinary::Sub => self.subtract(ty, x, y),
            IntBinary::Mul => self.multiply(ty, x, y),
            IntBinary::Quotient { signed } => self.divide(signed, ty, x, y).0,
            IntBinary::Remainder { signed } => self.remainder(signed, ty, x, y),
        };
        self.wrap(ty, result)
    }

    fn int_unary(&mut self, op: IntUnary, ty: Type, x: Value) -> VReg {
        let size = Size::full(ty);
        let bits = ty.bits();
        let x = self.reg(x);
        match op {
            IntUnary::Bswap => match Size::of(ty) {
                Size::Byte => x,
                Size::Word => self.unary(Unary::Rev16, size, x),
                Size::Dword | Size::Qword => self.unary(Unary::Rev, size, x),
            },
            IntUnary::Ctpop => self.count_ones(x),
            IntUnary::Ctlz => {
                let zeros = self.unary(Unary::Clz, size, x);
                self.offset(zeros, bits as i32 - size.bits() as i32)
            }
            IntUnary::Cttz => {
                // A bit above a narrow integer stops the count.
                let stop = (bits < 32).then(|| self.constant(1 << bits));
                let x = stop
                    .map_or(x, |stop| self.logical(Logical::Orr, size, x, Bits::register(stop)));
                let reversed = self.unary(Unary::Rbit, size, x);
                self.unary(Unary::Clz, size, reversed)
            }
        }
    }
}

impl Lower<'_> {
    fn add(&mut self, ty: Type, x: Value, y: Value) -> VReg {
        let with = |product, addend| Some((self.factors(product)?, addend));
        if let Some((factors, addend)) = with(y, x).or(with(x, y)) {
            let addend = self.low(addend);
            return self.multiply_add(false, ty, factors, addend);
        }
        let (x, y) = self.commuted(x, y);
        let x = self.low(x);
        let y = self.addend(y);
        self.arithmetic(Arithmetic::Add, Size::full(ty), x, y)
    }

    fn subtract(&mut self, ty: Type, x: Value, y: Value) -> VReg {
        let x = self.low_or_zero(x);
        if let Some(factors) = self.factors(y) {
            return self.multiply_add(true, ty, factors, x);
        }
        let y = if x == ZERO { Addend::Shifted(self.shifted(y)) } else { self.addend(y) };
        self.arithmetic(Arithmetic::Sub, Size::full(ty), x, y)
    }

    /// The operands of a product that nothing else needs, unless a shift gives it sooner.
    fn factors(&self, value: Value) -> Option<[Value; 2]> {
        let Some((Op::Mul, &[x, y])) = self.selector.sole_use(value) else { return None };
        self.shift_for(y).is_none().then_some([x, y])
    }

    /// For a factor that is a power of two or one more: the exponent, and whether it is one more.
    fn shift_for(&self, factor: Value) -> Option<(u32, bool)> {
        let factor = self.func.as_constant(factor)?.bits();
        let power = if factor > 1 { factor & !1 } else { factor };
        power.is_power_of_two().then(|| (power.ilog2(), power != factor))
    }

    fn multiply(&mut self, ty: Type, x: Value, y: Value) -> VReg {
        let Some((count, adds)) = self.shift_for(y) else {
            return self.multiply_add(false, ty, [x, y], ZERO);
        };
        let x = self.low(x);
        let shifted = Addend::Shifted(Shifted::left(x, count));
        self.arithmetic(Arithmetic::Add, Size::full(ty), if adds { x } else { ZERO }, shifted)
    }

    /// Where both factors are sign-extended from 32 bits, the instruction does that too.
    fn multiply_add(&mut self, subtracts: bool, ty: Type, factors: [Value; 2], ra: VReg) -> VReg {
        let narrow = |factor: Value| match self.extension_of(factor) {
            Some((narrow, Size::Dword, true)) => Some(narrow),
            _ => self.func.as_int(factor).filter(|&it| i32::try_from(it).is_ok()).map(|_| factor),
        };
        let size = Size::full(ty);
        let (is_long, factors) = match factors.map(narrow) {
            [Some(x), Some(y)] if size.is_wide() => (true, [x, y]),
            _ => (false, factors),
        };
        let [rn, rm] = factors.map(|factor| self.low(factor));
        self.define(Bank::Int, |rd| Inst::MultiplyAdd { subtracts, is_long, size, rd, rn, rm, ra })
    }

    fn high_product(&mut self, signed: bool, ty: Type, x: Value, y: Value) -> VReg {
        let factors = [x, y].map(|it| self.extend(it, signed, Size::Qword));
        if Size::of(ty).is_wide() {
            let op = if signed { Binary::Smulh } else { Binary::Umulh };
            return self.binary(op, Size::Qword, factors);
        }
        let product = self.product(factors);
        self.extract(product, ty.bits(), 2 * ty.bits() - 1)
    }

    /// Gives the quotient, and the operands as extended. The hardware does not trap, so both cases are
    /// tested for.
    fn divide(&mut self, signed: bool, ty: Type, x: Value, y: Value) -> (VReg, [VReg; 2]) {
        let size = Size::full(ty);
        let operands @ [dividend, divisor] = [x, y].map(|it| self.extend(it, signed, size));
        if self.may_be(y, 0) {
            let trap = TrapIf(Condition::is_zero(size), Trap::DivisionByZero);
            self.selector.emit(trap, [Operand::reg_use(divisor)]);
        }
        if signed && self.may_be(y, -1) {
            // Only the least integer overflows when one is taken from it.
            let rn = self.at_top(ty, dividend);
            self.compare(size, divisor, Addend::Immediate(-1));
            let with = Compared::Immediate(1);
            self.emit(Inst::CompareIf {
                size,
                rn,
                with,
                condition: Flags::Eq,
                otherwise: Flags::Vc,
            });
            self.selector.emit(TrapIf(Condition::Flags(Flags::Vs), Trap::DivisionOverflow), []);
        }
        let op = if signed { Binary::Sdiv } else { Binary::Udiv };
        (self.binary(op, size, operands), operands)
    }

    fn remainder(&mut self, signed: bool, ty: Type, x: Value, y: Value) -> VReg {
        let size = Size::full(ty);
        let (rn, [ra, rm]) = self.divide(signed, ty, x, y);
        self.define(Bank::Int, |rd| Inst::MultiplyAdd {
            subtracts: true,
            is_long: false,
            size,
            rd,
            rn,
            rm,
            ra,
        })
    }

    /// Moves a narrow integer to the top of 32 bits, where it overflows just when it would itself.
    pub(super) fn at_top(&mut self, ty: Type, x: VReg) -> VReg {
        match 32u32.saturating_sub(ty.bits()) {
            0 => x,
            spare => self.or_shifted(ZERO, x, spare),
        }
    }

    /// `x | y << count`, in 32 bits.
    fn or_shifted(&mut self, x: VReg, y: VReg, count: u32) -> VReg {
        self.logical(Logical::Orr, Size::Dword, x, Bits::Shifted(Shifted::left(y, count)))
    }

    fn logic(&mut self, logic: Logic, ty: Type, x: Value, y: Value) -> VReg {
        let op = match logic {
            Logic::And => Logical::And,
            Logic::Or => Logical::Orr,
            Logic::Xor => Logical::Eor,
        };
        let size = Size::full(ty);
        let (x, y) = self.commuted(x, y);
        let mask = self.func.as_constant(y).map(|constant| constant.bits());
        let complement = |value, other| Some((other, self.selector.complemented(value)?));
        let (x, y) = match (logic, mask, complement(y, x).or(complement(x, y))) {
            (Logic::And, Some(mask @ 1..), _) if mask & mask.wrapping_add(1) == 0 => {
                return self.low_bits(x, mask.count_ones());
            }
            // Zero-extended operands give a zero-extended result.
            (_, None, _) if ty.bits() < 32 => (self.reg(x), Bits::register(self.reg(y))),
            (Logic::Or | Logic::Xor, ..) if ty.bits() < 32 => (self.reg(x), self.bits(size, y)),
            (Logic::Xor, Some(mask), _) if mask == ty.mask() => {
                let x = Bits::Complemented(self.shifted(x));
                return self.logical(Logical::Orr, size, ZERO, x);
            }
            (_, None, Some((x, y))) => (self.low(x), Bits::Complemented(self.shifted(y))),
            (Logic::And | Logic::Or | Logic::Xor, ..) => (self.low(x), self.bits(size, y)),
        };
        self.logical(op, size, x, y)
    }

    fn shift(&mut self, shift: Shift, ty: Type, x: Value, count: Value) -> VReg {
        if let Some(count) = self.func.as_int(count) {
            return self.shift_by(shift, ty, x, count as u32 & (ty.bits() - 1));
        }
        let (op, x) = match shift {
            Shift::Shl => (Binary::Lslv, self.low(x)),
            Shift::Lshr => (Binary::Lsrv, self.reg(x)),
            Shift::Ashr => (Binary::Asrv, self.sign_extend(x, Size::full(ty))),
        };
        let count = match (self.count(ty, count), ty.bits()) {
            (_, 1) => ZERO,
            (count, bits @ ..32) => self.extract(count, 0, bits.ilog2() - 1),
            (count, _) => count,
        };
        let shifted = self.binary(op, Size::full(ty), [x, count]);
        self.wrap(ty, shifted)
    }

    fn shift_by(&mut self, shift: Shift, ty: Type, value: Value, count: u32) -> VReg {
        let size = Size::full(ty);
        let top = ty.bits() - 1;
        match shift {
            Shift::Shl => {
                let extension = self.extension_of(value).filter(|_| ty.bits() >= 32);
                let (x, from, signed) = extension.unwrap_or((value, size, false));
                let x = self.low(x);
                let last = (top - count).min(from.bits() - 1);
                self.bitfield(signed, size, x, (size.bits() - count) % size.bits(), last)
            }
            Shift::Lshr => {
                let x = self.low(value);
                self.extract(x, count, top)
            }
            Shift::Ashr => {
                let x = self.low(value);
                let shifted = self.extract_signed(size, x, count, top);
                self.wrap(ty, shifted)
            }
        }
    }

    /// A narrow integer is repeated across 32 bits, where its copies rotate as it would.
    fn rotate(&mut self, rotation: Rotation, ty: Type, x: Value, count: Value) -> VReg {
        let size = Size::full(ty);
        let mut x = if ty.bits() < 32 { self.reg(x) } else { self.low(x) };
        for doubling in ty.bits().ilog2()..5 {
            x = self.or_shifted(x, x, 1 << doubling);
        }
        if let Some(count) = self.func.as_int(count) {
            let right = match rotation {
                Rotation::Left => count.wrapping_neg(),
                Rotation::Right => count,
            };
            let count = (right as u32 % size.bits()) as u8;
            return self.define(Bank::Int, |rd| Inst::Extract { size, rd, rn: x, rm: x, count });
        }
        let count = self.count(ty, count);
        let right = match rotation {
            Rotation::Left => {
                self.arithmetic(Arithmetic::Sub, Size::Dword, ZERO, Addend::register(count))
            }
            Rotation::Right => count,
        };
        self.binary(Binary::Rorv, size, [x, right])
    }

    /// Only the vector unit counts bits, and only those of each byte.
    fn count_ones(&mut self, x: VReg) -> VReg {
        let mut rn = self.convert(Conversion::FromBits, Size::Qword, Size::Qword, x);
        for op in [Vector::CountBits, Vector::SumBytes] {
            rn = self.define(Bank::Float, |rd| Inst::Vector { op, rd, rn });
        }
        self.convert(Conversion::ToBits, Size::Dword, Size::Dword, rn)
    }
}
