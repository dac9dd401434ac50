//! Reading on after an instruction that is refused, to find all the others.
//!
//! Each use of a value states its type, so the rest of a body can be read without the refused
//! instruction. The code that comes of it is thrown away.

use super::super::Unit;
use super::super::cursor::Cursor;
use super::super::lexer::Token;
use super::{Body, is_expression, is_opcode};
use crate::ir::{Function, Op, Signature, Symbols};
use crate::{Error, Result};

/// The refusals in the body at `brace`, of a function whose header is refused.
pub(in crate::llvm::import) fn survey<'a>(
    brace: Cursor<'a>,
    unit: &'a Unit<'a>,
    symbols: &'a Symbols,
) -> Vec<Error> {
    let mut body = Body::new(Function::new("", Signature::default()), brace, unit, symbols);
    body.has_header = false;
    // Without the header, any other error may be ours.
    _ = body.blocks();
    body.refusals
}

impl<'a> Body<'a> {
    /// Steps over the statement at `start`, which has given `error`. Fails unless that is a refusal.
    #[cold]
    pub(super) fn recover(&mut self, start: Cursor<'a>, error: Error) -> Result<()> {
        let is_statement = matches!(start.token, Token::Local | Token::Word);
        if error.is_refusal() {
            self.refusals.push(start.locate(error));
        } else if self.has_header || !is_statement {
            return Err(error);
        }
        self.cursor = next_statement(start)?;
        self.depth = 0;
        self.emit.block = self.emit.func.add_block();
        if matches!(self.cursor.token, Token::Label | Token::CloseBrace) {
            self.emit.build().effect(Op::Unreachable, &[]);
        }
        Ok(())
    }
}

fn next_statement(mut cursor: Cursor) -> Result<Cursor> {
    if cursor.eat(Token::Local) {
        cursor.advance();
    }
    if matches!(cursor.word(), "tail" | "musttail" | "notail") {
        cursor.advance();
    }
    loop {
        cursor.skip()?;
        if starts_statement(&cursor) {
            return Ok(cursor);
        }
    }
}

fn starts_statement(cursor: &Cursor) -> bool {
    match (cursor.token, cursor.word()) {
        (Token::Label | Token::CloseBrace | Token::DebugRecord, _) => true,
        (Token::Local, _) => cursor.next().token == Token::Equals,
        // LLVM starts a line with each of these in the middle of an instruction.
        (_, "" | "to" | "unwind" | "cleanup" | "catch" | "filter") => false,
        (_, word) => cursor.starts_line() || is_opcode(word) && !is_expression(word),
    }
}
