//! A module: symbols, and the bodies of the functions among them.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Annotation, Attrs, Datum, Declaration, Extension, Extensions, Function, Global, Id, IdMap,
    IdSet, Linkage, Position, Signature, Symbol, Symbols, path_in,
};
use crate::{Error, Result};

/// A whole program, or one part of it.
#[derive(Clone, Debug, Default)]
pub struct Module {
    symbols: Symbols,
    /// By symbol.
    bodies: Vec<Option<Box<Function>>>,
    constructors: Vec<Symbol>,
    destructors: Vec<Symbol>,
    file_numbers: FxHashMap<String, u32>,
    /// Each name that an alias has had as its target. Renaming another symbol needs no search.
    alias_targets: FxHashSet<String>,
    /// Set by the verifier and taken by every edit, so that verifying again costs nothing.
    pub(super) verified: OnceLock<()>,
}

impl Module {
    /// An empty module.
    pub fn new() -> Self {
        Self::default()
    }

    /// A module with these symbols and no bodies, in which to declare more.
    #[cfg(feature = "exec")]
    pub(crate) fn declaring(symbols: Symbols) -> Self {
        Self { bodies: vec![None; symbols.entries.len()], symbols, ..Self::default() }
    }

    /// The symbols, with no spare room, and the bodies by symbol.
    #[cfg(feature = "exec")]
    pub(crate) fn into_parts(mut self) -> (Symbols, Vec<Option<Box<Function>>>) {
        self.symbols.entries.shrink_to_fit();
        (self.symbols, self.bodies)
    }

    /// The declarations of all functions and globals.
    pub fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    /// Declares a function, or finds it if it is declared already with the same signature.
    pub fn declare_function(&mut self, name: &str, signature: Signature) -> Result<Symbol> {
        self.declare(name, Some(signature))
    }

    /// Declares a global, or finds it if it is declared already.
    pub fn declare_global(&mut self, name: &str) -> Result<Symbol> {
        self.declare(name, None)
    }

    /// Adds a function, in place of any body that it had.
    pub fn define_function(&mut self, func: Function) -> Result<Symbol> {
        let symbol = self.declare_function(func.name(), func.signature().clone())?;
        self.declaration_mut(symbol).has_body = true;
        self.bodies[symbol.index()] = Some(Box::new(func));
        Ok(symbol)
    }

    /// Defines a function that is declared with the name and the signature of `func`.
    pub(crate) fn set_body(&mut self, symbol: Symbol, func: Box<Function>) {
        self.declaration_mut(symbol).has_body = true;
        self.bodies[symbol.index()] = Some(func);
    }

    /// Declares a function whose body is elsewhere. Only the module's symbols are of use from then on.
    pub(crate) fn declare_defined(&mut self, name: &str, signature: Signature) -> Result<Symbol> {
        let symbol = self.declare_function(name, signature)?;
        self.declaration_mut(symbol).has_body = true;
        Ok(symbol)
    }

    /// Makes room for so many more symbols.
    pub(crate) fn reserve(&mut self, symbols: usize) {
        self.symbols.entries.reserve(symbols);
        self.symbols.by_name.reserve(symbols);
        self.bodies.reserve(symbols);
    }

    /// Adds a global, in place of any contents that it had.
    pub fn define_global(&mut self, name: &str, global: Global) -> Result<Symbol> {
        let symbol = self.declare_global(name)?;
        if self.declaration_mut(symbol).global.replace(global).is_some() {
            self.remove_outdated_facts(symbol);
        }
        Ok(symbol)
    }

    /// Adds an internal constant with these bytes and a zero after them, under a name of its own.
    pub fn add_string(&mut self, text: impl AsRef<[u8]>) -> Symbol {
        let name = self.unused_name(&format!("string.{}", self.bodies.len()));
        let global =
            Global::constant([Datum::Bytes([text.as_ref(), b"\0"].concat())]).with_align(1);
        let symbol = self.define_global(&name, global).expect("the name is not taken");
        self.set_linkage(symbol, Linkage::Internal);
        symbol
    }

    /// Adds an internal copy of a function, with its attributes and annotations. `name` must be
    /// [unused](Self::unused_name). The copy's calls, recursive ones too, keep their callees.
    pub fn clone_function(&mut self, original: Symbol, name: &str) -> Result<Symbol> {
        let declared = self.symbols[original].clone();
        let bodiless = || Error::new(format!("`@{}` has no body to clone", declared.name));
        let mut func = self.function(original).ok_or_else(bodiless)?.clone();
        if self.symbols.find(name).is_some() {
            return Err(Error::new(format!("`@{name}` is declared already")));
        }
        func.rename(name);
        let copy = self.define_function(func)?;
        self.set_linkage(copy, Linkage::Internal);
        self.add_attrs(copy, declared.attrs);
        self.set_position(copy, declared.position);
        self.set_annotations(copy, declared.annotations().cloned().collect());
        Ok(copy)
    }

    pub(super) fn declare(&mut self, name: &str, signature: Option<Signature>) -> Result<Symbol> {
        self.verified.take();
        if let Some(symbol) = self.symbols.find(name) {
            return match self.symbols[symbol].signature() {
                known if known == signature.as_ref() => Ok(symbol),
                Some(known) => {
                    Err(Error::new(format!("`@{name}` is declared as `{known}` already")))
                }
                None => Err(Error::new(format!("`@{name}` is declared as a global already"))),
            };
        }
        let (symbol, shared) = (Symbol::from_index(self.bodies.len()), Arc::<str>::from(name));
        self.symbols.by_name.insert(shared.clone(), symbol);
        self.symbols.entries.push(Some(Declaration {
            name: shared,
            linkage: Linkage::External,
            attrs: if signature.is_some() { implied_attrs(name) } else { Attrs::NONE },
            signature,
            global: None,
            has_body: false,
            position: None,
            extensions: Extensions::NONE,
        }));
        self.bodies.push(None);
        Ok(symbol)
    }

    /// Changes how a function is declared. Its body and its calls must be changed to match.
    pub(crate) fn redeclare(&mut self, symbol: Symbol, signature: Signature, attrs: Attrs) {
        let declaration = self.declaration_mut(symbol);
        declaration.signature = Some(signature);
        declaration.attrs = attrs;
    }

    pub(super) fn declaration_mut(&mut self, symbol: Symbol) -> &mut Declaration {
        self.verified.take();
        self.symbols.entries[symbol.index()].as_mut().expect("the symbol is not in this module")
    }

    /// Sets who else can see `symbol`.
    pub fn set_linkage(&mut self, symbol: Symbol, linkage: Linkage) {
        self.declaration_mut(symbol).linkage = linkage;
        self.remove_outdated_facts(symbol);
    }

    /// Adds to a function's attributes. Calls built or parsed from now on carry them too.
    pub fn add_attrs(&mut self, symbol: Symbol, attrs: Attrs) {
        let declaration = self.declaration_mut(symbol);
        declaration.attrs = declaration.attrs | attrs;
    }

    /// Takes attributes from some functions, and from every direct call of them. That is a walk over
    /// the module, so name them all at once.
    pub fn remove_attrs(&mut self, functions: impl IntoIterator<Item = Symbol>, attrs: Attrs) {
        let changed: IdSet<_> = functions.into_iter().collect();
        for symbol in changed.iter() {
            let declaration = self.declaration_mut(symbol);
            declaration.attrs = declaration.attrs.without(attrs);
        }
        let (symbols, functions) = self.functions_mut();
        for (_, func) in functions {
            for call in func.inst_list() {
                if func.callee(call, symbols).is_some_and(|callee| changed.contains(callee)) {
                    let op = func.op(call);
                    func.set_op(call, op.with_attrs(op.attrs().without(attrs)));
                }
            }
        }
    }

    /// Records where `symbol` was declared.
    pub fn set_position(&mut self, symbol: Symbol, position: Option<Position>) {
        self.declaration_mut(symbol).position = position;
    }

    /// Replaces the annotations of a function or global.
    pub fn set_annotations(&mut self, symbol: Symbol, annotations: Vec<Annotation>) {
        let extensions = self.symbols[symbol].extensions.with_annotations(annotations);
        self.set_extensions(symbol, extensions);
    }

    pub(crate) fn set_extensions(&mut self, symbol: Symbol, extensions: Extensions) {
        for extension in extensions.iter() {
            if let Extension::Alias(target, _) = extension {
                self.alias_targets.insert(target.clone());
            }
        }
        self.declaration_mut(symbol).extensions = extensions;
    }

    /// The number by which [`Position`]s refer to the source file `name`.
    pub fn add_file(&mut self, name: &str) -> u32 {
        let add = || Arc::make_mut(&mut self.symbols.files).add(name);
        *self.file_numbers.entry(name.to_owned()).or_insert_with(add)
    }

    /// The same for a file that may have a directory. If a file elsewhere has its name, it goes by its path.
    pub(crate) fn add_file_in(&mut self, directory: Option<&str>, name: &str) -> u32 {
        let mut file = self.add_file(name);
        let Some(directory) = directory else { return file };
        if self.symbols.files.directory(file).is_some_and(|known| known != directory) {
            file = self.add_file(&path_in(directory, name));
        }
        if self.symbols.files.directory(file).is_none() {
            Arc::make_mut(&mut self.symbols.files).set_directory(file, directory);
        }
        file
    }

    #[cfg(feature = "passes")]
    pub(crate) fn forget_directories(&mut self) {
        Arc::make_mut(&mut self.symbols.files).directories.clear();
    }

    /// Gives `symbol` a name that no other symbol has.
    pub fn rename(&mut self, symbol: Symbol, name: &str) -> Result<()> {
        if self.symbols.find(name).is_some_and(|other| other != symbol) {
            return Err(Error::new(format!("`@{name}` is declared already")));
        }
        let old = std::mem::replace(&mut self.declaration_mut(symbol).name, name.into());
        self.symbols.by_name.remove(&old);
        self.symbols.by_name.insert(self.symbols[symbol].name.clone(), symbol);
        if let Some(func) = self.function_mut(symbol) {
            func.rename(name);
        }
        if self.alias_targets.remove(&*old) {
            self.retarget_aliases(&old, name);
        }
        Ok(())
    }

    /// Makes these symbols the last, in this order. They get new ids.
    pub(super) fn move_to_end(&mut self, symbols: &[Symbol]) {
        let mut moved = IdMap::new();
        for &old in symbols {
            let new = Symbol::from_index(self.bodies.len());
            self.symbols.by_name.insert(self.symbols[old].name.clone(), new);
            let entry = self.symbols.entries[old.index()].take();
            self.symbols.entries.push(entry);
            let body = self.bodies[old.index()].take();
            self.bodies.push(body);
            moved[old] = Some(new);
        }
        let map = |symbol| moved[symbol].unwrap_or(symbol);
        self.functions_mut().1.for_each(|(_, func)| func.map_symbols(map));
        let globals = self.symbols.entries.iter_mut().flatten().filter_map(|it| it.global.as_mut());
        globals.for_each(|global| global.map_symbols(map));
        self.constructors.iter_mut().chain(&mut self.destructors).for_each(|it| *it = map(*it));
    }

    /// `stem`, with a number added if a symbol has that name already.
    pub fn unused_name(&self, stem: &str) -> String {
        let numbered = (1u64..).map(|number| format!("{stem}.{number}"));
        let mut names = std::iter::once(stem.to_owned()).chain(numbered);
        names.find(|name| self.symbols.find(name).is_none()).expect("the numbers never run out")
    }

    /// Removes a symbol to which nothing refers any more.
    pub fn remove(&mut self, symbol: Symbol) {
        self.verified.take();
        self.symbols.entries[symbol.index()] = None;
        self.bodies[symbol.index()] = None;
    }

    /// Takes a function's body out, and leaves its declaration.
    pub fn take_function(&mut self, symbol: Symbol) -> Option<Function> {
        let func = self.bodies.get_mut(symbol.index())?.take()?;
        self.declaration_mut(symbol).has_body = false;
        Some(*func)
    }

    /// The body of `symbol`, if it is a function defined here.
    pub fn function(&self, symbol: Symbol) -> Option<&Function> {
        self.bodies.get(symbol.index())?.as_deref()
    }

    /// The body of the function `name`, if that is defined here.
    pub fn find_function(&self, name: &str) -> Option<&Function> {
        self.function(self.symbols.find(name)?)
    }

    /// The body of `symbol`, to edit.
    pub fn function_mut(&mut self, symbol: Symbol) -> Option<&mut Function> {
        self.verified.take();
        self.bodies.get_mut(symbol.index())?.as_deref_mut()
    }

    /// Every function defined here, in the order of declaration.
    pub fn functions(&self) -> impl Iterator<Item = (Symbol, &Function)> {
        let bodies = self.bodies.iter().enumerate();
        bodies.filter_map(|(index, body)| Some((Symbol::from_index(index), body.as_deref()?)))
    }

    /// Every function defined here, to edit, with the declarations to consult meanwhile.
    pub fn functions_mut(&mut self) -> (&Symbols, impl Iterator<Item = (Symbol, &mut Function)>) {
        self.verified.take();
        let bodies = self.bodies.iter_mut().enumerate();
        let functions = bodies
            .filter_map(|(index, body)| Some((Symbol::from_index(index), body.as_deref_mut()?)));
        (&self.symbols, functions)
    }

    /// What `look` finds in the bodies, in their order. It runs on all cores.
    pub(crate) fn search<T: Send>(
        &self,
        look: impl Fn(Symbol, &Function) -> Option<T> + Sync + Send,
    ) -> impl Iterator<Item = T> {
        let look = move |(symbol, func)| look(symbol, func);
        let found = crate::parallel::map(self.functions().collect(), |it| it.1.value_bound(), look);
        found.into_iter().flatten()
    }

    /// The symbols that some body refers to.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub(crate) fn referenced_by_code(&self) -> IdSet<Symbol> {
        self.search(|_, func| Some(Vec::from_iter(func.referenced_symbols()))).flatten().collect()
    }

    /// The symbols that the definition of `symbol` names, with repeats.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub(crate) fn references(&self, symbol: Symbol) -> impl Iterator<Item = Symbol> + '_ {
        let in_code = self.function(symbol).into_iter().flat_map(Function::referenced_symbols);
        let in_data =
            self.symbols[symbol].global().into_iter().flat_map(Global::referenced_symbols);
        in_code.chain(in_data).chain(self.symbols.alias(symbol).map(|alias| alias.target))
    }

    /// The functions that run before `main`, in order.
    pub fn constructors(&self) -> &[Symbol] {
        &self.constructors
    }

    /// The constructors, to edit.
    pub fn constructors_mut(&mut self) -> &mut Vec<Symbol> {
        self.verified.take();
        &mut self.constructors
    }

    /// The functions that run when the program ends, in order.
    pub fn destructors(&self) -> &[Symbol] {
        &self.destructors
    }

    /// The destructors, to edit.
    pub fn destructors_mut(&mut self) -> &mut Vec<Symbol> {
        self.verified.take();
        &mut self.destructors
    }
}

/// Forgetting `returns_twice` would miscompile quietly, so C's functions of that kind always have it.
fn implied_attrs(name: &str) -> Attrs {
    match name.trim_start_matches('_') {
        "setjmp" | "sigsetjmp" | "vfork" | "getcontext" => Attrs::RETURNS_TWICE,
        _ => Attrs::NONE,
    }
}
