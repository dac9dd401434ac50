//! The programs, and where their sources come from. No outside source is kept in the repository.

mod arrays;
mod crates;
mod directives;
mod exceptions;
mod generated;
mod guests;
mod libraries;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::program::{Judge, Language, Program};
use crate::toolchain::{Toolchain, repository};
use crate::{cache, process};
pub use arrays::{ARRAY_LOOPS, ArrayLoop};
use crates::crate_folder;
pub use exceptions::{exception_test, exception_tests};
pub use generated::loops;
pub use guests::{
    GUESTS, Guest, Interpreter, LUA_TOUR, SAMPLE_GUESTS, random_guests, random_guests_name,
    sample_guest,
};
pub use libraries::{LIBRARIES, Library, own};

/// Whether a program's timings may guide work on the optimizer.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Group {
    /// The programs that the optimizer is tuned on
    Tuned,
    /// Those that are set aside, to show whether the tuning carries over
    Aside,
}

/// The large programs. Each has a driver in `programs/`.
pub const APPLICATIONS: [&str; 3] = ["zlib", "lua", "sqlite"];

/// A file in `programs/kernels/`.
pub struct Kernel {
    pub name: &'static str,
    sizes: [u32; 2],
    /// Whether it spends its time in loops, not in calls or dispatch.
    pub is_loop: bool,
}

pub const KERNELS: [Kernel; 10] = [
    Kernel { name: "bytecode", sizes: [3_200_000, 2_000], is_loop: false },
    Kernel { name: "collatz", sizes: [3_000_000, 3_000], is_loop: true },
    Kernel { name: "distance", sizes: [11_500, 300], is_loop: true },
    Kernel { name: "hashing", sizes: [25_000_000, 20_000], is_loop: true },
    Kernel { name: "matrix", sizes: [850, 50], is_loop: true },
    Kernel { name: "orbits", sizes: [1_300_000, 500], is_loop: true },
    Kernel { name: "queens", sizes: [2_200, 3], is_loop: false },
    Kernel { name: "sieve", sizes: [80_000_000, 200_000], is_loop: true },
    Kernel { name: "sorting", sizes: [5_000_000, 20_000], is_loop: true },
    Kernel { name: "trees", sizes: [4_000_000, 10_000], is_loop: false },
];

/// The files in `programs/constructs/`, which between them use all that the importer lowers.
pub const CONSTRUCTS: &[&str] = &[
    "assembly",
    "calls",
    "checked",
    "control",
    "convention",
    "exceptions",
    "floats",
    "ifunc",
    "integers",
    "intrinsics",
    "library",
    "long-double",
    "other-floats",
    "rounding_modes",
    "runtime",
    "symbols",
    "tail_calls",
    "vectors",
    "wide-atomics",
];

const GCC_SOURCES: &str = "/usr/src/gcc-12";
const CSMITH_HEADERS: &str = "/usr/include/csmith";

/// The names of the applications, the kernels and the array loops.
pub fn names() -> impl Iterator<Item = &'static str> {
    let kernels = KERNELS.iter().map(|kernel| kernel.name);
    APPLICATIONS.into_iter().chain(kernels).chain(ARRAY_LOOPS.iter().map(|array| array.name))
}

/// The group of an application, a kernel, an array loop or a library.
pub fn group(name: &str) -> Group {
    let arrays = ARRAY_LOOPS.iter().map(|array| (array.name, array.group));
    let mut all = arrays.chain(LIBRARIES.iter().map(|library| (library.name, library.group)));
    all.find(|entry| entry.0 == name).map_or(Group::Tuned, |entry| entry.1)
}

/// An application, a kernel, an array loop or a library.
pub fn program(toolchain: &Toolchain, name: &str) -> Result<Program> {
    if let Some(array) = ARRAY_LOOPS.iter().find(|array| array.name == name) {
        return array.program(toolchain);
    }
    if let Some(library) = LIBRARIES.iter().find(|library| library.name == name) {
        return library.program(toolchain);
    }
    let drivers = drivers();
    let mut own_files = vec![drivers.join("driver.h")];
    let mut program = match KERNELS.iter().find(|kernel| kernel.name == name) {
        Some(kernel) => {
            own_files.push(drivers.join(format!("kernels/{name}.c")));
            Program { sizes: kernel.sizes.into(), ..Program::default() }
        }
        None => {
            own_files.push(drivers.join(format!("{name}.c")));
            own_files.extend((name == "zlib").then(|| drivers.join("corpus.h")));
            application(toolchain, name)?
        }
    };
    program.sources.push(format!("{name}.c").into());
    own_files.extend(program.scripts.iter().map(|script| drivers.join(name).join(script)));
    settle_with_files(toolchain, name, program, &own_files, "")
}

/// An application without its driver.
fn application(toolchain: &Toolchain, name: &str) -> Result<Program> {
    let (package, inside, sizes, flags, scripts): (_, _, _, &[&str], &[&str]) = match name {
        "zlib" => ("libz-sys", "src/zlib", [8192, 64, 140_000], &["-DHAVE_UNISTD_H"], &[]),
        "lua" => (
            "lua-src",
            "lua-5.4.9",
            [150, 1, 1_050],
            &[],
            &["control.lua", "tables.lua", "strings.lua"],
        ),
        _ => {
            let flags = &["-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION"];
            ("libsqlite3-sys", "sqlite3", [120_000, 300, 680_000], flags, &[])
        }
    };
    let folder = crate_folder(toolchain, package)?.join(inside);
    let mut sources = files_with(&folder, "c")?;
    sources.retain(|source| !source.ends_with("wasm32-wasi-vfs.c"));
    let include = format!("-I{}", folder.display());
    Ok(Program {
        sources,
        flags: flags.iter().map(|&flag| flag.into()).chain([include]).collect(),
        sizes: sizes.into(),
        scripts: scripts.iter().map(|&script| script.into()).collect(),
        ..Program::default()
    })
}

/// One of the [`CONSTRUCTS`].
pub fn construct(toolchain: &Toolchain, name: &str) -> Result<Program> {
    let in_c = drivers().join(format!("constructs/{name}.c"));
    let source = if in_c.exists() { in_c } else { in_c.with_extension("cpp") };
    let text = fs::read_to_string(&source)?;
    let has_peer = text.contains("#ifdef PEER");
    let sources = vec![source];
    let language = Language::of(&sources);
    let program = Program { language, sources, has_peer, ..Program::default() };
    settle(toolchain, &format!("constructs/{name}"), program, &text)
}

/// The names in `gcc.c-torture/execute` that start with a digit.
pub fn torture_names(toolchain: &Toolchain) -> Result<Vec<String>> {
    let sources = files_with(&torture_sources(toolchain)?, "c")?;
    let names = sources.iter().filter_map(|source| source.file_stem()?.to_str());
    Ok(names
        .filter(|name| name.starts_with(|c: char| c.is_ascii_digit()))
        .map(String::from)
        .collect())
}

pub fn torture(toolchain: &Toolchain, name: &str) -> Result<Program> {
    let program = Program {
        sources: vec![torture_sources(toolchain)?.join(format!("{name}.c"))],
        flags: words("-std=gnu89 -w -Wno-int-conversion -Wno-return-mismatch"),
        judge: Judge::Lli,
        ..Program::default()
    };
    settle(toolchain, &format!("torture/{name}"), program, "")
}

fn torture_sources(toolchain: &Toolchain) -> Result<PathBuf> {
    gcc_tests(toolchain, "torture-sources", &["gcc.c-torture/execute"], 2)
}

/// Unpacks these `parts` of GCC's test suite, without the first `depth` folders of their paths.
fn gcc_tests(toolchain: &Toolchain, name: &str, parts: &[&str], depth: usize) -> Result<PathBuf> {
    let parts: Vec<_> = parts.iter().map(|part| format!("gcc/testsuite/{part}")).collect();
    gcc_sources(toolchain, name, &parts, 2 + depth)
}

/// zlib with its CMake file and its tests, which the crate leaves out.
pub fn whole_zlib(toolchain: &Toolchain) -> Result<PathBuf> {
    gcc_sources(toolchain, "zlib-sources", &["zlib".into()], 1)
}

fn gcc_sources(
    toolchain: &Toolchain,
    name: &str,
    parts: &[String],
    depth: usize,
) -> Result<PathBuf> {
    cache::file(&toolchain.cache, name, |folder| {
        let advice = "install gcc-12-source for this suite";
        let is_archive = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("gcc-") && name.ends_with(".tar.xz")
        };
        let archive = files(GCC_SOURCES.as_ref()).context(advice)?.into_iter().find(is_archive);
        fs::create_dir(folder)?;
        let mut tar = Command::new("tar");
        tar.arg("-xf").arg(archive.context(advice)?).current_dir(folder);
        tar.arg(format!("--strip-components={}", 1 + depth));
        tar.args(["--wildcards", "--no-wildcards-match-slash"]);
        tar.args(parts.iter().map(|part| format!("*/{part}")));
        process::output(&mut tar).map(drop)
    })
}

/// The program that Csmith generates from `seed`.
pub fn csmith(toolchain: &Toolchain, seed: u32) -> Result<Program> {
    ensure!(Path::new(CSMITH_HEADERS).exists(), "install csmith and libcsmith-dev for this suite");
    let program = Program {
        sources: vec!["random.c".into()],
        flags: vec!["-w".into(), format!("-I{CSMITH_HEADERS}")],
        judge: Judge::PromptClang,
        ..Program::default()
    };
    let program = settle(toolchain, &format!("csmith/{seed}"), program, "")?;
    cache::file(&program.folder, "random.c", |path| {
        let mut csmith = Command::new("csmith");
        csmith.args(["--seed", &seed.to_string()]).current_dir(&program.folder);
        Ok(fs::write(path, process::output(&mut csmith)?)?)
    })?;
    Ok(program)
}

/// Names a program and gives it a folder, which is emptied when anything that went into it changes.
fn settle(toolchain: &Toolchain, name: &str, program: Program, own_text: &str) -> Result<Program> {
    let folder = toolchain.programs().join(name);
    let recipe =
        format!("{}{:?}\n{:?}\n{own_text}", toolchain.version, program.sources, program.flags);
    cache::folder(&folder, &recipe)?;
    Ok(Program { name: name.into(), folder, ..program })
}

/// The same, with copies of our `own_files` in the folder.
fn settle_with_files(
    toolchain: &Toolchain,
    name: &str,
    program: Program,
    own_files: &[PathBuf],
    more_recipe: &str,
) -> Result<Program> {
    let texts = own_files.iter().map(fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    let program = settle(toolchain, name, program, &(texts.concat() + more_recipe))?;
    for (path, text) in own_files.iter().zip(texts) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        cache::file(&program.folder, &name, |copy| Ok(fs::write(copy, text)?))?;
    }
    Ok(program)
}

fn drivers() -> PathBuf {
    repository().join("tools/conformance/programs")
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

fn files_with(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let has_it = |path: &PathBuf| path.extension().is_some_and(|it| it == extension);
    Ok(files(folder)?.into_iter().filter(has_it).collect())
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().with_context(|| folder.display().to_string())?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
