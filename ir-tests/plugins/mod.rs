//! Plugins that work, through the command and through the library.

#[cfg(unix)]
mod commands;
mod faults;
mod new_plugin;
#[cfg(unix)]
mod versions;

#[cfg(backend)]
pub use faults::compile;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;

use irtool::pass::{Registry, RunOptions};
use irtool::prelude::*;
use irtool::text;

use crate::support::{Folder, assert_contains};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const SQUARES: &str = include_str!("../../examples/squares.ir");
const EXAMPLES: [&str; 7] = [
    "peephole",
    "strength-reduce",
    "block-counts",
    "dead-args",
    "unswitch",
    "bounds-check",
    "taint",
];

/// All crates that the tests build share this folder, and so their dependencies.
fn target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugins")
}

/// What Cargo builds for, if that is not the machine that it runs on.
fn cross_target() -> Option<String> {
    std::env::var("CARGO_BUILD_TARGET").ok()
}

fn cargo(verb: &str, folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([verb, "--offline"]).current_dir(folder).env("CARGO_TARGET_DIR", target());
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}\n{text}");
    text
}

fn library(name: &str) -> PathBuf {
    let folder = target().join(cross_target().unwrap_or_default());
    folder.join(format!("debug/{DLL_PREFIX}{}{DLL_SUFFIX}", name.replace('-', "_")))
}

/// The library of a crate in `tools/plugins`.
fn plugin(name: &str) -> PathBuf {
    static BUILD: Once = Once::new();
    BUILD.call_once(|| {
        let names = EXAMPLES.into_iter().chain(["builtin-passes", "faulty"]);
        succeed(cargo("build", Path::new(ROOT)).args(names.flat_map(|name| ["-p", name])));
    });
    library(name)
}

/// A folder with the example, and these plugins under their bare names.
pub fn folder_with(plugins: &[&str]) -> Folder {
    let folder = Folder::with(&[("squares.ir", SQUARES)]);
    plugins
        .iter()
        .for_each(|name| _ = std::fs::copy(plugin(name), folder.path().join(name)).unwrap());
    folder
}

pub fn registry_with(plugins: &[&str]) -> Registry {
    let mut registry = Registry::new();
    for name in plugins {
        // SAFETY: the plugin is one of ours.
        unsafe { registry.load_plugin(plugin(name)) }.unwrap();
    }
    registry
}

/// The module after the pipeline, and what the passes counted.
fn optimized(registry: &Registry, pipeline: &str, module: &Module) -> (String, Vec<(String, u64)>) {
    let mut module = module.clone();
    let pipeline = registry.parse(pipeline).unwrap();
    let report = pipeline.run_with(&mut module, &RunOptions::default(), &mut Vec::new()).unwrap();
    let mut json = Vec::new();
    text::write_json(&module, &mut json).unwrap();
    let counters = report.passes().iter().flat_map(|pass| pass.counters.clone());
    (String::from_utf8(json).unwrap(), counters.collect())
}

#[test]
fn the_examples_pass_their_tests() {
    for name in EXAMPLES {
        let mut test = Command::new(env!("CARGO_BIN_EXE_irtool"));
        test.arg("test").arg(format!("{ROOT}/tools/plugins/{name}"));
        succeed(test.arg("-load-pass-plugin").arg(plugin(name)));
    }
}

#[test]
fn the_examples_keep_what_random_programs_compute() {
    let folder = folder_with(&["peephole", "strength-reduce"]);
    let load = "-load-pass-plugin=peephole -load-pass-plugin=strength-reduce";
    let run = |options: &str| {
        let output =
            folder.command(&format!("random.ir -engine=interp {options}")).output().unwrap();
        (output.status.code(), output.stdout, String::from_utf8(output.stderr).unwrap())
    };
    let mut counters = String::new();
    for seed in 0..20 {
        folder.write("random.ir", irtool::unstable::random_module(seed).to_string().as_bytes());
        let (plain, reduced) =
            (run(""), run(&format!("{load} -p mem2reg,copy-prop,peephole,strength-reduce -stats")));
        assert_eq!((plain.0, plain.1), (reduced.0, reduced.1), "seed {seed}");
        counters += &reduced.2;
    }
    for counter in ["instructions rewritten", "preheaders inserted", "instructions reduced"] {
        assert_contains(&counters, counter);
    }
}

#[test]
fn the_examples_that_copy_loops_and_change_signatures_stand_stress() {
    let folder = folder_with(&["dead-args", "unswitch", "bounds-check"]);
    for name in ["dead-args", "unswitch", "bounds-check"] {
        let text =
            folder.run(&format!("stress -count=12 -load-pass-plugin={name} -p sroa,{name}"), 0);
        assert_contains(&text, "no fault in");
    }
}

#[test]
fn remarks_cross_from_a_plugin() {
    let folder = folder_with(&["builtin-passes"]);
    folder.write("a.ir", include_bytes!("../passes/remarks.ir"));
    let remarks = |passes: &str| {
        folder.run(
            &format!(
                "a.ir -load-pass-plugin=builtin-passes -pass-remarks=. -disable-output -p {passes}"
            ),
            0,
        )
    };
    let text = remarks("builtin-passes::inline,builtin-passes::licm");
    assert_eq!(text.matches(": remark: ").count(), 6, "{text}");
    assert!(remarks("inline,licm").ends_with(&text));
}

#[test]
fn every_built_in_pass_does_the_same_from_a_plugin() {
    let registry = registry_with(&["builtin-passes"]);
    let mut modules: Vec<_> = (0..3).map(irtool::unstable::random_module).collect();
    modules.push(text::parse(crate::text::EVERYTHING, "everything.ir").unwrap());
    let theirs: Vec<_> = registry.passes().filter(|pass| pass.plugin().is_some()).collect();
    assert!(theirs.iter().any(|pass| pass.name() == "cse"));
    for pass in theirs {
        for module in &modules {
            let [ours, theirs] =
                [pass.name(), &pass.full_name()].map(|p| optimized(&registry, p, module));
            assert!(ours == theirs, "`{}` differs", pass.name());
        }
    }
}

/// Between some of these the runner converts the function, and some change more than edits can say.
#[test]
fn consecutive_passes_do_the_same_from_a_plugin() {
    let registry = registry_with(&["builtin-passes"]);
    let pipelines = [
        "*mem2reg,*fold,*cse,*licm,*dce,*fold",
        "*sroa,*cse,*superinst,*cse,*out-of-ssa,*dce,*cse",
        "*mem2reg,*simplifycfg,*cse,dce,*fold,*copy-prop",
        "inline,*mem2reg,fixpoint(*fold,*cse,*dce),*licm,*cse",
    ];
    for seed in 0..4 {
        let source = irtool::unstable::random_module(seed).to_string();
        let module = text::parse(&source, "random.ir").unwrap();
        for pipeline in pipelines {
            let [ours, theirs] = ["", "builtin-passes::"]
                .map(|home| optimized(&registry, &pipeline.replace('*', home), &module));
            assert!(ours == theirs, "seed {seed}: `{pipeline}` differs");
        }
    }
}

/// An unused register is never sent, so only a plugin that has kept the function still has it.
#[test]
fn a_function_stays_in_a_plugin_between_its_passes() {
    let folder = folder_with(&["faulty"]);
    folder.write("a.ir", b"func @f() {\n ret\n}");
    let run = |passes: &str| {
        folder.run(&format!("a.ir -load-pass-plugin=faulty -disable-output -p {passes}"), 0)
    };
    assert_eq!(run("leave-register,leave-register"), "Value(0)\nValue(1)\n");
    assert_eq!(run("leave-register,dce,leave-register"), "Value(0)\nValue(0)\n");
}

#[test]
fn plugin_passes_are_listed_watched_and_repeated() {
    let folder = folder_with(&["faulty", "strength-reduce"]);
    let run = |options: &str| {
        let load =
            "-load-pass-plugin=faulty -load-pass-plugin strength-reduce -load-pass-plugin=./faulty";
        folder.run(&format!("{load} squares.ir -disable-output {options}"), 0)
    };
    let list = run("-print-passes");
    assert_contains(&list, "Replaces multiplications in loops");
    assert_contains(list.split("Module passes").nth(1).unwrap(), "faulty::shuffle");
    assert_contains(&run("-p rename -time-passes"), "%  faulty::rename\n");
    let cases = [
        "-p strength-reduce<limit=3>,faulty::rename -print-pipeline-passes",
        "-p fixpoint(rename) -opt-bisect-limit=-1",
        "-p rename,peephole -print-changed -filter-print-funcs=main",
        "-p rename,peephole -print-after=peephole -print-before=faulty::rename -filter-print-funcs=main",
    ];
    insta::assert_snapshot!(
        cases.map(|options| format!("$ {options}\n{}", run(options))).join("\n")
    );
}

#[test]
fn a_bare_name_means_the_built_in_pass() {
    let text = folder_with(&["builtin-passes"])
        .run("-load-pass-plugin=builtin-passes -p cse -print-pipeline-passes", 0);
    assert_eq!(
        text,
        "cse\nnote: `cse` is the built-in pass; the plugin's is `builtin-passes::cse`\n"
    );
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let folder = folder_with(&["builtin-passes"]);
    folder.write("many.ir", crate::cli::many_functions().as_bytes());
    let passes = "builtin-passes::mem2reg,builtin-passes::print<liveness>,builtin-passes::cse";
    let expected = folder.run("many.ir -p mem2reg,print<liveness>,cse", 0);
    for threads in [1, 5] {
        let options =
            format!("many.ir -load-pass-plugin=builtin-passes -p {passes} -threads={threads}");
        assert!(folder.run(&options, 0) == expected);
    }
}

#[test]
fn a_module_pass_may_remove_and_renumber_symbols() {
    let registry = registry_with(&["faulty"]);
    let mut module = text::parse(&format!("extern @unused\n{SQUARES}"), "squares.ir").unwrap();
    let mut log = Vec::new();
    let pipeline = registry.parse("remove-first,faulty::peephole,shuffle,remove-first").unwrap();
    pipeline.run_with(&mut module, &RunOptions::default(), &mut log).unwrap();
    assert_eq!(log, b"working\nworking\nworking\n");

    let mut expected = text::parse(SQUARES, "squares.ir").unwrap();
    registry.parse("faulty::peephole").unwrap().run(&mut expected).unwrap();
    assert_eq!(module.to_string(), expected.to_string());
}
