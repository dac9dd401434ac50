//! The integration tests. Most are the text files in this folder, which `irtool test` runs.

#![deny(clippy::undocumented_unsafe_blocks)]

mod analysis;
#[cfg(not(target_os = "macos"))]
mod aot;
mod backend;
mod cli;
mod compatibility;
mod damaged;
mod debug;
mod editors;
mod embedding;
mod engines;
mod layers;
mod limits;
mod llvm;
mod manual;
mod passes;
mod plugins;
mod random;
mod support;
mod symbols;
mod text;
mod tools;
mod transform;

use std::process::Command;

#[test]
fn text_files() {
    let output = Command::new(env!("CARGO_BIN_EXE_irtool"))
        .args(["test", "ir-tests"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let [report, errors] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{report}{errors}");
}
