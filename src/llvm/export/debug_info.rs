//! Source lines and inlined calls, as `!dbg`.
//!
//! The nodes have numbers, so they are all made before the functions are written in parallel.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::spelling::quoted;
use crate::ir::{
    DebugInfo, Files, Function, IdMap, Inst, Module, Position, Subprogram, SubprogramKey, Symbol,
};

/// The number of a node.
type Node = usize;

/// These come first.
const UNIT: Node = 0;
const TYPE: Node = 1;
const VERSION: Node = 2;

/// The nodes of one function.
#[derive(Clone)]
pub(super) struct Locations {
    subprogram: Node,
    /// Line zero, for a call that has no line. LLVM wants a location on each.
    nowhere: Node,
    by_position: FxHashMap<(u32, u64), Node>,
}

/// Gives the locations of each function that has debug information, and the text of all nodes.
pub(super) fn nodes(module: &Module) -> (IdMap<Symbol, Option<Locations>>, String) {
    let mut nodes = Nodes {
        files: module.symbols().file_table(),
        text: String::new(),
        count: VERSION + 1,
        by_file: FxHashMap::default(),
        callees: FxHashMap::default(),
        parts: FxHashMap::default(),
    };
    let mut locations = IdMap::new();
    let mut first = None;
    for (symbol, func) in module.functions() {
        let Some(own) = &func.debug_info().subprogram else { continue };
        first = first.or(Some(own));
        locations[symbol] = Some(nodes.function(func, own));
    }
    let Some(first) = first else { return (locations, String::new()) };
    let file = nodes.file(first.position.map(Position::file));
    let is_cpp = module.functions().any(|(_, func)| func.name().starts_with("_Z"));
    let language = if is_cpp { "C_plus_plus" } else { "C99" };
    let head = format!(
        "\n!llvm.dbg.cu = !{{!{UNIT}}}\n\
         !llvm.module.flags = !{{!{VERSION}}}\n\
         !{UNIT} = distinct !DICompileUnit(language: DW_LANG_{language}, file: !{file}, \
         producer: \"irtool\", emissionKind: FullDebug)\n\
         !{TYPE} = !DISubroutineType(types: !{{}})\n\
         !{VERSION} = !{{i32 2, !\"Debug Info Version\", i32 3}}\n"
    );
    (locations, head + &nodes.text)
}

impl Locations {
    /// What follows the head of the definition.
    pub fn of_function(&self) -> String {
        format!(" !dbg !{}", self.subprogram)
    }

    /// Gives the location of `inst` to each of LLVM's instructions in `text` from the byte `start` on.
    pub fn attach(&self, func: &Function, inst: Inst, text: &mut String, start: usize) {
        let known = func.position(inst).and_then(|it| self.by_position.get(&it.identity()));
        let calls = func.op(inst).is_call() || func.op(inst).is_tail_call();
        let Some(node) = known.or(calls.then_some(&self.nowhere)) else { return };
        for line in text.split_off(start).lines() {
            // Labels are not indented, and the cases of a `switch` more deeply.
            let ends_instruction =
                line.starts_with("  ") && !line.starts_with("   ") && !line.ends_with('[');
            _ = match ends_instruction {
                true => writeln!(text, "{line}, !dbg !{node}"),
                false => writeln!(text, "{line}"),
            };
        }
    }
}

/// A subprogram's node, and the file that it states.
type Scope = (Node, Option<u32>);

struct Nodes<'m> {
    files: &'m Files,
    text: String,
    count: usize,
    by_file: FxHashMap<Option<u32>, Node>,
    callees: FxHashMap<SubprogramKey, Scope>,
    /// The parts of a subprogram that are in another file.
    parts: FxHashMap<(Node, u32), Node>,
}

impl Nodes<'_> {
    fn function(&mut self, func: &Function, own: &Subprogram) -> Locations {
        let info = func.debug_info();
        let scope = self.subprogram(own);
        let calls = self.calls(info, scope);
        let mut by_position = FxHashMap::default();
        for position in func.insts().filter_map(|inst| func.position(inst)) {
            if let Some(line) = info.source_line(position, self.files) {
                let add = || self.location("", Some(line), scope, &calls);
                by_position.entry(position.identity()).or_insert_with(add);
            }
        }
        Locations { subprogram: scope.0, nowhere: self.location("", None, scope, &[]), by_position }
    }

    /// The callee and the location of each inlined call.
    fn calls(&mut self, info: &DebugInfo, own: Scope) -> Vec<(Scope, Node)> {
        let mut calls = Vec::new();
        for call in &info.calls {
            let known = self.callees.get(&call.callee.identity()).copied();
            let callee = known.unwrap_or_else(|| self.subprogram(&call.callee));
            self.callees.insert(call.callee.identity(), callee);
            // Two calls may have the same place.
            calls.push((callee, self.location("distinct ", call.position, own, &calls)));
        }
        calls
    }

    fn location(
        &mut self,
        prefix: &str,
        position: Option<Position>,
        own: Scope,
        calls: &[(Scope, Node)],
    ) -> Node {
        let Some(position) = position else {
            return self.add(format!("{prefix}!DILocation(line: 0, scope: !{})", own.0));
        };
        let call = position.call().map(|call| calls[call]);
        let scope = self.scope_in(call.map_or(own, |(callee, _)| callee), position.file());
        let site = call.map_or(String::new(), |(_, site)| format!(", inlinedAt: !{site}"));
        let line = position.line();
        let column = u16::try_from(position.column()).unwrap_or(0);
        self.add(format!(
            "{prefix}!DILocation(line: {line}, column: {column}, scope: !{scope}{site})"
        ))
    }

    fn scope_in(&mut self, (subprogram, stated): Scope, file: u32) -> Node {
        if stated == Some(file) {
            return subprogram;
        }
        if let Some(&known) = self.parts.get(&(subprogram, file)) {
            return known;
        }
        let fields = format!("scope: !{subprogram}, file: !{}", self.file(Some(file)));
        let part = self.add(format!("!DILexicalBlockFile({fields}, discriminator: 0)"));
        self.parts.insert((subprogram, file), part);
        part
    }

    fn subprogram(&mut self, it: &Subprogram) -> Scope {
        let symbol = quoted(it.symbol.as_bytes());
        let names = match &it.name {
            Some(name) => format!("name: {}, linkageName: {symbol}", quoted(name.as_bytes())),
            None => format!("name: {symbol}"),
        };
        let stated = it.position.map(Position::file);
        let file = self.file(stated);
        let line = it.position.map_or(0, Position::line);
        let node = self.add(format!(
            "distinct !DISubprogram({names}, file: !{file}, line: {line}, type: !{TYPE}, \
             scopeLine: {line}, spFlags: DISPFlagDefinition, unit: !{UNIT})"
        ));
        (node, stated)
    }

    fn file(&mut self, file: Option<u32>) -> Node {
        if let Some(&known) = self.by_file.get(&file) {
            return known;
        }
        let name = file.and_then(|it| self.files.name(it)).unwrap_or("<unknown>");
        let directory = file.map(|it| self.files.base(it)).unwrap_or_default();
        let [name, directory] = [name, &directory].map(|text| quoted(text.as_bytes()));
        let node = self.add(format!("!DIFile(filename: {name}, directory: {directory})"));
        self.by_file.insert(file, node);
        node
    }

    fn add(&mut self, node: String) -> Node {
        _ = writeln!(self.text, "!{} = {node}", self.count);
        self.count += 1;
        self.count - 1
    }
}
