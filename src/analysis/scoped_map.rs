//! A map with nested scopes.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// A map that forgets, on leaving a scope, what was inserted inside it. With
/// [`DomTree::walk`](super::DomTree::walk), it holds just the facts from dominating blocks.
#[derive(Clone, Debug)]
pub struct ScopedMap<K, V> {
    map: FxHashMap<K, V>,
    /// Each insertion, with the value that it hid.
    hidden: Vec<(K, Option<V>)>,
    marks: Vec<usize>,
}

impl<K: Clone + Eq + Hash, V> ScopedMap<K, V> {
    /// An empty map.
    pub fn new() -> Self {
        Self { map: FxHashMap::default(), hidden: Vec::new(), marks: Vec::new() }
    }

    /// Starts a scope.
    pub fn enter(&mut self) {
        self.marks.push(self.hidden.len());
    }

    /// Ends the innermost scope.
    pub fn leave(&mut self) {
        for (key, old) in self.hidden.drain(self.marks.pop().unwrap_or(0)..).rev() {
            match old {
                Some(value) => self.map.insert(key, value),
                None => self.map.remove(&key),
            };
        }
    }

    /// Sets the value of `key`, until this scope ends.
    pub fn insert(&mut self, key: K, value: V) {
        let old = self.map.insert(key.clone(), value);
        self.hidden.push((key, old));
    }

    /// The value of `key`.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.map.get(key)
    }
}

impl<K: Clone + Eq + Hash, V> Default for ScopedMap<K, V> {
    fn default() -> Self {
        Self::new()
    }
}
