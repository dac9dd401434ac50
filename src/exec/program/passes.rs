//! Running function passes on loaded code. What a user's pass leaves is checked before anything runs it.

use std::sync::Arc;

use super::unit::Link;
use super::{Entry, Program, Unit};
use crate::exec::system::lock;
use crate::ir::{Function, Id, Module, Symbol, Symbols};
use crate::pass::Pipeline;
use crate::transform::root_marker;
use crate::{Error, Result};

/// A unit with declarations of all that the program has besides, which a user's pass may refer to.
pub(super) struct Scope {
    unit: Arc<Unit>,
    symbols: Symbols,
    /// The unit that it extends, and how many changes of the names it has seen.
    key: (u64, u64),
}

impl Program {
    /// Runs `passes` on a valid function whose symbols are those of `unit`, and leaves it valid.
    pub fn run_passes(
        &self,
        passes: &Pipeline,
        func: &mut Function,
        unit: &Unit,
        symbols: &Symbols,
    ) -> Result<()> {
        if passes.is_built_in() {
            return passes.run_on_function(func, symbols);
        }
        let scope = self.scope(unit, symbols)?;
        let name = func.name().to_owned();
        let signature = func.signature().clone();
        passes.run_on_function(func, &scope.symbols)?;
        let is_same = func.name() == name && *func.signature() == signature;
        let verdict = match is_same {
            true => func.verify(&scope.symbols).and_then(|()| check_linked(func, &scope)),
            false => Err(Error::new(format!("the body of `@{name}` is another function's"))),
        };
        verdict.map_err(|error| error.context(format!("`{passes}` left invalid IR")))?;

        // Code holds on to nothing but its unit, so what it refers to by address must stay.
        let is_added = |symbol: Symbol| symbol.index() >= unit.links().len();
        let added = func.referenced_symbols().filter(|&symbol| is_added(symbol));
        let links = added.chain(func.taken_addresses()).map(|it| &scope.unit.links()[it.index()]);
        lock(&self.tables).names.expose(links.filter_map(Link::entry).cloned());
        scope.unit.detach(func, is_added);
        Ok(())
    }

    fn scope(&self, unit: &Unit, symbols: &Symbols) -> Result<Arc<Scope>> {
        let mut tables = lock(&self.tables);
        let key = (unit.number, tables.names.changes());
        if let Some(scope) = tables.scope.as_ref().filter(|scope| scope.key == key) {
            return Ok(scope.clone());
        }
        let mut module = Module::declaring(symbols.clone());
        let mut links = unit.links().to_vec();
        // What is added gets called by its address, and that would mark no root.
        let is_addable = |it: &&Arc<Entry>| {
            symbols.find(&it.name).is_none()
                && !it.is_thread_local
                && *it.name != *root_marker::NAME
        };
        for entry in tables.names.visible().filter(is_addable) {
            let symbol = match &entry.signature {
                Some(signature) => module.declare_function(&entry.name, signature.clone())?,
                None => module.declare_global(&entry.name)?,
            };
            module.add_attrs(symbol, entry.promises());
            links.push(Link::Entry(entry.clone()));
        }
        let unit = Unit::new(links, unit.number, unit.scale);
        let scope = Arc::new(Scope { unit, symbols: module.into_parts().0, key });
        Ok(tables.scope.insert(scope).clone())
    }
}

fn check_linked(func: &Function, Scope { unit, symbols, .. }: &Scope) -> Result<()> {
    let is_unused = |symbol: &Symbol| matches!(unit.links()[symbol.index()], Link::Unused);
    func.referenced_symbols().find(is_unused).map_or(Ok(()), |symbol| {
        Err(Error::new(format!("undefined symbol `@{}`", symbols[symbol].name())))
    })
}
