//! Splits LLVM IR text into tokens.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    /// `%name`, `%1` or `%"a name"`.
    Local,
    /// The same with `@`.
    Global,
    /// The name of a comdat, with `$`, or of a summary entry, with `^`.
    Linker,
    /// A name with a colon after it.
    Label,
    /// `!12`, `!DILocation`, or the `!` before a string or a brace.
    Metadata,
    /// `, !dbg`. With this as one token, a plain comma always means that a list goes on.
    Attachment,
    /// `#0`
    AttributeGroup,
    /// `#dbg_value`
    DebugRecord,
    /// `i32`
    IntType,
    Ptr,
    Word,
    /// `-12`, `u0xff` or `s0xff`.
    Integer,
    /// `1.5e+3`, or the bits: `0x3FF0000000000000`.
    Float,
    String,
    /// `c"text"`
    Bytes,
    Comma,
    Equals,
    Star,
    Ellipsis,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    OpenAngle,
    CloseAngle,
    /// A character that starts no token.
    Stray,
    End,
}

impl Token {
    pub fn describe(self) -> &'static str {
        match self {
            Token::Local => "a name with `%`",
            Token::Global => "a name with `@`",
            Token::String => "a string",
            Token::Word => "a keyword",
            Token::AttributeGroup => "a number with `#`",
            Token::Metadata => "metadata",
            Token::Comma => "`,`",
            Token::Equals => "`=`",
            Token::OpenParen => "`(`",
            Token::CloseParen => "`)`",
            Token::OpenBracket => "`[`",
            Token::CloseBracket => "`]`",
            Token::OpenBrace => "`{`",
            Token::CloseBrace => "`}`",
            Token::OpenAngle => "`<`",
            Token::CloseAngle => "`>`",
            Token::End => "the next definition",
            _ => "another token",
        }
    }
}

/// A token, and the offset of its end.
type Scanned = Option<(Token, usize)>;

/// The token that starts at the byte `at`, if it is of a common kind.
#[inline(always)]
pub(super) fn scan_common(text: &[u8], at: usize) -> Scanned {
    let mark = |token| Some((token, at + 1));
    let ends_here = |&end: &usize| text.get(end).is_none_or(|&byte| !is(byte, GOES_ON));
    match text.get(at)? {
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
            let end = Some(run(text, at + 1, WORD)).filter(ends_here)?;
            Some((word(&text[at..end]), end))
        }
        b'0'..=b'9' => Some((Token::Integer, Some(run(text, at + 1, DIGIT)).filter(ends_here)?)),
        b'%' => Some((Token::Local, filled_run(text, at + 1, NAME)?)),
        b'@' => {
            Some((Token::Global, Some(long_name_end(text, at + 1)).filter(|&end| end > at + 1)?))
        }
        b'!' => Some((Token::Metadata, run(text, at + 1, METADATA))),
        b',' => attachment(text, at + 1).or(mark(Token::Comma)),
        b'=' => mark(Token::Equals),
        b'*' => mark(Token::Star),
        b'(' => mark(Token::OpenParen),
        b')' => mark(Token::CloseParen),
        b'[' => mark(Token::OpenBracket),
        b']' => mark(Token::CloseBracket),
        b'{' => mark(Token::OpenBrace),
        b'}' => mark(Token::CloseBrace),
        b'<' => mark(Token::OpenAngle),
        b'>' => mark(Token::CloseAngle),
        _ => None,
    }
}

/// The token that [`scan_common`] did not find, if there is one.
pub(super) fn scan_rare(text: &[u8], at: usize) -> Scanned {
    if let Some(end) = name_end(text, at).filter(|&end| text.get(end) == Some(&b':')) {
        return Some((Token::Label, end + 1));
    }
    Some(match text[at..] {
        [] => (Token::End, at),
        [b'0'..=b'9' | b'-' | b'+', ..] => number(text, at)?,
        [b'"', ..] => (Token::String, string_end(text, at)?),
        [b'c', b'"', ..] => (Token::Bytes, string_end(text, at + 1)?),
        [b'%', ..] => (Token::Local, string_end(text, at + 1)?),
        [b'@', ..] => (Token::Global, string_end(text, at + 1)?),
        [b'$' | b'^', ..] => (Token::Linker, name_end(text, at + 1)?),
        [b'#', b'd', b'b', b'g', b'_', ..] => (Token::DebugRecord, run(text, at + 1, WORD)),
        [b'#', ..] => (Token::AttributeGroup, filled_run(text, at + 1, DIGIT)?),
        [b'.', b'.', b'.', ..] => (Token::Ellipsis, at + 3),
        _ => filled_run(text, at, WORD).map(|end| (word(&text[at..end]), end))?,
    })
}

#[inline(always)]
fn word(spelling: &[u8]) -> Token {
    match spelling {
        b"ptr" => Token::Ptr,
        [b'i', digits @ ..] if is_all(digits, DIGIT) => Token::IntType,
        [b'u' | b's', b'0', b'x', digits @ ..] if is_all(digits, HEX) => Token::Integer,
        _ => Token::Word,
    }
}

/// `at` is just after a comma.
#[inline(always)]
fn attachment(text: &[u8], at: usize) -> Scanned {
    let start = run(text, at, BLANK);
    match text[start..] {
        [b'!', first, ..] if is(first, NAME) && !is(first, DIGIT) => {
            Some((Token::Attachment, run(text, start + 1, METADATA)))
        }
        _ => None,
    }
}

fn number(text: &[u8], at: usize) -> Scanned {
    let after_sign = |at: usize| at + usize::from(matches!(text.get(at), Some(b'-' | b'+')));
    let end = filled_run(text, after_sign(at), DIGIT)?;
    match text[end..] {
        [b'.', ..] => {
            let end = run(text, end + 1, DIGIT);
            let has_exponent = matches!(text.get(end), Some(b'e' | b'E'));
            let longer = has_exponent.then(|| filled_run(text, after_sign(end + 1), DIGIT));
            Some((Token::Float, longer.flatten().unwrap_or(end)))
        }
        // A letter after the `0x` names another format than `double`.
        [b'x', kind, ..] if &text[at..end] == b"0" => {
            let start = end + 1 + usize::from(b"KLMHR".contains(&kind));
            Some((Token::Float, filled_run(text, start, HEX)?))
        }
        _ => (text[at] != b'+').then_some((Token::Integer, end)),
    }
}

#[inline]
fn name_end(text: &[u8], at: usize) -> Option<usize> {
    filled_run(text, at, NAME).or_else(|| string_end(text, at))
}

#[inline(always)]
pub(super) fn name_length(text: &[u8]) -> usize {
    run(text, 0, NAME)
}

/// A name of C++ or Rust has some hundred bytes, so this takes eight at a time.
pub(super) fn long_name_end(text: &[u8], at: usize) -> usize {
    let is_name =
        |bytes: &&[u8; 8]| bytes.iter().fold(NAME, |all, &it| all & CLASSES[usize::from(it)]) != 0;
    run(text, at + 8 * text[at..].as_chunks().0.iter().take_while(is_name).count(), NAME)
}

/// A quote cannot be escaped, so the next one ends the string.
fn string_end(text: &[u8], at: usize) -> Option<usize> {
    Some(at + memchr::memchr(b'"', text[at..].strip_prefix(b"\"")?)? + 2)
}

/// The end of the bytes of one `class` from `at` on.
#[inline]
fn run(text: &[u8], mut at: usize, class: u8) -> usize {
    while text.get(at).is_some_and(|&byte| is(byte, class)) {
        at += 1;
    }
    at
}

#[inline]
fn filled_run(text: &[u8], at: usize, class: u8) -> Option<usize> {
    Some(run(text, at, class)).filter(|&end| end > at)
}

#[inline]
fn is_all(bytes: &[u8], class: u8) -> bool {
    filled_run(bytes, 0, class) == Some(bytes.len())
}

#[inline]
fn is(byte: u8, class: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

const BLANK: u8 = 1;
const METADATA: u8 = 2;
const NAME: u8 = 4;
const WORD: u8 = 8;
const HEX: u8 = 16;
const DIGIT: u8 = 32;
/// After a word or digits, these may make a longer token of another kind.
const GOES_ON: u8 = NAME | 64;

static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => METADATA | NAME | WORD | HEX | DIGIT,
            b'a'..=b'f' | b'A'..=b'F' => METADATA | NAME | WORD | HEX,
            b'g'..=b'z' | b'G'..=b'Z' | b'_' => METADATA | NAME | WORD,
            b'-' | b'$' | b'.' => METADATA | NAME,
            b'\\' => METADATA,
            b':' | b'"' => GOES_ON & !NAME,
            b' ' | b'\t' => BLANK,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[cfg(test)]
mod tests {
    use super::Token::*;
    use super::*;

    fn scan(text: &[u8], at: usize) -> Scanned {
        scan_common(text, at).or_else(|| scan_rare(text, at))
    }

    #[test]
    fn each_token_ends_where_it_should() {
        for (token, spelling, rest) in [
            (Local, "%-a.$_1", ","),
            (Global, r#"@"a \22""#, "("),
            (Linker, "$a", " "),
            (Label, "$a:", ""),
            (Label, "i32:", ""),
            (Label, "for.cond:", " "),
            (Label, "12:", " "),
            (Label, r#""a b":"#, ""),
            (Attachment, ", !llvm.loop", " !1"),
            (Comma, ",", " !1"),
            (Metadata, "!", "{"),
            (IntType, "i32", "*"),
            (Word, "i", " "),
            (Word, "i32x", ""),
            (Word, "ptrtoint", " "),
            (Ptr, "ptr", ")"),
            (Integer, "-12", "]"),
            (Integer, "4", "xi8"),
            (Integer, "s0xFf", ""),
            (Float, "+1.", "e"),
            (Float, "-1.5e-03", ","),
            (Float, "0xK3FFF", ""),
            (Bytes, r#"c"a\""#, ","),
            (DebugRecord, "#dbg_value", "("),
            (Ellipsis, "...", ")"),
        ] {
            let text = format!("{spelling}{rest}");
            assert_eq!(scan(text.as_bytes(), 0), Some((token, spelling.len())), "{text}");
        }
        for text in ["%", "@\"a", "c\"a", "+1", "-", "#", "é"] {
            assert_eq!(scan(text.as_bytes(), 0), None, "{text}");
        }
    }
}
