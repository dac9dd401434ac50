//! Each way in which a plugin can be bad gives one message, a status of 1, and no output.

use std::path::Path;
use std::process::Command;

use irtool::pass::RunOptions;
use irtool::text;

use super::{ROOT, SQUARES, folder_with, registry_with, succeed};
use crate::support::{Folder, assert_contains};

/// What a failing command prints, under its arguments.
pub fn refusal(folder: &Folder, mut command: Command, title: &str) -> String {
    folder.write("out.ir", b"precious");
    let output = command.args(["squares.ir", "-o", "out.ir"]).output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{title}: {text}");
    assert!(output.stdout.is_empty());
    assert_eq!(folder.read("out.ir"), b"precious");
    // Where a panic is in the plugin's source changes with every edit of it.
    let text = regex::Regex::new(r"\.rs:\d+:\d+").unwrap().replace_all(&text, ".rs:LINE:COLUMN");
    format!("$ {title}\n{text}")
}

fn refusals(folder: &Folder, prefix: &str, cases: &[&str]) -> String {
    let refuse = |case: &&str| refusal(folder, folder.command(&format!("{prefix}{case}")), case);
    cases.iter().map(refuse).collect::<Vec<_>>().join("\n")
}

pub fn compile(folder: &Folder, source: &Path, name: &str) {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-o"]).arg(folder.path().join(name));
    if let (Some(target), Ok(cc)) = (super::cross_target(), std::env::var("CC")) {
        rustc.args([format!("--target={target}"), format!("-Clinker={cc}")]);
    }
    succeed(rustc.arg(source));
}

#[test]
fn files_that_do_not_load() {
    let folder = folder_with(&["peephole"]);
    folder.write("empty.rs", b"");
    compile(&folder, &folder.path().join("empty.rs"), "plain");
    folder.write("copy", &folder.read("peephole"));
    let cases = ["missing", ".", "plain", "peephole -load-pass-plugin=copy"];
    insta::assert_snapshot!(refusals(&folder, "-load-pass-plugin=", &cases));
    // The rest of this message is the system's.
    let text = refusals(&folder, "-load-pass-plugin=", &["squares.ir"]);
    assert_contains(&text, "error: cannot load the plugin `squares.ir`: ");
}

#[test]
fn pipelines_that_cannot_be_made() {
    let folder = folder_with(&["faulty", "peephole", "strength-reduce"]);
    let load =
        "-load-pass-plugin=faulty -load-pass-plugin=peephole -load-pass-plugin=strength-reduce";
    let cases = [
        "peephole",
        "faulty::peepole",
        "strength-reduce<limit=many>",
        "strength-reduce<limti=3>",
        "panic-early",
    ];
    insta::assert_snapshot!(refusals(&folder, &format!("{load} -p "), &cases));
}

#[test]
fn passes_that_fail() {
    let cases = ["fail", "panic", "dangle", "jump-nowhere", "swap", "remove-first", "half-done"];
    let folder = folder_with(&["faulty"]);
    insta::assert_snapshot!(refusals(&folder, "-load-pass-plugin=faulty -p ", &cases));
}

#[test]
fn invalid_ir_can_be_seen() {
    let folder = folder_with(&["faulty"]);
    for pass in ["dangle", "dangle-in-module"] {
        let command = format!("squares.ir -load-pass-plugin=faulty -p mem2reg,{pass}");
        assert_contains(&folder.run(&command, 1), &format!("help: `-print-after={pass}` shows it"));
        let text =
            folder.run(&format!("{command} -print-after={pass} -filter-print-funcs=main"), 1);
        assert_contains(&text, &format!("Dump After faulty::{pass} on @main ***\nfunc @main"));
        assert!(!text.contains("= add i64"), "{text}");
    }
}

#[test]
fn a_plugin_without_the_built_in_passes_is_told_so() {
    let text = folder_with(&["faulty"]).run("squares.ir -load-pass-plugin=faulty -p run-dce", 1);
    assert_contains(&text, "there is no `dce`: this irtool has no built-in passes");
    assert_contains(&text, r#"features = ["passes"]"#);
}

#[test]
fn a_function_that_is_instrumented_loses_its_promise() {
    let source = "
        global @count = i32 0
        func @leaf() {\n ret\n}
        func @pure() readnone {\n call void @leaf()\n ret\n}
        func @untouched() readnone {\n ret\n}
        func @main() -> i32 {\n call void @pure()\n %n = load i32 @count\n ret i32 %n\n}";
    let folder = folder_with(&["faulty", "block-counts"]);
    folder.write("a.ir", source.as_bytes());
    folder.run("a.ir -load-pass-plugin=faulty -p count-leaf,dce -run", 1);
    let kept = |pass: &str| folder.run(&format!("a.ir {pass}"), 0).matches("readnone").count();
    assert_eq!(kept("-load-pass-plugin=faulty -p count-main"), 2);
    assert_eq!(kept("-load-pass-plugin=faulty -p count-leaf"), 1);
    assert_eq!(kept("-load-pass-plugin=block-counts -p block-counts"), 0);
    assert_contains(
        &folder.run("a.ir -load-pass-plugin=faulty -p count-leaf,dce", 0),
        "call void @pure()",
    );
}

#[test]
fn a_pass_gets_the_symbols_on_any_thread() {
    let source = crate::cli::many_functions();
    let count = text::parse(&source, "a.ir").unwrap().symbols().iter().count();
    let folder = folder_with(&["faulty"]);
    folder.write("a.ir", source.as_bytes());
    let text = folder.run("a.ir -load-pass-plugin=faulty -p ask-elsewhere -disable-output", 0);
    assert_eq!(text.matches(&format!("{count} symbols")).count(), count, "{text}");
}

#[cfg(unix)]
#[test]
fn passes_that_end_the_process() {
    let folder = folder_with(&["faulty"]);
    let cases = ["abort", "exit", "overflow", "abort-elsewhere"];
    let text = refusals(&folder, "-load-pass-plugin=faulty -p ", &cases);
    insta::assert_snapshot!(text);

    // With this much work, the pass runs on one of the pool's threads.
    folder.write("squares.ir", (crate::cli::many_functions() + SQUARES).as_bytes());
    assert_eq!(refusals(&folder, "-load-pass-plugin=faulty -p ", &cases), text);
}

#[test]
fn a_failed_pass_leaves_no_half_edit() {
    let registry = registry_with(&["faulty"]);
    let mut module = text::parse(SQUARES, "squares.ir").unwrap();
    registry.parse("mem2reg").unwrap().run(&mut module).unwrap();
    let before = module.to_string();
    for pass in ["dangle", "leave-register,dangle,fail", "swap", "remove-first", "half-done"] {
        let pipeline = registry.parse(pass).unwrap();
        pipeline.run_with(&mut module, &RunOptions::default(), &mut Vec::new()).unwrap_err();
        assert_eq!(module.to_string(), before, "{pass}");
    }
}

#[test]
fn plugins_of_another_age_or_language() {
    let folder = Folder::with(&[("squares.ir", SQUARES)]);
    compile(&folder, &Path::new(ROOT).join("ir-tests/plugins/inputs/by_hand.rs"), "old");
    let skipped = folder.run("-load-pass-plugin=old -p f,f squares.ir -o out.ir", 0);
    assert_eq!(folder.read("out.ir"), folder.run("squares.ir", 0).as_bytes());
    assert_eq!(skipped.matches("declared").count(), 1, "the symbols cross once");

    let mut texts = vec![skipped, refusals(&folder, "-load-pass-plugin=old -p ", &["m"])];
    for fault in [
        "newer",
        "abort",
        "no passes",
        "bad name",
        "same names",
        "silent",
        "too long",
        "other reply",
        "bad function",
    ] {
        let mut command = folder.command("-load-pass-plugin=old -p f");
        command.env("FAULT", fault);
        texts.push(refusal(&folder, command, fault).replace("declared\n", ""));
    }
    insta::assert_snapshot!(texts.join("\n"));
}
