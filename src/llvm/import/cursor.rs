//! A cursor that walks over the tokens of a text.

use std::borrow::Cow;
use std::str::FromStr;

use super::lexer::{Token, scan_common, scan_rare};
use crate::{Error, Result};

/// The name of a value or block in a function. `%1` and `%"1"` differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name<'t> {
    Number(u32),
    Text(Cow<'t, str>),
}

/// A place in the text, with the token that starts there. Copy it to look ahead or to come back.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    file: &'t str,
    text: &'t str,
    pub token: Token,
    start: usize,
    end: usize,
    line: u32,
    line_start: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str, file: &'t str) -> Self {
        let end = text.len() - text.trim_start_matches('\u{feff}').len();
        let mut cursor =
            Self { file, text, token: Token::End, start: 0, end, line: 1, line_start: 0 };
        cursor.advance();
        cursor
    }

    /// Moves to the next token.
    pub fn advance(&mut self) {
        let bytes = self.text.as_bytes();
        // Most tokens follow one space or none, and that takes no branch.
        let at = self.end + usize::from(bytes.get(self.end) == Some(&b' '));
        match scan_common(bytes, at) {
            Some((token, end)) => (self.token, self.start, self.end) = (token, at, end),
            None => self.advance_from(at),
        }
    }

    #[inline(never)]
    fn advance_from(&mut self, mut at: usize) {
        let bytes = self.text.as_bytes();
        while let Some(&byte) =
            bytes.get(at).filter(|&&byte| byte.is_ascii_whitespace() || byte == b';')
        {
            at = if byte == b';' { line_end(bytes, at) } else { at + 1 };
            if byte == b'\n' {
                (self.line, self.line_start) = (self.line + 1, at);
            }
        }
        match scan_common(bytes, at).or_else(|| scan_rare(bytes, at)) {
            Some((token, end)) => (self.token, self.start, self.end) = (token, at, end),
            None => self.advance_over_stray(at),
        }
    }

    /// What no token matches is a `/* comment */`, or else an error for the parser to report.
    #[cold]
    fn advance_over_stray(&mut self, mut at: usize) {
        let start = at;
        while let Some(length) = self.text[at..].strip_prefix("/*").and_then(|rest| rest.find("*/"))
        {
            at = self.text.len() - self.text[at + length + 4..].trim_start().len();
        }
        self.start = start;
        if at > start {
            return self.jump_to(at);
        }
        let length = self.text[at..].chars().next().map_or(0, char::len_utf8);
        (self.token, self.end) = (Token::Stray, at + length);
    }

    /// Moves on to the first token from the byte `offset`, without reading what lies between.
    pub fn jump_to(&mut self, offset: usize) {
        let skipped = &self.text.as_bytes()[self.start..offset];
        if let Some(last) = memchr::memrchr(b'\n', skipped) {
            self.line += memchr::memchr_iter(b'\n', skipped).count() as u32;
            self.line_start = self.start + last + 1;
        }
        self.end = offset;
        self.advance();
    }

    /// The cursor at the first token of `rest`, which is the text from later in this line on.
    #[inline]
    pub fn resumed_before(mut self, rest: &str) -> Self {
        self.end = self.offset_of(rest);
        self.next()
    }

    /// Moves to `rest`, which is the next line but for its two spaces. Until [`read_again`](Self::read_again),
    /// the cursor has a place but no token.
    #[inline]
    pub fn skip_to_next_line(&mut self, rest: &str) {
        self.start = self.offset_of(rest);
        (self.line, self.line_start) = (self.line + 1, self.start - 2);
    }

    pub fn read_again(&mut self) {
        self.end = self.start;
        self.advance();
    }

    /// Where `rest` starts, which is an end of the text.
    #[inline]
    pub fn offset_of(&self, rest: &str) -> usize {
        self.text.len() - rest.len()
    }

    /// The cursor at the first token of the line that starts at the byte `offset`. That counts as line 1.
    pub fn restarted_at(self, offset: usize) -> Self {
        Self { end: offset, line: 1, line_start: offset, ..self }.next()
    }

    pub fn add_lines(&mut self, count: u32) {
        self.line += count;
    }

    /// This cursor, in a text that ends at the byte `offset`.
    pub fn until(self, offset: usize) -> Self {
        Self { text: &self.text[..offset], ..self }
    }

    /// The cursor at the next token.
    #[inline]
    pub fn next(mut self) -> Self {
        self.advance();
        self
    }

    pub fn offset(&self) -> usize {
        self.start
    }

    pub fn line(&self) -> u32 {
        self.line
    }

    pub fn column(&self) -> u32 {
        (self.start - self.line_start) as u32 + 1
    }

    pub fn place(&self) -> (u32, u32) {
        (self.line, self.column())
    }

    pub fn starts_line(&self) -> bool {
        self.text[self.line_start..self.start].trim_ascii_end().is_empty()
    }

    /// The token as it is written.
    #[inline]
    pub fn spelling(&self) -> &'t str {
        &self.text[self.start..self.end]
    }

    /// The text from this token on.
    #[inline]
    pub fn rest(&self) -> &'t str {
        &self.text[self.start..]
    }

    /// The token if it is a word, or else the empty string.
    #[inline]
    pub fn word(&self) -> &'t str {
        if self.token == Token::Word { self.spelling() } else { "" }
    }

    /// The token without its sigil or colon, its quotes and its escapes.
    #[inline]
    pub fn name(&self) -> Cow<'t, str> {
        let name = self.bare();
        match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
            None => name.into(),
            Some(inside) if !inside.contains('\\') => inside.into(),
            Some(_) => {
                // A first byte of 1 only tells LLVM not to add a platform's prefix.
                let bytes = self.bytes();
                let bytes = bytes.strip_prefix(&[1]).unwrap_or(&bytes);
                String::from_utf8_lossy(bytes).into_owned().into()
            }
        }
    }

    /// The name of a local or a label.
    #[inline]
    pub fn local_name(&self) -> Name<'t> {
        self.id().map_or_else(|| Name::Text(self.name()), Name::Number)
    }

    /// The number in `%1`, `!1`, `#1` or `1:`.
    #[inline]
    pub fn id(&self) -> Option<u32> {
        let digits = match self.token {
            Token::Label => &self.text.as_bytes()[self.start..self.end - 1],
            Token::String | Token::Stray | Token::End => return None,
            _ => &self.text.as_bytes()[self.start + 1..self.end],
        };
        let mut number = 0u64;
        for digit in digits.iter().map(|byte| byte.wrapping_sub(b'0')) {
            number = number * 10 + u64::from(digit);
            if digit > 9 || number > u32::MAX.into() {
                return None;
            }
        }
        Some(number as u32)
    }

    #[inline]
    fn bare(&self) -> &'t str {
        match self.token {
            Token::Label => &self.text[self.start..self.end - 1],
            Token::String | Token::Stray | Token::End => self.spelling(),
            _ => &self.text[self.start + 1..self.end],
        }
    }

    /// The bytes that a quoted token stands for.
    pub fn bytes(&self) -> Vec<u8> {
        let mut rest = self.bare().trim_matches('"').as_bytes();
        let mut bytes = Vec::with_capacity(rest.len());
        let digit = |at: usize, rest: &[u8]| char::from(*rest.get(at)?).to_digit(16);
        while let Some(&first) = rest.first() {
            let (byte, length) = match (first, digit(1, rest).zip(digit(2, rest))) {
                (b'\\', Some((high, low))) => ((high * 16 + low) as u8, 3),
                _ if rest.starts_with(br"\\") => (first, 2),
                _ => (first, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        bytes
    }

    /// Steps over `token` if it comes next.
    #[inline]
    pub fn eat(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.token == Token::Word
            && self.text.as_bytes()[self.start..self.end] == *word.as_bytes()
            && self.eat(Token::Word)
    }

    #[inline]
    pub fn expect(&mut self, token: Token) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(token.describe())) }
    }

    /// Steps over `token`, and gives the cursor that was on it.
    #[inline]
    pub fn take(&mut self, token: Token) -> Result<Self> {
        let here = *self;
        self.expect(token).map(|()| here)
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.missing(word)) }
    }

    #[cold]
    fn missing(&self, word: &str) -> Error {
        self.expected(&format!("`{word}`"))
    }

    /// Reads a count or an index.
    #[inline]
    pub fn number<N: FromStr>(&mut self) -> Result<N> {
        let number = self.spelling().parse().ok().filter(|_| self.token == Token::Integer);
        let number = number.ok_or_else(|| self.expected("a count that is in range"))?;
        self.advance();
        Ok(number)
    }

    /// Reads an alignment. LLVM's greatest, which it gives to `null`, has one bit more than ours.
    #[inline]
    pub fn alignment(&mut self) -> Result<u32> {
        if self.spelling() == "4294967296" && self.eat(Token::Integer) {
            return Ok(1 << 31);
        }
        self.number()
    }

    /// Steps over one token, or from an opening bracket to just after its partner.
    pub fn skip(&mut self) -> Result<()> {
        let (open, mut depth) = (*self, 0usize);
        loop {
            match self.token {
                Token::OpenParen | Token::OpenBracket | Token::OpenBrace => depth += 1,
                Token::CloseParen | Token::CloseBracket | Token::CloseBrace if depth > 0 => {
                    depth -= 1;
                }
                Token::End if depth > 0 => return Err(open.error("this bracket is never closed")),
                Token::End => return Err(self.expected("more")),
                Token::Stray => self.refuse_pasted()?,
                _ => {}
            }
            self.advance();
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Steps over a list in parentheses, if one comes next.
    #[inline]
    pub fn skip_arguments(&mut self) -> Result<()> {
        if self.token == Token::OpenParen { self.skip() } else { Ok(()) }
    }

    /// Steps over `!1`, `!{…}`, `!"…"` or `!Kind(…)`.
    #[inline]
    pub fn skip_metadata(&mut self) -> Result<()> {
        let is_bare = self.end - self.start == 1;
        self.expect(Token::Metadata)?;
        if is_bare { self.skip() } else { self.skip_arguments() }
    }

    /// Fails at a character that only copying and pasting brings, where skipping would hide it.
    pub fn refuse_pasted(&self) -> Result<()> {
        self.pasting_hint().map_or(Ok(()), |_| Err(self.expected("LLVM IR")))
    }

    fn pasting_hint(&self) -> Option<&'static str> {
        Some(match self.spelling().chars().next().filter(|_| self.token == Token::Stray)? {
            '\u{1b}' => "the file holds a terminal's colour codes; save it without them",
            '`' => "remove the Markdown fence",
            '“' | '”' => "use the plain quotation mark `\"`",
            c if c.is_ascii() => return None,
            c if c.is_whitespace() => "this only looks like a space; type it again",
            _ => "put a name with such characters in quotes: `%\"größe\"`",
        })
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let found: String = self.spelling().chars().take(40).flat_map(char::escape_debug).collect();
        let error = match self.token {
            Token::End => self.error(format!("expected {what}, but the definition ends here")),
            _ => self.error(format!("expected {what}, found `{}`", found.replace("\\\"", "\""))),
        };
        self.pasting_hint().into_iter().fold(error, Error::with_help)
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.locate(Error::new(message))
    }

    /// Puts `error` at this token, unless it has a place already.
    #[cold]
    pub fn locate(&self, error: Error) -> Error {
        match error.location() {
            Some(_) => error,
            None => error.at(self.file, self.line, self.column()),
        }
    }
}

/// The offset of the first line break from `at` on, or of the end.
pub(super) fn line_end(bytes: &[u8], at: usize) -> usize {
    memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length)
}
