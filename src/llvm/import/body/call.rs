//! Calls: of functions and of intrinsics.

use smallvec::SmallVec;

use super::super::attributes::{Facts, Manner, manner};
use super::super::emit::{Argument, Operand};
use super::super::lexer::Token;
use super::super::types::Ty;
use super::super::vocabulary::Kind;
use super::{Body, intrinsic, is_opcode};
use crate::ir::{Op, Type};
use crate::{Error, Result};

type Arguments = SmallVec<[Argument; 6]>;

impl Body<'_> {
    pub(super) fn call(&mut self) -> Result<Operand> {
        if let Some(result) = self.common_call() {
            return Ok(result);
        }
        let result_manner = manner(&mut self.cursor, self.unit)?;
        let (result, fixed) = match self.ty()? {
            Ty::Function(function) => (*function).clone(),
            result => (result, None),
        };
        if self.cursor.eat_word("asm") {
            return self.inline_assembly(&result);
        }
        if self.cursor.token == Token::Global
            && let Some(name) = self.cursor.name().strip_prefix("llvm.")
        {
            self.cursor.advance();
            return self.intrinsic_call(name, &result);
        }
        let callee = self.value(Ty::Ptr)?.value();
        let args = self.arguments()?;
        let facts = self.call_attributes()?;
        if let Some(symbol) = self.emit.func.as_symbol(callee).filter(|_| facts.no_builtin) {
            self.unit.no_builtins.add(self.emit.symbols[symbol].name());
        }
        let attrs = facts.attrs(self.exceptions.keeps_nounwind)
            | facts.convention.max(result_manner.convention).mark(false);
        // Hand-typed IR often leaves out the type of a variadic callee.
        let fixed = fixed.or_else(|| self.emit.declared_signature(callee)?.variadic_from());
        self.emit.call(callee, &args, fixed, (&result, result_manner.passing), attrs)
    }

    fn intrinsic_call(&mut self, name: &str, result: &Ty) -> Result<Operand> {
        if let Some(name) = name.strip_prefix("lifetime.") {
            self.lifetime_marker(name)?;
            return self.call_attributes().map(|_| Operand::void());
        }
        if intrinsic::only_informs(name) {
            self.cursor.skip_arguments()?;
            self.function_attributes()?;
            // The bundles of `llvm.assume` are more assumptions.
            if self.cursor.token == Token::OpenBracket {
                self.cursor.skip()?;
            }
            return if *result == Ty::Void { Ok(Operand::void()) } else { self.emit.zero(result) };
        }
        if name.starts_with("load.relative") {
            return self.load_relative();
        }
        let operands: SmallVec<[_; 4]> = self.arguments()?.into_iter().map(|(x, _)| x).collect();
        self.call_attributes()?;
        let value = match &operands[..] {
            [ty] if name.starts_with("eh.typeid.for") => self.type_id(ty)?,
            _ => self.intrinsic(name, &operands, result)?,
        };
        match value.ty == *result {
            true => Ok(value),
            false => {
                Err(Error::new(format!("`llvm.{name}` gives `{}` here, not `{result}`", value.ty)))
            }
        }
    }

    /// The address that a 32-bit distance from the start of its table leads to.
    fn load_relative(&mut self) -> Result<Operand> {
        self.cursor.expect(Token::OpenParen)?;
        self.ty()?;
        manner(&mut self.cursor, self.unit)?;
        let mut name = self.cursor;
        while !matches!(name.token, Token::Global | Token::Local | Token::End) {
            name.advance();
        }
        let symbol = self.unit.address(&name).ok().filter(|_| name.token == Token::Global);
        let widened = symbol.filter(|&(symbol, _)| self.unit.relative_tables.contains(symbol));
        let table = match widened {
            Some((symbol, _)) => {
                // With typed pointers, the table is inside a `bitcast`.
                self.cursor.advance();
                self.cursor.skip_arguments()?;
                self.emit.func.address(symbol)
            }
            None => self.value(Ty::Ptr)?.value(),
        };
        self.cursor.expect(Token::Comma)?;
        let (offset, _) = self.argument()?;
        self.cursor.expect(Token::CloseParen)?;
        self.call_attributes()?;

        let offset = self.size(&offset, true)?;
        let offset = self.emit.op(Op::Shl, offset, i64::from(widened.is_some()));
        let mut build = self.emit.build();
        let entry = build.ptradd(table, offset);
        if widened.is_some() {
            return Ok(Operand::new(Ty::Ptr, build.load(Type::Ptr, entry)));
        }
        let distance = build.load(Type::I32, entry);
        let distance = build.cast(Op::Sext, distance, Type::I64);
        Ok(Operand::new(Ty::Ptr, build.ptradd(table, distance)))
    }

    pub(super) fn arguments(&mut self) -> Result<Arguments> {
        let mut args = Arguments::new();
        self.cursor.expect(Token::OpenParen)?;
        while !self.cursor.eat(Token::CloseParen) {
            if !args.is_empty() {
                self.cursor.expect(Token::Comma)?;
            }
            if self.tail_calls.may_forward && self.cursor.eat(Token::Ellipsis) {
                return self.cursor.expect(Token::CloseParen).map(|()| args);
            }
            args.push(self.argument()?);
        }
        Ok(args)
    }

    #[inline]
    fn argument(&mut self) -> Result<Argument> {
        if self.cursor.token == Token::Ellipsis {
            return Err(Error::new("only a `musttail` call can forward `...`"));
        }
        let ty = self.ty()?;
        if matches!(&ty, Ty::Opaque(name) if **name == "metadata") {
            return self.cursor.skip_metadata().map(|()| (Operand::void(), Manner::PLAIN));
        }
        let manner = manner(&mut self.cursor, self.unit)?;
        Ok((self.value(ty)?, manner))
    }

    /// Reads the attributes and operand bundles after the arguments.
    pub(super) fn call_attributes(&mut self) -> Result<Facts> {
        let facts = self.function_attributes()?;
        if self.cursor.eat(Token::OpenBracket) {
            while !self.cursor.eat(Token::CloseBracket) {
                let tag = self.cursor.take(Token::String)?;
                self.unit.warnings.check(Kind::Bundle, &tag.name(), &tag)?;
                self.cursor.skip_arguments()?;
                self.cursor.eat(Token::Comma);
            }
        }
        Ok(facts)
    }

    fn function_attributes(&mut self) -> Result<Facts> {
        let mut facts = Facts::default();
        loop {
            match self.cursor.token {
                Token::AttributeGroup | Token::String => {}
                Token::Word if self.cursor.word() == "to" => return Ok(facts),
                // A word that starts a line is meant as an instruction, even if it is misspelt.
                Token::Word if !self.cursor.starts_line() && !is_opcode(self.cursor.word()) => {}
                _ => return Ok(facts),
            }
            facts.read(&mut self.cursor, self.unit)?;
        }
    }
}
