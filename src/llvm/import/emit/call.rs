//! Values on their way into and out of calls, in the form that [`Convention`] describes.

use super::super::abi::{Convention, Source, slot_size};
use super::super::attributes::Manner;
use super::super::refuse;
use super::super::types::Ty;
use super::{Emitter, Operand, Parts};
use crate::Result;
use crate::ir::{Access, Attrs, Constant, Linkage, Op, Passing, Signature, Type, Value};

pub(in super::super) type Argument = (Operand, Manner);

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
        let params = args.iter().map(|(x, manner)| (&x.ty, *manner));
        let convention = Convention::new(&self.unit.target, params, fixed, result)?;
        let symbol = self.func.as_symbol(callee);
        let foreign = symbol.filter(|&symbol| !self.unit.has_body.contains(symbol));
        for (index, ty) in args.iter().map(|(x, _)| &x.ty).enumerate().chain([(0, result.0)]) {
            if ty.compound().is_some() && (foreign.is_some() || fixed.is_some_and(|at| index >= at))
            {
                self.require_form_for_c(ty)?;
            }
        }
        // The declaration does not show the variadic arguments, and may differ from the call.
        let mark = attrs.abi() | convention.binding;
        if mark != Attrs::NONE && (fixed.is_some() || mark == Attrs::ABI_PRIVATE) {
            self.marks.extend(foreign.map(|callee| (callee, mark)));
        }
        let attrs = if symbol.is_none() { attrs | mark } else { attrs.without(mark) };

        let declared = symbol.map(|symbol| &self.symbols[symbol]);
        let mut operands = smallvec::SmallVec::<[Value; 8]>::new();
        let size = || convention.results.iter().map(|result| slot_size(result.ty)).sum();
        let memory = convention.returns_in_memory.then(|| self.scratch(size()));
        operands.extend(memory);
        for (index, (x, manner)) in args.iter().enumerate() {
            match x.ty.is_x87() {
                true => operands.push(self.x87_argument(index, x)?),
                false => operands.extend_from_slice(&self.outgoing(x, manner.passing)?),
            }
        }
        if let Some(sources) = &convention.sources {
            operands = sources.iter().map(|&source| self.arranged(source, &operands)).collect();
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
        let call = self.build().inst(op, &operands, &[], &results);
        if let Some(memory) = memory {
            let mut offset = 0;
            for result in &convention.results {
                let at = self.offset(memory, offset);
                results.push(self.build().load(result.ty, at));
                offset += slot_size(result.ty) as i64;
            }
        }
        self.fit_x87_results(Op::Zext, &convention.results, &mut results);
        let value = self.incoming(result.0, &mut &results[..]);
        self.last_call = Some(call);
        value
    }

    /// The signature of the function whose address `callee` is, if that is known.
    pub fn declared_signature(&self, callee: Value) -> Option<&Signature> {
        self.symbols[self.func.as_symbol(callee)?].signature()
    }

    /// Calls a function of the maths library or of the compiler's own, for its result alone.
    pub fn call_library(
        &mut self,
        name: &str,
        operands: &[Operand],
        result: &Ty,
    ) -> Result<Operand> {
        let writes = operands.iter().any(|x| x.ty == Ty::Ptr);
        self.call_c(name, operands, result, if writes { Attrs::NONE } else { Attrs::READNONE })
    }

    /// The same for a function of which just `attrs` is known.
    pub fn call_c(
        &mut self,
        name: &str,
        operands: &[Operand],
        result: &Ty,
        attrs: Attrs,
    ) -> Result<Operand> {
        let args: Vec<_> = operands.iter().map(|x| (x.clone(), Manner::PLAIN)).collect();
        let result = (result, Passing::Direct);
        let known =
            self.symbols.find(name).filter(|&it| self.symbols[it].linkage() != Linkage::Internal);
        let Some(symbol) = known else {
            let params = operands.iter().map(|x| (&x.ty, Manner::PLAIN));
            let convention = Convention::new(&self.unit.target, params, None, result)?;
            self.missing.push((name.to_owned(), convention.signature()));
            return self.zero(result.0);
        };
        let callee = self.func.address(symbol);
        self.call(callee, &args, None, result, attrs)
    }

    /// The values of the parameters, whose types are `types`.
    pub fn parameters<'t>(
        &mut self,
        convention: &Convention,
        types: impl Iterator<Item = &'t Ty>,
    ) -> Result<Vec<Operand>> {
        let mut values = self.func.params().to_vec();
        if let Some(sources) = &convention.sources {
            values = self.scalars(sources, &values);
        }
        let mut rest = &values[usize::from(convention.returns_in_memory)..];
        let parameter = |ty: &Ty| match ty.is_x87() {
            true => {
                let copy = self.incoming(&Ty::Ptr, &mut rest)?;
                self.load(ty, copy.value(), Access::Plain)
            }
            false => self.incoming(ty, &mut rest),
        };
        types.map(parameter).collect()
    }

    pub fn ret(&mut self, x: &Operand, passing: Passing) -> Result<()> {
        let mut results = self.outgoing(x, passing)?;
        if results.len() > self.func.signature().results().len() {
            let mut offset = 0;
            for result in std::mem::take(&mut results) {
                let at = self.offset(self.func.params()[0], offset);
                self.build().effect(Op::Store(Access::Plain), &[result, at]);
                offset += slot_size(self.func.ty(result)) as i64;
            }
        }
        if self.func.signature().x87_results() > 0 {
            let declared = self.func.signature().results().to_vec();
            self.fit_x87_results(Op::Trunc, &declared, &mut results);
        }
        self.build().ret(&results);
        Ok(())
    }

    /// The argument that `source` describes.
    fn arranged(&mut self, source: Source, scalars: &[Value]) -> Value {
        match source {
            Source::Scalar(at) => scalars[at],
            Source::Padding(ty) => self.func.constant(Constant::zero(ty)),
            Source::Floats(low, high) => {
                let high = high.map_or_else(|| self.func.constant(0f32), |at| scalars[at]);
                let ty = Ty::vector(Ty::Float(Type::F32), 2);
                let bits =
                    self.pack(&Operand { ty, parts: Parts::from_slice(&[scalars[low], high]) });
                self.folded(Op::Bitcast, Type::F64, &bits.parts)
            }
        }
    }

    /// The reverse of [`arranged`](Self::arranged), for all the parameters.
    fn scalars(&mut self, sources: &[Source], params: &[Value]) -> Vec<Value> {
        let mut scalars = Vec::new();
        for (&source, &param) in sources.iter().zip(params) {
            match source {
                Source::Scalar(at) => scalars.push((at, param)),
                Source::Padding(_) => {}
                Source::Floats(low, high) => {
                    let bits = self.folded(Op::Bitcast, Type::I64, &[param]);
                    for (at, shift) in [low].into_iter().chain(high).zip([0, 32]) {
                        let lowered = self.op(Op::Lshr, bits, shift);
                        let half = self.folded(Op::Trunc, Type::I32, &[lowered]);
                        scalars.push((at, self.folded(Op::Bitcast, Type::F32, &[half])));
                    }
                }
            }
        }
        scalars.sort_by_key(|&(at, _)| at);
        scalars.into_iter().map(|(_, value)| value).collect()
    }

    /// C expects a vector in one register. Split into several, it only suits a function that was
    /// imported the same way and names its parameters.
    fn require_form_for_c(&self, ty: &Ty) -> Result<()> {
        match ty.leaves()?.iter().all(|(_, leaf)| self.unit.target.abi().suits_c(leaf)) {
            true => Ok(()),
            false => Err(refuse::unsupported(format!(
                "passing `{ty}` to an external function or through `...`"
            ))),
        }
    }

    #[inline]
    fn outgoing(&mut self, x: &Operand, passing: Passing) -> Result<Parts> {
        if x.ty.compound().is_none() && !x.ty.is_other_float() {
            let is_odd = matches!(x.ty, Ty::Int(..64)) && x.ty.native().is_none();
            return Ok(self.filled(x, is_odd && passing == Passing::SignExt));
        }
        let (mut values, mut rest) = (Parts::new(), &x.parts[..]);
        for (_, leaf) in x.ty.leaves()? {
            let parts;
            (parts, rest) = rest.split_at(leaf.part_count() as usize);
            if let Some(carrier) = self.unit.target.abi().carrier(leaf) {
                let x = Operand { ty: leaf.clone(), parts: parts.into() };
                values.extend(self.reinterpret(&x, &carrier)?.parts);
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
            parts.extend(match (leaf, self.unit.target.abi().carrier(leaf)) {
                // C leaves anything in the spare bits.
                (&Ty::Int(bits), _) => self.wrap(bits, take(leaf.part_count())).parts,
                (_, Some(carrier)) => {
                    self.reinterpret(&Operand { ty: carrier, parts: take(1) }, leaf)?.parts
                }
                _ => take(leaf.part_count()),
            });
        }
        Ok(Operand { ty: ty.clone(), parts })
    }
}
