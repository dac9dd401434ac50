//! A module as an ELF object.

use object::write::{self, Object, SectionId, StandardSection, SymbolId, SymbolSection};
use object::{
    BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
    elf,
};

use super::{CodeOptions, Section, compile, each_function, hooks, link_name};
use crate::exec::codegen::{Code, Machine, Reference};
use crate::ir::{Datum, Global, IdMap, Linkage, Module, Symbol};
use crate::{Error, Result};

/// Compiles a module to an ELF object for the target of `options`, which `cc` links into an executable.
pub fn object(module: &Module, options: &CodeOptions) -> Result<Vec<u8>> {
    let machine = options.machine()?;
    let functions =
        each_function(module, machine, |func| compile(func, module.symbols(), machine, false))?;
    let mut writer = Writer {
        module,
        machine,
        object: Object::new(BinaryFormat::Elf, machine.elf().architecture, Endianness::Little),
        ids: IdMap::new(),
    };
    let failed = |error| Error::new(format!("cannot write the object: {error}"));
    writer.contents(&functions).and_then(|()| writer.object.write()).map_err(failed)
}

struct Writer<'a> {
    module: &'a Module,
    machine: Machine,
    object: Object<'static>,
    /// Symbols are added when they are first needed, so that an unused declaration asks for nothing.
    ids: IdMap<Symbol, Option<SymbolId>>,
}

impl Writer<'_> {
    fn contents(&mut self, functions: &[(Symbol, Code)]) -> write::Result<()> {
        for (symbol, code) in functions {
            self.function(*symbol, code)?;
        }
        for (symbol, declared) in self.module.symbols().iter() {
            declared.global().map_or(Ok(()), |global| self.global(symbol, global))?;
        }
        for (name, list) in hooks(self.module) {
            let kind =
                if name == ".init_array" { elf::SHT_INIT_ARRAY } else { elf::SHT_FINI_ARRAY };
            let section = self.object.add_section(Vec::new(), name.into(), SectionKind::Elf(kind));
            let sh_flags = (elf::SHF_ALLOC | elf::SHF_WRITE).into();
            self.object.section_mut(section).flags = object::SectionFlags::Elf { sh_flags };
            for symbol in list {
                let at = self.object.append_section_data(section, &[0; 8], 8);
                self.address(section, at, symbol, 0)?;
            }
        }
        // Without this section, the linker makes the stack executable.
        self.object.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Metadata);
        Ok(())
    }

    fn function(&mut self, symbol: Symbol, code: &Code) -> write::Result<()> {
        let id = self.id(symbol);
        let text = self.object.section_id(StandardSection::Text);
        let start =
            self.object.add_symbol_data(id, text, &code.bytes, self.machine.code_align() as u64);
        for relocation in &code.relocations {
            let to = match relocation.reference {
                Reference::Address(to) | Reference::Slot(to) | Reference::Callee(to) => self.id(to),
                Reference::Helper(helper) => {
                    self.library_function(helper.c_name().expect("the others need an engine"))
                }
            };
            let at = start + u64::from(relocation.offset);
            let kind = (self.machine.elf().in_code)(&code.bytes, relocation);
            self.relocate(text, at, kind, to, relocation.addend.into())?;
        }
        Ok(())
    }

    fn global(&mut self, symbol: Symbol, global: &Global) -> write::Result<()> {
        let section = self.object.section_id(match Section::of(global) {
            Section::Constants => StandardSection::ReadOnlyData,
            Section::RelocatedConstants => StandardSection::ReadOnlyDataWithRel,
            Section::Variables => StandardSection::Data,
            Section::Zeros => StandardSection::UninitializedData,
        });
        let id = self.id(symbol);
        // Even an empty global has an address of its own.
        let size = global.size().max(1);
        let align = global.align().into();
        if let Section::Zeros = Section::of(global) {
            self.object.add_symbol_bss(id, section, size, align);
            return Ok(());
        }
        let mut bytes = vec![0; size as usize];
        global.write(&mut bytes, |_, _| 0);
        let start = self.object.add_symbol_data(id, section, &bytes, align);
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
        let kind = if declared.signature().is_some() { SymbolKind::Text } else { SymbolKind::Data };
        let known = self.ids[symbol];
        let id = known.unwrap_or_else(|| self.add(&link_name(declared), kind, declared.linkage()));
        *self.ids[symbol].insert(id)
    }

    fn library_function(&mut self, name: &str) -> SymbolId {
        let symbols = self.module.symbols();
        match symbols.find(name).filter(|&own| symbols[own].linkage() != Linkage::Internal) {
            Some(own) => self.id(own),
            None => (self.object.symbol_id(name.as_bytes()))
                .unwrap_or_else(|| self.add(name, SymbolKind::Text, Linkage::External)),
        }
    }

    fn add(&mut self, name: &str, kind: SymbolKind, linkage: Linkage) -> SymbolId {
        let is_internal = linkage == Linkage::Internal;
        self.object.add_symbol(write::Symbol {
            name: name.into(),
            value: 0,
            size: 0,
            kind,
            scope: if is_internal { SymbolScope::Compilation } else { SymbolScope::Dynamic },
            weak: linkage == Linkage::Weak,
            section: SymbolSection::Undefined,
            flags: SymbolFlags::None,
        })
    }
}
