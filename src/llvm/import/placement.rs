//! Where a linker puts a symbol, and who may see it there.

use super::cursor::Cursor;
use super::lexer::Token;
use super::outline::Comdats;
use crate::Result;
use crate::ir::{Extension, HookSection, Linkage, Module, Symbol, Visibility};

/// What follows a function's parameters or a global's value.
#[derive(Default)]
pub(super) struct Placement {
    pub section: Option<String>,
    pub align: Option<u32>,
    /// The key, without its `$`.
    comdat: Option<String>,
}

impl Placement {
    /// Reads a clause of the symbol `name`, if one comes next.
    pub fn read(&mut self, cursor: &mut Cursor, name: &Cursor) -> Result<bool> {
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
            self.comdat = Some(name.name().into_owned());
            if cursor.eat(Token::OpenParen) {
                self.comdat = Some(cursor.take(Token::Linker)?.name().into_owned());
                cursor.expect(Token::CloseParen)?;
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Gives the facts to a definition. `merged` has the keys of the comdats of which a linker keeps one.
    pub fn apply(&self, symbol: Symbol, merged: &Comdats, module: &mut Module) {
        let declared = &module.symbols()[symbol];
        let is_function = declared.signature().is_some();
        let is_visible = declared.linkage() != Linkage::Internal;
        let comdat = self.comdat.as_deref().filter(|&key| is_visible && merged.contains(key));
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

/// The facts among the first words of a symbol, which are its linkage, preemption and visibility.
pub(super) fn leading_facts(mut cursor: Cursor) -> Vec<Extension> {
    let mut facts = Vec::new();
    for _ in 0..3 {
        match cursor.word() {
            "" => break,
            "common" => facts.push(Extension::Common),
            word => facts.extend(Visibility::from_name(word).map(Extension::Visibility)),
        }
        cursor.advance();
    }
    facts
}
