//! Files that are no IR at all, and what to run instead.

use std::path::Path;

use irtool::Error;

use crate::quote::quote;

const WHAT_WE_READ: &str = "irtool reads `.ir`, `.json` and LLVM's `.ll` text";

/// What a word that names no file may have been meant as. `is_argument`: it follows a program to run.
pub fn by_name(word: &str, is_argument: bool) -> Option<String> {
    Some(match word {
        "test" | "filecheck" | "reduce" | "stress" | "new-plugin" if !is_argument => {
            format!("a subcommand comes first: `irtool {word} ...`")
        }
        "help" | "version" | "run" | "jit" if !is_argument => format!("did you mean `-{word}`?"),
        _ if is_argument && !matches!(extension(word), "ir" | "ll" | "bc" | "json") => {
            "the program's arguments go after `--`".to_owned()
        }
        _ => return None,
    })
}

/// Recognizes a binary format by its first bytes.
pub fn by_magic_number(bytes: &[u8], file: &str) -> Option<Error> {
    let (what, help) = match bytes {
        [0x7f, b'E', b'L', b'F', ..] | [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] if is_library(file) => (
            "a shared library",
            "load a plugin with `-load-pass-plugin=FILE`, or a program's library with `-dlopen=FILE`"
                .to_owned(),
        ),
        [0x7f, b'E', b'L', b'F', ..]
        | [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..]
        | [b'M', b'Z', 0x90, 0, ..]
        | [b'!', b'<', b'a', b'r', b'c', b'h', b'>', ..]
        | [0, b'a', b's', b'm', ..] => ("compiled code", compile("clang", "file.c")),
        [0x1f, 0x8b, ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] | [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [b'P', b'K', 3, 4, ..] => ("compressed", "unpack it first".to_owned()),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => ("UTF-32", "save it as UTF-8".to_owned()),
        _ => return None,
    };
    Some(Error::new(format!("this file is {what}")).with_help(help))
}

/// Recognizes a file that did not parse, unless its name says that it is IR.
pub fn by_content(text: &str, file: &str) -> Option<Error> {
    let (what, help) = match extension(file) {
        "ir" | "ll" | "json" => return None,
        _ if first_lines(text).any(|line| line.contains('\0')) => {
            ("not text", WHAT_WE_READ.to_owned())
        }
        "cc" | "cpp" | "cxx" | "hpp" => ("C++ source", compile("clang++", file)),
        "c" | "h" => ("C source", compile("clang", file)),
        _ => return None,
    };
    Some(Error::new(format!("this file is {what}")).with_help(help))
}

/// Adds to a parse error that the file may be C. A mistyped line of IR can look like C too.
pub fn with_guess(error: Error, text: &str, file: &str) -> Error {
    const C_LINES: [&str; 6] = ["#include", "#define", "#pragma", "typedef ", "int ", "void "];
    if first_lines(text).any(|line| C_LINES.iter().any(|start| line.starts_with(start))) {
        return error.with_help(format!("if this is C source, {}", compile("clang -x c", file)));
    }
    error
}

fn first_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().take(200)
}

fn compile(compiler: &str, file: &str) -> String {
    let source = if file == "<stdin>" { "-".into() } else { quote(file) };
    format!("irtool reads IR: run `{compiler} -S -emit-llvm {source} -o - | irtool`")
}

fn is_library(file: &str) -> bool {
    matches!(extension(file), "so" | "dylib")
}

fn extension(file: &str) -> &str {
    Path::new(file).extension().and_then(|extension| extension.to_str()).unwrap_or("")
}
