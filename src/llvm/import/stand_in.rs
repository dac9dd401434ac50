//! What takes the place of a definition that is refused, until it is known whether that matters.
//!
//! A stand-in refers to all that the definition names, and to a [marker](super::draft::marker) of its
//! own. So linking needs no case for it, and its errors count exactly if the marker is reached.

use super::cursor::Cursor;
use super::draft::{Refusal, marker};
use super::lexer::Token;
use super::{Unit, header, placement};
use crate::ir::{Datum, Extension, Function, Global, Linkage, Module, Op, Signature, Symbol};
use crate::{Error, Result};

/// A definition that has no lowering.
pub(super) struct Refused<'t> {
    pub symbol: Symbol,
    /// At its name. Its text ends where the definition does.
    pub name: Cursor<'t>,
    errors: Vec<Error>,
    /// The body of a function whose header is refused, in which to look for more.
    unread_body: Option<Cursor<'t>>,
}

impl<'t> Refused<'t> {
    pub fn new(symbol: Symbol, name: Cursor<'t>, errors: Vec<Error>) -> Self {
        Self { symbol, name, errors, unread_body: None }
    }
}

impl<'t> Unit<'t> {
    /// Declares the symbol whose text begins at `start`, and whose header has given `error`. Fails with
    /// that error unless it is a refusal.
    pub(super) fn refuse_header(
        &mut self,
        start: Cursor<'t>,
        error: Error,
        module: &mut Module,
    ) -> Result<()> {
        let name = find(start, |it| it.token == Token::Global);
        let is_function = start.token != Token::Global;
        let is_llvms = name.name().starts_with("llvm.");
        if !error.is_refusal() || name.token == Token::End || is_llvms && !is_function {
            return Err(error);
        }
        // A call of an intrinsic is refused by itself.
        if is_llvms {
            return Ok(());
        }
        let words = first_word(start);
        // Another input may have a definition of what this one only declares.
        let linkage = match is_declaration(start) {
            true => Linkage::Weak,
            false => header::linkage(words.word()).unwrap_or(Linkage::External),
        };
        let signature = is_function.then(Signature::default);
        let facts = placement::leading_facts(words);
        let symbol = self.declare(module, name, signature, linkage, &facts)?;
        if is_declaration(start) {
            module.set_fact(symbol, Extension::Linkonce);
        }
        self.has_body.extend(is_function.then_some(symbol));
        let unread_body = (start.word() == "define").then(|| last_brace(name));
        self.refused.push(Refused { symbol, name, errors: vec![name.locate(error)], unread_body });
        Ok(())
    }
}

/// Gives each of the `refused` its stand-in. `text` is all of the input.
pub(super) fn define(
    mut refused: Vec<Refused>,
    unit: &Unit,
    text: &str,
    module: &mut Module,
) -> Result<Vec<Refusal>> {
    if refused.is_empty() {
        return Ok(Vec::new());
    }
    refused.sort_by_key(|it| it.name.offset());
    let lines: Vec<_> = text.lines().collect();
    let with_line = |error: Error| {
        let line = error.location().and_then(|(_, line, _)| lines.get(line as usize - 1));
        error.with_source_line(line.copied())
    };
    let mut refusals = Vec::new();
    for Refused { symbol, name, mut errors, unread_body } in refused {
        errors.extend(
            unread_body
                .into_iter()
                .flat_map(|body| super::body::survey(body, unit, module.symbols())),
        );
        let mut named = named_symbols(name, unit);
        named.push(module.declare_global(&marker(refusals.len()))?);
        define_one(symbol, &named, module)?;
        // A linker may gather the members of a section, though nothing names them.
        if find(name, |it| it.word() == "section").token != Token::End {
            module.set_fact(symbol, Extension::Used);
        }
        let errors = errors.into_iter().map(with_line).collect();
        refusals.push(Refusal { name: name.name().into_owned(), errors });
    }
    Ok(refusals)
}

fn define_one(symbol: Symbol, named: &[Symbol], module: &mut Module) -> Result<Symbol> {
    let declared = &module.symbols()[symbol];
    let name = declared.name().to_owned();
    let Some(signature) = declared.signature() else {
        let addresses = named.iter().map(|&it| Datum::Address(it, 0));
        return module.define_global(&name, Global::variable(addresses));
    };
    let mut func = Function::new(&name, signature.clone());
    for &symbol in named {
        let address = func.address(symbol);
        func.append(func.entry()).store(address, address);
    }
    func.append(func.entry()).effect(Op::Unreachable, &[]);
    module.define_function(func)
}

/// The symbols whose names stand after the one at `cursor`.
pub(super) fn named_symbols(mut cursor: Cursor, unit: &Unit) -> Vec<Symbol> {
    let mut named = Vec::new();
    while cursor.token != Token::End {
        cursor = find(cursor.next(), |it| it.token == Token::Global);
        named.extend(unit.symbol(&cursor.name()));
    }
    named.sort_unstable();
    named.dedup();
    named
}

/// Where the linkage stands, if the symbol whose text begins at `start` has one.
fn first_word(start: Cursor) -> Cursor {
    if start.token == Token::Global { start.next().next() } else { start.next() }
}

fn is_declaration(start: Cursor) -> bool {
    start.word() == "declare"
        || matches!(first_word(start).word(), "external" | "extern_weak" | "available_externally")
}

/// The brace that opens the body of the function whose name is at `cursor`.
fn last_brace(mut cursor: Cursor) -> Cursor {
    let mut last = cursor;
    while cursor.token != Token::End {
        last = cursor;
        if cursor.skip().is_err() {
            break;
        }
    }
    last
}

/// The first token from `cursor` on that `is_wanted`, or else the end.
fn find<'t>(mut cursor: Cursor<'t>, is_wanted: impl Fn(&Cursor) -> bool) -> Cursor<'t> {
    while cursor.token != Token::End && !is_wanted(&cursor) {
        cursor.advance();
    }
    cursor
}
