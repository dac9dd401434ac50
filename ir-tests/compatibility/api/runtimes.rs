//! What release 0.2 added for a language's runtime: stacks, roots and interrupts.

use irtool::exec::{Engine, EngineOptions, EngineRef, Frame, Interrupter};
use irtool::{ErrorKind, Result};

use super::{comparable, data};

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
