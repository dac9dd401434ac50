//! Changing the program: adding a module, and defining, binding or removing one function.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::assembly::Assembly;
use super::body::Internals;
use super::c_names::forks_by_number;
use super::c_names::unwinds;
use super::layout::{Incoming, place_aliases, place_globals, reserve_stubs};
use super::resolve::{Resolution, Uses, check_shared_definitions, needs_native};
use super::retire::Garbage;
use super::unit::Link;
use super::{Body, Definition, Entry, Host, HostCall, Origin, Program, Scale, Tables, Unit, cpp};
use crate::exec::system::{self, Stub, Unowned, lock};
use crate::ir::{
    Declaration, Function, Id, Linkage, Module, Signature, Symbol, Symbols, TraceHint,
};
use crate::transform::root_marker;
use crate::{Error, Result};

/// What a caller may want to do about a module that has been added.
pub(crate) struct Loaded {
    pub unit: Arc<Unit>,
    /// Those that are not queued, since the program added the module and will go on without another call
    /// from the host.
    pub constructors: Vec<usize>,
    pub may_fork_unseen: bool,
    /// Whether the program may be called where nothing can be compiled.
    pub is_called_anywhere: bool,
}

impl Program {
    /// Verifies and loads a module. If that fails, the program stays as it was.
    ///
    /// # Safety
    /// As for [`Engine::add`](crate::exec::Engine::add).
    pub unsafe fn load(&self, mut module: Module) -> Result<Loaded> {
        system::aside(|| module.verify())?;
        if self.options.debug {
            module.add_debug_info();
        }
        if let Some(marker) = root_marker::find(module.symbols())? {
            root_marker::define(&mut module, marker)?;
        }
        // This or a later module may meet another definition of any weak symbol.
        module.detach_weak_targets(|_| true);
        let mut uses = system::aside(|| Uses::of(&module));
        let mut assembly = system::aside(|| Assembly::new(&module, &mut uses))?;
        let forks = system::aside(|| forks_by_number(&module, &uses));
        let size = module.functions().map(|(_, func)| func.value_bound()).sum();
        // SAFETY: a program is only ever used where its dispatcher keeps it.
        unsafe { system::register(&self.process) };
        self.change(|tables| {
            if let Some(library) = cpp::library(module.symbols()) {
                tables.libraries.add_cpp(library);
            }
            let resolutions = tables.resolve(&module, &uses, &assembly)?;
            assembly.resolve(module.symbols(), tables)?;
            let is_import = |it: &&(_, Resolution)| matches!(it.1, Resolution::Imports(Some(_)));
            let imports = resolutions.iter().filter(is_import).map(|it| &module.symbols()[it.0]);
            let is_native = needs_native(self.kind(), &module, imports.clone())?;
            check_shared_definitions(&module, imports.clone(), &tables.libraries)?;
            let mut habits = tables.habits;
            habits.may_fork_unseen |= forks;
            let catches = module.functions().any(|(_, func)| func.personality().is_some());
            if catches || imports.clone().any(|declared| unwinds(declared.name())) {
                system::enable_unwinding();
            }
            imports.for_each(|declared| habits.note(declared.name()));
            let mut incoming = place_globals(&mut tables.globals, module.symbols(), resolutions)?;
            self.place_thread_locals(tables, module.symbols(), &mut incoming)?;
            let stubs = reserve_stubs(module.symbols(), &incoming)?;
            self.start_services(tables, module.symbols(), &uses, habits)?;

            self.is_native.fetch_or(is_native, Ordering::Relaxed);
            tables.habits = habits;
            let has_hints = TraceHint::declared_in(module.symbols()).next().is_some();
            let traces = has_hints && self.options.traces_guests();
            self.process.frozen.is_on.fetch_or(traces, Ordering::Relaxed);
            let scale = Scale::of(size, tables.names.count());
            let mut links = self.link(tables, &module, &incoming, stubs);
            place_aliases(module.symbols(), &links, &mut incoming);
            let hooks = self.add_hooks(&mut module, &mut links);
            tables.units += 1;
            let unit = Unit::new(links, tables.units, scale);
            _ = hooks.map(|hooks| unit.hooks.set(hooks));
            let constructors =
                self.install_module(tables, module, &unit, &incoming, &uses, assembly)?;
            Ok(Loaded {
                unit,
                constructors,
                may_fork_unseen: habits.may_fork_unseen,
                is_called_anywhere: habits.is_called_anywhere,
            })
        })
    }

    /// Makes the new entries, and gives what each symbol stands for.
    fn link(
        &self,
        tables: &mut Tables,
        module: &Module,
        incoming: &[Incoming],
        stubs: Vec<Unowned>,
    ) -> Vec<Link> {
        let mut links = vec![Link::Unused; module.symbols().bound()];
        let mut stubs = stubs.into_iter();
        let mut stub = || stubs.next().expect("there is a stub for each new entry");
        for each @ Incoming { symbol, resolution, place } in incoming {
            let declared = &module.symbols()[*symbol];
            links[symbol.index()] = match resolution {
                Resolution::Uses(entry) => Link::Entry(entry.clone()),
                Resolution::Replaces(entry) => {
                    entry.add_promises(declared.attrs());
                    Link::Entry(entry.clone())
                }
                Resolution::Bounds => Link::Entry(Entry::new(declared, stub(), &self.dispatcher)),
                _ if each.needs_new_entry(declared) => {
                    Link::Entry(self.add_entry(tables, declared, stub()))
                }
                _ => place.map_or(Link::Unused, Link::Data),
            };
        }
        links
    }

    fn add_entry(&self, tables: &mut Tables, declared: &Declaration, stub: Unowned) -> Arc<Entry> {
        let entry = Entry::new(declared, stub, &self.dispatcher);
        if declared.linkage() != Linkage::Internal && tables.names.add(entry.clone()) {
            self.next_generation();
        }
        entry
    }

    /// Other threads can get into the module only through the entries that it replaces, so those come
    /// last. Gives the constructors that the caller must run.
    fn install_module(
        &self,
        tables: &mut Tables,
        module: Module,
        unit: &Arc<Unit>,
        incoming: &[Incoming],
        uses: &Uses,
        assembly: Assembly,
    ) -> Result<Vec<usize>> {
        let start_of = |&symbol: &Symbol| unit.entry(symbol).stub.start();
        let mut constructors: Vec<_> = module.constructors().iter().map(start_of).collect();
        let destructors: Vec<_> = module.destructors().iter().map(start_of).collect();
        let (symbols, bodies) = module.into_parts();
        let symbols = Arc::new(symbols);
        // Held to the end, as only being exposed may keep them after that.
        let internals = Internals::of(unit, &symbols);
        internals.iter().for_each(|internals| tables.names.add_internals(internals));
        let replacements = define_new_entries(unit, &symbols, internals.as_ref(), bodies, incoming);

        // The module's globals must get the address that a function from outside is about to have.
        let imported =
            replacements.iter().filter(|(it, _)| it.signature.is_some() && it.address() != 0);
        imported.for_each(|(entry, _)| entry.use_stub_as_address());
        for &Incoming { symbol, place, .. } in incoming {
            if let Some((global, place)) = symbols[symbol].global().zip(place) {
                // SAFETY: the global was just placed there.
                unsafe { tables.globals.initialize(unit, global, place) };
                tables.globals.note_if_common(&symbols[symbol]);
            }
        }

        tables.assembled.extend(assembly.install(unit, &symbols)?);

        let taken = uses.taken.iter().filter_map(|symbol| unit.links()[symbol.index()].entry());
        tables.names.expose(taken.cloned());
        if replacements.iter().any(|(entry, _)| entry.is_exposed()) {
            tables.names.expose_unit(unit);
        }
        let is_by_program = system::is_inside(&self.process);
        let queued = if is_by_program { Vec::new() } else { std::mem::take(&mut constructors) };
        let publish =
            || replacements.into_iter().for_each(|(it, new)| self.redefine(tables, it, new));
        // SAFETY: the verifier has checked their signatures, and they have just been exposed.
        unsafe {
            self.process.add_destructors(destructors);
            self.startup.add(queued, publish);
        }
        Ok(constructors)
    }

    pub fn define_host(
        &self,
        name: &str,
        signature: Signature,
        call: Box<dyn HostCall>,
    ) -> Result<()> {
        signature.refuse_vectors(name)?;
        let mut alone = Module::new();
        let only = alone.declare_function(name, signature)?;
        alone.verify()?;
        let declared = &alone.symbols()[only];
        let definition = Definition::Host(Host::new(call));
        self.change(|tables| {
            match tables.names.find(name).cloned() {
                None => {
                    let entry = self.add_entry(tables, declared, Stub::reserve(1)?.remove(0));
                    _ = entry.replace(Some(definition.clone()));
                }
                Some(known) if known.signature.as_ref() == declared.signature() => {
                    self.redefine(tables, known, definition.clone());
                }
                Some(known) => {
                    let what =
                        known.signature.as_ref().map_or("a global".into(), |it| format!("`{it}`"));
                    return Err(Error::new(format!("`@{name}` is declared as {what} already")));
                }
            }
            Ok(())
        })
    }

    /// # Safety
    /// As for [`Engine::bind`](crate::exec::Engine::bind).
    pub unsafe fn bind(&self, name: &str, address: usize) -> Result<()> {
        if address == 0 {
            return Err(Error::new(format!("`@{name}` cannot be bound to null")));
        }
        system::aside(system::enable_unwinding);
        self.change(|tables| {
            match tables.names.find(name).cloned() {
                Some(known) if known.is_thread_local => {
                    return Err(Error::new(format!(
                        "`@{name}` is thread-local, so it has no one address"
                    )));
                }
                Some(known) if known.signature.is_none() && known.address() != 0 => {
                    return Err(Error::new(format!(
                        "the global `@{name}` is in the engine already"
                    )));
                }
                Some(known) => self.redefine(tables, known, Definition::Address(address)),
                None => _ = tables.names.bound.insert(name.into(), address),
            }
            Ok(())
        })
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        self.change(|tables| {
            let was_bound = tables.names.bound.remove(name).is_some();
            if let Err(error) = tables.names.function(name) {
                return if was_bound { Ok(()) } else { Err(error) };
            }
            let named = tables.names.remove(name).expect("the function was just found");
            let definition = named.entry.replace(None);
            self.next_generation();
            tables.globals.forget_nulls(&named.entry);
            tables.retired.add(Garbage {
                entry: named.entry,
                definition,
                internals: named.internals,
            });
            Ok(())
        })
    }

    pub(super) fn redefine(&self, tables: &mut Tables, entry: Arc<Entry>, new: Definition) {
        let definition = entry.replace(Some(new));
        self.next_generation();
        match definition {
            None => tables.globals.fill_nulls(&entry),
            Some(_) => tables.retired.add(Garbage { entry, definition, internals: None }),
        }
    }

    /// Makes a change, and then frees what this one and those before have left unused.
    pub(super) fn change<T>(&self, edit: impl FnOnce(&mut Tables) -> Result<T>) -> Result<T> {
        let (outcome, _garbage) = system::aside(|| {
            let tables = &mut *lock(&self.tables);
            let outcome = edit(tables);
            (outcome, tables.retired.collect(&self.process, tables.habits.may_switch_stacks))
        });
        outcome
    }
}

/// Gives each new entry its definition, and returns the definitions that are to replace others.
fn define_new_entries(
    unit: &Arc<Unit>,
    symbols: &Arc<Symbols>,
    internals: Option<&Arc<Internals>>,
    mut bodies: Vec<Option<Box<Function>>>,
    incoming: &[Incoming],
) -> Vec<(Arc<Entry>, Definition)> {
    let is_internal = |symbol: Symbol| symbols[symbol].linkage() == Linkage::Internal;
    let entry_of = |symbol: Symbol| unit.links()[symbol.index()].entry().cloned();
    let mut replacements = Vec::new();
    for &Incoming { symbol, ref resolution, place } in incoming {
        let Some(entry) = entry_of(symbol) else { continue };
        let definition = match (resolution, bodies[symbol.index()].take()) {
            (Resolution::Uses(_) | Resolution::Unused, _) => None,
            (Resolution::Imports(address), _) => address.map(Definition::Address),
            (_, None) => place.map(Definition::Address),
            (_, Some(func)) => {
                let origin = Origin::new(symbols.clone(), symbol, entry.name.clone(), &func);
                let internals = internals.cloned().filter(|_| !is_internal(symbol));
                Some(Definition::Ir(Body::new(unit, origin, func, internals)))
            }
        };
        match (resolution, definition) {
            (_, None) => {}
            (Resolution::Replaces(_), Some(new)) => replacements.push((entry, new)),
            (_, first) => _ = entry.replace(first),
        }
    }
    replacements
}
