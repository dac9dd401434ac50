//! When to record, to compile, and to give up.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashMap;

use super::guest::Guest;
use super::lower::{Countdowns, tracer_signature};
use super::profile::Profile;
use super::record::{Handback, Place, PlaceInFrame, Recorder};
use super::trace::{Ending, Trace};
use super::{Host, note};
use crate::Result;
use crate::exec::codegen::CallPlan;
use crate::exec::program::Program;
use crate::exec::system::{
    self, Answer, Incoming, OwnFrames, Registers, Stub, Unowned, Unwind, lock,
};
use crate::signals::without_signals;

/// What it costs to leave a trace, in steps of the interpreter: at a position, and within a step.
const EXIT_COST: u64 = 40;
const SLOW_EXIT_COST: u64 = 600;
/// Each exit starts a long recording the first time, and then whenever its count has grown by this factor.
const RECORD_FACTOR: u64 = 8;
/// After so many traces for one position, each further one must wait twice as long.
const CHEAP_TRACES: u32 = 12;
/// After so many entries, a trace must have run more steps than its exits have cost.
const TRIAL: u64 = 10_000;
/// The stack that compiling may take.
const ROOM: u64 = 1 << 20;

/// Traces the guest of one function, for all threads.
pub(super) struct Tracer {
    pub guest: Guest,
    pub countdowns: Countdowns,
    host: Host,
    stub: Stub,
    plan: CallPlan,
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
    /// The rest of its countdown, while another's trace has the real one.
    wait: u32,
}

impl Answer for Tracer {
    fn answer(&self, registers: &mut Registers) -> Result<usize, Unwind> {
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
        Ok(0)
    }
}

impl Tracer {
    pub fn new(guest: Guest, host: Host, stub: Unowned, threshold: u32) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| Self {
            guest,
            countdowns: Countdowns::new(threshold.max(1)),
            host,
            stub: stub.give_to(this.clone()),
            plan: CallPlan::new(&tracer_signature()),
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
        let unchanged = |words| Ok(Handback { site: start.site, words });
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
            None => self.first_recording(program, start, words, call),
        }
    }

    fn first_recording(
        &self,
        program: &Program,
        start: Start,
        words: Vec<u64>,
        call: &mut Incoming,
    ) -> Result<Handback, Unwind> {
        // The recording may run the guest again from within, or end in a `longjmp`.
        self.wait(start, threshold(program));
        let site = &self.guest.sites[start.site];
        let registers = site.live.iter().copied().zip(words).collect();
        let frame = PlaceInFrame { subject: self.guest.root.clone(), inst: site.call, registers };
        let handback = self
            .recorder(program, true)
            .run(Place { frames: vec![frame], position: None }, call)?;
        self.compile(program, start)?;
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
            return Ok(Handback { site: start.site, words });
        }
        let ending = trace.run(words, changes)?;
        let (exit, tally) = (ending.exit, &trace.tally);
        let is_long =
            ending.times_taken == RECORD_FACTOR.pow(ending.times_taken.ilog(RECORD_FACTOR));
        let (handback, cost) = self.finish(program, ending, is_long, call)?;
        if is_long {
            let profile = lock(&self.profile);
            let has_grown = profile.steps_within(&profile.loop_at(start.position)) > trace.extent;
            tally.has_grown.store(has_grown, Relaxed);
        }
        let (entries, cost_so_far) = (tally.entries.add(1), tally.cost.add(cost));
        let is_needless = exit.reason.is_guard() || tally.has_grown.load(Relaxed);
        if is_needless && tally.waste.add(cost) > trace.price && !tally.is_spent.swap(true, Relaxed)
        {
            self.compile(program, start)?;
        } else if entries % TRIAL == 0 && cost_so_far > tally.steps.get() {
            self.give_up(program, start, "it was left too soon");
        }
        Ok(handback)
    }

    /// Brings the interpreter from an exit to a position. Also gives what that has cost.
    fn finish(
        &self,
        program: &Program,
        ending: Ending,
        is_long: bool,
        call: &mut Incoming,
    ) -> Result<(Handback, u64), Unwind> {
        let is_at_position = ending.exit.site.is_some();
        let handback = match ending.exit.site.filter(|_| !is_long) {
            Some(site) => {
                Handback { site, words: ending.registers(0).map(|(_, bits)| bits).collect() }
            }
            None => self.recorder(program, is_long).run(ending.place(), call)?,
        };
        Ok((handback, if is_at_position { EXIT_COST } else { SLOW_EXIT_COST }))
    }

    fn recorder<'a>(&'a self, program: &'a Program, is_long: bool) -> Recorder<'a> {
        Recorder { program, guest: &self.guest, profile: &self.profile, is_long }
    }

    fn compile(&self, program: &Program, start: Start) -> Result<()> {
        let compilations = lock(&self.heads).by_start[&start].compilations;
        // Waiting until the exits have cost about as much as compiling keeps the total within twice the least.
        let price =
            u64::from(threshold(program)) << compilations.saturating_sub(CHEAP_TRACES).min(24);
        // A handler might never come back, or run the guest itself.
        let compile = || Trace::compile(program, &self.guest, &lock(&self.profile), start, price);
        let Some(trace) = without_signals(|| program.timed(compile))? else {
            self.give_up(program, start, "it did not come back");
            return Ok(());
        };
        note(program, self.describe(start, "traces"));
        let mut heads = lock(&self.heads);
        let head = heads.by_start.entry(start).or_default();
        head.compilations += 1;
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
    fn give_up(&self, program: &Program, start: Start, reason: &'static str) {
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
