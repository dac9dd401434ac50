//! The first inputs, all made from the repository's own tests and examples.

use std::path::Path;
use std::{fs, io};

use irtool::ir::Module;

use crate::properties::json_of;

/// Fills `corpus/`, unless an earlier run has.
pub fn write(seeds_of: fn(&str, &str) -> Vec<Vec<u8>>) -> io::Result<()> {
    if Path::new("corpus").exists() {
        return Ok(());
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (mut pending, mut seeds) = (vec![root.join("ir-tests"), root.join("examples")], Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path)?.flatten().map(|entry| entry.path()));
        } else if let Ok(text) = fs::read_to_string(&path) {
            seeds.extend(seeds_of(&path.to_string_lossy(), &text));
        }
    }
    fs::create_dir("corpus")?;
    seeds.iter().zip(0..).try_for_each(|(seed, n)| fs::write(format!("corpus/seed-{n}"), seed))
}

pub fn text(name: &str, text: &str) -> Vec<Vec<u8>> {
    modules(name, text).map(|module| module.to_string().into()).collect()
}

pub fn llvm(name: &str, text: &str) -> Vec<Vec<u8>> {
    match name.ends_with(".ll") {
        true => {
            let code = text.split_inclusive('\n').filter(|line| !line.trim().starts_with(';'));
            vec![String::from_iter(code).into()]
        }
        false => modules(name, text)
            .map(|module| irtool::llvm::export(&module).unwrap().into())
            .collect(),
    }
}

pub fn json(name: &str, text: &str) -> Vec<Vec<u8>> {
    modules(name, text).map(|module| json_of(&module).into()).collect()
}

pub fn wire(name: &str, text: &str) -> Vec<Vec<u8>> {
    use irtool::unstable::{to_wire, to_wire_at};
    modules(name, text).flat_map(|module| [to_wire(&module), to_wire_at(&module, 2)]).collect()
}

pub fn pipeline(_: &str, text: &str) -> Vec<Vec<u8>> {
    let options = text.split_whitespace().filter_map(|word| word.strip_prefix("-passes="));
    options.map(|passes| passes.trim_matches(['\'', '"']).into()).collect()
}

pub fn check_file(name: &str, text: &str) -> Vec<Vec<u8>> {
    match name.ends_with(".rs") {
        true => {
            let strings = text.split('"').filter(|string| string.contains("CHECK"));
            strings.map(|string| string.replace("\\n", "\n").into()).collect()
        }
        false => Vec::from_iter(text.contains("CHECK").then(|| text.into())),
    }
}

/// The file's module, and for speed each of its functions alone.
fn modules(name: &str, text: &str) -> impl Iterator<Item = Module> {
    let read = if name.ends_with(".ll") { irtool::llvm::import } else { irtool::text::parse };
    let whole = read(text, "seed").ok();
    let printed = whole.as_ref().map(Module::to_string).unwrap_or_default();
    let parts = printed.split("\n\n").filter_map(|part| irtool::text::parse(part, "seed").ok());
    Vec::from_iter(parts).into_iter().chain(whole)
}
