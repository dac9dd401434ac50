//! The entries of a program, by the names that modules and the host know them by.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Internals;
use super::{Body, Definition, Entry, Unit};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Names {
    by_name: FxHashMap<Arc<str>, Named>,
    /// The raw addresses for names that no module has declared yet.
    pub bound: FxHashMap<Box<str>, usize>,
    /// The exposed entries, which stay until the program is dropped.
    exposed: Vec<Arc<Entry>>,
    changes: u64,
}

pub(super) struct Named {
    pub entry: Arc<Entry>,
    /// Only for an `internal` function. The host can call it while nothing else wants its name.
    pub internals: Option<Arc<Internals>>,
}

impl Names {
    /// The entry that a module's symbol of this name refers to.
    pub fn find(&self, name: &str) -> Option<&Arc<Entry>> {
        self.by_name.get(name).filter(|named| named.internals.is_none()).map(|named| &named.entry)
    }

    /// Every entry that a module can refer to.
    pub fn visible(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.by_name.values().filter(|named| named.internals.is_none()).map(|named| &named.entry)
    }

    /// Every entry that is not kept just by a unit.
    pub fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.by_name.values().map(|named| &named.entry).chain(&self.exposed)
    }

    pub fn count(&self) -> usize {
        self.by_name.len()
    }

    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// The function or global that the host means by `name`.
    pub fn symbol(&self, name: &str) -> Result<&Arc<Entry>> {
        self.lookup(name, "function or global", |_| true)
    }

    /// The function that the host means by `name`.
    pub fn function(&self, name: &str) -> Result<&Arc<Entry>> {
        self.lookup(name, "function", |entry| entry.signature.is_some())
    }

    fn lookup(&self, name: &str, what: &str, fits: fn(&Entry) -> bool) -> Result<&Arc<Entry>> {
        self.by_name.get(name).map(|named| &named.entry).filter(|it| fits(it)).ok_or_else(|| {
            let is_own = |it: &Entry| !matches!(it.definition(), Some(Definition::Address(_)));
            let entries = self.by_name.values().map(|named| &named.entry);
            let candidates =
                entries.filter(|it| fits(it) && (it.signature.is_none() || is_own(it)));
            Error::new(format!("there is no {what} `@{name}`"))
                .with_suggestion(name, candidates.map(|entry| &entry.name))
        })
    }

    /// Adds an entry that modules can refer to. Says whether an `internal` function had the name.
    pub fn add(&mut self, entry: Arc<Entry>) -> bool {
        self.changes += 1;
        let displaced = self.by_name.insert(entry.name.clone(), Named { entry, internals: None });
        // The host may have borrowed its signature, or hold a handle to it.
        displaced.map(|named| self.expose([named.entry.clone()])).is_some()
    }

    /// Lets the host call the `internal` functions whose names are free.
    pub fn add_internals(&mut self, internals: &Arc<Internals>) {
        for entry in &internals.0 {
            let named = || Named { entry: entry.clone(), internals: Some(internals.clone()) };
            self.by_name.entry(entry.name.clone()).or_insert_with(named);
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Named> {
        self.changes += 1;
        self.by_name.remove(name)
    }

    /// Notes that any thread may call these entries by their addresses, and so run all that they use.
    pub fn expose(&mut self, entries: impl IntoIterator<Item = Arc<Entry>>) {
        let mut pending: Vec<_> = entries.into_iter().collect();
        while let Some(entry) = pending.pop() {
            if entry.signature.is_some() && !entry.is_exposed.swap(true, Ordering::Relaxed) {
                if let Some(body) = entry.body() {
                    pending.extend(newly_exposed(&body.unit));
                }
                self.exposed.push(entry);
            }
        }
    }

    pub fn expose_unit(&mut self, unit: &Unit) {
        self.expose(newly_exposed(unit));
    }

    /// The current bodies, in the order in which they were loaded.
    pub fn bodies(&self) -> Vec<Arc<Body>> {
        let mut seen = FxHashSet::default();
        let units = self.entries().filter_map(|entry| Some(entry.body()?.unit.clone()));
        let mut units: Vec<_> = units.filter(|unit| seen.insert(unit.number)).collect();
        units.sort_by_key(|unit| unit.number);
        units.iter().flat_map(|unit| unit.bodies()).collect()
    }
}

fn newly_exposed(unit: &Unit) -> impl Iterator<Item = Arc<Entry>> {
    let is_new = !unit.is_exposed.swap(true, Ordering::Relaxed);
    is_new.then(|| unit.entries().cloned()).into_iter().flatten()
}
