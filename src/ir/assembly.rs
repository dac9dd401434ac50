//! The fact `assembly`: a declaration that holds text for the system's assembler.
//!
//! On a function, the text is its body. On any other declaration it stands by itself, and may define
//! symbols that the module declares.

use rustc_hash::FxHashSet;

use super::{Declaration, Extension, Linkage, Module};
#[cfg(any(feature = "exec", feature = "llvm"))]
use super::{IdSet, Symbol};
use crate::{Error, Result};

impl Declaration {
    pub(crate) fn assembly(&self) -> Option<&str> {
        self.extensions.iter().find_map(|extension| match extension {
            Extension::Assembly(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// All that the assembler gets for this declaration. A function's label is local, so each object
    /// has its own.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub(crate) fn assembly_source(&self) -> String {
        let (name, text) = (self.name(), self.assembly().unwrap_or_default());
        match self.signature() {
            None => format!(".text\n{text}\n.text\n"),
            Some(_) => format!(
                ".text\n.p2align 4\n.type {name},@function\n{name}:\n{text}\n.size {name},.-{name}\n"
            ),
        }
    }
}

impl Module {
    /// The declarations whose text must be assembled: first what stands by itself, which may define
    /// macros, and then the functions that are used.
    #[cfg(any(feature = "exec", feature = "llvm"))]
    pub(crate) fn assembly_in_use(&self) -> Vec<Symbol> {
        let symbols = self.symbols();
        let mut pieces: Vec<_> = symbols.iter().filter(|(_, it)| it.assembly().is_some()).collect();
        if pieces.iter().any(|(_, it)| it.signature().is_some()) {
            let mut used: IdSet<_> = symbols.referenced_by_data().collect();
            used.extend(self.referenced_by_code().iter());
            used.extend(self.pinned_symbols());
            pieces.retain(|&(symbol, it)| it.signature().is_none() || used.contains(symbol));
        }
        pieces.sort_by_key(|(_, it)| it.signature().is_some());
        pieces.into_iter().map(|(symbol, _)| symbol).collect()
    }

    /// Before linking: one name must have one text, and no symbol that a text names may be renamed.
    pub(super) fn check_assembly(&self, other: &Module) -> Result<()> {
        if [self, other].iter().all(|it| it.symbols().iter().all(|it| it.1.assembly().is_none())) {
            return Ok(());
        }
        let named = [self, other].map(Module::names_in_assembly);
        for (_, theirs) in other.symbols().iter() {
            let name = theirs.name();
            let Some(ours) = self.symbols().find(name).map(|it| &self.symbols()[it]) else {
                continue;
            };
            let is_internal = [ours, theirs].map(|it| it.linkage() == Linkage::Internal);
            let can_move = |side: usize| is_internal[side] && !named[side].contains(name);
            let fault = match ours.assembly().zip(theirs.assembly()) {
                Some((first, second)) if first != second => "has two different texts in assembly",
                _ if is_internal.contains(&true) && !can_move(0) && !can_move(1) => {
                    "stands for two symbols, so assembly cannot name it"
                }
                _ => continue,
            };
            let error = Error::new(format!("`@{name}` {fault}")).with_help("rename one of them");
            return Err(other.symbols().locate(error, theirs.position()));
        }
        Ok(())
    }

    /// The words in the module's assembly that may be names of symbols.
    pub(crate) fn names_in_assembly(&self) -> FxHashSet<&str> {
        let texts = self.symbols().iter().filter_map(|(_, declared)| declared.assembly());
        texts.flat_map(|text| text.split(['\n', ';'])).flat_map(operand_words).collect()
    }
}

/// Whether an assembler takes `name` without quotes.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.chars().all(is_name_char) && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// The words of a statement that follow its labels, its prefixes and its mnemonic.
fn operand_words(statement: &str) -> impl Iterator<Item = &str> {
    const PREFIXES: [&str; 6] = ["lock", "rep", "repe", "repne", "repz", "repnz"];
    let is_prefix = |word: &&str| word.ends_with(':') || PREFIXES.contains(word);
    let operands = statement.split_ascii_whitespace().skip_while(is_prefix).skip(1);
    // The `%` of a register stays, and the `$` of an immediate goes.
    let words = operands.flat_map(|text| text.split(|c| !is_name_char(c) && c != '%'));
    words.map(|word| word.trim_start_matches('$'))
}
