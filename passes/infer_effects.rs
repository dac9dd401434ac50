//! `infer-effects`: gives each function the attributes that its body bears out, and its calls too.
//!
//! ```text
//! func @area(%p: ptr) -> i64 {…}      =>      func @area(%p: ptr) -> i64 readonly {…}
//! ```
//!
//! `readonly` and `readnone` also promise to return. So they take a body without traps whose loops all have a
//! trip count, and whose callees have made the promise first. A body without a `ret` is `noreturn`.

use irtool::analysis::{Evolution, Location};
use irtool::ir::{Declaration, Passing};
use irtool::prelude::*;

/// How many levels of callers a finding reaches.
const MAX_ROUNDS: usize = 4;

struct InferEffects;

register_pass!(module "infer-effects", "Infers `readonly`, `readnone` and `noreturn`", InferEffects);

impl ModulePass for InferEffects {
    fn knows_vectors(&self) -> bool {
        true
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext) -> Result<()> {
        let mut pending: Vec<Symbol> = module.functions().map(|it| it.0).collect();
        let mut callers = IdMap::<Symbol, Vec<Symbol>>::new();
        let list =
            |(symbol, func): (_, &Function)| (symbol, Vec::from_iter(func.referenced_symbols()));
        for (caller, callees) in cx.in_parallel(module.functions().collect(), list) {
            callees.into_iter().for_each(|callee| callers[callee].push(caller));
        }
        for _ in 0..MAX_ROUNDS {
            pending.retain(|&it| body_tells_all(&module.symbols()[it]));
            let found = cx.in_parallel(pending, |it| {
                Some((it, effects(module.function(it)?, module.symbols())?))
            });
            let is_news = |&(symbol, attrs): &_| !module.symbols()[symbol].attrs().contains(attrs);
            let news: Vec<(Symbol, Attrs)> = found.into_iter().flatten().filter(is_news).collect();
            if news.is_empty() {
                break;
            }
            cx.count("functions marked", news.len());
            let (mut gained, mut affected) = (IdMap::<Symbol, Option<Attrs>>::new(), IdSet::new());
            for (symbol, attrs) in news {
                module.add_attrs(symbol, attrs);
                gained[symbol] = Some(attrs);
                affected.extend(callers[symbol].iter().copied());
            }
            let (symbols, functions) = module.functions_mut();
            let functions = functions.filter(|&(symbol, _)| affected.contains(symbol));
            let mark = |(symbol, func)| mark_calls(func, symbols, &gained).then_some(symbol);
            pending = cx.in_parallel(functions.collect(), mark).into_iter().flatten().collect();
        }
        Ok(())
    }
}

fn body_tells_all(declared: &Declaration) -> bool {
    declared.linkage() != Linkage::Weak && !declared.attrs().contains(Attrs::RETURNS_TWICE)
}

fn effects(func: &Function, symbols: &Symbols) -> Option<Attrs> {
    let ends = || func.blocks().filter_map(|block| func.terminator(block)).map(|it| func.op(it));
    if !ends().any(|op| matches!(op, Op::Ret | Op::TailCall(..))) {
        return Some(Attrs::NORETURN);
    }
    let mut reads =
        func.signature().params().iter().any(|it| matches!(it.passing, Passing::ByVal { .. }));
    let is_local = |location: Option<Location>| location.is_some_and(|it| it.slot().is_some());
    for inst in func.insts() {
        let (op, effects) = (func.op(inst), func.effects(inst));
        let is_harmless = match op {
            Op::Phi | Op::Jump | Op::Br | Op::Switch | Op::Ret => true,
            Op::Alloca(..) => func.static_alloca(inst).is_some(),
            Op::Store(_) | Op::Memcpy | Op::Memset => is_local(Location::written_by(func, inst)),
            Op::Call(callee, _) => effects.is_removable() && !symbols[callee].is_interposable(),
            Op::Load(access) => access == Access::Plain,
            _ => op.is_lifetime_marker() || func.is_speculatable(inst) && op != Op::ThreadAddress,
        };
        is_harmless.then_some(())?;
        reads |= effects.reads_memory() && !is_local(Location::read_by(func, inst));
    }
    has_only_counted_cycles(func).then_some(if reads { Attrs::READONLY } else { Attrs::READNONE })
}

fn has_only_counted_cycles(func: &Function) -> bool {
    let (cfg, loops) = (func.cfg(), func.loops());
    let is_counted = |from: Block, to: Block| {
        let id =
            loops.innermost(to).filter(|&id| loops.header(id) == to && loops.contains(id, from));
        id.is_some_and(|id| {
            [to, from]
                .iter()
                .any(|&it| Evolution::new(func, &loops, id).trip_count_at(it).is_some())
        })
    };
    let mut edges = cfg
        .reverse_postorder()
        .iter()
        .flat_map(|&from| cfg.successors(from).iter().map(move |&to| (from, to)));
    edges.all(|(from, to)| !cfg.closes_cycle(from, to) || is_counted(from, to))
}

/// Says whether there were any.
fn mark_calls(
    func: &mut Function,
    symbols: &Symbols,
    gained: &IdMap<Symbol, Option<Attrs>>,
) -> bool {
    let with_attrs = |call| Some((call, gained[func.callee(call, symbols)?]?));
    let calls: Vec<_> = func
        .insts()
        .filter(|&it| matches!(func.op(it), Op::Call(..)))
        .filter_map(with_attrs)
        .collect();
    for &(call, attrs) in &calls {
        let op = func.op(call);
        func.set_op(call, op.with_attrs(op.attrs() | attrs));
    }
    !calls.is_empty()
}
