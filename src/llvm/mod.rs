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
pub(crate) mod import;

pub use import::Warning;
use import::{Draft, Purpose, Shortcuts};

use crate::Result;
use crate::ir::{Attrs, Module, foreign};
use crate::transform::block_functions::BlockFunctions;
use crate::transform::root_marker;

/// Lowers LLVM IR text to a verified module. Errors and traps will name `file` as its source.
///
/// A construct that has no lowering is an error if it can be reached from a visible symbol, and the error
/// shows all such constructs. Otherwise its function or global is left out.
pub fn import(text: &str, file: &str) -> Result<Module> {
    import_with_warnings(text, file).map(|(module, _)| module)
}

/// Like [`import`], with one warning for each word that is not known, or whose loss may matter.
///
/// ```
/// let (_, warnings) = irtool::llvm::import_with_warnings("declare void @f() shiny", "f.ll")?;
/// assert_eq!(warnings[0].message(), "the attribute `shiny` is not known, and is dropped");
/// # Ok::<(), irtool::Error>(())
/// ```
pub fn import_with_warnings(text: &str, file: &str) -> Result<(Module, Vec<Warning>)> {
    let (draft, mut warnings) = draft(text, file, Attrs::HOST_ABI, Shortcuts::default())?;
    let (module, left_out) = draft.finish(Purpose::default())?;
    warnings.extend(left_out);
    Ok((module, warnings))
}

/// The first half of that. Text that names no machine is for the C ABI that has the attribute `assumed`.
pub(crate) fn draft(
    text: &str,
    file: &str,
    assumed: Attrs,
    shortcuts: Shortcuts,
) -> Result<(Draft, Vec<Warning>)> {
    import::import(text, file, assumed, shortcuts).map_err(|error| error.with_source(file, text))
}

/// Verifies a module, in any form, and gives it as text for LLVM 16 or later. A trap becomes `llvm.trap`.
pub fn export(module: &Module) -> Result<String> {
    module.verify()?;
    let module = &*root_marker::defined_in(module.without_trace_hints()?)?;
    foreign::check_export(module)?;
    let padded = export::with_equal_prototypes(module)?;
    let module = padded.as_ref().unwrap_or(module);
    // LLVM binds the calls that it makes up even to an internal function.
    let Some((mut module, own)) = BlockFunctions::added_to(module, |_| true)? else {
        return Ok(export::export(module));
    };
    export::call_block_functions(&mut module, own);
    Ok(export::export(&module))
}

/// Whether `text` starts as LLVM IR does, and not as our own text or JSON.
pub fn looks_like_llvm(text: &str) -> bool {
    import::recognizes(text)
}

/// The kind of metadata that holds the annotations of an instruction.
const ANNOTATIONS: &str = "irtool.annotations";
