//! The JSON form: see `docs/json.md`. The types here are its schema.
//!
//! Where a type has a parameter `R`, that is a piece of raw JSON. A raw piece is written on one line,
//! and one that was read knows its place in the file, which locates errors.

mod body;
mod debug_info;
mod extension;
mod read;
mod write;

pub use read::parse_json;
pub use write::write_json;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// What the key `irtool` holds.
const VERSION: u32 = 1;

type Text<'t> = Cow<'t, str>;

/// An index into `files`, a line and a column.
type Place = (u32, u32, u32);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a module", bound(deserialize = "R: Deserialize<'de>"))]
struct Document<'t, S, R> {
    irtool: u32,
    files: Option<Vec<Text<'t>>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    directories: Vec<Option<Text<'t>>>,
    #[serde(bound(deserialize = "S: Deserialize<'de>"))]
    symbols: Vec<S>,
    #[serde(default)]
    constructors: Vec<R>,
    #[serde(default)]
    destructors: Vec<R>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Symbol<'t, R> {
    Function(Function<'t, R>),
    Global(Global<'t, R>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Function,
    Global,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "R: Deserialize<'de>"))]
struct Function<'t, R> {
    kind: Kind,
    name: Text<'t>,
    linkage: Option<Text<'t>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<R>,
    #[serde(default)]
    params: Vec<R>,
    #[serde(default)]
    variadic: bool,
    #[serde(default)]
    results: Vec<R>,
    #[serde(default)]
    attrs: Vec<Text<'t>>,
    #[serde(default)]
    nonssa: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    facts: Vec<R>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    hints: Vec<R>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<R>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    inlined: Vec<R>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocks: Option<Vec<Block<R>>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "R: Deserialize<'de>"))]
struct Global<'t, R> {
    kind: Kind,
    name: Text<'t>,
    linkage: Option<Text<'t>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<R>,
    #[serde(default)]
    constant: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    align: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    facts: Vec<R>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    hints: Vec<R>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Vec<R>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a block")]
struct Block<R> {
    name: R,
    insts: Vec<R>,
}

/// Defines an object that may lack any of its keys.
macro_rules! sparse {
    ($name:ident<$t:lifetime>, $what:literal { $($key:ident: $ty:ty,)* }) => {
        #[derive(Default, Serialize, Deserialize)]
        #[serde(deny_unknown_fields, expecting = $what, bound(deserialize = "'de: 't"))]
        struct $name<$t> {
            $(#[serde(skip_serializing_if = "Option::is_none")] $key: Option<$ty>,)*
        }
    };
}

sparse!(Param<'t>, "a parameter or result" {
    r#type: Text<'t>,
    reg: Text<'t>,
    passing: Text<'t>,
    size: u32,
    align: u32,
});

sparse!(Operand<'t>, "an operand" {
    r#type: Text<'t>,
    reg: Text<'t>,
    r#const: Literal,
    symbol: Text<'t>,
});

sparse!(Datum<'t>, "a piece of data" {
    r#type: Text<'t>,
    r#const: Literal,
    symbol: Text<'t>,
    offset: Literal,
    zero: u64,
    text: Text<'t>,
    hex: Text<'t>,
});

sparse!(Inst<'t>, "an instruction" {
    op: Text<'t>,
    mode: Text<'t>,
    callee: Text<'t>,
    results: Vec<Operand<'t>>,
    args: Vec<Operand<'t>>,
    blocks: Vec<Text<'t>>,
    align: u32,
    scale: u8,
    offset: i32,
    code: u32,
    lane: u8,
    signature: Signature<'t>,
    attrs: Vec<Text<'t>>,
    hints: Vec<extension::Entry>,
    at: Place,
    within: usize,
});

sparse!(Subprogram<'t>, "a function of the source" {
    symbol: Text<'t>,
    name: Text<'t>,
    at: Place,
});

sparse!(InlinedCall<'t>, "an inlined call" {
    callee: Subprogram<'t>,
    at: Place,
    within: usize,
});

sparse!(Signature<'t>, "a signature" {
    params: Vec<Param<'t>>,
    results: Vec<Param<'t>>,
    variadic_from: usize,
});

/// A number, `true`, `false`, or a string with a literal of the text form. It stays text until its
/// type is known, so that nothing is rounded on the way.
type Literal = Box<serde_json::value::RawValue>;
