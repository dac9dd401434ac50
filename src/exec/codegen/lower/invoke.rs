//! Calls that catch exceptions, in the form that `prepare` leaves.
//!
//! The `invoke`, its test and its branch become one call with two successors. So the path without an
//! exception has no instruction that a plain call would not have.

use regalloc2::{Operand, PReg, VReg};
use smallvec::SmallVec;

use super::Lower;
use super::call::register;
use crate::exec::codegen::Helper;
use crate::exec::codegen::inst::{Inst, Invoke};
use crate::exec::codegen::target::*;
use crate::ir::{self, Op, Trap, Value};
use crate::transform::invoke_targets;

impl<T: Target> Lower<'_, T>
where
    Self: Select<T>,
{
    pub(super) fn invoke(&mut self, inst: ir::Inst) {
        let func = self.func;
        let (callee, mut operands, plan) = self.start_call(inst, func.callee(inst, self.symbols));
        let ints = T::REGISTERS.int_results;
        let in_register = |location| (plan.x87_results == 0).then(|| register(location, ints))?;
        let places = plan.results.iter().map(|&(_, location)| in_register(location));
        let places = places.chain([Some(ints[0]), Some(ints[1])]);
        // A register may bring a result on one edge, and the exception on the other.
        let mut arrivals = SmallVec::<[(PReg, VReg); 4]>::new();
        for (&value, place) in func.results(inst).iter().zip(places) {
            let Some(place) = place.filter(|_| self.selector.is_requested(value)) else { continue };
            let known = arrivals.iter().find(|&&(other, _)| other == place).map(|&(_, it)| it);
            let arrival = known.unwrap_or_else(|| self.selector.temp(place.class()));
            arrivals.extend(known.is_none().then_some((place, arrival)));
            self.selector.define(value, arrival);
        }
        operands.extend(arrivals.iter().map(|&(place, it)| Operand::reg_fixed_def(it, place)));
        let results = arrivals.iter().map(|&(place, _)| place).collect();
        let [pad, next] = invoke_targets(func, inst).map(|block| self.selector.number(block));
        self.selector.emit(Inst::Invoke(Box::new(Invoke { callee, results, pad, next })), operands);
    }

    /// Whether the `invoke` before this branch does its work.
    pub(super) fn follows_invoke(&self, branch: ir::Inst) -> bool {
        let before = self.func.prev_inst(branch).and_then(|test| self.func.prev_inst(test));
        before.is_some_and(|inst| matches!(self.func.op(inst), Op::Invoke(..)))
    }

    pub(super) fn is_from_invoke(&self, value: Value) -> bool {
        matches!(self.func.def_view(value), Some((Op::Invoke(..), _)))
    }

    /// The register for `copy`, which takes a `result` of an `invoke` on one of its edges.
    pub(super) fn receive_from_invoke(&mut self, copy: Value, result: Value) -> VReg {
        let arrival = self.selector.request(result);
        self.receive(copy, arrival)
    }

    pub(super) fn resume(&mut self, exception: Value) {
        let exception = self.reg(exception);
        self.call_helper(Helper::Resume, [exception]);
        self.selector.emit(Inst::Trap(Trap::Unreachable), []);
    }
}
