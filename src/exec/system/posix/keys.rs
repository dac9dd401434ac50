//! The destructors of thread-specific values.
//!
//! The C library runs them when a thread really ends. That is too late for a thread of the program, which
//! the first one may be waiting for, and never comes for the host's. So we know them too.

use std::ffi::{c_int, c_void};

use super::{landing, processes};
use crate::exec::system::{Process, Unwind, call_handler, lock};

/// `PTHREAD_DESTRUCTOR_ITERATIONS`: a destructor may set a value again.
pub(super) const ITERATIONS: usize = 4;

type Destructor = Option<unsafe extern "C" fn(*mut c_void)>;

pub(super) unsafe extern "C" fn create(
    key: *mut libc::pthread_key_t,
    destructor: Destructor,
) -> c_int {
    // SAFETY: the arguments are the program's own.
    let status = unsafe { libc::pthread_key_create(key, destructor) };
    if let (0, Some(destructor), Some(process)) = (status, destructor, processes::current()) {
        // SAFETY: the key has just been written.
        lock(&process.handlers).keys.push((unsafe { *key } as usize, destructor as usize));
    }
    status
}

pub(super) unsafe extern "C" fn tss_create(
    key: *mut libc::pthread_key_t,
    destructor: Destructor,
) -> c_int {
    // SAFETY: C11's keys are POSIX's.
    super::threads::c11_status(unsafe { create(key, destructor) })
}

pub(super) extern "C" fn delete(key: libc::pthread_key_t) -> c_int {
    for process in processes::concerned() {
        lock(&process.handlers).keys.retain(|&(known, _)| known != key as usize);
    }
    // SAFETY: the key is the program's own.
    unsafe { libc::pthread_key_delete(key) }
}

/// Keeps the C library from calling into a program that is gone.
pub(super) fn delete_all(process: &Process) {
    for (key, _) in std::mem::take(&mut lock(&process.handlers).keys) {
        // SAFETY: the key is the program's own.
        unsafe { libc::pthread_key_delete(key as libc::pthread_key_t) };
    }
}

/// Does what the C library does at the end of this thread.
pub(super) fn run_destructors(process: &Process) -> Result<(), Unwind> {
    let key_at = |index: usize| lock(&process.handlers).keys.get(index).copied();
    let keys = || (0..).map_while(key_at).map(|(key, it)| (key as libc::pthread_key_t, it));
    landing::enter(process, || {
        // SAFETY: the keys are the program's own, and each destructor takes its key's value.
        unsafe {
            for (key, destructor) in (0..ITERATIONS).flat_map(|_| keys()) {
                let value = libc::pthread_getspecific(key).expose_provenance();
                libc::pthread_setspecific(key, std::ptr::null());
                if value != 0 {
                    call_handler(destructor, [value as u64])?;
                }
            }
            keys().for_each(|(key, _)| _ = libc::pthread_setspecific(key, std::ptr::null()));
        }
        Ok(())
    })
}
