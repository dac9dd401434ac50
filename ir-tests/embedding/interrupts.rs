//! Stopping a running program. A test whose program is not stopped never ends.

use std::sync::atomic::{AtomicU64, Ordering};

use irtool::ErrorKind;
use irtool::exec::{Engine, EngineKind};
use irtool::pass::Pipeline;

use super::{every_setting, message, parse};
use crate::support::Load;

fn every_interruptible(passes: &str) -> impl Iterator<Item = Engine> {
    every_setting().map(move |mut options| {
        println!("{} at threshold {}", options.kind, options.trace_threshold);
        options.interruptible = true;
        options.passes = Pipeline::parse(passes).unwrap();
        Engine::with_options(options).unwrap()
    })
}

/// Calls `@run` with a counter, and interrupts it from another thread once it has counted for a while.
fn interrupt_when_hot(engine: &mut Engine) -> irtool::Error {
    let (counter, interrupter) = (AtomicU64::new(0), engine.interrupter().unwrap());
    let error = std::thread::scope(|scope| {
        scope.spawn(|| {
            while counter.load(Ordering::Relaxed) < 3000 {
                std::thread::yield_now();
            }
            interrupter.interrupt();
        });
        engine.invoke::<()>("run", counter.as_ptr()).unwrap_err()
    });
    assert_eq!(error.kind(), ErrorKind::Interrupted, "{error}");
    interrupter.clear();
    error
}

/// Each of the modules may use `COUNT` for an instruction that counts.
fn check(sources: &[&str]) {
    for passes in ["", "mem2reg,loop-rotate,licm,simplifycfg,superinst,out-of-ssa"] {
        for mut engine in every_interruptible(passes) {
            for source in sources {
                let source = source.replace("COUNT", "%count = atomicrmw add i64 %counter, 1");
                engine.load(parse(&source)).unwrap();
            }
            interrupt_when_hot(&mut engine);
        }
    }
}

const SPIN: &str = "func @spin(%counter: ptr) nonssa {
    entry:
      jump loop
    loop:
      %n = add i64 %n, 1
      store volatile i64 %n, %counter
      jump loop
    }
    func @run(%counter: ptr) {
      call void @spin(ptr %counter)
      ret
    }";

#[test]
fn a_hot_loop_ends_with_its_place_and_the_engine_goes_on() {
    for mut engine in every_interruptible("") {
        engine.load(parse(SPIN)).unwrap();
        for _ in 0..2 {
            let expected = "test.ir:5:7: error: interrupted in `@spin`
  in `@spin` at test.ir:5:7
  in `@run` at test.ir:10:7";
            assert_eq!(interrupt_when_hot(&mut engine).to_string(), expected);
        }
    }
}

#[test]
fn a_cycle_that_is_no_loop() {
    check(&["func @run(%counter: ptr) {
        entry:
          br_icmp eq ptr %counter, null, first, second
        first:
          COUNT
          jump second
        second:
          jump first
        }"]);
}

#[test]
fn loops_that_only_seem_to_step_through_memory() {
    let with = |step: &str| {
        format!(
            "global @table = zero 256
            func @run(%counter: ptr) {{
            entry:
              jump loop
            loop:
              %i = phi i64 [0, entry], [%next, latch]
              {step}
            latch:
              COUNT
              %next = add i64 %i, 1
              jump loop
            }}"
        )
    };
    let store = "%item = ptradd @table, %index\n store i8 1, %item\n jump latch";
    check(&[&with(&format!("%index = and i64 %i, 255\n {store}"))]);
    check(&[&with(&format!("%index = mul i64 %i, 0\n {store}"))]);
    let rarely = "br_icmp ult i64 %i, 256, early, latch\n early:\n %index = copy i64 %i";
    check(&[&with(&format!("{rarely}\n {store}"))]);
}

#[test]
fn calls_that_double_at_each_level() {
    let level = |name: &str, next: &str| {
        let call = format!("call void @{next}(ptr %counter)");
        format!("func @{name}(%counter: ptr) {{\n COUNT\n {call}\n {call}\n ret\n}}\n")
    };
    let levels: String =
        (0..64).map(|it| level(&format!("f{it}"), &format!("f{}", it + 1))).collect();
    check(&[&(level("run", "f0") + &levels + "func @f64(%counter: ptr) {\n ret\n}")]);
}

#[test]
fn a_cycle_of_tail_calls() {
    let pass = |from, to| {
        format!("func @{from}(%counter: ptr) {{\n COUNT\n tail_call void @{to}(ptr %counter)\n}}\n")
    };
    check(&[&pass("run", "run")]);
    check(&[&(pass("run", "other") + &pass("other", "run"))]);
    // A redefinition closes this one.
    let open = pass("run", "other") + "func @other(%counter: ptr) {\n ret\n}";
    check(&[&open, &(pass("other", "run") + "extern @run(ptr)")]);
}

#[cfg(backend)]
#[test]
fn a_cycle_of_longjmps() {
    check(&["
        extern @_setjmp(ptr) -> i32 returns_twice
        extern @longjmp(ptr, i32) noreturn
        global @buffer align 16 = zero 512
        func @run(%counter: ptr) {
          call i32 @_setjmp(ptr @buffer)
          COUNT
          call void @longjmp(ptr @buffer, i32 1)
          unreachable
        }"]);
}

#[test]
fn it_holds_for_all_calls_until_it_is_cleared() {
    let source = "
        extern @nested()
        func @run() {
          call void @nested()
          ret
        }
        func @count() -> i64 nonssa {
        entry:
          jump loop
        loop:
          %i = br_step slt i64 %i, 1, 10000, loop, done
        done:
          ret i64 %i
        }";
    for mut engine in every_interruptible("") {
        let (this, interrupter) = (engine.reference(), engine.interrupter().unwrap());
        let nested = move || {
            interrupter.interrupt();
            this.function::<(), i64>("count")?.call(()).map(drop)
        };
        engine.define_host("nested", nested).unwrap();
        engine.load(parse(source)).unwrap();
        let error = engine.invoke::<()>("run", ()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Interrupted);
        assert_eq!(Vec::from_iter(error.stack().map(|it| it.0)), ["count", "run"]);

        let count = engine.function::<(), i64>("count").unwrap();
        let elsewhere = std::thread::scope(|it| it.spawn(|| count.call(())).join().unwrap());
        assert_eq!(elsewhere.unwrap_err().kind(), ErrorKind::Interrupted);
        let interrupter = engine.interrupter().unwrap();
        interrupter.clear();
        assert_eq!(count.call(()), Ok(10_000));
        drop((engine, count));
        interrupter.interrupt();
    }
}

#[test]
fn a_loop_that_steps_through_memory_has_no_poll() {
    let source = "
        global @table = zero 100000
        func @fill(%size: i64) -> i64 nonssa {
        entry:
          jump loop
        loop:
          %item = ptradd @table, %i
          store i8 1, %item
          %i = br_step slt i64 %i, 1, %size, loop, done
        done:
          ret i64 %i
        }";
    for mut engine in every_interruptible("") {
        engine.load(parse(source)).unwrap();
        engine.interrupter().unwrap().interrupt();
        assert_eq!(engine.invoke("fill", 100_000i64), Ok(100_000i64));
    }
}

#[test]
fn it_is_off_by_default() {
    let engine = Engine::with_options(EngineKind::Auto.into()).unwrap();
    assert_eq!(message(engine.interrupter()), "this engine cannot be interrupted");
}
