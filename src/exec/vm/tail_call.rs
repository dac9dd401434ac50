//! Tail calls. A `TailCall` that cannot give up its frame makes a plain call, and a `Return` follows it.
//! That call is one by the C ABI, which any further tail calls can take over.

use std::rc::Rc;

use smallvec::SmallVec;

use super::bytecode::{Bytecode, CallSite, Header};
use super::machine::{At, Machine, Stop};
use crate::exec::system::{Incoming, Results, Unwind, call_by_plan};
use crate::ir::Trap;

pub(super) unsafe fn handler(at: At, machine: &mut Machine, fuel: u32) {
    if machine.tail_call_or_stop(at) {
        // SAFETY: see `At`.
        unsafe { machine.at.run(machine, fuel) }
    }
}

impl Machine<'_> {
    /// Says whether the machine goes on.
    #[inline(never)]
    fn tail_call_or_stop(&mut self, at: At) -> bool {
        let site = &at.code().calls[at.a as usize];
        let outcome = match self.tail_callee(site, at) {
            Ok(Some(callee)) => self.replace_frame(callee, site, at),
            Ok(None) if at.header().caller.is_null() => {
                self.stop(at, Ok(Stop::TailCall));
                return false;
            }
            Ok(None) => self.call(site, at),
            Err(unwind) => Err(unwind),
        };
        outcome.map(|next| self.at = next).map_err(|unwind| self.stop(at, Err(unwind))).is_ok()
    }

    /// The bytecode of the callee, if the VM can enter it by itself.
    fn tail_callee<'c>(&self, site: &CallSite, at: At) -> Result<Option<&'c Bytecode>, Unwind> {
        // SAFETY: see `At`.
        let operand = unsafe { at.read(site.callee) } as usize;
        let code = match site.known.get() {
            Some((known, code)) if known == operand => Some(code),
            _ => self.bytecode_for(site, operand, site.address(at))?.as_ref().map(Rc::as_ptr),
        };
        // SAFETY: the tiers keep it until they next catch up, and from then on for as long as it has a frame.
        Ok(code.map(|code| unsafe { &*code }))
    }

    fn replace_frame(&self, callee: &Bytecode, site: &CallSite, at: At) -> Result<At, Unwind> {
        let (stack, &Header { caller, call, .. }) = (self.context.stack, at.header());
        // SAFETY: see `At`.
        let args: SmallVec<[u64; 12]> =
            site.args.iter().map(|&it| unsafe { at.read(it) }).collect();
        stack.reset(at.frame.expose_provenance() - size_of::<Header>());
        let start = stack.allocate(callee.frame_size.into(), 1);
        let start = start.ok_or_else(|| callee.origin.trap(Trap::StackOverflow, None))?;
        self.move_into(callee);
        // SAFETY: the old frame is done with, and the new one has a slot for each parameter.
        unsafe {
            let entry = At { pc: callee.at(0), frame: callee.make_frame(start, caller, call) };
            entry.frame.copy_from_nonoverlapping(args.as_ptr(), args.len());
            Ok(entry)
        }
    }

    /// Goes on from [`Stop::TailCall`], and ends the run. If the callee takes over the `call`, the results
    /// mean nothing.
    pub(super) fn leave(&mut self, call: &mut Incoming) -> Result<Results, Unwind> {
        let at = self.at;
        let site = &at.code().calls[at.a as usize];
        let (plan, address) = (&site.abi.plan, site.address(at));
        // SAFETY: see `At`. The program promises a function of this signature, and this frame ends here.
        unsafe {
            let args = || site.args.iter().map(|&arg| at.read(arg));
            match call.pass_on(plan, address, args()) {
                true => Ok(Results::default()),
                false => call_by_plan(plan, address, args()),
            }
        }
    }
}
