//! Finds the instructions that a pass left in place.
//!
//! Instructions are paired by a series of ever weaker keys, each tried on those that are left. Each
//! key takes linear time. What stays in doubt is not paired, and so loses its hints.

use rustc_hash::FxHashMap;

use super::clues::{Clues, hash};
use crate::ir::{IdSet, Inst};

/// `None` where the instruction lacks a clue that the key needs.
type Key = fn(&Clues, Inst) -> Option<u64>;

/// Each key, and whether it is strong enough to pair several instructions that share it.
const KEYS: [(Key, bool); 5] = [
    (unchanged, true),
    (|it, inst| Some(hash((it.origin(inst)?, it.kind(inst), block_of(it, inst)))), true),
    (|it, inst| Some(hash((it.origin(inst)?, it.kind(inst)))), true),
    (|it, inst| Some(hash((it.origin(inst)?, it.func.op(inst).is_terminator()))), false),
    (|it, inst| Some(hash((block_of(it, inst)?, it.kind(inst), it.origin(inst)))), false),
];

fn unchanged(clues: &Clues, inst: Inst) -> Option<u64> {
    Some(hash((clues.origin(inst), block_of(clues, inst), clues.computation(inst))))
}

fn block_of(clues: &Clues, inst: Inst) -> Option<u64> {
    clues.block(clues.func.block_of(inst))
}

/// Each old instruction that has hints, with what it is now.
pub(super) fn pair(old: &Clues, new: &Clues) -> Vec<(Inst, Inst)> {
    let is_terminator = |&inst: &Inst| old.func.op(inst).is_terminator();
    let only_terminators = old.func.hinted_insts().iter().all(is_terminator);
    let mut olds = candidates(old, only_terminators);
    let mut news = candidates(new, only_terminators);
    let mut pairs = Vec::new();
    for (key, is_strong) in KEYS {
        let mut groups = FxHashMap::<u64, [Vec<Inst>; 2]>::default();
        for (side, (clues, insts)) in [(old, &olds), (new, &news)].into_iter().enumerate() {
            for (key, inst) in insts.iter().filter_map(|&inst| Some((key(clues, inst)?, inst))) {
                groups.entry(key).or_default()[side].push(inst);
            }
        }
        let mut paired = [IdSet::new(), IdSet::new()];
        for [before, after] in groups.values() {
            if pair_group(old, before, after, is_strong, &mut pairs) {
                paired[0].extend(before.iter().copied());
                paired[1].extend(after.iter().copied());
            }
        }
        olds.retain(|&inst| !paired[0].contains(inst));
        news.retain(|&inst| !paired[1].contains(inst));
    }
    pairs.retain(|&(before, _)| !old.func.extensions(before).is_empty());
    pairs
}

fn candidates(clues: &Clues, only_terminators: bool) -> Vec<Inst> {
    let blocks = clues.blocks.iter();
    if only_terminators {
        blocks.filter_map(|&block| clues.func.terminator(block)).collect()
    } else {
        blocks.flat_map(|&block| clues.func.block_insts(block)).collect()
    }
}

/// Merging blocks can change the order of their terminators, which then need a clue of their own.
fn may_have_moved(clues: &Clues, inst: Inst) -> bool {
    clues.func.op(inst).is_terminator() && clues.origin(inst).or(block_of(clues, inst)).is_none()
}

/// Pairs instructions that share a key, and says whether that was possible.
fn pair_group(
    old: &Clues,
    before: &[Inst],
    after: &[Inst],
    is_strong: bool,
    pairs: &mut Vec<(Inst, Inst)>,
) -> bool {
    if before.is_empty() || after.is_empty() {
        return false;
    }
    let keeps_order = is_strong && !may_have_moved(old, before[0]);
    if before.len() == after.len() && (keeps_order || before.len() == 1) {
        pairs.extend(before.iter().copied().zip(after.iter().copied()));
        return true;
    }
    // Copies were made or removed. If all have the same hints, it does not matter which is which.
    let hints = |inst| old.func.extensions(inst);
    let are_alike = is_strong && before.iter().all(|&inst| hints(inst) == hints(before[0]));
    if are_alike {
        pairs.extend(after.iter().map(|&inst| (before[0], inst)));
    }
    are_alike
}
