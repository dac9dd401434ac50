//! What happens when a thread ends: the destructors of its thread-local objects run, then those of its
//! [keys](super::keys), and only then are its copies of the globals freed.
//!
//! The C library's list of those destructors would outlive an engine, so each thread has one of ours.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::{LazyLock, Weak};

use super::{keys, landing, processes, threads, visit};
use crate::exec::system::thread_storage::Table;
use crate::exec::system::{Process, Unwind, aside, call_handler};

struct Destructor {
    /// The id of its process, which the weak reference keeps from being used again.
    process: usize,
    owner: Weak<dyn Send + Sync>,
    address: usize,
    object: u64,
}

/// Runs what is left of the list, on a thread that the program has not started.
struct AtEnd;

thread_local! {
    /// With no destructor of its own, it can be used while others run.
    static DESTRUCTORS: ManuallyDrop<RefCell<Vec<Destructor>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
    static AT_END: AtEnd = const { AtEnd };
}

/// Stands in for `__cxa_thread_atexit`.
pub(super) extern "C" fn thread_atexit(address: usize, object: u64) -> c_int {
    // On a library's thread, the caller has just found its object or its guard variable.
    let process = processes::current().or_else(|| processes::with_id(Table::latest_process()?));
    let Some(process) = process else { return -1 };
    aside(|| {
        // Rust drops a thread's own values last to first, and the destructor will need a stack.
        visit::keep_equipment_longer();
        // It is gone while it is being dropped, which then takes this destructor too.
        _ = AT_END.try_with(|_| ());
        with_list(|list| {
            if list.len() == list.capacity() {
                list.retain(|it| it.owner.strong_count() > 0);
            }
            let owner = process.owner.clone();
            list.push(Destructor { process: process.id(), owner, address, object });
        });
    });
    0
}

fn with_list<T>(work: impl FnOnce(&mut Vec<Destructor>) -> T) -> T {
    DESTRUCTORS.with(|list| work(&mut list.borrow_mut()))
}

/// Within a visit, runs this thread's destructors for `process`, last to first. One may add others.
pub(crate) fn run_thread_destructors(process: &Process) -> Result<(), Unwind> {
    let take_last = |list: &mut Vec<Destructor>| {
        let last = list.remove(list.iter().rposition(|it| it.process == process.id())?);
        Some((last.address, last.object))
    };
    while let Some((address, object)) = with_list(take_last) {
        // SAFETY: the program registered a function that takes this object.
        unsafe { call_handler(address, [object]) }?;
    }
    Ok(())
}

/// Drops those that came too late to be run.
pub(crate) fn forget_thread_destructors(process: &Process) {
    with_list(|list| list.retain(|it| it.process != process.id()));
}

impl Drop for AtEnd {
    fn drop(&mut self) {
        while let Some(id) = with_list(|list| list.last().map(|it| it.process)) {
            let Some(process) = processes::with_id(id) else {
                with_list(Vec::pop);
                continue;
            };
            let outcome = threads::enter_by_address(&process, || run_thread_destructors(&process));
            outcome.unwrap_or_else(|unwind| landing::fatal(&unwind.into_error()));
        }
        with_list(std::mem::take);
    }
}

/// Uses a key whose destructor waits for the C library's last iteration over the keys.
pub(crate) fn release_table_at_thread_end() {
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: the destructor may run at any time.
        (unsafe { libc::pthread_key_create(&raw mut key, Some(count_down)) } == 0).then_some(key)
    });
    extern "C" fn count_down(left: *mut c_void) {
        match left.addr() {
            1 => Table::release(),
            left => wait(left - 1),
        }
    }
    fn wait(iterations: usize) {
        // SAFETY: the key is ours, and its value is only a number.
        KEY.map(|key| unsafe {
            libc::pthread_setspecific(key, ptr::without_provenance(iterations))
        });
    }
    wait(keys::ITERATIONS);
}
