//! Arithmetic and comparison on integers of any width.

use super::super::types::{Ty, limb_type};
use super::{Emitter, Operand, Parts};
use crate::Result;
use crate::ir::{IntCond, Op, Type, Value};

impl Emitter<'_> {
    /// The integer with the low bits of `limbs`, which go on with `fill`.
    pub fn int_from_limbs(&mut self, bits: u32, limbs: &[u64], fill: u64) -> Operand {
        let limb = |index: u32| {
            let limb = limbs.get(index as usize).copied().unwrap_or(fill);
            let mask = u64::MAX >> (64 * (index + 1)).saturating_sub(bits);
            self.func.int(limb_type(bits), (limb & mask) as i64)
        };
        Operand { ty: Ty::Int(bits), parts: (0..bits.div_ceil(64)).map(limb).collect() }
    }

    pub fn int(&mut self, bits: u32, value: i64) -> Operand {
        self.int_from_limbs(bits, &[value as u64], (value >> 63) as u64)
    }

    /// The least and the greatest integer of a width.
    pub fn limits(&mut self, bits: u32, signed: bool) -> [Operand; 2] {
        let [zero, ones] = [0, -1].map(|value| self.int(bits, value));
        if !signed {
            return [zero, ones];
        }
        let greatest = self.shift_by(Op::Lshr, &ones, 1);
        [self.bitwise(Op::Xor, &greatest, &ones), greatest]
    }

    /// Makes an integer of limbs whose spare bits may be set.
    pub(super) fn wrap(&mut self, bits: u32, mut parts: Parts) -> Operand {
        let top = parts.len() - 1;
        parts[top] = self.op(Op::And, parts[top], (limb_type(bits).mask() >> spare(bits)) as i64);
        Operand { ty: Ty::Int(bits), parts }
    }

    /// The limbs of `x`; if it is `signed`, with its sign in the spare bits.
    pub(super) fn filled(&mut self, x: &Operand, signed: bool) -> Parts {
        let (mut parts, spare) = (x.parts.clone(), i64::from(spare(x.bits())));
        if let Some(top) = parts.last_mut().filter(|_| signed) {
            let raised = self.op(Op::Shl, *top, spare);
            *top = self.op(Op::Ashr, raised, spare);
        }
        parts
    }

    /// Truncates or extends.
    pub fn resize(&mut self, x: &Operand, bits: u32, signed: bool) -> Operand {
        if x.bits() == bits {
            return x.clone();
        }
        let (widens, ty) = (bits > x.bits(), limb_type(bits));
        let mut parts = self.filled(x, signed && widens);
        if self.func.ty(parts[0]) != ty {
            let extend = if signed { Op::Sext } else { Op::Zext };
            parts[0] = self.folded(if widens { extend } else { Op::Trunc }, ty, &parts[..1]);
        }
        let count = bits.div_ceil(64) as usize;
        if count > parts.len() {
            let fill = self.fill(&parts, signed);
            parts.resize(count, fill);
        }
        parts.truncate(count);
        if widens && !signed {
            Operand { ty: Ty::Int(bits), parts }
        } else {
            self.wrap(bits, parts)
        }
    }

    /// The limb that comes after these, when they are extended.
    fn fill(&mut self, limbs: &[Value], signed: bool) -> Value {
        if signed {
            self.op(Op::Ashr, limbs[limbs.len() - 1], 63)
        } else {
            self.func.int(Type::I64, 0)
        }
    }

    /// Any of LLVM's binary operations on two integers of one width.
    pub fn arithmetic(&mut self, op: Op, x: &Operand, y: &Operand) -> Result<Operand> {
        Ok(match op {
            Op::And | Op::Or | Op::Xor => self.bitwise(op, x, y),
            Op::Add | Op::Sub => self.add(op, x, y),
            Op::Mul => self.multiply(x, y),
            Op::Shl | Op::Lshr | Op::Ashr => self.shift(op, x, y.value()),
            _ => return self.divide(op, x, y),
        })
    }

    pub fn bitwise(&mut self, op: Op, x: &Operand, y: &Operand) -> Operand {
        let parts = x.parts.iter().zip(&y.parts).map(|(&x, &y)| self.op(op, x, y)).collect();
        Operand { ty: x.ty.clone(), parts }
    }

    /// `op` is `add` or `sub`.
    pub fn add(&mut self, op: Op, x: &Operand, y: &Operand) -> Operand {
        let mut parts = x.parts.clone();
        self.add_into(op, &mut parts, &y.parts);
        self.wrap(x.bits(), parts)
    }

    fn add_into(&mut self, op: Op, sum: &mut [Value], limbs: &[Value]) {
        let overflow = if op == Op::Add { Op::UaddOverflow } else { Op::UsubOverflow };
        let last = sum.len() - 1;
        let mut carry = self.func.int(self.func.ty(sum[0]), 0);
        for (index, (sum, &limb)) in sum.iter_mut().zip(limbs).enumerate() {
            let (old, partial) = (*sum, self.op(op, *sum, limb));
            *sum = self.op(op, partial, carry);
            if index < last {
                let first = self.op(overflow, old, limb);
                let second = self.op(overflow, partial, carry);
                let either = self.op(Op::Or, first, second);
                carry = self.folded(Op::Zext, Type::I64, &[either]);
            }
        }
    }

    pub fn negate_if(&mut self, condition: Value, x: &Operand) -> Operand {
        let zero = self.int(x.bits(), 0);
        let negated = self.add(Op::Sub, &zero, x);
        self.select(condition, &negated, x)
    }

    /// Long multiplication: a row of low halves and a row of high halves for each limb of `x`.
    pub fn multiply(&mut self, x: &Operand, y: &Operand) -> Operand {
        let mut product = self.int(x.bits(), 0).parts;
        for (index, &limb) in x.parts.iter().enumerate() {
            for (half, place) in [(Op::Mul, index), (Op::Umulh, index + 1)] {
                let within = &y.parts[..product.len() - place];
                let row: Parts = within.iter().map(|&other| self.op(half, limb, other)).collect();
                if !row.is_empty() {
                    self.add_into(Op::Add, &mut product[place..], &row);
                }
            }
        }
        self.wrap(x.bits(), product)
    }

    pub fn shift_by(&mut self, op: Op, x: &Operand, count: u32) -> Operand {
        if count >= x.bits() && op != Op::Ashr {
            return self.int(x.bits(), 0);
        }
        let count = self.func.int(limb_type(x.bits()), count.into());
        self.shift(op, x, count)
    }

    /// `count` has the type of a limb. A count beyond the width gives any value.
    pub fn shift(&mut self, op: Op, x: &Operand, count: Value) -> Operand {
        let mut limbs = self.filled(x, op == Op::Ashr);
        if let [only] = &mut limbs[..] {
            *only = self.op(op, *only, count);
        } else {
            limbs = self.shift_limbs(op, limbs, count);
        }
        if op == Op::Lshr {
            Operand { ty: x.ty.clone(), parts: limbs }
        } else {
            self.wrap(x.bits(), limbs)
        }
    }

    fn shift_limbs(&mut self, op: Op, mut limbs: Parts, count: Value) -> Parts {
        let fill = self.fill(&limbs, op == Op::Ashr);
        // In this order, bits move towards the front.
        if op == Op::Shl {
            limbs.reverse();
        }
        for step in (0..limbs.len().next_power_of_two().ilog2()).map(|power| 1 << power) {
            let bit = self.op(Op::And, count, 64 * step as i64);
            let moves = self.op(Op::Icmp(IntCond::Ne), bit, 0);
            for index in 0..limbs.len() {
                let moved = limbs.get(index + step).copied().unwrap_or(fill);
                limbs[index] = self.pick(moves, moved, limbs[index]);
            }
        }
        let (forth, back) = if op == Op::Shl { (op, Op::Lshr) } else { (Op::Lshr, Op::Shl) };
        let within = self.op(Op::And, count, 63);
        for index in 0..limbs.len() {
            let kept = self.op(forth, limbs[index], within);
            let next = limbs.get(index + 1).copied().unwrap_or(fill);
            let gained = match self.func.as_int(within) {
                Some(0) => within,
                Some(known) => self.op(back, next, 64 - known),
                // Two steps, since a shift by 64 would be none.
                None => {
                    let (first, rest) = (self.op(back, next, 1), self.op(Op::Xor, within, 63));
                    self.op(back, first, rest)
                }
            };
            limbs[index] = self.op(Op::Or, kept, gained);
        }
        if op == Op::Shl {
            limbs.reverse();
        }
        limbs
    }

    fn divide(&mut self, op: Op, x: &Operand, y: &Operand) -> Result<Operand> {
        let (bits, signed) = (x.bits(), matches!(op, Op::Sdiv | Op::Srem));
        if bits <= 64 {
            let [x, y] = [x, y].map(|operand| self.filled(operand, signed)[0]);
            let result = self.op(op, x, y);
            return Ok(self.wrap(bits, Parts::from_slice(&[result])));
        }
        // A narrow division traps for a zero divisor, as the wide one should.
        let any = y.parts[1..].iter().fold(y.value(), |any, &limb| self.op(Op::Or, any, limb));
        self.op(Op::Udiv, any, any);
        if bits > 128 {
            return self.long_division(op, x, y);
        }
        let name = match op {
            Op::Sdiv => "__divti3",
            Op::Udiv => "__udivti3",
            Op::Srem => "__modti3",
            _ => "__umodti3",
        };
        let operands = [x, y].map(|operand| self.resize(operand, 128, signed));
        let result = self.call_library(name, &operands, &Ty::Int(128))?;
        Ok(self.resize(&result, bits, false))
    }

    /// Shifts and subtracts, a bit at a time.
    fn long_division(&mut self, op: Op, x: &Operand, y: &Operand) -> Result<Operand> {
        let (bits, signed) = (x.bits(), matches!(op, Op::Sdiv | Op::Srem));
        let [x_negative, y_negative] =
            [x, y].map(|it| if signed { self.is_negative(it) } else { self.func.constant(false) });
        let divisor = self.negate_if(y_negative, y);
        let first = [self.negate_if(x_negative, x), self.int(bits, 0), self.int(32, bits.into())];
        let [quotient, remainder, _] =
            self.repeat(first, |this, [quotient, remainder, left]| {
                let next_bit = this.shift_by(Op::Lshr, &quotient, bits - 1);
                let remainder = this.shift_by(Op::Shl, &remainder, 1);
                let remainder = this.bitwise(Op::Or, &remainder, &next_bit);
                let fits = this.compare(IntCond::Uge, &remainder, &divisor);
                let reduced = this.add(Op::Sub, &remainder, &divisor);
                let digit = this.resize(&Operand::bool(fits), bits, false);
                let quotient = this.shift_by(Op::Shl, &quotient, 1);
                let left = Operand::new(Ty::Int(32), this.op(Op::Sub, left.value(), 1));
                let again = this.op(Op::Icmp(IntCond::Ne), left.value(), 0);
                let quotient = this.bitwise(Op::Or, &quotient, &digit);
                Ok(([quotient, this.select(fits, &reduced, &remainder), left], again))
            })?;
        if matches!(op, Op::Srem | Op::Urem) {
            return Ok(self.negate_if(x_negative, &remainder));
        }
        let differ = self.op(Op::Xor, x_negative, y_negative);
        Ok(self.negate_if(differ, &quotient))
    }

    /// Compares two integers of one width, or two pointers.
    pub fn compare(&mut self, cond: IntCond, x: &Operand, y: &Operand) -> Value {
        use IntCond::*;
        let [xs, ys] = [x, y].map(|it| self.filled(it, cond.is_signed() && it.ty != Ty::Ptr));
        let unsigned = match cond {
            Slt => Ult,
            Sle => Ule,
            Sgt => Ugt,
            Sge => Uge,
            _ => cond,
        };
        // The most significant limb that differs decides.
        let cond_at = |index: usize| Op::Icmp(if index + 1 == xs.len() { cond } else { unsigned });
        let mut holds = self.op(cond_at(0), xs[0], ys[0]);
        for index in 1..xs.len() {
            let here = self.op(cond_at(index), xs[index], ys[index]);
            holds = match cond {
                Eq => self.op(Op::And, holds, here),
                Ne => self.op(Op::Or, holds, here),
                _ => {
                    let same = self.op(Op::Icmp(Eq), xs[index], ys[index]);
                    self.pick(same, holds, here)
                }
            };
        }
        holds
    }

    pub fn is_negative(&mut self, x: &Operand) -> Value {
        let limbs = self.filled(x, true);
        self.op(Op::Icmp(IntCond::Slt), limbs[limbs.len() - 1], 0)
    }
}

/// How many bits of its top limb an integer leaves unused.
pub(super) fn spare(bits: u32) -> u32 {
    bits.next_multiple_of(limb_type(bits).bits()) - bits
}
