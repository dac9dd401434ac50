//! The tools for pass authors, used as a user would.

mod check_each;
mod filecheck;
mod probes;
mod prove;
mod reduce;
mod report;
mod test_runner;

use std::io::Write;
use std::process::Stdio;

use irtool::pass::Pipeline;

use crate::support::{Folder, assert_contains};

/// A folder with the plugin `faulty`, and with `victims.ir` for it to harm.
fn workshop() -> Folder {
    let folder = crate::plugins::folder_with(&["faulty"]);
    folder.write("victims.ir", include_bytes!("inputs/victims.ir"));
    folder
}

/// The options that run `pass` in the middle of `-O2`.
fn hidden(pass: &str) -> String {
    let o2 = Pipeline::parse("default<O2>").unwrap().to_string();
    let mut passes: Vec<_> = o2.split(',').collect();
    passes.insert(passes.len() / 2, pass);
    format!("-load-pass-plugin=faulty -passes={}", passes.join(","))
}

/// Like `Folder::run`, with this standard input.
#[track_caller]
fn run_with_input(folder: &Folder, arguments: &str, input: &str, status: i32) -> String {
    let mut command = folder.command(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

/// Runs a line as a user would paste it, and gives all that it printed.
fn paste(folder: &Folder, line: &str) -> String {
    let script = format!("irtool() {{ \"$0\" \"$@\"; }}; {line} 2>&1");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_irtool")]).current_dir(folder.path());
    String::from_utf8(shell.output().unwrap().stdout).unwrap()
}
