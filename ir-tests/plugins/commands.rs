//! `exec<…>` and `exec-json<…>`.

use std::process::Command;

use super::faults::refusal;
use super::{SQUARES, succeed};
use crate::support::Folder;

fn with_passes(folder: &Folder, passes: &str) -> Command {
    let mut command = folder.command("-passes");
    command.arg(passes);
    command
}

#[test]
fn a_command_rewrites_the_module() {
    let folder = Folder::with(&[("squares.ir", SQUARES)]);
    let expected = folder.run("squares.ir -p mem2reg", 0).replace("mul", "xor");
    for passes in [
        "exec<sed s/mul/xor/>,mem2reg",
        r#"mem2reg,exec-json<cat | sed 's/"mul",/"xor",/;s/>,/>,/' 2>/dev/null>"#,
        "fixpoint(exec<sed s/mul/xor/>,mem2reg)",
    ] {
        assert_eq!(succeed(with_passes(&folder, passes).arg("squares.ir")), expected, "{passes}");
    }
}

#[test]
fn a_module_may_be_larger_than_a_pipe() {
    let folder = Folder::with(&[
        ("many.ir", &crate::cli::many_functions()),
        ("empty", r#"{"irtool": 1, "symbols": []}"#),
    ]);
    assert!(
        folder.run("many.ir -p mem2reg,exec-json<cat>", 0) == folder.run("many.ir -p mem2reg", 0)
    );
    // This command never reads its input.
    assert_eq!(succeed(with_passes(&folder, "exec-json<cat empty>").arg("many.ir")), "");
}

#[test]
fn commands_that_fail() {
    let folder = Folder::with(&[("squares.ir", SQUARES)]);
    let cases = [
        "exec<>",
        "exec<cat; echo 'it went wrong' >&2; exit 3>",
        "exec<true>",
        "exec<sed 's/ret i64 %result/ret i64 %new/'>",
        "exec-json<echo debugging; cat>",
    ];
    let refuse = |passes| refusal(&folder, with_passes(&folder, passes), passes);
    insta::assert_snapshot!(cases.map(refuse).join("\n"));
}

#[test]
fn hints_are_hidden_from_a_command_and_survive_it() {
    let folder = Folder::with(&[("in.ir", include_str!("inputs/hinted.ir"))]);
    let expected = folder.run("in.ir", 0).replace("mul", "xor").replace("@total", "@sum");
    // Each command fails the test if it meets a hint.
    for pass in ["exec", "exec-json"] {
        let passes = format!("{pass}<sed 's/mul/xor/;s/total/sum/;/weights/d;/annotation/d'>");
        assert_eq!(succeed(with_passes(&folder, &passes).arg("in.ir")), expected, "{pass}");
    }
}

#[test]
fn a_command_may_ask_for_the_hints() {
    let folder = Folder::with(&[("in.ir", include_str!("inputs/hinted.ir"))]);
    let expected = folder.run("in.ir", 0).replace("helper", "seen");
    for pass in ["exec-with-hints", "exec-json-with-hints"] {
        let passes = format!("{pass}<sed s/helper/seen/>");
        assert_eq!(succeed(with_passes(&folder, &passes).arg("in.ir")), expected, "{pass}");
    }
}

#[test]
fn a_symbol_that_a_command_inserts_gets_no_annotations() {
    let folder = Folder::with(&[("in.ir", "extern @old !annotation(\"a\")\n")]);
    let output = succeed(with_passes(&folder, "exec<echo extern @new; cat>").arg("in.ir"));
    assert_eq!(output, "extern @new\nextern @old !annotation(\"a\")\n");
}

#[test]
fn a_command_can_ask_for_copies_in_place_of_phis() {
    let folder = Folder::with(&[("squares.ir", SQUARES)]);
    for pass in ["exec", "exec-with-hints", "exec-json"] {
        let mut command = with_passes(&folder, &format!("mem2reg,{pass}<nonssa; tee seen>,cse"));
        assert_eq!(succeed(command.args(["squares.ir", "-run"])), "285\n");
        let seen = String::from_utf8(folder.read("seen")).unwrap();
        assert!(seen.contains("copy") && !seen.contains("phi"), "{seen}");
    }
}
