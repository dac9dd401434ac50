//! The commands around the prover. `tools/conformance/proofs` tests its verdicts.
//!
//! Those that need a solver run with `cargo test -- --ignored`.

use irtool::prelude::*;
use irtool::prove::{Change, Prover, ProverOptions, Verdict};

use super::{Folder, assert_contains, workshop};

const HALF: &str = "func @half(%x: i32) -> i32 {\n %half = sdiv i32 %x, 2\n ret i32 %half\n}";
const WRONG: &str = "-load-pass-plugin=faulty -passes=mem2reg,wrong-arithmetic -prove";

/// A folder with `half.ir`, and a `solver` that gives this answer to all but its first query.
fn with_solver(answer: &str) -> Folder {
    let script = format!(
        "answer=sat\nwhile read -r line; do case $line in\n\
         *check-sat*) eval \"echo $answer\"; answer='{answer}';;\n\
         *echo*) echo end-of-answer;;\nesac; done"
    );
    Folder::with(&[("half.ir", HALF), ("solver", &script)])
}

#[track_caller]
fn prove_fold(folder: &Folder, options: &[&str]) -> String {
    let mut command = folder.command("half.ir -passes=fold -prove -disable-output");
    let output = command.arg("-solver=sh solver").args(options).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

/// Nobody would end it if irtool were killed.
#[cfg(unix)]
#[test]
fn a_solver_has_a_time_limit_of_its_own() {
    use std::os::unix::fs::PermissionsExt;

    let folder = with_solver("unsat");
    folder.write("z3", b"#!/bin/sh\necho \"$@\" >arguments; exec sh solver");
    std::fs::set_permissions(folder.path().join("z3"), PermissionsExt::from_mode(0o755)).unwrap();
    folder.run("half.ir -passes=dce -prove -solver=./z3 -timeout=2", 0);
    assert_contains(&String::from_utf8(folder.read("arguments")).unwrap(), "-t:7000");
}

#[test]
fn without_a_solver_it_says_how_to_get_one() {
    let text = with_solver("").run("half.ir -passes=fold -prove -solver=no-such-solver", 1);
    assert_contains(&text, "cannot start the solver `no-such-solver`");
    assert_contains(&text, "apt install z3");
}

#[test]
fn a_program_that_is_no_solver_is_refused() {
    let text = with_solver("").run("half.ir -passes=fold -prove -solver=true", 1);
    assert_contains(&text, "`true` does not answer in SMT-LIB");
}

#[test]
fn only_a_clean_unsat_is_a_proof() {
    for answer in ["unknown", "error; echo unsat", "sat", "; exit"] {
        let text = prove_fold(&with_solver(answer), &[]);
        assert!(text.ends_with("prove: 0 proved, 0 bounded, 1 undecided, 0 wrong\n"), "{text}");
    }
}

#[test]
fn a_solver_that_never_answers_is_stopped() {
    let text = prove_fold(&with_solver("; while read -r _; do :; done"), &["-timeout=0.1"]);
    assert_contains(&text, "is undecided: the solver took over 100ms");
}

#[test]
fn a_counterexample_never_replaces_an_input() {
    let folder = with_solver("");
    for command in ["half.ir -prove", "prove half.ir half.ir", "reduce half.ir -prove -p fold"] {
        let text = folder.run(&format!("{command} -counterexample=half.ir"), 2);
        assert_contains(&text, "would be lost");
    }
}

/// What the manual's pass makes of [`HALF`], before and after it is mended.
fn halved(rounds_to_zero: bool) -> Module {
    let mut module = irtool::text::parse(HALF, "half.ir").unwrap();
    let (_, func) = module.functions_mut().1.next().unwrap();
    let (inst, mut x) = (func.inst_list()[0], func.params()[0]);
    let mut build = func.before(inst);
    if rounds_to_zero {
        let is_negative = build.binary(Op::Lshr, x, 31);
        x = build.binary(Op::Add, x, is_negative);
    }
    let half = build.binary(Op::Ashr, x, 1);
    func.replace_with_value(inst, half);
    module
}

#[test]
#[ignore = "it needs z3"]
fn the_manuals_peephole_is_refuted_and_then_proved() {
    let prover = Prover::new(ProverOptions::default()).unwrap();
    let before = irtool::text::parse(HALF, "half.ir").unwrap();
    let verdict =
        |is_mended| prover.prove(&Change::between(&before, &halved(is_mended)).unwrap()[0]);
    let Verdict::Wrong(counterexample) = verdict(false) else { panic!("it is not refuted") };
    for line in counterexample.to_string().lines() {
        assert_contains(include_str!("../../docs/prove.md"), &format!("\n  {line}\n"));
    }
    assert!(matches!(verdict(true), Verdict::Proved));
}

#[test]
#[ignore = "it needs z3"]
fn a_plugins_wrong_step_is_named_and_shown_in_the_report() {
    let folder = workshop();
    let options = "-filter-print-funcs=third -counterexample=c.ir -report=out.html -o out.ir";
    let text = folder.run(&format!("victims.ir {WRONG} {options}"), 1);
    assert_contains(&text, "error: pass `faulty::wrong-arithmetic` miscompiles @third");
    assert!(text.ends_with("0 undecided, 1 wrong\n"), "{text}");
    assert!(!folder.path().join("out.ir").exists());
    assert_ne!(folder.run("c.ir -entry=before", 0)[6..], folder.run("c.ir -entry=after", 0)[5..]);
    let page = String::from_utf8(folder.read("out.html")).unwrap();
    assert_contains(&page, "miscompiles @third");
    assert_contains(&page, r#""text":"wrong:"#);
}

#[test]
#[ignore = "it needs z3"]
fn a_wrong_step_shrinks() {
    let folder = workshop();
    let text =
        folder.run(&format!("reduce victims.ir {WRONG} -o small.ir -counterexample=c.ir"), 0);
    assert_contains(&text, "what is left: pass `faulty::wrong-arithmetic` miscompiles");
    let small = String::from_utf8(folder.read("small.ir")).unwrap();
    assert!(small.lines().count() <= 6, "{small}");
}

#[test]
#[ignore = "it needs z3"]
fn stress_proves_the_steps() {
    let text = Folder::with(&[]).run("stress -passes=dce -prove -count=2", 0);
    let totals = text.lines().last().unwrap();
    assert!(totals.ends_with(" 0 wrong") && !totals.starts_with("prove: 0 "), "{text}");
}
