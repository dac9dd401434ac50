//! Bitcode, with shell scripts in the place of `llvm-dis`.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Folder, assert_contains, is_alone};

/// Runs `irtool -entry=f` on bitcode, with only these `scripts` on the path. Gives all that it prints.
fn run(input: &str, scripts: &[(&str, &str)]) -> String {
    let folder = Folder::with(&[]);
    folder.write("a.bc", b"BC\xc0\xde 42\n");
    for (name, script) in scripts {
        folder.write(name, format!("#!/bin/sh\n{script}").as_bytes());
        fs::set_permissions(folder.path().join(name), Permissions::from_mode(0o755)).unwrap();
    }
    let mut irtool = folder.command(&format!("{input} -entry=f"));
    irtool.env("PATH", folder.path()).stdin(File::open(folder.path().join("a.bc")).unwrap());
    let output = irtool.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn bitcode_goes_through_the_newest_disassembler_that_reads_it() {
    // A script cannot start while another thread's child still has it open for writing.
    if !is_alone() {
        return;
    }
    let reads = r#"read -r _ number; echo "define i32 @f() { ret i32 $number }""#;
    let invents = "echo 'define i32 @f() { ret i32 0 }'";
    let fails = "echo 'llvm-dis: error: too new' >&2; exit 1";
    assert_eq!(run("a.bc", &[("llvm-dis", reads)]), "42\n");
    assert_eq!(run("-", &[("llvm-dis-9", invents), ("llvm-dis-22", reads)]), "42\n");
    assert_eq!(run("a.bc", &[("llvm-dis-14", fails), ("llvm-dis", reads)]), "42\n");
    assert_contains(&run("a.bc", &[("llvm-dis", fails)]), "cannot read this LLVM bitcode: too new");
    assert_eq!(
        run("a.bc", &[("llvm-disc", reads)]),
        "a.bc: error: this file is LLVM bitcode\n\
         help: turn it into text: `llvm-dis a.bc -o - | irtool`\n"
    );
}
