//! Computing with the floats that we have no type for.
//!
//! `x86_fp80` is the x87's work and `fp128` is libgcc's, and both follow the rounding mode. `half` and
//! `bfloat` compute as `float`s, which have so many more bits that rounding twice does no harm.

use std::slice::from_ref;

use super::super::float_format::{BFLOAT, Format};
use super::super::types::Ty;
use super::{Emitter, Operand};
use crate::Result;
use crate::ir::{Access, Constant, FloatCond, IntCond, Op, Param, Type, Value, X87};

impl Emitter<'_> {
    /// `fadd`, `fsub`, `fmul`, `fdiv`, `fmin` or `fmax`, of any float type.
    pub fn float_arithmetic(&mut self, op: Op, x: &Operand, y: &Operand) -> Result<Operand> {
        match x.ty.is_other_float() {
            true => self.other_arithmetic(op, x, y),
            false => Ok(Operand::new(x.ty.clone(), self.build().binary(op, x.value(), y.value()))),
        }
    }

    fn other_arithmetic(&mut self, op: Op, x: &Operand, y: &Operand) -> Result<Operand> {
        if matches!(op, Op::Fmin | Op::Fmax) {
            return Ok(self.soft_extreme(op == Op::Fmax, true, [x, y]));
        }
        if x.ty.is_short_float() {
            let [wide_x, wide_y] = [x, y].map(|operand| self.as_single(operand));
            let result = self.float_arithmetic(op, &wide_x, &wide_y)?;
            return self.resize_float(&result, &x.ty);
        }
        let verb = &op.name()[1..];
        match X87::from_name(verb).filter(|_| x.ty.is_x87()) {
            Some(mode) => self.x87(mode, &[x, y], &x.ty),
            None => self.call_library(&format!("__{verb}tf3"), &[x.clone(), y.clone()], &x.ty),
        }
    }

    /// `frem`, of any float type.
    pub fn float_remainder(&mut self, x: &Operand, y: &Operand) -> Result<Operand> {
        let operands = [x, y].map(|operand| self.as_single(operand));
        let result = self.call_maths("fmod", &operands, &operands[0].ty)?;
        self.resize_float(&result, &x.ty)
    }

    /// `fneg` or `fabs`.
    pub fn change_sign(&mut self, op: Op, x: &Operand) -> Operand {
        let [sign, rest] = self.limits(x.bits(), true);
        if op == Op::Fneg {
            self.bitwise(Op::Xor, x, &sign)
        } else {
            self.bitwise(Op::And, x, &rest)
        }
    }

    /// `fcmp`, of any float type.
    pub fn compare_floats(&mut self, cond: FloatCond, x: &Operand, y: &Operand) -> Value {
        match x.ty.is_other_float() {
            true => self.soft_compare(cond, x, y),
            false => self.build().fcmp(cond, x.value(), y.value()),
        }
    }

    /// Runs `mode` on one or two operands, and reads the result as a `ty`.
    pub fn x87(&mut self, mode: X87, operands: &[&Operand], ty: &Ty) -> Result<Operand> {
        let stride = i64::from(X87::STRIDE);
        let slot = self.x87_slot(0);
        for (operand, offset) in operands.iter().zip([0, stride]) {
            let address = self.offset(slot, offset);
            self.store(operand, address, Access::Plain)?;
        }
        self.build().effect(Op::X87(mode), &[slot]);
        self.load(ty, slot, Access::Plain)
    }

    /// Gives the address of a copy of the argument with this index.
    pub(super) fn x87_argument(&mut self, index: usize, x: &Operand) -> Result<Value> {
        let slot = self.x87_slot(1 + index);
        self.store(x, slot, Access::Plain).map(|()| slot)
    }

    /// The sign and the exponent are an `i16` as a result, and else an `i64`. `op` converts them.
    #[inline]
    pub(super) fn fit_x87_results(&mut self, op: Op, declared: &[Param], values: &mut [Value]) {
        let to = if op == Op::Trunc { Type::I16 } else { Type::I64 };
        for (value, _) in values.iter_mut().zip(declared).filter(|(_, it)| **it == X87::RESULT[1]) {
            *value = self.folded(op, to, &[*value]);
        }
    }

    /// Room for two `x86_fp80`s. All of a function shares the slot of each `number`.
    fn x87_slot(&mut self, number: usize) -> Value {
        let known = self.x87_slots.get(&number).copied();
        let slot = known.unwrap_or_else(|| self.scratch(2 * u64::from(X87::STRIDE)));
        *self.x87_slots.entry(number).or_insert(slot)
    }

    /// A conversion to or from a float that we have no type for, or an integer of over 128 bits.
    pub(super) fn convert_other(&mut self, op: Op, x: &Operand, to: &Ty) -> Result<Operand> {
        to.leaves()?;
        match op {
            Op::Sitofp | Op::Uitofp => self.integer_to_float(x, op == Op::Sitofp, to),
            Op::Fptosi | Op::Fptoui if x.ty.is_short_float() => {
                let single = self.as_single(x);
                self.cast(op, &single, to)
            }
            Op::Fptosi | Op::Fptoui => Ok(self.soft_to_integer(x, op == Op::Fptosi, to.bits())),
            _ => self.resize_float(x, to),
        }
    }

    fn integer_to_float(&mut self, x: &Operand, signed: bool, to: &Ty) -> Result<Operand> {
        match x.bits() {
            _ if self.is_constant(x) => self.soft_to_float(x, signed, to),
            bits @ ..=64 if to.is_x87() => {
                let x = self.resize(x, 64, signed);
                let float = self.x87(X87::FromI64, &[&x], to)?;
                if signed || bits < 64 {
                    return Ok(float);
                }
                // The x87 has taken the top bit for a sign.
                let wrapped = self.is_negative(&x);
                let [range, zero] = [1 << 64, 0].map(|number| self.wide_int(128, number));
                let range = self.soft_to_float(&range, false, to)?;
                let lost = self.select(wrapped, &range, &zero);
                self.other_arithmetic(Op::Fadd, &float, &lost)
            }
            ..=128 if to.is_quad() => {
                let x = self.resize(x, 128, signed);
                self.call_library(if signed { "__floattitf" } else { "__floatuntitf" }, &[x], to)
            }
            _ => self.soft_to_float(x, signed, to),
        }
    }

    /// Converts between any two float types.
    pub fn resize_float(&mut self, x: &Operand, to: &Ty) -> Result<Operand> {
        let mode = |ty: &Ty| if ty.bits() == 32 { "sf" } else { "df" };
        match (&x.ty, to) {
            (from, _) if from == to => Ok(x.clone()),
            (&Ty::Float(_), &Ty::Float(ty)) => {
                let op = if ty == Type::F64 { Op::Fpext } else { Op::Fptrunc };
                Ok(Operand::new(to.clone(), self.folded(op, ty, &x.parts)))
            }
            _ if self.is_constant(x) => self.soft_to_float(x, false, to),
            (from, _) if from.is_short_float() => {
                let single = self.as_single(x);
                self.resize_float(&single, to)
            }
            (Ty::Float(_), _) if to.is_x87() => {
                let double = self.resize_float(x, &Ty::F64)?;
                self.x87(X87::FromF64, &[&double], to)
            }
            (from, Ty::Float(ty)) if from.is_x87() => {
                self.x87(if *ty == Type::F32 { X87::ToF32 } else { X87::ToF64 }, &[x], to)
            }
            (from @ Ty::Float(_), _) if to.is_quad() => {
                self.call_library(&format!("__extend{}tf2", mode(from)), from_ref(x), to)
            }
            (from, Ty::Float(_)) if from.is_quad() => {
                self.call_library(&format!("__trunctf{}2", mode(to)), from_ref(x), to)
            }
            _ => self.soft_to_float(x, false, to),
        }
    }

    /// A literal of a type that we lack: its bits, or those or the digits of a `double`.
    pub fn other_literal(
        &mut self,
        text: &str,
        double: Option<Constant>,
        ty: &Ty,
    ) -> Option<Operand> {
        if let Some(bits) = Format::of(ty).literal(text) {
            return Some(Operand { ty: ty.clone(), ..self.wide_int(ty.bits(), bits) });
        }
        let double = Operand::new(Ty::F64, self.func.constant(double?));
        self.soft_to_float(&double, false, ty).ok()
    }

    /// A `half` or a `bfloat` as a `float`. Any other value stays as it is.
    pub fn as_single(&mut self, x: &Operand) -> Operand {
        if !x.ty.is_short_float() {
            return x.clone();
        }
        let bits = self.folded(Op::Zext, Type::I32, &x.parts);
        let bits = match Format::of(&x.ty) == BFLOAT {
            true => self.op(Op::Shl, bits, 16),
            false => self.widen_half(bits),
        };
        Operand::new(Ty::F32, self.folded(Op::Bitcast, Type::F32, &[bits]))
    }

    /// Moves the fields to their places. A multiplication then corrects the bias, and normalizes.
    fn widen_half(&mut self, bits: Value) -> Value {
        let magnitude = self.op(Op::And, bits, 0x7fff);
        let moved = self.op(Op::Shl, magnitude, 23 - 10);
        let small = self.folded(Op::Bitcast, Type::F32, &[moved]);
        let scale = self.func.constant(2f32.powi(127 - 15));
        let scaled = self.op(Op::Fmul, small, scale);
        let finite = self.folded(Op::Bitcast, Type::I32, &[scaled]);
        let special = self.op(Op::Or, finite, i64::from(f32::INFINITY.to_bits()));
        let is_special = self.op(Op::Icmp(IntCond::Uge), magnitude, 0x7c00);
        let unsigned = self.pick(is_special, special, finite);
        let sign = self.op(Op::And, bits, 0x8000);
        let sign = self.op(Op::Shl, sign, 16);
        self.op(Op::Or, unsigned, sign)
    }

    fn is_constant(&self, x: &Operand) -> bool {
        x.parts.iter().all(|&part| self.func.as_constant(part).is_some())
    }
}
