//! Writes a module as LLVM IR text that means the same.
//!
//! LLVM leaves undefined what we define, so shift counts are masked, divisions are guarded, float
//! conversions saturate, and no access claims an alignment. LLVM may assume nothing of a function by its
//! name, and [`memory`] deals with what it assumes of slots and addresses.

mod debug_info;
mod exceptions;
mod facts;
mod function;
mod hints;
mod hooks;
mod instruction;
mod memory;
mod spelling;
mod tail_calls;
mod vector;
mod x87;

use std::collections::BTreeSet;

use crate::ir::{Attrs, Constant, Datum, Global, Hook, IdMap, Module, Symbol, Symbols, Type};
use facts::{Keeper, linkage};
pub(super) use memory::call_block_functions;
use spelling::{Namer, join, type_name};
pub(super) use tail_calls::with_equal_prototypes;

/// The spelling of each symbol, with its `@`.
type SymbolNames = IdMap<Symbol, String>;

pub(super) fn export(module: &Module) -> String {
    let symbols = module.symbols();
    let mut namer = Namer::default();
    let names = symbol_names(module, &mut namer);
    let mut text = target(symbols) + &facts::comdats(symbols);
    text += &facts::assembly(module);
    let not_aliases = || symbols.iter().filter(|(_, it)| it.alias().is_none());
    for (symbol, _) in
        not_aliases().filter(|(_, it)| it.signature().is_none() && it.assembly().is_none())
    {
        text += &global(symbol, symbols, &names);
    }
    text += &facts::aliases(symbols, &names);
    let mut keeper = Keeper::new(symbols, &names);
    for hook in Hook::ALL {
        text += &hooks::hooks(hook, module, &names, &mut namer, &mut keeper);
    }
    text += &keeper.lists();
    text += &hints::symbol_annotations(symbols, &names, &mut namer);

    let functions: Vec<_> = module.functions().collect();
    let (locations, debug_nodes) = debug_info::nodes(module);
    let define = |(symbol, func): (Symbol, _)| {
        function::define(symbol, func, symbols, &names, locations[symbol].as_ref())
    };
    let mut intrinsics = BTreeSet::new();
    for (body, used) in crate::parallel::map(functions, |(_, func)| func.value_bound(), define) {
        text += &body;
        intrinsics.extend(used);
    }
    text.push('\n');
    for (symbol, declared) in not_aliases().filter(|(_, it)| !it.is_defined()) {
        if let Some(signature) = declared.signature() {
            let head = spelling::head(&names[symbol], signature, declared.attrs(), |_| "");
            text += &format!("declare {}{head} nobuiltin\n", linkage(declared));
        }
    }
    text.extend(intrinsics);
    text + &debug_nodes
}

/// Names the target if the module was made for another than the host, which LLVM would take.
fn target(symbols: &Symbols) -> String {
    let triples = [
        (Attrs::ABI_X86_64, "x86_64-unknown-linux-gnu"),
        (Attrs::ABI_AARCH64, "aarch64-unknown-linux-gnu"),
        (Attrs::ABI_APPLE, "arm64-apple-macosx"),
    ];
    let is_used = |abi| symbols.iter().any(|(_, it)| it.attrs().abi() == abi);
    let foreign = triples.iter().find(|&&(abi, _)| abi != Attrs::HOST_ABI && is_used(abi));
    foreign.map_or(String::new(), |(_, triple)| format!("target triple = \"{triple}\"\n"))
}

fn symbol_names(module: &Module, namer: &mut Namer) -> SymbolNames {
    let mut names = SymbolNames::new();
    // A name that LLVM reserves must change, and must not take one that can stay.
    let is_reserved = |name: &str| name.starts_with("llvm.") || name.contains(['\0', '\u{1}']);
    for reserved in [false, true] {
        for (symbol, declared) in
            module.symbols().iter().filter(|(_, it)| is_reserved(it.name()) == reserved)
        {
            let prefix = if reserved { "_" } else { "" };
            names[symbol] = namer.unique('@', &format!("{prefix}{}", declared.name()));
        }
    }
    names
}

fn global(symbol: Symbol, symbols: &Symbols, names: &SymbolNames) -> String {
    let name = &names[symbol];
    let declared = &symbols[symbol];
    let linkage = linkage(declared);
    let Some(global) = declared.global() else {
        return format!("{name} = {linkage}global [0 x i8], align 1\n");
    };
    let holds_bound = global.referenced_symbols().any(|it| symbols[it].section_bound().is_some());
    let kind = match global.is_constant() {
        true => "constant",
        // If LLVM saw the address, it would take that and the section's members for different objects.
        false if holds_bound => "externally_initialized global",
        false => "global",
    };
    let contents = match declared.is_common() {
        true => format!("[{} x i8] zeroinitializer", global.size()),
        false => contents(global, names),
    };
    format!("{name} = {linkage}{kind} {contents}{}\n", facts::placement(declared, ", "))
}

/// The type and the value: one piece as it is, several as a packed struct.
fn contents(global: &Global, names: &SymbolNames) -> String {
    let pieces: Vec<_> = global.pieces().map(|(_, datum)| piece(datum, names)).collect();
    if let [(ty, value)] = &pieces[..] {
        return format!("{ty} {value}");
    }
    let types = join(pieces.iter().map(|(ty, _)| ty));
    let values = join(pieces.iter().map(|(ty, value)| format!("{ty} {value}")));
    format!("<{{ {types} }}> <{{ {values} }}>")
}

fn piece(datum: &Datum, names: &SymbolNames) -> (String, String) {
    let bytes = format!("[{} x i8]", datum.size());
    match *datum {
        Datum::Bytes(ref text) => (bytes, format!("c{}", spelling::quoted(text))),
        Datum::Zero(_) => (bytes, "zeroinitializer".into()),
        Datum::Scalar(bit) if bit.ty() == Type::I1 => {
            piece(&Datum::Scalar(Constant::from_bits(Type::I8, bit.bits())), names)
        }
        Datum::Scalar(constant) => (type_name(constant.ty()).into(), spelling::constant(constant)),
        Datum::Address(symbol, 0) => ("ptr".into(), names[symbol].clone()),
        Datum::Address(symbol, offset) => {
            ("ptr".into(), format!("getelementptr (i8, ptr {}, i64 {offset})", names[symbol]))
        }
    }
}
