//! Makes each predecessor of a join leave the registers as the join expects them.

use regalloc2::VReg;
use rustc_hash::FxHashMap;

use super::Scan;
use super::file::{Held, Mask};
use super::scan::{Move, Place, Plan, Shuffle, Store, Unwanted};
use crate::exec::codegen::vcode::append;

impl Scan<'_> {
    /// The values that a header has in registers, although they come back in memory more often than they
    /// are used.
    pub fn reloaded_in_vain(&self) -> Option<Unwanted> {
        let mut reloads = FxHashMap::<(usize, VReg), f32>::default();
        for (from, to) in self.edges_into_joins().filter(|(from, to)| from >= to) {
            let share = self.input.frequency(from) / self.input.frequency(to);
            for (held, source) in self.sources(from, to) {
                if let Place::Memory(_) = place_in(self.bottom(from), source) {
                    *reloads.entry((to, held.value)).or_default() += share;
                }
            }
        }
        let urgency = |header, value: VReg| {
            self.live.urgency(header, value).unwrap_or(self.demand.wishes[value.vreg()].urgency)
        };
        reloads.retain(|&(header, value), share| *share > 0.7 * urgency(header, value));
        (!reloads.is_empty()).then(|| reloads.into_keys().collect())
    }

    pub fn into_plan(mut self) -> Plan {
        let mut plan = std::mem::take(&mut self.plan);
        self.edges_into_joins().for_each(|(from, to)| self.connect(from, to, &mut plan));
        plan
    }

    fn edges_into_joins(&self) -> impl Iterator<Item = (usize, usize)> {
        let blocks = 0..self.input.blocks.len();
        let joins = blocks.filter(|&it| self.input.blocks[it].predecessors.len() > 1);
        joins.flat_map(|to| self.input.predecessors(to).map(move |from| (from, to)))
    }

    /// Each register that `to` expects to be filled, and the value of `from` that goes there.
    fn sources(&self, from: usize, to: usize) -> impl Iterator<Item = (&Held, VReg)> {
        let top = self.top(to);
        let others = top.iter().filter(move |it| self.live.urgency(to, it.value).is_some());
        let params =
            self.input.passed(from).filter_map(|(arg, param)| Some((find(top, param)?, arg)));
        others.map(|held| (held, held.value)).chain(params)
    }

    fn connect(&self, from: usize, to: usize, plan: &mut Plan) {
        let (bottom, top) = (self.bottom(from), self.top(to));
        let (before, frequency) =
            (self.input.blocks[from].insts.end - 1, self.input.frequency(from));
        for &Held { value, register, .. } in bottom.iter().filter(|it| it.is_dirty) {
            let stays_dirty = find(top, value).is_some_and(|it| it.is_dirty);
            if !stays_dirty && self.live.urgency(to, value).is_some() {
                plan.evictions.push(Store { before, value, from: register, frequency });
            }
        }
        let into_registers =
            self.sources(from, to).map(|(held, value)| (value, Place::Register(held.register)));
        let is_in_memory = |param: VReg| {
            self.demand.wishes[param.vreg()].urgency > 0.0 && find(top, param).is_none()
        };
        let into_memory = self.input.passed(from).filter(|&(_, param)| is_in_memory(param));
        let all = into_registers.chain(into_memory.map(|(arg, param)| (arg, Place::Memory(param))));
        let all = all.map(|(value, to)| {
            let is_stored = find(bottom, value).is_none_or(|held| !held.is_dirty);
            Move { value, from: place_in(bottom, value), to, is_stored }
        });
        let moves = append(&mut plan.moves, all.filter(|it| it.from != it.to));
        if !moves.is_empty() {
            let busy = bottom.iter().chain(top).fold(Mask::NONE, |all, it| all | it.register);
            plan.shuffles.push(Shuffle { before, moves, busy, frequency });
        }
    }
}

fn find(state: &[Held], value: VReg) -> Option<&Held> {
    state.iter().find(|held| held.value == value)
}

fn place_in(state: &[Held], value: VReg) -> Place {
    find(state, value).map_or(Place::Memory(value), |held| Place::Register(held.register))
}
