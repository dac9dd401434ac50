//! The places of spilled values in the frame.
//!
//! A parameter in memory shares its place with the values that are passed to it, unless they are live at
//! the same time. Then places whose uses do not overlap in the order of the code share a slot.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use regalloc2::{Allocation, OperandKind, RegClass, SpillSlot, VReg};
use rustc_hash::FxHashMap;

use super::scan::{Place, Plan};
use super::{Input, Live};
use crate::exec::codegen::vcode::part;

/// From the first instruction before which a value is live, to the first before which it is not. The key is
/// the end, since a span grows backwards.
type Spans = BTreeMap<u32, u32>;

/// Values that share a place.
struct Web {
    members: Vec<VReg>,
    spans: Spans,
}

#[derive(Default)]
pub(super) struct Slots {
    of_values: FxHashMap<VReg, Allocation>,
    /// How many words are in use.
    pub words: usize,
}

impl Slots {
    pub fn new(input: &Input, live: &Live, plan: &Plan) -> Self {
        let mut webs = Webs::new(input, plan);
        let mut slots = Self::default();
        if !webs.all.is_empty() {
            (0..input.blocks.len()).rev().for_each(|block| webs.measure(input, live, block));
            webs.coalesce(plan);
            slots.assign(webs.all);
        }
        slots
    }

    pub fn of(&self, value: VReg) -> Allocation {
        self.of_values[&value]
    }

    pub fn share(&self, first: VReg, second: VReg) -> bool {
        self.of_values.get(&first) == self.of_values.get(&second)
    }

    /// A float takes two words, as it may be a vector or part of a block copy.
    pub fn add(&mut self, class: RegClass) -> Allocation {
        let words = if class == RegClass::Int { 1 } else { 2 };
        self.words = self.words.next_multiple_of(words) + words;
        Allocation::stack(SpillSlot::new(self.words - words))
    }

    fn assign(&mut self, webs: Vec<Web>) {
        let extent = |web: Web| {
            let (start, end) = (*web.spans.values().next()?, *web.spans.keys().next_back()?);
            Some((start, end, web.members))
        };
        let mut extents: Vec<_> = webs.into_iter().filter_map(extent).collect();
        extents.sort_by_key(|&(start, ..)| start);
        let mut in_use = [BinaryHeap::new(), BinaryHeap::new()];
        for (start, end, members) in extents {
            let class = members[0].class();
            let in_use = &mut in_use[usize::from(class == RegClass::Int)];
            let is_over = in_use.peek().is_some_and(|&Reverse((end, _))| end <= start);
            let freed = is_over.then(|| in_use.pop()).flatten();
            let slot = freed.map_or_else(|| self.add(class), |Reverse((_, slot))| slot);
            in_use.push(Reverse((end, slot)));
            self.of_values.extend(members.into_iter().map(|value| (value, slot)));
        }
    }
}

struct Webs {
    all: Vec<Web>,
    /// The web of each value that is ever in memory, or passed to a parameter that is.
    of_values: Vec<Option<u32>>,
    /// Where each web's only value is live to, in the block at hand.
    ends: Vec<Option<u32>>,
}

impl Webs {
    fn new(input: &Input, plan: &Plan) -> Self {
        let mut this = Self { all: Vec::new(), of_values: Vec::new(), ends: Vec::new() };
        let passed = plan.moves.iter().filter_map(|it| match it.to {
            Place::Memory(param) => Some([it.value, param]),
            Place::Register(_) => None,
        });
        for value in plan.evictions.iter().map(|it| it.value).chain(passed.flatten()) {
            this.of_values.resize(input.vreg_count, None);
            this.of_values[value.vreg()].get_or_insert_with(|| {
                this.all.push(Web { members: vec![value], spans: Spans::new() });
                this.all.len() as u32 - 1
            });
        }
        this.ends.resize(this.all.len(), None);
        this
    }

    /// Adds the spans in `block`. Those of later blocks are there already.
    fn measure(&mut self, input: &Input, live: &Live, block: usize) {
        let insts = input.blocks[block].insts.clone();
        let live_out = input.successors(block).flat_map(|to| live.at_top(to));
        for value in live_out.map(|it| it.value).chain(input.passed(block).map(|(arg, _)| arg)) {
            self.open(value, insts.end);
        }
        for inst in insts.clone().rev() {
            for operand in input.operands_of(inst) {
                match operand.kind() {
                    OperandKind::Def => self.close(operand.vreg(), inst + 1),
                    OperandKind::Use => self.open(operand.vreg(), inst + 1),
                }
            }
        }
        let live_in = live.at_top(block).iter().map(|it| &it.value);
        live_in.chain(input.params(block)).for_each(|&value| self.close(value, insts.start));
    }

    fn open(&mut self, value: VReg, end: u32) {
        if let Some(web) = self.of_values[value.vreg()] {
            self.ends[web as usize].get_or_insert(end);
        }
    }

    fn close(&mut self, value: VReg, start: u32) {
        let Some(web) = self.of_values[value.vreg()] else { return };
        if let Some(end) = self.ends[web as usize].take().filter(|&end| end > start) {
            let spans = &mut self.all[web as usize].spans;
            match spans.first_entry().filter(|next| *next.get() == end) {
                Some(mut next) => *next.get_mut() = start,
                None => _ = spans.insert(end, start),
            }
        }
    }

    fn coalesce(&mut self, plan: &Plan) {
        let mut pairs = Vec::new();
        for shuffle in &plan.shuffles {
            for step in part(&plan.moves, &shuffle.moves) {
                if let Place::Memory(param) = step.to {
                    pairs.push((shuffle.frequency, step.value, param));
                }
            }
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        pairs.into_iter().for_each(|(_, arg, param)| self.merge(arg, param));
    }

    fn merge(&mut self, first: VReg, second: VReg) {
        let web = |value: VReg| self.of_values[value.vreg()].expect("it has a web") as usize;
        let mut pair = [web(first), web(second)];
        pair.sort_by_key(|&it| self.all[it].spans.len() + self.all[it].members.len());
        let Ok([small, large]) = self.all.get_disjoint_mut(pair) else { return };
        let overlaps = |(&end, &start): (&u32, &u32)| {
            large.spans.range(start + 1..).next().is_some_and(|(_, &other)| other < end)
        };
        if !small.spans.iter().any(overlaps) {
            small.members.iter().for_each(|it| self.of_values[it.vreg()] = Some(pair[1] as u32));
            large.members.append(&mut small.members);
            large.spans.extend(std::mem::take(&mut small.spans));
        }
    }
}
