//! What the floating-point intrinsics compute.

use super::super::types::Ty;
use super::{Emitter, Operand};
use crate::Result;
use crate::ir::{FloatCond, IntCond, Op, Type, Value};

impl Emitter<'_> {
    /// Calls the function of C's maths library that suits the type of the first operand.
    pub fn call_maths(&mut self, name: &str, operands: &[Operand], result: &Ty) -> Result<Operand> {
        let suffix = if operands[0].ty == Ty::Float(Type::F32) { "f" } else { "" };
        self.call_library(&format!("{name}{suffix}"), operands, result)
    }

    /// Calls a maths function that stores a second result of type `second` through a pointer.
    pub fn call_maths_pair(
        &mut self,
        name: &str,
        x: &Operand,
        second: &Ty,
    ) -> Result<[Operand; 2]> {
        let slot = self.scratch(8);
        let first = self.call_maths(name, &[x.clone(), Operand::new(Ty::Ptr, slot)], &x.ty)?;
        Ok([first, self.load(second, slot, crate::ir::Access::Plain)?])
    }

    pub fn copy_sign(&mut self, magnitude: &Operand, sign: &Operand) -> Result<Operand> {
        let [sign_mask, rest_mask] = self.limits(sign.bits(), true);
        let [high, low] = [(sign, sign_mask), (magnitude, rest_mask)].map(|(x, mask)| {
            let bits = self.pack(x);
            self.bitwise(Op::And, &bits, &mask)
        });
        let bits = self.bitwise(Op::Or, &high, &low);
        self.unpack(&bits, &sign.ty)
    }

    /// IEEE 754's minimum or maximum, for which `-0.0` is less than `0.0`. If one operand is a NaN,
    /// the result is a NaN, or with `prefer_number` the other operand.
    pub fn float_extreme(
        &mut self,
        is_max: bool,
        prefer_number: bool,
        [x, y]: [&Operand; 2],
    ) -> Result<Operand> {
        let [x_bits, y_bits] = [x, y].map(|operand| self.pack(operand));
        let merged = self.bitwise(if is_max { Op::And } else { Op::Or }, &x_bits, &y_bits);
        let merged = self.unpack(&merged, &x.ty)?;
        let wins = if is_max { FloatCond::Ogt } else { FloatCond::Olt };
        let (if_x_nan, if_y_nan) = if prefer_number { (y, x) } else { (x, y) };
        let cases = [
            (wins, x, y, x),
            (FloatCond::Oeq, x, y, &merged),
            (FloatCond::Uno, x, x, if_x_nan),
            (FloatCond::Uno, y, y, if_y_nan),
        ];
        Ok(cases.into_iter().fold(y.clone(), |otherwise, (cond, left, right, then)| {
            let holds = self.op(Op::Fcmp(cond), left.value(), right.value());
            self.select(holds, then, &otherwise)
        }))
    }

    /// Whether `x` is in one of the classes that the mask of `llvm.is.fpclass` names.
    pub fn is_in_class(&mut self, x: &Operand, mask: i64) -> Value {
        let (fraction, width) = if x.bits() == 32 { (23, 32) } else { (52, 64) };
        let (sign, normal) = (1u64 << (width - 1), 1u64 << fraction);
        let (infinity, quiet) = (sign - normal, sign - normal / 2);
        // As unsigned numbers, each class is a range: zero, subnormal, normal, infinite, two of NaN.
        let starts = [0, 1, normal, infinity, infinity + 1, quiet, sign];
        let mask_bits = [(0, [6, 7, 8, 9, 0, 1]), (sign, [5, 4, 3, 2, 0, 1])];
        let bits = self.pack(x).value();
        let mut found = self.func.constant(false);
        for (sign, classes) in mask_bits {
            for (range, _) in starts.windows(2).zip(classes).filter(|(_, bit)| mask >> bit & 1 == 1)
            {
                let distance = self.op(Op::Sub, bits, (sign + range[0]) as i64);
                let within =
                    self.op(Op::Icmp(IntCond::Ult), distance, (range[1] - range[0]) as i64);
                found = self.op(Op::Or, found, within);
            }
        }
        found
    }
}
