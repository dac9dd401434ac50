//! The families of opcodes that a target selects alike.
//!
//! A target gets one of these in place of an [`Op`], so that its `match` can name every case.

use crate::ir::{FloatCond, IntCond, Op, Value};

#[derive(Clone, Copy)]
pub(crate) enum IntBinary {
    Add,
    Sub,
    Mul,
    HighProduct { signed: bool },
    Quotient { signed: bool },
    Remainder { signed: bool },
    Logic(Logic),
    Shift(Shift),
    Rotate(Rotation),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Logic {
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shift {
    Shl,
    Lshr,
    Ashr,
}

#[derive(Clone, Copy)]
pub(crate) enum Rotation {
    Left,
    Right,
}

#[derive(Clone, Copy)]
pub(crate) enum IntUnary {
    Ctpop,
    Ctlz,
    Cttz,
    Bswap,
}

#[derive(Clone, Copy)]
pub(crate) enum FloatBinary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

#[derive(Clone, Copy)]
pub(crate) enum FloatUnary {
    Neg,
    Abs,
    Sqrt,
    Round(Rounding),
}

/// Which integer a float is rounded to.
#[derive(Clone, Copy)]
pub(crate) enum Rounding {
    Down,
    Up,
    TowardsZero,
    /// As the rounding mode says.
    Current,
}

/// What only vectors of integers have.
#[derive(Clone, Copy)]
pub(crate) enum VectorBinary {
    Min { signed: bool },
    Max { signed: bool },
    SaturatingAdd { signed: bool },
    SaturatingSub { signed: bool },
    Average,
    Dot,
    Sad,
}

/// A cast from or to a float.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FloatCast {
    /// To the other size of float.
    Resize,
    ToSigned,
    ToUnsigned,
    FromSigned,
    FromUnsigned,
    ToBits,
    FromBits,
}

/// An instruction whose result the flags can hold, with its operands.
#[derive(Clone, Copy)]
pub(crate) enum Test {
    Int(IntCond, Value, Value),
    Float(FloatCond, Value, Value),
    Overflow(Overflow, Value, Value),
}

#[derive(Clone, Copy)]
pub(crate) enum Overflow {
    SignedAdd,
    UnsignedAdd,
    SignedSub,
    UnsignedSub,
    SignedMul,
    UnsignedMul,
}

impl Test {
    pub fn of((op, operands): (Op, &[Value])) -> Option<Self> {
        Some(match (op, operands) {
            (Op::Icmp(cond), &[x, y]) => Self::Int(cond, x, y),
            (Op::Fcmp(cond), &[x, y]) => Self::Float(cond, x, y),
            (Op::SaddOverflow, &[x, y]) => Self::Overflow(Overflow::SignedAdd, x, y),
            (Op::UaddOverflow, &[x, y]) => Self::Overflow(Overflow::UnsignedAdd, x, y),
            (Op::SsubOverflow, &[x, y]) => Self::Overflow(Overflow::SignedSub, x, y),
            (Op::UsubOverflow, &[x, y]) => Self::Overflow(Overflow::UnsignedSub, x, y),
            (Op::SmulOverflow, &[x, y]) => Self::Overflow(Overflow::SignedMul, x, y),
            (Op::UmulOverflow, &[x, y]) => Self::Overflow(Overflow::UnsignedMul, x, y),
            _ => return None,
        })
    }
}

/// What a number in memory is to the x87.
#[derive(Clone, Copy)]
pub(crate) enum X87Format {
    F32,
    F64,
    F80,
    I64,
}

/// Replaces its operands on the x87's stack, of which the last is on top, by its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum X87Operation {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
}
