//! Hooks for the tools in this repository. They may change in any release.

mod random;

pub use random::random_module;

#[cfg(feature = "exec")]
pub use crate::exec::aot::{ObjectFile, check_code_options, function_assembly};
#[cfg(feature = "exec")]
pub use crate::exec::codegen::{Convention, Location};
#[cfg(feature = "exec")]
pub use crate::exec::engine::{
    add_with_libraries, group_unwind_tables, leave_exceptions_uncaught, optimize_as_it_runs,
};
#[cfg(feature = "exec")]
pub use crate::exec::feedback::use_profile;
#[cfg(feature = "exec")]
pub use crate::exec::program::fault::{Culprit, culprit};
#[cfg(feature = "llvm")]
pub use crate::llvm::import::{Draft, Purpose, Shortcuts};
pub use crate::parallel::map as map_in_parallel;
pub use crate::pass::observer::{Observer, Subject};
pub use crate::pass::plugin::library::with_running_plugin;
pub use crate::pass::plugin::{from_wire, to_wire, to_wire_at};
pub use crate::pass::runner::run_observed;
pub use crate::signals::without_signals;

/// Imports LLVM IR, but refuses nothing yet that may turn out to be unused. Text that names no machine is
/// for `target`, or else for the host.
#[cfg(all(feature = "exec", feature = "llvm"))]
pub fn import_draft(
    text: &str,
    file: &str,
    target: Option<crate::exec::Architecture>,
    shortcuts: Shortcuts,
) -> crate::Result<(Draft, Vec<crate::llvm::Warning>)> {
    let options = crate::exec::CodeOptions { target, ..Default::default() };
    let abi = match target {
        Some(_) => options.machine()?.convention().attribute(),
        None => crate::ir::Attrs::HOST_ABI,
    };
    crate::llvm::draft(text, file, abi, shortcuts)
}

/// Splits off the passes at the start that can run on a body before the other bodies are read.
pub fn split_off_clean_up(pipeline: &mut crate::pass::Pipeline) -> crate::pass::Pipeline {
    pipeline.split_off_first(&["mem2reg", "sroa", "fold", "simplifycfg", "cse", "copy-prop", "dce"])
}

/// Makes this thread one of the pool's for as long as the process lives, if the library starts the pool from it.
pub fn join_pool() {
    crate::parallel::join_pool();
}

/// Runs a pipeline as the library does, but neither times nor counts.
pub fn run_quietly(
    pipeline: &crate::pass::Pipeline,
    module: &mut crate::ir::Module,
    log: &mut dyn std::io::Write,
) -> crate::Result<()> {
    pipeline.run_quietly(module, log)
}

/// Like [`decode`](crate::text::decode), with no copy of what is plain UTF-8.
pub fn decode_in_place(bytes: &[u8]) -> crate::Result<std::borrow::Cow<'_, str>> {
    crate::text::decode_in_place(bytes)
}

/// Whether `symbol` has a section, a visibility or another fact.
pub fn has_facts(module: &crate::ir::Module, symbol: crate::ir::Symbol) -> bool {
    module.symbols()[symbol].extensions().iter().any(|it| !it.is_hint())
}

/// Removes them all.
pub fn remove_facts(module: &mut crate::ir::Module, symbol: crate::ir::Symbol) {
    module.remove_facts(symbol, |it| !it.is_hint());
}

/// Forgets the source lines, so that an object gets no line table.
pub fn remove_debug_info(module: &mut crate::ir::Module) {
    module.functions_mut().1.for_each(|(_, func)| func.set_debug_info(crate::ir::DebugInfo::NONE));
}

/// The name and the text of the invalid function that a plugin has sent, if that is what `error` is about.
pub fn rejected_function(error: &crate::Error) -> Option<(&str, &str)> {
    error.rejected()
}

/// The name of each opcode, with repeats.
pub const OPCODES: &[&str] = crate::ir::Op::NAMES;
