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
mod log;
mod record;
mod region;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use log::{ExitLog, TraceLog};

use super::runtime::{Runtime, Unwind};
use super::vm::{Bytecode, LoopSite, Machine};
use crate::Result;
use build::Resume;
use compiled::{Exit, Trace};
use record::{GiveUp, record};
use region::Region;

/// After this many failed recordings, each twice as long after the last, a loop or an exit is left alone.
const MAX_ATTEMPTS: u32 = 6;
/// No trace is made once an engine has this much machine code.
const MAX_CODE_SIZE: u64 = 64 << 20;

/// What the tracer knows about one loop.
#[derive(Default)]
pub(crate) struct LoopState {
    trace: RefCell<Option<Rc<Trace>>>,
    /// The trace's region with the side traces that have been recorded since.
    grown: RefCell<Option<Rc<Region>>>,
    /// How often those exits have been taken since.
    needless_exits: Cell<u64>,
    failures: Cell<u32>,
    exit_failures: RefCell<FxHashMap<Resume, u32>>,
}

/// Called with the machine at the header of a loop that has a trace, or is hot.
pub(super) fn on_loop(machine: &mut Machine, site: &LoopSite) -> Result<(), Unwind> {
    let code = machine.code();
    // A callback from the trace may replace it, so it is held on to.
    let trace = site.state.trace.borrow().clone();
    let Some(trace) = trace else { return on_hot_loop(machine, site) };
    let Some(exit) = trace.run(machine)? else { return Ok(()) };
    if exit.taken.get() >= exit.due.get() {
        on_hot_exit(machine, code, site, &trace, exit)?;
    }
    if exit.has_grown.get() {
        recompile_if_due(machine.runtime, site)?;
    }
    Ok(())
}

fn on_hot_loop(machine: &mut Machine, site: &LoopSite) -> Result<(), Unwind> {
    let (runtime, code) = (machine.runtime, machine.code());
    let has_fallback = runtime.kind.compiles_functions();
    if has_fallback && (site.state.failures.get() > 0 || has_inner_loop(code, site)) {
        return Ok(compile_whole(runtime, code, site)?);
    }
    // Should the recording end in a trap or a `longjmp`, counting starts over.
    site.countdown.set(threshold(runtime));
    let mut region = Region::new(code);
    match record_within_limits(machine, &mut region, None, Region::root())? {
        Ok(()) => {
            runtime.stats().traces += 1;
            install(runtime, site, Rc::new(region))?;
        }
        Err(_) if has_fallback => compile_whole(runtime, code, site)?,
        Err(_) => {
            site.state.failures.update(|failures| failures + 1);
            match site.state.failures.get() {
                MAX_ATTEMPTS => code.stop_counting(site),
                // The odd number keeps it from meeting the same round of a short loop again.
                failures => {
                    site.countdown.set(threshold(runtime).saturating_mul(1 << failures.min(16)) | 1)
                }
            }
        }
    }
    Ok(())
}

fn on_hot_exit(
    machine: &mut Machine,
    code: &Bytecode,
    site: &LoopSite,
    trace: &Rc<Trace>,
    exit: &Exit,
) -> Result<(), Unwind> {
    let (runtime, state) = (machine.runtime, &site.state);
    let latest = || {
        state
            .grown
            .borrow()
            .clone()
            .or_else(|| state.trace.borrow().as_ref().map(|it| it.region.clone()))
    };
    exit.due.set(exit.taken.get() + exit_threshold(runtime).max(exit.taken.get() / 4));
    let is_current =
        state.trace.borrow().as_ref().is_some_and(|current| Rc::ptr_eq(current, trace));
    let Some(base) = latest().filter(|_| is_current) else { return Ok(()) };
    if runtime.kind.compiles_functions() {
        return Ok(compile_whole(runtime, code, site)?);
    }
    let mut region = Region::clone(&base);
    let outcome =
        record_within_limits(machine, &mut region, Some(&trace.region), exit.resume.frame)?;
    if let Err(reason) = outcome {
        let mut failures = state.exit_failures.borrow_mut();
        let failures = failures.entry(exit.resume).or_default();
        *failures += 1;
        exit.due.set(exit.taken.get().saturating_add(wait_after(runtime, *failures)));
        if *failures == MAX_ATTEMPTS && reason == GiveUp::Recursion && is_futile(site, &base, exit)
        {
            state.trace.take();
            code.stop_counting(site);
        }
    } else if latest().is_some_and(|latest| Rc::ptr_eq(&latest, &base)) {
        if region.extent() > base.extent() {
            runtime.stats().side_traces += 1;
            state.grown.replace(Some(Rc::new(region)));
        }
        exit.has_grown.set(true);
    }
    Ok(())
}

/// Whether a small trace is left in mid-round. Entering it again and again costs more than it saves.
fn is_futile(site: &LoopSite, region: &Region, exit: &Exit) -> bool {
    const SMALL: usize = 200;
    let (code, Resume { frame, inst, .. }) = (region.frame(Region::root()).code(), exit.resume);
    let is_in_loop = || region::loop_blocks(code, site.header).contains(&code.func.block_of(inst));
    region.size <= SMALL && (frame != Region::root() || is_in_loop())
}

fn record_within_limits(
    machine: &mut Machine,
    region: &mut Region,
    compiled: Option<&Region>,
    frame: region::FrameId,
) -> Result<Result<(), GiveUp>, Unwind> {
    let runtime = machine.runtime;
    let is_full = runtime.stats().code_size > MAX_CODE_SIZE;
    let outcome =
        if is_full { Err(GiveUp::CodeFull) } else { record(machine, region, compiled, frame)? };
    if let Err(reason) = outcome {
        *runtime.stats().recordings_given_up.entry(reason.name()).or_default() += 1;
    }
    Ok(outcome)
}

/// Compiling takes time in step with the size of the region. Waiting until the exits have cost about as
/// much keeps the total within twice the least possible, and lets side traces come in batches.
fn recompile_if_due(runtime: &Runtime, site: &LoopSite) -> Result<()> {
    let state = &site.state;
    state.needless_exits.update(|exits| exits + 1);
    let cost = |region: &mut Rc<Region>| u64::from(threshold(runtime)) * region.size as u64 / 32;
    let due = state.grown.borrow_mut().take_if(|region| state.needless_exits.get() > cost(region));
    due.map_or(Ok(()), |region| install(runtime, site, region))
}

/// Gives up on paths, and compiles all of the loop, or of something around it that will serve as well.
fn compile_whole(runtime: &Runtime, code: &Bytecode, site: &LoopSite) -> Result<()> {
    let is_first_time = site.state.failures.replace(1) == 0;
    let outer = busy_outer_loop(runtime, code, site);
    let is_served =
        is_first_time && (runtime.tiers.promote_if_called_again(code.symbol) || outer.is_some());
    if is_served {
        // If this frame is still in this loop a good while later, it gets its own code after all.
        site.state.trace.take();
        site.countdown.set(threshold(runtime).saturating_mul(16));
    }
    let chosen = match is_served {
        true => outer.filter(|_| !runtime.tiers.is_native(code.symbol)),
        false => Some(site),
    };
    chosen.map_or(Ok(()), |site| {
        runtime.stats().whole_loops += 1;
        install(runtime, site, Rc::new(Region::whole(code, site.header)))
    })
}

/// The outermost loop around this one that has gone round already, unless that is compiled whole.
fn busy_outer_loop<'c>(
    runtime: &Runtime,
    code: &'c Bytecode,
    site: &LoopSite,
) -> Option<&'c LoopSite> {
    let loops = code.func.loops();
    let is_around = |outer: &&LoopSite| {
        let id = loops.innermost(outer.header).filter(|&id| loops.header(id) == outer.header);
        outer.header != site.header && id.is_some_and(|id| loops.contains(id, site.header))
    };
    let is_busy = |outer: &&LoopSite| outer.countdown.get().saturating_add(1) < threshold(runtime);
    let outermost =
        code.loops.iter().filter(is_around).filter(is_busy).min_by_key(|it| loops.depth(it.header));
    outermost.filter(|outer| {
        outer.state.trace.borrow().as_ref().is_none_or(|trace| !trace.region.is_whole)
    })
}

fn has_inner_loop(code: &Bytecode, site: &LoopSite) -> bool {
    let loops = code.func.loops();
    let own = loops.innermost(site.header).filter(|&id| loops.header(id) == site.header);
    own.is_some_and(|id| loops.blocks(id).iter().any(|&block| loops.innermost(block) != own))
}

fn install(runtime: &Runtime, site: &LoopSite, region: Rc<Region>) -> Result<()> {
    let (state, is_whole) = (&site.state, region.is_whole);
    let first_due = |resume| match is_whole {
        true => u64::MAX,
        false => {
            wait_after(runtime, state.exit_failures.borrow().get(&resume).copied().unwrap_or(0))
        }
    };
    let trace = runtime.timed(|| Trace::compile(runtime, region, first_due))?;
    state.trace.replace(Some(Rc::new(trace)));
    state.grown.take();
    state.needless_exits.set(0);
    site.countdown.set(1);
    Ok(())
}

fn threshold(runtime: &Runtime) -> u32 {
    runtime.options.trace_threshold.max(1)
}

/// Lower than a loop's, so that an inner loop's trace grows around the outer loop before that is hot.
fn exit_threshold(runtime: &Runtime) -> u64 {
    (threshold(runtime) / 16).max(1).into()
}

/// How often an exit must be taken before the next recording from it.
fn wait_after(runtime: &Runtime, failures: u32) -> u64 {
    if failures < MAX_ATTEMPTS { exit_threshold(runtime) << failures } else { u64::MAX }
}
