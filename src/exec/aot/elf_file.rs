//! A relocatable ELF file, and how it is written. Long runs of zeros are never held in memory.

use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::write::{self, StringId, WritableBuffer};
use object::{Endianness, elf};

pub(super) struct File {
    /// One of `EM_…`.
    pub machine: u16,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    pub groups: Vec<Group>,
}

#[derive(Default)]
pub(super) struct Section {
    pub name: String,
    pub kind: u32,
    pub flags: u32,
    /// Zero, unless it is in memory already.
    pub address: u64,
    pub size: u64,
    pub align: u64,
    pub contents: Contents,
    pub relocations: Vec<Relocation>,
}

/// Runs of bytes with their offsets, in order. All else is zero.
#[derive(Default)]
pub(super) struct Contents(Vec<(usize, Vec<u8>)>);

pub(super) struct Relocation {
    pub offset: u64,
    pub kind: u32,
    /// An index into [`File::symbols`].
    pub symbol: usize,
    pub addend: i64,
}

pub(super) struct Symbol {
    pub name: String,
    /// One of `STB_…`, one of `STT_…` and one of `STV_…`.
    pub binding: u8,
    pub kind: u8,
    pub visibility: u8,
    pub place: Place,
    pub size: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    Undefined,
    Common { align: u64 },
    Within { section: usize, offset: u64 },
}

/// A comdat. Its key is the name of a symbol.
pub(super) struct Group {
    pub key: usize,
    pub sections: Vec<usize>,
}

impl Contents {
    /// Adds bytes after all others.
    pub fn put(&mut self, offset: u64, bytes: &[u8]) {
        const LONGEST_HELD_GAP: usize = 64;
        let offset = offset as usize;
        match self.0.last_mut() {
            Some((start, run)) if offset - *start <= run.len() + LONGEST_HELD_GAP => {
                run.resize(offset - *start, 0);
                run.extend(bytes);
            }
            _ => self.0.push((offset, bytes.to_vec())),
        }
    }
}

/// Where a section or its relocations go in the file.
#[derive(Clone, Copy)]
struct Slot {
    index: SectionIndex,
    name: StringId,
    offset: usize,
}

/// The numbers and offsets of everything, which must be known before the first byte is written.
struct Plan {
    /// Each with its members.
    groups: Vec<(Slot, Vec<SectionIndex>)>,
    /// Each with its relocations, if it has any.
    sections: Vec<(Slot, Option<Slot>)>,
    /// In the order of [`File::symbols`].
    symbols: Vec<(SymbolIndex, StringId)>,
}

impl File {
    pub fn write(&self, buffer: &mut dyn WritableBuffer) -> write::Result<()> {
        let relocation_names: Vec<_> =
            self.sections.iter().map(|section| format!(".rela{}", section.name)).collect();
        let mut writer = Writer::new(Endianness::Little, true, buffer);
        let plan = self.plan(&mut writer, &relocation_names);
        writer.write_file_header(&self.header())?;
        for (section, slots) in self.sections.iter().zip(&plan.sections) {
            section.write(&mut writer, *slots, &plan);
        }
        for (_, members) in &plan.groups {
            writer.write_comdat_header();
            members.iter().for_each(|&member| writer.write_comdat_entry(member));
        }
        self.write_symbols(&mut writer, &plan);
        writer.write_shstrtab();
        self.write_section_headers(&mut writer, &plan);
        Ok(())
    }

    fn header(&self) -> FileHeader {
        // GNU's linker reads this flag only in a file that says whose it is.
        let retains = self.sections.iter().any(|it| it.flags & elf::SHF_GNU_RETAIN != 0);
        FileHeader {
            os_abi: if retains { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine: self.machine,
            e_entry: 0,
            e_flags: 0,
        }
    }

    fn plan<'a>(&'a self, writer: &mut Writer<'a>, relocation_names: &'a [String]) -> Plan {
        writer.reserve_file_header();
        // The header of a group must stand before those of its members.
        let group_indexes: Vec<_> =
            self.groups.iter().map(|_| writer.reserve_section_index()).collect();
        let named = self.sections.iter().zip(relocation_names);
        let sections: Vec<_> = named.map(|(section, name)| section.reserve(writer, name)).collect();
        let mut groups = Vec::new();
        for (group, index) in self.groups.iter().zip(group_indexes) {
            let slots =
                group.sections.iter().flat_map(|&it| [Some(sections[it].0), sections[it].1]);
            let members: Vec<_> = slots.flatten().map(|slot| slot.index).collect();
            let name = writer.add_section_name(b".group");
            groups.push((
                Slot { index, name, offset: writer.reserve_comdat(members.len()) },
                members,
            ));
        }
        let symbols = self.reserve_symbols(writer, &sections);
        writer.reserve_shstrtab_section_index();
        writer.reserve_shstrtab();
        writer.reserve_section_headers();
        Plan { groups, sections, symbols }
    }

    /// The symbols with their indexes, in the order of the table, where the local ones come first.
    fn table(&self) -> impl Iterator<Item = (usize, &Symbol)> {
        let all = self.symbols.iter().enumerate();
        all.clone().filter(|(_, it)| it.is_local()).chain(all.filter(|(_, it)| !it.is_local()))
    }

    fn reserve_symbols<'a>(
        &'a self,
        writer: &mut Writer<'a>,
        sections: &[(Slot, Option<Slot>)],
    ) -> Vec<(SymbolIndex, StringId)> {
        let null = writer.reserve_null_symbol_index();
        let entry = |symbol: &'a Symbol| (null, writer.add_string(symbol.name.as_bytes()));
        let mut entries: Vec<_> = self.symbols.iter().map(entry).collect();
        for (number, symbol) in self.table() {
            entries[number].0 = writer.reserve_symbol_index(symbol.section_index(sections));
        }
        writer.reserve_symtab_section_index();
        writer.reserve_symtab();
        if writer.symtab_shndx_needed() {
            writer.reserve_symtab_shndx_section_index();
        }
        writer.reserve_symtab_shndx();
        writer.reserve_strtab_section_index();
        writer.reserve_strtab();
        entries
    }

    fn write_symbols(&self, writer: &mut Writer, plan: &Plan) {
        writer.write_null_symbol();
        for (number, symbol) in self.table() {
            let (st_shndx, st_value) = match symbol.place {
                Place::Undefined => (elf::SHN_UNDEF, 0),
                Place::Common { align } => (elf::SHN_COMMON, align),
                Place::Within { offset, .. } => (0, offset),
            };
            writer.write_symbol(&Sym {
                name: Some(plan.symbols[number].1),
                section: symbol.section_index(&plan.sections),
                st_info: symbol.binding << 4 | symbol.kind,
                st_other: symbol.visibility,
                st_shndx,
                st_value,
                st_size: symbol.size,
            });
        }
        writer.write_symtab_shndx();
        writer.write_strtab();
    }

    fn write_section_headers(&self, writer: &mut Writer, plan: &Plan) {
        writer.write_null_section_header();
        let table = writer.symtab_index();
        for (group, (slot, members)) in self.groups.iter().zip(&plan.groups) {
            let (key, _) = plan.symbols[group.key];
            writer.write_comdat_section_header(slot.name, table, key, slot.offset, members.len());
        }
        for (section, slots) in self.sections.iter().zip(&plan.sections) {
            section.write_headers(writer, *slots);
        }
        let locals = self.symbols.iter().filter(|symbol| symbol.is_local()).count();
        writer.write_symtab_section_header(1 + locals as u32);
        writer.write_symtab_shndx_section_header();
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
    }
}

impl Section {
    fn size_in_file(&self) -> usize {
        if self.kind == elf::SHT_NOBITS { 0 } else { self.size as usize }
    }

    fn reserve<'a>(&'a self, writer: &mut Writer<'a>, rela: &'a str) -> (Slot, Option<Slot>) {
        let own = Slot {
            index: writer.reserve_section_index(),
            name: writer.add_section_name(self.name.as_bytes()),
            offset: writer.reserve(self.size_in_file(), self.align as usize),
        };
        let relocations = (!self.relocations.is_empty()).then(|| Slot {
            index: writer.reserve_section_index(),
            name: writer.add_section_name(rela.as_bytes()),
            offset: writer.reserve_relocations(self.relocations.len(), true),
        });
        (own, relocations)
    }

    fn write(&self, writer: &mut Writer, (own, relocations): (Slot, Option<Slot>), plan: &Plan) {
        for (offset, run) in &self.contents.0 {
            writer.pad_until(own.offset + offset);
            writer.write(run);
        }
        writer.pad_until(relocations.map_or(own.offset + self.size_in_file(), |slot| slot.offset));
        for &Relocation { offset, kind, symbol, addend } in &self.relocations {
            let (SymbolIndex(r_sym), _) = plan.symbols[symbol];
            let entry = Rel { r_offset: offset, r_sym, r_type: kind, r_addend: addend };
            writer.write_relocation(true, &entry);
        }
    }

    fn write_headers(&self, writer: &mut Writer, (own, relocations): (Slot, Option<Slot>)) {
        let header = SectionHeader {
            name: Some(own.name),
            sh_type: self.kind,
            sh_flags: self.flags.into(),
            sh_addr: self.address,
            sh_offset: own.offset as u64,
            sh_size: self.size,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: self.align,
            sh_entsize: 0,
        };
        writer.write_section_header(&header);
        let Some(slot) = relocations else { return };
        let SectionIndex(sh_link) = writer.symtab_index();
        let entry_size = size_of::<elf::Rela64<Endianness>>() as u64;
        writer.write_section_header(&SectionHeader {
            name: Some(slot.name),
            sh_type: elf::SHT_RELA,
            sh_flags: (elf::SHF_INFO_LINK | self.flags & elf::SHF_GROUP).into(),
            sh_offset: slot.offset as u64,
            sh_size: self.relocations.len() as u64 * entry_size,
            sh_link,
            sh_info: own.index.0,
            sh_addralign: 8,
            sh_entsize: entry_size,
            ..header
        });
    }
}

impl Symbol {
    pub fn undefined(name: String) -> Self {
        Self {
            name,
            binding: elf::STB_GLOBAL,
            kind: elf::STT_NOTYPE,
            visibility: elf::STV_DEFAULT,
            place: Place::Undefined,
            size: 0,
        }
    }

    fn is_local(&self) -> bool {
        self.binding == elf::STB_LOCAL
    }

    fn section_index(&self, sections: &[(Slot, Option<Slot>)]) -> Option<SectionIndex> {
        match self.place {
            Place::Within { section, .. } => Some(sections[section].0.index),
            Place::Undefined | Place::Common { .. } => None,
        }
    }
}
