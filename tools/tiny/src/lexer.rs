//! Splits the source into tokens.

use irtool::Error;

/// A name, a keyword, a number or an operator. At the end of the source its text is empty.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
}

impl Token<'_> {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.file, self.line, self.column)
    }
}

pub fn tokens<'a>(source: &'a str, file: &'a str) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    let mut end = Token { text: "", file, line: 1, column: 1 };
    for (line, code) in (1..).zip(source.lines()) {
        let code = code.split_once('#').map_or(code, |(code, _comment)| code);
        let mut rest = code.trim_start();
        while !rest.is_empty() {
            let (text, after) = rest.split_at(token_length(rest));
            let column = (code.len() - rest.len() + 1) as u32;
            tokens.push(Token { text, file, line, column });
            (end.line, end.column) = (line, column + text.len() as u32);
            rest = after.trim_start();
        }
    }
    tokens.push(end);
    tokens
}

fn token_length(rest: &str) -> usize {
    match rest.find(|c: char| !c.is_alphanumeric() && c != '_') {
        Some(0) if matches!(rest.get(..2), Some("==" | "!=" | "<=" | ">=")) => 2,
        Some(0) => rest.chars().next().map_or(0, char::len_utf8),
        word_end => word_end.unwrap_or(rest.len()),
    }
}
