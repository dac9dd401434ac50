//! Reading the input files, whatever their language.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use irtool::exec::Architecture;
use irtool::ir::Module;
use irtool::unstable::{Draft, Purpose, Shortcuts};
use irtool::{Error, llvm, text};

use super::{Format, bitcode, mistaken, remark};
use crate::failure::Failure;
use crate::source;

const STANDARD_INPUT: &str = "-";

/// Reads and links all inputs. LLVM IR that names no machine is for `target`. Also gives the language of
/// the first.
pub fn read(
    paths: &[PathBuf],
    target: Option<Architecture>,
    purpose: Purpose,
) -> Result<(Module, Format), Failure> {
    read_with(paths, target, purpose, Shortcuts::default())
}

/// The same, with `shortcuts` for the first if it is LLVM IR.
pub fn read_with(
    paths: &[PathBuf],
    target: Option<Architecture>,
    purpose: Purpose,
    shortcuts: Shortcuts,
) -> Result<(Module, Format), Failure> {
    let mut warned = HashSet::new();
    let (mut draft, language) = read_one(first(paths), target, shortcuts, &mut warned)?;
    for path in paths.iter().skip(1) {
        draft
            .link(read_one(path, target, Shortcuts::default(), &mut warned)?.0)
            .map_err(|error| show_line(error, paths))?;
    }
    let (module, left_out) = draft.finish(purpose).map_err(|error| show_line(error, paths))?;
    left_out.inspect(|warning| remark(&format!("{warning}\n")));
    // Files that are each within the limits may not be so together.
    if paths.len() > 1 {
        module.verify().map_err(|error| show_line(error, paths))?;
    }
    Ok((module, language))
}

/// What the program is called, in its `argv[0]`.
pub fn first_name(paths: &[PathBuf]) -> Cow<'_, str> {
    name(first(paths))
}

/// Adds the offending line to an error in one of the inputs, whose text is gone by now.
pub fn show_line(error: Error, paths: &[PathBuf]) -> Error {
    let is_meant = |path: &&PathBuf| error.location().is_some_and(|(file, ..)| file == name(path));
    let path = paths.iter().find(is_meant).filter(|path| path.is_file());
    let read = |path| std::fs::read(path).ok().filter(|bytes| !bitcode::is_bitcode(bytes));
    match path.and_then(|path| Some((path, text::decode(read(path)?).ok()?))) {
        Some((path, text)) => error.with_source(&name(path), &text),
        None => error,
    }
}

fn read_one(
    path: &Path,
    target: Option<Architecture>,
    shortcuts: Shortcuts,
    warned: &mut HashSet<String>,
) -> Result<(Draft, Format), Failure> {
    let file = name(path);
    let mut bytes = source::map_bytes((path != Path::new(STANDARD_INPUT)).then_some(path))?;
    #[cfg(unix)]
    crate::allocator::expect_input(bytes.len());
    let refuse = |error: Error| Failure::Failed(format!("{file}: {error}\n"));
    if bitcode::is_bitcode(&bytes) {
        bytes = Box::new(bitcode::disassemble(&bytes, &file).map_err(refuse)?);
    }
    if let Some(error) = mistaken::by_magic_number(&bytes, &file) {
        return Err(refuse(error));
    }
    let text = irtool::unstable::decode_in_place(&bytes).map_err(refuse)?;
    let language = language_of(&text);
    let draft = match language {
        Format::Json => text::parse_json(&text, &file).map(Draft::from),
        Format::Llvm => import(&text, &file, target, shortcuts, warned),
        _ => text::parse(&text, &file).map(Draft::from),
    };
    let explain = |error: Error| match mistaken::by_content(&text, &file) {
        Some(wrong_file) => refuse(wrong_file),
        None => mistaken::with_guess(error, &text, &file).into(),
    };
    Ok((draft.map_err(explain)?, language))
}

/// Prints each warning whose message is not among those `warned` of before.
fn import(
    text: &str,
    file: &str,
    target: Option<Architecture>,
    shortcuts: Shortcuts,
    warned: &mut HashSet<String>,
) -> irtool::Result<Draft> {
    let (draft, warnings) = irtool::unstable::import_draft(text, file, target, shortcuts)?;
    for warning in warnings.iter().filter(|it| warned.insert(it.message().to_owned())) {
        remark(&format!("{warning}\n"));
    }
    Ok(draft)
}

fn language_of(text: &str) -> Format {
    // Our own text with a line typed from habit gets a better hint from our own parser.
    let has_our_functions = || text.lines().take(100).any(|line| line.starts_with("func @"));
    match text.trim_start().starts_with(['{', '[']) {
        true => Format::Json,
        false if llvm::looks_like_llvm(text) && !has_our_functions() => Format::Llvm,
        false => Format::Ir,
    }
}

fn first(paths: &[PathBuf]) -> &Path {
    paths.first().map_or(Path::new(STANDARD_INPUT), PathBuf::as_path)
}

fn name(path: &Path) -> Cow<'_, str> {
    if path == Path::new(STANDARD_INPUT) { "<stdin>".into() } else { path.to_string_lossy() }
}
