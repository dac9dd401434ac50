//! A function's one address. No code is there: it is that of an allocation, which is listed.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, Weak};

use crate::Result;
use crate::exec::system::{Answer, lock};

static OWNERS: Mutex<BTreeMap<usize, Weak<dyn Answer>>> = Mutex::new(BTreeMap::new());

pub(crate) struct Stub(Box<AtomicUsize>);

/// A stub that has no owner yet.
pub(crate) struct Unowned(());

impl Stub {
    pub fn reserve(count: usize) -> Result<Vec<Unowned>> {
        Ok((0..count).map(|_| Unowned(())).collect())
    }

    /// The owner of the stub at `address`, if that is one.
    pub fn owner_at(address: usize) -> Option<Arc<dyn Answer>> {
        lock(&OWNERS).get(&address)?.upgrade()
    }

    pub fn start(&self) -> usize {
        self.0.as_ptr().addr()
    }

    /// The word that holds the symbol's address.
    pub fn address(&self) -> &AtomicUsize {
        &self.0
    }

    /// No code calls through this.
    pub fn target(&self) -> &AtomicUsize {
        &self.0
    }

    /// Every call asks the owner.
    pub fn lead_to(&self, _address: Option<usize>) {}
}

impl Unowned {
    pub fn give_to(self, owner: Weak<dyn Answer>) -> Stub {
        let stub = Stub(Box::default());
        lock(&OWNERS).insert(stub.start(), owner);
        stub
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        lock(&OWNERS).remove(&self.start());
    }
}
