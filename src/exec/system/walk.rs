//! Listing the calls that are under way on this thread, while they go on.
//!
//! The unwinder finds the frames of machine code. Those of an interpreter it cannot see, so each
//! interpreter leaves a note for as long as it is calling out.

use std::cell::Cell;
use std::ptr;

use super::host;
use crate::call_stack::CallStack;

pub(super) struct CallOut<'a> {
    add_frames: &'a dyn Fn(&mut CallStack),
    /// The [`depth`](host::depth) at which the interpreter runs.
    depth: usize,
    outer: *const CallOut<'static>,
}

thread_local! {
    pub(super) static INNERMOST: Cell<*const CallOut<'static>> = const { Cell::new(ptr::null()) };
}

/// Runs `call`, with which an interpreter calls by the C ABI. `add_frames` tells where that interpreter is.
#[inline]
pub(crate) fn calling_out<T>(add_frames: impl Fn(&mut CallStack), call: impl FnOnce() -> T) -> T {
    let note = CallOut { add_frames: &add_frames, depth: host::depth()[0], outer: INNERMOST.get() };
    INNERMOST.set((&raw const note).cast());
    call()
}

impl Drop for CallOut<'_> {
    #[inline]
    fn drop(&mut self) {
        INNERMOST.set(self.outer);
    }
}

/// The frames of this thread, in all engines.
pub(crate) fn current_stack() -> CallStack {
    // SAFETY: a note is listed only while its call is running, and no non-local exit skips it.
    let listed = |note: *const CallOut<'static>| unsafe { note.as_ref() };
    let mut notes =
        std::iter::successors(listed(INNERMOST.get()), |it| listed(it.outer)).peekable();
    let mut stack = CallStack::default();
    host::add_all_frames(&mut stack, |depth, stack| {
        if let Some(note) = notes.next_if(|it| it.depth == depth) {
            (note.add_frames)(stack);
        }
    });
    // Where there is no machine code, these are all.
    notes.for_each(|note| (note.add_frames)(&mut stack));
    stack
}
