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
mod bodies;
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
mod spelled;
mod stand_in;
mod target;
mod type_table;
mod types;
mod vocabulary;
mod warnings;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::ir::{
    Attrs, Extension, Function, IdSet, Linkage, Module, Position, Signature, Symbol, Symbols,
};
use crate::{Result, parallel};
use cursor::Cursor;
pub use draft::{Draft, Purpose};
use header::{FunctionHeader, GlobalHeader, GlobalKind, Lowering};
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
    /// In a large input, a body that this cannot lead to is not read. It is left out, or else becomes a trap.
    pub only_for: Option<Purpose<'a>>,
    /// Gets each body as soon as it is read, while it is in the cache.
    pub prepare: Option<Prepare<'a>>,
    /// Whether registers and blocks can do without their names.
    pub drops_names: bool,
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
    let mut outline = outline::outline(text, start)?;
    let mut module = Module::new();
    let target = Target::new(&outline.settings, text, abi::Abi::with_attribute(assumed_abi))?;
    let nodes = Nodes::new(text, std::mem::take(&mut outline.nodes));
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
        has_personality: outline.has_personality,
        keeps_frames: (outline.attribute_groups.iter())
            .any(|group| group.rest().contains(r#""disable-tail-calls"="true""#)),
        block_numbers: outline::number_blocks(text, &outline),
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
    let (globals, functions) = declare_symbols(&outline.symbols, &mut unit, &mut module)?;
    assembly::declare_module_text(&outline.settings, &unit, &mut module)?;
    let assembly = std::mem::take(&mut outline.assembly);
    drop(outline);
    unit.has_body.extend(functions.iter().map(|&(symbol, _)| symbol));
    unit.is_whole_rust = rust::is_whole_and_aborts(&module, &unit.has_body);
    let aliases = alias::resolve(&globals, &mut unit, &mut module)?;
    initializer::define_globals(&globals, &mut unit, &mut module)?;
    annotations::annotate_symbols(&globals, &unit, &mut module);
    let purpose = shortcuts.only_for.filter(|_| reachable::is_worthwhile(text, &globals));
    let search =
        purpose.map(|purpose| reachable::Search::new(purpose, text, &assembly, &globals, &unit));
    let copies = functions.iter().filter(|(_, header)| header.is_copy).map(|&(symbol, _)| symbol);
    let copies: IdSet<_> = copies.collect();
    let bodies::Rest { mut refused, unprepared } =
        bodies::define(&functions, &copies, search, &unit, shortcuts, &mut module)?;
    ifunc::define(&globals, &unit, &mut module)?;
    refused.append(&mut unit.refused);
    let refusals = stand_in::define(refused, &unit, text, &mut module)?;
    aliases.finish(&mut module);
    let copies = copies.iter().filter(|&symbol| module.function(symbol).is_some());
    inline_copy::use_external_addresses(&copies.collect(), &mut module)?;
    shortcuts
        .prepare
        .map(|prepare| bodies::prepare_all(&unprepared, prepare, &mut module))
        .transpose()?;
    annotations::remove_spent_globals(&unit, &mut module);
    unit.assembly.finish(unit.target.binding(), &mut module)?;
    unit.no_builtins.mark(&mut module);
    let warnings = unit.warnings.finish(file);
    // A stand-in need not be valid, so what has one is verified when that is gone.
    let verify = || if refusals.is_empty() { module.verify_declarations() } else { Ok(()) };
    parallel::both(functions.len(), verify, || drop((unit.sources, functions))).0?;
    Ok((Draft { module, refusals }, warnings))
}

pub(super) fn recognizes(text: &str) -> bool {
    is_bitcode(text) || outline::starts_definition(Cursor::new(text, ""))
}

/// Bitcode is not UTF-8, so only a lossy decoding of it can arrive here.
fn is_bitcode(text: &str) -> bool {
    text.starts_with("BC\u{fffd}") || text.starts_with("BC\u{c0}\u{de}")
}

/// The functions that have a body.
type Functions<'t> = Vec<(Symbol, Box<FunctionHeader<'t>>)>;

fn declare_symbols<'t>(
    definitions: &[Cursor<'t>],
    unit: &mut Unit<'t>,
    module: &mut Module,
) -> Result<(Vec<GlobalHeader<'t>>, Functions<'t>)> {
    enum Header<'t> {
        Global(GlobalHeader<'t>),
        Function(Box<FunctionHeader<'t>>, Option<Lowering>),
    }
    let read = |&cursor: &Cursor<'t>| match cursor.token {
        Token::Global => GlobalHeader::parse(cursor, unit).map(Header::Global),
        _ => FunctionHeader::parse(cursor, unit).map(|header| {
            let lowering = header.lowering(&unit.target);
            Header::Function(Box::new(header), lowering)
        }),
    };
    let headers = parallel::map(definitions.iter().collect(), |_| 1, read);
    // Lowering declares a few more.
    module.reserve(definitions.len() + definitions.len() / 16);
    unit.addresses.reserve(definitions.len());
    let count = definitions.iter().filter(|it| it.token == Token::Global).count();
    let (mut globals, mut functions) = (Vec::with_capacity(count), Vec::new());
    for (&cursor, header) in definitions.iter().zip(headers) {
        match header {
            Ok(Header::Global(header)) => {
                declare_global(&header, unit, module)?;
                globals.push(header);
            }
            Ok(Header::Function(header, lowering)) => {
                let symbol = declare_function(&header, lowering, unit, module)?;
                functions.extend(symbol.filter(|_| header.body.is_some()).map(|it| (it, header)));
            }
            Err(error) => unit.refuse_header(cursor, error, module)?,
        }
    }
    Ok((globals, functions))
}

fn declare_global<'t>(
    header: &GlobalHeader<'t>,
    unit: &mut Unit<'t>,
    module: &mut Module,
) -> Result<()> {
    if header.kind == GlobalKind::Ifunc {
        let signature = Some(ifunc::signature());
        let symbol =
            unit.declare(module, header.name, signature, header.linkage, &header.symbol_facts)?;
        unit.has_body.insert(symbol);
    } else if header.kind != GlobalKind::Alias && !header.name.name().starts_with("llvm.") {
        unit.declare(module, header.name, None, header.linkage, &header.symbol_facts)?;
    }
    Ok(())
}

/// Gives the symbol, unless this is an intrinsic.
fn declare_function<'t>(
    header: &FunctionHeader<'t>,
    lowering: Option<Lowering>,
    unit: &mut Unit<'t>,
    module: &mut Module,
) -> Result<Option<Symbol>> {
    if header.name.name().starts_with("llvm.") {
        return Ok(None);
    }
    // A function that cannot be called still has an address. A call or a body is refused later.
    let (signature, attrs) = lowering.unzip();
    let symbol =
        unit.declare(module, header.name, signature, header.linkage, &header.symbol_facts)?;
    if header.body.is_some() {
        header.placement.apply(symbol, module);
    }
    module.add_attrs(symbol, attrs.unwrap_or_default());
    let name = module.symbols()[symbol].name();
    if header.body.is_none() && abi::depends_on(unit.target.abi(), name) {
        module.add_attrs(symbol, unit.target.binding());
    }
    Ok(Some(symbol))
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
        module.set_facts(symbol, facts);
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
