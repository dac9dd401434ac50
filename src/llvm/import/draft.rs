//! Refusing late: what has no lowering is an error only if it can be reached once all inputs are linked.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Warning;
use crate::ir::whole_program::is_standard;
use crate::ir::{Declaration, Extension, IdMap, IdSet, Linkage, Module, Symbol, Visibility};
use crate::{Error, Result};

/// How many kinds of construct an error lists, and how many places for each.
const MAX_KINDS: usize = 100;
const MAX_PLACES: usize = 20;

/// With these, a program may find its own symbols by name.
pub(super) const LOOKUPS: [&str; 4] = ["dlopen", "dlmopen", "dlsym", "dlvsym"];

/// A module that may hold stand-ins for definitions that have no lowering.
pub struct Draft {
    pub(super) module: Module,
    /// By the number of their markers.
    pub(super) refusals: Vec<Refusal>,
}

/// Why the definition of `name` has no lowering.
pub(super) struct Refusal {
    pub name: String,
    pub errors: Vec<Error>,
}

/// What a module is wanted for, which tells from where its code can be entered.
#[derive(Clone, Copy, Default)]
pub struct Purpose<'a> {
    /// The function that will be run, if any.
    pub entry: Option<&'a str>,
    /// Whether the module will be written, or kept for uses that are not known yet.
    pub is_kept: bool,
    /// Whether it will run with other libraries than those of C and C++.
    pub has_libraries: bool,
}

/// The name of the declaration that only the stand-in with this number refers to.
pub(super) fn marker(number: usize) -> String {
    format!("llvm.refused.{number}")
}

/// Whether it may be entered though no code names it. The libraries of C and C++ take the program's `malloc` or
/// `operator new` for their own, and passes make calls of the standard functions.
pub(super) fn is_pinned(declared: &Declaration) -> bool {
    let (name, is_own) = (declared.name(), declared.linkage() == Linkage::Internal);
    let is_marked = declared.has(&Extension::Used) || declared.has(&Extension::Retain);
    // A library has its own instance of each template that it needs.
    let is_instance =
        declared.is_discardable() && (name.starts_with("_ZS") || name.starts_with("_ZN"));
    is_marked || declared.section().is_some() || !is_own && !is_instance && is_standard(name)
}

impl From<Module> for Draft {
    fn from(module: Module) -> Self {
        Self { module, refusals: Vec::new() }
    }
}

impl Draft {
    /// Like [`Module::link`]. A definition that is overridden takes its refusals with it.
    pub fn link(&mut self, mut other: Self) -> Result<()> {
        for number in (0..other.refusals.len()).rev() {
            if let Some(symbol) = other.module.symbols().find(&marker(number)) {
                other.module.rename(symbol, &marker(self.refusals.len() + number))?;
            }
        }
        self.refusals.extend(other.refusals);
        self.module.link(other.module)
    }

    /// Fails with every refusal that can be reached. Otherwise leaves out the stand-ins and all that
    /// refers to them, with a warning unless the module is only run.
    pub fn finish(mut self, purpose: Purpose) -> Result<(Module, Option<Warning>)> {
        if self.refusals.is_empty() {
            return Ok((self.module, None));
        }
        let symbols = self.module.symbols();
        let entry = purpose.entry.and_then(|name| symbols.find(name));
        let purpose = Purpose { is_kept: purpose.is_kept || entry.is_none(), ..purpose };
        let markers: Vec<_> = (0..self.refusals.len())
            .map(|number| symbols.find(&marker(number)).expect("nothing removes a marker"))
            .collect();

        let roots = self.reach(entry, purpose);
        let reached = markers
            .iter()
            .zip(&self.refusals)
            .filter_map(|(&marker, refusal)| Some((refusal, symbols[roots[marker]?].name())));
        if let Some(error) = report(reached) {
            return Err(error);
        }
        let users = self.users();
        let mut lost = markers.iter().zip(&self.refusals).filter(|(it, _)| !users[**it].is_empty());
        let first = lost.next().filter(|_| purpose.is_kept);
        let warning = first.map(|(_, refusal)| warning(refusal, lost.count()));
        remove_with_users(markers, &users, &mut self.module);
        self.module.verify()?;
        Ok((self.module, warning))
    }

    /// For each symbol that can be reached, the root from which it can.
    fn reach(&self, entry: Option<Symbol>, purpose: Purpose) -> IdMap<Symbol, Option<Symbol>> {
        let module = &self.module;
        let symbols = module.symbols();
        let select = |is_root: &dyn Fn(&Declaration) -> bool| -> Vec<Symbol> {
            symbols.iter().filter(|(_, it)| is_root(it)).map(|(symbol, _)| symbol).collect()
        };
        let in_assembly = module.names_in_assembly();
        let is_promised = |it: &Declaration| it.is_defined_or_alias() && !it.is_discardable();
        let mut roots = IdMap::new();
        self.spread(entry, &mut roots);
        self.spread(module.constructors().iter().chain(module.destructors()).copied(), &mut roots);
        self.spread(
            select(&|it| {
                it.is_defined_or_alias() && is_pinned(it) || in_assembly.contains(it.name())
            }),
            &mut roots,
        );

        let is_reached = |name: &&str| symbols.find(name).is_some_and(|it| roots[it].is_some());
        let looks_up = LOOKUPS.iter().any(is_reached);
        let is_open = |it: &Declaration| {
            let is_exported = it.visibility() != Some(Visibility::Hidden);
            purpose.is_kept || is_exported && (purpose.has_libraries || looks_up)
        };
        self.spread(select(&|it| is_promised(it) && is_open(it)), &mut roots);
        roots
    }

    fn spread(
        &self,
        starts: impl IntoIterator<Item = Symbol>,
        roots: &mut IdMap<Symbol, Option<Symbol>>,
    ) {
        let mut pending: VecDeque<_> = starts.into_iter().map(|root| (root, root)).collect();
        while let Some((symbol, root)) = pending.pop_front() {
            if roots[symbol].is_none() {
                roots[symbol] = Some(root);
                pending.extend(self.module.references(symbol).map(|next| (next, root)));
            }
        }
    }

    /// For each symbol, those that refer to it.
    fn users(&self) -> IdMap<Symbol, Vec<Symbol>> {
        let mut users = IdMap::<Symbol, Vec<Symbol>>::new();
        for (user, _) in self.module.symbols().iter() {
            self.module.references(user).for_each(|used| users[used].push(user));
        }
        users
    }
}

fn remove_with_users(
    mut pending: Vec<Symbol>,
    users: &IdMap<Symbol, Vec<Symbol>>,
    module: &mut Module,
) {
    let mut removed = IdSet::new();
    while let Some(symbol) = pending.pop() {
        if removed.insert(symbol) {
            module.remove(symbol);
            pending.extend(&users[symbol]);
        }
    }
}

fn warning(first: &Refusal, others: usize) -> Warning {
    let name = first.name.escape_debug();
    let lost = match others {
        0 => format!("`@{name}` is left out, since nothing can reach it"),
        _ => format!("`@{name}` and {others} more are left out, since nothing can reach them"),
    };
    Warning::at(&first.errors[0], format!("{}; {lost}", first.errors[0].message()))
}

/// One error with each kind of construct that was `reached`. A refusal comes with the name of its root.
fn report<'a>(reached: impl Iterator<Item = (&'a Refusal, &'a str)>) -> Option<Error> {
    let mut kinds: Vec<Vec<(&Error, String)>> = Vec::new();
    let mut by_message = FxHashMap::default();
    for (Refusal { name, errors }, root) in reached {
        let mut holder = format!("in `@{}`", name.escape_debug());
        if name != root {
            holder += &format!(", reached from `@{}`", root.escape_debug());
        }
        for error in errors {
            let kind = *by_message.entry(error.message()).or_insert_with(|| {
                kinds.push(Vec::new());
                kinds.len() - 1
            });
            kinds[kind].push((error, holder.clone()));
        }
    }
    let mut described = kinds.iter().take(MAX_KINDS).map(|places| describe(places));
    let first = described.next()?;
    let all = described.fold(first, |all, next| all.followed_by(next.to_string()));
    Some(match kinds.len().saturating_sub(MAX_KINDS) {
        0 => all,
        more => all.followed_by(format!("note: and {more} more kinds")),
    })
}

/// The first of several errors with one message, and a note for the place of each.
fn describe(places: &[(&Error, String)]) -> Error {
    let (first, holder) = &places[0];
    let mut error = (*first).clone().followed_by(format!("note: {holder}"));
    for (other, holder) in places.iter().take(MAX_PLACES).skip(1) {
        let (file, line, column) = other.location().unwrap_or_default();
        error = error.followed_by(format!("{file}:{line}:{column}: note: also {holder}"));
    }
    match places.len().saturating_sub(MAX_PLACES) {
        0 => error,
        more => error.followed_by(format!("note: and in {more} more places")),
    }
}
