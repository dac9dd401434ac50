//! Puts back the extensions that were hidden from a pass outside this program.
//!
//! A plugin or a command gets only the extensions that it knows, and hands back new IR, which has no
//! ids in common with ours. So [`symbols`] and [`instructions`] find out what it left in place. The
//! pass sees nothing of this: no name or position is changed to carry a mark.

mod anchor;
mod clues;
mod debug_info;
mod instructions;
mod lifetimes;
mod symbols;
mod tail_calls;
#[cfg(test)]
mod tests;

use crate::ir::weights::follow_edges;
use crate::ir::{Extension, Extensions, Function, IdMap, Inst, Module, Op, Symbol, Symbols};
pub(super) use anchor::Anchor;
use clues::Clues;
pub(super) use tail_calls::PlainCalls;

/// How the IR travelled, which decides what can be recognized afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Channel {
    /// Keeps the numbers of symbols, names as they were given, and positions.
    Wire,
    /// Keeps names as they print, and positions.
    #[cfg_attr(not(feature = "passes"), expect(dead_code, reason = "only commands use it"))]
    Json,
    /// Keeps names as they print.
    Text,
}

pub(super) struct Restorer<'a> {
    pub channel: Channel,
    /// The words of the extensions that the pass did get.
    pub shown: &'a [String],
}

impl Restorer<'_> {
    /// Both modules are valid. Only the bodies in `new` that are `is_new` lack their hints.
    pub fn module(&self, old: &Module, new: &mut Module, is_new: impl Fn(Symbol) -> bool) {
        let symbols = old.symbols();
        let restores_debug_info =
            self.hides_debug_info() && debug_info::restore_directories(old, new);
        let has_hidden = symbols.iter().any(|(_, it)| self.hides(it.extensions()))
            || restores_debug_info && old.functions().any(|(_, it)| !it.debug_info().is_empty())
            || old.functions().any(|(_, func)| self.hides_in(func) || self.hides_markers(func));
        if !has_hidden {
            return;
        }
        let pairs = symbols::pair(symbols, new.symbols(), self.channel);
        let mut now = IdMap::new();
        pairs.iter().for_each(|&(before, after)| now[before] = Some(after));
        for (before, after) in pairs {
            let target = symbols.alias(before).and_then(|alias| now[alias.target]);
            let follow = |extension: &Extension| match (extension, target) {
                (&Extension::Alias(_, offset), Some(target)) => {
                    Extension::Alias(new.symbols()[target].name().to_owned(), offset)
                }
                _ => extension.clone(),
            };
            let hidden = self.hidden(symbols[before].extensions()).map(follow);
            new.set_extensions(after, joined(new.symbols()[after].extensions(), hidden));
            new.remove_outdated_facts(after);
            if let (Some(before), Some(func)) = (old.function(before), new.function(after))
                && is_new(after)
            {
                let hints = self.hints((before, symbols), (func, new.symbols()));
                let markers = self.markers((before, symbols), (func, new.symbols()));
                let func = new.function_mut(after).expect("it was just read");
                set_all(func, hints);
                if restores_debug_info {
                    debug_info::restore(before, func);
                }
                lifetimes::insert(func, markers);
            }
        }
        // The pass took each alias for a symbol like any other, and may have named one.
        new.resolve_aliases();
    }

    /// Both functions are valid.
    pub fn function(&self, old: &Function, new: &mut Function, symbols: &Symbols) {
        set_all(new, self.hints((old, symbols), (new, symbols)));
        if self.hides_debug_info() {
            debug_info::restore(old, new);
        }
        lifetimes::insert(new, self.markers((old, symbols), (new, symbols)));
    }

    /// The lifetime markers that the `new` function should get.
    fn markers(
        &self,
        old: (&Function, &Symbols),
        new: (&Function, &Symbols),
    ) -> Vec<lifetimes::Marker> {
        if !self.hides_markers(old.0) {
            return Vec::new();
        }
        let [old, new] = Clues::of_both(old, new, self.channel);
        lifetimes::find(&old, &new).unwrap_or_default()
    }

    /// Text keeps no positions, and so nothing could be put back.
    fn hides_debug_info(&self) -> bool {
        let is_shown = self.shown.iter().any(|it| it == super::plugin::debug_info::WORD);
        !is_shown && self.channel != Channel::Text
    }

    fn hides_markers(&self, func: &Function) -> bool {
        func.has_lifetime_markers() && !self.shown.iter().any(|it| it == Op::LifetimeStart.name())
    }

    /// The hints that instructions of the `new` function should have.
    fn hints(
        &self,
        old: (&Function, &Symbols),
        new: (&Function, &Symbols),
    ) -> Vec<(Inst, Extensions)> {
        if !self.hides_in(old.0) {
            return Vec::new();
        }
        let [old, new] = Clues::of_both(old, new, self.channel);
        let restored = |(before, after)| {
            let carry = |hint: &Extension| match hint {
                Extension::Weights(weights) => {
                    carry_weights(weights, (&old, before), (&new, after)).map(Extension::Weights)
                }
                other => Some(other.clone()),
            };
            let hidden = self.hidden(old.func.extensions(before)).filter_map(carry);
            (after, joined(new.func.extensions(after), hidden))
        };
        instructions::pair(&old, &new).into_iter().map(restored).collect()
    }

    fn hidden<'e>(&self, extensions: &'e Extensions) -> impl Iterator<Item = &'e Extension> {
        extensions.iter().filter(|it| !self.shown.iter().any(|word| word == it.word()))
    }

    fn hides(&self, extensions: &Extensions) -> bool {
        self.hidden(extensions).next().is_some()
    }

    fn hides_in(&self, func: &Function) -> bool {
        let is_all_shown = |&(word, _): &(&str, _)| self.shown.iter().any(|shown| shown == word);
        !Extension::WORDS.iter().all(is_all_shown)
            && func.hinted_insts().into_iter().any(|inst| self.hides(func.extensions(inst)))
    }
}

fn set_all(func: &mut Function, hints: Vec<(Inst, Extensions)>) {
    hints.into_iter().for_each(|(inst, hints)| func.set_extensions(inst, hints));
}

/// What the pass wrote itself wins, but annotations add up.
fn joined(written: &Extensions, hidden: impl Iterator<Item = Extension>) -> Extensions {
    let is_missing = |extension: &Extension| match extension {
        Extension::Annotation(_) => written.iter().all(|other| other != extension),
        _ => written.iter().all(|other| other.word() != extension.word()),
    };
    hidden.filter(is_missing).chain(written.iter().cloned()).collect()
}

/// The weights of a branch that may have been inverted, thinned or sent elsewhere. The same test
/// has the same odds, and so have the same targets. If those two clues disagree, neither counts.
fn carry_weights(
    weights: &[u32],
    (old, before): (&Clues, Inst),
    (new, after): (&Clues, Inst),
) -> Option<Vec<u32>> {
    let is_same_test = old.computation(before) == new.computation(after)
        && new.func.block_operands(after).len() == weights.len();
    let by_test = is_same_test.then(|| weights.to_vec());
    let edges = old.edges(before).zip(new.edges(after));
    let by_targets = edges.and_then(|(old, new)| follow_edges(weights, &old, &new));
    match (by_test, by_targets) {
        (Some(first), Some(second)) => (first == second).then_some(first),
        (first, second) => first.or(second),
    }
}
