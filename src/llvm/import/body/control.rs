//! Terminators and phis.

use super::super::cursor::Cursor;
use super::super::emit::Operand;
use super::super::lexer::Token;
use super::super::types::Ty;
use super::Body;
use super::expression::require;
use crate::ir::{Block, Function, IdSet, Inst, IntCond, Op, Position, Type};
use crate::{Error, Result};

/// A phi whose inputs are read last, when they are all defined and each predecessor has an end for
/// the code of a constant expression.
pub(super) struct PendingPhi<'t> {
    inputs: Cursor<'t>,
    ty: Ty,
    /// One for each part.
    phis: smallvec::SmallVec<[Inst; 2]>,
    position: Option<Position>,
}

impl Body<'_> {
    pub(super) fn phi(&mut self) -> Result<Operand> {
        self.skip_flags()?;
        let ty = self.ty()?;
        let result = self.emit.make(&ty, Function::add_register)?;
        let phis = result
            .parts
            .iter()
            .map(|&part| self.emit.build().inst(Op::Phi, &[], &[], &[part]))
            .collect();
        self.phis.push(PendingPhi { inputs: self.cursor, ty, phis, position: self.emit.position });
        while self.cursor.token == Token::OpenBracket {
            self.cursor.skip()?;
            if !self.cursor.eat(Token::Comma) {
                break;
            }
        }
        Ok(result)
    }

    pub(super) fn fill_phis(&mut self) -> Result<()> {
        for pending in std::mem::take(&mut self.phis) {
            (self.cursor, self.emit.position) = (pending.inputs, pending.position);
            while self.cursor.eat(Token::OpenBracket) {
                self.phi_input(&pending).map_err(|error| pending.inputs.locate(error))?;
                if !self.cursor.eat(Token::Comma) {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Reads `value, %block ]`. The block is read first, since the value may need code there.
    fn phi_input(&mut self, pending: &PendingPhi) -> Result<()> {
        let value_at = self.cursor;
        let mut angles = 0;
        while angles > 0 || !matches!(self.cursor.token, Token::Comma | Token::CloseBracket) {
            angles += i32::from(self.cursor.token == Token::OpenAngle);
            angles -= i32::from(self.cursor.token == Token::CloseAngle);
            self.cursor.skip()?;
        }
        self.cursor.expect(Token::Comma)?;
        let label = self.block()?;
        self.cursor.expect(Token::CloseBracket)?;
        let after = std::mem::replace(&mut self.cursor, value_at);

        let block = pending.phis.first().map(|&phi| self.emit.func.block_of(phi));
        let unwinding = block.and_then(|block| self.exceptions.source(label, block));
        self.emit.block = unwinding.or(self.last_piece[label]).unwrap_or(label);
        let value = self.value(pending.ty.clone())?;
        self.cursor.expect(Token::Comma)?;
        self.cursor = after;
        // LLVM repeats an input for each edge from the same block.
        for (&phi, &part) in pending.phis.iter().zip(&value.parts) {
            self.emit.func.set_phi_input(phi, self.emit.block, part);
        }
        Ok(())
    }

    /// Reads `label %name`.
    #[inline]
    pub(super) fn target(&mut self) -> Result<Block> {
        self.cursor.expect_word("label")?;
        self.block()
    }

    fn next_target(&mut self) -> Result<Block> {
        self.cursor.expect(Token::Comma)?;
        self.target()
    }

    pub(super) fn branch(&mut self) -> Result<()> {
        if self.cursor.word() == "label" {
            let target = self.target()?;
            self.emit.build().jump(target);
            return Ok(());
        }
        let condition = self.typed_value()?;
        condition.expect(&Ty::BOOL)?;
        let (if_true, if_false) = (self.next_target()?, self.next_target()?);
        self.emit.build().br(condition.value(), if_true, if_false);
        Ok(())
    }

    pub(super) fn switch(&mut self) -> Result<()> {
        let x = self.typed_value()?;
        require(matches!(x.ty, Ty::Int(_)), "switch", "an integer", &x)?;
        let is_wide = x.parts.len() > 1;
        let mut operands = vec![if is_wide { self.emit.func.int(Type::I32, 0) } else { x.value() }];
        let mut targets = vec![self.next_target()?];
        self.cursor.expect(Token::OpenBracket)?;
        while !self.cursor.eat(Token::CloseBracket) {
            let mut case = self.typed_value()?;
            case.expect(&x.ty)?;
            // A wide switch is over the number of the case that matches.
            if is_wide {
                let matches = self.emit.compare(IntCond::Eq, &x, &case);
                case = self.emit.int(32, targets.len() as i64);
                operands[0] = self.emit.build().select(matches, case.value(), operands[0]);
            }
            operands.push(case.value());
            targets.push(self.next_target()?);
        }
        self.emit.build().inst(Op::Switch, &operands, &targets, &[]);
        Ok(())
    }

    /// A `switch` over the numbers that stand for block addresses.
    pub(super) fn indirect_branch(&mut self) -> Result<()> {
        let address = self.pointer()?;
        self.cursor.expect(Token::Comma)?;
        self.cursor.expect(Token::OpenBracket)?;
        let numbers = self.unit.block_numbers.get(&*self.name);
        // A target whose address is never taken keeps its edge, under a number that nothing has.
        let mut spare = numbers.map_or(0, |numbers| numbers.len() as i64);
        let (mut cases, mut seen) = (Vec::new(), IdSet::new());
        while !self.cursor.eat(Token::CloseBracket) {
            if !cases.is_empty() {
                self.cursor.expect(Token::Comma)?;
            }
            let name = self.cursor.next();
            let target = self.target()?;
            let number = numbers.and_then(|numbers| numbers.get(&name.local_name()).copied());
            spare += i64::from(number.is_none());
            if seen.insert(target) {
                cases.push((number.unwrap_or(spare), target));
            }
        }
        let (nowhere, position) = (self.emit.func.add_block(), self.emit.position);
        self.emit.func.append(nowhere).with_position(position).effect(Op::Unreachable, &[]);
        let mut build = self.emit.build();
        let number = build.cast(Op::Ptrtoint, address, Type::I64);
        build.switch(number, nowhere, &cases);
        Ok(())
    }

    pub(super) fn ret(&mut self) -> Result<()> {
        let result = match self.ty()? {
            Ty::Void => Operand::void(),
            ty => self.value(ty)?,
        };
        if result.ty != self.result.0 {
            return Err(Error::new(format!(
                "the function returns `{}`, not `{}`",
                self.result.0, result.ty
            )));
        }
        self.note_return(&result)?;
        self.emit.ret(&result, self.result.1)
    }

    pub(super) fn unreachable(&mut self) -> Result<()> {
        self.emit.build().effect(Op::Unreachable, &[]);
        Ok(())
    }
}
