//! Thread-local globals. A thread gets its copy of one at its first use, and finds it again in a table.
//!
//! The address of such a symbol is that of its *image*: the initial contents, which no instruction
//! touches. The word before the image points to its [`ThreadVariable`].

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashSet;

use super::host::{self, Libraries};
use super::{Process, aside, lock};

/// Which indexes into the threads' tables are taken.
static INDEXES: Mutex<Indexes> = Mutex::new(Indexes { count: 0, spare: Vec::new() });

thread_local! {
    /// With no destructor, it can be used while others run.
    static TABLE: Cell<*mut Table> = const { Cell::new(ptr::null_mut()) };
}

struct Indexes {
    count: usize,
    spare: Vec<usize>,
}

/// Dropping it frees the copies of the threads that have not ended.
pub(crate) struct ThreadVariable {
    index: usize,
    process: usize,
    storage: Storage,
    copies: Mutex<FxHashSet<usize>>,
}

/// Where a thread's copy comes from.
pub(crate) enum Storage {
    Own {
        layout: Layout,
        is_zero: bool,
    },
    /// The dynamic loader has it, under this name.
    Library(Libraries, Box<str>),
}

/// The copies of one thread, by [`ThreadVariable::index`].
#[derive(Default)]
pub(super) struct Table {
    slots: Vec<Slot>,
    /// The id of the process that got the last of them.
    latest_process: usize,
}

/// A slot may be left from an earlier variable with its index. The weak reference keeps a later one
/// from having the same address.
#[derive(Clone, Default)]
struct Slot {
    variable: Weak<ThreadVariable>,
    copy: usize,
}

/// This thread's copy of the global whose image is at `image`. Null stays null.
///
/// # Safety
/// The word before the image must hold [`Arc::as_ptr`] of a live variable.
#[inline]
pub(crate) unsafe extern "C" fn thread_address(image: usize) -> usize {
    if image == 0 {
        return 0;
    }
    // SAFETY: the caller vouches for the word, and only this thread touches its table.
    unsafe {
        let variable = ptr::with_exposed_provenance::<*const ThreadVariable>(image).sub(1).read();
        match TABLE.get().as_ref().and_then(|table| table.slots.get((*variable).index)) {
            Some(slot) if slot.variable.as_ptr() == variable => slot.copy,
            _ => first_use(variable, image),
        }
    }
}

#[cold]
unsafe fn first_use(variable: *const ThreadVariable, image: usize) -> usize {
    // SAFETY: the pointer is that of a live `Arc`, and only this thread touches its table.
    aside(|| unsafe {
        Arc::increment_strong_count(variable);
        let variable = Arc::from_raw(variable);
        let copy = variable.make_copy(image);
        let table = &mut *Table::current();
        table.slots.resize(table.slots.len().max(variable.index + 1), Slot::default());
        table.slots[variable.index] = Slot { variable: Arc::downgrade(&variable), copy };
        table.latest_process = variable.process;
        copy
    })
}

impl ThreadVariable {
    pub fn new(process: &Process, storage: Storage) -> Arc<Self> {
        let indexes = &mut *lock(&INDEXES);
        let index = indexes.spare.pop().unwrap_or_else(|| {
            indexes.count += 1;
            indexes.count - 1
        });
        Arc::new(Self { index, process: process.id(), storage, copies: Mutex::default() })
    }

    /// # Safety
    /// Its image must be at `image`.
    unsafe fn make_copy(&self, image: usize) -> usize {
        let (layout, is_zero) = match &self.storage {
            Storage::Library(libraries, name) => return libraries.find(name).unwrap_or(0),
            &Storage::Own { layout, is_zero } => (layout, is_zero),
        };
        // SAFETY: no global is empty.
        let copy = unsafe { alloc::alloc_zeroed(layout) };
        if copy.is_null() {
            alloc::handle_alloc_error(layout);
        }
        if !is_zero {
            // SAFETY: both have this size.
            unsafe { copy.copy_from(ptr::with_exposed_provenance(image), layout.size()) };
        }
        lock(&self.copies).insert(copy.expose_provenance());
        copy.addr()
    }

    fn free(&self, copy: usize) {
        if let Storage::Own { layout, .. } = self.storage
            && lock(&self.copies).remove(&copy)
        {
            // SAFETY: it was allocated so, and its thread or its program has ended.
            unsafe { alloc::dealloc(ptr::with_exposed_provenance_mut(copy), layout) };
        }
    }
}

impl Drop for ThreadVariable {
    fn drop(&mut self) {
        let copies = lock(&self.copies).clone();
        copies.into_iter().for_each(|copy| self.free(copy));
        lock(&INDEXES).spare.push(self.index);
    }
}

impl Table {
    /// This thread's, made now if it has none.
    pub fn current() -> *mut Self {
        if TABLE.get().is_null() {
            TABLE.set(Box::into_raw(Box::default()));
            host::release_table_at_thread_end();
        }
        TABLE.get()
    }

    /// Makes this thread stand in for the one that owns `table`, which must wait meanwhile.
    #[cfg(not(backend))]
    pub fn borrow(table: *mut Self) {
        TABLE.set(table);
    }

    /// The id of the process of which this thread last used a variable for the first time.
    #[cfg(backend)]
    pub fn latest_process() -> Option<usize> {
        // SAFETY: only this thread touches its table.
        unsafe { TABLE.get().as_ref() }.map(|table| table.latest_process)
    }

    /// Frees the copies of this thread, which is ending.
    pub fn release() {
        let table = TABLE.replace(ptr::null_mut());
        // SAFETY: the table was boxed, and nothing else points to it now.
        let slots = (!table.is_null()).then(|| unsafe { Box::from_raw(table) }.slots);
        for Slot { variable, copy } in slots.into_iter().flatten() {
            variable.upgrade().into_iter().for_each(|variable| variable.free(copy));
        }
    }
}
