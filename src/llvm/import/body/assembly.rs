//! Reads inline assembly. Text without instructions is a barrier, and its constraints alone move values.

use super::super::assembly::{Constraint, Constraints, Statement, is_idle};
use super::super::emit::{Argument, Binding, Operand, bind};
use super::super::lexer::Token;
use super::super::refuse;
use super::super::types::Ty;
use super::super::vocabulary::Kind;
use super::Body;
use crate::Result;
use crate::ir::{Access, Op, Type};

impl Body<'_> {
    pub(super) fn inline_assembly(&mut self, result: &Ty) -> Result<Operand> {
        let mut words = Vec::new();
        while self.cursor.token == Token::Word {
            self.unit.warnings.check(Kind::Keyword, self.cursor.word(), &self.cursor)?;
            words.push(self.cursor.word());
            self.cursor.advance();
        }
        let template = self.cursor.take(Token::String)?;
        self.cursor.expect(Token::Comma)?;
        let constraints = self.cursor.take(Token::String)?.name();
        let args = self.arguments()?;
        self.call_attributes()?;
        let statement = Statement {
            template: &template.name(),
            constraints: Constraints::parse(&constraints),
            is_intel: words.contains(&"inteldialect"),
            is_volatile: words.contains(&"sideeffect"),
            may_unwind: words.contains(&"unwind"),
            offset: template.offset(),
        };
        match is_idle(statement.template, self.unit.target.abi()) {
            true => self.barrier(&statement.constraints.operands, &args, result),
            false => self.emit.assembly(&statement, &args, result),
        }
    }

    fn barrier(
        &mut self,
        operands: &[Constraint],
        args: &[Argument],
        result: &Ty,
    ) -> Result<Operand> {
        self.emit.build().effect(Op::Barrier, &[]);
        let bindings = bind(operands, args, result)?;
        let mut results = self.emit.blank_result(result)?;
        for index in (0..operands.len()).filter(|&index| operands[index].is_output) {
            let source = source(index, operands).map(|at| (&bindings[at], &operands[at]));
            let value = match (source, &bindings[index]) {
                (Some((Binding::Argument(from), input)), to) if input.is_indirect => match to {
                    Binding::Result(_, ty) => self.emit.load(ty, from.0.value(), Access::Plain)?,
                    Binding::Argument(to) => {
                        self.emit.copy_element(from, to)?;
                        continue;
                    }
                },
                (Some((Binding::Argument((input, _)), _)), _) => input.clone(),
                _ => match self.untied_output(&operands[index])? {
                    Some(value) => value,
                    None => continue,
                },
            };
            self.emit.deliver(&value, &bindings[index], &mut results)?;
        }
        Ok(results)
    }

    /// The value of an output without a [`source`]. `None` if it is whatever LLVM's choice of a place held.
    fn untied_output(&mut self, output: &Constraint) -> Result<Option<Operand>> {
        let code = first_code(output);
        match named_register(code) {
            None => Ok(None),
            Some("sp") => {
                let top = self.emit.build().value(Op::StackSave, Type::Ptr, &[]);
                Ok(Some(Operand::new(Ty::Ptr, top)))
            }
            Some(_) => Err(refuse::unsupported(format!(
                "reading the register `{code}` by inline assembly"
            ))),
        }
    }
}

/// The input that is tied to the output `index`, or shares its register.
fn source(index: usize, operands: &[Constraint]) -> Option<usize> {
    let register = named_register(first_code(&operands[index]));
    operands.iter().position(|input| {
        let code = first_code(input);
        let shares_register = register.is_some() && named_register(code) == register;
        !input.is_output && (code.parse() == Ok(index) || shares_register)
    })
}

fn first_code<'a>(operand: &Constraint<'a>) -> &'a str {
    operand.codes(0).first().copied().unwrap_or_default()
}

/// The register in `{rax}`, by one name for all its widths: `ax` for `eax`, and `0` for `x0` and `w0`.
fn named_register(code: &str) -> Option<&str> {
    let name = code.strip_prefix('{')?.strip_suffix('}')?;
    Some(match name.as_bytes() {
        [b'r' | b'e' | b'w', b'a'..=b'z', _] => &name[1..],
        [b'x' | b'w', b'0'..=b'9', ..] => &name[1..],
        [b'r', b'0'..=b'9', ..] => name.trim_end_matches(['d', 'w', 'b']),
        _ => name,
    })
}
