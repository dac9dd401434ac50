//! `x87`, and results on the x87's stack. Nothing stays on that stack from one of these to the next, so
//! the register allocator need not know of it.

use super::Lower;
use crate::exec::codegen::inst::{Area, Size};
use crate::exec::codegen::operation::{X87Format, X87Operation};
use crate::exec::codegen::target::*;
use crate::ir::{Block, Op, Value, X87};

/// Where each of [`X87::RESULT`] lies in a float.
const OFFSETS: [i32; 2] = [0, 8];

impl<T: Target> Lower<'_, T>
where
    Self: Select<T>,
{
    pub(super) fn x87(&mut self, mode: X87, pointer: Value) {
        use X87Format::*;
        let (from, operation, to) = match mode {
            X87::Add => (F80, Some(X87Operation::Add), F80),
            X87::Sub => (F80, Some(X87Operation::Sub), F80),
            X87::Mul => (F80, Some(X87Operation::Mul), F80),
            X87::Div => (F80, Some(X87Operation::Div), F80),
            X87::Sqrt => (F80, Some(X87Operation::Sqrt), F80),
            X87::FromF64 => (F64, None, F80),
            X87::FromI64 => (I64, None, F80),
            X87::ToF32 => (F80, None, F32),
            X87::ToF64 => (F80, None, F64),
        };
        let x = self.address(pointer);
        self.x87_push(from, x);
        if let Some(operation) = operation {
            if operation != X87Operation::Sqrt {
                self.x87_push(F80, x.plus(X87::STRIDE as i32));
            }
            self.x87_compute(operation);
        }
        self.x87_pop(to, x);
    }

    /// Leaves the first float on top.
    pub(super) fn push_x87_results(&mut self, values: &[Value]) {
        let slot = self.x87_slot();
        for parts in values.chunks(OFFSETS.len()).rev() {
            for (&part, offset) in parts.iter().zip(OFFSETS) {
                let register = self.reg(part);
                self.store(Size::of(self.func.ty(part)), register, slot.plus(offset));
            }
            self.x87_push(X87Format::F80, slot);
        }
    }

    /// Even a float that nothing uses must be taken off the stack.
    pub(super) fn pop_x87_results(&mut self, values: &[Value]) {
        let slot = self.x87_slot();
        for parts in values.chunks(OFFSETS.len()) {
            self.x87_pop(X87Format::F80, slot);
            for (&part, offset) in parts.iter().zip(OFFSETS) {
                if self.selector.is_requested(part) {
                    let register = self.load(self.func.ty(part), slot.plus(offset));
                    self.selector.define(part, register);
                }
            }
        }
    }

    /// An `invoke` ends its block, so its results are popped where it returns to.
    pub(super) fn receive_x87_from_invoke(&mut self, block: Block) {
        let func = self.func;
        let Some((Op::Copy, &[result])) = func.first_inst(block).map(|it| func.view(it)) else {
            return;
        };
        let Some(invoke) = func.def(result).filter(|_| self.is_from_invoke(result)) else { return };
        let (own, _) = func.invoke_results(invoke);
        if own.contains(&result) && func.call_signature(invoke, self.symbols).x87_results() > 0 {
            let start = self.selector.begin(None);
            self.pop_x87_results(own);
            self.selector.end(start);
        }
    }

    fn x87_slot(&mut self) -> T::Address {
        let add = || self.selector.add_slot(X87::STRIDE, X87::STRIDE);
        T::Address::in_frame(Area::Slots, *self.x87_slot.get_or_insert_with(add) as i32)
    }
}
