//! Running a statement of inline assembly: a call of its [`Wrapper`].

use super::super::assembly::{
    Constraint, Flow, Known, MAX_DIRECT_RESULTS, Shape, Statement, Wrapper,
};
use super::super::refuse;
use super::super::types::Ty;
use super::{Argument, Emitter, Operand, Parts};
use crate::ir::{Access, Attrs, Op, Symbol, Type, Value};
use crate::{Error, Result};

/// An operand of a statement, as the call has it.
pub(in super::super) enum Binding<'a> {
    /// An input, or the address of an indirect operand.
    Argument(&'a Argument),
    /// An output that is the member of the result at this path, and has this type.
    Result(Option<u64>, Ty),
}

/// Pairs each operand with an argument or with a member of the result.
pub(in super::super) fn bind<'a>(
    operands: &[Constraint],
    args: &'a [Argument],
    result: &Ty,
) -> Result<Vec<Binding<'a>>> {
    let mut args = args.iter();
    let mut members: Vec<_> = match result {
        Ty::Void => Vec::new(),
        Ty::Struct(record) => {
            let fields = record.fields.iter().zip(0..);
            fields.map(|((_, ty), index)| Binding::Result(Some(index), ty.clone())).collect()
        }
        _ => vec![Binding::Result(None, result.clone())],
    };
    members.reverse();
    let bind = |operand: &Constraint| match operand.takes_argument() {
        true => args
            .next()
            .filter(|(x, _)| !operand.is_indirect || x.ty == Ty::Ptr)
            .map(Binding::Argument),
        false => members.pop(),
    };
    let bindings: Option<Vec<_>> = operands.iter().map(bind).collect();
    bindings
        .filter(|_| args.next().is_none() && members.is_empty())
        .ok_or_else(|| Error::new("the constraints do not match the arguments and the result"))
}

impl Emitter<'_> {
    pub fn assembly(
        &mut self,
        statement: &Statement,
        args: &[Argument],
        result: &Ty,
    ) -> Result<Operand> {
        let operands = &statement.constraints.operands;
        let mut bindings = bind(operands, args, result)?;
        let shapes: Vec<_> = operands.iter().zip(&bindings).map(|it| self.shape(it)).collect();
        let Wrapper { body, flows, ties } = Wrapper::new(statement, &shapes, self.unit)?;
        let name = self.unit.assembly.add(body, self.position);

        // An input in memory starts out in the memory of the output that it is tied to.
        for index in (0..operands.len()).filter(|&index| operands[index].is_indirect) {
            if let Binding::Argument(from) = bindings[index]
                && let Some(&Binding::Argument(to)) = ties[index].map(|to| &bindings[to])
            {
                self.copy_element(from, to)?;
                bindings[index] = Binding::Argument(to);
            }
        }

        let mut inputs = Vec::new();
        let mut output_words = 0;
        for (binding, &flow) in bindings.iter().zip(&flows) {
            match (binding, flow) {
                (_, Flow::Out(words)) => output_words += words as usize,
                (Binding::Argument((x, _)), Flow::In(words)) => {
                    let bits = self.reinterpret(x, &Ty::Int(64 * words))?;
                    inputs.extend(bits.parts.iter().map(|&word| Operand::new(Ty::I64, word)));
                }
                (Binding::Argument((x, _)), Flow::Written) => {
                    if let Some((symbol, _)) = self.symbolic_address(x.value()) {
                        self.unit.assembly.add_operand(symbol, &self.symbols[symbol]);
                    }
                }
                (Binding::Result(..), _) => {}
            }
        }
        let words = self.call_wrapper(&name, inputs, output_words, promises(statement))?;

        let mut results = self.blank_result(result)?;
        let mut rest = &words[..];
        for (binding, &flow) in bindings.iter().zip(&flows) {
            let Flow::Out(count) = flow else { continue };
            let parts;
            (parts, rest) = rest.split_at(count as usize);
            let value = Operand { ty: Ty::Int(64 * count), parts: parts.into() };
            self.deliver(&value, binding, &mut results)?;
        }
        Ok(results)
    }

    /// Where outputs are [delivered](Self::deliver). One that never is stays zero.
    pub fn blank_result(&mut self, ty: &Ty) -> Result<Operand> {
        if *ty == Ty::Void { Ok(Operand::void()) } else { self.zero(ty) }
    }

    /// Puts the `value` of an output in memory, or among the `results`.
    pub fn deliver(&mut self, value: &Operand, to: &Binding, results: &mut Operand) -> Result<()> {
        match to {
            Binding::Argument((address, manner)) => {
                let value = match manner.element_bits {
                    bits if bits == 0 || [0, bits].contains(&value.bits()) => value.clone(),
                    bits => self.reinterpret(value, &Ty::Int(bits))?,
                };
                self.store(&value, address.value(), Access::Plain)
            }
            Binding::Result(path, ty) => {
                let (_, range) = results.locate(path.as_slice())?;
                results.parts[range].copy_from_slice(&self.reinterpret(value, ty)?.parts);
                Ok(())
            }
        }
    }

    /// Gives one indirect operand the value of another.
    pub fn copy_element(&mut self, from: &Argument, to: &Argument) -> Result<()> {
        let size = from.1.element_size.min(to.1.element_size);
        let (from, to) = (from.0.value(), to.0.value());
        if from == to {
            return Ok(());
        }
        if size == 0 {
            return Err(refuse::unsupported("a tied operand of assembly without a size"));
        }
        let size = self.func.int(Type::I64, size.into());
        self.build().effect(Op::Memcpy, &[to, from, size]);
        Ok(())
    }

    fn call_wrapper(
        &mut self,
        name: &str,
        mut inputs: Vec<Operand>,
        output_words: usize,
        attrs: Attrs,
    ) -> Result<Parts> {
        let with_effects = attrs.without(Attrs::READNONE | Attrs::READONLY);
        if output_words == 0 {
            return Ok(self.call_c(name, &inputs, &Ty::Void, with_effects)?.parts);
        }
        let words = Ty::Int(64 * output_words as u32);
        if output_words <= MAX_DIRECT_RESULTS {
            return Ok(self.call_c(name, &inputs, &words, attrs)?.parts);
        }
        let buffer = self.scratch(8 * output_words as u64);
        inputs.insert(0, Operand::new(Ty::Ptr, buffer));
        self.call_c(name, &inputs, &Ty::Void, with_effects)?;
        Ok(self.load(&words, buffer, Access::Plain)?.parts)
    }

    fn shape(&self, (operand, binding): (&Constraint, &Binding)) -> Shape {
        match binding {
            Binding::Result(_, ty) => Shape { bits: ty.bits(), known: None },
            Binding::Argument((_, manner)) if operand.is_indirect => {
                Shape { bits: manner.element_bits, known: None }
            }
            Binding::Argument((x, _)) => Shape { bits: x.bits(), known: self.known(x) },
        }
    }

    fn known(&self, x: &Operand) -> Option<Known> {
        x.ty.native().filter(|ty| !ty.is_float())?;
        if let Some(constant) = self.func.as_constant(x.value()) {
            let number = if x.ty == Ty::BOOL { constant.bits() as i64 } else { constant.signed() };
            return Some(Known::Number(number));
        }
        let (symbol, offset) = self.symbolic_address(x.value())?;
        let name = self.unit.assembly.spelling(symbol, &self.symbols[symbol]);
        Some(Known::Address(if offset == 0 { name } else { format!("{name}{offset:+}") }))
    }

    fn symbolic_address(&self, mut value: Value) -> Option<(Symbol, i64)> {
        if let Some((Op::Ptrtoint, &[pointer])) = self.func.def_view(value) {
            value = pointer;
        }
        match self.func.def_view(value) {
            Some((Op::Ptradd, &[base, offset])) => {
                self.func.as_symbol(base).zip(self.func.as_int(offset))
            }
            _ => Some((self.func.as_symbol(value)?, 0)),
        }
    }
}

/// What is not volatile is only run for its outputs, and touches only the memory that it names.
fn promises(statement: &Statement) -> Attrs {
    let constraints = &statement.constraints;
    let in_memory = constraints.operands.iter().filter(|it| it.is_indirect);
    match in_memory.map(|it| it.is_output).max() {
        _ if statement.may_unwind => Attrs::NONE,
        _ if statement.is_volatile || constraints.clobbers.contains(&"memory") => Attrs::NOUNWIND,
        None => Attrs::READNONE,
        Some(false) => Attrs::READONLY,
        Some(true) => Attrs::NOUNWIND,
    }
}
