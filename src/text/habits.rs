//! Recognizes habits from LLVM and other languages in a line that does not parse.

use crate::Error;

pub(super) const NO_COMMENTS: &str = "JSON has no comments";

/// Replaces the advice of a syntax error in `text`, if its line shows what the writer meant.
pub(super) fn with_advice(error: Error, text: &str) -> Error {
    let Some((file, number, column)) = error.location() else { return error };
    let line = text.lines().nth(number as usize - 1).unwrap_or("");
    let at_caret = line.get(column as usize - 1..).unwrap_or("");
    let code = line.split(';').next().unwrap_or("");
    let is_about_syntax =
        ["expected ", "is not a value"].iter().any(|part| error.message().contains(part));
    let advice = in_json(text).or_else(|| at_stray_character(at_caret));
    match advice.or_else(|| in_line(code, at_caret, error.message())) {
        Some(advice) if is_about_syntax => {
            let bare = Error::new(error.message()).at(file, number, column);
            bare.with_source(file, text).with_help(advice)
        }
        _ => error,
    }
}

/// A comment at the top keeps a file from being recognized as JSON.
fn in_json(text: &str) -> Option<&'static str> {
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with(['/', '*', '#', ';']);
    let first = text.lines().map(str::trim).enumerate().find(|(_, line)| is_code(line))?;
    (first.0 > 0 && first.1.starts_with('{')).then_some(NO_COMMENTS)
}

fn at_stray_character(rest: &str) -> Option<&'static str> {
    Some(match rest.chars().next()? {
        '#' | '/' => "a comment starts with `;`",
        '`' => "remove the Markdown fence",
        '\u{1b}' => "the file holds a terminal's colour codes; save it without them",
        '\'' | '“' | '”' | '‘' | '’' => "use the plain quotation mark `\"`",
        c if c.is_ascii() => return None,
        c if c.is_whitespace() => "this only looks like a space; type it again",
        c if c.is_alphanumeric() => "put a name with such letters in quotes: `%\"größe\"`",
        _ => return None,
    })
}

fn in_line(code: &str, at_caret: &str, message: &str) -> Option<&'static str> {
    let words: Vec<_> = code.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_in_body = message.starts_with("unexpected") || message.contains("an instruction");
    let instruction = match *words.as_slice() {
        [name, "=", ref rest @ ..] if name.starts_with('%') => rest,
        ref all => all,
    };
    Some(match *instruction {
        ["func" | "extern" | "internal" | "global" | "const", ..] if is_in_body => {
            "the function before lacks its closing `}`"
        }
        [name, "=", ..] if name.starts_with('@') => {
            "write `global @g = i32 0` or `const @s = \"…\"`"
        }
        [_, "=", ..] => "a register starts with `%`",
        ["define", ..] => "write `func @f(%x: i32) -> i32 {`",
        ["declare", ..] => "write `extern @f(i32) -> i32`",
        _ if at_caret.starts_with('*')
            || words.iter().any(|word| word.starts_with(['i', 'f']) && word.ends_with('*')) =>
        {
            "every pointer has the type `ptr`"
        }
        _ if has(&["func"]) && at_caret.starts_with('%') => "a parameter is written `%x: i32`",
        _ if code.contains(" c\"") => "write a string without the `c`",
        _ if has(&["nsw", "nuw", "exact", "fast", "noundef"]) => {
            "there are no such flags: every operation has one defined result"
        }
        ["getelementptr", ..] => "addresses are computed in bytes: `ptradd %base, 8`",
        ["br", target] if !target.starts_with('%') => "with one target, write `jump next`",
        ["div", ..] => "say which: `sdiv`, `udiv` or `fdiv`",
        ["rem" | "mod", ..] => "say which: `srem` or `urem`",
        ["frem", ..] => "call C's `fmod` or `fmodf`",
        ["tail", "call", ..] => "write a plain `call`",
        ["musttail", "call", ..] => "write `tail_call`, with no `ret` after it",
        ["br", ..] if has(&["label"]) => "write `jump next` or `br %condition, yes, no`",
        ["switch", ..] if has(&["label"]) => "write `switch i32 %x, otherwise, [1, one], [2, two]`",
        ["load" | "store", ..] if has(&["align"]) => "a load or store states no alignment",
        ["load", ..] if code.contains(',') => "write `load i32 %address`, without a comma",
        ["select", "i1", ..] => "write `select i32 %condition, %yes, %no`",
        ["alloca", ..] if code.contains('[') => {
            "give an array's size in bytes: `alloca 40, align 4`"
        }
        ["call", ..] if at_caret.starts_with('(') => {
            "write `call i32 @printf(ptr %format, i32 %x)`"
        }
        _ => return None,
    })
}
