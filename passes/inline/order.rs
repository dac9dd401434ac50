//! The order in which functions get their calls inlined.

use std::cmp::Reverse;

use irtool::prelude::*;

use super::study::Outline;

/// Within a level, functions of this size come first, so that no thread is left with one at the end.
const LARGE: usize = 200;

/// Groups the functions so that each comes after those that it may inline, and gives the latter too.
///
/// In most programs, error handling ties nearly all functions into one cycle. Only the calls that may be
/// inlined count here, which leaves few cycles. Those are cut where a depth-first search comes round.
pub fn levels(
    functions: &[Symbol],
    outlines: &IdMap<Symbol, Outline>,
    may_inline: impl Fn(Symbol) -> bool,
) -> (Vec<Vec<Symbol>>, IdSet<Symbol>) {
    let callees =
        |caller: Symbol| outlines[caller].callees.iter().copied().filter(|&it| may_inline(it));
    let mut levels = Vec::<Vec<Symbol>>::new();
    let mut level_of = IdMap::<Symbol, Option<usize>>::new();
    let mut seen = IdSet::new();
    // Starting at the large ones cuts each cycle at the call that was least likely to be inlined.
    let mut roots = functions.to_vec();
    roots.sort_by_key(|&it| Reverse(outlines[it].own.size));
    for root in roots {
        let mut path = Vec::from_iter(seen.insert(root).then(|| (root, callees(root))));
        while let Some((symbol, rest)) = path.last_mut() {
            let symbol = *symbol;
            if let Some(next) = rest.find(|&it| seen.insert(it)) {
                path.push((next, callees(next)));
                continue;
            }
            let level = callees(symbol).filter_map(|it| level_of[it]).max().map_or(0, |it| it + 1);
            levels.resize_with(levels.len().max(level + 1), Vec::new);
            levels[level].push(symbol);
            level_of[symbol] = Some(level);
            path.pop();
        }
    }
    // Nothing waits for the other functions, so they make one last level, with work for every thread.
    levels.iter_mut().for_each(|level| level.retain(|&it| may_inline(it)));
    levels.push(functions.iter().copied().filter(|&it| !may_inline(it)).collect());
    for level in &mut levels {
        level.sort_by_key(|&it| (Reverse(outlines[it].own.size / LARGE), it));
    }
    (levels, functions.iter().flat_map(|&it| callees(it)).collect())
}
