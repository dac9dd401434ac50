//! The tracing JIT. This file is its policy: when to record, to compile, and to give up.
//!
//! ```text
//!            hot                 hot exit                enough exits
//! Counting ──────▶ Traced ─────────────────▶ (grown) ────────────────▶ Traced, larger
//!   │  ▲ back off     │
//!   └──┤ gave up      │ under `auto`: a hot exit, or giving up
//!      ▼              ▼
//!   not counted     Traced, as a whole loop
//! ```

mod build;
mod compiled;
mod positions;
mod record;
mod region;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::program::Program;
use super::system::Unwind;
use super::vm::{Bytecode, LoopSite, Machine};
use crate::Result;
use build::Resume;
use compiled::{Exit, Trace};
use record::{GiveUp, record};
use region::Region;

/// After this many failed recordings, each twice as long after the last, a loop or an exit is left alone.
const MAX_ATTEMPTS: u32 = 6;
/// No trace is recorded once a thread has compiled this much of them.
const MAX_CODE_SIZE: usize = 64 << 20;

/// The traces of one thread, for one generation of the program.
pub(super) struct Traces {
    generation: u64,
    /// By [`LoopSite::state`].
    loops: RefCell<Vec<Rc<LoopState>>>,
    code_size: Cell<usize>,
}

/// What the tracer knows about one loop.
#[derive(Default)]
struct LoopState {
    trace: RefCell<Option<Rc<Trace>>>,
    /// The trace's region with the side traces that have been recorded since.
    grown: RefCell<Option<Rc<Region>>>,
    /// How often those exits have been taken since.
    needless_exits: Cell<u64>,
    failures: Cell<u32>,
    exit_failures: RefCell<FxHashMap<Resume, u32>>,
}

/// A loop that needs attention. Should a callback replace a function meanwhile, the thread gets new
/// [`Traces`], and what is recorded here is dropped with the old ones.
struct Loop<'a> {
    program: &'a Program,
    traces: &'a Traces,
    code: &'a Bytecode,
    site: &'a LoopSite,
    state: Rc<LoopState>,
}

impl Traces {
    pub fn new(generation: u64) -> Self {
        Self { generation, loops: RefCell::default(), code_size: Cell::new(0) }
    }

    /// Called with the machine at the header of a loop that has a trace, or is hot.
    pub fn on_loop(&self, machine: &mut Machine, site: &LoopSite) -> Result<(), Unwind> {
        let (program, code) = (machine.context.program, machine.code());
        let this = Loop { program, traces: self, code, site, state: self.state(site) };
        // A callback from the trace may replace it, so it is held on to.
        let trace = this.state.trace.borrow().clone();
        let Some(trace) = trace else { return this.on_hot_loop(machine) };
        let Some(exit) = trace.run(machine)? else { return Ok(()) };
        if self.is_outdated(program) {
            return Ok(());
        }
        if exit.taken() >= exit.due.get() {
            this.on_hot_exit(machine, &trace, exit)?;
        }
        if exit.has_grown.get() {
            this.recompile_if_due()?;
        }
        Ok(())
    }

    pub fn is_outdated(&self, program: &Program) -> bool {
        self.generation != program.generation()
    }

    fn state(&self, site: &LoopSite) -> Rc<LoopState> {
        let mut loops = self.loops.borrow_mut();
        let index = site.state.get().unwrap_or_else(|| {
            loops.push(Rc::default());
            loops.len() as u32 - 1
        });
        site.state.set(Some(index));
        loops[index as usize].clone()
    }
}

impl<'a> Loop<'a> {
    fn on_hot_loop(&self, machine: &mut Machine) -> Result<(), Unwind> {
        let Self { code, site, ref state, .. } = *self;
        if self.has_fallback() && (state.failures.get() > 0 || self.has_inner_loop()) {
            return Ok(self.compile_whole()?);
        }
        // Should the recording end in a trap or a `longjmp`, counting starts over.
        site.countdown.set(self.threshold());
        let mut region = Region::new(code);
        let outcome = self.record(machine, &mut region, None, Region::root())?;
        match outcome {
            _ if self.traces.is_outdated(self.program) => {}
            Ok(()) => {
                self.program.stats().traces += 1;
                self.install(Rc::new(region))?;
            }
            Err(_) if self.has_fallback() => self.compile_whole()?,
            Err(_) => {
                state.failures.update(|failures| failures + 1);
                match state.failures.get() {
                    MAX_ATTEMPTS => code.stop_counting(site),
                    // The odd number keeps it from meeting the same iteration of a short loop again.
                    failures => site
                        .countdown
                        .set(self.threshold().saturating_mul(1 << failures.min(16)) | 1),
                }
            }
        }
        Ok(())
    }

    fn on_hot_exit(
        &self,
        machine: &mut Machine,
        trace: &Rc<Trace>,
        exit: &Exit,
    ) -> Result<(), Unwind> {
        let state = &self.state;
        let latest = || {
            let compiled = || state.trace.borrow().as_ref().map(|it| it.region.clone());
            state.grown.borrow().clone().or_else(compiled)
        };
        exit.due.set(exit.taken() + self.exit_threshold().max(exit.taken() / 4));
        let is_current =
            state.trace.borrow().as_ref().is_some_and(|current| Rc::ptr_eq(current, trace));
        let Some(base) = latest().filter(|_| is_current) else { return Ok(()) };
        if self.has_fallback() {
            return Ok(self.compile_whole()?);
        }
        let mut region = Region::clone(&base);
        if let Err(reason) =
            self.record(machine, &mut region, Some(&trace.region), exit.resume.frame)?
        {
            let mut failures = state.exit_failures.borrow_mut();
            let failures = failures.entry(exit.resume).or_default();
            *failures += 1;
            exit.due.set(exit.taken().saturating_add(self.wait_after(*failures)));
            if *failures == MAX_ATTEMPTS
                && reason == GiveUp::Recursion
                && self.is_futile(&base, exit)
            {
                state.trace.take();
                self.code.stop_counting(self.site);
            }
        } else if latest().is_some_and(|latest| Rc::ptr_eq(&latest, &base)) {
            if region.extent() > base.extent() {
                self.program.stats().side_traces += 1;
                state.grown.replace(Some(Rc::new(region)));
            }
            exit.has_grown.set(true);
        }
        Ok(())
    }

    /// Whether a small trace is left in mid-iteration. Entering it again and again costs more than it saves.
    fn is_futile(&self, region: &Region, exit: &Exit) -> bool {
        const SMALL: usize = 200;
        let Resume { frame, inst, .. } = exit.resume;
        let is_in_loop = || {
            region::loop_blocks(self.code, self.site.header)
                .contains(&self.code.func.block_of(inst))
        };
        region.size <= SMALL && (frame != Region::root() || is_in_loop())
    }

    fn record(
        &self,
        machine: &mut Machine,
        region: &mut Region,
        compiled: Option<&Region>,
        frame: region::FrameId,
    ) -> Result<Result<(), GiveUp>, Unwind> {
        let is_full = self.traces.code_size.get() > MAX_CODE_SIZE;
        let outcome =
            if is_full { Err(GiveUp::CodeFull) } else { record(machine, region, compiled, frame)? };
        if let Err(reason) = outcome {
            *self.program.stats().recordings_given_up.entry(reason.name()).or_default() += 1;
        }
        Ok(outcome)
    }

    /// Compiling takes time in step with the size of the region. Waiting until the exits have cost about
    /// as much keeps the total within twice the least possible, and lets side traces come in batches.
    fn recompile_if_due(&self) -> Result<()> {
        let state = &self.state;
        state.needless_exits.update(|exits| exits + 1);
        let cost = |region: &mut Rc<Region>| u64::from(self.threshold()) * region.size as u64 / 32;
        let due = state.grown.borrow_mut().take_if(|it| state.needless_exits.get() > cost(it));
        due.map_or(Ok(()), |region| self.install(region))
    }

    /// Gives up on paths, and compiles all of the loop, or of something around it that will serve as well.
    fn compile_whole(&self) -> Result<()> {
        let code = self.code;
        let is_first_time = self.state.failures.replace(1) == 0;
        let outer = self.busy_outer_loop();
        // A function that is called again and again runs as machine code from its next call on.
        let promote = || code.calls_so_far.get() > 1 && !code.is_outgrown.replace(true);
        let is_served = is_first_time && (promote() || outer.is_some());
        if is_served {
            // If this frame is still in this loop a good while later, it gets its own code after all.
            self.state.trace.take();
            self.site.countdown.set(self.threshold().saturating_mul(16));
        }
        let chosen = match is_served {
            true => outer.as_ref().filter(|_| !code.is_outgrown.get()),
            false => Some(self),
        };
        chosen.map_or(Ok(()), |chosen| {
            self.program.stats().whole_loops += 1;
            chosen.install(Rc::new(Region::whole(code, chosen.site.header)))
        })
    }

    /// The outermost loop around this one that has iterated already, unless that is compiled whole.
    fn busy_outer_loop(&self) -> Option<Loop<'a>> {
        let loops = self.code.func.loops();
        let header = self.site.header;
        let is_around = |outer: &&LoopSite| {
            let id = loops.innermost(outer.header).filter(|&id| loops.header(id) == outer.header);
            outer.header != header && id.is_some_and(|id| loops.contains(id, header))
        };
        let is_busy =
            |outer: &&LoopSite| outer.countdown.get().saturating_add(1) < self.threshold();
        let busy = self.code.loops.iter().filter(is_around).filter(is_busy);
        let site = busy.min_by_key(|it| loops.depth(it.header))?;
        let state = self.traces.state(site);
        let is_whole = state.trace.borrow().as_ref().is_some_and(|trace| trace.region.is_whole);
        (!is_whole).then_some(Loop { site, state, ..*self })
    }

    fn has_inner_loop(&self) -> bool {
        let loops = self.code.func.loops();
        let header = self.site.header;
        let own = loops.innermost(header).filter(|&id| loops.header(id) == header);
        own.is_some_and(|id| loops.blocks(id).iter().any(|&block| loops.innermost(block) != own))
    }

    fn install(&self, region: Rc<Region>) -> Result<()> {
        let Self { program, traces, ref state, .. } = *self;
        let is_whole = region.is_whole;
        let first_due = |resume| match is_whole {
            true => u64::MAX,
            false => {
                self.wait_after(state.exit_failures.borrow().get(&resume).copied().unwrap_or(0))
            }
        };
        let trace =
            program.timed(|| Trace::compile(program, traces.generation, region, first_due))?;
        traces.code_size.update(|size| size + trace.code_size());
        state.trace.replace(Some(Rc::new(trace)));
        state.grown.take();
        state.needless_exits.set(0);
        self.site.countdown.set(1);
        Ok(())
    }

    fn has_fallback(&self) -> bool {
        self.program.options.kind.compiles_functions()
    }

    fn threshold(&self) -> u32 {
        self.program.options.trace_threshold.max(1)
    }

    /// Lower than a loop's, so that an inner loop's trace grows around the outer loop before that is hot.
    fn exit_threshold(&self) -> u64 {
        (self.threshold() / 16).max(1).into()
    }

    /// How often an exit must be taken before the next recording from it.
    fn wait_after(&self, failures: u32) -> u64 {
        if failures < MAX_ATTEMPTS { self.exit_threshold() << failures } else { u64::MAX }
    }
}
