//! Operands: names, literals and constants of any type.

use super::super::emit::Operand;
use super::super::lexer::Token;
use super::super::outline::block_address;
use super::super::refuse;
use super::super::type_table::check_depth;
use super::super::types::Ty;
use super::{Body, is_expression, literal};
use crate::Result;
use crate::ir::{Constant, Op, Type, Value};

impl Body<'_> {
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Ty> {
        self.unit.types.parse(&mut self.cursor)
    }

    /// Reads a type, and a value of that type.
    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// Reads a comma, a type and a value.
    #[inline]
    pub(super) fn next_typed_value(&mut self) -> Result<Operand> {
        self.cursor.expect(Token::Comma)?;
        self.typed_value()
    }

    /// Reads `ptr` and an address.
    #[inline]
    pub(super) fn pointer(&mut self) -> Result<Value> {
        let pointer = self.typed_value()?;
        pointer.expect(&Ty::Ptr).map(|()| pointer.value())
    }

    #[inline]
    pub(super) fn value(&mut self, ty: Ty) -> Result<Operand> {
        if self.cursor.token == Token::Local && self.depth == 0 && !matches!(ty, Ty::Void) {
            return self.local(ty);
        }
        if let Some(constant) = ty.native().and_then(|ty| literal::scalar(&self.cursor, ty)) {
            self.cursor.advance();
            return Ok(Operand::new(ty, self.emit.func.constant(constant)));
        }
        let start = self.cursor;
        self.depth = check_depth(self.depth + 1)?;
        let constant = self.constant(&ty).map_err(|error| start.locate(error))?;
        self.depth -= 1;
        constant.expect(&ty).map_err(|error| start.locate(error))?;
        Ok(constant)
    }

    fn constant(&mut self, ty: &Ty) -> Result<Operand> {
        let start = self.cursor;
        if ty.native().is_none() {
            ty.leaves()?;
        }
        match (start.token, ty) {
            (Token::OpenBracket | Token::OpenBrace | Token::OpenAngle, _) => {
                return self.aggregate(ty);
            }
            _ if start.word() == "blockaddress" => return self.block_address(),
            _ => self.cursor.advance(),
        }
        match (start.token, start.word(), ty) {
            (Token::Global, _, Ty::Ptr) => {
                let address = self.symbol_address(&start)?;
                Ok(Operand::new(Ty::Ptr, address))
            }
            (Token::Integer, _, &Ty::Int(bits)) => {
                let limbs = literal::limbs(start.spelling(), ty.part_count() as usize);
                Ok(self.emit.int_from_limbs(bits, &limbs, 0))
            }
            (Token::Float, _, Ty::OtherFloat(_)) => {
                let double = literal::scalar(&start, Type::F64);
                let float = self.emit.other_literal(start.spelling(), double, ty);
                float.ok_or_else(|| start.expected(&format!("a value of type `{ty}`")))
            }
            (Token::Bytes, ..) => {
                let bytes = literal::bytes(&start, ty)?.into_iter();
                let parts = bytes.map(|byte| self.emit.func.int(Type::I8, byte.into())).collect();
                Ok(Operand { ty: ty.clone(), parts })
            }
            (_, "undef" | "poison" | "zeroinitializer", _) if *ty != Ty::Void => self.emit.zero(ty),
            (_, "dso_local_equivalent" | "no_cfi", _) => self.value(ty.clone()),
            (_, "splat", Ty::Vector(_)) => {
                self.cursor.expect(Token::OpenParen)?;
                let lane = self.typed_value()?;
                lane.expect(ty.lane())?;
                self.cursor.expect(Token::CloseParen)?;
                Ok(self.emit.broadcast(&lane, ty))
            }
            (_, opcode, _) if is_expression(opcode) => self.expression(opcode),
            _ => Err(start.expected(&format!("a value of type `{ty}`"))),
        }
    }

    pub(super) fn symbol_address(&mut self, name: &super::Cursor) -> Result<Value> {
        let (symbol, offset) = self.unit.address(name)?;
        if self.unit.relative_tables.contains(symbol) {
            return Err(refuse::unsupported(
                "reading a table of distances other than by `llvm.load.relative`",
            ));
        }
        let mut address = self.emit.func.address(symbol);
        if self.emit.symbols[symbol].is_thread_local() {
            address = self.emit.build().unary(Op::ThreadAddress, address);
        }
        Ok(self.emit.offset(address, offset))
    }

    fn aggregate(&mut self, ty: &Ty) -> Result<Operand> {
        let mut members = literal::Members::open(&mut self.cursor, ty)?;
        let mut values = Vec::new();
        for _ in 0..ty.compound().map_or(0, |compound| compound.count) {
            let (_, member) = members.next(&mut self.cursor, &self.unit.types)?;
            values.push(self.value(member.clone())?);
        }
        members.close(&mut self.cursor)?;
        Ok(match ty {
            Ty::Vector(_) => self.emit.vector(&values),
            _ => Operand::joined(ty.clone(), &values),
        })
    }

    /// The address of a block is its number, which only `indirectbr` can make use of.
    fn block_address(&mut self) -> Result<Operand> {
        let (function, block) = block_address(&mut self.cursor)?;
        self.unit.address(&function)?;
        let number = self.unit.block_numbers[&*function.name()][&block.local_name()];
        Ok(Operand::new(Ty::Ptr, self.emit.func.constant(Constant::int(Type::Ptr, number))))
    }
}
