//! What is in registers at the top of a block with several predecessors.
//!
//! To keep a value costs a load on each edge that lacks it, and saves one if it is used before it is
//! evicted. So it is kept if its urgency exceeds the share of the edges that lack it.

use regalloc2::VReg;

use super::Scan;
use super::demand::next_use;
use super::file::{Held, Mask, Reg};

/// A value that is this urgent at the top of a loop is loaded before it.
const USED_IN_LOOP: f32 = 0.1;

/// So many registers of each bank are left for the values that a loop computes.
const HEADROOM: u32 = 2;

/// What the predecessors say about one value.
#[derive(Clone, Copy)]
struct Vote {
    value: VReg,
    is_param: bool,
    urgency: f32,
    /// The share of the edges on which it is in a register.
    present: f32,
    /// The register that leads in a majority vote, and by how much.
    register: Option<Reg>,
    lead: f32,
    is_dirty: bool,
}

impl Vote {
    fn new(value: VReg, is_param: bool, urgency: f32) -> Self {
        Self { value, is_param, urgency, present: 0.0, register: None, lead: 0.0, is_dirty: false }
    }

    fn count(&mut self, held: &Held, share: f32) {
        self.present += share;
        self.is_dirty |= held.is_dirty;
        self.lead += if self.register == Some(held.register) { share } else { -share };
        if self.lead <= 0.0 {
            self.register = Some(held.register);
            self.lead = -self.lead;
        }
    }

    /// A parameter in memory must also be stored.
    fn worth(&self) -> f32 {
        self.urgency * if self.is_param { 2.0 } else { 1.0 }
    }
}

impl Scan<'_> {
    pub fn join(&mut self) {
        let mut votes = self.poll();
        let last = self.input.predecessors(self.block).max().filter(|&last| last >= self.block);
        match last {
            Some(_) => votes.retain(|vote| self.is_kept_in_loop(vote)),
            None => votes.retain(|vote| self.is_kept(vote)),
        }
        votes.sort_by(|a, b| b.worth().total_cmp(&a.worth()));
        if last.is_some_and(|last| self.calls_before[last + 1] > self.calls_before[self.block]) {
            votes.retain(|vote| !self.shelter(vote));
        }
        let mut room = self.input.registers.all - self.file.taken;
        votes.retain(|vote| {
            let left = room & self.bank(vote.value);
            let fits = left.len() > if last.is_some() { HEADROOM } else { 0 };
            left.first().filter(|_| fits).inspect(|&one| room = room - one).is_some()
        });
        votes.retain(|vote| match vote.register.filter(|&it| !self.file.taken.has(it)) {
            Some(register) => !self.admit(vote, Some(register)),
            None => true,
        });
        for vote in votes {
            self.admit(&vote, self.choose(vote.value, self.bank(vote.value) - self.file.taken));
        }
    }

    /// Asks the predecessors that have been seen.
    fn poll(&mut self) -> Vec<Vote> {
        let (input, block) = (self.input, self.block);
        let urgency = |param: VReg| self.demand.wishes[param.vreg()].urgency;
        let params = input.params(block).iter().map(|&it| Vote::new(it, true, urgency(it)));
        let others = self.live.into_block(block).iter();
        let mut votes: Vec<_> = params.collect();
        votes.extend(others.map(|it| Vote::new(it.value, false, it.urgency)));
        let seen = input.predecessors(block).filter(|&from| from < block);
        let total: f32 = seen.clone().map(|from| input.frequency(from)).sum();
        let (params, others) = votes.split_at_mut(input.params(block).len());
        for from in seen {
            let (bottom, share) = (self.bottom(from), input.frequency(from) / total);
            for held in bottom {
                let found = others.binary_search_by_key(&held.value.vreg(), |it| it.value.vreg());
                found.into_iter().for_each(|index| others[index].count(held, share));
            }
            for ((arg, _), vote) in input.passed(from).zip(&mut *params) {
                bottom.iter().filter(|it| it.value == arg).for_each(|it| vote.count(it, share));
            }
        }
        votes.retain(|vote| vote.urgency > 0.0 || !vote.is_param);
        votes
    }

    fn is_kept(&self, vote: &Vote) -> bool {
        // Once the headers are settled, what they want would be loaded on the back edge anyway.
        let header = self.input.blocks[self.block].header.map(|it| it.index());
        let is_resident =
            header.is_some() && self.residents[self.demand.family(vote.value)] == header;
        let least = if is_resident && self.unwanted.is_some() { 0.6 } else { 1e-4 };
        let stores = if vote.is_param { vote.present } else { 0.0 };
        vote.present > 0.0 && 1.0 - vote.present <= vote.urgency.max(least) + stores
    }

    fn is_kept_in_loop(&self, vote: &Vote) -> bool {
        let is_unwanted =
            self.unwanted.as_ref().is_some_and(|it| it.contains(&(self.block, vote.value)));
        !is_unwanted && (vote.present > 0.5 || vote.worth() >= USED_IN_LOOP)
    }

    /// Gives a value that crosses the calls of a loop a register that outlasts them, while there are any.
    fn shelter(&mut self, vote: &Vote) -> bool {
        let free = (self.shelters(vote.value) & self.bank(vote.value)) - self.file.taken;
        let own = vote.register.map_or(Mask::NONE, Mask::from);
        let crosses = self.demand.family_calls(vote.value) > 0.0;
        crosses && self.admit(vote, free.prefer(own).prefer(self.paid).first())
    }

    fn admit(&mut self, vote: &Vote, register: Option<Reg>) -> bool {
        let Some(register) = register else { return false };
        let start = self.input.blocks[self.block].insts.start;
        let (value, next) = (vote.value, next_use(vote.urgency, start));
        match vote.is_param {
            true => self.define(value, register, next, start),
            false => self.hold(Held { value, register, is_dirty: vote.is_dirty }, next),
        }
        true
    }
}
