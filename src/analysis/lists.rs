//! A list for each id, all in one allocation.

use std::marker::PhantomData;

use crate::ir::Id;

#[derive(Clone, Debug)]
pub(crate) struct Lists<K, V> {
    starts: Vec<u32>,
    items: Vec<V>,
    key: PhantomData<fn(K)>,
}

impl<K: Id, V: Copy> Lists<K, V> {
    /// Groups the pairs by key, keeping their order. Every key's index is below `bound`.
    pub fn group(bound: usize, pairs: impl Iterator<Item = (K, V)> + Clone) -> Self {
        let Some((_, filler)) = pairs.clone().next() else {
            return Self { starts: Vec::new(), items: Vec::new(), key: PhantomData };
        };
        // A counting sort. Each list's cursor sits one place up, and ends as the next list's start.
        let mut starts = vec![0u32; bound + 2];
        pairs.clone().for_each(|(key, _)| starts[key.index() + 2] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items = vec![filler; starts[bound + 1] as usize];
        for (key, item) in pairs {
            let cursor = &mut starts[key.index() + 1];
            items[*cursor as usize] = item;
            *cursor += 1;
        }
        Self { starts, items, key: PhantomData }
    }

    /// The list for `key`; empty for a key made since.
    #[inline]
    pub fn get(&self, key: K) -> &[V] {
        match self.starts.get(key.index()..key.index() + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}
