//! Turns tokens into a syntax tree, by recursive descent.

use irtool::{Error, Result};

use crate::lexer::Token;
use crate::value::MAX_NUMBER;

#[derive(Default)]
pub struct Program<'a> {
    pub functions: Vec<Definition<'a>>,
    /// What stands outside all functions.
    pub statements: Vec<Statement<'a>>,
}

pub struct Definition<'a> {
    pub name: Token<'a>,
    pub params: Vec<Token<'a>>,
    pub body: Vec<Statement<'a>>,
}

pub enum Statement<'a> {
    Let(Token<'a>, Expression<'a>),
    Assign(Token<'a>, Expression<'a>),
    If(Expression<'a>, Vec<Statement<'a>>, Vec<Statement<'a>>),
    While(Expression<'a>, Vec<Statement<'a>>),
    Return(Expression<'a>),
    Evaluate(Expression<'a>),
}

pub enum Expression<'a> {
    Number(i64),
    Variable(Token<'a>),
    List(Token<'a>, Vec<Expression<'a>>),
    Call(Token<'a>, Vec<Expression<'a>>),
    Binary(Token<'a>, Box<[Expression<'a>; 2]>),
}

const KEYWORDS: [&str; 6] = ["fn", "let", "if", "else", "while", "return"];
/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 3] =
    [&["==", "!=", "<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];
/// The parser and the lowering recurse on the tree.
const MAX_DEPTH: usize = 200;

pub fn parse<'a>(tokens: &[Token<'a>]) -> Result<Program<'a>> {
    let (mut parser, mut program) = (Parser { rest: tokens }, Program::default());
    while !parser.peek().text.is_empty() {
        if parser.eat("fn") {
            let name = parser.name()?;
            let params = parser.list(["(", ")"], Parser::name)?;
            program.functions.push(Definition { name, params, body: parser.block(0)? });
        } else {
            program.statements.push(parser.statement(0)?);
        }
    }
    Ok(program)
}

struct Parser<'t, 'a> {
    /// The last token, which marks the end, is never taken.
    rest: &'t [Token<'a>],
}

impl<'a> Parser<'_, 'a> {
    fn block(&mut self, depth: usize) -> Result<Vec<Statement<'a>>> {
        let mut statements = Vec::new();
        self.expect("{")?;
        while !self.eat("}") {
            statements.push(self.statement(depth + 1)?);
        }
        Ok(statements)
    }

    fn statement(&mut self, depth: usize) -> Result<Statement<'a>> {
        if self.eat("while") {
            return Ok(Statement::While(self.expression(depth)?, self.block(depth)?));
        } else if self.eat("if") {
            let (condition, then) = (self.expression(depth)?, self.block(depth)?);
            let otherwise = match self.eat("else") {
                true if self.peek().text == "if" => vec![self.statement(depth + 1)?],
                true => self.block(depth)?,
                false => Vec::new(),
            };
            return Ok(Statement::If(condition, then, otherwise));
        }
        let is_new = self.eat("let");
        let statement = if is_new || self.rest.get(1).is_some_and(|second| second.text == "=") {
            let name = self.name()?;
            self.expect("=")?;
            let value = self.expression(depth)?;
            if is_new { Statement::Let(name, value) } else { Statement::Assign(name, value) }
        } else if self.eat("return") {
            Statement::Return(self.expression(depth)?)
        } else {
            Statement::Evaluate(self.expression(depth)?)
        };
        self.expect(";").map(|()| statement)
    }

    fn expression(&mut self, depth: usize) -> Result<Expression<'a>> {
        self.binary(0, depth)
    }

    fn binary(&mut self, level: usize, mut depth: usize) -> Result<Expression<'a>> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand(depth) };
        let mut left = self.binary(level + 1, depth)?;
        while operators.contains(&self.peek().text) {
            depth += 1;
            let operator = self.take();
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1, depth)?]));
        }
        Ok(left)
    }

    fn operand(&mut self, depth: usize) -> Result<Expression<'a>> {
        let first = self.peek();
        let item = |this: &mut Self| this.expression(depth + 1);
        if depth > MAX_DEPTH {
            Err(first.error("this is nested too deeply"))
        } else if self.eat("-") {
            Ok(Expression::Binary(
                first,
                Box::new([Expression::Number(0), self.operand(depth + 1)?]),
            ))
        } else if self.eat("(") {
            let inner = self.expression(depth + 1)?;
            self.expect(")").map(|()| inner)
        } else if first.text.starts_with(|c: char| c.is_ascii_digit()) {
            let number = self.take().text.parse().ok().filter(|&it| it <= MAX_NUMBER);
            number.map(Expression::Number).ok_or_else(|| first.error("this is no 63-bit integer"))
        } else if first.text == "[" {
            Ok(Expression::List(first, self.list(["[", "]"], item)?))
        } else {
            let name = self.name().map_err(|_| self.expected("an expression"))?;
            match self.peek().text {
                "(" => Ok(Expression::Call(name, self.list(["(", ")"], item)?)),
                _ => Ok(Expression::Variable(name)),
            }
        }
    }

    /// `(item, item, …)`, with these brackets.
    fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.expect(open)?;
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn name(&mut self) -> Result<Token<'a>> {
        let text = self.peek().text;
        let is_word = text.starts_with(|c: char| c.is_alphabetic() || c == '_');
        if is_word && !KEYWORDS.contains(&text) {
            Ok(self.take())
        } else {
            Err(self.expected("a name"))
        }
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> Error {
        self.peek().error(format!("expected {what}"))
    }

    fn eat(&mut self, text: &str) -> bool {
        (self.peek().text == text).then(|| self.take()).is_some()
    }

    fn peek(&self) -> Token<'a> {
        self.rest[0]
    }

    fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.rest = &self.rest[1..];
        token
    }
}
