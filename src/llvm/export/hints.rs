//! Weights and annotations, as metadata.

use super::SymbolNames;
use super::spelling::{Namer, join, quoted};
use crate::ir::{Annotation, Extensions, Symbols};
use crate::llvm::ANNOTATIONS;

/// What follows an instruction that has these hints. The nodes stand in line, so they need no numbers.
pub(super) fn attachments(hints: &Extensions) -> String {
    let mut text = String::new();
    if let Some(weights) = hints.weights() {
        let weights = join(weights.iter().map(|weight| format!("i32 {weight}")));
        text += &format!(", !prof !{{!\"branch_weights\", {weights}}}");
    }
    let annotations = join(hints.annotations().map(node));
    if !annotations.is_empty() {
        text += &format!(", !{ANNOTATIONS} !{{{annotations}}}");
    }
    text
}

fn node(annotation: &Annotation) -> String {
    let strings = [annotation.name()].into_iter().chain(annotation.args().iter().map(|it| &**it));
    format!("!{{{}}}", join(strings.map(|string| format!("!{}", quoted(string.as_bytes())))))
}

/// `llvm.global.annotations` and its strings, as clang writes them.
pub(super) fn symbol_annotations(
    symbols: &Symbols,
    names: &SymbolNames,
    namer: &mut Namer,
) -> String {
    const ENTRY: &str = "{ ptr, ptr, ptr, i32, ptr }";
    let mut constants = Constants { namer, text: String::new() };
    let mut entries = Vec::new();
    for (symbol, declared) in symbols.iter() {
        for annotation in declared.annotations() {
            let name = constants.string(annotation.name());
            let file = constants.string("");
            let args = constants.arguments(annotation.args());
            let fields =
                format!("ptr {}, ptr {name}, ptr {file}, i32 0, ptr {args}", names[symbol]);
            entries.push(format!("{ENTRY} {{ {fields} }}"));
        }
    }
    if entries.is_empty() {
        return String::new();
    }
    let list = format!("[{} x {ENTRY}] [{}]", entries.len(), join(&entries));
    constants.text + &format!("@llvm.global.annotations = appending global {list}, {SECTION}\n")
}

/// What is in this section does not reach the object file.
const SECTION: &str = "section \"llvm.metadata\"";

struct Constants<'a> {
    namer: &'a mut Namer,
    text: String,
}

impl Constants<'_> {
    fn string(&mut self, string: &str) -> String {
        let bytes = [string.as_bytes(), &[0]].concat();
        self.add(&format!("[{} x i8] c{}", bytes.len(), quoted(&bytes)))
    }

    fn arguments(&mut self, args: &[String]) -> String {
        if args.is_empty() {
            return "null".to_owned();
        }
        let types = join(args.iter().map(|_| "ptr"));
        let values = join(args.iter().map(|arg| format!("ptr {}", self.string(arg))));
        self.add(&format!("{{ {types} }} {{ {values} }}"))
    }

    /// Defines a constant, and gives its name.
    fn add(&mut self, contents: &str) -> String {
        let name = self.namer.unique('@', ".annotation");
        self.text += &format!("{name} = private unnamed_addr constant {contents}, {SECTION}\n");
        name
    }
}
