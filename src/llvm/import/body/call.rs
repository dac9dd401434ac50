//! Calls: of functions, of intrinsics and of empty inline assembly.

use smallvec::SmallVec;

use super::super::attributes::{Facts, Manner, manner};
use super::super::emit::{Argument, Operand};
use super::super::lexer::Token;
use super::super::refuse;
use super::super::types::Ty;
use super::{Body, intrinsic, is_opcode};
use crate::ir::{Attrs, Op, Type};
use crate::{Error, Result};

type Arguments = SmallVec<[Argument; 6]>;

impl Body<'_> {
    pub(super) fn call(&mut self) -> Result<Operand> {
        let result_passing = manner(&mut self.cursor, &self.unit.types)?.passing;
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
        let attrs = self.call_attributes()?;
        // Hand-typed IR often leaves out the type of a variadic callee.
        let fixed = fixed.or_else(|| self.emit.declared_signature(callee)?.variadic_from());
        self.emit.call(callee, &args, fixed, (&result, result_passing), attrs)
    }

    fn intrinsic_call(&mut self, name: &str, result: &Ty) -> Result<Operand> {
        if let Some(name) = name.strip_prefix("lifetime.") {
            self.lifetime_marker(name)?;
            return self.call_attributes().map(|_| Operand::void());
        }
        if intrinsic::only_informs(name) {
            self.cursor.skip_arguments()?;
            self.call_attributes()?;
            return if *result == Ty::Void { Ok(Operand::void()) } else { self.emit.zero(result) };
        }
        if name.starts_with("load.relative") {
            return self.load_relative();
        }
        let operands: SmallVec<[_; 4]> = self.arguments()?.into_iter().map(|(x, _)| x).collect();
        self.call_attributes()?;
        let value = self.intrinsic(name, &operands, result)?;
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
        manner(&mut self.cursor, &self.unit.types)?;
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
            args.push(self.argument()?);
        }
        Ok(args)
    }

    #[inline]
    fn argument(&mut self) -> Result<Argument> {
        if self.cursor.token == Token::Ellipsis {
            return Err(refuse::unsupported("forwarding `...` to another function"));
        }
        let ty = self.ty()?;
        if matches!(&ty, Ty::Opaque(name) if **name == "metadata") {
            return self.cursor.skip_metadata().map(|()| (Operand::void(), Manner::PLAIN));
        }
        let manner = manner(&mut self.cursor, &self.unit.types)?;
        Ok((self.value(ty)?, manner))
    }

    /// Reads the attributes and operand bundles after the arguments.
    fn call_attributes(&mut self) -> Result<Attrs> {
        let mut facts = Facts::default();
        loop {
            match self.cursor.token {
                Token::AttributeGroup | Token::String | Token::Equals | Token::OpenBracket => {}
                Token::Word if self.cursor.word() == "to" => return Ok(facts.attrs()),
                // A word that starts a line is meant as an instruction, even if it is misspelt.
                Token::Word if !self.cursor.starts_line() && !is_opcode(self.cursor.word()) => {}
                _ => return Ok(facts.attrs()),
            }
            facts.read(&mut self.cursor, &self.unit.groups)?;
        }
    }

    /// An empty `asm` is a barrier. An output keeps the value of the input that is tied to it.
    fn inline_assembly(&mut self, result: &Ty) -> Result<Operand> {
        while self.cursor.eat(Token::Word) {}
        let template = self.cursor.take(Token::String)?;
        if !template.name().trim().is_empty() {
            return Err(template.locate(refuse::inline_assembly()));
        }
        self.cursor.expect(Token::Comma)?;
        let constraints = self.cursor.take(Token::String)?.name();
        let args = self.arguments()?;
        self.call_attributes()?;
        self.emit.build().effect(Op::Barrier, &[]);
        if *result == Ty::Void {
            return Ok(Operand::void());
        }

        let constraints: Vec<_> = constraints.split(',').collect();
        let is_result =
            |constraint: &&&str| constraint.starts_with('=') && !constraint.contains('*');
        let inputs = constraints.iter().filter(|constraint| !is_result(constraint));
        let mut outputs = self.emit.zero(result)?;
        for (constraint, (input, _)) in inputs.zip(&args) {
            let tied = constraint.split('|').next().and_then(|number| number.parse().ok());
            let Some(before) = tied.and_then(|tied: usize| constraints.get(..tied)) else {
                continue;
            };
            let path = [before.iter().filter(is_result).count() as u64];
            let (ty, range) =
                outputs.locate(if let Ty::Struct(_) = result { &path } else { &[] })?;
            let value = self.reinterpret(input, &ty)?;
            outputs.parts[range].copy_from_slice(&value.parts);
        }
        Ok(outputs)
    }

    /// What a register that holds `x` gives when it is read as `ty`.
    fn reinterpret(&mut self, x: &Operand, ty: &Ty) -> Result<Operand> {
        if x.ty == *ty {
            return Ok(x.clone());
        }
        if x.bits() == 0 || ty.bits() == 0 {
            return Err(refuse::inline_assembly());
        }
        let bits = self.emit.pack(x);
        let bits = self.emit.resize(&bits, ty.bits(), false);
        self.emit.unpack(&bits, ty)
    }
}
