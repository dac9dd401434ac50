//! Catches words that were meant as directives. Skipping one would leave a test that checks less
//! than it seems to.

use strsim::osa_distance;

use super::directive::{self, Kind, SUFFIXES};
use crate::source::split_comment_marks;

/// The words of the `RUN:` lines. The prefixes of the file's other runs are among them.
pub fn words_in_run_lines(text: &str) -> Vec<&str> {
    let commands = text.lines().filter_map(|line| Some(line.split_once("RUN:")?.1));
    commands.flat_map(directive::words).map(|(_, word)| word).collect()
}

/// A word that is not a directive, and the rest of its line.
pub struct Word<'a> {
    pub before: &'a str,
    pub name: &'a str,
    pub after: &'a str,
}

impl Word<'_> {
    /// What is wrong, if the word looks like a directive with one of `prefixes`.
    pub fn complaint(&self, prefixes: &[String], others: &[&str]) -> Option<String> {
        let name = self.name;
        let has_colon = self.after.starts_with(':') || self.after.starts_with("{LITERAL}:");
        if prefixes.iter().any(|prefix| is_directive(name, prefix)) {
            // One letter on its own is more likely the start of a sentence.
            let is_prose = name.len() == 1 || !self.opens_comment();
            return if self.after.starts_with('{') {
                Some(format!("expected `{name}:` or `{name}{{LITERAL}}:`"))
            } else {
                (!is_prose)
                    .then(|| format!("`{name}` needs a colon right after it; use `COM:` for prose"))
            };
        }
        if !has_colon || others.iter().any(|prefix| is_directive(name, prefix)) {
            return None;
        }
        if let Some(meant) = prefixes.iter().find_map(|prefix| self.nearest_directive(prefix)) {
            return Some(format!("unknown directive `{name}`; did you mean `{meant}`?"));
        }
        let extends = |prefix: &String| name.starts_with(&format!("{prefix}-"));
        (self.opens_comment() && !others.is_empty() && prefixes.iter().any(extends))
            .then(|| format!("`{name}` is neither a directive nor the prefix of a RUN line"))
    }

    fn opens_comment(&self) -> bool {
        split_comment_marks(self.before).1.is_empty()
            || self.before.trim_end().ends_with([';', '#'])
            || self.before.trim_end().ends_with("//")
    }

    fn nearest_directive(&self, prefix: &str) -> Option<String> {
        if let Some(suffix) = self.name.strip_prefix(prefix).filter(|s| s.starts_with(['-', '_'])) {
            return nearest_suffix(suffix).map(|suffix| format!("{prefix}{suffix}"));
        }
        // `check:` with no comment mark before it is a block's label.
        let could_be_code = self.before.trim().is_empty() && self.name.contains(char::is_lowercase);
        // `CHECK2` is a prefix of its own.
        let is_numbered = self.name.contains(|c: char| c.is_ascii_digit());
        if prefix.len() < 4 || could_be_code || is_numbered || !self.opens_comment() {
            return None;
        }
        let slips = usize::from(!self.name.contains(char::is_lowercase));
        let spelt = self.name.to_uppercase();
        let suffixes = [""].into_iter().chain(SUFFIXES.map(|(suffix, _)| suffix));
        suffixes
            .map(|suffix| format!("{prefix}{suffix}"))
            .find(|meant| osa_distance(&spelt, &meant.to_uppercase()) <= slips)
    }
}

fn is_directive(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).and_then(Kind::from_suffix).is_some()
}

fn nearest_suffix(suffix: &str) -> Option<&'static str> {
    let spelt = suffix.to_uppercase().replace('_', "-");
    if spelt.starts_with("-COUNT") {
        return Some("-COUNT-<n>");
    }
    let is_near =
        |known: &&str| osa_distance(&spelt, known) <= 1 || spelt.starts_with(&format!("{known}-"));
    SUFFIXES.map(|(known, _)| known).into_iter().find(is_near)
}
