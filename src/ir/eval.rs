//! What each operation computes. The interpreter and the constant folder share this one definition.
//!
//! The VM calls it with constant operations and types, and relies on inlining to leave only the arithmetic.

use std::fmt;

use super::{Constant, Op, Shape, Type};

/// Why a program stopped short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Trap {
    /// An integer division or remainder by zero.
    DivisionByZero,
    /// A signed division or remainder of the least integer by -1.
    DivisionOverflow,
    /// An `unreachable` instruction.
    Unreachable,
    /// The stack ran out.
    StackOverflow,
    /// A `trap` instruction, with its code.
    Code(u32),
}

impl fmt::Display for Trap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Trap::DivisionByZero => out.write_str("division by zero"),
            Trap::DivisionOverflow => out.write_str("division overflow"),
            Trap::Unreachable => out.write_str("unreachable"),
            Trap::StackOverflow => out.write_str("stack overflow"),
            Trap::Code(code) => write!(out, "code {code}"),
        }
    }
}

impl Op {
    /// The result, of type `ty`, or the trap that this operation gives for `operands`. `None` if it
    /// is not a function of its operands alone, or computes with the lanes of a vector.
    ///
    /// ```
    /// # use irtool::prelude::*;
    /// assert_eq!(Op::Shl.eval(Type::I8, &[1i8.into(), 9i8.into()]), Some(Ok(2i8.into())));
    /// ```
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn eval(self, ty: Type, operands: &[Constant]) -> Option<Result<Constant, Trap>> {
        let bits = |bits| Constant::from_bits(ty, bits);
        Some(Ok(match (self, operands) {
            (Op::Copy, &[x]) => x,
            (Op::Select, &[condition, x, y]) => [y, x][usize::from(condition.bits() != 0)],
            (Op::Bitcast, &[x]) => bits(x.bits()),
            (_, &[x, ..]) if ty.is_vector() || x.ty().is_vector() => return None,
            (Op::Ptradd, &[x, y]) => bits(x.bits().wrapping_add(y.bits())),
            (Op::Icmp(cond), &[x, y]) => cond.holds(x, y).into(),
            (Op::Fcmp(cond), &[x, y]) => cond.holds(x, y).into(),
            (Op::MulAdd, &[x, y, z]) if ty.is_float() => {
                float_binary(Op::Fadd, float_binary(Op::Fmul, x, y)?, z)?
            }
            (Op::MulAdd, &[x, y, z]) => {
                bits(x.bits().wrapping_mul(y.bits()).wrapping_add(z.bits()))
            }
            (Op::Fma, &[x, y, z]) => fused_multiply_add(x, y, z),
            (_, &[x, y]) if self.is_division() => return Some(divide(self, x, y)),
            (_, &[x, y]) => match self.shape() {
                Shape::IntBinary => bits(int_binary(self, x, y)?),
                Shape::FloatBinary => float_binary(self, x, y)?,
                _ => overflows(self, x, y)?.into(),
            },
            (_, &[x]) if self.is_cast() => cast(self, x, ty)?,
            (_, &[x]) => bits(unary(self, x)?),
            _ => return None,
        }))
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn int_binary(op: Op, x: Constant, y: Constant) -> Option<u64> {
    let width = x.ty().bits();
    let (a, b) = (x.bits(), y.bits());
    let count = b as u32 & (width - 1);
    Some(match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::Smulh => ((i128::from(x.signed()) * i128::from(y.signed())) >> width) as u64,
        Op::Umulh => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::Lshr => a >> count,
        Op::Ashr => (x.signed() >> count) as u64,
        Op::Rotl => a << count | a.unbounded_shr(width - count),
        Op::Rotr => a >> count | a.unbounded_shl(width - count),
        _ => return None,
    })
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn divide(op: Op, x: Constant, y: Constant) -> Result<Constant, Trap> {
    if y.bits() == 0 {
        return Err(Trap::DivisionByZero);
    }
    let least = 1 << (x.ty().bits() - 1);
    if matches!(op, Op::Sdiv | Op::Srem) && x.bits() == least && y.signed() == -1 {
        return Err(Trap::DivisionOverflow);
    }
    let bits = match op {
        Op::Sdiv => (x.signed() / y.signed()) as u64,
        Op::Srem => (x.signed() % y.signed()) as u64,
        Op::Udiv => x.bits() / y.bits(),
        _ => x.bits() % y.bits(),
    };
    Ok(Constant::from_bits(x.ty(), bits))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn overflows(op: Op, x: Constant, y: Constant) -> Option<bool> {
    let ty = x.ty();
    let (a, b) = (i128::from(x.signed()), i128::from(y.signed()));
    let signed = |exact: i128| i128::from(Constant::from_bits(ty, exact as u64).signed()) != exact;
    let unsigned = |exact: Option<u64>| exact.is_none_or(|exact| exact > ty.mask());
    Some(match op {
        Op::SaddOverflow => signed(a + b),
        Op::SsubOverflow => signed(a - b),
        Op::SmulOverflow => signed(a * b),
        Op::UaddOverflow => unsigned(x.bits().checked_add(y.bits())),
        Op::UsubOverflow => unsigned(x.bits().checked_sub(y.bits())),
        Op::UmulOverflow => unsigned(x.bits().checked_mul(y.bits())),
        _ => return None,
    })
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn unary(op: Op, x: Constant) -> Option<u64> {
    let (ty, bits) = (x.ty(), x.bits());
    let sign = 1 << (ty.bits() - 1);
    Some(match op {
        Op::Ctpop => bits.count_ones().into(),
        Op::Ctlz => (bits.leading_zeros() - (64 - ty.bits())).into(),
        Op::Cttz => bits.trailing_zeros().min(ty.bits()).into(),
        Op::Bswap => bits.swap_bytes() >> (64 - 8 * ty.bytes()),
        Op::Fneg => bits ^ sign,
        Op::Fabs => bits & !sign,
        Op::Sqrt => rounded(ty, x.float().sqrt()).bits(),
        Op::Floor => rounded(ty, x.float().floor()).bits(),
        Op::Ceil => rounded(ty, x.float().ceil()).bits(),
        Op::Ftrunc => rounded(ty, x.float().trunc()).bits(),
        Op::Rint => rounded(ty, nearest_integer(x.float())).bits(),
        _ => return None,
    })
}

/// Works in `f64` for both widths: it has more than twice the digits of `f32`, so for these
/// operations and the square root, rounding twice gives the same as rounding once.
#[cfg_attr(not(debug_assertions), inline(always))]
fn float_binary(op: Op, x: Constant, y: Constant) -> Option<Constant> {
    let (a, b) = (x.float(), y.float());
    let result = match op {
        Op::Fadd => a + b,
        Op::Fsub => a - b,
        Op::Fmul => a * b,
        Op::Fdiv => a / b,
        // Equal numbers differ at most in the sign of a zero.
        Op::Fmin if a == b => f64::from_bits(a.to_bits() | b.to_bits()),
        Op::Fmax if a == b => f64::from_bits(a.to_bits() & b.to_bits()),
        Op::Fmin if a < b || b.is_nan() => a,
        Op::Fmax if a > b || b.is_nan() => a,
        Op::Fmin | Op::Fmax => b,
        _ => return None,
    };
    Some(rounded(x.ty(), result))
}

/// Rounds by an addition, so that it follows a program's rounding mode as `fadd` does.
#[cfg_attr(not(debug_assertions), inline(always))]
fn nearest_integer(x: f64) -> f64 {
    /// From here on, every float is an integer.
    const LIMIT: f64 = (1u64 << 52) as f64;
    let shift = LIMIT.copysign(x);
    if x.abs() < LIMIT { (x + shift - shift).copysign(x) } else { x }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn fused_multiply_add(x: Constant, y: Constant, z: Constant) -> Constant {
    let single = |it: Constant| f32::from_bits(it.bits() as u32);
    match x.ty() {
        Type::F32 => single(x).mul_add(single(y), single(z)).into(),
        _ => x.float().mul_add(y.float(), z.float()).into(),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn rounded(ty: Type, value: f64) -> Constant {
    if ty == Type::F32 { (value as f32).into() } else { value.into() }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn cast(op: Op, x: Constant, to: Type) -> Option<Constant> {
    let greatest = (to.mask() >> 1) as i64;
    Some(match op {
        Op::Trunc | Op::Zext | Op::Ptrtoint | Op::Inttoptr => Constant::from_bits(to, x.bits()),
        Op::Sext | Op::Sitofp => Constant::int(to, x.signed()),
        Op::Fptrunc | Op::Fpext => rounded(to, x.float()),
        Op::Fptosi => Constant::int(to, (x.float() as i64).clamp(!greatest, greatest)),
        Op::Fptoui => Constant::from_bits(to, (x.float() as u64).min(to.mask())),
        Op::Uitofp if to == Type::F32 => (x.bits() as f32).into(),
        Op::Uitofp => (x.bits() as f64).into(),
        _ => return None,
    })
}
