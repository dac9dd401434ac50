//! `-update`: writes a test's `CHECK` lines from today's output.
//!
//! Every line that is not a directive keeps its bytes, every directive that goes is named, and a
//! test that would not pass afterwards is left as it was.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::edits::{Edits, replace};
use super::script::Script;
use super::session::{Session, Stop};
use super::{Options, Verdict};
use crate::failure::Failure;
use crate::filecheck::directive::{self, Directive, Kind};
use crate::source::Source;
use crate::{arguments, filecheck};

/// Output that quotes the test's own line numbers moves with the new lines, and then settles.
const ROUNDS: usize = 3;

/// Text that cannot stand in a pattern, and what does instead. The last is for bytes outside UTF-8.
const ESCAPES: [(&str, &str); 3] =
    [("{{", r"{{\{\{}}"), ("[[", r"{{\[\[}}"), ("\u{fffd}", "{{.+}}")];
const ANY_FOLDER: &str = "{{.*}}/";

/// The output that one prefix must describe.
struct Expectation {
    options: filecheck::Options,
    /// Its lines, as patterns.
    patterns: Vec<String>,
}

pub fn update(source: &Source, script: &Script, options: &Options) -> Result<Verdict, Failure> {
    let path = &source.path;
    let expectations = capture(source, script, options)?;
    let old = directives(source, &expectations)?;
    if old.iter().any(is_hand_written) && passes(source, script, options).is_ok() {
        return Ok(Verdict::Noted("not updated: its hand-written checks pass\n".into()));
    }
    let original = fs::read(path).map_err(|error| Failure::io(path, error))?;
    let outcome = (1..ROUNDS).fold(rewrite(path, script, &expectations, options), |outcome, _| {
        outcome.or_else(|_| {
            rewrite(path, script, &capture(&Source::read(path)?, script, options)?, options)
        })
    });
    let updated = outcome.or_else(|failure| {
        replace(path, &original)?;
        let reason = failure.into_text();
        Err(Failure::Failed(format!("not updated, as it would still fail:\n{reason}")))
    })?;
    if updated.text == source.text {
        return Ok(Verdict::Passed);
    }
    let mut new = directives(&updated, &expectations)?;
    let mut note = format!("updated, with {} check lines\n", new.len());
    for gone in old {
        let is_same =
            |d: &Directive| d.name == gone.name && d.pattern.trim() == gone.pattern.trim();
        match new.iter().position(is_same) {
            Some(index) => _ = new.remove(index),
            None => note += &format!("  removed {}:{}\n", gone.name, gone.pattern),
        }
    }
    Ok(Verdict::Noted(note))
}

fn is_hand_written(directive: &Directive) -> bool {
    let generated = ESCAPES.map(|(_, escape)| escape).into_iter().chain([ANY_FOLDER]);
    let rest = generated.fold(directive.pattern.to_owned(), |rest, part| rest.replace(part, " "));
    !matches!(directive.kind, Kind::Plain(1) | Kind::Next | Kind::Empty | Kind::Label)
        || rest.contains("[[")
        || rest.contains("{{")
}

fn passes(source: &Source, script: &Script, options: &Options) -> Result<(), Failure> {
    Session::new(source, options)?.run(script).map_err(stopped)
}

fn stopped((Stop::Failed(text) | Stop::Broken(text)): Stop) -> Failure {
    Failure::Failed(text)
}

/// Runs the test to see what reaches each `FileCheck %s`.
fn capture(
    source: &Source,
    script: &Script,
    options: &Options,
) -> Result<Vec<Expectation>, Failure> {
    let mut session = Session::new(source, options)?;
    session.captures = Some(Vec::new());
    session.run(script).map_err(stopped)?;
    let mut expectations: Vec<Expectation> = Vec::new();
    for capture in session.captures.take().unwrap_or_default() {
        let options: filecheck::Options =
            arguments::parse(&capture.arguments).map_err(Failure::Usage)?;
        if options.check_file.canonicalize().ok() != source.path.canonicalize().ok() {
            continue;
        }
        let output = match options.input_file.as_ref().filter(|path| path.as_os_str() != "-") {
            Some(path) => fs::read(path).map_err(|error| Failure::io(path, error))?,
            None => capture.input,
        };
        let output = String::from_utf8_lossy(&output);
        let patterns = output.trim_end().lines().map(|line| as_pattern(line, &session)).collect();
        expectations.push(Expectation { options, patterns });
    }
    Ok(expectations)
}

/// Escapes what FileCheck would interpret, and hides the folders that differ from run to run.
fn as_pattern(line: &str, session: &Session) -> String {
    let escape = |pattern: String, (text, escape)| pattern.replace::<&str>(text, escape);
    let mut pattern = ESCAPES.into_iter().fold(line.to_owned(), escape);
    for folder in [Some(session.scratch.path()), session.path.parent()].into_iter().flatten() {
        pattern = pattern.replace(&format!("{}/", folder.display()), ANY_FOLDER);
    }
    pattern
}

fn directives<'a>(
    source: &'a Source,
    expectations: &[Expectation],
) -> Result<Vec<Directive<'a>>, Failure> {
    let mut by_line = BTreeMap::new();
    for expectation in expectations {
        let found = directive::scan(source, &expectation.options)?;
        by_line.extend(found.into_iter().map(|directive| (directive.place.line, directive)));
    }
    Ok(by_line.into_values().collect())
}

/// Writes the new checks, and returns the file if it now passes.
fn rewrite(
    path: &Path,
    script: &Script,
    expectations: &[Expectation],
    options: &Options,
) -> Result<Source, Failure> {
    let source = Source::read(path)?;
    let old = directives(&source, expectations)?;
    let mut edits = Edits::default();
    edits.cuts.extend(old.iter().map(|directive| (directive.place.line, directive.place.offset)));
    let mut written: BTreeMap<&str, &[String]> = BTreeMap::new();
    for expectation in expectations {
        let [prefix] = expectation.options.prefixes() else {
            return Err(Failure::io(path, "-update needs each FileCheck to have just one prefix"));
        };
        match written.insert(prefix, &expectation.patterns) {
            Some(earlier) if earlier == expectation.patterns => continue,
            Some(_) => {
                let message =
                    format!("runs that share `{prefix}` differ; give each a -check-prefix");
                return Err(Failure::io(path, message));
            }
            None => {}
        }
        let first_old = old.iter().find(|directive| directive.prefix == prefix);
        let fallback = first_old.map_or(source.text.lines().count(), |old| old.place.line);
        for (line, check) in place_checks(expectation, &source.text, fallback) {
            let check = format!("{}{prefix}{check}", script.comment_marks);
            edits.insertions.entry(line).or_default().push(check);
        }
    }
    let bytes = fs::read(path).map_err(|error| Failure::io(path, error))?;
    replace(path, &edits.apply(&source.text, &bytes))?;
    let updated = Source::read(path)?;
    passes(&updated, script, options)?;
    Ok(updated)
}

/// Each check, less its prefix, with the line to put it before: a function's go above it.
fn place_checks(expectation: &Expectation, text: &str, fallback: usize) -> Vec<(usize, String)> {
    let Expectation { options, patterns } = expectation;
    let headers: BTreeMap<_, _> = text
        .lines()
        .enumerate()
        .filter_map(|(at, line)| Some((function_name(line)?, at)))
        .collect();
    let home = |pattern: &String| headers.get(function_name(pattern)?).copied();
    let mut line = patterns.iter().find_map(home).unwrap_or(fallback);
    let gap = if options.strict_whitespace && options.match_full_lines { "" } else { " " };
    let mut checks = Vec::new();
    let mut follows = false;
    for (index, pattern) in patterns.iter().enumerate() {
        // Directives match in the file's order, so none may go above an earlier one.
        line = line.max(home(pattern).unwrap_or(0));
        let is_label = |pattern: &String| function_name(pattern).is_some();
        let check = if pattern.trim().is_empty() {
            follows &= pattern.is_empty() && !patterns.get(index + 1).is_some_and(is_label);
            follows.then(|| "-EMPTY:".to_owned())
        } else {
            let suffix = if is_label(pattern) {
                "-LABEL"
            } else if follows {
                "-NEXT"
            } else {
                ""
            };
            follows = true;
            Some(format!("{suffix}:{gap}{pattern}"))
        };
        checks.extend(check.map(|check| (line, check)));
    }
    checks
}

fn function_name(line: &str) -> Option<&str> {
    let rest = ["internal ", "weak "].iter().find_map(|it| line.strip_prefix(it)).unwrap_or(line);
    let is_header = rest.starts_with("func ") || rest.starts_with("define ");
    Some(line.split_once('@').filter(|_| is_header)?.1.split_once('(')?.0)
}
