//! Calls, and the signatures that indirect ones name.

use std::borrow::Cow;

use super::Function;
use crate::ir::{Id, Inst, Op, Signature, SignatureId, Symbols, Value};

impl Function {
    /// The signature that an indirect call names.
    pub fn signature_of(&self, id: SignatureId) -> &Signature {
        &self.call_signatures[id.index()]
    }

    /// The arguments of a call, without an indirect call's callee.
    pub fn call_args(&self, call: Inst) -> &[Value] {
        match self.view(call) {
            (Op::CallIndirect(..), [_, args @ ..]) | (_, args) => args,
        }
    }

    /// The signature of a call, with a parameter for each argument, variadic ones too.
    pub fn call_signature<'a>(&'a self, call: Inst, symbols: &'a Symbols) -> Cow<'a, Signature> {
        let declared = match self.op(call) {
            Op::Call(callee, _) => symbols[callee].signature().expect("the callee is a function"),
            Op::CallIndirect(id, _) => self.signature_of(id),
            op => panic!("`{}` is not a call", op.name()),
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

    pub(crate) fn has_signature(&self, id: SignatureId) -> bool {
        id.index() < self.call_signatures.len()
    }
}
