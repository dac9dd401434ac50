//! The libraries whose C and C++ sources come in crates: which files to compile, and how.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{files_with, words};
use crate::program::Program;
use crate::toolchain::{Toolchain, cargo};
use crate::{cache, process};

/// Cargo downloads these crates for the sources in them, and never builds them.
const MANIFEST: &str = r#"[package]
name = "sources"
edition = "2021"

[lib]
path = "none.rs"

[dependencies]
brotli-sys = "=0.3.2"
bzip2-sys = "=0.1.13"
libsqlite3-sys = { version = "=0.41.0", default-features = false }
libz-sys = { version = "=1.1.33", default-features = false }
lua-src = "=551.1.1"
luau0-src = "=0.24.0"
lz4-sys = "=1.11.1"
meshopt = { version = "=0.7.0", default-features = false }
mozjpeg-sys = { version = "=2.2.3", default-features = false }
pcre2-sys = "=0.2.10"
rquickjs-sys = { version = "=0.15.0", default-features = false }
zstd-sys = { version = "=2.2.1", default-features = false }

[workspace]
"#;

/// What `mozjpeg-sys` compiles where there is no assembler.
const MOZJPEG_FILES: &str = "\
    jcapimin jcapistd jccoefct jccolor jcdctmgr jcext jchuff jcinit jcmainct jcmarker jcmaster jcomapi \
    jcparam jcphuff jcprepct jcsample jctrans jdapimin jdapistd jdatadst jdatasrc jdcoefct jdcolor \
    jddctmgr jdhuff jdinput jdmainct jdmarker jdmaster jdmerge jdphuff jdpostct jdsample jdtrans jerror \
    jfdctflt jfdctfst jfdctint jidctflt jidctfst jidctint jidctred jmemmgr jmemnobs jquant1 jquant2 \
    jsimd_none jutils";

pub fn crate_folder(toolchain: &Toolchain, package: &str) -> Result<PathBuf> {
    let folder = toolchain.cache.join("crate-sources");
    cache::folder(&folder, MANIFEST)?;
    let manifest = cache::file(&folder, "Cargo.toml", |path| Ok(fs::write(path, MANIFEST)?))?;
    let mut cargo = cargo();
    cargo.args(["metadata", "--format-version=1", "--manifest-path"]).arg(manifest);
    let metadata: Value = serde_json::from_str(&process::output(&mut cargo)?)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let found = packages.find(|entry| entry["name"] == package);
    let folder = found.and_then(|entry| Path::new(entry["manifest_path"].as_str()?).parent());
    Ok(folder.with_context(|| format!("cargo did not fetch {package}"))?.to_owned())
}

pub fn mozjpeg(toolchain: &Toolchain) -> Result<Program> {
    let folder = crate_folder(toolchain, "mozjpeg-sys")?.join("vendor");
    Ok(build(named(&folder, MOZJPEG_FILES), "-fexceptions -fPIC -I.", &folder))
}

pub fn luau(toolchain: &Toolchain) -> Result<Program> {
    let folder = crate_folder(toolchain, "luau0-src")?.join("luau");
    let mut program = Program { flags: words("-std=c++17 -fno-math-errno"), ..Program::default() };
    for part in ["Common", "Ast", "Bytecode", "Compiler", "VM"].map(|part| folder.join(part)) {
        program.sources.extend(files_with(&part.join("src"), "cpp")?);
        program.flags.push(include(&part.join("include")));
    }
    Ok(program)
}

pub fn bzip2(toolchain: &Toolchain) -> Result<Program> {
    let folder = crate_folder(toolchain, "bzip2-sys")?.join("bzip2-1.0.8");
    let sources = named(&folder, "blocksort bzlib compress crctable decompress huffman randtable");
    Ok(build(sources, "-D_FILE_OFFSET_BITS=64", &folder))
}

pub fn quickjs(toolchain: &Toolchain) -> Result<Program> {
    let folder = crate_folder(toolchain, "rquickjs-sys")?.join("quickjs");
    let sources = named(&folder, "dtoa libregexp libunicode quickjs");
    Ok(build(sources, "-D_GNU_SOURCE -DNDEBUG", &folder))
}

pub fn zstd(toolchain: &Toolchain) -> Result<Program> {
    let folder = crate_folder(toolchain, "zstd-sys")?.join("zstd/lib");
    let sources = all_in(&folder, &["common", "compress", "decompress"])?;
    Ok(build(sources, "-DZSTD_DISABLE_ASM", &folder))
}

pub fn lz4(toolchain: &Toolchain) -> Result<Program> {
    let folder = crate_folder(toolchain, "lz4-sys")?.join("liblz4/lib");
    Ok(build(named(&folder, "lz4 lz4hc"), "", &folder))
}

pub fn pcre2(toolchain: &Toolchain) -> Result<Program> {
    let folder = crate_folder(toolchain, "pcre2-sys")?.join("upstream");
    let mut sources = all_in(&folder, &["src"])?;
    // Other files include these.
    let included = named(&folder.join("src"), "pcre2_jit_match pcre2_jit_misc pcre2_ucptables");
    sources.retain(|source| !included.contains(source));
    let flags = "-DHAVE_CONFIG_H -DHAVE_MEMMOVE -DPCRE2_CODE_UNIT_WIDTH=8 -DPCRE2_STATIC \
                 -DSUPPORT_PCRE2_8 -DSUPPORT_UNICODE";
    Ok(build(sources, flags, &folder.join("include")))
}

pub fn brotli(toolchain: &Toolchain) -> Result<Program> {
    let folder = crate_folder(toolchain, "brotli-sys")?.join("brotli");
    Ok(build(all_in(&folder, &["common", "dec", "enc"])?, "", &folder.join("include")))
}

pub fn meshopt(toolchain: &Toolchain) -> Result<Program> {
    let folder = crate_folder(toolchain, "meshopt")?.join("vendor/src");
    // The IR must round as the reference does, or the simplifier would choose other edges.
    Ok(build(files_with(&folder, "cpp")?, "-DNDEBUG -ffp-contract=off", &folder))
}

fn build(sources: Vec<PathBuf>, flags: &str, headers: &Path) -> Program {
    let flags = [words(flags), vec![include(headers)]].concat();
    Program { sources, flags, ..Program::default() }
}

/// The C files in `folder` with these `stems`.
fn named(folder: &Path, stems: &str) -> Vec<PathBuf> {
    stems.split_whitespace().map(|stem| folder.join(stem).with_extension("c")).collect()
}

/// The C files in these `parts` of `folder`.
fn all_in(folder: &Path, parts: &[&str]) -> Result<Vec<PathBuf>> {
    let lists = parts.iter().map(|part| files_with(&folder.join(part), "c"));
    Ok(lists.collect::<Result<Vec<_>>>()?.concat())
}

fn include(folder: &Path) -> String {
    format!("-I{}", folder.display())
}
