//! Libraries as their makers build them, each with a driver of ours, and any library that a user names.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{crate_folder, drivers, files, files_with, settle, settle_with_files, words};
use crate::program::{Language, Program};
use crate::toolchain::Toolchain;
use crate::{process, rust};

/// Each is a folder in `programs/libraries/`, or a binary of the package in `programs/rust/`.
pub const LIBRARIES: [&str; 8] =
    ["xxhash", "stb", "mozjpeg", "duktape", "luau", "json", "records", "workers"];

/// What `mozjpeg-sys` compiles where there is no assembler.
const MOZJPEG_FILES: &str = "\
    jcapimin jcapistd jccoefct jccolor jcdctmgr jcext jchuff jcinit jcmainct jcmarker jcmaster jcomapi \
    jcparam jcphuff jcprepct jcsample jctrans jdapimin jdapistd jdatadst jdatasrc jdcoefct jdcolor \
    jddctmgr jdhuff jdinput jdmainct jdmarker jdmaster jdmerge jdphuff jdpostct jdsample jdtrans jerror \
    jfdctflt jfdctfst jfdctint jidctflt jidctfst jidctint jidctred jmemmgr jmemnobs jquant1 jquant2 \
    jsimd_none jutils";

/// One of the [`LIBRARIES`].
pub fn library(toolchain: &Toolchain, name: &str) -> Result<Program> {
    let (program, sizes) = match name {
        "xxhash" => (Program::default(), [40_000, 1_100]),
        "stb" => (Program::default(), [1_000, 40]),
        "mozjpeg" => (mozjpeg(toolchain)?, [1_200, 40]),
        "duktape" => (duktape(), [500, 2]),
        "luau" => (luau(toolchain)?, [700, 2]),
        "json" => (Program::default(), [12_000, 20]),
        "records" => return rust_program(toolchain, name, [100_000, 40]),
        _ => return rust_program(toolchain, name, [600_000, 2_000]),
    };
    let mut program = Program { sizes: Some(sizes), ..program };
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
    program.language = Language::of(&program.sources);
    let headers = installed_version(name)?;
    settle_with_files(toolchain, &format!("libraries/{name}"), program, &own_files, &headers)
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

fn mozjpeg(toolchain: &Toolchain) -> Result<Program> {
    let folder = crate_folder(toolchain, "mozjpeg-sys")?.join("vendor");
    let source = |stem: &str| folder.join(stem).with_extension("c");
    Ok(Program {
        sources: MOZJPEG_FILES.split_whitespace().map(source).collect(),
        flags: [words("-fexceptions -fPIC -I."), vec![include(&folder)]].concat(),
        ..Program::default()
    })
}

fn duktape() -> Program {
    Program {
        sources: vec!["/usr/share/duktape/duktape.c".into()],
        flags: words("-std=c99"),
        ..Program::default()
    }
}

fn luau(toolchain: &Toolchain) -> Result<Program> {
    let folder = crate_folder(toolchain, "luau0-src")?.join("luau");
    let mut program = Program { flags: words("-std=c++17 -fno-math-errno"), ..Program::default() };
    for part in ["Common", "Ast", "Bytecode", "Compiler", "VM"].map(|part| folder.join(part)) {
        program.sources.extend(files_with(&part.join("src"), "cpp")?);
        program.flags.push(include(&part.join("include")));
    }
    Ok(program)
}

fn rust_program(toolchain: &Toolchain, name: &str, sizes: [u32; 2]) -> Result<Program> {
    let program = Program {
        language: Language::Rust,
        sources: vec![format!("{name}.rs").into()],
        sizes: Some(sizes),
        ..Program::default()
    };
    let mut own_files = ["Cargo.toml", "Cargo.lock"].map(PathBuf::from).to_vec();
    own_files.extend(program.sources.clone());
    let own_files: Vec<_> = own_files.iter().map(|it| drivers().join("rust").join(it)).collect();
    settle_with_files(
        toolchain,
        &format!("libraries/{name}"),
        program,
        &own_files,
        &rust::version()?,
    )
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

fn include(folder: &Path) -> String {
    format!("-I{}", folder.display())
}
