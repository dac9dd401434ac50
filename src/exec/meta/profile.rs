//! What each step of the guest has been seen to do. A trace checks all that it takes from here.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::subject::Subject;
use crate::ir::{Block, Inst, Value};

/// A value that has been so many different ones keeps changing.
const MAX_CHOICES: usize = 4;

/// Stands for a position, and for the calls that have led from its step into a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Context(u64);

impl Context {
    pub fn at(position: u64) -> Self {
        Self(position)
    }

    pub fn within(self, call: Inst, callee: &Subject) -> Self {
        Self(FxBuildHasher.hash_one((self, call, callee.body.symbol)))
    }
}

#[derive(Default)]
pub(super) struct Profile {
    /// For each position, those that have come next, and how often. And those that have come before.
    successors: FxHashMap<u64, SmallVec<[(u64, u32); 2]>>,
    predecessors: FxHashMap<u64, SmallVec<[u64; 2]>>,
    branches: FxHashMap<(Context, Inst, Block), u32>,
    /// What a value has been at an instruction.
    values: FxHashMap<(Context, Inst, Value), SmallVec<[u64; MAX_CHOICES]>>,
    /// From the lowest to the highest byte that has been accessed through it.
    extents: FxHashMap<(Context, Inst, Value), Range<u64>>,
    /// Rises with each observation that might change a trace.
    pub news: u64,
}

impl Profile {
    pub fn add_step(&mut self, from: u64, to: u64) {
        let successors = self.successors.entry(from).or_default();
        match successors.iter_mut().find(|(known, _)| *known == to) {
            Some((_, count)) => *count = count.saturating_add(1),
            None => {
                successors.push((to, 1));
                self.predecessors.entry(to).or_default().push(from);
                self.news += 1;
            }
        }
    }

    pub fn add_branch(&mut self, key: (Context, Inst, Block)) {
        let count = self.branches.entry(key).or_default();
        self.news += u64::from(*count == 0);
        *count = count.saturating_add(1);
    }

    pub fn add_value(&mut self, key: (Context, Inst, Value), bits: u64) {
        let seen = self.values.entry(key).or_default();
        if seen.len() < MAX_CHOICES && !seen.contains(&bits) {
            self.news += u64::from(seen.len() < 2);
            seen.push(bits);
        }
    }

    pub fn add_access(&mut self, key: (Context, Inst, Value), start: u64, size: u64) {
        let end = start.saturating_add(size);
        let extent = self.extents.entry(key).or_insert(start..end);
        *extent = extent.start.min(start)..extent.end.max(end);
    }

    pub fn successors(&self, position: u64) -> &[(u64, u32)] {
        self.successors.get(&position).map_or(&[], |it| it)
    }

    pub fn is_join(&self, position: u64) -> bool {
        self.predecessors.get(&position).is_some_and(|it| it.len() > 1)
    }

    pub fn times_taken(&self, key: (Context, Inst, Block)) -> u32 {
        self.branches.get(&key).copied().unwrap_or(0)
    }

    /// What the value has been, unless it keeps changing.
    pub fn choices(&self, key: (Context, Inst, Value)) -> Option<&[u64]> {
        Some(self.values.get(&key).map_or(&[][..], |it| it)).filter(|it| it.len() < MAX_CHOICES)
    }

    /// The same if it has never changed.
    pub fn only_value(&self, key: (Context, Inst, Value)) -> Option<u64> {
        self.choices(key).filter(|it| it.len() == 1).map(|it| it[0])
    }

    pub fn extent(&self, key: (Context, Inst, Value)) -> Range<u64> {
        self.extents.get(&key).cloned().unwrap_or(0..u64::MAX)
    }

    /// The positions on the cycles through `start`.
    pub fn loop_at(&self, start: u64) -> FxHashSet<u64> {
        let ahead = spread(start, |it| self.successors(it).iter().map(|&(next, _)| next));
        let before = |it| self.predecessors.get(&it).into_iter().flatten().copied();
        spread(start, |it| before(it).filter(|it| ahead.contains(it)))
    }

    /// How many different steps lead from one of the `positions` to another.
    pub fn steps_within(&self, positions: &FxHashSet<u64>) -> usize {
        let steps = positions.iter().flat_map(|&it| self.successors(it));
        steps.filter(|(next, _)| positions.contains(next)).count()
    }
}

/// What one or more edges lead to from `start`.
fn spread<I: Iterator<Item = u64>>(start: u64, edges: impl Fn(u64) -> I) -> FxHashSet<u64> {
    let (mut found, mut pending) = (FxHashSet::default(), vec![start]);
    while let Some(position) = pending.pop() {
        pending.extend(edges(position).filter(|&next| found.insert(next)));
    }
    found
}
