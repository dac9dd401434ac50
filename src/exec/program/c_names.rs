//! What an engine must expect of a program that calls certain C functions.

use super::resolve::Uses;
use crate::ir::{Function, Module};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Habits {
    /// It may fork without running the handlers of `pthread_atfork`. The child could wait for ever for a helper thread.
    pub may_fork_unseen: bool,
    /// It may be called at any moment, or on a small stack of its own. Nothing can be compiled there.
    pub is_called_anywhere: bool,
    pub may_switch_stacks: bool,
}

impl Habits {
    /// Notes that the program uses the C function `name`.
    pub fn note(&mut self, name: &str) {
        self.may_fork_unseen |= matches!(name, "_Fork" | "clone");
        // The stand-ins for these two tell when that comes true.
        self.is_called_anywhere |= calls_anywhere(name) && !matches!(name, "sigaction" | "signal");
        self.may_switch_stacks |= switches_stacks(name) || name == "clone";
    }
}

/// Whether `module` may make a process by way of `syscall`. Rust's `std` has that in every program, for its locks.
pub(super) fn forks_by_number(module: &Module, uses: &Uses) -> bool {
    /// Those of `clone`, `fork`, `vfork` and `clone3`, on either target.
    const FORKING: [i64; 5] = [56, 57, 58, 220, 435];
    let symbols = module.symbols();
    let Some(syscall) = symbols.find("syscall") else { return false };
    let forks = |_, func: &Function| {
        let mut calls = func.insts().filter(|&it| func.callee(it, symbols) == Some(syscall));
        let number = |call| func.as_int(*func.call_args(call).first()?);
        calls.any(|call| number(call).is_none_or(|it| FORKING.contains(&it))).then_some(())
    };
    uses.taken.contains(syscall) || module.search(forks).next().is_some()
}

/// What a program does by calling the C function `name`, if only machine code can do that.
pub(super) fn needs_machine_code(name: &str) -> Option<&'static str> {
    match name {
        _ if starts_threads(name) || name == "clone" => Some("starts threads"),
        _ => switches_stacks(name).then_some("switches stacks"),
    }
}

pub(super) fn starts_threads(name: &str) -> bool {
    matches!(name, "pthread_create" | "thrd_create")
}

/// Whether the function `name` may throw or walk the stack, or lead to code that does.
pub(super) fn unwinds(name: &str) -> bool {
    ["_Unwind_", "unw_", "_Z"].iter().any(|start| name.starts_with(start))
        || matches!(name, "__cxa_throw" | "__cxa_rethrow" | "backtrace" | "dlopen")
}

pub(super) fn calls_anywhere(name: &str) -> bool {
    matches!(name, "sigaction" | "sigset" | "makecontext" | "signal" | "ssignal")
        || matches!(name, "__sysv_signal" | "sysv_signal" | "bsd_signal")
}

fn switches_stacks(name: &str) -> bool {
    matches!(name, "getcontext" | "setcontext" | "makecontext" | "swapcontext")
}

/// Whether using the C function `name` changes how the program is run.
#[cfg(all(backend, target_env = "gnu"))]
pub(super) fn is_special(name: &str) -> bool {
    let mut habits = Habits::default();
    habits.note(name);
    habits != Habits::default()
        || name == "syscall"
        || calls_anywhere(name)
        || needs_machine_code(name).is_some()
}

/// A process's C library uses the program's own definitions of some names. An engine's cannot, since it
/// serves the host too. Gives the C functions with which a definition of `name` would then behave
/// differently.
#[rustfmt::skip]
pub(super) fn users_in_the_library(name: &str) -> Option<&'static [&'static str]> {
    /// These make or take a block that the program frees or has allocated.
    const ALLOCATING: &[&str] = &[
        "malloc", "calloc", "realloc", "reallocarray", "free", "aligned_alloc", "posix_memalign",
        "memalign", "valloc", "pvalloc", "malloc_usable_size", "strdup", "__strdup", "strndup",
        "__strndup", "wcsdup", "asprintf", "__asprintf_chk", "vasprintf", "__vasprintf_chk", "getline",
        "getdelim", "__getdelim", "open_memstream", "open_wmemstream", "realpath",
        "canonicalize_file_name", "getcwd", "get_current_dir_name", "scandir", "scandir64", "tempnam",
        "backtrace_symbols", "__libc_malloc", "_Znwm", "_Znam",
    ];
    const PARSING_OPTIONS: &[&str] = &["getopt", "__posix_getopt", "getopt_long", "getopt_long_only"];
    match name {
        "malloc" | "realloc" | "free" => Some(ALLOCATING),
        "optarg" | "optind" | "opterr" | "optopt" => Some(PARSING_OPTIONS),
        "argp_program_version" | "argp_program_version_hook" | "argp_program_bug_address" => {
            Some(&["argp_parse"])
        }
        "error_print_progname" => Some(&["error", "error_at_line"]),
        _ => None,
    }
}
