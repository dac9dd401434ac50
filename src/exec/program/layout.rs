//! Where the symbols of a new module go. The members of a section lie together and in order, as in
//! an executable. A function's address is its stub, so that is what has its section and alignment.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::globals::Globals;
use super::resolve::Resolution;
use super::unit::Link;
use crate::Result;
use crate::exec::system::{Stub, Unowned};
use crate::ir::{Declaration, Id, IdMap, Linkage, Symbol, Symbols};

/// A symbol of a module, with all that it needs and that could have failed to be had.
pub(super) struct Incoming {
    pub symbol: Symbol,
    pub resolution: Resolution,
    /// Where its contents go, if it is a global. What it stands for, if it is an alias or a bound.
    pub place: Option<usize>,
}

impl Incoming {
    pub fn needs_new_entry(&self, declared: &Declaration) -> bool {
        match self.resolution {
            Resolution::Defines => {
                declared.global().is_none() || declared.linkage() != Linkage::Internal
            }
            Resolution::Imports(_) | Resolution::Bounds => true,
            Resolution::Replaces(_) | Resolution::Uses(_) | Resolution::Unused => false,
        }
    }

    fn is_own(&self) -> bool {
        matches!(self.resolution, Resolution::Defines | Resolution::Replaces(_))
    }
}

pub(super) fn place_globals(
    globals: &mut Globals,
    symbols: &Symbols,
    resolutions: Vec<(Symbol, Resolution)>,
) -> Result<Vec<Incoming>> {
    let unplaced = |(symbol, resolution)| Incoming { symbol, resolution, place: None };
    let mut incoming: Vec<_> = resolutions.into_iter().map(unplaced).collect();
    let is_shared = |it: &Declaration| it.global().is_some() && !it.is_thread_local();
    let has_contents = |it: &&mut Incoming| it.is_own() && is_shared(&symbols[it.symbol]);
    let mut own: Vec<_> = incoming.iter_mut().filter(has_contents).collect();
    own.sort_by_key(|it| symbols[it.symbol].section());
    let shape = |it: &&mut Incoming| {
        let declared = &symbols[it.symbol];
        declared.global().map(|global| (declared.room(), global.align()))
    };
    let mut shapes: Vec<_> = own.iter().filter_map(shape).collect();
    // A section starts at the greatest alignment of its members, which decides the gaps between them.
    let mut first = 0;
    for members in own.chunk_by(|a, b| symbols[a.symbol].section() == symbols[b.symbol].section()) {
        let aligns = shapes[first..][..members.len()].iter().map(|&(_, align)| align);
        shapes[first].1 = aligns.max().unwrap_or(1);
        first += members.len();
    }
    for (global, place) in own.into_iter().zip(globals.place(&shapes)?) {
        global.place = Some(place);
    }
    Ok(incoming)
}

/// One for each symbol that needs a new entry, in order.
pub(super) fn reserve_stubs(symbols: &Symbols, incoming: &[Incoming]) -> Result<Vec<Unowned>> {
    let has_bounds = incoming.iter().any(|it| matches!(it.resolution, Resolution::Bounds));
    let is_special = |it: &Declaration| {
        it.function_align() as usize > Stub::SIZE
            || has_bounds && it.signature().is_some() && it.section().is_some()
    };
    let new = incoming.iter().filter(|it| it.needs_new_entry(&symbols[it.symbol]));
    let new = new.map(|it| &symbols[it.symbol]).enumerate();
    let mut special: Vec<_> = new.clone().filter(|(_, it)| is_special(it)).collect();
    let ordinary = Stub::reserve(new.clone().count() - special.len())?;
    if special.is_empty() {
        return Ok(ordinary);
    }
    special.sort_by_key(|(_, it)| it.section());
    let aligns: Vec<_> = special.iter().map(|(_, it)| it.function_align() as usize).collect();
    let in_row = special.iter().map(|&(index, _)| index).zip(Stub::reserve_row(&aligns)?);
    let others = new.filter(|(_, it)| !is_special(it)).map(|(index, _)| index).zip(ordinary);
    let mut stubs: Vec<_> = in_row.chain(others).collect();
    stubs.sort_by_key(|&(index, _)| index);
    Ok(stubs.into_iter().map(|(_, stub)| stub).collect())
}

/// Finds what each alias and each bound of a section stands for, once the entries have been made.
pub(super) fn place_aliases(symbols: &Symbols, links: &[Link], incoming: &mut [Incoming]) {
    let is_derived = |it: &Incoming| {
        matches!(it.resolution, Resolution::Bounds) || symbols[it.symbol].alias().is_some()
    };
    if !incoming.iter().any(is_derived) {
        return;
    }
    let mut addresses = IdMap::<Symbol, usize>::new();
    let mut sections = FxHashMap::<&str, Range<usize>>::default();
    for own in incoming.iter().filter(|it| it.is_own() && symbols[it.symbol].is_defined()) {
        let declared = &symbols[own.symbol];
        let extent = extent(own, declared, links);
        addresses[own.symbol] = extent.start;
        if let Some(name) = declared.section() {
            let section = sections.entry(name).or_insert(extent.clone());
            *section = section.start.min(extent.start)..section.end.max(extent.end);
        }
    }
    for derived in incoming.iter_mut().filter(|it| is_derived(it)) {
        derived.place = match symbols.alias(derived.symbol) {
            Some(alias) => Some(addresses[alias.target].wrapping_add_signed(alias.offset as isize)),
            None => symbols[derived.symbol]
                .section_bound()
                .and_then(|(name, bound)| Some(bound.of(sections.get(name)?))),
        };
    }
}

fn extent(own: &Incoming, declared: &Declaration, links: &[Link]) -> Range<usize> {
    match (own.place, links[own.symbol.index()].entry()) {
        (Some(place), _) => place..place + declared.room() as usize,
        (None, Some(entry)) => entry.stub.start()..entry.stub.start() + Stub::SIZE,
        (None, None) => unreachable!("a definition has a place or an entry"),
    }
}
