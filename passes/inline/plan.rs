//! Which calls to inline, and why not the others.

use irtool::analysis::strongly_connected;
use irtool::prelude::*;

use super::study::{self, Call, Facts, Summary};

/// The most instructions that inlining lets a function grow to.
const MAX_CALLER: usize = 5_000;
/// The same for `always_inline`, which could otherwise double the size at each level of calls.
const MAX_FORCED: usize = 20_000;
/// The most bytes of stack slots that it lets a function grow to.
const MAX_FRAME: u64 = 4_096;
/// The most that one call may add to a recursive function, which has them at each level.
const MAX_RECURSIVE_FRAME: u64 = 1_024;

/// For each function, the calls to inline. Their callees are all in earlier rounds.
type Round = Vec<(Symbol, Vec<Call>)>;

/// Why a call stays.
enum Refusal {
    Because(&'static str),
    TooLarge { growth: usize, limit: usize },
}

/// Decides on every call, callees first, before anything is copied.
pub struct Planner<'a> {
    threshold: usize,
    module: &'a Module,
    facts: &'a IdMap<Symbol, Facts>,
    mentions: IdMap<Symbol, usize>,
    /// What each function that has been planned will be like.
    summaries: IdMap<Symbol, Option<Summary>>,
}

impl<'a> Planner<'a> {
    pub fn new(threshold: usize, module: &'a Module, facts: &'a IdMap<Symbol, Facts>) -> Self {
        let mut mentions = IdMap::<Symbol, usize>::new();
        let references = module.functions().flat_map(|(symbol, _)| &facts[symbol].references);
        references.for_each(|&symbol| mentions[symbol] += 1);
        Self { threshold, module, facts, mentions, summaries: IdMap::new() }
    }

    pub fn plan(mut self, functions: &[Symbol], cx: &mut ModuleContext) -> Vec<Round> {
        let (mut rounds, mut ready_in) = (Vec::<Round>::new(), IdMap::<Symbol, usize>::new());
        let facts = self.facts;
        let callees = |symbol: Symbol| facts[symbol].calls.iter().map(|call| call.callee);
        for cycle in strongly_connected(functions, callees) {
            let choose = |&symbol: &Symbol| {
                let recurses = cycle.len() > 1 || callees(symbol).any(|callee| callee == symbol);
                self.choose_calls(
                    symbol,
                    if recurses { MAX_RECURSIVE_FRAME } else { MAX_FRAME },
                    cx,
                )
            };
            let choices: Vec<_> = cycle.iter().map(choose).collect();
            for (symbol, (calls, total)) in cycle.into_iter().zip(choices) {
                self.summaries[symbol] = Some(total);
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
        caller: Symbol,
        max_frame: u64,
        cx: &mut ModuleContext,
    ) -> (Vec<Call>, Summary) {
        let (mut chosen, mut total) = (Vec::new(), self.facts[caller].own);
        let mut verdicts = Vec::new();
        for &call in &self.facts[caller].calls {
            let verdict = self.judge(caller, &call, &total, max_frame).map(|callee| {
                total = Summary {
                    size: total.size + callee.size - call.cost,
                    insts: total.insts + callee.insts,
                    frame: total.frame + callee.frame,
                    personality: total.personality.or(callee.personality),
                    has_filter: total.has_filter || callee.has_filter,
                    ..total
                };
                chosen.push(call);
            });
            verdicts.extend(cx.wants_remarks().then_some((call.inst, verdict)));
        }
        if cx.wants_remarks() {
            self.explain(caller, verdicts, cx);
        }
        (chosen, total)
    }

    /// What `call` would add to a caller that has grown to `total`, if that is worth it.
    fn judge(
        &self,
        caller: Symbol,
        call: &Call,
        total: &Summary,
        max_frame: u64,
    ) -> Result<Summary, Refusal> {
        let callee = self.body_for(caller, call, total).map_err(Refusal::Because)?;
        let is_only_call =
            self.mentions[call.callee] == 1 && self.module.symbols()[call.callee].is_discardable();
        let worth = match call.callee == caller {
            true => 2,
            false => call.worth * if is_only_call { 8 } else { 1 },
        };
        let growth = callee.size.max(callee.insts / 4).saturating_sub(call.cost);
        let limit = self.threshold.saturating_mul(worth);
        let grown = total.size.max(total.insts / 4) + growth;
        if callee.frame > 0 && total.frame.saturating_add(callee.frame) > MAX_FRAME {
            Err(Refusal::Because("the caller's frame would be too large"))
        } else if call.is_forced && grown <= MAX_FORCED {
            Ok(callee)
        } else if growth > limit {
            Err(Refusal::TooLarge { growth, limit })
        } else if grown > MAX_CALLER && growth > self.threshold {
            Err(Refusal::Because("the caller is too large"))
        } else if callee.frame > max_frame {
            Err(Refusal::Because("its frame is too large for a recursive caller"))
        } else {
            Ok(callee)
        }
    }

    /// The body that could stand in for `call`.
    fn body_for(
        &self,
        caller: Symbol,
        call: &Call,
        total: &Summary,
    ) -> Result<Summary, &'static str> {
        let facts = &self.facts[call.callee];
        facts.obstacle.map_or(Ok(()), Err)?;
        match (call.callee == caller).then_some(facts.own).or(self.summaries[call.callee]) {
            None if self.module.function(call.callee).is_none() => Err("it has no body here"),
            None => Err("it and the caller call each other"),
            Some(it) if !handlers_fit(total, call, &it) => {
                Err("its handlers do not fit the caller's")
            }
            Some(it) if it.has_tail_calls && call.bars_tail_calls => {
                Err("its tail calls do not fit the caller's signature")
            }
            Some(it) => Ok(it),
        }
    }

    /// Makes a remark on each call of a function that has a body. `verdicts` are in their order.
    fn explain(
        &self,
        caller: Symbol,
        verdicts: Vec<(Inst, Result<(), Refusal>)>,
        cx: &mut ModuleContext,
    ) {
        let (symbols, mut verdicts) = (self.module.symbols(), verdicts.into_iter().peekable());
        let Some(func) = self.module.function(caller) else { return };
        for inst in func.insts() {
            let judged = verdicts.next_if(|(call, _)| *call == inst).map(|(_, verdict)| verdict);
            let barred = || study::bar(func, inst, symbols).map(|it| Err(Refusal::Because(it)));
            let callee = func.callee(inst, symbols).and_then(|it| self.module.function(it));
            let Some((verdict, callee)) = judged.or_else(barred).zip(callee) else { continue };
            let outcome = match verdict {
                Ok(()) => "inlined".to_owned(),
                Err(Refusal::Because(reason)) => format!("not inlined: {reason}"),
                Err(Refusal::TooLarge { growth, limit }) => format!(
                    "not inlined: it would add {growth} instructions, and the limit here is {limit}"
                ),
            };
            cx.remark(func, inst, format_args!("@{} is {outcome}", callee.name()));
        }
    }
}

/// A function has one personality, and a selector does not tell two filters apart.
fn handlers_fit(caller: &Summary, call: &Call, callee: &Summary) -> bool {
    let personalities = caller.personality.zip(callee.personality);
    personalities.is_none_or(|(ours, theirs)| ours == theirs)
        && !(call.has_filter && callee.has_filter)
}
