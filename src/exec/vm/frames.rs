//! The VM's part of a stack.

use super::machine::{At, Machine};
use super::opcode::Opcode;
use crate::call_stack::CallStack;
use crate::exec::system::calling_out;

impl Machine<'_> {
    /// Adds the frames of this run, which has stopped.
    pub(super) fn add_frames(&self, stack: &mut CallStack) {
        self.at.add_frames(self.is_top_frame_reported.into(), stack);
    }
}

impl At {
    /// Runs `call`, with which this instruction leaves the VM. A tail call's frame counts as gone.
    #[inline]
    pub(super) fn call_out<T>(self, call: impl FnOnce() -> T) -> T {
        calling_out(|stack| self.add_frames((self.opcode == Opcode::TailCall).into(), stack), call)
    }

    /// Runs `trace`, whose machine code stands for this frame.
    #[inline]
    pub fn enter_trace<T>(self, trace: impl FnOnce() -> T) -> T {
        calling_out(|stack| self.add_frames(1, stack), trace)
    }

    /// Adds this frame and its callers, but for the innermost `skipped`.
    fn add_frames(self, skipped: usize, stack: &mut CallStack) {
        let caller = |at: &At| {
            let header = at.header();
            (!header.caller.is_null()).then_some(At { pc: header.call, frame: header.caller })
        };
        for at in std::iter::successors(Some(self), caller).skip(skipped) {
            let code = at.code();
            let position = code.func.position(code.sources[code.index_of(at.pc)].inst);
            code.origin.places(&code.func).add_frames(position, stack);
            if stack.is_cut() {
                break;
            }
        }
    }
}
