//! Keeps `readnone` and `readonly` true under a user's pass.
//!
//! A pass that instruments a function makes them false, for its callers too, and a later `dce` would drop
//! the instrumented calls. No rule of the verifier can tell: a true promise may rest on what a body does not
//! show. So the runner compares what each body does before and after. To drop a promise is always right.

use rustc_hash::FxHashMap;

use crate::analysis::Location;
use crate::ir::{Attrs, Function, IdMap, IdSet, Inst, Module, Op, Symbol, Symbols};

/// What a caller could notice. Symbols go by name, since a command may number them afresh.
#[derive(PartialEq, Eq, Hash)]
enum Effect {
    Reads,
    Writes,
    Traps,
    Calls(Option<String>),
}

type Callers = IdMap<Symbol, Vec<Symbol>>;
type Effects = FxHashMap<Effect, usize>;

/// What the functions do that make a promise, or that one relies on.
pub(super) struct Promises(FxHashMap<String, Effects>);

impl Promises {
    pub fn are_made_in(module: &Module) -> bool {
        promising(module).next().is_some()
    }

    pub fn of(module: &Module) -> Self {
        let record = |func: &Function| (func.name().to_owned(), effects(func, module.symbols()));
        Self(relied_on(module).0.into_iter().map(|(_, func)| record(func)).collect())
    }

    /// Takes the promises from each function that now does more, and from its callers. Says how many.
    pub fn drop_broken(self, module: &mut Module) -> usize {
        let (functions, callers) = relied_on(module);
        let does_more = |func: &Function| {
            let Some(before) = self.0.get(func.name()) else { return false };
            let mut now = effects(func, module.symbols()).into_iter();
            now.any(|(effect, count)| before.get(&effect).is_none_or(|&old| count > old))
        };
        let changed = functions.into_iter().filter(|(_, func)| does_more(func));
        let (mut pending, mut affected) = (Vec::from_iter(changed.map(|it| it.0)), IdSet::new());
        while let Some(symbol) = pending.pop() {
            if affected.insert(symbol) {
                pending.extend(&callers[symbol]);
            }
        }
        let broken: Vec<_> = promising(module).filter(|&it| affected.contains(it)).collect();
        if !broken.is_empty() {
            module.remove_attrs(broken.iter().copied(), Attrs::READNONE | Attrs::READONLY);
        }
        broken.len()
    }
}

fn promising(module: &Module) -> impl Iterator<Item = Symbol> {
    let promises =
        |attrs: Attrs| attrs.contains(Attrs::READNONE) || attrs.contains(Attrs::READONLY);
    let defined = module.functions().map(|(symbol, _)| symbol);
    defined.filter(move |&symbol| promises(module.symbols()[symbol].attrs()))
}

/// The functions that make a promise and all that those call, and who among them calls each.
fn relied_on(module: &Module) -> (Vec<(Symbol, &Function)>, Callers) {
    let (mut functions, mut callers) = (Vec::new(), Callers::new());
    let (mut pending, mut seen) = (Vec::from_iter(promising(module)), IdSet::new());
    while let Some(symbol) = pending.pop() {
        let Some(func) = module.function(symbol).filter(|_| seen.insert(symbol)) else { continue };
        functions.push((symbol, func));
        for callee in func.insts().filter_map(|inst| func.callee(inst, module.symbols())) {
            callers[callee].push(symbol);
            pending.push(callee);
        }
    }
    (functions, callers)
}

fn effects(func: &Function, symbols: &Symbols) -> Effects {
    let mut effects = Effects::default();
    for effect in func.insts().filter_map(|inst| effect_of(func, inst, symbols)) {
        *effects.entry(effect).or_default() += 1;
    }
    effects
}

fn effect_of(func: &Function, inst: Inst, symbols: &Symbols) -> Option<Effect> {
    let (op, effects) = (func.op(inst), func.effects(inst));
    let is_local = |location: Option<Location>| location.is_some_and(|it| it.slot().is_some());
    if effects.is_pure() || op.is_lifetime_marker() {
        None
    } else if op.is_call() || op.is_tail_call() {
        let callee = func.callee(inst, symbols).and_then(|callee| symbols.get(callee));
        Some(Effect::Calls(callee.map(|it| it.name().to_owned())))
    } else if effects.writes_memory() && !is_local(Location::written_by(func, inst)) {
        Some(Effect::Writes)
    } else if effects.reads_memory() && !is_local(Location::read_by(func, inst)) {
        Some(Effect::Reads)
    } else {
        (effects.may_trap() || matches!(op, Op::Trap(_))).then_some(Effect::Traps)
    }
}
