//! Values that know how far they can be relied on.

use irtool::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Word {
    pub ty: Type,
    pub bits: u128,
    pub trust: Trust,
}

/// What a right pass must keep of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Trust {
    /// Its bits. The address of a buffer is an input like any number, so it is exact too.
    Exact,
    /// The place in a shared symbol to which it points.
    Shared,
    /// Only what it points to, which is in a slot or in a symbol that a pass may replace.
    Private,
    /// That it is a NaN of this type.
    Nan(Type),
    Unspecified,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Byte {
    pub bits: u8,
    pub trust: Trust,
    /// Which byte of its value this was.
    pub index: u8,
}

impl Word {
    pub fn new(ty: Type, bits: u128, trust: Trust) -> Self {
        let bits = bits & (u128::MAX >> (128 - ty.bits()));
        let word = Self { ty, bits, trust };
        match trust {
            Trust::Exact if word.is_nan() => Self { trust: Trust::Nan(ty), ..word },
            _ => word,
        }
    }

    pub fn exact(ty: Type, bits: u128) -> Self {
        Self::new(ty, bits, Trust::Exact)
    }

    pub fn unspecified(ty: Type) -> Self {
        Self::from_bytes(ty, &[Byte::UNWRITTEN; 16][..ty.bytes() as usize])
    }

    pub fn from_bytes(ty: Type, bytes: &[Byte]) -> Self {
        let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u128::from(byte.bits));
        let trust = bytes[0].trust;
        let is_in_order = || (0..).zip(bytes).all(|(index, byte)| byte.index == index);
        let is_whole = match trust {
            Trust::Exact | Trust::Unspecified => true,
            Trust::Shared | Trust::Private => matches!(ty, Type::Ptr | Type::I64) && is_in_order(),
            Trust::Nan(own) => own == ty && is_in_order(),
        };
        let is_kept = is_whole && bytes.iter().all(|byte| byte.trust == trust);
        Self::new(ty, bits, if is_kept { trust } else { Trust::Unspecified })
    }

    pub fn bytes(self) -> Vec<Byte> {
        let byte =
            |index| Byte { bits: (self.bits >> (8 * index)) as u8, trust: self.trust, index };
        (0..self.ty.bytes() as u8).map(byte).collect()
    }

    pub fn low(self) -> u64 {
        self.bits as u64
    }

    pub fn constant(self) -> Constant {
        Constant::from_bits(self.ty, self.low())
    }

    pub fn is_address(self) -> bool {
        matches!(self.trust, Trust::Shared | Trust::Private)
    }

    /// Whether a right pass may turn this value into `actual`.
    pub fn admits(self, actual: Word) -> bool {
        match self.trust {
            Trust::Exact | Trust::Shared => self.bits == actual.bits,
            Trust::Nan(_) => actual.is_nan(),
            Trust::Private | Trust::Unspecified => true,
        }
    }

    fn is_nan(self) -> bool {
        self.ty.is_float() && self.constant().float().is_nan()
    }
}

impl From<Constant> for Word {
    fn from(constant: Constant) -> Self {
        // Both halves of a vector constant are the same.
        let half = u128::from(constant.bits());
        Self::exact(constant.ty(), half << 64 | half)
    }
}

impl Byte {
    /// Not zero, so that a dropped store of zero shows.
    pub const UNWRITTEN: Self = Self { bits: 0x5a, trust: Trust::Unspecified, index: 0 };

    pub fn exact(bits: u8) -> Self {
        Self { bits, trust: Trust::Exact, index: 0 }
    }

    pub fn admits(self, actual: Byte) -> bool {
        self.bits == actual.bits || !matches!(self.trust, Trust::Exact | Trust::Shared)
    }
}

/// The bits of the value of type `ty` that has these lanes.
pub fn join(ty: Type, lanes: impl Iterator<Item = u64>) -> u128 {
    (0..)
        .zip(lanes)
        .fold(0, |bits, (index, lane)| bits | u128::from(lane) << (index * ty.lane().bits()))
}

/// The trust in what `op` computes from operands that are taken as numbers.
pub fn derive_trust(op: Op, operands: &[Word]) -> Trust {
    let shows_payload = matches!(op, Op::Bitcast | Op::Vector);
    let is_known = |word: &Word| match word.trust {
        Trust::Exact => true,
        Trust::Nan(_) => !shows_payload,
        Trust::Shared | Trust::Private | Trust::Unspecified => false,
    };
    if operands.iter().all(is_known) { Trust::Exact } else { Trust::Unspecified }
}
