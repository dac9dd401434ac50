//! The handlers that need more than a few machine instructions.
//!
//! Each leaves the work to a function of its own, so that it ends with nothing to clean up and its call
//! of the next handler can be a jump.

use std::rc::Rc;

use smallvec::SmallVec;

use super::Context;
use super::bytecode::{Abi, Argument, Bytecode, CallSite, Catch, Generic};
use super::machine::{At, Machine};
use super::opcode::Instr;
use crate::exec::program::memory;
use crate::exec::system::long_jump::{JumpBuffer, Setjmp};
use crate::exec::system::{Unwind, call_by_plan, invoke_by_plan};
use crate::ir::{Constant, Op, Type};

pub(super) unsafe fn switch(at: At, machine: &mut Machine, fuel: u32) {
    // SAFETY: see `At`.
    unsafe {
        at.moved(at.code().switches[at.b as usize].sparse_distance(at.get(at.a))).run(machine, fuel)
    }
}

pub(super) unsafe fn generic(at: At, machine: &mut Machine, fuel: u32) {
    if machine.perform(at) {
        // SAFETY: see `At`.
        unsafe { at.next().run(machine, fuel) }
    }
}

/// Makes a call whose callee is not known to have bytecode.
#[inline(never)]
pub(super) unsafe fn call(at: At, machine: &mut Machine, fuel: u32) {
    if machine.call_or_stop(at) {
        // SAFETY: see `At`.
        unsafe { machine.at.run(machine, fuel) }
    }
}

impl Machine<'_> {
    /// Says whether the machine goes on.
    #[inline(never)]
    fn perform(&mut self, at: At) -> bool {
        let Generic { op, ty, ref operands } = at.code().generics[at.a as usize];
        // SAFETY: see `At`.
        unsafe {
            if op.describes_frame() {
                let call = Some(at.header().call.addr()).filter(|&call| call != 0);
                at.set(at.d, self.context.stack.describe_frame(op, at.frame.addr(), call));
                return true;
            }
            let constant = |&(ty, it): &(Type, Argument)| Constant::from_bits(ty, at.read(it));
            let operands: SmallVec<[Constant; 4]> = operands.iter().map(constant).collect();
            if op == Op::Resume {
                self.stop(at, Err(Unwind::Exception(operands[0].bits() as usize)));
                return false;
            }
            let outcome = memory::perform(op, ty, &operands, self.context.stack, &self.va_list);
            outcome.map(|bits| at.set(at.d, bits)).map_err(|trap| self.trap(at, trap)).is_ok()
        }
    }

    /// Says whether the machine goes on.
    #[inline(never)]
    fn call_or_stop(&mut self, at: At) -> bool {
        let outcome = self.call(&at.code().calls[at.a as usize], at);
        outcome.map(|next| self.at = next).map_err(|unwind| self.stop(at, Err(unwind))).is_ok()
    }

    pub(super) fn call(&self, site: &CallSite, at: At) -> Result<At, Unwind> {
        let Context { stack, tiers, .. } = self.context;
        // SAFETY: see `At`.
        let operand = unsafe { at.read(site.callee) } as usize;
        let address = site.address(at);
        let Abi { plan, results: slots, catch, .. } = &*site.abi;
        if let Some(catch) = catch {
            return self.invoke(site, catch, address, at);
        }
        if let Some(callee) = self.bytecode_for(site, operand, address)? {
            let entry = self.push_frame(&callee, site, at);
            return entry.ok_or_else(|| callee.origin.overflow());
        }
        // SAFETY: see `At`. The program promises a function of this signature, or a `jmp_buf`.
        unsafe {
            let mut args = site.args.iter().map(|&arg| at.read(arg));
            let Some(kind) = Setjmp::at(address) else {
                let results = at.call_out(|| call_by_plan(plan, address, args))?;
                tiers.catch_up();
                slots.iter().zip(results).for_each(|(&slot, bits)| at.set(slot, bits));
                return Ok(at.next());
            };
            let (frame, pc) = (at.frame.expose_provenance(), at.pc.expose_provenance());
            let resume = [self.id(), frame, pc, stack.top()];
            JumpBuffer::set_by_interpreter(
                [(); 2].map(|()| args.next().unwrap_or(0)),
                kind,
                resume,
            );
            Ok(at.complete_call([0; 2]))
        }
    }

    /// The bytecode at `address`, if the VM can enter it by itself. The site remembers the answer.
    #[inline]
    pub(super) fn bytecode_for(
        &self,
        site: &CallSite,
        operand: usize,
        address: usize,
    ) -> Result<Option<Rc<Bytecode>>, Unwind> {
        let Context { program, tiers, .. } = self.context;
        let Abi { signature, is_plain, foreign, .. } = &*site.abi;
        let fits =
            |it: &Rc<Bytecode>| site.named.is_some() || it.body.can_enter_directly(signature);
        if *is_plain
            && foreign.get() != address
            && let Some(callee) = tiers.callee(address)?.filter(fits)
        {
            // An engine that compiles hot functions must count each call.
            let is_final = !program.options.kind.compiles_functions();
            site.known.set(is_final.then_some((operand, Rc::as_ptr(&callee))));
            return Ok(Some(callee));
        }
        foreign.set(address);
        Ok(None)
    }

    /// Always calls by the C ABI, so that the unwinder finds a frame with the handlers.
    fn invoke(&self, site: &CallSite, catch: &Catch, address: usize, at: At) -> Result<At, Unwind> {
        let Context { program, tiers, .. } = self.context;
        let make = || program.catcher(&at.code().body.unit, &at.code().func, catch.invoke);
        let catcher = catch.catcher.get().map_or_else(make, Ok)?;
        catch.catcher.set(Some(catcher));
        // SAFETY: see `At`. The program promises a function of this signature.
        unsafe {
            let args = site.args.iter().map(|&arg| at.read(arg));
            let (results, caught) =
                at.call_out(|| invoke_by_plan(catcher, &site.abi.plan, address, args))?;
            tiers.catch_up();
            let results =
                site.abi.results.iter().zip(results).chain(catch.slots.iter().zip(caught));
            results.for_each(|(&slot, bits)| at.set(slot, bits));
        }
        Ok(at.next())
    }

    /// Goes on after the `setjmp` if `unwind` is a `longjmp` to one of our frames.
    pub(super) fn catch_long_jump(&mut self, unwind: Unwind) -> Result<(), Unwind> {
        let ([_, frame, pc, stack_top], value) = unwind.resume_in(self.id()).ok_or(unwind)?;
        self.context.stack.reset(stack_top);
        self.context.tiers.catch_up();
        let call = At { pc: pc as *const Instr, frame: frame as *mut u64 };
        // SAFETY: the program promises that the frame still lives.
        self.at = unsafe { call.complete_call([(value as u32).into(), 0]) };
        Ok(())
    }

    /// Tells this run from the others that are active.
    fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl CallSite {
    /// What the call at `at`, whose site this is, calls now.
    #[inline]
    pub(super) fn address(&self, at: At) -> usize {
        // SAFETY: see `At`.
        let operand = || unsafe { at.read(self.callee) } as usize;
        self.named.map_or_else(operand, |it| at.code().body.unit.entry(it).callee())
    }
}
