//! The line table, which also numbers the source files.

use gimli::LineEncoding;
use gimli::write::{DebugLine, FileId, LineProgram, LineString};
use rustc_hash::FxHashMap;

use super::section::{FITS, Section};
use super::{Described, ENCODING, bytes};
use crate::exec::codegen::Line;
use crate::ir::Files;

pub(super) struct LineTable<'a> {
    program: LineProgram,
    files: &'a Files,
    /// By our own numbers. Two of those may stand for one file of the table.
    ids: FxHashMap<u32, FileId>,
    numbers: FxHashMap<FileId, u64>,
}

impl<'a> LineTable<'a> {
    /// For a unit whose own file has this `name`.
    pub fn new(files: &'a Files, directory: &[u8], name: &[u8]) -> Self {
        let [directory, name] = [directory, name].map(|it| LineString::String(it.into()));
        let program =
            LineProgram::new(ENCODING, LineEncoding::default(), directory, None, name, None);
        let numbers = program.files().map(|(id, ..)| id).zip(0..).collect();
        Self { program, files, ids: FxHashMap::default(), numbers }
    }

    pub fn add(&mut self, function: &Described) {
        self.program.begin_sequence(Some(function.start));
        for (index, &Line { offset, position }) in function.lines.iter().enumerate() {
            let file = self.id(position.file());
            let row = self.program.row();
            row.address_offset = offset.into();
            row.file = file;
            row.line = position.line().into();
            row.column = position.column().into();
            row.prologue_end = index == 1;
            self.program.generate_row();
        }
        self.program.end_sequence(function.size);
    }

    /// The number by which an entry refers to one of our files.
    pub fn number(&mut self, file: u32) -> u64 {
        let id = self.id(file);
        self.numbers[&id]
    }

    fn id(&mut self, file: u32) -> FileId {
        *self.ids.entry(file).or_insert_with(|| {
            let directory = match self.files.base(file).as_str() {
                "" => self.program.default_directory(),
                base => self.program.add_directory(LineString::String(bytes(base))),
            };
            let name = LineString::String(bytes(self.files.name(file).unwrap_or("<unknown>")));
            let id = self.program.add_file(name, directory, None);
            let next = self.numbers.len() as u64;
            self.numbers.entry(id).or_insert(next);
            id
        })
    }

    pub fn finish(self) -> Section {
        let mut section = DebugLine(Section::new());
        // All its strings stand in place, so the tables for them stay empty.
        let (mut line_strings, mut strings) = Default::default();
        self.program.write(&mut section, ENCODING, &mut line_strings, &mut strings).expect(FITS);
        section.0
    }
}
