//! The words of the command line and of pipelines, as the command itself lists them.

use irtool::pass::Pipeline;
use regex::Regex;
use serde_json::Value;

use super::assert_none_missing;
use crate::compatibility::{stored, stored_lines};
use crate::support::Folder;

/// What the pattern's first group holds, for each match.
fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// Each spelling of each option in a help text, and with each value that is listed for it.
fn options_in(help: &str) -> Vec<String> {
    let mut options = Vec::new();
    let starts = Regex::new(r"(?m)^ {2,6}-").unwrap();
    for entry in starts.split(help).skip(1) {
        let head = format!("-{}", entry.split(['\n', '<', '[']).next().unwrap());
        let names = captures(r"(-[\w][\w-]*)", head.split("  ").next().unwrap());
        let values = captures(r"\[possible values: (.*?)\]", entry);
        let values = values.iter().flat_map(|list| list.split(", "));
        options.extend(values.map(|value| format!("{}={value}", names[names.len() - 1])));
        options.extend(names);
    }
    assert!(options.contains(&"-help".to_owned()), "{help}");
    options
}

#[test]
fn every_option_is_stored() {
    let folder = Folder::with(&[]);
    let subcommands = captures(r"(?m)^  irtool ([a-z][\w-]*)", &folder.run("-help", 0));
    assert!(!subcommands.is_empty());
    let lines = stored_lines("options.txt");
    let mut missing = Vec::new();
    for command in subcommands.iter().map(String::as_str).chain([""]) {
        let is_its =
            |line: &&String| format!(" {line}").split(" -").next().unwrap().trim() == command;
        let words: Vec<_> = lines.iter().filter(is_its).flat_map(|it| it.split(' ')).collect();
        // A capital letter has its value attached, as in `-O2`.
        let is_stored = |option: &str| {
            let is_capital = option.ends_with(char::is_uppercase);
            let mut rests = words.iter().filter_map(|word| word.strip_prefix(option));
            rests.any(|rest| rest.is_empty() || rest.starts_with('=') || is_capital)
        };
        let options = options_in(&crate::compatibility::help(&folder, &format!("{command} -h")));
        let unstored =
            options.iter().filter(|it| !["-h", "-help"].contains(&it.as_str()) && !is_stored(it));
        missing.extend(unstored.map(|option| format!("{command} {option}").trim().to_owned()));
    }
    assert_none_missing(
        missing,
        "Add these lines, with any value that they need, to NEXT/options.txt.",
    );
}

#[test]
fn every_pass_and_parameter_is_stored() {
    let steps = captures(r"([\w-]+(<.*?>)?)", &stored_lines("pipelines.txt").join(","));
    let mut missing = Vec::new();
    // The tests register passes of their own, which the command does not have.
    let list = Folder::with(&[]).run("-print-passes", 0);
    let names = captures(r"(?m)^ +([\w-]+)", list.split("Pipelines:").next().unwrap());
    assert!(!names.is_empty(), "{list}");
    for name in names {
        let is_its = |step: &&str| step.split('<').next() == Some(&name);
        let uses: Vec<_> = steps.iter().map(String::as_str).filter(is_its).collect();
        missing.extend(uses.is_empty().then(|| name.clone()));
        let given = captures(r"[<;, ](?:no-)?([\w-]+)", &uses.concat());
        let unstored = parameters(&name).into_iter().filter(|it| !given.contains(it));
        missing.extend(unstored.map(|parameter| format!("{name}<{parameter}>")));
    }
    assert_none_missing(
        missing,
        "Add these, with any value that they need, to NEXT/pipelines.txt.",
    );
}

/// A pass lists its parameters when it is given one that it does not have.
fn parameters(pass: &str) -> Vec<String> {
    let Err(error) = Pipeline::parse(&format!("{pass}<no-such-parameter>")) else {
        return Vec::new();
    };
    let lists = error.help().iter().filter_map(|help| help.strip_prefix("its parameters are: "));
    lists.flat_map(|list| list.split(", ")).map(str::to_owned).collect()
}

#[test]
fn a_pass_lists_its_parameters() {
    assert!(parameters("inline").contains(&"threshold".to_owned()));
}

#[test]
fn a_profile_has_just_the_stored_keys() {
    let keys = |json: &str| -> Vec<String> {
        let profile: Value = json.parse().unwrap();
        let inner = profile["functions"]["main"].as_object().unwrap().keys();
        let outer = profile.as_object().unwrap().keys().cloned();
        outer.chain(inner.map(|key| format!("functions.main.{key}"))).collect()
    };
    let folder = Folder::with(&[("a.ir", "func @main() -> i32 {\n ret i32 0\n}")]);
    let written = keys(&folder.run("a.ir -profile-json=-", 0));
    let known: Vec<_> = stored("profile.json").iter().flat_map(|json| keys(json)).collect();
    for key in &known {
        assert!(written.contains(key), "a profile no longer has `{key}`");
    }
    assert_none_missing(
        written.into_iter().filter(|key| !known.contains(key)),
        "Store a profile of a program with a `main` as NEXT/profile.json.",
    );
}
