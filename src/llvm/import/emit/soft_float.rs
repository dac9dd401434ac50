//! Comparing and converting floats of any format, with integer instructions alone. Conversions round to
//! the nearest, and to even in a tie.

use super::super::float_format::Format;
use super::super::types::Ty;
use super::{Emitter, Operand};
use crate::Result;
use crate::ir::{FloatCond, IntCond, Op, Value};

/// A float or an integer, taken apart.
struct Number {
    is_negative: Value,
    /// Zero, or with its top bit set.
    significand: Operand,
    /// An `i32`: the power of two that the top bit stands for.
    exponent: Value,
    /// Whether it is infinite or a NaN. The bits after the top one then tell which.
    is_special: Value,
    is_nan: Value,
}

impl Emitter<'_> {
    /// An integer of any width, with these low bits.
    pub fn wide_int(&mut self, bits: u32, value: u128) -> Operand {
        self.int_from_limbs(bits, &[value as u64, (value >> 64) as u64], 0)
    }

    pub(super) fn soft_compare(&mut self, cond: FloatCond, x: &Operand, y: &Operand) -> Value {
        use FloatCond::*;
        let [x_is_nan, y_is_nan] = [x, y].map(|operand| self.is_nan(operand));
        let is_unordered = self.op(Op::Or, x_is_nan, y_is_nan);
        let order = match cond {
            Uno => return is_unordered,
            Ord => return self.op(Op::Xor, is_unordered, 1),
            Oeq | Ueq => IntCond::Eq,
            One | Une => IntCond::Ne,
            Olt | Ult => IntCond::Slt,
            Ole | Ule => IntCond::Sle,
            Ogt | Ugt => IntCond::Sgt,
            Oge | Uge => IntCond::Sge,
        };
        let [x, y] = [x, y].map(|operand| self.rank(operand));
        let holds = self.compare(order, &x, &y);
        let with_nan = self.func.constant(matches!(cond, Ueq | Une | Ult | Ule | Ugt | Uge));
        self.pick(is_unordered, with_nan, holds)
    }

    /// IEEE 754's minimum or maximum, for which `-0.0` is less than `0.0`. If one operand is a NaN, the
    /// result is a NaN, or with `prefer_number` the other operand.
    pub fn soft_extreme(
        &mut self,
        is_max: bool,
        prefer_number: bool,
        [x, y]: [&Operand; 2],
    ) -> Operand {
        let [x_rank, y_rank] = [x, y].map(|operand| self.rank(operand));
        let is_less = self.compare(IntCond::Slt, &x_rank, &y_rank);
        let is_tie = self.compare(IntCond::Eq, &x_rank, &y_rank);
        let (is_negative, _) = self.sign_and_magnitude(x);
        let is_less = self.pick(is_tie, is_negative, is_less);
        let mut result =
            if is_max { self.select(is_less, y, x) } else { self.select(is_less, x, y) };
        for (one, other) in [(x, y), (y, x)] {
            let is_nan = self.is_nan(one);
            result = self.select(is_nan, if prefer_number { other } else { one }, &result);
        }
        result
    }

    /// A signed integer that is ordered as the float is, and the same for both zeros.
    fn rank(&mut self, x: &Operand) -> Operand {
        let (is_negative, magnitude) = self.sign_and_magnitude(x);
        self.negate_if(is_negative, &magnitude)
    }

    fn sign_and_magnitude(&mut self, x: &Operand) -> (Value, Operand) {
        let bits = self.pack(x);
        let rest = self.resize(&bits, x.bits() - 1, false);
        (self.is_negative(&bits), self.resize(&rest, x.bits().next_power_of_two(), false))
    }

    fn is_nan(&mut self, x: &Operand) -> Value {
        let format = Format::of(&x.ty);
        let (_, magnitude) = self.sign_and_magnitude(x);
        let infinity = self.wide_int(magnitude.bits(), format.infinity());
        let is_beyond = self.compare(IntCond::Ugt, &magnitude, &infinity);
        if !format.stores_integer_bit() {
            return is_beyond;
        }
        // The x87 also takes for a NaN what has an exponent and lacks the integer bit.
        let lacks_bit = self.op(Op::Icmp(IntCond::Sge), magnitude.parts[0], 0);
        let has_exponent = self.op(Op::Icmp(IntCond::Ne), magnitude.parts[1], 0);
        let is_invalid = self.op(Op::And, lacks_bit, has_exponent);
        self.op(Op::Or, is_beyond, is_invalid)
    }

    /// Converts a float, or an integer that may be `signed`, to a float.
    pub(super) fn soft_to_float(&mut self, x: &Operand, signed: bool, to: &Ty) -> Result<Operand> {
        let width = working_width(x.bits().max(to.bits()));
        let number = match x.ty {
            Ty::Int(_) => self.integer_parts(x, signed, width),
            _ => self.float_parts(x, width),
        };
        let format = Format::of(to);
        let finite = self.rounded_magnitude(&number, format);
        let special = self.special_magnitude(&number, format);
        let magnitude = self.select(number.is_special, &special, &finite);
        let mut magnitude = self.resize(&magnitude, format.bits, false);
        if format.stores_integer_bit() {
            magnitude = self.with_integer_bit(&magnitude);
        }
        let sign = self.resize(&Operand::bool(number.is_negative), format.bits, false);
        let sign = self.shift_by(Op::Shl, &sign, format.bits - 1);
        let bits = self.bitwise(Op::Or, &magnitude, &sign);
        self.unpack(&bits, to)
    }

    /// Rounds towards zero and saturates. A NaN gives zero.
    pub(super) fn soft_to_integer(&mut self, x: &Operand, signed: bool, bits: u32) -> Operand {
        let width = working_width(Format::of(&x.ty).precision.max(bits));
        let number = self.float_parts(x, width);
        let top = self.int(32, i64::from(width - 1)).value();
        let fraction_bits = self.op(Op::Sub, top, number.exponent);
        let whole = self.shift_by_i32(Op::Lshr, &number.significand, fraction_bits);
        let whole = self.resize(&whole, bits, false);
        let whole = self.negate_if(number.is_negative, &whole);

        let [least, greatest] = self.limits(bits, signed);
        let limit = self.select(number.is_negative, &least, &greatest);
        let room = i64::from(bits) - i64::from(signed);
        let is_large = self.op(Op::Icmp(IntCond::Sge), number.exponent, room);
        let mut is_beyond = self.op(Op::Or, is_large, number.is_special);
        if !signed {
            is_beyond = self.op(Op::Or, is_beyond, number.is_negative);
        }
        let result = self.select(is_beyond, &limit, &whole);
        let is_fraction = self.op(Op::Icmp(IntCond::Slt), number.exponent, 0);
        let is_zero = self.op(Op::Or, is_fraction, number.is_nan);
        let zero = self.int(bits, 0);
        self.select(is_zero, &zero, &result)
    }

    fn integer_parts(&mut self, x: &Operand, signed: bool, width: u32) -> Number {
        let no = self.func.constant(false);
        let is_negative = if signed { self.is_negative(x) } else { no };
        let x = self.resize(x, width, signed);
        let magnitude = self.negate_if(is_negative, &x);
        let top = self.int(32, i64::from(width - 1)).value();
        let (significand, exponent) = self.normalized(&magnitude, top);
        Number { is_negative, significand, exponent, is_special: no, is_nan: no }
    }

    fn float_parts(&mut self, x: &Operand, width: u32) -> Number {
        let format = Format::of(&x.ty);
        let (is_negative, magnitude) = self.sign_and_magnitude(x);
        let field = self.shift_by(Op::Lshr, &magnitude, format.stored_bits());
        let field = self.resize(&field, 32, false).value();
        let is_normal = self.op(Op::Icmp(IntCond::Ne), field, 0);
        let stored = self.resize(&magnitude, format.stored_bits(), false);
        let stored = self.resize(&stored, width, false);
        let mut significand = self.shift_by(Op::Shl, &stored, width - format.precision);
        if !format.stores_integer_bit() {
            let bit = self.resize(&Operand::bool(is_normal), width, false);
            let bit = self.shift_by(Op::Shl, &bit, width - 1);
            significand = self.bitwise(Op::Or, &significand, &bit);
        }
        let one = self.int(32, 1).value();
        let biased = self.pick(is_normal, field, one);
        let exponent = self.op(Op::Sub, biased, format.bias());
        let (significand, exponent) = self.normalized(&significand, exponent);
        let is_special = self.op(Op::Icmp(IntCond::Eq), field, format.top_exponent());
        Number { is_negative, significand, exponent, is_special, is_nan: self.is_nan(x) }
    }

    /// Shifts the highest set bit to the top, and lowers the exponent by as much.
    fn normalized(&mut self, significand: &Operand, exponent: Value) -> (Operand, Value) {
        let zeros = self.count_bits(Op::Ctlz, significand);
        let shifted = self.shift(Op::Shl, significand, zeros.value());
        let zeros = self.resize(&zeros, 32, false).value();
        (shifted, self.op(Op::Sub, exponent, zeros))
    }

    /// The exponent and the fraction of a finite number, with the integer bit implied.
    fn rounded_magnitude(&mut self, number: &Number, format: &Format) -> Operand {
        let Number { significand, exponent, .. } = number;
        let width = significand.bits();
        let biased = self.op(Op::Add, *exponent, format.bias());
        let one = self.int(32, 1);
        let field = self.extreme(IntCond::Sgt, &Operand::new(Ty::Int(32), biased), &one);
        // A subnormal number keeps fewer bits. One more than are kept decides how to round.
        let lost = self.op(Op::Sub, field.value(), biased);
        let dropped = self.op(Op::Add, lost, i64::from(width - format.precision - 1));
        let halves = self.shift_by_i32(Op::Lshr, significand, dropped);
        let restored = self.shift_by_i32(Op::Shl, &halves, dropped);
        let has_rest = self.compare(IntCond::Ne, &restored, significand);
        let kept = self.shift_by(Op::Lshr, &halves, 1);
        let [has_half, is_odd] = [&halves, &kept].map(|it| self.resize(it, 1, false).value());
        let breaks_tie = self.op(Op::Or, has_rest, is_odd);
        let goes_up = Operand::bool(self.op(Op::And, has_half, breaks_tie));
        let step = self.resize(&goes_up, width, false);
        let rounded = self.add(Op::Add, &kept, &step);

        // The integer bit adds one to the exponent, and so does a carry out of it.
        let below = self.add(Op::Sub, &field, &one);
        let below = self.resize(&below, width, false);
        let below = self.shift_by(Op::Shl, &below, format.precision - 1);
        let magnitude = self.add(Op::Add, &below, &rounded);

        let overflows = self.op(Op::Icmp(IntCond::Sge), biased, format.top_exponent());
        let infinity = self.implied_infinity(width, format);
        let magnitude = self.select(overflows, &infinity, &magnitude);
        let zero = self.int(width, 0);
        let is_zero = self.compare(IntCond::Eq, significand, &zero);
        let is_tiny = self.op(Op::Icmp(IntCond::Sge), dropped, i64::from(width));
        let vanishes = self.op(Op::Or, is_zero, is_tiny);
        self.select(vanishes, &zero, &magnitude)
    }

    /// The same of infinity or a NaN, which becomes quiet and keeps what fits of its payload.
    fn special_magnitude(&mut self, number: &Number, format: &Format) -> Operand {
        let width = number.significand.bits();
        let infinity = self.implied_infinity(width, format);
        let payload = self.shift_by(Op::Lshr, &number.significand, width - format.precision);
        let quiet = self.wide_int(width, format.quiet_bit());
        let quiet = self.bitwise(Op::Or, &infinity, &quiet);
        let nan = self.bitwise(Op::Or, &quiet, &payload);
        self.select(number.is_nan, &nan, &infinity)
    }

    fn implied_infinity(&mut self, width: u32, format: &Format) -> Operand {
        self.wide_int(width, format.top_exponent() as u128 * format.integer_bit())
    }

    /// Makes room for the x87's integer bit, between the exponent and the fraction.
    fn with_integer_bit(&mut self, implied: &Operand) -> Operand {
        let field = self.shift_by(Op::Lshr, implied, 63).value();
        let is_normal = self.op(Op::Icmp(IntCond::Ne), field, 0);
        let with_bit = self.op(Op::Or, implied.value(), i64::MIN);
        let significand = self.pick(is_normal, with_bit, implied.value());
        Operand { ty: implied.ty.clone(), parts: [significand, field].into_iter().collect() }
    }

    fn shift_by_i32(&mut self, op: Op, x: &Operand, count: Value) -> Operand {
        let count = self.resize(&Operand::new(Ty::Int(32), count), x.bits().min(64), false);
        self.shift(op, x, count.value())
    }
}

/// The least width with room for `bits` that fills its registers.
fn working_width(bits: u32) -> u32 {
    if bits <= 32 { 32 } else { bits.next_multiple_of(64) }
}
