//! Linkage, and the facts about symbols.

use std::collections::BTreeSet;

use super::SymbolNames;
use super::spelling::{join, quoted};
use crate::ir::{Declaration, Extension, Linkage, Module, Symbols};

/// The linkage, the visibility and any `thread_local`, each with a space after it.
pub(super) fn linkage(declared: &Declaration) -> String {
    let linkage = match (declared.linkage(), declared.is_defined_or_alias()) {
        (Linkage::Internal, _) => "internal ",
        (Linkage::Weak, true) if declared.is_common() => "common ",
        (Linkage::Weak, true) => match (declared.is_discardable(), declared.is_interposable()) {
            (true, true) => "linkonce ",
            (true, false) => "linkonce_odr ",
            (false, true) => "weak ",
            (false, false) => "weak_odr ",
        },
        (Linkage::Weak, false) => "extern_weak ",
        (Linkage::External, false) if declared.signature().is_none() => "external ",
        (Linkage::External, _) => "",
    };
    let visibility = declared.visibility().map_or(String::new(), |it| format!("{} ", it.name()));
    let storage = if declared.is_thread_local() { "thread_local " } else { "" };
    format!("{linkage}{visibility}{storage}")
}

/// Where a definition goes. Each clause follows a `separator`.
pub(super) fn placement(declared: &Declaration, separator: &str) -> String {
    let section = declared.section().map(|name| format!("section {}", quoted(name.as_bytes())));
    let comdat = comdat(declared).map(|key| format!("comdat({key})"));
    let align = match declared.global() {
        Some(global) => Some(global.align()),
        None => Some(declared.function_align()).filter(|&align| align > 1),
    };
    let clauses = [section, comdat, align.map(|align| format!("align {align}"))];
    clauses.into_iter().flatten().map(|clause| format!("{separator}{clause}")).collect()
}

fn comdat(declared: &Declaration) -> Option<String> {
    let key = declared.comdat().filter(|_| declared.is_defined() && declared.section().is_some());
    key.map(|key| format!("${}", quoted(key.as_bytes())))
}

pub(super) fn comdats(symbols: &Symbols) -> String {
    let keys: BTreeSet<_> = symbols.iter().filter_map(|(_, declared)| comdat(declared)).collect();
    keys.iter().map(|key| format!("{key} = comdat any\n")).collect()
}

/// A function in assembly is also declared, which LLVM leaves to its assembler to resolve.
pub(super) fn assembly(module: &Module) -> String {
    let source: String =
        module.assembly_in_use().iter().map(|&it| module.symbols()[it].assembly_source()).collect();
    source.lines().map(|line| format!("module asm {}\n", quoted(line.as_bytes()))).collect()
}

pub(super) fn aliases(symbols: &Symbols, names: &SymbolNames) -> String {
    let mut text = String::new();
    for alias in symbols.aliases() {
        let declared = &symbols[alias.symbol];
        // The type only decides the kind and the size of the object's symbol.
        let size = symbols[alias.target].global().map_or(0, |global| global.size());
        let ty = match declared.signature() {
            Some(_) => "void ()".to_owned(),
            None => format!("[{} x i8]", size.saturating_sub(alias.offset.cast_unsigned())),
        };
        let target = match (&names[alias.target], alias.offset) {
            (name, 0) => format!("ptr {name}"),
            (name, offset) => format!("getelementptr (i8, ptr {name}, i64 {offset})"),
        };
        text += &format!("{} = {}alias {ty}, {target}\n", names[alias.symbol], linkage(declared));
    }
    text
}

/// The names of the symbols that LLVM must not remove.
pub(super) struct Keeper {
    pub used: Vec<String>,
    retained: Vec<String>,
}

impl Keeper {
    pub fn new(symbols: &Symbols, names: &SymbolNames) -> Self {
        let with = |fact: Extension| {
            let marked = symbols.iter().filter(|(_, declared)| declared.has(&fact));
            marked.map(|(symbol, _)| names[symbol].clone()).collect()
        };
        Self { used: with(Extension::Used), retained: with(Extension::Retain) }
    }

    pub fn lists(&self) -> String {
        let lists = [("llvm.used", &self.retained), ("llvm.compiler.used", &self.used)];
        let line = |(name, members): (&str, &Vec<String>)| {
            let addresses = join(members.iter().map(|member| format!("ptr {member}")));
            let list = format!("[{} x ptr] [{addresses}]", members.len());
            format!("@{name} = appending global {list}, section \"llvm.metadata\"\n")
        };
        lists.into_iter().filter(|(_, members)| !members.is_empty()).map(line).collect()
    }
}
