use super::{Folder, assert_contains};

#[track_caller]
fn check(options: &str, checks: &str, input: &str, status: i32) -> String {
    let folder = Folder::with(&[("checks", checks), ("input", input)]);
    folder.run(&format!("filecheck checks -input-file input {options}"), status)
}

/// The checks accept the first input and reject the second.
#[track_caller]
fn tells_apart(options: &str, checks: &str, good: &str, bad: &str) {
    check(options, checks, good, 0);
    assert_contains(&check(options, checks, bad, 1), "\ninput:");
}

#[test]
fn directives() {
    tells_apart("", "CHECK: a\nCHECK: b", "a\nx\nb", "b\na");
    tells_apart("", "CHECK: a\nCHECK-NEXT: b", "a\nb", "a\n\nb");
    tells_apart("", "CHECK: a\nCHECK-NEXT: b", "a\nb", "a b\nb");
    tells_apart("", "CHECK: a\nCHECK-SAME: b", "a b", "a\nb");
    tells_apart("", "CHECK: a\nCHECK-EMPTY:\nCHECK-NEXT: b", "a\n\nb", "a\n \nb");
    tells_apart("", "CHECK: a\nCHECK-NOT: x\nCHECK: b", "x a b x", "a x b");
    tells_apart("", "CHECK: a\nCHECK-NOT: x", "x a", "a x");
    tells_apart("", "CHECK-COUNT-3: a", "a a\na", "a a");
    tells_apart("", "CHECK{LITERAL}: [[a]] {{b}}", "[[a]] {{b}}", "a b");
    tells_apart("", "CHECK-LABEL: f\nCHECK: a\nCHECK-LABEL: g", "f a g", "f g a");
    tells_apart("", "COM: CHECK: x\nCHECK: a", "a", "x");
}

#[test]
fn dag_matches_do_not_overlap_or_cross_a_not() {
    tells_apart("", "CHECK-DAG: a\nCHECK-DAG: b\nCHECK: c", "b a c", "b c a");
    tells_apart("", "CHECK-DAG: a\nCHECK-DAG: a", "a a", "a");
    tells_apart("", "CHECK-DAG: a\nCHECK-NOT: x\nCHECK-DAG: b", "a b", "b a");
}

#[test]
fn regular_expressions_are_posix() {
    tells_apart("", "CHECK: {{^a[0-9]+$}}", "x\na12\ny", "xa12");
    tells_apart("", "CHECK: a{{[^x]*}}b", "a b", "a\nb");
    tells_apart("", r"CHECK: {{[]\]}}", r"\", "a");
    tells_apart("", "CHECK: [[X:a|ab]]\nCHECK: <[[X]]>", "ab <ab>", "ab <a>");
    tells_apart("", "CHECK: [[X:a?(ab)?]]\nCHECK: <[[X]]>", "ab <ab>", "ab <a>");
    tells_apart("", "CHECK: {{[[:<:]]a[[:>:]]}}", "b a c", "ba ac");
    let long = format!("{} a {}", "x".repeat(3000), "y".repeat(3000));
    tells_apart("", "CHECK: {{.*}}{{x|b}}{{.*}}{{x}}{{.*}} a", &long, "x a");
}

#[test]
fn the_earlier_of_two_neighbours_takes_the_most() {
    for (pattern, input, captured) in [
        ("[[X:ld|ldr]]{{[a-z]*}}", "ldrb", "ldr"),
        ("{{ld|ldr}}[[X:[a-z]*]]", "ldrb", "b"),
        ("[[X:(a|ab)*]]{{b?c}}", "aabc", "aab"),
        ("[[X:a|ab|abc]]{{c|bcd|cd}}", "abcd", "ab"),
        // As in LLVM, it is each subexpression that does, and not the variable as a whole.
        ("[[X:a?(ab)?]]{{b?}}", "ab", "a"),
        ("{{a|a[[:space:]]b}}[[X:.?]]", "a\nbc", "c"),
    ] {
        let checks = format!("CHECK: {pattern}\nCHECK: <[[X]]>");
        tells_apart("", &checks, &format!("{input}\n<{captured}>"), &format!("{input}\n<>"));
    }
}

#[test]
fn a_prefix_that_was_asked_for_must_be_there() {
    check("-implicit-check-not=x", "nothing", "a", 0);
    for options in ["-check-prefix=CHECK", "-check-prefixes=CHECK -allow-unused-prefixes"] {
        let text = check(&format!("{options} -implicit-check-not=x"), "nothing", "a", 1);
        assert_contains(&text, "no `CHECK:` line");
    }
}

#[test]
fn a_switch_may_have_a_value() {
    for (value, status) in [("", 1), ("=true", 1), ("=1", 1), ("=False", 0), ("=0", 0), ("=no", 2)]
    {
        check(&format!("--match-full-lines{value} -color=0"), "CHECK: a", "a b", status);
    }
    let folder = Folder::with(&[("checks", "CHECK: a")]);
    folder.run("filecheck -ignore-case checks -input-file=checks", 0);
}

#[test]
fn dag_matches_may_be_allowed_to_overlap() {
    let checks = "CHECK-DAG: abc\nCHECK-DAG: b\nCHECK: c";
    tells_apart("-allow-deprecated-dag-overlap", checks, "abc c", "abc");
    check("", checks, "abc c", 1);
}

#[test]
fn verbose_output_and_dumps() {
    let (checks, input) = ("CHECK: b\nCHECK-NOT: a", "a\nb\n");
    let found = "checks:1: remark: CHECK: found at input:2\n";
    assert_eq!(check("-v", checks, input, 0), found);
    let absent = "checks:2: remark: CHECK-NOT: excluded text not found\n";
    assert_eq!(check("-vv", checks, input, 0), format!("{found}{absent}"));
    let long = format!("{}last", "line\n".repeat(20));
    let shows_all = |options| check(options, "CHECK: zzz", &long, 1).contains("| last");
    assert!(shows_all("-dump-input-filter=all"));
    assert!(!shows_all("-dump-input=always -dump-input-filter=error"));
}

#[test]
fn variables() {
    tells_apart("", "CHECK: [[R:%[a-z]+]] =\nCHECK: ret [[R]]", "%x =\nret %x", "%x =\nret %y");
    tells_apart("", "CHECK: add [[R:%.]], [[R]]", "add %a, %b\nadd %c, %c", "add %a, %b");
    tells_apart("", "CHECK: r[[#N:]]\nCHECK: r[[#mul(N,2)+1]]", "r4 r9", "r4 r8");
    tells_apart("", "CHECK: [[#%#.4x,A:]]\nCHECK: [[#A+1]]", "0x00ff 0x0100", "0x00ff 256");
    tells_apart("", "\nCHECK: :[[@LINE+1]]:[[#@LINE]]", ":3:2", ":2:2");
    tells_apart("-DT=i64 -D #N=3", "CHECK: [[T]] [[#N-1]]", "i64 2", "i32 2");
    let scoped = "CHECK: [[X:a]]\nCHECK-LABEL: f\nCHECK: [[X]]";
    check("", scoped, "a f a", 0);
    assert_contains(&check("-enable-var-scope", scoped, "a f a", 1), "undefined variable `X`");
}

#[test]
fn options() {
    tells_apart("--check-prefixes=A,B", "A: a\nB-NEXT: b\nCHECK: c", "a\nb", "a\nc");
    tells_apart("-implicit-check-not x", "CHECK: a x", "a x", "x a x");
    tells_apart("-match-full-lines", "CHECK: a b", "  a  b ", "a b c");
    tells_apart("-strict-whitespace", "CHECK: a  b", "a  b", "a b");
    tells_apart("-ignore-case", "CHECK: ab", "AB", "AC");
    check("", "CHECK-NOT: a", "", 1);
    check("-allow-empty", "CHECK-NOT: a", "", 0);
    assert_contains(&check("-check-prefixes=A,B", "A: a", "a", 1), "no `B:` line");
    assert_contains(&check("-strict-whitespac", "CHECK: a", "a", 2), "--strict-whitespace");
    check("-DX", "CHECK: a", "a", 2);
}

#[test]
fn a_line_that_was_meant_as_a_directive_is_an_error() {
    for (line, advice) in [
        ("; CHECK b", "needs a colon"),
        ("; CHECK-NEXT : b", "needs a colon"),
        ("ret ; CHECK-NOT b", "needs a colon"),
        ("; CHECK-NXET: b", "did you mean `CHECK-NEXT`"),
        ("; CHECK_NOT: b", "did you mean `CHECK-NOT`"),
        ("; CHECK-next: b", "did you mean `CHECK-NEXT`"),
        ("; CHEKC: b", "did you mean `CHECK`"),
        ("; check: b", "did you mean `CHECK`"),
        ("; CHECK-COUNT-0: b", "CHECK-COUNT-<n>"),
        ("; CHECK-DAG-NOT: b", "unknown directive"),
        ("; CHECK-O3: b\n; RUN: FileCheck -check-prefix=CHECK-O2", "nor the prefix of a RUN line"),
        ("; CHECK:", "empty"),
        (r"; CHECK-NOT: {{\d}}", "POSIX"),
        ("; CHECK: {{(}}", "bad regular expression"),
        ("; CHECK: [[#N:]] [[#%x,N:]]", "another format"),
        ("; CHECK: [[X", "has no `]]`"),
        ("; CHECK-LABEL: [[X:a]]", "cannot define"),
    ] {
        let text = check("", &format!("; CHECK: a\n{line}"), "a", 1);
        assert!(text.starts_with("checks:2:"), "{text}");
        assert_contains(&text, advice);
    }
    let innocent = "; RUN: FileCheck -check-prefix=CHECK-O2\n; CHECK-O2: b\ncheck:\n; CHECK: a";
    check("", innocent, "a", 0);
}

#[test]
fn a_failure_shows_the_nearest_miss() {
    let checks = "; CHECK: [[R:%.]] = load\n; CHECK: add i64 [[R]], 1\n";
    let text = check("", checks, "%a = load\nstore\n%b = add i64 %a, 2\n", 1);
    let expected = r#"checks:2:3: error: CHECK: expected text not found
; CHECK: add i64 [[R]], 1
  ^
note: R is "%a"
input:3: note: the nearest miss
     1 | %a = load    <-- the search started here
     2 | store
     3 | %b = add i64 %a, 2    <-- the nearest miss
     4 |
"#;
    assert_eq!(text, expected);
}

#[test]
fn encodings_never_hide_a_match() {
    let folder = Folder::with(&[("checks", "CHECK-NOT: bad")]);
    folder.write("input", b"\xff\xfeb\0a\0d\0");
    folder.write("legacy", b"CHECK-NOT: caf\xe9");
    folder.write("damaged", b"\xff\xfeC");
    assert_contains(&folder.run("filecheck checks -input-file=input", 1), "1 | bad");
    assert_contains(&folder.run("filecheck legacy -input-file=input", 1), "not UTF-8");
    assert_contains(&folder.run("filecheck damaged", 1), "damaged: error: the file starts");
}
