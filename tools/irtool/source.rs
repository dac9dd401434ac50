//! A test or check file, and errors that point into it.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use crate::failure::Failure;

/// Far below where a line, a column or a count of names would outgrow 32 bits.
const MAX_BYTES: u64 = 1 << 30;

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
        let text = decode(path, read_bytes(Some(path))?)?;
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

/// The bytes of a file, or else of standard input, unless they are too many.
pub fn read_bytes(path: Option<&Path>) -> Result<Vec<u8>, Failure> {
    let bytes = match path {
        Some(path) => File::open(path).and_then(|file| read_all(&file, file.metadata()?.len())),
        None => read_all(io::stdin(), 0),
    };
    bytes.map_err(|error| Failure::io(path.unwrap_or("<stdin>".as_ref()), error))
}

/// The same for an input, which is mapped if it is large. One thread would have to copy it while the others wait.
#[expect(unsafe_code, reason = "the standard library maps no file")]
pub fn map_bytes(path: Option<&Path>) -> Result<Box<dyn Deref<Target = [u8]>>, Failure> {
    const LARGE: u64 = 1 << 20;
    let is_large =
        |path: &&Path| path.metadata().is_ok_and(|it| (LARGE..=MAX_BYTES).contains(&it.len()));
    // SAFETY: as any compiler does, this trusts that nobody writes its input meanwhile.
    let map = |path| File::open(path).and_then(|file| unsafe { memmap2::Mmap::map(&file) }).ok();
    Ok(match path.filter(is_large).and_then(map) {
        Some(mapped) => Box::new(mapped),
        None => Box::new(read_bytes(path)?),
    })
}

fn read_all(stream: impl Read, known_size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if known_size <= MAX_BYTES {
        bytes.reserve_exact(known_size as usize);
        stream.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    }
    match known_size.max(bytes.len() as u64) {
        ..=MAX_BYTES => Ok(bytes),
        _ => Err(io::Error::other("the input is over the limit of 1 GiB")),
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
