//! From the bytes of a file, as an editor or a shell saved it, to text.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::{Error, Result, parallel};

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark, and makes every line end in `\n`.
///
/// A byte that is not UTF-8 becomes U+FFFD. That is harmless in a comment; anywhere else the
/// readers refuse it, since the encoding cannot be guessed.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    match decode_in_place(&bytes)? {
        // A copy of a large file would take a tenth of the memory that reading it does.
        Cow::Borrowed(text) if text.len() == bytes.len() => {
            Ok(String::from_utf8(bytes).expect("the decoder has left it as it is"))
        }
        text => Ok(text.into_owned()),
    }
}

pub(crate) fn decode_in_place(bytes: &[u8]) -> Result<Cow<'_, str>> {
    // This counts only where there is no mark. Every format starts with an ASCII character.
    let unmarked = match *bytes {
        [1..0x80, 0, 1..=0xff, 0, ..] => UTF_16LE,
        [0, 1..0x80, 0, 1..=0xff, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let has_return = || memchr::memchr(b'\r', bytes).is_some();
    let ((text, encoding, is_damaged), may_have_return) =
        parallel::both(bytes.len() >> 10, || unmarked.decode(bytes), has_return);
    if is_damaged && encoding != UTF_8 {
        let error = Error::new("the file starts like UTF-16, but is damaged");
        return Err(error.with_help("save it as UTF-8"));
    }
    if may_have_return {
        return Ok(text.replace("\r\n", "\n").replace('\r', "\n").into());
    }
    Ok(text)
}

/// `fs::read_to_string` leaves a byte-order mark in the text.
pub(super) fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
