//! A function's one address. No code is there: it is that of an allocation, which is listed.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, Weak};

use crate::Result;
use crate::exec::system::{Answer, lock};

static OWNERS: Mutex<BTreeMap<usize, Weak<dyn Answer>>> = Mutex::new(BTreeMap::new());

pub(crate) struct Stub {
    /// Shared by the stubs that were made together.
    row: Arc<[AtomicUsize]>,
    index: usize,
}

/// A stub that has no owner yet.
pub(crate) struct Unowned(Stub);

impl Stub {
    /// The size of each, and its least alignment.
    pub const SIZE: usize = size_of::<AtomicUsize>();

    pub fn reserve(count: usize) -> Result<Vec<Unowned>> {
        Self::reserve_row(&vec![1; count])
    }

    /// Makes a stub with each of these alignments. They are in order, with no other between them.
    pub fn reserve_row(aligns: &[usize]) -> Result<Vec<Unowned>> {
        let words = aligns.iter().map(|align| align.div_ceil(Self::SIZE)).sum();
        let row: Arc<[_]> = (0..words).map(|_| AtomicUsize::new(0)).collect();
        let start = row.as_ptr().addr();
        let mut end = start;
        let make = |&align: &usize| {
            let address = end.next_multiple_of(align);
            end = address + Self::SIZE;
            Unowned(Self { row: row.clone(), index: (address - start) / Self::SIZE })
        };
        Ok(aligns.iter().map(make).collect())
    }

    /// The owner of the stub at `address`, if that is one.
    pub fn owner_at(address: usize) -> Option<Arc<dyn Answer>> {
        lock(&OWNERS).get(&address)?.upgrade()
    }

    pub fn start(&self) -> usize {
        self.address().as_ptr().addr()
    }

    /// The word that holds the symbol's address.
    pub fn address(&self) -> &AtomicUsize {
        &self.row[self.index]
    }

    /// No code calls through this.
    pub fn target(&self) -> &AtomicUsize {
        self.address()
    }

    /// Every call asks the owner.
    pub fn lead_to(&self, _address: Option<usize>) {}
}

impl Unowned {
    pub fn give_to(self, owner: Weak<dyn Answer>) -> Stub {
        let Self(stub) = self;
        lock(&OWNERS).insert(stub.start(), owner);
        stub
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        lock(&OWNERS).remove(&self.start());
    }
}
