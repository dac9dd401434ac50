//! Inlining through an `invoke`: what the copied calls throw must still reach its handler.
//!
//! | In the copy | Becomes |
//! |---|---|
//! | A call | An `invoke` with the same handlers. |
//! | An `invoke` | One with its own clauses, and then those. |
//! | `resume` | A jump to the handler. |
//!
//! The callee's code sees the selectors that it would have seen. While its cleanups run, the caller's
//! selector waits in a slot.

use irtool::ir::Handlers;
use irtool::prelude::*;
use irtool::transform::{invoke_targets, may_unwind, set_handlers};

/// The handler of the `invoke` that is being replaced.
pub struct Outer {
    handlers: Handlers,
    /// The exception and the selector, as the handler knows them.
    caught: [Value; 2],
    /// A new block that leads to the handler.
    pad: Block,
    /// Each branch to that block, with the exception and the selector that it brings.
    branches: Vec<(Inst, [Value; 2])>,
    slot: Option<Value>,
}

impl Outer {
    /// Makes `call` go on as if it never threw, if it is an `invoke`. It must be isolated.
    pub fn detach(func: &mut Function, call: Inst) -> Option<Self> {
        let (handlers, head) = (func.handlers(call)?, func.block_of(call));
        let [handler, next] = invoke_targets(func, call);
        let pad = func.split_edge(head, handler);
        func.set_terminator(head, Op::Jump, &[], &[next]);
        func.remove(func.next_inst(call).expect("the test of the exception follows"));
        Some(Self {
            handlers,
            caught: func.invoke_results(call).1,
            pad,
            branches: Vec::new(),
            slot: None,
        })
    }

    /// Leads the exceptions from the `copies` to the handler.
    pub fn attach(mut self, func: &mut Function, copies: &[Inst], symbols: &Symbols) {
        // Last first, so that splitting a block never moves an instruction twice.
        for &inst in copies.iter().rev() {
            match func.handlers(inst) {
                _ if !may_unwind(func, inst, symbols) => {}
                None if func.op(inst) == Op::Resume => self.resume(func, inst),
                None => self.call(func, inst, symbols),
                Some(inner) if inner.catches_all(func) => {}
                Some(inner) => self.invoke(func, inst, &inner, symbols),
            }
        }
        for (index, old) in self.caught.into_iter().enumerate() {
            let inputs: Vec<_> =
                self.branches.iter().map(|&(from, it)| (func.block_of(from), it[index])).collect();
            let ty = func.ty(old);
            let new = match inputs[..] {
                [] => func.constant(Constant::zero(ty)),
                [(_, only)] => only,
                _ => func.prepend(self.pad).phi(ty, &inputs),
            };
            func.name_after(new, old);
            func.replace_all_uses(old, new);
        }
    }

    fn call(&mut self, func: &mut Function, call: Inst, symbols: &Symbols) {
        let head = func.block_of(call);
        let next = func.split_block(func.next_inst(call).expect("a block ends with a terminator"));
        let invoke = set_handlers(func, call, &self.handlers, symbols);
        let (_, caught) = func.invoke_results(invoke);
        let threw = func.after(invoke).icmp(IntCond::Ne, caught[0], 0);
        let branch = func.set_terminator(head, Op::Br, &[threw], &[self.pad, next]);
        self.branches.push((branch, caught));
    }

    fn invoke(&mut self, func: &mut Function, invoke: Inst, inner: &Handlers, symbols: &Symbols) {
        let mut joined = inner.clone();
        joined.clauses.extend(self.handlers.clauses.iter().cloned());
        joined.cleanup |= self.handlers.cleanup;
        if joined == *inner {
            return;
        }
        let invoke = set_handlers(func, invoke, &joined, symbols);
        let (_, [exception, old]) = func.invoke_results(invoke);
        let selector = func.add_register(Type::I32);
        func.set_result(invoke, func.results(invoke).len() - 1, selector);
        let [handler, _] = invoke_targets(func, invoke);
        let edge = func.split_edge(func.block_of(invoke), handler);
        let slot = inner.cleanup.then(|| self.slot(func));

        let mut build = func.prepend(edge);
        let (is_inner, outer) = split_selector(&mut build, selector, inner);
        let zero = build.int(Type::I32, 0);
        build.inst(Op::Select, &[is_inner, selector, zero], &[], &[old]);
        if let Some(slot) = slot {
            // A cleanup may throw and catch another exception.
            let waiting = build.load(Type::I32, slot);
            let newest = build.select(is_inner, waiting, outer);
            build.store(newest, slot);
        } else {
            let branch = func.set_terminator(edge, Op::Br, &[is_inner], &[handler, self.pad]);
            self.branches.push((branch, [exception, outer]));
        }
    }

    fn resume(&mut self, func: &mut Function, resume: Inst) {
        let (block, exception) = (func.block_of(resume), func.operands(resume)[0]);
        let slot = (!self.handlers.clauses.is_empty()).then(|| self.slot(func));
        let mut build = func.before(resume);
        let selector = match slot {
            Some(slot) => build.load(Type::I32, slot),
            None => build.int(Type::I32, 0),
        };
        let branch = if self.handlers.cleanup {
            func.set_terminator(block, Op::Jump, &[], &[self.pad])
        } else {
            let matches = build.icmp(IntCond::Ne, selector, 0);
            let onward = func.split_block(resume);
            func.set_terminator(block, Op::Br, &[matches], &[self.pad, onward])
        };
        self.branches.push((branch, [exception, selector]));
    }

    fn slot(&mut self, func: &mut Function) -> Value {
        *self.slot.get_or_insert_with(|| func.prepend(func.entry()).alloca(Type::I32))
    }
}

/// Whether one of the `inner` clauses gave the selector. If not, also the one that the outer would give.
fn split_selector(build: &mut Builder, selector: Value, inner: &Handlers) -> (Value, Value) {
    let catches = inner.catches().count() as i64;
    let least = -i64::from(inner.has_filter());
    let shifted = build.binary(Op::Sub, selector, least);
    let is_in_range = build.icmp(IntCond::Ule, shifted, catches - least);
    let has_matched = build.icmp(IntCond::Ne, selector, 0);
    let is_inner = build.binary(Op::And, is_in_range, has_matched);

    let is_catch = build.icmp(IntCond::Sgt, selector, 0);
    let renumbered = build.binary(Op::Sub, selector, catches);
    (is_inner, build.select(is_catch, renumbered, selector))
}
