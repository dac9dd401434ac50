//! Reads LLVM IR text.
//!
//! A quick [`outline`] finds the definitions. Types, attributes and headers are read next, and make
//! the [`Unit`]. With that fixed, each [`body`] goes from tokens straight to instructions, on all
//! cores. Whatever is not one of our scalars is split up by [`emit`]. Whatever has no lowering gets a
//! [`stand_in`], and the [`Draft`] decides whether that is an error.

mod abi;
mod alias;
mod annotations;
mod assembly;
mod attributes;
mod body;
mod cursor;
mod debug_info;
mod draft;
mod emit;
mod float_format;
mod header;
mod hooks;
mod ifunc;
mod initializer;
mod inline_copy;
mod lexer;
mod machine;
mod metadata;
mod no_builtin;
mod nodes;
mod outline;
mod placement;
mod reachable;
mod refuse;
mod rust;
mod stand_in;
mod target;
mod type_table;
mod types;
mod vocabulary;
mod warnings;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::ir::{
    Attrs, Extension, Function, IdSet, Linkage, Module, Op, Position, Signature, Symbol, Symbols,
};
use crate::{Error, Result, parallel};
use body::Lowered;
use cursor::Cursor;
pub use draft::{Draft, Purpose};
use header::{FunctionHeader, GlobalHeader, GlobalKind};
use lexer::Token;
use nodes::Nodes;
use stand_in::Refused;
use target::Target;
use type_table::TypeTable;
pub use warnings::Warning;

/// Edits a body, whose module has these symbols so far.
pub type Prepare<'a> = &'a (dyn Fn(&mut Function, &Symbols) -> Result<()> + Sync);

/// What spares work on an input that is linked with no other.
#[derive(Clone, Copy, Default)]
pub struct Shortcuts<'a> {
    /// In a large input, a body that this cannot lead to is not read. A trap takes its place.
    pub only_for: Option<Purpose<'a>>,
    /// Gets each body as soon as it is read, while it is in the cache.
    pub prepare: Option<Prepare<'a>>,
}

/// All that a function body can refer to.
struct Unit<'t> {
    target: Target,
    types: TypeTable<'t>,
    groups: attributes::Groups,
    pragmas: FxHashMap<u32, placement::Pragmas>,
    /// What each `@name` stands for: a symbol, and an offset from it if the name is an alias.
    addresses: FxHashMap<Cow<'t, str>, (Symbol, i64)>,
    has_body: IdSet<Symbol>,
    comdats: outline::Comdats<'t>,
    /// See [`rust`].
    is_whole_rust: bool,
    /// Whether some function may handle exceptions.
    has_personality: bool,
    /// Whether some function forbids sibling calls.
    keeps_frames: bool,
    block_numbers: outline::BlockNumbers<'t>,
    /// The tables of 32-bit distances that were turned into tables of addresses.
    relative_tables: IdSet<Symbol>,
    nodes: Nodes<'t>,
    sources: debug_info::Sources,
    /// The globals in the section `llvm.metadata`, which are not part of the program, with their types.
    metadata_globals: FxHashMap<Symbol, types::Ty>,
    /// The number of the `.ll` file itself.
    file: u32,
    no_builtins: no_builtin::NoBuiltins,
    warnings: warnings::Warnings,
    assembly: assembly::Requests<'t>,
    /// The globals and headers that have no lowering.
    refused: Vec<Refused<'t>>,
}

pub(super) fn import<'t>(
    text: &'t str,
    file: &'t str,
    assumed_abi: Attrs,
    shortcuts: Shortcuts,
) -> Result<(Draft, Vec<Warning>)> {
    let start = Cursor::new(text, file);
    if is_bitcode(text) {
        return Err(start.locate(refuse::bitcode()));
    }
    let mut outline = outline::outline(start)?;
    let mut module = Module::new();
    let target = Target::new(&outline.settings, text, abi::Abi::with_attribute(assumed_abi))?;
    let nodes = Nodes::new(std::mem::take(&mut outline.nodes));
    let mut unit = Unit {
        file: module.add_file(file),
        types: TypeTable::new(&outline.types, target.wide_align)?,
        refused: Vec::new(),
        target,
        groups: attributes::Groups::default(),
        pragmas: placement::Pragmas::of_groups(&outline.attribute_groups),
        addresses: FxHashMap::default(),
        has_body: IdSet::new(),
        comdats: std::mem::take(&mut outline.comdats),
        is_whole_rust: false,
        has_personality: memchr::memmem::find(text.as_bytes(), b"personality ").is_some(),
        keeps_frames: (outline.attribute_groups.iter())
            .any(|group| group.rest().contains(r#""disable-tail-calls"="true""#)),
        block_numbers: outline::number_blocks(text),
        relative_tables: IdSet::new(),
        sources: debug_info::Sources::new(&outline.files, &nodes, &mut module),
        nodes,
        metadata_globals: FxHashMap::default(),
        no_builtins: Default::default(),
        warnings: Default::default(),
        assembly: assembly::Requests::new(text),
    };
    unit.groups = attributes::groups(&outline.attribute_groups, &unit)?;
    for &name in &outline.named_nodes {
        unit.nodes.check_named(name, &unit.warnings)?;
    }
    let (mut globals, mut functions) = (Vec::new(), Vec::new());
    let read = |&cursor: &Cursor<'t>| {
        (cursor.token != Token::Global).then(|| FunctionHeader::parse(cursor, &unit).map(Box::new))
    };
    let headers = parallel::map(outline.symbols.iter().collect(), |_| 1, read);
    for (&cursor, header) in outline.symbols.iter().zip(headers) {
        match header {
            None => globals.extend(declare_global(cursor, &mut unit, &mut module)?),
            Some(Ok(header)) => functions.extend(declare_function(header, &mut unit, &mut module)?),
            Some(Err(error)) => unit.refuse_header(cursor, error, &mut module)?,
        }
    }
    assembly::declare_module_text(&outline.settings, &unit, &mut module)?;
    drop(outline);
    unit.has_body.extend(functions.iter().map(|&(symbol, _)| symbol));
    unit.is_whole_rust = rust::is_whole_and_aborts(&module, &unit.has_body);
    let aliases = alias::resolve(&globals, &mut unit, &mut module)?;
    initializer::define_globals(&globals, &mut unit, &mut module)?;
    annotations::annotate_symbols(&globals, &unit, &mut module);
    let purpose = shortcuts.only_for.filter(|_| reachable::is_worthwhile(text, &globals));
    let reached = purpose.map(|it| reachable::find(text, &functions, &globals, &unit, &module, it));
    let mut refused = define_reached(&functions, reached, &unit, shortcuts.prepare, &mut module)?;
    ifunc::define(&globals, &unit, &mut module)?;
    refused.append(&mut unit.refused);
    let refusals = stand_in::define(refused, &unit, text, &mut module)?;
    aliases.finish(&mut module);
    let copies = functions.iter().filter(|(_, header)| header.is_copy).map(|&(symbol, _)| symbol);
    inline_copy::use_external_addresses(&copies.collect(), &mut module)?;
    annotations::remove_spent_globals(&unit, &mut module);
    unit.assembly.finish(unit.target.binding(), &mut module)?;
    unit.no_builtins.mark(&mut module);
    // A stand-in need not be valid, so what has one is verified when that is gone.
    if refusals.is_empty() {
        module.verify_declarations()?;
    }
    Ok((Draft { module, refusals }, unit.warnings.finish(file)))
}

pub(super) fn recognizes(text: &str) -> bool {
    is_bitcode(text) || outline::starts_definition(Cursor::new(text, ""))
}

/// Bitcode is not UTF-8, so only a lossy decoding of it can arrive here.
fn is_bitcode(text: &str) -> bool {
    text.starts_with("BC\u{fffd}") || text.starts_with("BC\u{c0}\u{de}")
}

fn declare_global<'t>(
    cursor: Cursor<'t>,
    unit: &mut Unit<'t>,
    module: &mut Module,
) -> Result<Option<GlobalHeader<'t>>> {
    let header = match GlobalHeader::parse(cursor, unit) {
        Ok(header) => header,
        Err(error) => return unit.refuse_header(cursor, error, module).map(|()| None),
    };
    if header.kind == GlobalKind::Ifunc {
        let signature = Some(ifunc::signature());
        let symbol =
            unit.declare(module, header.name, signature, header.linkage, &header.symbol_facts)?;
        unit.has_body.insert(symbol);
    } else if header.kind != GlobalKind::Alias && !header.name.name().starts_with("llvm.") {
        unit.declare(module, header.name, None, header.linkage, &header.symbol_facts)?;
    }
    Ok(Some(header))
}

/// Gives the header if there is a body to lower.
fn declare_function<'t>(
    header: Box<FunctionHeader<'t>>,
    unit: &mut Unit<'t>,
    module: &mut Module,
) -> Result<Option<(Symbol, Box<FunctionHeader<'t>>)>> {
    if header.name.name().starts_with("llvm.") {
        return Ok(None);
    }
    // A function that cannot be called still has an address. A call or a body is refused later.
    let convention = header.convention(&unit.target).ok();
    let signature = convention.as_ref().map(abi::Convention::signature);
    let symbol =
        unit.declare(module, header.name, signature, header.linkage, &header.symbol_facts)?;
    if header.body.is_some() {
        header.placement.apply(symbol, &unit.comdats, module);
    }
    if let Some(convention) = convention {
        module.add_attrs(symbol, convention.honest(header.attrs) | convention.binding);
    }
    let name = module.symbols()[symbol].name();
    if header.body.is_none() && abi::depends_on(unit.target.abi(), name) {
        module.add_attrs(symbol, unit.target.binding());
    }
    Ok(header.body.is_some().then_some((symbol, header)))
}

/// Where `reached` is known, the others become traps. Gives those that have no lowering.
fn define_reached<'t>(
    functions: &[(Symbol, Box<FunctionHeader<'t>>)],
    reached: Option<IdSet<Symbol>>,
    unit: &Unit,
    prepare: Option<Prepare>,
    module: &mut Module,
) -> Result<Vec<Refused<'t>>> {
    // One whose convention is refused has no signature, and gets a stand-in.
    let is_spared = |&&(symbol, _): &&(Symbol, _)| {
        reached.as_ref().is_some_and(|it| !it.contains(symbol))
            && module.symbols()[symbol].signature().is_some()
    };
    let (spared, needed): (Vec<_>, _) = functions.iter().partition(is_spared);
    let mut refused = define_functions(needed, unit, prepare, module)?;
    // Lowering calls functions of the C library that the text does not name, and the program may have its own.
    let used = if spared.is_empty() { IdSet::new() } else { module.referenced_by_code() };
    if spared.iter().any(|(symbol, _)| used.contains(*symbol)) {
        refused.append(&mut define_functions(spared, unit, prepare, module)?);
        return Ok(refused);
    }
    for (symbol, _) in spared {
        let declared = &module.symbols()[*symbol];
        let mut func =
            Function::new(declared.name(), declared.signature().cloned().unwrap_or_default());
        func.append(func.entry()).effect(Op::Unreachable, &[]);
        module.define_function(func)?;
    }
    Ok(refused)
}

fn define_functions<'t>(
    mut pending: Vec<&(Symbol, Box<FunctionHeader<'t>>)>,
    unit: &Unit,
    prepare: Option<Prepare>,
    module: &mut Module,
) -> Result<Vec<Refused<'t>>> {
    let mut refused = Vec::new();
    while !pending.is_empty() {
        let lower = |(symbol, header): &(Symbol, Box<_>)| {
            let symbols = module.symbols();
            let mut lowered = body::lower(symbols[*symbol].name(), header, unit, symbols)?;
            if let (Lowered::Done(func, _), Some(prepare)) = (&mut lowered, prepare) {
                prepare(func, symbols)?;
                func.compact();
            }
            Ok::<_, Error>(lowered)
        };
        let results = parallel::map(pending.clone(), |(_, header)| header.estimated_size(), lower);
        let mut missing = Vec::new();
        for (function, result) in std::mem::take(&mut pending).into_iter().zip(results) {
            let (symbol, name) = (function.0, function.1.name);
            match result {
                Ok(Lowered::Done(func, marks)) => {
                    module.define_function(*func)?;
                    marks.into_iter().for_each(|(symbol, mark)| module.add_attrs(symbol, mark));
                }
                Ok(Lowered::Needs(functions)) => {
                    missing.extend(functions);
                    pending.push(function);
                }
                Ok(Lowered::Refused(errors)) => refused.push(Refused::new(symbol, name, errors)),
                Err(error) if error.is_refusal() => {
                    refused.push(Refused::new(symbol, name, vec![name.locate(error)]))
                }
                Err(error) => return Err(error),
            }
        }
        for (name, signature) in missing {
            declare_library_function(module, &name, signature)?;
        }
    }
    Ok(refused)
}

/// Declares a function that lowering calls. An internal symbol of the same name makes way.
///
/// The declaration promises nothing, since another input may call the same function for its `errno`.
fn declare_library_function(module: &mut Module, name: &str, signature: Signature) -> Result<()> {
    if let Some(known) = module.symbols().find(name) {
        if module.symbols()[known].linkage() != Linkage::Internal {
            return Ok(());
        }
        module.rename(known, &module.unused_name(name))?;
    }
    module.declare_function(name, signature).map(drop)
}

impl<'t> Unit<'t> {
    /// Adds a function, or a global if there is no `signature`.
    fn declare(
        &mut self,
        module: &mut Module,
        name: Cursor<'t>,
        signature: Option<Signature>,
        linkage: Linkage,
        facts: &[Extension],
    ) -> Result<Symbol> {
        let text = self.fresh_name(name)?;
        let own = self.target.symbol_name(&name, &text);
        let symbol = match signature {
            Some(signature) => module.declare_function(own, signature),
            None => module.declare_global(own),
        };
        let symbol = symbol.map_err(|error| name.locate(error))?;
        module.set_linkage(symbol, linkage);
        facts.iter().for_each(|fact| module.set_fact(symbol, fact.clone()));
        module.set_position(symbol, self.position(&name));
        self.addresses.insert(text, (symbol, 0));
        Ok(symbol)
    }

    fn fresh_name(&self, name: Cursor<'t>) -> Result<Cow<'t, str>> {
        match self.addresses.contains_key(&name.name()) {
            true => Err(name.error(format!("`{}` is defined twice", name.spelling()))),
            false => Ok(name.name()),
        }
    }

    fn symbol(&self, name: &str) -> Option<Symbol> {
        self.addresses.get(name).map(|&(symbol, _)| symbol)
    }

    /// What the `@name` at `cursor` stands for.
    #[inline]
    fn address(&self, cursor: &Cursor) -> Result<(Symbol, i64)> {
        self.addresses.get(&*cursor.name()).copied().ok_or_else(|| {
            let names = self.addresses.keys().map(|name| format!("@{name}"));
            let error = cursor.error(format!("`{}` is not declared", cursor.spelling()));
            error.with_suggestion(cursor.spelling(), names)
        })
    }

    #[inline]
    fn position(&self, cursor: &Cursor) -> Option<Position> {
        Position::new(self.file, cursor.line(), cursor.column())
    }
}
