//! Source positions from `-g`, with their functions and inlined calls. Variables and types are not read.
//!
//! A node of another shape than expected is dropped, as a hint may be.

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::lexer::Token;
use crate::ir::{DebugInfo, Function, Module, Position, Subprogram};
use crate::parallel;

/// Each table is by the number of the node.
#[derive(Default)]
pub(super) struct Locations {
    locations: FxHashMap<u32, Location>,
    subprograms: FxHashMap<u32, Subprogram>,
}

#[derive(Clone, Copy)]
struct Location {
    /// `None` for line zero, which LLVM gives to code that it has merged.
    position: Option<Position>,
    subprogram: u32,
    inlined_at: Option<u32>,
}

/// The line and column of an instruction in the `.ll` file, and the number of its `!dbg`.
pub(super) type Attachment = ((u32, u32), u32);

/// A node as it is written.
enum Node<'t> {
    Location { line: Option<u32>, column: Option<u32>, scope: u32, inlined_at: Option<u32> },
    Named(Named<'t>),
}

/// One that locations lead to.
enum Named<'t> {
    Block { outer: Option<u32>, file: Option<u32> },
    Function { subprogram: Subprogram, file: Option<u32>, line: u32 },
    File(&'t str),
}

/// Reads `nodes`, and adds the source files that they name to `module`.
pub(super) fn locations(nodes: &[(u32, &str)], module: &mut Module) -> Locations {
    const BATCH: usize = 2048;
    let read = |batch: &[(u32, _)]| {
        Vec::from_iter(batch.iter().filter_map(|&(id, text)| Some((id, node(text)?))))
    };
    let mut reader = Reader {
        module,
        named: FxHashMap::default(),
        files: FxHashMap::default(),
        scopes: FxHashMap::default(),
        subprograms: FxHashMap::default(),
    };
    let mut written = Vec::new();
    for (id, node) in
        parallel::map(nodes.chunks(BATCH).collect(), |it| it.len(), read).into_iter().flatten()
    {
        match node {
            Node::Named(named) => _ = reader.named.insert(id, named),
            Node::Location { line, column, scope, inlined_at } => {
                written.push((id, line, column, scope, inlined_at))
            }
        }
    }
    let mut locations = FxHashMap::with_capacity_and_hasher(written.len(), Default::default());
    for (id, line, column, scope, inlined_at) in written {
        if let Some(Scope { file, subprogram }) = reader.scope(scope) {
            let position = file.and_then(|it| Position::new(it, line?, column.unwrap_or(1)));
            locations.insert(id, Location { position, subprogram, inlined_at });
        }
    }
    Locations { locations, subprograms: reader.subprograms }
}

fn node(text: &str) -> Option<Node<'_>> {
    let id = |field: Option<Cursor>| field?.id();
    if let Some(rest) = text.strip_prefix("!DILocation") {
        let [line, column, scope, inlined_at] =
            fields(rest, ["line:", "column:", "scope:", "inlinedAt:"]);
        let [line, column] = [line, column].map(number);
        return Some(Node::Location {
            line,
            column,
            scope: id(scope)?,
            inlined_at: id(inlined_at),
        });
    }
    Some(Node::Named(if text.starts_with("!DISubprogram(") {
        let [name, symbol, file, line] = fields(text, ["name:", "linkageName:", "file:", "line:"]);
        // What the compiler has made up has a file, but no line.
        let line = number(line).unwrap_or(0).max(1);
        Named::Function { subprogram: subprogram(name, symbol), file: id(file), line }
    } else if text.starts_with("!DILexical") {
        let [outer, file] = fields(text, ["scope:", "file:"]).map(id);
        Named::Block { outer, file }
    } else {
        text.starts_with("!DIFile(").then_some(Named::File(text))?
    }))
}

fn subprogram(name: Option<Cursor>, symbol: Option<Cursor>) -> Subprogram {
    let [name, symbol] = [name, symbol].map(|field| field.map(|it| it.name()));
    Subprogram {
        symbol: symbol.as_deref().or(name.as_deref()).unwrap_or_default().into(),
        name: name.as_deref().filter(|&name| symbol.is_some_and(|it| it != name)).map(Into::into),
        position: None,
    }
}

struct Reader<'t, 'm> {
    module: &'m mut Module,
    /// The files, and the scopes that have not been asked for yet.
    named: FxHashMap<u32, Named<'t>>,
    files: FxHashMap<u32, u32>,
    scopes: FxHashMap<u32, Option<Scope>>,
    subprograms: FxHashMap<u32, Subprogram>,
}

#[derive(Clone, Copy)]
struct Scope {
    file: Option<u32>,
    subprogram: u32,
}

impl Reader<'_, '_> {
    /// Follows the lexical blocks outwards, up to one that is known or to their function.
    fn scope(&mut self, innermost: u32) -> Option<Scope> {
        let mut blocks = Vec::new();
        let mut id = innermost;
        while !self.scopes.contains_key(&id) {
            // This stays if the nodes form a cycle.
            self.scopes.insert(id, None);
            match self.named.remove(&id)? {
                Named::Function { subprogram, file, line } => {
                    let file = file.and_then(|it| self.file(it));
                    let position = file.and_then(|file| Position::new(file, line, 1));
                    self.subprograms.insert(id, Subprogram { position, ..subprogram });
                    self.scopes.insert(id, Some(Scope { file, subprogram: id }));
                }
                Named::Block { outer, file } => {
                    blocks.push((id, file.and_then(|it| self.file(it))));
                    id = outer?;
                }
                file @ Named::File(_) => _ = self.named.insert(id, file),
            }
        }
        let mut scope = self.scopes[&id]?;
        for (block, file) in blocks.into_iter().rev() {
            scope.file = file.or(scope.file);
            self.scopes.insert(block, Some(scope));
        }
        Some(scope)
    }

    fn file(&mut self, id: u32) -> Option<u32> {
        if let Some(&known) = self.files.get(&id) {
            return Some(known);
        }
        let &Named::File(text) = self.named.get(&id)? else { return None };
        let [name, directory] = fields(text, ["filename:", "directory:"]);
        let directory = directory.map(|it| it.name()).unwrap_or_default();
        let file = self.module.add_file_in(Some(&directory), &name?.name());
        self.files.insert(id, file);
        Some(file)
    }
}

/// The value after each of the `labels` in a node.
fn fields<'t, const N: usize>(node: &'t str, labels: [&str; N]) -> [Option<Cursor<'t>>; N] {
    let mut values = [None; N];
    let mut cursor = Cursor::new(node, "");
    while cursor.token != Token::End && values.iter().any(Option::is_none) {
        let label = (cursor.token == Token::Label).then(|| cursor.spelling());
        cursor.advance();
        if let Some(index) = label.and_then(|label| labels.iter().position(|&it| it == label)) {
            values[index].get_or_insert(cursor);
        }
    }
    values
}

fn number(field: Option<Cursor>) -> Option<u32> {
    field?.number().ok()
}

impl Locations {
    /// Moves the instructions of `func` from the `.ll` file to where their `attachments`, in order, say.
    pub fn apply(&self, func: &mut Function, attachments: &[Attachment]) {
        let mut calls = Calls { nodes: self, info: DebugInfo::NONE, known: FxHashMap::default() };
        for inst in func.inst_list() {
            let Some(written) = func.position(inst) else { continue };
            let place = (written.line(), written.column());
            let found = attachments.binary_search_by_key(&place, |&(place, _)| place);
            if let Some(&location) =
                found.ok().and_then(|at| self.locations.get(&attachments[at].1))
            {
                let call = calls.around(location, written);
                func.set_position(inst, Some(location.position.unwrap_or(written).within(call)));
            }
        }
        func.set_debug_info(calls.info);
    }
}

/// The inlined calls of one function.
struct Calls<'a> {
    nodes: &'a Locations,
    info: DebugInfo,
    /// The index of each, by the nodes of its location and of its callee.
    known: FxHashMap<(u32, u32), Option<usize>>,
}

impl Calls<'_> {
    /// The call that `location` is within. One that has no line gets the place `written`.
    fn around(&mut self, mut location: Location, written: Position) -> Option<usize> {
        let mut missing = Vec::new();
        let mut call = loop {
            let site =
                location.inlined_at.and_then(|id| Some((id, *self.nodes.locations.get(&id)?)));
            let Some((id, site)) = site else {
                let outermost = &self.nodes.subprograms[&location.subprogram];
                self.info.subprogram.get_or_insert_with(|| outermost.clone());
                break None;
            };
            let key = (id, location.subprogram);
            if let Some(&known) = self.known.get(&key) {
                break known;
            }
            // This ends a cycle of nodes.
            self.known.insert(key, None);
            missing.push((key, site.position.unwrap_or(written)));
            location = site;
        };
        for (key @ (_, callee), position) in missing.into_iter().rev() {
            let callee = self.nodes.subprograms[&callee].clone();
            call = Some(self.info.add_call(callee, Some(position.within(call))));
            self.known.insert(key, call);
        }
        call
    }
}
