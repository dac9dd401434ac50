//! The calls that LLVM guarantees to take no stack: `musttail`, and `tail` with the convention `tailcc`.
//!
//! They are read as plain calls, and take the place of their `ret` once the body is complete.

use super::super::emit::{Operand, Parts};
use super::super::refuse;
use super::super::types::Ty;
use super::super::vocabulary::{Kind, treatment};
use super::Body;
use crate::ir::Inst;
use crate::transform::promote_tail_call;
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct TailCalls {
    /// Whether the call being read may end its arguments with `...`.
    pub may_forward: bool,
    latest: Option<Candidate>,
    found: Vec<Inst>,
}

impl TailCalls {
    #[inline]
    pub fn awaits_return(&self) -> bool {
        self.latest.is_some()
    }
}

/// A call whose `ret` may come next.
struct Candidate {
    call: Inst,
    result: Parts,
    is_required: bool,
}

impl Body<'_> {
    /// Reads what follows `tail`, `musttail` or `notail`, which is the `marker`.
    pub(super) fn marked_call(&mut self, marker: &str) -> Result<Operand> {
        self.cursor.expect_word("call")?;
        while treatment(Kind::Flag, self.cursor.word()).is_some() {
            self.cursor.advance();
        }
        let is_required = marker == "musttail";
        let is_guaranteed = is_required || marker == "tail" && self.cursor.word() == "tailcc";
        (self.tail_calls.may_forward, self.emit.last_call) = (is_required, None);
        let keeps_frame = marker == "notail" || self.unit.keeps_frames && !is_guaranteed;
        let result = if keeps_frame { self.call_from_frame() } else { self.call() };
        self.tail_calls.may_forward = false;
        let result = result?;
        if let Some(call) = self.emit.last_call.filter(|_| is_guaranteed) {
            self.tail_calls.latest =
                Some(Candidate { call, result: result.parts.clone(), is_required });
        }
        Ok(result)
    }

    /// A `barrier` after the call keeps the backend from making it a jump.
    pub(super) fn call_from_frame(&mut self) -> Result<Operand> {
        self.emit.last_call = None;
        let result = self.call()?;
        if self.emit.last_call.is_some() {
            self.emit.build().effect(crate::ir::Op::Barrier, &[]);
        }
        Ok(result)
    }

    /// Called before each instruction.
    #[inline]
    pub(super) fn check_tail_position(&mut self, opcode: &str) -> Result<()> {
        match self.tail_calls.latest.take_if(|_| !matches!(opcode, "ret" | "bitcast")) {
            Some(Candidate { is_required: true, .. }) => Err(out_of_place()),
            _ => Ok(()),
        }
    }

    /// Called for each `ret`.
    pub(super) fn note_return(&mut self, value: &Operand) -> Result<()> {
        let Some(Candidate { call, result, is_required }) = self.tail_calls.latest.take() else {
            return Ok(());
        };
        if value.ty != Ty::Void && value.parts != result {
            return if is_required { Err(out_of_place()) } else { Ok(()) };
        }
        let func = &mut self.emit.func;
        let (signature, first) =
            (func.call_signature(call, self.emit.symbols), func.params().first());
        func.signature().check_tail_call(&signature).map_err(|error| {
            refuse::unsupported("this tail call").with_help(error.message().to_owned())
        })?;
        // A result that is too large for registers goes straight to our own caller.
        if signature.results().is_empty() && !result.is_empty() {
            let own = first.copied().filter(|_| value.ty != Ty::Void);
            let own =
                own.ok_or_else(|| refuse::unsupported("a tail call that drops a large result"))?;
            func.set_operand(call, usize::from(func.op(call).signature().is_some()), own);
        }
        self.tail_calls.found.push(call);
        Ok(())
    }

    pub(super) fn make_tail_calls(&mut self) {
        for &call in &self.tail_calls.found {
            promote_tail_call(&mut self.emit.func, call, self.emit.symbols);
        }
    }
}

fn out_of_place() -> Error {
    Error::new("a `musttail` call must be followed by a `ret` of its result")
}
