//! How often each block runs, counted in a child process by a copy of the program.
//!
//! The counters are plain IR, so they work in every engine, at nearly its full speed.

use std::collections::HashMap;

use irtool::exec::EngineKind;
use irtool::prelude::*;

use super::bench::Bench;
use super::cases::Case;
use super::child::{self, Exit, Time};
use super::program::Ending;
use super::window::Window;
use crate::failure::Failure;

/// For each function, the counts of its blocks in the order in which they are printed.
pub type Counts = HashMap<String, Vec<u64>>;

/// The inner error says what the program did instead of giving its counts.
pub fn count_blocks(bench: &Bench, module: &Module) -> Result<Result<Counts, String>, Failure> {
    let total = module.functions().map(|(_, func)| func.blocks().count()).sum();
    let (instrumented, window) = instrument(module.clone(), total)?;
    let kind = bench.judge.unwrap_or(EngineKind::Auto);
    let mut engine = match bench.world.engine(instrumented, kind.into()) {
        Ok(engine) => engine,
        Err(error) => return Ok(Err(Ending::Refused(error.message().to_owned()).to_string())),
    };
    let limit = Time::by_clock(bench.timeout);
    let mut remains = child::isolate(limit, Some(&bench.world.input), |channel| {
        bench.world.execute(&mut engine, bench.entry.as_ref().unwrap_or(&Case::Main));
        if let Some(bytes) = window.read(&mut engine) {
            let counts = bytes.as_chunks().0.iter().map(|&count| u64::from_ne_bytes(count));
            channel.send(&counts.collect::<Vec<_>>());
        }
    })?;
    let Some::<Vec<u64>>(counts) = remains.messages.pop() else {
        let advice = if matches!(remains.exit, Exit::TimedOut) { "; raise `-timeout`" } else { "" };
        return Ok(Err(format!("{}{advice}", Ending::from(remains.exit))));
    };
    let mut counts = counts.into_iter();
    let share = |(_, func): (Symbol, &Function)| {
        (func.name().to_owned(), counts.by_ref().take(func.blocks().count()).collect())
    };
    Ok(Ok(module.functions().map(share).collect()))
}

/// Gives each block a counter. Also gives the way to read them.
fn instrument(mut module: Module, total: usize) -> Result<(Module, Window)> {
    let zeros = Global::variable([Datum::Zero(8 * total as u64)]).with_align(8);
    let counters = module.define_global(&module.unused_name("block.counts"), zeros)?;
    let mut offsets = (0..).step_by(8);
    for (_, func) in module.functions_mut().1 {
        let counters = func.address(counters);
        for (block, offset) in func.block_list().into_iter().zip(&mut offsets) {
            let offset = func.int(Type::I64, offset);
            let mut at = func.prepend(block);
            let counter = at.ptradd(counters, offset);
            let old = at.load(Type::I64, counter);
            let new = at.binary(Op::Add, old, 1);
            at.store(new, counter);
        }
    }
    Window::add(&mut module, counters).map(|window| (module, window))
}
