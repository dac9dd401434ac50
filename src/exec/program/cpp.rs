//! What a program needs of the C++ library, which it never has to name.

use crate::exec::system::CppLibrary;
use crate::ir::{Declaration, Symbols};

/// The library whose functions or data the module declares, if any.
pub(super) fn library(symbols: &Symbols) -> Option<CppLibrary> {
    let imports = || symbols.iter().map(|(_, it)| it).filter(|it| !it.is_defined_or_alias());
    let is_llvms = || imports().any(|declared| declared.name().contains("St3__1"));
    imports().any(|declared| is_cpp(declared.name())).then(|| {
        if cfg!(target_os = "macos") || is_llvms() { CppLibrary::Llvm } else { CppLibrary::Gnu }
    })
}

fn is_cpp(name: &str) -> bool {
    // The C library has the functions for the end of a thread or a process.
    let is_abi =
        name.strip_prefix("__cxa_").is_some_and(|it| !it.contains("exit") && it != "finalize");
    is_abi || name.starts_with("_Z") || matches!(name, "__gxx_personality_v0" | "__dynamic_cast")
}

/// The program's own `operator new` or `delete`, if it has one that the library would have to use too.
pub(crate) fn replaces_operator_new(symbols: &Symbols) -> Option<&Declaration> {
    let is_replaceable = |name: &str| {
        let options =
            ["_Znwm", "_Znam", "_ZdlPv", "_ZdaPv"].iter().find_map(|it| name.strip_prefix(it));
        let options = options.map(|it| it.strip_prefix('m').unwrap_or(it));
        let options = options.map(|it| it.strip_prefix("St11align_val_t").unwrap_or(it));
        matches!(options, Some("" | "RKSt9nothrow_t"))
    };
    let mut exports = symbols.iter().map(|(_, it)| it).filter(|it| it.is_exported());
    exports.find(|declared| is_replaceable(declared.name())).filter(|_| library(symbols).is_some())
}
