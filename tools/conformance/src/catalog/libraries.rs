//! Libraries as their makers build them, each with a driver of ours, and any library that a user names.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Group::{self, Aside, Tuned};
use super::{crates, drivers, files, settle, settle_with_files, words};
use crate::program::Language::{self, C, Cxx, Rust};
use crate::program::Program;
use crate::toolchain::Toolchain;
use crate::{process, rust};

/// A folder in `programs/libraries/`, or a binary of a package in `programs/rust/`.
pub struct Library {
    pub name: &'static str,
    pub language: Language,
    pub group: Group,
    /// Of the full, the small and the long workload.
    sizes: [u32; 3],
}

pub const LIBRARIES: [Library; 18] = [
    Library::new("xxhash", C, Tuned, [40_000, 1_100, 155_000]),
    Library::new("stb", C, Tuned, [1_000, 40, 3_050]),
    Library::new("mozjpeg", C, Tuned, [1_200, 40, 3_850]),
    Library::new("duktape", C, Tuned, [500, 2, 4_200]),
    Library::new("bzip2", C, Tuned, [4_000, 64, 42_000]),
    Library::new("luau", Cxx, Tuned, [700, 2, 6_300]),
    Library::new("json", Cxx, Tuned, [12_000, 20, 85_000]),
    Library::new("records", Rust, Tuned, [100_000, 40, 1_200_000]),
    Library::new("workers", Rust, Tuned, [600_000, 2_000, 6_800_000]),
    Library::new("markdown", Rust, Tuned, [400, 2, 4_400]),
    Library::new("settings", Rust, Tuned, [500, 2, 5_500]),
    Library::new("quickjs", C, Aside, [240, 2, 2_500]),
    Library::new("zstd", C, Aside, [22_000, 64, 255_000]),
    Library::new("lz4", C, Aside, [110_000, 64, 1_250_000]),
    Library::new("pcre2", C, Aside, [2_000, 32, 20_000]),
    Library::new("brotli", C, Aside, [9_000, 64, 100_000]),
    Library::new("meshopt", Cxx, Aside, [75, 1, 800]),
    Library::new("routes", Rust, Aside, [360, 2, 3_950]),
];

impl Library {
    const fn new(name: &'static str, language: Language, group: Group, sizes: [u32; 3]) -> Self {
        Self { name, language, group, sizes }
    }

    pub fn program(&self, toolchain: &Toolchain) -> Result<Program> {
        let Self { name, language, sizes, .. } = *self;
        let mut program = Program { language, sizes: sizes.into(), ..undriven(toolchain, name)? };
        let (own_files, version) = match language {
            C | Cxx => (add_driver(&mut program, name)?, installed_version(name)?),
            Rust => (add_rust_driver(&mut program, name), rust::version()?),
        };
        settle_with_files(toolchain, &format!("libraries/{name}"), program, &own_files, &version)
    }
}

/// The library's own sources and flags. One that is all headers or Rust has none.
fn undriven(toolchain: &Toolchain, name: &str) -> Result<Program> {
    match name {
        "brotli" => crates::brotli(toolchain),
        "bzip2" => crates::bzip2(toolchain),
        "duktape" => Ok(duktape()),
        "luau" => crates::luau(toolchain),
        "lz4" => crates::lz4(toolchain),
        "meshopt" => crates::meshopt(toolchain),
        "mozjpeg" => crates::mozjpeg(toolchain),
        "pcre2" => crates::pcre2(toolchain),
        "quickjs" => crates::quickjs(toolchain),
        "zstd" => crates::zstd(toolchain),
        _ => Ok(Program::default()),
    }
}

/// Returns the files of ours that the program needs.
fn add_driver(program: &mut Program, name: &str) -> Result<Vec<PathBuf>> {
    let mut own_files = files(&drivers().join("libraries").join(name))?;
    for path in &own_files {
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("c" | "cpp") => program.sources.push(file.into()),
            Some("h") => {}
            _ => program.scripts.push(file),
        }
    }
    own_files.extend(["driver.h", "picture.h"].map(|header| drivers().join(header)));
    if matches!(name, "brotli" | "bzip2" | "lz4" | "pcre2" | "zstd") {
        own_files.extend(["corpus.h", "codec.h"].map(|header| drivers().join(header)));
    }
    Ok(own_files)
}

/// The same for Rust. A program may have a package of its own, in a folder of its name.
fn add_rust_driver(program: &mut Program, name: &str) -> Vec<PathBuf> {
    let shared = drivers().join("rust");
    let package = if shared.join(name).exists() { shared.join(name) } else { shared };
    let source = format!("{name}.rs");
    program.sources.push(source.clone().into());
    ["Cargo.toml", "Cargo.lock", &source].map(|file| package.join(file)).into()
}

/// The `sources` with `flags`, compiled and run in the current folder.
pub fn own(
    toolchain: &Toolchain,
    sources: &[PathBuf],
    flags: Vec<String>,
    arguments: &[String],
) -> Result<Program> {
    let program = Program {
        language: Language::of(sources),
        sources: sources.into(),
        flags,
        scripts: arguments.into(),
        home: Some(std::env::current_dir()?),
        ..Program::default()
    };
    // The headers count too. The files that the program reads cannot be known.
    let mut hasher = DefaultHasher::new();
    for source in sources {
        process::output(program.clang(toolchain).arg("-E").arg(source))?.hash(&mut hasher);
    }
    let recipe = format!("{:?} {arguments:?} {}", program.home, hasher.finish());
    let stem = sources.first().and_then(|first| first.file_stem()).context("name a source file")?;
    let program = settle(toolchain, &format!("try/{}", stem.display()), program, &recipe)?;
    program.forget_expected();
    Ok(program)
}

fn duktape() -> Program {
    Program {
        sources: vec!["/usr/share/duktape/duktape.c".into()],
        flags: words("-std=c99"),
        ..Program::default()
    }
}

/// What changes when the Debian packages that a library comes from do. Fails if one is missing.
fn installed_version(name: &str) -> Result<String> {
    let needs: &[_] = match name {
        "xxhash" => &[("libxxhash-dev", "xxhash.h")],
        "stb" => &[("libstb-dev", "stb/stb_image.h")],
        "duktape" => &[("duktape-dev", "duktape.h")],
        "json" => {
            &[("doctest-dev", "doctest/doctest.h"), ("nlohmann-json3-dev", "nlohmann/json.hpp")]
        }
        _ => &[],
    };
    let mut hasher = DefaultHasher::new();
    for (package, header) in needs {
        let path = Path::new("/usr/include").join(header);
        ensure!(path.exists(), "install {package} for the library `{name}`");
        fs::read(path)?.hash(&mut hasher);
    }
    Ok(hasher.finish().to_string())
}
