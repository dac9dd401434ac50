//! Random programs must give the same result whatever passes they go through and whatever runs them.
//!
//! `IRTOOL_SEEDS=N` or `IRTOOL_SEEDS=A..B` chooses the programs.

use std::ops::Range;

use irtool::ErrorKind;
use irtool::exec::{Engine, EngineKind};
use irtool::ir::{Constant, Module};
use irtool::pass::{Pipeline, Registry, RunOptions};
use irtool::unstable::random_module;

#[test]
fn printing_is_stable() {
    for seed in seeds() {
        let module = random_module(seed);
        module.verify().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let text = module.to_string();
        let parsed = irtool::text::parse(&text, "random.ir").unwrap();
        assert_eq!(parsed.to_string(), text, "seed {seed}");
    }
}

#[test]
fn passes_keep_the_result() {
    let registry = Registry::new();
    let names = registry.passes().map(|pass| pass.name());
    let mut passes: Vec<_> = names.filter(|name| !["print", "verify"].contains(name)).collect();
    passes.extend(["mem2reg", "inline<threshold=500>", "fixpoint(fold,simplifycfg)"]);
    for seed in seeds() {
        let mut rng = fastrand::Rng::with_seed(seed);
        let chosen: Vec<_> =
            (0..rng.usize(1..10)).filter_map(|_| rng.choice(&passes).copied()).collect();
        let module = random_module(seed);
        let expected = outcome(module.clone(), EngineKind::Interp);
        for pipeline in [&chosen.join(","), "default<O2>,superinst,out-of-ssa"] {
            let found = outcome(optimized(&module, pipeline, seed), EngineKind::Interp);
            assert_eq!(found, expected, "seed {seed}, -passes='{pipeline}'");
        }
    }
}

#[test]
fn engines_agree_with_the_interpreter() {
    for seed in seeds() {
        let module = random_module(seed);
        let expected = outcome(module.clone(), EngineKind::Interp);
        for pipeline in ["", "default<O2>"] {
            let module = optimized(&module, pipeline, seed);
            for &kind in EngineKind::ALL.iter().filter(|&&kind| kind != EngineKind::Interp) {
                let found = outcome(module.clone(), kind);
                assert_eq!(found, expected, "seed {seed}, {kind:?}, -passes='{pipeline}'");
            }
        }
    }
}

pub fn seeds() -> Range<u64> {
    let text = std::env::var("IRTOOL_SEEDS").unwrap_or_else(|_| "60".into());
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.parse().expect("IRTOOL_SEEDS is a number or a range");
    number(start)..number(end)
}

fn optimized(module: &Module, pipeline: &str, seed: u64) -> Module {
    let (mut module, mut options) = (module.clone(), RunOptions::default());
    options.verify_each = true;
    let run = Pipeline::parse(pipeline).unwrap().run_with(&mut module, &options, &mut Vec::new());
    run.unwrap_or_else(|error| panic!("seed {seed}, -passes='{pipeline}': {error}"));
    module
}

/// The checksum, or the trap.
fn outcome(module: Module, kind: EngineKind) -> Result<Vec<Constant>, ErrorKind> {
    Engine::new(module, kind).unwrap().call("main", &[]).map_err(|error| {
        assert!(matches!(error.kind(), ErrorKind::Trap(_)), "{error}");
        error.kind()
    })
}
