//! Numeric blocks: `[[#%x, NAME: EXPRESSION]]`, in which every part is optional.

use std::collections::HashMap;

use super::pattern::variable_name;

/// The text between `[[#` and `]]`.
#[derive(Clone)]
pub struct Block {
    format: Option<Format>,
    pub defines: Option<String>,
    /// In postfix order. Empty if any number matches.
    expression: Vec<Term>,
}

#[derive(Clone)]
enum Term {
    Literal(i128),
    Variable(String),
    Apply(Operator),
}

type Operator = fn(i128, i128) -> Option<i128>;

/// A value remembers how it was written, and a use of it is written likewise.
#[derive(Clone, Copy)]
pub struct Number {
    pub value: i128,
    pub format: Format,
}

/// `%#.8x` and its kin.
#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    conversion: char,
    digits: usize,
    prefix: &'static str,
}

const UNSIGNED: Format = Format { conversion: 'u', digits: 0, prefix: "" };

impl Block {
    /// `line` is the value of `@LINE`, where there is one.
    pub fn parse(text: &str, line: Option<usize>) -> Result<Self, String> {
        let (format, rest) = match text.trim().strip_prefix('%') {
            Some(rest) => {
                let (format, rest) = rest.split_once(',').ok_or("expected `,` after the format")?;
                (Some(Format::parse(format.trim())?), rest)
            }
            None => (None, text),
        };
        let (defines, rest) = match rest.split_once(':') {
            Some((name, rest)) => (Some(variable_name(name.trim())?), rest.trim()),
            None => (None, rest.trim()),
        };
        let mut parser = Parser { rest, line, terms: Vec::new() };
        if parser.eat("==") || !rest.is_empty() {
            parser.sum(0)?;
        }
        match parser.rest.trim() {
            "" => Ok(Self { format, defines, expression: parser.terms }),
            extra => Err(format!("expected `+` or `-`, found `{extra}`")),
        }
    }

    /// The variables that it reads.
    pub fn uses(&self) -> impl Iterator<Item = &String> {
        self.expression.iter().filter_map(|term| match term {
            Term::Variable(name) => Some(name),
            _ => None,
        })
    }

    /// The variable that it defines, if its format does not wait on the expression's variables.
    pub fn declaration(&self) -> Option<(&String, Format)> {
        let is_known = self.format.is_some() || self.uses().next().is_none();
        Some((self.defines.as_ref().filter(|_| is_known)?, self.format()))
    }

    /// The format of a block that matches any number.
    pub fn format(&self) -> Format {
        self.format.unwrap_or(UNSIGNED)
    }

    /// The number to match, or `None` if any will do.
    pub fn evaluate(&self, variables: &HashMap<String, Number>) -> Result<Option<Number>, String> {
        let mut stack = Vec::new();
        let mut format = self.format;
        for term in &self.expression {
            let value = match term {
                Term::Literal(value) => *value,
                Term::Variable(name) => {
                    let number = variables
                        .get(name)
                        .ok_or(format!("undefined numeric variable `{name}`"))?;
                    if *format.get_or_insert(number.format) != number.format
                        && self.format.is_none()
                    {
                        return Err("the variables' formats differ; name one, as in `%u,`".into());
                    }
                    number.value
                }
                Term::Apply(operator) => (stack.pop().zip(stack.pop()))
                    .and_then(|(right, left)| operator(left, right))
                    .ok_or("the expression overflows or divides by zero")?,
            };
            stack.push(value);
        }
        Ok(stack.pop().map(|value| Number { value, format: format.unwrap_or(UNSIGNED) }))
    }
}

impl Number {
    pub fn text(self) -> Result<String, String> {
        let Format { conversion, digits, prefix } = self.format;
        let magnitude = self.value.unsigned_abs();
        match conversion {
            'd' if self.value < 0 => Ok(format!("-{magnitude:0digits$}")),
            _ if self.value < 0 => Err(format!("{} needs the signed format `%d,`", self.value)),
            'x' => Ok(format!("{prefix}{magnitude:0digits$x}")),
            'X' => Ok(format!("{prefix}{magnitude:0digits$X}")),
            _ => Ok(format!("{magnitude:0digits$}")),
        }
    }
}

impl Format {
    fn parse(text: &str) -> Result<Self, String> {
        let bad = || format!("bad format `%{text}`; expected one like `%u`, `%d`, `%X` or `%#.8x`");
        let (prefix, rest) = text.strip_prefix('#').map_or(("", text), |rest| ("0x", rest));
        let precision = rest.strip_suffix(['u', 'd', 'x', 'X']).unwrap_or(rest);
        let conversion = rest[precision.len()..].chars().next().unwrap_or('u');
        let digits: u8 = match precision {
            "" => 0,
            _ => precision.strip_prefix('.').and_then(|n| n.parse().ok()).ok_or_else(bad)?,
        };
        if !prefix.is_empty() && matches!(conversion, 'u' | 'd') {
            return Err(bad());
        }
        Ok(Self { conversion, digits: digits.into(), prefix })
    }

    /// A regular expression for any number in this format.
    pub fn wildcard(self) -> String {
        let Self { conversion, digits, prefix } = self;
        let (sign, letters) = match conversion {
            'd' => ("-?", ""),
            'x' => ("", "a-f"),
            'X' => ("", "A-F"),
            _ => ("", ""),
        };
        let digit = format!("[0-9{letters}]");
        match digits {
            0 => format!("{sign}{prefix}{digit}+"),
            _ => format!("{sign}{prefix}(?:[1-9{letters}]{digit}*)?{digit}{{{digits}}}"),
        }
    }

    /// Reads text that the wildcard matched.
    pub fn read(self, text: &[u8]) -> Result<Number, String> {
        let text = String::from_utf8_lossy(&text[self.prefix.len()..]);
        let radix = if matches!(self.conversion, 'x' | 'X') { 16 } else { 10 };
        let value =
            i128::from_str_radix(&text, radix).map_err(|_| format!("{text} is too large"))?;
        Ok(Number { value, format: self })
    }
}

struct Parser<'a> {
    rest: &'a str,
    line: Option<usize>,
    terms: Vec<Term>,
}

impl Parser<'_> {
    fn sum(&mut self, depth: usize) -> Result<(), String> {
        if depth > 100 {
            return Err("the expression is nested too deeply".into());
        }
        self.operand(depth)?;
        loop {
            let operator: Operator = if self.eat("+") {
                i128::checked_add
            } else if self.eat("-") {
                i128::checked_sub
            } else {
                return Ok(());
            };
            self.operand(depth)?;
            self.terms.push(Term::Apply(operator));
        }
    }

    fn operand(&mut self, depth: usize) -> Result<(), String> {
        if self.eat("(") {
            self.sum(depth + 1)?;
            return self.expect(")");
        }
        let sign = if self.eat("-") { -1 } else { 1 };
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_@$".contains(c));
        let word;
        (word, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        let term = if sign < 0 || word.starts_with(|c: char| c.is_ascii_digit()) {
            Term::Literal(sign * literal(word)?)
        } else if word == "@LINE" {
            Term::Literal(self.line.ok_or("@LINE has no value on the command line")? as i128)
        } else if self.eat("(") {
            self.sum(depth + 1)?;
            self.expect(",")?;
            self.sum(depth + 1)?;
            self.expect(")")?;
            Term::Apply(function(word)?)
        } else {
            Term::Variable(variable_name(word)?)
        };
        self.terms.push(term);
        Ok(())
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(format!("expected `{token}` in the expression")) }
    }
}

fn literal(word: &str) -> Result<i128, String> {
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', _, ..] => (&word[1..], 8),
        _ => (word, 10),
    };
    i128::from_str_radix(digits, radix).map_err(|_| format!("expected a number, found `{word}`"))
}

fn function(name: &str) -> Result<Operator, String> {
    Ok(match name {
        "add" => i128::checked_add,
        "sub" => i128::checked_sub,
        "mul" => i128::checked_mul,
        "div" => i128::checked_div,
        "min" => |a, b| Some(a.min(b)),
        "max" => |a, b| Some(a.max(b)),
        _ => return Err(format!("unknown function `{name}`; use add, sub, mul, div, min or max")),
    })
}
