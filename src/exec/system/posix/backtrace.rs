//! The machine code's part of a stack. The system's unwinder finds it, as C frames may lie between.
//!
//! Until a stack is asked for, the unwinder need not know any of our functions. It stops in the first that it
//! does not know, is told about that one, and starts again.

use std::ffi::{c_int, c_void};

use super::{code, glue, landing};
use crate::call_stack::CallStack;

/// After so many new starts, the unwinder is told about all functions. LLVM's does not say where it stopped.
const MAX_ATTEMPTS: usize = if cfg!(target_env = "gnu") { 100 } else { 0 };
/// There is room for the frames of C among those that are kept.
const MAX_ADDRESSES: usize = 2 * CallStack::MAX_FRAMES;

/// Adds the frames from here to the innermost landing.
pub(super) fn add_frames(stack: &mut CallStack) {
    let is_complete =
        |addresses: &Vec<usize>| !addresses.last().is_some_and(|&last| code::register_caller(last));
    let mut attempts = std::iter::repeat_with(return_addresses).take(MAX_ATTEMPTS);
    let addresses = attempts.find(is_complete).unwrap_or_else(|| {
        code::enable_unwinding();
        return_addresses()
    });
    code::add_callers(&addresses, stack);
    if addresses.len() == MAX_ADDRESSES {
        stack.cut();
    }
}

/// Adds all frames of this thread. Past each landing, `add_interpreted` is given the depth that it was made at.
pub(crate) fn add_all_frames(
    stack: &mut CallStack,
    mut add_interpreted: impl FnMut(usize, &mut CallStack),
) {
    extern "C" fn add(stack: &mut CallStack) {
        add_frames(stack);
    }
    add_frames(stack);
    for (stack_pointer, depth) in landing::all() {
        add_interpreted(depth, stack);
        if stack.is_cut() {
            break;
        }
        // SAFETY: `add` takes that argument, and the landing's call is under way.
        unsafe {
            glue::call_past_guard(
                (&raw mut *stack).cast(),
                add as *const () as usize,
                stack_pointer,
            )
        };
    }
}

fn return_addresses() -> Vec<usize> {
    const GO_ON: c_int = 0;
    const STOP: c_int = 4;
    type Visit = extern "C" fn(frame: *mut c_void, addresses: *mut c_void) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, addresses: *mut c_void) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
        fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
    }
    extern "C" fn visit(frame: *mut c_void, addresses: *mut c_void) -> c_int {
        // SAFETY: the unwinder gives its own frame, and our list.
        unsafe {
            let addresses = &mut *addresses.cast::<Vec<usize>>();
            addresses.push(_Unwind_GetIP(frame));
            let is_landing = _Unwind_GetRegionStart(frame) == glue::guard as *const () as usize;
            if is_landing || addresses.len() == MAX_ADDRESSES { STOP } else { GO_ON }
        }
    }
    let mut addresses = Vec::new();
    // SAFETY: `visit` takes such a list.
    unsafe { _Unwind_Backtrace(visit, (&raw mut addresses).cast()) };
    addresses
}
