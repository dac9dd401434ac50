//! From the bytes of a file, as an editor or a shell saved it, to text.

use crate::{Error, Result};

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark, and makes every line end in `\n`.
///
/// A byte that is not UTF-8 becomes U+FFFD. That is harmless in a comment; anywhere else the
/// readers refuse it, since the encoding cannot be guessed.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    let mut text = match bytes.as_slice() {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(Error::new("the file is UTF-32").with_help("save it as UTF-8"));
        }
        [0xff, 0xfe, ..] | [1..0x80, 0, 1..=0xff, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..0x80, 0, 1..=0xff, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
    };
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    Ok(text)
}

/// `fs::read_to_string` leaves a byte-order mark in the text.
pub(super) fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, rest) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    String::from_utf16(&units).ok().filter(|_| rest.is_empty()).ok_or_else(|| {
        Error::new("the file starts like UTF-16, but is damaged").with_help("save it as UTF-8")
    })
}
