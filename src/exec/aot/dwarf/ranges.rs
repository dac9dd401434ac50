//! The lists in `.debug_rnglists`: where the code of the unit is, and that of each inlined call.

use std::ops::Range;

use gimli::constants::*;
use gimli::write::{Address, Writer};
use smallvec::SmallVec;

use super::section::{Section, Value};
use super::{Described, ENCODING};

/// Offsets within a function.
pub(super) type Ranges = SmallVec<[Range<u32>; 2]>;

pub(super) struct RangeLists(Section);

impl RangeLists {
    pub fn new() -> Self {
        let mut section = Section::with_header();
        // There are no segments, and no table of the lists' offsets.
        section.put_bytes(&[ENCODING.address_size, 0, 0, 0, 0, 0]);
        Self(section)
    }

    /// Gives the list's offset.
    pub fn add_functions(&mut self, functions: &[Described]) -> usize {
        let start = self.0.len();
        for it in functions {
            self.put(DW_RLE_start_length, &[Value::Address(it.start), Value::Number(it.size)]);
        }
        self.put(DW_RLE_end_of_list, &[]);
        start
    }

    /// Adds parts of the function at `base`, and gives the list's offset.
    pub fn add_parts(&mut self, base: Address, ranges: &Ranges) -> usize {
        let start = self.0.len();
        self.put(DW_RLE_base_address, &[Value::Address(base)]);
        for it in ranges {
            self.put(DW_RLE_offset_pair, &[it.start, it.end].map(|at| Value::Number(at.into())));
        }
        self.put(DW_RLE_end_of_list, &[]);
        start
    }

    fn put(&mut self, kind: DwRle, values: &[Value]) {
        self.0.put_bytes(&[kind.0]);
        values.iter().for_each(|value| self.0.put(value));
    }

    pub fn finish(self) -> Section {
        self.0.with_length()
    }
}

/// For each inlined call, the offsets of its code and of that of the calls within it.
pub(super) fn of_calls(function: &Described) -> Vec<Ranges> {
    let mut ranges = vec![Ranges::new(); function.info.calls.len()];
    let ends = function.lines.iter().skip(1).map(|line| line.offset).chain([function.size as u32]);
    for (line, end) in function.lines.iter().zip(ends) {
        let start = line.offset;
        for call in function.info.calls_around(Some(line.position)).filter(|_| start < end) {
            match ranges[call].last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => ranges[call].push(start..end),
            }
        }
    }
    ranges
}
