//! `inline`: replaces calls by the body of the callee.
//!
//! ```text
//! %y = call i64 @twice(i64 %x)    =>    %y = add i64 %x, %x
//! ```
//!
//! Functions are visited callees first, so a body has had its own calls inlined before it is copied.
//! Functions that call each other in a cycle are not inlined into each other, but a small one gets a copy
//! of itself, which saves the calls that return at once.
//!
//! Every instruction that is copied must also be compiled, so the limit on a callee's size is low, and
//! rises only where the call is likely to be hot or the copy likely to shrink.

mod splice;
mod unwind;

use irtool::analysis::strongly_connected;
use irtool::ir::{Declaration, Passing};
use irtool::prelude::*;
use irtool::transform::isolate_invokes;

/// The most instructions that inlining lets a function grow to.
const MAX_CALLER: usize = 5_000;
/// The same for `always_inline`, which could otherwise double the size at each level of calls.
const MAX_FORCED: usize = 20_000;
/// The most bytes of stack slots that it lets a function grow to.
const MAX_FRAME: u64 = 4_096;
/// The most that one call may add to a recursive function, which has them at each level.
const MAX_RECURSIVE_FRAME: u64 = 1_024;

struct Inline {
    threshold: usize,
}

register_pass!(
    module "inline",
    "Inlines small functions; `threshold` is their size at an ordinary call",
    |params| Ok(Inline { threshold: params.get("threshold", 12)? })
);

/// What matters about a function whose body may be copied.
#[derive(Clone, Copy, Default)]
struct Summary {
    size: usize,
    /// All instructions, also those that cost nothing but the time to compile them.
    insts: usize,
    frame: u64,
    personality: Option<ValueKind>,
    has_filter: bool,
    has_tail_calls: bool,
}

/// What is known about a function before anything is inlined into it.
#[derive(Clone, Default)]
struct Facts {
    own: Summary,
    can_be_inlined: bool,
    references: Vec<Symbol>,
    calls: Vec<Call>,
}

#[derive(Clone, Copy)]
struct Call {
    inst: Inst,
    callee: Symbol,
    /// About how many instructions the call itself takes.
    cost: usize,
    /// How many times the threshold a copy may add here.
    worth: usize,
    is_forced: bool,
    has_filter: bool,
    bars_tail_calls: bool,
}

/// For each function, the calls to inline. Their callees are all in earlier rounds.
type Round = Vec<(Symbol, Vec<Call>)>;

impl ModulePass for Inline {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let functions: Vec<_> = module.functions().map(|(symbol, _)| symbol).collect();
        module.functions_mut().1.for_each(|(_, func)| isolate_invokes(func));
        let mut facts = IdMap::<Symbol, Facts>::new();
        let study = |(symbol, func)| (symbol, study(func, symbol, module.symbols()));
        for (symbol, found) in cx.in_parallel(module.functions().collect(), study) {
            facts[symbol] = found;
        }
        for round in self.plan(&functions, &facts, module.symbols()) {
            cx.count("calls inlined", round.iter().map(|(_, calls)| calls.len()).sum());
            let take = |(symbol, calls)| Some((symbol, module.take_function(symbol)?, calls));
            let callers = round.into_iter().filter_map(take).collect();
            let expand = |(symbol, mut caller, calls): (Symbol, Function, Vec<Call>)| {
                let own = calls.iter().any(|call| call.callee == symbol).then(|| caller.clone());
                // Last first, so that splitting a block never moves an instruction twice.
                for call in calls.into_iter().rev() {
                    let body = module.function(call.callee).or(own.as_ref());
                    let body = body.expect("no other is of this round");
                    splice::splice(&mut caller, call.inst, body, module.symbols());
                }
                caller
            };
            for caller in cx.in_parallel(callers, expand) {
                module.define_function(caller)?;
            }
        }
        Ok(())
    }
}

impl Inline {
    fn plan(
        &self,
        functions: &[Symbol],
        facts: &IdMap<Symbol, Facts>,
        symbols: &Symbols,
    ) -> Vec<Round> {
        let mut mentions = IdMap::<Symbol, usize>::new();
        functions.iter().flat_map(|&it| &facts[it].references).for_each(|&it| mentions[it] += 1);
        let has_one_caller =
            |callee: Symbol| mentions[callee] == 1 && symbols[callee].is_discardable();

        let (mut rounds, mut ready_in) = (Vec::<Round>::new(), IdMap::<Symbol, usize>::new());
        let mut summaries = IdMap::<Symbol, Option<Summary>>::new();
        let callees = |symbol: Symbol| facts[symbol].calls.iter().map(|call| call.callee);
        for cycle in strongly_connected(functions, callees) {
            let choose = |&symbol: &Symbol| {
                let recurses = cycle.len() > 1 || callees(symbol).any(|callee| callee == symbol);
                let max_frame = if recurses { MAX_RECURSIVE_FRAME } else { MAX_FRAME };
                self.choose_calls(symbol, &facts[symbol], max_frame, &summaries, has_one_caller)
            };
            let choices: Vec<_> = cycle.iter().map(choose).collect();
            for (symbol, (calls, total)) in cycle.into_iter().zip(choices) {
                summaries[symbol] = facts[symbol].can_be_inlined.then_some(total);
                if let Some(round) = calls.iter().map(|call| ready_in[call.callee]).max() {
                    rounds.resize_with(rounds.len().max(round + 1), Round::new);
                    rounds[round].push((symbol, calls));
                    ready_in[symbol] = round + 1;
                }
            }
        }
        rounds
    }

    /// The calls to inline, in the order of the function, and what it will be like afterwards.
    fn choose_calls(
        &self,
        symbol: Symbol,
        caller: &Facts,
        max_frame: u64,
        summaries: &IdMap<Symbol, Option<Summary>>,
        has_one_caller: impl Fn(Symbol) -> bool,
    ) -> (Vec<Call>, Summary) {
        let (mut chosen, mut total) = (Vec::new(), caller.own);
        for &call in &caller.calls {
            let own = (call.callee == symbol && caller.can_be_inlined).then_some(caller.own);
            let callee =
                own.or(summaries[call.callee]).filter(|it| handlers_fit(&total, &call, it));
            let callee = callee.filter(|it| !(it.has_tail_calls && call.bars_tail_calls));
            let Some(callee @ Summary { size, insts, frame, .. }) = callee else { continue };
            let worth = match own {
                Some(_) => 2,
                None => call.worth * if has_one_caller(call.callee) { 8 } else { 1 },
            };
            let growth = size.max(insts / 4).saturating_sub(call.cost);
            let grown = total.size.max(total.insts / 4) + growth;
            let has_room = grown <= MAX_CALLER || growth <= self.threshold;
            let frame_fits = frame == 0 || total.frame.saturating_add(frame) <= MAX_FRAME;
            let is_worth_it =
                growth <= self.threshold.saturating_mul(worth) && has_room && frame <= max_frame;
            let is_forced = call.is_forced && grown <= MAX_FORCED;
            if (is_worth_it || is_forced) && frame_fits {
                total = Summary {
                    size: total.size + size - call.cost,
                    insts: total.insts + insts,
                    frame: total.frame + frame,
                    personality: total.personality.or(callee.personality),
                    has_filter: total.has_filter || callee.has_filter,
                    ..total
                };
                chosen.push(call);
            }
        }
        (chosen, total)
    }
}

/// A function has one personality, and a selector does not tell two filters apart.
fn handlers_fit(caller: &Summary, call: &Call, callee: &Summary) -> bool {
    let personalities = caller.personality.zip(callee.personality);
    personalities.is_none_or(|(ours, theirs)| ours == theirs)
        && !(call.has_filter && callee.has_filter)
}

fn has_filter(func: &Function, inst: Inst) -> bool {
    func.handlers(inst).is_some_and(|handlers| handlers.has_filter())
}

fn study(func: &Function, symbol: Symbol, symbols: &Symbols) -> Facts {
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
        let is_barred = attrs.contains(Attrs::NOINLINE) || func.forwards_variadic(inst);
        (cfg.is_reachable(block) && !is_barred).then_some(call)
    };
    Facts {
        own: measure(func),
        can_be_inlined: can_be_inlined(func, &symbols[symbol]),
        references: func.referenced_symbols().collect(),
        calls: func.insts().filter_map(call).collect(),
    }
}

/// A body cannot stand in for a call if another may replace it, or if it needs its own frame.
fn can_be_inlined(func: &Function, declared: &Declaration) -> bool {
    let needs_own_frame = |inst| match func.op(inst) {
        Op::Alloca(..) => func.static_alloca(inst).is_none(),
        Op::VaStart | Op::StackSave | Op::StackRestore => true,
        Op::TailCall(..) => func.signature().variadic_from().is_some(),
        op => op.describes_frame() || op.attrs().contains(Attrs::RETURNS_TWICE),
    };
    let is_barred = declared.is_interposable()
        || declared.attrs().contains(Attrs::NOINLINE)
        || declared.attrs().contains(Attrs::RETURNS_TWICE);
    !is_barred && !func.insts().any(needs_own_frame)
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
