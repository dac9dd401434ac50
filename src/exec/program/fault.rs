//! Telling a signal handler which function was running. The handler is not the library's.

use std::cell::Cell;

use super::Origin;
use crate::exec::system::{self, CodeInfo, CodeKind};
use crate::ir::Position;

/// What a thread was doing.
pub enum Culprit<'r> {
    /// Optimizing or compiling for the program.
    Compiler,
    /// Running a function of the program.
    Function {
        /// Without its `@`.
        name: &'r str,
        /// The file, line and column of the instruction if `is_exact`, and else of the function.
        location: Option<(&'r str, u32, u32)>,
        /// Only the interpreter knows the instruction.
        is_exact: bool,
        /// A trace may hold the code of the function's callees too.
        is_trace: bool,
        /// Whether it had called C, or an address that is no function's.
        is_in_call: bool,
    },
}

/// Where the innermost interpreter is. It keeps this up to date, as its own state may be in registers.
pub(crate) struct Whereabouts {
    origin: Cell<*const Origin>,
    pub position: Cell<Option<Position>>,
    /// The thread's [`depth`](system::depth) while that interpreter calls nothing.
    depth: Cell<usize>,
}

thread_local! {
    static WHEREABOUTS: Whereabouts = const {
        Whereabouts { origin: Cell::new(std::ptr::null()), position: Cell::new(None), depth: Cell::new(0) }
    };
}

impl Whereabouts {
    /// Runs an interpreter, from `origin` on.
    #[inline]
    pub fn interpret<T>(origin: &Origin, run: impl FnOnce(&Self) -> T) -> T {
        WHEREABOUTS.with(|this| {
            let outer_origin = this.origin.replace(origin);
            let outer_position = this.position.take();
            let outer_depth = this.depth.replace(system::depth()[0]);
            let outcome = run(this);
            this.origin.set(outer_origin);
            this.position.set(outer_position);
            this.depth.set(outer_depth);
            outcome
        })
    }

    /// Notes which function runs from now on, should it crash.
    #[inline]
    pub fn move_into(&self, origin: &Origin) {
        self.origin.set(origin);
    }
}

/// What this thread was doing when it faulted at the address `pc`, if that is certain. This takes no
/// lock that it would wait for, and allocates nothing.
///
/// If `pc` is not the program's, `caller` is asked for the first return address on the stack that
/// passes a test.
///
/// # Safety
///
/// The result must not be kept after the handler.
pub unsafe fn culprit<'r>(
    pc: usize,
    caller: impl FnOnce(fn(usize) -> bool) -> Option<usize>,
) -> Option<Culprit<'r>> {
    if system::is_aside() {
        return Some(Culprit::Compiler);
    }
    let interpreted = |calls: usize| {
        WHEREABOUTS.with(|Whereabouts { origin, position, depth }| {
            // SAFETY: the interpreter is running that function, on the stack below the handler.
            let origin = unsafe { origin.get().as_ref() }?;
            let is_there = depth.get() == system::depth()[calls];
            is_there.then(|| blame_interpreted(origin, position.get(), calls > 0))
        })
    };
    let compiled = |address: usize, is_in_call: bool| {
        system::with_code_at(address, |info| {
            // SAFETY: the code is running, so it is not freed before the handler ends.
            blame_compiled(unsafe { &*std::ptr::from_ref(info) }, is_in_call)
        })
    };
    compiled(pc, false).or_else(|| interpreted(0)).or_else(|| match caller(is_of_program)? {
        address if system::returns_from_call(address) => interpreted(1),
        // A call may be the last instruction of its function.
        address => compiled(address.wrapping_sub(1), true),
    })
}

fn is_of_program(return_address: usize) -> bool {
    system::returns_from_call(return_address)
        || system::with_code_at(return_address.wrapping_sub(1), |_| ()).is_some()
}

fn blame_interpreted(origin: &Origin, exact: Option<Position>, is_in_call: bool) -> Culprit<'_> {
    Culprit::Function {
        name: &origin.name,
        location: origin.location(exact),
        is_exact: exact.is_some(),
        is_trace: false,
        is_in_call,
    }
}

fn blame_compiled(info: &CodeInfo, is_in_call: bool) -> Culprit<'_> {
    Culprit::Function {
        name: &info.places.function,
        location: info.places.location(None),
        is_exact: false,
        is_trace: matches!(info.kind, CodeKind::Trace(_)),
        is_in_call,
    }
}
