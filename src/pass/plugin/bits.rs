//! The bits of a constant on the wire: an unsigned LEB128 number of any length.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};

/// No type of this release is wider than 64 bits. A wider constant is still read to its end, so that
/// its type can be named as unknown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bits {
    low: u64,
    is_wider: bool,
}

impl Bits {
    pub fn new(bits: u64) -> Self {
        Self { low: bits, is_wider: false }
    }

    /// `None` if they do not fit.
    pub fn get(self) -> Option<u64> {
        (!self.is_wider).then_some(self.low)
    }
}

impl Serialize for Bits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.low)
    }
}

impl<'de> Deserialize<'de> for Bits {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // In postcard a tuple has no length, so its reader says where it ends.
        deserializer.deserialize_tuple(usize::MAX, Leb128)
    }
}

struct Leb128;

impl<'de> Visitor<'de> for Leb128 {
    type Value = Bits;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a LEB128 number")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut bytes: A) -> Result<Bits, A::Error> {
        let mut bits = Bits::new(0);
        let mut shift = 0;
        loop {
            let byte: u8 = bytes.next_element()?.ok_or_else(|| Error::custom("it is cut off"))?;
            let part = u128::from(byte & 0x7f) << shift;
            bits.low |= part as u64;
            bits.is_wider |= part >> 64 != 0;
            shift = (shift + 7).min(64);
            if byte < 0x80 {
                return Ok(bits);
            }
        }
    }
}
