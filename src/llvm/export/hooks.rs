//! Constructors and destructors. LLVM promises no order within one priority, so for each priority one
//! function calls them all.

use super::spelling::{self, Namer, join};
use super::{Keeper, SymbolNames};
use crate::ir::{Hook, Module, Priority, Symbol, Symbols};

/// LLVM's number for [`Priority::Default`].
const DEFAULT_PRIORITY: u32 = 65535;
const ENTRY: &str = "{ i32, ptr, ptr }";
const ARGUMENTS: [&str; 3] = ["i32 %argc", "ptr %argv", "ptr %envp"];

pub(super) fn hooks(
    hook: Hook,
    module: &Module,
    names: &SymbolNames,
    namer: &mut Namer,
    keeper: &mut Keeper,
) -> String {
    let kind = if hook == Hook::Constructor { "ctors" } else { "dtors" };
    let mut entries = Vec::new();
    let mut text = String::new();
    let list = module.hooks(hook);
    // LLVM may run the constructors in its list while it compiles, and so before the earliest.
    let uses_sections = list.first().is_some_and(|&(first, _)| first == Priority::Preinit);
    for run in list.chunk_by(|a, b| number(a.0) == number(b.0)) {
        let mut functions: Vec<_> = run.iter().map(|&(_, function)| function).collect();
        if hook == Hook::Destructor {
            functions.reverse();
        }
        let caller = namer.unique('@', kind);
        text += &call_all(&caller, &functions, module.symbols(), names);
        let (priority, _) = run[0];
        if let Some(number) = number(priority).filter(|_| !uses_sections) {
            entries.push(format!("{ENTRY} {{ i32 {number}, ptr {caller}, ptr null }}"));
        } else {
            let slot = namer.unique('@', "hook");
            let section = hook.section(priority);
            text += &format!("{slot} = internal constant ptr {caller}, section \"{section}\"\n");
            keeper.used.push(slot);
        }
    }
    if entries.is_empty() {
        return text;
    }
    let list = format!("[{} x {ENTRY}] [{}]", entries.len(), join(&entries));
    format!("@llvm.global_{kind} = appending global {list}\n{text}")
}

/// `None` if LLVM's list cannot say it.
fn number(priority: Priority) -> Option<u32> {
    match priority {
        Priority::Preinit => None,
        Priority::Numbered(number) => Some(number.min(DEFAULT_PRIORITY)),
        Priority::Default => Some(DEFAULT_PRIORITY),
    }
}

fn call_all(name: &str, functions: &[Symbol], symbols: &Symbols, names: &SymbolNames) -> String {
    let mut calls = String::new();
    let mut most = 0;
    for &function in functions {
        let signature = symbols[function].signature().cloned().unwrap_or_default();
        let arguments = &ARGUMENTS[..signature.params().len()];
        let types = arguments.iter().filter_map(|it| it.split(' ').next()).chain(["..."]);
        let ty = signature.variadic_from().map_or(String::new(), |_| format!("({}) ", join(types)));
        let result = spelling::result(&signature);
        calls += &format!("  call {result} {ty}{}({})\n", names[function], join(arguments));
        most = most.max(arguments.len());
    }
    format!("define internal void {name}({}) {{\n{calls}  ret void\n}}\n", join(&ARGUMENTS[..most]))
}
