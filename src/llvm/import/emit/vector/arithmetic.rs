//! Arithmetic in each lane, and across the lanes. Each of these takes scalars too.

use smallvec::SmallVec;

use super::super::super::types::Ty;
use super::super::{Emitter, Operand};
use crate::ir::{Constant, IntCond, Op, Reduction};
use crate::{Error, Result};

impl Emitter<'_> {
    /// `number` in each lane of `ty`. In floats it gives their bits.
    pub fn splat(&mut self, ty: &Ty, number: i64) -> Operand {
        let lane = match *ty.lane() {
            Ty::Float(float) => {
                let constant = self.func.constant(Constant::from_bits(float, number as u64));
                Operand::new(Ty::Float(float), constant)
            }
            _ => self.int(ty.lane().bits().max(1), number),
        };
        self.broadcast(&lane, ty)
    }

    /// `number` in each lane of `ty`, which are floats.
    pub fn splat_float(&mut self, ty: &Ty, number: f64) -> Operand {
        let is_single = ty.lane().bits() == 32;
        let bits = if is_single { (number as f32).to_bits().into() } else { number.to_bits() };
        self.splat(ty, bits as i64)
    }

    /// One of our operations whose operands and result have one type.
    pub fn apply(&mut self, op: Op, operands: &[&Operand]) -> Result<Operand> {
        self.check_operands(op, operands)?;
        let ty = &operands[0].ty;
        if self.suits_registers(operands) {
            if !op.is_division() {
                return Ok(self.on_registers(op, operands, ty));
            }
            if let Some(result) = self.divide_by_constant(op, operands[0], operands[1])? {
                return Ok(result);
            }
        }
        match (op, operands) {
            (Op::And | Op::Or | Op::Xor, &[x, y]) if ty.is_mask() && self.packed(ty).is_some() => {
                let bits = self.common_width(operands);
                let [x, y] = [x, y].map(|mask| self.mask_ints(mask, bits));
                let ints = self.binary(op, &x, &y)?;
                Ok(self.mask(&ints))
            }
            (_, &[x]) => self.lanewise([x], |this, lanes| this.scalar(op, &lanes)),
            (_, &[x, y]) => self.lanewise([x, y], |this, lanes| this.scalar(op, &lanes)),
            (_, &[x, y, z]) => self.lanewise([x, y, z], |this, lanes| this.scalar(op, &lanes)),
            _ => unreachable!("`{}` takes one to three operands", op.name()),
        }
    }

    pub fn unary(&mut self, op: Op, x: &Operand) -> Result<Operand> {
        self.apply(op, &[x])
    }

    pub fn binary(&mut self, op: Op, x: &Operand, y: &Operand) -> Result<Operand> {
        self.apply(op, &[x, y])
    }

    /// The same with one number for all lanes.
    pub fn binary_int(&mut self, op: Op, x: &Operand, number: i64) -> Result<Operand> {
        let y = self.splat(&x.ty, number);
        self.binary(op, x, &y)
    }

    /// What `op` means for one lane.
    fn scalar(&mut self, op: Op, operands: &[&Operand]) -> Result<Operand> {
        Ok(match (op, operands, operands[0].ty.native()) {
            (Op::Smin, &[x, y], _) => self.extreme(IntCond::Slt, x, y),
            (Op::Smax, &[x, y], _) => self.extreme(IntCond::Sgt, x, y),
            (Op::Umin, &[x, y], _) => self.extreme(IntCond::Ult, x, y),
            (Op::Umax, &[x, y], _) => self.extreme(IntCond::Ugt, x, y),
            (Op::SaddSat | Op::UaddSat, &[x, y], _) => {
                self.saturating(Op::Add, op == Op::SaddSat, x, y)?
            }
            (Op::SsubSat | Op::UsubSat, &[x, y], _) => {
                self.saturating(Op::Sub, op == Op::SsubSat, x, y)?
            }
            (Op::Uavg, &[x, y], _) => self.average(Op::Lshr, true, x, y)?,
            (Op::Ctpop | Op::Ctlz | Op::Cttz, &[x], _) => self.count_bits(op, x),
            (Op::Bswap, &[x], _) => self.reverse(x, false),
            (Op::Rotl, &[x, count], _) => self.funnel_shift(Op::Shl, [x, x, count])?,
            (Op::Rotr, &[x, count], _) => self.funnel_shift(Op::Lshr, [x, x, count])?,
            (_, _, Some(ty)) if ty.is_float() || matches!(op, Op::Smulh | Op::Umulh) => {
                let values: SmallVec<[_; 3]> = operands.iter().map(|it| it.value()).collect();
                Operand::new(operands[0].ty.clone(), self.folded(op, ty, &values))
            }
            _ => self.arithmetic(op, operands[0], operands[1])?,
        })
    }

    pub fn negate(&mut self, x: &Operand) -> Result<Operand> {
        let zero = self.splat(&x.ty, 0);
        self.binary(Op::Sub, &zero, x)
    }

    pub fn absolute(&mut self, x: &Operand) -> Result<Operand> {
        let negated = self.negate(x)?;
        self.binary(Op::Smax, x, &negated)
    }

    /// Half of the exact sum. `shift` is `ashr` for signed integers, and else `lshr`.
    pub fn average(&mut self, shift: Op, up: bool, x: &Operand, y: &Operand) -> Result<Operand> {
        let (bitwise, op) = if up { (Op::Or, Op::Sub) } else { (Op::And, Op::Add) };
        let bound = self.binary(bitwise, x, y)?;
        let differing = self.binary(Op::Xor, x, y)?;
        let half = self.binary_int(shift, &differing, 1)?;
        self.binary(op, &bound, &half)
    }

    /// The distance between `x` and `y`, which is unsigned.
    pub fn distance(&mut self, signed: bool, x: &Operand, y: &Operand) -> Result<Operand> {
        let greater = self.binary(if signed { Op::Smax } else { Op::Umax }, x, y)?;
        let less = self.binary(if signed { Op::Smin } else { Op::Umin }, x, y)?;
        self.binary(Op::Sub, &greater, &less)
    }

    /// The bits of `x` where those of `mask` are set, and else of `y`. All have one type.
    pub fn merge_bits(&mut self, mask: &Operand, x: &Operand, y: &Operand) -> Result<Operand> {
        mask.expect(&x.ty).and(y.expect(&x.ty))?;
        let mask_bits = self.as_ints(mask)?;
        if self.suits_registers(&[x, y, mask]) {
            return Ok(self.on_registers(Op::Blend, &[&mask_bits, x, y], &x.ty));
        }
        let [x_bits, y_bits] = [self.as_ints(x)?, self.as_ints(y)?];
        let others = self.binary_int(Op::Xor, &mask_bits, -1)?;
        let of_x = self.binary(Op::And, &x_bits, &mask_bits)?;
        let of_y = self.binary(Op::And, &y_bits, &others)?;
        let merged = self.binary(Op::Or, &of_x, &of_y)?;
        self.cast(Op::Bitcast, &merged, &x.ty)
    }

    /// Combines all lanes by `op`, in any order. It is one that `reduce` has.
    pub fn reduce(&mut self, op: Op, x: &Operand) -> Result<Operand> {
        self.check_operands(op, &[x])?;
        let (Some(ty), Some(reduction)) = (self.packed(&x.ty), Reduction::from_name(op.name()))
        else {
            let lanes = self.lanes(x);
            let combine = |total, lane| self.binary(op, &total, lane);
            return lanes[1..].iter().try_fold(lanes[0].clone(), combine);
        };
        if x.ty.is_mask() {
            return self.reduce_mask(op, x);
        }
        let [least, greatest] = self.limits(x.lane_bits(), matches!(op, Op::Smin | Op::Smax));
        let neutral = if matches!(op, Op::And | Op::Smin | Op::Umin) { greatest } else { least };
        let neutral = self.broadcast(&neutral, &x.ty);
        let room = x.parts.len() * ty.lanes() as usize;
        let last = 2 * x.count() - 1;
        let whole = self.permute(x, &neutral, room, |at| at.min(last))?.parts;
        let all =
            whole[1..].iter().fold(whole[0], |all, &more| self.tentative(op, ty, &[all, more]));
        let total = self.tentative(Op::Reduce(reduction), ty.lane(), &[all]);
        Ok(Operand::new(x.ty.lane().clone(), total))
    }

    /// As a signed number, a lane that is set is -1.
    fn reduce_mask(&mut self, op: Op, mask: &Operand) -> Result<Operand> {
        let bits = self.pack(mask);
        match op {
            Op::Or | Op::Umax | Op::Smin => self.test_int(IntCond::Ne, &bits, 0),
            Op::And | Op::Umin | Op::Smax => self.test_int(IntCond::Eq, &bits, -1),
            _ => {
                let count = self.count_bits(Op::Ctpop, &bits);
                Ok(self.resize(&count, 1, false))
            }
        }
    }

    /// `op` on the first registers of `operands`, then on the second, and so on. The result has as many.
    pub fn on_registers(&mut self, op: Op, operands: &[&Operand], result: &Ty) -> Operand {
        let ty = result.register().expect("the result lies in vector registers");
        let part = |at: usize| {
            let registers: SmallVec<[_; 3]> = operands.iter().map(|it| it.parts[at]).collect();
            self.tentative(op, ty, &registers)
        };
        Operand { ty: result.clone(), parts: (0..operands[0].parts.len()).map(part).collect() }
    }

    /// Whether an operation on `operands`, which have one type, is best done by vector instructions.
    pub(super) fn suits_registers(&self, operands: &[&Operand]) -> bool {
        self.unmasked(&operands[0].ty).is_some() && !operands.iter().all(|it| self.is_known(it))
    }

    pub(super) fn check_operands(&self, op: Op, operands: &[&Operand]) -> Result<()> {
        use Op::*;
        let ty = &operands[0].ty;
        let suits = match op {
            Fadd | Fsub | Fmul | Fdiv | Fneg | Fabs | Sqrt | Fcmp(_) => ty.lane().is_float(),
            Floor | Ceil | Ftrunc | Rint | Fma | Fmin | Fmax => ty.lane().is_float(),
            Icmp(_) => matches!(ty.lane(), Ty::Int(_) | Ty::Ptr),
            _ => matches!(ty.lane(), Ty::Int(_)),
        };
        if !suits {
            return Err(Error::new(format!("`{}` does not apply to `{ty}`", op.name())));
        }
        operands[1..].iter().try_for_each(|operand| operand.expect(ty))
    }
}
