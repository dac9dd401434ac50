//! The VM's part of a trap's stack.

use super::machine::{At, Machine};
use crate::call_stack::CallStack;

impl Machine<'_> {
    /// Adds the frames of this run, which has stopped.
    pub(super) fn add_frames(&self, stack: &mut CallStack) {
        let caller = |at: &At| {
            let header = at.header();
            (!header.caller.is_null()).then_some(At { pc: header.call, frame: header.caller })
        };
        let frames = std::iter::successors(Some(self.at), caller);
        for at in frames.skip(self.is_top_frame_reported.into()) {
            let code = at.code();
            let position = code.func.position(code.sources[code.index_of(at.pc)].inst);
            code.origin.places(&code.func).add_frames(position, stack);
            if stack.is_cut() {
                break;
            }
        }
    }
}
