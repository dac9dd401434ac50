//! The instructions that touch memory.

use super::super::emit::{Operand, Update};
use super::super::lexer::Token;
use super::super::refuse;
use super::super::type_table::address_space;
use super::super::types::Ty;
use super::Body;
use super::expression::require;
use crate::Result;
use crate::ir::{Access, IntCond, Op, Rmw, Type};

impl Body<'_> {
    pub(super) fn alloca(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        let (size, natural) = self.unit.types.layout(&ty)?;
        let is_option = |word| matches!(word, "align" | "addrspace");
        let has_count = self.cursor.token == Token::Comma && !is_option(self.cursor.next().word());
        let mut size = self.emit.func.int(Type::I64, size as i64);
        if has_count {
            let count = self.next_typed_value()?;
            require(matches!(count.ty, Ty::Int(_)), "alloca", "an integer count", &count)?;
            let count = self.emit.resize(&count, 64, false);
            size = self.emit.op(Op::Mul, count.value(), size);
        }
        let align = self.options()?.unwrap_or(0).max(natural as u32);
        let held = ty.native().or_else(|| ty.register().filter(|_| ty.bits() == 128));
        let held = held.filter(|ty| self.emit.func.as_int(size) == Some(ty.bytes().into()));
        Ok(Operand::new(
            Ty::Ptr,
            self.emit.build().value(Op::Alloca(align, held), Type::Ptr, &[size]),
        ))
    }

    pub(super) fn load(&mut self) -> Result<Operand> {
        let access = self.access();
        let ty = self.ty()?;
        self.cursor.expect(Token::Comma)?;
        let address = self.pointer()?;
        self.options()?;
        self.emit.load(&ty, address, access)
    }

    pub(super) fn store(&mut self) -> Result<()> {
        let access = self.access();
        let value = self.typed_value()?;
        self.cursor.expect(Token::Comma)?;
        let address = self.pointer()?;
        self.options()?;
        self.emit.store(&value, address, access)
    }

    pub(super) fn fence(&mut self) -> Result<()> {
        let for_signals = self.cursor.word() == "syncscope"
            && self.cursor.next().next().spelling() == "\"singlethread\"";
        self.options()?;
        self.emit.build().effect(if for_signals { Op::Barrier } else { Op::Fence }, &[]);
        Ok(())
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Operand> {
        self.cursor.eat_word("weak");
        self.access();
        let address = self.pointer()?;
        let (expected, new) = (self.next_typed_value()?, self.next_typed_value()?);
        new.expect(&expected.ty)?;
        self.options()?;
        let (old, stored) = self.emit.compare_exchange(address, &expected, &new)?;
        self.emit.record(&[old, Operand::bool(stored)])
    }

    pub(super) fn atomic_update(&mut self) -> Result<Operand> {
        self.access();
        let word = self.cursor.take(Token::Word)?.word();
        let update = match word {
            "nand" => Update::Nand,
            "max" => Update::Extreme(IntCond::Sgt),
            "min" => Update::Extreme(IntCond::Slt),
            "umax" => Update::Extreme(IntCond::Ugt),
            "umin" => Update::Extreme(IntCond::Ult),
            "fadd" => Update::Float(Op::Fadd),
            "fsub" => Update::Float(Op::Fsub),
            "fmax" => Update::Float(Op::Fmax),
            "fmin" => Update::Float(Op::Fmin),
            _ => Update::Native(
                Rmw::from_name(word)
                    .ok_or_else(|| refuse::unsupported(format!("`atomicrmw {word}`")))?,
            ),
        };
        let address = self.pointer()?;
        let x = self.next_typed_value()?;
        let suits = match word {
            "xchg" => true,
            _ if word.starts_with('f') => matches!(x.ty.lane(), Ty::Float(_) | Ty::OtherFloat(_)),
            _ => matches!(x.ty, Ty::Int(_) | Ty::Ptr),
        };
        require(suits, word, "another type", &x)?;
        self.options()?;
        self.emit.update(update, address, &x)
    }

    pub(super) fn va_arg(&mut self) -> Result<Operand> {
        let list = self.pointer()?;
        self.cursor.expect(Token::Comma)?;
        let ty = self.ty()?;
        self.emit.next_argument(list, &ty)
    }

    /// Reads `atomic` and `volatile`. Every atomic access becomes sequentially consistent.
    #[inline]
    fn access(&mut self) -> Access {
        match (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile")) {
            (true, _) => Access::Atomic,
            (_, true) => Access::Volatile,
            _ => Access::Plain,
        }
    }

    /// Reads what may follow the operands, and gives the alignment.
    #[inline]
    fn options(&mut self) -> Result<Option<u32>> {
        while matches!(
            self.cursor.word(),
            "syncscope" | "unordered" | "monotonic" | "acquire" | "release" | "acq_rel" | "seq_cst"
        ) {
            self.cursor.advance();
            self.cursor.skip_arguments()?;
        }
        let mut align = None;
        while self.cursor.eat(Token::Comma) {
            if self.cursor.word() == "addrspace" {
                address_space(&mut self.cursor)?;
            } else {
                self.cursor.expect_word("align")?;
                align = Some(self.cursor.alignment()?);
            }
        }
        Ok(align)
    }
}
