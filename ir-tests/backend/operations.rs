//! Each operation gives what the interpreter does, at each level of CPU that this machine can run.

use super::{cases, vector_cases};
use crate::support::Folder;

#[test]
fn float_operations_match_the_interpreter() {
    let folder = Folder::with(&[("a.ir", &cases::program(&cases::floats(), 300))]);
    let expected = check_every_level(&folder);
    assert_same(&folder.run("a.ir -engine=vm", 0), &expected, "the VM");
    // A command gets the operations written out.
    #[cfg(unix)]
    assert_same(&folder.run("a.ir -passes=exec<cat> -jit", 0), &expected, "the expansions");
}

#[test]
fn arithmetic_on_vectors_matches_the_interpreter() {
    let program = cases::program(&vector_cases::arithmetic(), 40);
    check_every_level(&Folder::with(&[("a.ir", &program)]));
}

#[test]
fn moves_of_lanes_match_the_interpreter() {
    let program = cases::program(&vector_cases::moves(), 6) + &vector_cases::callees();
    check_every_level(&Folder::with(&[("a.ir", &program)]));
}

#[test]
fn chains_of_vector_operations_match_the_interpreter() {
    let program = cases::program(&vector_cases::chains(300), 4);
    check_every_level(&Folder::with(&[("a.ir", &program)]));
}

/// Gives what the interpreter printed.
fn check_every_level(folder: &Folder) -> String {
    let expected = folder.run("a.ir -engine=interp", 0);
    for options in ["-engine=native", "-engine=native -baseline-cpu"] {
        assert_same(&folder.run(&format!("a.ir {options}"), 0), &expected, options);
    }
    // An engine takes no level. The assembler also gets to check the text.
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    for level in ["x86-64", "x86-64-v2"] {
        folder.run(&format!("a.ir -mcpu={level} -o a.s"), 0);
        let mut link = crate::support::cc();
        assert!(link.args(["a.s", "-lm"]).current_dir(folder.path()).status().unwrap().success());
        let output = std::process::Command::new(folder.path().join("a.out")).output().unwrap();
        assert_same(&String::from_utf8_lossy(&output.stdout), &expected, level);
    }
    expected
}

fn assert_same(found: &str, expected: &str, what: &str) {
    let pairs = found.lines().zip(expected.lines());
    let wrong: Vec<_> =
        pairs.filter(|(found, expected)| found != expected).map(|it| it.0).collect();
    assert!(wrong.is_empty(), "{what}: {wrong:#?}");
    assert_eq!(found.lines().count(), expected.lines().count(), "{what}");
}
