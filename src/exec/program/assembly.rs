//! Loading what the system's assembler makes of a module's assembly.
//!
//! ```text
//! code sections │ a jump for each symbol ║ the address of each symbol │ data sections
//! ```
//!
//! The jumps and the addresses do for it what a PLT and a GOT do for a library.

use object::elf;
use rustc_hash::FxHashMap;

use super::relocate::{self, JUMP_SIZE, Route};
use super::resolve::Uses;
use super::{Tables, Unit};
use crate::exec::assembler::{Object, Section, Source, Symbol};
use crate::exec::codegen::Machine;
use crate::exec::system::{Libraries, Pages};
use crate::ir::{self, Module, Position, Symbols};
use crate::{Error, Result};

/// These say nothing that matters within one program.
const IDLE: &[&str] = &[".globl", ".global", ".hidden", ".protected", ".ident", ".file"];
/// Code must reach all of it by 32-bit offsets.
const MAX_SIZE: u64 = 1 << 30;

/// The assembly of a module that is being loaded.
#[derive(Default)]
pub(super) struct Assembly {
    object: Object,
    layout: Layout,
    pages: Option<Pages>,
    /// The numbers of the symbols that it defines.
    definitions: FxHashMap<String, usize>,
    /// The address of each symbol that the module does not know.
    outside: FxHashMap<usize, usize>,
    versions: Vec<(String, String)>,
    /// Of its first piece.
    position: Option<Position>,
}

/// Offsets in the pages.
#[derive(Default)]
struct Layout {
    /// Of each section that is loaded, and of each common symbol.
    sections: FxHashMap<usize, usize>,
    commons: FxHashMap<usize, usize>,
    jumps: usize,
    addresses: usize,
    size: usize,
}

impl Assembly {
    /// Runs the assembler if there is work for it. What the text names joins the module's `uses`.
    pub fn new(module: &Module, uses: &mut Uses) -> Result<Self> {
        let mut source = Source::of(module);
        let versions = std::mem::take(&mut source.versions);
        if source.has_only(IDLE) {
            return Ok(Self { versions, ..Self::default() });
        }
        let object = source.assemble(Machine::host(true))?;
        if let Some((word, fault)) = fault(&object, module.symbols()) {
            let error = Error::new(format!("an engine cannot load assembly with {fault}"));
            return Err(source.locate(error.with_help("compile it with `-emit=obj`"), word));
        }
        for undefined in object.symbols.iter().filter(|it| it.is_undefined()) {
            uses.used.extend(module.symbols().find(&undefined.name));
            uses.taken.extend(module.symbols().find(&undefined.name));
        }
        let defined = object.symbols.iter().enumerate().filter(|(_, it)| !it.is_undefined());
        let definitions = defined.map(|(number, it)| (it.name.clone(), number)).collect();
        let layout = Layout::of(&object);
        let pages = Some(Pages::zeroed(layout.size)?);
        let position = source.position();
        Ok(Self { object, layout, pages, definitions, versions, position, ..Self::default() })
    }

    /// The address that the assembly gives to a name which the module declares.
    pub fn find(&self, name: &str, libraries: &Libraries) -> Option<usize> {
        match self.versions.iter().find(|(known, _)| known == name) {
            Some((_, versioned)) if !self.definitions.contains_key(name) => {
                libraries.find(versioned)
            }
            _ => self.own_address(*self.definitions.get(name)?),
        }
    }

    /// Looks for what the text uses and the module does not declare.
    pub fn resolve(&mut self, symbols: &Symbols, tables: &Tables) -> Result<()> {
        let relocations = self.object.sections.iter().filter(|it| is_loaded(it));
        for number in relocations.flat_map(|it| &it.relocations).map(|it| it.symbol) {
            let symbol @ Symbol { name, .. } = &self.object.symbols[number];
            if !symbol.is_undefined() || symbols.find(name).is_some() {
                continue;
            }
            let known = tables.names.find(name).map(|entry| entry.address());
            let found = known.or_else(|| self.find(name, &tables.libraries)).or(tables.find(name));
            let address =
                found.or((symbol.binding == elf::STB_WEAK).then_some(0)).ok_or_else(|| {
                    let error = Error::new(format!("undefined symbol `{name}` in assembly"));
                    symbols.locate(error.with_help(Libraries::ADVICE), self.position)
                })?;
            self.outside.insert(number, address);
        }
        Ok(())
    }

    /// Makes it ready to run, once the symbols of `unit` have their addresses.
    pub fn install(mut self, unit: &Unit, symbols: &Symbols) -> Result<Option<Pages>> {
        let Some(start) = self.pages.as_ref().map(Pages::start) else { return Ok(None) };
        // SAFETY: the pages have this size, and nothing else uses them yet.
        let image = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, self.layout.size) };
        let jump = |number| self.layout.jumps + number * JUMP_SIZE;
        let word = |number: usize| self.layout.addresses + number * size_of::<u64>();
        let mut addresses = Vec::new();
        for (number, symbol) in self.object.symbols.iter().enumerate() {
            let ours = symbols.find(&symbol.name).filter(|_| symbol.is_undefined());
            let (address, callee) = self.address_and_callee(number, ours, unit);
            image[jump(number)..][..JUMP_SIZE].copy_from_slice(&relocate::jump(callee));
            image[word(number)..][..8].copy_from_slice(&(address as u64).to_le_bytes());
            addresses.push(address);
        }
        for (number, section) in self.object.sections.iter().enumerate() {
            let Some(&offset) = self.layout.sections.get(&number) else { continue };
            image[offset..][..section.bytes.len()].copy_from_slice(&section.bytes);
            for relocation in &section.relocations {
                let symbol = &self.object.symbols[relocation.symbol];
                let target = match relocate::route(relocation.kind) {
                    Some(Route::Call) if symbol.is_undefined() => start + jump(relocation.symbol),
                    Some(Route::Word) => start + word(relocation.symbol),
                    _ => addresses[relocation.symbol],
                };
                let target = (target as u64).wrapping_add_signed(relocation.addend);
                let field = &mut image[offset + relocation.offset as usize..];
                if relocate::apply(relocation.kind, field, target).is_none() {
                    return Err(symbols.locate(out_of_reach(symbol), self.position));
                }
            }
        }
        let pages = self.pages.take();
        let code = |pages: &Pages| pages.start()..pages.start() + self.layout.addresses;
        pages.iter().try_for_each(|pages| pages.make_executable(code(pages)))?;
        Ok(pages)
    }

    /// A function that a library has yet to supply has no address, but can be called by its stub.
    fn address_and_callee(
        &self,
        number: usize,
        ours: Option<ir::Symbol>,
        unit: &Unit,
    ) -> (usize, usize) {
        let Some(symbol) = ours else {
            let address = self.outside.get(&number).copied().or(self.own_address(number));
            return (address.unwrap_or(0), address.unwrap_or(0));
        };
        match unit.address(symbol) {
            0 => (0, unit.entry(symbol).callee()),
            address => (address, address),
        }
    }

    fn own_address(&self, number: usize) -> Option<usize> {
        let symbol = &self.object.symbols[number];
        let offset = match symbol.section {
            elf::SHN_ABS => return Some(symbol.value as usize),
            elf::SHN_COMMON => self.layout.commons[&number],
            section => {
                self.layout.sections.get(&section.into())?.wrapping_add(symbol.value as usize)
            }
        };
        Some(self.pages.as_ref()?.start().wrapping_add(offset))
    }
}

impl Layout {
    fn of(object: &Object) -> Self {
        let mut this = Self::default();
        let count = object.symbols.len() as u64;
        this.add_sections(object, elf::SHF_EXECINSTR);
        this.jumps = this.add(count * JUMP_SIZE as u64, JUMP_SIZE as u64);
        this.addresses = this.add(8 * count + 1, Pages::GRANULE as u64);
        this.add_sections(object, 0);
        for (number, symbol) in object.symbols.iter().enumerate() {
            if symbol.section == elf::SHN_COMMON {
                let offset = this.add(symbol.size, symbol.value.max(1));
                this.commons.insert(number, offset);
            }
        }
        this
    }

    fn add_sections(&mut self, object: &Object, execute: u32) {
        for (number, section) in object.sections.iter().enumerate() {
            if is_loaded(section) && section.flags & elf::SHF_EXECINSTR == execute {
                let offset = self.add(section.size, section.align);
                self.sections.insert(number, offset);
            }
        }
    }

    fn add(&mut self, size: u64, align: u64) -> usize {
        let offset = self.size.next_multiple_of(align as usize);
        self.size = offset + size as usize;
        offset
    }
}

fn is_loaded(section: &Section) -> bool {
    section.flags & elf::SHF_ALLOC != 0 && section.name != ".eh_frame"
}

/// What only a linker could do for `object`, and a word of the text by which to find it.
fn fault<'a>(object: &'a Object, symbols: &Symbols) -> Option<(&'a str, String)> {
    /// What the pages are certain to have.
    const MAX_ALIGN: u64 = 4096;
    let in_section = |section: &'a Section| {
        let Section { name, .. } = section;
        let is_plain = matches!(section.kind, elf::SHT_PROGBITS | elf::SHT_NOBITS | elf::SHT_NOTE)
            && section.flags & elf::SHF_TLS == 0
            && (section.size <= MAX_SIZE && section.align <= MAX_ALIGN)
            && ![".init", ".fini", ".ctors", ".dtors"].iter().any(|it| name.starts_with(it))
            && symbols.iter().all(|(_, it)| it.section_bound().is_none_or(|it| it.0 != name));
        if !is_plain {
            return Some((&name[..], format!("the section `{name}`")));
        }
        let unknown = section.relocations.iter().find(|it| relocate::route(it.kind).is_none())?;
        let name = &object.symbols[unknown.symbol].name;
        Some((&name[..], format!("a relocation of type {} against `{name}`", unknown.kind)))
    };
    let in_symbol = |symbol: &'a Symbol| {
        let Symbol { name, .. } = symbol;
        let is_defined_twice = !symbol.is_undefined()
            && symbol.binding != elf::STB_LOCAL
            && symbols.find(name).is_some_and(|it| symbols[it].is_defined_or_alias());
        let is_vast = symbol.section == elf::SHN_COMMON
            && (symbol.size > MAX_SIZE || symbol.value > MAX_ALIGN);
        (is_defined_twice || is_vast || symbol.kind == elf::STT_GNU_IFUNC)
            .then(|| (&name[..], format!("this definition of `{name}`")))
    };
    let loaded = object.sections.iter().filter(|it| is_loaded(it));
    loaded.filter_map(in_section).chain(object.symbols.iter().filter_map(in_symbol)).next()
}

fn out_of_reach(symbol: &Symbol) -> Error {
    let name = if symbol.name.is_empty() { "its own data" } else { &format!("`{}`", symbol.name) };
    Error::new(format!("assembly cannot reach {name} from where an engine has put it"))
        .with_help("make the text position-independent, or pass the address in a register")
}
