//! Extensions as text: `!word(arguments)` is a hint, and `word(arguments)` has meaning.

use std::fmt::Write;

use super::escape::write_quoted;
use super::parts::is_wanted;
use super::syntax::Source;
use super::tokens::Tokens;
use crate::Result;
use crate::ir::{Argument, Extension, Extensions, Importance};

/// Reads the hints at the end of an instruction.
pub(super) fn read_hints(source: &Source, tokens: &mut Tokens) -> Result<Extensions> {
    let mut hints = Vec::new();
    while !tokens.at_end() {
        if !tokens.peek().starts_with('!') {
            return Err(tokens.expected("a hint or the end of the line"));
        }
        let name = tokens.take();
        hints.extend(read(source, name, &argument_tokens(tokens)?)?);
    }
    Ok(hints.into_iter().collect())
}

fn argument_tokens<'t>(tokens: &mut Tokens<'t>) -> Result<Vec<&'t str>> {
    let mut arguments = Vec::new();
    if !tokens.eat("(") || tokens.eat(")") {
        return Ok(arguments);
    }
    loop {
        let is_argument = |first: char| first.is_ascii_alphanumeric() || "\"@-_.$".contains(first);
        if !tokens.peek().starts_with(is_argument) {
            return Err(tokens.expected("a number or a string"));
        }
        arguments.push(tokens.take());
        if !tokens.eat(",") {
            return tokens.expect(")").map(|()| arguments);
        }
    }
}

/// The extension that these tokens spell. `None` for a hint that this release does not know.
pub(super) fn read(source: &Source, name: &str, arguments: &[&str]) -> Result<Option<Extension>> {
    let (word, importance) = match name.strip_prefix('!') {
        Some(word) => (word, Importance::Hint),
        None => (name, Importance::Meaning),
    };
    let locate = |error| source.locate(error, name);
    if !is_wanted(word, importance).map_err(locate)? {
        return Ok(None);
    }
    let arguments = arguments.iter().map(|token| argument(source, token));
    Extension::from_parts(word, &arguments.collect::<Result<Vec<_>>>()?).map(Some).map_err(locate)
}

fn argument(source: &Source, token: &str) -> Result<Argument> {
    if !token.starts_with('"') {
        return source.number(token).map(Argument::Number);
    }
    let text = String::from_utf8(source.string(token)?);
    text.map(Argument::Text).map_err(|_| source.error(token, "this string must be UTF-8"))
}

/// Writes each extension after a space.
#[inline]
pub(super) fn write_extensions(out: &mut String, extensions: &Extensions) {
    extensions.iter().for_each(|extension| write_extension(out, extension));
}

fn write_extension(out: &mut String, extension: &Extension) {
    out.extend([if extension.is_hint() { " !" } else { " " }, extension.word(), "("]);
    for (index, argument) in extension.arguments().iter().enumerate() {
        out.push_str(if index == 0 { "" } else { ", " });
        match argument {
            Argument::Number(number) => _ = write!(out, "{number}"),
            Argument::Text(text) => write_quoted(out, text),
        }
    }
    out.push(')');
}
