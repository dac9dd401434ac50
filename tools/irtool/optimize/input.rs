//! Reading the input files, whatever their language.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use irtool::ir::Module;
use irtool::{Error, text};

use super::{Format, mistaken};
use crate::failure::Failure;
use crate::source;

const STANDARD_INPUT: &str = "-";

/// Reads and links all inputs. Also gives the language of the first.
pub fn read(paths: &[PathBuf]) -> Result<(Module, Format), Failure> {
    if paths.len() > 1 {
        return Err(Failure::usage("give one input"));
    }
    read_one(first(paths))
}

/// What the program is called, in its `argv[0]`.
pub fn first_name(paths: &[PathBuf]) -> Cow<'_, str> {
    name(first(paths))
}

/// Adds the offending line to an error in one of the inputs, whose text is gone by now.
pub fn show_line(error: Error, paths: &[PathBuf]) -> Error {
    let is_meant = |path: &&PathBuf| error.location().is_some_and(|(file, ..)| file == name(path));
    let path = paths.iter().find(is_meant).filter(|path| path.is_file());
    match path.and_then(|path| Some((path, text::decode(std::fs::read(path).ok()?).ok()?))) {
        Some((path, text)) => error.with_source(&name(path), &text),
        None => error,
    }
}

fn read_one(path: &Path) -> Result<(Module, Format), Failure> {
    let file = name(path);
    let shown = Path::new(&*file);
    let bytes = read_bytes(path).map_err(|error| Failure::io(shown, error))?;
    let refuse = |error: Error| Failure::Failed(format!("{file}: {error}\n"));
    if let Some(error) = mistaken::by_magic_number(&bytes, &file) {
        return Err(refuse(error));
    }
    let text = source::decode(shown, bytes)?;
    let (module, language) = match text.trim_start().starts_with(['{', '[']) {
        true => (text::parse_json(&text, &file), Format::Json),
        false => (text::parse(&text, &file), Format::Ir),
    };
    let explain = |error: Error| mistaken::by_content(&text, &file).map_or(error.into(), refuse);
    Ok((module.map_err(explain)?, language))
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    if path != Path::new(STANDARD_INPUT) {
        return std::fs::read(path);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}

fn first(paths: &[PathBuf]) -> &Path {
    paths.first().map_or(Path::new(STANDARD_INPUT), PathBuf::as_path)
}

fn name(path: &Path) -> Cow<'_, str> {
    if path == Path::new(STANDARD_INPUT) { "<stdin>".into() } else { path.to_string_lossy() }
}
