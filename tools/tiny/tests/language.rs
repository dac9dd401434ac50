//! Programs in Tiny, in every engine.

use std::io::Write;
use std::process::{Command, Stdio};

use irtool::exec::EngineKind;

const TOUR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tour.tiny");

/// The standard output and standard error of a run.
fn tiny(arguments: &[&str], input: &str) -> [String; 2] {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tiny"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(i32::from(!output.stderr.is_empty())), "{output:?}");
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

/// Expects these numbers, and these first lines of errors.
#[track_caller]
fn check(input: &str, numbers: &str, errors: &[&str]) {
    for kind in EngineKind::ALL {
        let [output, messages] = tiny(&[&format!("-engine={kind}")], input);
        let found: Vec<_> = messages.lines().filter(|line| line.contains("error: ")).collect();
        assert_eq!(found, errors, "{kind}");
        assert_eq!(output.lines().collect::<Vec<_>>().join(" "), numbers, "{kind}");
    }
}

#[test]
fn the_tour() {
    for kind in EngineKind::ALL {
        assert_eq!(tiny(&[&format!("-engine={kind}"), TOUR], ""), ["6765\n871\n", ""]);
    }
    let [output, _] = tiny(&["-print-ir", TOUR], "");
    let module =
        irtool::text::parse(output.strip_suffix("6765\n871\n").unwrap(), "tour.ir").unwrap();
    assert_eq!(module.functions().count(), 3);
}

#[test]
fn operators() {
    check("print(2 + 3 * 4 - 10 / 3 - -1); print(-7 % 3); print((1 + 2) * 3);", "12 -1 9", &[]);
    let compare = "fn c(x, y) {
        print((x == y) + 2 * (x != y) + 4 * (x < y) + 8 * (x <= y) + 16 * (x > y) + 32 * (x >= y));
    } c(-1, 1); c(1, 1); c(1, -1);";
    check(compare, "14 41 50", &[]);
}

#[test]
fn scopes_and_control() {
    let source = "
        fn shadow(x) { let y = x; if x { let x = 7; y = y + x; } x = x + 1; return 100 * x + y; }
        fn even(n) { if n { return odd(n - 1); } return 1; } fn odd(n) { return 1 - even(n); }
        fn sign(x) { if x < 0 { return -1; } else if x { return 1; print(9); } }
        let sign = 5;
        fn bump() { sign = sign + 1; return 0; }
        print(shadow(2)); print(even(10)); print(sign(-4)); print(sign(sign)); print(sign(0));
        print(sign + bump() + sign);";
    check(source, "309 1 -1 1 0 11", &[]);
}

#[test]
fn run_time_errors_are_located_and_survived() {
    let source = "let total = 0;
fn grow() { while 1 { total = total + 1000000000000000; } }
grow();
print(total);
print(total * 2);
print(-total - total);
print(1 / 0);
print((-9223372036854775807 - 1) / -1);
fn endless(n) { return endless(n) + 1; }
endless(0);
print(1);";
    let errors = [
        "<input 2>:1:37: error: integer overflow",
        "<input 5>:1:13: error: integer overflow",
        "<input 6>:1:14: error: integer overflow",
        "<input 7>:1:9: error: division by zero",
        "<input 8>:1:34: error: integer overflow",
        "<input 9>:1:4: error: the recursion is too deep",
    ];
    check(source, "9223000000000000000 1", &errors);
}

#[test]
fn a_redefinition_reaches_hot_callers() {
    let source = "fn one() { return 1; } fn sum(n) {
    let total = 0;
    while n { total = total + one(); n = n - 1; }
    return total;
}
print(sum(5000));
fn one() { return 2; }
print(sum(5000));
fn one(x) { return x; }
print(sum(3));";
    let error =
        "<input 5>:1:4: error: `@one` is `(i64) -> i64` here, but `() -> i64` in the engine";
    check(source, "5000 10000 6", &[error]);
}

#[test]
fn mistakes() {
    let deep = format!("{}1;", "(".repeat(5000));
    let long = format!("1{};", "+1".repeat(5000));
    for (source, expected) in [
        ("let x = y;", "1:9: error: there is no variable `y`"),
        ("if 1 { let x = 1; } x = 2;", "1:21: error: there is no variable `x`"),
        ("puts(0);", "1:1: error: there is no function `puts`"),
        ("print(1, 2);", "1:1: error: expected 1 argument(s), found 2"),
        ("fn f() {} fn f() {}", "1:14: error: `f` is defined twice"),
        ("let if = 1;", "1:5: error: expected a name"),
        ("print(1)", "1:9: error: expected `;`"),
        ("print(1 € 2);", "1:9: error: expected `,` or `)`"),
        ("while 1 {", "1:10: error: expected an expression"),
        ("9223372036854775808;", "1:1: error: this is no 64-bit integer"),
        (&deep, "1:202: error: this is nested too deeply"),
        (&long, "1:403: error: this is nested too deeply"),
    ] {
        check(source, "", &[&format!("<input 1>:{expected}")]);
    }
}
