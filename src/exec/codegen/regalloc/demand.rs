//! What lies ahead of each value: how soon it is used, which calls it crosses, and where it flows.
//!
//! A value that is used in `d` instructions has the *urgency* `1 / (1 + d / HORIZON)`. At a branch the
//! urgencies of the two sides are averaged by their probabilities. So it is about the chance that
//! keeping the value in a register saves a load.

use regalloc2::{OperandConstraint, OperandKind, RegClass, VReg};

use super::file::{Mask, Reg};
use super::{Input, Live, Pool};

const HORIZON: f32 = 32.0;

/// What follows a loop matters this much inside it.
const AFTER_LOOP: f32 = 0.05;

/// The share of a loop's iterations in which a block must run for its needs to be the loop's.
const OFTEN: f32 = 0.3;

const LEAST_URGENCY: f32 = 1e-5;

/// The next use of a value that has none.
pub(super) const NEVER: f32 = f32::INFINITY;

pub(super) fn urgency(next_use: f32, now: u32) -> f32 {
    HORIZON / (HORIZON + (next_use - now as f32).max(0.0))
}

pub(super) fn next_use(urgency: f32, now: u32) -> f32 {
    now as f32 + HORIZON / urgency.max(LEAST_URGENCY) - HORIZON
}

#[derive(Clone, Copy, Default)]
pub(super) struct Wishes {
    /// Of a parameter at the top of its block. Zero if it is dead.
    pub urgency: f32,
    /// How often a call happens while it is live.
    pub calls: f32,
    /// The register that its last use asks for.
    pub fixed: Option<Reg>,
    /// The value that it becomes at no cost in the same register, and how often it does.
    pub heir: Option<(VReg, f32)>,
    /// The registers that instructions near it take for themselves.
    pub avoided: Mask,
}

pub(super) struct Demand {
    /// For each operand, the next use of its value after the instruction.
    pub next_uses: Vec<f32>,
    pub wishes: Vec<Wishes>,
    /// Values that become one another are a family, named after one of them.
    families: Vec<u32>,
    /// How often the members of each family cross a call.
    family_calls: Vec<f32>,
    /// For the header of each loop, how many integers and how many floats find no register at its tightest point.
    pub excess: Vec<[i32; 2]>,
}

impl Demand {
    pub fn new(input: &Input, live: &mut Live) -> Self {
        let Pool { all, clobbered, .. } = input.registers;
        let count = |mask: Mask| {
            [RegClass::Int, RegClass::Float].map(|it| (mask & Mask::of_class(it)).len() as i32)
        };
        let mut walk = Walk {
            room: [count(all).map(|it| it - 1), count(all - clobbered)],
            input,
            ahead: vec![NEVER; input.vreg_count],
            calls_after_end: vec![0; input.vreg_count],
            ends: vec![0; input.vreg_count],
            live_out: Vec::new(),
            demand: Self {
                next_uses: vec![NEVER; input.operands.len()],
                wishes: vec![Wishes::default(); input.vreg_count],
                families: (0..input.vreg_count as u32).collect(),
                family_calls: vec![0.0; input.vreg_count],
                excess: vec![[0; 2]; input.blocks.len()],
            },
        };
        // The bottom of a loop learns from its top, which must have been seen once.
        let blocks = (0..input.blocks.len()).rev();
        let in_loops = blocks.clone().filter(|&block| input.blocks[block].header.is_some());
        in_loops.for_each(|block| walk.block(block, live));
        walk.demand.wishes.iter_mut().for_each(|it| it.calls = 0.0);
        blocks.for_each(|block| walk.block(block, live));
        let mut demand = walk.demand;
        for value in 0..input.vreg_count {
            let family = demand.find(value as u32);
            demand.families[value] = family;
            demand.family_calls[family as usize] += demand.wishes[value].calls;
        }
        demand
    }

    pub fn family(&self, value: VReg) -> usize {
        self.families[value.vreg()] as usize
    }

    pub fn family_calls(&self, value: VReg) -> f32 {
        self.family_calls[self.family(value)]
    }

    fn find(&mut self, mut value: u32) -> u32 {
        while self.families[value as usize] != value {
            let parent = self.families[value as usize];
            self.families[value as usize] = self.families[parent as usize];
            value = parent;
        }
        value
    }

    fn bequeath(&mut self, value: VReg, heir: VReg, frequency: f32) {
        let known = &mut self.wishes[value.vreg()].heir;
        if value != heir && known.is_none_or(|(_, other)| other < frequency) {
            *known = Some((heir, frequency));
        }
        let [child, parent] = [value, heir].map(|it| self.find(it.vreg() as u32));
        self.families[child as usize] = parent;
    }
}

/// Goes backwards through one block after another.
struct Walk<'a> {
    input: &'a Input<'a>,
    demand: Demand,
    /// The next use of each value. Between blocks all are [`NEVER`].
    ahead: Vec<f32>,
    /// Where each value's life ends in this block, and how many calls come after that.
    ends: Vec<u32>,
    calls_after_end: Vec<u32>,
    live_out: Vec<VReg>,
    /// How many registers each bank has, less one for a copy, and how many of those outlast a call.
    room: [[i32; 2]; 2],
}

/// What the walk has passed in its block.
#[derive(Default)]
struct Passed {
    frequency: f32,
    calls: u32,
    /// The registers that instructions take for themselves, and where the nearest does.
    fixed: Mask,
    nearest_fixed: u32,
    /// For each bank, how many values are live here, and the most that have lacked a register.
    live: [i32; 2],
    excess: [i32; 2],
}

impl Passed {
    fn need_room(&mut self, room: [i32; 2]) {
        self.excess = [0, 1].map(|bank| self.excess[bank].max(self.live[bank] - room[bank]));
    }
}

/// The index of the bank of `value`.
pub(super) fn bank(value: VReg) -> usize {
    usize::from(value.class() != RegClass::Int)
}

impl Walk<'_> {
    fn block(&mut self, block: usize, live: &mut Live) {
        let insts = self.input.blocks[block].insts.clone();
        let frequency = self.input.frequency(block);
        let mut passed =
            Passed { frequency, live: self.start_at_bottom(block, live), ..Passed::default() };
        insts.clone().rev().for_each(|inst| self.inst(inst, &mut passed));
        if self.input.blocks[block].header.is_some() {
            self.note_excess(block, passed.excess);
        }
        for entry in live.at_top_mut(block) {
            entry.urgency = urgency(self.finish(entry.value, &passed), insts.start);
        }
        for &param in self.input.params(block) {
            let next = self.finish(param, &passed);
            self.demand.wishes[param.vreg()].urgency = urgency(next, insts.start);
        }
    }

    /// A block counts for its loop if it runs in a fair share of the iterations, and so does an inner loop.
    fn note_excess(&mut self, block: usize, mut excess: [i32; 2]) {
        let header_of = |block: usize| self.input.blocks[block].header.map(|it| it.index());
        let outer = self.input.predecessors(block).min().and_then(header_of);
        for header in [header_of(block), outer.filter(|_| header_of(block) == Some(block))]
            .into_iter()
            .flatten()
        {
            if self.input.frequency(block) >= OFTEN * self.input.frequency(header) {
                excess = [0, 1].map(|bank| excess[bank].max(self.demand.excess[header][bank]));
                self.demand.excess[header] = excess;
            }
        }
    }

    /// Says how many values of each bank are live there.
    fn start_at_bottom(&mut self, block: usize, live: &Live) -> [i32; 2] {
        let input = self.input;
        let total: f32 = input.successors(block).map(|to| input.frequency(to)).sum();
        for to in input.successors(block) {
            let leaves_loop = input.blocks[to].depth < input.blocks[block].depth;
            let share = input.frequency(to) / total * if leaves_loop { AFTER_LOOP } else { 1.0 };
            live.at_top(to).iter().for_each(|it| self.add_urgency(it.value, share * it.urgency));
        }
        for (arg, param) in input.passed(block) {
            if self.ahead[arg.vreg()] == NEVER {
                self.demand.bequeath(arg, param, input.frequency(block));
            }
            self.add_urgency(arg, self.demand.wishes[param.vreg()].urgency);
        }
        let end = input.blocks[block].insts.end;
        let mut counts = [0; 2];
        for value in self.live_out.drain(..).inspect(|&it| counts[bank(it)] += 1).map(VReg::vreg) {
            self.ahead[value] = next_use(self.ahead[value].min(1.0), end);
            self.ends[value] = end;
            self.calls_after_end[value] = 0;
        }
        counts
    }

    /// Until all are added, `ahead` holds the sum.
    fn add_urgency(&mut self, value: VReg, urgency: f32) {
        let sum = &mut self.ahead[value.vreg()];
        if *sum == NEVER {
            *sum = 0.0;
            self.live_out.push(value);
        }
        *sum += urgency;
    }

    fn inst(&mut self, inst: u32, passed: &mut Passed) {
        let (range, is_call) = self.input.insts[inst as usize].clone();
        let operands = self.input.operands_of(inst);
        passed.need_room(self.room[0]);
        for (index, operand) in range.zip(operands) {
            self.demand.next_uses[index as usize] = self.ahead[operand.vreg().vreg()];
            if operand.kind() == OperandKind::Use {
                continue;
            }
            passed.live[bank(operand.vreg())] -=
                i32::from(self.finish(operand.vreg(), passed) != NEVER);
            if let OperandConstraint::Reuse(input) = operand.constraint()
                && self.ahead[operands[input].vreg().vreg()] == NEVER
            {
                self.demand.bequeath(operands[input].vreg(), operand.vreg(), passed.frequency);
            }
        }
        if is_call {
            passed.calls += 1;
            passed.need_room(self.room[1]);
        }
        for operand in operands {
            let value = operand.vreg().vreg();
            let is_last = operand.kind() == OperandKind::Use && self.ahead[value] == NEVER;
            if let OperandConstraint::FixedReg(register) = operand.constraint() {
                passed.fixed |= Reg::from(register);
                passed.nearest_fixed = inst;
                if is_last {
                    self.demand.wishes[value].fixed = Some(register.into());
                }
            }
            if is_last {
                passed.live[bank(operand.vreg())] += 1;
                self.ends[value] = inst;
                self.calls_after_end[value] = passed.calls;
            }
            if operand.kind() == OperandKind::Use {
                self.ahead[value] = inst as f32;
            }
        }
    }

    /// Notes what `value` has crossed from here on, and gives its next use.
    #[inline]
    fn finish(&mut self, value: VReg, passed: &Passed) -> f32 {
        let value = value.vreg();
        let next = std::mem::replace(&mut self.ahead[value], NEVER);
        if next != NEVER {
            let wishes = &mut self.demand.wishes[value];
            wishes.calls += (passed.calls - self.calls_after_end[value]) as f32 * passed.frequency;
            if passed.nearest_fixed <= self.ends[value] {
                wishes.avoided |= passed.fixed;
            }
        }
        next
    }
}
