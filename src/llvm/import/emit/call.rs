//! Values on their way into and out of calls, in the form that [`Convention`] describes.

use super::super::abi::{Convention, is_packed};
use super::super::refuse;
use super::super::types::Ty;
use super::{Emitter, Operand, Parts};
use crate::Result;
use crate::ir::{Access, Attrs, Linkage, Op, Passing, Signature, Type, Value};

pub(in super::super) type Argument = (Operand, Passing);

impl Emitter<'_> {
    /// `fixed` is the number of `args` before the `...` of a variadic call.
    pub fn call(
        &mut self,
        callee: Value,
        args: &[Argument],
        fixed: Option<usize>,
        result: (&Ty, Passing),
        attrs: Attrs,
    ) -> Result<Operand> {
        let convention =
            Convention::new(args.iter().map(|(x, passing)| (&x.ty, *passing)), fixed, result)?;
        let symbol = self.func.as_symbol(callee);
        let declared = symbol.map(|symbol| &self.symbols[symbol]);
        let is_foreign = symbol.is_some_and(|symbol| !self.unit.has_body.contains(symbol));
        for (index, ty) in args.iter().map(|(x, _)| &x.ty).enumerate().chain([(0, result.0)]) {
            check_vector(ty, is_foreign || fixed.is_some_and(|fixed| index >= fixed))?;
        }

        let mut operands = smallvec::SmallVec::<[Value; 8]>::new();
        let memory =
            convention.returns_in_memory.then(|| self.scratch(8 * convention.results.len() as u64));
        operands.extend(memory);
        for (x, passing) in args {
            operands.extend_from_slice(&self.outgoing(x, *passing)?);
        }
        if let Some(order) = &convention.order {
            let padding = self.func.int(Type::I64, 0);
            operands = order.iter().map(|from| from.map_or(padding, |at| operands[at])).collect();
        }
        let attrs = convention.honest(attrs | declared.map_or(Attrs::NONE, |it| it.attrs()));
        let suits = declared.and_then(|it| it.signature()).is_some_and(|it| convention.suits(it));
        let op = match symbol {
            Some(symbol) if suits => Op::Call(symbol, attrs),
            _ => {
                operands.insert(0, callee);
                Op::CallIndirect(self.func.add_signature(&convention.signature()), attrs)
            }
        };
        let mut results: Parts =
            convention.direct_results().iter().map(|it| self.func.add_register(it.ty)).collect();
        self.build().inst(op, &operands, &[], &results);
        if let Some(memory) = memory {
            for (result, offset) in convention.results.iter().zip((0..).step_by(8)) {
                let at = self.offset(memory, offset);
                results.push(self.build().load(result.ty, at));
            }
        }
        self.incoming(result.0, &mut &results[..])
    }

    /// The signature of the function whose address `callee` is, if that is known.
    pub fn declared_signature(&self, callee: Value) -> Option<&Signature> {
        self.symbols[self.func.as_symbol(callee)?].signature()
    }

    /// Calls a function of the C or maths library, or of the compiler's run-time library.
    pub fn call_library(
        &mut self,
        name: &str,
        operands: &[Operand],
        result: &Ty,
    ) -> Result<Operand> {
        let args: Vec<_> = operands.iter().map(|x| (x.clone(), Passing::Direct)).collect();
        let result = (result, Passing::Direct);
        let known =
            self.symbols.find(name).filter(|&it| self.symbols[it].linkage() != Linkage::Internal);
        let Some(symbol) = known else {
            let convention =
                Convention::new(operands.iter().map(|x| (&x.ty, Passing::Direct)), None, result)?;
            self.missing.push((name.to_owned(), convention.signature()));
            return self.zero(result.0);
        };
        let writes = operands.iter().any(|x| x.ty == Ty::Ptr);
        let callee = self.func.address(symbol);
        self.call(callee, &args, None, result, if writes { Attrs::NONE } else { Attrs::READNONE })
    }

    /// The values of the parameters, whose types are `types`.
    pub fn parameters<'t>(
        &mut self,
        convention: &Convention,
        types: impl Iterator<Item = &'t Ty>,
    ) -> Result<Vec<Operand>> {
        let mut values = self.func.params().to_vec();
        for (from, &param) in convention.order.iter().flatten().zip(self.func.params()) {
            if let Some(at) = *from {
                values[at] = param;
            }
        }
        let mut rest = &values[usize::from(convention.returns_in_memory)..];
        types.map(|ty| self.incoming(ty, &mut rest)).collect()
    }

    pub fn ret(&mut self, x: &Operand, passing: Passing) -> Result<()> {
        let mut results = self.outgoing(x, passing)?;
        if results.len() > self.func.signature().results().len() {
            for (result, offset) in std::mem::take(&mut results).into_iter().zip((0..).step_by(8)) {
                let at = self.offset(self.func.params()[0], offset);
                self.build().effect(Op::Store(Access::Plain), &[result, at]);
            }
        }
        self.build().ret(&results);
        Ok(())
    }

    #[inline]
    fn outgoing(&mut self, x: &Operand, passing: Passing) -> Result<Parts> {
        if x.ty.compound().is_none() {
            let is_odd = matches!(x.ty, Ty::Int(..64)) && x.ty.native().is_none();
            return Ok(self.filled(x, is_odd && passing == Passing::SignExt));
        }
        let (mut values, mut rest) = (Parts::new(), &x.parts[..]);
        for (_, leaf) in x.ty.leaves()? {
            let parts;
            (parts, rest) = rest.split_at(leaf.part_count() as usize);
            if is_packed(leaf) {
                let bits = self.pack(&Operand { ty: leaf.clone(), parts: parts.into() });
                values.push(self.folded(Op::Bitcast, Type::F64, &bits.parts));
            } else {
                values.extend_from_slice(parts);
            }
        }
        Ok(values)
    }

    /// Takes a value of type `ty` off the front of `values`.
    #[inline]
    fn incoming(&mut self, ty: &Ty, values: &mut &[Value]) -> Result<Operand> {
        let mut take = |count: u64| {
            let taken;
            (taken, *values) = values.split_at(count as usize);
            Parts::from_slice(taken)
        };
        if ty.native().is_some() || matches!(ty, Ty::Void) {
            return Ok(Operand { ty: ty.clone(), parts: take(ty.part_count()) });
        }
        let mut parts = Parts::new();
        for (_, leaf) in ty.leaves()? {
            parts.extend(match *leaf {
                // C leaves anything in the spare bits.
                Ty::Int(bits) => self.wrap(bits, take(leaf.part_count())).parts,
                _ if is_packed(leaf) => {
                    let bits = self.pack(&Operand { ty: Ty::Float(Type::F64), parts: take(1) });
                    self.unpack(&bits, leaf)?.parts
                }
                _ => take(leaf.part_count()),
            });
        }
        Ok(Operand { ty: ty.clone(), parts })
    }
}

/// C expects a long vector in one register. Split into lanes, it only suits a function that was
/// imported the same way and names its parameters.
#[inline]
fn check_vector(ty: &Ty, faces_c: bool) -> Result<()> {
    match faces_c && ty.lane_count().is_some() && ty.bits() > 64 {
        true => Err(refuse::unsupported(format!(
            "passing `{ty}` to an external function or through `...`"
        ))),
        false => Ok(()),
    }
}
