//! Interpreters with hints for meta-tracing, and their guest programs. The files are in `programs/guests/`.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{application, drivers, files, settle_with_files};
use crate::program::{Language, Program};
use crate::toolchain::{Toolchain, repository};
use crate::{cache, process};

#[derive(Clone, Copy, PartialEq)]
pub enum Interpreter {
    Stack,
    Registers,
    Lua,
}

pub struct Guest {
    pub interpreter: Interpreter,
    pub name: &'static str,
    /// The small size still makes loops hot.
    sizes: [u32; 2],
}

pub const GUESTS: [Guest; 17] = [
    Guest { interpreter: Interpreter::Stack, name: "loops", sizes: [30_000, 3] },
    Guest { interpreter: Interpreter::Stack, name: "branches", sizes: [550_000, 150] },
    Guest { interpreter: Interpreter::Stack, name: "calls", sizes: [350_000, 40] },
    Guest { interpreter: Interpreter::Stack, name: "arrays", sizes: [2_200, 1] },
    Guest { interpreter: Interpreter::Stack, name: "floats", sizes: [800, 12] },
    Guest { interpreter: Interpreter::Registers, name: "loops", sizes: [710, 40] },
    Guest { interpreter: Interpreter::Registers, name: "branches", sizes: [17_000_000, 6_000] },
    Guest { interpreter: Interpreter::Registers, name: "calls", sizes: [100_000, 40] },
    Guest { interpreter: Interpreter::Registers, name: "arrays", sizes: [7_000, 1] },
    Guest { interpreter: Interpreter::Registers, name: "floats", sizes: [40_000_000, 3_000] },
    Guest { interpreter: Interpreter::Lua, name: "mandelbrot", sizes: [1_700, 40] },
    Guest { interpreter: Interpreter::Lua, name: "n-body", sizes: [1_300_000, 1_500] },
    Guest { interpreter: Interpreter::Lua, name: "spectral-norm", sizes: [1_150, 30] },
    Guest { interpreter: Interpreter::Lua, name: "fannkuch", sizes: [10, 7] },
    Guest { interpreter: Interpreter::Lua, name: "sieve", sizes: [12_000, 3] },
    Guest { interpreter: Interpreter::Lua, name: "binary-trees", sizes: [16, 8] },
    Guest { interpreter: Interpreter::Lua, name: LUA_TOUR, sizes: [150, 1] },
];

/// The scripts of the application `lua`, in one run. They are no benchmark.
pub const LUA_TOUR: &str = "tour";

/// Enough jumps for a few loops to get hot at the default threshold, and few enough for `interp`.
const FUEL: u32 = 10_000;

impl Guest {
    pub fn full_name(&self) -> String {
        let interpreter = match self.interpreter {
            Interpreter::Stack => "stack",
            Interpreter::Registers => "registers",
            Interpreter::Lua => "lua",
        };
        format!("guests/{interpreter}/{}", self.name)
    }

    pub fn program(&self, toolchain: &Toolchain) -> Result<Program> {
        let in_c = |name| {
            let words = vec![self.name.into()];
            anyhow::Ok(Program { words, ..interpreter(toolchain, name, "guest.h")? })
        };
        let program = match self.interpreter {
            Interpreter::Stack => in_c("stack")?,
            Interpreter::Registers => in_c("registers")?,
            Interpreter::Lua if self.name == LUA_TOUR => lua(toolchain)?,
            Interpreter::Lua => {
                Program { scripts: vec![format!("{}.lua", self.name)], ..lua(toolchain)? }
            }
        };
        let variant = format!("-{}", self.name);
        Ok(Program { name: self.full_name(), sizes: self.sizes.into(), variant, ..program })
    }
}

pub fn random_guests_name(seeds: &Range<u32>) -> String {
    format!("guests/random/{}..{}", seeds.start, seeds.end)
}

/// One run of `random.c`, with a guest program for each of the `seeds`.
pub fn random_guests(toolchain: &Toolchain, seeds: &Range<u32>) -> Result<Program> {
    Ok(Program {
        name: random_guests_name(seeds),
        sizes: vec![FUEL; 2],
        words: vec![seeds.start.to_string(), seeds.end.to_string()],
        variant: format!("-{}-{}", seeds.start, seeds.end),
        ..interpreter(toolchain, "random", "random.h")?
    })
}

/// Programs that take no size: the manual's example, and two that put the tracer in awkward places.
pub const SAMPLE_GUESTS: [&str; 3] = ["guests/forth", "guests/abrupt", "guests/objects"];

pub fn sample_guest(toolchain: &Toolchain, name: &str) -> Result<Program> {
    let example = |file| repository().join("examples").join(file);
    let program = match name {
        "guests/abrupt" => with_and_without_hints(toolchain, &[own("abrupt.c")])?,
        "guests/objects" => with_and_without_hints(toolchain, &[own("objects.cpp")])?,
        _ => Program {
            scripts: vec!["collatz.forth".into()],
            ..with_and_without_hints(toolchain, &["forth.c", "collatz.forth"].map(example))?
        },
    };
    Ok(Program { name: name.into(), ..program })
}

fn interpreter(toolchain: &Toolchain, name: &str, header: &str) -> Result<Program> {
    let files = [own(&format!("{name}.c")), own(header), drivers().join("driver.h")];
    with_and_without_hints(toolchain, &files)
}

/// The first of the `files` is the source, whose hints do nothing unless `IRTOOL` is defined.
fn with_and_without_hints(toolchain: &Toolchain, files: &[PathBuf]) -> Result<Program> {
    let name = files[0].file_stem().unwrap_or_default().display();
    let sources = Vec::from_iter(files[0].file_name().map(PathBuf::from));
    let (language, own_files) = (Language::of(&sources), [files, &[hints_header()]].concat());
    let build = |folder: String, flags| {
        let program = Program { language, sources: sources.clone(), flags, ..Program::default() };
        settle_with_files(toolchain, &folder, program, &own_files, "")
    };
    let hinted = build(format!("guests/{name}-hinted"), vec!["-DIRTOOL".into()])?;
    Ok(Program { hinted: Some(hinted.into()), ..build(format!("guests/{name}"), Vec::new())? })
}

/// The judge and the peer is Lua as it was fetched, so the script can neither break nor slow it.
fn lua(toolchain: &Toolchain) -> Result<Program> {
    let fetched = application(toolchain, "lua")?;
    let hinted = hinted_lua(toolchain, &fetched.sources)?;
    let mut own_files = vec![drivers().join("lua.c"), drivers().join("driver.h")];
    own_files.extend(fetched.scripts.iter().map(|script| drivers().join("lua").join(script)));
    let benchmarks =
        GUESTS.iter().filter(|it| it.interpreter == Interpreter::Lua && it.name != LUA_TOUR);
    own_files.extend(benchmarks.map(|guest| own(&format!("{}.lua", guest.name))));
    let mut program = Program { hinted: Some(hinted.into()), ..fetched };
    program.sources.push("lua.c".into());
    settle_with_files(toolchain, "guests/lua", program, &own_files, "")
}

fn hinted_lua(toolchain: &Toolchain, fetched: &[PathBuf]) -> Result<Program> {
    let original = fetched[0].parent().unwrap_or(Path::new("."));
    let copy_of = |source: &PathBuf| Path::new("src").join(source.file_name().unwrap_or_default());
    let program = Program {
        sources: fetched.iter().map(copy_of).chain(["lua.c".into()]).collect(),
        flags: ["-DIRTOOL", "-I.", "-Isrc"].map(String::from).into(),
        ..Program::default()
    };
    // Being one of the own files, the script is part of the recipe.
    let script = own("hint-lua.sh");
    let own_files =
        [drivers().join("lua.c"), drivers().join("driver.h"), hints_header(), script.clone()];
    let origin = original.display().to_string();
    let program = settle_with_files(toolchain, "guests/lua-hinted", program, &own_files, &origin)?;
    cache::file(&program.folder, "src", |copy| {
        fs::create_dir(copy)?;
        for file in files(original)? {
            fs::write(copy.join(file.file_name().unwrap_or_default()), fs::read(&file)?)?;
        }
        process::output(Command::new(&script).arg(copy)).map(drop)
    })?;
    Ok(program)
}

fn own(name: &str) -> PathBuf {
    drivers().join("guests").join(name)
}

fn hints_header() -> PathBuf {
    repository().join("tools/irtool/irtool.h")
}
