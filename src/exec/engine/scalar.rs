//! Rust values as the IR's arguments and results.

use crate::ir::{Constant, Type};

/// Only this crate can name these traits, so nobody else implements or calls them, and they can change.
#[expect(unnameable_types, reason = "that is the seal")]
pub(super) mod sealed {
    use crate::ir::{Constant, Type};

    pub trait Value: Copy {
        const TYPE: Type;

        fn into_constant(self) -> Constant;

        fn from_constant(constant: Constant) -> Self;
    }

    pub trait Values: Sized {
        const TYPES: &[Type];

        /// Hands over each value in turn.
        fn give(self, receive: impl FnMut(Constant));

        /// Asks for each value in turn.
        fn take(next: impl FnMut(Type) -> Constant) -> Self;
    }
}

/// A Rust type that stands for an IR type: `bool`, an integer of 8 to 64 bits, a float or a raw pointer.
pub trait Scalar: Copy + sealed::Value {}

/// A list of arguments or results: `()`, one [`Scalar`], or a tuple of up to eight.
pub trait Scalars: sealed::Values {}

macro_rules! scalars {
    ($($(<$param:ident>)? for $rust:ty: $ty:ident, $to_bits:expr, $from_bits:expr;)*) => {$(
        impl$(<$param>)? Scalar for $rust {}

        impl$(<$param>)? sealed::Value for $rust {
            const TYPE: Type = Type::$ty;

            #[inline]
            fn into_constant(self) -> Constant {
                Constant::from_bits(Type::$ty, $to_bits(self) as u64)
            }

            #[inline]
            fn from_constant(constant: Constant) -> Self {
                $from_bits(constant.bits() as _)
            }
        }
    )*};
}

scalars! {
    for bool: I1, u8::from, |bits: u8| bits != 0;
    for i8: I8, i8::cast_unsigned, u8::cast_signed;
    for u8: I8, u64::from, |bits: u8| bits;
    for i16: I16, i16::cast_unsigned, u16::cast_signed;
    for u16: I16, u64::from, |bits: u16| bits;
    for i32: I32, i32::cast_unsigned, u32::cast_signed;
    for u32: I32, u64::from, |bits: u32| bits;
    for i64: I64, i64::cast_unsigned, u64::cast_signed;
    for u64: I64, u64::from, |bits: u64| bits;
    for f32: F32, f32::to_bits, f32::from_bits;
    for f64: F64, f64::to_bits, f64::from_bits;
    <T> for *const T: Ptr, <*const T>::expose_provenance, std::ptr::with_exposed_provenance;
    <T> for *mut T: Ptr, <*mut T>::expose_provenance, std::ptr::with_exposed_provenance_mut;
}

impl<T: Scalar> Scalars for T {}

impl<T: Scalar> sealed::Values for T {
    const TYPES: &[Type] = &[T::TYPE];

    #[inline(always)]
    fn give(self, mut receive: impl FnMut(Constant)) {
        receive(self.into_constant());
    }

    #[inline(always)]
    fn take(mut next: impl FnMut(Type) -> Constant) -> Self {
        T::from_constant(next(T::TYPE))
    }
}

/// Calls `$each!` with the type names and field numbers of each size of tuple.
macro_rules! for_each_tuple {
    ($each:ident) => {
        $each!();
        $each!(A 0);
        $each!(A 0, B 1);
        $each!(A 0, B 1, C 2);
        $each!(A 0, B 1, C 2, D 3);
        $each!(A 0, B 1, C 2, D 3, E 4);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    };
}

pub(super) use for_each_tuple;

macro_rules! tuple {
    ($($name:ident $index:tt),*) => {
        impl<$($name: Scalar),*> Scalars for ($($name,)*) {}

        #[allow(clippy::unused_unit, unused_mut, unused_variables, reason = "one tuple is empty")]
        impl<$($name: Scalar),*> sealed::Values for ($($name,)*) {
            const TYPES: &[Type] = &[$($name::TYPE),*];

            #[inline(always)]
            fn give(self, mut receive: impl FnMut(Constant)) {
                $(receive(self.$index.into_constant());)*
            }

            #[inline(always)]
            fn take(mut next: impl FnMut(Type) -> Constant) -> Self {
                ($($name::from_constant(next($name::TYPE)),)*)
            }
        }
    };
}

for_each_tuple!(tuple);
