//! What lies ahead of each value: how soon it is used, which calls it crosses, and where it flows.
//!
//! A value that is used in `d` instructions has the *urgency* `1 / (1 + d / HORIZON)`. At a branch the
//! urgencies of the two sides are averaged by their probabilities. So it is about the chance that
//! keeping the value in a register saves a load.

use regalloc2::{OperandConstraint, OperandKind, VReg};

use super::file::{Mask, Reg};
use super::{Input, Live};

const HORIZON: f32 = 32.0;

/// What follows a loop matters this much inside it.
const AFTER_LOOP: f32 = 0.05;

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
}

impl Demand {
    pub fn new(input: &Input, live: &mut Live) -> Self {
        let mut walk = Walk {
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
}

/// What the walk has passed in its block.
struct Passed {
    frequency: f32,
    calls: u32,
    /// The registers that instructions take for themselves, and where the nearest does.
    fixed: Mask,
    nearest_fixed: u32,
}

impl Walk<'_> {
    fn block(&mut self, block: usize, live: &mut Live) {
        let insts = self.input.blocks[block].insts.clone();
        let frequency = self.input.frequency(block);
        let mut passed = Passed { frequency, calls: 0, fixed: Mask::NONE, nearest_fixed: 0 };
        self.start_at_bottom(block, live);
        insts.clone().rev().for_each(|inst| self.inst(inst, &mut passed));
        for entry in live.into_block_mut(block) {
            entry.urgency = urgency(self.finish(entry.value, &passed), insts.start);
        }
        for &param in self.input.params(block) {
            let next = self.finish(param, &passed);
            self.demand.wishes[param.vreg()].urgency = urgency(next, insts.start);
        }
    }

    fn start_at_bottom(&mut self, block: usize, live: &Live) {
        let input = self.input;
        let total: f32 = input.successors(block).map(|to| input.frequency(to)).sum();
        for to in input.successors(block) {
            let leaves_loop = input.blocks[to].depth < input.blocks[block].depth;
            let share = input.frequency(to) / total * if leaves_loop { AFTER_LOOP } else { 1.0 };
            live.into_block(to)
                .iter()
                .for_each(|it| self.add_urgency(it.value, share * it.urgency));
        }
        for (arg, param) in input.passed(block) {
            if self.ahead[arg.vreg()] == NEVER {
                self.demand.bequeath(arg, param, input.frequency(block));
            }
            self.add_urgency(arg, self.demand.wishes[param.vreg()].urgency);
        }
        let end = input.blocks[block].insts.end;
        for value in self.live_out.drain(..).map(VReg::vreg) {
            self.ahead[value] = next_use(self.ahead[value].min(1.0), end);
            self.ends[value] = end;
            self.calls_after_end[value] = 0;
        }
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
        for (index, operand) in range.zip(operands) {
            self.demand.next_uses[index as usize] = self.ahead[operand.vreg().vreg()];
        }
        for operand in operands.iter().filter(|it| it.kind() == OperandKind::Def) {
            self.finish(operand.vreg(), passed);
            if let OperandConstraint::Reuse(input) = operand.constraint()
                && self.ahead[operands[input].vreg().vreg()] == NEVER
            {
                self.demand.bequeath(operands[input].vreg(), operand.vreg(), passed.frequency);
            }
        }
        passed.calls += u32::from(is_call);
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
                self.ends[value] = inst;
                self.calls_after_end[value] = passed.calls;
            }
            if operand.kind() == OperandKind::Use {
                self.ahead[value] = inst as f32;
            }
        }
    }

    /// Notes what `value` has crossed from here on, and gives its next use.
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
