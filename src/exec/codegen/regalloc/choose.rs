//! Which register a value gets, and which value makes room.

use regalloc2::VReg;

use super::Scan;
use super::demand::urgency;
use super::file::{Mask, Reg};

/// How many heirs down a hint may come from.
const GENERATIONS: usize = 6;

/// To save a register in the prologue pays for a value that crosses this many calls in each run of the
/// function, since later values will use the register too.
const WORTH_SAVING: f32 = 0.4;

impl Scan<'_> {
    /// The registers of the bank of `value`.
    pub fn bank(&self, value: VReg) -> Mask {
        self.input.registers.all & Mask::of_class(value.class())
    }

    /// The best of the `free` registers, if one is of the right bank.
    pub fn choose(&self, value: VReg, free: Mask) -> Option<Reg> {
        let mut free = free & self.bank(value);
        if self.input.blocks[self.block].is_frameless {
            free = free.prefer(free - self.input.registers.callee_saved);
        }
        let shelters = free & self.shelters(value);
        let wishes = &self.demand.wishes[value.vreg()];
        let crosses_often = wishes.calls >= 0.5 * self.frequency();
        let hinted = if crosses_often { free.prefer(shelters) } else { free };
        if let Some(hint) = self.hint(value, hinted) {
            return Some(hint);
        }
        let is_sheltered = self.demand.family_calls(value) >= 0.05 * self.frequency();
        let kind = if is_sheltered { shelters } else { self.input.registers.clobbered };
        let best = free.prefer(kind).prefer(self.paid);
        let best = best.prefer(best - self.expected);
        best.prefer(best - wishes.avoided).first()
    }

    /// The registers that outlast a call, and are worth their cost to `value`.
    pub fn shelters(&self, value: VReg) -> Mask {
        let all = self.input.registers.all - self.input.registers.clobbered;
        let is_worth_more = self.demand.family_calls(value) >= WORTH_SAVING * self.input.prologue;
        if is_worth_more { all } else { all & self.paid }
    }

    /// One of the `free` registers that would save a move: one that the value or an heir has or needs.
    pub fn hint(&self, value: VReg, free: Mask) -> Option<Reg> {
        let wishes = |value: VReg| &self.demand.wishes[value.vreg()];
        let heirs = std::iter::successors(Some(value), |&it| Some(wishes(it).heir?.0));
        let heirs = heirs.take(GENERATIONS);
        let is_free = |register: &Reg| free.has(*register);
        let home = heirs.clone().find_map(|it| self.homes[it.vreg()].filter(is_free));
        let until_call = || heirs.take_while(|&it| wishes(it).calls < 0.5 * self.frequency());
        home.or_else(|| until_call().find_map(|it| wishes(it).fixed.filter(is_free)))
    }

    /// What it would cost to take a register from its value before the instruction `now`.
    pub fn worth(&self, register: Reg, now: u32) -> f32 {
        let held = self.file.held_in(register);
        let store = self.plan.definitions[held.value.vreg()].filter(|_| held.is_dirty);
        let store = store.map_or(0.0, |it| (it.frequency / self.frequency()).min(1.0));
        urgency(self.file.next_use(register), now) * (1.0 + store)
    }

    /// The one of the `candidates` whose value is worth least.
    pub fn victim(&self, candidates: Mask, now: u32) -> Option<Reg> {
        let worths = (candidates & self.file.taken).iter().map(|it| (self.worth(it, now), it));
        worths.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, register)| register)
    }
}
