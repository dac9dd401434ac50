//! The conditions that comparisons test.
//!
//! Two numbers are less, equal, greater or (with a NaN) unordered. A condition is the set of those
//! outcomes for which it holds, so negating and swapping are operations on sets.

use super::{Constant, words};

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const ORDERED: u8 = LESS | EQUAL | GREATER;
const UNORDERED: u8 = 8;

/// Whether comparing `x` with `y` has one of these outcomes.
#[inline(always)]
fn is_among<T: PartialOrd>(outcomes: u8, x: T, y: T) -> bool {
    let is_ordered_and_among = |set: u8| {
        (set & LESS != 0) & (x < y) | (set & EQUAL != 0) & (x == y) | (set & GREATER != 0) & (x > y)
    };
    if outcomes & UNORDERED == 0 {
        is_ordered_and_among(outcomes)
    } else {
        !is_ordered_and_among(!outcomes)
    }
}

#[inline]
fn mirror(outcomes: u8) -> u8 {
    let moved = |from: u8, to: u8| if outcomes & from != 0 { to } else { 0 };
    outcomes & (EQUAL | UNORDERED) | moved(LESS, GREATER) | moved(GREATER, LESS)
}

words! {
    /// A comparison of integers or pointers.
    pub enum IntCond {
        /// Equal.
        Eq = "eq",
        /// Not equal.
        Ne = "ne",
        /// Less, signed.
        Slt = "slt",
        /// Less or equal, signed.
        Sle = "sle",
        /// Greater, signed.
        Sgt = "sgt",
        /// Greater or equal, signed.
        Sge = "sge",
        /// Less, unsigned.
        Ult = "ult",
        /// Less or equal, unsigned.
        Ule = "ule",
        /// Greater, unsigned.
        Ugt = "ugt",
        /// Greater or equal, unsigned.
        Uge = "uge",
    }
}

impl IntCond {
    /// Whether `left` and `right` meet the condition.
    #[inline]
    pub fn holds(self, left: Constant, right: Constant) -> bool {
        match self.is_signed() {
            true => is_among(self.outcomes(), left.signed(), right.signed()),
            false => is_among(self.outcomes(), left.bits(), right.bits()),
        }
    }

    /// Whether the operands are read as signed.
    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }

    /// The condition that holds just when this one does not.
    #[inline]
    pub fn negated(self) -> Self {
        self.with_outcomes(self.outcomes() ^ ORDERED)
    }

    /// The same condition with its operands exchanged.
    #[inline]
    pub fn swapped(self) -> Self {
        self.with_outcomes(mirror(self.outcomes()))
    }

    #[inline]
    fn outcomes(self) -> u8 {
        match self {
            Self::Eq => EQUAL,
            Self::Ne => LESS | GREATER,
            Self::Slt | Self::Ult => LESS,
            Self::Sle | Self::Ule => LESS | EQUAL,
            Self::Sgt | Self::Ugt => GREATER,
            Self::Sge | Self::Uge => GREATER | EQUAL,
        }
    }

    /// Some outcomes, but not all.
    #[inline]
    fn with_outcomes(self, outcomes: u8) -> Self {
        use IntCond::*;
        const BY_OUTCOMES: [[IntCond; 6]; 2] =
            [[Ult, Eq, Ule, Ugt, Ne, Uge], [Slt, Eq, Sle, Sgt, Ne, Sge]];
        BY_OUTCOMES[usize::from(self.is_signed())][usize::from(outcomes) - 1]
    }
}

words! {
    /// A comparison of floats. An ordered one fails on a NaN, an unordered one holds.
    pub enum FloatCond {
        /// Ordered and equal.
        Oeq = "oeq",
        /// Ordered and not equal.
        One = "one",
        /// Ordered and less.
        Olt = "olt",
        /// Ordered and less or equal.
        Ole = "ole",
        /// Ordered and greater.
        Ogt = "ogt",
        /// Ordered and greater or equal.
        Oge = "oge",
        /// Neither is a NaN.
        Ord = "ord",
        /// Unordered or equal.
        Ueq = "ueq",
        /// Unordered or not equal.
        Une = "une",
        /// Unordered or less.
        Ult = "ult",
        /// Unordered, less or equal.
        Ule = "ule",
        /// Unordered or greater.
        Ugt = "ugt",
        /// Unordered, greater or equal.
        Uge = "uge",
        /// Either is a NaN.
        Uno = "uno",
    }
}

impl FloatCond {
    /// Whether `left` and `right` meet the condition.
    #[inline]
    pub fn holds(self, left: Constant, right: Constant) -> bool {
        is_among(self.outcomes(), left.float(), right.float())
    }

    /// The condition that holds just when this one does not.
    pub fn negated(self) -> Self {
        Self::with_outcomes(self.outcomes() ^ (ORDERED | UNORDERED))
    }

    /// The same condition with its operands exchanged.
    pub fn swapped(self) -> Self {
        Self::with_outcomes(mirror(self.outcomes()))
    }

    #[inline]
    fn outcomes(self) -> u8 {
        match self {
            Self::Oeq => EQUAL,
            Self::One => LESS | GREATER,
            Self::Olt => LESS,
            Self::Ole => LESS | EQUAL,
            Self::Ogt => GREATER,
            Self::Oge => GREATER | EQUAL,
            Self::Ord => ORDERED,
            Self::Ueq => UNORDERED | EQUAL,
            Self::Une => UNORDERED | LESS | GREATER,
            Self::Ult => UNORDERED | LESS,
            Self::Ule => UNORDERED | LESS | EQUAL,
            Self::Ugt => UNORDERED | GREATER,
            Self::Uge => UNORDERED | GREATER | EQUAL,
            Self::Uno => UNORDERED,
        }
    }

    fn with_outcomes(outcomes: u8) -> Self {
        let fits = |cond: &&Self| cond.outcomes() == outcomes;
        *Self::ALL.iter().find(fits).expect("the conditions are closed under both operations")
    }
}
