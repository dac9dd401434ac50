//! The NEON instructions, all on 128 bits.
//!
//! `lane` is the size of the lanes, and of the narrower ones where there are two. An instruction with
//! `old` changes its result's register, so that starts as a copy of `old`.

use super::inst::Role;
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::{FloatBinary, FloatUnary};

#[derive(Clone, Copy)]
#[rustfmt::skip]
pub(crate) enum Simd<R> {
    Unary { op: Unary, lane: Size, rd: R, rn: R },
    Binary { op: Binary, lane: Size, rd: R, rn: R, rm: R },
    Update { op: Update, lane: Size, rd: R, old: R, rn: R, rm: R },
    ShiftLeft { count: u8, lane: Size, rd: R, rn: R },
    ShiftRight { shift: RightShift, lane: Size, rd: R, rn: R },
    /// Fills the low half and clears the high one, or with `old` fills the high one.
    Narrow { op: Narrow, shift: Option<RightShift>, lane: Size, rd: R, old: Option<R>, rn: R },
    /// `ext`: 16 bytes in a row of `rn` and `rm`.
    Window { rd: R, rn: R, rm: R, start: u8 },
    /// `dup`
    Duplicate { lane: Size, rd: R, rn: R, from: Origin },
    /// `ins`
    Insert { lane: Size, rd: R, old: R, index: u8, rn: R, from: Origin },
    /// `umov`
    Extract { lane: Size, rd: R, rn: R, index: u8 },
    /// `movi`
    Bytes { rd: R, byte: u8 },
}

/// Where a scalar is.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    IntRegister,
    Lane(u8),
}

/// The half of the lanes that a long operation reads, and whether it extends their signs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Half {
    pub signed: bool,
    pub is_high: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct RightShift {
    pub signed: bool,
    /// At least one.
    pub count: u8,
    /// To the nearest integer, and on a tie up.
    pub rounds: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Unary {
    Not,
    Neg,
    Abs,
    Clz,
    /// These two take bytes.
    Cnt,
    Rbit,
    /// Reverse the lanes within each 16, 32 or 64 bits.
    Rev16,
    Rev32,
    Rev64,
    /// Adds neighbours, at twice the width.
    Uaddlp,
    /// `sshll` or `ushll`
    Extend {
        half: Half,
        count: u8,
    },
    /// These three combine all lanes into the first.
    Addv,
    Minv {
        signed: bool,
    },
    Maxv {
        signed: bool,
    },
    Float(FloatUnary),
    Fcvtl {
        is_high: bool,
    },
    /// `scvtf` or `ucvtf`
    ToFloat {
        signed: bool,
    },
    /// `fcvtzs` or `fcvtzu`
    ToInt {
        signed: bool,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    /// `smull` or `umull`
    LongProduct(Half),
    /// `saddl`, `usubl` and so on, which widen both operands.
    AddLong {
        half: Half,
        subtracts: bool,
    },
    /// `saddw`, `usubw` and so on, which widen the second.
    AddWide {
        half: Half,
        subtracts: bool,
    },
    /// Adds the neighbours in `rn`, and then those in `rm`.
    Addp,
    Uabd,
    Urhadd,
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
    Qadd {
        signed: bool,
    },
    Qsub {
        signed: bool,
    },
    /// `sshl` or `ushl`. A negative count shifts to the right.
    Shl {
        signed: bool,
    },
    And,
    Bic,
    Orr,
    Eor,
    Cmeq,
    /// `cmgt` or `cmhi`, and `cmge` or `cmhs`.
    Greater {
        signed: bool,
    },
    NotLess {
        signed: bool,
    },
    Float(FloatBinary),
    Fcmeq,
    Fcmgt,
    Fcmge,
    /// Each of these has a first form and a second.
    Zip {
        is_second: bool,
    },
    Uzp {
        is_second: bool,
    },
    Trn {
        is_second: bool,
    },
    Tbl,
}

#[derive(Clone, Copy)]
pub(crate) enum Update {
    /// `mla` or `mls`
    AddProduct {
        subtracts: bool,
    },
    /// `smlal`, `umlsl` and so on
    AddLongProduct {
        half: Half,
        subtracts: bool,
    },
    Fmla,
    /// `old` is the mask.
    Bsl,
    Tbx,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Narrow {
    Xtn,
    Sqxtn,
    Sqxtun,
    Fcvtn,
}

impl<R> Simd<R> {
    /// See [`Inst::map`](super::inst::Inst::map).
    pub(super) fn map<S>(self, mut to: impl FnMut(R, Role) -> S) -> Simd<S> {
        use Role::{Def, Overwrite, Use};
        match self {
            Self::Unary { op, lane, rd, rn } => {
                Simd::Unary { op, lane, rd: to(rd, Def), rn: to(rn, Use) }
            }
            Self::Binary { op, lane, rd, rn, rm } => {
                Simd::Binary { op, lane, rd: to(rd, Def), rn: to(rn, Use), rm: to(rm, Use) }
            }
            Self::Update { op, lane, rd, old, rn, rm } => Simd::Update {
                op,
                lane,
                rd: to(rd, Overwrite),
                old: to(old, Use),
                rn: to(rn, Use),
                rm: to(rm, Use),
            },
            Self::ShiftLeft { count, lane, rd, rn } => {
                Simd::ShiftLeft { count, lane, rd: to(rd, Def), rn: to(rn, Use) }
            }
            Self::ShiftRight { shift, lane, rd, rn } => {
                Simd::ShiftRight { shift, lane, rd: to(rd, Def), rn: to(rn, Use) }
            }
            Self::Narrow { op, shift, lane, rd, old, rn } => Simd::Narrow {
                op,
                shift,
                lane,
                rd: to(rd, if old.is_some() { Overwrite } else { Def }),
                old: old.map(|old| to(old, Use)),
                rn: to(rn, Use),
            },
            Self::Window { rd, rn, rm, start } => {
                Simd::Window { rd: to(rd, Def), rn: to(rn, Use), rm: to(rm, Use), start }
            }
            Self::Duplicate { lane, rd, rn, from } => {
                Simd::Duplicate { lane, rd: to(rd, Def), rn: to(rn, Use), from }
            }
            Self::Insert { lane, rd, old, index, rn, from } => Simd::Insert {
                lane,
                rd: to(rd, Overwrite),
                old: to(old, Use),
                index,
                rn: to(rn, Use),
                from,
            },
            Self::Extract { lane, rd, rn, index } => {
                Simd::Extract { lane, rd: to(rd, Def), rn: to(rn, Use), index }
            }
            Self::Bytes { rd, byte } => Simd::Bytes { rd: to(rd, Def), byte },
        }
    }
}
