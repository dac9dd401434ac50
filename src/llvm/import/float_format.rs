//! The formats of LLVM's floats. A value of one that we have no type for is held as an integer is.

use super::types::Ty;
use crate::ir::Type;

/// A sign, a biased exponent and a significand, from the top bit down.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Format {
    pub name: &'static str,
    pub bits: u32,
    pub exponent_bits: u32,
    /// The bits of the significand, with the one before the point.
    pub precision: u32,
}

pub(super) const HALF: &Format = &Format::new("half", 16, 5, 11);
pub(super) const BFLOAT: &Format = &Format::new("bfloat", 16, 8, 8);
const SINGLE: &Format = &Format::new("float", 32, 8, 24);
const DOUBLE: &Format = &Format::new("double", 64, 11, 53);
pub(super) const EXTENDED: &Format = &Format::new("x86_fp80", 80, 15, 64);
pub(super) const QUAD: &Format = &Format::new("fp128", 128, 15, 113);
/// A sum of two `double`s. Only its size is known here.
pub(super) const DOUBLE_DOUBLE: &Format = &Format::new("ppc_fp128", 128, 0, 0);

pub(super) const OTHERS: [&Format; 5] = [HALF, BFLOAT, EXTENDED, QUAD, DOUBLE_DOUBLE];

impl Format {
    const fn new(name: &'static str, bits: u32, exponent_bits: u32, precision: u32) -> Self {
        Self { name, bits, exponent_bits, precision }
    }

    /// That of a type which is known to be a float.
    pub fn of(ty: &Ty) -> &'static Self {
        match *ty {
            Ty::OtherFloat(format) => format,
            Ty::Float(Type::F32) => SINGLE,
            _ => DOUBLE,
        }
    }

    /// How many bits lie below the exponent.
    pub fn stored_bits(&self) -> u32 {
        self.bits - 1 - self.exponent_bits
    }

    /// Whether the bit before the point is among those, and not implied by the exponent.
    pub fn stores_integer_bit(&self) -> bool {
        self.stored_bits() == self.precision
    }

    /// The exponent of infinity and of a NaN.
    pub fn top_exponent(&self) -> i64 {
        (1 << self.exponent_bits) - 1
    }

    pub fn bias(&self) -> i64 {
        self.top_exponent() / 2
    }

    /// The bits of the least normal number, but for an exponent of one if the integer bit is stored.
    pub fn integer_bit(&self) -> u128 {
        1 << (self.precision - 1)
    }

    pub fn quiet_bit(&self) -> u128 {
        self.integer_bit() / 2
    }

    pub fn sign_bit(&self) -> u128 {
        1 << (self.bits - 1)
    }

    pub fn infinity(&self) -> u128 {
        self.sign_bit() - self.integer_bit()
    }

    /// The bits that a hexadecimal literal such as `0xH3C00` gives, if it is one of this format.
    pub fn literal(&self, text: &str) -> Option<u128> {
        let prefixes = [(HALF, "0xH"), (BFLOAT, "0xR"), (EXTENDED, "0xK"), (QUAD, "0xL")];
        let (_, prefix) = prefixes.into_iter().find(|&(format, _)| format == self)?;
        let digits = text.strip_prefix(prefix)?;
        let is_complete = digits.len() == self.bits as usize / 4;
        let bits = u128::from_str_radix(digits, 16).ok().filter(|_| is_complete)?;
        // LLVM writes the low half of this one first.
        Some(if self == QUAD { bits.rotate_left(64) } else { bits })
    }
}

impl Ty {
    pub const F32: Ty = Ty::Float(Type::F32);
    pub const F64: Ty = Ty::Float(Type::F64);

    #[inline]
    pub fn is_other_float(&self) -> bool {
        matches!(self, Ty::OtherFloat(_))
    }

    /// `half` or `bfloat`.
    #[inline]
    pub fn is_short_float(&self) -> bool {
        matches!(self, Ty::OtherFloat(Format { bits: 16, .. }))
    }

    #[inline]
    pub fn is_x87(&self) -> bool {
        matches!(self, Ty::OtherFloat(Format { bits: 80, .. }))
    }

    #[inline]
    pub fn is_quad(&self) -> bool {
        matches!(self, Ty::OtherFloat(Format { precision: 113, .. }))
    }
}
