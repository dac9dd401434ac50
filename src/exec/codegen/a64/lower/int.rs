//! Integer arithmetic.

use regalloc2::{Operand, VReg};

use super::build::ZERO;
use crate::exec::codegen::inst::{Inst, Size};
use crate::exec::codegen::lower::Lower;
use crate::exec::codegen::target::encode::{COMPLEMENT, Flags, bitfield, precise, sized, word};
use crate::exec::codegen::target::inst::Condition;
use crate::ir::{Op, Trap, Type, Value};

impl Lower<'_> {
    pub fn int_binary(&mut self, op: Op, ty: Type, x: Value, y: Value) -> VReg {
        let result = match op {
            Op::And | Op::Or | Op::Xor => return self.logic(op, ty, x, y),
            Op::Shl | Op::Lshr | Op::Ashr => return self.shift(op, ty, x, y),
            Op::Smulh | Op::Umulh => return self.high_product(op == Op::Smulh, ty, x, y),
            Op::Rotl | Op::Rotr => self.rotate(op, ty, x, y),
            Op::Add => self.add(ty, x, y),
            Op::Sub => self.subtract(ty, x, y),
            Op::Mul => self.multiply(ty, x, y),
            _ => self.divide(op, ty, x, y),
        };
        self.wrap(ty, result)
    }

    pub fn add(&mut self, ty: Type, x: Value, y: Value) -> VReg {
        let with = |product, addend| Some((self.factors(product)?, addend));
        if let Some((factors, addend)) = with(y, x).or(with(x, y)) {
            let addend = self.low(addend);
            return self.multiply_add(word!(madd w0, w0, w0, w0), ty, factors, addend);
        }
        let (x, y) = self.commuted(x, y);
        let (x, form) =
            (self.low(x), self.arithmetic(sized(word!(add w0, w0, w0), Size::full(ty)), y));
        self.op_with(x, form)
    }

    fn subtract(&mut self, ty: Type, x: Value, y: Value) -> VReg {
        let (word, x) = (sized(word!(sub w0, w0, w0), Size::full(ty)), self.low_or_zero(x));
        if let Some(factors) = self.factors(y) {
            return self.multiply_add(word!(msub w0, w0, w0, w0), ty, factors, x);
        }
        let form = if x == ZERO { self.shifted(word, y) } else { self.arithmetic(word, y) };
        self.op_with(x, form)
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
            return self.multiply_add(word!(madd w0, w0, w0, w0), ty, [x, y], ZERO);
        };
        let x = self.low(x);
        let word = sized(word!(add w0, w0, w0), Size::full(ty)) | count << 10;
        self.op(word, &[if adds { x } else { ZERO }, x])
    }

    /// Where both factors are sign-extended from 32 bits, the instruction does that too.
    fn multiply_add(&mut self, word: u32, ty: Type, factors: [Value; 2], addend: VReg) -> VReg {
        const SIGNED_LONG: u32 = 1 << 21;
        let narrow = |factor: Value| match self.extension_of(factor) {
            Some((narrow, Size::Dword, true)) => Some(narrow),
            _ => self.func.as_int(factor).filter(|&it| i32::try_from(it).is_ok()).map(|_| factor),
        };
        let (word, factors) = match factors.map(narrow) {
            [Some(x), Some(y)] if ty.bits() == 64 => (word | SIGNED_LONG, [x, y]),
            _ => (word, factors),
        };
        let [x, y] = factors.map(|factor| self.low(factor));
        self.op(sized(word, Size::full(ty)), &[x, y, addend])
    }

    fn high_product(&mut self, signed: bool, ty: Type, x: Value, y: Value) -> VReg {
        let factors = [x, y].map(|it| self.extend(it, signed, Size::Qword));
        match ty {
            Type::I64 if signed => self.op(word!(smulh x0, x0, x0), &factors),
            Type::I64 => self.op(word!(umulh x0, x0, x0), &factors),
            _ => {
                let product = self.op(word!(mul x0, x0, x0), &factors);
                self.extract(product, ty.bits(), 2 * ty.bits() - 1)
            }
        }
    }

    /// The hardware does not trap, so both cases are tested for.
    fn divide(&mut self, op: Op, ty: Type, x: Value, y: Value) -> VReg {
        let (size, signed) = (Size::full(ty), matches!(op, Op::Sdiv | Op::Srem));
        let [dividend, divisor] = [x, y].map(|it| self.extend(it, signed, size));
        if self.may_be(y, 0) {
            let trap = Inst::TrapIf(Condition::is_zero(size), Trap::DivisionByZero);
            self.selector.emit(trap, [Operand::reg_use(divisor)]);
        }
        if signed && self.may_be(y, -1) {
            // Only the least integer overflows when one is taken from it.
            let top = self.at_top(ty, dividend);
            self.compare(sized(word!(cmn w0, 1), size), &[divisor]);
            self.compare(
                Flags::EQ.or_else(sized(word!(ccmp w0, 1, 0, eq), size), Flags::VC),
                &[top],
            );
            self.selector.emit(Inst::TrapIf(Flags::VS.into(), Trap::DivisionOverflow), []);
        }
        let word = if signed { word!(sdiv w0, w0, w0) } else { word!(udiv w0, w0, w0) };
        let quotient = self.op(sized(word, size), &[dividend, divisor]);
        match op {
            Op::Sdiv | Op::Udiv => quotient,
            _ => self.op(sized(word!(msub w0, w0, w0, w0), size), &[quotient, divisor, dividend]),
        }
    }

    /// Moves a narrow integer to the top of 32 bits, where it overflows just when it would itself.
    pub(super) fn at_top(&mut self, ty: Type, x: VReg) -> VReg {
        match 32u32.saturating_sub(ty.bits()) {
            0 => x,
            spare => self.op(word!(orr w0, w0, w0) | spare << 10, &[ZERO, x]),
        }
    }

    fn logic(&mut self, op: Op, ty: Type, x: Value, y: Value) -> VReg {
        let word = match op {
            Op::And => word!(and w0, w0, w0),
            Op::Or => word!(orr w0, w0, w0),
            _ => word!(eor w0, w0, w0),
        };
        let (word, (x, y)) = (sized(word, Size::full(ty)), self.commuted(x, y));
        let mask = self.func.as_constant(y).map(|constant| constant.bits());
        let complement = |value, other| Some((other, self.selector.complemented(value)?));
        let (x, form) = match (op, mask, complement(y, x).or(complement(x, y))) {
            (Op::And, Some(mask @ 1..), _) if mask & mask.wrapping_add(1) == 0 => {
                return self.low_bits(x, mask.count_ones());
            }
            // Zero-extended operands give a zero-extended result.
            (_, None, _) if ty.bits() < 32 => (self.reg(x), (word, Some(self.reg(y)))),
            (Op::Or | Op::Xor, ..) if ty.bits() < 32 => (self.reg(x), self.logical(word, y)),
            (Op::Xor, Some(mask), _) if mask == ty.mask() => {
                (ZERO, self.shifted(sized(word!(orn w0, w0, w0), Size::full(ty)), x))
            }
            (_, None, Some((x, y))) => (self.low(x), self.shifted(word | COMPLEMENT, y)),
            _ => (self.low(x), self.logical(word, y)),
        };
        self.op_with(x, form)
    }

    fn shift(&mut self, op: Op, ty: Type, x: Value, count: Value) -> VReg {
        if let Some(count) = self.func.as_int(count) {
            return self.shift_by(op, ty, x, count as u32 & (ty.bits() - 1));
        }
        let (word, x) = match op {
            Op::Shl => (word!(lslv w0, w0, w0), self.low(x)),
            Op::Lshr => (word!(lsrv w0, w0, w0), self.reg(x)),
            _ => (word!(asrv w0, w0, w0), self.sign_extend(x, Size::full(ty))),
        };
        let count = match (self.count(ty, count), ty.bits()) {
            (_, 1) => ZERO,
            (count, bits @ ..32) => self.extract(count, 0, bits.ilog2() - 1),
            (count, _) => count,
        };
        let shifted = self.op(sized(word, Size::full(ty)), &[x, count]);
        self.wrap(ty, shifted)
    }

    fn shift_by(&mut self, op: Op, ty: Type, value: Value, count: u32) -> VReg {
        let (size, top) = (Size::full(ty), ty.bits() - 1);
        if op == Op::Shl {
            let (word, x, from) = match self.extension_of(value).filter(|_| ty.bits() >= 32) {
                Some((x, from, true)) => (word!(sbfm w0, w0, 0, 0), x, from),
                Some((x, from, false)) => (word!(ubfm w0, w0, 0, 0), x, from),
                None => (word!(ubfm w0, w0, 0, 0), value, size),
            };
            let (x, last) = (self.low(x), (top - count).min(from.bits() - 1));
            return self.op(bitfield(word, size, (size.bits() - count) % size.bits(), last), &[x]);
        }
        let x = self.low(value);
        if op == Op::Lshr {
            return self.extract(x, count, top);
        }
        let shifted = self.extract_signed(size, x, count, top);
        self.wrap(ty, shifted)
    }

    /// A narrow integer is repeated across 32 bits, where its copies rotate as it would.
    fn rotate(&mut self, op: Op, ty: Type, x: Value, count: Value) -> VReg {
        let size = Size::full(ty);
        let mut x = if ty.bits() < 32 { self.reg(x) } else { self.low(x) };
        for doubling in ty.bits().ilog2()..5 {
            x = self.op(word!(orr w0, w0, w0) | 1 << doubling << 10, &[x, x]);
        }
        if let Some(count) = self.func.as_int(count) {
            let right = if op == Op::Rotr { count } else { count.wrapping_neg() };
            let word = precise(sized(word!(extr w0, w0, w0, 0), size), size);
            return self.op(word | (right as u32 % size.bits()) << 10, &[x, x]);
        }
        let mut count = self.count(ty, count);
        if op == Op::Rotl {
            count = self.op(word!(sub w0, w0, w0), &[ZERO, count]);
        }
        self.op(sized(word!(rorv w0, w0, w0), size), &[x, count])
    }

    pub fn int_unary(&mut self, op: Op, ty: Type, x: Value) -> VReg {
        let (size, bits, x) = (Size::full(ty), ty.bits(), self.reg(x));
        let leading_zeros = sized(word!(clz w0, w0), size);
        match op {
            Op::Bswap if bits <= 8 => x,
            Op::Bswap if bits == 16 => self.op(word!(rev16 w0, w0), &[x]),
            Op::Bswap if bits == 32 => self.op(word!(rev w0, w0), &[x]),
            Op::Bswap => self.op(word!(rev x0, x0), &[x]),
            // Only the vector unit counts bits, and only those of each byte.
            Op::Ctpop => {
                let bytes = self.float_op(word!(fmov d0, x0), &[x]);
                let counts = self.float_op(word!(cnt v0.b8, v0.b8), &[bytes]);
                let sum = self.float_op(word!(addv b0, v0.b8), &[counts]);
                self.op(word!(fmov w0, s0), &[sum])
            }
            Op::Ctlz => {
                let zeros = self.op(leading_zeros, &[x]);
                self.offset(zeros, bits as i32 - size.bits() as i32)
            }
            _ => {
                // A bit above a narrow integer stops the count.
                let stop = (bits < 32).then(|| self.constant(1 << bits));
                let x = stop.map_or(x, |stop| self.op(word!(orr w0, w0, w0), &[x, stop]));
                let reversed = self.op(sized(word!(rbit w0, w0), size), &[x]);
                self.op(leading_zeros, &[reversed])
            }
        }
    }
}
