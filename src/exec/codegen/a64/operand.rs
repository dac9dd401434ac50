//! What an instruction can hold beside plain registers. A constructor refuses what does not fit.

use dynasmrt::aarch64::{encode_logical_immediate_32bit, encode_logical_immediate_64bit};
use regalloc2::Allocation;

use super::inst::Role;
use crate::exec::codegen::inst::{Bank, Size};
use crate::exec::codegen::operation::Shift;
use crate::exec::codegen::target::BranchCondition;
use crate::exec::codegen::vcode::register;

/// A register, shifted by a constant.
#[derive(Clone, Copy)]
pub(crate) struct Shifted<R> {
    pub rm: R,
    pub shift: Shift,
    pub count: u8,
}

impl<R> Shifted<R> {
    pub fn left(rm: R, count: u32) -> Self {
        Self { rm, shift: Shift::Shl, count: count as u8 }
    }

    fn map<S>(self, to: impl FnOnce(R) -> S) -> Shifted<S> {
        Shifted { rm: to(self.rm), shift: self.shift, count: self.count }
    }
}

/// How an addition or an address extends a register.
#[derive(Clone, Copy)]
pub(crate) struct Extension {
    pub from: Size,
    pub signed: bool,
}

impl Extension {
    pub const NONE: Self = Self { from: Size::Qword, signed: false };
}

/// The second operand of an addition, a subtraction or a comparison.
#[derive(Clone, Copy)]
pub(crate) enum Addend<R> {
    /// A negative one turns an addition into a subtraction, and back.
    Immediate(i32),
    Shifted(Shifted<R>),
    /// Extended, and then shifted left by at most four.
    Extended {
        rm: R,
        extension: Extension,
        count: u8,
    },
}

impl<R> Addend<R> {
    pub fn register(rm: R) -> Self {
        Self::Shifted(Shifted::left(rm, 0))
    }

    /// The form that can go with the stack pointer.
    pub fn beside_stack_pointer(rm: R) -> Self {
        Self::Extended { rm, extension: Extension::NONE, count: 0 }
    }

    /// Twelve bits, which may be shifted left by twelve.
    pub fn immediate(value: i64) -> Option<Self> {
        let size = value.unsigned_abs();
        let fits = size < 0x1000 || size < 0x100_0000 && size.is_multiple_of(0x1000);
        fits.then_some(Self::Immediate(value as i32))
    }

    pub(super) fn map<S>(self, to: impl FnOnce(R) -> S) -> Addend<S> {
        match self {
            Self::Immediate(value) => Addend::Immediate(value),
            Self::Shifted(shifted) => Addend::Shifted(shifted.map(to)),
            Self::Extended { rm, extension, count } => {
                Addend::Extended { rm: to(rm), extension, count }
            }
        }
    }
}

/// The second operand of a logical operation.
#[derive(Clone, Copy)]
pub(crate) enum Bits<R> {
    /// As the instruction encodes it.
    Mask(u16),
    Shifted(Shifted<R>),
    Complemented(Shifted<R>),
}

impl<R> Bits<R> {
    pub fn register(rm: R) -> Self {
        Self::Shifted(Shifted::left(rm, 0))
    }

    /// A repeated run of ones.
    pub fn mask(size: Size, mask: u64) -> Option<Self> {
        let encoded = match size.is_wide() {
            true => encode_logical_immediate_64bit(mask),
            false => encode_logical_immediate_32bit(mask as u32),
        };
        encoded.map(Self::Mask)
    }

    pub(super) fn map<S>(self, to: impl FnOnce(R) -> S) -> Bits<S> {
        match self {
            Self::Mask(encoded) => Bits::Mask(encoded),
            Self::Shifted(shifted) => Bits::Shifted(shifted.map(to)),
            Self::Complemented(shifted) => Bits::Complemented(shifted.map(to)),
        }
    }
}

/// The second operand of a conditional comparison.
#[derive(Clone, Copy)]
pub(crate) enum Compared<R> {
    Immediate(i8),
    Register(R),
}

impl<R> Compared<R> {
    pub fn immediate(value: i64) -> Option<Self> {
        (value.unsigned_abs() < 32).then_some(Self::Immediate(value as i8))
    }

    pub(super) fn map<S>(self, to: impl FnOnce(R) -> S) -> Compared<S> {
        match self {
            Self::Immediate(value) => Compared::Immediate(value),
            Self::Register(rm) => Compared::Register(to(rm)),
        }
    }
}

/// A load or a store of one register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transfer {
    /// An integer is zero-extended.
    Load(Width),
    LoadSigned {
        from: Size,
        to: Size,
    },
    Store(Width),
}

/// How much of which kind of register is moved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Width {
    Int(Size),
    Float(Size),
    /// All 16 bytes of a float register.
    Vector,
}

impl Width {
    pub fn new(bank: Bank, size: Size) -> Self {
        match bank {
            Bank::Int => Self::Int(size),
            Bank::Float => Self::Float(size),
        }
    }
}

impl Transfer {
    /// What it touches in memory.
    pub fn width(self) -> Width {
        match self {
            Self::Load(width) | Self::Store(width) => width,
            Self::LoadSigned { from, .. } => Width::Int(from),
        }
    }

    pub fn bytes(self) -> i32 {
        match self.width() {
            Width::Int(size) | Width::Float(size) => size.bits() as i32 / 8,
            Width::Vector => 16,
        }
    }

    pub(super) fn role(self) -> Role {
        match self {
            Self::Load(_) | Self::LoadSigned { .. } => Role::Def,
            Self::Store(_) => Role::Use,
        }
    }
}

/// What a load or a store adds to its base.
#[derive(Clone, Copy)]
pub(crate) enum Offset<R> {
    /// In units of the size that is moved.
    Scaled(u16),
    /// In bytes.
    Unscaled(i16),
    Index {
        rm: R,
        extension: Extension,
        is_scaled: bool,
    },
}

impl<R> Offset<R> {
    pub fn immediate(transfer: Transfer, offset: i32) -> Option<Self> {
        match (offset / transfer.bytes(), offset % transfer.bytes()) {
            (scaled @ 0..0x1000, 0) => Some(Self::Scaled(scaled as u16)),
            _ => (-256..256).contains(&offset).then_some(Self::Unscaled(offset as i16)),
        }
    }

    pub(super) fn map<S>(self, to: impl FnOnce(R) -> S) -> Offset<S> {
        match self {
            Self::Scaled(units) => Offset::Scaled(units),
            Self::Unscaled(bytes) => Offset::Unscaled(bytes),
            Self::Index { rm, extension, is_scaled } => {
                Offset::Index { rm: to(rm), extension, is_scaled }
            }
        }
    }
}

/// Whether a pair also adds its offset to the base, and if so before or after it reaches memory.
#[derive(Clone, Copy)]
pub(crate) enum Indexing {
    None,
    Before,
    After,
}

/// A test of the flags, with its number in the instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flags {
    Eq = 0,
    Ne = 1,
    Hs = 2,
    Lo = 3,
    Mi = 4,
    Pl = 5,
    Vs = 6,
    Vc = 7,
    Hi = 8,
    Ls = 9,
    Ge = 10,
    Lt = 11,
    Gt = 12,
    Le = 13,
}

impl Flags {
    pub fn negated(self) -> Self {
        use Flags::*;
        [Ne, Eq, Lo, Hs, Pl, Mi, Vc, Vs, Ls, Hi, Lt, Ge, Le, Gt][self as usize]
    }
}

/// What a conditional branch tests. Until registers are allocated, `rt` means nothing.
#[derive(Clone, Copy)]
pub(crate) enum Condition {
    Flags(Flags),
    /// `cbz` or `cbnz`
    Zero {
        is_zero: bool,
        size: Size,
        rt: u8,
    },
    /// `tbz` or `tbnz`
    Bit {
        is_zero: bool,
        bit: u8,
        rt: u8,
    },
}

impl Condition {
    pub fn is_zero(size: Size) -> Self {
        Self::Zero { is_zero: true, size, rt: 0 }
    }

    pub fn is_clear(bit: u32) -> Self {
        Self::Bit { is_zero: true, bit: bit as u8, rt: 0 }
    }

    /// How many bits the distance has, in words.
    pub fn distance_bits(self) -> u32 {
        match self {
            Self::Flags(_) | Self::Zero { .. } => 19,
            Self::Bit { .. } => 14,
        }
    }
}

impl BranchCondition for Condition {
    fn negated(mut self) -> Self {
        match &mut self {
            Self::Flags(flags) => *flags = flags.negated(),
            Self::Zero { is_zero, .. } | Self::Bit { is_zero, .. } => *is_zero = !*is_zero,
        }
        self
    }

    fn on(mut self, operands: &[Allocation]) -> Self {
        match &mut self {
            Self::Flags(_) => {}
            Self::Zero { rt, .. } | Self::Bit { rt, .. } => *rt = register(operands[0]),
        }
        self
    }
}
