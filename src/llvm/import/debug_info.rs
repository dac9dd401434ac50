//! Source positions from `-g`, with their functions and inlined calls. Variables and types are not read.
//!
//! A node of another shape than expected is dropped, as a hint may be.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::lexer::Token;
use super::nodes::{Findings, Nodes};
use super::spelled::Spelled;
use crate::ir::{DebugInfo, Function, Module, Position, Subprogram};

/// What the bodies have learnt from the nodes, and share.
pub(super) struct Sources {
    /// The module's number for each file, by that of its node.
    files: FxHashMap<u32, u32>,
    scopes: Findings<Option<Scope>>,
}

/// A function, or a block in one.
#[derive(Clone)]
struct Scope {
    file: Option<u32>,
    /// With the number of its node.
    subprogram: (u32, Arc<Subprogram>),
}

#[derive(Clone, Copy)]
struct Location<'a> {
    /// `None` for line zero, which LLVM gives to code that it has merged.
    position: Option<Position>,
    scope: &'a Scope,
    inlined_at: Option<u32>,
}

/// The line and column of an instruction in the `.ll` file, and the number of its `!dbg`.
pub(super) type Attachment = ((u32, u32), u32);

impl Sources {
    /// Adds the `files`, which are among the `nodes`, to `module`.
    pub fn new(files: &[u32], nodes: &Nodes, module: &mut Module) -> Self {
        let add = |&id: &u32| {
            let [name, directory] = fields(nodes.text(id)?, ["filename:", "directory:"]);
            let directory = directory.map(|it| it.name()).unwrap_or_default();
            Some((id, module.add_file_in(Some(&directory), &name?.name())))
        };
        let files = files.iter().filter_map(add).collect();
        Self { files, scopes: Findings::new(nodes) }
    }

    /// Moves the instructions of `func` from the `.ll` file to where their `attachments`, in order, say.
    pub fn apply(&self, func: &mut Function, attachments: &[Attachment], nodes: &Nodes) {
        let known = FxHashMap::default();
        let mut reader = Reader { sources: self, nodes, info: DebugInfo::NONE, known };
        let mut latest = None;
        for inst in func.inst_list() {
            let Some(written) = func.position(inst) else { continue };
            let place = (written.line(), written.column());
            let Ok(at) = attachments.binary_search_by_key(&place, |&(place, _)| place) else {
                continue;
            };
            // Neighbours often have the same.
            let id = attachments[at].1;
            latest = latest.filter(|&(known, _)| known == id).or_else(|| {
                let location = reader.location(id)?;
                Some((id, (location.position, reader.call_around(location, written))))
            });
            if let Some((_, (position, call))) = latest {
                func.set_position(inst, Some(position.unwrap_or(written).within(call)));
            }
        }
        func.set_debug_info(reader.info);
    }

    fn file(&self, field: Option<Cursor>) -> Option<u32> {
        self.files.get(&field?.id()?).copied()
    }

    fn function_scope(&self, id: u32, node: &str) -> Option<Scope> {
        let rest = node.strip_prefix("!DISubprogram(")?;
        let [name, symbol, file, line] = fields(rest, ["name:", "linkageName:", "file:", "line:"]);
        let [name, symbol] = [name, symbol].map(|field| field.map(|it| it.name()));
        // What the compiler has made up has a file, but no line.
        let (file, line) = (self.file(file), number(line).unwrap_or(0).max(1));
        let subprogram = Subprogram {
            symbol: symbol.as_deref().or(name.as_deref()).unwrap_or_default().into(),
            name: name.as_deref().filter(|&it| symbol.is_some_and(|own| own != it)).map(Into::into),
            position: file.and_then(|file| Position::new(file, line, 1)),
        };
        Some(Scope { file, subprogram: (id, Arc::new(subprogram)) })
    }
}

/// Reads the nodes of one function.
struct Reader<'a> {
    sources: &'a Sources,
    nodes: &'a Nodes<'a>,
    info: DebugInfo,
    /// The index of each inlined call, by the nodes of its location and of its callee.
    known: FxHashMap<(u32, u32), Option<usize>>,
}

impl<'a> Reader<'a> {
    fn location(&self, id: u32) -> Option<Location<'a>> {
        let rest = self.nodes.text(id)?.strip_prefix("!DILocation")?;
        let [line, column, scope, inlined_at] = common_location(rest).unwrap_or_else(|| {
            let [line, column, scope, site] =
                fields(rest, ["line:", "column:", "scope:", "inlinedAt:"]);
            [
                number(line),
                number(column),
                scope.and_then(|it| it.id()),
                site.and_then(|it| it.id()),
            ]
        });
        let scope = self.scope(scope?)?;
        let position = scope.file.zip(line);
        let column = column.unwrap_or(1);
        Some(Location {
            position: position.and_then(|(file, line)| Position::new(file, line, column)),
            scope,
            inlined_at,
        })
    }

    /// Follows the lexical blocks outwards, up to one that is known or to their function.
    fn scope(&self, innermost: u32) -> Option<&'a Scope> {
        let (sources, mut blocks) = (self.sources, Vec::new());
        let mut next = Some(innermost);
        let mut found = loop {
            // Only a cycle has more blocks than there are nodes.
            let id = next.filter(|_| blocks.len() <= self.nodes.count());
            let Some((id, index)) = id.and_then(|id| Some((id, self.nodes.index(id)?))) else {
                break None;
            };
            let cell = sources.scopes.cell(index);
            if let Some(known) = cell.get() {
                break known.as_ref();
            }
            let node = self.nodes.text(id)?;
            if !node.starts_with("!DILexical") {
                break cell.get_or_init(|| sources.function_scope(id, node)).as_ref();
            }
            let [outer, file] = fields(node, ["scope:", "file:"]);
            blocks.push((cell, sources.file(file)));
            next = outer.and_then(|it| it.id());
        };
        for (cell, file) in blocks.into_iter().rev() {
            let inner = |outer: &Scope| Scope { file: file.or(outer.file), ..outer.clone() };
            found = cell.get_or_init(|| found.map(inner)).as_ref();
        }
        found
    }

    /// The call that `location` is within. One that has no line gets the place `written`.
    fn call_around(&mut self, mut location: Location<'a>, written: Position) -> Option<usize> {
        let mut missing = Vec::new();
        let mut call = loop {
            let (callee, subprogram) = &location.scope.subprogram;
            let key = location.inlined_at.map(|site| (site, *callee));
            if let Some(&known) = key.and_then(|key| self.known.get(&key)) {
                break known;
            }
            let Some((key, site)) = key.and_then(|key| Some((key, self.location(key.0)?))) else {
                self.info.subprogram.get_or_insert_with(|| subprogram.clone());
                break None;
            };
            // This ends a cycle of nodes.
            self.known.insert(key, None);
            missing.push((key, subprogram, site.position.unwrap_or(written)));
            location = site;
        };
        for (key, callee, position) in missing.into_iter().rev() {
            call = Some(self.info.add_call(callee.clone(), Some(position.within(call))));
            self.known.insert(key, call);
        }
        call
    }
}

/// The four numbers of a `DILocation` that is spelled as LLVM prints it.
fn common_location(node: &str) -> Option<[Option<u32>; 4]> {
    let mut text = Spelled::new(node);
    let numbers = ["(line: ", ", column: ", ", scope: !", ", inlinedAt: !"].map(|label| {
        let mut ahead = text;
        let number = ahead.expect(label).and_then(|()| ahead.number()?.try_into().ok())?;
        text = ahead;
        Some(number)
    });
    text.eat(")").then_some(numbers)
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
