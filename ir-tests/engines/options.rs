//! The options for running a program.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Folder, assert_contains};

const SQUARES: &str = include_str!("../../examples/squares.ir");
const ENGINES: [&str; 5] = ["interp", "vm", "trace", "native", "auto"];
/// Calls `@squares(100)`.
const HUNDRED: &str = "squares.ir -entry=squares -- 100";

fn folder() -> Folder {
    Folder::with(&[("squares.ir", SQUARES)])
}

/// The number on the line of `-stats` that ends with `what`.
#[track_caller]
fn stat(text: &str, what: &str) -> f64 {
    let number = text.lines().find_map(|line| line.strip_suffix(&format!(" engine - {what}")));
    number.unwrap_or_else(|| panic!("no `{what}` in:\n{text}")).trim().parse().unwrap()
}

#[test]
fn entry_parses_arguments_and_prints_results() {
    let source = "
        func @mix(%a: i8, %b: f32, %c: i1, %d: ptr) -> (i8, f32) {
          %x = select i8 %c, %a, 0
          %y = fmul f32 %b, 2.0
          ret i8 %x, f32 %y
        }
        func @nothing() {
          ret
        }";
    let folder = Folder::with(&[("f.ir", source)]);
    for engine in ENGINES {
        let run = |options| folder.run(&format!("f.ir -engine={engine} {options}"), 0);
        assert_eq!(run("-entry=mix -- -5 1.25 true null"), "-5, 2.5\n");
        assert_eq!(run("-entry=nothing"), "");
    }
}

#[test]
fn main_gets_its_arguments_and_gives_the_status() {
    let source = "
        extern @puts(ptr) -> i32
        func @main(%argc: i32, %argv: ptr) -> i32 nonssa {
        entry:
          jump test
        test:
          %argument = load ptr %argv
          br_icmp eq ptr %argument, null, done, print
        print:
          call i32 @puts(ptr %argument)
          %argv = ptradd %argv, 8
          jump test
        done:
          ret i32 %argc
        }";
    let folder = Folder::with(&[("echo.ir", source)]);
    for engine in ENGINES {
        let text = folder.run(&format!("echo.ir -engine={engine} -- -O2 größe"), 3);
        assert_eq!(text, "echo.ir\n-O2\ngröße\n");
    }
}

#[test]
fn requests_that_cannot_be_met() {
    let folder = folder();
    folder.write("library.ir", b"func @f() {\n  ret\n}\n");
    folder.write("odd.ir", b"func @main(%x: f64) {\n  ret\n}\n");
    folder
        .write("needy.ir", b"extern @absent()\nfunc @main() {\n  call void @absent()\n  ret\n}\n");
    let cases = [
        ("squares.ir -entry=sqaures", 1),
        ("squares.ir -entry=squares", 2),
        ("squares.ir -entry=squares -- ten", 2),
        ("squares.ir -engine=fast", 2),
        ("squares.ir -engine=trace -profile", 1),
        ("squares.ir -jit -trace-threshold=0", 2),
        ("squares.ir -jit -trace-passes=fodl", 1),
        ("squares.ir -jit -trace-passes=inline", 1),
        ("library.ir -run", 1),
        ("odd.ir -run", 1),
        ("needy.ir -run", 1),
    ];
    let texts = cases.map(|(case, status)| format!("$ {case}\n{}", folder.run(case, status)));
    insta::assert_snapshot!(texts.join("\n"));
    let text = folder.run("squares.ir -run -dlopen=absent.so", 1);
    assert_contains(&text, "error: cannot open the library `absent.so`: ");
}

#[test]
fn dlopen_supplies_functions() {
    let source = "
        extern @triple(i64) -> i64
        func @f(%x: i64) -> i64 {
          %y = call i64 @triple(i64 %x)
          ret i64 %y
        }";
    let library = "#[unsafe(no_mangle)] extern \"C\" fn triple(x: i64) -> i64 { 3 * x }";
    let folder = Folder::with(&[("f.ir", source), ("triple.rs", library)]);
    crate::plugins::compile(&folder, &folder.path().join("triple.rs"), "triple.so");
    for engine in ENGINES {
        let options = format!("f.ir -dlopen=triple.so -engine={engine} -entry=f -- 14");
        assert_eq!(folder.run(&options, 0), "42\n");
    }
}

#[test]
fn the_interpreter_counts_exactly() {
    let folder = folder();
    insta::assert_snapshot!(folder.run("squares.ir -profile -profile-json=counts.json", 0));
    let counts: Value = serde_json::from_slice(&folder.read("counts.json")).unwrap();
    // Ten rounds: 3 instructions before them, 11 times 3 in the test, 10 times 6 in the body and 2 after.
    assert_eq!(counts["total"], 3 + 33 + 60 + 2 + 5);
    let blocks = json!({"entry": 1, "loop": 11, "body": 10, "done": 1});
    assert_eq!(counts["functions"]["squares"]["blocks"], blocks);
    assert_eq!(counts["functions"]["main"]["opcodes"]["call"], 2);
    assert_eq!(counts["opcodes"]["add"], 21);
}

#[test]
fn the_vm_counts_its_own_instructions_and_fuses_them() {
    let folder = folder();
    let total = |options: &str| {
        let options = format!("-p mem2reg -engine=vm -profile -profile-json=vm.json {options}");
        let text = folder.run(&format!("{options} {HUNDRED}"), 0);
        let counts: Value = serde_json::from_slice(&folder.read("vm.json")).unwrap();
        let total = counts["total"].as_u64().unwrap();
        assert!(text.starts_with(&format!("328350\n{total} instructions executed\n")), "{text}");
        assert_contains(&text, "100.0%  @squares\n");
        assert_contains(&text, "hottest pairs:");
        total
    };
    // Each round has a multiplication and a comparison to fuse with what follows.
    assert!(total("") + 200 <= total("-no-superinst"));
}

#[test]
fn a_loop_is_traced_once_it_passes_the_threshold() {
    for (threshold, traces) in [(90, 1.0), (110, 0.0)] {
        let options = format!("-engine=trace -trace-threshold={threshold} -stats {HUNDRED}");
        assert_eq!(stat(&folder().run(&options, 0), "traces"), traces);
    }
}

#[test]
fn stats_tell_which_tiers_ran() {
    let stats =
        |engine| folder().run(&format!("-engine={engine} -trace-threshold=40 -stats {HUNDRED}"), 0);
    let tiers = ["functions translated to bytecode", "traces", "functions compiled"];
    for (engine, expected) in
        [("interp", [0, 0, 0]), ("vm", [1, 0, 0]), ("trace", [1, 1, 0]), ("native", [0, 0, 1])]
    {
        let text = stats(engine);
        assert_eq!(tiers.map(|tier| stat(&text, tier)), expected.map(f64::from), "{engine}");
        assert_eq!(stat(&text, "bytes of machine code") > 0.0, expected[1..] != [0, 0]);
        assert_eq!(stat(&text, "ms compiling") > 0.0, engine != "interp");
        assert!(stat(&text, "ms running") > 0.0);
    }
    assert_eq!(stat(&stats("trace"), "exits taken at a branch"), 1.0);
}

#[test]
fn traces_are_printed_before_and_after_their_passes() {
    let printed = |passes: &str| {
        let options = format!("-engine=trace -trace-threshold=40 -print-traces {passes} {HUNDRED}");
        let text = folder().run(&options, 0);
        let rest =
            text.strip_prefix("328350\n; *** Trace @squares.trace0 in @squares, recorded ***\n");
        let (before, rest) =
            rest.expect(&text).split_once("; *** Trace @squares.trace0, optimized ***\n").unwrap();
        let (after, exits) = rest.split_once("; exit 0 ").unwrap();
        assert_eq!(exits, "at a branch to done in @squares: taken 1 times\n");
        // A trace is an ordinary function.
        for func in [before, after] {
            irtool::text::parse(func, "trace.ir").unwrap().verify().unwrap();
        }
        (before.to_owned(), after.to_owned())
    };
    let (before, after) = printed("-trace-passes=");
    assert_eq!(before, after);
    let (_, after) = printed("");
    assert_contains(&after, " = phi i64 ");
    let (_, after) = printed("-trace-passes=fold,out-of-ssa");
    assert!(after != before && !after.contains(" = phi "), "{after}");
}

#[test]
fn trace_passes_may_print() {
    let options = format!("-engine=trace -trace-threshold=40 -trace-passes=print {HUNDRED}");
    assert_contains(&folder().run(&options, 0), "func @squares.trace0(");
}

#[test]
fn a_plugin_may_optimize_traces() {
    let folder = crate::plugins::folder_with(&["builtin-passes"]);
    let options = "-load-pass-plugin=builtin-passes -engine=trace -trace-threshold=40";
    let [theirs, ours] = ["builtin-passes::mem2reg", "mem2reg"].map(|passes| {
        folder.run(&format!("{options} -print-traces -trace-passes={passes} {HUNDRED}"), 0)
    });
    assert!(theirs.starts_with("328350\n"), "{theirs}");
    assert_contains(&theirs, " = phi i64 ");
    assert_eq!(theirs, ours);
}

#[test]
fn the_perf_map_names_functions_and_traces() {
    for (engine, names) in [("native", &["main", "squares"][..]), ("trace", &["squares.trace0"])] {
        let folder = folder();
        let options = format!("squares.ir -engine={engine} -trace-threshold=5 -perf-map");
        let mut child = folder.command(&options).stdout(Stdio::null()).spawn().unwrap();
        assert!(child.wait().unwrap().success());
        let path = format!("/tmp/perf-{}.map", child.id());
        let text = fs::read_to_string(&path).unwrap();
        fs::remove_file(path).unwrap();

        let mut end = 0;
        let mut found = Vec::new();
        for line in text.lines() {
            let [start, size, name] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let [start, size] = [start, size].map(|hex| u64::from_str_radix(hex, 16).unwrap());
            assert!(start >= end && size > 0, "{text}");
            end = start + size;
            found.push(name);
        }
        assert!(found.starts_with(names), "{text}");
    }
}
