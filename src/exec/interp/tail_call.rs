//! Tail calls.

use super::{Frame, Interpreter};
use crate::exec::codegen::CallPlan;
use crate::exec::system::{Incoming, Results, Unwind, call_by_plan, calling_out};
use crate::ir::Constant;

impl Interpreter<'_> {
    /// A callee that needs the C ABI takes over the `call` that this run answers. From a deeper frame it
    /// gets a call of its own, which any further tail calls then take over.
    pub(super) fn tail_call(
        &mut self,
        operands: &[Constant],
        call: &mut Incoming,
    ) -> Result<Option<Results>, Unwind> {
        let (func, inst) = self.frame.at();
        let (unit, symbols) = (&self.frame.body.unit, &self.frame.ir.origin.symbols);
        let named = func.callee(inst, symbols).map(|callee| unit.entry(callee).callee());
        let address = named.unwrap_or(operands[0].bits() as usize);
        let signature = func.call_signature(inst, symbols);
        let args = || operands[1..].iter().map(|arg| arg.bits());
        let body = self.program.body_at(address);
        if let Some(callee) = body.filter(|callee| callee.can_enter_directly(&signature)) {
            self.stack.reset(self.frame.stack_mark);
            let frame = Frame::new(self.program, self.stack, callee, args())?;
            self.whereabouts.move_into(&frame.ir.origin);
            self.frame = frame;
            return Ok(None);
        }
        let plan = CallPlan::new(&signature);
        // SAFETY: the program promises a function of this signature, and this frame ends here.
        unsafe {
            if self.callers.is_empty() && call.pass_on(&plan, address, args()) {
                return Ok(Some(Results::default()));
            }
            let call = || call_by_plan(&plan, address, args());
            calling_out(|stack| self.add_frames(1, stack), call).map(|it| self.leave_with(it))
        }
    }
}
