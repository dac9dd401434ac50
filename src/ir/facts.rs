//! What a linker must know of a symbol beyond its linkage: section, visibility and so on.

use std::mem::discriminant;

use super::{Declaration, Extension, Global, Linkage, Module, Symbol};

/// Who can see a symbol that is not internal, once its module is in a shared library. Each variant
/// restricts more than those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Visibility {
    /// Others can see it, but cannot replace it for the library's own code.
    Protected,
    /// Only the library can see it.
    Hidden,
}

impl Visibility {
    pub fn name(self) -> &'static str {
        match self {
            Self::Protected => "protected",
            Self::Hidden => "hidden",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Protected, Self::Hidden].into_iter().find(|it| it.name() == name)
    }
}

impl Declaration {
    /// The section that the function or global asks for. A program may read all globals of one
    /// section as an array, so their sizes and their order matter.
    pub fn section(&self) -> Option<&str> {
        self.extensions.iter().find_map(|extension| match extension {
            Extension::Section(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// Whether the function is the C library's of that name, and does what C says of it.
    pub fn is_builtin(&self) -> bool {
        self.has(&Extension::Builtin)
    }

    /// Whether each thread has its own copy of the global. Only [`Op::ThreadAddress`](super::Op) may
    /// name such a symbol.
    #[inline]
    pub fn is_thread_local(&self) -> bool {
        !self.extensions.is_empty() && self.has(&Extension::ThreadLocal)
    }

    /// Whether another module may replace the definition by one that does something else.
    pub fn is_interposable(&self) -> bool {
        self.linkage == Linkage::Weak && !self.has(&Extension::Odr)
    }

    /// Whether the definition may be removed if its own module does not use it.
    pub fn is_discardable(&self) -> bool {
        // A program may reach all the members of a section from its start.
        let is_linkonce = self.has(&Extension::Linkonce) && self.section().is_none();
        self.linkage == Linkage::Internal || self.linkage == Linkage::Weak && is_linkonce
    }

    /// `None` is the default.
    pub(crate) fn visibility(&self) -> Option<Visibility> {
        self.extensions.iter().find_map(|extension| match *extension {
            Extension::Visibility(it) if self.linkage != Linkage::Internal => Some(it),
            _ => None,
        })
    }

    /// Whether a shared library can use the module's definition.
    #[cfg(feature = "exec")]
    pub(crate) fn is_exported(&self) -> bool {
        self.is_defined_or_alias()
            && self.linkage != Linkage::Internal
            && self.visibility() != Some(Visibility::Hidden)
    }

    /// The alignment that a function asks for, or else 1.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub(crate) fn function_align(&self) -> u32 {
        let stated = self.extensions.iter().find_map(|extension| match *extension {
            Extension::Align(align) => Some(align),
            _ => None,
        });
        stated.unwrap_or(1)
    }

    /// The key of the group of sections that holds the symbol. A linker keeps one group for each key.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub(crate) fn comdat(&self) -> Option<&str> {
        self.extensions.iter().find_map(|extension| match extension {
            Extension::Comdat(key) if self.linkage == Linkage::Weak => Some(key.as_str()),
            _ => None,
        })
    }

    /// The bytes that a global takes. An empty one gets an address of its own, unless it marks a
    /// place in a section.
    #[cfg(feature = "exec")]
    pub(crate) fn room(&self) -> u64 {
        self.global().map_or(0, Global::size).max(self.section().is_none().into())
    }

    #[inline]
    pub(crate) fn has(&self, fact: &Extension) -> bool {
        self.extensions.iter().any(|it| discriminant(it) == discriminant(fact) && it == fact)
    }

    pub(crate) fn is_common(&self) -> bool {
        self.has(&Extension::Common)
    }

    pub(super) fn can_be_common(&self) -> bool {
        let is_blank = |global: &Global| !global.is_constant() && global.is_zero();
        self.linkage == Linkage::Weak
            && self.global().is_some_and(is_blank)
            && self.section().is_none()
            && !self.is_thread_local()
    }
}

impl Module {
    /// The symbols that must stay even if they are internal and no function or global names them:
    /// constructors, destructors, aliases and their targets, and those marked `used` or `retain`.
    /// There may be repeats.
    pub fn pinned_symbols(&self) -> impl Iterator<Item = Symbol> + '_ {
        let hooks = self.constructors().iter().chain(self.destructors()).copied();
        hooks.chain(self.pinned_by_facts())
    }

    pub(crate) fn pinned_by_facts(&self) -> impl Iterator<Item = Symbol> + '_ {
        let symbols = self.symbols();
        let is_marked = |it: &Declaration| {
            let is_free_text = it.assembly().is_some() && it.signature().is_none();
            it.has(&Extension::Used) || it.has(&Extension::Retain) || is_free_text
        };
        let marked = symbols.iter().filter(move |(_, it)| is_marked(it)).map(|(symbol, _)| symbol);
        marked.chain(symbols.aliases().flat_map(|alias| [alias.symbol, alias.target]))
    }

    /// Gives a function the mark [`builtin`](Declaration::is_builtin), or takes it away.
    pub fn set_builtin(&mut self, symbol: Symbol, is_builtin: bool) {
        match is_builtin {
            true => self.set_fact(symbol, Extension::Builtin),
            false => self.remove_facts(symbol, |fact| *fact == Extension::Builtin),
        }
    }

    /// Makes a global [thread-local](Declaration::is_thread_local), or shared again.
    pub fn set_thread_local(&mut self, symbol: Symbol, is_thread_local: bool) {
        match is_thread_local {
            true => self.set_fact(symbol, Extension::ThreadLocal),
            false => self.remove_facts(symbol, |fact| *fact == Extension::ThreadLocal),
        }
    }

    /// Gives `symbol` a fact, in place of any with the same word.
    pub(crate) fn set_fact(&mut self, symbol: Symbol, fact: Extension) {
        self.set_facts(symbol, &[fact]);
    }

    pub(crate) fn set_facts(&mut self, symbol: Symbol, facts: &[Extension]) {
        let stays = |old: &&Extension| facts.iter().all(|new| new.word() != old.word());
        let others = self.symbols()[symbol].extensions.iter().filter(stays);
        self.set_extensions(symbol, others.chain(facts).cloned().collect());
    }

    pub(crate) fn remove_facts(&mut self, symbol: Symbol, is_doomed: impl Fn(&Extension) -> bool) {
        let all = self.symbols()[symbol].extensions.iter();
        if all.clone().any(&is_doomed) {
            self.set_extensions(symbol, all.filter(|it| !is_doomed(it)).cloned().collect());
        }
    }

    /// After an edit by a pass that need not know facts, removes those that it has made untrue.
    pub(crate) fn remove_outdated_facts(&mut self, symbol: Symbol) {
        let declared = &self.symbols()[symbol];
        if declared.extensions.is_empty() {
            return;
        }
        let can_be_common = declared.can_be_common();
        let is_defined = declared.is_defined();
        self.remove_facts(symbol, |fact| match fact {
            Extension::Common => !can_be_common,
            Extension::Alias(..) | Extension::Assembly(_) => is_defined,
            _ => false,
        });
    }
}
