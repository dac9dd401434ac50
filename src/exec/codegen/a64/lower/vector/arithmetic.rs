//! Arithmetic on lanes of integers, comparisons and conversions.

use regalloc2::VReg;

use crate::exec::codegen::a64::Lower;
use crate::exec::codegen::a64::simd::{Binary, Half, Unary, Update};
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::{
    FloatCast, IntBinary, IntUnary, Logic, Rotation, Shift, Test, VectorBinary,
};
use crate::exec::codegen::target::*;
use crate::exec::codegen::vector::known::{self, Count};
use crate::exec::codegen::vector::shuffle::Shuffle;
use crate::ir::{FloatCond, IntCond, Reduction, Value};

impl SelectLanes for Lower<'_> {
    fn lanes_binary(&mut self, op: IntBinary, x: Value, y: Value) -> VReg {
        let (op, operands) = match op {
            IntBinary::Add => return self.add_lanes(x, y),
            IntBinary::Sub => return self.subtract_lanes(x, y),
            IntBinary::Logic(Logic::And) => {
                self.and_not_of(x, y).map_or((Binary::And, [x, y]), |it| (Binary::Bic, it))
            }
            IntBinary::Logic(Logic::Or) => (Binary::Orr, [x, y]),
            IntBinary::Logic(Logic::Xor) if known::bits(self.func, y) == Some(u128::MAX) => {
                let x = self.reg(x);
                return self.complement(x);
            }
            IntBinary::Logic(Logic::Xor) => (Binary::Eor, [x, y]),
            IntBinary::Mul => return self.multiply_lanes(x, y),
            IntBinary::HighProduct { signed } => {
                let products = self.long_products(signed, x, y);
                let odd = Binary::Uzp { is_second: true };
                return self.simd_binary(odd, self.lane_size(x), products);
            }
            IntBinary::Shift(shift) => return self.shift_lanes(shift, x, y),
            IntBinary::Rotate(rotation) => return self.rotate_lanes(rotation, x, y),
            IntBinary::Quotient { .. } | IntBinary::Remainder { .. } => {
                unreachable!("vectors are not divided")
            }
        };
        self.combine_lanes(op, operands)
    }

    fn lanes_unary(&mut self, op: IntUnary, x: Value) -> VReg {
        let lane = self.lane_size(x);
        match op {
            IntUnary::Bswap => self.swap_bytes(x),
            IntUnary::Ctpop => {
                let bytes = self.on_lanes(Unary::Cnt, x);
                self.sum_bytes(bytes, lane)
            }
            IntUnary::Ctlz => self.on_lanes(Unary::Clz, x),
            IntUnary::Cttz => {
                let swapped = self.swap_bytes(x);
                let reversed = self.simd_unary(Unary::Rbit, Size::Byte, swapped);
                self.simd_unary(Unary::Clz, lane, reversed)
            }
        }
    }

    fn vector_binary(&mut self, op: VectorBinary, x: Value, y: Value) -> VReg {
        match op {
            VectorBinary::Min { signed } => self.lanes_extreme(false, signed, x, y),
            VectorBinary::Max { signed } => match known::negated_pair(self.func, x, y) {
                Some(x) if signed => self.on_lanes(Unary::Abs, x),
                _ => self.lanes_extreme(true, signed, x, y),
            },
            VectorBinary::SaturatingAdd { signed } => {
                self.combine_lanes(Binary::Qadd { signed }, [x, y])
            }
            VectorBinary::SaturatingSub { signed } => {
                self.combine_lanes(Binary::Qsub { signed }, [x, y])
            }
            VectorBinary::Average => self.combine_lanes(Binary::Urhadd, [x, y]),
            VectorBinary::Dot => {
                let products = self.long_products(true, x, y);
                self.simd_binary(Binary::Addp, Size::Dword, products)
            }
            VectorBinary::Sad => {
                let distances = self.combine_lanes(Binary::Uabd, [x, y]);
                self.sum_bytes(distances, Size::Qword)
            }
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
        self.simd_unary(Unary::Not, Size::Byte, x)
    }

    fn blend(&mut self, mask: Value, x: Value, y: Value) -> VReg {
        let (mask, choices) = self.mask_for(mask, [x, y]);
        let [x, y] = choices.map(|value| self.reg(value));
        self.simd_update(Update::Bsl, Size::Byte, [mask, x, y])
    }

    fn convert_lanes(&mut self, cast: FloatCast, x: Value) -> VReg {
        let op = match cast {
            FloatCast::ToSigned => Unary::ToInt { signed: true },
            FloatCast::ToUnsigned => Unary::ToInt { signed: false },
            FloatCast::FromSigned => Unary::ToFloat { signed: true },
            FloatCast::FromUnsigned => Unary::ToFloat { signed: false },
            FloatCast::Resize | FloatCast::ToBits | FloatCast::FromBits => {
                unreachable!("it is no conversion of lanes")
            }
        };
        self.on_lanes(op, x)
    }

    fn reduce(&mut self, how: Reduction, x: Value) -> VReg {
        let op = match how {
            Reduction::Add => Unary::Addv,
            Reduction::Smin | Reduction::Umin => Unary::Minv { signed: how == Reduction::Smin },
            Reduction::Smax | Reduction::Umax => Unary::Maxv { signed: how == Reduction::Smax },
            Reduction::And | Reduction::Or | Reduction::Xor => unreachable!("it is done by halves"),
        };
        let total = self.on_lanes(op, x);
        self.lane_to_int(self.lane_size(x), total, 0)
    }
}

impl Lower<'_> {
    pub(super) fn on_lanes(&mut self, op: Unary, x: Value) -> VReg {
        let rn = self.reg(x);
        self.simd_unary(op, self.lane_size(x), rn)
    }

    pub(super) fn combine_lanes(&mut self, op: Binary, operands: [Value; 2]) -> VReg {
        let registers = operands.map(|value| self.reg(value));
        self.simd_binary(op, self.lane_size(operands[0]), registers)
    }

    fn add_lanes(&mut self, x: Value, y: Value) -> VReg {
        self.add_product(false, x, y)
            .or_else(|| self.add_product(false, y, x))
            .or_else(|| self.add_widened(false, x, y))
            .or_else(|| self.add_widened(false, y, x))
            .unwrap_or_else(|| self.combine_lanes(Binary::Add, [x, y]))
    }

    fn subtract_lanes(&mut self, x: Value, y: Value) -> VReg {
        self.add_product(true, x, y)
            .or_else(|| self.add_widened(true, x, y))
            .or_else(|| self.rounding_shift(x, y))
            .unwrap_or_else(|| self.combine_lanes(Binary::Sub, [x, y]))
    }

    /// The whole products of the low halves, and of the high ones.
    fn long_products(&mut self, signed: bool, x: Value, y: Value) -> [VReg; 2] {
        let lane = self.lane_size(x);
        let factors = [x, y].map(|value| self.reg(value));
        let product = |is_high| Binary::LongProduct(Half { signed, is_high });
        [false, true].map(|is_high| self.simd_binary(product(is_high), lane, factors))
    }

    /// The sum of the bytes in each `lane`.
    fn sum_bytes(&mut self, bytes: VReg, lane: Size) -> VReg {
        let narrower = Size::ALL.into_iter().filter(|&size| size < lane);
        narrower.fold(bytes, |sums, size| self.simd_unary(Unary::Uaddlp, size, sums))
    }

    fn lanes_extreme(&mut self, is_max: bool, signed: bool, x: Value, y: Value) -> VReg {
        let lane = self.lane_size(x);
        let [x, y] = [x, y].map(|value| self.reg(value));
        if lane < Size::Qword {
            let op = if is_max { Binary::Max { signed } } else { Binary::Min { signed } };
            return self.simd_binary(op, lane, [x, y]);
        }
        let order = if is_max { [x, y] } else { [y, x] };
        let x_wins = self.simd_binary(Binary::Greater { signed }, lane, order);
        self.simd_update(Update::Bsl, lane, [x_wins, x, y])
    }

    fn shift_lanes(&mut self, shift: Shift, x: Value, count: Value) -> VReg {
        let lane = self.lane_size(x);
        let form = Count::of(self.func, count);
        if let (Shift::Shl, Count::Constant(count)) = (shift, form)
            && let Some(shifted) = self.shift_widened(x, count)
        {
            return shifted;
        }
        let x = self.reg(x);
        if let Count::Constant(count) = form {
            return self.simd_shift(shift, lane, x, count);
        }
        let mask = known::splat(lane, (lane.bits() - 1).into());
        let mut count = if let Some(bits) = known::bits(self.func, count) {
            self.vector_constant(bits & mask)
        } else {
            let operands = [self.reg(count), self.vector_constant(mask)];
            self.simd_binary(Binary::And, lane, operands)
        };
        if shift != Shift::Shl {
            count = self.simd_unary(Unary::Neg, lane, count);
        }
        self.simd_binary(Binary::Shl { signed: shift == Shift::Ashr }, lane, [x, count])
    }

    fn rotate_lanes(&mut self, rotation: Rotation, x: Value, count: Value) -> VReg {
        let lane = self.lane_size(x);
        let left = self.left_rotation(rotation, count);
        let x = self.reg(x);
        if left.is_multiple_of(8) {
            return self.shuffle(Shuffle::rotation(lane, (left / 8) as u8), [x, x]);
        }
        let high = self.simd_shift(Shift::Shl, lane, x, left);
        let low = self.simd_shift(Shift::Lshr, lane, x, lane.bits() - left);
        self.simd_binary(Binary::Orr, lane, [high, low])
    }

    fn compare_int_lanes(&mut self, cond: IntCond, x: Value, y: Value) -> Mask {
        let signed = cond.is_signed();
        let (op, operands) = match cond {
            IntCond::Eq | IntCond::Ne => (Binary::Cmeq, [x, y]),
            IntCond::Sgt | IntCond::Ugt => (Binary::Greater { signed }, [x, y]),
            IntCond::Slt | IntCond::Ult => (Binary::Greater { signed }, [y, x]),
            IntCond::Sge | IntCond::Uge => (Binary::NotLess { signed }, [x, y]),
            IntCond::Sle | IntCond::Ule => (Binary::NotLess { signed }, [y, x]),
        };
        Mask { register: self.combine_lanes(op, operands), is_negated: cond == IntCond::Ne }
    }

    /// Each instruction gives false for a NaN, so an unordered condition is the negation of one.
    fn compare_float_lanes(&mut self, cond: FloatCond, x: Value, y: Value) -> Mask {
        use FloatCond::*;
        let lane = self.lane_size(x);
        let [x, y] = [x, y].map(|value| self.reg(value));
        let (op, operands) = match cond {
            Oeq | Une => (Binary::Fcmeq, [x, y]),
            Ogt | Ule => (Binary::Fcmgt, [x, y]),
            Olt | Uge => (Binary::Fcmgt, [y, x]),
            Oge | Ult => (Binary::Fcmge, [x, y]),
            Ole | Ugt => (Binary::Fcmge, [y, x]),
            One | Ueq | Ord | Uno => {
                let other = if matches!(cond, One | Ueq) { Binary::Fcmgt } else { Binary::Fcmge };
                let is_less = self.simd_binary(Binary::Fcmgt, lane, [y, x]);
                (Binary::Orr, [is_less, self.simd_binary(other, lane, [x, y])])
            }
        };
        let is_negated = matches!(cond, Une | Ule | Uge | Ult | Ugt | Ueq | Uno);
        Mask { register: self.simd_binary(op, lane, operands), is_negated }
    }
}
