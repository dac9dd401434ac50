//! Puts the debug information into an ELF file.

use gimli::write::RelocationTarget;
use object::elf;
use rustc_hash::FxHashMap;

use super::dwarf;
use super::elf_file::{File, Place, Relocation, Section, Symbol};
use crate::exec::codegen::Machine;

impl File {
    /// In what was `written`, each function starts at an `Address::Symbol` that holds the index of a section, and not of a symbol:
    /// another object may override the function's own.
    pub(super) fn add_debug_sections(
        &mut self,
        written: Vec<(gimli::SectionId, dwarf::Section)>,
        machine: Machine,
    ) {
        let indexes: FxHashMap<_, _> =
            written.iter().map(|it| it.0).zip(self.sections.len()..).collect();
        let mut symbols = FxHashMap::default();
        for (id, dwarf::Section { bytes, relocations }) in written {
            let mut out = debug_section(id, bytes.slice());
            for it in relocations {
                let section = match it.target {
                    RelocationTarget::Symbol(index) => index,
                    RelocationTarget::Section(id) => indexes[&id],
                };
                let symbol = *symbols.entry(section).or_insert_with(|| self.add_start_of(section));
                let kind =
                    if it.size == 8 { machine.elf().absolute } else { machine.elf().absolute_32 };
                out.relocations.push(Relocation {
                    offset: it.offset as u64,
                    kind,
                    symbol,
                    addend: it.addend,
                });
            }
            self.sections.push(out);
        }
    }

    /// Adds a symbol for the start of a section.
    pub fn add_start_of(&mut self, section: usize) -> usize {
        self.symbols.push(Symbol {
            binding: elf::STB_LOCAL,
            kind: elf::STT_SECTION,
            place: Place::Within { section, offset: 0 },
            ..Symbol::undefined(String::new())
        });
        self.symbols.len() - 1
    }
}

pub(super) fn debug_section(id: gimli::SectionId, bytes: &[u8]) -> Section {
    let size = bytes.len() as u64;
    let mut section = Section {
        name: id.name().into(),
        kind: elf::SHT_PROGBITS,
        size,
        align: 1,
        ..Default::default()
    };
    section.contents.put(0, bytes);
    section
}
