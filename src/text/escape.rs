//! Quoted strings and names, both ways.

/// The bytes that the inside of a quoted string stands for, or the text from a bad escape on.
pub(super) fn unescape(mut text: &str) -> Result<Vec<u8>, &str> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(at) = text.find('\\') {
        bytes.extend_from_slice(&text.as_bytes()[..at]);
        let digit = |byte: u8| char::from(byte).to_digit(16).ok_or(&text[at..]);
        let (byte, len) = match text.as_bytes()[at + 1..] {
            [b'n', ..] => (b'\n', 2),
            [b't', ..] => (b'\t', 2),
            [b'r', ..] => (b'\r', 2),
            [byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [high, low, ..] => ((digit(high)? * 16 + digit(low)?) as u8, 3),
            _ => return Err(&text[at..]),
        };
        bytes.push(byte);
        text = &text[at + len..];
    }
    bytes.extend_from_slice(text.as_bytes());
    Ok(bytes)
}

/// Writes `bytes` in quotes, as ASCII.
pub(super) fn write_string(out: &mut String, bytes: &[u8]) {
    out.push('"');
    bytes.iter().for_each(|&byte| write_byte(out, byte));
    out.push('"');
}

/// Writes a name, in quotes if the grammar needs them.
#[inline]
pub(super) fn write_name(out: &mut String, name: &str) {
    if name.bytes().all(is_name_byte) {
        out.push_str(name);
    } else {
        write_quoted(out, name);
    }
}

/// Whether `byte` may stand in a name without quotes.
#[inline]
pub(super) fn is_name_byte(byte: u8) -> bool {
    static IN_NAME: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
            byte += 1;
        }
        table
    };
    IN_NAME[usize::from(byte)]
}

/// Writes text in quotes. Letters of any script stay readable.
#[cold]
pub(super) fn write_quoted(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match c.is_alphanumeric() {
            true => out.push(c),
            false => c.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| write_byte(out, byte)),
        }
    }
    out.push('"');
}

fn write_byte(out: &mut String, byte: u8) {
    match byte {
        b'\n' => out.push_str("\\n"),
        b'\t' => out.push_str("\\t"),
        b'"' => out.push_str("\\\""),
        b'\\' => out.push_str("\\\\"),
        b' '..=b'~' => out.push(byte.into()),
        _ => {
            let digit = |it: u8| char::from(b"0123456789ABCDEF"[usize::from(it)]);
            out.extend(['\\', digit(byte >> 4), digit(byte & 15)]);
        }
    }
}
