//! Lowers the bodies on all cores, and puts them into the module.

use std::sync::{Mutex, PoisonError};

use super::body::{self, Lowered};
use super::header::FunctionHeader;
use super::reachable::Search;
use super::stand_in::Refused;
use super::{Functions, Prepare, Shortcuts, Unit, inline_copy};
use crate::ir::{Function, IdMap, IdSet, Linkage, Module, Op, Signature, Symbol, Symbols};
use crate::{Result, parallel};

/// The functions that are not done with.
pub(super) struct Rest<'t> {
    pub refused: Vec<Refused<'t>>,
    /// Those that may come by the address of an [inline copy](inline_copy). What that stands for is not settled yet.
    pub unprepared: IdSet<Symbol>,
}

/// With a `search`, only those that it reaches.
pub(super) fn define<'t>(
    functions: &Functions<'t>,
    copies: &IdSet<Symbol>,
    search: Option<Search>,
    unit: &Unit<'t>,
    shortcuts: Shortcuts,
    module: &mut Module,
) -> Result<Rest<'t>> {
    let mut headers = IdMap::new();
    functions.iter().for_each(|(symbol, header)| headers[*symbol] = Some(&**header));
    let mut reader = Reader {
        headers,
        copies,
        is_copy_in_data: inline_copy::is_any_in_data(copies, module),
        unit,
        shortcuts,
        refused: Vec::new(),
        unprepared: Mutex::default(),
    };
    let all = functions.iter().map(|&(symbol, _)| symbol);
    let Some(mut search) = search else {
        let mut pending: Vec<_> = all.collect();
        while !pending.is_empty() {
            let size = |&symbol: &Symbol| reader.header(symbol).estimated_size();
            let lowered =
                parallel::map(pending, size, |it| (it, reader.lower(it, module.symbols())));
            pending = reader.install(lowered, module)?;
        }
        return Ok(reader.into_rest());
    };
    // One whose convention is refused has no signature, and must get a stand-in.
    let mut pending =
        search.add_roots(all.clone().filter(|&it| module.symbols()[it].signature().is_none()));
    loop {
        pending.extend(search.more_roots(module));
        if pending.is_empty() {
            leave_out(all.filter(|&it| !search.has_reached(it)), module);
            return Ok(reader.into_rest());
        }
        let lower = |symbol| reader.lower(symbol, module.symbols());
        let lowered = search.explore(pending, &reader.headers, module.symbols(), lower);
        pending = reader.install(lowered, module)?;
    }
}

pub(super) fn prepare_all(
    chosen: &IdSet<Symbol>,
    prepare: Prepare,
    module: &mut Module,
) -> Result<()> {
    let (symbols, functions) = module.functions_mut();
    let functions = functions.filter(|&(symbol, _)| chosen.contains(symbol)).collect();
    let work = |(_, func): (_, &mut Function)| prepare(func, symbols).map(|()| func.compact());
    parallel::map(functions, |(_, func)| func.value_bound(), work).into_iter().collect()
}

struct Reader<'a, 't> {
    headers: IdMap<Symbol, Option<&'a FunctionHeader<'t>>>,
    copies: &'a IdSet<Symbol>,
    is_copy_in_data: bool,
    unit: &'a Unit<'t>,
    shortcuts: Shortcuts<'a>,
    refused: Vec<Refused<'t>>,
    unprepared: Mutex<IdSet<Symbol>>,
}

impl<'a, 't> Reader<'a, 't> {
    fn header(&self, symbol: Symbol) -> &'a FunctionHeader<'t> {
        self.headers[symbol].expect("it has a body")
    }

    fn lower(&self, symbol: Symbol, symbols: &Symbols) -> Result<Lowered> {
        let header = self.header(symbol);
        let lower = |keeps_names| body::lower(symbol, header, self.unit, symbols, keeps_names);
        let mut lowered = match self.shortcuts.drops_names {
            // An error needs the names after all.
            true => lower(false).or_else(|_| lower(true))?,
            false => lower(true)?,
        };
        if let (Lowered::Done(func, _), Some(prepare)) = (&mut lowered, self.shortcuts.prepare) {
            if !self.is_copy_in_data && inline_copy::escaping(func, self.copies).is_empty() {
                prepare(func, symbols)?;
                func.compact();
            } else {
                self.unprepared.lock().unwrap_or_else(PoisonError::into_inner).insert(symbol);
            }
        }
        Ok(lowered)
    }

    fn into_rest(self) -> Rest<'t> {
        let unprepared = self.unprepared.into_inner().unwrap_or_else(PoisonError::into_inner);
        Rest { refused: self.refused, unprepared }
    }

    /// Gives the functions to lower again, now that what they call is declared.
    fn install(
        &mut self,
        lowered: Vec<(Symbol, Result<Lowered>)>,
        module: &mut Module,
    ) -> Result<Vec<Symbol>> {
        let (mut missing, mut again) = (Vec::new(), Vec::new());
        for (symbol, result) in lowered {
            let name = self.header(symbol).name;
            match result {
                Ok(Lowered::Done(func, marks)) => {
                    module.set_body(symbol, func);
                    marks.into_iter().for_each(|(symbol, mark)| module.add_attrs(symbol, mark));
                }
                Ok(Lowered::Needs(functions)) => {
                    missing.extend(functions);
                    again.push(symbol);
                }
                Ok(Lowered::Refused(errors)) => {
                    self.refused.push(Refused::new(symbol, name, errors))
                }
                Err(error) if error.is_refusal() => {
                    self.refused.push(Refused::new(symbol, name, vec![name.locate(error)]))
                }
                Err(error) => return Err(error),
            }
        }
        for (name, signature) in missing {
            declare_library_function(module, &name, signature)?;
        }
        Ok(again)
    }
}

/// Removes the functions that were not read, or puts a trap in the place of one that must stay.
fn leave_out(unread: impl Iterator<Item = Symbol>, module: &mut Module) {
    let in_data: IdSet<_> = module.symbols().referenced_by_data().collect();
    for symbol in unread {
        let declared = &module.symbols()[symbol];
        if declared.is_discardable() && !in_data.contains(symbol) {
            module.remove(symbol);
            continue;
        }
        let mut func = Function::declared_as(declared);
        func.append(func.entry()).effect(Op::Unreachable, &[]);
        module.set_body(symbol, Box::new(func));
    }
}

/// Declares a function that lowering calls. An internal symbol of the same name makes way.
///
/// The declaration promises nothing, since another input may call the same function for its `errno`.
pub(super) fn declare_library_function(
    module: &mut Module,
    name: &str,
    signature: Signature,
) -> Result<()> {
    if let Some(known) = module.symbols().find(name) {
        if module.symbols()[known].linkage() != Linkage::Internal {
            return Ok(());
        }
        module.rename(known, &module.unused_name(name))?;
    }
    module.declare_function(name, signature).map(drop)
}
