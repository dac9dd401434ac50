//! Turns each `switch` into a binary search whose leaves are ranges and jump tables.
//!
//! A `switch` that remains is a jump table: its operand is known to be below the number of its
//! targets, which are listed in order, and it has no cases.

use crate::ir::weights::narrowed;
use crate::ir::{Block, Function, Inst, IntCond, Op, Position, Type, Value};

/// Fewer ranges than this are quicker to test one by one than to look up.
const MIN_TABLE_RANGES: usize = 4;
/// A table has at most this many entries for each range in it.
const MAX_SPREAD: i128 = 8;
/// A table that would start at most here starts at zero.
const MAX_PADDING: i64 = 4;

/// The values from `low` to `high`, both included, go to `target`.
#[derive(Clone, Copy)]
struct Range {
    low: i64,
    high: i64,
    target: Block,
}

pub(super) fn lower_switches(func: &mut Function) {
    let terminators = func.blocks().filter_map(|block| func.terminator(block));
    let switches: Vec<Inst> = terminators.filter(|&inst| func.op(inst) == Op::Switch).collect();
    for switch in switches {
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
        let mut ranges = ranges(func, switch);
        let (value, default) = (func.operands(switch)[0], func.block_operands(switch)[0]);
        let position = func.position(switch);
        let usual = usual_case(func, switch);
        if let Some(case) = usual.as_ref().and_then(|usual| func.as_int(usual.case)) {
            ranges.retain(|range| (range.low, range.high) != (case, case));
        }
        func.remove(switch);
        let mut search = Search { func, value, default, position };
        let start = usual.map_or(block, |usual| search.test_first(block, usual));
        search.build(start, &clusters(&ranges));
    }
}

/// A case that is taken so often that it gets a test of its own, before the search.
struct UsualCase {
    case: Value,
    target: Block,
    /// Of this case, and of all else.
    weights: Vec<u32>,
}

/// The case that has more than two thirds of the weight.
fn usual_case(func: &Function, switch: Inst) -> Option<UsualCase> {
    let weights = func.weights(switch)?;
    let total: u64 = weights.iter().copied().map(u64::from).sum();
    let index = (1..weights.len()).find(|&index| u64::from(weights[index]) * 3 > total * 2)?;
    let weight = u64::from(weights[index]);
    Some(UsualCase {
        case: func.operands(switch)[index],
        target: func.block_operands(switch)[index],
        weights: narrowed(&[weight, total - weight]),
    })
}

fn ranges(func: &Function, switch: Inst) -> Vec<Range> {
    let (cases, targets) = (&func.operands(switch)[1..], func.block_operands(switch));
    let range = |(&case, &target): (&Value, &Block)| {
        let value = func.as_int(case).expect("a case is a constant");
        Range { low: value, high: value, target }
    };
    let mut ranges: Vec<_> = cases.iter().zip(&targets[1..]).map(range).collect();
    ranges.retain(|range| range.target != targets[0]);
    ranges.sort_unstable_by_key(|range| range.low);
    ranges.dedup_by(|next, last| {
        let joins = next.target == last.target && next.low - 1 == last.high;
        if joins {
            last.high = next.high;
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
    default: Block,
    position: Option<Position>,
}

impl Search<'_> {
    /// Ends `block` with the test for the usual case, and gives the block for all others.
    fn test_first(&mut self, block: Block, usual: UsualCase) -> Block {
        let rest = self.func.add_block_after(block);
        let mut build = self.func.append(block);
        let is_usual = build.with_position(self.position).icmp(IntCond::Eq, self.value, usual.case);
        let branch = build.br(is_usual, usual.target, rest);
        self.func.set_weights(branch, Some(&usual.weights));
        rest
    }

    /// Ends `block` with the search among `clusters`. Recurses only as deep as their logarithm.
    fn build(&mut self, block: Block, clusters: &[&[Range]]) {
        match clusters {
            [] => _ = self.func.append(block).jump(self.default),
            [only] => self.test(block, only, self.default),
            [first, rest @ ..] if clusters.len() <= 3 => {
                let next = self.func.add_block_after(block);
                self.test(block, first, next);
                self.build(next, rest);
            }
            _ => {
                let (below, above) = clusters.split_at(clusters.len() / 2);
                let [right, left] = [(); 2].map(|()| self.func.add_block_after(block));
                let mut build = self.func.append(block);
                let is_below = build.with_position(self.position).icmp(
                    IntCond::Slt,
                    self.value,
                    above[0][0].low,
                );
                build.br(is_below, left, right);
                self.build(left, below);
                self.build(right, above);
            }
        }
    }

    /// Ends `block` with a branch into `cluster` if the value is within it, or else to `otherwise`.
    fn test(&mut self, block: Block, cluster: &[Range], otherwise: Block) {
        let (low, high) = (cluster[0].low, cluster[cluster.len() - 1].high);
        // A few more entries save the subtraction. No lower case comes this way.
        let low = if cluster.len() > 1 && (1..=MAX_PADDING).contains(&low) { 0 } else { low };
        let inside = match cluster {
            [only] => only.target,
            _ => self.func.add_block_after(block),
        };
        let mut build = self.func.append(block);
        build.with_position(self.position);
        if low == high {
            let is_equal = build.icmp(IntCond::Eq, self.value, low);
            build.br(is_equal, inside, otherwise);
            return;
        }
        let mut index = if low == 0 { self.value } else { build.binary(Op::Sub, self.value, low) };
        let is_inside = build.icmp(IntCond::Ule, index, high.wrapping_sub(low));
        build.br(is_inside, inside, otherwise);
        if cluster.len() > 1 {
            let mut table = vec![self.default; (high - low) as usize + 1];
            for range in cluster {
                table[(range.low - low) as usize..=(range.high - low) as usize].fill(range.target);
            }
            build.switch_to(inside);
            if build.func().ty(index) != Type::I64 {
                index = build.cast(Op::Zext, index, Type::I64);
            }
            build.inst(Op::Switch, &[index], &table, &[]);
        }
    }
}
