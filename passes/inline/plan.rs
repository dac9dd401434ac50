//! Which calls to inline, and why not the others.

use irtool::analysis::strongly_connected;
use irtool::prelude::*;

use super::size;
use super::study::{self, Outline, Summary};

/// The most instructions that inlining lets a function grow to.
const MAX_CALLER: usize = 5_000;
/// The same for `always_inline`, which could otherwise double the size at each level of calls.
const MAX_FORCED: usize = 20_000;
/// The most bytes of stack slots that it lets a function grow to.
const MAX_FRAME: u64 = 4_096;
/// The most that one call may add to a recursive function, which has them at each level.
const MAX_RECURSIVE_FRAME: u64 = 1_024;

/// How many times the threshold a callee may be, to be looked at. With constant arguments, little of it may be left.
const MAX_CALLEE: usize = 16;
/// What `inline` in the source multiplies the limit by, and what being the only call does.
const HINTED: usize = 2;
const ONLY_CALL: usize = 6;

/// Why a call stays.
enum Refusal {
    Because(&'static str),
    TooLarge { growth: usize, limit: usize },
}

/// What is to become of a function's direct calls.
pub struct Choice {
    pub caller: Symbol,
    /// In the order of the function, each with its callee.
    verdicts: Vec<(Inst, Symbol, Result<(), Refusal>)>,
    /// What the function will be like.
    pub total: Summary,
    pub brings_calls: bool,
}

pub struct Planner<'a> {
    threshold: usize,
    outlines: &'a IdMap<Symbol, Outline>,
    /// The functions that would go with their only call.
    called_once: IdSet<Symbol>,
    forced: IdSet<Symbol>,
    recursive: IdSet<Symbol>,
    summaries: IdMap<Symbol, Summary>,
    /// The functions that will not change any more.
    finished: IdSet<Symbol>,
}

impl<'a> Planner<'a> {
    pub fn new(threshold: usize, module: &Module, outlines: &'a IdMap<Symbol, Outline>) -> Self {
        let mut mentions = IdMap::<Symbol, usize>::new();
        let mut summaries = IdMap::<Symbol, Summary>::new();
        let mut forced = IdSet::new();
        for (symbol, _) in module.functions() {
            outlines[symbol].callees.iter().for_each(|&callee| mentions[callee] += 1);
            forced.extend(outlines[symbol].forced.iter().copied());
            summaries[symbol] = outlines[symbol].own;
        }
        let globals = module.symbols().iter().filter_map(|(_, declared)| declared.global());
        globals.flat_map(Global::referenced_symbols).for_each(|symbol| mentions[symbol] += 1);
        let discardable = module.symbols().iter().filter(|(_, it)| it.is_discardable());
        let called_once = discardable.map(|(it, _)| it).filter(|&it| mentions[it] == 1).collect();
        let callees = |it: Symbol| outlines[it].callees.iter().copied();
        let mut cycles =
            strongly_connected(&Vec::from_iter(module.functions().map(|it| it.0)), callees);
        cycles.retain(|cycle| cycle.len() > 1 || summaries[cycle[0]].calls_itself);
        let recursive = cycles.into_iter().flatten().collect();
        Self {
            threshold,
            outlines,
            called_once,
            forced,
            recursive,
            summaries,
            finished: IdSet::new(),
        }
    }

    /// Whether any call of `callee` has a chance.
    pub fn may_inline(&self, callee: Symbol) -> bool {
        let outline = &self.outlines[callee];
        outline.obstacle.is_none() && outline.own.size <= self.max_size(callee)
    }

    /// Whether the caller may still be inlined itself, once its calls are and it is simplified.
    pub fn is_in_reach(&self, choice: &Choice) -> bool {
        choice.total.size <= self.max_size(choice.caller).saturating_mul(2)
    }

    fn max_size(&self, callee: Symbol) -> usize {
        let bonus = if self.called_once.contains(callee) { ONLY_CALL } else { 1 };
        match self.forced.contains(callee) {
            true => usize::MAX,
            false => self.threshold.max(1).saturating_mul(MAX_CALLEE * bonus),
        }
    }

    pub fn update(&mut self, symbol: Symbol, summary: Summary) {
        self.summaries[symbol] = summary;
    }

    pub fn finish(&mut self, symbol: Symbol) {
        self.finished.insert(symbol);
    }

    pub fn choose(&self, module: &Module, caller: Symbol, round: usize) -> Choice {
        let func = module.function(caller).expect("it has a body");
        let mut choice = Choice {
            caller,
            verdicts: Vec::new(),
            total: self.summaries[caller],
            brings_calls: false,
        };
        for call in func.insts().filter(|&it| func.op(it).is_call() || func.op(it).is_tail_call()) {
            let callee =
                func.callee(call, module.symbols()).filter(|&it| module.function(it).is_some());
            let Some(callee) = callee.filter(|_| func.cfg().is_reachable(func.block_of(call)))
            else {
                continue;
            };
            let site = Site { module, func, call, callee, caller };
            let verdict = self
                .bar(&site, &choice.total, round)
                .map_or(Ok(()), |it| Err(Refusal::Because(it)));
            let verdict = verdict.and_then(|()| self.judge(&site, &choice.total)).map(|growth| {
                choice.total = choice.total.with(&self.summaries[callee], growth);
                choice.brings_calls |= self.summaries[callee].has_calls;
            });
            choice.verdicts.push((call, callee, verdict));
        }
        choice
    }

    /// Why the callee's body cannot stand here, whatever its size.
    fn bar(&self, site: &Site, total: &Summary, round: usize) -> Option<&'static str> {
        let (Site { func, call, callee, .. }, body) = (*site, &self.summaries[site.callee]);
        // A function has one personality, and a selector does not tell two filters apart.
        let personalities = total.personality.zip(body.personality);
        let handlers_clash = personalities.is_some_and(|(ours, theirs)| ours != theirs)
            || body.has_filter && study::has_filter(func, call);
        // The callee's tail calls are only sure to be allowed in a function of its own signature.
        let is_unlike = || site.module.symbols()[callee].signature() != Some(func.signature());
        Some(match self.outlines[callee].obstacle {
            Some(obstacle) => obstacle,
            _ if func.op(call).attrs().contains(Attrs::NOINLINE) => "it is `noinline`",
            _ if func.forwards_variadic(call) => "the call forwards variadic arguments",
            _ if body.calls_itself && round > 0 => "it is recursive",
            _ if !self.may_inline(callee) => "it is far too large",
            _ if callee != site.caller && !self.finished.contains(callee) => {
                "it and the caller call each other"
            }
            _ if handlers_clash => "its handlers do not fit the caller's",
            _ if body.has_tail_calls && func.op(call).is_tail_call() && is_unlike() => {
                "its tail calls do not fit the caller's signature"
            }
            _ if body.frame > 0 && total.frame.saturating_add(body.frame) > MAX_FRAME => {
                "the caller's frame would be too large"
            }
            _ => return None,
        })
    }

    /// What the call would add to a caller that has grown to `total`, if that is worth it.
    fn judge(&self, site: &Site, total: &Summary) -> Result<usize, Refusal> {
        let body = &self.summaries[site.callee];
        let grows_by = |size: usize| {
            size.max(body.insts / 8).saturating_sub(size::of_inst(site.func, site.call))
        };
        let grown = |growth| total.size.max(total.insts / 4) + growth;
        let mut growth = grows_by(body.size);
        if growth == 0 && body.frame == 0
            || site.attrs().contains(Attrs::ALWAYS_INLINE) && grown(growth) <= MAX_FORCED
        {
            return Ok(growth);
        }
        let limit = self.threshold.saturating_mul(self.worth(site));
        if growth > limit && growth / 8 < limit.max(self.threshold) {
            let callee = site.module.function(site.callee).expect("it has a body");
            growth = size::at_call(callee, site.func, site.call, site.module.symbols())
                .map_or(growth, grows_by);
        }
        if growth > limit {
            Err(Refusal::TooLarge { growth, limit })
        } else if grown(growth) > MAX_CALLER && growth > 2 * self.threshold {
            Err(Refusal::Because("the caller is too large"))
        } else if body.frame > MAX_RECURSIVE_FRAME && self.recursive.contains(site.caller) {
            Err(Refusal::Because("its frame is too large for a recursive caller"))
        } else {
            Ok(growth)
        }
    }

    /// How many times the threshold a copy may add here.
    fn worth(&self, site: &Site) -> usize {
        let (func, block) = (site.func, site.func.block_of(site.call));
        let frequency = if block == func.entry() { 1.0 } else { func.frequencies().of(block) };
        let by_heat = match frequency {
            _ if site.attrs().contains(Attrs::COLD) => 0,
            _ if site.callee == site.caller => return 2,
            ..0.002 => 0,
            ..0.2 => 1,
            ..2.0 => 2,
            ..16.0 => 6,
            _ => 9,
        };
        let hinted = if site.attrs().contains(Attrs::INLINE) { HINTED } else { 1 };
        by_heat * hinted * if self.called_once.contains(site.callee) { ONLY_CALL } else { 1 }
    }
}

#[derive(Clone, Copy)]
struct Site<'a> {
    module: &'a Module,
    func: &'a Function,
    call: Inst,
    callee: Symbol,
    caller: Symbol,
}

impl Site<'_> {
    fn attrs(&self) -> Attrs {
        self.func.op(self.call).attrs() | self.module.symbols()[self.callee].attrs()
    }
}

impl Choice {
    /// The calls to inline, each with its callee.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (Inst, Symbol)> {
        self.verdicts.iter().filter(|it| it.2.is_ok()).map(|&(call, callee, _)| (call, callee))
    }

    /// After the first round, only what is inlined is news.
    pub fn explain(&self, module: &Module, round: usize, cx: &mut ModuleContext) {
        let Some(func) = module.function(self.caller) else { return };
        for (call, callee, verdict) in &self.verdicts {
            let outcome = match verdict {
                Ok(()) => "inlined".to_owned(),
                Err(_) if round > 0 => continue,
                Err(Refusal::Because(reason)) => format!("not inlined: {reason}"),
                Err(Refusal::TooLarge { growth, limit }) => format!(
                    "not inlined: it would add {growth} instructions, and the limit here is {limit}"
                ),
            };
            cx.remark(
                func,
                *call,
                format_args!("@{} is {outcome}", module.symbols()[*callee].name()),
            );
        }
    }
}
