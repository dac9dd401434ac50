//! What is in registers at the top of a block with several predecessors.
//!
//! To keep a value costs a load on each edge that lacks it, and saves one if it is used before it is
//! evicted. So it is kept if its urgency exceeds the share of the edges that lack it.

use regalloc2::VReg;

use super::Scan;
use super::demand::{bank, next_use};
use super::file::{Held, Mask, Reg};

/// A value that is this urgent at the top of a loop is loaded before it.
const USED_IN_LOOP: f32 = 0.1;

/// One that is this urgent is tried in a register even where there are too few.
const WORTH_A_TRY: f32 = 0.4;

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
        if self.live.at_top(self.block).is_empty() && self.input.params(self.block).is_empty() {
            return;
        }
        let mut votes = self.poll();
        let last = self.input.predecessors(self.block).max().filter(|&last| last >= self.block);
        votes.sort_by(|a, b| b.worth().total_cmp(&a.worth()));
        match last {
            Some(_) => self.thin_for_loop(&mut votes),
            None => votes.retain(|vote| self.is_kept(vote)),
        }
        if last.is_some_and(|last| self.calls_before[last + 1] > self.calls_before[self.block]) {
            votes.retain(|vote| !self.shelter(vote));
        }
        let mut room = self.input.registers.all - self.file.taken;
        votes.retain(|vote| {
            let left = room & self.bank(vote.value);
            let fits = left.len() > if last.is_some() { HEADROOM } else { 0 };
            left.first().filter(|_| fits).inspect(|&one| room = room - one).is_some()
        });
        // To differ from the header would only put the moves off until the back edge.
        let expected = |this: &Self, vote: &Vote| {
            this.hint(vote.value, this.expected - this.file.taken)
                .filter(|_| last.is_none() && this.is_resident(vote))
        };
        votes.retain(|vote| !self.admit(vote, expected(self, vote)));
        votes
            .retain(|vote| !self.admit(vote, vote.register.filter(|&it| !self.file.taken.has(it))));
        for vote in votes {
            self.admit(&vote, self.choose(vote.value, self.bank(vote.value) - self.file.taken));
        }
    }

    /// Asks the predecessors that have been seen.
    fn poll(&mut self) -> Vec<Vote> {
        let (input, block) = (self.input, self.block);
        let urgency = |param: VReg| self.demand.wishes[param.vreg()].urgency;
        let params = input.params(block).iter().map(|&it| Vote::new(it, true, urgency(it)));
        let others = self.live.at_top(block).iter();
        let mut votes: Vec<_> =
            params.chain(others.map(|it| Vote::new(it.value, false, it.urgency))).collect();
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

    /// Whether the header of the loop at hand has the value, or one of its family, in a register.
    fn is_resident(&self, vote: &Vote) -> bool {
        let header = self.input.blocks[self.block].header.map(|it| it.index());
        header.is_some() && self.residents[self.demand.family(vote.value)] == header
    }

    fn is_kept(&self, vote: &Vote) -> bool {
        // Once the headers are settled, what they want would be loaded on the back edge anyway.
        let least = if self.unwanted.is_some() && self.is_resident(vote) { 0.6 } else { 1e-4 };
        let stores = if vote.is_param { vote.present } else { 0.0 };
        vote.present > 0.0 && 1.0 - vote.present <= vote.urgency.max(least) + stores
    }

    /// Leaves out what the loop will have no room for, and what it hardly uses and would have to be loaded.
    fn thin_for_loop(&self, votes: &mut Vec<Vote>) {
        let mut excess = self.demand.excess[self.block];
        votes.reverse();
        votes.retain(|vote| {
            excess[bank(vote.value)] -= 1;
            let is_unwanted =
                self.unwanted.as_ref().is_some_and(|it| it.contains(&(self.block, vote.value)));
            let is_crowded_out = excess[bank(vote.value)] >= 0 && vote.worth() < WORTH_A_TRY;
            !is_unwanted && !is_crowded_out && (vote.present > 0.5 || vote.worth() >= USED_IN_LOOP)
        });
        votes.reverse();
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
