//! `irtool new-plugin`, up to running the new pass and its test.

use super::{ROOT, cargo, library, succeed};
use crate::support::{Folder, assert_contains};

#[test]
fn the_new_crate_builds_runs_and_passes_its_test() {
    let folder = Folder::with(&[]);
    succeed(folder.command("new-plugin").arg("my plugins/First Pass"));
    let root = folder.path().join("my plugins/First Pass");
    let log = succeed(&mut cargo("build", &root));
    assert!(!log.contains("warning"), "{log}");

    let mut run = folder.command("-passes=first-pass ir-tests/first-pass.ir -load-pass-plugin");
    assert_contains(&succeed(run.arg(library("first-pass")).current_dir(&root)), "sub i64 %y, 0");
    assert_contains(&succeed(&mut cargo("test", &root)), "test ir_tests ... ok");

    // The test must see an edit without another `cargo build`.
    let source = std::fs::read_to_string(root.join("src/lib.rs")).unwrap();
    std::fs::write(root.join("src/lib.rs"), source.replace("(x), 0)", "(x), 1)")).unwrap();
    let output = cargo("test", &root).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stdout), "test ir_tests ... FAILED");
}

#[test]
fn a_checkout_may_stand_in_for_the_copy() {
    let folder = Folder::with(&[("here/.git/HEAD", "")]);
    let root = folder.path().join("here");
    succeed(folder.command("new-plugin . -irtool-path").arg(ROOT).current_dir(&root));
    assert!(!root.join("vendor").exists());
    let tree = succeed(cargo("tree", &root).arg("--depth=1"));
    assert_contains(&tree, &format!("irtool v{} ({ROOT})", env!("CARGO_PKG_VERSION")));
}

#[test]
fn nothing_is_overwritten_or_half_made() {
    let folder = Folder::with(&[("full/README.md", "precious")]);
    assert_contains(&folder.run("new-plugin full", 1), "not empty");
    assert_eq!(folder.read("full/README.md"), b"precious");
    assert_contains(&folder.run("new-plugin 2fast", 2), "start with a letter");
    assert_contains(&folder.run("new-plugin irtool", 2), "taken");
    assert_contains(&folder.run("new-plugin fine -irtool-path=full", 1), "not a checkout");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
