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
        let text = decode(path, bytes)?;
        Ok(Self { path: path.to_owned(), text })
    }

    /// `file:line:col: error: message`, then the line with a caret under the place.
    pub fn error(&self, place: Place, message: impl Display) -> Failure {
        let file = self.path.to_string_lossy();
        let error = irtool::Error::new(message.to_string())
            .at(&file, place.line as u32 + 1, place.offset as u32 + 1)
            .with_source(&file, &self.text);
        Failure::Failed(format!("{error}\n"))
    }
}

/// The text of a file, however it was saved.
pub fn decode(path: &Path, bytes: Vec<u8>) -> Result<String, Failure> {
    irtool::text::decode(bytes)
        .map_err(|error| Failure::Failed(format!("{}: {error}\n", path.display())))
}

/// Splits a line after the blanks and comment marks that it starts with.
pub fn split_comment_marks(line: &str) -> (&str, &str) {
    let rest = line.trim_start_matches([' ', '\t', ';', '#', '/', '*', '-']);
    line.split_at(line.len() - rest.len())
}
