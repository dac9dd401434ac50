//! Programs in Tiny, in every engine.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use irtool::exec::EngineKind;

const TOUR_OUTPUT: &str = "6765\n871\n[871, [2, 3], 1]\n";
const TOUR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tour.tiny");

fn start(arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tiny"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

/// The standard output and standard error of a run.
fn tiny(arguments: &[&str], input: &str) -> [String; 2] {
    let mut child = start(arguments);
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(i32::from(!output.stderr.is_empty())), "{output:?}");
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

/// Expects these numbers, and these first lines of errors.
#[track_caller]
fn check(input: &str, numbers: &str, errors: &[&str]) {
    check_with(&[], input, numbers, errors);
}

#[track_caller]
fn check_with(options: &[&str], input: &str, numbers: &str, errors: &[&str]) {
    for kind in EngineKind::ALL {
        let [output, messages] = tiny(&[&[&*format!("-engine={kind}")], options].concat(), input);
        let found: Vec<_> = messages.lines().filter(|line| line.contains("error: ")).collect();
        assert_eq!(found, errors, "{kind}");
        assert_eq!(output.lines().collect::<Vec<_>>().join(" "), numbers, "{kind}");
    }
}

#[test]
fn the_tour() {
    for kind in EngineKind::ALL {
        assert_eq!(tiny(&[&format!("-engine={kind}"), TOUR], ""), [TOUR_OUTPUT, ""]);
    }
    let [output, _] = tiny(&["-print-ir", TOUR], "");
    let module = irtool::text::parse(output.strip_suffix(TOUR_OUTPUT).unwrap(), "tour.ir").unwrap();
    assert_eq!(module.functions().count(), 4);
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
print((-4611686018427387903 - 1) / -1);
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
    check(source, "4611000000000000000 1", &errors);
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
        ("4611686018427387904;", "1:1: error: this is no 63-bit integer"),
        ("[1 2];", "1:4: error: expected `,` or `]`"),
        ("fn head(x) {}", "1:4: error: `head` is built in"),
        ("tail(1, 2);", "1:1: error: expected 1 argument(s), found 2"),
        ("[1] + 1;", "1:5: error: this needs numbers"),
        ("1 < [1];", "1:3: error: this needs numbers"),
        ("pair(1, 2);", "1:1: error: this needs a list"),
        ("head([]);", "1:1: error: this needs a list with items"),
        ("tail(7);", "1:1: error: this needs a list with items"),
        (&deep, "1:202: error: this is nested too deeply"),
        (&long, "1:403: error: this is nested too deeply"),
    ] {
        check(source, "", &[&format!("<input 1>:{expected}")]);
    }
}

#[test]
fn lists() {
    let source = "
        let items = pair(1, [[], [2, [3]], -4]);
        print(items); print(head(tail(tail(items)))); print(items == items); print([1] == [1]);";
    check(source, "[1, 0, [2, [3]], -4] [2, [3]] 1 0", &[]);
}

/// Values wait in parameters, locals, globals and half-done expressions, also in loops that get traces.
#[test]
fn the_collector_may_run_at_every_allocation() {
    let source = "
        fn range(n) { if n { return pair(n, range(n - 1)); } }
        fn sum(items, total) { if items { return sum(tail(items), total + head(items)); } return total; }
        fn tree(depth) { if depth { return [tree(depth - 1), tree(depth - 1)]; } }
        fn size(node) { if node { return 1 + size(head(node)) + size(head(tail(node))); } }
        fn swap(two) { let first = head(two); let rest = [first]; return pair(head(tail(two)), rest); }
        fn churn(n, kept) {
            let two = [[1], [2]];
            let total = 0;
            while n {
                two = swap(two);
                if n % 100 == 0 { two = swap(swap(two)); }
                total = total + head(head(two)) * head(kept);
                n = n - 1;
            }
            return [total, two, kept];
        }
        let global = range(50);
        let alias = global;
        print(churn(3001, [10])); print(size(tree(7))); print(sum(global, 0)); print(alias == global);
        fn fail(items) { return [items, range(3), 1 / 0]; } fail(range(9));
        print([range(2), swap([range(1), global == alias]), range(3)]);";
    let numbers = "[45020, [[2], [1]], [10]] 127 1275 1 [[2, 1], [1, [1]], [3, 2, 1]]";
    for options in [&["-gc-stress"][..], &[]] {
        check_with(options, source, numbers, &["<input 11>:1:53: error: division by zero"]);
    }
}

#[test]
fn the_heap_grows_and_a_list_may_nest_deeply() {
    let source = "let nest = 7; let n = 20000; while n { nest = [nest]; n = n - 1; } print(nest);";
    check(source, &format!("{}7{}", "[".repeat(20_000), "]".repeat(20_000)), &[]);
}

/// Without tail calls, the roots alone would take more than their stack has.
#[test]
fn a_returned_call_takes_no_stack() {
    let locals: String = (0..200).map(|number| format!("let x{number} = n; ")).collect();
    let source = format!(
        "fn ping(n) {{ if n < 0 {{ {locals} print(n); }} if n {{ return pong(n - 1, 0); }} return 7; }} \
         fn pong(n, more) {{ return ping(n); }} print(ping(30000));"
    );
    check(&source, "7", &[]);
    let plain = source.replace("return pong", "return 0 + pong");
    check(&plain, "", &["<input 1>:1:4: error: the recursion is too deep"]);
}

#[test]
fn a_backtrace_has_the_calls_that_are_under_way() {
    let source = "fn inner() { backtrace(); } fn middle() { return inner(); } fn outer() { middle(); } outer();";
    let calls = "inner at <input 1>:1:14 outer at <input 1>:1:74 top.level at <input 1>:1:86";
    check(source, calls, &[]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_the_input_and_not_the_session() {
    use std::io::{BufRead, BufReader, Read};

    let endless = ["print(1); while 1 {}", "fn again() { return again(); } print(1); again();"];
    for (kind, endless) in EngineKind::ALL.iter().flat_map(|kind| endless.map(|it| (kind, it))) {
        let mut child = start(&[&format!("-engine={kind}")]);
        let input =
            format!("let kept = [2];\n{endless}\nlet n = 3; while n {{ n = n - 1; }} print(kept);");
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let (mut output, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut text).unwrap();
        // SAFETY: this only sends a signal, to our own child.
        assert_eq!(unsafe { libc::kill(child.id() as i32, libc::SIGINT) }, 0);
        output.read_to_string(&mut text).unwrap();
        assert_eq!(text, "1\n[2]\n", "{kind}");
        let errors = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
        assert!(errors.contains("error: interrupted"), "{kind}: {errors}");
    }
}
