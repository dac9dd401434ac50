//! Compiling ahead of time: a module as an object file, or as assembly text.
//!
//! Such code needs no engine. It runs on the system's stack, and a trap is an illegal instruction.

mod assembly;
mod object;
mod options;

pub use assembly::{assembly, function_assembly};
pub use object::object;
pub use options::{Architecture, CodeOptions, Cpu};

use super::codegen::{self, Code, Helper, Machine};
use super::foreign;
use crate::ir::{Datum, Declaration, Function, Global, Linkage, Module, Symbol, Symbols};
use crate::{Result, parallel};

/// Refuses settings that contradict each other, before there is a module to compile.
pub fn check_code_options(options: &CodeOptions) -> Result<()> {
    options.machine().map(drop)
}

fn compile(func: &Function, symbols: &Symbols, machine: Machine, notes: bool) -> Result<Code> {
    let options = codegen::Options { machine, standalone: true, notes };
    codegen::compile(func.clone(), symbols, options)
}

/// Does `work` for each function of `module`, on all cores.
fn each_function<T: Send>(
    module: &Module,
    machine: Machine,
    work: impl Fn(&Function) -> Result<T> + Sync + Send,
) -> Result<Vec<(Symbol, T)>> {
    module.verify()?;
    foreign::check_object(module, machine.convention().attribute())?;
    let work = |(symbol, func)| work(func).map(|done| (symbol, done));
    parallel::map(module.functions().collect(), |(_, func)| func.value_bound(), work)
        .into_iter()
        .collect()
}

/// The name by which the linker knows a symbol. One of the module's own must not hide a helper's, or the linker's.
fn link_name(declared: &Declaration) -> String {
    let hides = |helper: &Helper| helper.c_name() == Some(declared.name());
    let is_taken = Helper::ALL.iter().any(hides) || declared.name() == "_GLOBAL_OFFSET_TABLE_";
    let suffix = if is_taken && declared.linkage() == Linkage::Internal { ".internal" } else { "" };
    declared.name().replace('\0', "$0$") + suffix
}

/// Where a global goes.
#[derive(Clone, Copy)]
enum Section {
    Constants,
    /// Read-only once the loader has filled in the addresses.
    RelocatedConstants,
    Variables,
    Zeros,
}

impl Section {
    fn of(global: &Global) -> Self {
        let has = |wanted: fn(&Datum) -> bool| global.pieces().any(|(_, datum)| wanted(datum));
        match global.is_constant() {
            true if has(|datum| matches!(datum, Datum::Address(..))) => Self::RelocatedConstants,
            true => Self::Constants,
            false if has(|datum| !matches!(datum, Datum::Zero(_))) => Self::Variables,
            false => Self::Zeros,
        }
    }
}

/// The sections that list constructors and destructors. The second is run from its end.
fn hooks(module: &Module) -> impl Iterator<Item = (&'static str, Vec<Symbol>)> {
    let last_first = module.destructors().iter().rev().copied().collect();
    [(".init_array", module.constructors().to_vec()), (".fini_array", last_first)]
        .into_iter()
        .filter(|(_, list)| !list.is_empty())
}
