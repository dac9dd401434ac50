//! What the floating-point intrinsics compute.

use super::super::types::Ty;
use super::{Emitter, Operand};
use crate::Result;
use crate::ir::{Constant, FloatCond, IntCond, Op, Type, Value};

impl Emitter<'_> {
    /// Calls the function of C's maths library that suits the type of the first operand.
    pub fn call_maths(&mut self, name: &str, operands: &[Operand], result: &Ty) -> Result<Operand> {
        self.call_library(&maths_name(name, &operands[0].ty), operands, result)
    }

    /// Whether that is the function being lowered, which must not call itself for its own intrinsic.
    pub fn is_maths(&self, name: &str, ty: &Ty) -> bool {
        self.func.name() == maths_name(name, ty)
    }

    /// What C's rounding function `name` gives, without a call.
    pub fn rounded(&mut self, name: &str, x: &Operand) -> Result<Operand> {
        let is_single = x.bits() == 32;
        let ty = self.func.ty(x.value());
        let number = |value: f64| -> Constant {
            if is_single { (value as f32).into() } else { value.into() }
        };
        // From here on, every float is an integer.
        let limit = number(2f64.powi(if is_single { 23 } else { 52 }));
        let size = self.build().unary(Op::Fabs, x.value());
        let whole = if matches!(name, "rint" | "nearbyint" | "roundeven") {
            // The sum has no room for a fraction. It takes the sign of `x`, for the rounding mode's sake.
            let limit = Operand::new(x.ty.clone(), self.func.constant(limit));
            let shift = self.copy_sign(&limit, x)?.value();
            let shifted = self.op(Op::Fadd, x.value(), shift);
            self.op(Op::Fsub, shifted, shift)
        } else {
            let integer = self.folded(Op::Fptosi, Type::I64, &[size]);
            let below = self.folded(Op::Sitofp, ty, &[integer]);
            let fraction = self.op(Op::Fsub, size, below);
            let goes_up = match name {
                "trunc" => self.func.constant(false),
                "round" => self.op(Op::Fcmp(FloatCond::Oge), fraction, number(0.5)),
                _ => {
                    let side = if name == "ceil" { FloatCond::Ogt } else { FloatCond::Olt };
                    let is_outward = self.op(Op::Fcmp(side), x.value(), number(0.0));
                    let is_inexact = self.op(Op::Fcmp(FloatCond::Ogt), fraction, number(0.0));
                    self.op(Op::And, is_outward, is_inexact)
                }
            };
            let above = self.op(Op::Fadd, below, number(1.0));
            self.pick(goes_up, above, below)
        };
        let whole = self.copy_sign(&Operand::new(x.ty.clone(), whole), x)?;
        let has_fraction = self.op(Op::Fcmp(FloatCond::Olt), size, limit);
        Ok(self.select(has_fraction, &whole, x))
    }

    /// `x`, but that a signalling NaN becomes a quiet one.
    pub fn quieted(&mut self, x: &Operand) -> Result<Operand> {
        let quiet_bit = self.int(x.bits(), if x.bits() == 32 { 1 << 22 } else { 1 << 51 });
        let bits = self.pack(x);
        let quiet = self.bitwise(Op::Or, &bits, &quiet_bit);
        let is_nan = self.op(Op::Fcmp(FloatCond::Uno), x.value(), x.value());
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

fn maths_name(name: &str, ty: &Ty) -> String {
    format!("{name}{}", if *ty == Ty::Float(Type::F32) { "f" } else { "" })
}
