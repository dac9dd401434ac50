//! Arithmetic on lanes of integers, and conversions between those and floats.

use regalloc2::VReg;

use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::{
    FloatCast, IntBinary, IntUnary, Logic, Shift, Test, VectorBinary,
};
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known::{self, floats};
use crate::exec::codegen::x64::Lower;
use crate::exec::codegen::x64::encode::{Immediate, Opcode, Sse};
use crate::exec::codegen::x64::packed::*;
use crate::ir::{FloatCond, Op, Reduction, Type, Value};

impl SelectLanes for Lower<'_> {
    fn lanes_binary(&mut self, op: IntBinary, x: Value, y: Value) -> VReg {
        let size = self.lane_size(x);
        match op {
            IntBinary::Add => self.packed_commuting(PADD.of(size), x, y),
            IntBinary::Sub => self.packed(PSUB.of(size), x, y),
            IntBinary::Mul => self.multiply_lanes(x, y),
            IntBinary::HighProduct { signed } => self.high_products(signed, x, y),
            IntBinary::Logic(Logic::And) => match self.and_not_of(x, y) {
                Some([kept, cleared]) => self.packed(PANDN, cleared, kept),
                None => self.packed_commuting(PAND, x, y),
            },
            IntBinary::Logic(Logic::Or) => self.packed_commuting(POR, x, y),
            IntBinary::Logic(Logic::Xor) => self.packed_commuting(PXOR, x, y),
            IntBinary::Shift(shift) => self.shift_lanes(shift, x, y),
            IntBinary::Rotate(rotation) => self.rotate_lanes(rotation, x, y),
            IntBinary::Quotient { .. } | IntBinary::Remainder { .. } => {
                unreachable!("vectors are not divided")
            }
        }
    }

    fn lanes_unary(&mut self, op: IntUnary, x: Value) -> VReg {
        match op {
            IntUnary::Bswap => self.swap_bytes(x),
            IntUnary::Ctpop | IntUnary::Ctlz | IntUnary::Cttz => unreachable!("it is scalarized"),
        }
    }

    fn vector_binary(&mut self, op: VectorBinary, x: Value, y: Value) -> VReg {
        let size = self.lane_size(x);
        match op {
            VectorBinary::Min { signed } => self.lanes_extreme(false, signed, x, y),
            VectorBinary::Max { signed } => {
                let negated = known::negated_pair(self.func, x, y).filter(|_| signed);
                let Some((x, opcode)) = negated.zip(self.available(PABS, size)) else {
                    return self.lanes_extreme(true, signed, x, y);
                };
                let x = self.reg(x);
                self.packed_unary(opcode, x, Immediate::NONE)
            }
            VectorBinary::SaturatingAdd { signed: true } => self
                .find_byte_products(x, y)
                .unwrap_or_else(|| self.packed_commuting(PADDS.of(size), x, y)),
            VectorBinary::SaturatingAdd { .. } => self.packed_commuting(PADDUS.of(size), x, y),
            VectorBinary::SaturatingSub { signed } => {
                self.packed(if signed { PSUBS } else { PSUBUS }.of(size), x, y)
            }
            VectorBinary::Average => self.packed_commuting(PAVG.of(size), x, y),
            VectorBinary::Dot => self.packed_commuting(PMADDWD, x, y),
            VectorBinary::Sad => self.packed_commuting(PSADBW, x, y),
        }
    }

    fn compare_lanes(&mut self, test: Test) -> Mask {
        match test {
            Test::Int(cond, x, y) => self.compare_int_lanes(cond, x, y),
            Test::Float(cond, x, y) => self.compare_float_lanes(cond, x, y),
            Test::Overflow(..) => unreachable!("vectors are not tested for overflow"),
        }
    }

    fn complement(&mut self, x: VReg) -> VReg {
        self.with_constant(PXOR, x, u128::MAX)
    }

    fn blend(&mut self, mask: Value, x: Value, y: Value) -> VReg {
        if let Some((op, x, y)) = self.extreme_of(mask, [x, y]) {
            return self.sse_on_values(op, x, y);
        }
        if let Some(converted) = self.find_conversion(mask, [x, y]) {
            return converted;
        }
        let (mask, [x, y]) = self.mask_for(mask, [x, y]);
        let (opcode, other) = match [x, y].map(|value| known::bits(self.func, value)) {
            [_, Some(0)] => (PAND, x),
            [Some(0), _] => (PANDN, y),
            [Some(u128::MAX), _] => (POR, y),
            _ => {
                let [x, y] = [x, y].map(|value| self.reg(value));
                return self.blend_bits(mask, x, y);
            }
        };
        let other = self.vector_rm(other);
        self.sse(opcode, mask, other)
    }

    fn convert_lanes(&mut self, cast: FloatCast, x: Value) -> VReg {
        let (opcode, x) = match (cast, self.func.def_view(x)) {
            (FloatCast::FromUnsigned, _) => return self.unsigned_to_floats(x),
            (FloatCast::ToSigned, _) => return self.floats_to_signed(x),
            (FloatCast::FromSigned, _) if self.lane_size(x) == Size::Dword => {
                (CVTDQ2PS, self.reg(x))
            }
            (FloatCast::FromSigned, Some((Op::Widen(how), &[narrow]))) => {
                let narrow = self.reg(narrow);
                (CVTDQ2PD, self.half_to_front(how, narrow))
            }
            _ => unreachable!("it is scalarized"),
        };
        self.packed_unary(opcode, x, Immediate::NONE)
    }

    fn reduce(&mut self, _: Reduction, _: Value) -> VReg {
        unreachable!("it is done by halves")
    }
}

impl Lower<'_> {
    fn lanes_extreme(&mut self, is_max: bool, signed: bool, x: Value, y: Value) -> VReg {
        let size = self.lane_size(x);
        let family = match (is_max, signed) {
            (false, false) => PMINU,
            (false, true) => PMINS,
            (true, false) => PMAXU,
            (true, true) => PMAXS,
        };
        if let Some(opcode) = self.available(family, size) {
            return self.packed_commuting(opcode, x, y);
        }
        let [x, y] = [x, y].map(|value| self.reg(value));
        if !signed && size == Size::Word {
            let excess = self.sse(PSUBUS.of(size), x, y);
            let (family, start) = if is_max { (PADD, y) } else { (PSUB, x) };
            return self.sse(family.of(size), start, excess);
        }
        let is_greater = self.greater_lanes(signed, size, x, y);
        if is_max { self.blend_bits(is_greater, x, y) } else { self.blend_bits(is_greater, y, x) }
    }

    /// Each half of a lane converts exactly, so only their sum is rounded.
    fn unsigned_to_floats(&mut self, x: Value) -> VReg {
        let x = self.reg(x);
        let low = self.with_constant(PAND, x, known::splat(Size::Dword, 0xffff));
        let high = self.shift_by_constant(Shift::Lshr, Size::Dword, x, 16);
        let [low, high] = [low, high].map(|it| self.packed_unary(CVTDQ2PS, it, Immediate::NONE));
        let high = self.with_constant(Opcode::float(Sse::Mul, Type::F32x4), high, floats(65536.0));
        self.sse(Opcode::float(Sse::Add, Type::F32x4), high, low)
    }

    /// The hardware gives the least integer for a NaN and for whatever does not fit.
    fn floats_to_signed(&mut self, x: Value) -> VReg {
        let x = self.reg(x);
        let limit = self.vector_constant(floats(2f32.powi(31)));
        let is_large = self.float_mask(Type::F32x4, FloatCond::Ole, limit, x);
        let is_number = self.float_mask(Type::F32x4, FloatCond::Ord, x, x);
        let whole = self.packed_unary(CVTTPS2DQ, x, Immediate::NONE);
        let saturated = self.sse(PXOR, whole, is_large);
        self.sse(PAND, saturated, is_number)
    }
}
