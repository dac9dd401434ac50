//! `x * y + z`, rounded once, in integers of 128 bits.
//!
//! The product is exact. The term with the lesser exponent is shifted right to meet the other, and
//! what it loses is remembered in its lowest bit, the *sticky* one. Bits are lost only where the sum
//! stays far above that bit, so it rounds as the exact sum would.

use super::Format;
use crate::ir::{Builder, FloatCond, IntCond, Op, Type, Value};

/// `(high * 2^64 + low) * 2^exponent`. Each part is an `i64`.
#[derive(Clone, Copy)]
struct Wide {
    high: Value,
    low: Value,
    exponent: Value,
}

/// Gives the operands of a `select`.
pub(super) fn expand(build: &mut Builder, operands @ [x, y, z]: [Value; 3]) -> [Value; 3] {
    let format = Format::of(build.func().ty(x));
    let exact = of_regular_numbers(build, format, operands);

    // With a factor that is zero, infinite or a NaN, the product needs no rounding.
    let product = build.binary(Op::Fmul, x, y);
    let plain = build.binary(Op::Fadd, product, z);
    let [x_is_regular, y_is_regular, z_is_regular] = operands.map(|it| is_regular(build, it));
    let z_is_zero = build.fcmp(FloatCond::Oeq, z, 0);
    let special = build.select(z_is_zero, product, z);
    let result = build.select(z_is_regular, exact, special);
    [build.binary(Op::And, x_is_regular, y_is_regular), result, plain]
}

/// Whether `x` is finite and not zero.
fn is_regular(build: &mut Builder, x: Value) -> Value {
    let difference = build.binary(Op::Fsub, x, x);
    let is_finite = build.fcmp(FloatCond::Oeq, difference, 0);
    let is_not_zero = build.fcmp(FloatCond::One, x, 0);
    build.binary(Op::And, is_finite, is_not_zero)
}

fn of_regular_numbers(build: &mut Builder, format: Format, operands: [Value; 3]) -> Value {
    let bits = operands.map(|it| build.cast(Op::Bitcast, it, format.int));
    let [x_sign, y_sign, z_sign] = bits.map(|it| build.icmp(IntCond::Slt, it, 0));
    let [x, y, z] = bits.map(|it| unpack(build, format, it));
    let exponent = build.binary(Op::Add, x.exponent, y.exponent);
    let product = Wide {
        high: build.binary(Op::Umulh, x.high, y.high),
        low: build.binary(Op::Mul, x.high, y.high),
        exponent: build.binary(Op::Add, exponent, 128),
    };
    let product_sign = build.binary(Op::Xor, x_sign, y_sign);

    // The product is below 2^124 and `z` below 2^126, so their sum leaves the top bit for a sign.
    let is_z_greater = build.icmp(IntCond::Sgt, z.exponent, product.exponent);
    let common = build.select(is_z_greater, z.exponent, product.exponent);
    let [product, z] = [product, z].map(|term| shift_to(build, term, common));
    let product = negate_if(build, product_sign, product);
    let z = negate_if(build, z_sign, z);
    let sum = add(build, product, z);
    let is_negative = build.icmp(IntCond::Slt, sum.high, 0);
    let size = negate_if(build, is_negative, sum);
    let size = pack(build, format, size);
    let negated = build.unary(Op::Fneg, size);
    build.select(is_negative, negated, size)
}

/// The size of the float with these `bits`, with its leading one at bit 61 of `high`. The exponent
/// suits `low`.
fn unpack(build: &mut Builder, format: Format, bits: Value) -> Wide {
    let bits = if format.int == Type::I64 { bits } else { build.cast(Op::Zext, bits, Type::I64) };
    let size = build.binary(Op::And, bits, format.infinity() | ((1 << format.fraction) - 1));
    let field = build.binary(Op::Lshr, size, format.fraction);
    // Subnormal numbers share the exponent of the least normal ones, and lack their hidden one.
    let is_normal = build.icmp(IntCond::Ne, field, 0);
    let is_normal = build.cast(Op::Zext, is_normal, Type::I64);
    let above_least = build.binary(Op::Sub, field, is_normal);
    let surplus = build.binary(Op::Shl, above_least, format.fraction);
    let significand = build.binary(Op::Sub, size, surplus);
    let zeros = build.unary(Op::Ctlz, significand);
    let shift = build.binary(Op::Sub, zeros, 2);
    let exponent = build.binary(Op::Sub, above_least, shift);
    Wide {
        high: build.binary(Op::Shl, significand, shift),
        low: build.int(Type::I64, 0),
        exponent: build.binary(Op::Add, exponent, format.least_exponent() - 64),
    }
}

/// The nearest float to `x`, which is not negative.
fn pack(build: &mut Builder, format: Format, x: Wide) -> Value {
    let is_short = build.icmp(IntCond::Eq, x.high, 0);
    let high = build.select(is_short, x.low, x.high);
    let low = unless(build, is_short, x.low);
    let zeros = build.unary(Op::Ctlz, high);
    let rest = build.binary(Op::Xor, zeros, 63);
    let half = build.binary(Op::Lshr, low, 1);
    let from_low = build.binary(Op::Lshr, half, rest);
    let top = build.binary(Op::Shl, high, zeros);
    let top = build.binary(Op::Or, top, from_low);
    let lost = build.binary(Op::Shl, low, zeros);
    let top = with_sticky_bit(build, top, lost);
    let skipped = build.int(Type::I64, 64);
    let skipped = unless(build, is_short, skipped);
    let exponent = build.binary(Op::Add, x.exponent, skipped);
    let exponent = build.binary(Op::Sub, exponent, zeros);

    // Keep the significand and two more bits to round by, or fewer for a subnormal number.
    let spare = 64 - (format.fraction + 3);
    let above_least = build.binary(Op::Add, exponent, spare + 2 - format.least_exponent());
    let field = clamp(build, above_least, [0, format.infinity() >> format.fraction]);
    let shortfall = clamp(build, above_least, [spare - 63, 0]);
    let spare = build.int(Type::I64, spare);
    let shift = build.binary(Op::Sub, spare, shortfall);
    let (kept, lost) = split(build, top, shift);
    let kept = with_sticky_bit(build, kept, lost);
    let truncated = build.binary(Op::Lshr, kept, 2);
    let is_odd = build.binary(Op::And, truncated, 1);
    let bias = build.binary(Op::Add, is_odd, 1);
    let biased = build.binary(Op::Add, kept, bias);
    let rounded = build.binary(Op::Lshr, biased, 2);

    // The hidden one, and a carry from rounding, add to the exponent's field.
    let field = build.binary(Op::Shl, field, format.fraction);
    let bits = build.binary(Op::Add, field, rounded);
    let is_finite = build.icmp(IntCond::Ult, bits, format.infinity());
    let bits = build.select(is_finite, bits, format.infinity());
    let is_zero = build.icmp(IntCond::Eq, high, 0);
    let bits = unless(build, is_zero, bits);
    let bits = if format.int == Type::I64 { bits } else { build.cast(Op::Trunc, bits, format.int) };
    build.cast(Op::Bitcast, bits, format.float)
}

/// `x` with an `exponent` that is no less than its own.
fn shift_to(build: &mut Builder, x: Wide, exponent: Value) -> Wide {
    let distance = build.binary(Op::Sub, exponent, x.exponent);
    let distance = clamp(build, distance, [0, 127]);
    let (high, from_high) = split(build, x.high, distance);
    let (low, lost) = split(build, x.low, distance);
    let near = build.binary(Op::Or, low, from_high);
    let near = with_sticky_bit(build, near, lost);
    let lost = build.binary(Op::Or, from_high, x.low);
    let far = with_sticky_bit(build, high, lost);
    let is_far = build.icmp(IntCond::Sge, distance, 64);
    Wide { high: unless(build, is_far, high), low: build.select(is_far, far, near), exponent }
}

/// `x` shifted right by `count` modulo 64, and the bits that fall out, at the top of a word.
fn split(build: &mut Builder, x: Value, count: Value) -> (Value, Value) {
    let kept = build.binary(Op::Lshr, x, count);
    let rotated = build.binary(Op::Rotr, x, count);
    (kept, build.binary(Op::Xor, rotated, kept))
}

fn with_sticky_bit(build: &mut Builder, x: Value, lost: Value) -> Value {
    let is_inexact = build.icmp(IntCond::Ne, lost, 0);
    let sticky = build.cast(Op::Zext, is_inexact, Type::I64);
    build.binary(Op::Or, x, sticky)
}

/// The terms have one exponent.
fn add(build: &mut Builder, x: Wide, y: Wide) -> Wide {
    let carries = build.binary(Op::UaddOverflow, x.low, y.low);
    let carry = build.cast(Op::Zext, carries, Type::I64);
    let high = build.binary(Op::Add, x.high, y.high);
    Wide { high: build.binary(Op::Add, high, carry), low: build.binary(Op::Add, x.low, y.low), ..x }
}

/// Flips the bits and adds one.
fn negate_if(build: &mut Builder, negates: Value, x: Wide) -> Wide {
    let mask = build.cast(Op::Sext, negates, Type::I64);
    let [high, low] = [x.high, x.low].map(|half| build.binary(Op::Xor, half, mask));
    let one = Wide { high: build.int(Type::I64, 0), low: build.binary(Op::And, mask, 1), ..x };
    add(build, Wide { high, low, ..x }, one)
}

fn clamp(build: &mut Builder, x: Value, [least, greatest]: [i64; 2]) -> Value {
    let is_above = build.icmp(IntCond::Sgt, x, least);
    let x = build.select(is_above, x, least);
    let is_below = build.icmp(IntCond::Slt, x, greatest);
    build.select(is_below, x, greatest)
}

/// `x`, or zero if `condition` holds.
fn unless(build: &mut Builder, condition: Value, x: Value) -> Value {
    let zero = build.int(Type::I64, 0);
    build.select(condition, zero, x)
}

impl Format {
    /// The bits of infinity.
    fn infinity(self) -> i64 {
        ((1 << self.exponent) - 1) << self.fraction
    }

    /// The least positive number is two to this power.
    fn least_exponent(self) -> i64 {
        2 - (1 << (self.exponent - 1)) - self.fraction
    }
}
