//! The word for each NEON instruction. `dynasm!` gives the signed form for the narrowest lanes.

use super::{Word, size_field};
use crate::exec::codegen::a64::simd::{
    Binary, Half, Narrow, Origin, RightShift, Simd, Unary, Update,
};
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::{FloatBinary, FloatUnary, Rounding};

/// These keep the size in one field with a count or an index, which `dynasm!` cannot leave empty.
const SHL: Word = Word(0x4f00_5400);
const SSHR: Word = Word(0x4f00_0400);
const SSHLL: Word = Word(0x0f00_a400);
const SHRN: Word = Word(0x0f00_8400);
const SQSHRN: Word = Word(0x0f00_9400);
const SQSHRUN: Word = Word(0x2f00_8400);
const DUP_LANE: Word = Word(0x4e00_0400);
const DUP_INT: Word = Word(0x4e00_0c00);
const INS_LANE: Word = Word(0x6e00_0400);
const INS_INT: Word = Word(0x4e00_1c00);
const UMOV: Word = Word(0x0e00_3c00);

pub(super) fn encode(inst: Simd<u8>) -> Word {
    match inst {
        Simd::Unary { op, lane, rd, rn } => unary(op, lane).rd(rd).rn(rn),
        Simd::Binary { op, lane, rd, rn, rm } => binary(op, lane).rd(rd).rn(rn).rm(rm),
        Simd::Update { op, lane, rd, rn, rm, .. } => update(op, lane).rd(rd).rn(rn).rm(rm),
        Simd::ShiftLeft { count, lane, rd, rn } => SHL.left(lane, count).rd(rd).rn(rn),
        Simd::ShiftRight { shift: RightShift { signed, count, rounds }, lane, rd, rn } => {
            SSHR.with_sign(signed).with(rounds, 13).right(lane, count).rd(rd).rn(rn)
        }
        Simd::Narrow { op, shift, lane, rd, old, rn } => {
            let word = match shift {
                Some(shift) => shifting_narrow(op).with(shift.rounds, 11).right(lane, shift.count),
                None => narrow(op, lane),
            };
            word.high(old.is_some()).rd(rd).rn(rn)
        }
        Simd::Window { rd, rn, rm, start } => {
            word!(ext v0.b16, v0.b16, v0.b16, 0).with(start, 11).rd(rd).rn(rn).rm(rm)
        }
        Simd::Duplicate { lane, rd, rn, from } => {
            let word = match from {
                Origin::IntRegister => DUP_INT.index(lane, 0),
                Origin::Lane(index) => DUP_LANE.index(lane, index),
            };
            word.rd(rd).rn(rn)
        }
        Simd::Insert { lane, rd, index, rn, from, .. } => {
            let word = match from {
                Origin::IntRegister => INS_INT,
                Origin::Lane(index) => INS_LANE.with(index << size_field(lane), 11),
            };
            word.index(lane, index).rd(rd).rn(rn)
        }
        Simd::Extract { lane, rd, rn, index } => {
            UMOV.with(lane.is_wide(), 30).index(lane, index).rd(rd).rn(rn)
        }
        Simd::Bytes { rd, byte } => {
            word!(movi v0.b16, 0).with(byte >> 5, 16).with(byte & 31, 5).rd(rd)
        }
    }
}

fn unary(op: Unary, lane: Size) -> Word {
    match op {
        Unary::Not => word!(not v0.b16, v0.b16),
        Unary::Neg => word!(neg v0.b16, v0.b16).lanes(lane),
        Unary::Abs => word!(abs v0.b16, v0.b16).lanes(lane),
        Unary::Clz => word!(clz v0.b16, v0.b16).lanes(lane),
        Unary::Cnt => word!(cnt v0.b16, v0.b16),
        Unary::Rbit => word!(rbit v0.b16, v0.b16),
        Unary::Rev16 => word!(rev16 v0.b16, v0.b16),
        Unary::Rev32 => word!(rev32 v0.b16, v0.b16).lanes(lane),
        Unary::Rev64 => word!(rev64 v0.b16, v0.b16).lanes(lane),
        Unary::Uaddlp => word!(uaddlp v0.h8, v0.b16).lanes(lane),
        Unary::Extend { half, count } => SSHLL.left(lane, count).reading(half),
        Unary::Addv => word!(addv b0, v0.b16).lanes(lane),
        Unary::Minv { signed } => word!(sminv b0, v0.b16).lanes(lane).with_sign(signed),
        Unary::Maxv { signed } => word!(smaxv b0, v0.b16).lanes(lane).with_sign(signed),
        Unary::Float(op) => float_unary(op).precise(lane),
        Unary::Fcvtl { is_high } => word!(fcvtl v0.d2, v0.s2).high(is_high),
        Unary::ToFloat { signed } => word!(scvtf v0.s4, v0.s4).precise(lane).with_sign(signed),
        Unary::ToInt { signed } => word!(fcvtzs v0.s4, v0.s4).precise(lane).with_sign(signed),
    }
}

fn float_unary(op: FloatUnary) -> Word {
    match op {
        FloatUnary::Neg => word!(fneg v0.s4, v0.s4),
        FloatUnary::Abs => word!(fabs v0.s4, v0.s4),
        FloatUnary::Sqrt => word!(fsqrt v0.s4, v0.s4),
        FloatUnary::Round(Rounding::Down) => word!(frintm v0.s4, v0.s4),
        FloatUnary::Round(Rounding::Up) => word!(frintp v0.s4, v0.s4),
        FloatUnary::Round(Rounding::TowardsZero) => word!(frintz v0.s4, v0.s4),
        FloatUnary::Round(Rounding::Current) => word!(frinti v0.s4, v0.s4),
    }
}

fn binary(op: Binary, lane: Size) -> Word {
    let word = match op {
        Binary::Add => word!(add v0.b16, v0.b16, v0.b16),
        Binary::Sub => word!(sub v0.b16, v0.b16, v0.b16),
        Binary::Mul => word!(mul v0.b16, v0.b16, v0.b16),
        Binary::LongProduct(half) => word!(smull v0.h8, v0.b8, v0.b8).reading(half),
        Binary::AddLong { half, subtracts } => {
            word!(saddl v0.h8, v0.b8, v0.b8).reading(half).with(subtracts, 13)
        }
        Binary::AddWide { half, subtracts } => {
            word!(saddw v0.h8, v0.h8, v0.b8).reading(half).with(subtracts, 13)
        }
        Binary::Addp => word!(addp v0.b16, v0.b16, v0.b16),
        Binary::Uabd => word!(uabd v0.b16, v0.b16, v0.b16),
        Binary::Urhadd => word!(urhadd v0.b16, v0.b16, v0.b16),
        Binary::Min { signed } => word!(smin v0.b16, v0.b16, v0.b16).with_sign(signed),
        Binary::Max { signed } => word!(smax v0.b16, v0.b16, v0.b16).with_sign(signed),
        Binary::Qadd { signed } => word!(sqadd v0.b16, v0.b16, v0.b16).with_sign(signed),
        Binary::Qsub { signed } => word!(sqsub v0.b16, v0.b16, v0.b16).with_sign(signed),
        Binary::Shl { signed } => word!(sshl v0.b16, v0.b16, v0.b16).with_sign(signed),
        Binary::Cmeq => word!(cmeq v0.b16, v0.b16, v0.b16),
        Binary::Greater { signed } => word!(cmgt v0.b16, v0.b16, v0.b16).with_sign(signed),
        Binary::NotLess { signed } => word!(cmge v0.b16, v0.b16, v0.b16).with_sign(signed),
        Binary::Zip { is_second } => word!(zip1 v0.b16, v0.b16, v0.b16).with(is_second, 14),
        Binary::Uzp { is_second } => word!(uzp1 v0.b16, v0.b16, v0.b16).with(is_second, 14),
        Binary::Trn { is_second } => word!(trn1 v0.b16, v0.b16, v0.b16).with(is_second, 14),

        Binary::And => return word!(and v0.b16, v0.b16, v0.b16),
        Binary::Bic => return word!(bic v0.b16, v0.b16, v0.b16),
        Binary::Orr => return word!(orr v0.b16, v0.b16, v0.b16),
        Binary::Eor => return word!(eor v0.b16, v0.b16, v0.b16),
        Binary::Tbl => return word!(tbl v0.b16, {v0.b16 * 1}, v0.b16),
        Binary::Float(op) => return float_binary(op).precise(lane),
        Binary::Fcmeq => return word!(fcmeq v0.s4, v0.s4, v0.s4).precise(lane),
        Binary::Fcmgt => return word!(fcmgt v0.s4, v0.s4, v0.s4).precise(lane),
        Binary::Fcmge => return word!(fcmge v0.s4, v0.s4, v0.s4).precise(lane),
    };
    word.lanes(lane)
}

fn float_binary(op: FloatBinary) -> Word {
    match op {
        FloatBinary::Add => word!(fadd v0.s4, v0.s4, v0.s4),
        FloatBinary::Sub => word!(fsub v0.s4, v0.s4, v0.s4),
        FloatBinary::Mul => word!(fmul v0.s4, v0.s4, v0.s4),
        FloatBinary::Div => word!(fdiv v0.s4, v0.s4, v0.s4),
        FloatBinary::Min => word!(fminnm v0.s4, v0.s4, v0.s4),
        FloatBinary::Max => word!(fmaxnm v0.s4, v0.s4, v0.s4),
    }
}

fn update(op: Update, lane: Size) -> Word {
    match op {
        Update::AddProduct { subtracts } => {
            word!(mla v0.b16, v0.b16, v0.b16).lanes(lane).with(subtracts, 29)
        }
        Update::AddLongProduct { half, subtracts } => {
            word!(smlal v0.h8, v0.b8, v0.b8).lanes(lane).reading(half).with(subtracts, 13)
        }
        Update::Fmla => word!(fmla v0.s4, v0.s4, v0.s4).precise(lane),
        Update::Bsl => word!(bsl v0.b16, v0.b16, v0.b16),
        Update::Tbx => word!(tbx v0.b16, {v0.b16 * 1}, v0.b16),
    }
}

fn narrow(op: Narrow, lane: Size) -> Word {
    match op {
        Narrow::Xtn => word!(xtn v0.b8, v0.h8).lanes(lane),
        Narrow::Sqxtn => word!(sqxtn v0.b8, v0.h8).lanes(lane),
        Narrow::Sqxtun => word!(sqxtun v0.b8, v0.h8).lanes(lane),
        Narrow::Fcvtn => word!(fcvtn v0.s2, v0.d2),
    }
}

fn shifting_narrow(op: Narrow) -> Word {
    match op {
        Narrow::Xtn => SHRN,
        Narrow::Sqxtn => SQSHRN,
        Narrow::Sqxtun => SQSHRUN,
        Narrow::Fcvtn => unreachable!("floats are not shifted"),
    }
}

impl Word {
    fn left(self, lane: Size, count: u8) -> Self {
        self.with(lane.bits() + u32::from(count), 16)
    }

    fn right(self, lane: Size, count: u8) -> Self {
        self.with(2 * lane.bits() - u32::from(count), 16)
    }

    fn lanes(self, lane: Size) -> Self {
        self.with(size_field(lane), 22)
    }

    fn with_sign(self, signed: bool) -> Self {
        self.with(!signed, 29)
    }

    /// The form whose name ends in `2`.
    fn high(self, is_high: bool) -> Self {
        self.with(is_high, 30)
    }

    fn reading(self, Half { signed, is_high }: Half) -> Self {
        self.with_sign(signed).high(is_high)
    }

    fn index(self, lane: Size, index: u8) -> Self {
        self.with((2 * index + 1) << size_field(lane), 16)
    }
}
