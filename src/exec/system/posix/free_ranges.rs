//! Which addresses are free, with neighbours joined and the best fit found quickly.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(super) struct FreeRanges {
    /// The end of each range, by its start.
    ends: BTreeMap<usize, usize>,
    /// The length and start of each.
    by_length: BTreeSet<(usize, usize)>,
}

impl FreeRanges {
    pub const fn new() -> Self {
        Self { ends: BTreeMap::new(), by_length: BTreeSet::new() }
    }

    /// Takes `len` addresses from the shortest range that has them.
    pub fn take(&mut self, len: usize) -> Option<usize> {
        let &(_, start) = self.by_length.range((len, 0)..).next()?;
        let end = self.remove(start)?;
        self.insert(start + len..end);
        Some(start)
    }

    /// Frees `range`, and gives the free range that it has become part of.
    pub fn give(&mut self, mut range: Range<usize>) -> Range<usize> {
        let before = self.ends.range(..range.start).next_back();
        if let Some((&start, _)) = before.filter(|&(_, &end)| end == range.start) {
            self.remove(start);
            range.start = start;
        }
        range.end = self.remove(range.end).unwrap_or(range.end);
        self.insert(range.clone());
        range
    }

    fn insert(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.ends.insert(range.start, range.end);
            self.by_length.insert((range.len(), range.start));
        }
    }

    fn remove(&mut self, start: usize) -> Option<usize> {
        let end = self.ends.remove(&start)?;
        self.by_length.remove(&(end - start, start));
        Some(end)
    }
}

#[cfg(test)]
mod tests {
    use super::FreeRanges;

    #[test]
    fn no_address_is_given_twice_and_none_is_lost() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut free = FreeRanges::new();
        free.give(0..1000);
        let mut is_taken = [false; 1000];
        let mut taken = Vec::new();
        for _ in 0..10_000 {
            let len = random.usize(1..50);
            if let Some(start) = free.take(len) {
                assert!(!is_taken[start..start + len].contains(&true));
                is_taken[start..start + len].fill(true);
                taken.push(start..start + len);
            } else {
                assert!(is_taken.windows(len).all(|window| window.contains(&true)));
                let range = taken.swap_remove(random.usize(..taken.len()));
                is_taken[range.clone()].fill(false);
                free.give(range);
            }
        }
        taken.into_iter().for_each(|range| _ = free.give(range));
        assert_eq!(free.take(1000), Some(0));
    }
}
