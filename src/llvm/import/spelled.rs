//! Matches text that is spelled exactly as LLVM prints it, byte by byte. That is several times quicker than by tokens.
//!
//! It reports no errors. Whatever it does not match is left to the readers that go by tokens.

use super::cursor::{Cursor, Name};
use super::lexer::{Token, name_length};
use super::vocabulary::{Kind, Treatment, treatment};
use crate::ir::Type;

/// The text from some place on.
#[derive(Clone, Copy)]
pub(super) struct Spelled<'t>(&'t str);

impl<'t> Spelled<'t> {
    #[inline]
    pub fn at(cursor: &Cursor<'t>) -> Self {
        Self(cursor.rest())
    }

    #[inline]
    pub fn after(cursor: &Cursor<'t>) -> Self {
        Self(cursor.after())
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

    /// What follows the `%` of a type.
    pub fn type_name(&mut self) -> Option<&'t str> {
        if !self.eat("\"") {
            return self.word();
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

    /// If an instruction ends here, gives the cursor after it and after the metadata that is dropped.
    #[inline]
    pub fn end(mut self, earlier: &Cursor<'t>) -> Option<Cursor<'t>> {
        let mut ahead = self;
        while ahead.dropped_attachment().is_some() {
            self = ahead;
        }
        let next = matches!(self.first()?, b'\n' | b',').then(|| self.cursor(earlier))?;
        let is_apart = matches!(next.token, Token::Local | Token::Word | Token::Label);
        (is_apart || matches!(next.token, Token::Attachment | Token::CloseBrace)).then_some(next)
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
