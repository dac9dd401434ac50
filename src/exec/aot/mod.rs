//! Compiling ahead of time: a module as an object file, or as assembly text.
//!
//! Such code needs no engine. It runs on the system's stack, and a trap is an illegal instruction.

mod assembled;
mod assembly;
mod debug_sections;
mod dwarf;
mod elf_file;
mod image;
mod object;
mod options;
mod sections;
mod unwind;

pub use assembly::{assembly, function_assembly};
pub(super) use image::DebuggerImage;
pub use object::{ObjectFile, object};
pub use options::{Architecture, CodeOptions, Cpu};

use std::borrow::Cow;

use super::codegen::{self, Code, Helper, Machine, Reference};
use crate::ir::{Declaration, Function, Global, Linkage, Module, Symbol, Symbols, foreign};
use crate::transform::block_functions::BlockFunctions;
use crate::transform::root_marker;
use crate::{Result, parallel};

/// Refuses settings that contradict each other, before there is a module to compile.
pub fn check_code_options(options: &CodeOptions) -> Result<()> {
    options.machine().map(drop)
}

/// The module as it needs no engine, with block functions of its own if the linker would not find the C library's.
fn standalone(module: &Module) -> Result<(Cow<'_, Module>, Option<BlockFunctions>)> {
    let module = root_marker::defined_in(module.without_trace_hints()?)?;
    Ok(match BlockFunctions::added_to(&module, |it| it.linkage() != Linkage::Internal)? {
        Some((module, own)) => (Cow::Owned(module), Some(own)),
        None => (module, None),
    })
}

fn compile(
    func: Function,
    symbols: &Symbols,
    own: Option<BlockFunctions>,
    options: &CodeOptions,
    notes: bool,
) -> Result<Code> {
    let lines = func.debug_info().subprogram.is_some();
    let options = codegen::Options {
        machine: options.machine()?,
        standalone: true,
        notes,
        lines,
        frame_pointer: false,
        // A debugger is to show every call.
        sibling_calls: options.sibling_calls && !lines,
    };
    let debug_info = func.shared_debug_info().unwrap_or_default();
    let mut code = codegen::compile(func, symbols, options)?;
    code.lines = codegen::line_table(&code.lines, &debug_info, symbols.file_table());
    for relocation in &mut code.relocations {
        relocation.reference = match (relocation.reference, own) {
            (Reference::Helper(Helper::Memmove), Some(own)) => Reference::Callee(own.copy),
            (Reference::Helper(Helper::Memset), Some(own)) => Reference::Callee(own.fill),
            (other, _) => other,
        };
    }
    Ok(code)
}

fn check(module: &Module, machine: Machine) -> Result<()> {
    module.verify()?;
    foreign::check_object(module, machine.convention().attribute())
}

/// Does `work` for each function of `module`, on all cores.
fn each_function<T: Send>(
    module: &Module,
    machine: Machine,
    work: impl Fn(&Function) -> Result<T> + Sync + Send,
) -> Result<Vec<(Symbol, T)>> {
    check(module, machine)?;
    let work = |(symbol, func)| work(func).map(|done| (symbol, done));
    parallel::map(module.functions().collect(), |(_, func)| func.value_bound(), work)
        .into_iter()
        .collect()
}

/// The name by which the linker knows a symbol. One of the module's own must not hide a helper's, or the linker's.
fn link_name(declared: &Declaration) -> String {
    let hides = |helper: &Helper| helper.c_name() == Some(declared.name());
    let is_taken = || Helper::ALL.iter().any(hides) || declared.name() == "_GLOBAL_OFFSET_TABLE_";
    let suffix =
        if declared.linkage() == Linkage::Internal && is_taken() { ".internal" } else { "" };
    without_zeros(declared.name()) + suffix
}

/// A zero would end a string in an object.
fn without_zeros(text: &str) -> String {
    if text.contains('\0') { text.replace('\0', "$0$") } else { text.to_owned() }
}

/// Of a function or global.
fn alignment(declared: &Declaration, machine: Machine) -> u32 {
    let of_code = || declared.function_align().max(machine.code_align() as u32);
    declared.global().map_or_else(of_code, Global::align)
}
