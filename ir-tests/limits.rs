//! Each limit in `docs/limits.md`: input at the limit is taken, and past it is refused with its place.

use crate::support::{Folder, assert_contains};

/// Runs `irtool ARGUMENTS` beside a file `input` that holds `text`.
#[track_caller]
fn run(text: &str, arguments: &str, status: i32) -> String {
    Folder::with(&[("input", text)]).run(arguments, status)
}

/// The file that `text` makes of a number is accepted for `limit`, and refused for `beyond`.
#[track_caller]
fn holds(text: impl Fn(usize) -> String, [limit, beyond]: [usize; 2], line: u32, message: &str) {
    run(&text(limit), "input -disable-output", 0);
    let report = run(&text(beyond), "input", 1);
    assert!(report.starts_with(&format!("input:{line}:")), "{report}");
    assert_contains(&report, message);
}

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + middle + &close.repeat(depth)
}

#[test]
fn a_huge_file_is_refused_unread() {
    let folder = Folder::with(&[("checks", "CHECK: a")]);
    let sparse = std::fs::File::create(folder.path().join("huge.ir")).unwrap();
    sparse.set_len((1 << 30) + 1).unwrap();
    for command in ["", "test", "filecheck", "filecheck checks -input-file"] {
        let report = folder.run(&format!("{command} huge.ir"), 1);
        assert_contains(&report, "huge.ir: error: the input is over the limit of 1 GiB");
    }
}

#[test]
#[ignore = "it needs 4 GiB of address space"]
fn the_library_refuses_huge_llvm_ir() {
    // Zeros take no memory until they are written to.
    let mut bytes = vec![0; 1 << 32];
    bytes[..8].copy_from_slice(b"declare\n");
    let text = String::from_utf8(bytes).unwrap();
    let error = irtool::llvm::import(&text, "huge.ll").unwrap_err();
    assert_eq!(error.message(), "the input is over the limit of 4 GiB");
}

#[test]
fn globals_and_arguments() {
    let global = |size| format!("global @g = zero {size}");
    holds(global, [1 << 30, (1 << 30) + 1], 1, "over the limit of 1073741824");
    let array = |size| format!("@g = global [{size} x i8] zeroinitializer");
    holds(array, [1 << 30, 1 << 40], 1, "over the limit of 1073741824");
    let aligned = |align| format!("global @g align {align} = i8 0");
    holds(aligned, [1 << 16, 1 << 17], 1, "a power of two up to 65536");
    let by_value = |size| format!("extern @f(ptr byval({size}, 8), ptr byval({size}, 8))");
    holds(by_value, [(1 << 29) - 8, 1 << 29], 1, "over the limit of 1073741824");
}

#[test]
fn all_globals_together() {
    let (first, second) =
        ("global @a = zero 1073741824", |size| format!("global @b = zero {size}"));
    let both = |size| format!("{first}\n{}\nfunc @main() -> i32 {{\nret i32 0\n}}", second(size));
    holds(both, [1 << 29, (1 << 29) + 1], 2, "over the limit of 1610612736 bytes in all");
    run(&both(1 << 29), "input -run", 0);
    run(&both(1 << 29), "input -o out.o", 0);
    let report = Folder::with(&[("a", first), ("b", &second(1 << 30))]).run("a b", 1);
    assert!(report.starts_with("b:1:"), "{report}");
}

#[test]
fn frames() {
    let program = |size: u64| {
        let body = format!("%p = alloca {size}, align 8\nstore volatile i32 0, %p\nret i32 0");
        format!("func @main() -> i32 {{\n{body}\n}}")
    };
    for engine in ["interp", "vm", "trace", "native", "auto"] {
        let arguments = format!("input -run -engine={engine}");
        run(&program(60 << 20), &arguments, 0);
        for size in [200 << 20, 1 << 40] {
            let report = run(&program(size), &arguments, 134);
            assert!(report.starts_with("input:"), "{report}");
            assert_contains(&report, "stack overflow in `@main`");
        }
    }
}

#[test]
fn llvm_types_and_constants() {
    let global = |ty: String| format!("@g = global {ty} zeroinitializer");
    holds(|depth| global(nested("{", "i8", "}", depth)), [64, 65], 1, "more than 64 deep");
    holds(|bits| global(format!("i{bits}")), [8192, 8193], 1, "8192");
    holds(|lanes| global(format!("<{lanes} x i64>")), [256, 257], 1, "16384");
    let address =
        |depth| format!("@g = global {}", nested("ptr bitcast (", "ptr @g", " to ptr)", depth));
    holds(address, [62, 100_000], 1, "more than 64 deep");
    let value =
        |n| format!("define void @f(ptr %p) {{\n%x = load [{n} x i8], ptr %p\nret void\n}}");
    holds(value, [1 << 16, (1 << 16) + 1], 2, "65536");
}

#[test]
fn formats_that_do_not_nest_refuse_any_depth() {
    let json = |data| {
        format!(r#"{{"irtool":1,"symbols":[{{"kind":"global","name":"g","data":{data}}}]}}"#)
    };
    let deep = |open, close| nested(open, "", close, 100_000);
    for text in [json(deep("[", "]")), format!("global @g = {}", deep("{", "}"))] {
        assert!(run(&text, "input", 1).starts_with("input:1:"));
    }
}

#[test]
fn pipelines() {
    for (group, limit) in [("function(", 16), ("fixpoint(", 2)] {
        let arguments =
            |depth| format!("input -p {}", nested(group, "mem2reg,out-of-ssa", ")", depth));
        run("func @f() {\nret\n}", &arguments(limit), 0);
        let report = run("", &arguments(limit + 1), 1);
        assert_contains(&report, "<pipeline>:1:");
        assert_contains(&report, &format!("more than {limit} deep"));
    }
}

#[test]
fn check_files() {
    let check = |checks: &str, status| {
        let folder = Folder::with(&[("checks", checks), ("input", &("1".repeat(60) + "x"))]);
        folder.run("filecheck checks -input-file=input", status)
    };
    let number = |depth| format!("CHECK: [[#{}]]", nested("(", "1", ")", depth));
    let regex = |depth| format!("CHECK: {{{{{}}}}}", nested("(", "1", ")", depth));
    check(&number(100), 0);
    check(&regex(100), 0);
    check("CHECK-COUNT-99999999999: {{a*}}", 0);
    let splits = format!("CHECK: {}[[X:.]][[X]]{{{{$}}}}", "{{.*}}".repeat(12));
    for (checks, message) in [
        (number(101), "nested too deeply"),
        (regex(251), "nested parentheses"),
        (splits, "too many ways to match"),
    ] {
        let report = check(&checks, 1);
        assert!(report.starts_with("checks:1:"), "{report}");
        assert_contains(&report, message);
    }
}
