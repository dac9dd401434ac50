//! Accesses whose address is not known, and which might reach the [cells](super::memory).
//!
//! The cells that lie where the access has been seen give way to it. The others fall into runs between those places,
//! and one comparison shows that the address is not within a run.

use std::ops::{Range, RangeInclusive};

use super::Specializer;
use super::exits::Reason;
use super::state::State;
use crate::exec::meta::forward::split_address;
use crate::exec::meta::lower::as_word;
use crate::ir::{IntCond, Op, Value};

/// To make so many stores costs no more than a test that they can wait.
const CHEAP_STORES: usize = 2;
/// The most runs to test for, between the places that were seen.
const MAX_INNER_RUNS: usize = 1;
/// A test reaches so far beyond the cells, so that it serves for the neighbouring fields too.
const MARGIN: u64 = 64;
/// The most tests that a path remembers.
const MAX_MISSES: usize = 16;

/// It has been tested that `base + offset` is not in `range`.
#[derive(Clone)]
pub(super) struct Miss {
    base: Value,
    offset: i64,
    range: RangeInclusive<u64>,
}

impl Miss {
    /// Whether an access of `size` bytes at `address` cannot touch the bytes of `cell`.
    fn clears(&self, (base, offset): (Value, i64), size: u64, cell: Range<u64>) -> bool {
        let shift = i128::from(self.offset) - i128::from(offset);
        let first = i128::from(cell.start) - i128::from(size - 1) + shift;
        let last = i128::from(cell.end - 1) + shift;
        base == self.base
            && first >= i128::from(*self.range.start())
            && last <= i128::from(*self.range.end())
    }
}

impl Specializer<'_> {
    /// Makes it safe to access `size` bytes at the instruction's `operand`, and gives the address to use.
    pub(super) fn make_way(
        &mut self,
        state: &mut State,
        operand: Value,
        size: u64,
        is_store: bool,
    ) -> Value {
        let (address, size) = (self.value(state, operand), size.max(1));
        if let Some(at) = self.bits(address) {
            self.give_way(state, at..at.saturating_add(size), is_store);
            return self.address(state, at);
        }
        let seen = self.profile.extents(state.key(operand));
        seen.iter().for_each(|it| self.give_way(state, it.clone(), is_store));
        let (base, offset) = split_address(&self.out.func, address);
        let is_cleared =
            |at, end| state.misses.iter().any(|it| it.clears((base, offset), size, at..end));
        let at_risk = state.cells.iter().filter(|(_, cell)| is_store || cell.is_dirty);
        let exposed = at_risk.filter(|&(&at, cell)| !is_cleared(at, at + cell.size));
        let exposed: Vec<_> = exposed.map(|(&at, _)| at).collect();
        if !is_store && exposed.len() <= CHEAP_STORES {
            exposed.into_iter().for_each(|at| self.write_back(state, at));
            return address;
        }
        let mut runs = runs(state, &seen, size);
        runs.retain(|(range, _)| exposed.iter().any(|at| range.contains(at)));
        runs.sort_by_key(|&(_, cells)| std::cmp::Reverse(cells));
        let (mut ranges, mut inner) = (Vec::new(), 0);
        for (range, _) in runs {
            let is_inner = *range.start() > 0 && *range.end() < u64::MAX;
            inner += usize::from(is_inner);
            match is_inner && inner > MAX_INNER_RUNS {
                true => self.give_way(state, *range.start()..*range.end() + 1, is_store),
                false => ranges.push(range),
            }
        }
        self.test_misses(state, address, &ranges);
        state.misses.extend(ranges.into_iter().map(|range| Miss { base, offset, range }));
        state.misses.drain(..state.misses.len().saturating_sub(MAX_MISSES));
        address
    }

    fn give_way(&mut self, state: &mut State, bytes: Range<u64>, is_store: bool) {
        if is_store {
            self.evict(state, bytes.start, bytes.end);
        } else {
            let cells = state.overlapping(bytes.start, bytes.end);
            cells.into_iter().for_each(|at| self.write_back(state, at));
        }
    }

    /// Leaves the trace if `address` is in one of the `ranges`.
    fn test_misses(&mut self, state: &mut State, address: Value, ranges: &[RangeInclusive<u64>]) {
        let mut bounds: Vec<_> = ranges.iter().map(|it| (*it.start(), *it.end())).collect();
        bounds.sort_unstable();
        // As addresses wrap, the last range may go on in the first.
        if let [(0, end), .., (start, last @ u64::MAX)] = &mut bounds[..]
            && start > end
        {
            *last = *end;
            bounds.remove(0);
        }
        for (start, end) in bounds {
            let mut build = self.build(state);
            let word = as_word(&mut build, address);
            let misses = match (start, end) {
                (0, _) => build.icmp(IntCond::Ugt, word, end as i64),
                (_, u64::MAX) => build.icmp(IntCond::Ult, word, start as i64),
                _ => {
                    let distance = build.binary(Op::Sub, word, start as i64);
                    build.icmp(IntCond::Ugt, distance, end.wrapping_sub(start) as i64)
                }
            };
            self.guard(state, misses, Reason::Alias);
        }
    }
}

/// For each gap between the bytes that were `seen`: the addresses from which `size` bytes might touch its cells, and
/// how many those are.
fn runs(state: &State, seen: &[Range<u64>], size: u64) -> Vec<(RangeInclusive<u64>, usize)> {
    let run = |index: usize| {
        let (below, above) = (index.checked_sub(1).map(|it| seen[it].end), seen.get(index));
        let gap = below.unwrap_or(0)..above.map_or(u64::MAX, |it| it.start);
        let cells = || state.cells.range(gap.clone()).filter(|(at, it)| **at + it.size <= gap.end);
        let ((&first, _), (&last, cell)) = (cells().next()?, cells().next_back()?);
        let start = below.map_or(0, |below| first.saturating_sub(MARGIN).max(below));
        let end = above.map_or(u64::MAX, |_| (last + cell.size + MARGIN).min(gap.end) - 1);
        Some((start.saturating_sub(size - 1)..=end, cells().count()))
    };
    (0..=seen.len()).filter_map(run).collect()
}
