//! Guards the promise of `docs/compatibility.md`.
//!
//! `inputs` has a folder for each release that added to a format or to the command line. Once
//! released, its files never change: a failure here is mended in irtool.

mod api;

use std::fs;
use std::path::{Path, PathBuf};

use irtool::ir::Rmw;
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
fn every_word_of_the_formats_is_stored() {
    fn each<T: ToString>(before: &str, words: &[T]) -> Vec<String> {
        words.iter().map(|word| format!("{before}{}", word.to_string())).collect()
    }
    let quoted_after = |source: &'static str, mark: &'static str| {
        let words: Vec<_> =
            source.split(mark).skip(1).filter_map(|it| it.split('"').next()).collect();
        assert!(!words.is_empty());
        each("", &words)
    };
    let words = [
        quoted_after(include_str!("../../src/ir/op.rs"), "=> \""),
        quoted_after(include_str!("../../src/ir/signature.rs"), "        (\""),
        each("", Type::ALL),
        each("icmp ", IntCond::ALL),
        each("fcmp ", FloatCond::ALL),
        each("atomicrmw ", Rmw::ALL),
        // The first of each is the default, which is not written.
        each("load ", &Access::ALL[1..]),
        each("", &Linkage::ALL[1..]),
    ];
    let text = stored("module.ir").concat().replace(['\n', ',', '(', ')'], " ");
    for word in words.concat() {
        assert!(text.contains(&format!(" {word} ")), "no stored module has `{word}`");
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
        folder.run(&format!("{line} -help"), 0);
    }
    folder.run("-no-such-option -help", 2);
    folder.run("-emit=nothing -help", 2);
}

#[test]
fn every_pass_and_option_is_stored() {
    let folder = Folder::with(&[]);
    let pipelines = stored_lines("pipelines.txt").join(",");
    let list = folder.run("-print-passes", 0);
    let rows = list.split("Pipelines:").next().unwrap().lines().filter(|row| row.starts_with(' '));
    for name in rows.filter_map(|row| row.split_whitespace().next()) {
        assert!(pipelines.split([',', '<']).any(|word| word == name), "`{name}` is not stored");
    }
    let lines = stored_lines("options.txt");
    for command in ["", "filecheck", "new-plugin", "reduce", "stress", "test"] {
        let is_its = |line: &&String| line.split([' ', '-']).next() == command.split('-').next();
        let words: Vec<_> =
            lines.iter().filter(is_its).flat_map(|it| it.split([' ', '='])).collect();
        let help = folder.run(&format!("{command} -help"), 0);
        for option in help.split_whitespace().filter_map(|word| word.strip_prefix("--")) {
            let is_stored =
                words.contains(&&*format!("-{option}")) || ["", "help"].contains(&option);
            assert!(is_stored, "`irtool {command} -{option}` is not stored");
        }
    }
}
