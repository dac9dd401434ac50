//! Engines and functions give their memory back. Other tests' would be counted too, so each of these gets
//! a process of its own.

use std::sync::Arc;

use irtool::exec::{Engine, EngineKind};

use super::hosts::SUM;
use super::parse;
use crate::engines::{every_engine, is_available};
use crate::support::{Load, is_alone};

/// The process's reserved and resident memory, in MiB.
fn memory() -> [i64; 2] {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    ["VmSize:", "VmRSS:"].map(|name| {
        let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.trim_end_matches("kB").trim().parse::<i64>().unwrap() / 1024
    })
}

#[test]
fn dropping_frees_everything() {
    if !is_alone() {
        return;
    }
    // With no backend, this comes from `malloc`, which may keep freed blocks of up to 32 MiB.
    let source = "
        global @large = zero 41943040
        func @touch() {
          %frame = alloca 41943040
          memset %frame, 1, 41943040
          memcpy @large, %frame, 41943040
          trap 0
        }";
    let token = Arc::new(());
    let mut after_first = None;
    for mut engine in every_engine().chain(every_engine()) {
        let held = token.clone();
        engine.define_host("term", move |_: i64| Ok(Arc::strong_count(&held) as i64)).unwrap();
        engine.load(parse(&format!("{SUM}{source}"))).unwrap();
        assert_eq!(engine.invoke("sum", 100i64), Ok(200i64));
        engine.invoke::<()>("touch", ()).unwrap_err();

        let [_, resident] = memory();
        drop(engine);
        let after = memory();
        assert!(resident - after[1] >= 78, "{resident} MiB, and then {after:?}");
        assert_eq!(Arc::strong_count(&token), 1);
        let first = *after_first.get_or_insert(after);
        assert!(after[0] - first[0] < 100 && after[1] - first[1] < 16, "{first:?}, then {after:?}");
    }
}

fn quick_engines() -> impl Iterator<Item = Engine> {
    let options = [EngineKind::Vm, EngineKind::Native].map(Into::into).into_iter();
    options.filter(is_available).map(|options| Engine::with_options(options).unwrap())
}

/// A module of some 30 KB in IR and in machine code alike, most of it in an internal function.
fn bulky() -> irtool::ir::Module {
    parse(&format!(
        "internal func @fill(%to: ptr, %from: ptr) {{\n {} ret\n}}
        func @bulky() -> i64 {{
          %slot = alloca 256
          call void @fill(ptr %slot, ptr %slot)
          ret i64 1
        }}",
        "memcpy %to, %from, 127\n".repeat(200)
    ))
}

/// Asserts that doing `step` 120 times more takes no more memory than the first 10 times did.
#[track_caller]
fn assert_bounded(mut step: impl FnMut()) {
    (0..10).for_each(|_| step());
    let [_, before] = memory();
    (0..120).for_each(|_| step());
    let [_, after] = memory();
    assert!(after - before <= 1, "{before} MiB, and then {after}");
}

#[test]
fn replaced_and_removed_functions_are_freed() {
    if !is_alone() {
        return;
    }
    let module = bulky();
    for mut engine in quick_engines() {
        for removes in [false, true] {
            assert_bounded(|| {
                engine.load(module.clone()).unwrap();
                assert_eq!(engine.invoke("bulky", ()), Ok(1i64));
                if removes {
                    engine.remove("bulky").unwrap();
                    engine.remove("fill").unwrap_or_default();
                }
            });
        }
    }
}

#[test]
fn they_are_freed_while_the_call_that_replaces_them_goes_on() {
    if !is_alone() {
        return;
    }
    for mut engine in quick_engines() {
        let this = engine.reference();
        let repl = move || {
            let module = bulky();
            assert_bounded(|| {
                // SAFETY: the module touches only its own slot.
                unsafe { this.add(module.clone()) }.unwrap();
                assert_eq!(this.function("bulky").unwrap().call(()), Ok(1i64));
            });
            Ok(())
        };
        engine.define_host("repl", repl).unwrap();
        engine.load(parse("extern @repl()\nfunc @main() {\n call void @repl()\n ret\n}")).unwrap();
        engine.invoke::<()>("main", ()).unwrap();
    }
}

#[test]
fn ten_thousand_engines_are_alive_at_once() {
    if !is_alone() {
        return;
    }
    let module =
        parse("global @g = i64 7\nfunc @get() -> i64 {\n %x = load i64 @g\n ret i64 %x\n}");
    let engines = std::iter::repeat_with(quick_engines).flatten().take(10_000);
    let run = |mut engine: Engine| {
        engine.load(module.clone()).unwrap();
        assert_eq!(engine.invoke("get", ()), Ok(7i64));
        engine
    };
    let mut alive: Vec<_> = engines.map(run).collect();
    assert!(alive.iter_mut().all(|engine| engine.invoke("get", ()) == Ok(7i64)));
}
