//! Finds the directives in a check file.

use super::{Options, misspelling};
use crate::failure::Failure;
use crate::source::{Place, Source};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// `CHECK`, or `CHECK-COUNT-n`: this many matches in a row.
    Plain(usize),
    Next,
    Same,
    Empty,
    Label,
    Not,
    Dag,
}

pub(super) const SUFFIXES: [(&str, Kind); 6] = [
    ("-NEXT", Kind::Next),
    ("-SAME", Kind::Same),
    ("-EMPTY", Kind::Empty),
    ("-LABEL", Kind::Label),
    ("-NOT", Kind::Not),
    ("-DAG", Kind::Dag),
];

impl Kind {
    /// Whether it matches at one place, after all that is above it.
    pub(super) fn is_ordered(self) -> bool {
        !matches!(self, Kind::Not | Kind::Dag)
    }

    pub(super) fn from_suffix(suffix: &str) -> Option<Kind> {
        if let Some(count) = suffix.strip_prefix("-COUNT-") {
            return count.parse().ok().filter(|&count| count > 0).map(Kind::Plain);
        }
        let named = SUFFIXES.iter().find(|(name, _)| *name == suffix).map(|&(_, kind)| kind);
        named.or(suffix.is_empty().then_some(Kind::Plain(1)))
    }
}

/// One line such as `CHECK-NEXT: pattern`.
pub struct Directive<'a> {
    /// The prefix with its suffix.
    pub name: &'a str,
    pub prefix: &'a str,
    pub kind: Kind,
    /// Whether `{LITERAL}` follows the name.
    pub literal: bool,
    /// All that follows the colon.
    pub pattern: &'a str,
    pub place: Place,
}

/// The directives that have one of the prefixes in `options`. A near miss is an error.
pub fn scan<'a>(source: &'a Source, options: &Options) -> Result<Vec<Directive<'a>>, Failure> {
    let other_prefixes = misspelling::words_in_run_lines(&source.text);
    let mut directives = Vec::new();
    for (line, text) in source.text.lines().enumerate() {
        for (offset, name) in words(text) {
            let (place, after) = (Place { line, offset }, &text[offset + name.len()..]);
            if after.starts_with(':') && options.comment_prefixes.iter().any(|p| p == name) {
                break;
            }
            if let Some(directive) = recognize(name, after, place, options) {
                directives.push(directive);
                break;
            }
            let word = misspelling::Word { before: &text[..offset], name, after };
            if let Some(message) = word.complaint(options.prefixes(), &other_prefixes) {
                return Err(source.error(place, message));
            }
        }
    }
    Ok(directives)
}

fn recognize<'a>(
    name: &'a str,
    after: &'a str,
    place: Place,
    options: &Options,
) -> Option<Directive<'a>> {
    let modified = after.strip_prefix("{LITERAL}");
    let pattern = modified.unwrap_or(after).strip_prefix(':')?;
    options.prefixes().iter().find_map(|prefix| {
        let kind = Kind::from_suffix(name.strip_prefix(prefix.as_str())?)?;
        let prefix = &name[..prefix.len()];
        Some(Directive { name, prefix, kind, literal: modified.is_some(), pattern, place })
    })
}

/// Each run of letters, digits, `-` and `_`, with its offset.
pub(super) fn words(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = line.split(|c| !is_word_character(c)).filter(|word| !word.is_empty());
    words.map(move |word| (word.as_ptr().addr() - line.as_ptr().addr(), word))
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

pub(super) fn parse_prefix(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || !text.chars().all(is_word_character) {
        return Err("a prefix is made of letters, digits, `-` and `_`");
    }
    Ok(text.to_owned())
}
