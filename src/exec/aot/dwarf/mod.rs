//! Debug information in DWARF 5: a line table, the functions, and the calls inlined into them.
//!
//! There are no variables and no types.

mod entries;
mod lines;
mod ranges;
mod section;

pub(super) use section::Section;

use gimli::write::{Address, Writer};
use gimli::{Encoding, Format, SectionId, constants::*};
use rustc_hash::FxHashMap;

use crate::exec::codegen::Line;
use crate::ir::{DebugInfo, Files, InlinedCall, Position, Subprogram, SubprogramKey};
use entries::Entries;
use lines::LineTable;
use ranges::RangeLists;
use section::Value;

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 5, address_size: 8 };

/// A call that is inlined more deeply counts as part of the one around it. Readers recurse on the depth.
const MAX_DEPTH: usize = 200;

/// The machine code of a function that has a subprogram.
pub(super) struct Described<'a> {
    pub info: &'a DebugInfo,
    pub is_external: bool,
    pub start: Address,
    pub size: u64,
    pub lines: &'a [Line],
}

/// The sections that describe `functions`, as one compilation unit. There are none for no functions.
pub(super) fn sections(functions: &[Described], files: &Files) -> Vec<(SectionId, Section)> {
    let subprograms = || functions.iter().filter_map(|it| it.info.subprogram.as_ref());
    let Some(first) = subprograms().find_map(|it| it.position) else { return Vec::new() };
    let is_cpp = subprograms().any(|it| it.symbol.starts_with("_Z"));
    let language = if is_cpp { DW_LANG_C_plus_plus } else { DW_LANG_C99 };
    let mut unit = Unit::new(functions, files, first.file(), language);
    functions.iter().for_each(|function| unit.add_function(function));
    let (info, abbreviations) = unit.entries.finish();
    vec![
        (SectionId::DebugAbbrev, abbreviations),
        (SectionId::DebugStr, unit.strings),
        (SectionId::DebugLine, unit.lines.finish()),
        (SectionId::DebugRngLists, unit.range_lists.finish()),
        (SectionId::DebugInfo, info),
    ]
}

struct Unit<'a> {
    entries: Entries,
    lines: LineTable<'a>,
    range_lists: RangeLists,
    strings: Section,
    string_offsets: FxHashMap<&'a str, usize>,
    /// The entry that all inlined copies of a function refer to.
    callees: FxHashMap<SubprogramKey, usize>,
    /// The same by the address of a subprogram, which most copies share. It spares reading a long name.
    shared_callees: FxHashMap<*const Subprogram, usize>,
}

impl<'a> Unit<'a> {
    fn new(functions: &[Described], files: &'a Files, main_file: u32, language: DwLang) -> Self {
        let name = bytes(files.name(main_file).unwrap_or_default());
        let directory = bytes(&files.base(main_file));
        let lines = LineTable::new(files, &directory, &name);
        let mut range_lists = RangeLists::new();
        let all_code = range_lists.add_functions(functions);
        let entries = Entries::new(&[
            (DW_AT_producer, Value::Text(bytes("irtool"))),
            (DW_AT_language, Value::Number(language.0.into())),
            (DW_AT_name, Value::Text(name)),
            (DW_AT_comp_dir, Value::Text(directory)),
            (DW_AT_low_pc, Value::Address(Address::Constant(0))),
            (DW_AT_ranges, Value::Offset(SectionId::DebugRngLists, all_code)),
            (DW_AT_stmt_list, Value::Offset(SectionId::DebugLine, 0)),
        ]);
        Self {
            entries,
            lines,
            range_lists,
            strings: Section::new(),
            string_offsets: FxHashMap::default(),
            callees: FxHashMap::default(),
            shared_callees: FxHashMap::default(),
        }
    }

    fn add_function(&mut self, function: &Described<'a>) {
        let Some(subprogram) = &function.info.subprogram else { return };
        let entry = self.add_subprogram(subprogram);
        self.entries.set(DW_AT_low_pc, Value::Address(function.start));
        self.entries.set(DW_AT_high_pc, Value::Number(function.size));
        if function.is_external {
            self.entries.set(DW_AT_external, Value::Flag);
        }
        self.lines.add(function);
        self.add_inlined_calls(function, entry);
        self.entries.flush();
    }

    fn add_inlined_calls(&mut self, function: &Described<'a>, own: usize) {
        let ranges_of_calls = ranges::of_calls(function);
        // A call that does nothing but call another has the same list.
        let mut lists = FxHashMap::default();
        // The entry and the depth of each call so far.
        let mut entries = Vec::with_capacity(ranges_of_calls.len());
        for (call, ranges) in function.info.calls.iter().zip(&ranges_of_calls) {
            let (outer, depth) =
                call.position.and_then(Position::call).map_or((own, 0), |it| entries[it]);
            if ranges.is_empty() || depth == MAX_DEPTH {
                entries.push((outer, depth));
                continue;
            }
            let add_list = || self.range_lists.add_parts(function.start, ranges);
            let list = *lists.entry(ranges).or_insert_with(add_list);
            entries.push((self.add_call(outer, call, list), depth + 1));
        }
    }

    /// `list` is the offset of its ranges.
    fn add_call(&mut self, outer: usize, call: &'a InlinedCall, list: usize) -> usize {
        let callee = self.callee(&call.callee);
        let entry = self.entries.add(Some(outer), DW_TAG_inlined_subroutine);
        self.entries.set(DW_AT_abstract_origin, Value::Entry(callee));
        self.entries.set(DW_AT_ranges, Value::Offset(SectionId::DebugRngLists, list));
        if let Some(position) = call.position {
            self.set_place([DW_AT_call_file, DW_AT_call_line], position);
            self.entries.set(DW_AT_call_column, Value::Number(position.column().into()));
        }
        entry
    }

    fn callee(&mut self, subprogram: &'a Subprogram) -> usize {
        if let Some(&known) = self.shared_callees.get(&std::ptr::from_ref(subprogram)) {
            return known;
        }
        let known = self.callees.get(&subprogram.identity()).copied();
        let entry = known.unwrap_or_else(|| self.add_callee(subprogram));
        self.shared_callees.insert(subprogram, entry);
        entry
    }

    fn add_callee(&mut self, subprogram: &'a Subprogram) -> usize {
        let entry = self.add_subprogram(subprogram);
        self.entries.set(DW_AT_inline, Value::Number(DW_INL_inlined.0.into()));
        self.callees.insert(subprogram.identity(), entry);
        entry
    }

    fn add_subprogram(&mut self, Subprogram { symbol, name, position }: &'a Subprogram) -> usize {
        let entry = self.entries.add(None, DW_TAG_subprogram);
        self.set_string(DW_AT_name, name.as_ref().unwrap_or(symbol));
        if name.is_some() {
            self.set_string(DW_AT_linkage_name, symbol);
        }
        if let Some(position) = *position {
            self.set_place([DW_AT_decl_file, DW_AT_decl_line], position);
        }
        entry
    }

    fn set_string(&mut self, attribute: DwAt, text: &'a str) {
        let offset = *self.string_offsets.entry(text).or_insert_with(|| {
            let offset = self.strings.len();
            self.strings.put(&Value::Text(bytes(text)));
            offset
        });
        self.entries.set(attribute, Value::Offset(SectionId::DebugStr, offset));
    }

    fn set_place(&mut self, [file, line]: [DwAt; 2], position: Position) {
        self.entries.set(file, Value::Number(self.lines.number(position.file())));
        self.entries.set(line, Value::Number(position.line().into()));
    }
}

fn bytes(text: &str) -> Vec<u8> {
    super::without_zeros(text).into_bytes()
}
