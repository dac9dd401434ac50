//! The word for each instruction.
//!
//! `dynasm!` gives the word for an operation in its 32-bit form, with every register numbered zero. The
//! operands are then put in its fields.

use super::inst::{Arithmetic, Binary, Choice, Conversion, Inst, Logical, MoveWide, Unary, Vector};
use super::operand::{
    Addend, Bits, Compared, Condition, Extension, Flags, Indexing, Offset, Shifted, Transfer, Width,
};
use crate::exec::codegen::inst::Size;
use crate::exec::codegen::operation::{FloatBinary, FloatUnary, Rounding, Shift};

macro_rules! word {
    ($($instruction:tt)*) => {{
        let mut word = Word(0);
        dynasmrt::dynasm!(word ; .arch aarch64 ; $($instruction)*);
        word
    }};
}

mod simd;

/// `dynasm!` gives none of these without a label.
const B: Word = Word(0x1400_0000);
const BL: Word = Word(0x9400_0000);
const B_EQ: Word = Word(0x5400_0000);
const CBZ: Word = Word(0x3400_0000);
const TBZ: Word = Word(0x3600_0000);
const ADR: Word = Word(0x1000_0000);
const ADRP: Word = Word(0x9000_0000);
const LDR_LITERAL: Word = Word(0x1c00_0000);
/// Nor does it know the names of system registers.
const MRS_TPIDR_EL0: Word = Word(0xd53b_d040);

impl Inst<u8> {
    pub(super) fn encode(self) -> u32 {
        let word = match self {
            Inst::Arithmetic { op, size, rd, rn, addend } => {
                arithmetic(op, addend).sized(size).rd(rd).rn(rn)
            }
            Inst::Logical { op, size, rd, rn, bits } => logical(op, bits).sized(size).rd(rd).rn(rn),
            Inst::Unary { op, size, rd, rn } => unary(op, size).sized(size).rd(rd).rn(rn),
            Inst::Binary { op, size, rd, rn, rm } => binary(op).sized(size).rd(rd).rn(rn).rm(rm),
            Inst::MultiplyAdd { subtracts, is_long, size, rd, rn, rm, ra } => {
                let word = word!(madd w0, w0, w0, w0).with(subtracts, 15).with(is_long, 21);
                word.sized(size).rd(rd).rn(rn).rm(rm).ra(ra)
            }
            Inst::Bitfield { signed, size, rd, rn, rotation, top } => {
                let word = if signed { word!(sbfm w0, w0, 0, 0) } else { word!(ubfm w0, w0, 0, 0) };
                word.sized(size).precise(size).rd(rd).rn(rn).with(rotation, 16).with(top, 10)
            }
            Inst::Extract { size, rd, rn, rm, count } => {
                let word = word!(extr w0, w0, w0, 0).sized(size).precise(size);
                word.rd(rd).rn(rn).rm(rm).with(count, 10)
            }
            Inst::MoveWide { op, size, rd, bits, half } => {
                move_wide(op).sized(size).rd(rd).with(bits, 5).with(half, 21)
            }
            Inst::Select { op, size, rd, rn, rm, condition } => {
                choice(op, size).rd(rd).rn(rn).rm(rm).when(condition)
            }
            Inst::CompareIf { size, rn, with, condition, otherwise } => {
                compare_if(with).sized(size).rn(rn).when(condition).otherwise(otherwise)
            }

            Inst::FloatUnary { op, size, rd, rn } => float_unary(op).precise(size).rd(rd).rn(rn),
            Inst::FloatBinary { op, size, rd, rn, rm } => {
                float_binary(op).precise(size).rd(rd).rn(rn).rm(rm)
            }
            Inst::FloatMultiplyAdd { size, rd, rn, rm, ra } => {
                word!(fmadd s0, s0, s0, s0).precise(size).rd(rd).rn(rn).rm(rm).ra(ra)
            }
            Inst::FloatResize { to, rd, rn } if to.is_wide() => word!(fcvt d0, s0).rd(rd).rn(rn),
            Inst::FloatResize { rd, rn, .. } => word!(fcvt s0, d0).rd(rd).rn(rn),
            Inst::Convert { op, int, float, rd, rn } => {
                conversion(op).sized(int).precise(float).rd(rd).rn(rn)
            }
            Inst::FloatImmediate { size, rd, encoded } => {
                word!(fmov s0, 2.0).precise(size).rd(rd).with(encoded, 13)
            }
            Inst::FloatCompare { size, rn, rm: Some(rm) } => {
                word!(fcmp s0, s0).precise(size).rn(rn).rm(rm)
            }
            Inst::FloatCompare { size, rn, rm: None } => word!(fcmp s0, 0.0).precise(size).rn(rn),
            Inst::FloatCompareIf { size, rn, rm, condition, otherwise } => {
                word!(fccmp s0, s0, 0, eq)
                    .precise(size)
                    .rn(rn)
                    .rm(rm)
                    .when(condition)
                    .otherwise(otherwise)
            }
            Inst::Vector { op: Vector::Move, rd, rn } => {
                word!(orr v0.b16, v0.b16, v0.b16).rd(rd).rn(rn).rm(rn)
            }
            Inst::Vector { op: Vector::CountBits, rd, rn } => word!(cnt v0.b8, v0.b8).rd(rd).rn(rn),
            Inst::Vector { op: Vector::SumBytes, rd, rn } => word!(addv b0, v0.b8).rd(rd).rn(rn),
            Inst::Simd(inst) => simd::encode(inst),

            Inst::Transfer { transfer, rt, base, offset } => {
                single(transfer, offset).rd(rt).rn(base)
            }
            Inst::Pair { transfer, rt, rt2, base, offset, indexing } => {
                pair(transfer, offset, indexing).rd(rt).ra(rt2).rn(base)
            }
            Inst::LoadAcquire { size, rt, base } => {
                word!(ldarb w0, [x0]).moving(size).rd(rt).rn(base)
            }
            Inst::StoreRelease { size, rt, base } => {
                word!(stlrb w0, [x0]).moving(size).rd(rt).rn(base)
            }
            Inst::LoadExclusive { size, rt, base } => {
                word!(ldaxrb w0, [x0]).moving(size).rd(rt).rn(base)
            }
            Inst::StoreExclusive { size, status, rt, base } => {
                word!(stlxrb w0, w0, [x0]).moving(size).rm(status).rd(rt).rn(base)
            }
            Inst::LoadLiteral { width, rt, distance } => {
                let size = Transfer::Load(width).bytes().ilog2() - 2;
                LDR_LITERAL.with(size, 30).rd(rt).signed(distance >> 2, 19, 5)
            }
            Inst::Address { rd, distance } => ADR.rd(rd).split(distance),
            Inst::Page { rd } => ADRP.rd(rd),

            Inst::ThreadPointer { rd } => MRS_TPIDR_EL0.rd(rd),
            Inst::Jump { distance } => B.signed(distance >> 2, 26, 0),
            Inst::Call { distance } => BL.signed(distance >> 2, 26, 0),
            Inst::Branch { condition, distance } => {
                branch(condition).signed(distance >> 2, condition.distance_bits(), 5)
            }
            Inst::JumpRegister { rn } => word!(br x0).rn(rn),
            Inst::CallRegister { rn } => word!(blr x0).rn(rn),
            Inst::Return => word!(ret),
            Inst::Fence => word!(dmb ish),
            Inst::Nop => word!(nop),
            Inst::Undefined => word!(udf 0),
        };
        word.0
    }
}

fn arithmetic(op: Arithmetic, addend: Addend<u8>) -> Word {
    let (subtracts, sets_flags) = match op {
        Arithmetic::Add => (false, false),
        Arithmetic::Adds => (false, true),
        Arithmetic::Sub => (true, false),
        Arithmetic::Subs => (true, true),
    };
    let word = match addend {
        Addend::Immediate(value) => {
            let size = value.unsigned_abs();
            let field = if size < 0x1000 { size } else { 0x1000 | size >> 12 };
            word!(add w0, w0, 0).with(field, 10).with(subtracts != (value < 0), 30)
        }
        Addend::Shifted(rm) => word!(add w0, w0, w0).shifted(rm).with(subtracts, 30),
        Addend::Extended { rm, extension, count } => {
            let word = word!(add w0, w0, w0, uxtb).rm(rm).extended(extension);
            word.with(count, 10).with(subtracts, 30)
        }
    };
    word.with(sets_flags, 29)
}

fn logical(op: Logical, bits: Bits<u8>) -> Word {
    let word = match bits {
        Bits::Mask(encoded) => word!(and w0, w0, 1).with(encoded, 10),
        Bits::Shifted(rm) => word!(and w0, w0, w0).shifted(rm),
        Bits::Complemented(rm) => word!(bic w0, w0, w0).shifted(rm),
    };
    let number: u8 = match op {
        Logical::And => 0,
        Logical::Orr => 1,
        Logical::Eor => 2,
        Logical::Ands => 3,
    };
    word.with(number, 29)
}

fn unary(op: Unary, size: Size) -> Word {
    match op {
        Unary::Clz => word!(clz w0, w0),
        Unary::Rbit => word!(rbit w0, w0),
        Unary::Rev if size.is_wide() => word!(rev x0, x0),
        Unary::Rev => word!(rev w0, w0),
        Unary::Rev16 => word!(rev16 w0, w0),
    }
}

fn binary(op: Binary) -> Word {
    match op {
        Binary::Lslv => word!(lslv w0, w0, w0),
        Binary::Lsrv => word!(lsrv w0, w0, w0),
        Binary::Asrv => word!(asrv w0, w0, w0),
        Binary::Rorv => word!(rorv w0, w0, w0),
        Binary::Sdiv => word!(sdiv w0, w0, w0),
        Binary::Udiv => word!(udiv w0, w0, w0),
        Binary::Smulh => word!(smulh x0, x0, x0),
        Binary::Umulh => word!(umulh x0, x0, x0),
    }
}

fn move_wide(op: MoveWide) -> Word {
    match op {
        MoveWide::Movz => word!(movz w0, 0),
        MoveWide::Movn => word!(movn w0, 0),
        MoveWide::Movk => word!(movk w0, 0),
    }
}

fn choice(op: Choice, size: Size) -> Word {
    match op {
        Choice::Csel => word!(csel w0, w0, w0, eq).sized(size),
        Choice::Csinc => word!(csinc w0, w0, w0, eq).sized(size),
        Choice::Fcsel => word!(fcsel s0, s0, s0, eq).precise(size),
    }
}

fn compare_if(with: Compared<u8>) -> Word {
    match with {
        Compared::Immediate(value @ 0..) => word!(ccmp w0, 0, 0, eq).with(value as u8, 16),
        Compared::Immediate(value) => word!(ccmn w0, 0, 0, eq).with(value.unsigned_abs(), 16),
        Compared::Register(rm) => word!(ccmp w0, w0, 0, eq).rm(rm),
    }
}

fn float_unary(op: FloatUnary) -> Word {
    match op {
        FloatUnary::Neg => word!(fneg s0, s0),
        FloatUnary::Abs => word!(fabs s0, s0),
        FloatUnary::Sqrt => word!(fsqrt s0, s0),
        FloatUnary::Round(Rounding::Down) => word!(frintm s0, s0),
        FloatUnary::Round(Rounding::Up) => word!(frintp s0, s0),
        FloatUnary::Round(Rounding::TowardsZero) => word!(frintz s0, s0),
        FloatUnary::Round(Rounding::Current) => word!(frinti s0, s0),
    }
}

fn float_binary(op: FloatBinary) -> Word {
    match op {
        FloatBinary::Add => word!(fadd s0, s0, s0),
        FloatBinary::Sub => word!(fsub s0, s0, s0),
        FloatBinary::Mul => word!(fmul s0, s0, s0),
        FloatBinary::Div => word!(fdiv s0, s0, s0),
        FloatBinary::Min => word!(fminnm s0, s0, s0),
        FloatBinary::Max => word!(fmaxnm s0, s0, s0),
    }
}

fn conversion(op: Conversion) -> Word {
    match op {
        Conversion::ToBits => word!(fmov w0, s0),
        Conversion::FromBits => word!(fmov s0, w0),
        Conversion::Scvtf => word!(scvtf s0, w0),
        Conversion::Ucvtf => word!(ucvtf s0, w0),
        Conversion::Fcvtzs => word!(fcvtzs w0, s0),
        Conversion::Fcvtzu => word!(fcvtzu w0, s0),
    }
}

fn single(transfer: Transfer, offset: Offset<u8>) -> Word {
    let word = match offset {
        Offset::Scaled(units) => word!(strb w0, [x0]).with(units, 10),
        Offset::Unscaled(bytes) => word!(sturb w0, [x0]).signed(bytes.into(), 9, 12),
        Offset::Index { rm, extension, is_scaled } => {
            const STRB_INDEXED: Word = Word(0x3820_0800);
            STRB_INDEXED.rm(rm).extended(extension).with(is_scaled, 12)
        }
    };
    let word = match transfer.width() {
        Width::Int(size) => word.moving(size),
        Width::Float(size) => word.moving(size).with(true, 26),
        Width::Vector => word.with(true, 26).with(true, 23),
    };
    match transfer {
        Transfer::Store(_) => word,
        Transfer::Load(_) => word.with(true, 22),
        Transfer::LoadSigned { to, .. } => word.with(true, 23).with(!to.is_wide(), 22),
    }
}

fn pair(transfer: Transfer, offset: i16, indexing: Indexing) -> Word {
    let word = match indexing {
        Indexing::None => word!(stp w0, w0, [x0]),
        Indexing::Before => word!(stp w0, w0, [x0, 0]!),
        Indexing::After => word!(stp w0, w0, [x0], 0),
    };
    let word = match transfer.width() {
        Width::Int(size) => word.sized(size),
        Width::Float(size) => word.with(true, 26).with(size.is_wide(), 30),
        Width::Vector => word.with(true, 26).with(true, 31),
    };
    let word = match transfer {
        Transfer::Store(_) => word,
        Transfer::Load(_) => word.with(true, 22),
        Transfer::LoadSigned { .. } => unreachable!("such loads are not paired"),
    };
    word.signed(i32::from(offset) / transfer.bytes(), 7, 15)
}

fn branch(condition: Condition) -> Word {
    match condition {
        Condition::Flags(flags) => B_EQ.with(flags as u8, 0),
        Condition::Zero { is_zero, size, rt } => CBZ.with(!is_zero, 24).sized(size).rd(rt),
        Condition::Bit { is_zero, bit, rt } => {
            TBZ.with(!is_zero, 24).with(bit >> 5, 31).with(bit & 31, 19).rd(rt)
        }
    }
}

/// The part of an address that linking puts in an instruction.
#[derive(Clone, Copy)]
pub(super) enum Part {
    /// The distance to it.
    Call,
    Jump,
    /// The distance to its page of 4 KiB, whatever size the system's pages have.
    Page,
    /// Its place in that page: what an `add` adds, or where a load or a store of this size goes.
    InPage(Option<Size>),
}

impl Part {
    /// The part that `word` holds. It is an instruction that was left for linking.
    pub fn of(word: u32) -> Self {
        // A `blr` takes no part, but is marked as the call of a thread-local symbol's descriptor.
        if word & 0xfc00_0000 == BL.0 || word & 0xffff_fc1f == word!(blr x0).0 {
            Part::Call
        } else if word & 0xfc00_0000 == B.0 {
            Part::Jump
        } else if word & 0x9f00_0000 == ADRP.0 {
            Part::Page
        } else {
            let is_transfer = word & 0x3b00_0000 == word!(strb w0, [x0]).0;
            Part::InPage(is_transfer.then(|| Size::from_bytes(1 << (word >> 30))))
        }
    }

    /// `word`, which stands at `here`, with this part of `address` in place of its zeros, if it fits.
    pub fn fill(self, word: u32, here: u64, address: u64) -> Option<u32> {
        let within = |to: u64, from: u64, bits: u32| {
            let distance = to.wrapping_sub(from) as i64;
            (-1 << (bits - 1)..1 << (bits - 1)).contains(&distance).then_some(distance as i32)
        };
        let word = match self {
            Part::Call | Part::Jump => Word(word).signed(within(address, here, 28)? >> 2, 26, 0),
            Part::Page => Word(word).split(within(address >> 12, here >> 12, 21)?),
            Part::InPage(size) => {
                let unit = size.map_or(1, |size| size.bits() / 8);
                let place = Some(address as u32 & 0xfff).filter(|it| it.is_multiple_of(unit))?;
                Word(word).with(place / unit, 10)
            }
        };
        Some(word.0)
    }
}

/// Whether `word` is an addition or a subtraction that zero-extends 32 bits of a register.
pub(super) fn adds_uxtw(word: u32) -> bool {
    word & 0x1fe0_e000 == word!(add w0, w0, w0, uxtw).0
}

/// An instruction whose fields are being filled in.
#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    /// As much of an assembler as `word!` needs.
    #[inline]
    fn extend(&mut self, bytes: &[u8; 4]) {
        self.0 = u32::from_le_bytes(*bytes);
    }

    /// With `value` in the field that starts at the bit `at`.
    fn with(self, value: impl Into<u32>, at: u32) -> Self {
        Self(self.0 | value.into() << at)
    }

    fn signed(self, value: i32, bits: u32, at: u32) -> Self {
        self.with(value as u32 & ((1 << bits) - 1), at)
    }

    /// The distance of `adr` and `adrp`, whose two lowest bits stand apart.
    fn split(self, distance: i32) -> Self {
        self.signed(distance, 2, 29).signed(distance >> 2, 19, 5)
    }

    fn rd(self, register: u8) -> Self {
        self.with(register, 0)
    }

    fn rn(self, register: u8) -> Self {
        self.with(register, 5)
    }

    fn ra(self, register: u8) -> Self {
        self.with(register, 10)
    }

    fn rm(self, register: u8) -> Self {
        self.with(register, 16)
    }

    /// An integer operation on 64 bits if `size` says so.
    fn sized(self, size: Size) -> Self {
        self.with(size.is_wide(), 31)
    }

    /// The same for a float operation. A bitfield of 64 bits needs both.
    fn precise(self, size: Size) -> Self {
        self.with(size.is_wide(), 22)
    }

    /// A load or a store of a byte, for `size` instead.
    fn moving(self, size: Size) -> Self {
        self.with(size_field(size), 30)
    }

    fn shifted(self, Shifted { rm, shift, count }: Shifted<u8>) -> Self {
        let kind: u8 = match shift {
            Shift::Shl => 0,
            Shift::Lshr => 1,
            Shift::Ashr => 2,
        };
        self.rm(rm).with(kind, 22).with(count, 10)
    }

    fn extended(self, Extension { from, signed }: Extension) -> Self {
        self.with(size_field(from), 13).with(signed, 15)
    }

    fn when(self, condition: Flags) -> Self {
        self.with(condition as u8, 12)
    }

    /// With the flags N, Z, C and V set so that `holds` does.
    fn otherwise(self, holds: Flags) -> Self {
        use Flags::*;
        let nzcv: u8 = match holds {
            Mi | Lt => 0b1000,
            Eq | Le => 0b0100,
            Hs | Hi => 0b0010,
            Vs => 0b0001,
            Ne | Lo | Pl | Vc | Ls | Ge | Gt => 0,
        };
        self.with(nzcv, 0)
    }
}

fn size_field(size: Size) -> u8 {
    match size {
        Size::Byte => 0,
        Size::Word => 1,
        Size::Dword => 2,
        Size::Qword => 3,
    }
}
