//! Huge programs of awkward shapes, and the bounds that keep passes linear on them.
//!
//! No test here has a clock: `bench size` times the same shapes.

use irtool::exec::{Engine, EngineKind, EngineOptions, Stats};
use irtool::ir::{Module, Op};
use irtool::pass::{Pipeline, Registry};

use super::shapes::{LINEAR, QUADRATIC};
use crate::support::Load;

/// Recursion this deep overflows the stack in a debug build.
const SIZE: usize = 1_000;
const STACK: usize = 128 << 10;

#[test]
fn nothing_recurses_on_the_size_of_a_program() {
    let linear = LINEAR.iter().map(|shape| (shape, SIZE));
    for (shape, size) in linear.chain(QUADRATIC.iter().map(|shape| (shape, shape.size / 10))) {
        let thread = std::thread::Builder::new().name(shape.name.into()).stack_size(STACK);
        thread.spawn(move || through_everything(&shape.text(size))).unwrap().join().unwrap();
    }
}

fn through_everything(text: &str) {
    let original = parse(text);
    let expected = run(&original, EngineKind::Interp).0;
    for &kind in EngineKind::ALL.iter().filter(|&&kind| kind != EngineKind::Interp) {
        assert_eq!(run(&original, kind).0, expected, "{kind}");
    }
    let (registry, in_ssa) = (Registry::new(), optimized(&original, "mem2reg"));
    let is_quiet = |name: &&str| *name != "print" && registry.parse(name).is_ok();
    for name in registry.passes().map(|pass| pass.name()).filter(is_quiet) {
        optimized(&in_ssa, name);
    }
    let module = optimized(&original, "default<O2>,superinst,out-of-ssa");
    assert_eq!(run(&module, EngineKind::Interp).0, expected);
}

#[test]
fn each_of_many_hot_loops_is_compiled_once() {
    assert_eq!(run(&shape("loops", 100), EngineKind::Trace).1.traces, 100);
    // Each trace holds one loop, and not all that follow it.
    let code_size = |size| run(&shape("loops", size), EngineKind::Auto).1.code_size;
    assert!(code_size(100) <= 11 * code_size(10));
}

#[test]
fn licm_finds_what_runs_before_each_of_many_latches() {
    let module = optimized(&shape("latches", SIZE), "mem2reg,licm");
    let func = module.functions().next().unwrap().1;
    let loops = func.loops();
    let products = func.insts().filter(|&inst| func.op(inst) == Op::Mul);
    // Only the first runs in every round.
    let hoisted = products.filter(|&inst| loops.innermost(func.block_of(inst)).is_none());
    assert_eq!(hoisted.count(), 1);
}

#[test]
fn inlining_a_chain_of_calls_moves_no_use_twice() {
    let module = optimized(&shape("calls", SIZE), "inline");
    assert_eq!(count(&module, Op::is_call), 0);
    assert_eq!(count(&module, |op| op == Op::Copy), SIZE);
}

#[test]
fn mem2reg_follows_slots_of_addresses_only_so_far() {
    let slots_left = |depth: usize| {
        let store = |n| format!("%p{} = alloca ptr\nstore ptr %p{n}, %p{0}\n", n + 1);
        let load = |n: usize| format!("%p{n}.again = load ptr %p{}.again\n", n + 1);
        let (stores, loads): (String, String) =
            ((0..depth).map(store).collect(), (0..depth).rev().map(load).collect());
        let loads = loads.replace(&format!("%p{depth}.again"), &format!("%p{depth}"));
        slots_after_mem2reg(&format!(
            "%p0 = alloca i64\nstore i64 %x, %p0\n{stores}{loads}%y = load i64 %p0.again\nret i64 %y"
        ))
    };
    assert_eq!([15, 16, 500].map(slots_left), [0, 1, 485]);
}

#[test]
fn mem2reg_searches_after_setjmp_only_so_long() {
    let slots_left = |slots: usize| {
        let each =
            |text: &str| String::from_iter((0..slots).map(|n| text.replace('#', &n.to_string())));
        slots_after_mem2reg(&format!(
            "{}%y = add i64 %x, 0\ncall i32 @_setjmp(ptr @buffer)\n{}ret i64 %v0",
            each("%p# = alloca i64\n"),
            each("store i64 %x, %p#\nstore i64 %y, %p#\n%v# = load i64 %p#\n")
        ))
    };
    assert_eq!(slots_left(100), 0);
    assert!((1..3_000).contains(&slots_left(3_000)));
}

#[test]
fn inlining_empty_functions_is_not_exponential() {
    let link =
        |n| format!("func @f{}() {{\ncall void @f{n}()\ncall void @f{n}()\nret\n}}\n", n + 1);
    let text = "func @f0() {\nret\n}\n".to_owned() + &(0..16).map(link).collect::<String>();
    let module = optimized(&parse(&text), "inline");
    assert!(module.functions().all(|(_, func)| func.insts().count() < 1_000));
}

/// For the body of a function that gives back its argument.
fn slots_after_mem2reg(body: &str) -> usize {
    let others = "extern @_setjmp(ptr) -> i32 returns_twice\nglobal @buffer align 16 = zero 512";
    let text = format!("func @f(%x: i64) -> i64 {{\n{body}\n}}\n{others}");
    let module = optimized(&parse(&text), "mem2reg");
    assert_eq!(run(&module, EngineKind::Interp).0, 7);
    count(&module, |op| matches!(op, Op::Alloca(..)))
}

fn parse(text: &str) -> Module {
    irtool::text::parse(text, "huge.ir").unwrap()
}

fn shape(name: &str, size: usize) -> Module {
    parse(&LINEAR.iter().find(|shape| shape.name == name).unwrap().text(size))
}

fn optimized(module: &Module, passes: &str) -> Module {
    let mut module = module.clone();
    Pipeline::parse(passes).unwrap().run(&mut module).unwrap();
    module
}

fn count(module: &Module, is_wanted: fn(Op) -> bool) -> usize {
    let ops = module.functions().flat_map(|(_, func)| func.insts().map(|inst| func.op(inst)));
    ops.filter(|&op| is_wanted(op)).count()
}

fn run(module: &Module, kind: EngineKind) -> (i64, Stats) {
    let mut options = EngineOptions::from(kind);
    options.trace_threshold = 2;
    let mut engine = Engine::with_options(options).unwrap();
    engine.load(module.clone()).unwrap();
    // Here, since a call would compile on the engine's own, large stack.
    if kind != EngineKind::Auto {
        engine.compile().unwrap();
    }
    (engine.invoke("f", 7i64).unwrap(), engine.stats())
}

#[test]
fn a_long_chain_of_inlined_calls_leaves_few_records() {
    let link = |n: usize| format!("func @f{}() {{\n call void @f{n}()\n ret\n}}\n", n + 1);
    let chain: String = (0..1000).map(link).collect();
    let source = format!("extern @out()\nfunc @f0() {{\n call void @out()\n ret\n}}\n{chain}");
    let mut module = irtool::text::parse(&source, "chain.ir").unwrap();
    irtool::pass::Pipeline::parse("inline").unwrap().run(&mut module).unwrap();
    let last = module.find_function("f1000").unwrap();
    let innermost = last.position(last.inst_list()[0]);
    let depth = std::iter::successors(innermost, |&it| last.inlined_at(it)?.1).count();
    assert!((2..400).contains(&depth), "{depth}");
}
