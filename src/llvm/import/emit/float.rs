//! What the floating-point intrinsics compute.

use super::super::abi::Abi;
use super::super::float_format::Format;
use super::super::types::Ty;
use super::{Emitter, Operand};
use crate::Result;
use crate::ir::{FloatCond, IntCond, Op, Type, Value};

impl Emitter<'_> {
    /// Calls the function of C's maths library that suits the type of the first operand.
    pub fn call_maths(&mut self, name: &str, operands: &[Operand], result: &Ty) -> Result<Operand> {
        self.call_library(&self.maths_name(name, &operands[0].ty), operands, result)
    }

    /// Whether that is the function being lowered, which must not call itself for its own intrinsic.
    pub fn is_maths(&self, name: &str, ty: &Ty) -> bool {
        self.func.name() == self.maths_name(name, ty)
    }

    /// The nearest integer, and on a tie the one further from zero.
    pub fn round_ties_away(&mut self, x: &Operand) -> Result<Operand> {
        let [whole, step] = self.whole_and_halves(x)?;
        let step = self.unary(Op::Ftrunc, &step)?;
        let outer = self.binary(Op::Fadd, &whole, &step)?;
        // A sum would lose the sign of a zero, and the step from an infinity is a NaN.
        let zero = self.splat_float(&x.ty, 0.0);
        let moves = self.test(Op::Fcmp(FloatCond::One), &step, &zero)?;
        self.choose(&moves, &outer, &whole)
    }

    /// The same, but on a tie the even one. Unlike `rint`, it does not follow the rounding mode.
    pub fn round_ties_even(&mut self, x: &Operand) -> Result<Operand> {
        let [one, two] = [1.0, 2.0].map(|number| self.splat_float(&x.ty, number));
        let outer = self.round_ties_away(x)?;
        let half = self.binary(Op::Fdiv, &outer, &two)?;
        let half = self.unary(Op::Ftrunc, &half)?;
        let even = self.binary(Op::Fadd, &half, &half)?;
        let [_, halves] = self.whole_and_halves(x)?;
        let halves = self.unary(Op::Fabs, &halves)?;
        let is_tie = self.test(Op::Fcmp(FloatCond::Oeq), &halves, &one)?;
        self.choose(&is_tie, &even, &outer)
    }

    /// The whole part of `x`, and twice the rest. Both are exact.
    fn whole_and_halves(&mut self, x: &Operand) -> Result<[Operand; 2]> {
        let whole = self.unary(Op::Ftrunc, x)?;
        let fraction = self.binary(Op::Fsub, x, &whole)?;
        Ok([whole, self.binary(Op::Fadd, &fraction, &fraction)?])
    }

    /// `x`, but that a signalling NaN becomes a quiet one.
    pub fn quieted(&mut self, x: &Operand) -> Result<Operand> {
        let quiet_bit = self.wide_int(x.bits(), Format::of(&x.ty).quiet_bit());
        let bits = self.pack(x);
        let quiet = self.bitwise(Op::Or, &bits, &quiet_bit);
        let is_nan = self.compare_floats(FloatCond::Uno, x, x);
        let bits = self.select(is_nan, &quiet, &bits);
        self.unpack(&bits, &x.ty)
    }

    /// Calls a maths function that stores a second result of type `second` through a pointer.
    pub fn call_maths_pair(
        &mut self,
        name: &str,
        x: &Operand,
        second: &Ty,
    ) -> Result<[Operand; 2]> {
        let slot = self.scratch(x.bits().max(64).next_power_of_two() as u64 / 8);
        let first = self.call_maths(name, &[x.clone(), Operand::new(Ty::Ptr, slot)], &x.ty)?;
        Ok([first, self.load(second, slot, crate::ir::Access::Plain)?])
    }

    pub fn copy_sign(&mut self, magnitude: &Operand, sign: &Operand) -> Result<Operand> {
        let sign_bit = self.splat_float(&sign.ty, -0.0);
        self.merge_bits(&sign_bit, sign, magnitude)
    }

    /// `fmin` or `fmax`, but a NaN if either operand is one.
    pub fn extreme_or_nan(&mut self, op: Op, x: &Operand, y: &Operand) -> Result<Operand> {
        let extreme = self.binary(op, x, y)?;
        let nan = self.binary(Op::Fadd, x, y)?;
        let is_unordered = self.test(Op::Fcmp(FloatCond::Uno), x, y)?;
        self.choose(&is_unordered, &nan, &extreme)
    }

    /// Whether `x` is in one of the classes that the mask of `llvm.is.fpclass` names.
    pub fn is_in_class(&mut self, x: &Operand, mask: i64) -> Value {
        let format = Format::of(&x.ty);
        let (sign, normal, infinity) = (format.sign_bit(), format.integer_bit(), format.infinity());
        // As unsigned numbers, each class is a range: zero, subnormal, normal, infinite, two of NaN.
        let starts = [0, 1, normal, infinity, infinity + 1, infinity + format.quiet_bit(), sign];
        let mask_bits = [(0, [6, 7, 8, 9, 0, 1]), (sign, [5, 4, 3, 2, 0, 1])];
        let bits = self.pack(x);
        let mut found = self.func.constant(false);
        for (sign, classes) in mask_bits {
            for (range, _) in starts.windows(2).zip(classes).filter(|(_, bit)| mask >> bit & 1 == 1)
            {
                let [start, length] =
                    [sign + range[0], range[1] - range[0]].map(|it| self.wide_int(format.bits, it));
                let distance = self.add(Op::Sub, &bits, &start);
                let within = self.compare(IntCond::Ult, &distance, &length);
                found = self.op(Op::Or, found, within);
            }
        }
        found
    }

    fn maths_name(&self, name: &str, ty: &Ty) -> String {
        let suffix = match ty {
            Ty::Float(Type::F32) => "f",
            Ty::Float(_) => "",
            _ if ty.is_quad() && self.unit.target.abi() == Abi::SystemV => "f128",
            _ => "l",
        };
        format!("{name}{suffix}")
    }
}
