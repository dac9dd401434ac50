//! A module as text for the GNU assembler, with the IR beside the code that was made from it.

use std::fmt::Write;

use object::elf;

use super::sections::{Section, Sections, hook_sections};
use super::{CodeOptions, alignment, compile, each_function, link_name, standalone};
use crate::Result;
use crate::exec::codegen::{Machine, Reference};
use crate::ir::{
    Alias, Datum, Declaration, Function, Id, IdSet, Linkage, Module, Symbols, Visibility, path_in,
};
use crate::transform::block_functions::BlockFunctions;

/// Compiles a module to assembly text for the target of `options`, which `cc` assembles. The IR is in
/// its comments.
pub fn assembly(module: &Module, options: &CodeOptions) -> Result<String> {
    let machine = options.machine()?;
    let (module, own) = standalone(module)?;
    let module = &*module;
    let symbols = module.symbols();
    let listings = each_function(module, machine, |func| listing(func, symbols, own, options))?;
    let sections = Sections::of(module);
    let section_of = |symbol| &sections.list[sections.index[symbol]];
    let mut out = String::from("\t.text\n");
    declare_files(&mut out, module);
    let mut is_in_text = true;
    for (symbol, code) in listings {
        let section = section_of(symbol);
        let is_text = section.name == ".text" && section.comdat.is_none();
        if !(is_text && is_in_text) {
            enter(&mut out, section);
        }
        is_in_text = is_text;
        define(&mut out, &symbols[symbol], machine, &code);
    }
    for (symbol, declared) in symbols.iter() {
        if let Some(alias) = symbols.alias(symbol) {
            define_alias(&mut out, alias, symbols);
        } else if declared.is_common() {
            bind(&mut out, declared);
            let align = alignment(declared, machine);
            _ = writeln!(out, "\t.comm {},{},{align}", name(declared), declared.room());
        } else if declared.global().is_some() {
            enter(&mut out, section_of(symbol));
            define(&mut out, declared, machine, &data(declared, symbols));
        }
    }
    declare_used(&mut out, module);
    for piece in module.assembly_in_use() {
        _ = write!(out, "\n{}", module.symbols()[piece].assembly_source());
    }
    for section in hook_sections(module) {
        enter(&mut out, &section);
        out.push_str("\t.balign 8\n");
        section.members.iter().for_each(|&it| _ = writeln!(out, "\t.quad {}", name(&symbols[it])));
    }
    Ok(out + "\n\t.section .note.GNU-stack,\"\",@progbits\n")
}

/// The part of [`assembly`] that is the body of one function, which must be valid.
pub fn function_assembly(
    func: &Function,
    symbols: &Symbols,
    options: &CodeOptions,
) -> Result<String> {
    listing(func, symbols, None, options)
}

fn listing(
    func: &Function,
    symbols: &Symbols,
    own: Option<BlockFunctions>,
    options: &CodeOptions,
) -> Result<String> {
    let machine = options.machine()?;
    let code = compile(func.clone(), symbols, own, options, true)?;
    let number = symbols.find(func.name()).map_or(0, Id::index);
    Ok(machine.listing(&code, &format!(".L{number}_"), |reference| match reference {
        Reference::Address(to)
        | Reference::Slot(to)
        | Reference::Callee(to)
        | Reference::ThreadLocal(to) => name(&symbols[to]),
        Reference::Helper(helper) => helper.c_name().expect("the others need an engine").into(),
    }))
}

/// Numbers the source files for `.loc`, from one.
fn declare_files(out: &mut String, module: &Module) {
    if module.functions().any(|(_, func)| func.debug_info().subprogram.is_some()) {
        let files = module.symbols().file_table();
        for (file, name) in (0..).zip(files.names()) {
            let path = path_in(&files.base(file), name).replace('\0', "$0$");
            _ = writeln!(out, "\t.file {} \"{}\"", file + 1, escaped(path.as_bytes()));
        }
    }
}

/// Says what is special about the symbols from outside. An unused one must ask for nothing.
fn declare_used(out: &mut String, module: &Module) {
    let symbols = module.symbols();
    let mut used: IdSet<_> = symbols.referenced_by_data().collect();
    used.extend(module.constructors().iter().chain(module.destructors()).copied());
    used.extend(module.functions().flat_map(|(_, func)| func.referenced_symbols()));
    for symbol in used.iter().filter(|&it| !symbols[it].is_defined_or_alias()) {
        bind(out, &symbols[symbol]);
    }
}

/// States the linkage and the visibility.
fn bind(out: &mut String, declared: &Declaration) {
    let linkage = match declared.linkage() {
        Linkage::Weak if !declared.is_common() => Some("weak"),
        Linkage::External if declared.is_defined_or_alias() => Some("globl"),
        _ => None,
    };
    for directive in linkage.into_iter().chain(declared.visibility().map(Visibility::name)) {
        _ = writeln!(out, "\t.{directive} {}", name(declared));
    }
}

/// Starts a definition, and gives its name.
fn introduce(out: &mut String, declared: &Declaration) -> String {
    let name = name(declared);
    let kind = if declared.signature().is_some() { "function" } else { "object" };
    out.push('\n');
    bind(out, declared);
    _ = writeln!(out, "\t.type {name},@{kind}");
    name
}

fn define(out: &mut String, declared: &Declaration, machine: Machine, body: &str) {
    let name = introduce(out, declared);
    _ = writeln!(out, "\t.balign {}", alignment(declared, machine));
    let [start, end] = match declared.signature() {
        Some(_) => ["\t.cfi_startproc\n", "\t.cfi_endproc\n"],
        None => ["", ""],
    };
    _ = write!(out, "{start}{name}:\n{body}\t.size {name},.-{name}\n{end}");
}

fn define_alias(out: &mut String, Alias { symbol, target, offset }: Alias, symbols: &Symbols) {
    let own = introduce(out, &symbols[symbol]);
    _ = writeln!(out, "\t.set {own},{}{offset:+}", name(&symbols[target]));
    if let Some(global) = symbols[target].global() {
        _ = writeln!(out, "\t.size {own},{}", global.size().saturating_sub(offset.cast_unsigned()));
    }
}

fn enter(out: &mut String, section: &Section) {
    const LETTERS: [(u32, char); 6] = [
        (elf::SHF_ALLOC, 'a'),
        (elf::SHF_WRITE, 'w'),
        (elf::SHF_EXECINSTR, 'x'),
        (elf::SHF_GROUP, 'G'),
        (elf::SHF_TLS, 'T'),
        (elf::SHF_GNU_RETAIN, 'R'),
    ];
    let flags = LETTERS.iter().filter(|(flag, _)| section.flags & flag != 0);
    let flags: String = flags.map(|(_, letter)| letter).collect();
    let kind = match section.kind {
        elf::SHT_NOBITS => "nobits",
        elf::SHT_NOTE => "note",
        elf::SHT_PREINIT_ARRAY => "preinit_array",
        elf::SHT_INIT_ARRAY => "init_array",
        elf::SHT_FINI_ARRAY => "fini_array",
        _ => "progbits",
    };
    let spell = |name: &str| match is_plain(name) {
        true => name.to_owned(),
        false => format!("\"{}\"", escaped(name.as_bytes())),
    };
    let group = section.comdat.map_or(String::new(), |key| format!(",{},comdat", spell(key)));
    _ = writeln!(out, "\n\t.section {},\"{flags}\",@{kind}{group}", spell(&section.name));
}

fn data(declared: &Declaration, symbols: &Symbols) -> String {
    let Some(global) = declared.global().filter(|global| !global.is_zero()) else {
        return zeros(declared.room());
    };
    let line = |(_, datum): (u64, &Datum)| match datum {
        Datum::Bytes(bytes) => format!("\t.ascii \"{}\"\n", escaped(bytes)),
        Datum::Scalar(constant) if constant.ty().bytes() == 1 => {
            format!("\t.byte {}\n", constant.bits())
        }
        Datum::Scalar(constant) => {
            format!("\t.{}byte {}\n", constant.ty().bytes(), constant.bits())
        }
        Datum::Zero(count) => zeros(*count),
        Datum::Address(to, offset) => format!("\t.quad {}{offset:+}\n", name(&symbols[*to])),
    };
    global.pieces().map(line).collect()
}

fn zeros(count: u64) -> String {
    if count == 0 { String::new() } else { format!("\t.zero {count}\n") }
}

/// Whether a name needs no quotes.
fn is_plain(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'))
        && !name.starts_with(|c: char| c.is_ascii_digit())
}

fn escaped(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    bytes.iter().map(escape).collect()
}

/// Assemblers read no escapes in a name, so what they would misread is spelt with `$`.
fn name(declared: &Declaration) -> String {
    let mut name = link_name(declared);
    // Such a name might be a section's.
    if name.starts_with('.') && declared.linkage() == Linkage::Internal {
        name.insert_str(0, ".L");
    }
    if is_plain(&name) {
        return name;
    }
    let spell =
        |c: char| match c.is_control() || matches!(c, '"' | '\\' | '@' | ',' | ';' | '%' | '#') {
            true => format!("${:x}$", u32::from(c)),
            false => c.to_string(),
        };
    format!("\"{}\"", name.chars().map(spell).collect::<String>())
}
