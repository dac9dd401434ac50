//! What each step of the guest has been seen to do. A trace checks all that it takes from here.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::subject::Subject;
use crate::ir::{Block, Inst, Value};

/// A value that has been so many different ones keeps changing.
const MAX_CHOICES: usize = 4;
/// So many equal samples show that a value is steady, even if it comes from one that is not.
pub(super) const EVIDENCE: u32 = 8;
/// The most ranges that are kept for one access, and the least distance between two.
const MAX_EXTENTS: usize = 6;
const LEAST_GAP: u64 = 256;
/// A loop with more positions is cut down to its shorter cycles. The search for them ends at the second limit.
const MAX_LOOP: usize = 500;
const MAX_SEARCH: usize = 5_000;

/// Stands for a position, and for the calls that have led from its step into a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Context(u64);

impl Context {
    pub fn at(position: u64) -> Self {
        Self(position)
    }

    /// Stands for all positions.
    pub const ANYWHERE: Self = Self(u64::MAX);

    pub fn within(self, call: Inst, callee: &Subject) -> Self {
        Self(FxBuildHasher.hash_one((self, call, callee.body.symbol)))
    }
}

pub(super) type Extents = SmallVec<[Range<u64>; 1]>;

#[derive(Default)]
struct Values {
    choices: SmallVec<[u64; MAX_CHOICES]>,
    samples: u32,
}

#[derive(Default)]
struct Places {
    extents: Extents,
    /// Whether there have been too many, so that one extent spans them all.
    is_scattered: bool,
}

#[derive(Default)]
pub(super) struct Profile {
    /// For each position, those that have come next, and how often. And those that have come before.
    successors: FxHashMap<u64, SmallVec<[(u64, u32); 2]>>,
    predecessors: FxHashMap<u64, SmallVec<[u64; 2]>>,
    branches: FxHashMap<(Context, Inst, Block), u32>,
    /// What a value has been at an instruction.
    values: FxHashMap<(Context, Inst, Value), Values>,
    /// The bytes that have been accessed through it, in order.
    extents: FxHashMap<(Context, Inst, Value), Places>,
    /// How often a call was brief, and how often it was not.
    calls: FxHashMap<Context, (u32, u32)>,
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
        let Values { choices: seen, samples } = self.values.entry(key).or_default();
        *samples = samples.saturating_add(1);
        if seen.len() < MAX_CHOICES && !seen.contains(&bits) {
            self.news += u64::from(seen.len() < 2);
            seen.push(bits);
        }
    }

    pub fn add_access(&mut self, key: (Context, Inst, Value), start: u64, size: u64) {
        let Places { extents, is_scattered } = self.extents.entry(key).or_default();
        let end = start.saturating_add(size);
        if extents.iter().any(|it| it.start <= start && end <= it.end) {
            return;
        }
        *is_scattered |= extents.len() > MAX_EXTENTS;
        extents.insert(extents.partition_point(|it| it.start < start), start..end);
        extents.dedup_by(|next, last| {
            let joins = *is_scattered || next.start.saturating_sub(last.end) < LEAST_GAP;
            last.end = if joins { last.end.max(next.end) } else { last.end };
            joins
        });
    }

    /// The `context` is that within the callee.
    pub fn add_call(&mut self, context: Context, is_brief: bool) {
        let (brief, long) = self.calls.entry(context).or_default();
        let count = if is_brief { brief } else { long };
        *count = count.saturating_add(1);
    }

    /// `None` unless the call has been seen.
    pub fn is_brief(&self, context: Context) -> Option<bool> {
        self.calls.get(&context).map(|(brief, long)| brief >= long)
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
        Some(self.values.get(&key).map_or(&[][..], |it| &it.choices))
            .filter(|it| it.len() < MAX_CHOICES)
    }

    /// The same if it has never changed, in at least so many `samples`.
    pub fn only_value(&self, key: (Context, Inst, Value), samples: u32) -> Option<u64> {
        let seen = self.values.get(&key)?;
        (seen.choices.len() == 1 && seen.samples >= samples).then(|| seen.choices[0])
    }

    pub fn extents(&self, key: (Context, Inst, Value)) -> Extents {
        let anywhere = || std::iter::once(0..u64::MAX).collect();
        self.extents.get(&key).map_or_else(anywhere, |it| it.extents.clone())
    }

    /// The positions on the cycles through `start`.
    pub fn loop_at(&self, start: u64) -> FxHashSet<u64> {
        let ahead = distances(start, |it| self.successors(it).iter().map(|&(next, _)| next));
        let before = |it| self.predecessors.get(&it).into_iter().flatten().copied();
        let behind = distances(start, |it| before(it).filter(|it| ahead.contains_key(it)));
        if !behind.contains_key(&start) {
            return FxHashSet::default();
        }
        let cycle =
            |(&at, back): (&u64, &u32)| (if at == start { 0 } else { ahead[&at] + back }, at);
        let mut cycles: Vec<_> = behind.iter().map(cycle).collect();
        cycles.sort_unstable();
        let longest = cycles.get(MAX_LOOP).map_or(u32::MAX, |it| (it.0 - 1).max(cycles[1].0));
        cycles.into_iter().filter(|it| it.0 <= longest).map(|it| it.1).collect()
    }

    pub fn extent_at(&self, start: u64) -> usize {
        self.steps_within(&self.loop_at(start))
    }

    /// How many different steps lead from one of the `positions` to another.
    pub fn steps_within(&self, positions: &FxHashSet<u64>) -> usize {
        let steps = positions.iter().flat_map(|&it| self.successors(it));
        steps.filter(|(next, _)| positions.contains(next)).count()
    }
}

/// What one or more edges lead to from `start`, and how few.
fn distances<I: Iterator<Item = u64>>(start: u64, edges: impl Fn(u64) -> I) -> FxHashMap<u64, u32> {
    let (mut found, mut pending) = (FxHashMap::default(), VecDeque::from([(start, 0)]));
    while let Some((position, distance)) = pending.pop_front().filter(|_| found.len() < MAX_SEARCH)
    {
        for next in edges(position) {
            if let Entry::Vacant(entry) = found.entry(next) {
                pending.push_back((next, *entry.insert(distance + 1)));
            }
        }
    }
    found
}
