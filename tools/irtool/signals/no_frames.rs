//! With no backend there is no machine code to find, and the interpreters tell where they are.

use std::ffi::c_void;

pub unsafe fn pc(_context: *mut c_void) -> usize {
    0
}

pub unsafe fn caller(
    _context: *mut c_void,
    _address: Option<usize>,
    _is_wanted: fn(usize) -> bool,
) -> Option<usize> {
    None
}
