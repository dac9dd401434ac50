//! How a program ends: its exit handlers and destructors.

use super::{Runtime, Unwind, flush_c_streams, lock, pop};
use crate::exec::codegen::CallPlan;
use crate::ir::{Signature, Type};

pub(super) struct Handler {
    pub address: usize,
    pub argument: u64,
    /// Whether the exit status comes before the argument.
    pub takes_status: bool,
}

impl Runtime {
    pub(super) fn run_exit_handlers(&self, status: i32) -> Result<(), Unwind> {
        let plan = CallPlan::new(&Signature::new(&[Type::I64; 2], &[]));
        // A handler may add handlers, or call `exit` itself.
        loop {
            let handler = lock(&self.exit_handlers).pop();
            if let Some(Handler { address, argument, takes_status }) = handler {
                let args = [if takes_status { status as u64 } else { argument }, argument];
                // SAFETY: the program registered a function that takes these arguments, or fewer.
                unsafe { plan.call(address, args.into_iter()) }?;
            } else if let Some(destructor) = pop(&self.destructors) {
                self.call_symbol(destructor, &[])?;
            } else {
                flush_c_streams();
                return Ok(());
            }
        }
    }
}
