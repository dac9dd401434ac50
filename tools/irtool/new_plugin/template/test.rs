//! Runs the tests in this folder against the plugin.

use std::env::{self, consts};
use std::path::Path;
use std::process::Command;

#[test]
fn ir_tests() {
    irtool(&["test", "ir-tests"]);
}

#[test]
#[ignore = "it needs the solver z3: run `cargo test -- --ignored`"]
fn the_pass_is_proved_right() {
    let pass = "-passes={{name}}::{{name}}";
    irtool(&[pass, "-prove", "-disable-output", "ir-tests/{{name}}.ir"]);
}

/// Runs irtool with the plugin, and expects it to succeed.
fn irtool(args: &[&str]) {
    let name = env!("CARGO_PKG_NAME").replace('-', "_");
    let file = format!("{}{name}{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    let plugin = env::current_exe().unwrap().with_file_name(file);
    let irtool = env::var_os("IRTOOL").filter(|path| Path::new(path).exists());
    let status = Command::new(irtool.unwrap_or("irtool".into()))
        .args(args)
        .arg("-load-pass-plugin")
        .arg(plugin)
        .status()
        .expect("put irtool on the PATH, or name it in IRTOOL");
    assert!(status.success());
}
