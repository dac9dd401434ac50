//! Debug information in DWARF 5: a line table, the functions, and the calls inlined into them.
//!
//! There are no variables and no types.

use std::ops::Range;

use gimli::write::{
    self, Address, AttributeValue, DwarfUnit, EndianVec, FileId, LineProgram, LineString,
    RangeList, Sections, UnitEntryId,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, constants::*};
use rustc_hash::FxHashMap;

use crate::exec::codegen::Line;
use crate::ir::{DebugInfo, Files, Position, Subprogram, SubprogramKey};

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

/// The bytes of a section, and the places in them that hold an address or another section's offset.
#[derive(Clone)]
pub(super) struct Section {
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<write::Relocation>,
}

impl write::RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

/// The sections that describe `functions`, as one compilation unit. There are none for no functions.
pub(super) fn sections(functions: &[Described], files: &Files) -> Vec<(gimli::SectionId, Section)> {
    let subprograms = || functions.iter().filter_map(|it| it.info.subprogram.as_ref());
    let Some(first) = subprograms().find_map(|it| it.position) else { return Vec::new() };
    let is_cpp = subprograms().any(|it| it.symbol.starts_with("_Z"));
    let mut unit =
        Unit::new(files, first.file(), if is_cpp { DW_LANG_C_plus_plus } else { DW_LANG_C99 });
    unit.cover(functions);
    functions.iter().for_each(|function| unit.add_function(function));

    let empty = || Section { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() };
    let mut sections = Sections::new(empty());
    unit.dwarf.write(&mut sections).expect("the unit is well formed");
    let mut written = Vec::new();
    let Ok(()) = sections.for_each_mut(|id, section| {
        written.push((id, std::mem::replace(section, empty())));
        Ok::<(), std::convert::Infallible>(())
    });
    written.retain(|(_, section)| !section.bytes.slice().is_empty());
    written
}

struct Unit<'a> {
    dwarf: DwarfUnit,
    files: &'a Files,
    file_ids: FxHashMap<u32, FileId>,
    /// The entry that all inlined copies of a function refer to.
    callees: FxHashMap<SubprogramKey, UnitEntryId>,
}

impl<'a> Unit<'a> {
    fn new(files: &'a Files, main_file: u32, language: DwLang) -> Self {
        let name = bytes(files.name(main_file).unwrap_or_default());
        let directory = bytes(&files.base(main_file));
        let mut dwarf = DwarfUnit::new(ENCODING);
        let [its_directory, its_name] =
            [&directory, &name].map(|it| LineString::String(it.clone()));
        dwarf.unit.line_program = LineProgram::new(
            ENCODING,
            LineEncoding::default(),
            its_directory,
            None,
            its_name,
            None,
        );
        let root = dwarf.unit.get_mut(dwarf.unit.root());
        root.set(DW_AT_producer, AttributeValue::String(bytes("irtool")));
        root.set(DW_AT_language, AttributeValue::Language(language));
        root.set(DW_AT_name, AttributeValue::String(name));
        root.set(DW_AT_comp_dir, AttributeValue::String(directory));
        Self { dwarf, files, file_ids: FxHashMap::default(), callees: FxHashMap::default() }
    }

    fn cover(&mut self, functions: &[Described]) {
        let range = |it: &Described| write::Range::StartLength { begin: it.start, length: it.size };
        let ranges = self.dwarf.unit.ranges.add(RangeList(functions.iter().map(range).collect()));
        let root = self.dwarf.unit.root();
        self.set(root, DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        self.set(root, DW_AT_ranges, AttributeValue::RangeListRef(ranges));
    }

    fn add_function(&mut self, function: &Described) {
        let Some(subprogram) = &function.info.subprogram else { return };
        let entry = self.add_subprogram(subprogram);
        self.set(entry, DW_AT_low_pc, AttributeValue::Address(function.start));
        self.set(entry, DW_AT_high_pc, AttributeValue::Udata(function.size));
        if function.is_external {
            self.set(entry, DW_AT_external, AttributeValue::FlagPresent);
        }
        self.add_lines(function);
        self.add_inlined_calls(function, entry);
    }

    fn add_lines(&mut self, function: &Described) {
        self.dwarf.unit.line_program.begin_sequence(Some(function.start));
        for (index, &Line { offset, position }) in function.lines.iter().enumerate() {
            let file = self.file(position.file());
            let program = &mut self.dwarf.unit.line_program;
            let row = program.row();
            row.address_offset = offset.into();
            row.file = file;
            row.line = position.line().into();
            row.column = position.column().into();
            row.prologue_end = index == 1;
            program.generate_row();
        }
        self.dwarf.unit.line_program.end_sequence(function.size);
    }

    fn add_inlined_calls(&mut self, function: &Described, own: UnitEntryId) {
        // The entry and the depth of each call so far.
        let mut entries = Vec::new();
        for (call, ranges) in function.info.calls.iter().zip(ranges_of_calls(function)) {
            let (outer, depth) =
                call.position.and_then(Position::call).map_or((own, 0), |it| entries[it]);
            if ranges.is_empty() || depth == MAX_DEPTH {
                entries.push((outer, depth));
                continue;
            }
            let entry = self.dwarf.unit.add(outer, DW_TAG_inlined_subroutine);
            let callee = self.callee(&call.callee);
            self.set(entry, DW_AT_abstract_origin, AttributeValue::UnitRef(callee));
            self.set_ranges(entry, function.start, &ranges);
            if let Some(position) = call.position {
                self.set_place(entry, [DW_AT_call_file, DW_AT_call_line], position);
                self.set(entry, DW_AT_call_column, AttributeValue::Udata(position.column().into()));
            }
            entries.push((entry, depth + 1));
        }
    }

    fn callee(&mut self, subprogram: &Subprogram) -> UnitEntryId {
        if let Some(&known) = self.callees.get(&subprogram.identity()) {
            return known;
        }
        let entry = self.add_subprogram(subprogram);
        self.set(entry, DW_AT_inline, AttributeValue::Inline(DW_INL_inlined));
        self.callees.insert(subprogram.identity(), entry);
        entry
    }

    fn add_subprogram(
        &mut self,
        Subprogram { symbol, name, position }: &Subprogram,
    ) -> UnitEntryId {
        let entry = self.dwarf.unit.add(self.dwarf.unit.root(), DW_TAG_subprogram);
        let names = [
            (DW_AT_name, name.as_ref().or(Some(symbol))),
            (DW_AT_linkage_name, name.as_ref().and(Some(symbol))),
        ];
        for (attribute, text) in names.into_iter().filter_map(|(it, text)| Some((it, text?))) {
            let text = self.dwarf.strings.add(bytes(text));
            self.set(entry, attribute, AttributeValue::StringRef(text));
        }
        if let Some(position) = *position {
            self.set_place(entry, [DW_AT_decl_file, DW_AT_decl_line], position);
        }
        entry
    }

    fn set_ranges(&mut self, entry: UnitEntryId, address: Address, ranges: &[Range<u64>]) {
        let pair = |it: &Range<u64>| write::Range::OffsetPair { begin: it.start, end: it.end };
        let list =
            [write::Range::BaseAddress { address }].into_iter().chain(ranges.iter().map(pair));
        let list = self.dwarf.unit.ranges.add(RangeList(list.collect()));
        self.set(entry, DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn set_place(&mut self, entry: UnitEntryId, [file, line]: [DwAt; 2], position: Position) {
        let id = self.file(position.file());
        self.set(entry, file, AttributeValue::FileIndex(Some(id)));
        self.set(entry, line, AttributeValue::Udata(position.line().into()));
    }

    fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(attribute, value);
    }

    fn file(&mut self, file: u32) -> FileId {
        let program = &mut self.dwarf.unit.line_program;
        *self.file_ids.entry(file).or_insert_with(|| {
            let directory = match self.files.base(file).as_str() {
                "" => program.default_directory(),
                base => program.add_directory(LineString::String(bytes(base))),
            };
            let name = self.files.name(file).unwrap_or("<unknown>");
            program.add_file(LineString::String(bytes(name)), directory, None)
        })
    }
}

/// For each inlined call, the offsets of its code and of that of the calls within it.
fn ranges_of_calls(function: &Described) -> Vec<Vec<Range<u64>>> {
    let mut ranges = vec![Vec::<Range<u64>>::new(); function.info.calls.len()];
    let ends = function.lines.iter().skip(1).map(|line| line.offset.into()).chain([function.size]);
    for (line, end) in function.lines.iter().zip(ends) {
        let start = u64::from(line.offset);
        for call in function.info.calls_around(Some(line.position)).filter(|_| start < end) {
            match ranges[call].last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => ranges[call].push(start..end),
            }
        }
    }
    ranges
}

/// A zero would end the string.
fn bytes(text: &str) -> Vec<u8> {
    text.replace('\0', "$0$").into_bytes()
}
