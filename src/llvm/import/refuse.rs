//! The errors for valid LLVM IR that has no lowering, each with the way around it.
//!
//! Such an error in a function or a global counts only if that [can be reached](super::draft).

use crate::Error;

pub(super) fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::refusal(format!("{what} is not supported"))
}

pub(super) fn exceptions(opcode: &str) -> Error {
    unsupported(format!("exception handling for Windows or WebAssembly (`{opcode}`)"))
        .with_help("compile with `--target=x86_64-linux-gnu`, or with `-fno-exceptions`")
}

pub(super) fn double_double() -> Error {
    unsupported("PowerPC's `long double` (`ppc_fp128`)")
        .with_help("compile with `--target=x86_64-linux-gnu` or `--target=aarch64-linux-gnu`")
}

pub(super) fn va_list() -> Error {
    unsupported("a `va_list` of this target")
        .with_help("compile with `--target=x86_64-linux-gnu` or `--target=aarch64-linux-gnu`")
}

pub(super) fn assembly_goto() -> Error {
    unsupported("`asm goto`").with_help("let the statement set an output, and branch on that")
}

pub(super) fn pointer_size(bits: &str) -> Error {
    unsupported(format!("a pointer size of {bits} bits"))
        .with_help("compile for a 64-bit target, with `-m64`")
}

pub(super) fn bitcode() -> Error {
    unsupported("LLVM bitcode")
        .with_help("compile with `-S -emit-llvm`, or convert the file with `llvm-dis`")
}

pub(super) fn intrinsic(name: &str) -> Error {
    let family = name.split('.').take(2).collect::<Vec<_>>();
    match family[..] {
        ["experimental", "constrained"] => {
            unsupported(format!("a changing floating-point environment (`llvm.{name}`)"))
                .with_help("compile without `-frounding-math` and `-ffp-model=strict`")
        }
        ["coro", ..] => unsupported("a coroutine that LLVM has not split yet")
            .with_help("compile without `-disable-llvm-passes`, or run `opt -O0` on the file"),
        _ => unsupported(format!("the intrinsic `llvm.{name}`")),
    }
}
