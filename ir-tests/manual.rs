//! The examples and links of the README and the manual. Those in Rust are documentation tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::support::{Folder, assert_contains};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const SQUARES: &str = include_str!("../examples/squares.ir");

/// The path and text of each page.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = Path::new(ROOT).join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain([Path::new(ROOT).join("README.md")]);
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The blocks of code in `language`, from all pages.
fn blocks(language: &str) -> Vec<String> {
    let pages = pages();
    let fenced = pages.iter().flat_map(|(_, text)| text.split("```").skip(1).step_by(2));
    let wanted = fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    let found: Vec<_> = wanted.map(str::to_owned).collect();
    assert!(!found.is_empty(), "no example is in `{language}`");
    found
}

/// The arguments that a line of shell gives to irtool, if it starts that.
fn arguments(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(&line.replace("cargo run --release --", "irtool")).unwrap();
    let start = words.iter().position(|word| word == "irtool").filter(|_| words[0] != "cargo")?;
    let is_argument = |word: &String| !["|", "&&", ">"].contains(&word.as_str());
    Some(words.into_iter().skip(start + 1).take_while(is_argument).collect())
}

/// A folder in which the first file that `arguments` name is a program, and any other a library.
fn folder_for(arguments: &[String]) -> Folder {
    let folder = Folder::with(&[]);
    let inputs = arguments.iter().filter(|word| word.ends_with(".ir") || word.ends_with(".ll"));
    for (index, name) in inputs.enumerate() {
        let source = if index == 0 { SQUARES } else { "func @other() {\n ret\n}" };
        let as_llvm = irtool::llvm::export(&irtool::text::parse(source, name).unwrap()).unwrap();
        folder.write(name, if name.ends_with(".ll") { &as_llvm } else { source }.as_bytes());
    }
    folder
}

#[test]
fn every_command_succeeds() {
    let mut count = 0;
    for line in blocks("sh").concat().lines() {
        // `plugins::new_plugin` follows that guide, and CI runs the pass that needs Python.
        let needs_more = line.contains("-load-pass-plugin") || line.contains("python3");
        let Some(arguments) = arguments(line).filter(|_| !needs_more) else { continue };
        let folder = folder_for(&arguments);
        if let Some(file) = arguments.iter().find_map(|it| it.strip_prefix("-profile-use=")) {
            folder.run(&format!("-O2 program.ll -profile-json={file}"), 0);
        }
        let mut command = folder.command("");
        command.args(&arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.spawn().unwrap();
        let (id, output) = (child.id(), child.wait_with_output().unwrap());
        if line.contains("-perf-map") {
            _ = fs::remove_file(format!("/tmp/perf-{id}.map"));
        }
        assert!(output.status.success(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
        if line.contains(" -jit") {
            assert_eq!(output.stdout, b"285\n", "{line}");
        }
        count += 1;
    }
    assert!(count > 20, "only {count} commands were found");
}

#[test]
fn every_module_parses_and_every_program_and_test_runs() {
    let mut outputs = Vec::new();
    for block in [blocks("llvm"), blocks("json")].concat() {
        let folder = Folder::with(&[("example", &block)]);
        if block.contains("RUN:") {
            assert_contains(&folder.run("test example", 0), "1 passed");
        } else if folder.run("example", 0).contains("func @main") {
            outputs.push(folder.run("example -run", 0));
        }
    }
    assert_eq!(outputs, ["285\n", "hello\n"]);
}

#[test]
fn the_miscompile_is_reported_as_shown() {
    let shown = blocks("text").into_iter().find(|block| block.contains("(step 5 of")).unwrap();
    let snapshot = include_str!(
        "tools/snapshots/ir_tests__tools__check_each__wrong_arithmetic_is_named_with_its_diff_and_both_results.snap"
    );
    assert_contains(snapshot, &shown);
}

#[test]
fn every_page_with_rust_in_it_is_a_documentation_test() {
    for (path, _) in pages().iter().filter(|(_, text)| text.contains("```rust")) {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert_contains(include_str!("../src/lib.rs"), &format!("/{name}\")]"));
    }
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for (path, text) in pages() {
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_part = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == format!("-{part}"))
            };
            let is_there = target.exists() && (part.is_empty() || has_part());
            assert!(is_there, "{} links to `{link}`", path.display());
        }
    }
}

#[test]
fn the_readme_lists_every_page() {
    let readme = include_str!("../README.md");
    for (path, _) in pages().iter().filter(|(_, text)| text != readme) {
        assert_contains(readme, &format!("]({})", path.strip_prefix(ROOT).unwrap().display()));
    }
}
