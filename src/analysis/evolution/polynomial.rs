//! Sums of products of values, in one canonical form.

use smallvec::{SmallVec, smallvec};

use crate::ir::{Constant, Function, Op, Type, Value};

/// An expression such as `%a + 4 * %n * %m + 8`, over values that a loop does not change. It wraps as
/// the IR does. Two that are equal have the same value, and [`build`](Self::build) computes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Polynomial {
    pub(crate) ty: Type,
    /// Each sorted product with its coefficient, which is never zero.
    pub(crate) terms: SmallVec<[(Product, i64); 2]>,
}

type Product = SmallVec<[Factor; 2]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Factor {
    pub value: Value,
    /// If it is extended, whether that is by its sign. One that is too wide is truncated.
    pub is_signed: Option<bool>,
}

impl Factor {
    pub fn extension(self) -> Option<Op> {
        self.is_signed.map(|is_signed| if is_signed { Op::Sext } else { Op::Zext })
    }
}

impl Polynomial {
    /// A product with more terms is not multiplied out.
    const MAX_TERMS: usize = 16;

    pub(super) fn constant(ty: Type, number: i64) -> Self {
        Self::term(ty, Product::new(), number)
    }

    fn term(ty: Type, product: Product, coefficient: i64) -> Self {
        let mut terms = SmallVec::new();
        match Constant::int(ty, coefficient).signed() {
            0 => {}
            wrapped => terms.push((product, wrapped)),
        }
        Self { ty, terms }
    }

    /// `value` itself, whatever defines it.
    pub(super) fn of(func: &Function, value: Value) -> Self {
        match func.as_int(value) {
            Some(number) => Self::constant(func.ty(value), number),
            None => Self::term(func.ty(value), smallvec![Factor { value, is_signed: None }], 1),
        }
    }

    pub(super) fn extended(func: &Function, value: Value, is_signed: bool, ty: Type) -> Self {
        match func.as_constant(value) {
            Some(it) => Self::constant(ty, if is_signed { it.signed() } else { it.bits() as i64 }),
            None => Self::term(ty, smallvec![Factor { value, is_signed: Some(is_signed) }], 1),
        }
    }

    fn sum(ty: Type, unsorted: impl IntoIterator<Item = (Product, i64)>) -> Self {
        Self { ty, terms: SmallVec::new() }.with(unsorted)
    }

    fn with(mut self, unsorted: impl IntoIterator<Item = (Product, i64)>) -> Self {
        let terms = &mut self.terms;
        for (product, coefficient) in unsorted {
            match terms.binary_search_by(|(known, _)| known.cmp(&product)) {
                Ok(at) => terms[at].1 = terms[at].1.wrapping_add(coefficient),
                Err(at) => terms.insert(at, (product, coefficient)),
            }
        }
        self.scaled(1)
    }

    pub(super) fn plus(self, other: Self) -> Self {
        if other.terms.is_empty() { self } else { self.with(other.terms) }
    }

    pub(super) fn scaled(mut self, factor: i64) -> Self {
        self.terms.retain(|(_, coefficient)| {
            *coefficient = Constant::int(self.ty, coefficient.wrapping_mul(factor)).signed();
            *coefficient != 0
        });
        self
    }

    pub(super) fn times(&self, other: &Self) -> Option<Self> {
        let multiply = |(left, x): &(Product, i64), (right, y): &(Product, i64)| {
            let mut product: Product = left.iter().chain(right).copied().collect();
            product.sort_unstable();
            (product, x.wrapping_mul(*y))
        };
        let terms = self.terms.iter().flat_map(|x| other.terms.iter().map(move |y| multiply(x, y)));
        (self.terms.len() * other.terms.len() <= Self::MAX_TERMS).then(|| Self::sum(self.ty, terms))
    }

    /// One of type `ty` with the same low bits. Values that are narrower than that are extended as
    /// `is_signed` says, and those that are wider are truncated.
    pub(super) fn resized(&self, func: &Function, ty: Type, is_signed: bool) -> Self {
        let factor = |it: &Factor| {
            let is_narrower = func.ty(it.value).bits() < ty.bits();
            Factor { is_signed: is_narrower.then_some(it.is_signed.unwrap_or(is_signed)), ..*it }
        };
        let term = |&(ref product, coefficient): &(Product, _)| {
            let mut product = Product::from_iter(product.iter().map(factor));
            product.sort_unstable();
            (product, coefficient)
        };
        Self::sum(ty, self.terms.iter().map(term))
    }

    /// The same, with an address read as an `i64`.
    pub(super) fn into_number(self) -> Self {
        Self { ty: if self.ty == Type::Ptr { Type::I64 } else { self.ty }, ..self }
    }

    pub(super) fn is_multiple_of(&self, power_of_two: u64) -> bool {
        self.terms.iter().all(|&(_, coefficient)| coefficient as u64 & (power_of_two - 1) == 0)
    }

    /// The difference from another of the same type. That of two addresses is an `i64`.
    pub fn minus(&self, other: &Self) -> Self {
        self.clone().plus(other.clone().scaled(-1)).into_number()
    }

    /// Its value, read as signed, if that depends on nothing.
    pub fn as_int(&self) -> Option<i64> {
        match &self.terms[..] {
            [] => Some(0),
            [(product, number)] if product.is_empty() => Some(*number),
            _ => None,
        }
    }

    /// How it reads to a person, with this `name` for each value.
    pub fn describe(&self, name: impl Fn(Value) -> String) -> String {
        let factor = |it: &Factor| match it.extension() {
            Some(op) => format!("{}({})", op.name(), name(it.value)),
            None => name(it.value),
        };
        let (constant, others): (Vec<_>, Vec<_>) =
            self.terms.iter().partition(|it| it.0.is_empty());
        let mut text = String::new();
        for &(ref product, coefficient) in others.into_iter().chain(constant) {
            text += match (text.is_empty(), coefficient < 0) {
                (true, true) => "-",
                (true, false) => "",
                (false, true) => " - ",
                (false, false) => " + ",
            };
            let size = coefficient.unsigned_abs();
            let number = (size != 1 || product.is_empty()).then(|| size.to_string());
            text +=
                &Vec::from_iter(number.into_iter().chain(product.iter().map(factor))).join(" * ");
        }
        if text.is_empty() { "0".to_owned() } else { text }
    }
}
