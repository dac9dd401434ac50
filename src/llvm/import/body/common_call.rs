//! A shorter way to read the most [common](super::common) call: of a function by its name, with the very scalars that
//! it is declared with. The ABI has then been seen to in the declaration.

use smallvec::SmallVec;

use super::super::attributes::Facts;
use super::super::emit::Operand;
use super::super::spelled::Spelled;
use super::super::types::Ty;
use super::Body;
use crate::ir::{Attrs, Op, Param, Passing, Type, Value};

pub(super) struct Call {
    op: Op,
    args: SmallVec<[Value; 8]>,
    pub result: Option<Type>,
}

impl<'a> Body<'a> {
    /// Reads what follows the word `call` or `invoke` at the cursor, unless it gives `None`.
    pub(super) fn common_call(&mut self) -> Option<Operand> {
        let mut text = Spelled::at(&self.cursor);
        let call = self.read_common_call(&mut text)?;
        self.cursor = text.cursor(&self.cursor);
        let result = call.result.zip(self.emit_common_call(&call));
        Some(result.map_or_else(Operand::void, |(ty, value)| Operand::new(Ty::scalar(ty), value)))
    }

    #[inline]
    pub(super) fn read_common_call(&mut self, text: &mut Spelled<'a>) -> Option<Call> {
        text.eat("fastcc ");
        let passing = passing(text);
        let result = match text.eat("void") {
            true => None,
            false => Some(Param::new(text.scalar_type()?, passing)),
        };
        text.expect(" @").filter(|()| !text.starts_with("llvm."))?;
        let callee = self.common_symbol(text)?;
        let declared = &self.emit.symbols[callee];
        let signature = declared.signature().filter(|it| it.variadic_from().is_none())?;
        (signature.results() == result.as_slice()).then_some(())?;
        let args = self.common_arguments(text, signature.params())?;
        let is_plain = |it: &Facts| !it.no_builtin && it.convention.mark(false) == Attrs::NONE;
        let attrs = self.common_facts(text).filter(is_plain)?.attrs(self.exceptions.keeps_nounwind);
        text.end()?;
        Some(Call {
            op: Op::Call(callee, attrs | declared.attrs()),
            args,
            result: result.map(|it| it.ty),
        })
    }

    pub(super) fn emit_common_call(&mut self, call: &Call) -> Option<Value> {
        let result = call.result.map(|ty| self.emit.func.add_register(ty));
        self.emit.last_call =
            Some(self.emit.build().inst(call.op, &call.args, &[], result.as_slice()));
        result
    }

    /// The group of attributes after the arguments, which may be left out.
    #[inline]
    pub(super) fn common_facts(&self, text: &mut Spelled<'a>) -> Option<Facts> {
        match text.eat(" #") {
            true => self.unit.groups.get(&text.number()?.try_into().ok()?)?.as_ref().ok().copied(),
            false => Some(Facts::default()),
        }
    }

    #[inline]
    fn common_arguments(
        &mut self,
        text: &mut Spelled<'a>,
        params: &[Param],
    ) -> Option<SmallVec<[Value; 8]>> {
        let mut args = SmallVec::new();
        text.expect("(")?;
        for &param in params {
            (args.is_empty() || text.eat(", ")).then_some(())?;
            let ty = text.scalar_type().filter(|_| text.eat(" "))?;
            (Param::new(ty, passing(text)) == param).then_some(())?;
            args.push(self.common_value(text, ty)?);
        }
        text.expect(")").map(|()| args)
    }
}

/// Steps over the attributes of an argument or the result.
#[inline(always)]
fn passing(text: &mut Spelled) -> Passing {
    while text.promise().is_some() {}
    text.one_of([("signext ", Passing::SignExt), ("zeroext ", Passing::ZeroExt)])
        .unwrap_or(Passing::Direct)
}
