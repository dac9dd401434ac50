//! Carrying branch weights over to a branch that takes another's place.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// One target of a branch. `T` names a block, and `C` the case of a `switch`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Edge<T, C> {
    pub target: T,
    pub case: Option<C>,
}

/// The weights of the `new` edges, given those of the `old`. Each weight goes to the same edge, or
/// else to the first with the same target. `None` if nothing is known about one of the new edges.
pub(crate) fn follow_edges<T: Copy + Eq + Hash, C: Copy + Eq + Hash>(
    weights: &[u32],
    old: &[Edge<T, C>],
    new: &[Edge<T, C>],
) -> Option<Vec<u32>> {
    if new.len() < 2 {
        return None;
    }
    let mut by_edge = FxHashMap::default();
    let mut by_target = FxHashMap::default();
    for (index, edge) in new.iter().enumerate() {
        by_edge.entry(edge).or_insert(index);
        by_target.entry(edge.target).or_insert(index);
    }
    let mut sums = vec![None; new.len()];
    for (edge, &weight) in old.iter().zip(weights) {
        if let Some(&index) = by_edge.get(edge).or(by_target.get(&edge.target)) {
            *sums[index].get_or_insert(0) += u64::from(weight);
        }
    }
    Some(narrowed(&sums.into_iter().collect::<Option<Vec<_>>>()?))
}

/// Weights in the same proportions that fit 32 bits.
pub(crate) fn narrowed(weights: &[u64]) -> Vec<u32> {
    let excess = weights.iter().max().map_or(0, |most| 32u32.saturating_sub(most.leading_zeros()));
    weights.iter().map(|weight| (weight >> excess) as u32).collect()
}
