//! What the inliner needs to know about each function.

use irtool::ir::{Declaration, Passing};
use irtool::prelude::*;

use super::size;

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
    /// Whether it calls a function with a body, and whether that is itself.
    pub has_calls: bool,
    pub calls_itself: bool,
    pub calls_through_pointer: bool,
    /// Whether one of its calls says `always_inline`.
    forces: bool,
    needs_own_frame: bool,
}

/// What is known about a function before anything is inlined into it.
#[derive(Clone, Default)]
pub struct Outline {
    pub own: Summary,
    /// Why its body cannot stand in for a call.
    pub obstacle: Option<&'static str>,
    /// The functions that it calls or names, if either says `always_inline`.
    pub forced: Vec<Symbol>,
    /// The functions that it calls or takes the address of, once for each time.
    pub callees: Vec<Symbol>,
}

pub fn outline(func: &Function, symbol: Symbol, symbols: &Symbols) -> Outline {
    let callees = named_functions(func, symbols);
    let own = Summary::of(func, symbol, symbols);
    let insts = func.insts().take_while(|_| own.forces);
    let forcing = insts.filter(|&it| func.op(it).attrs().contains(Attrs::ALWAYS_INLINE));
    let marked =
        callees.iter().copied().filter(|&it| symbols[it].attrs().contains(Attrs::ALWAYS_INLINE));
    Outline {
        own,
        obstacle: obstacle(&own, &symbols[symbol]),
        forced: forcing.filter_map(|call| func.callee(call, symbols)).chain(marked).collect(),
        callees,
    }
}

/// The defined functions that `func` calls or takes the address of.
pub fn named_functions(func: &Function, symbols: &Symbols) -> Vec<Symbol> {
    let is_function = |it: &Symbol| symbols[*it].is_defined() && symbols[*it].signature().is_some();
    func.referenced_symbols().filter(is_function).collect()
}

/// How often each function is named, by the `functions` and by data.
pub fn mentions(
    symbols: &Symbols,
    functions: &[Symbol],
    outlines: &IdMap<Symbol, Outline>,
) -> IdMap<Symbol, usize> {
    let in_code = functions.iter().flat_map(|&it| &outlines[it].callees).copied();
    let globals = symbols.iter().filter_map(|(_, declared)| declared.global());
    let mut mentions = IdMap::new();
    in_code.chain(globals.flat_map(Global::referenced_symbols)).for_each(|it| mentions[it] += 1);
    mentions
}

pub fn has_filter(func: &Function, inst: Inst) -> bool {
    func.handlers(inst).is_some_and(|handlers| handlers.has_filter())
}

fn obstacle(body: &Summary, declared: &Declaration) -> Option<&'static str> {
    if declared.attrs().contains(Attrs::NOINLINE) {
        Some("it is `noinline`")
    } else if declared.is_interposable() {
        Some("it is weak, and another definition may replace it")
    } else if declared.attrs().contains(Attrs::RETURNS_TWICE) || body.needs_own_frame {
        Some("it needs a frame of its own")
    } else {
        None
    }
}

impl Summary {
    pub fn of(func: &Function, symbol: Symbol, symbols: &Symbols) -> Self {
        let mut total = Self {
            personality: func.personality().map(|it| func.kind(it)),
            has_filter: func.invokes().any(|invoke| has_filter(func, invoke)),
            has_tail_calls: func.tail_calls().next().is_some(),
            needs_own_frame: func.calls_returns_twice(),
            ..Self::default()
        };
        for param in func.signature().params() {
            if let Passing::ByVal { size, .. } = param.passing {
                total.frame += u64::from(size);
            }
        }
        for block in func.blocks() {
            let counts = |inst| {
                total.count(func, inst, symbol, symbols);
                true
            };
            let size = size::of_block(func, block, counts);
            total.size += size;
        }
        total
    }

    #[inline]
    fn count(&mut self, func: &Function, inst: Inst, symbol: Symbol, symbols: &Symbols) {
        self.insts += 1;
        let op = func.op(inst);
        if let Some((bytes, _)) = func.static_alloca(inst) {
            self.frame = self.frame.saturating_add(bytes);
        } else if op.is_call() || op.is_tail_call() {
            let callee = func.callee(inst, symbols);
            self.has_calls |= callee.is_none_or(|it| symbols[it].is_defined());
            self.calls_itself |= callee == Some(symbol);
            self.calls_through_pointer |= callee.is_none();
            self.forces |= op.attrs().contains(Attrs::ALWAYS_INLINE);
            self.needs_own_frame |= op.is_tail_call() && func.signature().variadic_from().is_some();
        } else {
            self.needs_own_frame |= op.describes_frame()
                || matches!(op, Op::Alloca(..) | Op::VaStart | Op::StackSave | Op::StackRestore);
        }
    }

    /// With a copy of `callee` that adds so many instructions.
    pub fn with(self, callee: &Self, growth: usize) -> Self {
        Self {
            size: self.size + growth,
            insts: self.insts + callee.insts,
            frame: self.frame + callee.frame,
            personality: self.personality.or(callee.personality),
            has_filter: self.has_filter || callee.has_filter,
            calls_through_pointer: self.calls_through_pointer || callee.calls_through_pointer,
            ..self
        }
    }
}
