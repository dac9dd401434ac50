//! Ending a call with an error for which the IR has no instruction.

use std::sync::{Arc, Weak};

use crate::exec::system::{Answer, Registers, Stub, Unwind, current_stack};
use crate::ir::{Attrs, Function, Inst, Op, Position, Signature, Type, Value};
use crate::{Error, Result};

/// Makes the error, given the function and the location that were reached.
type Describe = fn(&str, Option<(&str, u32, u32)>) -> Error;

/// A function without parameters that always fails.
pub(super) struct Stop {
    stub: Stub,
    describe: Describe,
}

impl Stop {
    pub fn new(describe: Describe) -> Result<Arc<Self>> {
        let stub = Stub::reserve(1)?.remove(0);
        Ok(Arc::new_cyclic(|this: &Weak<Self>| Self { stub: stub.give_to(this.clone()), describe }))
    }

    pub fn address(&self) -> usize {
        self.stub.start()
    }
}

impl Answer for Stop {
    fn answer(&self, _: &mut Registers) -> Result<usize, Unwind> {
        let stack = current_stack();
        let (function, location) = stack.frames.first().map_or(("", None), |it| it.parts());
        Err((self.describe)(function, location).into())
    }
}

/// Has the [`Stop`] at `address` called in place of `next` if `condition` holds.
pub(super) fn stop_if(
    func: &mut Function,
    condition: Value,
    next: Inst,
    address: usize,
    position: Option<Position>,
) {
    let head = func.block_of(next);
    let (rest, stop) = (func.split_block(next), func.add_block());
    let branch = func.set_terminator(head, Op::Br, &[condition], &[stop, rest]);
    func.set_weights(branch, Some(&[1, 1 << 30]));

    let attrs = Attrs::NORETURN | Attrs::NOUNWIND | Attrs::COLD;
    let call = Op::CallIndirect(func.add_signature(&Signature::default()), attrs);
    let callee = func.int(Type::Ptr, address as i64);
    let mut build = func.append(stop);
    build.with_position(position).effect(call, &[callee]);
    build.effect(Op::Unreachable, &[]);
}
