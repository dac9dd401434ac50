//! Finding the program that a C function is meant for, on a thread that is not visiting it.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex, Weak};

use super::{landing, visit};
use crate::exec::system::{Owner, Process, lock};

/// The owner of each process that has loaded a module, by its id.
static OWNERS: Mutex<BTreeMap<usize, Weak<dyn Owner>>> = Mutex::new(BTreeMap::new());

/// A process that is kept alive.
pub(super) struct Held {
    process: &'static Process,
    _owner: Option<Arc<dyn Owner>>,
}

impl Deref for Held {
    type Target = Process;

    fn deref(&self) -> &Process {
        self.process
    }
}

/// # Safety
/// `process` must stay where it is, within its owner.
pub(crate) unsafe fn register(process: &Process) {
    let id = std::ptr::from_ref(process).expose_provenance();
    lock(&OWNERS).entry(id).or_insert_with(|| process.owner.clone());
}

pub(crate) fn unregister(process: &Process) {
    lock(&OWNERS).remove(&process.id());
    super::keys::delete_all(process);
}

/// The program that this thread is running or, on a thread of a library's, all that the host is calling.
/// One that has trapped or returned is not among them, though its threads may live on.
pub(super) fn concerned() -> Vec<Held> {
    if let Some(process) = landing::running() {
        return vec![Held { process, _owner: process.owner.upgrade() }];
    }
    let visited = visit::processes_called_by_host();
    let owners = lock(&OWNERS);
    visited.into_iter().filter_map(|id| hold(id, owners.get(&id)?)).collect()
}

/// The program that this thread is running or, on a thread of a library's, the only one that there is.
pub(super) fn current() -> Option<Held> {
    if landing::running().is_some() {
        return concerned().pop();
    }
    let owners = lock(&OWNERS);
    let (&id, owner) = owners.first_key_value().filter(|_| owners.len() == 1)?;
    hold(id, owner)
}

/// The program that this thread is running or, on a thread of a library's, all that there are.
pub(super) fn running_or_all() -> Vec<Held> {
    match landing::running() {
        Some(_) => concerned(),
        None => lock(&OWNERS).iter().filter_map(|(&id, owner)| hold(id, owner)).collect(),
    }
}

/// The program with this id, unless it has been dropped.
pub(super) fn with_id(id: usize) -> Option<Held> {
    hold(id, lock(&OWNERS).get(&id)?)
}

fn hold(id: usize, owner: &Weak<dyn Owner>) -> Option<Held> {
    let owner = owner.upgrade()?;
    // SAFETY: the id is the address of the process, which is within that owner.
    let process = unsafe { &*std::ptr::with_exposed_provenance::<Process>(id) };
    Some(Held { process, _owner: Some(owner) })
}
