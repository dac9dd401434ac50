//! Running the grammar over part of a file, and putting its errors into words.

use std::borrow::Cow;

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::Pairs;

use super::escape::unescape;
use crate::ir::{Attrs, Constant, Type};
use crate::{Error, Result};

#[derive(pest_derive::Parser)]
#[grammar = "src/text/grammar.pest"]
struct Grammar;

pub(super) type Pair<'t> = pest::iterators::Pair<'t, Rule>;

/// The file being parsed. Any slice of its text knows its own place, and so can locate an error.
#[derive(Clone, Copy)]
pub(super) struct Source<'t> {
    pub file: &'t str,
    pub text: &'t str,
}

impl<'t> Source<'t> {
    /// Where `slice`, a part of the text, starts.
    pub fn offset(&self, slice: &str) -> usize {
        slice.as_ptr().addr() - self.text.as_ptr().addr()
    }

    pub fn locate(&self, error: Error, at: &str) -> Error {
        self.locate_offset(error, self.offset(at))
    }

    /// An error at the end of the file is shown in the last line that has something to show.
    pub fn locate_offset(&self, error: Error, offset: usize) -> Error {
        error.at_offset(self.file, self.text, offset.min(self.text.trim_ascii_end().len()))
    }

    #[cold]
    pub fn error(&self, at: &str, message: impl Into<String>) -> Error {
        self.locate(Error::new(message), at)
    }

    /// Matches `rule` at the start of `slice`.
    pub fn parse(&self, rule: Rule, slice: &'t str) -> Result<Pairs<'t, Rule>> {
        Grammar::parse(rule, slice).map_err(|error| {
            let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
            let rest = &slice[at..];
            let message = match &error.variant {
                _ if rest.trim_start_matches(['%', '@']).starts_with('"') && !closes(rest) => {
                    "the closing `\"` is missing".to_owned()
                }
                ErrorVariant::ParsingError { positives, .. } if rule != Rule::statement => {
                    format!("expected {}, found {}", expectation(positives), found(rest))
                }
                _ => format!("unexpected {}", found(rest)),
            };
            self.error(rest, message)
        })
    }

    /// A register's, symbol's or block's name, without its sigil and quotes.
    #[inline]
    pub fn name(&self, token: &'t str) -> Result<Cow<'t, str>> {
        let name = token.strip_prefix(['%', '@']).unwrap_or(token);
        if !name.starts_with('"') {
            return Ok(name.into());
        }
        match String::from_utf8(self.string(name)?) {
            Ok(name) if !name.is_empty() => Ok(name.into()),
            _ => Err(self.error(token, "a name must be UTF-8, and not empty")),
        }
    }

    /// The bytes of a quoted string.
    pub fn string(&self, token: &str) -> Result<Vec<u8>> {
        if let Some(at) = token.find(char::REPLACEMENT_CHARACTER) {
            return Err(self.error(&token[at..], "this text is not UTF-8").with_help(
                r"save the file as UTF-8, or write each byte as `\` and two hex digits",
            ));
        }
        unescape(&token[1..token.len() - 1]).map_err(|at| {
            self.error(at, "unknown escape")
                .with_help(r#"write `\n`, `\t`, `\r`, `\"`, `\\`, or `\` and two hex digits"#)
        })
    }

    #[inline]
    pub fn ty(&self, word: &str) -> Result<Type> {
        Type::from_name(word).ok_or_else(|| {
            self.error(word, format!("expected a type, found {}", found(self.rest(word))))
                .with_help("the types are i1, i8, i16, i32, i64, f32, f64 and ptr, and vectors such as i32x4")
        })
    }

    pub fn constant(&self, ty: Type, word: &str) -> Result<Constant> {
        Constant::parse(ty, word).ok_or_else(|| {
            let error = self.error(word, format!("`{word}` is not a value of type `{ty}`"));
            match word {
                "undef" | "poison" | "zeroinitializer" => error.with_help("write `0`"),
                _ if word.starts_with(char::is_alphabetic) => {
                    error.with_help("a register starts with `%`, and a symbol with `@`")
                }
                _ => error,
            }
        })
    }

    /// A count, offset or code, which must fit `T`.
    pub fn number<T: TryFrom<i64>>(&self, word: &str) -> Result<T> {
        let signed = Constant::parse(Type::I64, word).map(Constant::signed);
        let exact = signed.filter(|&number| number == 0 || (number < 0) == word.starts_with('-'));
        let fault = || format!("expected a number in range, found {}", found(self.rest(word)));
        exact.and_then(|number| number.try_into().ok()).ok_or_else(|| self.error(word, fault()))
    }

    pub fn attribute(&self, word: &str) -> Result<Attrs> {
        Attrs::from_name(word).ok_or_else(|| {
            let known = Attrs::WORDS.iter().map(|&(name, _)| name).chain(["nonssa"]);
            let error = self.error(word, format!("unknown attribute `{word}`"));
            match Type::from_name(word) {
                Some(ty) => error.with_help(format!("a result follows an arrow: `-> {ty}`")),
                None => error.with_suggestion(word, known),
            }
        })
    }

    /// The text from the start of `slice` on.
    pub fn rest(&self, slice: &str) -> &'t str {
        &self.text[self.offset(slice)..]
    }
}

/// Turns ever later places in a text into lines and columns, reading each byte once.
#[derive(Clone, Copy)]
pub(super) struct LineCounter {
    offset: usize,
    line: u32,
    line_start: usize,
}

impl LineCounter {
    pub const START: Self = Self { offset: 0, line: 1, line_start: 0 };

    pub fn advance(&mut self, source: &Source, to: &str) -> (u32, u32) {
        let end = source.offset(to);
        for at in memchr::memchr_iter(b'\n', &source.text.as_bytes()[self.offset..end]) {
            (self.line, self.line_start) = (self.line + 1, self.offset + at + 1);
        }
        self.offset = end;
        (self.line, (end - self.line_start + 1) as u32)
    }

    /// The same for a place that is many lines ahead. To count lines is quicker than to find each.
    pub fn leap(&mut self, source: &Source, to: &str) -> (u32, u32) {
        let between = &source.text.as_bytes()[self.offset..source.offset(to)];
        let last_break = memchr::memrchr(b'\n', between).unwrap_or(0);
        self.line += memchr::memchr_iter(b'\n', &between[..last_break]).count() as u32;
        self.offset += last_break;
        self.advance(source, to)
    }
}

/// Describes what stands at the start of `rest`.
pub(super) fn found(rest: &str) -> String {
    let in_word = |c: &char| c.is_alphanumeric() || "%@_.$-".contains(*c);
    let word: String = rest.chars().take_while(in_word).take(40).collect();
    match rest.chars().next() {
        None => "the end of the file".to_owned(),
        Some('\n' | '\r' | ';') => "the end of the line".to_owned(),
        Some('"') => "a string".to_owned(),
        Some(other) if word.is_empty() => format!("`{}`", other.escape_debug()),
        Some(_) => format!("`{word}`"),
    }
}

/// Whether the string at the start of `rest` ends within its line.
fn closes(rest: &str) -> bool {
    Grammar::parse(Rule::string, rest.trim_start_matches(['%', '@'])).is_ok()
}

fn expectation(rules: &[Rule]) -> String {
    let mut phrases = Vec::new();
    // An extension may stand in many places, and is seldom what is missing.
    let usual = rules.iter().filter(|rule| !matches!(rule, Rule::extension | Rule::hint_name));
    for phrase in usual.map(|&rule| phrase(rule)) {
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    phrases.join(" or ")
}

fn phrase(rule: Rule) -> &'static str {
    match rule {
        Rule::symbol => "a name such as `@main`",
        Rule::param | Rule::register | Rule::ellipsis => "a parameter such as `%x: i64`",
        Rule::typed | Rule::results => "a type",
        Rule::passing => "a word such as `signext`",
        Rule::datum | Rule::string => "data such as `i64 0`, `zero 16` or a string",
        Rule::argument => "a number or a string",
        Rule::word => "a word or number",
        Rule::line_end => "the end of the line",
        Rule::align | Rule::kw_align => "`align`",
        Rule::signature | Rule::open => "`(`",
        Rule::close => "`)`",
        Rule::open_brace => "`{`",
        Rule::close_brace => "`}`",
        Rule::comma => "`,`",
        Rule::colon => "`:`",
        Rule::equals => "`=`",
        Rule::arrow => "`->`",
        Rule::sign => "an offset",
        _ => "`func`, `extern`, `global` or `const`",
    }
}
