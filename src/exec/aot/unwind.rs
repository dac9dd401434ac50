//! The unwind tables of an object: `.eh_frame`, and the handlers' tables that it points to.

use gimli::write::{self, Address, EndianVec, RelocateWriter, RelocationTarget};
use gimli::{DwEhPe, LittleEndian};
use object::elf;
use rustc_hash::FxHashMap;

use super::elf_file::{File, Relocation, Section};
use crate::exec::codegen::{Code, Described, EhFrame, HandlerTable, Machine};
use crate::ir;

/// A function that is in the file.
pub(super) struct Placed<'a> {
    pub code: &'a Code,
    pub section: usize,
    pub offset: u64,
}

/// `id` gives the index of each symbol that a table names.
pub(super) fn add_tables(
    file: &mut File,
    machine: Machine,
    functions: &[Placed],
    id: impl Fn(ir::Symbol) -> usize,
) {
    let relative = DwEhPe(gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);
    let mut frames = EhFrame::new(machine.dwarf(), relative);
    let mut tables = section(HandlerTable::SECTION, elf::SHF_WRITE);
    let mut starts = SectionSymbols::default();
    let mut personalities = FxHashMap::default();
    for &Placed { code, section, offset } in functions {
        let handlers = code.handlers.as_ref().map(|table| {
            let start = append(&mut tables, table, machine, &id);
            let personality = (&table.bytes[..HandlerTable::DATA], table.addresses().next());
            let word = *personalities.entry(personality).or_insert(start);
            let mut address = |offset| starts.address(file, file.sections.len(), offset);
            (address(word), address(start + HandlerTable::DATA as u64))
        });
        let start = starts.address(file, section, offset);
        frames.add(Described { cfi: &code.cfi, start, len: code.bytes.len() as u32, handlers });
    }
    file.sections.extend((tables.size > 0).then_some(tables));
    file.sections.extend((!functions.is_empty()).then(|| eh_frame(&frames, machine)));
}

/// Gives the table's offset.
fn append(
    out: &mut Section,
    table: &HandlerTable,
    machine: Machine,
    id: impl Fn(ir::Symbol) -> usize,
) -> u64 {
    let (start, kind) = (out.size.next_multiple_of(8), machine.elf().absolute);
    out.contents.put(start, &table.bytes);
    out.size = start + table.bytes.len() as u64;
    for (at, symbol) in table.addresses() {
        let offset = start + at as u64;
        out.relocations.push(Relocation { offset, kind, symbol: id(symbol), addend: 0 });
    }
    start
}

fn eh_frame(frames: &EhFrame, machine: Machine) -> Section {
    let (bytes, kind) = (EndianVec::new(LittleEndian), machine.elf().relative);
    let mut writer = write::EhFrame(Writer { bytes, kind, relocations: Vec::new() });
    frames.table.write_eh_frame(&mut writer).expect("every offset is a multiple of eight");
    let Writer { bytes, relocations, .. } = writer.0;
    let mut out = Section { relocations, ..section(".eh_frame", 0) };
    out.size = bytes.slice().len() as u64;
    out.contents.put(0, bytes.slice());
    out
}

fn section(name: &str, rights: u32) -> Section {
    let flags = elf::SHF_ALLOC | rights;
    Section { name: name.into(), kind: elf::SHT_PROGBITS, flags, align: 8, ..Default::default() }
}

/// A table must describe this object's code, even if another's definition takes a weak function's name.
#[derive(Default)]
struct SectionSymbols(FxHashMap<usize, usize>);

impl SectionSymbols {
    fn address(&mut self, file: &mut File, section: usize, offset: u64) -> Address {
        let symbol = *self.0.entry(section).or_insert_with(|| file.add_start_of(section));
        Address::Symbol { symbol, addend: offset as i64 }
    }
}

struct Writer {
    bytes: EndianVec<LittleEndian>,
    /// That of every relocation.
    kind: u32,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for Writer {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, write::Relocation { offset, target, addend, .. }: write::Relocation) {
        let RelocationTarget::Symbol(symbol) = target else {
            unreachable!("it names only symbols")
        };
        self.relocations.push(Relocation {
            offset: offset as u64,
            kind: self.kind,
            symbol,
            addend,
        });
    }
}
