//! Parses the body of a function: its lines, and the names of its registers and blocks.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::items::find_symbol;
use super::syntax::{LineCounter, Source};
use super::tokens::Tokens;
use crate::ir::{Block, Form, Function, Position, Symbol, Symbols, Type, Value};
use crate::{Error, Result};

/// About how long an instruction is.
pub(super) const BYTES_PER_LINE: usize = 40;

/// A function whose header has been read.
pub(super) struct Unparsed<'t> {
    pub symbol: Symbol,
    pub form: Form,
    pub params: Vec<Option<&'t str>>,
    /// From after the opening brace to after the closing one.
    pub text: &'t str,
    pub file: u32,
    pub lines: LineCounter,
}

pub(super) fn parse_body<'t>(
    source: Source<'t>,
    symbols: &Symbols,
    body: Unparsed<'t>,
) -> Result<Function> {
    let Unparsed { symbol, form, params, text, file, mut lines } = body;
    let mut func = Function::declared_as(&symbols[symbol]);
    func.set_form(form);
    func.reserve(memchr::memchr_iter(b'\n', text.as_bytes()).count());
    let mut parser = BodyParser {
        source,
        symbols,
        tokens: Tokens::new(source, text),
        block: func.entry(),
        label: None,
        func,
        registers: FxHashMap::with_capacity_and_hasher(text.len() / BYTES_PER_LINE, FxBuildHasher),
        blocks: FxHashMap::default(),
        operands: Vec::new(),
        targets: Vec::new(),
    };
    parser.name_params(&params)?;
    while parser.tokens.next_line()? {
        if parser.tokens.peek_second() == ":" {
            parser.start_block()?;
        }
        if !parser.tokens.at_end() {
            let (line, column) = lines.advance(&source, parser.tokens.peek());
            parser.instruction(Position::new(file, line, column))?;
        } else if parser.tokens.enter_hints() {
            return Err(source.error(parser.tokens.peek(), "a hint must follow an instruction"));
        }
    }
    parser.finish(text)
}

pub(super) struct BodyParser<'t, 's> {
    pub source: Source<'t>,
    pub symbols: &'s Symbols,
    pub tokens: Tokens<'t>,
    pub func: Function,
    /// The block being filled, and its label.
    pub block: Block,
    label: Option<&'t str>,
    registers: FxHashMap<Cow<'t, str>, Named<'t, Value>>,
    blocks: FxHashMap<Cow<'t, str>, Named<'t, Block>>,
    /// Those of the instruction being read.
    pub operands: Vec<Value>,
    pub targets: Vec<Block>,
}

/// A register or block. It is made at its first mention, which may come before its definition.
struct Named<'t, T> {
    id: T,
    first_mention: &'t str,
    defined: bool,
}

impl<'t> BodyParser<'t, '_> {
    fn name_params(&mut self, tokens: &[Option<&'t str>]) -> Result<()> {
        for (index, token) in tokens.iter().enumerate() {
            let Some(token) = *token else { continue };
            let (name, id) = (self.source.name(token)?, self.func.params()[index]);
            self.func.set_value_name(id, &name);
            if self
                .registers
                .insert(name, Named { id, first_mention: token, defined: true })
                .is_some()
            {
                return Err(self
                    .source
                    .error(token, format!("two parameters are named `{token}`")));
            }
        }
        Ok(())
    }

    fn start_block(&mut self) -> Result<()> {
        let token = self.tokens.peek();
        let name = self.block_name()?;
        self.tokens.expect(":")?;
        let is_entry = self.label.is_none() && self.func.first_inst(self.block).is_none();
        if !is_entry {
            self.require_instructions(token)?;
        }
        let named = self.blocks.entry(name).or_insert_with_key(|name| {
            let id = if is_entry { self.func.entry() } else { self.func.add_block() };
            self.func.set_block_name(id, name);
            Named { id, first_mention: token, defined: false }
        });
        if std::mem::replace(&mut named.defined, true) {
            return Err(self.source.error(token, format!("the block `{token}` is defined twice")));
        }
        self.func.move_block_after(named.id, self.block);
        (self.block, self.label) = (named.id, Some(token));
        Ok(())
    }

    fn require_instructions(&self, fallback: &str) -> Result<()> {
        match self.func.first_inst(self.block) {
            Some(_) => Ok(()),
            None => Err(self
                .source
                .error(self.label.unwrap_or(fallback), "the block is empty")
                .with_help("a block ends with a terminator, such as `jump` or `ret`")),
        }
    }

    fn block_name(&mut self) -> Result<Cow<'t, str>> {
        let token = self.tokens.peek();
        if !token.starts_with(|c: char| c.is_ascii_alphanumeric() || "_.$\"".contains(c)) {
            let error = self.tokens.expected("the name of a block");
            return Err(match token.strip_prefix('%') {
                Some(name) => error.with_help(format!("a block's name has no `%`: write `{name}`")),
                None => error,
            });
        }
        self.source.name(self.tokens.take())
    }

    /// Reads the name of a block, and adds that block to the instruction's targets.
    pub fn target(&mut self) -> Result<()> {
        let token = self.tokens.peek();
        let name = self.block_name()?;
        let named = self.blocks.entry(name).or_insert_with_key(|name| {
            let id = self.func.add_block();
            self.func.set_block_name(id, name);
            Named { id, first_mention: token, defined: false }
        });
        self.targets.push(named.id);
        Ok(())
    }

    /// Reads a value of type `ty`, which may be written before it, and adds it to the operands.
    pub fn operand(&mut self, ty: Type) -> Result<()> {
        self.tokens.eat(ty.name());
        let token = self.tokens.peek();
        let value = match token.as_bytes() {
            [b'%', ..] => self.register(token, ty, false)?,
            [b'@', ..] if ty == Type::Ptr => {
                self.func.address(find_symbol(&self.source, self.symbols, token)?)
            }
            [b'@', ..] => return Err(self.mismatch(token, Type::Ptr, ty)),
            [first, ..] if first.is_ascii_alphanumeric() || token.len() > 1 => {
                self.func.constant(self.source.constant(ty, token)?)
            }
            _ => return Err(self.tokens.expected(&format!("a value of type `{ty}`"))),
        };
        self.tokens.take();
        self.operands.push(value);
        Ok(())
    }

    /// The register that `token` names, where one of type `ty` is read or, if `defines`, written.
    pub fn register(&mut self, token: &'t str, ty: Type, defines: bool) -> Result<Value> {
        let named = match self.registers.entry(self.source.name(token)?) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let id = self.func.add_register(ty);
                self.func.set_value_name(id, entry.key());
                entry.insert(Named { id, first_mention: token, defined: false })
            }
        };
        let (id, first_mention, was_defined) = (named.id, named.first_mention, named.defined);
        named.defined |= defines;
        match self.func.ty(id) {
            known if known == ty => Ok(id),
            // The definition is right, and the use that came before it wrong.
            known if defines && !was_defined => Err(self.mismatch(first_mention, ty, known)),
            known if defines => Err(self
                .source
                .error(token, format!("`{token}` is assigned twice, as `{known}` and as `{ty}`"))
                .with_help("a register keeps one type; use a new name")),
            known => Err(self.mismatch(token, known, ty)),
        }
    }

    fn mismatch(&self, token: &str, found: Type, wanted: Type) -> Error {
        let error = self
            .source
            .error(token, format!("`{token}` has type `{found}`, but `{wanted}` is expected"));
        let cast = match (found, wanted) {
            _ if found.is_vector() && wanted.is_vector() => "`bitcast`",
            (Type::Ptr, _) if wanted.is_int() => "`ptrtoint`",
            (_, Type::Ptr) if found.is_int() => "`inttoptr`",
            (_, Type::I1) if found.is_int() => "`icmp ne`",
            _ if !found.is_int() || !wanted.is_int() => return error,
            _ if found.bits() < wanted.bits() => "`zext` or `sext`",
            _ => "`trunc`",
        };
        error.with_help(format!("convert it with {cast}"))
    }

    fn finish(self, text: &'t str) -> Result<Function> {
        self.require_instructions(&text[text.len() - 1..])?;
        self.require_defined(&self.blocks, "the block", "")?;
        if self.func.form() == Form::Ssa {
            self.require_defined(&self.registers, "the register", "%")?;
        }
        Ok(self.func)
    }

    fn require_defined<T>(
        &self,
        names: &FxHashMap<Cow<'t, str>, Named<'t, T>>,
        kind: &str,
        sigil: &str,
    ) -> Result<()> {
        let undefined =
            names.values().filter(|named| !named.defined).map(|named| named.first_mention);
        let Some(token) = undefined.min_by_key(|token| self.source.offset(token)) else {
            return Ok(());
        };
        let known = names.iter().filter(|(_, named)| named.defined);
        Err(self
            .source
            .error(token, format!("{kind} `{token}` is not defined in `@{}`", self.func.name()))
            .with_suggestion(token, known.map(|(name, _)| format!("{sigil}{name}"))))
    }
}
