//! The fields of an operation as numbers. Those mean something only to a build with the same
//! [vocabulary](super::Op::vocabulary).

use super::{
    Access, Attrs, FloatCond, Id, IntCond, Narrowing, Reduction, Rmw, SignatureId, Symbol, Type,
    Widening, X87,
};

pub(crate) trait Field: Sized {
    fn to_number(self) -> u32;
    fn from_number(number: u32) -> Option<Self>;

    /// What the numbers stand for, in their order.
    fn meanings() -> Vec<&'static str> {
        Vec::new()
    }
}

/// The numbers of no, one or two fields.
#[inline(always)]
pub(super) fn padded<const N: usize>(fields: [u32; N]) -> [u32; 2] {
    const { assert!(N <= 2) };
    std::array::from_fn(|index| fields.get(index).copied().unwrap_or(0))
}

macro_rules! word_fields {
    ($($ty:ty),*) => {$(
        impl Field for $ty {
            #[inline]
            fn to_number(self) -> u32 {
                self as u32
            }

            #[inline]
            fn from_number(number: u32) -> Option<Self> {
                Self::ALL.get(number as usize).copied()
            }

            fn meanings() -> Vec<&'static str> {
                Self::ALL.iter().map(|it| it.name()).collect()
            }
        }
    )*};
}

word_fields!(Access, FloatCond, IntCond, Narrowing, Reduction, Rmw, Type, Widening, X87);

macro_rules! number_fields {
    ($($ty:ty),*) => {$(
        impl Field for $ty {
            #[inline]
            fn to_number(self) -> u32 {
                self as u32
            }

            #[inline]
            fn from_number(number: u32) -> Option<Self> {
                Some(number as Self)
            }
        }
    )*};
}

number_fields!(u8, u32, i32);

macro_rules! id_fields {
    ($($ty:ty),*) => {$(
        impl Field for $ty {
            #[inline]
            fn to_number(self) -> u32 {
                self.index() as u32
            }

            #[inline]
            fn from_number(number: u32) -> Option<Self> {
                (number < u32::MAX).then(|| Self::from_index(number as usize))
            }
        }
    )*};
}

id_fields!(SignatureId, Symbol);

impl Field for Option<Type> {
    #[inline]
    fn to_number(self) -> u32 {
        self.map_or(0, |ty| 1 + ty.to_number())
    }

    #[inline]
    fn from_number(number: u32) -> Option<Self> {
        number.checked_sub(1).map_or(Some(None), |number| Type::from_number(number).map(Some))
    }

    fn meanings() -> Vec<&'static str> {
        Type::meanings()
    }
}

impl Field for Attrs {
    #[inline]
    fn to_number(self) -> u32 {
        self.0.into()
    }

    #[inline]
    fn from_number(number: u32) -> Option<Self> {
        (number >> Self::WORDS.len() == 0).then_some(Self(number as u16))
    }

    fn meanings() -> Vec<&'static str> {
        let mut words = Self::WORDS;
        words.sort_by_key(|(_, attr)| attr.0);
        words.map(|(word, _)| word).into()
    }
}
