//! A test or check file, and errors that point into it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::failure::Failure;

/// The decoded text of a file.
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

/// A line, counted from 0, and a byte offset in it.
#[derive(Clone, Copy)]
pub struct Place {
    pub line: usize,
    pub offset: usize,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let bytes = std::fs::read(path).map_err(|error| Failure::io(path, error))?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(Self { path: path.to_owned(), text })
    }

    /// `file:line:col: error: message`, then the line with a caret under the place.
    pub fn error(&self, place: Place, message: impl Display) -> Failure {
        let line = self.text.lines().nth(place.line).unwrap_or_default();
        let before = line.get(..place.offset).unwrap_or(line);
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let (path, row, column) = (self.path.display(), place.line + 1, indent.len() + 1);
        Failure::Failed(format!("{path}:{row}:{column}: error: {message}\n{line}\n{indent}^\n"))
    }
}

/// Splits a line after the blanks and comment marks that it starts with.
pub fn split_comment_marks(line: &str) -> (&str, &str) {
    let rest = line.trim_start_matches([' ', '\t', ';', '#', '/', '*', '-']);
    line.split_at(line.len() - rest.len())
}
