//! A map with nested scopes.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

/// A map that forgets, on leaving a scope, what was inserted inside it. With
/// [`DomTree::walk`](super::DomTree::walk), it holds just the facts from dominating blocks.
#[derive(Clone, Debug)]
pub struct ScopedMap<K, V> {
    /// A stack. Each is the head of its bucket when it leaves, so that takes no search.
    entries: Vec<Entry<K, V>>,
    /// The latest entry for each hash. There are none, or a power of two.
    buckets: Vec<Option<u32>>,
    marks: Vec<usize>,
}

#[derive(Clone, Debug)]
struct Entry<K, V> {
    key: K,
    value: V,
    hash: u32,
    /// The one before it in its bucket.
    older: Option<u32>,
}

impl<K: Clone + Eq + Hash, V> ScopedMap<K, V> {
    /// An empty map.
    pub fn new() -> Self {
        Self { entries: Vec::new(), buckets: Vec::new(), marks: Vec::new() }
    }

    /// Starts a scope.
    pub fn enter(&mut self) {
        self.marks.push(self.entries.len());
    }

    /// Ends the innermost scope.
    #[inline]
    pub fn leave(&mut self) {
        let mask = self.buckets.len().wrapping_sub(1);
        for entry in self.entries.drain(self.marks.pop().unwrap_or(0)..).rev() {
            self.buckets[entry.hash as usize & mask] = entry.older;
        }
    }

    /// Sets the value of `key`, until this scope ends.
    #[inline]
    pub fn insert(&mut self, key: K, value: V) {
        self.push(FxBuildHasher.hash_one(&key) as u32, key, value);
    }

    /// The value of `key`. If it has none, it gets `value` until this scope ends.
    #[inline]
    pub fn get_or_insert(&mut self, key: K, value: V) -> &V {
        let hash = FxBuildHasher.hash_one(&key) as u32;
        let index = self.find(hash, &key).unwrap_or_else(|| self.push(hash, key, value));
        &self.entries[index].value
    }

    #[inline(always)]
    fn push(&mut self, hash: u32, key: K, value: V) -> usize {
        if 4 * self.entries.len() >= self.buckets.len() {
            self.grow();
        }
        let mask = self.buckets.len() - 1;
        let older = self.buckets[hash as usize & mask].replace(self.entries.len() as u32);
        self.entries.push(Entry { key, value, hash, older });
        self.entries.len() - 1
    }

    #[cold]
    fn grow(&mut self) {
        self.buckets = vec![None; (4 * self.buckets.len()).max(128)];
        self.entries.reserve(self.buckets.len() / 4 - self.entries.len());
        let mask = self.buckets.len() - 1;
        for (index, entry) in (0..).zip(&mut self.entries) {
            entry.older = self.buckets[entry.hash as usize & mask].replace(index);
        }
    }

    /// The value of `key`.
    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        Some(&self.entries[self.find(FxBuildHasher.hash_one(key) as u32, key)?].value)
    }

    #[inline(always)]
    fn find(&self, hash: u32, key: &K) -> Option<usize> {
        let mut next = *self.buckets.get(hash as usize & self.buckets.len().wrapping_sub(1))?;
        loop {
            let entry = &self.entries[next? as usize];
            if entry.hash == hash && entry.key == *key {
                return next.map(|index| index as usize);
            }
            next = entry.older;
        }
    }
}

impl<K: Clone + Eq + Hash, V> Default for ScopedMap<K, V> {
    fn default() -> Self {
        Self::new()
    }
}
