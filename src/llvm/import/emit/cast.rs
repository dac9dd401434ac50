//! Conversions between types.

use super::super::refuse;
use super::super::types::{Ty, limb_type};
use super::{Emitter, Operand, Parts};
use crate::ir::{Constant, FloatCond, Op, Type};
use crate::{Error, Result};

impl Emitter<'_> {
    /// Any of LLVM's casts.
    pub fn cast(&mut self, op: Op, x: &Operand, to: &Ty) -> Result<Operand> {
        if !is_valid(op, &x.ty, to) {
            to.leaves()?;
            return Err(Error::new(format!("`{}` cannot convert `{}` to `{to}`", op.name(), x.ty)));
        }
        if x.ty == *to {
            return Ok(x.clone());
        }
        if to.lane_count().is_some()
            && let Some(result) = self.cast_registers(op, x, to)?
        {
            return Ok(result);
        }
        match x.ty.native().and(to.native()) {
            Some(ty) => Ok(Operand::new(to.clone(), self.build().cast(op, x.value(), ty))),
            None if op == Op::Bitcast && x.ty.lane_count() != to.lane_count() => {
                let bits = self.pack(x);
                self.unpack(&bits, to)
            }
            None => self.lanewise([x], |this, [x]| this.convert(op, x, to.lane())),
        }
    }

    /// A cast between two scalars.
    fn convert(&mut self, op: Op, x: &Operand, to: &Ty) -> Result<Operand> {
        let signed = matches!(op, Op::Sext | Op::Sitofp | Op::Fptosi);
        let wide = x.bits().max(to.bits());
        let float = |ty: &Ty| if ty.bits() == 32 { "sf" } else { "df" };
        match op {
            Op::Trunc | Op::Zext | Op::Sext => Ok(self.resize(x, to.bits(), signed)),
            Op::Ptrtoint | Op::Inttoptr => {
                let bits = self.pack(x);
                let bits = self.resize(&bits, to.bits(), false);
                self.unpack(&bits, to)
            }
            Op::Bitcast => {
                let bits = self.pack(x);
                self.unpack(&bits, to)
            }
            _ if wide > 128 || x.ty.is_other_float() || to.is_other_float() => {
                self.convert_other(op, x, to)
            }
            Op::Sitofp | Op::Uitofp if wide > 64 => {
                let name = format!("__float{}ti{}", if signed { "" } else { "un" }, float(to));
                let x = self.resize(x, 128, signed);
                self.call_library(&name, &[x], to)
            }
            Op::Fptosi | Op::Fptoui if wide > 64 => {
                let name = format!("__fix{}{}ti", if signed { "" } else { "uns" }, float(&x.ty));
                let result = self.call_library(&name, std::slice::from_ref(x), &Ty::Int(128))?;
                Ok(self.resize(&result, to.bits(), false))
            }
            _ => {
                let x = self.filled(x, op == Op::Sitofp);
                let result = self.folded(op, to.native().unwrap_or(limb_type(to.bits())), &x);
                Ok(match *to {
                    Ty::Int(bits) => self.wrap(bits, Parts::from_slice(&[result])),
                    _ => Operand::new(to.clone(), result),
                })
            }
        }
    }

    /// Float to integer, with the nearest limit for what is out of range and zero for a NaN.
    pub fn saturating_cast(&mut self, op: Op, x: &Operand, to: &Ty) -> Result<Operand> {
        let mut result = self.cast(op, x, to)?;
        if to.native().is_some() {
            return Ok(result);
        }
        let signed = op == Op::Fptosi;
        let bound = 2f64.powi(to.bits() as i32 - i32::from(signed));
        let [least, greatest] = self.limits(to.bits(), signed);
        let cases = [
            (FloatCond::Ole, if signed { -bound } else { 0.0 }, least),
            (FloatCond::Oge, bound, greatest),
            (FloatCond::Uno, 0.0, self.int(to.bits(), 0)),
        ];
        for (cond, bound, limit) in cases {
            let bound: Constant = if x.bits() == 32 { (bound as f32).into() } else { bound.into() };
            let beyond = self.op(Op::Fcmp(cond), x.value(), bound);
            result = self.select(beyond, &limit, &result);
        }
        Ok(result)
    }

    /// What a register that holds `x` gives when it is read as `ty`.
    pub(super) fn reinterpret(&mut self, x: &Operand, ty: &Ty) -> Result<Operand> {
        if x.ty == *ty {
            return Ok(x.clone());
        }
        if x.bits() == 0 || ty.bits() == 0 {
            return Err(refuse::unsupported("an array or a struct in a register"));
        }
        let bits = self.pack(x);
        let bits = self.resize(&bits, ty.bits(), false);
        self.unpack(&bits, ty)
    }

    /// The bits of a scalar or a vector, as one integer. The first lane is the least significant.
    pub fn pack(&mut self, x: &Operand) -> Operand {
        let (bits, op) = (x.bits(), if x.ty == Ty::Ptr { Op::Ptrtoint } else { Op::Bitcast });
        match x.ty {
            Ty::Int(_) => x.clone(),
            Ty::Vector(_) => {
                if let Some(all) = self.pack_registers(x) {
                    return all;
                }
                let mut all = self.int(bits, 0);
                for (index, lane) in self.lanes(x).into_iter().enumerate() {
                    let lane_bits = self.pack(&lane);
                    let widened = self.resize(&lane_bits, bits, false);
                    let placed = self.shift_by(Op::Shl, &widened, index as u32 * lane.bits());
                    all = self.bitwise(Op::Or, &all, &placed);
                }
                all
            }
            Ty::OtherFloat(_) => Operand { ty: Ty::Int(bits), parts: x.parts.clone() },
            _ => Operand::new(Ty::Int(bits), self.folded(op, limb_type(bits), &x.parts)),
        }
    }

    /// The reverse of [`pack`](Self::pack).
    pub fn unpack(&mut self, bits: &Operand, to: &Ty) -> Result<Operand> {
        match *to {
            Ty::Ptr => Ok(Operand::new(Ty::Ptr, self.folded(Op::Inttoptr, Type::Ptr, &bits.parts))),
            Ty::Float(ty) => {
                Ok(Operand::new(to.clone(), self.folded(Op::Bitcast, ty, &bits.parts)))
            }
            Ty::Vector(ref vector) => {
                if let Some(register) = self.unmasked(to) {
                    return Ok(Operand {
                        ty: to.clone(),
                        parts: self.registers_of(bits, register),
                    });
                }
                let (mut lanes, width) = (Vec::new(), to.lane().bits());
                for start in (0..vector.count as u32).map(|index| index * width) {
                    // Shifting only the limbs that hold the lane leaves no dead code.
                    let limbs =
                        &bits.parts[start as usize / 64..(start + width).div_ceil(64) as usize];
                    let span = (64 * limbs.len() as u32).min(bits.bits() - start / 64 * 64);
                    let window =
                        Operand { ty: Ty::Int(span.max(bits.bits().min(64))), parts: limbs.into() };
                    let lowered = self.shift_by(Op::Lshr, &window, start % 64);
                    let lane = self.resize(&lowered, width, false);
                    lanes.push(self.unpack(&lane, to.lane())?);
                }
                Ok(self.vector(&lanes))
            }
            Ty::OtherFloat(_) => to.leaves().map(|_| Operand { ty: to.clone(), ..bits.clone() }),
            _ => Ok(bits.clone()),
        }
    }
}

fn is_valid(op: Op, from: &Ty, to: &Ty) -> bool {
    use Ty::*;
    if op == Op::Bitcast {
        let is_pointer = |ty: &Ty| *ty.lane() == Ptr;
        return from.bits() == to.bits() && to.bits() > 0 && is_pointer(from) == is_pointer(to);
    }
    from.lane_count() == to.lane_count()
        && match (op, from.lane(), to.lane()) {
            (Op::Trunc, Int(from), Int(to)) => from > to,
            (Op::Zext | Op::Sext, Int(from), Int(to)) => from < to,
            (
                Op::Fptrunc,
                wide @ (Float(_) | OtherFloat(_)),
                narrow @ (Float(_) | OtherFloat(_)),
            )
            | (Op::Fpext, narrow @ (Float(_) | OtherFloat(_)), wide @ (Float(_) | OtherFloat(_))) => {
                narrow.bits() < wide.bits()
            }
            (Op::Fptosi | Op::Fptoui, Float(_) | OtherFloat(_), Int(_))
            | (Op::Sitofp | Op::Uitofp, Int(_), Float(_) | OtherFloat(_))
            | (Op::Ptrtoint, Ptr, Int(_))
            | (Op::Inttoptr, Int(_), Ptr) => true,
            _ => false,
        }
}
