//! A module as text (see `docs/ir.md`), as JSON (`docs/json.md`) and as a drawing.
//!
//! ```
//! use irtool::text;
//!
//! let module = text::parse("global @answer = i32 42", "answer.ir")?;
//! let mut json = Vec::new();
//! text::write_json(&module, &mut json)?;
//! let again = text::parse_json(str::from_utf8(&json)?, "answer.json")?;
//! assert_eq!(again.to_string(), "global @answer = i32 42\n");
//!
//! let error = text::parse("global @answer = i33 42", "answer.ir").unwrap_err();
//! assert_eq!(error.location(), Some(("answer.ir", 1, 18)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod body;
mod decode;
mod dot;
mod escape;
mod extension;
mod habits;
mod instruction;
mod item;
mod items;
mod json;
mod parts;
mod print;
mod syntax;
mod tokens;

pub use decode::decode;
pub(crate) use decode::decode_in_place;
pub use dot::write_dot;
pub use json::{parse_json, write_json};
pub(crate) use parts::{assemble_signature, mode_of, with_mode};
pub use print::{print_function, print_inst, write_module};

use crate::Result;
use crate::ir::Module;

/// Parses and verifies a module. Errors and traps will name `file` as its source.
pub fn parse(text: &str, file: &str) -> Result<Module> {
    let text = decode::without_mark(text);
    let (module, verdict) =
        items::parse_module(text, file).map_err(|error| habits::with_advice(error, text))?;
    module.verify_declarations().and(verdict).map_err(|error| error.with_source(file, text))?;
    Ok(module)
}
