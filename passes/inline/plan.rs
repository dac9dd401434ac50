//! Which calls to inline, and why not the others.

use irtool::analysis::strongly_connected;
use irtool::prelude::*;

use super::schedule::Shared;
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
const MAX_CALLEE: usize = 12;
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

/// A function as it is now.
pub type Body<'a> = (&'a Function, Summary);

pub struct Planner<'a> {
    threshold: usize,
    /// Whether a refusal needs its exact figures.
    explains: bool,
    pub symbols: &'a Symbols,
    outlines: &'a IdMap<Symbol, Outline>,
    /// The functions that would go with their only call.
    called_once: IdSet<Symbol>,
    forced: IdSet<Symbol>,
    recursive: IdSet<Symbol>,
}

impl<'a> Planner<'a> {
    pub fn new(
        threshold: usize,
        explains: bool,
        symbols: &'a Symbols,
        functions: &[Symbol],
        outlines: &'a IdMap<Symbol, Outline>,
        mentions: &IdMap<Symbol, usize>,
    ) -> Self {
        let forced = functions.iter().flat_map(|&it| &outlines[it].forced).copied().collect();
        let once = functions.iter().copied().filter(|&it| mentions[it] == 1);
        let called_once = once.filter(|&it| symbols[it].is_discardable()).collect();
        let mut cycles = strongly_connected(functions, |it| outlines[it].callees.iter().copied());
        cycles.retain(|cycle| cycle.len() > 1 || outlines[cycle[0]].own.calls_itself);
        let recursive = cycles.into_iter().flatten().collect();
        Self { threshold, explains, symbols, outlines, called_once, forced, recursive }
    }

    pub fn outline(&self, symbol: Symbol) -> &Outline {
        &self.outlines[symbol]
    }

    /// Whether any call of `callee` has a chance.
    pub fn may_inline(&self, callee: Symbol) -> bool {
        let outline = &self.outlines[callee];
        outline.obstacle.is_none() && outline.own.size <= self.max_size(callee)
    }

    /// Whether the calls of `caller` are worth a look.
    pub fn has_choice(&self, caller: Symbol) -> bool {
        self.outlines[caller].callees.iter().any(|&it| self.explains || self.may_inline(it))
    }

    /// Whether the caller may still be inlined itself, once its calls are and it is simplified.
    pub fn is_in_reach(&self, choice: &Choice) -> bool {
        choice.total.size <= self.max_size(choice.caller)
    }

    fn max_size(&self, callee: Symbol) -> usize {
        let bonus = if self.called_once.contains(callee) { ONLY_CALL } else { 1 };
        match self.forced.contains(callee) {
            true => usize::MAX,
            false => self.threshold.max(1).saturating_mul(MAX_CALLEE * bonus),
        }
    }

    /// `body_of` gives a callee, unless that cannot be finished before the caller is. The `settled` calls stay.
    pub fn choose<'b, 'f: 'b>(
        &self,
        caller: Symbol,
        own: Body,
        body_of: impl Fn(Symbol) -> Option<(Shared<'b, 'f>, Summary)>,
        round: usize,
        settled: &IdSet<Inst>,
    ) -> Choice {
        let (func, symbols) = (own.0, self.symbols);
        let mut choice = Choice { caller, verdicts: Vec::new(), total: own.1, brings_calls: false };
        let runs = |block| block == func.entry() || func.cfg().is_reachable(block);
        for call in func.insts().filter(|&it| !settled.contains(it)) {
            let callee = func.callee(call, symbols).filter(|&it| symbols[it].is_defined());
            let Some(callee) = callee.filter(|_| runs(func.block_of(call))) else { continue };
            let site = Site { symbols, func, call, callee, caller };
            let mut decide = || {
                self.bar(&site).map_or(Ok(()), |it| Err(Refusal::Because(it)))?;
                let cycle = Refusal::Because("it and the caller call each other");
                let other = (callee != caller).then(|| body_of(callee).ok_or(cycle)).transpose()?;
                let body = other.as_ref().map_or(own, |(func, summary)| (func, *summary));
                misfit(&site, &body.1, &choice.total, round)
                    .map_or(Ok(()), |it| Err(Refusal::Because(it)))?;
                choice.total = choice.total.with(&body.1, self.judge(&site, body, &choice.total)?);
                choice.brings_calls |= body.1.has_calls;
                Ok(())
            };
            let verdict = decide();
            choice.verdicts.push((call, callee, verdict));
        }
        choice
    }

    /// Why no copy of the callee can stand here, whatever becomes of it.
    fn bar(&self, &Site { func, call, callee, .. }: &Site) -> Option<&'static str> {
        Some(match self.outlines[callee].obstacle {
            Some(obstacle) => obstacle,
            _ if func.op(call).attrs().contains(Attrs::NOINLINE) => "it is `noinline`",
            _ if func.forwards_variadic(call) => "the call forwards variadic arguments",
            _ if !self.may_inline(callee) => "it is far too large",
            _ => return None,
        })
    }

    /// What the call would add to a caller that has grown to `total`, if that is worth it.
    fn judge(&self, site: &Site, (callee, body): Body, total: &Summary) -> Result<usize, Refusal> {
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
            let is_too_large = |size| !self.explains && grows_by(size) > limit;
            let size = size::at_call(callee, site.func, site.call, site.symbols, is_too_large);
            growth = size.map_or(growth, grows_by);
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
            ..16.0 => 5,
            _ => 7,
        };
        let hinted = if site.attrs().contains(Attrs::INLINE) { HINTED } else { 1 };
        by_heat * hinted * if self.called_once.contains(site.callee) { ONLY_CALL } else { 1 }
    }
}

/// Why `body` cannot stand at `site`, whatever its size.
fn misfit(site: &Site, body: &Summary, total: &Summary, round: usize) -> Option<&'static str> {
    let Site { func, call, callee, .. } = *site;
    // A function has one personality, and a selector does not tell two filters apart.
    let personalities = total.personality.zip(body.personality);
    let handlers_clash = personalities.is_some_and(|(ours, theirs)| ours != theirs)
        || body.has_filter && study::has_filter(func, call);
    // The callee's tail calls are only sure to be allowed in a function of its own signature.
    let is_unlike = || site.symbols[callee].signature() != Some(func.signature());
    Some(match () {
        _ if body.calls_itself && round > 0 => "it is recursive",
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

#[derive(Clone, Copy)]
struct Site<'a> {
    symbols: &'a Symbols,
    func: &'a Function,
    call: Inst,
    callee: Symbol,
    caller: Symbol,
}

impl Site<'_> {
    fn attrs(&self) -> Attrs {
        self.func.op(self.call).attrs() | self.symbols[self.callee].attrs()
    }
}

impl Choice {
    /// The calls to inline, each with its callee.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (Inst, Symbol)> {
        self.verdicts.iter().filter(|it| it.2.is_ok()).map(|&(call, callee, _)| (call, callee))
    }

    pub fn refused(&self) -> impl Iterator<Item = Inst> {
        self.verdicts.iter().filter(|it| it.2.is_err()).map(|it| it.0)
    }

    /// After the first round, only what is inlined is news.
    pub fn explain(&self, symbols: &Symbols, round: usize) -> Vec<(Inst, String)> {
        let remark = |(call, callee, verdict): &(Inst, Symbol, Result<(), Refusal>)| {
            let outcome = match verdict {
                Ok(()) => "inlined".to_owned(),
                Err(_) if round > 0 => return None,
                Err(Refusal::Because(reason)) => format!("not inlined: {reason}"),
                Err(Refusal::TooLarge { growth, limit }) => format!(
                    "not inlined: it would add {growth} instructions, and the limit here is {limit}"
                ),
            };
            Some((*call, format!("@{} is {outcome}", symbols[*callee].name())))
        };
        self.verdicts.iter().filter_map(remark).collect()
    }
}
