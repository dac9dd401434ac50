//! Translates POSIX extended regular expressions into the syntax of the `regex` crate.

use regex::bytes::{Regex, RegexBuilder};

/// The translation of `ere`. Its groups capture nothing, and only a named class or a literal
/// matches a line's end.
pub fn translate(ere: &[u8]) -> Result<String, String> {
    let mut result = String::new();
    let mut rest = ere;
    let mut can_repeat = false;
    while let [byte, tail @ ..] = rest {
        rest = tail;
        let repeats = matches!(byte, b'*' | b'+' | b'?')
            || (*byte == b'{' && rest.first().is_some_and(u8::is_ascii_digit));
        if repeats && !can_repeat {
            return Err(format!("`{}` has nothing to repeat", *byte as char));
        }
        can_repeat = !repeats && !matches!(byte, b'(' | b'|' | b'^');
        match byte {
            b'\\' => result += &escaped(&mut rest)?,
            b'[' if rest.starts_with(b"[:<:]]") || rest.starts_with(b"[:>:]]") => {
                result += if rest[2] == b'<' { r"\b{start}" } else { r"\b{end}" };
                rest = &rest[6..];
            }
            b'[' => result += &bracket(&mut rest)?,
            b'(' => result += "(?:",
            b'{' if repeats => {
                let end = rest.iter().position(|&b| b == b'}').ok_or(
                    "`{` is not closed; put a count that ends a regular expression in parentheses",
                )?;
                result += &format!("{{{}}}", String::from_utf8_lossy(&rest[..end]));
                rest = &rest[end + 1..];
            }
            b')' | b'|' | b'^' | b'$' | b'.' | b'*' | b'+' | b'?' => result.push(*byte as char),
            _ => result += &literal(&[*byte]),
        }
    }
    if result.is_empty() {
        return Err("the regular expression is empty".into());
    }
    compile(&result, false)?;
    Ok(result)
}

/// An expression that matches just `text`.
pub fn literal(text: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        _ if byte.is_ascii_alphanumeric() => (byte as char).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    text.iter().map(spell).collect()
}

pub fn compile(translated: &str, ignore_case: bool) -> Result<Regex, String> {
    let mut builder = RegexBuilder::new(translated);
    builder.unicode(false).multi_line(true).case_insensitive(ignore_case).build().map_err(|error| {
        // The lines before the last quote the translation, which the user never wrote.
        let text = error.to_string();
        let reason = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("bad regular expression: {reason}")
    })
}

/// Cuts a translation where a match has to choose: around each group with alternatives or a count.
///
/// A parenthesis or a bar that stands for itself is spelt in hexadecimal there.
pub fn factors(translated: &str) -> Vec<&str> {
    let mut depth = 0;
    let mut groups = Vec::new();
    for (at, byte) in translated.bytes().enumerate() {
        match (byte, depth) {
            (b'|', 0) => return vec![translated],
            (b'(', 0) | (b')', 1) => groups.push(at),
            _ => {}
        }
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
    }
    let mut result = Vec::new();
    let mut done = 0;
    for &[open, close] in groups.as_chunks().0 {
        result.push(&translated[done..open]);
        let count = match translated.as_bytes().get(close + 1) {
            Some(b'*' | b'+' | b'?') => 1,
            Some(b'{') => translated[close..].find('}').unwrap_or_default(),
            _ => 0,
        };
        done = close + 1 + count;
        match count {
            0 => result.extend(factors(&translated[open + "(?:".len()..close])),
            _ => result.push(&translated[open..done]),
        }
    }
    result.push(&translated[done..]);
    result.retain(|factor| !factor.is_empty());
    result
}

fn escaped(rest: &mut &[u8]) -> Result<String, String> {
    match *rest.split_off_first().ok_or("the regular expression ends in a backslash")? {
        byte if byte.is_ascii_alphanumeric() => Err(format!(
            "POSIX regular expressions have no `\\{}`; use a class such as `[0-9]` or `[[:space:]]`",
            byte as char
        )),
        byte => Ok(literal(&[byte])),
    }
}

/// Reads the rest of `[...]`, where a backslash, and a `]` that comes first, stand for themselves.
fn bracket(rest: &mut &[u8]) -> Result<String, String> {
    let negated = rest.first() == Some(&b'^');
    *rest = &rest[usize::from(negated)..];
    let mut members = String::new();
    loop {
        let (member, length) = match **rest {
            [] => return Err("`[` is not closed".into()),
            [b']', ..] if !members.is_empty() => break,
            [b'[', b':', ..] => {
                let end = memchr::memmem::find(rest, b":]").ok_or("`[:` is not closed")?;
                (named_class(&rest[..end + 2])?, end + 2)
            }
            [low, b'-', high, ..] if high != b']' => {
                (format!("{}-{}", literal(&[low]), literal(&[high])), 3)
            }
            [byte, ..] => (literal(&[byte]), 1),
        };
        members += &member;
        *rest = &rest[length..];
    }
    *rest = &rest[1..];
    Ok(if negated { format!("[^\\n{members}]") } else { format!("[{members}]") })
}

fn named_class(class: &[u8]) -> Result<String, String> {
    const NAMES: &str = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit";
    let class = String::from_utf8_lossy(class).into_owned();
    if NAMES.split(' ').any(|name| class == format!("[:{name}:]")) {
        Ok(class)
    } else {
        Err(format!("unknown character class `{class}`"))
    }
}
