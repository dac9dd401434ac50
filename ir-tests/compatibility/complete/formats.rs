//! The words of the text, JSON and wire formats.

use std::collections::BTreeSet;

use irtool::ir::{Access, FloatCond, IntCond, Rmw};
use regex::Regex;
use serde_json::Value;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ExprLit, Item, Lit};

use super::assert_none_missing;
use super::source::{self, has, items_in};
use crate::compatibility::{stored, stored_lines};

/// Words that the readers look for, and that are no keyword of a valid module.
const NO_KEYWORDS: [&[&str]; 4] = [
    // Defaults, which are not written.
    &["plain", "external"],
    // LLVM's constants, which get a hint.
    &["undef", "poison", "zeroinitializer"],
    // C's functions that return twice.
    &["setjmp", "sigsetjmp", "vfork", "getcontext"],
    // Strings that a fact takes or refuses.
    &["preinit", "init_array", "preinit_array", "fini_array", "ctors", "dtors"],
];

/// The words that some code reads: those that it matches on, compares with, hands to `eat` or
/// `expect`, or lists in a constant `WORDS`.
#[derive(Default)]
struct Words {
    found: BTreeSet<String>,
    is_reading: bool,
}

impl Words {
    fn of(items: Vec<&Item>) -> BTreeSet<String> {
        let mut words = Self::default();
        items.into_iter().for_each(|item| words.visit_item(item));
        words.found.retain(|word| is_word(word) && !NO_KEYWORDS.concat().contains(&word.as_str()));
        assert!(!words.found.is_empty());
        words.found
    }

    fn within(&mut self, is_reading: bool, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.is_reading, is_reading);
        visit(self);
        self.is_reading = outer;
    }
}

impl Visit<'_> for Words {
    fn visit_attribute(&mut self, _: &Attribute) {}

    fn visit_lit_str(&mut self, literal: &syn::LitStr) {
        self.found.extend(self.is_reading.then(|| literal.value()));
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        if !has(&arm.attrs, "cfg(test)") {
            self.within(true, |words| words.visit_pat(&arm.pat));
            arm.guard.iter().for_each(|(_, guard)| self.visit_expr(guard));
            self.visit_expr(&arm.body);
        }
    }

    fn visit_impl_item_const(&mut self, constant: &syn::ImplItemConst) {
        self.within(constant.ident == "WORDS", |words| words.visit_expr(&constant.expr));
    }

    fn visit_item_const(&mut self, constant: &syn::ItemConst) {
        self.within(constant.ident == "WORDS", |words| words.visit_expr(&constant.expr));
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let is_reading = match expr {
            Expr::Tuple(row) if has(&row.attrs, "cfg(test)") => return,
            Expr::MethodCall(call) => call.method == "eat" || call.method == "expect",
            Expr::Binary(binary) => matches!(binary.op, syn::BinOp::Eq(_) | syn::BinOp::Ne(_)),
            _ => self.is_reading,
        };
        self.within(is_reading, |words| visit::visit_expr(words, expr));
    }
}

fn is_word(text: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    text.len() > 1 && text.starts_with(char::is_lowercase) && text.chars().all(is_letter)
}

/// The words of these files, but for names, labels, strings and comments, between single spaces.
fn keywords_in(files: &[&str]) -> String {
    let text: String = files.iter().flat_map(|file| stored(file)).collect();
    let token = Regex::new(r#";.*|"(\\.|[^"])*"|[%@][\w.$]*|[\w.$]+:|(?<word>[\w.$]+)"#).unwrap();
    let words = token.captures_iter(&text).filter_map(|found| found.name("word"));
    words.fold(" ".to_owned(), |all, word| all + word.as_str() + " ")
}

fn absent_from(files: &[&str], words: impl IntoIterator<Item = String>) -> Vec<String> {
    let text = keywords_in(files);
    words.into_iter().filter(|word| !text.contains(&format!(" {word} "))).collect()
}

/// Other tests hold `module.json` and `module.wire` to `module.ir`, so this covers them too.
#[test]
fn every_word_of_the_ir_is_stored() {
    fn after<T: ToString>(opcode: &str, modes: &[T]) -> Vec<String> {
        modes.iter().map(|mode| format!("{opcode} {}", mode.to_string())).collect()
    }
    let library = source::read("src/lib.rs");
    // `Constant::parse` also takes spellings that are never printed.
    let words = Words::of(items_in(&library, "ir", &[])).into_iter().filter(|word| word != "nan");
    // These share words with each other and with opcodes.
    let modes = [
        after("icmp", IntCond::ALL),
        after("fcmp", FloatCond::ALL),
        after("atomicrmw", Rmw::ALL),
        after("load", &Access::ALL[1..]),
    ];
    assert_none_missing(
        absent_from(&["module.ir"], words.chain(modes.concat())),
        "Use each word in NEXT/module.ir, and store that module as module.json and module.wire too. \
         One that no module can hold belongs in `NO_KEYWORDS`.",
    );
}

#[test]
fn every_keyword_of_the_text_is_stored() {
    let library = source::read("src/lib.rs");
    // `habits` knows the words of other languages, in order to refuse them.
    let mut words = Words::of(items_in(&library, "text", &["json", "habits"]));
    let quoted = Regex::new(r#"//.*|"(?<text>(\\.|[^"])*)""#).unwrap();
    let literals = quoted.captures_iter(include_str!("../../../src/text/grammar.pest"));
    let literals = literals.filter_map(|found| Some(found.name("text")?.as_str().to_owned()));
    words.extend(literals.filter(|text| is_word(text)));
    assert_none_missing(
        absent_from(&["module.ir", "spellings.ir"], words),
        "Use each keyword in NEXT/module.ir, or in spellings.ir if the printer never writes it.",
    );
}

#[test]
fn every_key_and_word_of_json_is_stored() {
    let documents = stored("module.json");
    let mut values: Vec<Value> = documents.iter().map(|it| it.parse().unwrap()).collect();
    let mut objects = Vec::new();
    let mut strings = BTreeSet::new();
    while let Some(value) = values.pop() {
        match value {
            Value::Array(elements) => values.extend(elements),
            Value::Object(object) => {
                objects.push(object.keys().cloned().collect::<Vec<_>>());
                values.extend(object.into_values());
            }
            Value::String(text) => _ = strings.insert(text),
            other => _ = strings.insert(other.to_string()),
        }
    }
    let library = source::read("src/lib.rs");
    let items = items_in(&library, "text::json", &[]);
    let mut missing = Vec::new();
    for item in &items {
        let Item::Struct(schema) = item else { continue };
        let keys = if is_serialized(&schema.attrs) { names(&schema.fields) } else { continue };
        // Several kinds of object may have a key of one name.
        let own = objects.iter().filter(|object| object.iter().all(|key| keys.contains(key)));
        let used: BTreeSet<_> = own.flatten().collect();
        let unused = keys.iter().filter(|key| !used.contains(key));
        missing.extend(unused.map(|key| format!("the key `{key}` of `{}`", schema.ident)));
    }
    let unused = Words::of(items).into_iter().filter(|word| !strings.contains(word));
    missing.extend(unused.map(|word| format!("the value `{word}`")));
    assert_none_missing(missing, "Use each in NEXT/module.ir, and so in its module.json.");
}

/// The encoding is positional, so what stands for words there is the order of fields and variants.
#[test]
fn every_record_of_the_wire_is_stored() {
    let library = source::read("src/lib.rs");
    let layouts: Vec<_> =
        items_in(&library, "pass::plugin::wire", &[]).into_iter().filter_map(layout).collect();
    assert!(!layouts.is_empty());
    let known = stored_lines("wire.txt");
    assert_none_missing(
        layouts.into_iter().filter(|line| !known.contains(line)),
        "Add these lines to NEXT/wire.txt, unless they change a record that an old plugin reads.",
    );
}

fn layout(item: &Item) -> Option<String> {
    let variant = |variant: &syn::Variant| match names(&variant.fields).join(" ") {
        fields if fields.is_empty() => variant.ident.to_string(),
        fields => format!("{}({fields})", variant.ident),
    };
    let (name, parts) = match item {
        Item::Struct(it) if is_serialized(&it.attrs) => (&it.ident, names(&it.fields)),
        Item::Enum(it) if is_serialized(&it.attrs) => {
            (&it.ident, it.variants.iter().map(variant).collect())
        }
        Item::Const(it) => match &*it.expr {
            Expr::Lit(ExprLit { lit: Lit::Str(word), .. }) => (&it.ident, vec![word.value()]),
            _ => return None,
        },
        _ => return None,
    };
    Some(format!("{name}: {}", parts.join(" ")))
}

fn names(fields: &syn::Fields) -> Vec<String> {
    let name = |member| match member {
        syn::Member::Named(name) => name.unraw().to_string(),
        syn::Member::Unnamed(_) => "_".to_owned(),
    };
    fields.members().map(name).collect()
}

fn is_serialized(attrs: &[Attribute]) -> bool {
    let lists = attrs.iter().filter_map(|attr| attr.meta.require_list().ok());
    lists
        .filter(|list| list.path.is_ident("derive"))
        .any(|list| list.tokens.to_string().contains("Serialize"))
}
