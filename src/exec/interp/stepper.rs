//! Going on from the middle of a function, one instruction at a time, for the meta-tracer.

use std::sync::Arc;

use super::{Frame, Interpreter};
use crate::exec::codegen::CallPlan;
use crate::exec::program::{Body, DataStack, Ir, Program, Whereabouts};
use crate::exec::system::{Incoming, Unwind, call_by_plan, calling_out, releasing_signals};
use crate::ir::{Inst, Value};

/// A frame that was not the interpreter's so far.
pub(crate) struct Suspended {
    pub body: Arc<Body>,
    pub ir: Arc<Ir>,
    /// The next instruction; in a caller, the call.
    pub inst: Inst,
    pub registers: Vec<(Value, u64)>,
}

/// Its driver must see to each call itself, and to a `ret` of the outermost frame.
pub(crate) struct Stepper<'r, 'c> {
    interpreter: Interpreter<'r>,
    call: &'r mut Incoming<'c>,
}

/// Lets `drive` run the `frames`, of which the outermost comes first.
pub(crate) fn resume<T>(
    program: &Program,
    stack: &DataStack,
    frames: Vec<Suspended>,
    call: &mut Incoming,
    drive: impl FnOnce(&mut Stepper) -> Result<T, Unwind>,
) -> Result<T, Unwind> {
    let stack_mark = stack.top();
    let wake = |Suspended { body, ir, inst, registers }| {
        let mut frame = Frame { inst, ..Frame::of(ir, stack, body, std::iter::empty())? };
        for (register, bits) in registers {
            frame.registers.write(&frame.ir.func, &[register], [bits]);
        }
        Ok(frame)
    };
    let frames: Result<Vec<_>, Unwind> = frames.into_iter().map(wake).collect();
    let outcome = frames.and_then(|mut callers| {
        let frame = callers.pop().expect("there is a frame");
        let (ir, va_list) = (frame.ir.clone(), call.va_list());
        Whereabouts::interpret(&ir.origin, |whereabouts| {
            let interpreter =
                Interpreter { program, stack, whereabouts, counts: None, frame, callers, va_list };
            let mut stepper = Stepper { interpreter, call };
            drive(&mut stepper)
                .map_err(|it| it.with_frames(|stack| stepper.interpreter.add_frames(0, stack)))
        })
    });
    stack.reset(stack_mark);
    outcome
}

impl Stepper<'_, '_> {
    /// The instruction that comes next.
    pub fn inst(&self) -> Inst {
        self.interpreter.frame.inst
    }

    pub fn read(&self, value: Value) -> u64 {
        self.interpreter.read(value).bits()
    }

    pub fn step(&mut self) -> Result<(), Unwind> {
        self.interpreter.step(self.call).map(drop)
    }

    /// Passes over the instruction, as if it had given these results.
    pub fn skip(&mut self, results: &[u64]) {
        self.interpreter.complete(results);
    }

    /// Goes into the callee of this call, which is `ir`.
    pub fn enter(&mut self, body: Arc<Body>, ir: Arc<Ir>) -> Result<(), Unwind> {
        let (func, call) = self.interpreter.frame.at();
        let args = func.call_args(call).iter().map(|&arg| self.read(arg));
        let frame = Frame::of(ir, self.interpreter.stack, body, args)?;
        self.interpreter.callers.push(std::mem::replace(&mut self.interpreter.frame, frame));
        Ok(())
    }

    /// Makes this call by the C ABI, to `address`.
    pub fn call_out(&mut self, address: usize) -> Result<(), Unwind> {
        let Frame { ref ir, inst, .. } = self.interpreter.frame;
        let plan = CallPlan::new(&ir.func.call_signature(inst, &ir.origin.symbols));
        let args = ir.func.call_args(inst).iter().map(|&arg| self.read(arg));
        // SAFETY: the program promises a function of this signature.
        let call = || releasing_signals(|| unsafe { call_by_plan(&plan, address, args) });
        let results = calling_out(|stack| self.interpreter.add_frames(0, stack), call)?;
        self.skip(&results);
        Ok(())
    }
}
