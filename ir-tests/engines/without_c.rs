//! What runs on every host, and what a host with no backend says to the rest.

use irtool::ErrorKind;
use irtool::ir::Trap;

use super::every_engine_with;

/// Sets `%at` to the address of the first variadic argument in `%list`, an integer.
const FIRST_ARGUMENT: &str = match (cfg!(target_arch = "aarch64"), cfg!(target_vendor = "apple")) {
    (false, _) => {
        "%area = load_at ptr [%list + 16]\n %narrow = load i32 %list
        %offset = sext i32 %narrow to i64\n %at = ptradd %area, %offset"
    }
    (true, false) => {
        "%top = load_at ptr [%list + 8]\n %narrow = load_at i32 [%list + 24]
        %offset = sext i32 %narrow to i64\n %at = ptradd %top, %offset"
    }
    (true, true) => "%at = load ptr %list",
};

/// Each of these calls itself `n` times, in its own way, and gives `n`.
fn recursions() -> String {
    let rest = |call: &str| {
        format!(
            "%ballast = alloca 4000
            store volatile i64 %n, %ballast
            br_icmp eq i64 %n, 0, bottom, deeper
            deeper:
              %fewer = sub i64 %n, 1
              {call}
              %depth = add i64 %below, 1
              ret i64 %depth
            bottom:
              ret i64 0
            }}\n"
        )
    };
    let variadic = "%below = call i64 @variadic(i8 0, i64 %fewer)";
    let by_value = "store i64 %fewer, %copy
        %below = call i64 @by_value(ptr byval(24, 8) %copy)";
    [
        "func @variadic(%unused: i8, ...) -> i64 {\nentry:\n %list = alloca 32\n va_start %list",
        FIRST_ARGUMENT,
        "%n = load i64 %at",
        &rest(variadic),
        "func @by_value(%copy: ptr byval(24, 8)) -> i64 {\nentry:\n %n = load i64 %copy",
        &rest(by_value),
        "func @indirect(%n: i64) -> i64 {\nentry:\n %callee = load ptr @table",
        &rest("%below = call i64 %callee(i64 %fewer)"),
        "global @table = ptr @indirect
        func @start.indirect(%n: i64) -> i64 {
          %depth = call i64 @indirect(i64 %n)
          ret i64 %depth
        }
        func @start.variadic(%n: i64) -> i64 {
          %depth = call i64 @variadic(i8 0, i64 %n)
          ret i64 %depth
        }
        func @start.by_value(%n: i64) -> i64 {
          %original = alloca 24
          store i64 %n, %original
          %depth = call i64 @by_value(ptr byval(24, 8) %original)
          %unchanged = load i64 %original
          %both = and i64 %depth, %unchanged
          ret i64 %both
        }",
    ]
    .join("\n")
}

#[test]
fn every_kind_of_call_goes_deep_and_overflows_cleanly() {
    for mut engine in every_engine_with(&recursions()) {
        for kind in ["variadic", "by_value", "indirect"] {
            let start = format!("start.{kind}");
            let error = engine.invoke::<i64>(&start, -1i64).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Trap(Trap::StackOverflow), "{error}");
            for depth in [1i64, 2000] {
                assert_eq!(engine.invoke(&start, depth), Ok(depth));
            }
        }
    }
}

#[test]
fn main_gets_the_environment() {
    let source = "
        func @main(%argc: i32, %argv: ptr, %environment: ptr) -> i32 nonssa {
        entry:
          jump next
        next:
          %entry = load ptr %environment
          %environment = ptradd %environment, 8
          %first = load i8 %entry
          br_icmp eq i8 %first, 122, found, next
        found:
          %byte = load_at i8 [%entry + 2]
          %status = zext i8 %byte to i32
          ret i32 %status
        }";
    let folder = crate::support::Folder::with(&[("f.ir", source)]);
    let status = folder.command("f.ir -run").env("z", "7").status().unwrap();
    assert_eq!(status.code(), Some(b'7'.into()));
}

#[cfg(not(backend))]
#[test]
fn what_needs_a_backend_says_so() {
    let stray = "func @main() {\n %f = copy ptr 8\n call void %f()\n ret\n}";
    let folder = crate::support::Folder::with(&[
        ("squares.ir", include_str!("../../examples/squares.ir")),
        ("seven.ir", "func @main() -> i32 {\n ret i32 7\n}"),
        ("stray.ir", stray),
    ]);
    let cases = [
        ("seven.ir -run", 7),
        ("seven.ir -jit", 7),
        ("seven.ir -engine=auto", 7),
        ("seven.ir -engine=trace", 1),
        ("seven.ir -engine=native", 1),
        ("seven.ir -run -dlopen=library", 1),
        ("squares.ir -run", 1),
        ("stray.ir -run", 1),
    ];
    let texts = cases.map(|(case, status)| format!("$ {case}\n{}", folder.run(case, status)));
    insta::assert_snapshot!(texts.join("\n"));
}
