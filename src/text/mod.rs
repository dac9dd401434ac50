//! The text form of a module: see `docs/ir.md`.

mod body;
mod decode;
mod escape;
mod instruction;
mod items;
mod print;
mod syntax;
mod tokens;

pub use decode::decode;
pub use print::{print_function, print_inst, write_module};

use crate::Result;
use crate::ir::Module;

/// Parses and verifies a module. Errors and traps will name `file` as its source.
pub fn parse(text: &str, file: &str) -> Result<Module> {
    let module = items::parse_module(text, file)?;
    module.verify().map_err(|error| error.with_source(file, text))?;
    Ok(module)
}
