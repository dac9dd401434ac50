//! Matches text that is spelled exactly as LLVM prints it, byte by byte. That is several times quicker than by tokens.
//!
//! It reports no errors. Whatever it does not match is left to the readers that go by tokens.

use super::cursor::{Cursor, Name};
use super::lexer::{Token, long_name_end, name_length};
use super::vocabulary::{Kind, Treatment, treatment};
use crate::ir::Type;

/// The text from some place on.
#[derive(Clone, Copy)]
pub(super) struct Spelled<'t>(&'t str);

/// An attribute that has no bearing on how a value is passed, other than in memory.
pub(super) enum Promise {
    Defined,
    Align(u32),
    Other,
}

impl<'t> Spelled<'t> {
    pub fn new(text: &'t str) -> Self {
        Self(text)
    }

    #[inline]
    pub fn at(cursor: &Cursor<'t>) -> Self {
        Self(cursor.rest())
    }

    #[inline(always)]
    pub fn rest(self) -> &'t str {
        self.0
    }

    /// The cursor at the next token, given one from earlier in this line.
    #[inline]
    pub fn cursor(self, earlier: &Cursor<'t>) -> Cursor<'t> {
        earlier.resumed_before(self.0)
    }

    #[inline(always)]
    pub fn eat(&mut self, text: &str) -> bool {
        self.expect(text).is_some()
    }

    #[inline(always)]
    pub fn starts_with(self, text: &str) -> bool {
        self.0.starts_with(text)
    }

    #[inline(always)]
    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.0.strip_prefix(text).map(|rest| self.0 = rest)
    }

    #[inline(always)]
    pub fn one_of<T, const N: usize>(&mut self, choices: [(&str, T); N]) -> Option<T> {
        let first = self.first();
        let mut choices = choices.into_iter();
        choices
            .find(|(text, _)| text.bytes().next() == first && self.eat(text))
            .map(|(_, meaning)| meaning)
    }

    #[inline(always)]
    pub fn first(self) -> Option<u8> {
        self.0.as_bytes().first().copied()
    }

    #[inline(always)]
    fn take(&mut self, length: usize) -> Option<&'t str> {
        let (taken, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(taken)
    }

    /// Up to 18 digits, which no other character of a name follows.
    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        let (mut number, mut length) = (0u64, 0);
        while let Some(digit @ b'0'..=b'9') = self.0.as_bytes().get(length) {
            number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            length += 1;
        }
        let is_whole = (1..=18).contains(&length) && name_length(&self.0.as_bytes()[length..]) == 0;
        is_whole.then(|| self.take(length))?.map(|_| number)
    }

    /// A keyword, or a name without its sigil and without quotes.
    #[inline(always)]
    pub fn word(&mut self) -> Option<&'t str> {
        self.take(name_length(self.0.as_bytes())).filter(|word| !word.is_empty())
    }

    /// What follows the `%` of a value or a block.
    #[inline(always)]
    pub fn local(&mut self) -> Option<Name<'t>> {
        match self.first()? {
            b'0'..=b'9' => self.number()?.try_into().ok().map(Name::Number),
            _ => self.word().map(|word| Name::Text(word.into())),
        }
    }

    /// What follows the `%` of a type, or an `@`.
    pub fn long_name(&mut self) -> Option<&'t str> {
        if !self.eat("\"") {
            return self.take(long_name_end(self.0.as_bytes(), 0)).filter(|it| !it.is_empty());
        }
        let name = self.take(memchr::memchr2(b'"', b'\\', self.0.as_bytes())?)?;
        self.expect("\"").map(|()| name)
    }

    /// The caller must look at what follows, as this may be the start of another type.
    #[inline(always)]
    pub fn scalar_type(&mut self) -> Option<Type> {
        let (ty, length) = match self.0.as_bytes().first_chunk()? {
            b"ptr" => (Type::Ptr, 3),
            b"i32" => (Type::I32, 3),
            b"i64" => (Type::I64, 3),
            b"i16" => (Type::I16, 3),
            [b'i', b'8', _] => (Type::I8, 2),
            [b'i', b'1', _] => (Type::I1, 2),
            _ if self.eat("double") => return Some(Type::F64),
            _ => return self.expect("float").map(|()| Type::F32),
        };
        self.take(length).map(|_| ty)
    }

    /// `, align 8`, or else zero.
    #[inline(always)]
    pub fn alignment(&mut self) -> Option<u32> {
        if self.eat(", align ") { self.number()?.try_into().ok() } else { Some(0) }
    }

    /// One of those that C++ and Rust make for nearly every pointer, and the space after it.
    #[inline(always)]
    pub fn promise(&mut self) -> Option<Promise> {
        let mut text = *self;
        let promise = match text.first()? {
            b'n' if text.eat("noundef") => Promise::Defined,
            b'a' if text.eat("align ") => Promise::Align(text.number()?.try_into().ok()?),
            b'n' if text.eat("nonnull") || text.eat("noalias") => Promise::Other,
            b'r' if text.eat("readonly") => Promise::Other,
            b'd' if text.eat("dereferenceable(") => text.simple_arguments()?,
            b'c' if text.eat("captures(") => text.simple_arguments()?,
            _ => return None,
        };
        text.expect(" ")?;
        *self = text;
        Some(promise)
    }

    #[inline(always)]
    fn simple_arguments(&mut self) -> Option<Promise> {
        let is_simple = |it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'_' | b',' | b' ');
        self.take(self.0.bytes().position(|it| !is_simple(it))?)?;
        self.expect(")").map(|()| Promise::Other)
    }

    /// Whether an instruction surely ends here, but for its metadata.
    #[inline(always)]
    pub fn end(self) -> Option<()> {
        let ends = match self.0.as_bytes() {
            [b'\n', b' ', b' ', b'%' | b'a'..=b'z', ..] | [b',', b' ', b'!', b'a'..=b'z', ..] => {
                true
            }
            [b'\n', b'\n', b'0'..=b'9' | b'a'..=b'z', ..] | [b'\n', b'}', ..] => true,
            [b'\n', ..] => self.is_before_statement(),
            _ => false,
        };
        ends.then_some(())
    }

    #[inline(never)]
    fn is_before_statement(self) -> bool {
        use Token::{CloseBrace, DebugRecord, Label, Local, Word};
        matches!(Cursor::new(self.0, "").token, Local | Word | Label | DebugRecord | CloseBrace)
    }

    /// Moves to the instruction on the next line, if this one ends here.
    #[inline(always)]
    pub fn next_line(&mut self) -> bool {
        matches!(self.0.as_bytes(), [b'\n', b' ', b' ', b'%' | b'a'..=b'z', ..]) && self.eat("\n  ")
    }

    /// Steps over a `!dbg`, of which it gives the node, and over the metadata that is dropped.
    #[inline(always)]
    pub fn plain_attachments(&mut self) -> Option<u32> {
        let mut ahead = *self;
        let location = ahead.expect(", !dbg !").and_then(|()| ahead.number()?.try_into().ok());
        if location.is_some() {
            *self = ahead;
        }
        ahead = *self;
        while ahead.dropped_attachment().is_some() {
            *self = ahead;
        }
        location
    }

    #[inline(always)]
    fn dropped_attachment(&mut self) -> Option<()> {
        self.expect(", !")?;
        if !self.eat("tbaa !") && !self.eat("noundef !") {
            (treatment(Kind::Metadata, self.word()?) == Some(Treatment::Dropped)).then_some(())?;
            self.expect(" !")?;
        }
        self.number().map(drop)
    }
}
