//! Adds to an object what the system's assembler makes of the module's assembly.

use object::elf;
use rustc_hash::FxHashMap;

use super::elf_file::{File, Place, Relocation, Section, Symbol};
use crate::exec::assembler::{self, Object, Source};
use crate::exec::codegen::Machine;
use crate::{Error, Result};

/// Gives no object where there is nothing to assemble.
pub(super) fn assemble(source: &Source, machine: Machine) -> Result<Option<Object>> {
    (!source.has_only(&[])).then(|| source.assemble(machine)).transpose()
}

/// Adds the `object` that `source` has become. The two sides meet by name, as if they were one text.
pub(super) fn add_assembly(file: &mut File, source: &Source, object: Option<Object>) -> Result<()> {
    if let Some(object) = object {
        let sections = add_sections(file, &object);
        let symbols = add_symbols(file, &object, &sections).map_err(|(name, fault)| {
            source.locate(Error::new(format!("`{name}` {fault}")), name)
        })?;
        for (theirs, ours) in object.sections.iter().zip(sections) {
            let Some(ours) = ours else { continue };
            let convert = |&assembler::Relocation { offset, kind, symbol, addend }: &_| {
                Some(Relocation { offset, kind, symbol: symbols[symbol]?, addend })
            };
            let relocations = theirs.relocations.iter().map(convert).collect::<Option<_>>();
            file.sections[ours].relocations = relocations.ok_or_else(|| {
                let fault =
                    format!("the section `{}` has a relocation without a symbol", theirs.name);
                source.locate(Error::new(fault), &theirs.name)
            })?;
        }
    }
    source.versions.iter().for_each(|(name, versioned)| add_version(file, name, versioned));
    Ok(())
}

/// Gives the new number of each section that is kept.
fn add_sections(file: &mut File, object: &Object) -> Vec<Option<usize>> {
    // Without these the linker only does less: it neither merges strings nor drops copies.
    let dropped = elf::SHF_MERGE | elf::SHF_STRINGS | elf::SHF_GROUP | elf::SHF_LINK_ORDER;
    let add = |section: &assembler::Section| {
        let assembler::Section { ref name, kind, flags, align, size, .. } = *section;
        let is_table = matches!(
            kind,
            elf::SHT_NULL | elf::SHT_SYMTAB | elf::SHT_STRTAB | elf::SHT_RELA | elf::SHT_GROUP
        );
        // These speak for the whole file.
        if is_table || matches!(&name[..], ".note.GNU-stack" | ".note.gnu.property") {
            return None;
        }
        let flags = flags & !dropped;
        let mut ours =
            Section { name: name.clone(), kind, flags, size, align, ..Section::default() };
        ours.contents.put(0, &section.bytes);
        file.sections.push(ours);
        Some(file.sections.len() - 1)
    };
    object.sections.iter().map(add).collect()
}

/// Gives the new number of each symbol that is kept; or else a name, and what is wrong with it.
fn add_symbols<'a>(
    file: &mut File,
    object: &'a Object,
    sections: &[Option<usize>],
) -> Result<Vec<Option<usize>>, (&'a str, &'static str)> {
    let named = file.symbols.iter().enumerate().map(|(number, it)| (it.name.clone(), number));
    let by_name: FxHashMap<_, _> = named.filter(|(name, _)| !name.is_empty()).collect();
    let add = |theirs: &'a assembler::Symbol| {
        let is_local = theirs.binding == elf::STB_LOCAL;
        let Some(new) = converted(theirs, object, sections) else {
            return if is_local { Ok(None) } else { Err((&theirs.name[..], "is in no section")) };
        };
        let known = by_name.get(&theirs.name).copied();
        match known.map(|number| &mut file.symbols[number]) {
            Some(ours) if theirs.is_undefined() => {
                if theirs.binding == elf::STB_WEAK {
                    ours.binding = elf::STB_WEAK;
                }
                ours.visibility = ours.visibility.max(theirs.visibility);
            }
            Some(ours) if matches!(ours.place, Place::Undefined) => *ours = new,
            Some(_) if !is_local => return Err((&theirs.name[..], "is also defined in assembly")),
            _ => {
                file.symbols.push(new);
                return Ok(Some(file.symbols.len() - 1));
            }
        }
        Ok(known)
    };
    object.symbols.iter().map(add).collect()
}

fn converted(
    theirs: &assembler::Symbol,
    object: &Object,
    sections: &[Option<usize>],
) -> Option<Symbol> {
    let assembler::Symbol { ref name, mut binding, kind, visibility, section, value, size } =
        *theirs;
    let place = match section {
        elf::SHN_UNDEF if name.is_empty() => return None,
        elf::SHN_UNDEF => Place::Undefined,
        elf::SHN_COMMON => Place::Common { align: value },
        _ => Place::Within { section: (*sections.get(usize::from(section))?)?, offset: value },
    };
    // Its group is gone, so other objects may keep their copies too.
    let in_group = object.sections.get(usize::from(section)).map(|it| it.flags & elf::SHF_GROUP);
    if in_group > Some(0) && binding == elf::STB_GLOBAL {
        binding = elf::STB_WEAK;
    }
    Some(Symbol { name: name.clone(), binding, kind, visibility, place, size })
}

/// A reference gets the version in place of its name, and a definition beside it.
fn add_version(file: &mut File, name: &str, versioned: &str) {
    let Some(symbol) = file.symbols.iter_mut().find(|it| it.name == name) else { return };
    if let Place::Undefined = symbol.place {
        symbol.name = versioned.replace("@@@", "@");
    } else {
        let other = Symbol { name: versioned.replace("@@@", "@@"), ..*symbol };
        file.symbols.push(other);
    }
}
