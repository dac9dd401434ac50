//! A module as text for the GNU assembler, with the IR beside the code that was made from it.

use std::fmt::Write;

use super::{CodeOptions, Section, compile, each_function, hooks, link_name};
use crate::Result;
use crate::exec::codegen::{Machine, Reference};
use crate::ir::{Datum, Declaration, Function, Global, Id, Linkage, Module, Symbols};

/// Compiles a module to assembly text for the target of `options`, which `cc` assembles. The IR is in
/// its comments.
pub fn assembly(module: &Module, options: &CodeOptions) -> Result<String> {
    let machine = options.machine()?;
    let symbols = module.symbols();
    let mut out = String::from("\t.text\n");
    for (symbol, code) in each_function(module, machine, |func| listing(func, symbols, machine))? {
        define(&mut out, &symbols[symbol], machine.code_align() as u32, &code);
    }
    for (_, declared) in symbols.iter() {
        if let Some(global) = declared.global() {
            _ = write!(out, "\n\t.section {}", section_name(Section::of(global)));
            define(&mut out, declared, global.align(), &data(global, symbols));
        } else if !declared.is_defined() && declared.linkage() == Linkage::Weak {
            _ = writeln!(out, "\t.weak {}", name(declared));
        }
    }
    for (section, list) in hooks(module) {
        _ = writeln!(out, "\n\t.section {section},\"aw\"\n\t.balign 8");
        list.iter().for_each(|&symbol| _ = writeln!(out, "\t.quad {}", name(&symbols[symbol])));
    }
    Ok(out + "\n\t.section .note.GNU-stack,\"\",@progbits\n")
}

/// The part of [`assembly`] that is the body of one function, which must be valid.
pub fn function_assembly(
    func: &Function,
    symbols: &Symbols,
    options: &CodeOptions,
) -> Result<String> {
    listing(func, symbols, options.machine()?)
}

fn listing(func: &Function, symbols: &Symbols, machine: Machine) -> Result<String> {
    let code = compile(func, symbols, machine, true)?;
    let number = symbols.find(func.name()).map_or(0, Id::index);
    Ok(machine.listing(&code, &format!(".L{number}_"), |reference| match reference {
        Reference::Address(to) | Reference::Slot(to) | Reference::Callee(to) => name(&symbols[to]),
        Reference::Helper(helper) => helper.c_name().expect("the others need an engine").into(),
    }))
}

fn define(out: &mut String, declared: &Declaration, align: u32, body: &str) {
    let name = name(declared);
    let kind = if declared.signature().is_some() { "function" } else { "object" };
    _ = match declared.linkage() {
        Linkage::Internal => writeln!(out),
        Linkage::Weak => writeln!(out, "\n\t.weak {name}"),
        _ => writeln!(out, "\n\t.globl {name}"),
    };
    _ = writeln!(out, "\t.type {name},@{kind}\n\t.balign {align}");
    _ = writeln!(out, "{name}:\n{body}\t.size {name},.-{name}");
}

fn section_name(section: Section) -> &'static str {
    match section {
        Section::Constants => ".rodata",
        Section::RelocatedConstants => ".data.rel.ro,\"aw\"",
        Section::Variables => ".data",
        Section::Zeros => ".bss",
    }
}

fn data(global: &Global, symbols: &Symbols) -> String {
    let line = |(_, datum): (u64, &Datum)| match datum {
        Datum::Bytes(bytes) => format!("\t.ascii \"{}\"\n", escaped(bytes)),
        Datum::Scalar(constant) if constant.ty().bytes() == 1 => {
            format!("\t.byte {}\n", constant.bits())
        }
        Datum::Scalar(constant) => {
            format!("\t.{}byte {}\n", constant.ty().bytes(), constant.bits())
        }
        Datum::Zero(0) => String::new(),
        Datum::Zero(count) => format!("\t.zero {count}\n"),
        Datum::Address(to, offset) => format!("\t.quad {}{offset:+}\n", name(&symbols[*to])),
    };
    // Even an empty global has an address of its own.
    if global.size() == 0 { "\t.zero 1\n".into() } else { global.pieces().map(line).collect() }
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
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
    if name.chars().all(is_plain) && !name.starts_with(|c: char| c.is_ascii_digit()) {
        return name;
    }
    let spell =
        |c: char| match c.is_control() || matches!(c, '"' | '\\' | '@' | ',' | ';' | '%' | '#') {
            true => format!("${:x}$", u32::from(c)),
            false => c.to_string(),
        };
    format!("\"{}\"", name.chars().map(spell).collect::<String>())
}
