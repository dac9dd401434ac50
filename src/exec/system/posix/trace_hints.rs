//! The functions behind the hints for meta-tracing. A call by name of the first two never gets here.

use super::processes;

pub(super) extern "C" fn position(_: usize) {}

pub(super) extern "C" fn promote(value: usize) -> usize {
    value
}

pub(super) unsafe extern "C" fn freeze(start: *const u8, size: usize) {
    // SAFETY: the program promises the bytes.
    processes::current().inspect(|process| unsafe { process.frozen.freeze(start, size) });
}

pub(super) extern "C" fn thaw(start: *const u8, size: usize) {
    // On a library's thread, it may be meant for any program.
    processes::running_or_all().iter().for_each(|process| process.frozen.thaw(start.addr(), size));
}
