//! Hints and plugins of other ages.

use std::process::Command;

use irtool::ir::{Annotation, Hints};
use irtool::pass::{Registry, RunOptions};
use irtool::prelude::*;
use irtool::text;

use super::faults::compile;
use super::{ROOT, plugin, succeed};
use crate::support::{Folder, assert_contains};

const HINTED: &str = include_str!("inputs/hinted.ir");
const NO_EDIT: [&str; 2] = ["", ""];

/// A folder with the library `relay`, which stands in front of one of our plugins. The edit is
/// written with the escapes of a byte string.
fn relay(target: &str, version: u32, [old, new]: [&str; 2]) -> Folder {
    let constants = format!(
        "const TARGET: &CStr = c{:?};\nconst VERSION: u32 = {version};\n\
         const EDIT: [&[u8]; 2] = [b\"{old}\", b\"{new}\"];\n",
        plugin(target)
    );
    let folder =
        Folder::with(&[("relay.rs", &[include_str!("inputs/relay.rs"), &constants].concat())]);
    compile(&folder, &folder.path().join("relay.rs"), "relay");
    folder
}

fn registry_of(folder: &Folder) -> Registry {
    let mut registry = Registry::new();
    // SAFETY: the plugin is one of ours.
    unsafe { registry.load_plugin(folder.path().join("relay")) }.unwrap();
    registry
}

fn after(registry: &Registry, passes: &str, module: &Module) -> Module {
    let mut module = module.clone();
    let pipeline = registry.parse(passes).unwrap();
    pipeline.run_with(&mut module, &RunOptions::default(), &mut Vec::new()).unwrap();
    module
}

fn check_hinted_file(folder: &Folder) {
    let mut test = Command::new(env!("CARGO_BIN_EXE_irtool"));
    test.arg("test").arg(format!("{ROOT}/ir-tests/plugins/inputs/hinted.ir"));
    succeed(test.arg("-load-pass-plugin").arg(folder.path().join("relay")));
}

#[test]
fn hints_survive_a_plugin_of_version_1() {
    check_hinted_file(&relay("builtin-passes", 1, NO_EDIT));
}

#[test]
fn a_plugin_gets_lifetime_markers_only_if_it_knows_them() {
    let source = include_str!("../passes/lifetimes.ir");
    let module = text::parse(source, "lifetimes.ir").unwrap();
    let expected = |passes| after(&Registry::new(), passes, &module).to_string();
    let [old, new] = [1, 2].map(|version| registry_of(&relay("builtin-passes", version, NO_EDIT)));
    assert_eq!(after(&new, "builtin-passes::inline", &module).to_string(), expected("inline"));
    // A function that the plugin leaves alone keeps its markers.
    assert_eq!(after(&old, "builtin-passes::sroa", &module).to_string(), expected("sroa"));
    // They were not sent, and there is no telling where they belong once a load is gone.
    let forwarded = after(&old, "builtin-passes::cse", &module);
    let func = forwarded.function(forwarded.symbols().find("overwritten").unwrap()).unwrap();
    assert!(func.insts().all(|inst| !func.op(inst).is_lifetime_marker()));
}

#[test]
fn inlined_calls_survive_a_plugin_of_any_version() {
    let module = irtool::llvm::import(include_str!("../debug/inlined.ll"), "inlined.ll").unwrap();
    let export = |registry: &Registry, passes| {
        irtool::llvm::export(&after(registry, passes, &module)).unwrap()
    };
    let expected = export(&Registry::new(), "inline,simplifycfg,globaldce");
    assert_contains(&expected, "inlinedAt");
    let [old, new] = [1, 2].map(|version| registry_of(&relay("builtin-passes", version, NO_EDIT)));
    assert_eq!(
        export(&old, "inline,builtin-passes::simplifycfg,builtin-passes::globaldce"),
        expected
    );
    assert_eq!(export(&new, "builtin-passes::inline,simplifycfg,globaldce"), expected);
}

#[test]
fn a_plugin_gets_vectors_only_if_it_knows_them() {
    let module = text::parse(include_str!("../vectors/commands.ir"), "commands.ir").unwrap();
    let [old, new] = [1, 2].map(|version| registry_of(&relay("builtin-passes", version, NO_EDIT)));
    let has = |module: &Module, op: Op| {
        module.functions().any(|(_, func)| func.insts().any(|inst| func.op(inst) == op))
    };
    for (pass, removed) in [("sroa", Op::Alloca(16, None)), ("inline", Op::Splat)] {
        let theirs = format!("builtin-passes::{pass}");
        let expected = after(&Registry::new(), pass, &module);
        assert_eq!(after(&new, &theirs, &module).to_string(), expected.to_string());

        let (mut split, mut log) = (module.clone(), Vec::new());
        old.parse(&theirs).unwrap().run_with(&mut split, &RunOptions::default(), &mut log).unwrap();
        assert!(log.is_empty() && !has(&split, removed), "{split}");
        assert_contains(&split.to_string(), "extern @elsewhere(f64x2) -> f64x2\n");
        let folder = Folder::with(&[("in.ir", &split.to_string())]);
        assert_eq!(folder.run("in.ir -run", 0), "6 7.5\n");
    }
}

#[test]
fn a_vector_in_a_declaration_does_not_hinder_an_old_plugin() {
    let source = "extern @g(i32x4)\nfunc @f() {\n %x = add i8 1, 2\n ret\n}";
    let mut module = text::parse(source, "in.ir").unwrap();
    let pipeline = registry_of(&relay("builtin-passes", 1, NO_EDIT)).parse("builtin-passes::dce");
    let (symbols, mut functions) = module.functions_mut();
    let (_, func) = functions.next().unwrap();
    pipeline.unwrap().run_on_function(func, symbols).unwrap();
    assert_eq!(func.insts().count(), 1);
}

#[test]
fn hints_survive_a_plugin_that_knows_only_some() {
    // This is how the plugin lists what it knows.
    let edit = [r"annotation\x01\x07weights", r"annotation\x01\x07unknown"];
    check_hinted_file(&relay("builtin-passes", 2, edit));
}

#[test]
fn a_plugin_that_does_not_know_edits_is_not_asked_for_them() {
    let folder = relay("faulty", 2, [r"\x05edits", r"\x05other"]);
    folder.write("a.ir", b"func @f() {\n ret\n}");
    let command = "a.ir -load-pass-plugin=relay -disable-output -p leave-register,leave-register";
    assert_eq!(folder.run(command, 0), "Value(0)\nValue(0)\n");
}

#[test]
fn a_plugin_with_another_vocabulary_edits_records() {
    let other_order = [" Add Sub ", " Sub Add "];
    check_hinted_file(&relay("builtin-passes", 2, other_order));
    let folder = relay("faulty", 2, other_order);
    folder.write("a.ir", b"func @f() {\n ret\n}");
    let command = "a.ir -load-pass-plugin=relay -disable-output -p leave-register,leave-register";
    assert_eq!(folder.run(command, 0), "Value(0)\nValue(1)\n");
}

#[test]
fn a_required_extension_that_is_unknown_stops_the_pass() {
    let folder = relay("builtin-passes", 2, [r"weights\x00", r"weighty\x01"]);
    folder.write("in.ir", HINTED.as_bytes());
    let run = |pass: &str, status| {
        folder.run(&format!("in.ir -load-pass-plugin=relay -p builtin-passes::{pass}"), status)
    };
    let too_old = "the plugin was built with an irtool that has no `weighty`";
    let warning = format!("warning: pass `builtin-passes::mem2reg` skips @main: {too_old}\n");
    assert_eq!(run("mem2reg", 0), folder.run("in.ir", 0) + &warning);
    assert_contains(&run("inline", 1), too_old);
}

#[test]
fn annotations_follow_symbols_that_move() {
    let registry = registry_of(&relay("faulty", 1, NO_EDIT));
    let module = text::parse(HINTED, "hinted.ir").unwrap();
    let moved = after(&registry, "remove-first,shuffle", &module);
    let annotations = |module: &Module, name| -> Vec<Annotation> {
        module.symbols()[module.symbols().find(name).unwrap()].annotations().cloned().collect()
    };
    assert_eq!(annotations(&moved, "first"), []);
    for name in ["total", "report", "twice", "main"] {
        assert_eq!(annotations(&moved, name), annotations(&module, name));
    }
}

/// Random programs have neither names nor positions, and so are the hardest to recognize. The judge
/// is the same pass in this process, where the edits keep the hints.
#[test]
fn restored_hints_are_those_that_the_pass_would_have_kept() {
    let registry = registry_of(&relay("builtin-passes", 1, NO_EDIT));
    // With vectors, the plugin would get other instructions than the judge.
    let is_scalar = |module: &Module| !module.functions().any(|(_, func)| func.has_vectors());
    let nameless: Vec<_> =
        (0..).map(irtool::unstable::random_module).filter(is_scalar).take(18).collect();
    let parsed = nameless.iter().map(|it| text::parse(&it.to_string(), "random.ir").unwrap());
    for (modules, least_percent) in [(parsed.collect(), 90), (nameless, 80)] {
        let mut tally = Tally::default();
        for module in modules.iter().map(|module| after(&registry, "dce", module)) {
            for pass in ["mem2reg", "fold", "cse", "simplifycfg", "licm", "superinst"] {
                let theirs = after(&registry, &format!("builtin-passes::{pass}"), &module);
                tally.compare(&after(&registry, pass, &module), &theirs, pass);
            }
        }
        assert!(tally.expected > 500, "{tally:?}");
        assert!(100 * tally.restored >= least_percent * tally.expected, "{tally:?}");
    }
}

#[derive(Debug, Default)]
struct Tally {
    expected: usize,
    restored: usize,
}

impl Tally {
    fn compare(&mut self, ours: &Module, theirs: &Module, pass: &str) {
        for ((_, ours), (_, theirs)) in ours.functions().zip(theirs.functions()) {
            // The plugin got each of these as a sequence of other instructions.
            use Op::*;
            if ours
                .insts()
                .any(|it| matches!(ours.op(it), Floor | Ceil | Ftrunc | Rint | Fma | Fmin | Fmax))
            {
                continue;
            }
            let [our_insts, their_insts] = [ours, theirs].map(|func| {
                Vec::from_iter(func.insts().filter(|&inst| !func.op(inst).is_lifetime_marker()))
            });
            // Weights guide `simplifycfg`, and lifetimes `mem2reg`.
            if our_insts.len() != their_insts.len() && ["simplifycfg", "mem2reg"].contains(&pass) {
                continue;
            }
            assert_eq!(our_insts.len(), their_insts.len(), "{pass}");
            for (our, their) in our_insts.into_iter().zip(their_insts) {
                if let Some(weights) = theirs.weights(their) {
                    assert_eq!(Some(weights), ours.weights(our), "{pass} on @{}", ours.name());
                }
                let has_hints = ours.hints(our) != Hints::default();
                self.expected += usize::from(has_hints);
                self.restored += usize::from(has_hints && ours.hints(our) == theirs.hints(their));
            }
        }
    }
}
