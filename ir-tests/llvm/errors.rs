//! Bad or unsupported input gives a located error, and never a panic.

use irtool::llvm::import;

/// Checks the error for `text`, whose fault is on its last line but `lines_after`.
#[track_caller]
fn check(text: &str, lines_after: usize, wanted: &str) {
    let error = import(text, "bad.ll").expect_err(text);
    let line = text.lines().count() - lines_after;
    let shown = error.to_string();
    assert!(shown.starts_with(&format!("bad.ll:{line}:")) && shown.contains(wanted), "{shown}");
}

#[test]
fn definitions() {
    for (text, wanted) in [
        ("@x = global x86_fp80 0xH3C00", "a value of type `x86_fp80`"),
        ("define void @f(ppc_fp128) { ret void }", "`long double` (`ppc_fp128`)"),
        (
            "target triple = \"riscv64-linux-gnu\"\n\
             define void @f(ptr %list) { %x = va_arg ptr %list, i32 ret void }",
            "a `va_list` of this target",
        ),
        (
            "target triple = \"aarch64-linux-gnu\"\ndeclare <4 x i8> @g()\n\
             define void @f() { call <4 x i8> @g() ret void }",
            "to an external function",
        ),
        ("target datalayout = \"e-p:32:32\"", "-m64"),
        ("target datalayout = \"E\"", "big-endian"),
        ("target triple = \"arm64-apple-macos\"\nmodule asm \"nop\"", "assembly for this target"),
        ("BC\u{fffd}\u{fffd}5", "llvm-dis"),
        ("@x = addrspace(1) global i8 0", "address space 1"),
        (
            "declare void @rust_eh_personality()\n@used = global ptr @f\n\
             define internal void @f(ppc_fp128) { ret void }",
            "`ppc_fp128`",
        ),
        (
            "declare void @rust_eh_personality()\ndeclare void @_RNvC3std5panic()\n\
             define void @f() { invoke void @_RNvC3std5panic() to label %a unwind label %a }",
            "needs a `personality`",
        ),
        ("@a = global ptr @b\n@b\u{a0}= global i8 0", "only looks like a space"),
        ("@a = global i8 0 \u{1b}[0m", "colour codes"),
        ("define void @größe() { ret void }", "in quotes"),
        ("@used = global ptr @f\ndeclare win64cc void @f()", "`win64cc`"),
        ("@x = global i32 ptrtoint (ptr @x to i32)", "neither a number nor an address"),
        ("@x = global i8 0\n@x = global i8 1", "`@x` is defined twice"),
        ("@count = global ptr @cont", "did you mean `@count`?"),
        ("@x = global [3 x i8] c\"ab\"", "the string is `[2 x i8]`"),
        ("@x = global [2 x i8] [i8 1, i16 2]", "a member of type `i8`"),
        ("@x = global i8 1 2", "found `2`"),
        ("%t = type { %t }\n@x = global %t zeroinitializer", "the size of `%t` is not known"),
        ("@a = alias i8, ptr @a", "`@a` is not declared"),
        ("@x = global [99999999999 x [99999999999 x i8]] zeroinitializer", "too large"),
        ("define void @f() { ret void", "never closed"),
        ("define void @f() { ret void }\nret void", "expected `define`"),
        ("declare void @f() { ret void }", "needs `define`"),
        ("source_filename = \"a.c\"\ndefien void @f() { ret void }", "found `defien`"),
        ("!0 = !{}\ndeclar void @f()", "found `declar`"),
        ("declare void @f()\ndeclar void @g()", "`declare` or `define`"),
        ("@x = global i8 0, align 1\n@y global i8 0", "found `@y`"),
    ] {
        check(text, 0, wanted);
    }
    check(&format!("@x = global {}", "[1 x ".repeat(100_000)), 0, "nesting");
    check(&format!("@x = global ptr {}", "bitcast (ptr ".repeat(100_000)), 0, "nesting");
}

#[test]
fn instructions() {
    for (code, wanted) in [
        ("cleanupret from none unwind to caller", "-fno-exceptions"),
        ("%x = landingpad { ptr, i32 } cleanup", "needs a `personality`"),
        ("%x = load ppc_fp128, ptr %pointer", "`long double`"),
        ("%x = fpext double 1.0 to ppc_fp128", "`long double`"),
        ("callbr void asm \"\", \"!i\"() to label %a [label %b]", "`asm goto`"),
        ("call void asm \"op $0\", \"i\"(ptr %pointer)", "must be a constant"),
        ("call void asm \"op $0\", \"n\"(ptr %pointer)", "leave out `-disable-llvm-passes`"),
        ("call void asm \"op $1\", \"r\"(i32 0)", "`$1` in this assembly"),
        ("call void asm \"op\", \"r,r\"(i32 0)", "do not match the arguments"),
        ("%x = call i64 asm \"\", \"={rbp}\"()", "reading the register `{rbp}`"),
        ("call void %pointer() [ \"ptrauth\"(i32 0, i64 0) ]", "the operand bundle `ptrauth`"),
        ("%x = icmp foo i8 0, 0", "expected a condition"),
        ("%x = call ptr @llvm.returnaddress(ptr null)", "of type `i32`"),
        ("%x = call i64 @llvm.coro.size.i64()", "`opt -O0`"),
        ("call void @llvm.odd(token none)", "a value of type `token` is not supported"),
        ("call void @llvm.never.heard.of()", "the intrinsic `llvm.never.heard.of`"),
        ("call void @external(<8 x i32> zeroinitializer)", "to an external function"),
        ("call void @external([1 x <4 x i64>] zeroinitializer)", "to an external function"),
        ("%x = load atomic i256, ptr %pointer seq_cst, align 32", "atomic access to `i256`"),
        ("%x = load i8, ptr %pointr", "did you mean `%pointer`?"),
        ("%x = add i32 %pointer, 1", "`%pointer` is `ptr`, but `i32` is expected"),
        ("%x = extractvalue <4 x i32> zeroinitializer, 3", "has lanes, not members"),
        ("%x = shufflevector <2 x i8> undef, <2 x i8> undef, <1 x i32> <i32 4>", "the lanes"),
        ("%x = call i32 @llvm.x86.sse2.pavg.b(i32 0, float 0.0)", "of type `i32`, not `float`"),
        ("%x = call i32 @llvm.x86.avx512.novel(i32 0)", "`llvm.x86.avx512.novel` is not supported"),
        ("%x = add float 1.0, 2.0", "`add` needs integers"),
        ("%x = trunc i8 1 to i16", "cannot convert `i8` to `i16`"),
        ("%pointer = alloca i8", "`%pointer` is defined twice"),
        ("%x = add i32 %x, 1", "does not dominate"),
        ("%x = store i8 0, ptr %pointer", "no result to name"),
        ("%x = extractvalue { i8 } zeroinitializer, 1", "has no member 1"),
        ("call void @external() \n  stroe i8 0, ptr %pointer", "did you mean `store`?"),
        ("br label %nowhere", "`%nowhere` is not defined"),
        ("ret i32 0", "the function returns `void`, not `i32`"),
        ("%x = alloca i8\nnext:", "does not end with a terminator"),
    ] {
        let text = format!(
            "declare void @external(...)\ndefine void @f(ptr %pointer) {{\n  {code}\n  ret void\n}}"
        );
        check(&text, 2, wanted);
    }
}

#[test]
fn what_nothing_names_may_still_be_reached() {
    let refused = "define internal void @f() { call void @llvm.odd() ret void }";
    for user in [
        "@llvm.used = appending global [1 x ptr] [ptr @f]",
        "@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] \
         [{ i32, ptr, ptr } { i32 1, ptr @f, ptr null }]",
        "@member = internal global ptr @f, section \"handlers\"",
        "@other = alias void (), ptr @f",
        "@instance = weak_odr global ptr @f",
    ] {
        check(&format!("{user}\n{refused}"), 0, "`llvm.odd`");
    }
    check(
        "@member = internal global i32 ptrtoint (ptr @member to i32), section \"s\"",
        0,
        "neither",
    );
}

#[test]
fn malformed_input_is_an_error_though_nothing_reaches_it() {
    check("define internal void @f() { call void @llvm.odd()\n  stroe i8 0 }", 0, "`store`?");
}

#[test]
fn a_long_list_of_refusals_is_cut_short() {
    let kinds: String = (0..103).map(|number| format!("call void @llvm.odd{number}()\n")).collect();
    let text = format!("define void @f() {{\n{}ret void }}", kinds.repeat(25));
    let shown = import(&text, "bad.ll").unwrap_err().to_string();
    assert_eq!(shown.matches(": error: ").count(), 100);
    assert_eq!(shown.matches("note: and in 5 more places").count(), 100);
    assert!(shown.ends_with("note: and 3 more kinds"));
}
