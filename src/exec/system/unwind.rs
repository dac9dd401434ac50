//! Why a program's frames are left.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::host::long_jump::JumpBuffer;
use crate::call_stack::CallStack;
use crate::ir::Trap;
use crate::{Error, ErrorKind};

/// Why frames are being left.
#[derive(Debug)]
pub(crate) enum Unwind {
    /// A trap, an `exit` or a failure: the call from the host ends with this.
    Error(Error),
    /// A `longjmp`, with the value for `setjmp` to return.
    LongJump(*const JumpBuffer, i32),
    /// A `pthread_exit`, with the thread's result.
    ThreadExit(usize),
    /// An exception, whose cleanups are being run. The system's unwinder goes on with it.
    Exception(usize),
}

impl From<Error> for Unwind {
    fn from(error: Error) -> Self {
        Unwind::Error(error)
    }
}

impl Unwind {
    /// If this is a trap, lets whoever it is about to leave add their frames.
    #[cold]
    pub fn with_frames(mut self, add: impl FnOnce(&mut CallStack)) -> Self {
        if let Unwind::Error(error) = &mut self {
            _ = error.stack_mut().map(add);
        }
        self
    }

    /// What to report if this reaches the host. What the program printed comes before that.
    #[cold]
    pub fn into_error(self) -> Error {
        super::flush_c_streams();
        match self {
            Unwind::Error(error) => error,
            Unwind::LongJump(..) => Error::new("`longjmp` to a function that has returned"),
            Unwind::Exception(_) => {
                Error::new("uncaught exception").with_kind(ErrorKind::Exception)
            }
            Unwind::ThreadExit(_) => Error::new("the thread exited").with_kind(ErrorKind::Exit(0)),
        }
    }
}

/// The trap for a stack that ran out in `what`, which is no function.
#[cold]
pub(crate) fn stack_overflow(what: &str) -> Unwind {
    let error = Error::new(format!("trap: stack overflow in {what}"));
    error.with_kind(ErrorKind::Trap(Trap::StackOverflow)).into()
}

#[inline]
pub(super) fn without_panic<T>(work: impl FnOnce() -> Result<T, Unwind>) -> Result<T, Unwind> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        Err(Error::from_panic(&*payload).context("the engine panicked").into())
    })
}
