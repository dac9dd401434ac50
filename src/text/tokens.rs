//! Walks over a function's body line by line, and over the tokens of each line.

use super::escape::is_name_byte;
use super::syntax::{Rule, Source, found};
use crate::{Error, Result};

pub(super) struct Tokens<'t> {
    source: Source<'t>,
    line: Vec<&'t str>,
    taken: usize,
    /// The tokens from the line's first hint on, which are not in `line`.
    hints: Vec<&'t str>,
    /// The body after this line, up to and with its closing brace.
    rest: &'t str,
}

impl<'t> Tokens<'t> {
    pub fn new(source: Source<'t>, body: &'t str) -> Self {
        Self { source, line: Vec::with_capacity(32), taken: 0, hints: Vec::new(), rest: body }
    }

    /// Moves to the next line that has tokens, and says whether there is one.
    pub fn next_line(&mut self) -> Result<bool> {
        let mut text = self.rest.trim_ascii_start();
        while text.starts_with(';') {
            text = text.split_once('\n').map_or("", |(_, rest)| rest.trim_ascii_start());
        }
        if text.starts_with('}') {
            return Ok(false);
        }
        self.taken = 0;
        let may_have_hints;
        (self.rest, may_have_hints) = match split_plain(text, &mut self.line) {
            Some(split) => split,
            None => (split_any(self.source, text, &mut self.line)?, true),
        };
        if may_have_hints {
            let first_hint = self.line.iter().position(|token| token.starts_with('!'));
            self.hints = self.line.split_off(first_hint.unwrap_or(self.line.len()));
        }
        Ok(true)
    }

    /// Moves on to the hints at the end of the line, and says whether there are any.
    #[inline]
    pub fn enter_hints(&mut self) -> bool {
        if self.hints.is_empty() {
            return false;
        }
        self.line.clear();
        self.line.append(&mut self.hints);
        self.taken = 0;
        true
    }

    /// The next token; empty at the end of the line.
    #[inline]
    pub fn peek(&self) -> &'t str {
        self.ahead(0)
    }

    /// The token after the next.
    #[inline]
    pub fn peek_second(&self) -> &'t str {
        self.ahead(1)
    }

    #[inline]
    fn ahead(&self, count: usize) -> &'t str {
        let end = || &self.hints.first().unwrap_or(&self.rest)[..0];
        self.line.get(self.taken + count).copied().unwrap_or_else(end)
    }

    #[inline]
    pub fn take(&mut self) -> &'t str {
        let token = self.peek();
        self.taken += 1;
        token
    }

    #[inline]
    pub fn at_end(&self) -> bool {
        self.taken >= self.line.len()
    }

    /// Takes the next token if it is `text`.
    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.taken += usize::from(found);
        found
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.missing(text)) }
    }

    #[cold]
    fn missing(&self, text: &str) -> Error {
        self.expected(&format!("`{text}`"))
    }

    /// The error for a next token that is not `what`.
    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let found = found(self.source.rest(self.peek()));
        self.source.error(self.peek(), format!("expected {what}, found {found}"))
    }
}

/// Fills `tokens` with the line at the start of `text`, by the grammar. Gives what follows it.
fn split_any<'t>(source: Source<'t>, text: &'t str, tokens: &mut Vec<&'t str>) -> Result<&'t str> {
    let line = source.parse(Rule::statement, text)?.next().expect("a statement is a line");
    let rest = &text[line.as_span().end()..];
    tokens.clear();
    tokens.extend(line.into_inner().map(|token| token.as_str()));
    Ok(rest)
}

/// The same, many times faster, for a line without quotes, exponents, line breaks or faults. Also says
/// whether it has a hint.
fn split_plain<'t>(text: &'t str, tokens: &mut Vec<&'t str>) -> Option<(&'t str, bool)> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let mut has_hint = false;
    tokens.clear();
    loop {
        let (start, first) = (at, *bytes.get(at)?);
        at += 1;
        match first {
            b' ' => continue,
            b'=' | b':' | b'[' | b']' | b'(' | b')' | b',' | b'+' | b'*' => {}
            b'\n' | b';' => {
                let goes_on = matches!(*tokens.last()?, "," | "(");
                return (!goes_on).then_some((&text[start..], has_hint));
            }
            _ if matches!(first, b'%' | b'@' | b'-' | b'!') || is_name_byte(first) => {
                has_hint |= first == b'!';
                while is_name_byte(*bytes.get(at)?) {
                    at += 1;
                }
                if matches!(bytes[at], b'+' | b'-') || matches!(bytes[at - 1], b'%' | b'@' | b'!') {
                    return None;
                }
            }
            _ => return None,
        }
        tokens.push(&text[start..at]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cut_agrees_with_the_grammar() {
        let pieces: Vec<_> =
            "%|@|-|+|*|,|(|)|[|]|:|=|;|\n|\t| | | |a|e|1|1|.|$|_|\"|é|}|!".split('|').collect();
        let (mut random, mut plain) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let line: String = (0..7).filter_map(|_| random.choice(&pieces).copied()).collect();
            let text = &format!("{}\n}}", line.trim_start());
            let (mut quick, mut slow) = (Vec::new(), Vec::new());
            if let Some((rest, has_hint)) = split_plain(text, &mut quick) {
                assert_eq!(has_hint, quick.iter().any(|token| token.starts_with('!')));
                let judged = split_any(Source { file: "", text }, text, &mut slow);
                assert_eq!((Ok(rest), quick), (judged, slow), "{text:?}");
                plain += 1;
            }
        }
        assert!(plain > 2000, "only {plain} lines were plain");
    }
}
