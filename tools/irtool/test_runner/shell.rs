//! The little shell language of `RUN:` lines: quotes, `|`, `&&`, `||`, `;` and redirections.

use std::iter::Peekable;
use std::str::Chars;

pub struct Pipeline {
    /// Whether it runs only if the one before it succeeded (`&&`) or failed (`||`).
    pub after: Option<bool>,
    pub commands: Vec<Command>,
}

#[derive(Default)]
pub struct Command {
    pub words: Vec<String>,
    pub redirections: Vec<Redirection>,
}

/// Streams have their usual numbers: 0 for input, 1 for output and 2 for errors.
pub enum Redirection {
    Read(String),
    Write { stream: usize, path: String, append: bool },
    Join { stream: usize, target: usize },
}

enum Token {
    Word(String),
    Operator(&'static str),
}

/// Each comes before those that it starts with.
const OPERATORS: [&str; 13] =
    ["2>&1", "1>&2", ">&2", "2>>", "2>", "&&", "&>", "||", "|", ">>", ">", "<", ";"];

pub fn parse(line: &str) -> Result<Vec<Pipeline>, String> {
    let mut pipelines = Vec::new();
    let mut pipeline = Pipeline { after: Some(true), commands: Vec::new() };
    let mut command = Command::default();
    let mut tokens = tokenize(line)?.into_iter().chain([Token::Operator(";")]);
    while let Some(token) = tokens.next() {
        match token {
            Token::Word(word) => command.words.push(word),
            Token::Operator(operator @ ("|" | "&&" | "||" | ";")) => {
                if command.words.is_empty() {
                    return Err("a command is missing".into());
                }
                pipeline.commands.push(std::mem::take(&mut command));
                if operator != "|" {
                    let after = (operator != ";").then_some(operator == "&&");
                    let next = Pipeline { after, commands: Vec::new() };
                    pipelines.push(std::mem::replace(&mut pipeline, next));
                }
            }
            Token::Operator(operator) => redirect(&mut command, operator, &mut tokens)?,
        }
    }
    Ok(pipelines)
}

fn redirect(
    command: &mut Command,
    operator: &str,
    tokens: &mut impl Iterator<Item = Token>,
) -> Result<(), String> {
    let mut path = || match tokens.next() {
        Some(Token::Word(path)) => Ok(path),
        _ => Err(format!("expected a file after `{operator}`")),
    };
    let stream = if operator.starts_with('2') { 2 } else { 1 };
    command.redirections.push(match operator {
        "<" => Redirection::Read(path()?),
        "2>&1" | "1>&2" | ">&2" => Redirection::Join { stream, target: 3 - stream },
        _ => Redirection::Write { stream, path: path()?, append: operator.ends_with(">>") },
    });
    if operator == "&>" {
        command.redirections.push(Redirection::Join { stream: 2, target: 1 });
    }
    Ok(())
}

fn tokenize(line: &str) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    let mut characters = line.chars().peekable();
    loop {
        while characters.next_if(|c| c.is_whitespace()).is_some() {}
        let ahead: String = characters.clone().take(4).collect();
        if let Some(operator) = OPERATORS.iter().find(|operator| ahead.starts_with(**operator)) {
            characters.nth(operator.len() - 1);
            tokens.push(Token::Operator(operator));
        } else if ahead.starts_with('&') {
            return Err("a RUN line cannot start a command in the background".into());
        } else if ahead.is_empty() {
            return Ok(tokens);
        } else {
            tokens.push(Token::Word(word(&mut characters)?));
        }
    }
}

fn word(characters: &mut Peekable<Chars>) -> Result<String, String> {
    let mut word = String::new();
    while let Some(c) = characters.next_if(|&c| !c.is_whitespace() && !"|&;<>".contains(c)) {
        match c {
            '\\' => word.extend(characters.next()),
            '\'' | '"' => loop {
                match characters.next().ok_or(format!("the quote {c} is not closed"))? {
                    end if end == c => break,
                    '\\' if c == '"' => {
                        word.push(characters.next_if(|&c| "\"\\$`".contains(c)).unwrap_or('\\'));
                    }
                    inner => word.push(inner),
                }
            },
            _ => word.push(c),
        }
    }
    // A shell would take `default<O2>` for two redirections, and write over the next word's file.
    if word.starts_with('-') && characters.peek() == Some(&'<') {
        return Err(format!(
            "`<` after `{word}` would redirect the input; put the option in quotes"
        ));
    }
    Ok(word)
}
