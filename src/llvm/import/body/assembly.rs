//! Inline assembly without instructions. It is a barrier, and its constraints alone move values.

use super::super::emit::{Argument, Operand};
use super::super::lexer::Token;
use super::super::refuse;
use super::super::types::Ty;
use super::super::vocabulary::Kind;
use super::Body;
use crate::Result;
use crate::ir::{Access, Op, Type};

/// One operand of the statement.
struct Constraint<'a> {
    /// The first alternative, without the marks before it: `r`, `0` or `{rax}`.
    code: &'a str,
    is_output: bool,
    /// An input's value, or the address of an output in memory.
    argument: Option<&'a Argument>,
}

impl Body<'_> {
    pub(super) fn inline_assembly(&mut self, result: &Ty) -> Result<Operand> {
        while self.cursor.token == Token::Word {
            self.unit.warnings.check(Kind::Keyword, self.cursor.word(), &self.cursor)?;
            self.cursor.advance();
        }
        let template = self.cursor.take(Token::String)?;
        if !template.name().trim().is_empty() {
            return Err(template.locate(refuse::inline_assembly()));
        }
        self.cursor.expect(Token::Comma)?;
        let text = self.cursor.take(Token::String)?.name();
        let args = self.arguments()?;
        self.call_attributes()?;
        self.emit.build().effect(Op::Barrier, &[]);

        let constraints = constraints(&text, &args);
        let mut results =
            if *result == Ty::Void { Operand::void() } else { self.emit.zero(result)? };
        let mut field = 0;
        for (index, output) in constraints.iter().enumerate().filter(|(_, it)| it.is_output) {
            let value = self.output(index, &constraints)?;
            if let Some(address) = output.argument {
                value.map_or(Ok(()), |value| self.store_output(&value, address))?;
                continue;
            }
            let path = [field];
            let (ty, range) =
                results.locate(if let Ty::Struct(_) = result { &path } else { &[] })?;
            field += 1;
            if let Some(value) = value {
                results.parts[range].copy_from_slice(&self.reinterpret(&value, &ty)?.parts);
            }
        }
        Ok(results)
    }

    /// The value of the output `index`. `None` if it is whatever LLVM's choice of a place held.
    fn output(&mut self, index: usize, constraints: &[Constraint]) -> Result<Option<Operand>> {
        let register = named_register(constraints[index].code);
        let is_source = |input: &&Constraint| {
            let shares_register = register.is_some() && named_register(input.code) == register;
            !input.is_output && (input.code.parse() == Ok(index) || shares_register)
        };
        if let Some((input, _)) = constraints.iter().find(is_source).and_then(|it| it.argument) {
            return Ok(Some(input.clone()));
        }
        match register {
            None => Ok(None),
            Some("sp") => {
                let top = self.emit.build().value(Op::StackSave, Type::Ptr, &[]);
                Ok(Some(Operand::new(Ty::Ptr, top)))
            }
            Some(_) => {
                let code = constraints[index].code;
                Err(refuse::unsupported(format!(
                    "reading the register `{code}` by inline assembly"
                )))
            }
        }
    }

    fn store_output(&mut self, value: &Operand, (address, manner): &Argument) -> Result<()> {
        address.expect(&Ty::Ptr)?;
        let value = match manner.element_bits {
            bits if bits == 0 || bits == value.bits() => value.clone(),
            bits => self.reinterpret(value, &Ty::Int(bits))?,
        };
        self.emit.store(&value, address.value(), Access::Plain)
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

/// Reads `=r,=*m,0,~{memory}`. Each input takes an argument, and so does each output with a `*`.
fn constraints<'a>(text: &'a str, args: &'a [Argument]) -> Vec<Constraint<'a>> {
    let mut args = args.iter();
    let operands = text.split(',').filter(|it| !it.is_empty() && !it.starts_with('~'));
    let constraint = |text: &'a str| {
        let is_output = text.starts_with('=');
        let first = text.split('|').next().unwrap_or(text);
        let argument = if is_output && !text.contains('*') { None } else { args.next() };
        Constraint { code: first.trim_start_matches(['=', '*', '&', '%']), is_output, argument }
    };
    operands.map(constraint).collect()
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
