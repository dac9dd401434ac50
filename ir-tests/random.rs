//! Random programs must give the same result whatever passes they go through and whatever runs them.
//!
//! `IRTOOL_SEEDS=N` or `IRTOOL_SEEDS=A..B` chooses the programs.

use std::collections::BTreeMap;
use std::ops::Range;

use irtool::ErrorKind;
use irtool::exec::{Engine, EngineKind, EngineOptions, Stats};
use irtool::ir::{Constant, Module, Signature, Type};
use irtool::pass::{Pipeline, Registry, RunOptions};
use irtool::unstable::random_module;

use crate::support::{Load, engine_with};

use crate::engines::is_available;

const DEFAULT_SEEDS: usize = 60;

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
    let others =
        ["print", "verify", "exec", "exec-json", "exec-with-hints", "exec-json-with-hints"];
    let mut passes: Vec<_> = names.filter(|name| !others.contains(name)).collect();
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

/// That passes keep the result proves nothing about one that has changed nothing.
#[test]
fn the_programs_reach_every_pass_of_the_preset() {
    let pipeline = Pipeline::parse("default<O2>").unwrap();
    let mut counts = BTreeMap::<String, u64>::new();
    for seed in 0..DEFAULT_SEEDS as u64 {
        for pass in pipeline.run(&mut random_module(seed)).unwrap().passes() {
            *counts.entry(pass.name.clone()).or_default() +=
                pass.counters.iter().map(|it| it.1).sum::<u64>();
        }
    }
    // They call no function that `libcalls` knows, and the other two count nothing.
    counts.retain(|name, _| !["libcalls", "to-ssa", "expand-fused"].contains(&name.as_str()));
    assert!(counts.values().all(|&count| count > 0), "{counts:#?}");
}

#[test]
fn engines_agree_with_the_interpreter() {
    let mut tally = Tally::default();
    seeds().for_each(|seed| compare_engines(seed, &mut tally));
    // A few chosen seeds need not reach everything.
    if cfg!(backend) && seeds().count() >= DEFAULT_SEEDS {
        // About one program in a hundred takes the rarest kind of exit.
        let mut more = (seeds().end..).take(300);
        while let Some(seed) = more.next().filter(|_| !tally.has_no_zero()) {
            compare_engines(seed, &mut tally);
        }
        tally.assert_that_all_was_reached();
    }
}

#[test]
fn roots_and_polls_keep_the_result() {
    let mut marks = 0;
    for seed in seeds() {
        let mut module = random_module(seed);
        let expected = outcome(module.clone(), EngineKind::Interp);
        marks += mark_slots(&mut module);
        let pipeline = if seed % 4 < 2 { "default<O2>" } else { "" };
        let module = optimized(&module, pipeline, seed);
        for (name, mut options) in settings(seed).filter(|(_, options)| is_available(options)) {
            options.interruptible = true;
            let mut engine = Engine::with_options(options).unwrap();
            engine.load(module.clone()).unwrap();
            assert_eq!(call(&mut engine), expected, "seed {seed}, {name}, -passes='{pipeline}'");
        }
    }
    assert!(marks > 0 || seeds().count() < DEFAULT_SEEDS);
}

/// Makes a root of each slot that can be one, and gives their number.
fn mark_slots(module: &mut Module) -> usize {
    let marker = module.declare_function("irtool_root", Signature::new(&[Type::Ptr], &[])).unwrap();
    let (symbols, functions) = module.functions_mut();
    let mut count = 0;
    for (_, func) in functions {
        for inst in func.inst_list() {
            if func.static_alloca(inst).is_some_and(|(size, align)| size % 8 == 0 && align <= 16) {
                let slot = func.result(inst);
                func.after(inst).call(symbols, marker, &[slot]);
                count += 1;
            }
        }
    }
    count
}

fn compare_engines(seed: u64, tally: &mut Tally) {
    let module = random_module(seed);
    let expected = outcome(module.clone(), EngineKind::Interp);
    for pipeline in ["", "default<O2>"] {
        let module = optimized(&module, pipeline, seed);
        for (name, options) in settings(seed).filter(|(_, options)| is_available(options)) {
            let mut engine = Engine::with_options(options).unwrap();
            engine.load(module.clone()).unwrap();
            assert_eq!(call(&mut engine), expected, "seed {seed}, {name}, -passes='{pipeline}'");
            tally.add(&engine.stats());
        }
    }
}

/// Every engine, under its options on the command line. The seed varies what there is no time to multiply.
fn settings(seed: u64) -> impl Iterator<Item = (String, EngineOptions)> {
    let later = 2 + (seed % 19) as u32;
    let settings = [
        (EngineKind::Vm, 1),
        (EngineKind::Trace, 1),
        (EngineKind::Trace, later),
        (EngineKind::Native, 1),
        (EngineKind::Auto, if seed.is_multiple_of(2) { 1 } else { later }),
    ];
    settings.into_iter().map(move |(kind, threshold)| {
        let mut options = EngineOptions::from(kind);
        options.trace_threshold = threshold;
        options.superinst = seed % 5 != 4;
        options.baseline_cpu = seed % 3 == 2;
        let mut name = format!("-engine={kind} -trace-threshold={threshold}");
        name.extend((!options.superinst).then_some(" -no-superinst"));
        name.extend(options.baseline_cpu.then_some(" -baseline-cpu"));
        (name, options)
    })
}

/// What the engines did over all programs. Agreement proves nothing about a tier that never ran.
#[derive(Default)]
struct Tally(BTreeMap<&'static str, u64>);

impl Tally {
    fn add(&mut self, stats: &Stats) {
        let tiers = [
            ("traces", stats.traces),
            ("side traces", stats.side_traces),
            ("whole loops", stats.whole_loops),
            ("functions compiled", stats.functions_compiled),
            ("recordings given up", stats.recordings_given_up.values().sum()),
        ];
        for (what, count) in tiers.into_iter().chain(stats.exits_taken.clone()) {
            *self.0.entry(what).or_default() += count;
        }
    }

    fn has_no_zero(&self) -> bool {
        self.0.values().all(|&count| count > 0)
    }

    fn assert_that_all_was_reached(&self) {
        println!("{:#?}", self.0);
        for kind in ["at a branch", "at a branch in an inlined call", "at a call or the like"] {
            assert!(self.0.contains_key(kind), "no trace has an exit {kind}");
        }
        assert!(self.has_no_zero());
    }
}

pub fn seeds() -> Range<u64> {
    let text = std::env::var("IRTOOL_SEEDS").unwrap_or_else(|_| DEFAULT_SEEDS.to_string());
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

fn outcome(module: Module, kind: EngineKind) -> Result<Vec<Constant>, ErrorKind> {
    call(&mut engine_with(module, kind).unwrap())
}

/// The checksum, or the trap.
fn call(engine: &mut Engine) -> Result<Vec<Constant>, ErrorKind> {
    engine.call("main", &[]).map_err(|error| {
        assert!(matches!(error.kind(), ErrorKind::Trap(_)), "{error}");
        error.kind()
    })
}
