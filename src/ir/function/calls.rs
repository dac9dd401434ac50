//! Calls, and the signatures that indirect ones name.

use std::borrow::Cow;

use super::Function;
use crate::ir::{Id, Inst, Op, Signature, SignatureId, Symbol, Symbols, Value};

impl Function {
    /// The signature that an indirect call names.
    pub fn signature_of(&self, id: SignatureId) -> &Signature {
        &self.call_signatures[id.index()]
    }

    /// Whether some call names a C ABI.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub(crate) fn has_bound_calls(&self) -> bool {
        self.census.bound_calls > 0
    }

    /// The function that `inst` calls directly: by its name, and with its declared signature.
    #[inline]
    pub fn callee(&self, inst: Inst, symbols: &Symbols) -> Option<Symbol> {
        match self.op(inst) {
            Op::Call(callee, _) => Some(callee),
            op if op.may_name_callee() => {
                let callee = self.as_symbol(*self.operands(inst).first()?)?;
                let own = self.call_signatures.get(op.signature()?.index())?;
                symbols.get(callee)?.signature()?.admits(own).then_some(callee)
            }
            _ => None,
        }
    }

    /// The arguments of a call, without an indirect call's callee, and without handlers.
    pub fn call_args(&self, call: Inst) -> &[Value] {
        match self.view(call) {
            (Op::Invoke(id, _), [_, rest @ ..]) => {
                let count = self.call_signatures.get(id.index()).map_or(0, |it| it.params().len());
                &rest[..count.min(rest.len())]
            }
            (Op::CallIndirect(..) | Op::TailCall(..), [_, args @ ..]) | (_, args) => args,
        }
    }

    /// The signature of a call, with a parameter for each argument, variadic ones too.
    pub fn call_signature<'a>(&'a self, call: Inst, symbols: &'a Symbols) -> Cow<'a, Signature> {
        let declared = match self.op(call) {
            Op::Call(callee, _) => symbols[callee].signature().expect("the callee is a function"),
            op => self.signature_of(op.signature().expect("the instruction is a call")),
        };
        match &self.call_args(call)[declared.params().len()..] {
            [] => Cow::Borrowed(declared),
            extra => Cow::Owned(
                extra.iter().fold(declared.clone(), |all, &arg| all.with_param(self.ty(arg))),
            ),
        }
    }

    /// Whether the function calls something that may return twice, such as `setjmp`.
    pub fn calls_returns_twice(&self) -> bool {
        self.census.returning_twice > 0
    }

    /// Every `tail_call`. It takes no time to find that there is none.
    pub fn tail_calls(&self) -> impl Iterator<Item = Inst> + '_ {
        let blocks = (self.census.tail_calls > 0).then(|| self.blocks()).into_iter().flatten();
        let ends = blocks.filter_map(|block| self.terminator(block));
        ends.filter(|&inst| self.op(inst).is_tail_call())
    }

    /// Whether `inst` is a `tail_call` that also passes on the function's variadic arguments. It is if it
    /// has the function's own signature.
    pub fn forwards_variadic(&self, inst: Inst) -> bool {
        let own = self.signature();
        let Op::TailCall(id, _) = self.op(inst) else { return false };
        own.variadic_from().is_some() && self.signature_of(id) == own
    }

    /// Whether any instruction [describes the frame](Op::describes_frame).
    #[cfg(feature = "exec")]
    pub(crate) fn looks_at_frame(&self) -> bool {
        self.census.describing_frame > 0
    }

    /// The id by which an indirect call in this function names `signature`.
    pub fn add_signature(&mut self, signature: &Signature) -> SignatureId {
        // Only the latest are searched: an id need not be unique, and a search must stay short.
        let known = (0..self.call_signatures.len()).rev().take(32);
        let index =
            { known }.find(|&at| self.call_signatures[at] == *signature).unwrap_or_else(|| {
                self.call_signatures.push(signature.clone());
                self.call_signatures.len() - 1
            });
        SignatureId::from_index(index)
    }

    /// `op`, which is an instruction's of `from`, for a copy of that instruction in this function.
    pub fn import_op(&mut self, op: Op, from: &Function) -> Op {
        match op.signature() {
            Some(id) => op.with_signature(self.add_signature(from.signature_of(id)), op.attrs()),
            None => op,
        }
    }

    pub(crate) fn has_signature(&self, id: SignatureId) -> bool {
        id.index() < self.call_signatures.len()
    }
}
