//! What release 0.2 added for a language's runtime: stacks, roots, interrupts and meta-tracing.

use std::collections::BTreeMap;

use irtool::exec::{Engine, EngineOptions, EngineRef, Frame, Interrupter, Stats, TraceLog};
use irtool::ir::{Module, Symbol, TraceHint};
use irtool::{ErrorKind, Result};

use super::{comparable, data, plain};

fn stacks() {
    _ = comparable::<Frame>;
    let _: fn(&EngineRef) -> Vec<Frame> = EngineRef::stack;
    let _: fn(&EngineRef) -> Vec<*mut u64> = EngineRef::roots;
    let _: fn(&Frame) -> &str = Frame::function;
    let _: fn(&Frame) -> Option<(&str, u32, u32)> = Frame::location;
}

fn interrupts(options: EngineOptions) {
    _ = data::<Interrupter>;
    let _: bool = options.interruptible;
    let _: fn(&Engine) -> Result<Interrupter> = Engine::interrupter;
    let _: fn(&Interrupter) = Interrupter::interrupt;
    let _: fn(&Interrupter) = Interrupter::clear;
    let _: ErrorKind = ErrorKind::Interrupted;
}

fn meta_tracing(stats: Stats, trace: TraceLog) {
    _ = plain::<TraceHint>;
    _ = [TraceHint::Position, TraceHint::Promote, TraceHint::Freeze, TraceHint::Thaw];
    let _: fn(TraceHint, &mut Module) -> Result<Symbol> = TraceHint::declare;
    let _: BTreeMap<String, u64> = stats.guest_events;
    let _: (Option<u64>, Vec<String>) = (trace.position, trace.notes);
}

fn slots(func: &irtool::ir::Function) {
    let _: bool = func.has_slots();
}
