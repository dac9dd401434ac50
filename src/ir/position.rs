//! Source positions.

use std::fmt;
use std::num::NonZeroU32;

/// A place in a source file, for errors, traps and debuggers.
///
/// That of an inlined instruction also knows the call, which only its own function
/// [can look up](super::Function::inlined_at). Comparing two positions ignores that.
#[derive(Clone, Copy, Eq)]
#[repr(C, packed(4))]
pub struct Position {
    line: NonZeroU32,
    /// From the lowest bit: the file and the column; or both narrowed, the call, and [`IS_INLINED`].
    rest: u64,
}

const IS_INLINED: u64 = 1 << 63;
/// The widths of the file and of the column beside a call, and that of the call.
const NARROW_BITS: u32 = 18;
const CALL_BITS: u32 = 63 - 2 * NARROW_BITS;

impl Position {
    /// In no file, but able to be within a call.
    #[cfg(feature = "exec")]
    pub(crate) const UNKNOWN: Self = Self { line: NonZeroU32::MIN, rest: (1 << NARROW_BITS) - 1 };

    /// That of a call whose callee stands for the caller in a stack.
    #[cfg(feature = "exec")]
    pub(crate) const HANDED_OVER: Self = Self { line: NonZeroU32::MAX, ..Self::UNKNOWN };

    /// `file` comes from [`Module::add_file`](super::Module::add_file). Lines and columns count
    /// from one; line zero means no position.
    #[inline]
    pub fn new(file: u32, line: u32, column: u32) -> Option<Self> {
        Some(Self::plain(file, NonZeroU32::new(line)?, column))
    }

    #[inline]
    fn plain(file: u32, line: NonZeroU32, column: u32) -> Self {
        Self { line, rest: u64::from(file) | u64::from(column.min(u32::MAX >> 1)) << 32 }
    }

    /// An index into [`Symbols::files`](super::Symbols::files).
    #[inline]
    pub fn file(self) -> u32 {
        if self.is_inlined() { self.bits(0, NARROW_BITS) } else { self.bits(0, 32) }
    }

    /// The line.
    #[inline]
    pub fn line(self) -> u32 {
        self.line.get()
    }

    /// The column.
    #[inline]
    pub fn column(self) -> u32 {
        if self.is_inlined() { self.bits(NARROW_BITS, NARROW_BITS) } else { self.bits(32, 32) }
    }

    /// The index of the inlined call that this is within, in its function's [`DebugInfo`](super::DebugInfo).
    #[inline]
    pub(crate) fn call(self) -> Option<usize> {
        self.is_inlined().then(|| self.bits(2 * NARROW_BITS, CALL_BITS) as usize)
    }

    /// The same place within another call. That is dropped, as a hint may be, if the numbers do not fit.
    #[inline]
    pub(crate) fn within(self, call: Option<usize>) -> Self {
        let (file, column) = (self.file(), self.column());
        match call.filter(|call| call >> CALL_BITS == 0 && (file | column) >> NARROW_BITS == 0) {
            Some(call) => {
                let place = u64::from(file) | u64::from(column) << NARROW_BITS;
                Self { rest: place | (call as u64) << (2 * NARROW_BITS) | IS_INLINED, ..self }
            }
            None => Self::plain(file, self.line, column),
        }
    }

    /// The same place and call, in a file that has got another number.
    pub(crate) fn in_file(self, file: u32) -> Self {
        Self::plain(file, self.line, self.column()).within(self.call())
    }

    /// Equal for two positions only if their calls are too.
    #[inline]
    pub(crate) fn identity(self) -> (u32, u64) {
        (self.line(), self.rest)
    }

    /// The bits of a position, with its call.
    #[inline]
    pub(crate) fn to_words(this: Option<Self>) -> [u32; 3] {
        this.map_or([0; 3], |it| [it.line(), it.rest as u32, (it.rest >> 32) as u32])
    }

    /// The inverse of [`to_words`](Self::to_words).
    #[inline]
    pub(crate) fn from_words([line, low, high]: [u32; 3]) -> Option<Self> {
        Some(Self { line: NonZeroU32::new(line)?, rest: u64::from(low) | u64::from(high) << 32 })
    }

    /// The file, the line and the column.
    #[inline]
    pub(crate) fn place(self) -> (u32, u32, u32) {
        (self.file(), self.line(), self.column())
    }

    #[inline]
    fn is_inlined(self) -> bool {
        self.rest & IS_INLINED != 0
    }

    #[inline]
    fn bits(self, start: u32, count: u32) -> u32 {
        (self.rest >> start & ((1 << count) - 1)) as u32
    }
}

impl PartialEq for Position {
    fn eq(&self, other: &Self) -> bool {
        self.place() == other.place()
    }
}

impl fmt::Debug for Position {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Position").field(&self.place()).field(&self.call()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_never_changes_the_place() {
        let most = (1 << NARROW_BITS) - 1;
        let last_call = Some((1 << CALL_BITS) - 1);
        for (file, column, kept) in
            [(most, most, last_call), (most + 1, 1, None), (0, most + 1, None)]
        {
            let inlined = Position::new(file, u32::MAX, column).unwrap().within(last_call);
            assert_eq!((inlined.place(), inlined.call()), ((file, u32::MAX, column), kept));
        }
    }
}
