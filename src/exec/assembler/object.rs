//! What the assembler has made: a relocatable ELF file.

use std::ffi::CStr;

use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::{LittleEndian as LE, Pod, pod};

/// Its sections and symbols have the numbers that they have in the file.
#[derive(Default)]
pub(crate) struct Object {
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
}

pub(crate) struct Section {
    pub name: String,
    /// One of `SHT_…`, and some of `SHF_…`.
    pub kind: u32,
    pub flags: u32,
    pub align: u64,
    pub size: u64,
    /// None, if they are all zero.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: usize,
    pub addend: i64,
}

pub(crate) struct Symbol {
    pub name: String,
    /// One of `STB_…`, one of `STT_…` and one of `STV_…`.
    pub binding: u8,
    pub kind: u8,
    pub visibility: u8,
    /// A section's number, or one of `SHN_…`.
    pub section: u16,
    pub value: u64,
    pub size: u64,
}

impl Symbol {
    pub fn is_undefined(&self) -> bool {
        self.section == elf::SHN_UNDEF
    }
}

impl Object {
    /// `None` unless the file is well formed, and for this one of `EM_…`.
    pub(super) fn read(file: &[u8], machine: u16) -> Option<Self> {
        let (header, _) = pod::from_bytes::<FileHeader64<LE>>(file).ok()?;
        let is_ours = header.e_ident.magic == elf::ELFMAG
            && header.e_ident.class == elf::ELFCLASS64
            && header.e_type.get(LE) == elf::ET_REL
            && header.e_machine.get(LE) == machine;
        let table = file.get(header.e_shoff.get(LE) as usize..).filter(|_| is_ours)?;
        let (headers, _) = pod::slice_from_bytes(table, header.e_shnum.get(LE).into()).ok()?;
        let reader = Reader { file, headers };

        let names = header.e_shstrndx.get(LE).into();
        let sections = headers.iter().map(|header| reader.section(header, names));
        let mut object = Self { sections: sections.collect::<Option<_>>()?, symbols: Vec::new() };
        let of_kind = |kind| headers.iter().filter(move |it| it.sh_type.get(LE) == kind);
        for header in of_kind(elf::SHT_SYMTAB) {
            let symbol = |entry| reader.symbol(entry, header.sh_link.get(LE));
            object.symbols = reader.entries(header)?.iter().map(symbol).collect::<Option<_>>()?;
        }
        for header in of_kind(elf::SHT_RELA) {
            let section = object.sections.get_mut(header.sh_info.get(LE) as usize)?;
            section.relocations = reader.entries(header)?.iter().map(relocation).collect();
        }
        object.is_consistent().then_some(object)
    }

    fn is_consistent(&self) -> bool {
        let has_section = |symbol: &Symbol| {
            matches!(symbol.section, elf::SHN_ABS | elf::SHN_COMMON)
                || usize::from(symbol.section) < self.sections.len()
        };
        let has_targets = |section: &Section| {
            let is_valid =
                |it: &Relocation| it.symbol < self.symbols.len() && it.offset < section.size;
            section.relocations.iter().all(is_valid)
        };
        self.symbols.iter().all(has_section) && self.sections.iter().all(has_targets)
    }
}

struct Reader<'a> {
    file: &'a [u8],
    headers: &'a [SectionHeader64<LE>],
}

impl<'a> Reader<'a> {
    fn section(&self, header: &SectionHeader64<LE>, names: u32) -> Option<Section> {
        Some(Section {
            name: self.string(names, header.sh_name.get(LE))?,
            kind: header.sh_type.get(LE),
            flags: header.sh_flags.get(LE) as u32,
            align: header.sh_addralign.get(LE).max(1),
            size: header.sh_size.get(LE),
            bytes: self.bytes(header)?.to_vec(),
            relocations: Vec::new(),
        })
    }

    fn symbol(&self, entry: &Sym64<LE>, names: u32) -> Option<Symbol> {
        Some(Symbol {
            name: self.string(names, entry.st_name.get(LE))?,
            binding: entry.st_bind(),
            kind: entry.st_type(),
            visibility: entry.st_visibility(),
            section: entry.st_shndx.get(LE),
            value: entry.st_value.get(LE),
            size: entry.st_size.get(LE),
        })
    }

    fn bytes(&self, header: &SectionHeader64<LE>) -> Option<&'a [u8]> {
        if header.sh_type.get(LE) == elf::SHT_NOBITS {
            return Some(&[]);
        }
        self.file.get(header.sh_offset.get(LE) as usize..)?.get(..header.sh_size.get(LE) as usize)
    }

    fn entries<T: Pod>(&self, header: &SectionHeader64<LE>) -> Option<&'a [T]> {
        pod::slice_from_all_bytes(self.bytes(header)?).ok()
    }

    fn string(&self, table: u32, offset: u32) -> Option<String> {
        let bytes = self.bytes(self.headers.get(table as usize)?)?.get(offset as usize..)?;
        Some(CStr::from_bytes_until_nul(bytes).ok()?.to_string_lossy().into_owned())
    }
}

fn relocation(entry: &Rela64<LE>) -> Relocation {
    Relocation {
        offset: entry.r_offset.get(LE),
        kind: entry.r_type(LE, false),
        symbol: entry.r_sym(LE, false) as usize,
        addend: entry.r_addend.get(LE),
    }
}
