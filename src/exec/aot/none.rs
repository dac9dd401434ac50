//! What stands in for compiling ahead of time on a host with no backend.

use super::CodeOptions;
use super::codegen::no_backend;
use crate::Result;
use crate::ir::{Function, Module, Symbols};

/// Would compile a module to an object, if this host had a backend.
pub fn object(_: &Module, _: &CodeOptions) -> Result<Vec<u8>> {
    Err(no_backend("an object file"))
}

/// Would compile a module to assembly text, if this host had a backend.
pub fn assembly(_: &Module, _: &CodeOptions) -> Result<String> {
    Err(no_backend("assembly text"))
}

/// The same for one function.
pub fn function_assembly(_: &Function, _: &Symbols, _: &CodeOptions) -> Result<String> {
    Err(no_backend("assembly text"))
}
