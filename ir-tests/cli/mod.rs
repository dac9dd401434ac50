//! The main command, used as a user would.

#[cfg(unix)]
mod bitcode;
mod large_inputs;
mod output;
mod pipeline;
#[cfg(unix)]
mod resources;

use std::fs::File;

use crate::support::{Folder, assert_contains};

const SQUARES: &str = include_str!("../../examples/squares.ir");

fn squares() -> Folder {
    Folder::with(&[("squares.ir", SQUARES)])
}

/// Many functions of different sizes: enough work for threads to start.
pub fn many_functions() -> String {
    let function = |number: usize| {
        let body = "%v = load i64 %slot\n%v = add i64 %v, %x\nstore i64 %v, %slot\n";
        format!(
            "func @f{number}(%x: i64) -> i64 nonssa {{\n%slot = alloca i64\n{}ret i64 %v\n}}\n",
            body.repeat(1 + number * 7 % 23)
        )
    };
    (0..60).map(function).collect()
}

#[test]
fn optimizes_the_example() {
    insta::assert_snapshot!(squares().run("-passes=mem2reg,cse squares.ir", 0));
}

#[test]
fn options_are_spelt_as_for_opt() {
    let folder = squares();
    let expected = folder.run("-passes=mem2reg squares.ir", 0);
    assert_ne!(expected, folder.run("squares.ir", 0));
    for arguments in [
        "--passes=mem2reg squares.ir",
        "squares.ir -passes mem2reg",
        "-p mem2reg -S squares.ir -o -",
        "-p=mem2reg -emit ir squares.ir -o=-",
        "-passes=dce -passes=mem2reg squares.ir",
    ] {
        assert_eq!(folder.run(arguments, 0), expected, "{arguments}");
    }
    for arguments in ["-p mem2reg", "- -p mem2reg"] {
        let input = File::open(folder.path().join("squares.ir")).unwrap();
        let output = folder.command(arguments).stdin(input).output().unwrap();
        assert_eq!(output.stdout, expected.as_bytes());
    }
}

#[test]
fn levels_stand_for_default_pipelines() {
    let folder = squares();
    let spelt_out = |arguments: &str| folder.run(&format!("{arguments} -print-pipeline-passes"), 0);
    for (flag, level) in [("0", "0"), ("1", "1"), ("2", "2"), ("3", "2"), ("s", "2")] {
        assert_eq!(spelt_out(&format!("-O{flag}")), spelt_out(&format!("-p default<O{level}>")));
    }
    assert_eq!(spelt_out("-O0"), "\n");
    assert_contains(&spelt_out("-O2"), "cse");
}

#[test]
fn help_and_version() {
    let folder = squares();
    assert_eq!(folder.run("-version", 0), format!("irtool {}\n", env!("CARGO_PKG_VERSION")));
    let help = folder.run("--help", 0);
    assert_contains(&help, "Examples:");
    let manual = include_str!("../../docs/command-line.md");
    for option in help.split_whitespace().filter_map(|word| word.strip_prefix("--")) {
        assert_contains(manual, &format!("`-{option}"));
    }
}

#[test]
fn lists_the_passes() {
    let list = squares().run("-print-passes", 0);
    let registry = irtool::pass::Registry::new();
    // These tests register one of their own.
    for pass in registry.passes().filter(|pass| pass.name() != "test-edit") {
        let is_listed =
            |line: &str| line.contains(pass.name()) && line.ends_with(pass.description());
        assert!(list.lines().any(is_listed), "`{}` is not in:\n{list}", pass.name());
    }
}

#[test]
fn bad_usage() {
    let folder = squares();
    let first_lines = |arguments: &str| {
        let text = folder.run(&format!("squares.ir {arguments}"), 2);
        format!("$ {arguments}\n{}\n", text.split("\nUsage:").next().unwrap().trim_end())
    };
    let cases = ["-O2 -passes=cse", "-o out.bc", "-pases=cse", "-O7", "-threads=0", "-passes"];
    insta::assert_snapshot!(cases.map(first_lines).join("\n"));
}

#[test]
fn a_word_in_the_wrong_place_gets_a_hint() {
    let folder = Folder::with(&[("squares.ir", SQUARES), ("my_pass.so", "")]);
    assert!(!folder.run("squares.ir -lm", 2).contains("-- --lm"));
    for (arguments, status, hint) in [
        ("help", 1, "did you mean `-help`?"),
        ("run squares.ir", 1, "did you mean `-run`?"),
        ("-O2 reduce squares.ir", 1, "a subcommand comes first"),
        ("-jit squares.ir one two", 1, "arguments go after `--`"),
        ("squares.ir -- one", 2, "add `-run`"),
        ("squares.ir -print-traces", 2, "add `-run`"),
        ("squares.ir -mem2reg", 2, "write `-passes=mem2reg`"),
        ("squares.ir -o -jit", 2, "a value is required"),
        ("squares.ir -print-after -O2", 2, "a value is required"),
        ("squares.ir -jit -engine=vm", 2, "cannot be used with"),
        ("squares.ir -engine=trace -profile", 1, "`trace` cannot profile"),
        ("squares.ir -passes=constprop", 1, "did you mean `fold`?"),
        ("squares.ir -passes=dot-cfg", 1, "`-emit=dot` draws the control flow"),
        ("squares.ir -passes=tailcallelim", 1, "`musttail`"),
        ("squares.ir -load-pass-plugin=my-pass.so", 1, "did you mean `my_pass.so`?"),
    ] {
        assert_contains(&folder.run(arguments, status), hint);
    }
    assert!(!folder.run("-jit squares.ir missing.ll", 1).contains("help"));
    assert_eq!(folder.run("squares.ir -entry=@squares -- 10", 0), "285\n");
}

#[test]
fn the_function_that_is_run_may_be_internal() {
    let source = "
        internal func @double(%x: i32) -> i32 {\n%y = add i32 %x, %x\nret i32 %y\n}
        internal func @main() -> i32 {\n%y = call i32 @double(i32 3)\nret i32 %y\n}";
    let folder = Folder::with(&[("a.ir", source)]);
    for options in ["-O0", "-O2", "-O2 -check-each", "-O2 -report=out.html", "-O2 -o out.ir"] {
        folder.run(&format!("a.ir {options} -run"), 6);
        let text = folder.run(&format!("a.ir {options} -entry=double -- 21"), 0);
        assert!(text.starts_with("42\n"), "{options}: {text}");
    }
    assert_contains(&folder.run("out.ir", 0), "internal func @double");
}

#[test]
fn bad_input_is_located_and_leaves_the_output_alone() {
    let folder = Folder::with(&[("out.ir", "precious")]);
    let cases = [
        ("%next = add i64 %i, 1", "%next = add i64 %i 1", "bad.ir"),
        ("%next = add i64 %i, 1", "%next = add i64 %j, 1", "bad.ir"),
        ("store i64 %new, %sum", "%new = add i64 %new, 1", "bad.ir"),
        ("mul i64 %i, %i", "mul i32 %i, %i", "bad.ir"),
        ("ret i64 %result", "ret i64 %new", "bad.ir"),
        ("", "", "bad.ir -passes=mem2reg,copyprob"),
        ("", "", "missing.ir"),
    ];
    let refuse = |(right, wrong, arguments): (&str, &str, &str)| {
        folder.write("bad.ir", SQUARES.replace(right, wrong).as_bytes());
        let text = folder.run(&format!("{arguments} -o out.ir"), 1);
        assert_eq!(folder.read("out.ir"), b"precious");
        text
    };
    insta::assert_snapshot!(cases.map(refuse).join("\n"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 2, "no temporary file is left");
}

#[test]
fn watching_the_passes() {
    let source = "
        func @f(%x: i8) -> i8 nonssa {\n%x = copy i8 %x\nret i8 %x\n}
        func @g() {\n%dead = add i8 1, 2\nret\n}";
    let folder = Folder::with(&[("a.ir", source)]);
    let watch = |options: &str| {
        let text = folder.run(&format!("a.ir -p dce,verify -disable-output {options}"), 0);
        format!("$ {options}\n{text}")
    };
    let cases = [
        "-verify-each",
        "-print-changed",
        "-print-before=dce -filter-print-funcs=@g",
        "-print-after=to-ssa,verify -filter-print-funcs=f",
        "-print-before-all -print-after-all -filter-print-funcs=g",
        "-filter-print-funcs=h -print-after-all",
        "-print-after=dec",
        "-opt-bisect-limit=3",
        "-opt-bisect-limit -1",
        "-stats",
    ];
    insta::assert_snapshot!(cases.map(watch).join("\n"));
}

#[test]
fn times_go_to_standard_error() {
    let folder = squares();
    let output = folder.command("squares.ir -p mem2reg,cse -time-passes").output().unwrap();
    assert_eq!(output.stdout, folder.run("squares.ir -p mem2reg,cse", 0).as_bytes());
    let table = String::from_utf8(output.stderr).unwrap();
    for row in ["mem2reg", "cse", "to-ssa", "reading", "writing", "total"] {
        assert_contains(&table, &format!("%  {row}\n"));
    }
}

#[test]
fn nothing_depends_on_the_threads() {
    let good = many_functions();
    let bad = good.replace("5(%x: i64)", "5(%x: i32)");
    let folder = Folder::with(&[("good.ir", &good), ("bad.ir", &bad)]);
    for (arguments, status) in [
        ("good.ir -O2 -stats -print-changed", 0),
        ("good.ir -p print<liveness>,mem2reg -opt-bisect-limit=70 -emit=json", 0),
        ("bad.ir", 1),
    ] {
        let expected = folder.run(arguments, status);
        for threads in [1, 2, 7] {
            assert!(folder.run(&format!("{arguments} -threads={threads}"), status) == expected);
        }
    }
}
