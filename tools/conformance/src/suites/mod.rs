//! The suites, as lists of named cases.

mod builds;
mod counts;
mod debug;
mod filecheck;
mod guests;
mod placement;
mod plugins;
mod proofs;
mod run;
mod size;

use std::sync::Arc;

use anyhow::{Context, Result};
use clap::ValueEnum;
use conformance::catalog::{self, Group};
use conformance::program::{Flavour, Program};
use conformance::toolchain::{Irtool, Toolchain};

use crate::report::with_progress;
use crate::{ENGINES, Options};
use run::{Run, Setting};

const CROSS_TARGET: &str = "aarch64-linux-gnu";
/// Those that are quick to compile.
const QUICK_LIBRARIES: [&str; 3] = ["xxhash", "stb", "workers"];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Suite {
    /// zlib, Lua, SQLite, the kernels and the array loops, against clang's binaries
    Programs,
    /// Libraries of C, C++ and Rust as their makers build them, against clang's and rustc's binaries
    Libraries,
    /// Small programs with all that the importer lowers, against clang's binaries
    Constructs,
    /// GCC's torture tests, against lli
    Torture,
    /// GCC's tests of C++ exceptions, against clang's binaries
    Eh,
    /// Random programs, against clang's binaries
    Csmith,
    /// Random loops over arrays that overlap, here and for AArch64, against clang's binaries
    Loops,
    /// Interpreters with hints for meta-tracing, on fixed and random guests, against clang's binaries
    Guests,
    /// The slots, phis and copies that going through SSA leaves in zlib, against opt
    Counts,
    /// Generated check files, against LLVM's FileCheck
    Filecheck,
    /// Where arguments go on AArch64, for Linux and for Apple, against clang's code
    Placement,
    /// zlib, Lua, SQLite and the constructs, compiled on this machine for AArch64 and run under qemu
    Cross,
    /// The size of the code for zlib, Lua and SQLite, against clang's
    Size,
    /// The stack that gdb shows in an object, a shared library, an export and the JIT
    Debug,
    /// The prover on zlib and Lua, on the rules of fold, and on passes with mistakes
    Proofs,
    /// zlib, Lua and GoogleTest, built by CMake or make with `irtool cc` and a plugin
    Builds,
    /// The example plugins on zlib and Lua, under -check-each
    Plugins,
}

/// What the command's words may be.
pub fn help() -> String {
    let line = |suite: clap::builder::PossibleValue| {
        format!("\n  {:<11}{}", suite.get_name(), suite.get_help().cloned().unwrap_or_default())
    };
    let suites = Suite::value_variants().iter().filter_map(Suite::to_possible_value);
    format!(
        "With -try, source files. Else suites [default: all]:{}",
        suites.map(line).collect::<String>()
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Passed,
    /// irtool named a construct that it does not take.
    Refused,
    Wrong,
    Crashed,
    TimedOut,
    /// The case could not be set up.
    Error,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        ["passed", "refused", "wrong", "crashed", "timeout", "error"][self as usize]
    }
}

/// A verdict, and what there is to say about it.
type Finding = (Verdict, String);

pub enum Case {
    Run(Run),
    /// A run of what irtool compiles for [`CROSS_TARGET`].
    Cross(Run),
    Counts,
    Filecheck(u64),
    /// One of the [`placement::CONVENTIONS`], and a seed.
    Placement(usize, u64),
    Size,
    Debug(debug::Debugged),
    Proof(proofs::Proof),
    Build(builds::Project),
    Plugin(plugins::Checked),
}

impl Case {
    pub fn judge(
        &self,
        toolchain: &Toolchain,
        irtool: &Irtool,
        options: &Options,
    ) -> Result<Finding> {
        match self {
            Self::Run(run) => run.judge(toolchain, irtool, options),
            Self::Cross(run) => {
                let toolchain = toolchain.for_target(Some(CROSS_TARGET));
                run.judge(&toolchain, &irtool.for_target(CROSS_TARGET), options)
            }
            Self::Counts => counts::judge(toolchain, irtool),
            Self::Filecheck(seed) => filecheck::judge(*seed, toolchain, irtool),
            Self::Placement(convention, seed) => placement::judge(*convention, *seed, toolchain),
            Self::Size => size::judge(toolchain, irtool),
            Self::Debug(case) => case.judge(toolchain, irtool),
            Self::Proof(case) => case.judge(toolchain, irtool),
            Self::Build(case) => case.judge(toolchain, irtool),
            Self::Plugin(case) => case.judge(toolchain, irtool),
        }
    }

    /// The line of the summary that counts this case.
    pub fn group(&self) -> String {
        match self {
            Self::Run(Run { program, setting }) => match program.name.split_once('/') {
                Some((suite @ ("constructs" | "libraries"), _)) => {
                    format!("{suite}/{}", setting.engine)
                }
                Some(("guests", guest)) => {
                    let interpreter = guest.split('/').next().unwrap_or(guest);
                    format!("guests/{interpreter}/{}", setting.engine)
                }
                Some(("arrays", _)) | None => format!("programs/{}", setting.engine),
                Some((suite, _)) => setting.name(suite),
            },
            Self::Cross(run) => format!("cross/{}", run.setting.engine),
            Self::Counts => "counts".into(),
            Self::Filecheck(_) => "filecheck".into(),
            Self::Placement(convention, _) => {
                format!("placement/{}", placement::CONVENTIONS[*convention].0)
            }
            Self::Size => "size".into(),
            Self::Debug(_) => "debug".into(),
            Self::Proof(case) => case.group().into(),
            Self::Build(_) => "builds".into(),
            Self::Plugin(_) => "plugins".into(),
        }
    }
}

/// The cases that the options select.
pub struct Plan {
    pub cases: Vec<(String, Case)>,
}

impl Plan {
    pub fn new(suites: &[Suite], toolchain: &Toolchain, options: &Options) -> Result<Self> {
        let mut cases = Vec::new();
        for suite in suites {
            match suite {
                Suite::Programs => {
                    let all = [Flavour::O0, Flavour::Raw, Flavour::O2];
                    let flavours = if options.quick { &all[1..2] } else { &all };
                    let matrix =
                        Matrix::new(toolchain, options, flavours, &["none", "O2"], &ENGINES[..6]);
                    cases.extend(matrix.cases(matrix.programs()?));
                }
                Suite::Libraries => cases.extend(library_cases(toolchain, options)?),
                Suite::Constructs => {
                    let all = [Flavour::O0, Flavour::Debug, Flavour::Raw, Flavour::O2];
                    let flavours = if options.quick { &all[..2] } else { &all };
                    let matrix =
                        Matrix::new(toolchain, options, flavours, &["none", "O2"], &ENGINES[..8]);
                    cases.extend(matrix.cases(matrix.constructs()?));
                }
                Suite::Torture => {
                    let matrix =
                        Matrix::new(toolchain, options, &[Flavour::O0], &["O2"], &ENGINES[..5]);
                    cases.extend(matrix.cases(matrix.torture()?));
                }
                Suite::Eh => {
                    let engines = ["interp", "vm", "auto", "obj", "lli"];
                    let matrix = Matrix::new(toolchain, options, &[Flavour::O0], &["O2"], &engines);
                    cases.extend(matrix.cases(matrix.exception_tests()?));
                }
                Suite::Csmith => {
                    let matrix = Matrix::new(
                        toolchain,
                        options,
                        &[Flavour::Raw, Flavour::O2],
                        &["O2"],
                        &["native", "trace"],
                    );
                    cases.extend(matrix.cases(matrix.csmith()?));
                }
                Suite::Loops => cases.extend(loop_cases(toolchain, options)?),
                Suite::Guests => cases.extend(guests::cases(toolchain, options)?),
                Suite::Counts => cases.push(("counts/zlib".into(), Case::Counts)),
                Suite::Filecheck => {
                    let seeds = 0..if options.quick { 300 } else { 3000 };
                    cases.extend(seeds.map(|n| (format!("filecheck/{n}"), Case::Filecheck(n))));
                }
                Suite::Placement => {
                    for convention in 0..placement::CONVENTIONS.len() {
                        for seed in 0..if options.quick { 2 } else { 30 } {
                            let case = Case::Placement(convention, seed);
                            cases.push((format!("{}/{seed}", case.group()), case));
                        }
                    }
                }
                Suite::Cross => cases.extend(cross_cases(toolchain, options)?),
                Suite::Size => cases.push(("size".into(), Case::Size)),
                Suite::Proofs => {
                    let case = |(name, proof)| (format!("proofs/{name}"), Case::Proof(proof));
                    cases.extend(proofs::cases(options.quick).into_iter().map(case));
                }
                // gdb, the build systems and the plugins are this machine's.
                Suite::Debug | Suite::Builds | Suite::Plugins if toolchain.target.is_some() => {}
                Suite::Builds => {
                    let case = |(name, project)| (format!("builds/{name}"), Case::Build(project));
                    cases.extend(builds::cases(options.quick).into_iter().map(case));
                }
                Suite::Plugins => {
                    let all = plugins::cases(options.quick).into_iter();
                    cases.extend(all.map(|(name, it)| (name, Case::Plugin(it))));
                }
                Suite::Debug => {
                    cases.extend(debug::cases().map(|(name, it)| (name, Case::Debug(it))))
                }
            }
        }
        cases.retain(|(name, _)| options.selects(name));
        Ok(Self { cases })
    }
}

fn library_cases(toolchain: &Toolchain, options: &Options) -> Result<Vec<(String, Case)>> {
    let all = [Flavour::O0, Flavour::Raw, Flavour::O2];
    // For Rust, this flavour is the smallest, and shares its crates with the judge's binary.
    let flavours = if options.quick { &all[2..] } else { &all };
    let matrix = Matrix::new(toolchain, options, flavours, &["O2"], &["auto", "obj", "lli"]);
    let programs = if options.tries { matrix.own()? } else { matrix.libraries()? };
    Ok(matrix.cases(programs).collect())
}

/// These cases write an object or assembly text, whatever engines the options name.
fn cross_cases(toolchain: &Toolchain, options: &Options) -> Result<Vec<(String, Case)>> {
    let toolchain = toolchain.for_target(Some(CROSS_TARGET));
    let all = [Flavour::Raw, Flavour::O2];
    let flavours = if options.quick { &all[..1] } else { &all };
    let mut matrix = Matrix::new(&toolchain, options, flavours, &["O2"], &["obj", "asm"]);
    matrix.settings.retain(|setting| matches!(setting.engine.as_str(), "obj" | "asm"));

    let applications =
        catalog::APPLICATIONS.into_iter().filter(|&it| it == "zlib" || !options.quick);
    let names: Vec<_> =
        applications.filter(|name| matrix.wants(&format!("cross/{name}"))).collect();
    let mut programs = matrix.judged(&names, |name| catalog::program(&toolchain, name))?;
    let constructs = catalog::CONSTRUCTS.iter().copied();
    let names: Vec<_> =
        constructs.filter(|it| matrix.wants(&format!("cross/constructs/{it}"))).collect();
    programs.extend(matrix.judged(&names, |name| catalog::construct(&toolchain, name))?);
    Ok(matrix.cross_cases(programs).collect())
}

fn loop_cases(toolchain: &Toolchain, options: &Options) -> Result<Vec<(String, Case)>> {
    let seeds = options.seeds_or(150, 2);
    let seeds = || seeds.candidates().take(seeds.limit());
    let engines = ["native", "obj", "baseline"];
    let host = Matrix::new(toolchain, options, &[Flavour::Raw], &["O2"], &engines);
    let mut cases: Vec<_> = host.cases(host.loops("", seeds())?).collect();

    // Emulation is slow, so it gets a third of the programs.
    let toolchain = toolchain.for_target(Some(CROSS_TARGET));
    let mut cross = Matrix::new(&toolchain, options, &[Flavour::Raw], &["O2"], &["obj"]);
    cross.settings.retain(|setting| matches!(setting.engine.as_str(), "obj" | "asm"));
    cases.extend(cross.cross_cases(cross.loops("cross/", seeds().step_by(3))?));
    Ok(cases)
}

/// The ways in which a suite runs each of its programs.
struct Matrix<'a> {
    toolchain: &'a Toolchain,
    options: &'a Options,
    settings: Vec<Setting>,
}

impl<'a> Matrix<'a> {
    /// Every combination of a suite's defaults, or of the options that replace them.
    fn new(
        toolchain: &'a Toolchain,
        options: &'a Options,
        flavours: &[Flavour],
        pipelines: &[&str],
        engines: &[&str],
    ) -> Self {
        fn choose<T: Clone, D: Copy + Into<T>>(given: &[T], default: &[D]) -> Vec<T> {
            if given.is_empty() {
                default.iter().map(|&d| d.into()).collect()
            } else {
                given.into()
            }
        }
        let mut settings = Vec::new();
        for flavour in choose(&options.flavour, flavours) {
            for pipeline in choose(&options.passes, pipelines) {
                for engine in choose(&options.engine, engines) {
                    settings.push(Setting { flavour, pipeline: pipeline.clone(), engine });
                }
            }
        }
        Self { toolchain, options, settings }
    }

    fn cases(&self, programs: Vec<Program>) -> impl Iterator<Item = (String, Case)> {
        self.runs(programs).map(|(name, run)| (name, Case::Run(run)))
    }

    fn cross_cases(&self, programs: Vec<Program>) -> impl Iterator<Item = (String, Case)> {
        self.runs(programs).map(|(name, run)| (format!("cross/{name}"), Case::Cross(run)))
    }

    fn runs(&self, programs: Vec<Program>) -> impl Iterator<Item = (String, Run)> {
        programs.into_iter().map(Arc::new).flat_map(|program| {
            self.settings.iter().cloned().map(move |setting| {
                (setting.name(&program.name), Run { program: program.clone(), setting })
            })
        })
    }

    /// Whether any case of this program is selected. No other is built.
    fn wants(&self, program: &str) -> bool {
        self.settings.iter().any(|setting| self.options.selects(&setting.name(program)))
    }

    fn programs(&self) -> Result<Vec<Program>> {
        let fits = |name: &&str| !self.options.quick || catalog::group(name) == Group::Tuned;
        let names: Vec<_> = catalog::names().filter(fits).filter(|it| self.wants(it)).collect();
        self.judged(&names, |name| catalog::program(self.toolchain, name))
    }

    fn libraries(&self) -> Result<Vec<Program>> {
        let all = catalog::LIBRARIES.iter().map(|library| library.name);
        let names = all.filter(|name| !self.options.quick || QUICK_LIBRARIES.contains(name));
        let names: Vec<_> = names.filter(|it| self.wants(&format!("libraries/{it}"))).collect();
        self.judged(&names, |name| catalog::program(self.toolchain, name))
    }

    /// The program that `-try` names.
    fn own(&self) -> Result<Vec<Program>> {
        let Options { words, cflags, arguments, .. } = self.options;
        let sources: Vec<_> = words.iter().map(Into::into).collect();
        let flags = shlex::split(cflags.as_deref().unwrap_or_default());
        let flags = flags.context("`-cflags` has a quotation that is not closed")?;
        self.judged(&[()], |()| catalog::own(self.toolchain, &sources, flags.clone(), arguments))
    }

    fn exception_tests(&self) -> Result<Vec<Program>> {
        let mut programs = Vec::new();
        for test in catalog::exception_tests(self.toolchain)? {
            if self.wants(&format!("eh/{}", test.0)) {
                programs.extend(catalog::exception_test(self.toolchain, &test)?);
            }
        }
        let step = if self.options.quick { 4 } else { 1 };
        let programs: Vec<_> = programs.into_iter().step_by(step).collect();
        self.judged(&programs, |program| Ok(program.clone()))
    }

    fn constructs(&self) -> Result<Vec<Program>> {
        let names = catalog::CONSTRUCTS.iter().copied();
        let names: Vec<_> =
            names.filter(|name| self.wants(&format!("constructs/{name}"))).collect();
        self.judged(&names, |name| catalog::construct(self.toolchain, name))
    }

    fn torture(&self) -> Result<Vec<Program>> {
        let names = catalog::torture_names(self.toolchain)?.into_iter();
        let names = names.step_by(if self.options.quick { 8 } else { 1 });
        let names: Vec<_> = names.filter(|name| self.wants(&format!("torture/{name}"))).collect();
        self.judged(&names, |name| catalog::torture(self.toolchain, name))
    }

    /// The names of their cases start with `prefix`.
    fn loops(&self, prefix: &str, seeds: impl Iterator<Item = u32>) -> Result<Vec<Program>> {
        let seeds: Vec<_> = seeds.filter(|it| self.wants(&format!("{prefix}loops/{it}"))).collect();
        self.judged(&seeds, |&seed| catalog::loops(self.toolchain, seed))
    }

    /// The first seeds whose binary ends within a second, which most do.
    fn csmith(&self) -> Result<Vec<Program>> {
        let chosen = self.options.seeds_or(1000, 20);
        let mut seeds = chosen.candidates().filter(|seed| self.wants(&format!("csmith/{seed}")));
        let mut programs = Vec::new();
        loop {
            let batch: Vec<_> = seeds.by_ref().take(chosen.limit() - programs.len()).collect();
            if batch.is_empty() {
                return Ok(programs);
            }
            programs.extend(self.judged(&batch, |&seed| catalog::csmith(self.toolchain, seed))?);
        }
    }

    /// Builds programs, and keeps those that have an expected output.
    fn judged<T: Sync>(
        &self,
        keys: &[T],
        find: impl Fn(&T) -> Result<Program> + Sync,
    ) -> Result<Vec<Program>> {
        let programs = with_progress("preparing", keys, |key, bar| {
            let program = find(key)?;
            bar.set_message(program.name.clone());
            Ok(program.expected(self.toolchain, self.options.workload())?.map(|_| program))
        });
        programs.into_iter().filter_map(Result::transpose).collect()
    }
}
