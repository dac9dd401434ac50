//! A cursor over the tokens of one line.

use super::syntax::{Pair, Source, found};
use crate::{Error, Result};

pub(super) struct Tokens<'t> {
    source: Source<'t>,
    /// Last first, so that taking one is a pop.
    pending: Vec<&'t str>,
    /// The empty text just after the line.
    end: &'t str,
}

impl<'t> Tokens<'t> {
    pub fn new(source: Source<'t>) -> Self {
        Self { source, pending: Vec::new(), end: &source.text[..0] }
    }

    pub fn start_line(&mut self, line: Pair<'t>) {
        let text = line.as_str();
        self.end = &text[text.len()..];
        self.pending.clear();
        self.pending.extend(line.into_inner().map(|token| token.as_str()));
        self.pending.reverse();
    }

    /// The next token; empty at the end of the line.
    #[inline]
    pub fn peek(&self) -> &'t str {
        self.pending.last().unwrap_or(&self.end)
    }

    /// The token after the next.
    #[inline]
    pub fn peek_second(&self) -> &'t str {
        self.pending.iter().nth_back(1).unwrap_or(&self.end)
    }

    #[inline]
    pub fn take(&mut self) -> &'t str {
        self.pending.pop().unwrap_or(self.end)
    }

    #[inline]
    pub fn at_end(&self) -> bool {
        self.pending.is_empty()
    }

    /// Takes the next token if it is `text`.
    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        self.pending.pop_if(|token| *token == text).is_some()
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// The error for a next token that is not `what`.
    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let found = found(self.source.rest(self.peek()));
        self.source.error(self.peek(), format!("expected {what}, found {found}"))
    }
}
