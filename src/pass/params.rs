//! The parameters of a pass: what stands between its angle brackets.

use std::fmt::Display;
use std::str::FromStr;

use crate::{Error, Result};

/// The parameters in `name<limit=3;verbose>`. Any that the pass does not ask for is an error.
#[derive(Debug)]
pub struct Params<'a> {
    text: &'a str,
    asked: Vec<String>,
    taken_whole: bool,
}

impl<'a> Params<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, asked: Vec::new(), taken_whole: false }
    }

    /// The value of `name=value`, or `default`. For a `bool`, `name` alone is true and `no-name` false.
    pub fn get<T: FromStr<Err: Display>>(&mut self, name: &str, default: T) -> Result<T> {
        self.asked.push(name.to_owned());
        let Some((_, value)) = self.pairs().filter(|&(key, _)| key == name).last() else {
            return Ok(default);
        };
        value.parse().map_err(|error| {
            Error::new(format!("bad value `{value}` for the parameter `{name}`: {error}"))
        })
    }

    /// All the text between the brackets, for a pass that reads it in its own way.
    pub fn text(&mut self) -> &'a str {
        self.taken_whole = true;
        self.text
    }

    pub(super) fn finish(self) -> Result<()> {
        let unknown = self.pairs().find(|(key, _)| !self.asked.iter().any(|asked| asked == key));
        let Some((key, _)) = unknown.filter(|_| !self.taken_whole) else { return Ok(()) };
        let error = Error::new(format!("unknown parameter `{key}`"));
        Err(match self.asked.as_slice() {
            [] => error.with_help("this pass takes no parameters"),
            asked => error.with_help(format!("its parameters are: {}", asked.join(", "))),
        })
    }

    fn pairs(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let entries = self.text.split([';', ',']).map(str::trim).filter(|entry| !entry.is_empty());
        entries.map(|entry| match (entry.split_once('='), entry.strip_prefix("no-")) {
            (Some((key, value)), _) => (key.trim(), value.trim()),
            (None, Some(key)) => (key, "false"),
            (None, None) => (entry, "true"),
        })
    }
}
