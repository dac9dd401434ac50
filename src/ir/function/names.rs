//! The names of registers and blocks.
//!
//! A name is only a wish: it may be missing or taken. [`Labels`] settles on unique ones for output.

use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::pool::append_short;
use super::{Function, ValueData};
use crate::ir::{Block, Id, IdSet, Value, define_id};

define_id!(pub(super) Name);

/// Few names have more bytes.
const SHORT: usize = 16;

/// All names of a function, end to end in one string.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    text: String,
    ends: Vec<u32>,
}

impl Names {
    /// Says whether the `ends` cut the `text` into strings. If not, no name may be read.
    pub fn replace(&mut self, text: &[u8], ends: impl Iterator<Item = u32>) -> bool {
        let Ok(text) = str::from_utf8(text) else { return false };
        text.clone_into(&mut self.text);
        self.ends.clear();
        self.ends.extend(ends);
        let cuts_cleanly = || self.ends.iter().all(|&end| text.is_char_boundary(end as usize));
        self.ends.last().map_or(0, |&end| end as usize) == text.len()
            && self.ends.is_sorted()
            && (text.is_ascii() || cuts_cleanly())
    }

    pub fn copy_to(&self, copy: &mut Self) {
        copy.text.clone_from(&self.text);
        copy.ends.clone_from(&self.ends);
    }

    /// Each name from the index `first` on, or `None` where it is empty.
    pub fn ids_from(&self, first: usize) -> impl Iterator<Item = Option<Name>> {
        let ids = (first..self.ends.len()).map(Name::from_index);
        ids.map(|name| (!self.range(name).is_empty()).then_some(name))
    }

    /// To [append](Self::append_to) each name to.
    pub fn room_for_copy(&self) -> Vec<u8> {
        Vec::with_capacity(self.text.len() + SHORT)
    }

    #[inline(always)]
    pub fn append_to(&self, out: &mut Vec<u8>, name: Name) {
        append_short::<_, SHORT>(out, self.text.as_bytes(), self.range(name));
    }

    pub fn reserve(&mut self, names: usize) {
        self.text.reserve(4 * names);
        self.ends.reserve(names);
    }

    /// Whether each name of `old` has the same id here.
    pub fn starts_with(&self, old: &Self) -> bool {
        self.text.starts_with(&old.text) && self.ends.starts_with(&old.ends)
    }

    #[inline]
    fn add(&mut self, name: &str) -> Option<Name> {
        (!name.is_empty()).then(|| self.join(&[name]))
    }

    #[inline]
    fn join(&mut self, parts: &[&str]) -> Name {
        parts.iter().for_each(|part| self.text.push_str(part));
        self.ends.push(self.text.len() as u32);
        Name::from_index(self.ends.len() - 1)
    }

    #[inline]
    fn get(&self, name: Name) -> &str {
        &self.text[self.range(name)]
    }

    #[inline]
    fn range(&self, name: Name) -> Range<usize> {
        let start = name.index().checked_sub(1).map_or(0, |before| self.ends[before]);
        start as usize..self.ends[name.index()] as usize
    }
}

impl Function {
    /// The name given to a register, without its `%`.
    #[inline]
    pub fn value_name(&self, register: Value) -> Option<&str> {
        self.name_id(register).map(|name| self.names.get(name))
    }

    /// The name given to a block.
    pub fn block_name(&self, block: Block) -> Option<&str> {
        self.blocks[block.index()].name.map(|name| self.names.get(name))
    }

    /// Names a register. If an older one has the same name, this one prints with a suffix.
    #[inline]
    pub fn set_value_name(&mut self, register: Value, name: &str) {
        let name = self.names.add(name);
        self.set_name_id(register, name);
    }

    /// Names `register` after `model`, unless it has a name.
    pub fn name_after(&mut self, register: Value, model: Value) {
        self.set_name_id(register, self.name_id(register).or(self.name_id(model)));
    }

    /// Names a block. If an older one has the same name, this one prints with a suffix.
    pub fn set_block_name(&mut self, block: Block, name: &str) {
        self.blocks[block.index()].name = self.names.add(name);
    }

    /// Names a block `bb` and this number.
    #[cfg(feature = "llvm")]
    pub(crate) fn number_block(&mut self, block: Block, number: u32) {
        let name = self.names.join(&["bb", itoa::Buffer::new().format(number)]);
        self.blocks[block.index()].name = Some(name);
    }

    /// The unique names under which the registers and blocks print.
    pub fn labels(&self) -> Labels<'_> {
        let mut seen: IdSet<Value> = self.params.iter().copied().collect();
        let mut registers = Vec::with_capacity(self.values.len());
        registers.extend(&self.params);
        for inst in self.insts() {
            registers.extend(self.results(inst).iter().filter(|&&result| seen.insert(result)));
        }
        // Outside SSA form a register may be read and never written.
        let read = self.operands.used_from(0).take_while(|value| value.index() < self.values.len());
        registers.extend(read.filter(|&value| self.is_register(value) && seen.insert(value)));
        let block_name =
            |block| self.block_name(block).or((block == self.entry()).then_some("entry"));
        Labels {
            values: unique(&registers, self.values.len(), "", |value| self.value_name(value)),
            blocks: unique(&self.block_list(), self.blocks.len(), "bb", block_name),
        }
    }

    #[inline]
    fn name_id(&self, value: Value) -> Option<Name> {
        match self.values[value.index()] {
            ValueData::Register { name, .. } => name,
            _ => None,
        }
    }

    #[inline]
    fn set_name_id(&mut self, value: Value, new: Option<Name>) {
        if let ValueData::Register { name, .. } = &mut self.values[value.index()] {
            *name = new;
        }
    }
}

/// A unique name for each register and block of a function.
pub struct Labels<'f> {
    values: Table<'f>,
    blocks: Table<'f>,
}

impl Labels<'_> {
    /// The name of a register, without its `%`.
    #[inline]
    pub fn value(&self, register: Value) -> &str {
        self.values.get(register)
    }

    /// The name of a block.
    #[inline]
    pub fn block(&self, block: Block) -> &str {
        self.blocks.get(block)
    }
}

struct Table<'f> {
    labels: Vec<Label<'f>>,
    made_up: Names,
}

#[derive(Clone, Copy)]
enum Label<'f> {
    Wished(&'f str),
    MadeUp(Name),
}

impl Table<'_> {
    #[inline]
    fn get(&self, id: impl Id) -> &str {
        match self.labels[id.index()] {
            Label::Wished(name) => name,
            Label::MadeUp(name) => self.made_up.get(name),
        }
    }
}

/// The oldest claim on a name wins it, so names from the input survive. The rest are numbered in
/// the order of `ids`: `name.1`, or `prefix` and a number if they have no name.
fn unique<'f, K: Id>(
    ids: &[K],
    bound: usize,
    prefix: &str,
    wish: impl Fn(K) -> Option<&'f str>,
) -> Table<'f> {
    let (mut labels, mut made_up) = (vec![Label::Wished(""); bound], Names::default());
    // Each name that is taken, with the last suffix tried on it.
    let mut taken = FxHashMap::<&str, u32>::with_capacity_and_hasher(ids.len(), FxBuildHasher);
    for id in ids.iter().copied().collect::<IdSet<K>>().iter() {
        if let Some(name) = wish(id).filter(|&name| taken.insert(name, 0).is_none()) {
            labels[id.index()] = Label::Wished(name);
        }
    }
    made_up.reserve(ids.len() - taken.len());
    let (mut unnamed, mut digits) = (0.., itoa::Buffer::new());
    for &id in ids {
        while let Label::Wished("") = labels[id.index()] {
            let label = match wish(id) {
                Some(name) => {
                    let suffix = taken.entry(name).or_default();
                    *suffix += 1;
                    made_up.join(&[name, ".", digits.format(*suffix)])
                }
                None => made_up.join(&[prefix, digits.format(unnamed.next().unwrap_or(0u32))]),
            };
            // Made-up labels cannot clash with each other, only with names that were won.
            if !taken.contains_key(made_up.get(label)) {
                labels[id.index()] = Label::MadeUp(label);
            }
        }
    }
    Table { labels, made_up }
}
