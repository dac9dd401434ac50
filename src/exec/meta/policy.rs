//! When to record, to compile, and to give up.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::budget::{self, Budget, Counter};
use super::guest::Guest;
use super::lower::{Countdowns, tracer_signature};
use super::profile::Profile;
use super::record::{Handback, Place, PlaceInFrame, Recorder};
use super::specialize::Exit;
use super::trace::{Ending, Trace};
use super::{Host, note};
use crate::Result;
use crate::exec::codegen::{CallPlan, stack};
use crate::exec::program::Program;
use crate::exec::system::{
    self, Answer, Incoming, OwnFrames, Registers, Stub, Unowned, Unwind, lock,
};

/// Each exit starts a long recording the first time, and then whenever its count has grown by this factor.
const RECORD_FACTOR: u64 = 8;
/// After so many traces for one position, each further one must wait twice as long.
const CHEAP_TRACES: u32 = 12;
/// The exits of a trace may lose this part of its cost, and the recordings before it may take as much.
const PATIENCE: u64 = 4;
/// A position that the interpreter passes at most so often before it enters a trace needs none of its own.
const SHORT_WAIT: u64 = 20;
/// With less stack left, nothing is traced. A guest that recurses through the tracer's frames needs far more.
const ROOM: u64 = stack::SIZE as u64 / 8 * 7;

/// Traces the guest of one function, for all threads.
pub(super) struct Tracer {
    pub guest: Guest,
    pub countdowns: Countdowns,
    host: Host,
    stub: Stub,
    plan: CallPlan,
    budget: Budget,
    entries: Counter,
    profile: Mutex<Profile>,
    heads: Mutex<Heads>,
}

/// A site and a position: where a trace starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Start {
    pub site: usize,
    pub position: u64,
}

#[derive(Default)]
struct Heads {
    by_start: FxHashMap<Start, Head>,
    /// How many traces keep each countdown at one.
    tenants: FxHashMap<usize, u32>,
}

#[derive(Default)]
struct Head {
    trace: Option<Arc<Trace>>,
    compilations: u32,
    failures: u32,
    /// What its recordings have cost since it last had a trace.
    recorded: u64,
    /// How often any trace had been entered when it was last hot.
    entries: u64,
    /// The rest of its countdown, while another's trace has the real one.
    wait: u32,
}

impl Answer for Tracer {
    fn answer(&self, registers: &mut Registers) -> Result<usize, Unwind> {
        system::holding_signals(|| self.take_over(registers)).map(|()| 0)
    }
}

impl Tracer {
    fn take_over(&self, registers: &mut Registers) -> Result<(), Unwind> {
        let host = self.host.upgrade().expect("the engine holds its tracers");
        let mut call = Incoming { plan: &self.plan, registers, passed_on: None };
        let mut args = call.args();
        let [saved, site, position] = [(); 3].map(|()| args.next().unwrap_or(0));
        drop(args);
        let start = Start { site: site as usize, position };
        let saved = std::ptr::with_exposed_provenance_mut::<u64>(saved as usize);
        // SAFETY: machine code has saved a word for each live value, and has room for those of any site.
        let words =
            unsafe { std::slice::from_raw_parts(saved, self.guest.sites[start.site].live.len()) };
        let handback = self.on_hot((*host).as_ref(), start, words.to_vec(), &mut call)?;
        // SAFETY: as above.
        unsafe { saved.copy_from(handback.words.as_ptr(), handback.words.len()) };
        call.finish(&[handback.site as u64]);
        Ok(())
    }

    pub fn new(guest: Guest, host: Host, stub: Unowned, threshold: u32) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| Self {
            guest,
            countdowns: Countdowns::new(threshold.max(1)),
            host,
            stub: stub.give_to(this.clone()),
            plan: CallPlan::new(&tracer_signature()),
            budget: Budget::new(threshold.max(1)),
            entries: Counter::default(),
            profile: Mutex::default(),
            heads: Mutex::default(),
        })
    }

    /// What machine code calls.
    pub fn address(&self) -> usize {
        self.stub.start()
    }

    fn on_hot(
        &self,
        program: &Program,
        start: Start,
        words: Vec<u64>,
        call: &mut Incoming,
    ) -> Result<Handback, Unwind> {
        let unchanged = |words| Ok(Handback { site: start.site, words, cost: 0 });
        // A coroutine's stack, or a thread of C's, may be too small.
        let is_at_home = matches!(system::own_frames(&program.process), OwnFrames::Within(_));
        if !is_at_home || !system::has_room(ROOM) {
            self.countdowns.set(start.position, threshold(program));
            return unchanged(words);
        }
        let mut heads = lock(&self.heads);
        let head = heads.by_start.entry(start).or_default();
        let (trace, must_wait) = (head.trace.clone(), head.wait > 0);
        head.wait = head.wait.saturating_sub(1);
        drop(heads);
        // Whatever happens next, the countdown must not stay at zero.
        self.countdowns.set(start.position, 1);
        match trace {
            Some(trace) => self.run(program, start, &trace, words, call),
            None if must_wait => unchanged(words),
            None if self.is_served(program, start) || !self.budget.is_solvent() => {
                self.wait(start, threshold(program));
                unchanged(words)
            }
            None => self.record(program, start, words, call),
        }
    }

    /// Whether another trace covers `start`, and is mostly entered before long.
    fn is_served(&self, program: &Program, start: Start) -> bool {
        let (mut heads, entries) = (lock(&self.heads), self.entries.get());
        let earlier =
            std::mem::replace(&mut heads.by_start.entry(start).or_default().entries, entries);
        let mut traces = heads.by_start.values().filter_map(|head| head.trace.as_ref());
        entries.saturating_sub(earlier) > u64::from(threshold(program)) / SHORT_WAIT
            && traces.any(|trace| trace.region.contains(&start.position))
    }

    /// Compiles once a recording shows nothing new, or they have cost a part of what that will.
    fn record(
        &self,
        program: &Program,
        start: Start,
        words: Vec<u64>,
        call: &mut Incoming,
    ) -> Result<Handback, Unwind> {
        // The recording may run the guest again from within, or end in a `longjmp`.
        self.wait(start, threshold(program));
        let (site, news) = (&self.guest.sites[start.site], lock(&self.profile).news);
        let registers = site.live.iter().copied().zip(words).collect();
        let frame = PlaceInFrame { subject: self.guest.root.clone(), inst: site.call, registers };
        let place = Place { frames: vec![frame], position: None };
        let handback = self.recorder(program, true).run(place, call)?;
        self.budget.spent.add(handback.cost);

        let profile = lock(&self.profile);
        let is_settled = profile.news == news;
        let estimate = profile.extent_at(start.position) as u64 * budget::COMPILED_STEP;
        drop(profile);
        let mut heads = lock(&self.heads);
        let recorded = &mut heads.by_start.entry(start).or_default().recorded;
        *recorded += handback.cost;
        let is_ripe = is_settled || *recorded * PATIENCE >= self.budget.price(estimate);
        drop(heads);
        match is_ripe {
            true if self.budget.affords(estimate) => self.compile(program, start)?,
            true => self.give_up(program, start, "its loop costs too much to compile as yet"),
            false => {}
        }
        Ok(handback)
    }

    fn run(
        &self,
        program: &Program,
        start: Start,
        trace: &Trace,
        words: Vec<u64>,
        call: &mut Incoming,
    ) -> Result<Handback, Unwind> {
        // This comes first, so that the trace will notice any later change.
        let changes = program.process.frozen.changes.load(SeqCst);
        if let Some(reason) = trace.why_outdated(program) {
            self.give_up(program, start, reason);
            return Ok(Handback { site: start.site, words, cost: 0 });
        }
        let Some(_slots) = trace.claim_slots() else {
            self.countdowns.set(start.position, threshold(program));
            return Ok(Handback { site: start.site, words, cost: 0 });
        };
        let ending = trace.run(words, changes)?;
        let (exit, saving) = (ending.exit, ending.steps.saturating_mul(budget::STEP));
        self.budget.saved.add(saving);
        self.entries.add(1);
        let is_due =
            ending.times_taken == RECORD_FACTOR.pow(ending.times_taken.ilog(RECORD_FACTOR));
        let is_long = is_due && self.budget.is_solvent();
        let handback = self.finish(program, ending, is_long, call)?;
        let tally = &trace.tally;
        if is_long {
            self.budget.spent.add(handback.cost);
            tally.extent.set(lock(&self.profile).extent_at(start.position) as u64);
        }
        let cost = budget::exit() + if is_long { 0 } else { handback.cost };
        self.budget.spent.add(cost);
        tally.loss.set((tally.loss.get() + cost).saturating_sub(saving));
        if exit.reason.is_guard() || tally.extent.get() > trace.extent as u64 {
            tally.waste.add(cost);
        }
        self.review(program, start, trace, exit)?;
        Ok(handback)
    }

    /// Replaces a trace whose exits have cost as much as that will, which keeps the total within twice the least. One
    /// that is slower than the interpreter gets less time.
    fn review(&self, program: &Program, start: Start, trace: &Trace, exit: &Exit) -> Result<()> {
        let (tally, extent) = (&trace.tally, trace.extent as u64);
        let cost = trace.cost * tally.extent.get().max(extent) / extent;
        let (waste, loss) = (tally.waste.get(), tally.loss.get());
        let is_losing = loss > cost / PATIENCE;
        if !is_losing && waste <= self.budget.price(cost) {
            return Ok(());
        }
        let compilations = lock(&self.heads).by_start[&start].compilations;
        let price = self.budget.price(cost) << compilations.saturating_sub(CHEAP_TRACES).min(24);
        let is_wasteful = waste > if is_losing { price / (2 * PATIENCE) } else { price };
        let is_renewed = is_wasteful && self.budget.is_solvent() && self.budget.affords(cost);
        match (is_renewed || is_losing) && !tally.is_spent.swap(true, Relaxed) {
            true if is_renewed => self.compile(program, start)?,
            true => self.give_up(
                program,
                start,
                &format!("it was left too soon, {}", exit.reason.name()),
            ),
            false => {}
        }
        Ok(())
    }

    /// Brings the interpreter from an exit to a position.
    fn finish(
        &self,
        program: &Program,
        ending: Ending,
        is_long: bool,
        call: &mut Incoming,
    ) -> Result<Handback, Unwind> {
        // The profile must learn of a failed guard, and now and then is enough.
        let is_news = is_long || ending.times_taken.is_power_of_two();
        let Some(site) = ending.exit.site.filter(|_| !is_news) else {
            return self.recorder(program, is_long).run(ending.place(), call);
        };
        Ok(Handback { site, words: ending.registers(0).map(|(_, bits)| bits).collect(), cost: 0 })
    }

    fn recorder<'a>(&'a self, program: &'a Program, is_long: bool) -> Recorder<'a> {
        Recorder { program, guest: &self.guest, profile: &self.profile, is_long }
    }

    fn compile(&self, program: &Program, start: Start) -> Result<()> {
        let region = lock(&self.profile).loop_at(start.position);
        if region.is_empty() {
            self.give_up(program, start, "it did not come back");
            return Ok(());
        }
        let compile = || Trace::compile(program, &self.guest, &lock(&self.profile), start, region);
        let began = Instant::now();
        let trace = program.timed(compile)?;
        self.budget.spent.add(began.elapsed().as_nanos() as u64);
        note(program, self.describe(start, "traces"));
        let mut heads = lock(&self.heads);
        let head = heads.by_start.entry(start).or_default();
        head.compilations += 1;
        head.recorded = 0;
        let old = head.trace.replace(Arc::new(trace));
        *heads.tenants.entry(Countdowns::index(start.position)).or_default() +=
            u32::from(old.is_none());
        self.countdowns.set(start.position, 1);
        drop(heads);
        let mut stats = program.stats();
        *(if old.is_none() { &mut stats.traces } else { &mut stats.side_traces }) += 1;
        Ok(())
    }

    /// Drops any trace, and tries again after twice as long as the last time.
    fn give_up(&self, program: &Program, start: Start, reason: &str) {
        let mut heads = lock(&self.heads);
        let head = heads.by_start.entry(start).or_default();
        head.failures += 1;
        let (old, failures) = (head.trace.take(), head.failures);
        *heads.tenants.entry(Countdowns::index(start.position)).or_default() -=
            u32::from(old.is_some());
        drop(heads);
        self.wait(start, threshold(program).saturating_mul(1 << failures.min(31)));
        old.as_ref().inspect(|trace| trace.note_end(program, reason));
        let what = if old.is_some() { "traces dropped" } else { "recordings given up" };
        note(program, format!("{}: {reason}", self.describe(start, what)));
    }

    fn wait(&self, start: Start, steps: u32) {
        let mut heads = lock(&self.heads);
        let is_shared =
            heads.tenants.get(&Countdowns::index(start.position)).is_some_and(|&it| it > 0);
        heads.by_start.entry(start).or_default().wait = if is_shared { steps } else { 0 };
        self.countdowns.set(start.position, if is_shared { 1 } else { steps });
    }

    fn describe(&self, start: Start, what: &str) -> String {
        format!("{what} at position {:#x} of @{}", start.position, self.guest.root.func().name())
    }
}

fn threshold(program: &Program) -> u32 {
    program.options.trace_threshold.max(1)
}
