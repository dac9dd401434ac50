//! The first half of loading a module: deciding what each symbol is, which may fail and changes nothing.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::assembly::Assembly;
use super::c_names::{calls_anywhere, needs_machine_code, starts_threads, users_in_the_library};
use super::{Entry, Tables, replaces_operator_new};
use crate::exec::EngineKind;
use crate::exec::system::Libraries;
use crate::ir::{
    Attrs, Declaration, Function, IdSet, Linkage, Module, Signature, Symbol, Symbols, TraceHint,
    foreign, x87,
};
use crate::{Error, Result};

pub(super) enum Resolution {
    /// The module's definition, of a name that is new or of an `internal` symbol.
    Defines,
    /// The module's definition, in place of any that this entry has.
    Replaces(Arc<Entry>),
    /// A declaration or a weak definition of something that the program has.
    Uses(Arc<Entry>),
    /// A declaration of what is at this address. A weak one may have none.
    Imports(Option<usize>),
    /// The start or the end of one of the module's sections. Each module has its own.
    Bounds,
    Unused,
}

/// How a module uses its symbols.
pub(super) struct Uses {
    pub used: IdSet<Symbol>,
    /// Those whose address may be stored or handed out.
    pub taken: IdSet<Symbol>,
}

impl Uses {
    pub fn of(module: &Module) -> Self {
        let lists = module.search(|_, func| -> Option<[Vec<_>; 2]> {
            Some([func.referenced_symbols().collect(), func.taken_addresses().collect()])
        });
        let mut taken: IdSet<_> = module.symbols().referenced_by_data().collect();
        taken.extend(module.constructors().iter().chain(module.destructors()).copied());
        taken.extend(module.symbols().aliases().map(|alias| alias.target));
        let mut used = taken.clone();
        for [referenced, addresses] in lists {
            used.extend(referenced);
            taken.extend(addresses);
        }
        Self { used, taken }
    }
}

impl Tables {
    /// What to do with each symbol of `module`, in order.
    pub fn resolve(
        &self,
        module: &Module,
        uses: &Uses,
        assembly: &Assembly,
    ) -> Result<Vec<(Symbol, Resolution)>> {
        let symbols = module.symbols();
        let is_imported = |it| uses.used.contains(it) && self.counterpart(&symbols[it]).is_none();
        foreign::check_loaded(module, is_imported, !self.libraries.is_empty())?;
        if !cfg!(target_arch = "x86_64") {
            module.functions().try_for_each(|(_, func)| x87::check_unused(func, symbols))?;
        }
        let mut resolutions = Vec::new();
        let mut missing = Vec::new();
        let definitions = symbols.iter().map(|(_, it)| it).filter(|it| it.is_defined());
        let sections: FxHashSet<_> = definitions.filter_map(Declaration::section).collect();
        for (symbol, declared) in symbols.iter() {
            let is_bound = declared.section_bound().is_some_and(|(it, _)| sections.contains(it));
            check_hint(declared).map_err(|error| symbols.locate(error, declared.position()))?;
            let resolution = match self.counterpart(declared) {
                _ if is_bound => Resolution::Bounds,
                Some(known) => {
                    (self.check_place(known, declared).and_then(|()| meet(known, declared)))
                        .map_err(|error| symbols.locate(error, declared.position()))?
                }
                None if declared.is_defined_or_alias() => Resolution::Defines,
                None if uses.used.contains(symbol) && declared.is_thread_local() => {
                    Resolution::Imports(self.libraries.find(declared.name()))
                }
                None if uses.used.contains(symbol) => {
                    let assembled = assembly.find(declared.name(), &self.libraries);
                    Resolution::Imports(assembled.or_else(|| self.find(declared.name())))
                }
                None => Resolution::Unused,
            };
            if matches!(resolution, Resolution::Imports(None))
                && declared.linkage() != Linkage::Weak
                && TraceHint::of(declared).is_none()
            {
                missing.push(declared);
            }
            resolutions.push((symbol, resolution));
        }
        undefined_symbols(symbols, &missing).map(|()| resolutions)
    }

    /// A symbol keeps its address, which must suit each later definition.
    fn check_place(&self, known: &Entry, new: &Declaration) -> Result<()> {
        let is_aligned = known.stub.start().is_multiple_of(new.function_align() as usize);
        let is_overridden = new.linkage() == Linkage::Weak && known.address() != 0;
        if self.globals.has_room_for(known, new)
            && (is_aligned || is_overridden || !new.is_defined())
        {
            return Ok(());
        }
        let fault =
            format!("`@{}` is in the engine already, with a lesser size or alignment", new.name());
        Err(Error::new(fault).with_help("link the modules first, with `Module::link`"))
    }

    /// The entry that a symbol of a new module refers to.
    fn counterpart(&self, declared: &Declaration) -> Option<&Arc<Entry>> {
        self.names.find(declared.name()).filter(|_| declared.linkage() != Linkage::Internal)
    }

    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.names.bound.get(name).copied().or_else(|| self.libraries.find(name))
    }
}

pub(super) fn undefined_symbols(symbols: &Symbols, missing: &[&Declaration]) -> Result<()> {
    let Some(first) = missing.first() else { return Ok(()) };
    let names: Vec<_> = missing.iter().take(10).map(|it| format!("`@{}`", it.name())).collect();
    let more = if missing.len() > names.len() { " and more" } else { "" };
    let error = Error::new(format!("undefined symbol {}{more}", names.join(", ")))
        .with_help(Libraries::ADVICE);
    // Whatever the crate's own mangling, Rust's `std` has the one that starts with `_R`.
    let error = match missing.iter().any(|it| it.name().starts_with("_RN")) {
        true => error.with_help(
            "for Rust, compile with `-C lto --emit=llvm-ir,link`, which brings in `std`",
        ),
        false => error,
    };
    Err(symbols.locate(error, first.position()))
}

fn check_hint(declared: &Declaration) -> Result<()> {
    match TraceHint::named_by(declared).filter(|_| TraceHint::of(declared).is_none()) {
        Some(hint) => {
            Err(Error::new(format!("the hint `@{}` must be `{}`", hint.name(), hint.signature()))
                .with_help("`irtool -print-c-header` declares the hints for C"))
        }
        None => Ok(()),
    }
}

/// What becomes of a new symbol whose name the program has.
fn meet(known: &Arc<Entry>, new: &Declaration) -> Result<Resolution> {
    let name = new.name();
    if known.signature.as_ref() != new.signature() {
        let describe =
            |it: Option<&Signature>| it.map_or("a global".into(), |it| format!("`{it}`"));
        let (old, new) = (describe(known.signature.as_ref()), describe(new.signature()));
        return Err(Error::new(format!("`@{name}` is {new} here, but {old} in the engine")));
    }
    if known.is_thread_local != new.is_thread_local() {
        return Err(Error::new(format!("`@{name}` is thread-local in only one module")));
    }
    let promises = [Attrs::NORETURN, Attrs::NOUNWIND, Attrs::READONLY, Attrs::READNONE].into_iter();
    let broken = promises.filter(|&it| known.promises().contains(it) && !new.attrs().contains(it));
    if let Some(attr) = broken.flat_map(Attrs::names).next().filter(|_| new.is_defined_or_alias()) {
        return Err(Error::new(format!(
            "`@{name}` must stay `{attr}`, as its callers rely on that"
        )));
    }
    let is_defined = known.address() != 0;
    if !new.is_defined_or_alias() || is_defined && new.linkage() == Linkage::Weak {
        Ok(Resolution::Uses(known.clone()))
    } else if is_defined && new.signature().is_none() {
        Err(Error::new(format!("the global `@{name}` is in the engine already"))
            .with_help(format!("to use that one, declare it with `extern @{name}`")))
    } else {
        Ok(Resolution::Replaces(known.clone()))
    }
}

/// Whether an engine of this kind must become `native` to run a module with these `imports`.
pub(super) fn needs_native<'a>(
    kind: EngineKind,
    module: &Module,
    imports: impl Iterator<Item = &'a Declaration>,
) -> Result<bool> {
    // The addresses of frames in different tiers cannot be compared.
    let looks_at_frame = |_, func: &Function| func.looks_at_frame().then_some(());
    if kind == EngineKind::Auto && module.search(looks_at_frame).next().is_some() {
        return Ok(true);
    }
    for declared in imports {
        let name = declared.name();
        match (kind, needs_machine_code(name)) {
            (EngineKind::Native, _) => break,
            (EngineKind::Auto, need) if need.is_some() || calls_anywhere(name) => return Ok(true),
            // Unless it is optimized, every Rust program has the code to start a thread.
            _ if starts_threads(name) && !is_reached(module, name) => {}
            (kind, Some(need)) => {
                let error =
                    Error::new(format!("the program {need} (`@{name}`), which `{kind}` cannot"))
                        .with_help("run it with `-jit` or `-engine=native`");
                return Err(module.symbols().locate(error, declared.position()));
            }
            _ => {}
        }
    }
    Ok(false)
}

/// Whether a chain of references leads to `name` from a symbol that is visible or pinned.
fn is_reached(module: &Module, name: &str) -> bool {
    let symbols = module.symbols();
    let visible =
        symbols.iter().filter(|(_, it)| it.is_defined() && it.linkage() != Linkage::Internal);
    let mut pending: Vec<_> = visible.map(|(symbol, _)| symbol).collect();
    pending.extend(module.pinned_symbols());
    let mut reached = IdSet::new();
    while let Some(symbol) = pending.pop() {
        if reached.insert(symbol) {
            pending.extend(module.references(symbol));
        }
    }
    symbols.find(name).is_some_and(|symbol| reached.contains(symbol))
}

/// Refuses a module that defines what the C library would have to use too.
pub(super) fn check_shared_definitions<'a>(
    module: &Module,
    imports: impl Iterator<Item = &'a Declaration> + Clone,
    libraries: &Libraries,
) -> Result<()> {
    let (symbols, has_libraries) = (module.symbols(), !libraries.is_empty());
    let refuse = |declared: &Declaration, user: &str| {
        let fault = format!(
            "the program defines `@{}`, which {user} cannot use in an engine",
            declared.name()
        );
        let error = Error::new(fault).with_help("compile the program with `-emit=obj`");
        Err(symbols.locate(error, declared.position()))
    };
    if let Some(own) = replaces_operator_new(symbols).filter(|_| !libraries.expects_link_line()) {
        return refuse(own, "the C++ library");
    }
    for (_, declared) in symbols.iter().filter(|(_, it)| it.is_exported()) {
        let name = declared.name();
        let Some(users) = users_in_the_library(name) else { continue };
        let user = imports.clone().find(|import| users.contains(&import.name()));
        let user = user.map(|user| format!("the C library's `@{}`", user.name()));
        let is_allocator = declared.signature().is_some();
        if let Some(user) = user.or((has_libraries && is_allocator).then(|| "a library".into())) {
            return refuse(declared, &user);
        }
    }
    Ok(())
}
