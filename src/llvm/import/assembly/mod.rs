//! Inline assembly, out of line: each statement becomes a function in assembly, which the IR calls.
//!
//! [`allocate`] picks a place for each operand that its [`constraint`] allows, [`template`] writes those
//! into the text, and [`wrapper`] surrounds that with moves from C's arguments and to C's results.

mod a64;
mod allocate;
mod constraint;
mod machine;
mod template;
mod wrapper;
mod x64;

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

pub(super) use constraint::{Constraint, Constraints};
pub(super) use template::is_idle;
pub(super) use wrapper::{Flow, MAX_DIRECT_RESULTS, Wrapper};

use super::abi::Abi;
use super::cursor::Cursor;
use super::target::Target;
use super::{Unit, refuse};
use crate::Result;
use crate::ir::assembly::is_plain_name;
use crate::ir::{Attrs, Declaration, Extension, Id, Linkage, Module, Position, Symbol};
use machine::Machine;

pub(super) struct Statement<'a> {
    pub template: &'a str,
    pub constraints: Constraints<'a>,
    pub is_intel: bool,
    pub is_volatile: bool,
    pub may_unwind: bool,
    /// Tells it from the other statements of the input.
    pub offset: usize,
}

/// What a statement's operand is, beside its constraint.
pub(super) struct Shape {
    /// The width of the value; for an indirect operand, of what it points to.
    pub bits: u32,
    pub known: Option<Known>,
}

/// An operand that can be written into the text.
#[derive(Clone)]
pub(super) enum Known {
    Number(i64),
    /// As the assembler spells it.
    Address(String),
}

/// What the statements of one input have asked for.
pub(super) struct Requests<'t> {
    text: &'t str,
    digest: OnceLock<u64>,
    /// By their names, each with its first use.
    wrappers: Mutex<BTreeMap<String, (String, Option<Position>)>>,
    /// The internal symbols that are operands, with the names that they must get.
    renamed: Mutex<BTreeMap<Symbol, String>>,
}

impl<'t> Requests<'t> {
    /// `text` is all of the input.
    pub fn new(text: &'t str) -> Self {
        let (digest, wrappers, renamed) = Default::default();
        Self { text, digest, wrappers, renamed }
    }

    /// Gives the name of the function with this body. Equal texts get equal names, in any input.
    pub fn add(&self, body: String, position: Option<Position>) -> String {
        let name = format!("asm.{:016x}", digest(&body));
        let mut wrappers = self.wrappers.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, first) = wrappers.entry(name.clone()).or_insert((body, position));
        let place = |position: &Option<Position>| position.map(|at| (at.line(), at.column()));
        *first = std::cmp::min_by_key(*first, position, place);
        name
    }

    /// How a text names a symbol. Linking may rename an internal one, so that needs a name of its own.
    pub fn spelling(&self, symbol: Symbol, declared: &Declaration) -> String {
        match declared.name() {
            _ if declared.linkage() == Linkage::Internal => {
                format!("asm.operand.{:x}", self.unique(symbol.index()))
            }
            name if is_plain_name(name) => name.to_owned(),
            name => format!("\"{}\"", name.escape_debug()),
        }
    }

    /// Notes that a text has used the [`spelling`](Self::spelling) of a symbol.
    pub fn add_operand(&self, symbol: Symbol, declared: &Declaration) {
        if declared.linkage() == Linkage::Internal {
            let name = self.spelling(symbol, declared);
            self.renamed.lock().unwrap_or_else(PoisonError::into_inner).insert(symbol, name);
        }
    }

    /// A number that no other input makes of any `number`.
    pub fn unique(&self, number: usize) -> u64 {
        self.digest.get_or_init(|| digest(self.text)).wrapping_add(number as u64)
    }

    /// Gives the wrappers their texts, and keeps what any text names.
    pub fn finish(self, abi: Attrs, module: &mut Module) -> Result<()> {
        for (symbol, name) in self.renamed.into_inner().unwrap_or_else(PoisonError::into_inner) {
            module.rename(symbol, &name)?;
        }
        let wrappers = self.wrappers.into_inner().unwrap_or_else(PoisonError::into_inner);
        for (name, (body, position)) in wrappers {
            // It is not declared if the function that asked for it was refused.
            let Some(symbol) = module.symbols().find(&name) else { continue };
            module.set_fact(symbol, Extension::Assembly(body));
            module.set_position(symbol, position);
            module.add_attrs(symbol, abi);
        }
        let names = module.names_in_assembly();
        let named: Vec<_> = names.iter().filter_map(|name| module.symbols().find(name)).collect();
        named.into_iter().for_each(|symbol| module.set_fact(symbol, Extension::Used));
        Ok(())
    }
}

/// Declares one symbol that holds all the `module asm` lines among `settings`.
pub(super) fn declare_module_text(
    settings: &[Cursor],
    unit: &Unit,
    module: &mut Module,
) -> Result<()> {
    let mut lines = settings.iter().filter(|it| it.next().word() == "asm").peekable();
    let Some(&&first) = lines.peek() else { return Ok(()) };
    let text: String = lines.map(|line| line.next().next().name().into_owned() + "\n").collect();
    if template::statements(&text, unit.target.abi()).is_empty() {
        return Ok(());
    }
    machine(&unit.target).map_err(|error| first.locate(error))?;
    let text = template::for_module(&text, unit.target.abi());
    let symbol = module.declare_global(&format!("asm.module.{:016x}", digest(&text)));
    let symbol = symbol.map_err(|error| first.locate(error))?;
    module.set_fact(symbol, Extension::Assembly(text));
    module.set_position(symbol, unit.position(&first));
    Ok(())
}

fn machine(target: &Target) -> Result<&'static dyn Machine> {
    match target.known_abi {
        Some(Abi::SystemV) => Ok(&x64::X64),
        Some(Abi::Aapcs64) => Ok(&a64::A64),
        Some(Abi::Apple) | None => Err(refuse::unsupported("assembly for this target")
            .with_help("compile with `--target=x86_64-linux-gnu` or `--target=aarch64-linux-gnu`")),
    }
}

/// FNV-1a, which unlike the hashers at hand is the same in every release and on every host.
fn digest(text: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}
