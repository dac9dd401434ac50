//! An ELF file that describes code which is in memory already, for a debugger.

use std::ops::Range;

use gimli::write::Address;
use object::elf;

use super::debug_sections::debug_section;
use super::dwarf::{self, Described};
use super::elf_file::{File, Place, Section, Symbol};
use crate::exec::codegen::{Line, Machine};
use crate::ir::{Files, Function};

pub(crate) struct DebuggerImage<'a> {
    pub func: &'a Function,
    pub files: &'a Files,
    pub lines: &'a [Line],
    pub code: Range<usize>,
}

impl DebuggerImage<'_> {
    /// `eh_frame` must hold absolute addresses, as nothing in the file is relocated.
    pub fn write(&self, machine: Machine, eh_frame: &[u8]) -> Vec<u8> {
        let (address, size) = (self.code.start as u64, self.code.len() as u64);
        let text = Section {
            name: ".text".into(),
            kind: elf::SHT_NOBITS,
            flags: elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            address,
            size,
            align: 1,
            ..Section::default()
        };
        let symbol = Symbol {
            kind: elf::STT_FUNC,
            place: Place::Within { section: 0, offset: 0 },
            size,
            ..Symbol::undefined(self.func.name().replace('\0', "$0$"))
        };
        let mut sections = vec![text, debug_section(gimli::SectionId::EhFrame, eh_frame)];
        sections.extend(self.debug_sections(address, size));
        let file = File {
            machine: machine.elf().machine,
            sections,
            symbols: vec![symbol],
            groups: Vec::new(),
        };
        let mut bytes = Vec::new();
        file.write(&mut bytes).expect("memory can be written");
        bytes
    }

    fn debug_sections(&self, address: u64, size: u64) -> impl Iterator<Item = Section> {
        let info = self.func.debug_info();
        let start = Address::Constant(address);
        let function = Described { info, is_external: true, start, size, lines: self.lines };
        dwarf::sections(&[function], self.files).into_iter().map(|(id, section)| {
            let mut bytes = section.bytes.into_vec();
            // Each is an offset from the start of another section.
            for it in section.relocations {
                let size = usize::from(it.size);
                bytes[it.offset..][..size].copy_from_slice(&it.addend.to_le_bytes()[..size]);
            }
            debug_section(id, &bytes)
        })
    }
}
