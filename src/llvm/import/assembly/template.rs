//! The text of a statement: its `$` escapes, its comments, and whether it does anything.

use super::super::abi::Abi;
use super::super::refuse;
use crate::Result;

/// Whether the text has only comments, alignment and `nop`.
pub(in super::super) fn is_idle(template: &str, abi: Abi) -> bool {
    let is_idle = |statement: &String| {
        let word = statement.split_ascii_whitespace().next().unwrap_or_default().to_lowercase();
        matches!(&word[..], "nop" | ".p2align" | ".balign" | ".align")
    };
    statements(&template.replace("${:comment}", "//"), abi).iter().all(is_idle)
}

/// Replaces the escapes. `operand` spells the operand with a number, given a modifier.
pub(super) fn expand(
    template: &str,
    is_intel: bool,
    unique: impl Fn() -> u64,
    operand: impl Fn(usize, &str) -> Option<String>,
) -> Result<String> {
    let mut text = String::new();
    let mut rest = template;
    // The number of the alternative, between `$(` and `$)`.
    let mut dialect = None;
    while !rest.is_empty() {
        let length = match rest.as_bytes() {
            [b'$', b'{', ..] => rest.find('}').map_or(rest.len(), |at| at + 1),
            [b'$', b'$' | b'(' | b'|' | b')', ..] => 2,
            [b'$', digits @ ..] => 1 + digits.iter().take_while(|it| it.is_ascii_digit()).count(),
            _ => rest.find('$').unwrap_or(rest.len()),
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        match piece {
            "$(" => dialect = Some(0),
            "$|" if dialect.is_some() => dialect = dialect.map(|number| number + 1),
            "$)" if dialect.is_some() => dialect = None,
            _ if dialect.is_some_and(|number| number != usize::from(is_intel)) => {}
            "$|" => text.push('|'),
            "$)" => text.push('}'),
            "$$" => text.push('$'),
            "${:uid}" => text += &(unique() >> 32 ^ unique() & 0xffff_ffff).to_string(),
            "${:comment}" => text += "//",
            "${:private}" => text += ".L",
            _ if piece.starts_with('$') => {
                let inner = piece.trim_matches(['$', '{', '}']);
                let (number, modifier) = inner.split_once(':').unwrap_or((inner, ""));
                let spelled = number.parse().ok().and_then(|number| operand(number, modifier));
                text += &spelled.ok_or_else(|| {
                    refuse::unsupported(format!("`{}` in this assembly", piece.escape_debug()))
                })?;
            }
            _ => text += piece,
        }
    }
    Ok(text)
}

/// The statements without their comments, since assemblers disagree about those.
pub(super) fn statements(text: &str, abi: Abi) -> Vec<String> {
    let mut all = Vec::new();
    let mut current = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let until = |end: &str, from: usize| rest[from..].find(end).map(|at| from + at);
        let is_comment = rest.starts_with("//")
            || first == '#' && (abi == Abi::SystemV || current.trim().is_empty());
        let length = match first {
            _ if is_comment => until("\n", 0),
            _ if rest.starts_with("/*") => {
                current.push(' ');
                until("*/", 2).map(|at| at + 2)
            }
            '\n' | ';' => {
                all.push(std::mem::take(&mut current));
                Some(1)
            }
            _ => {
                let token = &rest[..token_length(rest)];
                current += token;
                Some(token.len())
            }
        };
        rest = &rest[length.unwrap_or(rest.len())..];
    }
    all.push(current);
    all.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
}

/// The length of a string, of a quoted character, or else of one character.
fn token_length(text: &str) -> usize {
    let mut chars = text.chars();
    match chars.next() {
        Some('\'') => _ = chars.next(),
        Some('"') => {
            while let Some(inside) = chars.next().filter(|&it| it != '"') {
                if inside == '\\' {
                    chars.next();
                }
            }
        }
        _ => {}
    }
    text.len() - chars.as_str().len()
}

/// Text that means to GNU's assembler what it means to LLVM's, and ends in AT&T's syntax.
pub(super) fn for_module(text: &str, abi: Abi) -> String {
    let mut all = statements(text, abi);
    for statement in all.iter_mut().filter(|it| *it == ".intel_syntax") {
        *statement += " noprefix";
    }
    if all.iter().any(|it| it.starts_with(".intel_syntax")) {
        all.push(".att_syntax".to_owned());
    }
    all.join("\n")
}
