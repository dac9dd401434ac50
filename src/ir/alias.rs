//! Aliases: symbols that are other names for the address of a definition, plus an offset.
//!
//! Every pass may take two globals for two objects. To keep that true, no instruction names an alias
//! of data, and nor does a constant, whose contents a pass may copy into one. They name its target,
//! or load the address from a variable if the linker has yet to decide on it.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Datum, Declaration, Extension, Function, Global, IdMap, Linkage, Module, Symbol, Symbols, Type,
};

#[derive(Clone, Copy)]
pub(crate) struct Alias {
    pub symbol: Symbol,
    pub target: Symbol,
    pub offset: i64,
}

/// Which end of a section a symbol stands for.
#[derive(Clone, Copy)]
pub(crate) enum Bound {
    Start,
    Stop,
}

impl Bound {
    #[cfg_attr(not(feature = "exec"), expect(dead_code, reason = "only engines have addresses"))]
    pub fn of(self, section: &Range<usize>) -> usize {
        match self {
            Self::Start => section.start,
            Self::Stop => section.end,
        }
    }
}

impl Declaration {
    /// If the symbol is an alias: the name of its target, and its offset from that.
    ///
    /// An alias has no body or contents, so it is not [defined](Self::is_defined).
    pub fn alias(&self) -> Option<(&str, i64)> {
        self.extensions.iter().find_map(|extension| match extension {
            Extension::Alias(target, offset) => Some((target.as_str(), *offset)),
            _ => None,
        })
    }

    /// Whether a linker finds the symbol in this module.
    pub(crate) fn is_defined_or_alias(&self) -> bool {
        self.is_defined() || self.alias().is_some()
    }

    #[inline]
    pub(super) fn is_data_alias(&self) -> bool {
        !self.extensions.is_empty() && self.signature.is_none() && self.alias().is_some()
    }

    /// The section and its end, if this declares `__start_SECTION` or `__stop_SECTION`.
    pub(crate) fn section_bound(&self) -> Option<(&str, Bound)> {
        let start = self.name.strip_prefix("__start_").map(|section| (section, Bound::Start));
        let stop = self.name.strip_prefix("__stop_").map(|section| (section, Bound::Stop));
        start.or(stop).filter(|_| !self.is_defined_or_alias())
    }
}

impl Symbols {
    pub(crate) fn alias(&self, symbol: Symbol) -> Option<Alias> {
        let (target, offset) = self[symbol].alias()?;
        Some(Alias { symbol, target: self.find(target)?, offset })
    }

    pub(crate) fn aliases(&self) -> impl Iterator<Item = Alias> + '_ {
        self.iter().filter_map(|(symbol, _)| self.alias(symbol))
    }
}

/// What takes the place of a symbol that shares memory with another.
#[derive(Clone, Copy)]
enum StandIn {
    Address(Symbol, i64),
    /// A load from a variable that holds the address.
    Opaque,
}

type StandIns = IdMap<Symbol, Option<StandIn>>;

impl Module {
    /// Makes instructions and constants stop naming the symbols that share memory with others.
    pub(crate) fn resolve_aliases(&mut self) {
        let stand_ins = stand_ins(self.symbols());
        if stand_ins.is_empty() {
            return;
        }
        let mut by_symbol = StandIns::new();
        stand_ins.into_iter().for_each(|(symbol, stand_in)| by_symbol[symbol] = Some(stand_in));
        for symbol in Vec::from_iter(self.symbols().iter().map(|(symbol, _)| symbol)) {
            if let Some(global) = &mut self.declaration_mut(symbol).global {
                resolve_in_global(global, &by_symbol);
            }
        }
        let names_any = |symbol, func: &Function| {
            func.referenced_symbols().any(|it| by_symbol[it].is_some()).then_some(symbol)
        };
        let mut cells = IdMap::new();
        for symbol in Vec::from_iter(self.search(names_any)) {
            let mut func = self.take_function(symbol).expect("it has a body");
            self.resolve_in_function(&mut func, &by_symbol, &mut cells);
            self.define_function(func).expect("it was just taken");
        }
    }

    fn resolve_in_function(
        &mut self,
        func: &mut Function,
        stand_ins: &StandIns,
        cells: &mut IdMap<Symbol, Option<Symbol>>,
    ) {
        let mut named: Vec<_> =
            func.referenced_symbols().filter(|&it| stand_ins[it].is_some()).collect();
        func.map_symbols(|symbol| match stand_ins[symbol] {
            Some(StandIn::Address(target, 0)) => target,
            _ => symbol,
        });
        named.sort_unstable();
        named.dedup();
        for symbol in named {
            let address = match stand_ins[symbol] {
                None | Some(StandIn::Address(_, 0)) => continue,
                Some(StandIn::Address(target, offset)) => {
                    func.prepend(func.entry()).ptradd(target, offset)
                }
                Some(StandIn::Opaque) => {
                    let cell = *cells[symbol].get_or_insert_with(|| self.add_cell(symbol));
                    func.prepend(func.entry()).load(Type::Ptr, cell)
                }
            };
            let old = func.address(symbol);
            func.replace_all_uses(old, address);
        }
    }

    /// A new variable that holds the address of `symbol`.
    fn add_cell(&mut self, symbol: Symbol) -> Symbol {
        let name = self.unused_name(&format!("{}.address", self.symbols()[symbol].name));
        let contents = Global::variable([Datum::Address(symbol, 0)]);
        let cell = self.define_global(&name, contents).expect("the name is unused");
        self.set_linkage(cell, Linkage::Internal);
        cell
    }

    /// An alias keeps its address when its weak target is overridden. So this moves the definition of
    /// each such target that `may_be_overridden` to an internal symbol, and leaves a weak alias.
    pub(crate) fn detach_weak_targets(&mut self, may_be_overridden: impl Fn(&str) -> bool) {
        let symbols = self.symbols();
        let is_at_risk = |alias: &Alias| {
            let target = &symbols[alias.target];
            target.linkage == Linkage::Weak && may_be_overridden(&target.name)
        };
        let mut homes = FxHashMap::default();
        for alias in Vec::from_iter(symbols.aliases().filter(is_at_risk)) {
            let home = homes.entry(alias.target).or_insert_with(|| self.detach(alias.target));
            self.set_fact(alias.symbol, Extension::Alias(home.clone(), alias.offset));
        }
        if !homes.is_empty() {
            self.resolve_aliases();
        }
    }

    /// Gives the name of the definition's new symbol.
    fn detach(&mut self, weak: Symbol) -> String {
        let old = self.symbols()[weak].clone();
        let name = self.unused_name(&format!("{}.own", old.name));
        let home = self.declare(&name, old.signature.clone()).expect("the name is unused");
        *self.declaration_mut(home) =
            Declaration { name: name.as_str().into(), linkage: Linkage::Internal, ..old };
        self.declaration_mut(weak).global = None;
        if let Some(mut func) = self.take_function(weak) {
            func.rename(&name);
            self.define_function(func).expect("it was just declared");
        }
        self.set_fact(weak, Extension::Alias(name.clone(), 0));
        name
    }

    /// Makes the aliases of a symbol follow its new name.
    pub(super) fn retarget_aliases(&mut self, old: &str, new: &str) {
        let follows = |(symbol, declared): (Symbol, &Declaration)| {
            declared.alias().filter(|&(target, _)| target == old).map(|(_, at)| (symbol, at))
        };
        for (symbol, offset) in Vec::from_iter(self.symbols().iter().filter_map(follows)) {
            self.set_fact(symbol, Extension::Alias(new.to_owned(), offset));
        }
    }
}

fn stand_ins(symbols: &Symbols) -> Vec<(Symbol, StandIn)> {
    let mut found = Vec::new();
    for Alias { symbol, target, offset } in symbols.aliases() {
        if [symbol, target].iter().all(|&it| symbols[it].linkage != Linkage::Weak) {
            found.push((symbol, StandIn::Address(target, offset)));
        } else if symbols[symbol].is_data_alias() {
            found.push((symbol, StandIn::Opaque));
        }
    }
    // The ends of a section lead to its members too, which matters if those can change.
    let is_variable = |it: &&Declaration| it.global().is_some_and(|global| !global.is_constant());
    let variables = symbols.iter().map(|(_, declared)| declared).filter(is_variable);
    let writable: FxHashSet<_> = variables.filter_map(Declaration::section).collect();
    for (symbol, declared) in symbols.iter().filter(|(_, it)| it.signature.is_none()) {
        if declared.section_bound().is_some_and(|(section, _)| writable.contains(section)) {
            found.push((symbol, StandIn::Opaque));
        }
    }
    found
}

fn resolve_in_global(global: &mut Global, stand_ins: &StandIns) {
    if global.referenced_symbols().any(|it| matches!(stand_ins[it], Some(StandIn::Opaque))) {
        global.make_variable();
    }
    global.map_addresses(|symbol, offset| match stand_ins[symbol] {
        Some(StandIn::Address(target, more)) => (target, offset.wrapping_add(more)),
        _ => (symbol, offset),
    });
}
