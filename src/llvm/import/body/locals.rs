//! The names in a function. Values and blocks share them, and those without one are numbered.

use rustc_hash::FxHashMap;

use super::super::cursor::{Cursor, Name};
use super::super::emit::Operand;
use super::super::lexer::Token;
use super::super::types::Ty;
use super::Body;
use crate::ir::{Block, Function, Id, Inst, Type, Value};
use crate::{Error, Result};

/// A low estimate of how much text clang writes for each name, to size the tables once.
const BYTES_PER_NAME: usize = 48;

pub(super) struct Locals<'t> {
    /// Indices into `entries`, from one.
    by_number: Vec<u32>,
    by_name: FxHashMap<Name<'t>, u32>,
    /// Greater numbers go in `by_name`, so that one stray number cannot make a huge table.
    number_limit: usize,
    next_number: u32,
    entries: Vec<Entry>,
    /// The offset of the first use of each name that was not defined by then.
    early_uses: Vec<usize>,
    /// The copies that define the registers which stood in for values used early.
    stand_ins: Vec<Inst>,
}

struct Entry {
    local: Local,
    is_defined: bool,
}

enum Local {
    /// A value of one of our own types, as most are.
    Scalar(Type, Value),
    Other(Box<Operand>),
    Block(Block),
}

impl Local {
    #[inline]
    fn new(value: Operand) -> Self {
        match value.ty.native() {
            Some(ty) => Self::Scalar(ty, value.value()),
            None => Self::Other(Box::new(value)),
        }
    }

    #[inline]
    fn value(&self) -> Option<Operand> {
        match *self {
            Self::Scalar(ty, value) => Some(Operand::new(Ty::scalar(ty), value)),
            Self::Other(ref value) => Some(Operand::clone(value)),
            Self::Block(_) => None,
        }
    }
}

impl<'t> Locals<'t> {
    /// For a body of `size` bytes.
    pub fn new(size: usize) -> Self {
        Self {
            by_number: Vec::new(),
            by_name: FxHashMap::default(),
            number_limit: size,
            next_number: 0,
            entries: Vec::with_capacity(size / BYTES_PER_NAME),
            early_uses: Vec::with_capacity(size / BYTES_PER_NAME / 4),
            stand_ins: Vec::new(),
        }
    }

    /// The value of this name, if it is known to be of type `ty`.
    #[inline(always)]
    pub fn scalar(&self, name: &Name<'t>, ty: Type) -> Option<Value> {
        let slot = match *name {
            Name::Number(number) => *self.by_number.get(number as usize)?,
            Name::Text(_) => *self.by_name.get(name)?,
        };
        match self.entries[slot.checked_sub(1)? as usize].local {
            Local::Scalar(own, value) if own == ty => Some(value),
            _ => None,
        }
    }

    /// Whether the name has been neither defined nor used.
    #[inline(always)]
    pub fn is_new(&self, name: &Name<'t>) -> bool {
        match *name {
            Name::Number(number) if (number as usize) < self.number_limit => {
                self.by_number.get(number as usize).is_none_or(|&slot| slot == 0)
            }
            _ => !self.by_name.contains_key(name),
        }
    }

    /// Defines a name that [is new](Self::is_new).
    #[inline(always)]
    pub fn add_scalar(&mut self, name: Name<'t>, ty: Type, value: Value) {
        self.count_on_from(&name);
        self.find_or_reserve(name);
        self.entries.push(Entry { local: Local::Scalar(ty, value), is_defined: true });
    }

    /// The block that is named at `offset`, or else what the name stands for.
    #[inline]
    pub fn block(
        &mut self,
        name: Name<'t>,
        offset: usize,
        func: &mut Function,
    ) -> Result<Block, String> {
        match self.find_or_reserve(name) {
            Some(Entry { local: Local::Block(block), .. }) => Ok(*block),
            Some(entry) => Err(describe(entry)),
            None => {
                let block = func.add_block();
                self.entries.push(Entry { local: Local::Block(block), is_defined: false });
                self.early_uses.push(offset);
                Ok(block)
            }
        }
    }

    /// Takes back the entry that was just reserved for `name`.
    #[cold]
    fn release(&mut self, name: &Name<'t>) {
        match *name {
            Name::Number(number) if (number as usize) < self.number_limit => {
                self.by_number[number as usize] = 0
            }
            _ => _ = self.by_name.remove(name),
        }
    }

    /// The entry for `name`, or `None` after reserving the next one for it.
    #[inline]
    fn find_or_reserve(&mut self, name: Name<'t>) -> Option<&mut Entry> {
        let slot = match name {
            Name::Number(number) if (number as usize) < self.number_limit => {
                if number as usize >= self.by_number.len() {
                    self.by_number.resize(self.entries.capacity().max(2 * number as usize + 1), 0);
                }
                &mut self.by_number[number as usize]
            }
            _ => {
                if self.by_name.is_empty() {
                    self.by_name.reserve(self.entries.capacity());
                }
                self.by_name.entry(name).or_default()
            }
        };
        if *slot == 0 {
            *slot = self.entries.len() as u32 + 1;
            return None;
        }
        Some(&mut self.entries[*slot as usize - 1])
    }

    /// The name that a definition gets: the one at `cursor`, or the next number.
    #[inline]
    fn name(&mut self, cursor: Option<&Cursor<'t>>) -> Name<'t> {
        let name = cursor.map_or(Name::Number(self.next_number), Cursor::local_name);
        self.count_on_from(&name);
        name
    }

    #[inline(always)]
    fn count_on_from(&mut self, name: &Name) {
        if let Name::Number(number) = name {
            self.next_number = number.saturating_add(1);
        }
    }
}

impl<'a> Body<'a> {
    /// Reads the `%name` of a value of type `ty`.
    #[inline]
    pub(super) fn local(&mut self, ty: Ty) -> Result<Operand> {
        let value = match self.locals.find_or_reserve(self.cursor.local_name()) {
            Some(entry) => entry
                .local
                .value()
                .filter(|it| it.ty == ty)
                .ok_or_else(|| misuse(&self.cursor, &describe(entry), &format!("`{ty}`")))?,
            None => {
                // Reading goes on after a type that is refused.
                let stand_in = (self.emit.make(&ty, Function::add_register))
                    .inspect_err(|_| self.locals.release(&self.cursor.local_name()))?;
                self.locals
                    .entries
                    .push(Entry { local: Local::new(stand_in.clone()), is_defined: false });
                self.locals.early_uses.push(self.cursor.offset());
                stand_in
            }
        };
        self.cursor.advance();
        Ok(value)
    }

    /// Reads the `%name` of a block.
    pub(super) fn block(&mut self) -> Result<Block> {
        let at = self.cursor.take(Token::Local)?;
        let block = self.locals.block(at.local_name(), at.offset(), &mut self.emit.func);
        block.map_err(|found| misuse(&at, &found, "a block"))
    }

    /// Gives `value` the name at `cursor`. Its registers from the index `first_new` on print by it.
    #[inline]
    pub(super) fn define_value(
        &mut self,
        cursor: Option<&Cursor<'a>>,
        value: Operand,
        first_new: usize,
    ) -> Result<()> {
        let name = self.locals.name(cursor);
        if let Some(wish) = cursor.filter(|_| self.keeps_names).map(Cursor::name) {
            for &part in value.parts.iter().filter(|part| part.index() >= first_new) {
                self.emit.func.set_value_name(part, &wish);
            }
        }
        let Some(entry) = self.locals.find_or_reserve(name) else {
            self.locals.entries.push(Entry { local: Local::new(value), is_defined: true });
            return Ok(());
        };
        let stand_in = match entry.local.value() {
            Some(early) if !entry.is_defined && early.ty == value.ty => early,
            _ => return Err(clash(cursor.unwrap_or(&self.cursor), entry)),
        };
        *entry = Entry { local: Local::new(value.clone()), is_defined: true };
        for (&register, &part) in stand_in.parts.iter().zip(&value.parts) {
            self.locals.stand_ins.push(self.emit.build().assign(register, part));
        }
        Ok(())
    }

    /// Starts the block whose label is at `cursor`.
    pub(super) fn define_block(
        &mut self,
        cursor: Option<&Cursor<'a>>,
        is_entry: bool,
    ) -> Result<()> {
        let (name, func) = (self.locals.name(cursor), &mut self.emit.func);
        let block = match self.locals.find_or_reserve(name.clone()) {
            Some(Entry { local: Local::Block(block), is_defined: is_defined @ false }) => {
                *is_defined = true;
                func.move_block_after(*block, self.emit.block);
                *block
            }
            Some(entry) => return Err(clash(cursor.unwrap_or(&self.cursor), entry)),
            None => {
                let block =
                    if is_entry { func.entry() } else { func.add_block_after(self.emit.block) };
                self.locals.entries.push(Entry { local: Local::Block(block), is_defined: true });
                block
            }
        };
        match name {
            Name::Text(text) if self.keeps_names => func.set_block_name(block, &text),
            Name::Number(number) if self.keeps_names && !is_entry => {
                func.number_block(block, number)
            }
            _ => {}
        }
        (self.label, self.emit.block) = (block, block);
        Ok(())
    }

    /// Checks that every name was defined in the end, and puts values in the place of stand-ins. The body is at `start`.
    pub(super) fn resolve_forward_references(&mut self, start: Cursor<'a>) -> Result<()> {
        if self.locals.entries.iter().any(|entry| !entry.is_defined) {
            return Err(self.undefined(start));
        }
        let func = &mut self.emit.func;
        for &copy in &self.locals.stand_ins {
            let (stand_in, value) = (func.result(copy), func.operands(copy)[0]);
            // A value that is defined as itself keeps its copy, for the verifier to judge.
            if stand_in != value {
                func.replace_with_value(copy, value);
            }
        }
        Ok(())
    }

    fn undefined(&mut self, mut cursor: Cursor<'a>) -> Error {
        let locals = &mut self.locals;
        let mut early_uses = std::mem::take(&mut locals.early_uses);
        early_uses.sort_unstable();
        let is_missing = |at: &Cursor<'a>| {
            locals.find_or_reserve(at.local_name()).is_some_and(|it| !it.is_defined)
        };
        let visit = |offset| {
            cursor.jump_to(offset);
            cursor
        };
        let at = early_uses.into_iter().map(visit).find(is_missing).unwrap_or(self.cursor);
        let defined = locals.by_name.iter().filter_map(|(name, &slot)| match name {
            Name::Text(name) if locals.entries[slot as usize - 1].is_defined => {
                Some(format!("%{name}"))
            }
            _ => None,
        });
        at.error(format!("`{}` is not defined", at.spelling()))
            .with_suggestion(at.spelling(), defined)
    }
}

fn describe(entry: &Entry) -> String {
    entry.local.value().map_or("a block".to_owned(), |value| format!("`{}`", value.ty))
}

#[cold]
fn misuse(at: &Cursor, found: &str, wanted: &str) -> Error {
    at.error(format!("`{}` is {found}, but {wanted} is expected", at.spelling()))
}

fn clash(at: &Cursor, entry: &Entry) -> Error {
    let is_named = matches!(at.token, Token::Local | Token::Label);
    let name = if is_named {
        format!("`%{}`", at.name().escape_debug())
    } else {
        "the next number".to_owned()
    };
    match entry.is_defined {
        true => at.error(format!("{name} is defined twice")),
        false => at.error(format!("{name} was used as {}, which it is not", describe(entry))),
    }
}
