//! Which ELF section each function and global goes to, for objects and assembly text alike.

use object::elf;
use rustc_hash::FxHashMap;

use crate::ir::{Declaration, Extension, Global, Hook, IdMap, Module, Priority, Symbol};

const THREAD_LOCAL: u32 = elf::SHF_WRITE | elf::SHF_TLS;

pub(super) struct Section<'a> {
    pub name: String,
    /// The key of its group.
    pub comdat: Option<&'a str>,
    /// One of `SHT_…`.
    pub kind: u32,
    /// Some of `SHF_…`.
    pub flags: u32,
    /// In the module's order.
    pub members: Vec<Symbol>,
}

pub(super) struct Sections<'a> {
    pub list: Vec<Section<'a>>,
    /// The index of each member's section.
    pub index: IdMap<Symbol, usize>,
}

impl<'a> Sections<'a> {
    /// A section gets all the rights that any of its members needs.
    pub fn of(module: &'a Module) -> Self {
        let mut sections = Self { list: Vec::new(), index: IdMap::new() };
        let mut by_key = FxHashMap::default();
        let members = module.symbols().iter().filter(|(_, it)| it.is_defined() && !it.is_common());
        for (symbol, declared) in members {
            let (name, flags) = name_and_flags(declared);
            let comdat = declared.comdat().filter(|_| declared.section().is_some());
            let index = *by_key.entry((name, comdat)).or_insert_with(|| {
                sections.list.push(Section::new(name, comdat));
                sections.list.len() - 1
            });
            let section = &mut sections.list[index];
            section.flags |= flags;
            if section.kind == elf::SHT_NOBITS && !declared.global().is_some_and(Global::is_zero) {
                section.kind = elf::SHT_PROGBITS;
            }
            section.members.push(symbol);
            sections.index[symbol] = index;
        }
        sections
    }
}

impl<'a> Section<'a> {
    /// Some names imply a kind and rights.
    fn new(name: &str, comdat: Option<&'a str>) -> Self {
        let is =
            |stem| name.strip_prefix(stem).is_some_and(|it| it.is_empty() || it.starts_with('.'));
        let (kind, rights) = match name {
            _ if is(".text") => (elf::SHT_PROGBITS, elf::SHF_EXECINSTR),
            _ if is(".data") => (elf::SHT_PROGBITS, elf::SHF_WRITE),
            _ if is(".bss") => (elf::SHT_NOBITS, elf::SHF_WRITE),
            _ if is(".tdata") => (elf::SHT_PROGBITS, THREAD_LOCAL),
            _ if is(".tbss") => (elf::SHT_NOBITS, THREAD_LOCAL),
            _ if is(".note") => (elf::SHT_NOTE, 0),
            _ => (elf::SHT_PROGBITS, 0),
        };
        let flags = elf::SHF_ALLOC | rights | comdat.map_or(0, |_| elf::SHF_GROUP);
        Self { name: name.to_owned(), comdat, kind, flags, members: Vec::new() }
    }
}

fn name_and_flags(declared: &Declaration) -> (&str, u32) {
    let (usual, retained, flags) = match declared.global() {
        None => (".text", ".text.retained", elf::SHF_EXECINSTR),
        Some(global) if declared.is_thread_local() => match global.is_zero() {
            true => (".tbss", ".tbss.retained", THREAD_LOCAL),
            false => (".tdata", ".tdata.retained", THREAD_LOCAL),
        },
        Some(global) => match global.is_constant() {
            // This is read-only once the loader has filled in the addresses.
            true if global.referenced_symbols().next().is_some() => {
                (".data.rel.ro", ".data.rel.ro.retained", elf::SHF_WRITE)
            }
            true => (".rodata", ".rodata.retained", 0),
            false if global.is_zero() => (".bss", ".bss.retained", elf::SHF_WRITE),
            false => (".data", ".data.retained", elf::SHF_WRITE),
        },
    };
    match declared.has(&Extension::Retain) {
        true => (declared.section().unwrap_or(retained), flags | elf::SHF_GNU_RETAIN),
        false => (declared.section().unwrap_or(usual), flags),
    }
}

/// The sections that list constructors and destructors. The addresses of the members are the contents.
pub(super) fn hook_sections(module: &Module) -> Vec<Section<'static>> {
    let mut sections = Vec::new();
    for hook in Hook::ALL {
        for run in module.hooks(hook).chunk_by(|a, b| a.0 == b.0) {
            let (priority, _) = run[0];
            let kind = match (hook, priority) {
                (_, Priority::Preinit) => elf::SHT_PREINIT_ARRAY,
                (Hook::Constructor, _) => elf::SHT_INIT_ARRAY,
                (Hook::Destructor, _) => elf::SHT_FINI_ARRAY,
            };
            sections.push(Section {
                name: hook.section(priority),
                comdat: None,
                kind,
                flags: elf::SHF_ALLOC | elf::SHF_WRITE,
                members: run.iter().map(|&(_, function)| function).collect(),
            });
        }
    }
    sections
}
