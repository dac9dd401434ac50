//! A module as an ELF object.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;

use gimli::write::Address;
use object::elf;
use object::write::StreamingBuffer;

use super::assembled::{add_assembly, assemble};
use super::dwarf::{self, Described};
use super::elf_file::{self, File, Group, Place, Relocation};
use super::sections::{Section, Sections, hook_sections};
use super::unwind::{self, Placed};
use super::{CodeOptions, alignment, check, compile, each_function, link_name, standalone};
use crate::exec::assembler::Source;
use crate::exec::codegen::{Code, Machine, Reference};
use crate::ir::{Datum, Declaration, Function, Global, IdMap, Linkage, Module, Symbol, Visibility};
use crate::{Error, Result, parallel};

/// Compiles a module to an ELF object for the target of `options`, which `cc` links into an executable or a
/// shared library.
pub fn object(module: &Module, options: &CodeOptions) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let written = ObjectFile::new(module, options)?.0.write(&mut bytes);
    written.map(|()| bytes).map_err(|error| Error::new(format!("cannot write the object: {error}")))
}

/// An object that is ready to be written. Its long runs of zeros take no memory, even then.
pub struct ObjectFile(File);

impl ObjectFile {
    /// Compiles a module, as [`object()`] does.
    pub fn new(module: &Module, options: &CodeOptions) -> Result<Self> {
        let machine = options.machine()?;
        let (module, own) = standalone(module)?;
        let work = |func: &Function| compile(func.clone(), module.symbols(), own, options, false);
        let mut file = link(&module, &each_function(&module, machine, work)?, machine);
        let source = Source::of(&module);
        add_assembly(&mut file, &source, assemble(&source, machine)?).map(|()| Self(file))
    }

    /// The same without copying the bodies, whose memory then serves for the code. `module` is of no use afterwards.
    pub fn using_up(module: &mut Module, options: &CodeOptions) -> Result<Self> {
        let machine = options.machine()?;
        let (changed, own) = standalone(module)?;
        if let Cow::Owned(changed) = changed {
            *module = changed;
        }
        check(module, machine)?;
        // Only the bodies tell which assembly is in use.
        let pieces = module.assembly_in_use();
        let (symbols, functions) = module.functions_mut();
        let functions: Vec<_> = functions.collect();
        let size = |(_, func): &(Symbol, &mut Function)| func.value_bound();
        let work = |(symbol, func): (Symbol, &mut Function)| {
            Ok((symbol, compile(func.take_body(), symbols, own, options, false)?))
        };
        let (assembled, compiled) = parallel::both(
            functions.iter().map(size).sum(),
            || assemble(&Source::new(symbols, &pieces), machine),
            || parallel::map(functions, size, work),
        );
        let mut file = link(module, &compiled.into_iter().collect::<Result<Vec<_>>>()?, machine);
        let source = Source::new(module.symbols(), &pieces);
        add_assembly(&mut file, &source, assembled?).map(|()| Self(file))
    }

    /// Writes the bytes of the file.
    pub fn write(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let mut buffer = StreamingBuffer::new(out);
        self.0.write(&mut buffer).map_err(io::Error::other)?;
        buffer.result()
    }
}

fn link(module: &Module, compiled: &[(Symbol, Code)], machine: Machine) -> File {
    let mut code = IdMap::new();
    compiled.iter().for_each(|(symbol, its_code)| code[*symbol] = Some(its_code));
    let file = File {
        machine: machine.elf().machine,
        sections: Vec::new(),
        symbols: Vec::new(),
        groups: Vec::new(),
    };
    Builder { module, machine, code, file, ids: IdMap::new(), library: BTreeMap::new() }.build()
}

struct Builder<'a> {
    module: &'a Module,
    machine: Machine,
    code: IdMap<Symbol, Option<&'a Code>>,
    file: File,
    /// Symbols are added when they are first needed, so that an unused declaration asks for nothing.
    ids: IdMap<Symbol, Option<usize>>,
    /// Those of the C functions that code calls without the module declaring them.
    library: BTreeMap<&'static str, usize>,
}

impl<'a> Builder<'a> {
    fn build(mut self) -> File {
        let sections = Sections::of(self.module).list;
        for (index, section) in sections.iter().enumerate() {
            let mut out = empty(section);
            section.members.iter().for_each(|&member| self.place(&mut out, index, member));
            self.file.sections.push(out);
        }
        let (described, files) = (self.described(), self.module.symbols().file_table());
        let lines = described.iter().map(|it| it.lines.len()).sum();
        let describe = || dwarf::sections(&described, files);
        let ((), debug_info) = parallel::both(lines, || self.fill(&sections), describe);
        self.file.add_debug_sections(debug_info, self.machine);
        // Without this section, the linker makes the stack executable.
        let name = ".note.GNU-stack".into();
        let note = elf_file::Section { name, kind: elf::SHT_PROGBITS, ..Default::default() };
        self.file.sections.push(note);
        self.file
    }

    /// Adds all but the debug information, once the members of the `sections` have their places.
    fn fill(&mut self, sections: &[Section]) {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, section) in sections.iter().enumerate() {
            let mut out = std::mem::take(&mut self.file.sections[index]);
            section.members.iter().for_each(|&member| self.put(&mut out, member));
            self.file.sections[index] = out;
            section.comdat.into_iter().for_each(|key| groups.entry(key).or_default().push(index));
        }
        groups.into_iter().for_each(|(key, sections)| self.add_group(key, sections));
        hook_sections(self.module).iter().for_each(|section| self.add_hooks(section));
        self.add_unwind_tables();
        self.add_commons();
        self.add_aliases();
    }

    /// Makes room for a function or global in the section that will have this `index`.
    fn place(&mut self, out: &mut elf_file::Section, index: usize, symbol: Symbol) {
        let declared = &self.module.symbols()[symbol];
        let align = alignment(declared, self.machine).into();
        let size = self.code[symbol].map_or(declared.room(), |code| code.bytes.len() as u64);
        let offset = out.size.next_multiple_of(align);
        self.define(symbol, Place::Within { section: index, offset }, size);
        out.size = offset + size;
        out.align = out.align.max(align);
        if self.machine.elf().has_mapping_symbols && out.flags & elf::SHF_EXECINSTR != 0 {
            let data = self.code[symbol].map_or(size, |code| code.data_len.into());
            self.add_mapping_symbols(index, [offset, out.size - data, out.size]);
        }
    }

    /// The section and the offset of what this object defines.
    fn place_of(&self, symbol: Symbol) -> Option<(usize, u64)> {
        match self.file.symbols[self.ids[symbol]?].place {
            Place::Within { section, offset } => Some((section, offset)),
            Place::Undefined | Place::Common { .. } => None,
        }
    }

    fn put(&mut self, out: &mut elf_file::Section, symbol: Symbol) {
        let (_, offset) = self.place_of(symbol).expect("a member has a place");
        let global = self.module.symbols()[symbol].global();
        if let Some(code) = self.code[symbol] {
            self.put_code(out, offset, code);
        } else if let Some(global) = global.filter(|global| !global.is_zero()) {
            self.put_global(out, offset, global);
        }
    }

    /// A linker works around a processor's errata only in what is marked as instructions.
    fn add_mapping_symbols(&mut self, section: usize, [start, data, end]: [u64; 3]) {
        let parts = [("$x", start..data), ("$d", data..end)];
        for (name, part) in parts.into_iter().filter(|(_, part)| !part.is_empty()) {
            self.add(elf_file::Symbol {
                binding: elf::STB_LOCAL,
                place: Place::Within { section, offset: part.start },
                ..elf_file::Symbol::undefined(name.to_owned())
            });
        }
    }

    fn put_code(&mut self, out: &mut elf_file::Section, start: u64, code: &Code) {
        out.contents.put(start, &code.bytes);
        for relocation in &code.relocations {
            let symbol = match relocation.reference {
                Reference::Address(to)
                | Reference::Slot(to)
                | Reference::Callee(to)
                | Reference::ThreadLocal(to) => self.id(to),
                Reference::Helper(helper) => {
                    self.library_function(helper.c_name().expect("the others need an engine"))
                }
            };
            out.relocations.push(Relocation {
                offset: start + u64::from(relocation.offset),
                kind: (self.machine.elf().in_code)(&code.bytes, relocation),
                symbol,
                addend: relocation.addend.into(),
            });
        }
    }

    fn put_global(&mut self, out: &mut elf_file::Section, start: u64, global: &Global) {
        for (offset, datum) in global.pieces() {
            let at = start + offset;
            match *datum {
                Datum::Zero(_) => {}
                Datum::Bytes(ref bytes) => out.contents.put(at, bytes),
                Datum::Scalar(number) => {
                    out.contents.put(at, &number.bits().to_le_bytes()[..datum.size() as usize]);
                }
                Datum::Address(to, addend) => self.put_address(out, at, to, addend),
            }
        }
    }

    fn put_address(&mut self, out: &mut elf_file::Section, offset: u64, to: Symbol, addend: i64) {
        let kind = self.machine.elf().absolute;
        out.relocations.push(Relocation { offset, kind, symbol: self.id(to), addend });
    }

    fn add_hooks(&mut self, section: &Section) {
        let size = 8 * section.members.len() as u64;
        let mut out = elf_file::Section { size, align: 8, ..empty(section) };
        for (&function, offset) in section.members.iter().zip((0..).step_by(8)) {
            self.put_address(&mut out, offset, function, 0);
        }
        self.file.sections.push(out);
    }

    fn add_unwind_tables(&mut self) {
        let mut functions = Vec::new();
        for (symbol, _) in self.module.functions() {
            if let Some((code, (section, offset))) = self.code[symbol].zip(self.place_of(symbol)) {
                let named = code.handlers.iter().flat_map(|table| table.addresses());
                named.for_each(|(_, symbol)| _ = self.id(symbol));
                functions.push(Placed { code, section, offset });
            }
        }
        let id = |symbol| self.ids[symbol].expect("it was just added");
        unwind::add_tables(&mut self.file, self.machine, &functions, id);
    }

    fn add_commons(&mut self) {
        for (symbol, declared) in self.module.symbols().iter().filter(|(_, it)| it.is_common()) {
            let align = alignment(declared, self.machine).into();
            self.define(symbol, Place::Common { align }, declared.room());
        }
    }

    fn add_aliases(&mut self) {
        for alias in self.module.symbols().aliases() {
            let target = self.id(alias.target);
            let elf_file::Symbol { mut place, size, .. } = self.file.symbols[target];
            if let Place::Within { offset, .. } = &mut place {
                *offset = offset.wrapping_add_signed(alias.offset);
            }
            self.define(alias.symbol, place, size.saturating_sub(alias.offset.cast_unsigned()));
        }
    }

    fn described(&self) -> Vec<Described<'a>> {
        let describe = |(symbol, func): (Symbol, _)| {
            let code = self.code[symbol].filter(|code| !code.lines.is_empty())?;
            let defined = &self.file.symbols[self.ids[symbol]?];
            let Place::Within { section, offset } = defined.place else { return None };
            Some(Described {
                info: Function::debug_info(func),
                is_external: defined.binding != elf::STB_LOCAL,
                start: Address::Symbol { symbol: section, addend: offset as i64 },
                size: defined.size,
                lines: &code.lines,
            })
        };
        self.module.functions().filter_map(describe).collect()
    }

    fn add_group(&mut self, key: &str, sections: Vec<usize>) {
        let key = self.add(elf_file::Symbol {
            binding: elf::STB_LOCAL,
            place: Place::Within { section: sections[0], offset: 0 },
            ..elf_file::Symbol::undefined(key.to_owned())
        });
        self.file.groups.push(Group { key, sections });
    }

    fn define(&mut self, symbol: Symbol, place: Place, size: u64) {
        let id = self.id(symbol);
        self.file.symbols[id].place = place;
        self.file.symbols[id].size = size;
    }

    fn id(&mut self, symbol: Symbol) -> usize {
        let known = self.ids[symbol];
        let id = known.unwrap_or_else(|| self.add(elf_symbol(&self.module.symbols()[symbol])));
        *self.ids[symbol].insert(id)
    }

    fn library_function(&mut self, name: &'static str) -> usize {
        let symbols = self.module.symbols();
        match symbols.find(name).filter(|&own| symbols[own].linkage() != Linkage::Internal) {
            Some(own) => self.id(own),
            None => *self.library.entry(name).or_insert_with(|| {
                self.file.symbols.push(elf_file::Symbol::undefined(name.to_owned()));
                self.file.symbols.len() - 1
            }),
        }
    }

    fn add(&mut self, symbol: elf_file::Symbol) -> usize {
        self.file.symbols.push(symbol);
        self.file.symbols.len() - 1
    }
}

fn empty(section: &Section) -> elf_file::Section {
    let Section { ref name, kind, flags, .. } = *section;
    elf_file::Section { name: name.clone(), kind, flags, ..Default::default() }
}

fn elf_symbol(declared: &Declaration) -> elf_file::Symbol {
    let kind = match declared.signature() {
        _ if declared.is_thread_local() => elf::STT_TLS,
        _ if !declared.is_defined_or_alias() => elf::STT_NOTYPE,
        Some(_) => elf::STT_FUNC,
        None => elf::STT_OBJECT,
    };
    let binding = match declared.linkage() {
        Linkage::Internal => elf::STB_LOCAL,
        Linkage::Weak if !declared.is_common() => elf::STB_WEAK,
        Linkage::Weak | Linkage::External => elf::STB_GLOBAL,
    };
    let visibility = match declared.visibility() {
        None => elf::STV_DEFAULT,
        Some(Visibility::Protected) => elf::STV_PROTECTED,
        Some(Visibility::Hidden) => elf::STV_HIDDEN,
    };
    elf_file::Symbol {
        kind,
        binding,
        visibility,
        ..elf_file::Symbol::undefined(link_name(declared))
    }
}
