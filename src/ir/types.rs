//! Types, and constants of those types.

use std::fmt;

use super::words;

words! {
    /// The type of a value. Memory itself has no type.
    pub enum Type {
        /// A truth value. In memory it is the low bit of a byte.
        I1 = "i1",
        /// An 8-bit integer. Integers have no sign; operations do.
        I8 = "i8",
        /// A 16-bit integer.
        I16 = "i16",
        /// A 32-bit integer.
        I32 = "i32",
        /// A 64-bit integer.
        I64 = "i64",
        /// An IEEE 754 single.
        F32 = "f32",
        /// An IEEE 754 double.
        F64 = "f64",
        /// A 64-bit address.
        Ptr = "ptr",
        /// A vector of sixteen `i8`. Lane 0 of a vector is at the lowest address.
        I8x16 = "i8x16",
        /// A vector of eight `i16`.
        I16x8 = "i16x8",
        /// A vector of four `i32`.
        I32x4 = "i32x4",
        /// A vector of two `i64`.
        I64x2 = "i64x2",
        /// A vector of four `f32`.
        F32x4 = "f32x4",
        /// A vector of two `f64`.
        F64x2 = "f64x2",
    }
}

impl Type {
    /// The width in bits.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Type::I1 => 1,
            Type::I8 => 8,
            Type::I16 => 16,
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 | Type::Ptr => 64,
            Type::I8x16 | Type::I16x8 | Type::I32x4 | Type::I64x2 | Type::F32x4 | Type::F64x2 => {
                128
            }
        }
    }

    /// How many bytes a load or store touches.
    #[inline]
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// A word with this type's bits set. A vector fills the word.
    #[inline]
    pub fn mask(self) -> u64 {
        match self {
            Type::I1 => 1,
            Type::I8 => u8::MAX.into(),
            Type::I16 => u16::MAX.into(),
            Type::I32 | Type::F32 => u32::MAX.into(),
            _ => u64::MAX,
        }
    }

    /// Whether this is `i1` to `i64`.
    #[inline]
    pub fn is_int(self) -> bool {
        matches!(self, Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64)
    }

    /// Whether this is `f32` or `f64`.
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// The integer type of a width.
    pub fn int(bits: u32) -> Option<Type> {
        Type::ALL.iter().copied().find(|ty| ty.is_int() && ty.bits() == bits)
    }

    /// Whether this is `i8x16` to `f64x2`.
    #[inline]
    pub fn is_vector(self) -> bool {
        self.bits() == 128
    }

    /// The type of a vector's lanes. A scalar is its own lane.
    #[inline]
    pub fn lane(self) -> Type {
        match self {
            Type::I8x16 => Type::I8,
            Type::I16x8 => Type::I16,
            Type::I32x4 => Type::I32,
            Type::I64x2 => Type::I64,
            Type::F32x4 => Type::F32,
            Type::F64x2 => Type::F64,
            scalar => scalar,
        }
    }

    /// How many lanes there are: one, for a scalar.
    #[inline]
    pub fn lanes(self) -> u32 {
        self.bits() / self.lane().bits()
    }

    /// How many words of 64 bits an interpreter keeps it in.
    #[cfg(feature = "exec")]
    #[inline]
    pub(crate) fn words(self) -> u32 {
        1 + u32::from(self.is_vector())
    }

    /// The vector with lanes of this type.
    pub fn vector(lane: Type) -> Option<Type> {
        Type::ALL.iter().copied().find(|ty| ty.is_vector() && ty.lane() == lane)
    }

    /// What a comparison of this type gives: `i1`, or for a vector its mask, the integer vector with
    /// lanes of the same width.
    #[inline]
    pub(crate) fn compared(self) -> Type {
        match self {
            Type::F32x4 => Type::I32x4,
            Type::F64x2 => Type::I64x2,
            _ if self.is_vector() => self,
            _ => Type::I1,
        }
    }

    /// The vector whose lanes are of the same kind, and twice as wide.
    pub(crate) fn widened(self) -> Option<Type> {
        match self {
            Type::I8x16 => Some(Type::I16x8),
            Type::I16x8 => Some(Type::I32x4),
            Type::I32x4 => Some(Type::I64x2),
            Type::F32x4 => Some(Type::F64x2),
            _ => None,
        }
    }

    /// The inverse of [`widened`](Self::widened).
    pub(crate) fn narrowed(self) -> Option<Type> {
        Type::ALL.iter().copied().find(|ty| ty.widened() == Some(self))
    }
}

/// A value known in full: a type and its bits. Two constants are equal if their bits are.
///
/// A vector constant has the same 64 bits in both of its halves. Any other vector that is known in
/// full is an [`Op::Vector`](super::Op::Vector) of constants.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Constant {
    ty: Type,
    bits: u64,
}

impl Constant {
    /// The constant with the low bits of `bits`.
    #[inline]
    pub fn from_bits(ty: Type, bits: u64) -> Self {
        Self { ty, bits: bits & ty.mask() }
    }

    /// The same for `bits` that are a constant's already.
    #[inline]
    pub(super) fn from_own_bits(ty: Type, bits: u64) -> Self {
        debug_assert_eq!(bits, bits & ty.mask());
        Self { ty, bits }
    }

    /// `value` as a constant of any type: wrapped to an integer's width, rounded to a float, or
    /// put in every lane of a vector.
    #[inline]
    pub fn int(ty: Type, value: i64) -> Self {
        match ty {
            Type::F32 => (value as f32).into(),
            Type::F64 => (value as f64).into(),
            _ if ty.is_vector() => Self::splat(ty, Self::from_lane_value(ty.lane(), value)),
            _ => Self::from_bits(ty, value as u64),
        }
    }

    /// Keeps the recursion out of [`int`](Self::int), which must inline.
    #[cold]
    #[inline(never)]
    fn from_lane_value(lane: Type, value: i64) -> Self {
        Self::int(lane, value)
    }

    /// The constant of type `ty` with `lane` in every lane.
    pub fn splat(ty: Type, lane: Constant) -> Self {
        let mask = ty.lane().mask();
        Self::from_bits(ty, (lane.bits & mask) * (u64::MAX / mask))
    }

    /// One lane of a vector. A scalar is its own lane.
    pub fn lane(self, index: u32) -> Self {
        let lane = self.ty.lane();
        let index = index % self.ty.lanes();
        Self::from_bits(lane, self.bits >> (index * lane.bits() % 64))
    }

    /// What every lane holds, if they all hold the same.
    pub(crate) fn as_splat(self) -> Option<Self> {
        Some(self.lane(0)).filter(|&lane| Self::splat(self.ty, lane) == self)
    }

    /// Zero, `+0.0` or the null pointer.
    pub fn zero(ty: Type) -> Self {
        Self { ty, bits: 0 }
    }

    /// The type.
    #[inline]
    pub fn ty(self) -> Type {
        self.ty
    }

    /// The bits, zero-extended: an integer's unsigned value.
    #[inline]
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The bits, sign-extended: an integer's signed value. For `i1`, true is -1. Of a vector, lane 0.
    #[inline]
    pub fn signed(self) -> i64 {
        let spare = 64 - self.ty.lane().bits();
        (self.bits << spare) as i64 >> spare
    }

    /// The value of an `f32` or `f64`.
    #[inline]
    pub fn float(self) -> f64 {
        match self.ty {
            Type::F32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    /// Reads a literal as the text form writes it. An integer may be signed or unsigned, but must
    /// fit. A float written with `0x` gives its bits. A vector is written as what every lane holds,
    /// or as `0x` and the sixteen digits of each half.
    pub fn parse(ty: Type, text: &str) -> Option<Self> {
        match (ty, text) {
            (Type::I1, "true" | "false") => Some((text == "true").into()),
            (Type::Ptr, "null") => Some(Self::zero(ty)),
            _ if ty.is_vector() => match text.strip_prefix("0x") {
                Some(half) if half.len() == 16 => {
                    Some(Self::from_bits(ty, u64::from_str_radix(half, 16).ok()?))
                }
                _ => Some(Self::splat(ty, Self::parse(ty.lane(), text)?)),
            },
            (Type::F32 | Type::F64, _) if !text.starts_with("0x") => {
                let single = || text.parse::<f32>().map(Self::from);
                let constant =
                    if ty == Type::F32 { single() } else { text.parse::<f64>().map(Self::from) };
                let overflows = |it: &Self| it.float().is_infinite() && !text.contains(['i', 'I']);
                constant.ok().filter(|constant| !overflows(constant))
            }
            _ => {
                let digits = text.strip_prefix('-').unwrap_or(text);
                let negative = digits.len() < text.len();
                let size = match digits.strip_prefix("0x") {
                    Some(hex) => u64::from_str_radix(hex, 16).ok()?,
                    None => digits.parse().ok()?,
                };
                let limit = if negative { 1 << (ty.bits() - 1) } else { ty.mask() };
                let bits = if negative { size.wrapping_neg() } else { size };
                (size <= limit).then(|| Self::from_bits(ty, bits))
            }
        }
    }
}

macro_rules! constant_from {
    ($($rust:ty => $ty:ident, $bits:expr;)*) => {$(
        impl From<$rust> for Constant {
            #[inline]
            fn from(value: $rust) -> Self {
                Self::from_bits(Type::$ty, $bits(value) as u64)
            }
        }
    )*};
}

constant_from! {
    bool => I1, u8::from;
    i8 => I8, i8::cast_unsigned;
    i16 => I16, i16::cast_unsigned;
    i32 => I32, i32::cast_unsigned;
    i64 => I64, i64::cast_unsigned;
    f32 => F32, f32::to_bits;
    f64 => F64, f64::to_bits;
}

/// The literal alone, which [`Constant::parse`] reads back to the same bits.
impl fmt::Display for Constant {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.ty {
            Type::I1 => write!(out, "{}", self.bits == 1),
            Type::Ptr if self.bits == 0 => out.write_str("null"),
            Type::F32 | Type::F64 if self.float().is_nan() => write!(out, "{:#x}", self.bits),
            Type::F32 => write!(out, "{:?}", f32::from_bits(self.bits as u32)),
            Type::F64 => write!(out, "{:?}", self.float()),
            ty if ty.is_vector() => match self.as_splat() {
                Some(lane) => fmt::Display::fmt(&lane, out),
                None => write!(out, "{:#018x}", self.bits),
            },
            _ => self.signed().fmt(out),
        }
    }
}

impl fmt::Debug for Constant {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {self}", self.ty)
    }
}
