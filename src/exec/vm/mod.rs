//! The register VM. A function's bytecode is made at its first call, from what `superinst` and
//! `out-of-ssa` leave, so that each register is a slot and each instruction names its own result.

mod bytecode;
mod counts;
mod handlers;
mod machine;
mod opcode;
mod pairs;
mod slow;
mod tiers;
mod translate;

pub(super) use bytecode::{Bytecode, Header, LoopSite};
pub(super) use counts::Counts;
pub(super) use machine::{At, Machine};
pub(super) use opcode::Opcode;
pub(super) use tiers::Tiers;

use super::runtime::{Incoming, Results, Runtime, Unwind};
use super::trace;
use crate::ir::Trap;
use machine::Stop;

/// Answers a call that came by the C ABI.
pub(super) fn run(
    runtime: &Runtime,
    code: &Bytecode,
    call: &mut Incoming,
) -> Result<Results, Unwind> {
    let start = runtime.data_stack.allocate(code.frame_size.into(), 1);
    let start = start.ok_or_else(|| runtime.trap(Trap::StackOverflow, code.symbol, None))?;
    // SAFETY: the frame is fresh, and has a slot for each parameter.
    let frame = unsafe {
        let frame = code.make_frame(start, std::ptr::null_mut(), std::ptr::null());
        call.args().enumerate().for_each(|(index, bits)| *frame.add(index) = bits);
        frame
    };
    let outcome = drive(&mut Machine::new(runtime, At { pc: code.at(0), frame }, call.va_list()));
    runtime.data_stack.reset(start);
    outcome
}

fn drive(machine: &mut Machine) -> Result<Results, Unwind> {
    let runtime = machine.runtime;
    loop {
        let stop = if runtime.options.profile {
            runtime.vm_counts.step(machine)
        } else {
            machine.execute()
        };
        let outcome = match stop {
            Ok(Stop::Returned(results)) => return Ok(results),
            Ok(Stop::Loop(index)) => trace::on_loop(machine, &machine.code().loops[index as usize]),
            other => other.map(|_| ()),
        };
        outcome.or_else(|unwind| machine.catch_long_jump(unwind))?;
    }
}
