//! What must hold for any input of each reader. The fuzzer in `tools/fuzz` includes this file too.
//!
//! A function panics at a fault, and otherwise says whether its input was accepted. No program is
//! ever run, since a damaged one could call anything.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

use fastrand::Rng;
use irtool::exec::{self, CodeOptions, Engine, EngineKind};
use irtool::ir::{Linkage, Module};
use irtool::pass::{Pipeline, Registry, RunOptions};
use irtool::{Result, llvm, text, unstable};

pub fn text(bytes: &[u8]) -> bool {
    module_file(bytes, text::parse)
}

pub fn json(bytes: &[u8]) -> bool {
    module_file(bytes, text::parse_json)
}

pub fn llvm(bytes: &[u8]) -> bool {
    module_file(bytes, llvm::import)
}

pub fn wire(bytes: &[u8]) -> bool {
    unstable::from_wire(bytes).map(|module| use_module(module, &mut choices(bytes))).is_ok()
}

pub fn pipeline(bytes: &[u8]) -> bool {
    let Some(pipeline) = accepted(Pipeline::parse(&String::from_utf8_lossy(bytes))) else {
        return false;
    };
    let printed = pipeline.to_string();
    assert_eq!(Pipeline::parse(&printed).unwrap().to_string(), printed);
    // The `exec` passes would hand the damaged text to a shell.
    if pipeline.passes().all(|pass| !pass.name().starts_with("exec")) {
        let sample = include_str!("../../examples/squares.ir");
        optimize(&mut text::parse(sample, "sample").unwrap(), &pipeline);
    }
    true
}

/// Matches a check file against itself, where many of its patterns are found. `filecheck` takes the
/// command's arguments, and gives the report of a failure.
pub fn check_file(
    bytes: &[u8],
    scratch: &Path,
    filecheck: impl Fn(&[&str]) -> Result<(), String>,
) -> bool {
    const OPTIONS: [&str; 4] =
        ["--match-full-lines", "--strict-whitespace", "--ignore-case", "--enable-var-scope"];
    // Replacing the contents of a file would wait for the disk.
    _ = std::fs::remove_file(scratch);
    std::fs::write(scratch, bytes).unwrap();
    let (file, mut random) = (scratch.to_str().unwrap(), choices(bytes));
    let mut arguments = vec![file, "--input-file", file];
    arguments.extend(OPTIONS.iter().filter(|_| random.u8(..6) == 0));
    filecheck(&arguments).map_err(|report| assert!(report.starts_with(file), "{report}")).is_ok()
}

pub fn json_of(module: &Module) -> String {
    let mut bytes = Vec::new();
    text::write_json(module, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn module_file(bytes: &[u8], read: fn(&str, &str) -> Result<Module>) -> bool {
    let module = text::decode(bytes.to_vec()).ok().and_then(|text| accepted(read(&text, "input")));
    module.map(|module| use_module(module, &mut choices(bytes))).is_some()
}

/// A refusal must say where the fault is.
fn accepted<T>(outcome: Result<T>) -> Option<T> {
    let check = |error: irtool::Error| {
        let report = error.to_string();
        assert!(error.location().is_some(), "no location: {report}");
    };
    outcome.map_err(check).ok()
}

/// Each input goes only some of the many ways, but always the same ones.
fn choices(bytes: &[u8]) -> Rng {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    Rng::with_seed(hasher.finish())
}

/// What the verifier accepts, everything after it takes.
fn use_module(mut module: Module, random: &mut Rng) {
    write_and_read(&module, random);
    compile(module.clone(), random);

    let registry = Registry::new();
    let is_quiet = |name: &&str| *name != "print" && registry.parse(name).is_ok();
    let names: Vec<_> = registry.passes().map(|pass| pass.name()).filter(is_quiet).collect();
    let mut passes: Vec<_> = (0..3).map(|_| *random.choice(&names).unwrap()).collect();
    passes.insert(random.usize(..3), "default<O2>");
    passes.truncate(random.usize(1..=4));
    optimize(&mut module, &registry.parse(&passes.join(",")).unwrap());

    write_and_read(&module, random);
    compile(module, random);
}

fn write_and_read(module: &Module, random: &mut Rng) {
    let printed = module.to_string();
    let again = match random.u8(..7) {
        0 => return llvm::import(&llvm::export(module).unwrap(), "exported").map(drop).unwrap(),
        1 => return text::write_dot(module, &mut io::sink()).unwrap(),
        2 => text::parse_json(&json_of(module), "json"),
        3 => unstable::from_wire(&unstable::to_wire(module)),
        4 => unstable::from_wire(&unstable::to_wire_at(module, 2)),
        _ => text::parse(&printed, "printed"),
    };
    assert_eq!(again.unwrap().to_string(), printed);
}

fn optimize(module: &mut Module, pipeline: &Pipeline) {
    let mut options = RunOptions::default();
    options.verify_each = true;
    pipeline.run_with(module, &options, &mut io::sink()).unwrap();
}

/// Makes machine code or bytecode, and runs none of it.
fn compile(mut module: Module, random: &mut Rng) {
    // A line can ask for a gigabyte of data, which is no fault but would use up the time.
    let globals = module.symbols().iter().filter_map(|(_, declared)| declared.global());
    if globals.map(|global| global.size()).sum::<u64>() > 1 << 20 {
        return;
    }
    let undefined = module.symbols().iter().filter(|(_, declared)| !declared.is_defined());
    for symbol in Vec::from_iter(undefined.map(|(symbol, _)| symbol)) {
        module.set_linkage(symbol, Linkage::Weak);
    }
    let mut options = CodeOptions::default();
    options.baseline_cpu = random.bool();
    // SAFETY: nothing of the module is called, not even its constructors.
    let compile = |kind| unsafe { Engine::new(module.clone(), kind) }?.compile();
    let outcome = match random.u8(..6) {
        0 => exec::assembly(&module, &options).map(drop),
        1 => exec::object(&module, &options).map(drop),
        2 | 3 => compile(EngineKind::Native),
        _ => compile(EngineKind::Vm),
    };
    // A module may be for another machine, and a few C functions, such as those that start threads,
    // need machine code.
    if let Err(error) = outcome {
        let reasons = ["was made for the C ABI of", "which only x86-64 has", "which `vm` cannot"];
        assert!(reasons.iter().any(|reason| error.message().contains(reason)), "{error}");
    }
}
