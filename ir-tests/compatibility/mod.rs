//! Guards the promise of `docs/compatibility.md`.
//!
//! `inputs` has a folder for each release that added to a format or to the command line. Once
//! released, its files never change: a failure here is mended in irtool.

mod api;
mod complete;

use std::fs;
use std::path::{Path, PathBuf};

use irtool::pass::Pipeline;
use irtool::prelude::*;
use irtool::text;
use irtool::unstable::{from_wire, to_wire_at};

use crate::support::Folder;

/// The file `name` of every release that has one, the oldest first.
fn stored_bytes(name: &str) -> Vec<Vec<u8>> {
    let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("ir-tests/compatibility/inputs");
    let paths = inputs.read_dir().unwrap().map(|it| it.unwrap().path().join(name));
    let mut files: Vec<PathBuf> = paths.filter(|path| path.exists()).collect();
    files.sort();
    assert!(!files.is_empty());
    files.iter().map(|file| fs::read(file).unwrap()).collect()
}

fn stored(name: &str) -> Vec<String> {
    stored_bytes(name).into_iter().map(|bytes| String::from_utf8(bytes).unwrap()).collect()
}

fn stored_lines(name: &str) -> Vec<String> {
    let text = stored(name).concat();
    text.lines().filter(|line| !line.starts_with('#')).map(str::to_owned).collect()
}

fn json_of(module: &Module) -> Vec<u8> {
    let mut json = Vec::new();
    text::write_json(module, &mut json).unwrap();
    json
}

#[test]
fn stored_text_loads_whole() {
    for source in stored("module.ir") {
        assert_eq!(text::parse(&source, "module.ir").unwrap().to_string(), source);
    }
    for (source, expected) in stored("spellings.ir").iter().zip(stored("spellings.printed.ir")) {
        assert_eq!(text::parse(source, "spellings.ir").unwrap().to_string(), expected);
    }
}

#[test]
fn stored_json_loads_whole() {
    for (json, source) in stored("module.json").iter().zip(stored("module.ir")) {
        let module = text::parse_json(json, "module.json").unwrap();
        assert_eq!(module.to_string(), source);
        assert!(json_of(&module) == json.as_bytes(), "the source positions are kept too");
    }
}

#[test]
fn a_plugin_sends_and_gets_the_stored_bytes() {
    let stored = stored_bytes("module.wire").into_iter().zip(stored_bytes("module.json"));
    for (release, (bytes, json)) in stored.enumerate() {
        let version = if release == 0 { 1 } else { 2 };
        let module = from_wire(&bytes).unwrap();
        assert!(json_of(&module) == json);
        assert!(to_wire_at(&module, version) == bytes);
    }
}

#[test]
fn stored_pipelines_parse() {
    for line in stored_lines("pipelines.txt") {
        Pipeline::parse(&line).unwrap();
    }
}

/// `-help` comes last, so the command checks the options and then does nothing.
#[test]
fn stored_options_are_accepted() {
    let folder = Folder::with(&[]);
    for line in stored_lines("options.txt") {
        help(&folder, &format!("{line} -help"));
    }
    folder.run("-no-such-option -help", 2);
    folder.run("-emit=nothing -help", 2);
}

/// What a command line that asks for help prints. `cc` takes irtool's options from the environment.
fn help(folder: &Folder, line: &str) -> String {
    let Some(flags) = line.strip_prefix("cc ") else { return folder.run(line, 0) };
    let output = folder.command("cc").env("IRTOOL_FLAGS", flags).output().unwrap();
    assert!(output.status.success(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
