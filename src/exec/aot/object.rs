//! A module as an ELF object.

use std::collections::BTreeMap;
use std::io;

use object::write::{self, Object, SectionId, StreamingBuffer, SymbolId, SymbolSection};
use object::{
    BinaryFormat, ComdatKind, Endianness, FileFlags, RelocationFlags, SectionFlags, SectionKind,
    SymbolFlags, SymbolKind, SymbolScope, elf,
};

use super::sections::{Section, Sections, hook_sections};
use super::{CodeOptions, alignment, compile, each_function, link_name};
use crate::exec::codegen::{Code, Machine, Reference};
use crate::ir::{Datum, Declaration, Global, IdMap, Linkage, Module, Symbol, Visibility};
use crate::{Error, Result};

/// Compiles a module to an ELF object for the target of `options`, which `cc` links into an executable.
pub fn object(module: &Module, options: &CodeOptions) -> Result<Vec<u8>> {
    ObjectFile::new(module, options)?.0.write().map_err(failed)
}

/// An object that is ready to be written. Its long runs of zeros take no memory, even then.
pub struct ObjectFile(Object<'static>);

impl ObjectFile {
    /// Compiles a module, as [`object`] does.
    pub fn new(module: &Module, options: &CodeOptions) -> Result<Self> {
        let machine = options.machine()?;
        let compiled =
            each_function(module, machine, |func| compile(func, module.symbols(), machine, false))?;
        let mut code = IdMap::new();
        compiled.iter().for_each(|(symbol, its_code)| code[*symbol] = Some(its_code));
        let mut writer = Writer {
            module,
            machine,
            code: &code,
            object: Object::new(BinaryFormat::Elf, machine.elf().architecture, Endianness::Little),
            ids: IdMap::new(),
        };
        writer.contents().map_err(failed)?;
        Ok(Self(writer.object))
    }

    /// Writes the bytes of the file.
    pub fn write(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let mut buffer = StreamingBuffer::new(out);
        self.0.emit(&mut buffer).map_err(io::Error::other)?;
        buffer.result()
    }
}

fn failed(error: write::Error) -> Error {
    Error::new(format!("cannot write the object: {error}"))
}

struct Writer<'a> {
    module: &'a Module,
    machine: Machine,
    code: &'a IdMap<Symbol, Option<&'a Code>>,
    object: Object<'static>,
    /// Symbols are added when they are first needed, so that an unused declaration asks for nothing.
    ids: IdMap<Symbol, Option<SymbolId>>,
}

impl Writer<'_> {
    fn contents(&mut self) -> write::Result<()> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for section in &Sections::of(self.module).list {
            let id = self.add_section(section);
            self.fill(id, section)?;
            section.comdat.into_iter().for_each(|key| groups.entry(key).or_default().push(id));
        }
        groups.into_iter().for_each(|(key, sections)| self.add_group(key, sections));
        self.commons();
        self.aliases();
        for section in hook_sections(self.module) {
            let id = self.add_section(&section);
            for &function in &section.members {
                let at = self.object.append_section_data(id, &[0; 8], 8);
                self.address(id, at, function, 0)?;
            }
        }
        // Without this section, the linker makes the stack executable.
        self.object.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Metadata);
        Ok(())
    }

    fn add_section(&mut self, section: &Section) -> SectionId {
        let kind = match section.kind {
            elf::SHT_NOBITS => SectionKind::UninitializedData,
            other => SectionKind::Elf(other),
        };
        let id = self.object.add_section(Vec::new(), section.name.clone().into(), kind);
        self.object.section_mut(id).flags = SectionFlags::Elf { sh_flags: section.flags.into() };
        // GNU's linker reads the flag only in a file that says whose it is.
        if section.flags & elf::SHF_GNU_RETAIN != 0 {
            self.object.flags =
                FileFlags::Elf { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_flags: 0 };
        }
        id
    }

    fn fill(&mut self, id: SectionId, section: &Section) -> write::Result<()> {
        let (size, align) = self.place_members(id, section);
        if section.kind == elf::SHT_NOBITS {
            self.object.append_section_bss(id, size, align);
            return Ok(());
        }
        // The system backs only the pages of this that are written.
        let mut bytes = vec![0; size as usize];
        for &symbol in &section.members {
            let member = self.id(symbol);
            let start = self.object.symbol(member).value;
            let place = &mut bytes[start as usize..];
            if let Some(code) = self.code[symbol] {
                place[..code.bytes.len()].copy_from_slice(&code.bytes);
                self.link_code(id, start, code)?;
            } else if let Some(global) = self.module.symbols()[symbol].global() {
                global.write(place, |_, _| 0);
                self.link_global(id, start, global)?;
            }
        }
        self.object.set_section_data(id, bytes, align);
        Ok(())
    }

    /// Defines the members' symbols, and gives the section's size and alignment.
    fn place_members(&mut self, id: SectionId, section: &Section) -> (u64, u64) {
        let mut end = 0u64;
        let mut greatest_align = 1;
        for &symbol in &section.members {
            let declared = &self.module.symbols()[symbol];
            let align = alignment(declared, self.machine).into();
            let size = self.code[symbol].map_or(declared.room(), |code| code.bytes.len() as u64);
            let start = end.next_multiple_of(align);
            self.define(symbol, SymbolSection::Section(id), start, size);
            end = start + size;
            greatest_align = greatest_align.max(align);
        }
        (end, greatest_align)
    }

    fn define(&mut self, symbol: Symbol, section: SymbolSection, value: u64, size: u64) {
        let id = self.id(symbol);
        let defined = self.object.symbol_mut(id);
        defined.section = section;
        defined.value = value;
        defined.size = size;
    }

    fn commons(&mut self) {
        for (symbol, declared) in self.module.symbols().iter().filter(|(_, it)| it.is_common()) {
            let align = alignment(declared, self.machine).into();
            self.define(symbol, SymbolSection::Common, align, declared.room());
        }
    }

    fn aliases(&mut self) {
        for alias in self.module.symbols().aliases() {
            let target = self.id(alias.target);
            let &write::Symbol { section, value, size, .. } = self.object.symbol(target);
            let rest = size.saturating_sub(alias.offset.cast_unsigned());
            self.define(alias.symbol, section, value.wrapping_add_signed(alias.offset), rest);
        }
    }

    /// The key of a group is the name of a symbol, which serves nothing else here.
    fn add_group(&mut self, key: &str, sections: Vec<SectionId>) {
        let symbol = self.object.add_symbol(write::Symbol {
            scope: SymbolScope::Compilation,
            section: SymbolSection::Section(sections[0]),
            ..undefined(key, SymbolKind::Label)
        });
        self.object.add_comdat(write::Comdat { kind: ComdatKind::Any, symbol, sections });
    }

    fn link_code(&mut self, section: SectionId, start: u64, code: &Code) -> write::Result<()> {
        for relocation in &code.relocations {
            let to = match relocation.reference {
                Reference::Address(to) | Reference::Slot(to) | Reference::Callee(to) => self.id(to),
                Reference::Helper(helper) => {
                    self.library_function(helper.c_name().expect("the others need an engine"))
                }
            };
            let at = start + u64::from(relocation.offset);
            let kind = (self.machine.elf().in_code)(&code.bytes, relocation);
            self.relocate(section, at, kind, to, relocation.addend.into())?;
        }
        Ok(())
    }

    fn link_global(
        &mut self,
        section: SectionId,
        start: u64,
        global: &Global,
    ) -> write::Result<()> {
        global.pieces().try_for_each(|(offset, datum)| match *datum {
            Datum::Address(to, addend) => self.address(section, start + offset, to, addend),
            _ => Ok(()),
        })
    }

    fn address(&mut self, section: SectionId, at: u64, to: Symbol, add: i64) -> write::Result<()> {
        let to = self.id(to);
        self.relocate(section, at, self.machine.elf().absolute, to, add)
    }

    fn relocate(
        &mut self,
        section: SectionId,
        offset: u64,
        r_type: u32,
        symbol: SymbolId,
        addend: i64,
    ) -> write::Result<()> {
        let flags = RelocationFlags::Elf { r_type };
        self.object.add_relocation(section, write::Relocation { offset, symbol, addend, flags })
    }

    fn id(&mut self, symbol: Symbol) -> SymbolId {
        let declared = &self.module.symbols()[symbol];
        *self.ids[symbol].get_or_insert_with(|| self.object.add_symbol(elf_symbol(declared)))
    }

    fn library_function(&mut self, name: &str) -> SymbolId {
        let symbols = self.module.symbols();
        match symbols.find(name).filter(|&own| symbols[own].linkage() != Linkage::Internal) {
            Some(own) => self.id(own),
            None => (self.object.symbol_id(name.as_bytes()))
                .unwrap_or_else(|| self.object.add_symbol(undefined(name, SymbolKind::Text))),
        }
    }
}

fn elf_symbol(declared: &Declaration) -> write::Symbol {
    let (kind, st_type) = match declared.signature() {
        _ if !declared.is_defined_or_alias() => (SymbolKind::Unknown, elf::STT_NOTYPE),
        Some(_) => (SymbolKind::Text, elf::STT_FUNC),
        None => (SymbolKind::Data, elf::STT_OBJECT),
    };
    let (scope, binding) = match declared.linkage() {
        Linkage::Internal => (SymbolScope::Compilation, elf::STB_LOCAL),
        Linkage::Weak if !declared.is_common() => (SymbolScope::Dynamic, elf::STB_WEAK),
        Linkage::Weak | Linkage::External => (SymbolScope::Dynamic, elf::STB_GLOBAL),
    };
    let st_other = match declared.visibility() {
        None => elf::STV_DEFAULT,
        Some(Visibility::Protected) => elf::STV_PROTECTED,
        Some(Visibility::Hidden) => elf::STV_HIDDEN,
    };
    let flags = SymbolFlags::Elf { st_info: binding << 4 | st_type, st_other };
    write::Symbol { scope, flags, ..undefined(&link_name(declared), kind) }
}

fn undefined(name: &str, kind: SymbolKind) -> write::Symbol {
    write::Symbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    }
}
