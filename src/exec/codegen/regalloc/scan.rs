//! The walk over the blocks, and what it has decided so far.

use std::ops::Range;

use regalloc2::{Allocation, VReg};
use rustc_hash::FxHashSet;

use super::demand::{NEVER, next_use};
use super::file::{File, Held, Mask, Reg};
use super::instruction::Step;
use super::{Demand, Input, Live};
use crate::exec::codegen::vcode::{append, part};

/// The headers of loops, each with a value that it had better not keep in a register.
pub(super) type Unwanted = FxHashSet<(usize, VReg)>;

/// The decisions, in which each value still has a place of its own in memory.
#[derive(Default)]
pub(super) struct Plan {
    /// For each operand. [`Allocation::none`] stands for the value's place in memory.
    pub operands: Vec<Allocation>,
    /// Where each value must be stored, unless it was stored when it was defined.
    pub evictions: Vec<Store>,
    /// Where that would have been.
    pub definitions: Vec<Option<Store>>,
    pub moves: Vec<Move>,
    pub shuffles: Vec<Shuffle>,
}

#[derive(Clone, Copy)]
pub(super) struct Store {
    pub before: u32,
    pub value: VReg,
    pub from: Reg,
    pub frequency: f32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Register(Reg),
    Memory(VReg),
}

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub value: VReg,
    pub from: Place,
    pub to: Place,
    /// Whether `value` is known to be in its own place in memory too.
    pub is_stored: bool,
}

/// Moves that happen at once.
pub(super) struct Shuffle {
    pub before: u32,
    pub moves: Range<u32>,
    /// The registers that are in use before or after them.
    pub busy: Mask,
    pub frequency: f32,
}

pub(super) struct Scan<'a> {
    pub input: &'a Input<'a>,
    pub live: &'a Live,
    pub demand: &'a Demand,
    /// What an earlier scan has learnt.
    pub unwanted: Option<Unwanted>,
    pub plan: Plan,
    pub block: usize,
    pub file: File,
    pub step: Step,
    /// The registers that the prologue need not save, or saves already.
    pub paid: Mask,
    /// The register that each value last had, or that was chosen for a parameter ahead of its block.
    pub homes: Vec<Option<Reg>>,
    /// For each family, the last header that was seen to have a member in a register.
    pub residents: Vec<Option<usize>>,
    /// The registers that the header of the loop at hand expects to be filled.
    pub expected: Mask,
    /// How often the blocks before each make a call.
    pub calls_before: Vec<f64>,
    /// What is in registers at the top of each join, and at the bottom of each block.
    states: Vec<Held>,
    tops: Vec<Range<u32>>,
    bottoms: Vec<Range<u32>>,
}

impl<'a> Scan<'a> {
    pub fn run(
        input: &'a Input,
        live: &'a Live,
        demand: &'a Demand,
        unwanted: Option<Unwanted>,
    ) -> Self {
        let plan = Plan {
            operands: vec![Allocation::none(); input.operands.len()],
            definitions: vec![None; input.vreg_count],
            moves: Vec::with_capacity(input.insts.len() / 8),
            shuffles: Vec::with_capacity(input.insts.len() / 8),
            evictions: Vec::new(),
        };
        let mut scan = Self {
            input,
            live,
            demand,
            unwanted,
            plan,
            block: 0,
            file: File::new(input.vreg_count),
            step: Step::default(),
            paid: input.registers.all - input.registers.callee_saved,
            homes: vec![None; input.vreg_count],
            residents: vec![None; input.vreg_count],
            expected: Mask::NONE,
            calls_before: calls_before(input),
            states: Vec::with_capacity(2 * (input.blocks.len() - 1)),
            tops: Vec::with_capacity(input.blocks.len()),
            bottoms: Vec::with_capacity(input.blocks.len()),
        };
        (0..input.blocks.len()).for_each(|block| scan.visit(block));
        scan
    }

    fn visit(&mut self, block: usize) {
        let data = &self.input.blocks[block];
        let changes_loop = self.input.blocks[self.block].header != data.header;
        let is_header = data.header.is_some_and(|it| it.index() == block);
        self.block = block;
        if changes_loop && !is_header {
            self.remember_header();
        }
        let is_join = data.predecessors.len() > 1;
        match self.input.predecessors(block).next() {
            _ if is_join => {
                self.file.free(self.file.taken);
                self.join();
            }
            Some(from) => self.inherit(from),
            None => {}
        }
        self.tops.push(append(&mut self.states, self.file.contents().filter(|_| is_join)));
        if is_header {
            self.remember_header();
        }
        data.insts.clone().for_each(|inst| self.instruction(inst));
        self.bottoms.push(append(&mut self.states, self.file.contents()));
    }

    fn inherit(&mut self, from: usize) {
        let start = self.input.blocks[self.block].insts.start;
        let bottom = part(&self.states, &self.bottoms[from]);
        if from + 1 != self.block {
            self.file.free(self.file.taken);
            bottom.iter().for_each(|&held| self.file.put(held, NEVER));
        }
        let mut dead = self.file.taken;
        for entry in self.live.at_top(self.block) {
            if let Some(register) = self.file.register_of(entry.value) {
                self.file.set_next_use(register, next_use(entry.urgency, start));
                dead = dead - register;
            }
        }
        self.file.free(dead);
    }

    /// Draws the values of the loop at hand to the registers in which its header has them.
    fn remember_header(&mut self) {
        self.expected = Mask::NONE;
        let Some(header) = self.input.blocks[self.block].header.map(|it| it.index()) else {
            return;
        };
        for held in part(&self.states, &self.tops[header]) {
            self.homes[held.value.vreg()] = Some(held.register);
            self.residents[self.demand.family(held.value)] = Some(header);
            self.expected |= held.register;
        }
    }

    pub fn top(&self, join: usize) -> &[Held] {
        part(&self.states, &self.tops[join])
    }

    pub fn bottom(&self, block: usize) -> &[Held] {
        part(&self.states, &self.bottoms[block])
    }

    pub fn frequency(&self) -> f32 {
        self.input.frequency(self.block)
    }

    /// Puts a value into a free register.
    pub fn hold(&mut self, held: Held, next_use: f32) {
        self.file.put(held, next_use);
        self.paid |= held.register;
        self.homes[held.value.vreg()].get_or_insert(held.register);
    }

    /// The same for a value that comes into being before the instruction `before`.
    pub fn define(&mut self, value: VReg, register: Reg, next_use: f32, before: u32) {
        self.homes[value.vreg()] = Some(register);
        self.hold(Held { value, register, is_dirty: true }, next_use);
        if let Some((heir, _)) = self.demand.wishes[value.vreg()].heir {
            self.homes[heir.vreg()].get_or_insert(register);
        }
        let data = &self.input.blocks[self.block];
        // A store ahead of the prologue would bring that forward.
        let frequency = data.frequency * if data.is_frameless { 4.0 } else { 1.0 };
        self.plan.definitions[value.vreg()] =
            (before < data.insts.end).then_some(Store { before, value, from: register, frequency });
    }
}

fn calls_before(input: &Input) -> Vec<f64> {
    let mut sums = Vec::with_capacity(input.blocks.len() + 1);
    sums.push(0.0);
    for (index, block) in input.blocks.iter().enumerate() {
        let has_call = part(&input.insts, &block.insts).iter().any(|&(_, is_call)| is_call);
        sums.push(sums[index] + if has_call { block.frequency.into() } else { 0.0 });
    }
    sums
}
