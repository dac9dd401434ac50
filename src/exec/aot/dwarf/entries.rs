//! The tree of entries in `.debug_info`, and the abbreviations that give their shapes.
//!
//! It is written one function at a time. To hold all of it, as `gimli` would, takes several times as long.

use std::ops::Range;

use gimli::SectionId;
use gimli::constants::*;
use gimli::write::Writer;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ENCODING;
use super::section::{Section, Value};

pub(super) type Attribute = (DwAt, Value);

/// A tag, whether there are children, and the name and the form of each attribute.
type Shape = SmallVec<[u16; 16]>;

/// The entries within a unit have numbers, in the order in which they are added.
pub(super) struct Entries {
    output: Output,
    /// Where each entry is that has been written.
    offsets: Vec<usize>,
    /// The others.
    pending: Vec<Entry>,
    attributes: Vec<Attribute>,
}

struct Entry {
    tag: DwTag,
    attributes: Range<usize>,
    is_nested: bool,
    /// Indexes into the pending entries.
    children: SmallVec<[u32; 4]>,
}

struct Output {
    info: Section,
    abbreviations: Section,
    codes: FxHashMap<Shape, u64>,
    /// The places that are to hold an entry's offset, and its number.
    references: Vec<(usize, usize)>,
}

impl Entries {
    /// Starts a compilation unit that has these attributes.
    pub fn new(unit: &[Attribute]) -> Self {
        let mut output = Output {
            info: Section::with_header(),
            abbreviations: Section::new(),
            codes: FxHashMap::default(),
            references: Vec::new(),
        };
        output.info.put_bytes(&[DW_UT_compile.0, ENCODING.address_size]);
        output.info.put(&Value::Offset(SectionId::DebugAbbrev, 0));
        output.entry(DW_TAG_compile_unit, true, unit);
        Self { output, offsets: Vec::new(), pending: Vec::new(), attributes: Vec::new() }
    }

    /// Adds an entry to the unit, or to a `parent` that has not been flushed, and gives its number.
    pub fn add(&mut self, parent: Option<usize>, tag: DwTag) -> usize {
        let (first, index) = (self.offsets.len(), self.pending.len());
        if let Some(parent) = parent {
            self.pending[parent - first].children.push(index as u32);
        }
        let attributes = self.attributes.len()..self.attributes.len();
        let is_nested = parent.is_some();
        self.pending.push(Entry { tag, attributes, is_nested, children: SmallVec::new() });
        first + index
    }

    /// Gives an attribute to the entry that was added last.
    pub fn set(&mut self, name: DwAt, value: Value) {
        self.attributes.push((name, value));
        self.pending.last_mut().expect("an entry was added").attributes.end += 1;
    }

    /// Writes the entries so far. They may refer only to one another, and to earlier ones.
    pub fn flush(&mut self) {
        let first = self.offsets.len();
        self.offsets.resize(first + self.pending.len(), 0);
        for index in 0..self.pending.len() {
            if !self.pending[index].is_nested {
                self.write_tree(first, index);
            }
        }
        for (at, entry) in self.output.references.drain(..) {
            self.output.info.patch(at, self.offsets[entry]);
        }
        self.pending.clear();
        self.attributes.clear();
    }

    /// Recurses no deeper than [`MAX_DEPTH`](super::MAX_DEPTH).
    fn write_tree(&mut self, first: usize, index: usize) {
        let children = std::mem::take(&mut self.pending[index].children);
        let Entry { tag, ref attributes, .. } = self.pending[index];
        self.offsets[first + index] = self.output.info.len();
        self.output.entry(tag, !children.is_empty(), &self.attributes[attributes.clone()]);
        if !children.is_empty() {
            children.iter().for_each(|&child| self.write_tree(first, child as usize));
            self.output.info.put_bytes(&[0]);
        }
    }

    /// Gives `.debug_info` and `.debug_abbrev`.
    pub fn finish(mut self) -> (Section, Section) {
        self.flush();
        let Output { mut info, mut abbreviations, .. } = self.output;
        info.put_bytes(&[0]);
        abbreviations.put_bytes(&[0]);
        (info.with_length(), abbreviations)
    }
}

impl Output {
    fn entry(&mut self, tag: DwTag, has_children: bool, attributes: &[Attribute]) {
        let mut shape = Shape::from_slice(&[tag.0, has_children.into()]);
        for (name, value) in attributes {
            shape.push(name.0);
            shape.push(value.form().0);
        }
        let code = self.code(shape);
        self.info.put(&Value::Number(code));
        for (_, value) in attributes {
            if let Value::Entry(entry) = *value {
                self.references.push((self.info.len(), entry));
            }
            self.info.put(value);
        }
    }

    fn code(&mut self, shape: Shape) -> u64 {
        let next = self.codes.len() as u64 + 1;
        *self.codes.entry(shape).or_insert_with_key(|shape| {
            let numbers = [next].into_iter().chain(shape.iter().map(|&it| it.into())).chain([0, 0]);
            numbers.for_each(|number| self.abbreviations.put(&Value::Number(number)));
            next
        })
    }
}
