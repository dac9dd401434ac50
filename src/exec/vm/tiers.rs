//! Which functions have bytecode, and which have outgrown it.

use std::cell::{Cell, OnceCell};

use super::bytecode::Bytecode;
use super::translate::translate;
use crate::exec::runtime::{Runtime, Work};
use crate::ir::{Form, Function, Id, Op, Symbol};
use crate::pass::Pipeline;
use crate::{Result, transform};

/// After so many calls, a function is worth the time of a core that has nothing else to do.
const WARM_CALLS: u32 = 4;

#[derive(Default)]
pub(crate) struct Tiers {
    by_symbol: Vec<Tier>,
    /// The passes that lower a function in SSA form, and those for one that is not.
    lowerings: [OnceCell<Pipeline>; 2],
}

#[derive(Default)]
struct Tier {
    bytecode: OnceCell<Box<Bytecode>>,
    calls: Cell<u32>,
    is_native: Cell<bool>,
}

impl Tiers {
    /// Drops all bytecode. Call sites and traces may depend on any function's old body.
    pub fn forget_all(&mut self) {
        self.by_symbol.fill_with(Tier::default);
    }

    /// Makes room for `count` symbols, and keeps what is known about the old ones.
    pub fn grow(&mut self, count: usize) {
        self.by_symbol.resize_with(count, Tier::default);
    }

    /// Counts a call of a function, and gives its bytecode, unless it is to run as machine code.
    #[inline]
    pub fn enter(&self, runtime: &Runtime, symbol: Symbol) -> Result<Option<&Bytecode>> {
        let tier = &self.by_symbol[symbol.index()];
        if runtime.kind.compiles_functions() && !tier.is_native.get() {
            tier.calls.set(tier.calls.get() + 1);
            if tier.calls.get() == WARM_CALLS {
                runtime.wish(Work::Compile, [symbol]);
            }
            let is_hot = tier.calls.get() > runtime.options.trace_threshold
                || runtime.has_machine_code(symbol);
            tier.is_native
                .set(is_hot || tier.calls.get() == 1 && cannot_leave_the_vm(runtime.body(symbol)?));
        }
        if tier.is_native.get() { Ok(None) } else { self.bytecode(runtime, symbol).map(Some) }
    }

    /// A function's bytecode, made now if need be.
    #[inline]
    pub fn bytecode(&self, runtime: &Runtime, symbol: Symbol) -> Result<&Bytecode> {
        let cell = &self.by_symbol[symbol.index()].bytecode;
        match cell.get() {
            Some(bytecode) => Ok(bytecode),
            None => make(runtime, symbol).map(|made| &**cell.get_or_init(|| made)),
        }
    }

    /// Has a function that is called again and again run as machine code from its next call on. Says
    /// whether that is news.
    pub fn promote_if_called_again(&self, symbol: Symbol) -> bool {
        let tier = &self.by_symbol[symbol.index()];
        tier.calls.get() > 1 && !tier.is_native.replace(true)
    }

    pub fn is_native(&self, symbol: Symbol) -> bool {
        self.by_symbol[symbol.index()].is_native.get()
    }
}

#[inline(never)]
fn make(runtime: &Runtime, symbol: Symbol) -> Result<Box<Bytecode>> {
    let body = runtime.body(symbol)?;
    runtime.wish_for_callees(Work::Optimize, body);
    runtime.timed(|| {
        let mut func = body.clone();
        transform::remove_unreachable_blocks(&mut func);
        let is_ssa = func.form() == Form::Ssa;
        let lowering = runtime.tiers.lowerings[usize::from(is_ssa)].get_or_init(|| {
            let passes =
                [runtime.options.superinst.then_some("superinst"), is_ssa.then_some("out-of-ssa")];
            let passes: Vec<_> = passes.into_iter().flatten().collect();
            Pipeline::parse(&passes.join(",")).expect("these are built in")
        });
        lowering.run_on_function(&mut func, runtime.symbols())?;
        runtime.stats().functions_translated += 1;
        Ok(Box::new(translate(runtime, symbol, func, is_ssa)))
    })
}

/// Whether a hot loop here might be stuck in the VM, since no trace can hold what the function does.
fn cannot_leave_the_vm(func: &Function) -> bool {
    let moves_stack = |inst| match func.op(inst) {
        Op::Alloca(..) | Op::VaStart => func.block_of(inst) != func.entry(),
        op => matches!(op, Op::StackSave | Op::StackRestore),
    };
    func.calls_returns_twice() || func.insts().any(moves_stack)
}
