//! Real build systems with `irtool cc` as their compiler, and a plugin that counts blocks.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use conformance::program::Workload;
use conformance::toolchain::{Irtool, Toolchain, example_plugin};
use conformance::{catalog, process};

use super::{Finding, Verdict};

const GOOGLETEST: &str = "/usr/src/googletest";
/// The samples that are meant to pass.
const SAMPLES: [u8; 8] = [1, 2, 3, 4, 5, 6, 7, 8];

const MAKEFILE: &str = "\
CFLAGS = -O2 -MMD -I$(VPATH)
driver: $(OBJECTS)
\t$(CC) -o $@ $^ -lm
-include *.d
";

#[derive(Clone, Copy)]
pub enum Project {
    Zlib,
    Lua,
    Googletest,
}

pub fn cases(is_quick: bool) -> Vec<(&'static str, Project)> {
    let all = [("zlib", Project::Zlib), ("lua", Project::Lua), ("googletest", Project::Googletest)];
    all[..if is_quick { 1 } else { all.len() }].to_vec()
}

struct Build<'a> {
    folder: &'a Path,
    environment: Vec<(&'static str, std::ffi::OsString)>,
}

impl Project {
    pub fn judge(self, toolchain: &Toolchain, irtool: &Irtool) -> Result<Finding> {
        let folder = tempfile::tempdir()?;
        let build = Build::new(folder.path(), toolchain, irtool)?;
        let counts = match self {
            Self::Zlib => build.zlib(toolchain)?,
            Self::Lua => build.lua(toolchain)?,
            Self::Googletest => build.googletest()?,
        };
        let totals = fs::read_to_string(folder.path().join("totals"))?;
        let total =
            |name: &str| totals.lines().find_map(|line| Some(line.strip_suffix(name)?.trim()));
        let (ours, theirs) = (total("cc - files compiled"), total("cc - files left to clang"));
        let blocks = counts.lines().filter(|line| line.contains(" @")).count();
        let holds = ours.is_some() && theirs.is_none() && blocks > 100;
        let (ours, theirs) = (ours.unwrap_or("0"), theirs.unwrap_or("0"));
        let figures =
            format!("{ours} files compiled, {theirs} left to clang, {blocks} blocks counted");
        Ok((if holds { Verdict::Passed } else { Verdict::Wrong }, figures))
    }
}

/// Each project's method runs its tests, and gives the counts that one has printed.
impl<'a> Build<'a> {
    fn new(folder: &'a Path, toolchain: &Toolchain, irtool: &Irtool) -> Result<Self> {
        let flags = [
            format!("-load-pass-plugin={}", example_plugin(toolchain, "block-counts")?.display()),
            format!("-totals={}", folder.join("totals").display()),
            "-passes=block-counts".into(),
        ];
        let irtool = process::show(&irtool.start());
        let environment = vec![
            ("CC", format!("{irtool} cc").into()),
            ("CXX", format!("{irtool} c++").into()),
            ("IRTOOL_FLAGS", shlex::try_join(flags.iter().map(String::as_str))?.into()),
            ("IRTOOL_CLANG", toolchain.llvm("clang").get_program().into()),
        ];
        Ok(Self { folder, environment })
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder).envs(self.environment.iter().cloned());
        command
    }

    fn cmake(&self, sources: &Path, option: &str, targets: &[String]) -> Result<()> {
        process::succeed(
            self.command("cmake").arg(sources).args(["-DCMAKE_BUILD_TYPE=Release", option]),
        )?;
        process::succeed(self.command("make").arg("-j2").args(targets)).map(drop)
    }

    fn zlib(&self, toolchain: &Toolchain) -> Result<String> {
        // Its CMake file renames a header among the sources.
        process::succeed(
            self.command("cp").arg("-r").arg(catalog::whole_zlib(toolchain)?).arg("sources"),
        )?;
        self.cmake(&self.folder.join("sources"), "-Wno-dev", &[])?;
        process::succeed(self.command("ctest").arg("--no-tests=error"))?;
        Ok(process::succeed(&mut self.command(self.folder.join("example")))?.errors)
    }

    fn lua(&self, toolchain: &Toolchain) -> Result<String> {
        let lua = catalog::program(toolchain, "lua")?;
        let sources = lua.sources[0].parent().context("the sources are in no folder")?;
        let stems = lua.sources.iter().filter_map(|source| source.file_stem());
        let objects = Vec::from_iter(stems.map(|stem| format!("{}.o", stem.display()))).join(" ");
        fs::write(self.folder.join("Makefile"), MAKEFILE)?;
        for name in ["lua.c", "driver.h"] {
            fs::copy(lua.folder.join(name), self.folder.join(name))?;
        }
        let variables = [format!("VPATH={}", sources.display()), format!("OBJECTS={objects}")];
        process::succeed(self.command("make").arg("-j2").args(variables))?;
        let run = |binary| {
            process::succeed(&mut lua.with_workload(Command::new(binary), Workload::Small))
        };
        let (ours, theirs) = (run(self.folder.join("driver"))?, run(lua.reference(toolchain)?)?);
        anyhow::ensure!(
            ours.output == theirs.output,
            "it prints something else than clang's binary"
        );
        Ok(ours.errors)
    }

    fn googletest(&self) -> Result<String> {
        let samples = SAMPLES.map(|number| format!("sample{number}_unittest"));
        self.cmake(Path::new(GOOGLETEST), "-Dgtest_build_samples=ON", &samples)?;
        let run = |name: &String| {
            process::succeed(&mut self.command(self.folder.join("googletest").join(name)))
        };
        samples.iter().try_fold(String::new(), |_, name| Ok(run(name)?.errors))
    }
}
