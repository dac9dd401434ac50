//! What the inliner needs to know about each function and its calls.

use irtool::ir::{Declaration, Passing};
use irtool::prelude::*;

/// What matters about a function whose body may be copied.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub size: usize,
    /// All instructions, also those that cost nothing but the time to compile them.
    pub insts: usize,
    pub frame: u64,
    pub personality: Option<ValueKind>,
    pub has_filter: bool,
    pub has_tail_calls: bool,
}

/// What is known about a function before anything is inlined into it.
#[derive(Clone, Default)]
pub struct Facts {
    pub own: Summary,
    /// Why its body cannot stand in for a call.
    pub obstacle: Option<&'static str>,
    pub references: Vec<Symbol>,
    pub calls: Vec<Call>,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub inst: Inst,
    pub callee: Symbol,
    /// About how many instructions the call itself takes.
    pub cost: usize,
    /// How many times the threshold a copy may add here.
    pub worth: usize,
    pub is_forced: bool,
    pub has_filter: bool,
    pub bars_tail_calls: bool,
}

fn has_filter(func: &Function, inst: Inst) -> bool {
    func.handlers(inst).is_some_and(|handlers| handlers.has_filter())
}

pub fn study(func: &Function, symbol: Symbol, symbols: &Symbols) -> Facts {
    let (loops, cfg) = (func.loops(), func.cfg());
    let call = |inst| {
        let callee = func.callee(inst, symbols)?;
        let (attrs, args) = (func.op(inst).attrs() | symbols[callee].attrs(), func.call_args(inst));
        let block = func.block_of(inst);
        let is_cold = attrs.contains(Attrs::COLD)
            || func.terminator(block).is_some_and(|end| func.op(end) == Op::Unreachable);
        let has_constant = args.iter().any(|&arg| !func.is_register(arg));
        let mut worth = 1 + usize::from(has_constant) + 3 * loops.depth(block).min(2);
        worth *= if attrs.contains(Attrs::INLINE) { 3 } else { 1 };
        let (worth, is_forced) =
            (if is_cold { 0 } else { worth }, attrs.contains(Attrs::ALWAYS_INLINE));
        let has_filter = has_filter(func, inst);
        // The callee's tail calls are only sure to be allowed in a function of its own signature.
        let is_unlike = symbols[callee].signature() != Some(func.signature());
        let bars_tail_calls = func.op(inst).is_tail_call() && is_unlike;
        let call = Call {
            inst,
            callee,
            cost: args.len() + 2,
            worth,
            is_forced,
            has_filter,
            bars_tail_calls,
        };
        (cfg.is_reachable(block) && bar(func, inst, symbols).is_none()).then_some(call)
    };
    Facts {
        own: measure(func),
        obstacle: obstacle(func, &symbols[symbol]),
        references: func.referenced_symbols().collect(),
        calls: func.insts().filter_map(call).collect(),
    }
}

/// Why a direct call stays, whatever its callee's body is.
pub fn bar(func: &Function, call: Inst, symbols: &Symbols) -> Option<&'static str> {
    let attrs = func.op(call).attrs() | symbols[func.callee(call, symbols)?].attrs();
    match attrs.contains(Attrs::NOINLINE) {
        true => Some("it is `noinline`"),
        false => func.forwards_variadic(call).then_some("the call forwards variadic arguments"),
    }
}

fn obstacle(func: &Function, declared: &Declaration) -> Option<&'static str> {
    let needs_own_frame = |inst| match func.op(inst) {
        Op::Alloca(..) => func.static_alloca(inst).is_none(),
        Op::VaStart | Op::StackSave | Op::StackRestore => true,
        Op::TailCall(..) => func.signature().variadic_from().is_some(),
        op => op.describes_frame() || op.attrs().contains(Attrs::RETURNS_TWICE),
    };
    if declared.is_interposable() {
        Some("it is weak, and another definition may replace it")
    } else if declared.attrs().contains(Attrs::RETURNS_TWICE) || func.insts().any(needs_own_frame) {
        Some("it needs a frame of its own")
    } else {
        None
    }
}

/// Counts about one for each machine instruction.
fn measure(func: &Function) -> Summary {
    let mut total = Summary {
        personality: func.personality().map(|it| func.kind(it)),
        has_filter: func.invokes().any(|invoke| has_filter(func, invoke)),
        has_tail_calls: func.tail_calls().next().is_some(),
        ..Summary::default()
    };
    for param in func.signature().params() {
        if let Passing::ByVal { size, .. } = param.passing {
            total.frame += u64::from(size);
        }
    }
    for inst in func.insts() {
        total.insts += 1;
        let bytes = func.static_alloca(inst).map_or(0, |(bytes, _)| bytes);
        total.frame = total.frame.saturating_add(bytes);
        total.size += match func.view(inst) {
            (Op::Ptradd, &[_, offset]) if !func.is_register(offset) => 0,
            (Op::Jump | Op::Ret | Op::Phi | Op::Alloca(..), _) => 0,
            (Op::LifetimeStart | Op::LifetimeEnd, _) => 0,
            (op, _) if op.is_call() || op.is_tail_call() => {
                func.operands(inst).len().min(func.call_args(inst).len() + 1) + 2
            }
            (Op::Switch, operands) => operands.len(),
            _ => 1,
        };
    }
    total
}
