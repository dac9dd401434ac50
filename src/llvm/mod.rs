//! LLVM IR text, in and out, with no link to LLVM: see `docs/llvm.md`.
//!
//! ```
//! let text = "
//!     define i32 @second(ptr %pair) {
//!       %field = getelementptr { i32, i32 }, ptr %pair, i64 0, i32 1
//!       %value = load i32, ptr %field
//!       ret i32 %value
//!     }";
//! assert!(irtool::llvm::looks_like_llvm(text));
//! let module = irtool::llvm::import(text, "second.ll")?;
//! assert!(module.to_string().contains("%field = ptradd %pair, 4"));
//! # Ok::<(), irtool::Error>(())
//! ```

mod export;
mod import;

use crate::Result;
use crate::ir::{Attrs, Module};

/// Lowers LLVM IR text to a verified module. Errors and traps will name `file` as its source.
///
/// What has no lowering, such as exceptions or `long double`, is an error that says so.
pub fn import(text: &str, file: &str) -> Result<Module> {
    import_for(text, file, Attrs::HOST_ABI)
}

/// The same, where text that names no machine is for the C ABI that has the attribute `assumed`.
pub(crate) fn import_for(text: &str, file: &str, assumed: Attrs) -> Result<Module> {
    import::import(text, file, assumed).map_err(|error| error.with_source(file, text))
}

/// Verifies a module, in any form, and gives it as text for LLVM 16 or later. A trap becomes `llvm.trap`.
pub fn export(module: &Module) -> Result<String> {
    module.verify().map(|()| export::export(module))
}

/// Whether `text` starts as LLVM IR does, and not as our own text or JSON.
pub fn looks_like_llvm(text: &str) -> bool {
    import::recognizes(text)
}

/// The kind of metadata that holds the annotations of an instruction.
const ANNOTATIONS: &str = "!irtool.annotations";
