//! The symbol table: all of a module but the bodies of its functions.

use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Annotation, Attrs, Extensions, Files, Global, Id, Position, Signature, Symbol, words};

/// Every function and global of a module, by [`Symbol`]. Function passes share it, read-only.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    /// `None` where a symbol was removed, so that the others keep their ids.
    pub(super) entries: Vec<Option<Declaration>>,
    /// The name of a removed symbol stays, as most of a C++ module is removed and its names are long.
    pub(super) by_name: FxHashMap<Arc<str>, Symbol>,
    pub(super) files: Arc<Files>,
}

/// What is known about a symbol from outside its body.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub(super) name: Arc<str>,
    pub(super) linkage: Linkage,
    pub(super) attrs: Attrs,
    pub(super) signature: Option<Signature>,
    pub(super) global: Option<Global>,
    pub(super) has_body: bool,
    pub(super) position: Option<Position>,
    pub(super) extensions: Extensions,
}

words! {
    /// Who else can see a symbol.
    pub enum Linkage {
        /// Visible to other modules and to the host.
        External = "external",
        /// Visible in this module only, so passes may drop or rewrite it.
        Internal = "internal",
        /// A definition that another module's overrides, or a declaration whose address is null
        /// if nothing defines it.
        Weak = "weak",
    }
}

impl Symbols {
    /// The symbol of this name.
    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied().filter(|&symbol| self.get(symbol).is_some())
    }

    /// The declaration of `symbol`, unless it has been removed.
    #[inline]
    pub fn get(&self, symbol: Symbol) -> Option<&Declaration> {
        self.entries.get(symbol.index())?.as_ref()
    }

    /// Every symbol, in the order of declaration.
    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &Declaration)> {
        let entries = self.entries.iter().enumerate();
        entries.filter_map(|(index, entry)| Some((Symbol::from_index(index), entry.as_ref()?)))
    }

    /// The symbols whose addresses the globals hold, with repeats.
    pub(crate) fn referenced_by_data(&self) -> impl Iterator<Item = Symbol> + '_ {
        self.iter()
            .filter_map(|(_, declared)| declared.global())
            .flat_map(Global::referenced_symbols)
    }

    /// A number above every symbol's index.
    #[cfg(feature = "exec")]
    pub(crate) fn bound(&self) -> usize {
        self.entries.len()
    }

    /// The source files that [`Position`]s refer to.
    pub fn files(&self) -> &[String] {
        self.files.names()
    }

    /// The same with their directories. Machine code keeps this, and not the symbols.
    pub(crate) fn file_table(&self) -> &Arc<Files> {
        &self.files
    }

    /// Locates `error` where the function `name` is declared, unless it has a place already.
    pub(crate) fn locate_function(&self, error: crate::Error, name: &str) -> crate::Error {
        let function = self.find(name).filter(|_| error.location().is_none());
        self.locate(error, function.and_then(|symbol| self[symbol].position()))
    }

    /// Locates `error` at `position`, if that is known.
    pub fn locate(&self, error: crate::Error, position: Option<Position>) -> crate::Error {
        match position.and_then(|position| self.files.location(position)) {
            Some((file, line, column)) => error.at(file, line, column),
            None => error,
        }
    }
}

impl Index<Symbol> for Symbols {
    type Output = Declaration;

    #[inline]
    fn index(&self, symbol: Symbol) -> &Declaration {
        self.get(symbol).expect("the symbol is not in this module")
    }
}

impl Declaration {
    /// The name, without its `@`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Who else can see the symbol.
    #[inline]
    pub fn linkage(&self) -> Linkage {
        self.linkage
    }

    /// A function's attributes.
    #[inline]
    pub fn attrs(&self) -> Attrs {
        self.attrs
    }

    /// The signature, if the symbol is a function.
    #[inline]
    pub fn signature(&self) -> Option<&Signature> {
        self.signature.as_ref()
    }

    /// The contents, if the symbol is a global defined in this module.
    #[inline]
    pub fn global(&self) -> Option<&Global> {
        self.global.as_ref()
    }

    /// Whether this module holds the symbol's body or contents.
    #[inline]
    pub fn is_defined(&self) -> bool {
        self.has_body || self.global.is_some()
    }

    /// Where the symbol was declared.
    pub fn position(&self) -> Option<Position> {
        self.position
    }

    /// What users have noted on the function or global.
    pub fn annotations(&self) -> impl Iterator<Item = &Annotation> {
        self.extensions.annotations()
    }

    pub(crate) fn extensions(&self) -> &Extensions {
        &self.extensions
    }
}
