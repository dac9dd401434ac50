//! `irtool filecheck`: matches text against the `CHECK` lines of a file, in LLVM's syntax.

pub mod directive;
mod ere;
mod matcher;
mod misspelling;
mod numeric;
mod options;
mod pattern;
mod report;
mod search;

use std::collections::HashMap;

use crate::failure::Failure;
use crate::source::{self, Place, Source};
use directive::Kind;
use matcher::Check;
pub use options::Options;
use pattern::Pattern;

/// The values that patterns and `-D` have defined so far.
#[derive(Default)]
struct Variables {
    strings: HashMap<String, Vec<u8>>,
    numbers: HashMap<String, numeric::Number>,
}

pub fn run(options: Options) -> Result<(), Failure> {
    let variables = define(&options)?;
    let source = Source::read(&options.check_file)?;
    let checks = read_checks(&source, &options)?;
    let (input_name, input) = read_input(&options)?;
    let input = canonical(&input, &options);
    let (hits, misses) = matcher::check(&checks, &input, variables, &options);
    if options.verbose || options.very_verbose {
        crate::optimize::remark(&report::remarks(&hits, &source, &input_name, &input, &options));
    }
    if misses.is_empty() {
        return Ok(());
    }
    let describe = |miss| report::describe(miss, &source, &input_name, &input, &options);
    Err(Failure::Failed(misses.iter().map(describe).collect()))
}

fn define(options: &Options) -> Result<Variables, Failure> {
    let mut variables = Variables::default();
    for definition in &options.definitions {
        let bad = |message: String| Failure::usage(format!("-D{definition}: {message}"));
        let (name, value) =
            definition.split_once('=').ok_or_else(|| bad("expected NAME=VALUE".into()))?;
        if let Some(name) = name.strip_prefix('#') {
            let block = numeric::Block::parse(&format!("{name}:{value}"), None).map_err(bad)?;
            let number = block.evaluate(&variables.numbers).map_err(bad)?;
            let number = number.ok_or_else(|| bad("expected a value".into()))?;
            variables.numbers.extend(block.defines.map(|name| (name, number)));
        } else {
            variables.strings.insert(pattern::variable_name(name).map_err(bad)?, value.into());
        }
    }
    Ok(variables)
}

/// The file's directives in order, with the implicit `NOT`s wherever a gap between matches starts.
fn read_checks(source: &Source, options: &Options) -> Result<Vec<Check>, Failure> {
    if let Some(both) = options.prefixes().iter().find(|p| options.comment_prefixes.contains(p)) {
        return Err(Failure::usage(format!("`{both}` is both a check and a comment prefix")));
    }
    let implicit = implicit_checks(options)?;
    let directives = directive::scan(source, options)?;
    require_prefixes(source, &directives, options)?;
    let mut checks = implicit.clone();
    let mut formats = HashMap::new();
    let mut has_match = false;
    for directive in directives {
        let (name, kind, place) = (directive.name.to_owned(), directive.kind, directive.place);
        if matches!(kind, Kind::Next | Kind::Same | Kind::Empty) && !has_match {
            let message = format!("{name} needs an earlier `{}:` line", directive.prefix);
            return Err(source.error(place, message));
        }
        let line = Some(place.line + 1);
        let pattern = Pattern::parse(directive.pattern, kind, directive.literal, line, options)
            .and_then(|pattern| pattern.declare(&mut formats).map(|()| pattern))
            .map_err(|message| source.error(place, format!("{name}: {message}")))?;
        checks.push(Check { name, kind, place: Some(place), pattern });
        if kind.is_ordered() {
            has_match = true;
            checks.extend(implicit.iter().cloned());
        }
    }
    Ok(checks)
}

fn implicit_checks(options: &Options) -> Result<Vec<Check>, Failure> {
    let parse = |text: &String| {
        let name = format!("-implicit-check-not='{text}'");
        let pattern = Pattern::parse(text, Kind::Not, false, None, options)
            .map_err(|message| Failure::usage(format!("{name}: {message}")))?;
        Ok(Check { name, kind: Kind::Not, place: None, pattern })
    };
    options.implicit_check_not.iter().map(parse).collect()
}

fn require_prefixes(
    source: &Source,
    directives: &[directive::Directive],
    options: &Options,
) -> Result<(), Failure> {
    // A prefix that was asked for by name must be there.
    let only_forbids = !options.implicit_check_not.is_empty() && options.check_prefixes.is_empty();
    if only_forbids || (options.allow_unused_prefixes && !directives.is_empty()) {
        return Ok(());
    }
    match options.prefixes().iter().find(|p| directives.iter().all(|d| d.prefix != *p)) {
        Some(unused) => Err(source.error(
            Place { line: 0, offset: 0 },
            format!("no `{unused}:` line in this file; `irtool test -update` can write them"),
        )),
        None => Ok(()),
    }
}

fn read_input(options: &Options) -> Result<(String, Vec<u8>), Failure> {
    let path = options.input_file.as_deref().filter(|path| path.as_os_str() != "-");
    let name = path.map_or("<stdin>".to_owned(), |path| path.display().to_string());
    let mut bytes = source::read_bytes(path)?;
    // Output that a shell saved may have a byte order mark. Without one, it is any bytes at all.
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0xef, 0xbb, 0xbf, ..]) {
        bytes = source::decode(name.as_ref(), bytes.clone()).map_or(bytes, String::into_bytes);
    }
    if bytes.is_empty() && !options.allow_empty {
        return Err(Failure::io(name.as_ref(), "the input is empty; -allow-empty accepts that"));
    }
    Ok((name, bytes))
}

/// Turns CRLF into LF and, unless whitespace is strict, each run of blanks into one space.
fn canonical(text: &[u8], options: &Options) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            b'\r' if text.get(index + 1) == Some(&b'\n') => {}
            b' ' | b'\t' if !options.strict_whitespace => {
                if result.last() != Some(&b' ') {
                    result.push(b' ');
                }
            }
            _ => result.push(byte),
        }
    }
    result
}
