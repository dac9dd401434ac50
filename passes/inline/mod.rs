//! `inline`: replaces calls by the body of the callee.
//!
//! Functions are visited callees first, so a body has had its own calls inlined before it is copied.
//! Functions that call each other in a cycle are not inlined into each other.
//!
//! Every instruction that is copied must also be compiled, so the limit on a callee's size is low, and
//! rises only where the call is likely to be hot or the copy likely to shrink.

mod splice;

use irtool::analysis::strongly_connected;
use irtool::prelude::*;

/// The most instructions that inlining lets a function grow to.
const MAX_CALLER: usize = 5_000;
/// The most bytes of stack slots that it lets a function grow to.
const MAX_FRAME: u64 = 4_096;

struct Inline {
    threshold: usize,
}

register_pass!(
    module "inline",
    "Inlines small functions; `threshold` is their size at an ordinary call",
    |params| Ok(Inline { threshold: params.get("threshold", 12)? })
);

/// What matters about a function whose body may be copied.
#[derive(Clone, Copy)]
struct Summary {
    size: usize,
    frame: u64,
}

impl ModulePass for Inline {
    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let mut references = IdMap::<Symbol, Vec<Symbol>>::new();
        let mut mentions = IdMap::<Symbol, usize>::new();
        for (symbol, func) in module.functions() {
            references[symbol] = func.referenced_symbols().collect();
            references[symbol].iter().for_each(|&other| mentions[other] += 1);
        }
        let functions: Vec<_> = module.functions().map(|(symbol, _)| symbol).collect();
        let callees = |symbol| module.function(symbol).into_iter().flat_map(direct_callees);
        let mut summaries = IdMap::<Symbol, Option<Summary>>::new();
        for cycle in strongly_connected(&functions, callees) {
            for &symbol in &cycle {
                if references[symbol].iter().any(|&other| summaries[other].is_some())
                    && let Some(mut caller) = module.take_function(symbol)
                {
                    let chosen =
                        self.choose_calls(&caller, module.symbols(), &summaries, &mentions);
                    cx.count("calls inlined", chosen.len());
                    // Last first, so that splitting a block never moves an instruction twice.
                    for (call, callee) in chosen.into_iter().rev() {
                        let body = module.function(callee).expect("it has a summary");
                        splice::splice(&mut caller, call, body);
                    }
                    module.define_function(caller)?;
                }
            }
            for symbol in cycle {
                summaries[symbol] = summarize(module, symbol);
            }
        }
        Ok(())
    }
}

impl Inline {
    /// The calls to inline, in the order of the function.
    fn choose_calls(
        &self,
        caller: &Function,
        symbols: &Symbols,
        summaries: &IdMap<Symbol, Option<Summary>>,
        mentions: &IdMap<Symbol, usize>,
    ) -> Vec<(Inst, Symbol)> {
        let (mut chosen, mut total) = (Vec::new(), measure(caller));
        let loops = caller.loops();
        for call in caller.insts() {
            let Op::Call(callee, attrs) = caller.op(call) else { continue };
            let Some(Summary { size, frame }) = summaries[callee] else { continue };
            let (block, args) = (caller.block_of(call), caller.operands(call));
            let is_only_call =
                mentions[callee] == 1 && symbols[callee].linkage() == Linkage::Internal;
            let is_cold = attrs.contains(Attrs::COLD)
                || caller.terminator(block).is_some_and(|end| caller.op(end) == Op::Unreachable);

            let mut factor =
                1 + args.iter().filter(|&&arg| !caller.is_register(arg)).count().min(1);
            factor += 3 * loops.depth(block).min(2);
            factor *= if attrs.contains(Attrs::INLINE) { 3 } else { 1 };
            factor *= if is_only_call { 8 } else { 1 };
            // The call itself takes about this many instructions.
            let growth = size.saturating_sub(args.len() + 2);
            let is_worth_it = growth <= self.threshold.saturating_mul(factor) && !is_cold;
            let has_room = total.size + growth <= MAX_CALLER || growth <= self.threshold;
            let frame_fits = frame == 0 || total.frame.saturating_add(frame) <= MAX_FRAME;
            if (growth == 0 || is_worth_it && has_room)
                && frame_fits
                && !attrs.contains(Attrs::NOINLINE)
            {
                total = Summary { size: total.size + growth, frame: total.frame + frame };
                chosen.push((call, callee));
            }
        }
        chosen
    }
}

fn direct_callees(func: &Function) -> impl Iterator<Item = Symbol> {
    func.insts().filter_map(|inst| match func.op(inst) {
        Op::Call(callee, _) => Some(callee),
        _ => None,
    })
}

/// `None` if the body cannot stand in for a call: if another may replace it, or it needs its own frame.
fn summarize(module: &Module, symbol: Symbol) -> Option<Summary> {
    let (func, declared) = (module.function(symbol)?, &module.symbols()[symbol]);
    let needs_own_frame = |inst| match func.op(inst) {
        Op::Alloca(..) => func.static_alloca(inst).is_none(),
        Op::VaStart | Op::StackSave | Op::StackRestore => true,
        op => op.attrs().contains(Attrs::RETURNS_TWICE),
    };
    let is_barred = declared.linkage() == Linkage::Weak
        || declared.attrs().contains(Attrs::NOINLINE)
        || declared.attrs().contains(Attrs::RETURNS_TWICE);
    (!is_barred && !func.insts().any(needs_own_frame)).then(|| measure(func))
}

/// Counts about one for each machine instruction.
fn measure(func: &Function) -> Summary {
    let mut total = Summary { size: 0, frame: 0 };
    for inst in func.insts() {
        let bytes = func.static_alloca(inst).map_or(0, |(bytes, _)| bytes);
        total.frame = total.frame.saturating_add(bytes);
        total.size += match func.view(inst) {
            (Op::Ptradd, &[_, offset]) if !func.is_register(offset) => 0,
            (Op::Jump | Op::Ret | Op::Phi | Op::Alloca(..), _) => 0,
            (op, operands) if op.is_call() => operands.len() + 2,
            (Op::Switch, operands) => operands.len(),
            _ => 1,
        };
    }
    total
}
