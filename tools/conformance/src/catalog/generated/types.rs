//! C's arithmetic types, by the names that `values.h` gives them.

use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

use Type::{Float, Signed, Unsigned};

pub const INTEGERS: [Type; 8] = [
    Signed(8),
    Unsigned(8),
    Signed(16),
    Unsigned(16),
    Signed(32),
    Unsigned(32),
    Signed(64),
    Unsigned(64),
];
pub const FLOATS: [Type; 2] = [Float(32), Float(64)];

impl Type {
    pub fn bits(self) -> u32 {
        let (Signed(bits) | Unsigned(bits) | Float(bits)) = self;
        bits
    }

    pub fn is_float(self) -> bool {
        matches!(self, Float(_))
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Signed(_))
    }

    /// The type in which arithmetic on this one cannot overflow.
    pub fn wrapping(self) -> Self {
        if self.is_float() { self } else { Unsigned(self.bits().max(32)) }
    }

    /// The least and the greatest value of an integer type.
    pub fn range(self) -> (i128, i128) {
        let count = 1 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// A constant of this type. An integer wraps.
    pub fn constant(self, value: i128) -> String {
        match i32::try_from(value) {
            Ok(small) => format!("({self}){small}"),
            Err(_) if self.is_float() => format!("({self}){value}.0"),
            Err(_) => format!("({self}){:#x}u", value as u64),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Signed(bits) => write!(formatter, "i{bits}"),
            Unsigned(bits) => write!(formatter, "u{bits}"),
            Float(bits) => write!(formatter, "f{bits}"),
        }
    }
}
