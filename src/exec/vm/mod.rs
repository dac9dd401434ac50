//! The register VM. A function's bytecode is made at its first call, from what `superinst` and
//! `out-of-ssa` leave, so that each register is a slot and each instruction names its own result.

mod bytecode;
mod counts;
mod frames;
mod handlers;
mod machine;
mod opcode;
mod pairs;
mod slow;
mod tail_call;
mod translate;

use std::rc::Rc;

pub(super) use bytecode::{Bytecode, Header, LoopSite};
pub(super) use counts::Counts;
pub(super) use machine::{At, Machine};
pub(super) use opcode::Opcode;
pub(super) use translate::translate;

use super::program::{DataStack, Program, Whereabouts};
use super::system::{Incoming, Results, Unwind};
use crate::Result;
use machine::Stop;

/// What the VM asks of whoever keeps a thread's bytecode.
pub(super) trait Tiers {
    /// Counts a call of the function at `address`, and gives its bytecode if it is to run in the VM.
    fn callee(&self, address: usize) -> Result<Option<Rc<Bytecode>>>;

    /// Drops all that depends on functions that have been replaced. Bytecode with a frame stays.
    fn catch_up(&self);

    /// Called with the machine at the header of a loop whose countdown has run out.
    fn on_loop(&self, machine: &mut Machine, site: &LoopSite) -> Result<(), Unwind>;
}

/// What a run of the VM works with.
#[derive(Clone, Copy)]
pub(super) struct Context<'r> {
    pub program: &'r Program,
    pub stack: &'r DataStack,
    pub tiers: &'r dyn Tiers,
    pub counts: Option<&'r Counts>,
}

/// Answers a call that came by the C ABI.
pub(super) fn run(
    context: Context,
    code: &Bytecode,
    call: &mut Incoming,
) -> Result<Results, Unwind> {
    let start = context.stack.allocate(code.frame_size.into(), 1);
    let start = start.ok_or_else(|| code.origin.overflow())?;
    // SAFETY: the frame is fresh, and has a slot for each parameter.
    let frame = unsafe {
        let frame = code.make_frame(start, std::ptr::null_mut(), std::ptr::null());
        call.args().enumerate().for_each(|(index, bits)| *frame.add(index) = bits);
        frame
    };
    let outcome = Whereabouts::interpret(&code.origin, |whereabouts| {
        let mut machine =
            Machine::new(context, whereabouts, At { pc: code.at(0), frame }, call.va_list());
        drive(&mut machine, call)
            .map_err(|unwind| unwind.with_frames(|stack| machine.add_frames(stack)))
    });
    context.stack.reset(start);
    outcome
}

fn drive(machine: &mut Machine, call: &mut Incoming) -> Result<Results, Unwind> {
    let Context { tiers, counts, .. } = machine.context;
    loop {
        let stop = match counts {
            Some(counts) => counts.step(machine),
            None => machine.execute(),
        };
        let outcome = match stop {
            Ok(Stop::Returned(results)) => return Ok(results),
            Ok(Stop::Loop(index)) => tiers.on_loop(machine, &machine.code().loops[index as usize]),
            Ok(Stop::TailCall) => return machine.leave(call),
            other => other.map(|_| ()),
        };
        outcome.or_else(|unwind| machine.catch_long_jump(unwind))?;
    }
}
