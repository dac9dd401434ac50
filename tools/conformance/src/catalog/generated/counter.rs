//! The ways to write a loop of `n` iterations with a counter `i`.

use fastrand::Rng;

use super::Choose;
use super::types::INTEGERS;
use super::types::Type::{self, Signed, Unsigned};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Less,
    LessOrEqual,
    NotEqual,
    DoWhile,
    /// The test promises more iterations than a `break` allows.
    Cut,
    DownToOne,
    DownPastZero,
    /// `i` goes up by this stride, which all arrays have.
    Strided(i32),
    /// The length is this constant.
    Constant(u32),
    /// Inside a loop over `rows`.
    Nested,
    /// `i` passes its maximum, but the index does not.
    WrappingCounter,
    /// The index passes its maximum, and goes on at the other end of the arrays.
    WrappingIndex,
    /// The same, with an index that is computed from a counter that does not wrap.
    WrappingSum,
    /// The pointers move, and `i` counts down.
    CountedPointers,
    /// The pointers move, until the first reaches its end.
    Pointers,
}

use Form::*;

#[derive(Clone, Copy)]
pub struct Counter {
    pub form: Form,
    pub ty: Type,
}

impl Counter {
    pub fn random(random: &mut Rng) -> Self {
        let plain = [Less, Less, Less, LessOrEqual, NotEqual, DownToOne, DownPastZero, Nested];
        let form = match random.u32(..100) {
            ..55 => random.pick(&plain),
            55..70 => random.pick(&[Pointers, Pointers, CountedPointers]),
            70..85 => random.pick(&[WrappingCounter, WrappingIndex, WrappingSum]),
            85..90 => Strided(random.i32(2..=4)),
            90..95 => Constant(random.pick(&[1, 2, 3, 4, 7, 8, 16, 17, 32, 37, 64])),
            _ => random.pick(&[DoWhile, Cut]),
        };
        let types = match form {
            WrappingCounter => &INTEGERS,
            WrappingIndex | WrappingSum => &INTEGERS[..6],
            Strided(_) | Nested => &INTEGERS[2..],
            _ if random.percent(25) => &INTEGERS[..4],
            _ => &[Signed(32), Signed(32), Unsigned(32), Signed(64), Unsigned(64)][..],
        };
        Self { form, ty: random.pick(types) }
    }

    pub fn moves_pointers(self) -> bool {
        matches!(self.form, Pointers | CountedPointers)
    }

    /// The width of the index, if it wraps.
    pub fn index_bits(self) -> Option<u32> {
        matches!(self.form, WrappingIndex | WrappingSum).then_some(self.ty.bits())
    }

    /// A stride that an array may have.
    pub fn stride(self, random: &mut Rng) -> i32 {
        match self.form {
            Strided(stride) => stride,
            WrappingIndex | WrappingSum => 1,
            _ if random.percent(85) => 1,
            Nested => -1,
            _ => random.pick(&[-1, -1, 2, 2, 3, 4]),
        }
    }

    /// The number of the element that an array of stride 1 is at, within its row.
    pub fn position(self) -> String {
        match self.form {
            LessOrEqual | DownToOne => "(i - 1)".into(),
            Strided(stride) => format!("(i / {stride})"),
            WrappingCounter | WrappingIndex => format!("({})((u64)i - first)", self.ty),
            WrappingSum => "t".into(),
            CountedPointers => "(n - i)".into(),
            _ => "i".into(),
        }
    }

    /// The index into an array of this `stride`, plus `offset`.
    pub fn index(self, stride: i32, offset: i32) -> String {
        let position = self.position();
        let start = match (self.form, stride) {
            (Pointers | CountedPointers, _) => return offset.to_string(),
            (WrappingIndex | WrappingSum, _) if offset == 0 => return "i".into(),
            (WrappingIndex | WrappingSum, _) => return format!("({})((u32)i + {offset})", self.ty),
            (Strided(_), _) => "i".into(),
            (_, 1) => position,
            (_, -1) => format!("n - 1 - {position}"),
            _ => format!("{stride} * {position}"),
        };
        let row = if self.form == Nested { "y * n + " } else { "" };
        match offset {
            0 => format!("{row}{start}"),
            1.. => format!("{row}{start} + {offset}"),
            _ => format!("{row}{start} - {}", -offset),
        }
    }

    /// Whether an offset may be negative. Below zero, an unsigned index would be huge.
    pub fn allows_negative(self) -> bool {
        !matches!(self.ty, Unsigned(32..)) || self.moves_pointers() || self.index_bits().is_some()
    }

    /// The loop around `body`. If the pointers move, `steps` does that, and `test` is true until the
    /// first is at its end.
    pub fn around(self, body: &str, steps: &str, test: &str) -> String {
        let ty = self.ty;
        let first = format!("{ty} first = {} - (k & 63);\n  ", ty.constant(ty.range().1));
        let next = format!("i = ({})i + 1", ty.wrapping());
        let head = match self.form {
            Less => "for (i = 0; i < n; i++) {".into(),
            LessOrEqual => "for (i = 1; i <= n; i++) {".into(),
            NotEqual => "for (i = 0; i != n; i++) {".into(),
            DoWhile => return format!("  if (n > 0) do {{\n{body}  }} while (++i < n);\n"),
            Cut => "for (i = 0; i < n + 40; i++) {\n    if (i >= n) break;".into(),
            DownToOne => "for (i = n; i > 0; i--) {".into(),
            DownPastZero if ty.is_signed() => "for (i = n - 1; i >= 0; i--) {".into(),
            DownPastZero => "for (i = n; i-- > 0;) {".into(),
            Strided(stride) => format!("for (i = 0; i < {stride} * n; i += {stride}) {{"),
            Constant(length) => format!("for (i = 0; i < {length}; i++) {{"),
            Nested => "for (int y = 0; y < rows; y++) for (i = 0; i < n; i++) {".into(),
            WrappingCounter | WrappingIndex => {
                format!("{first}for (i = first; i != ({ty})((u64)first + n); {next}) {{")
            }
            WrappingSum => {
                format!("{first}for (int t = 0; t < n; t++) {{\n    i = (u32)first + t;")
            }
            CountedPointers => format!("for (i = n; i != 0; i--{steps}) {{"),
            Pointers => format!("for (; {test}; i++{steps}) {{"),
        };
        format!("  {head}\n{body}  }}\n")
    }
}
