//! GCC's tests of C++ exceptions. Comments in each say whether it is run, where, and with which options.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::directives::{Directive, Machine, directives};
use super::{files_with, gcc_tests, settle, words};
use crate::program::{Judge, Language, Program};
use crate::toolchain::Toolchain;

/// Each folder of the test suite, with the start of the names of its tests here.
const FOLDERS: [(&str, &str); 2] = [("g++.dg/eh", ""), ("g++.old-deja/g++.eh", "old-")];

/// GCC tries a test with several standards. We take the first of these that it allows.
const STANDARDS: [u32; 4] = [2017, 2014, 1998, 2020];

/// It expects two `alloca(0)`s to have one address, which the IR leaves unspecified.
const COMPARES_ADDRESSES: &str = "old-unwind1";

/// Each test's name, with its file.
pub fn exception_tests(toolchain: &Toolchain) -> Result<Vec<(String, PathBuf)>> {
    let root = gcc_tests(toolchain, "eh-sources", &FOLDERS.map(|(folder, _)| folder), 0)?;
    let mut tests = Vec::new();
    for (folder, prefix) in FOLDERS {
        for path in files_with(&root.join(folder), "C")? {
            tests.push((
                format!("{prefix}{}", path.file_stem().unwrap_or_default().display()),
                path,
            ));
        }
    }
    tests.retain(|(name, _)| name != COMPARES_ADDRESSES);
    Ok(tests)
}

/// `None` if the test is not one to run on the target.
pub fn exception_test(
    toolchain: &Toolchain,
    (name, path): &(String, PathBuf),
) -> Result<Option<Program>> {
    let directives = directives(&String::from_utf8_lossy(&fs::read(path)?));
    let machines =
        STANDARDS.map(|standard| Machine { architecture: toolchain.machine(), standard });
    let Some(machine) = machines.iter().find(|machine| runs(&directives, machine)) else {
        return Ok(None);
    };
    let (mut sources, mut options, mut more_options) = (vec![path.clone()], Vec::new(), Vec::new());
    for directive in directives.iter().filter(|it| it.applies_to(machine)) {
        let values = words(directive.value());
        match directive.name() {
            "dg-options" => options = values,
            "dg-additional-options" => more_options.extend(values),
            "dg-additional-sources" => {
                sources.extend(values.iter().map(|it| path.with_file_name(it)))
            }
            _ => {}
        }
    }
    let standard = words(&format!("-w -std=gnu++{:02}", machine.standard % 100));
    let program = Program {
        language: Language::Cxx,
        sources,
        flags: [standard, options, more_options].concat(),
        judge: Judge::ClangAsWritten,
        ..Program::default()
    };
    settle(toolchain, &format!("eh/{name}"), program, "").map(Some)
}

fn runs(directives: &[Directive], machine: &Machine) -> bool {
    let named = |name| directives.iter().filter(move |it| it.name() == name);
    let is_met = |need: &Directive| !need.applies_to(machine) || machine.has(need.value());
    named("dg-do").any(|it| it.value() == "run" && it.applies_to(machine))
        && named("dg-require-effective-target").all(is_met)
}
