//! irtool as a library, in every engine.

#[cfg(backend)]
mod addresses;
mod eval;
#[cfg(backend)]
mod exceptions;
mod guests;
mod handles;
mod hosts;
mod interrupts;
mod live;
#[cfg(target_os = "linux")]
mod memory;
mod own_passes;
mod roots;
mod stacks;
mod thread_locals;

use irtool::exec::{Engine, EngineKind, EngineOptions};
use irtool::pass::Pipeline;
use irtool::prelude::*;

use crate::engines::{every_engine, every_engine_with, every_setting};
use crate::support::{Load, engine_with};

fn parse(source: &str) -> Module {
    irtool::text::parse(source, "test.ir").unwrap()
}

#[track_caller]
fn message<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    outcome.unwrap_err().message().to_owned()
}

/// `@factorial(n)`, with its variables in stack slots.
fn factorial() -> Module {
    let mut func = Function::new("factorial", Signature::new(&[Type::I64], &[Type::I64]));
    let (n, [test, body, done]) = (func.params()[0], [(); 3].map(|()| func.add_block()));
    let mut build = func.append(func.entry());
    let [counter, product] = [(); 2].map(|()| build.alloca(Type::I64));
    let one = build.int(Type::I64, 1);
    build.store(n, counter);
    build.store(one, product);
    build.jump(test);

    build.switch_to(test);
    let i = build.load(Type::I64, counter);
    let more = build.icmp(IntCond::Sgt, i, 1);
    build.br(more, body, done);

    build.switch_to(body);
    let old = build.load(Type::I64, product);
    let [new, fewer] = [build.binary(Op::Mul, old, i), build.binary(Op::Sub, i, 1)];
    build.store(new, product);
    build.store(fewer, counter);
    build.jump(test);

    build.switch_to(done);
    let result = build.load(Type::I64, product);
    build.ret(&[result]);

    let mut module = Module::new();
    module.define_function(func).unwrap();
    module
}

#[test]
fn build_optimize_compile_and_call() {
    let mut module = factorial();
    Pipeline::parse("default<O2>").unwrap().run(&mut module).unwrap();
    assert!(!module.to_string().contains("alloca"));
    for mut engine in every_engine() {
        engine.load(module.clone()).unwrap();
        engine.compile().unwrap();
        let work = |engine: &Engine| {
            let stats = engine.stats();
            stats.functions_translated + stats.functions_compiled
        };
        let before = work(&engine);
        assert_eq!(engine.invoke("factorial", 20i64), Ok(2_432_902_008_176_640_000i64));
        assert_eq!(work(&engine), before, "nothing was left to compile");
    }
}

#[test]
fn the_engine_runs_passes_on_just_the_functions_that_are_called() {
    let registry = crate::plugins::registry_with(&["faulty"]);
    for mut options in every_setting() {
        options.passes = registry.parse("mem2reg,faulty::fail").unwrap();
        let mut engine = Engine::with_options(options).unwrap();
        engine.load(factorial()).unwrap();
        engine.load(parse("func @main() {\n ret\n}")).unwrap();
        assert_eq!(engine.invoke("factorial", 5i64), Ok(120i64));
        let expected = "pass `faulty::fail` failed on @main: this is too hard";
        assert_eq!(message(engine.invoke::<()>("main", ())), expected);
        assert_eq!(message(engine.compile()), expected);
    }
}

#[test]
fn arguments_and_results_of_every_type() {
    let types = ["i1", "i8", "i16", "i32", "i64", "f32", "f64", "ptr"];
    let identities = types.map(|ty| format!("func @{ty}(%x: {ty}) -> {ty} {{\n ret {ty} %x\n}}\n"));
    let source = identities.concat()
        + "func @mix(%out: ptr, %a: i8, %b: f32, %c: i1, %d: i16, %e: i32, %f: i64, %g: i64) -> (f32, i8) {
          %difference = sub i64 %f, %g
          store i64 %difference, %out
          ret f32 %b, i8 %a
        }";
    for mut engine in every_engine_with(&source) {
        assert_eq!(engine.invoke("i1", true), Ok(true));
        assert_eq!(engine.invoke("i8", -1i8), Ok(255u8));
        assert_eq!(engine.invoke("i16", u16::MAX), Ok(-1i16));
        assert_eq!(engine.invoke("i32", i32::MIN), Ok(1u32 << 31));
        assert_eq!(engine.invoke("i64", u64::MAX), Ok(-1i64));
        assert_eq!(engine.invoke("f32", -0.0f32).map(f32::to_bits), Ok(1 << 31));
        assert_eq!(engine.invoke("f64", f64::MIN_POSITIVE), Ok(f64::MIN_POSITIVE));
        assert_eq!(engine.invoke("ptr", source.as_ptr()), Ok(source.as_ptr()));

        let mut out = 0i64;
        let args = (&raw mut out, -2i8, 1.5f32, false, 3i16, 4i32, 50i64, 8i64);
        assert_eq!(engine.invoke("mix", args), Ok((1.5f32, -2i8)));
        assert_eq!(out, 42);

        let seven = Constant::int(Type::I16, -7);
        assert_eq!(engine.call("i16", &[seven]), Ok(vec![seven]));
    }
}

#[test]
fn a_call_is_checked_against_the_signature() {
    for mut engine in every_engine() {
        engine.load(factorial()).unwrap();
        let is = "`@factorial` is `(i64) -> i64`";
        let given = |types| format!("{is}, but was given `{types}`");
        assert_eq!(message(engine.invoke::<i64>("factorial", 5i32)), given("(i32)"));
        assert_eq!(message(engine.invoke::<i64>("factorial", ())), given("()"));
        let wrong_result = engine.invoke::<f64>("factorial", 5i64);
        assert_eq!(message(wrong_result), format!("{is}, and gives no `f64`"));
        let error = engine.invoke::<i64>("factorail", 5i64).unwrap_err();
        assert_eq!(error.message(), "there is no function `@factorail`");
        assert_eq!(error.help(), ["did you mean `factorial`?"]);
    }
}

#[test]
fn an_invalid_module_is_refused() {
    let mut module = Module::new();
    module.define_function(Function::new("empty", Signature::default())).unwrap();
    let error = engine_with(module, EngineKind::Auto).err().unwrap();
    assert!(error.message().contains("`@empty`"), "{error}");

    let mut options = EngineOptions::default();
    options.passes = Pipeline::parse("inline").unwrap();
    let error = Engine::with_options(options).err().unwrap();
    assert_eq!(error.message(), "`inline` needs the whole module, and here it gets one function");
}

#[cfg(backend)]
#[test]
fn exit_ends_the_call_and_not_the_process() {
    let source = "
        extern @exit(i32) noreturn
        func @quit(%status: i32) {
          call void @exit(i32 %status)
          unreachable
        }
        func @main(%argc: i32, %argv: ptr) -> i32 {
          call void @quit(i32 %argc)
          ret i32 0
        }";
    for mut engine in every_engine_with(source) {
        assert_eq!(engine.invoke::<()>("quit", 7).unwrap_err().kind(), irtool::ErrorKind::Exit(7));
        assert_eq!(engine.run_main(&["name", "one"]), Ok(2));
    }
}

#[test]
fn engines_on_several_threads_share_nothing() {
    let source = "
        global @count = i64 0
        func @next() -> i64 {
          %old = load i64 @count
          %new = add i64 %old, 1
          store i64 %new, @count
          %ratio = udiv i64 1, %old
          ret i64 %old
        }";
    let work = || {
        let mut engines: Vec<_> = every_engine_with(source).collect();
        for round in 0..30i64 {
            for engine in &mut engines {
                assert_eq!(engine.invoke("next", ()).ok(), Some(round).filter(|&round| round > 0));
            }
        }
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(work)));
}

/// A thread that is in two engines at once keeps every engine from freeing. So a test that does that, and one that
/// counts on freeing, take turns.
fn turn() -> std::sync::MutexGuard<'static, ()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    TURN.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
