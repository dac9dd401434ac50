//! Aliases. A use of one becomes a use of its target, unless a linker may override either of the two.
//! Only then, or if other modules can see it, does the alias become a symbol.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Unit;
use super::cursor::Cursor;
use super::header::{GlobalHeader, GlobalKind};
use super::initializer::{Known, evaluate};
use super::lexer::Token;
use super::types::Ty;
use crate::Result;
use crate::ir::{Extension, Hook, Linkage, Module, Symbol, Symbols};

/// The aliases that have symbols.
#[derive(Default)]
pub(super) struct Aliases {
    /// Each with its target and its offset.
    targets: BTreeMap<Symbol, (Symbol, i64)>,
    /// These have a weak target, and a symbol only until [`finish`](Self::finish).
    private: Vec<Symbol>,
}

pub(super) fn resolve<'t>(
    globals: &[GlobalHeader<'t>],
    unit: &mut Unit<'t>,
    module: &mut Module,
) -> Result<Aliases> {
    let mut found = Aliases::default();
    let aliases = || globals.iter().filter(|header| header.kind == GlobalKind::Alias);
    let mut unresolved: FxHashMap<_, _> =
        aliases().map(|alias| (alias.name.name(), alias)).collect();
    for alias in aliases() {
        // An alias may name another, which is then resolved first.
        let mut chain = Vec::from_iter(unresolved.remove(&alias.name.name()));
        while let Some(next) = chain.last().and_then(|last| unresolved.remove(&base(last).name())) {
            chain.push(next);
        }
        chain.iter().rev().try_for_each(|alias| found.define(alias, unit, module))?;
    }
    Ok(found)
}

/// The first `@name` in an alias's value.
fn base<'t>(alias: &GlobalHeader<'t>) -> Cursor<'t> {
    let mut cursor = alias.value;
    while !matches!(cursor.token, Token::Global | Token::End) {
        cursor.advance();
    }
    cursor
}

/// The symbol and the offset that an alias names.
pub(super) fn value(alias: &GlobalHeader, unit: &Unit, symbols: &Symbols) -> Result<(Symbol, i64)> {
    let mut cursor = alias.value;
    cursor.expect(Token::Comma)?;
    // Before a constant expression, the type may be left out.
    if !super::body::is_expression(cursor.word()) {
        unit.types.parse(&mut cursor)?;
    }
    let start = cursor;
    match evaluate(&mut cursor, &Ty::Ptr, unit, symbols)?[..] {
        [Known::Address(target, offset)] => Ok((target, offset)),
        _ => Err(start.error("an alias must stand for the address of a symbol")),
    }
}

impl Aliases {
    fn define<'t>(
        &mut self,
        alias: &GlobalHeader<'t>,
        unit: &mut Unit<'t>,
        module: &mut Module,
    ) -> Result<()> {
        let name = unit.fresh_name(alias.name)?;
        let (named, more) = match value(alias, unit, module.symbols()) {
            Ok(value) => value,
            Err(error) => return unit.refuse_header(alias.name, error, module),
        };
        let (target, offset) = self.targets.get(&named).copied().unwrap_or((named, 0));
        let offset = offset.wrapping_add(more);
        let is_private = alias.linkage == Linkage::Internal;
        let is_final =
            ![module.symbols()[target].linkage(), alias.linkage].contains(&Linkage::Weak);
        if !(is_final && is_private) {
            let symbol = declare(alias, (target, offset), unit, module)?;
            self.targets.insert(symbol, (target, offset));
            self.private.extend(is_private.then_some(symbol));
        }
        if is_final {
            unit.addresses.insert(name, (target, offset));
        }
        Ok(())
    }

    /// Marks the aliases as such, once the module has its bodies, and replaces what uses it can.
    pub fn finish(self, module: &mut Module) {
        for (&symbol, &(target, offset)) in &self.targets {
            mark(symbol, (target, offset), module);
        }
        let name_of_target = |alias| module.symbols()[self.targets[alias].0].name().to_owned();
        let hidden_targets: FxHashSet<_> = self.private.iter().map(name_of_target).collect();
        module.detach_weak_targets(|name| hidden_targets.contains(name));
        module.resolve_aliases();
        self.private.into_iter().for_each(|alias| remove(alias, module));
    }
}

fn declare<'t>(
    alias: &GlobalHeader<'t>,
    (target, offset): (Symbol, i64),
    unit: &mut Unit<'t>,
    module: &mut Module,
) -> Result<Symbol> {
    let signature = module.symbols()[target].signature().filter(|_| offset == 0).cloned();
    let is_function = signature.is_some();
    let linkage = if alias.linkage == Linkage::Weak { Linkage::Weak } else { Linkage::External };
    let symbol = unit.declare(module, alias.name, signature, linkage, &alias.symbol_facts)?;
    // An alias of data must wait, since the bodies name it and are verified as they are made.
    if is_function {
        module.add_attrs(symbol, module.symbols()[target].attrs().abi());
        unit.has_body.insert(symbol);
        mark(symbol, (target, offset), module);
    }
    Ok(symbol)
}

fn mark(alias: Symbol, (target, offset): (Symbol, i64), module: &mut Module) {
    let name = module.symbols()[target].name().to_owned();
    module.set_fact(alias, Extension::Alias(name, offset));
}

/// Removes an alias that is left only among the constructors and destructors, if at all.
fn remove(alias: Symbol, module: &mut Module) {
    let target = module.symbols().alias(alias).map_or(alias, |it| it.target);
    for hook in Hook::ALL {
        let mut list = module.hooks(hook);
        list.iter_mut().filter(|it| it.1 == alias).for_each(|it| it.1 = target);
        module.set_hooks(hook, list);
    }
    module.remove(alias);
}
