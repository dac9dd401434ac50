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
