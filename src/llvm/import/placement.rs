//! Where a linker puts a symbol, and who may see it there.

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::lexer::Token;
use super::outline::Comdats;
use crate::Result;
use crate::ir::{Extension, Global, HookSection, Linkage, Module, Symbol, Visibility};

/// What follows a function's parameters or a global's value.
#[derive(Default)]
pub(super) struct Placement {
    pub section: Option<String>,
    pub align: Option<u32>,
    /// The key, without its `$`, of a comdat of which a linker keeps one copy.
    comdat: Option<String>,
}

/// The sections that `#pragma clang section` has chosen, as in `"data-section"="name"`.
#[derive(Clone, Default)]
pub(super) struct Pragmas(Vec<(String, String)>);

impl Pragmas {
    /// Those of each attribute group that has any, by its number.
    pub fn of_groups(definitions: &[Cursor]) -> FxHashMap<u32, Self> {
        let of_group = |definition: &Cursor| {
            let mut cursor = definition.next();
            let id = cursor.id()?;
            let mut pragmas = Self::default();
            while cursor.token != Token::End {
                pragmas.note(cursor, &FxHashMap::default());
                cursor.advance();
            }
            (!pragmas.0.is_empty()).then_some((id, pragmas))
        };
        definitions.iter().filter_map(of_group).collect()
    }

    /// Takes note of the attribute or the group at `cursor`.
    pub fn note(&mut self, cursor: Cursor, groups: &FxHashMap<u32, Self>) {
        if cursor.token == Token::AttributeGroup {
            let group = cursor.id().and_then(|id| groups.get(&id));
            self.0.extend(group.into_iter().flat_map(|group| group.0.iter().cloned()));
        } else if cursor.token == Token::String && cursor.name().ends_with("-section") {
            let value = cursor.next().next();
            if cursor.next().token == Token::Equals && value.token == Token::String {
                self.0.push((cursor.name().into_owned(), value.name().into_owned()));
            }
        }
    }

    pub fn section_for(self, global: &Global) -> Option<String> {
        let key = match global.is_constant() {
            true if global.referenced_symbols().next().is_some() => "relro-section",
            true => "rodata-section",
            false if global.is_zero() => "bss-section",
            false => "data-section",
        };
        self.0.into_iter().find(|(known, name)| known == key && !name.is_empty()).map(|it| it.1)
    }
}

impl Placement {
    /// Reads a clause of the symbol `name`, if one comes next.
    pub fn read(&mut self, cursor: &mut Cursor, name: &Cursor, merged: &Comdats) -> Result<bool> {
        if cursor.eat_word("align") {
            let has_parentheses = cursor.eat(Token::OpenParen);
            self.align = Some(cursor.number()?);
            if has_parentheses {
                cursor.expect(Token::CloseParen)?;
            }
        } else if cursor.eat_word("section") {
            self.section =
                Some(cursor.take(Token::String)?.name().into_owned()).filter(|it| !it.is_empty());
        } else if cursor.eat_word("comdat") {
            let mut key = name.name();
            if cursor.eat(Token::OpenParen) {
                key = cursor.take(Token::Linker)?.name();
                cursor.expect(Token::CloseParen)?;
            }
            self.comdat = merged.contains(&*key).then(|| key.into_owned());
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Gives the facts to a definition.
    pub fn apply(&self, symbol: Symbol, module: &mut Module) {
        let declared = &module.symbols()[symbol];
        let is_function = declared.signature().is_some();
        let is_visible = declared.linkage() != Linkage::Internal;
        let comdat = self.comdat.as_deref().filter(|_| is_visible);
        // A weak symbol is as good as a comdat, but in a section, where a second copy would show.
        if comdat.is_some() {
            module.set_linkage(symbol, Linkage::Weak);
        }
        if let Some(align) = self.align.filter(|&align| is_function && align > 1) {
            module.set_fact(symbol, Extension::Align(align));
        }
        let is_plain =
            |name: &&str| *name != "llvm.metadata" && HookSection::from_name(name).is_none();
        if let Some(section) = self.section.as_deref().filter(is_plain) {
            module.set_fact(symbol, Extension::Section(section.to_owned()));
            comdat
                .iter()
                .for_each(|key| module.set_fact(symbol, Extension::Comdat(key.to_string())));
        }
    }
}

/// The facts among the first words of a symbol, which are its linkage, preemption, visibility and
/// storage.
pub(super) fn leading_facts(mut cursor: Cursor) -> Vec<Extension> {
    let mut facts = Vec::new();
    for _ in 0..5 {
        match cursor.word() {
            "" => break,
            "common" => facts.push(Extension::Common),
            "linkonce" => facts.push(Extension::Linkonce),
            "linkonce_odr" => facts.extend([Extension::Linkonce, Extension::Odr]),
            "weak_odr" => facts.push(Extension::Odr),
            "thread_local" => facts.push(Extension::ThreadLocal),
            word => facts.extend(Visibility::from_name(word).map(Extension::Visibility)),
        }
        cursor.advance();
    }
    facts
}
