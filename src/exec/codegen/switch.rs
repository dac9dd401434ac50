//! Turns each `switch` into a binary search whose leaves are ranges and jump tables.
//!
//! A `switch` that remains is a jump table: its operand is known to be below the number of its
//! targets, which are listed in order, and it has no cases. Each new branch has the weights of the
//! cases behind it.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Builder, Function, Inst, IntCond, Op, Position, Type, Value};
use crate::transform::remove_unreachable_blocks;

/// Fewer ranges than this are quicker to test one by one than to look up.
const MIN_TABLE_RANGES: usize = 4;
/// A table has at most this many entries for each range in it.
const MAX_SPREAD: i128 = 8;
/// A table that would start at most here starts at zero.
const MAX_PADDING: i64 = 4;
/// A case that is this likely gets a test of its own, before the search.
const USUAL: f64 = 2.0 / 3.0;

/// The values from `low` to `high`, both included, go to `target`.
#[derive(Clone, Copy)]
struct Range {
    low: i64,
    high: i64,
    target: Block,
    chance: f64,
}

pub(super) fn lower_switches(func: &mut Function) {
    let terminators = func.blocks().filter_map(|block| func.terminator(block));
    let switches: Vec<Inst> =
        terminators.filter(|&inst| matches!(func.op(inst), Op::Switch)).collect();
    if switches.is_empty() {
        return;
    }
    let chances: Vec<_> = switches.iter().map(|&switch| chances(func, switch)).collect();
    for (switch, chances) in switches.into_iter().zip(chances) {
        // Many new blocks will branch to each target, so its phis must not depend on which.
        let block = func.block_of(switch);
        let mut targets = func.block_operands(switch).to_vec();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            if func.phis(target).next().is_some() {
                func.split_edge(block, target);
            }
        }
        let has_weights = func.weights(switch).is_some();
        let mut ranges = ranges(func, switch, &chances);
        let (value, default) = (func.operands(switch)[0], func.block_operands(switch)[0]);
        let position = func.position(switch);
        func.remove(switch);
        let greatest = greatest(func, value, 3);
        let mut search = Search { func, value, greatest, default, position };
        let missing = (1.0 - chance_of(&ranges)).max(0.0);
        let mut start = block;
        if let Some(usual) = ranges.iter().position(|it| has_weights && it.chance > USUAL) {
            let usual = ranges.remove(usual);
            start = search.func.add_block_after(block);
            search.test(block, &[usual], start, 1.0 - usual.chance);
        }
        search.build(start, &clusters(&ranges), missing);
    }
    // A table may cover every value, and so cut off the default.
    remove_unreachable_blocks(func);
}

/// How likely each target of `switch` is, in their order.
fn chances(func: &Function, switch: Inst) -> Vec<f64> {
    let targets = func.block_operands(switch);
    let weights = func.weights(switch).filter(|all| all.iter().any(|&it| it > 0));
    let weight = |index: usize| weights.map_or(1.0, |all| all[index].into());
    let mut totals = FxHashMap::<Block, f64>::default();
    targets
        .iter()
        .enumerate()
        .for_each(|(index, &to)| *totals.entry(to).or_default() += weight(index));
    let frequencies = func.frequencies();
    let chance = |(index, &to)| {
        frequencies.probability(func.block_of(switch), to) * weight(index) / totals[&to].max(1.0)
    };
    targets.iter().enumerate().map(chance).collect()
}

fn chance_of(ranges: &[Range]) -> f64 {
    ranges.iter().map(|range| range.chance).sum()
}

fn ranges(func: &Function, switch: Inst, chances: &[f64]) -> Vec<Range> {
    let (cases, targets) = (func.operands(switch), func.block_operands(switch));
    let range = |index: usize| {
        let value = func.as_int(cases[index]).expect("a case is a constant");
        Range { low: value, high: value, target: targets[index], chance: chances[index] }
    };
    let mut ranges: Vec<_> = (1..cases.len()).map(range).collect();
    ranges.retain(|range| range.target != targets[0]);
    ranges.sort_unstable_by_key(|range| range.low);
    ranges.dedup_by(|next, last| {
        let joins = next.target == last.target && next.low - 1 == last.high;
        if joins {
            last.high = next.high;
            last.chance += next.chance;
        }
        joins
    });
    ranges
}

/// Splits the ranges into runs that are dense enough for a table, and single ranges.
fn clusters(mut ranges: &[Range]) -> Vec<&[Range]> {
    let mut clusters = Vec::new();
    while let Some(first) = ranges.first() {
        // A gap may be made up for by the ranges after it, so the search looks some way ahead.
        let mut len = 1;
        for (count, last) in (1..).zip(ranges) {
            if i128::from(last.high) - i128::from(first.low) < MAX_SPREAD * count as i128 {
                len = count;
            } else if count > len + 64 {
                break;
            }
        }
        let (cluster, rest) = ranges.split_at(if len < MIN_TABLE_RANGES { 1 } else { len });
        clusters.push(cluster);
        ranges = rest;
    }
    clusters
}

struct Search<'f> {
    func: &'f mut Function,
    value: Value,
    greatest: Option<i64>,
    default: Block,
    position: Option<Position>,
}

impl Search<'_> {
    /// Ends `block` with the search among `clusters`, where the default has the chance `missing`.
    /// Recurses only as deep as their logarithm.
    fn build(&mut self, block: Block, clusters: &[&[Range]], missing: f64) {
        let chance = |clusters: &[&[Range]]| clusters.iter().map(|it| chance_of(it)).sum::<f64>();
        match clusters {
            [] => _ = self.func.append(block).jump(self.default),
            [only] => self.test(block, only, self.default, missing),
            [first, rest @ ..] if clusters.len() <= 3 => {
                let next = self.func.add_block_after(block);
                self.test(block, first, next, chance(rest) + missing);
                self.build(next, rest, missing);
            }
            _ => {
                let (below, above) = clusters.split_at(clusters.len() / 2);
                let [right, left] = [(); 2].map(|()| self.func.add_block_after(block));
                let mut build = self.func.append(block);
                build.with_position(self.position);
                let is_below = build.icmp(IntCond::Slt, self.value, above[0][0].low);
                let chances = [below, above].map(|side| chance(side) + missing / 2.0);
                end_with(&mut build, Op::Br, is_below, &[left, right], &chances);
                self.build(left, below, missing / 2.0);
                self.build(right, above, missing / 2.0);
            }
        }
    }

    /// Ends `block` with a branch into `cluster` if the value is within it, or else to `otherwise`.
    fn test(&mut self, block: Block, cluster: &[Range], otherwise: Block, missing: f64) {
        let (low, high) = (cluster[0].low, cluster[cluster.len() - 1].high);
        // A few more entries save the subtraction. No lower case comes this way.
        let low = if cluster.len() > 1 && (1..=MAX_PADDING).contains(&low) { 0 } else { low };
        let room = MAX_SPREAD as i64 * cluster.len() as i64;
        let is_whole = |&most: &i64| cluster.len() > 1 && low >= 0 && (high..room).contains(&most);
        if let Some(most) = self.greatest.filter(is_whole).filter(|_| otherwise == self.default) {
            return self.look_up(block, self.value, cluster, [0, most], missing);
        }
        let inside = match cluster {
            [only] => only.target,
            _ => self.func.add_block_after(block),
        };
        let mut build = self.func.append(block);
        build.with_position(self.position);
        let is_offset = low != 0 && low != high;
        let index = if is_offset { build.binary(Op::Sub, self.value, low) } else { self.value };
        let is_inside = match low == high {
            true => build.icmp(IntCond::Eq, index, low),
            false => build.icmp(IntCond::Ule, index, high.wrapping_sub(low)),
        };
        let in_gaps =
            if cluster.len() > 1 && otherwise == self.default { missing / 2.0 } else { 0.0 };
        let chances = [chance_of(cluster) + in_gaps, missing - in_gaps];
        end_with(&mut build, Op::Br, is_inside, &[inside, otherwise], &chances);
        if cluster.len() > 1 {
            self.look_up(inside, index, cluster, [low, high], in_gaps);
        }
    }

    /// Ends `block` with the table for the values within `bounds`, of which `index` counts from the first.
    fn look_up(
        &mut self,
        block: Block,
        index: Value,
        cluster: &[Range],
        bounds: [i64; 2],
        missing: f64,
    ) {
        let [low, high] = bounds;
        if high - low < 64 && cluster.iter().all(|it| it.target == cluster[0].target) {
            return self.test_bit(block, index, cluster, low, missing);
        }
        let mut table = vec![self.default; (high - low) as usize + 1];
        let mut chances = vec![missing / table.len() as f64; table.len()];
        for range in cluster {
            let entries = (range.low - low) as usize..=(range.high - low) as usize;
            chances[*entries.start()] = range.chance;
            table[entries].fill(range.target);
        }
        let (mut build, index) = self.widened(block, index);
        end_with(&mut build, Op::Switch, index, &table, &chances);
    }

    /// A table with one target beside the default is a word of bits.
    fn test_bit(&mut self, block: Block, index: Value, cluster: &[Range], low: i64, missing: f64) {
        let bits = cluster
            .iter()
            .flat_map(|it| it.low..=it.high)
            .fold(0, |bits, it| bits | 1 << (it - low));
        let targets = [cluster[0].target, self.default];
        let (mut build, index) = self.widened(block, index);
        let bits = build.int(Type::I64, bits);
        let shifted = build.binary(Op::Lshr, bits, index);
        let is_case = build.cast(Op::Trunc, shifted, Type::I1);
        end_with(&mut build, Op::Br, is_case, &targets, &[chance_of(cluster), missing]);
    }

    /// A builder for `block`, and `index` as an `i64`.
    fn widened(&mut self, block: Block, index: Value) -> (Builder<'_>, Value) {
        let is_wide = self.func.ty(index) == Type::I64;
        let mut build = self.func.append(block);
        build.with_position(self.position);
        let index = if is_wide { index } else { build.cast(Op::Zext, index, Type::I64) };
        (build, index)
    }
}

/// The most that `value` can be, if masks or extensions tell.
fn greatest(func: &Function, value: Value, depth: u32) -> Option<i64> {
    let of = |operand| greatest(func, operand, depth.checked_sub(1)?);
    let bound = match func.def_view(value) {
        Some((Op::And, &[_, mask])) => func.as_int(mask),
        Some((Op::Zext, &[narrow])) => of(narrow).or(Some(func.ty(narrow).mask() as i64)),
        Some((Op::Phi, inputs)) if depth == 3 => {
            inputs.iter().try_fold(0, |most, &it| Some(of(it)?.max(most)))
        }
        _ => func.as_int(value),
    };
    bound.filter(|&most| most >= 0)
}

fn end_with(build: &mut Builder, op: Op, operand: Value, targets: &[Block], chances: &[f64]) {
    let branch = build.inst(op, &[operand], targets, &[]);
    let weights: Vec<_> = chances.iter().map(|chance| (chance * 1e9) as u32).collect();
    build.func().set_weights(branch, Some(&weights));
}
