//! Looks words up in the [`vocabulary`](super::vocabulary), and collects the warnings about them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use super::cursor::Cursor;
use super::refuse;
use super::vocabulary::{Kind, Treatment, treatment};
use crate::{Error, Result};

/// Something in LLVM IR that the importer has dropped, and that may matter. It displays as
/// `file:line:col: warning: …`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    file: String,
    line: u32,
    column: u32,
    message: String,
}

impl Warning {
    /// A warning at the place of `error`.
    pub(super) fn at(error: &Error, message: String) -> Self {
        let (file, line, column) = error.location().unwrap_or_default();
        Self { file: file.to_owned(), line, column, message }
    }

    /// The message alone. It names the word, and is the same wherever that stands.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file, line and column where the word first stands.
    pub fn location(&self) -> (&str, u32, u32) {
        (&self.file, self.line, self.column)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}:{}: warning: {}", self.file, self.line, self.column, self.message)
    }
}

/// Each message with its first line and column, whichever thread comes there first.
#[derive(Default)]
pub(super) struct Warnings(Mutex<BTreeMap<String, (u32, u32)>>);

impl Warnings {
    /// What becomes of `word`, which stands at `cursor`. An error if it is refused.
    #[inline(always)]
    pub fn check(&self, kind: Kind, word: &str, cursor: &Cursor) -> Result<Treatment> {
        match treatment(kind, word) {
            found @ (None | Some(Treatment::Lost | Treatment::Refused)) => {
                self.report(found, kind, word, cursor)
            }
            Some(treatment) => Ok(treatment),
        }
    }

    /// Checks the `!kind` or `, !kind` at `cursor`, and gives that word.
    #[inline]
    pub fn check_metadata<'t>(&self, cursor: &Cursor<'t>) -> Result<&'t str> {
        let spelling = cursor.spelling();
        let start = spelling.bytes().position(|byte| byte == b'!').map_or(0, |at| at + 1);
        let word = &spelling[start..];
        self.check(Kind::Metadata, word, cursor).map(|_| word)
    }

    #[cold]
    fn report(
        &self,
        found: Option<Treatment>,
        kind: Kind,
        word: &str,
        cursor: &Cursor,
    ) -> Result<Treatment> {
        let is_convention = matches!(kind, Kind::Keyword) && word.ends_with("cc");
        let noun = if is_convention { "calling convention" } else { kind.noun() };
        let what = format!("the {noun} `{}`", word.escape_debug());
        let message = match found {
            Some(Treatment::Refused) => return Err(cursor.locate(refuse::unsupported(what))),
            Some(_) if word.starts_with("ssp") => {
                format!("{what} is dropped, so there is no stack protector")
            }
            Some(_) => format!("{what} is not supported, and is dropped"),
            None => format!("{what} is not known, and is dropped"),
        };
        let place = (cursor.line(), cursor.column());
        let mut messages = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let first = messages.entry(message).or_insert(place);
        *first = place.min(*first);
        Ok(if is_convention { Treatment::Private } else { Treatment::Lost })
    }

    /// The warnings, in the order of the text of `file`.
    pub fn finish(self, file: &str) -> Vec<Warning> {
        let messages = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let warning =
            |(message, (line, column))| Warning { file: file.to_owned(), line, column, message };
        let mut warnings: Vec<_> = messages.into_iter().map(warning).collect();
        warnings.sort_by_key(|warning| (warning.line, warning.column));
        warnings
    }
}
