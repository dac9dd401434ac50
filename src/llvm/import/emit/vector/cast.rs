//! Conversions of vectors. A change of width takes a step for each halving or doubling.

use super::super::super::types::{Ty, limb_type};
use super::super::{Emitter, Operand, Parts};
use crate::Result;
use crate::ir::{FloatCond, IntCond, Narrowing, Op, Type, Value, Widening};

impl Emitter<'_> {
    /// A valid cast, if vector instructions do it. It gives what the lanes' own casts would.
    pub(in super::super) fn cast_registers(
        &mut self,
        op: Op,
        x: &Operand,
        to: &Ty,
    ) -> Result<Option<Operand>> {
        let Some(register) = self.packed(&x.ty).and(to.register()) else { return Ok(None) };
        let (from, bits) = (x.lane_bits(), to.lane().bits());
        let signed = matches!(op, Op::Sext | Op::Sitofp | Op::Fptosi);
        Ok(Some(match op {
            Op::Bitcast if from > 1 && bits > 1 => {
                let parts = x.parts.iter().map(|&part| self.retyped(part, register)).collect();
                Operand { ty: to.clone(), parts }
            }
            _ if self.is_known(x) => return Ok(None),
            Op::Trunc if bits == 1 => {
                let lowest = self.binary_int(Op::And, x, 1)?;
                self.test_int(IntCond::Eq, &lowest, 1)?
            }
            Op::Ptrtoint => self.resized(&x.relabelled(Ty::I64), bits, false)?,
            Op::Inttoptr => self.resized(x, 64, false)?.relabelled(Ty::Ptr),
            Op::Trunc => self.narrowed(Narrowing::Wrap, x, bits),
            Op::Fptrunc => self.halved(Narrowing::Float, x, to),
            Op::Sext if from == 1 => self.mask_ints(x, bits),
            Op::Zext if from == 1 => {
                let ints = self.mask_ints(x, bits.min(self.common_width(&[x])));
                let ones = self.binary_int(Op::And, &ints, 1)?;
                self.extended(&ones, bits, false)
            }
            Op::Sext | Op::Zext => self.extended(x, bits, signed),
            Op::Fpext => self.doubled([Widening::Flow, Widening::Fhigh], x, to),
            Op::Sitofp | Op::Uitofp if from < bits => {
                let ints = self.resized(x, bits, signed)?;
                self.on_registers(Op::Sitofp, &[&ints], to)
            }
            Op::Sitofp | Op::Uitofp | Op::Fptosi | Op::Fptoui if from == bits => {
                self.on_registers(op, &[x], to)
            }
            Op::Fptosi | Op::Fptoui if from == 32 && bits == 64 => {
                let doubles = self.cast(Op::Fpext, x, &x.ty.with_lane(Ty::Float(Type::F64)))?;
                self.on_registers(op, &[&doubles], to)
            }
            Op::Fptosi | Op::Fptoui if from == 32 && bits > 1 => {
                let ints = self.on_registers(Op::Fptosi, &[x], &x.ty.with_lane(Ty::Int(32)));
                self.saturated(&ints, bits, [true, signed])?
            }
            Op::Fptosi | Op::Fptoui if from == 64 && bits > 1 => {
                self.doubles_to_ints(x, bits, signed)?
            }
            _ => return Ok(None),
        }))
    }

    /// For up to 32 bits. x86-64 cannot convert vectors to integers of 64, which our own cast would give.
    fn doubles_to_ints(&mut self, x: &Operand, bits: u32, signed: bool) -> Result<Operand> {
        let end = 2f64.powi(bits as i32 - i32::from(signed));
        let least = if signed { -end } else { 0.0 };
        let is_number = self.test(Op::Fcmp(FloatCond::Ord), x, x)?;
        let zero = self.splat_float(&x.ty, 0.0);
        let mut x = self.choose(&is_number, x, &zero)?;
        for (limit, within) in [(least, FloatCond::Ogt), (end - 1.0, FloatCond::Olt)] {
            let limit = self.splat_float(&x.ty, limit);
            let is_within = self.test(Op::Fcmp(within), &x, &limit)?;
            x = self.choose(&is_within, &x, &limit)?;
        }
        let whole = self.unary(Op::Ftrunc, &x)?;
        // At this size, the last bit of the fraction counts one.
        let shift = self.splat_float(&x.ty, 1.5 * 2f64.powi(52));
        let shifted = self.binary(Op::Fadd, &whole, &shift)?;
        let ints = self.as_ints(&shifted)?;
        self.resized(&ints, bits, false)
    }

    /// The bits of each lane, as an integer.
    pub fn as_ints(&mut self, x: &Operand) -> Result<Operand> {
        match x.ty.native() {
            Some(_) => Ok(self.pack(x)),
            None => self.cast(Op::Bitcast, x, &x.ty.with_lane(Ty::Int(x.lane_bits().max(1)))),
        }
    }

    /// The bits of `x`, cut into integers of `bits` bits.
    pub fn regrouped(&mut self, x: &Operand, bits: u32) -> Result<Operand> {
        self.cast(Op::Bitcast, x, &Ty::vector(Ty::Int(bits), (x.bits() / bits).max(1).into()))
    }

    /// Truncates or extends each lane.
    pub fn resized(&mut self, x: &Operand, bits: u32, signed: bool) -> Result<Operand> {
        let op = match x.ty {
            Ty::Int(_) => return Ok(self.resize(x, bits, signed)),
            _ if *x.ty.lane() == Ty::Int(bits) => return Ok(x.clone()),
            _ if bits < x.lane_bits() => Op::Trunc,
            _ if signed => Op::Sext,
            _ => Op::Zext,
        };
        self.cast(op, x, &x.ty.with_lane(Ty::Int(bits)))
    }

    /// Each lane as the nearest integer of `bits` bits, which are fewer. `signed` is of the lane and
    /// of the result.
    pub fn saturated(&mut self, x: &Operand, bits: u32, signed: [bool; 2]) -> Result<Operand> {
        self.check_operands(Op::Smin, &[x])?;
        let [from_signed, to_signed] = signed;
        if from_signed && bits >= 8 && bits < x.lane_bits() && self.suits_registers(&[x]) {
            let mode = if to_signed { Narrowing::Ssat } else { Narrowing::Usat };
            let almost = self.narrowed(Narrowing::Ssat, x, 2 * bits);
            return Ok(self.narrowed(mode, &almost, bits));
        }
        let [least, greatest] = self.limits(bits, to_signed).map(|limit| {
            let limit = self.resize(&limit, x.lane_bits(), to_signed);
            self.broadcast(&limit, &x.ty)
        });
        let mut x = self.binary(if from_signed { Op::Smin } else { Op::Umin }, x, &greatest)?;
        if from_signed {
            x = self.binary(Op::Smax, &x, &least)?;
        }
        self.resized(&x, bits, false)
    }

    /// `ints`, which lie in vector registers, at no more than `bits` bits.
    pub(super) fn narrowed(&mut self, mode: Narrowing, ints: &Operand, bits: u32) -> Operand {
        let mut ints = ints.clone();
        while ints.lane_bits() > bits {
            ints = self.halved(mode, &ints, &ints.ty.with_lane(Ty::Int(ints.lane_bits() / 2)));
        }
        ints
    }

    /// The same at no less than `bits` bits.
    pub(super) fn extended(&mut self, ints: &Operand, bits: u32, signed: bool) -> Operand {
        use Widening::*;
        let modes = if signed { [Slow, Shigh] } else { [Ulow, Uhigh] };
        let mut ints = ints.clone();
        while ints.lane_bits() < bits {
            ints = self.doubled(modes, &ints, &ints.ty.with_lane(Ty::Int(ints.lane_bits() * 2)));
        }
        ints
    }

    fn halved(&mut self, mode: Narrowing, x: &Operand, to: &Ty) -> Operand {
        let ty = to.register().expect("the narrower vector lies in registers too");
        let narrow =
            |pair: &[Value]| self.tentative(Op::Narrow(mode), ty, &[pair[0], pair[pair.len() - 1]]);
        Operand { ty: to.clone(), parts: x.parts.chunks(2).map(narrow).collect() }
    }

    fn doubled(&mut self, modes: [Widening; 2], x: &Operand, to: &Ty) -> Operand {
        let ty = to.register().expect("the wider vector lies in registers too");
        let widen = |at: usize| self.tentative(Op::Widen(modes[at % 2]), ty, &[x.parts[at / 2]]);
        Operand { ty: to.clone(), parts: (0..to.part_count() as usize).map(widen).collect() }
    }

    /// [`pack`](Self::pack), if vector instructions do it.
    pub(in super::super) fn pack_registers(&mut self, x: &Operand) -> Option<Operand> {
        self.packed(&x.ty)?;
        match x.ty.is_mask() {
            true => (!self.is_known(x)).then(|| self.top_bits(&self.mask_source(x))),
            false => Some(self.low_bits(&x.parts, x.bits())),
        }
    }

    /// The first `bits` bits of `registers`, as an integer.
    pub(super) fn low_bits(&mut self, registers: &[Value], bits: u32) -> Operand {
        let ty = limbs_type(limb_type(bits));
        let limb = |at: usize| {
            let limbs = self.retyped(registers[at / 2], ty);
            self.extract(limbs, at % 2)
        };
        let limbs = (0..bits.div_ceil(64) as usize).map(limb).collect();
        self.wrap(bits, limbs)
    }

    /// The reverse of [`low_bits`](Self::low_bits), for registers of type `ty`.
    pub(in super::super) fn registers_of(&mut self, bits: &Operand, ty: Type) -> Parts {
        let register = |limbs| {
            let limbs = self.assemble(limbs_type(limb_type(bits.bits())), limbs);
            self.retyped(limbs, ty)
        };
        bits.parts.chunks(2).map(register).collect()
    }
}

fn limbs_type(limb: Type) -> Type {
    Type::vector(limb).expect("a vector in registers is made of whole bytes")
}
