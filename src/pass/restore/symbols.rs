//! Finds the symbols that a module pass kept, under their own names or under new ones.

use super::Channel;
use crate::ir::{Declaration, Id, IdSet, Symbol, Symbols};

/// Each old symbol that is still there, with what it is now.
pub(super) fn pair(old: &Symbols, new: &Symbols, channel: Channel) -> Vec<(Symbol, Symbol)> {
    let olds = slots(old, channel);
    let news = slots(new, channel);
    let keeps_order = keeps_order(&olds, old, new);
    let is_same = |&(before, after): &(Symbol, Symbol)| {
        let (before, after) = (&old[before], &new[after]);
        // On the wire a new symbol gets a new slot. In text it may push the old one aside.
        let may_be_renamed = channel == Channel::Wire || new.find(before.name()).is_none();
        before.name() == after.name()
            || may_be_renamed && is_renamed(before, after, keeps_order, channel)
    };
    let in_same_slot = olds.iter().zip(&news).filter_map(|(before, after)| before.zip(*after));
    let mut pairs: Vec<_> = in_same_slot.filter(is_same).collect();

    let (paired_old, paired_new): (IdSet<_>, IdSet<_>) = pairs.iter().copied().unzip();
    for (before, declared) in old.iter().filter(|&(symbol, _)| !paired_old.contains(symbol)) {
        let after = new.find(declared.name()).filter(|&symbol| !paired_new.contains(symbol));
        pairs.extend(after.map(|after| (before, after)));
    }
    pairs
}

/// The symbols as the pass numbers them. Only the wire keeps the gap that a removed one leaves.
fn slots(symbols: &Symbols, channel: Channel) -> Vec<Option<Symbol>> {
    let mut slots = Vec::new();
    for (symbol, _) in symbols.iter() {
        if channel == Channel::Wire {
            slots.resize(symbol.index(), None);
        }
        slots.push(Some(symbol));
    }
    slots
}

/// Whether no name has moved to another old symbol's slot, as some would in a module built afresh.
fn keeps_order(olds: &[Option<Symbol>], old: &Symbols, new: &Symbols) -> bool {
    olds.iter().enumerate().all(|(slot, before)| {
        let now = before.and_then(|symbol| new.find(old[symbol].name()));
        now.is_none_or(|now| now.index() == slot || now.index() >= olds.len())
    })
}

/// Whether two declarations in the same slot are one symbol, although their names differ.
fn is_renamed(
    before: &Declaration,
    after: &Declaration,
    keeps_order: bool,
    channel: Channel,
) -> bool {
    let is_alike = before.signature() == after.signature();
    match before.position().filter(|_| channel != Channel::Text) {
        Some(position) => is_alike && after.position() == Some(position),
        None => is_alike && keeps_order,
    }
}
